//! Each word's probability of being a gap, by a logistic regression on the judged words.

use itertools::Itertools;
use lacuna_learn::auc::ScoreOrigin;
use lacuna_learn::logistic::{Weighting, calibrate_intercept, cross_validate, predict};
use lacuna_learn::{folds, linalg};
use ndarray::ArrayView2;

use crate::discovery::sample::Sample;
use crate::statistic::{Reason, Statistic};

/// The inverse of the classifier's penalty. It is fixed, since a few labels cannot both tune and test it.
const STRENGTH: f64 = 1.0;

pub struct Probabilities {
    /// One for each rank. If `auc` is unavailable, each is the base rate.
    pub values: Vec<f64>,
    pub auc: Statistic,
}

/// `predictors` has a row for each rank.
pub fn estimate_probabilities(
    predictors: ArrayView2<f64>,
    sample: &Sample,
) -> Result<Probabilities, Reason> {
    sample.check_supports_probabilities()?;
    let (ranks, is_gap, weights): (Vec<_>, Vec<_>, Vec<_>) =
        sample.words.iter().map(|word| (word.rank, word.is_gap, word.weight)).multiunzip();
    let training_rows = linalg::take_rows(predictors, &ranks);
    let weighting = Weighting::PerItem(&weights);

    // The folds' own intercepts are dropped: each is lower for holding out a gap, which would rank
    // the gaps below the other words wherever the predictors are weak.
    let mut terms = vec![0.0; predictors.nrows()];
    let mut auc = Statistic::Unavailable(Reason::NoPredictor);
    if let Some(fitted) = predict(training_rows.view(), &is_gap, STRENGTH, weighting, predictors) {
        terms = fitted.iter().map(|prediction| prediction.predictor_term).collect();
        let folds = folds::for_labels(&is_gap);
        let held_out =
            cross_validate(training_rows.view(), &is_gap, &folds, &[STRENGTH], weighting);
        for (&rank, prediction) in ranks.iter().zip(&held_out[0]) {
            terms[rank] = prediction.map_or(0.0, |prediction| prediction.predictor_term);
        }
        auc = sample.estimate_auc(&terms, ScoreOrigin::CrossValidated);
    }
    if auc.get_value().is_none() {
        terms.fill(0.0);
    }
    let sample_terms = ranks.iter().map(|&rank| terms[rank]).collect_vec();
    let get_probability = calibrate_intercept(&sample_terms, &is_gap, &weights);
    Ok(Probabilities { values: terms.into_iter().map(get_probability).collect(), auc })
}

#[cfg(test)]
mod tests {
    use lacuna_learn::random::Random;
    use ndarray::Array2;

    use super::*;
    use crate::discovery::review::ReviewRows;

    fn estimate(predictors: &Array2<f64>, is_gap: &[bool]) -> Probabilities {
        let labels = is_gap.iter().copied().map(Some).collect_vec();
        let review_rows = ReviewRows { top: 0, drawn: Vec::new(), rest: labels.len() };
        let sample = Sample::new(&labels, &vec![None; labels.len()], &review_rows, Ok(()));
        estimate_probabilities(predictors.view(), &sample).unwrap()
    }

    #[test]
    fn an_intercept_alone_gives_the_base_rate_and_no_auc() {
        let is_gap = (0..60).map(|row| row < 6).collect_vec();
        let probabilities = estimate(&Array2::ones((60, 4)), &is_gap);
        assert_eq!(probabilities.auc, Statistic::Unavailable(Reason::NoPredictor));
        assert!(probabilities.values.iter().all(|value| (value - 0.1).abs() < 1e-9));
    }

    #[test]
    fn a_words_own_label_reaches_only_the_common_intercept() {
        let mut is_gap = (0..60).map(|row| row < 12).collect_vec();
        let mut random = Random::new(0);
        let mut predictors = Array2::from_shape_fn((60, 1), |(row, _)| {
            f64::from(random.signed_unit()) + f64::from(is_gap[row])
        });
        // This row is at the mean of the others, so its log odds are the intercept.
        predictors[(59, 0)] = predictors.column(0).iter().take(59).sum::<f64>() / 59.0;
        let get_own_term = |is_gap: &[bool]| {
            let values = estimate(&predictors, is_gap).values;
            let [own, intercept] = [0, 59].map(|row| (values[row] / (1.0 - values[row])).ln());
            own - intercept
        };
        let as_gap = get_own_term(&is_gap);
        is_gap[0] = false;
        assert!(as_gap.abs() > 0.1 && (as_gap - get_own_term(&is_gap)).abs() < 1e-4);
    }
}
