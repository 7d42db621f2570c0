//! Corpora: utterances in one language, each with a free translation and perhaps glosses.
//!
//! Each format's reader returns a [`ParsedFile`], which accounts for every record of the file.
//! Everything after that is shared.

mod bitext;
pub mod directory;
mod doreco;
mod elan;
mod flex;
mod format;
mod interlinear;
mod language;
mod ledger;
mod markup;
mod model;
mod segmentation;
mod slots;
mod table;
mod tiers;
mod toolbox;
mod treebank;

use rustc_hash::FxHashMap;

pub use self::language::{DetectedLanguage, ENGLISH, detect_language};
pub use self::ledger::{ParsedFile, UnusedReason, UnusedRecords};
pub use self::model::{File, Gloss, Line, Utterance};
pub use self::segmentation::{is_written_without_spaces, split_words};
pub use self::slots::BOUNDARIES;
pub use self::tiers::Tiers;
use crate::{Result, text};

/// Far more than anyone says in one breath, or writes in one paragraph.
pub const MAX_UTTERANCE_BYTES: usize = 64 << 10;

pub fn read(file: &File) -> Result<ParsedFile> {
    let mut parsed = format::read_by_content(file)?;
    // A name typed with another case or composition would split its language in two.
    let mut spellings = FxHashMap::default();
    for name in parsed.lines.iter_mut().filter_map(|line| line.language.as_mut()) {
        let tidy = text::tidy(name);
        name.clone_from(spellings.entry(tidy.to_lowercase()).or_insert(tidy));
    }
    slots::keep_morphemes_if_divided(
        parsed.lines.iter_mut().flat_map(|line| &mut line.utterance.glosses).collect(),
    );
    let is_too_long = |line: &&Line| {
        let Utterance { words, translation, .. } = &line.utterance;
        translation.len().max(words.iter().map(String::len).sum()) > MAX_UTTERANCE_BYTES
    };
    match parsed.lines.iter().find(is_too_long) {
        None => Ok(parsed),
        Some(line) => Err(line.location.clone().error(
            format!("this utterance is over the limit of {} KiB", MAX_UTTERANCE_BYTES >> 10),
            "Divide the text into sentences, each with its own translation.",
        )),
    }
}
