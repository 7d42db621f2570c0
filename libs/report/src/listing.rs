//! A table that the reader can search and sort.

use std::borrow::Cow;

use serde::Serialize;

#[derive(Serialize)]
pub struct Listing<'a> {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Cell<'a>>>,
    /// A column whose values the reader chooses among, beginning with the first row's.
    pub picker: Option<usize>,
}

#[derive(Clone, Copy, Serialize)]
pub struct Column {
    name: &'static str,
    /// Nothing for a column of text.
    decimals: Option<usize>,
}

impl Column {
    pub fn text(name: &'static str) -> Self {
        Self { name, decimals: None }
    }

    pub fn number(name: &'static str, decimals: usize) -> Self {
        Self { name, decimals: Some(decimals) }
    }
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Cell<'a> {
    Empty,
    Text(Cow<'a, str>),
    Count(usize),
    Number(f32),
    /// Each is set apart from the next, so that scripts of either direction keep their order.
    Words(Vec<&'a str>),
    /// Utterances, each with its translation.
    Examples(Vec<(String, &'a str)>),
}

impl<'a> From<&'a str> for Cell<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text.into())
    }
}

impl<'a> From<&'a String> for Cell<'a> {
    fn from(text: &'a String) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Cell<'_> {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl From<usize> for Cell<'_> {
    fn from(count: usize) -> Self {
        Self::Count(count)
    }
}

impl From<f64> for Cell<'_> {
    fn from(number: f64) -> Self {
        Self::Number(number as f32)
    }
}

impl<'a, T: Into<Cell<'a>>> From<Option<T>> for Cell<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Empty, T::into)
    }
}
