//! A row for each name, with a point, an interval or a box for each series.

use plotters::prelude::*;

use super::{AXIS_HEIGHT, Area, Chart, Drawn, MARGIN, Scale, Series, colour, locate, marker, plot};

pub struct Intervals {
    pub rows: Vec<String>,
    /// Each has a value for each row.
    pub series: Vec<Series<Option<Mark>>>,
    pub axis: &'static str,
    /// Where a dashed line marks chance, or zero.
    pub reference: Option<f64>,
}

#[derive(Clone, Copy)]
pub struct Mark {
    value: f64,
    line: [f64; 2],
    quartiles: Option<[f64; 2]>,
}

impl Mark {
    pub fn point(value: f64) -> Self {
        Self::interval(value, value, value)
    }

    pub fn interval(value: f64, low: f64, high: f64) -> Self {
        Self { value, line: [low, high], quartiles: None }
    }

    /// From five quantiles: the line's ends, the box's ends and the median.
    pub fn spread([min, lower, value, upper, max]: [f64; 5]) -> Self {
        Self { value, line: [min, max], quartiles: Some([lower, upper]) }
    }
}

impl Intervals {
    /// Series stand one under another in their row, unless only one has more than points.
    fn lanes(&self) -> usize {
        let has_lines = |series: &&Series<Option<Mark>>| {
            series.values.iter().flatten().any(|mark| mark.line[0] < mark.line[1])
        };
        if self.series.iter().filter(has_lines).count() > 1 { self.series.len() } else { 1 }
    }
}

impl Chart for Intervals {
    fn height(&self) -> u32 {
        let row = (14 + 17 * self.lanes()).max(if self.rows.len() > 12 { 36 } else { 52 });
        (self.rows.len().max(1) * row) as u32 + AXIS_HEIGHT + 2 * MARGIN
    }

    fn legend(&self) -> Vec<&str> {
        Series::names(&self.series)
    }

    fn draw(&self, area: &Area) -> Drawn {
        let marks = self.series.iter().flat_map(|series| series.values.iter().flatten());
        let x = Scale::numbers(self.axis, marks.flat_map(|mark| mark.line).chain(self.reference));
        let mut plot = plot(area, x, Scale::names("", &self.rows).reversed())?;
        let across = plot.x_range();
        let down = plot.y_range();
        let shade = |row: usize| {
            let corners = [(across.start, row as f64 - 0.5), (across.end, row as f64 + 0.5)];
            Rectangle::new(corners, BLACK.mix(0.045).filled())
        };
        plot.draw_series((1..self.rows.len()).step_by(2).map(shade))?;
        if let Some(reference) = self.reference {
            let line = [(reference, down.start), (reference, down.end)];
            plot.draw_series(DashedLineSeries::new(line, 10, 8, BLACK.mix(0.6).stroke_width(2)))?;
        }

        let lanes = self.lanes();
        for (index, series) in self.series.iter().enumerate() {
            let lane = ((index % lanes) as f64 + 0.5) / lanes as f64 - 0.5;
            for (row, mark) in series.values.iter().enumerate() {
                let Some(mark) = mark else { continue };
                let locate_value = |value| locate(area, &plot, (value, row as f64 + 0.76 * lane));
                let stroke = |ends: [f64; 2], style| {
                    area.draw(&PathElement::new(ends.map(locate_value), style))
                };
                stroke(mark.line, colour(index).stroke_width(3))?;
                if let Some(quartiles) = mark.quartiles {
                    stroke(quartiles, colour(index).mix(0.45).stroke_width(14))?;
                }
                marker(area, index, locate_value(mark.value), 8, 1.0)?;
            }
        }
        Ok(())
    }
}
