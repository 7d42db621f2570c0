//! Whether two sets of unit vectors occupy the same regions of their space, without known pairs.

use itertools::Itertools;
use ndarray::{Array2, ArrayView1, ArrayView2, Axis};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::linalg::{product, take_rows};
use crate::random::Random;
use crate::ranks::quantile;
use crate::stats::{Moments, compare_means};

/// The rows of a set whose nearest neighbours are searched for. This bounds the time.
const MAX_QUERY_COUNT: usize = 400;
const ROTATION_COUNT: usize = 4;
/// The rows of the searched set that are multiplied at once. Their cosines stay in a core's cache.
const BLOCK_ROW_COUNT: usize = 512;

/// Upper quartiles of the cosine between a vector and its nearest neighbour. The median would depend
/// more on how many vectors have a counterpart in the other set, and the mean on a few outliers.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Overlap {
    /// From the smaller set to the larger.
    pub between: f64,
    /// The same after random rotations of the smaller set, which keep each set's own geometry.
    pub rotated: f64,
    /// Within a set, averaged over the two.
    pub within: f64,
    /// Welch's one-sided p, for cosines between the sets that exceed the rotated ones.
    pub p: f64,
}

/// Each set must have at least two rows.
pub fn measure_overlap(first: ArrayView2<f32>, second: ArrayView2<f32>) -> Overlap {
    let mut sets = [first.view(), second.view()];
    sets.sort_by_key(|set| set.nrows());
    let mut random = Random::new(0);
    let [(queries, smaller_within), (_, larger_within)] = sets.map(|set| {
        let mut rows = random.permutation(set.nrows());
        rows.truncate(MAX_QUERY_COUNT);
        let queries = take_rows(set, &rows);
        let within = find_max_cosines(&queries, set, |query, row| rows[query] != row);
        (queries, compute_upper_quartile(&within))
    });
    let search = |queries: &Array2<f32>| find_max_cosines(queries, sets[1], |_, _| true);
    let between = search(&queries);
    let rotated =
        (0..ROTATION_COUNT).flat_map(|_| search(&rotate(&queries, &mut random))).collect_vec();

    let [between_moments, rotated_moments] = [&between, &rotated].map(|cosines| {
        let mut moments = Moments::default();
        cosines.iter().for_each(|&cosine| moments.push(cosine));
        moments
    });
    let p = compare_means(between_moments, rotated_moments)
        .map_or(1.0, |test| if test.t > 0.0 { test.p / 2.0 } else { 1.0 - test.p / 2.0 });
    Overlap {
        between: compute_upper_quartile(&between),
        rotated: compute_upper_quartile(&rotated),
        within: f64::midpoint(smaller_within, larger_within),
        p,
    }
}

/// A random signed permutation of the coordinates: an orthogonal map that needs no matrix product.
fn rotate(vectors: &Array2<f32>, random: &mut Random) -> Array2<f32> {
    let columns = random.permutation(vectors.ncols());
    let signs = columns.iter().map(|_| random.signed_unit().signum()).collect_vec();
    Array2::from_shape_fn(vectors.dim(), |(row, column)| {
        signs[column] * vectors[(row, columns[column])]
    })
}

/// For each query, its largest cosine with a row of `set` for which `is_allowed(query, row)` holds.
fn find_max_cosines(
    queries: &Array2<f32>,
    set: ArrayView2<f32>,
    is_allowed: impl Fn(usize, usize) -> bool + Sync,
) -> Vec<f64> {
    let search_block =
        |(index, block): (usize, ArrayView2<f32>)| {
            let cosines = product(queries.view(), block.t());
            let find_max =
                |(query, cosines): (usize, ArrayView1<f32>)| {
                    let rows = cosines.iter().zip(index * BLOCK_ROW_COUNT..);
                    rows.fold(-1.0, |max, (&cosine, row)| {
                        if cosine > max && is_allowed(query, row) { cosine } else { max }
                    })
                };
            cosines.rows().into_iter().enumerate().map(find_max).collect_vec()
        };
    let blocks = set.axis_chunks_iter(Axis(0), BLOCK_ROW_COUNT).collect_vec();
    let by_block: Vec<_> = blocks.into_par_iter().enumerate().map(search_block).collect();
    let merge = |query: usize| by_block.iter().map(|cosines| cosines[query]).fold(-1.0, f32::max);
    (0..queries.nrows()).map(|query| merge(query).into()).collect()
}

fn compute_upper_quartile(values: &[f64]) -> f64 {
    quantile(&values.iter().copied().sorted_by(f64::total_cmp).collect_vec(), 0.75)
}
