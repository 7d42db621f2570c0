//! The AUC of a weighted sample, with a 95% interval.
//!
//! The interval inverts a score test under Newcombe's variance (2006, method 5), rescaled by the
//! sample's DeLong variance. Unlike a bootstrap, it keeps its width when the classes separate fully.

use itertools::Itertools;

use crate::ranks::{Estimate, median};
use crate::stats::{NORMAL_QUANTILE, find_boundary};

/// The number of observations that Newcombe's variance counts as, against a smaller DeLong variance.
const MODEL_VARIANCE_WEIGHT: f64 = 10.0;

#[derive(Clone, Copy, Debug)]
pub struct Observation {
    pub score: f64,
    pub is_positive: bool,
    /// The inverse of the inclusion probability, so at least 1.
    pub weight: f64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ScoreOrigin {
    /// No label was used to compute the scores.
    Fixed,
    /// Each score comes from a fit to the other observations' labels. The scores are then dependent,
    /// most at chance and not at all at full separation. The factor on the variance, 1.5 at chance,
    /// is set by simulation.
    CrossValidated,
}

/// The probability that a positive outscores a negative, with ties counted as half.
/// `observations` must contain both classes.
pub fn estimate_auc(observations: &[Observation], origin: ScoreOrigin) -> Estimate {
    let estimate = invert_score_test(observations, origin);
    let max_weight = observations.iter().map(|it| it.weight).fold(1.0, f64::max);
    if max_weight == 1.0 {
        return estimate;
    }
    // A sparse sample often misses a stratum's positives, and then shows no variance from them. As in
    // Fay and Feuer's mid-p interval for weighted counts, half of one more positive bounds the error.
    let sparsest_stratum = observations.iter().filter(|it| it.weight == max_weight);
    let missed_positive = Observation {
        score: median(sparsest_stratum.map(|it| it.score)).expect("one weight is the maximum"),
        is_positive: true,
        weight: (max_weight - 1.0) / 2.0,
    };
    let augmented = invert_score_test(&[observations, &[missed_positive]].concat(), origin);
    Estimate {
        value: estimate.value,
        low: estimate.low.min(augmented.low),
        high: estimate.high.max(augmented.high),
    }
}

fn invert_score_test(observations: &[Observation], origin: ScoreOrigin) -> Estimate {
    let positives = Class::select(observations, true);
    let negatives = Class::select(observations, false);
    let (value, positive_variance) = positives.estimate_placement(&negatives);
    let (_, negative_variance) = negatives.estimate_placement(&positives);
    let positive_count = positives.get_effective_size();
    let negative_count = negatives.get_effective_size();

    let model_variance = |auc: f64| {
        let shape = (1.0 - auc) / (2.0 - auc) + auc / (1.0 + auc);
        let mean_count = f64::midpoint(positive_count, negative_count);
        auc * (1.0 - auc) * (1.0 + (mean_count - 1.0) * shape) / (positive_count * negative_count)
    };
    let observed_ratio = match model_variance(value) {
        variance if variance > 1e-12 => (positive_variance + negative_variance) / variance,
        _ => 1.0,
    };
    // Only the observations where the classes overlap are informative about the variance.
    let informative_count = positive_count.min(negative_count) * 4.0 * value * (1.0 - value);
    let shrunk_ratio = (informative_count * observed_ratio + MODEL_VARIANCE_WEIGHT)
        / (informative_count + MODEL_VARIANCE_WEIGHT);
    let is_accepted = |auc: f64| {
        let inflation = match origin {
            ScoreOrigin::Fixed => 1.0,
            ScoreOrigin::CrossValidated => 1.0 + (1.0 - auc).min(0.5),
        };
        let variance = inflation * observed_ratio.max(shrunk_ratio) * model_variance(auc);
        (auc - value).abs() <= NORMAL_QUANTILE * variance.sqrt()
    };
    Estimate {
        value,
        low: find_boundary(value, 0.0, is_accepted),
        high: find_boundary(value, 1.0, is_accepted),
    }
}

/// One class's observations, in ascending order of score.
struct Class {
    observations: Vec<Observation>,
    /// Element `i` is the total weight of the first `i` observations.
    cumulative_weights: Vec<f64>,
}

impl Class {
    fn select(observations: &[Observation], is_positive: bool) -> Self {
        let members = observations.iter().filter(|it| it.is_positive == is_positive).copied();
        let observations = members.sorted_by(|a, b| a.score.total_cmp(&b.score)).collect_vec();
        let mut cumulative_weights = vec![0.0];
        for (index, observation) in observations.iter().enumerate() {
            cumulative_weights.push(cumulative_weights[index] + observation.weight);
        }
        Self { observations, cumulative_weights }
    }

    fn get_total_weight(&self) -> f64 {
        self.cumulative_weights[self.observations.len()]
    }

    /// Kish's effective sample size.
    fn get_effective_size(&self) -> f64 {
        let squared_weights = self.observations.iter().map(|it| it.weight.powi(2));
        self.get_total_weight().powi(2) / squared_weights.sum::<f64>()
    }

    /// The fraction of the class's weight that is below `score`, with ties counted as half.
    fn get_fraction_below(&self, score: f64) -> f64 {
        let start = self.observations.partition_point(|it| it.score < score);
        let end = self.observations.partition_point(|it| it.score <= score);
        f64::midpoint(self.cumulative_weights[start], self.cumulative_weights[end])
            / self.get_total_weight()
    }

    /// The mean fraction of `other` that a member outscores, and the variance of that mean.
    fn estimate_placement(&self, other: &Self) -> (f64, f64) {
        let placements =
            || self.observations.iter().map(|it| (it.weight, other.get_fraction_below(it.score)));
        let total_weight = self.get_total_weight();
        let mean = placements().map(|(weight, it)| weight * it).sum::<f64>() / total_weight;
        let squares =
            placements().map(|(weight, it)| (weight * (it - mean) / total_weight).powi(2));
        let size = self.get_effective_size();
        (mean, squares.sum::<f64>() * size / (size - 1.0).max(1.0))
    }
}
