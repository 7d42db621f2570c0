//! A grid of AUCs, each written in its cell: blue above chance, and orange below.

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::{AXIS_HEIGHT, Area, Chart, Drawn, MARGIN, Scale, colour, font, plot};

pub struct HeatMap {
    pub rows: Vec<String>,
    pub columns: Vec<String>,
    /// Row after row. A cell whose value is `None` stays empty.
    pub values: Vec<Option<f64>>,
    pub across: &'static str,
    pub down: &'static str,
}

impl Chart for HeatMap {
    fn height(&self) -> u32 {
        (54 * self.rows.len() as u32).max(if self.down.is_empty() { 54 } else { 420 })
            + AXIS_HEIGHT
            + 2 * MARGIN
    }

    fn legend(&self) -> Vec<&str> {
        Vec::new()
    }

    fn draw(&self, area: &Area) -> Drawn {
        let y = Scale::names(self.down, &self.rows).reversed();
        let plot = plot(area, Scale::names(self.across, &self.columns), y)?;
        for (index, &value) in self.values.iter().enumerate() {
            let Some(value) = value else { continue };
            let (x, y) = ((index % self.columns.len()) as f64, (index / self.columns.len()) as f64);
            let corners = [(x - 0.5, y - 0.5), (x + 0.5, y + 0.5)];
            let depth = 2.0 * (value - 0.5);
            let fill = colour(usize::from(depth < 0.0)).mix(depth.abs()).filled();
            let ink = font().color(if depth > 0.75 { &WHITE } else { &BLACK });
            let cells = plot.plotting_area();
            cells.draw(&Rectangle::new(corners, fill))?;
            cells.draw(&Rectangle::new(corners, WHITE.stroke_width(2)))?;
            let centred = ink.pos(Pos::new(HPos::Center, VPos::Center));
            cells.draw(&Text::new(format!("{value:.2}"), (x, y), centred))?;
        }
        Ok(())
    }
}
