//! Tables of translations, with a column for each language's code.

use indexmap::IndexSet;
use itertools::Itertools;

use super::list::{Entry, WordList};
use super::synonyms::{Synonyms, parse_words_and_forms};
use crate::sheet::{Column, Sheet};
use crate::source::Source;
use crate::{RecordCounts, Result, SkipReason, SourceLocation, closest};

/// The translations between two languages.
#[derive(Debug)]
pub struct Translations {
    /// The languages' indices among those requested.
    pub languages: [usize; 2],
    pub table: PairTable,
}

#[derive(Debug)]
pub struct PairTable {
    /// Distinct pairs of indices into the two languages' lists.
    pub pairs: Vec<[usize; 2]>,
    pub counts: RecordCounts,
}

/// Those of each two languages that have a column.
pub fn read_translations(
    source: &Source,
    languages: &[(&str, &WordList)],
    synonyms: Option<Synonyms>,
) -> Result<Vec<Translations>> {
    let sheet = Sheet::read(source, &languages.iter().map(|(code, _)| *code).collect_vec())?;
    let columns = languages
        .iter()
        .enumerate()
        .filter_map(|(index, (code, _))| Some((index, sheet.find(code)?)))
        .collect_vec();
    if columns.len() < 2 {
        languages.iter().try_for_each(|(code, _)| sheet.column(code).map(drop))?;
    }
    let read_language_pair = |sides: [(usize, Column); 2]| {
        let find_word = |side: usize, word: String, _, location: &SourceLocation| {
            find_listed_word(languages[sides[side].0].1, &word, location)
        };
        let columns = sides.map(|(_, column)| (column, None));
        let table = collect_pairs(&sheet, columns, synonyms, find_word)?;
        Ok(Translations { languages: sides.map(|(index, _)| index), table })
    };
    columns.into_iter().array_combinations().map(read_language_pair).collect()
}

fn find_listed_word(list: &WordList, word: &str, location: &SourceLocation) -> Result<usize> {
    list.entries.get_index_of(word).ok_or_else(|| {
        let hint = closest(word, list.words()).map(|near| format!("Did you mean `{near}`? "));
        location.clone().error(
            format!("`{word}` is not in {}", list.path.display()),
            format!("{}Add it to that list, or remove this row.", hint.unwrap_or_default()),
        )
    })
}

/// Pairs that bring their own words, each with its form in a column such as `ko_form` if the frame
/// needs one. Returns the two languages' lists, and the pairs.
pub fn read_pairs(
    source: &Source,
    codes: [&str; 2],
    synonyms: Option<Synonyms>,
) -> Result<([WordList; 2], PairTable)> {
    let sheet = Sheet::read(source, &codes)?;
    let [first, second] = codes
        .map(|code| sheet.column(code).map(|words| (words, sheet.find(&format!("{code}_form")))));
    let mut lists = codes.map(|_| WordList::new(&source.path));
    let add_word = |side: usize, word, form, location: &SourceLocation| {
        let entry = Entry { form, ..Entry::default() };
        lists[side].add_word(word, entry, location.line.unwrap_or_default())
    };
    let table = collect_pairs(&sheet, [first?, second?], synonyms, add_word)?;
    Ok((lists, table))
}

/// Pairs each word of a row with each word on its other side. `columns` has each side's words and
/// forms, and `get_index` takes a side, a word and its form.
fn collect_pairs(
    sheet: &Sheet,
    columns: [(Column, Option<Column>); 2],
    synonyms: Option<Synonyms>,
    mut get_index: impl FnMut(usize, String, Option<String>, &SourceLocation) -> Result<usize>,
) -> Result<PairTable> {
    let mut pairs = IndexSet::new();
    let mut counts = sheet.get_initial_counts();
    for row in sheet.rows() {
        let location = sheet.get_location(row);
        let [first, second] = columns.map(|(words, forms)| {
            parse_words_and_forms(row.get(words), row.optional(forms), synonyms, &location)
        });
        let sides = [first?, second?];
        if sides.iter().any(Vec::is_empty) {
            counts.skip(SkipReason::NoTranslation, row.line);
            continue;
        }
        let mut indices = [Vec::new(), Vec::new()];
        for (side, words) in sides.into_iter().enumerate() {
            for (word, form) in words {
                indices[side].push(get_index(side, word, form, &location)?);
            }
        }
        let previous_count = pairs.len();
        let [first, second] = indices;
        pairs.extend(first.into_iter().cartesian_product(second).map(<[usize; 2]>::from));
        counts.add((pairs.len() == previous_count).then_some(SkipReason::Duplicate), row.line);
    }
    Ok(PairTable { pairs: pairs.into_iter().collect(), counts })
}
