//! Charts as SVG, drawn by plotters. Series differ in shape as well as in colour, so that a figure
//! survives colour blindness and a printer without colour.

mod heat_map;
mod histogram;
mod intervals;
mod labels;
mod lines;
mod scale;
mod scatter;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

pub use self::heat_map::HeatMap;
pub use self::histogram::Histogram;
pub use self::intervals::{Intervals, Mark};
use self::labels::{create_label, estimate_text_width, shorten_text};
pub use self::lines::Lines;
use self::scale::Scale;
pub use self::scatter::Scatter;

/// plotters rounds to whole units, so a chart is drawn at twice the size at which it is read.
const WIDTH: u32 = 1400;
const FONT_SIZE: u32 = 31;
const LINE_HEIGHT: u32 = 42;
const MARGIN: u32 = 24;
const AXIS_HEIGHT: u32 = 92;
/// Okabe and Ito's colours, less their yellow, which is faint on white. The last is for "other".
const PALETTE: [RGBColor; 8] = [
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(86, 180, 233),
    RGBColor(213, 94, 0),
    RGBColor(0, 0, 0),
    RGBColor(153, 153, 153),
];

pub type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Plot<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<Scale, Scale>>;
pub type Drawn<T = ()> = Result<T, DrawingAreaErrorKind<std::io::Error>>;

pub trait Chart {
    /// Without its heading and legend.
    fn height(&self) -> u32 {
        700
    }

    /// The names of its series.
    fn legend(&self) -> Vec<&str>;

    fn has_markers(&self) -> bool {
        true
    }

    fn draw(&self, area: &Area) -> Drawn;
}

pub struct Series<T> {
    /// A lone series with no name gets no legend.
    pub name: String,
    pub values: Vec<T>,
}

impl<T> Series<T> {
    pub fn new(name: impl Into<String>, values: impl IntoIterator<Item = T>) -> Self {
        Self { name: name.into(), values: values.into_iter().collect() }
    }

    fn names(all: &[Self]) -> Vec<&str> {
        if let [only] = all
            && only.name.is_empty()
        {
            return Vec::new();
        }
        all.iter().map(|series| series.name.as_str()).collect()
    }
}

pub(crate) fn draw(chart: &dyn Chart, heading: &str) -> String {
    let mut across = MARGIN;
    let mut lines = 1;
    let mut entries = Vec::new();
    for name in chart.legend().into_iter().map(create_label) {
        let width = estimate_text_width(&name) + 70;
        if entries.is_empty() || across + width > WIDTH {
            (across, lines) = (MARGIN, lines + 1);
        }
        entries.push((name, across as i32, (lines * LINE_HEIGHT - 14) as i32));
        across += width;
    }

    let mut svg = String::new();
    let top = lines * LINE_HEIGHT;
    let mut paint = || {
        let root = SVGBackend::with_string(&mut svg, (WIDTH, top + chart.height()));
        let root = root.into_drawing_area();
        let left = Pos::new(HPos::Left, VPos::Center);
        root.fill(&WHITE)?;
        let bold = TextStyle::from(font().style(FontStyle::Bold)).pos(left);
        root.draw_text(&shorten_text(heading, 80), &bold, (MARGIN as i32, 26))?;
        for (series, (name, x, y)) in entries.iter().enumerate() {
            match chart.has_markers() {
                true => marker(&root, series, (x + 10, *y), 10, 1.0)?,
                false => root.draw(&Rectangle::new(
                    [(*x, y - 10), (x + 20, y + 10)],
                    colour(series).filled(),
                ))?,
            }
            root.draw_text(name, &TextStyle::from(font()).pos(left), (x + 30, *y))?;
        }
        chart.draw(&root.split_vertically(top).1)?;
        root.present()
    };
    paint().expect("drawing into a string cannot fail");
    svg
}

pub(crate) fn palette() -> [String; PALETTE.len()] {
    PALETTE.map(|RGBColor(red, green, blue)| format!("#{red:02x}{green:02x}{blue:02x}"))
}

fn font() -> FontDesc<'static> {
    ("Helvetica, Arial, sans-serif", FONT_SIZE).into_font()
}

fn colour(series: usize) -> RGBColor {
    PALETTE[series % PALETTE.len()]
}

fn marker(area: &Area, series: usize, point: (i32, i32), size: i32, opacity: f64) -> Drawn {
    let (style, (x, y)) = (colour(series).mix(opacity).filled(), point);
    let less = size * 7 / 8;
    let more = size * 5 / 4;
    let corners = match series % 5 {
        0 => return area.draw(&Circle::new(point, size, style)),
        1 => vec![(0, -more), (more, less), (-more, less)],
        2 => vec![(-less, -less), (less, -less), (less, less), (-less, less)],
        3 => vec![(0, -more), (more, 0), (0, more), (-more, 0)],
        _ => vec![(0, more), (more, -less), (-more, -less)],
    };
    let corners = corners.into_iter().map(|(across, down)| (x + across, y + down));
    area.draw(&Polygon::new(Vec::from_iter(corners), style))
}

/// Draws the axes, and grid lines along those that hold numbers.
fn plot<'a, 'b>(area: &'a Area<'b>, x: Scale, y: Scale) -> Drawn<Plot<'a, 'b>> {
    let side = y.widest_label() + if y.title.is_empty() { 20 } else { 64 };
    let mut plot = ChartBuilder::on(area)
        .margin(MARGIN)
        .margin_right(2 * MARGIN)
        .x_label_area_size(AXIS_HEIGHT)
        .y_label_area_size(side)
        .build_cartesian_2d(x.clone(), y.clone())?;
    let mut mesh = plot.configure_mesh();
    if !x.has_grid {
        mesh.disable_x_mesh();
    }
    if !y.has_grid {
        mesh.disable_y_mesh();
    }
    mesh.bold_line_style(RGBColor(225, 225, 225).stroke_width(2))
        .axis_style(RGBColor(70, 70, 70).stroke_width(2))
        .set_all_tick_mark_size(8)
        .label_style(font())
        .axis_desc_style(font())
        .x_desc(x.title)
        .y_desc(y.title)
        .draw()?;
    Ok(plot)
}

/// Where a value lies in the area that its plot was drawn on.
fn locate(area: &Area, plot: &Plot, point: (f64, f64)) -> (i32, i32) {
    let ((x, y), (left, top)) = (plot.backend_coord(&point), area.get_base_pixel());
    (x - left, y - top)
}
