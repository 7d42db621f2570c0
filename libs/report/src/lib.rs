//! Charts, and the page that holds them. A study says what goes on the page, always as plain text.
//! Only this crate writes markup, so a user's word can never become any.

pub mod charts;
mod listing;
mod map;

use itertools::Itertools;
use minijinja::{Environment, context};
use serde::Serialize;

use crate::charts::Chart;
pub use crate::listing::{Cell, Column, Listing};
pub use crate::map::{Colouring, Map, Point};

#[derive(Serialize)]
pub struct Report {
    pub title: String,
    /// Shown above everything else.
    pub warnings: Vec<String>,
    pub answers: Vec<Answer>,
    pub sections: Vec<Section>,
    /// Paragraphs that a paper could take over.
    pub methods: Vec<String>,
    /// Wherever the run differs from what the sweep seems to ask for.
    pub notes: Vec<String>,
    /// Each model's name and revision.
    pub models: Vec<(String, String)>,
    pub citations: Vec<String>,
}

/// One finding in plain words.
#[derive(Serialize)]
pub struct Answer {
    pub part: Part,
    pub title: String,
    pub paragraphs: Vec<String>,
}

/// The part of a study that a finding belongs to, which is shown wherever the finding is.
#[derive(Clone, Copy, Serialize)]
pub struct Part {
    pub name: &'static str,
    /// Whether its figures are easily mistaken for another part's.
    pub stands_apart: bool,
}

#[derive(Serialize)]
pub struct Section {
    part: Part,
    title: String,
    blocks: Vec<Block>,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Block {
    Text { text: String },
    Figure(Figure),
    Listing { caption: String, data: String },
    Map { caption: String, data: String },
}

#[derive(Serialize)]
struct Figure {
    number: usize,
    /// Within the results directory.
    path: String,
    caption: String,
    svg: String,
}

impl Section {
    pub fn new(part: Part, title: impl Into<String>) -> Self {
        Self { part, title: title.into(), blocks: Vec::new() }
    }

    pub fn text(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Text { text: text.into() });
    }

    /// The figure's file is named for its number, its section and `name`.
    pub fn figure(&mut self, name: &str, caption: impl Into<String>, chart: &dyn Chart) {
        let path = format!("{} {} {name}", self.part.name, self.title);
        let caption = caption.into();
        // A figure travels without its page, so it says itself what it is a figure of.
        let svg = charts::draw(chart, &format!("{}: {}", self.part.name, self.title));
        self.blocks.push(Block::Figure(Figure { number: 0, path, caption, svg }));
    }

    pub fn listing(&mut self, caption: impl Into<String>, listing: &Listing) {
        self.blocks.push(Block::Listing { caption: caption.into(), data: script_data(listing) });
    }

    pub fn map(&mut self, caption: impl Into<String>, map: &Map) {
        self.blocks.push(Block::Map { caption: caption.into(), data: script_data(map) });
    }
}

impl Report {
    /// `report.html` and each figure's SVG file, by their paths within the results directory.
    pub fn files(mut self) -> Vec<(String, String)> {
        let blocks = self.sections.iter_mut().flat_map(|section| &mut section.blocks);
        let figures = blocks.filter_map(|block| match block {
            Block::Figure(figure) => Some(figure),
            _ => None,
        });
        let mut files = Vec::new();
        for (figure, number) in figures.zip(1..) {
            let words = figure.path.split(|c: char| !c.is_alphanumeric());
            let name = words.filter(|word| !word.is_empty()).join("-").to_lowercase();
            figure.path = format!("figures/{number:02}-{name:.60}.svg");
            figure.number = number;
            files.push((figure.path.clone(), figure.svg.clone()));
        }
        let page = Environment::new().render_named_str(
            "report.html",
            include_str!("page/report.html"),
            context! {
                report => minijinja::value::Serde(&self),
                version => env!("CARGO_PKG_VERSION"),
                palette => script_data(&charts::palette()),
                style => include_str!("page/report.css"),
                scripts => [include_str!("page/listing.js"), include_str!("page/map.js")].concat(),
            },
        );
        files.push(("report.html".to_owned(), page.expect("the template fits these types")));
        files
    }
}

/// A user's word for use within a sentence, whose order a right-to-left word would otherwise upset.
pub fn isolated(word: &str) -> String {
    format!("\u{2068}{word}\u{2069}")
}

/// A count with its thousands set apart.
pub fn counted(count: usize) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", counted(count / 1000), count % 1000),
    }
}

/// JSON that can stand in a `<script>` element, which only a `<` could end early.
fn script_data(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("it has only text and numbers").replace('<', "\\u003c")
}
