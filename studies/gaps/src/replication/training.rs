//! The training pairs of one seed, as rows of the sources and of the targets.

use itertools::Itertools;
use lacuna_learn::linalg::Real;
use ndarray::{Array2, ArrayView2};

pub struct Training {
    /// The sources' and the targets' row for each pair, so a target may recur.
    pub rows: [Vec<usize>; 2],
    pub distinct_targets: Vec<usize>,
    /// For each of `distinct_targets`, the sources that it translates.
    source_groups: Vec<Vec<usize>>,
}

impl Training {
    pub fn new(pairs: impl Iterator<Item = (usize, usize)>) -> Self {
        let (sources, targets): (Vec<_>, Vec<_>) = pairs.unzip();
        let groups = targets.iter().copied().zip(sources.iter().copied()).into_group_map();
        let (distinct_targets, source_groups) = groups.into_iter().sorted().unzip();
        Self { rows: [sources, targets], distinct_targets, source_groups }
    }

    /// For PCA, the number of pairs of each training source and then of each distinct target.
    pub fn count_occurrences(&self) -> Vec<f32> {
        let target_counts = self.source_groups.iter().map(|group| group.len() as f32);
        self.rows[0].iter().map(|_| 1.0).chain(target_counts).collect()
    }

    /// Sources that share a target add up in `SᵀT`, which leaves one row for each distinct target.
    pub fn sum_sources<T: Real>(&self, sources: ArrayView2<T>) -> Array2<T> {
        let mut sums = Array2::zeros((self.source_groups.len(), sources.ncols()));
        for (mut sum, group) in sums.rows_mut().into_iter().zip(&self.source_groups) {
            group.iter().for_each(|&source| sum += &sources.row(source));
        }
        sums
    }
}
