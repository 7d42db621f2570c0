//! One row of a table, and the spelling under which its cells name columns.

use csv::StringRecord;

use crate::text;

#[derive(Clone)]
pub struct Row {
    pub line: usize,
    pub(crate) cells: StringRecord,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Column(pub(super) usize);

impl Row {
    pub fn get(&self, column: Column) -> &str {
        self.cells.get(column.0).unwrap_or_default()
    }

    /// Empty where the sheet lacks the column.
    pub fn optional(&self, column: Option<Column>) -> &str {
        column.map_or("", |column| self.get(column))
    }

    pub(crate) fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().filter(|cell| !cell.trim().is_empty())
    }

    pub(super) fn get_column_names(&self) -> Vec<String> {
        self.cells.iter().map(header_name).collect()
    }

    pub(super) fn count_known_columns(&self, known: &[String]) -> usize {
        let names = self.get_column_names();
        known.iter().filter(|name| names.contains(name)).count()
    }

    /// Whether this header has a space after its separator, as in `word, gap`.
    pub(super) fn has_padding(&self) -> bool {
        self.cells.get(1).is_some_and(|name| name.starts_with(' '))
    }

    pub(super) fn remove_padding(&mut self) {
        self.cells = self.cells.iter().map(|cell| cell.strip_prefix(' ').unwrap_or(cell)).collect();
    }

    /// Whether this is Excel's `sep=;` line, or a Markdown code fence around pasted text.
    pub(super) fn is_markup(&self) -> bool {
        let text = self.cells.as_slice().trim();
        text.starts_with("```") || text.strip_prefix("sep=").is_some_and(|rest| rest.len() <= 1)
    }

    /// Whether the cells are equal apart from letter case and surrounding spaces.
    pub(super) fn has_same_cells(&self, other: &Self) -> bool {
        self.cells.len() == other.cells.len()
            && (self.cells.iter().zip(&other.cells))
                .all(|(left, right)| left.trim().eq_ignore_ascii_case(right.trim()))
    }
}

pub(crate) fn header_name(cell: &str) -> String {
    // Read with the wrong separator, a cell can hold most of the file.
    text::tidy(&cell[..cell.floor_char_boundary(200)])
        .trim_matches('"')
        .to_lowercase()
        .replace(' ', "_")
}
