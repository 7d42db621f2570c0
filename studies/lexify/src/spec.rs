//! A job as the store keeps it, and the migration of those that earlier releases stored.

use lacuna_formats::corpus::Utterance;
use lacuna_formats::corpus::directory::About;
use lacuna_formats::seeds::SeedToken;
use lacuna_store::{Key, Store, Stored, decode};
use lacuna_study::Result;
use lacuna_study::model::ModelVersion;
use serde::{Deserialize, Serialize};

use crate::domain::Domain;
use crate::settings::{AlignSettings, Imputer, InduceSettings, Settings, TokenContext};

/// For each utterance, pairs of a word's position and a translation token's.
pub type OutsideLinks = Vec<Vec<[usize; 2]>>;

#[derive(Serialize, Deserialize)]
pub struct Spec {
    pub counts: Vec<Counts>,
    pub languages: Vec<Language>,
    pub left_out: Vec<LeftOut>,
    /// `None` if no step needs vectors.
    pub model: Option<ModelVersion>,
    pub settings: Settings,
}

/// What was read of a language, whether or not it can be studied.
#[derive(Serialize, Deserialize)]
pub struct Counts {
    pub language: String,
    pub utterances: usize,
    pub words: usize,
    pub glossed: usize,
    pub skipped: usize,
    pub about: About,
}

#[derive(Serialize, Deserialize)]
pub struct Language {
    pub name: String,
    pub utterances: Stored<Vec<Utterance>>,
    pub word_count: usize,
    /// `None` if they are to be found by tagging.
    pub seeds: Option<Stored<Vec<SeedToken>>>,
    /// The rows of its seed words' file that belong to none of its utterances.
    pub stray_seed_count: usize,
    pub outside: Vec<(String, Stored<OutsideLinks>)>,
}

/// A language that a step had to do without.
#[derive(Clone, Serialize, Deserialize)]
pub struct LeftOut {
    pub language: String,
    pub step: String,
    pub reason: String,
}

impl LeftOut {
    pub fn new(language: &str, step: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { language: language.to_owned(), step: step.into(), reason: reason.into() }
    }
}

/// As 0.1.0 stored it. In 0.2.0 an [`Imputer`] follows.
#[derive(Deserialize)]
struct Format1Spec {
    counts: Vec<Counts>,
    languages: Vec<Language>,
    left_out: Vec<LeftOut>,
    align: AlignSettings,
    model: Option<ModelVersion>,
    context: TokenContext,
    induce: InduceSettings,
    domains: Vec<Domain>,
}

pub fn migrate_from_format_1(key: Key, store: &Store) -> Result<Key> {
    let content = store.get_bytes(key)?;
    let (old, imputer): (Format1Spec, Imputer) = decode(key, &content)
        .or_else(|_| decode(key, &content).map(|old| (old, Imputer::Mlp100)))?;
    let settings = Settings {
        align: old.align,
        context: old.context,
        induce: old.induce,
        imputer,
        domains: old.domains,
    };
    let spec = Spec {
        counts: old.counts,
        languages: old.languages,
        left_out: old.left_out,
        model: old.model,
        settings,
    };
    Ok(store.add(&spec)?.key())
}
