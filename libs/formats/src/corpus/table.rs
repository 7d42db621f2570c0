//! A CLDF example table, or any spreadsheet with a column of text and one of translations.

use itertools::Itertools;

use super::doreco;
use super::language::normalize_language_code;
use super::ledger::{Outcome, ParsedFile};
use super::markup::is_starred;
use super::model::{Analysis, File, Line};
use super::slots::Slot;
use super::tiers::{Candidate, Evidence, Role, TierSelector};
use crate::Result;
use crate::sheet::{Column, Row, Sheet};

const CLDF_TRANSLATION_COLUMN: &str = "Translated_Text";
const LANGUAGE_COLUMNS: [&str; 2] = ["Language_ID", "language"];
const META_LANGUAGE_COLUMNS: [&str; 2] = ["Meta_Language_ID", "Metalanguage_ID"];
const TEXT_ID_COLUMNS: [&str; 9] = [
    "Text_ID",
    "text_name",
    "document_id",
    "doc_id",
    "document",
    "story",
    "recording",
    "file",
    "filename",
];
const GRAMMATICALITY_COLUMNS: [&str; 5] = [
    "Grammaticality_Judgement",
    "Grammaticality_Judgment",
    "grammaticality",
    "judgement",
    "judgment",
];

/// The name in the CLDF specification comes first.
fn get_usual_names(role: Role) -> &'static [&'static str] {
    match role {
        Role::Id => &["ID", "ref"],
        Role::Text => {
            &["Primary_Text", "text", "transcription", "utterance", "sentence", "original", "tx"]
        }
        Role::Words => &["Analyzed_Word", "words", "morphemes"],
        Role::Morphemes => &[],
        Role::Glosses => &["Gloss", "glosses"],
        Role::Translation => &[
            CLDF_TRANSLATION_COLUMN,
            "translation",
            "free_translation",
            "english_translation",
            "english",
            "ft",
            "en",
        ],
    }
}

fn list_names<'a>(file: &'a File, role: Role) -> Vec<&'a str> {
    file.tiers.list_names(role, get_usual_names(role))
}

pub(super) fn list_known_columns<'a>(file: &'a File) -> Vec<&'a str> {
    [Role::Id, Role::Text, Role::Words, Role::Glosses, Role::Translation]
        .into_iter()
        .flat_map(|role| list_names(file, role))
        .chain([LANGUAGE_COLUMNS[0], TEXT_ID_COLUMNS[0]])
        .collect()
}

pub(super) fn is_known_column(cell: &str, known_columns: &[&str]) -> bool {
    let name = cell.trim().trim_matches('"').replace(' ', "_");
    known_columns.iter().any(|known| known.eq_ignore_ascii_case(&name))
}

pub(super) fn read(file: &File, sheet: &Sheet) -> Result<ParsedFile> {
    if doreco::is_word_table(sheet) {
        return doreco::read(file, sheet);
    }
    let selector = file.create_selector("column", sheet.columns().map(|(_, name)| name));
    let find_column = |role| sheet.find_any(&list_names(file, role));
    let absent_tiers = selector.check_named_tiers(|role| find_column(role).is_some())?;
    let (text, _) = select_column(file, sheet, &selector, Role::Text)?;
    let (translation, translation_name) = select_column(file, sheet, &selector, Role::Translation)?;
    let id = find_column(Role::Id);
    let lists = ListColumns::new(
        sheet,
        find_column(Role::Morphemes).or(find_column(Role::Words)),
        find_column(Role::Glosses),
    );
    let find_renamed = |name: &Option<String>, usual: &[&str]| {
        name.as_ref().and_then(|name| sheet.find(name)).or_else(|| sheet.find_any(usual))
    };
    let renamed = &file.tiers.cldf_columns;
    let language = find_renamed(&renamed.language, &LANGUAGE_COLUMNS);
    // Beside `Translated_Text`, another column of translations is in a language of its own.
    let is_extra_translation = !translation_name.eq_ignore_ascii_case(CLDF_TRANSLATION_COLUMN)
        && sheet.find(CLDF_TRANSLATION_COLUMN).is_some();
    let meta_language = find_renamed(&renamed.meta_language, &META_LANGUAGE_COLUMNS)
        .filter(|_| !is_extra_translation);
    let grammaticality = find_renamed(&renamed.grammaticality, &GRAMMATICALITY_COLUMNS);
    let text_id = sheet.find_any(&TEXT_ID_COLUMNS);
    let only_language =
        sheet.rows().iter().filter_map(|row| get_cell(row, language)).all_equal_value().ok();

    let read_row = |row: &Row| {
        let line = file.create_line(
            row.line,
            get_cell(row, id).map_or_else(|| format!("line-{}", row.line), str::to_owned),
            row.optional(text_id).trim(),
            lists.analyse_row(row, row.get(text)),
            row.get(translation),
        );
        Ok(Outcome::Used(Line {
            language: get_cell(row, language).or(only_language).map(str::to_owned),
            translated_into: normalize_language_code(row.optional(meta_language)),
            is_ungrammatical: is_negative_judgement(row.optional(grammaticality))
                || is_starred(row.get(text)),
            ..line
        }))
    };
    Ok(ParsedFile::from_records(sheet.rows(), read_row)?.with_absent_tiers(absent_tiers))
}

