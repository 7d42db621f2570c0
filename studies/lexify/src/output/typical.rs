//! One figure for all the languages, which the terminal and the report give in the same words.

use std::fmt;

use itertools::{Itertools, MinMaxResult};
use lacuna_learn::intervals::estimate_median;
use lacuna_learn::ranks::{Estimate, median};

pub enum Typical {
    /// The only language's value.
    Single(f64),
    /// The only language's value with its own interval, or the median with its interval.
    Interval(Estimate),
    /// Too few languages for an interval.
    Range { median: f64, min: f64, max: f64 },
}

impl Typical {
    pub fn from_values(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let values = Vec::from_iter(values);
        match (values.iter().copied().minmax(), estimate_median(&values)) {
            (_, Some(estimate)) => Some(Self::Interval(estimate)),
            (MinMaxResult::MinMax(min, max), _) => {
                Some(Self::Range { median: median(values)?, min, max })
            }
            _ => values.first().copied().map(Self::Single),
        }
    }

    pub fn from_estimates(estimates: impl IntoIterator<Item = Estimate>) -> Option<Self> {
        match &Vec::from_iter(estimates)[..] {
            [only] => Some(Self::Interval(*only)),
            estimates => Self::from_values(estimates.iter().map(|estimate| estimate.value)),
        }
    }
}

impl fmt::Display for Typical {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Single(value) => write!(formatter, "{:.1}%", 100.0 * value),
            Self::Interval(estimate) => formatter.write_str(&estimate.in_percent()),
            Self::Range { median, min, max } => {
                let [median, min, max] = [median, min, max].map(|fraction| 100.0 * fraction);
                write!(formatter, "{median:.1}% (languages range from {min:.1} to {max:.1})")
            }
        }
    }
}

pub fn format_typical(typical: Option<Typical>) -> String {
    typical.map_or("none".to_owned(), |typical| typical.to_string())
}

/// Which language a typical figure describes.
pub fn describe_scope(language_count: usize) -> String {
    match language_count {
        1 => "in the one language".to_owned(),
        _ => format!("in the median of the {language_count} languages"),
    }
}
