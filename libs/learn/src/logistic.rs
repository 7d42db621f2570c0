//! Logistic regression with liblinear's L1 objective, which penalises the intercept too:
//! `‖w‖₁ + |b| + C Σ weightᵢ · loglossᵢ`.
//!
//! The solver is proximal Newton. Each step is solved exactly on an active set, so collinear
//! predictors, which make coordinate descent crawl, cost nothing more.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};
use rayon::prelude::*;

use crate::linalg::{product, solve_positive};
use crate::stats::find_boundary;

/// Newton's method converges in under ten steps; this only bounds the loops.
const MOST_STEPS: usize = 200;
/// A fit ends with the step that promised to gain less than this share of the objective.
const TOLERANCE: f64 = 1e-7;

#[derive(Clone, Copy)]
pub enum Weighting<'a> {
    /// Each class weighs `n / (2 · its size)`, so 0.5 is the threshold however rare the positives are.
    Balanced,
    /// One weight for each item.
    PerItem(&'a [f64]),
}

/// An item's log odds under a fit that has a non-zero weight.
#[derive(Clone, Copy)]
pub struct Prediction {
    intercept: f64,
    /// The part of the log odds that depends on the item.
    pub predictor_term: f64,
}

impl Prediction {
    pub fn get_probability(self) -> f64 {
        sigmoid(self.intercept + self.predictor_term)
    }
}

/// The prediction for each row of `unlabelled`, by a fit to all the labelled items. `None` if that
/// fit has no non-zero weight.
pub fn predict(
    predictors: ArrayView2<f64>,
    positive: &[bool],
    strength: f64,
    weighting: Weighting,
    unlabelled: ArrayView2<f64>,
) -> Option<Vec<Prediction>> {
    let problem = Problem::new(predictors, positive, &[], weighting);
    let fit = problem.solve(strength, Array1::zeros(problem.design.nrows()).view());
    has_predictor(&fit)
        .then(|| unlabelled.rows().into_iter().map(|row| problem.predict(&fit, row)).collect())
}

/// For each of the `strengths` (C), each item's prediction by a fit that saw no item of its fold.
/// An item has none if that fit, or the fit to all items, has no non-zero weight. Every fold must
/// leave both classes in the rest.
pub fn cross_validate(
    predictors: ArrayView2<f64>,
    positive: &[bool],
    folds: &[Vec<usize>],
    strengths: &[f64],
    weighting: Weighting,
) -> Vec<Vec<Option<Prediction>>> {
    // The objective is convex, so starting from the fit to all items changes only the time.
    let whole = Problem::new(predictors, positive, &[], weighting);
    let mut start = Array1::zeros(whole.design.nrows());
    let starts: Vec<_> = (strengths.iter())
        .map(|&strength| {
            start = whole.solve(strength, start.view());
            start.clone()
        })
        .collect();

    let predict_fold = |fold: &Vec<usize>| {
        let problem = Problem::new(predictors, positive, fold, weighting);
        let mut predictions = Vec::new();
        for (index, start) in starts.iter().enumerate().filter(|(_, start)| has_predictor(start)) {
            let fit = problem.solve(strengths[index], start.view());
            if has_predictor(&fit) {
                let predict_item =
                    |&item| (index, item, problem.predict(&fit, predictors.row(item)));
                predictions.extend(fold.iter().map(predict_item));
            }
        }
        predictions
    };
    let predictions: Vec<_> = folds.par_iter().flat_map_iter(predict_fold).collect();
    let mut by_strength = vec![vec![None; positive.len()]; strengths.len()];
    for (index, item, prediction) in predictions {
        by_strength[index][item] = Some(prediction);
    }
    by_strength
}

/// The map from a predictor term to a probability under which the weighted probabilities of the
/// labelled items sum to the weight of the positives. Its intercept is not penalised.
pub fn calibrate_intercept(
    predictor_terms: &[f64],
    positive: &[bool],
    weights: &[f64],
) -> impl Fn(f64) -> f64 + use<> {
    let is_too_low = |intercept: f64| {
        let residuals = itertools::izip!(predictor_terms, positive, weights)
            .map(|(term, &label, weight)| weight * (f64::from(label) - sigmoid(intercept + term)));
        residuals.sum::<f64>() > 0.0
    };
    let intercept = find_boundary(-1000.0, 1000.0, is_too_low);
    move |predictor_term| sigmoid(intercept + predictor_term)
}

/// The last coefficient of `fit` is the intercept.
fn has_predictor(fit: &Array1<f64>) -> bool {
    fit.iter().rev().skip(1).any(|&weight| weight != 0.0)
}

