//! A map of tokens that the reader colours, filters and reads.

use serde::Serialize;

#[derive(Serialize)]
pub struct Map<'a> {
    pub points: Vec<Point<'a>>,
    /// The map opens with the first.
    pub colourings: Vec<Colouring<'a>>,
}

#[derive(Serialize)]
pub struct Point<'a> {
    pub place: [f32; 2],
    /// Where its sentence is from.
    pub origin: String,
    pub utterance: String,
    /// The translation before the token, the token, and the rest.
    pub sentence: [&'a str; 3],
}

#[derive(Serialize)]
pub struct Colouring<'a> {
    pub name: &'a str,
    pub classes: Vec<&'a str>,
    /// For each point that has one: its class, and the probability in percent unless it was observed.
    pub cells: Vec<Option<(usize, Option<u8>)>>,
}
