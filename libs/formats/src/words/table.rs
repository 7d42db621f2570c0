//! A word list with a header.

use itertools::Itertools;

use super::cells;
use super::languages::{RowFilter, select_rows};
use super::list::{Entry, WordList};
use super::synonyms::{Synonyms, parse_words_and_forms};
use crate::sheet::{Column, Row, Sheet, header_name};
use crate::{Result, SourceLocation};

pub(super) const WORD_COLUMNS: [&str; 3] = ["word", "words", "lemma"];
pub(super) const ATTRIBUTE_COLUMNS: [&str; 4] = ["form", "gap", "frame", "frequency"];

/// Which words to read from a file that may hold several languages', and how.
#[derive(Clone, Copy, Default)]
pub struct ListOptions<'a> {
    pub code: Option<&'a str>,
    /// The column of the words, if it is named neither `word` nor by the code.
    pub column: Option<&'a str>,
    /// Replaces the selection of rows by `code`.
    pub filter: Option<&'a RowFilter>,
    pub synonyms: Option<Synonyms>,
}

pub(super) struct WordColumn {
    column: Column,
    /// Where languages may share a sheet, what begins the names of this one's other columns.
    pub prefix: Option<String>,
}

impl WordColumn {
    pub fn find(sheet: &Sheet, options: ListOptions) -> Option<Self> {
        let find_by_name = |name: &str| {
            Some(Self { column: sheet.find(name)?, prefix: Some(header_name(name) + "_") })
        };
        if let Some(name) = options.column {
            return find_by_name(name);
        }
        // These come before the code, since a column `id` beside them is not Indonesian.
        let form = || sheet.find("form").filter(|_| is_cldf_form_table(sheet));
        match sheet.find_any(&WORD_COLUMNS).or_else(form) {
            Some(column) => Some(Self { column, prefix: None }),
            None => find_by_name(options.code?),
        }
    }
}

/// There `Form` is the word itself, and not an inflection of it.
fn is_cldf_form_table(sheet: &Sheet) -> bool {
    ["Language_ID", "Parameter_ID"].iter().all(|name| sheet.find(name).is_some())
}

pub(super) fn read_rows(
    list: &mut WordList,
    sheet: &Sheet,
    word: &WordColumn,
    options: ListOptions,
) -> Result<()> {
    list.counts = sheet.get_initial_counts();
    let selection =
        select_rows(sheet, word.column, options.code, options.filter, &mut list.counts)?;
    let columns = AttributeColumns::find(sheet, word, selection.has_language_column)?;
    let frequencies =
        selection.rows.iter().map(|row| row.optional(columns.frequency)).collect_vec();
    if let Some(index) = cells::find_ambiguous_point(&frequencies) {
        return Err(sheet.get_location(selection.rows[index]).error(
            format!(
                "the point in the frequency `{}` marks either thousands or decimals",
                frequencies[index].trim()
            ),
            "Remove the points between thousands, or add a 0 to the end of this number if it has decimals.",
        ));
    }
    for row in selection.rows {
        let location = sheet.get_location(row);
        let form_cell = row.optional(columns.form);
        let entry = columns.parse_entry(row, &location)?;
        let words =
            parse_words_and_forms(row.get(word.column), form_cell, options.synonyms, &location)?;
        if words.is_empty() && (!form_cell.trim().is_empty() || !entry.gaps.is_empty()) {
            return Err(location.error("the row has no word", "Add the word, or remove the row."));
        }
        let entries = words.into_iter().map(|(word, form)| (word, Entry { form, ..entry.clone() }));
        list.add_row(entries.collect(), row.line)?;
    }
    Ok(())
}

struct AttributeColumns {
    form: Option<Column>,
    frame: Option<Column>,
    frequency: Option<Column>,
    /// Each with the code of its target language, which is empty for any.
    gaps: Vec<(String, Column)>,
}

impl AttributeColumns {
    fn find(sheet: &Sheet, word: &WordColumn, has_language_column: bool) -> Result<Self> {
        let is_cldf = is_cldf_form_table(sheet);
        let columns = (sheet.columns())
            .filter(|&(column, name)| column != word.column && !(is_cldf && name == "form"))
            .collect_vec();
        let is_attribute = |name: &str| {
            ATTRIBUTE_COLUMNS.iter().any(|known| name.starts_with(known) || name.ends_with(known))
        };
        let has_one_word_column = sheet.is_named
            || has_language_column
            || columns.iter().all(|(_, name)| name.is_empty() || is_attribute(name));
        let own_columns = columns.iter().filter_map(|&(column, name)| match &word.prefix {
            Some(prefix) => {
                Some((column, name.strip_prefix(prefix).or(has_one_word_column.then_some(name))?))
            }
            None => Some((column, name)),
        });
        let own_columns = own_columns.collect_vec();
        let find_column = |columns: &[(Column, &str)], expected: &str| {
            columns.iter().find(|(_, name)| *name == expected).map(|&(column, _)| column)
        };
        if let Some(name) = ATTRIBUTE_COLUMNS.into_iter().find(|name| {
            find_column(&columns, name).is_some() && find_column(&own_columns, name).is_none()
        }) {
            let prefix = word.prefix.as_deref().unwrap_or_default();
            return Err(sheet.locate_file().error(
                format!("it is not clear which language the column `{name}` belongs to"),
                format!("Name it for its language, as `{prefix}{name}`."),
            ));
        }
        let gaps = own_columns
            .iter()
            .filter_map(|&(column, name)| Some((parse_gap_target(name)?.to_owned(), column)));
        Ok(Self {
            form: find_column(&own_columns, "form"),
            frame: find_column(&own_columns, "frame"),
            frequency: find_column(&own_columns, "frequency"),
            gaps: gaps.collect(),
        })
    }

    /// Without the form, which depends on the row's words.
    fn parse_entry(&self, row: &Row, location: &SourceLocation) -> Result<Entry> {
        let mut entry = Entry {
            frame: cells::word(row.optional(self.frame), location)?,
            frequency: cells::frequency(row.optional(self.frequency), location)?,
            ..Entry::default()
        };
        for (target, column) in &self.gaps {
            let is_gap = cells::judgement(row.get(*column), location)?;
            entry.gaps.extend(is_gap.map(|is_gap| (target.clone(), is_gap)));
        }
        Ok(entry)
    }
}

/// The language code in a column's name such as `gap_ko`, or an empty one for `gap`.
fn parse_gap_target(name: &str) -> Option<&str> {
    let is_code = |target: &&str| {
        target.len() <= 3 || target.contains(|c: char| c == '-' || c.is_ascii_digit())
    };
    if name == "gap" { Some("") } else { name.strip_prefix("gap_").filter(is_code) }
}
