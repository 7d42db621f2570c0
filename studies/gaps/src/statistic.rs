//! A computed figure, or the reason why there is none. The terminal, the tables and the report all
//! render these values, and compute none of their own.

use std::fmt;

use lacuna_learn::auc::{Observation, ScoreOrigin, estimate_auc};
use lacuna_learn::ranks::Estimate;
use serde::{Deserialize, Serialize};

/// The number of gaps, and of other words, below which there is no interval and no probability.
pub const MIN_CLASS_SIZE: usize = 5;
/// The number of verdicts below which a fraction of gaps has no interval.
pub const MIN_VERDICT_COUNT: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Statistic {
    Estimated(Estimate),
    WithoutInterval(f64, Reason),
    Unavailable(Reason),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum Reason {
    #[error(
        "too few words are judged (gaps: {gap_count}, other words: {other_count}; {MIN_CLASS_SIZE} of each are required)"
    )]
    TooFewLabels { gap_count: usize, other_count: usize },
    #[error("too few rows have a clear verdict ({0}; {MIN_VERDICT_COUNT} are required)")]
    TooFewVerdicts(usize),
    #[error("the classifier kept no predictor")]
    NoPredictor,
    #[error("the classifier does no better than chance on held-out words")]
    NoSignal,
    #[error(
        "{blank_count} of the {row_count} rows down to the last verdict are blank, and a blank row is not a verdict"
    )]
    BlankRows { blank_count: usize, row_count: usize },
    #[error("only gaps are marked, and a blank row is not a verdict")]
    OnlyGapsMarked,
    #[error(
        "the review covers {verdict_count} of the workbook's {row_count} rows, which the ranking chose, so it does not represent the list"
    )]
    PartialReview { verdict_count: usize, row_count: usize },
    #[error("no reviewed word represents {0} words that the lists do not label")]
    UnrepresentedWords(usize),
    #[error(
        "{label_count} of {word_count} words have a label, which does not determine the list's rate of gaps; a complete review does"
    )]
    UnknownBaseRate { label_count: usize, word_count: usize },
    #[error("the judged words are a sample by rank")]
    SampledByRank,
}

/// Whether both classes are large enough for an interval or a probability.
pub fn check_class_sizes(is_gap: impl IntoIterator<Item = bool>) -> Result<(), Reason> {
    let [mut other_count, mut gap_count] = [0; 2];
    for is_gap in is_gap {
        *(if is_gap { &mut gap_count } else { &mut other_count }) += 1;
    }
    if gap_count.min(other_count) < MIN_CLASS_SIZE {
        return Err(Reason::TooFewLabels { gap_count, other_count });
    }
    Ok(())
}

impl Statistic {
    /// `estimate`, without its interval if `interval_check` failed.
    pub fn new(estimate: Estimate, interval_check: Result<(), Reason>) -> Self {
        match interval_check {
            Ok(()) => Self::Estimated(estimate),
            Err(reason) => Self::WithoutInterval(estimate.value, reason),
        }
    }

    /// `observations` must contain both classes.
    pub fn from_auc(observations: &[Observation], origin: ScoreOrigin) -> Self {
        let estimate = estimate_auc(observations, origin);
        // Holding a word out moves the fit away from its label. With no signal to outweigh that, the
        // AUC falls as far as 0, which measures the cross-validation and not the classifier.
        if origin == ScoreOrigin::CrossValidated && estimate.value < 0.5 {
            return Self::Unavailable(Reason::NoSignal);
        }
        Self::new(estimate, check_class_sizes(observations.iter().map(|it| it.is_positive)))
    }

    pub fn get_value(self) -> Option<f64> {
        match self {
            Self::Estimated(Estimate { value, .. }) | Self::WithoutInterval(value, _) => {
                Some(value)
            }
            Self::Unavailable(_) => None,
        }
    }

    pub fn get_estimate(self) -> Option<Estimate> {
        if let Self::Estimated(estimate) = self { Some(estimate) } else { None }
    }

    pub fn get_low(self) -> Option<f64> {
        self.get_estimate().map(|estimate| estimate.low)
    }

    pub fn get_high(self) -> Option<f64> {
        self.get_estimate().map(|estimate| estimate.high)
    }

    /// A sentence on what is missing from the statistic called `name`, and why.
    pub fn describe_omission(self, name: &str) -> Option<String> {
        match self {
            Self::Estimated(_) => None,
            Self::WithoutInterval(_, reason) => {
                Some(format!("The {name} has no interval: {reason}."))
            }
            Self::Unavailable(reason) => Some(format!("There is no {name}: {reason}.")),
        }
    }
}

/// The figure alone. `describe_omission` gives the reason for what it lacks.
impl fmt::Display for Statistic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = formatter.precision().unwrap_or(2);
        match self {
            Self::Estimated(estimate) => write!(formatter, "{estimate:.digits$}"),
            Self::WithoutInterval(value, _) => write!(formatter, "{value:.digits$}"),
            Self::Unavailable(_) => formatter.write_str("none"),
        }
    }
}
