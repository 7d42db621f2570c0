//! The validated settings of a job. `run.json` has each field under its name.

use serde::{Deserialize, Serialize};

pub const DEFAULT_REVIEW_TOP: usize = 200;

#[derive(Serialize, Deserialize)]
pub struct Settings {
    pub score: Score,
    pub seeds: u32,
    pub keep: usize,
    /// Ascending. The last is the headline's.
    pub pca: Vec<usize>,
    pub unknown_words: UnknownWords,
    /// The number of leading candidates in the review.
    pub review_top: usize,
}

/// How discovery scores a word.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Score {
    /// Its largest CSLS, as in the paper's spaces.
    Plain,
    /// Its best cosine, adjusted for the neighbour's density, their spelling and its own rarity.
    Adjusted,
}

/// What becomes of a word that a model turns into unknown tokens only.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum UnknownWords {
    #[default]
    LeaveOut,
    Keep,
}
