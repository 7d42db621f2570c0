//! A figure between 0 and 1 as a setting changes.

use itertools::Itertools;
use plotters::prelude::*;

use super::{Area, Chart, Drawn, Scale, Series, colour, locate, marker, plot};

pub struct Lines {
    /// The setting's values, which stand evenly apart.
    pub steps: Vec<String>,
    /// Each has a value for each step. A line breaks where it has none.
    pub series: Vec<Series<Option<f64>>>,
    pub across: &'static str,
    pub up: &'static str,
}

impl Chart for Lines {
    fn legend(&self) -> Vec<&str> {
        Series::names(&self.series)
    }

    fn draw(&self, area: &Area) -> Drawn {
        let (x, y) = (Scale::names(self.across, &self.steps), Scale::numbers(self.up, [0.0, 1.0]));
        let plot = plot(area, x, y)?;
        for (index, series) in self.series.iter().enumerate() {
            let point = |(step, value): (usize, &Option<f64>)| {
                value.map(|value| locate(area, &plot, (step as f64, value)))
            };
            let points = series.values.iter().enumerate().map(point).collect_vec();
            for unbroken in points.split(Option::is_none) {
                let line = unbroken.iter().flatten().copied().collect_vec();
                area.draw(&PathElement::new(line.clone(), colour(index).stroke_width(4)))?;
                line.into_iter().try_for_each(|point| marker(area, index, point, 8, 1.0))?;
            }
        }
        Ok(())
    }
}
