//! Word lists from the EVOKE release (Jung, Shin and Bergen 2026), chosen as the gap paper chose them.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::sheet::{Column, Row, Sheet};
use crate::{RecordCounts, Result, SkipReason, SourceLocation, text};

const KOREAN: &str = "Korean_annotations/adj-Korean-final-combined.csv";
const ENGLISH: &str = "English_annotations/adj-English-final-combined.csv";
const MAPPINGS: &str = "Korean_English_mappings/Emotion_Words_Combined_Clean.csv";

pub struct Evoke {
    pub korean: BTreeMap<String, Adjective>,
    pub english: BTreeMap<String, Adjective>,
    /// Korean, then English.
    pub pairs: BTreeSet<(String, String)>,
    /// For each file that was read, by its path in the release.
    pub counts: [(&'static str, RecordCounts); 3],
}

pub struct Adjective {
    /// The inflection for "I am …", which only Korean words have.
    pub form: String,
    pub gap: bool,
}

impl Evoke {
    pub fn get_input_paths(release_directory: &Path) -> [PathBuf; 3] {
        [KOREAN, ENGLISH, MAPPINGS].map(|name| release_directory.join(name))
    }

    pub fn read(directory: &Path) -> Result<Self> {
        if let Some(missing) =
            [KOREAN, ENGLISH, MAPPINGS].into_iter().find(|file| !directory.join(file).exists())
        {
            return Err(SourceLocation::file(directory).error(
                format!("this is not the EVOKE release: it lacks {missing}"),
                "Name the folder that `git clone https://github.com/yoonwonj/EVOKE` makes.",
            ));
        }
        let (mut korean, korean_counts) = read_adjectives(&directory.join(KOREAN), "Korean_Word")?;
        let (mut english, english_counts) = read_adjectives(&directory.join(ENGLISH), "Word")?;
        let mut pairs = BTreeSet::new();

        let names = ["Korean_Word", "English_Word", "POS", "Translational_Equivalence"];
        let sheet = Sheet::read(&directory.join(MAPPINGS).into(), &names)?;
        let [korean_column, english_column, part_of_speech, equivalence] =
            names.map(|name| sheet.column(name));
        let korean_column = korean_column?;
        let english_column = english_column?;
        let part_of_speech = part_of_speech?;
        let equivalence = equivalence?;
        let mut counts = sheet.get_initial_counts();
        for row in sheet.rows() {
            if !has_value(row, part_of_speech, "adjective") {
                counts.skip(SkipReason::NotAdjective, row.line);
                continue;
            }
            let korean_word = remove_asterisks(row.get(korean_column));
            let english_word = remove_asterisks(row.get(english_column));
            // The release's codebook states this coding both ways. This is the one its data follows.
            let skip_reason = match row.get(equivalence).trim().replace(',', ".").parse::<f64>() {
                Ok(1.0)
                    if korean.contains_key(&korean_word) && english.contains_key(&english_word) =>
                {
                    (!pairs.insert((korean_word, english_word))).then_some(SkipReason::Duplicate)
                }
                Ok(1.0) => Some(SkipReason::Unlisted),
                Ok(0.0) => {
                    let has_gap =
                        mark_gap(&mut korean, &korean_word) | mark_gap(&mut english, &english_word);
                    (!has_gap).then_some(SkipReason::Unlisted)
                }
                _ => {
                    return Err(sheet.get_location(row).error(
                        format!(
                            "`{:.40}` in the column `{}` is neither 1 nor 0",
                            row.get(equivalence),
                            names[3]
                        ),
                        "Write 1 for a translation and 0 for a gap, as the release does.",
                    ));
                }
            };
            counts.add(skip_reason, row.line);
        }
        let counts = [(KOREAN, korean_counts), (ENGLISH, english_counts), (MAPPINGS, counts)];
        Ok(Self { korean, english, pairs, counts })
    }
}

/// Returns whether `word` is a listed single word. The other side of a gap's row is a paraphrase.
fn mark_gap(adjectives: &mut BTreeMap<String, Adjective>, word: &str) -> bool {
    let adjective = adjectives.get_mut(word).filter(|_| !word.contains([' ', '-', '/', '\'', '’']));
    adjective.map(|adjective| adjective.gap = true).is_some()
}

/// The adjectives that some row judges acceptable after both "I feel" and "I am".
fn read_adjectives(
    path: &Path,
    word_column: &str,
) -> Result<(BTreeMap<String, Adjective>, RecordCounts)> {
    let sheet = Sheet::read(&path.into(), &[word_column, "POS", "I_Feel", "I_Am"])?;
    let word_column = sheet.column(word_column)?;
    let part_of_speech = sheet.column("POS")?;
    let form_column = sheet.find("I_Am_Wordform");
    let frames = [sheet.column("I_Feel")?, sheet.column("I_Am")?];
    let mut adjectives = BTreeMap::new();
    let mut counts = sheet.get_initial_counts();
    for row in sheet.rows() {
        let skip_reason = match adjectives
            .entry(remove_asterisks(row.get(word_column)).to_lowercase())
        {
            _ if !has_value(row, part_of_speech, "adjective") => Some(SkipReason::NotAdjective),
            _ if !frames.iter().all(|&frame| has_value(row, frame, "acceptable")) => {
                Some(SkipReason::NotAcceptable)
            }
            entry if entry.key().is_empty() => Some(SkipReason::NoWord),
            Entry::Occupied(_) => Some(SkipReason::Duplicate),
            Entry::Vacant(entry) => {
                entry.insert(Adjective { form: text::tidy(row.optional(form_column)), gap: false });
                None
            }
        };
        counts.add(skip_reason, row.line);
    }
    Ok((adjectives, counts))
}

fn has_value(row: &Row, column: Column, expected: &str) -> bool {
    text::tidy(row.get(column)).eq_ignore_ascii_case(expected)
}

fn remove_asterisks(cell: &str) -> String {
    text::tidy(&cell.replace('*', ""))
}