struct Problem {
    /// A row for each standardised predictor, then a row of ones; a column for each item.
    design: Array2<f64>,
    /// Each predictor's mean and the inverse of its deviation.
    scalings: Vec<(f64, f64)>,
    /// +1 or -1.
    signs: Vec<f64>,
    /// Zero for the items that are held out.
    weights: Vec<f64>,
}

impl Problem {
    fn new(
        predictors: ArrayView2<f64>,
        positive: &[bool],
        held_out: &[usize],
        weighting: Weighting,
    ) -> Self {
        let mut seen = Array1::<f64>::ones(positive.len());
        held_out.iter().for_each(|&item| seen[item] = 0.0);
        let count = seen.sum();

        let mut design = Array2::ones((predictors.ncols() + 1, positive.len()));
        let mut scalings = Vec::new();
        for (mut row, predictor) in design.rows_mut().into_iter().zip(predictors.columns()) {
            row.assign(&predictor);
            let mean = row.dot(&seen) / count;
            row -= mean;
            let deviation = ((&row * &seen).dot(&row) / count).sqrt();
            // A constant predictor differs from its mean by rounding alone.
            let scale = if deviation > 1e-12 * mean.abs() { deviation.recip() } else { 0.0 };
            row *= scale;
            scalings.push((mean, scale));
        }

        let positives: f64 =
            seen.iter().zip(positive).filter(|pair| *pair.1).map(|pair| pair.0).sum();
        let class_size = |positive| if positive { positives } else { count - positives };
        let get_weight = |item: usize| match weighting {
            Weighting::Balanced => count / (2.0 * class_size(positive[item])),
            Weighting::PerItem(weights) => weights[item],
        };
        Self {
            design,
            scalings,
            signs: positive.iter().map(|&positive| if positive { 1.0 } else { -1.0 }).collect(),
            weights: (0..positive.len()).map(|item| seen[item] * get_weight(item)).collect(),
        }
    }

    fn predict(&self, fit: &Array1<f64>, predictors: ArrayView1<f64>) -> Prediction {
        let terms = itertools::izip!(predictors, &self.scalings, fit)
            .map(|(value, (mean, scale), weight)| weight * (value - mean) * scale);
        Prediction { intercept: fit[self.scalings.len()], predictor_term: terms.sum() }
    }

    fn solve(&self, strength: f64, start: ArrayView1<f64>) -> Array1<f64> {
        let mut point = self.evaluate(strength, start.to_owned());
        for _ in 0..MOST_STEPS {
            let gradient = self.design.dot(&point.slopes);
            let curved = &self.design * &point.curvatures;
            let mut hessian = product(curved.view(), self.design.t());
            // Two equal predictors would make it singular. This changes the path, not the optimum.
            hessian.diag_mut().mapv_inplace(|value| value * (1.0 + 1e-10) + 1e-12);
            let goal = minimise_penalised_quadratic(&hessian, &gradient, &point.fit);
            let step = &goal - &point.fit;
            let promised = l1_norm(&point.fit) - l1_norm(&goal) - gradient.dot(&step);
            if promised <= TOLERANCE * point.objective {
                return goal;
            }
            let tries = (0..40).map(|halvings| 0.5f64.powi(halvings));
            let better = tries
                .map(|length| (length, self.evaluate(strength, &point.fit + &step * length)))
                .find(|(length, next)| {
                    next.objective <= point.objective - 0.01 * length * promised
                });
            let Some((_, next)) = better else { break };
            point = next;
        }
        point.fit
    }

    fn evaluate(&self, strength: f64, fit: Array1<f64>) -> Point {
        let mut margins = Array1::zeros(self.signs.len());
        for (row, &weight) in self.design.axis_iter(Axis(0)).zip(&fit).filter(|pair| *pair.1 != 0.0)
        {
            margins.scaled_add(weight, &row);
        }
        let (mut slopes, mut curvatures) = (margins.clone(), margins.clone());
        let mut objective = l1_norm(&fit);
        for (item, (sign, weight)) in self.signs.iter().zip(&self.weights).enumerate() {
            let (margin, cost) = (sign * margins[item], strength * weight);
            let tail = (-margin.abs()).exp();
            let wrong = if margin > 0.0 { tail } else { 1.0 } / (1.0 + tail);
            objective += cost * ((1.0 + tail).ln() - margin.min(0.0));
            slopes[item] = -cost * sign * wrong;
            curvatures[item] = cost * wrong * (1.0 - wrong);
        }
        Point { fit, objective, slopes, curvatures }
    }
}

/// A fit, with the loss's first and second derivatives by each item's margin.
struct Point {
    fit: Array1<f64>,
    objective: f64,
    slopes: Array1<f64>,
    curvatures: Array1<f64>,
}

