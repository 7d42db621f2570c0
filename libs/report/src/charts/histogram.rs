//! How the values of a few groups are spread, each as shares of its own group. A bin's bars stand in
//! the order of the legend.

use itertools::Itertools;
use plotters::prelude::*;

use super::{Area, Chart, Drawn, Scale, Series, colour, plot};

const BINS: usize = 20;

pub struct Histogram {
    pub series: Vec<Series<f64>>,
    /// The least and the greatest value that there could be.
    pub limits: [f64; 2],
    pub axis: &'static str,
}

impl Chart for Histogram {
    fn height(&self) -> u32 {
        600
    }

    fn legend(&self) -> Vec<&str> {
        Series::names(&self.series)
    }

    fn has_markers(&self) -> bool {
        false
    }

    fn draw(&self, area: &Area) -> Drawn {
        let [low, high] = self.limits;
        let width = (high - low).max(1e-6) / BINS as f64;
        let percentages = |series: &Series<f64>| {
            let mut bins = [0.0; BINS];
            for value in &series.values {
                let bin = ((value - low) / width) as usize;
                bins[bin.min(BINS - 1)] += 100.0 / series.values.len() as f64;
            }
            bins
        };
        let groups = self.series.iter().map(percentages).collect_vec();
        let y = Scale::numbers("Share of the group (%)", groups.concat().into_iter().chain([0.0]));
        let mut plot = plot(area, Scale::numbers(self.axis, self.limits), y)?;
        let bar_width = 0.86 * width / groups.len() as f64;
        for (index, bins) in groups.iter().enumerate() {
            for (bin, &fraction) in bins.iter().enumerate().filter(|(_, fraction)| **fraction > 0.0)
            {
                let left = low + width * (bin as f64 + 0.07) + bar_width * index as f64;
                let corners = [(left, 0.0), (left + bar_width, fraction)];
                plot.draw_series([Rectangle::new(corners, colour(index).filled())])?;
            }
        }
        Ok(())
    }
}
