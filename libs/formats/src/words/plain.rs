//! A word list with no header: one word a line, perhaps with its frequency.

use itertools::Itertools;

use super::cells;
use super::list::{Entry, WordList};
use super::synonyms::{Synonyms, parse_words};
use crate::sheet::{Row, Sheet, header_name};
use crate::{InputError, Result};

/// Headers of a single column that could also be its first word.
const POSSIBLE_HEADERS: [&str; 9] =
    ["term", "terms", "headword", "headwords", "lexeme", "lexemes", "lemmas", "entry", "form"];
/// In a shorter list, one line's letter case or length is no evidence of a title.
const MIN_LINES_FOR_TITLE: usize = 10;

/// Whether this is one word a line with no header. Such a list may itself have the word `word`.
pub(super) fn is_headerless(
    sheet: &Sheet,
    has_word_column: bool,
    is_by_code: bool,
) -> Result<bool> {
    let top = sheet.top();
    let rows = top.last().into_iter().chain(sheet.rows()).collect_vec();
    // A comma before a space is punctuation, unless most lines have one.
    let is_one_entry = |row: &&Row| {
        row.filled().skip(1).all(|cell| cell.starts_with(' '))
            && !row.cells.as_slice().contains('\t')
    };
    let has_one_cell = |row: &Row| row.filled().count() == 1;
    if !rows.iter().all(is_one_entry)
        || rows.iter().filter(|row| has_one_cell(row)).count() * 2 <= rows.len()
    {
        return Ok(false);
    }
    if !has_word_column {
        let rows = top.iter().chain(sheet.rows()).collect_vec();
        return match is_possible_title(&rows) {
            true => Err(describe_possible_title(sheet, rows[0])),
            false => Ok(true),
        };
    }
    let is_title = |(row, next): (&Row, &Row)| {
        !has_one_cell(row) || join_cells(row).contains([' ', ';', '|']) || next.line > row.line + 1
    };
    match top {
        _ if top.iter().tuple_windows().all(is_title) => Ok(false),
        _ if is_by_code || top.len() > 3 => Ok(true),
        _ => Err(describe_possible_title(sheet, &top[0])),
    }
}

/// Whether the first of `rows` is unlike the others.
fn is_possible_title(rows: &[&Row]) -> bool {
    let [first, second, ..] = rows else { return false };
    let title = join_cells(first);
    if parse_header(&title).is_some() {
        return false;
    }
    let get_others = || rows[1..].iter().map(|row| join_cells(row));
    let count_tokens = |text: &str| text.split_whitespace().count();
    let is_only_capitalised = title.starts_with(char::is_uppercase)
        && !get_others().any(|text| text.starts_with(char::is_uppercase));
    let is_longest = get_others().all(|text| count_tokens(&text) + 1 < count_tokens(&title));
    let is_set_apart = second.line > first.line + 1
        && (title.contains(' ') || rows.get(2).is_some_and(|third| third.line == second.line + 1));
    title.starts_with('#')
        || title.ends_with(':')
        || is_set_apart && (title.contains(' ') || rows.len() >= MIN_LINES_FOR_TITLE)
        || POSSIBLE_HEADERS.contains(&header_name(&title).as_str())
        || rows.len() >= MIN_LINES_FOR_TITLE && (is_only_capitalised || is_longest)
}

fn describe_possible_title(sheet: &Sheet, row: &Row) -> InputError {
    sheet.get_location(row).error(
        format!("it is not clear whether `{:.40}` is a title or a word", join_cells(row)),
        "Put the header `word` on a line directly above the first word, and remove any title.",
    )
}

fn join_cells(row: &Row) -> String {
    row.filled().join(",").trim().to_owned()
}

pub(super) fn read_lines(
    list: &mut WordList,
    sheet: &Sheet,
    synonyms: Option<Synonyms>,
) -> Result<()> {
    list.counts = sheet.removed_counts.clone();
    let mut lines =
        sheet.top().iter().chain(sheet.rows()).map(|row| (row, join_cells(row))).collect_vec();
    let number_side = match parse_header(&lines[0].1) {
        Some(side) => {
            lines.remove(0);
            Some(side)
        }
        None => find_frequency_side(sheet, &lines)?,
    };
    for (row, text) in lines {
        let location = sheet.get_location(row);
        let (word, number) =
            number_side.and_then(|side| side.split_number(&text)).unwrap_or((&text, ""));
        let entry = Entry { frequency: cells::frequency(number, &location)?, ..Entry::default() };
        let words = parse_words(word, synonyms, &location)?;
        list.add_row(words.into_iter().map(|word| (word, entry.clone())).collect(), row.line)?;
    }
    Ok(())
}

/// Where a line has its number: `kuri 9000`, or `9000 kuri` as `uniq -c` writes it.
#[derive(Clone, Copy)]
enum NumberSide {
    End,
    Start,
}

impl NumberSide {
    /// The word and the number.
    fn split_number(self, line: &str) -> Option<(&str, &str)> {
        let (word, number) = match self {
            Self::End => line.rsplit_once(char::is_whitespace)?,
            Self::Start => {
                line.split_once(char::is_whitespace).map(|(number, word)| (word, number))?
            }
        };
        let digits = number.trim_matches(['(', ')']);
        let is_number =
            digits.starts_with(|c: char| c.is_ascii_digit()) && digits.parse::<f64>().is_ok();
        is_number.then_some((word.trim(), digits))
    }
}

/// A header whose two names are separated by a space.
fn parse_header(line: &str) -> Option<NumberSide> {
    match line.to_lowercase().split_whitespace().collect_array()? {
        ["word", "frequency" | "freq" | "count"] => Some(NumberSide::End),
        ["frequency" | "freq" | "count", "word"] => Some(NumberSide::Start),
        _ => None,
    }
}

/// Numbers that descend through every line are frequencies. Others could be ranks or sense numbers.
fn find_frequency_side(sheet: &Sheet, lines: &[(&Row, String)]) -> Result<Option<NumberSide>> {
    let is_in_most_lines = |side: &NumberSide| {
        let count = lines.iter().filter_map(|(_, text)| side.split_number(text)).count();
        count > 1 && count * 2 > lines.len()
    };
    let sides =
        [NumberSide::End, NumberSide::Start].into_iter().filter(is_in_most_lines).collect_vec();
    let Some(&side) = sides.first() else { return Ok(None) };
    let numbered =
        lines.iter().filter_map(|(row, text)| Some((row, text, side.split_number(text)?.1)));
    let numbered = numbered.collect_vec();
    let numbers =
        numbered.iter().filter_map(|(.., number)| number.parse::<f64>().ok()).collect_vec();
    let is_in_every_line = numbers.len() == lines.len();
    if sides.len() == 1
        && is_in_every_line
        && numbers.is_sorted_by(|earlier, later| earlier >= later)
        && !numbers.iter().all_equal()
    {
        return Ok(Some(side));
    }
    let (verb, header) = match side {
        NumberSide::End => ("ends in", "word frequency"),
        NumberSide::Start => ("starts with", "frequency word"),
    };
    let (row, text, _) = numbered[0];
    Err(sheet.get_location(row).error(
        format!(
            "{} line {verb} a number, so `{text:.40}` is either a word with its frequency or one phrase",
            if is_in_every_line { "every" } else { "almost every" }
        ),
        format!(
            "Put the header `{header}` on the first line for frequencies, or `word` for phrases. Remove numbers that are neither."
        ),
    ))
}
