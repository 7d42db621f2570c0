//! A job as the store keeps it.

use lacuna_embed::{Compute, EmbeddingKind};
use lacuna_store::{Store, Stored};
use lacuna_study::Result;
use lacuna_study::embedding::{Chunk, Vectors};
use lacuna_study::model::ModelVersion;
use serde::{Deserialize, Serialize};

use crate::indices::LanguageIndex;
use crate::input::review::Review;
use crate::lexicon::{Both, Lexicon};
use crate::replication::extra_pairs::{ExtraPairs, Judges};
use crate::settings::Settings;

#[derive(Serialize, Deserialize)]
pub struct Spec {
    /// One for each two languages that are compared, in either direction.
    pub pairs: Vec<LanguagePair>,
    /// Each language's words in their frames.
    pub passages: Vec<Vec<Chunk>>,
    pub models: Vec<Model>,
    pub extra_pairs: Stored<ExtraPairs>,
    pub judges: Judges,
    pub settings: Settings,
    pub compute: Compute,
    pub review: Stored<Review>,
    /// For each language.
    pub origins: Vec<ListOrigin>,
    pub scoring: Scoring,
}

/// What the plan needs of a [`Lexicon`].
#[derive(Serialize, Deserialize)]
pub struct LanguagePair {
    pub lexicon: Stored<Lexicon>,
    pub languages: Both<LanguageIndex>,
    pub codes: Both<String>,
    /// Whether a source language has a known gap, without which there is no replication.
    pub has_known_gaps: bool,
}

impl LanguagePair {
    pub fn store_all(lexicons: &[Lexicon], store: &Store) -> Result<Vec<Self>> {
        let store_pair = |lexicon: &Lexicon| {
            Ok(Self {
                lexicon: store.add(lexicon)?,
                languages: lexicon.languages.each_ref().map(|language| language.index),
                codes: lexicon.languages.each_ref().map(|language| language.code.clone()),
                has_known_gaps: lexicon.list_sides_with_gaps().next().is_some(),
            })
        };
        lexicons.iter().map(store_pair).collect()
    }
}

/// What the report says of a list.
#[derive(Serialize, Deserialize)]
pub struct ListOrigin {
    pub frame: Option<String>,
    pub citation: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Model {
    pub name: String,
    pub source: Source,
}

#[derive(Serialize, Deserialize)]
pub enum Source {
    Network {
        model: ModelVersion,
        kinds: Vec<EmbeddingKind>,
    },
    /// For each language.
    Ready(Vec<Vectors>),
}

/// The role of each model in discovery.
#[derive(Default, Serialize, Deserialize)]
pub struct Scoring {
    /// The names of the models that read the words without their frames.
    pub bare: Vec<String>,
    /// Each language's words, if a model does.
    pub bare_passages: Vec<Vec<Chunk>>,
    /// The names of the models that count only for the words that no other can spell.
    pub fallbacks: Vec<String>,
}
