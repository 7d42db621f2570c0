//! Step 4 on the words' inner products alone, for fewer training words than dimensions. No seed then
//! needs a matrix of the model's width.

use itertools::Itertools;
use lacuna_learn::linalg::{NoConvergence, compute_gram, product, stack_rows, take_rows};
use lacuna_learn::neighbours::{Matches, find_matches};
use lacuna_learn::pca::project_by_gram;
use lacuna_learn::procrustes::fit_by_gram;
use ndarray::{Array1, Array2, Axis, azip, s};

use super::by_coordinates::match_by_product;
use super::training::Training;
use crate::lexicon::Both;

/// A squared length under this fraction of its value before centring is rounding error.
const ZERO_LENGTH_FLOOR: f64 = 1e-14;

pub struct Gram {
    /// Of the sources followed by the targets.
    products: Array2<f64>,
    source_count: usize,
}

impl Gram {
    pub fn new([sources, targets]: Both<Array2<f32>>) -> Self {
        let mut rows = stack_rows(sources.view(), targets.view()).mapv(f64::from);
        // Every transform subtracts a mean, so a common shift and scale change nothing.
        rows -= &rows.mean_axis(Axis(0)).expect("there are words");
        rows /= rows.iter().fold(f64::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
        Self { products: compute_gram(rows.view()), source_count: sources.nrows() }
    }

    /// The unaligned space and the aligned one.
    pub fn match_words(
        &self,
        training: &Training,
        scored_counts: Both<usize>,
    ) -> Result<[Matches; 2], NoConvergence> {
        let cosines = self.compute_cosines(training);
        let first_target = self.source_count;
        let across = cosines.slice(s![first_target.., ..scored_counts[0]]);
        let unaligned = find_matches(scored_counts[0], scored_counts[1], |targets, mut tile| {
            tile.zip_mut_with(&across.slice(s![targets, ..]), |output, &cosine| {
                *output = cosine as f32
            })
        });

        // The products of each training row with all the words of its language.
        let products = [
            training.sum_sources(cosines.slice(s![..first_target, ..first_target])),
            take_rows(
                cosines.slice(s![first_target.., first_target..]),
                &training.distinct_targets,
            ),
        ];
        let weights = fit_by_gram(
            training.sum_sources(products[0].t()).view(),
            take_rows(products[1].t(), &training.distinct_targets).view(),
        )?;
        let [sources, targets] = [0, 1].map(|side| {
            let scored = products[side].slice(s![.., ..scored_counts[side]]);
            product(weights[side].view(), scored).mapv(|value| value as f32)
        });
        Ok([unaligned, match_by_product(sources.t(), targets.t())])
    }

    /// All words on the training words' principal axes.
    pub fn project(
        &self,
        training: &Training,
        max_axis_count: usize,
    ) -> Result<Both<Array2<f32>>, NoConvergence> {
        let targets = training.distinct_targets.iter().map(|target| self.source_count + target);
        let rows = training.rows[0].iter().copied().chain(targets).collect_vec();
        let all = project_by_gram(
            self.products.view(),
            &rows,
            &training.count_occurrences(),
            max_axis_count,
        )?;
        let (sources, targets) = all.view().split_at(Axis(0), self.source_count);
        Ok([sources.to_owned(), targets.to_owned()])
    }

    /// Between all words, each centred on its language's training mean.
    fn compute_cosines(&self, training: &Training) -> Array2<f64> {
        let word_count = self.products.nrows();
        let ranges = [0..self.source_count, self.source_count..word_count];
        let list_training_rows = |side: usize| {
            let start = ranges[side].start;
            training.rows[side].iter().map(move |row| start + row)
        };
        let pair_count = training.rows[0].len() as f64;
        // Each word's product with each language's mean.
        let mean_products = [0, 1].map(|side| {
            let zeros = Array1::<f64>::zeros(word_count);
            list_training_rows(side).fold(zeros, |sum, row| sum + self.products.row(row))
                / pair_count
        });
        let mut cosines = self.products.clone();
        for (row_side, column_side) in (0..2).cartesian_product(0..2) {
            let means_product = list_training_rows(row_side)
                .map(|row| mean_products[column_side][row])
                .sum::<f64>()
                / pair_count;
            let column_shifts = mean_products[row_side].slice(s![ranges[column_side].clone()]);
            for row in ranges[row_side].clone() {
                let row_shift = mean_products[column_side][row] - means_product;
                let mut values = cosines.slice_mut(s![row, ranges[column_side].clone()]);
                values.zip_mut_with(&column_shifts, |value, shift| *value -= shift + row_shift);
            }
        }
        let scales = Array1::from_shape_fn(word_count, |word| {
            let square = cosines[(word, word)];
            if square > ZERO_LENGTH_FLOOR * self.products[(word, word)] {
                square.sqrt().recip()
            } else {
                0.0
            }
        });
        for (row, row_scale) in cosines.rows_mut().into_iter().zip(&scales) {
            azip!((value in row, scale in &scales) *value *= scale * row_scale);
        }
        cosines
    }
}
