//! The keys of a `gaps` sweep file.

use indexmap::IndexMap;
use lacuna_embed::EmbeddingKind;
use lacuna_formats::Encoding;
use lacuna_formats::sweep::Spanned;
use lacuna_formats::words::{RowFilter, Synonyms};
use serde::{Deserialize, Serialize};

use crate::settings::{Score, UnknownWords};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sweep {
    pub study: String,
    pub translations: Option<String>,
    pub translations_sheet: Option<String>,
    /// Of every text file that has none of its own.
    pub encoding: Option<Encoding>,
    /// How to read a cell such as `dog, hound`, which is an error if this is not set.
    pub synonyms: Option<Synonyms>,
    /// Each a source and a target.
    pub pairs: Option<Spanned<Vec<[String; 2]>>>,
    pub score: Option<Score>,
    pub seeds: Option<Spanned<i64>>,
    pub keep: Option<Spanned<i64>>,
    pub pca: Option<Spanned<Vec<Spanned<i64>>>>,
    #[serde(default)]
    pub unknown_words: UnknownWords,
    /// Workbooks that speakers have filled in.
    pub review: Option<Paths>,
    pub review_top: Option<Spanned<i64>>,
    pub extra_pairs: Option<Spanned<ExtraPairs>>,
    pub languages: IndexMap<String, Language>,
    pub models: Option<Vec<Spanned<Model>>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Language {
    pub words: String,
    pub sheet: Option<String>,
    pub column: Option<String>,
    pub filter: Option<RowFilter>,
    pub encoding: Option<Encoding>,
    pub frame: Option<Spanned<String>>,
    pub citation: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "this should be a file's path in quotation marks, or a list of such paths"
)]
pub enum Paths {
    One(String),
    Several(Vec<String>),
}

impl Paths {
    pub fn as_slice(&self) -> &[String] {
        match self {
            Self::One(path) => std::slice::from_ref(path),
            Self::Several(paths) => paths,
        }
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Model {
    pub name: Option<String>,
    pub id: Option<Spanned<String>>,
    pub revision: Option<String>,
    pub embeddings: Option<Vec<EmbeddingKind>>,
    /// A file for each language code.
    pub vectors: Option<IndexMap<String, String>>,
    /// Whether it reads the words without their frames.
    #[serde(default)]
    pub bare: bool,
    /// Whether discovery uses it only for the words that no other model can spell.
    #[serde(default)]
    pub fallback: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExtraPairs {
    pub translations: String,
    /// The models that must all find both words of a pair acceptable in their frames.
    #[serde(default)]
    pub judges: Vec<Spanned<String>>,
    pub prompt: Option<Spanned<String>>,
    /// The one that accepts, then the one that rejects.
    pub answers: Option<[String; 2]>,
}
