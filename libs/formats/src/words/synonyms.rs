//! A cell such as `dog, hound`, which is either several synonyms or one phrase.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::cells;
use crate::{Result, SourceLocation, text};

/// Commas and semicolons in Latin, Chinese, Arabic and Ethiopic script, bars and slashes.
const SEPARATORS: [char; 13] =
    [',', ';', '，', '；', '、', '،', '؛', '፣', '፤', '|', '/', '／', '~'];
/// What concept lists have where a language has no word.
const PLACEHOLDERS: [char; 5] = ['-', '–', '—', '?', '∅'];

/// The user's choice between the two readings.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Synonyms {
    /// Each part of the cell is a word.
    Split,
    /// The whole cell is one phrase.
    Keep,
}

impl std::str::FromStr for Synonyms {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(serde::de::value::StrDeserializer::new(name))
    }
}

/// Each word of a row, with its form if `form_cell` has one for each.
pub(super) fn parse_words_and_forms(
    word_cell: &str,
    form_cell: &str,
    synonyms: Option<Synonyms>,
    location: &SourceLocation,
) -> Result<Vec<(String, Option<String>)>> {
    let words = parse_words(word_cell, synonyms, location)?;
    let forms = match cells::word(form_cell, location)? {
        None => vec![None; words.len()],
        Some(form) if words.len() <= 1 => vec![Some(form)],
        Some(forms) => split_synonyms(&forms).into_iter().map(Some).collect(),
    };
    if words.len() > 1 && forms.len() != words.len() {
        return Err(location.clone().error(
            format!(
                "`{:.60}` is not one form for each of {} synonyms",
                form_cell.trim(),
                words.len()
            ),
            "Give each synonym its form, in the same order, or a row of its own.",
        ));
    }
    Ok(words.into_iter().zip(forms).collect())
}

/// The words in `cell`. Several are an error unless the user has chosen `synonyms`.
pub(super) fn parse_words(
    cell: &str,
    synonyms: Option<Synonyms>,
    location: &SourceLocation,
) -> Result<Vec<String>> {
    let is_word = |word: &String| !word.trim_matches(PLACEHOLDERS).is_empty();
    let Some(whole) = cells::word(cell, location)?.filter(is_word) else { return Ok(Vec::new()) };
    let parts = split_synonyms(&whole);
    match synonyms {
        Some(Synonyms::Split) if parts.len() > 1 => Ok(parts),
        None if parts.len() > 1 => Err(location.clone().error(
            format!(
                "`{whole}` is either {} synonyms (`{}`) or one phrase",
                parts.len(),
                parts.iter().join("`, `")
            ),
            "Put one word in each cell, or set `synonyms = \"split\"` for synonyms or `synonyms = \"keep\"` for \
             phrases at the top of the sweep file.",
        )),
        _ => Ok(vec![whole]),
    }
}

/// Splits at the separators outside brackets.
fn split_synonyms(cell: &str) -> Vec<String> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut bracket_depth = 0usize;
    for (index, character) in cell.char_indices() {
        let end = index + character.len_utf8();
        match character {
            '(' | '[' | '{' | '<' | '（' => bracket_depth += 1,
            ')' | ']' | '}' | '>' | '）' => bracket_depth = bracket_depth.saturating_sub(1),
            _ if bracket_depth == 0
                && is_separator(&cell[start..index], character, &cell[end..]) =>
            {
                parts.push(&cell[start..index]);
                start = end;
            }
            _ => {}
        }
    }
    parts.push(&cell[start..]);
    parts.into_iter().map(text::tidy).filter(|part| part.contains(char::is_alphanumeric)).collect()
}

fn is_separator(before: &str, character: char, after: &str) -> bool {
    let is_digit = |character: char| character.is_ascii_digit();
    // One character of three bytes or more, as in Chinese or Korean, can be a word.
    let is_one_letter = |part: &str| part.len() <= 2 && part.chars().count() == 1;
    match character {
        _ if !SEPARATORS.contains(&character) => false,
        // `1,000` and `24/7`.
        _ if before.ends_with(is_digit) && after.starts_with(is_digit) => false,
        // Inside a word, a tilde marks reduplication and a bar is a click.
        '~' | '|' => before.ends_with(' ') && after.starts_with(' '),
        // A URL, or one end of a phonemic transcription as in `dog /dɒg/`.
        '/' if after.starts_with('/') => false,
        '/' if before.contains('/') || before.ends_with(' ') && !after.starts_with(' ') => false,
        // `s/he` and `km/h`.
        '/' => !is_one_letter(before) && !is_one_letter(after),
        _ => true,
    }
}
