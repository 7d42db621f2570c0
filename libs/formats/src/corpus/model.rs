//! What every corpus reader takes and produces.

use serde::{Deserialize, Serialize};

use super::tiers::{TierSelector, Tiers};
use crate::SourceLocation;
use crate::source::Source;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Utterance {
    pub id: String,
    /// The name of the text that it belongs to, which may be empty.
    pub text: String,
    /// Lower-cased, with no punctuation at their edges.
    pub words: Vec<String>,
    /// A reader keeps each character's offset as in the file, since seed words point into it.
    pub translation: String,
    /// One for each word, or none at all if the glosses do not line up with the words.
    pub glosses: Vec<Gloss>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Gloss {
    pub gloss: String,
    /// The word as analysed, where the corpus divides its words into morphemes.
    pub morphemes: Option<String>,
}

/// The fields of an [`Utterance`] that come from its text and its interlinear tiers.
pub(super) struct Analysis {
    pub words: Vec<String>,
    pub glosses: Vec<Gloss>,
    pub has_misaligned_glosses: bool,
}

/// An utterance as a file has it. It may lack words or a translation.
pub struct Line {
    pub location: SourceLocation,
    /// If the file names it.
    pub language: Option<String>,
    /// A code for the translation's language, if the file gives one. English is always `en`.
    pub translated_into: Option<String>,
    /// Distinguishes a file's translation tiers, each of which may be in another language.
    pub translation_tier_index: usize,
    pub is_ungrammatical: bool,
    /// Whether the file has glosses for it that could not be matched with its words.
    pub has_misaligned_glosses: bool,
    pub utterance: Utterance,
}

/// A corpus's file, in any format.
pub struct File<'a> {
    pub source: Source,
    pub tiers: &'a Tiers,
    /// False if the sweep brings its own seed words, which may be in any language.
    pub requires_english: bool,
}

impl File<'_> {
    /// `kind` is what the format calls a tier, and `names` are those of all the file's tiers.
    pub(super) fn create_selector(
        &self,
        kind: &'static str,
        names: impl IntoIterator<Item = impl Into<String>>,
    ) -> TierSelector<'_> {
        TierSelector {
            path: &self.source.path,
            tiers: self.tiers,
            requires_english: self.requires_english,
            kind,
            names: names.into_iter().map(Into::into).collect(),
        }
    }

    pub(super) fn create_line(
        &self,
        line_number: usize,
        id: String,
        text: &str,
        analysis: Analysis,
        translation: &str,
    ) -> Line {
        let Analysis { words, glosses, has_misaligned_glosses } = analysis;
        Line {
            location: SourceLocation::line(&self.source.path, line_number),
            language: None,
            translated_into: None,
            translation_tier_index: 0,
            is_ungrammatical: false,
            has_misaligned_glosses,
            utterance: Utterance {
                id,
                text: text.to_owned(),
                words,
                translation: translation.to_owned(),
                glosses,
            },
        }
    }
}
