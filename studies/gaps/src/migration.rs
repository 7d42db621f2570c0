//! The jobs that earlier releases stored.

use lacuna_embed::Compute;
use lacuna_store::{Key, Store, decode};
use lacuna_study::Result;
use lacuna_study::embedding::Chunk;
use serde::Deserialize;

use crate::input::review::Review;
use crate::lexicon::Lexicon;
use crate::replication::extra_pairs::{ExtraPairs, Judges};
use crate::settings::{DEFAULT_REVIEW_TOP, Score, Settings, UnknownWords};
use crate::spec::{LanguagePair, ListOrigin, Model, Scoring, Spec};

/// As 0.1.0 stored it. In 0.2.0 the fields of [`Format1Additions`] follow. Postcard concatenates
/// fields, so their nesting need not match that of the release.
#[derive(Deserialize)]
struct Format1Spec {
    lexicons: Vec<Lexicon>,
    passages: Vec<Vec<Chunk>>,
    models: Vec<Model>,
    extra_pairs: ExtraPairs,
    judges: Judges,
    seeds: u32,
    keep: usize,
    pca: Vec<usize>,
    unknown_words: UnknownWords,
    compute: Compute,
}

#[derive(Deserialize)]
struct Format1Additions {
    review_top: usize,
    review: Review,
    origins: Vec<ListOrigin>,
    score: Score,
    scoring: Scoring,
}

/// The behaviour of 0.1.0.
impl Default for Format1Additions {
    fn default() -> Self {
        Self {
            review_top: DEFAULT_REVIEW_TOP,
            review: Review::default(),
            origins: Vec::new(),
            score: Score::Plain,
            scoring: Scoring::default(),
        }
    }
}

pub fn migrate_from_format_1(key: Key, store: &Store) -> Result<Key> {
    let content = store.get_bytes(key)?;
    let (old, additions): (Format1Spec, Format1Additions) = decode(key, &content)
        .or_else(|_| decode(key, &content).map(|old| (old, Format1Additions::default())))?;
    let spec = Spec {
        pairs: LanguagePair::store_all(&old.lexicons, store)?,
        passages: old.passages,
        models: old.models,
        extra_pairs: store.add(&old.extra_pairs)?,
        judges: old.judges,
        settings: Settings {
            score: additions.score,
            seeds: old.seeds,
            keep: old.keep,
            pca: old.pca,
            unknown_words: old.unknown_words,
            review_top: additions.review_top,
        },
        compute: old.compute,
        review: store.add(&additions.review)?,
        origins: additions.origins,
        scoring: additions.scoring,
    };
    Ok(store.add(&spec)?.key())
}
