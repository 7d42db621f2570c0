//! 95% intervals for a proportion whose trials come in clusters, and for a median.

use itertools::Itertools;
use statrs::distribution::{Binomial, ContinuousCDF, DiscreteCDF, Normal, StudentsT};

use crate::counts::{proportion, wilson};
use crate::ranks::{Estimate, median};

/// Fewer clusters give no usable estimate of the variance between them.
pub const MIN_CLUSTER_COUNT: usize = 5;
/// With fewer values, even their range covers the median less than 95% of the time.
pub const MIN_MEDIAN_SAMPLE_SIZE: usize = 6;

#[derive(Clone, Copy, Default)]
pub struct Cluster {
    pub success_count: usize,
    pub trial_count: usize,
}

/// Wilson's interval at the effective sample size (Korn and Graubard 1998), which follows from the
/// jackknife variance over clusters. With fewer than [`MIN_CLUSTER_COUNT`] clusters the trials are
/// taken as independent.
pub fn estimate_clustered_proportion(clusters: &[Cluster]) -> Estimate {
    let clusters = clusters.iter().filter(|cluster| cluster.trial_count > 0).collect_vec();
    let success_count: usize = clusters.iter().map(|cluster| cluster.success_count).sum();
    let trial_count: usize = clusters.iter().map(|cluster| cluster.trial_count).sum();
    let independent = proportion(success_count, trial_count);
    if clusters.len() < MIN_CLUSTER_COUNT {
        return independent;
    }
    let value = independent.value;
    let compute_squared_shift = |cluster: &&Cluster| {
        let without_cluster = (success_count - cluster.success_count) as f64
            / (trial_count - cluster.trial_count) as f64;
        (without_cluster - value).powi(2)
    };
    let cluster_count = clusters.len() as f64;
    let variance =
        clusters.iter().map(compute_squared_shift).sum::<f64>() * (1.0 - 1.0 / cluster_count);
    let student =
        StudentsT::new(0.0, 1.0, cluster_count - 1.0).expect("there are several clusters");
    let quantile_ratio = Normal::standard().inverse_cdf(0.975) / student.inverse_cdf(0.975);
    // `min` also discards the NaN of a proportion of 0 or 1.
    let effective_size =
        (value * (1.0 - value) / variance * quantile_ratio.powi(2)).min(trial_count as f64);
    Estimate { value, ..wilson(value * effective_size, effective_size) }
}

/// The sign test's interval, interpolated between order statistics (Hettmansperger and Sheather
/// 1986). `None` with fewer than [`MIN_MEDIAN_SAMPLE_SIZE`] values.
pub fn estimate_median(values: &[f64]) -> Option<Estimate> {
    let sorted = values.iter().copied().sorted_by(f64::total_cmp).collect_vec();
    let size = sorted.len();
    let signs = Binomial::new(0.5, size as u64).expect("0.5 is a probability");
    // Of the interval that leaves out `index` values at each end.
    let get_coverage = |index: usize| 1.0 - 2.0 * signs.cdf(index as u64);
    let index = (0..size).take_while(|&index| get_coverage(index) >= 0.95).last()?;
    let fraction = (get_coverage(index) - 0.95) / (get_coverage(index) - get_coverage(index + 1));
    let rank = (index + 1) as f64;
    let weight = (size as f64 - rank) * fraction / (rank + (size as f64 - 2.0 * rank) * fraction);
    let interpolate =
        |outer: usize, inner: usize| sorted[outer] + weight * (sorted[inner] - sorted[outer]);
    Some(Estimate {
        value: median(sorted.iter().copied())?,
        low: interpolate(index, index + 1),
        high: interpolate(size - 1 - index, size - 2 - index),
    })
}
