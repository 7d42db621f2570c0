//! Wording that several sections share.

use crate::statistic::Statistic;

pub const BOX_PLOT_CAPTION: &str = "The marker is the median, the bar spans the quartiles, and the line runs from the 5th to the 95th percentile.";

pub fn describe_auc(auc: Statistic) -> Option<String> {
    let percentage = 100.0 * auc.get_value()?;
    let interval =
        auc.get_estimate().map(|it| format!(", 95% interval {:.2} to {:.2}", it.low, it.high));
    Some(format!(
        "{percentage:.0}% of the time, where chance is 50% (AUC {:.2}{})",
        auc.get_value()?,
        interval.unwrap_or_default()
    ))
}
