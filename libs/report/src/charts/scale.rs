//! An axis, of numbers or of names.

use std::ops::Range;

use itertools::Itertools;
use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use plotters::coord::types::RangedCoordf64;

use super::labels::{create_label, estimate_text_width};

#[derive(Clone)]
pub struct Scale {
    pub title: String,
    pub has_grid: bool,
    range: Range<f64>,
    ticks: Vec<(f64, String)>,
}

impl Scale {
    /// Wide enough for all the values.
    pub fn numbers(title: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let finite = values.into_iter().filter(|value| value.is_finite());
        let (low, high) = finite.minmax().into_option().unwrap_or((0.0, 1.0));
        let padding = if high - low > 1e-6 { 0.025 * (high - low) } else { 0.05 };
        let range = low - padding..high + padding;
        let ticks = RangedCoordf64::from(range.clone()).key_points(11);
        let step = ticks.iter().tuple_windows().next().map_or(padding, |(a, b)| b - a);
        let decimals = (-step.log10() - 1e-6).ceil().max(0.0) as usize;
        let spell = |tick: f64| {
            let tick = if tick.abs() < step / 2.0 { 0.0 } else { tick };
            format!("{tick:.decimals$}").replace('-', "−")
        };
        let ticks = ticks.into_iter().map(|tick| (tick, spell(tick))).collect();
        Self { title: title.to_owned(), has_grid: true, range, ticks }
    }

    /// The names stand at 0, 1, 2 and so on.
    pub fn names(title: &str, names: &[String]) -> Self {
        let ticks = names
            .iter()
            .enumerate()
            .map(|(index, name)| (index as f64, create_label(name)))
            .collect();
        let range = -0.5..names.len().max(1) as f64 - 0.5;
        Self { title: title.to_owned(), has_grid: false, range, ticks }
    }

    /// For names that are read from the top down.
    pub fn reversed(self) -> Self {
        Self { range: self.range.end..self.range.start, ..self }
    }

    pub fn widest_label(&self) -> u32 {
        self.ticks.iter().map(|(_, label)| estimate_text_width(label)).max().unwrap_or(0)
    }
}

impl Ranged for Scale {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, limit: (i32, i32)) -> i32 {
        RangedCoordf64::from(self.range()).map(value, limit)
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let is_major = !hint.weight().allow_light_points();
        self.ticks.iter().filter(|_| is_major).map(|&(tick, _)| tick).collect()
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

impl ValueFormatter<f64> for Scale {
    fn format_ext(&self, value: &f64) -> String {
        self.ticks[self.ticks.partition_point(|(tick, _)| tick < value)].1.clone()
    }
}
