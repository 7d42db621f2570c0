//! The tokens of a domain that the report's map shows, collected while the tables are written.

use indexmap::IndexSet;
use lacuna_learn::random::Random;
use lacuna_report::{Colouring, Map, Point};

use crate::predict::map::Coordinates;
use crate::predict::occurrences::Occurrence;

/// More would hide each other.
const MAX_POINTS: usize = 10_000;
/// The points times the languages: about 15 MB of the page.
const MAX_CELLS: usize = 2_000_000;

/// The word that a language has for a token.
#[derive(Clone, Copy)]
pub struct Cell<'a> {
    pub lemma: &'a str,
    /// `None` if it was observed.
    pub probability: Option<f32>,
}

struct SampledColouring<'a> {
    name: &'a str,
    classes: IndexSet<String>,
    cells: Vec<Option<(usize, Option<u8>)>>,
}

pub struct MapSample<'a> {
    /// For each of the domain's tokens.
    is_shown: Vec<bool>,
    points: Vec<(&'a str, Occurrence, Coordinates)>,
    /// By seed word, and then by each learner's lemma.
    colourings: Vec<SampledColouring<'a>>,
}

impl<'a> MapSample<'a> {
    pub fn new(token_count: usize, learner_names: &[&'a str]) -> Self {
        let point_count = MAX_POINTS.min(MAX_CELLS / (1 + learner_names.len()));
        let names = ["seed word"].into_iter().chain(learner_names.iter().copied());
        Self {
            is_shown: Random::new(0)
                .permutation(token_count)
                .into_iter()
                .map(|rank| rank < point_count)
                .collect(),
            points: Vec::new(),
            colourings: names
                .map(|name| SampledColouring { name, classes: IndexSet::new(), cells: Vec::new() })
                .collect(),
        }
    }

    /// Adds the domain's token at `position`, with each learner's cell, if it is in the sample.
    pub fn offer_token<'c>(
        &mut self,
        position: usize,
        (corpus, occurrence): (&'a str, &'c Occurrence),
        coordinates: Coordinates,
        cells: impl Iterator<Item = Option<Cell<'c>>>,
    ) {
        if !self.is_shown[position] {
            return;
        }
        let seed_cell = Some(Cell { lemma: &occurrence.seed, probability: None });
        for (colouring, cell) in
            self.colourings.iter_mut().zip([seed_cell].into_iter().chain(cells))
        {
            colouring.cells.push(cell.map(|cell| {
                let classes = &mut colouring.classes;
                let class = classes
                    .get_index_of(cell.lemma)
                    .unwrap_or_else(|| classes.insert_full(cell.lemma.to_owned()).0);
                (class, cell.probability.map(|probability| (100.0 * probability).round() as u8))
            }));
        }
        self.points.push((corpus, occurrence.clone(), coordinates));
    }

    pub fn create_map(&self) -> Map<'_> {
        let points = self.points.iter().map(|(corpus, occurrence, coordinates)| {
            let sentence =
                occurrence.sentence.as_ref().expect("a mapped domain keeps its sentences");
            Point {
                place: *coordinates,
                origin: format!("{corpus}, {}", occurrence.utterance_id),
                utterance: sentence.utterance.clone(),
                sentence: sentence.translation.each_ref().map(String::as_str),
            }
        });
        let colourings = self.colourings.iter().map(|colouring| Colouring {
            name: colouring.name,
            classes: colouring.classes.iter().map(String::as_str).collect(),
            cells: colouring.cells.clone(),
        });
        Map { points: points.collect(), colourings: colourings.collect() }
    }
}
