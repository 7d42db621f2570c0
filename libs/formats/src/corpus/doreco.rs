//! DoReCo's word tables, which have a row for each word or pause, and the labels in its ELAN files too.

use indexmap::IndexMap;
use itertools::Itertools;

use super::ledger::{Ledger, ParsedFile, UnusedReason};
use super::model::{Analysis, File, Line};
use super::slots::{self, Slot};
use crate::Result;
use crate::sheet::{Row, Sheet};

/// A pause inside one word, which goes on in the next slot.
const WORD_INTERNAL_PAUSE: &str = "<<wip>>";
/// Filled pauses, false starts, backchannels and what could not be made out are not words.
const NOT_WORDS: [&str; 4] = ["fp", "fs", "bc", "ui"];

/// Empty for a pause or a missing value.
pub(super) fn get_value(cell: &str) -> &str {
    if ["<p:>", "****"].contains(&cell.trim()) { "" } else { cell }
}

/// Takes labels such as `<<fp>uh>` off the words, and joins the halves of a word with a pause in it.
pub(super) fn remove_labels(slots: Vec<Slot>) -> Vec<Slot> {
    let mut words = Vec::<Slot>::new();
    let mut is_continued = false;
    for mut slot in slots {
        if slot.form.trim() == WORD_INTERNAL_PAUSE {
            is_continued = true;
            continue;
        }
        if let Some((label, content)) =
            slot.form.trim().strip_prefix("<<").and_then(|rest| rest.split_once('>'))
        {
            slot.form = if NOT_WORDS.contains(&label) { "" } else { content.trim_end_matches('>') }
                .to_owned();
        }
        match words.last_mut().filter(|_| std::mem::take(&mut is_continued)) {
            _ if get_value(&slot.form).is_empty() => {}
            Some(start) => {
                start.form += &slot.form;
                for (whole, part) in start
                    .morphemes
                    .iter_mut()
                    .zip(&slot.morphemes)
                    .chain([(&mut start.gloss, &slot.gloss)])
                {
                    whole.extend((!part.is_empty()).then_some(["-", part]).into_iter().flatten());
                }
            }
            None => words.push(slot),
        }
    }
    words
}

/// R writes `NA` for what is missing. Only among the words could it be meant.
fn get_known_value(cell: &str) -> &str {
    if cell.trim() == "NA" { "" } else { get_value(cell) }
}

pub(super) fn is_word_table(sheet: &Sheet) -> bool {
    ["wd", "ft", "ref"].iter().all(|name| sheet.find(name).is_some())
}

pub(super) fn read(file: &File, sheet: &Sheet) -> Result<ParsedFile> {
    let word = sheet.column("wd")?;
    let reference = sheet.column("ref")?;
    let translation = sheet.column("ft")?;
    let [language, recording, speaker, morphemes, glosses] =
        ["lang", "file", "speaker", "mb", "gl"].map(|name| sheet.find(name));
    let rows = sheet.rows();
    let mut ledger = Ledger::new(rows.len());
    // Speakers who overlap have their rows interleaved.
    let mut utterances = IndexMap::<_, Vec<&Row>>::new();
    for (index, row) in rows.iter().enumerate() {
        if !get_known_value(row.get(reference)).is_empty() {
            let key = [language, recording, speaker, Some(reference), Some(translation)]
                .map(|column| row.optional(column).trim());
            utterances.entry(key).or_default().push(row);
            if !get_value(row.get(word)).is_empty() {
                ledger.mark_used(index);
            }
        }
    }
    let create_slot = |row: &&Row| {
        let join_parts = |column| {
            let parts = get_known_value(row.optional(column)).split_whitespace().map(get_value);
            slots::join_with_hyphens(&parts.collect_vec())
        };
        Slot {
            form: row.get(word).to_owned(),
            morphemes: Some(join_parts(morphemes)).filter(|all| !all.is_empty()),
            gloss: join_parts(glosses),
        }
    };
    let create_line = |([language, recording, _, reference, _], rows): ([&str; 5], Vec<&Row>)| {
        let line = file.create_line(
            rows[0].line,
            reference.to_owned(),
            recording,
            Analysis::from_word_tier(remove_labels(rows.iter().map(create_slot).collect())),
            get_known_value(rows[0].get(translation)),
        );
        Line { language: Some(language.to_owned()).filter(|name| !name.is_empty()), ..line }
    };
    let explain_row = |index: usize| match get_value(rows[index].get(word)) {
        "" => (UnusedReason::Pause, ""),
        _ => (UnusedReason::OutsideUtterance, ""),
    };
    let lines = utterances.into_iter().map(create_line).collect();
    Ok(ledger.close(lines, explain_row).with_distinct_ids())
}
