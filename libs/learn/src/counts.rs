//! Statistics of counts: Fisher's exact test, entropy, and the interval of a proportion.

use std::hash::Hash;

use itertools::Itertools;
use statrs::distribution::{Binomial, DiscreteCDF};
use statrs::function::factorial::ln_factorial;

use crate::ranks::Estimate;
use crate::stats::NORMAL_QUANTILE as Z;

/// Fisher's one-sided exact test, in logarithms, since p underflows for common words.
pub struct Fisher {
    log_factorials: Vec<f64>,
}

impl Fisher {
    /// For tables of at most `total` items.
    pub fn new(total: usize) -> Self {
        Self { log_factorials: (0..=total as u64).map(ln_factorial).collect() }
    }

    /// The log of the chance that `inside` or more of the `inside + outside` marked items fall in
    /// a group of `group`, when `others` are not in it.
    pub fn log_p(&self, inside: usize, outside: usize, group: usize, others: usize) -> f64 {
        let choose = |n: usize, k: usize| {
            self.log_factorials[n] - self.log_factorials[k] - self.log_factorials[n - k]
        };
        let mut log_scale = choose(group, inside) + choose(others, outside)
            - choose(group + others, inside + outside);
        let mut sum = 1.0;
        let mut term = 1.0;
        for step in 0..outside.min(group - inside) {
            let inside = inside + step;
            let outside = outside - step;
            term *= ((group - inside) * outside) as f64
                / ((inside + 1) * (others - outside + 1)) as f64;
            sum += term;
            if term < 1e-17 * sum {
                break;
            }
            // Far below the expected count, the terms grow past what a float holds.
            if sum > 1e200 {
                (log_scale, term, sum) = (log_scale + sum.ln(), term / sum, 1.0);
            }
        }
        log_scale + sum.ln()
    }
}

/// The entropy in nats of the first of each pair, given the second.
pub fn conditional_entropy<A: Copy + Ord + Hash, B: Copy + Ord + Hash>(
    pairs: impl Iterator<Item = (A, B)>,
) -> Option<f64> {
    let pairs = pairs.sorted().collect_vec();
    let given = pairs.iter().map(|pair| pair.1).counts();
    let surprise = |(count, pair): (usize, &(A, B))| {
        count as f64 * (given[&pair.1] as f64 / count as f64).ln()
    };
    (!pairs.is_empty())
        .then(|| pairs.iter().dedup_with_count().map(surprise).sum::<f64>() / pairs.len() as f64)
}

/// The probability of at least `successes` in `trials` that each succeed with probability `rate`.
pub fn compute_binomial_tail(successes: usize, trials: usize, rate: f64) -> f64 {
    let distribution = Binomial::new(rate, trials as u64).expect("`rate` is from 0 to 1");
    successes.checked_sub(1).map_or(1.0, |fewer| distribution.sf(fewer as u64))
}

/// A share with Wilson's 95% interval, which takes the trials as independent.
pub fn proportion(successes: usize, trials: usize) -> Estimate {
    wilson(successes as f64, trials as f64)
}

/// The share of successes among the first ranks of `population` items. `outcomes` has those ranks'
/// outcomes in order, and must not be empty.
///
/// The score at the last rank varies between samples, which adds variance wherever the rate there
/// differs from the share. Wilson's interval is widened by that design effect.
pub fn estimate_leading_share(outcomes: &[bool], population: usize) -> Estimate {
    let get_fraction = |outcomes: &[bool]| {
        outcomes.iter().filter(|&&is_success| is_success).count() as f64 / outcomes.len() as f64
    };
    let fraction = get_fraction(outcomes);
    let last_quarter_fraction = get_fraction(&outcomes[outcomes.len() * 3 / 4..]);
    let count = outcomes.len() as f64;
    let cutoff_variance =
        (1.0 - count / population as f64) * (fraction - last_quarter_fraction).powi(2);
    let design_effect =
        1.0 + cutoff_variance / (fraction * (1.0 - fraction)).max(f64::MIN_POSITIVE);
    let effective_count = count / design_effect;
    Estimate { value: fraction, ..wilson(fraction * effective_count, effective_count) }
}

/// The successes in a whole population, from a sample of it without replacement.
pub fn total(successes: usize, sample: usize, population: usize) -> Estimate {
    let seen = successes as f64;
    let unseen = (population - sample) as f64;
    if sample == population {
        return Estimate { value: seen, low: seen, high: seen };
    }
    // A sample that is much of its population tells as much as a larger one of independent trials.
    let worth = (population - 1) as f64 / unseen;
    let fraction = wilson(seen * worth, sample as f64 * worth);
    let [value, low, high] = [fraction.value, fraction.low, fraction.high]
        .map(|fraction| (fraction * population as f64).clamp(seen, seen + unseen));
    Estimate { value, low, high }
}

pub(crate) fn wilson(successes: f64, trials: f64) -> Estimate {
    let middle = (successes + Z * Z / 2.0) / (trials + Z * Z);
    let reach =
        Z * (successes * (trials - successes) / trials + Z * Z / 4.0).sqrt() / (trials + Z * Z);
    Estimate {
        value: successes / trials,
        low: (middle - reach).max(0.0),
        high: (middle + reach).min(1.0),
    }
}
