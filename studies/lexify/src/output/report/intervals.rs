//! How the figures show an estimate.

use lacuna_learn::ranks::Estimate;
use lacuna_report::charts::Mark;

/// For a caption. The methods text has the details.
pub const INTERVAL_CAPTION: &str = "Lines are 95% intervals. They allow for differences between texts where a language has five or more, and otherwise take tokens as independent.";

pub fn create_mark(Estimate { value, low, high }: Estimate) -> Option<Mark> {
    Some(Mark::interval(value, low, high))
}
