//! A job's checked settings, with every default filled in.

use serde::{Deserialize, Serialize};

use crate::domain::Domain;

#[derive(Serialize, Deserialize)]
pub struct Settings {
    pub align: AlignSettings,
    pub context: TokenContext,
    pub induce: InduceSettings,
    pub imputer: Imputer,
    pub domains: Vec<Domain>,
}

impl Settings {
    pub fn needs_vectors(&self) -> bool {
        !self.induce.classifiers.is_empty() || !self.domains.is_empty()
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct AlignSettings {
    pub aligner: Aligner,
    pub keep_marks: bool,
    pub merge_overlap: MergeOverlap,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct InduceSettings {
    pub classifiers: Vec<Classifier>,
    pub folds: usize,
    pub fold_by: FoldBy,
    pub min_count: usize,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Aligner {
    Conceptualizer,
    #[default]
    Competition,
}

/// What two fragments' common part must be at least half of.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MergeOverlap {
    /// As in the author's code.
    #[default]
    Each,
    /// As in the paper's text.
    Shorter,
}

/// What the model reads around a token.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TokenContext {
    /// Its own translation alone.
    #[default]
    Utterance,
    /// The translations of its whole text, end to end.
    Running,
}

/// What is never divided between folds.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FoldBy {
    Token,
    Text,
    /// `Text` in each language that has enough texts, and `Token` in the others.
    #[default]
    Auto,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Classifier {
    #[serde(rename = "knn")]
    Knn,
    #[serde(rename = "knn-3")]
    Knn3,
    #[serde(rename = "svc")]
    Svc,
    #[serde(rename = "svc-rbf")]
    SvcRbf,
    #[serde(rename = "mlp")]
    Mlp,
    #[serde(rename = "mlp-100")]
    Mlp100,
    #[serde(rename = "ridge")]
    Ridge,
}

/// The classifiers that can fill the imputed table.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Imputer {
    #[serde(rename = "mlp-100")]
    Mlp100,
    #[default]
    #[serde(rename = "ridge")]
    Ridge,
}

impl Classifier {
    pub fn name(self) -> String {
        get_written_name(self)
    }
}

impl Aligner {
    pub fn name(self) -> String {
        get_written_name(self)
    }
}

/// As a sweep file has it.
fn get_written_name(choice: impl Serialize) -> String {
    serde_json::json!(choice).as_str().expect("it is written as its name").to_owned()
}