/// Minimises `g·(x − start) + ½ (x − start)ᵀ H (x − start) + ‖x‖₁`. With the signs of `x` fixed
/// that is a linear system, so this searches over signs.
fn minimise_penalised_quadratic(
    hessian: &Array2<f64>,
    gradient: &Array1<f64>,
    start: &Array1<f64>,
) -> Array1<f64> {
    let mut x = start.clone();
    let mut signs = x.mapv(|value| if value == 0.0 { 0.0 } else { value.signum() });
    let mut slope = gradient.clone();
    for _ in 0..MOST_STEPS * x.len() {
        let active: Vec<usize> = (0..x.len()).filter(|&at| signs[at] != 0.0).collect();
        let system = Array2::from_shape_fn((active.len(), active.len()), |(a, b)| {
            hessian[(active[a], active[b])]
        });
        let right = active.iter().map(|&at| -slope[at] - signs[at]).collect();
        let Ok(step) = solve_positive(system.view(), Array1::insert_axis(right, Axis(1))) else {
            break;
        };
        let step = step.column(0);

        // Go only as far as the first weight that would change its sign, and drop that one.
        let crossing = (active.iter().zip(&step))
            .filter(|&(&at, step)| (x[at] + step) * signs[at] < 0.0)
            .map(|(&at, step)| (at, -x[at] / step))
            .min_by(|a, b| a.1.total_cmp(&b.1));
        let length = crossing.map_or(1.0, |(_, length)| length);
        for (&at, step) in active.iter().zip(&step) {
            x[at] += length * step;
            slope.scaled_add(length * step, &hessian.row(at));
        }
        if let Some((at, _)) = crossing {
            (x[at], signs[at]) = (0.0, 0.0);
            continue;
        }

        let worth_its_penalty =
            (0..x.len()).filter(|&at| signs[at] == 0.0 && slope[at].abs() > 1.0 + 1e-8);
        match worth_its_penalty.max_by(|&a, &b| slope[a].abs().total_cmp(&slope[b].abs())) {
            Some(at) => signs[at] = -slope[at].signum(),
            None => break,
        }
    }
    x
}

fn l1_norm(values: &Array1<f64>) -> f64 {
    values.iter().map(|value| value.abs()).sum()
}

fn sigmoid(margin: f64) -> f64 {
    1.0 / (1.0 + (-margin).exp())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    /// Predictors that share a signal, with `noise` of their own; the last repeats the first.
    fn sample(seed: u32, items: usize, width: usize, noise: f64) -> (Array2<f64>, Vec<bool>) {
        let mut random = Random::new(seed);
        let positive: Vec<bool> = (0..items).map(|item| item % 5 == 0).collect();
        let mut draw = || f64::from(random.signed_unit());
        let signal: Vec<f64> = positive.iter().map(|&is| f64::from(is) + draw()).collect();
        let mut predictors =
            Array2::from_shape_fn((items, width), |(item, _)| signal[item] + noise * draw());
        let first = predictors.column(0).to_owned();
        predictors.column_mut(width - 1).assign(&first);
        (predictors, positive)
    }

    #[test]
    fn every_fit_meets_the_conditions_for_an_optimum() {
        for seed in 0..60 {
            let (items, width) = (12 + 3 * seed as usize, 2 + 7 * seed as usize % 41);
            let (predictors, positive) =
                sample(seed, items, width, [1.0, 0.01, 1e-5][seed as usize % 3]);
            let problem = Problem::new(predictors.view(), &positive, &[1], Weighting::Balanced);
            for strength in [0.05, 1.0, 10.0] {
                let fit = problem.solve(strength, Array1::zeros(width + 1).view());
                let gradient = problem.design.dot(&problem.evaluate(strength, fit.clone()).slopes);
                for (weight, slope) in fit.iter().zip(gradient) {
                    let excess = if *weight == 0.0 {
                        slope.abs() - 1.0
                    } else {
                        (slope + weight.signum()).abs()
                    };
                    assert!(excess < 1e-3, "seed {seed}, C {strength}: off by {excess}");
                }
            }
        }
    }

    #[test]
    fn an_items_own_label_does_not_reach_its_probability() {
        let (predictors, mut positive) = sample(1, 60, 6, 0.5);
        let folds: Vec<_> = (0..60).map(|item| vec![item]).collect();
        let get_probabilities = |positive: &[bool]| {
            let predictions =
                cross_validate(predictors.view(), positive, &folds, &[1.0], Weighting::Balanced);
            [7, 8].map(|item| predictions[0][item].unwrap().get_probability())
        };
        let before = get_probabilities(&positive);
        positive[7] = !positive[7];
        let after = get_probabilities(&positive);
        assert!((before[0] - after[0]).abs() < 1e-6);
        assert!((before[1] - after[1]).abs() > 1e-4);
    }
}
