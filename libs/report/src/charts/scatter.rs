//! Points in groups, with no axes, since a map's coordinates mean nothing in themselves.

use itertools::Itertools;

use super::{Area, Chart, Drawn, MARGIN, PALETTE, Series, WIDTH, marker};

pub struct Scatter {
    series: Vec<Series<[f32; 2]>>,
}

impl Scatter {
    /// The smallest groups become one if the colours run out.
    pub fn new(mut series: Vec<Series<[f32; 2]>>) -> Self {
        series.sort_by_key(|series| std::cmp::Reverse(series.values.len()));
        if series.len() > PALETTE.len() {
            let rest = series.split_off(PALETTE.len() - 1);
            series.push(Series::new("other", rest.into_iter().flat_map(|series| series.values)));
        }
        Self { series }
    }
}

impl Chart for Scatter {
    fn height(&self) -> u32 {
        1200
    }

    fn legend(&self) -> Vec<&str> {
        Series::names(&self.series)
    }

    fn draw(&self, area: &Area) -> Drawn {
        let [x, y] = [0, 1].map(|axis| {
            let values =
                self.series.iter().flat_map(|series| &series.values).map(|point| point[axis]);
            let (low, high) = values.minmax().into_option().unwrap_or_default();
            (low.midpoint(high), (high - low).max(1e-6))
        });
        // One scale for both axes keeps distances true.
        let [width, height] = [WIDTH, self.height()].map(|size| (size - 2 * MARGIN) as f32);
        let scale = (width / x.1).min(height / y.1);
        for (index, series) in self.series.iter().enumerate() {
            for point in &series.values {
                let across = WIDTH as f32 / 2.0 + scale * (point[0] - x.0);
                let down = self.height() as f32 / 2.0 - scale * (point[1] - y.0);
                marker(area, index, (across as i32, down as i32), 6, 0.7)?;
            }
        }
        Ok(())
    }
}
