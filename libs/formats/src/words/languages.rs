//! Which rows of a table belong to a word list, where the table has several languages' words.

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;

use crate::sheet::{Column, Row, Sheet, header_name};
use crate::{InputError, RecordCounts, Result, SkipReason};

/// The value that a row must have in each named column. An empty filter selects every row.
pub type RowFilter = IndexMap<String, String>;

/// In CLDF, LingPy and spreadsheets, without underscores.
const LANGUAGE_COLUMNS: &str = "language languageid languagecode languagename lang langid langcode \
    glottocode iso isocode iso639 iso6393 iso639p3code doculect lect variety dialect locale taxon taxa \
    langue sprache idioma lengua língua lingua bahasa taal язык 语言 語言 言語 언어";
/// A column of another name is suspected if this many of its cells hold the language's code.
const MIN_CODE_COUNT: usize = 5;

/// The rows to read, and whether a column tells them from other languages' rows.
pub(super) struct Selection<'a> {
    pub rows: Vec<&'a Row>,
    pub has_language_column: bool,
}

/// Counts the other rows in `counts`. Without a `code` or a `filter`, every row is selected.
pub(super) fn select_rows<'a>(
    sheet: &'a Sheet,
    word_column: Column,
    code: Option<&str>,
    filter: Option<&RowFilter>,
    counts: &mut RecordCounts,
) -> Result<Selection<'a>> {
    let conditions: Vec<(Column, String)> = match (filter, code) {
        (Some(filter), _) => filter
            .iter()
            .map(|(name, value)| {
                let missing = || sheet.lacks(name, "Name one of these columns in `filter`.");
                Ok::<_, InputError>((sheet.find(name).ok_or_else(missing)?, normalize_value(value)))
            })
            .try_collect()?,
        (None, Some(code)) => {
            let column = find_language_column(sheet, word_column, code)?;
            column.map(|column| (column, normalize_value(code))).into_iter().collect()
        }
        (None, None) => Vec::new(),
    };
    let mut rows = Vec::new();
    for row in sheet.rows() {
        match conditions.iter().find(|(column, value)| normalize_value(row.get(*column)) != *value)
        {
            None => rows.push(row),
            Some(_) if filter.is_some() => counts.skip(SkipReason::Filtered, row.line),
            Some((column, _)) if normalize_value(row.get(*column)).is_empty() => {
                counts.skip(SkipReason::NoLanguage, row.line)
            }
            Some(_) => counts.skip(SkipReason::OtherLanguage, row.line),
        }
    }
    let has_language_column =
        !conditions.is_empty() || sheet.columns().any(|(_, name)| is_language_column(name));
    Ok(Selection { rows, has_language_column })
}

/// Ignores letter case, character width and the point after an abbreviation.
fn normalize_value(cell: &str) -> String {
    let value = header_name(cell);
    let value = value.strip_suffix('.').unwrap_or(&value);
    if value.is_ascii() { value.to_owned() } else { value.nfkc().collect() }
}

fn is_language_column(name: &str) -> bool {
    LANGUAGE_COLUMNS.split(' ').contains(name.replace(['_', '-', '.'], "").as_str())
}

/// The column in which `code` selects the rows, or none if the table has one language.
fn find_language_column(sheet: &Sheet, word_column: Column, code: &str) -> Result<Option<Column>> {
    let code = normalize_value(code);
    let get_values = |column| {
        let values = sheet.rows().iter().map(move |row| normalize_value(row.get(column)));
        values.filter(|value| !value.is_empty())
    };
    let (named, unnamed): (Vec<_>, Vec<_>) = (sheet.columns())
        .filter(|(column, _)| *column != word_column)
        .partition(|(_, name)| is_language_column(name));
    if let Some(&(column, _)) = named.iter().find(|(column, _)| get_values(*column).contains(&code))
    {
        return Ok((!get_values(column).all_equal()).then_some(column));
    }
    // Such a column could also give the origin of a loan, so the user decides.
    let is_suspected = |(column, name): &&(Column, &str)| {
        let counts = get_values(*column).counts();
        let is_categorical = counts.len() > 1 && counts.len() * 3 <= sheet.rows().len();
        let has_code = counts.get(&code).is_some_and(|&count| count >= MIN_CODE_COUNT);
        let mentions_language =
            name.split('_').any(|part| part == "lang") || name.contains("language");
        // Norwegian's code is `no`.
        is_categorical && (has_code && !counts.contains_key("yes") || mentions_language)
    };
    let mixed = named.iter().find(|(column, _)| !get_values(*column).all_equal());
    match mixed.or_else(|| unnamed.iter().find(is_suspected)) {
        Some(&(column, _)) => Err(describe_ambiguity(sheet, column, &code)),
        None => Ok(None),
    }
}

/// `column` has at least two distinct values.
fn describe_ambiguity(sheet: &Sheet, column: Column, code: &str) -> InputError {
    let values: IndexSet<&str> = (sheet.rows().iter().map(|row| row.get(column).trim()))
        .filter(|value| !value.is_empty())
        .collect();
    let example = values.iter().find(|value| normalize_value(value) == code).unwrap_or(&values[0]);
    let row = sheet.rows().iter().find(|row| row.get(column).trim() == values[1]);
    let label = sheet.get_label(column);
    sheet.get_location(row.expect("the value is from a row")).error(
        format!(
            "the column `{label}` has {}{}, so either some rows or all rows are words of `{code}`",
            values.iter().take(8).map(|value| format!("`{value:.40}`")).join(", "),
            if values.len() > 8 { " and more" } else { "" },
        ),
        format!(
            "Under this language's heading in the sweep, select its rows as in \
             `filter = {{ {label:?} = {example:?} }}`, or all rows with `filter = {{}}`."
        ),
    )
}
