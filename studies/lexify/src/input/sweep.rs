//! The keys of a `lexify` sweep file.

use lacuna_formats::Encoding;
use lacuna_formats::corpus::Tiers;
use lacuna_formats::sweep::{PathOr, Spanned};
use serde::{Deserialize, Serialize};

use crate::settings::{Aligner, Classifier, FoldBy, Imputer, MergeOverlap, TokenContext};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sweep {
    pub study: String,
    pub corpora: Vec<Spanned<PathOr<Corpus>>>,
    /// Of every corpus that has none of its own.
    pub encoding: Option<Encoding>,
    pub seed_words: Option<Spanned<String>>,
    #[serde(default)]
    pub aligner: Aligner,
    #[serde(default)]
    pub keep_marks: bool,
    #[serde(default)]
    pub merge_overlap: MergeOverlap,
    #[serde(default)]
    pub outside_aligners: Vec<OutsideAligner>,
    pub model: Option<Model>,
    #[serde(default)]
    pub context: TokenContext,
    pub classifiers: Option<Vec<Classifier>>,
    #[serde(default)]
    pub imputer: Imputer,
    pub folds: Option<Spanned<i64>>,
    #[serde(default)]
    pub fold_by: FoldBy,
    pub min_count: Option<Spanned<i64>>,
    #[serde(default)]
    pub domains: Vec<Spanned<Domain>>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Corpus {
    /// A file, a pattern or a folder.
    pub path: String,
    pub language: Option<String>,
    pub encoding: Option<Encoding>,
    pub sheet: Option<String>,
    #[serde(default)]
    pub tiers: Tiers,
    pub glottocode: Option<String>,
    pub family: Option<String>,
    pub area: Option<String>,
    pub citation: Option<String>,
}

impl From<String> for Corpus {
    fn from(path: String) -> Self {
        Self { path, ..Self::default() }
    }
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct OutsideAligner {
    pub name: String,
    /// A folder with a file of links for each language.
    pub links: Spanned<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Model {
    pub id: Spanned<String>,
    pub revision: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Domain {
    pub name: String,
    pub words: Vec<String>,
    pub min_tokens: Option<Spanned<i64>>,
    pub min_count: Option<Spanned<i64>>,
    pub perplexity: Option<Spanned<i64>>,
    pub map_seed: Option<Spanned<i64>>,
}
