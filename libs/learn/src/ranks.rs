//! Statistics that depend only on order: quantiles, AUC and Spearman's correlation.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use statrs::statistics::Statistics;

use crate::random::Random;

pub const BOOTSTRAP_SAMPLES: usize = 2000;

/// A figure with its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Estimate {
    /// The percentile bootstrap. `resample` gives the figure for one resampling of the data.
    pub fn bootstrap(value: f64, mut resample: impl FnMut(&mut Random) -> f64) -> Self {
        let mut random = Random::new(0);
        let samples = (0..BOOTSTRAP_SAMPLES).map(|_| resample(&mut random));
        let samples = samples.sorted_by(f64::total_cmp).collect_vec();
        Self { value, low: quantile(&samples, 0.025), high: quantile(&samples, 0.975) }
    }

    /// For a share, as running text has it.
    pub fn in_percent(self) -> String {
        let [value, low, high] = [self.value, self.low, self.high].map(|fraction| 100.0 * fraction);
        format!("{value:.1}% (95% interval {low:.1} to {high:.1})")
    }
}

impl std::fmt::Display for Estimate {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let digits = formatter.precision().unwrap_or(2);
        write!(formatter, "{:.digits$} [{:.digits$}, {:.digits$}]", self.value, self.low, self.high)
    }
}

pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let sorted = values.into_iter().sorted_by(f64::total_cmp).collect_vec();
    (!sorted.is_empty()).then(|| quantile(&sorted, 0.5))
}

/// The shares of a sample below the ends of a box plot's line, the ends of its box, and its middle.
pub const SPREAD: [f64; 5] = [0.05, 0.25, 0.5, 0.75, 0.95];

pub fn spread(values: impl IntoIterator<Item = f64>) -> Option<[f64; 5]> {
    let sorted = values.into_iter().sorted_by(f64::total_cmp).collect_vec();
    (!sorted.is_empty()).then(|| SPREAD.map(|fraction| quantile(&sorted, fraction)))
}

/// The spread of more cosines than can be kept, each to within 0.00025.
pub struct CosineCounts(Vec<usize>);

impl Default for CosineCounts {
    fn default() -> Self {
        Self(vec![0; 2 * Self::STEPS as usize + 1])
    }
}

impl CosineCounts {
    const STEPS: f32 = 2000.0;

    pub fn push(&mut self, cosine: f32) {
        self.0[((cosine.clamp(-1.0, 1.0) + 1.0) * Self::STEPS + 0.5) as usize] += 1;
    }

    pub fn spread(mut self) -> [f64; 5] {
        (1..self.0.len()).for_each(|index| self.0[index] += self.0[index - 1]);
        let total = self.0[self.0.len() - 1] as f64;
        let step =
            |fraction: f64| self.0.partition_point(|&up_to| (up_to as f64) < fraction * total);
        SPREAD.map(|fraction| step(fraction) as f64 / f64::from(Self::STEPS) - 1.0)
    }
}

pub(crate) fn quantile(sorted: &[f64], fraction: f64) -> f64 {
    let position = fraction * (sorted.len() - 1) as f64;
    let below = sorted[position.floor() as usize];
    let above = sorted[position.ceil() as usize];
    below + (above - below) * position.fract()
}

/// The chance that a value of `high` exceeds one of `low`. Ties count half.
pub fn auc(low: &[f64], high: &[f64]) -> f64 {
    let wins: usize = find_ranks_among(low, high).map(|(below, not_above)| below + not_above).sum();
    wins as f64 / (2 * low.len() * high.len()) as f64
}

/// Gives nothing if either side is constant.
pub fn spearman(first: &[f64], second: &[f64]) -> Option<f64> {
    let ranks =
        |values| find_ranks_among(values, values).map(|(a, b)| (a + b) as f64).collect_vec();
    let first = ranks(first);
    let second = ranks(second);
    let spread = (&first).std_dev() * (&second).std_dev();
    (spread > 0.0).then(|| first.covariance(second) / spread)
}

/// For each value, how many of `others` are below it, and how many are not above it.
fn find_ranks_among<'a>(
    others: &[f64],
    values: &'a [f64],
) -> impl Iterator<Item = (usize, usize)> + use<'a> {
    let sorted = others.iter().copied().sorted_by(f64::total_cmp).collect_vec();
    values.iter().map(move |value| {
        (
            sorted.partition_point(|other| other < value),
            sorted.partition_point(|other| other <= value),
        )
    })
}
