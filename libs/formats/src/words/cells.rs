//! What one cell of a word list can hold.

use std::ops::RangeInclusive;

use crate::{Result, SourceLocation, text, workbook};

/// Far longer than any word or set phrase.
pub const MAX_WORD_CHARACTERS: usize = 200;

pub(crate) fn word(cell: &str, location: &SourceLocation) -> Result<Option<String>> {
    let cell = cell.trim();
    if cell.contains('\n') || cell.chars().count() > MAX_WORD_CHARACTERS {
        return Err(location.clone().error(
            format!(
                "`{:.40}…` runs over one line or {MAX_WORD_CHARACTERS} characters",
                text::tidy(cell)
            ),
            "Put one word in each row, and check for a stray quotation mark.",
        ));
    }
    if [workbook::DATE, "#NAME?", "#VALUE!", "#REF!", "#N/A"].contains(&cell) {
        let hint = "Format the column as text, and type the word again.";
        return Err(location.clone().error(
            format!("a spreadsheet has turned this word into a date or a formula ({cell})"),
            hint,
        ));
    }
    Ok(Some(text::tidy(text::unguarded(cell))).filter(|word| !word.is_empty()))
}

/// Nothing for the ways in which R, pandas and people write that there is no value.
fn value(cell: &str) -> Option<String> {
    Some(text::tidy(cell).to_lowercase())
        .filter(|cell| !["", "na", "n/a", "nan", "null", "none"].contains(&cell.as_str()))
}

pub(crate) fn is_missing(cell: &str) -> bool {
    value(cell).is_none()
}

pub(super) fn judgement(cell: &str, location: &SourceLocation) -> Result<Option<bool>> {
    let Some(cell) = value(cell) else { return Ok(None) };
    match (cell.as_str(), cell.replace(',', ".").parse::<f64>()) {
        ("true" | "yes" | "y", _) | (_, Ok(1.0)) => Ok(Some(true)),
        ("false" | "no" | "n", _) | (_, Ok(0.0)) => Ok(Some(false)),
        _ => Err(location.clone().error(
            format!("`{cell:.40}` in the column `gap` is neither 1 nor 0"),
            "Write 1 for a gap, 0 for a word that is not one, and nothing for a word that nobody has judged.",
        )),
    }
}

/// A comma is a decimal mark unless three digits follow it, when it could also mark thousands.
pub(super) fn frequency(cell: &str, location: &SourceLocation) -> Result<Option<f64>> {
    let Some(cell) = value(cell) else { return Ok(None) };
    let is_ambiguous =
        cell.split_once(',').is_some_and(|(whole, rest)| rest.len() == 3 && whole != "0");
    let number = cell
        .replace([' ', '\'', '’'], "")
        .replace(',', ".")
        .parse::<f64>()
        .ok()
        .filter(|number| number.is_finite() && !is_ambiguous);
    let hint = "Write a plain number, with a point for decimals and nothing between thousands.";
    number.map(Some).ok_or_else(|| {
        location
            .clone()
            .error(format!("`{cell:.40}` in the column `frequency` is not a clear number"), hint)
    })
}

/// The index of the first of a column's `cells` such as `12.345`, if the column also reads as whole
/// numbers with points between thousands.
pub(super) fn find_ambiguous_point(cells: &[&str]) -> Option<usize> {
    let is_digit_group = |digits: &str, lengths: RangeInclusive<usize>| {
        lengths.contains(&digits.len()) && digits.bytes().all(|byte| byte.is_ascii_digit())
    };
    let is_under_thousand = |cell: &&str| is_digit_group(cell.trim(), 1..=3);
    let is_grouped = |cell: &&str| {
        cell.trim().split_once('.').is_some_and(|(thousands, units)| {
            !thousands.starts_with('0')
                && is_digit_group(thousands, 1..=3)
                && is_digit_group(units, 3..=3)
        })
    };
    let are_all_whole =
        cells.iter().all(|cell| is_under_thousand(cell) || is_grouped(cell) || is_missing(cell));
    cells
        .iter()
        .position(is_grouped)
        .filter(|_| are_all_whole && cells.iter().any(is_under_thousand))
}
