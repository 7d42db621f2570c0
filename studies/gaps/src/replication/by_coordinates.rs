//! Step 4 on the words' coordinates, for more words than dimensions and for everything after PCA.

use lacuna_learn::linalg::{
    NoConvergence, mean_of_rows, product, product_into, stack_rows, take_rows, unit_rows,
};
use lacuna_learn::neighbours::{Matches, find_matches};
use lacuna_learn::pca::principal_axes;
use lacuna_learn::procrustes::fit_rotation;
use ndarray::{Array1, Array2, ArrayView2, Axis, azip, s};

use super::training::Training;
use crate::lexicon::Both;

/// The inner products of sources with targets are kept for all seeds up to this count: 128 MiB.
pub const MAX_CACHED_PRODUCTS: usize = 1 << 25;

pub struct Coordinates {
    /// Each language is centred and both are scaled alike. No transform depends on either, and all
    /// of single precision is left for the differences between words.
    vectors: Both<Array2<f32>>,
    /// The sources' mean less the targets', which PCA needs.
    source_offset: Array1<f32>,
    /// A row for each scored target and a column for each scored source.
    products: Option<Array2<f32>>,
}

impl Coordinates {
    pub fn new(mut vectors: Both<Array2<f32>>, scored_counts: Both<usize>) -> Self {
        let [source_mean, target_mean] = vectors.each_mut().map(|rows| {
            let mean = mean_of_rows(rows.view(), &Vec::from_iter(0..rows.nrows()));
            *rows -= &mean;
            mean
        });
        let source_offset = source_mean - target_mean;
        let largest = (vectors.iter().flatten().chain(&source_offset))
            .fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
        vectors.iter_mut().for_each(|rows| *rows /= largest);
        let [sources, targets] = slice_scored(&vectors, scored_counts);
        let products = (sources.nrows() * targets.nrows() <= MAX_CACHED_PRODUCTS)
            .then(|| product(targets, sources.t()));
        Self { vectors, source_offset: source_offset / largest, products }
    }

    /// The unaligned space and the aligned one.
    pub fn match_words(
        &self,
        training: &Training,
        scored_counts: Both<usize>,
    ) -> Result<[Matches; 2], NoConvergence> {
        let vectors = self.vectors.each_ref().map(|rows| rows.view());
        let Some(products) = &self.products else {
            return match_coordinates(vectors, training, scored_counts);
        };
        let means = [0, 1].map(|side| mean_of_rows(vectors[side], &training.rows[side]));
        let centred = [0, 1].map(|side| &vectors[side] - &means[side]);
        // (x − μ) · (y − ν) = x · y − (x − μ) · ν − y · μ
        let [sources, targets] = slice_scored(&centred, scored_counts);
        let source_shifts = sources.dot(&means[1]);
        let target_shifts = vectors[1].dot(&means[0]);
        let [source_scales, target_scales] = [sources, targets].map(|rows| {
            rows.map_axis(Axis(1), |row| match row.dot(&row) {
                0.0 => 0.0,
                square => square.sqrt().recip(),
            })
        });
        let unaligned = find_matches(scored_counts[0], scored_counts[1], |targets, mut tile| {
            for (target, cosines) in targets.zip(tile.rows_mut()) {
                let target_shift = target_shifts[target];
                let target_scale = target_scales[target];
                azip!((cosine in cosines, product in products.row(target), shift in &source_shifts, scale in &source_scales) {
                    *cosine = (product - shift - target_shift) * scale * target_scale
                });
            }
        });
        Ok([unaligned, match_aligned(&centred.map(unit_rows), training, scored_counts)?])
    }

    /// All words on the training words' principal axes, up to a shift of each language.
    pub fn project(
        &self,
        training: &Training,
        max_axis_count: usize,
    ) -> Result<Both<Array2<f32>>, NoConvergence> {
        let points = stack_rows(
            (take_rows(self.vectors[0].view(), &training.rows[0]) + &self.source_offset).view(),
            take_rows(self.vectors[1].view(), &training.distinct_targets).view(),
        );
        let axes = principal_axes(points.view(), &training.count_occurrences(), max_axis_count)?;
        Ok(self.vectors.each_ref().map(|rows| product(rows.view(), axes.t())))
    }
}

/// The unaligned space and the aligned one, after centring on the training means and scaling to unit length.
pub fn match_coordinates(
    vectors: Both<ArrayView2<f32>>,
    training: &Training,
    scored_counts: Both<usize>,
) -> Result<[Matches; 2], NoConvergence> {
    let unit_vectors = [0, 1]
        .map(|side| unit_rows(&vectors[side] - &mean_of_rows(vectors[side], &training.rows[side])));
    let [sources, targets] = slice_scored(&unit_vectors, scored_counts);
    Ok([match_by_product(sources, targets), match_aligned(&unit_vectors, training, scored_counts)?])
}

fn match_aligned(
    unit_vectors: &Both<Array2<f32>>,
    training: &Training,
    scored_counts: Both<usize>,
) -> Result<Matches, NoConvergence> {
    let rotation = fit_rotation(
        training.sum_sources(unit_vectors[0].view()).view(),
        take_rows(unit_vectors[1].view(), &training.distinct_targets).view(),
    )?;
    let [sources, targets] = slice_scored(unit_vectors, scored_counts);
    // Mapped sources are not scaled again.
    Ok(match_by_product(product(rotation.t(), sources.t()).t(), targets))
}

/// With the inner products of the rows as cosines.
pub fn match_by_product(sources: ArrayView2<f32>, targets: ArrayView2<f32>) -> Matches {
    find_matches(sources.nrows(), targets.nrows(), |rows, tile| {
        product_into(tile, targets.slice(s![rows, ..]), sources.t())
    })
}

fn slice_scored(
    vectors: &Both<Array2<f32>>,
    scored_counts: Both<usize>,
) -> Both<ArrayView2<'_, f32>> {
    [0, 1].map(|side| vectors[side].slice(s![..scored_counts[side], ..]))
}
