//! Comparing the means of two samples, and correcting for many such tests.

use statrs::distribution::{ContinuousCDF, StudentsT};

/// The standard normal distribution's 97.5th percentile, for two-sided 95% intervals.
pub(crate) const NORMAL_QUANTILE: f64 = 1.959_963_984_540_054;

/// The value between `inside` and `outside` at which `predicate` stops holding, by bisection.
pub(crate) fn find_boundary(
    mut inside: f64,
    mut outside: f64,
    predicate: impl Fn(f64) -> bool,
) -> f64 {
    for _ in 0..50 {
        let middle = f64::midpoint(inside, outside);
        *(if predicate(middle) { &mut inside } else { &mut outside }) = middle;
    }
    inside
}

/// A sample's size, mean and variance, gathered without keeping the sample (Welford's method).
#[derive(Clone, Copy, Default)]
pub struct Moments {
    count: f64,
    mean: f64,
    squares: f64,
}

impl Moments {
    pub fn push(&mut self, value: f64) {
        self.count += 1.0;
        let step = value - self.mean;
        self.mean += step / self.count;
        self.squares += step * (value - self.mean);
    }

    pub fn mean(&self) -> f64 {
        self.mean
    }

    pub fn variance(&self) -> f64 {
        self.squares / (self.count - 1.0)
    }
}

/// Less their mean, over their sample deviation. Values that do not vary become 0.
pub fn standardised(mut values: Vec<f64>) -> Vec<f64> {
    let mut moments = Moments::default();
    values.iter().for_each(|&value| moments.push(value));
    let deviation = moments.variance().sqrt().max(f64::MIN_POSITIVE);
    values.iter_mut().for_each(|value| *value = (*value - moments.mean) / deviation);
    values
}

#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct Comparison {
    /// Welch's t.
    pub t: f64,
    /// Its two-sided p.
    pub p: f64,
    /// Cohen's d, over the root of the mean of the two variances.
    pub d: f64,
}

/// Gives nothing if a sample has under two values, or if neither varies.
pub fn compare_means(first: Moments, second: Moments) -> Option<Comparison> {
    let difference = first.mean - second.mean;
    let a = first.variance() / first.count;
    let b = second.variance() / second.count;
    let freedom = (a + b).powi(2) / (a * a / (first.count - 1.0) + b * b / (second.count - 1.0));
    let distribution = StudentsT::new(0.0, 1.0, freedom).ok()?;
    let t = difference / (a + b).sqrt();
    let d = difference / f64::midpoint(first.variance(), second.variance()).sqrt();
    Some(Comparison { t, p: 2.0 * distribution.sf(t.abs()), d })
}

/// Benjamini and Hochberg's adjusted p values, in the order given.
pub fn adjust_for_false_discovery(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let mut adjusted = vec![0.0; order.len()];
    let mut running_min = 1.0f64;
    for (rank, &test) in order.iter().enumerate().rev() {
        running_min = running_min.min(p_values[test] * order.len() as f64 / (rank + 1) as f64);
        adjusted[test] = running_min;
    }
    adjusted
}
