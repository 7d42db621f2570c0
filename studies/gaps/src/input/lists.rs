//! Loads a sweep's word lists and translations, and describes what was read.

use itertools::Itertools;
use lacuna_formats::sweep::SweepFile;
use lacuna_formats::words::{ListOptions, Translations, WordList, read_translations};
use lacuna_formats::{Source, SourceLocation};
use lacuna_learn::search::NEIGHBOURS;
use lacuna_study::{InputLoader, Result};

use crate::input::sweep::{self, Sweep};

pub fn load_list(
    file: &SweepFile,
    sweep: &Sweep,
    code: &str,
    language: &sweep::Language,
    loader: &InputLoader,
) -> Result<WordList> {
    let source = Source {
        path: loader.file(file, &language.words)?,
        encoding: language.encoding.or(sweep.encoding),
        sheet: language.sheet.clone(),
    };
    let options = ListOptions {
        code: Some(code),
        column: language.column.as_deref(),
        filter: language.filter.as_ref(),
        synonyms: sweep.synonyms,
    };
    let mut list = WordList::read(&source, options)?;
    let count = list.entries.len();
    if count < NEIGHBOURS {
        let fault = format!(
            "the list has only {count} words ({}), and each word of the other needs {NEIGHBOURS} neighbours in it",
            list.counts
        );
        return Err(SourceLocation::file(&source.path)
            .error(fault, "List the whole domain; a few hundred words work best.")
            .into());
    }
    let first_words = list.words().take(5).join(", ");
    let frequencies = match list.entries.values().filter_map(|entry| entry.frequency).count() {
        0 => String::new(),
        frequency_count => format!(", {frequency_count} with a frequency"),
    };
    loader.describe(format!(
        "{code}: {count} words from {}{frequencies} ({}): {first_words}, …",
        language.words, list.counts
    ));
    list.entries.sort_keys();
    Ok(list)
}

pub fn load_translations(
    file: &SweepFile,
    sweep: &Sweep,
    path: &str,
    codes: &[&str],
    lists: &[WordList],
    loader: &InputLoader,
) -> Result<Vec<Translations>> {
    let source = Source {
        path: loader.file(file, path)?,
        encoding: sweep.encoding,
        sheet: sweep.translations_sheet.clone(),
    };
    let languages = codes.iter().copied().zip(lists).collect_vec();
    let translations = read_translations(&source, &languages, sweep.synonyms)?;
    for Translations { languages: [first, second], table } in &translations {
        loader.describe(format!(
            "{} and {}: {} translations from {path} ({})",
            codes[*first],
            codes[*second],
            table.pairs.len(),
            table.counts
        ));
    }
    Ok(translations)
}