fn get_cell(row: &Row, column: Option<Column>) -> Option<&str> {
    Some(row.optional(column).trim()).filter(|cell| !cell.is_empty())
}

/// The column and its name.
fn select_column<'a>(
    file: &'a File,
    sheet: &Sheet,
    selector: &TierSelector,
    role: Role,
) -> Result<(Column, &'a str)> {
    let create_candidate = |(index, name)| {
        let column = sheet.find(name)?;
        let values = sheet.rows().iter().filter_map(|row| get_cell(row, Some(column))).collect();
        let evidence = if index == 0 { Evidence::Specified } else { Evidence::Name };
        Some(Candidate { tier: (column, name), name, evidence, language: None, penalty: 0, values })
    };
    let candidates = list_names(file, role).into_iter().enumerate().filter_map(create_candidate);
    selector
        .select_tier(role, candidates.collect())?
        .ok_or_else(|| selector.create_missing_error(role))
}

/// CLDF leaves the cell empty for an acceptable example, and otherwise has the typographical mark.
fn is_negative_judgement(cell: &str) -> bool {
    let cell = cell.trim().to_lowercase();
    cell.contains(['*', '?', '#', '%'])
        || ["ungramm", "unaccept", "infelic", "bad"].iter().any(|start| cell.starts_with(start))
}

/// The columns whose cells have an item for each word.
struct ListColumns {
    forms: Option<Column>,
    glosses: Option<Column>,
    /// `None` for any white space.
    separator: Option<&'static str>,
}

impl ListColumns {
    fn new(sheet: &Sheet, forms: Option<Column>, glosses: Option<Column>) -> Self {
        // Some tables spell the tab between a list's items as `\t`, and in others that is part of a stem.
        let is_used = |separator: &&str| {
            let mut cells = sheet.rows().iter().cartesian_product([glosses, forms]);
            cells.any(|(row, column)| row.optional(column).trim().contains(separator))
        };
        Self { forms, glosses, separator: ["\t", "\\t"].into_iter().find(is_used) }
    }

    fn split_cell<'a>(&self, cell: &'a str) -> Vec<&'a str> {
        match self.separator {
            Some(separator) if !cell.trim().is_empty() => {
                cell.split(separator).map(str::trim).collect()
            }
            _ => cell.split_whitespace().collect(),
        }
    }

    fn analyse_row(&self, row: &Row, text: &str) -> Analysis {
        let forms = self.split_cell(row.optional(self.forms));
        let mut glosses = self.split_cell(row.optional(self.glosses));
        let is_glossed = !glosses.is_empty();
        let do_counts_differ = !forms.is_empty() && forms.len() != glosses.len();
        if do_counts_differ {
            glosses = vec![""; forms.len()];
        }
        let create_slot = |(index, gloss): (usize, &str)| {
            let form = forms.get(index).map(|form| form.to_string());
            Slot {
                form: form.clone().unwrap_or_default(),
                morphemes: form,
                gloss: gloss.to_owned(),
            }
        };
        Analysis::from_text(text, glosses.into_iter().enumerate().map(create_slot).collect())
            .discard_glosses_if(is_glossed && do_counts_differ)
    }
}
