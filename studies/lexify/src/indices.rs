//! Positions that must not be mistaken for each other.

use serde::{Deserialize, Serialize};

/// A language's position among those of the job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LanguageIndex(pub usize);

/// A seed token's position among those of its corpus.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TokenIndex(pub usize);

/// A word's position in its utterance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WordIndex(pub usize);

/// A lemma's position among those that one classifier learns, in code-point order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LemmaId(pub usize);
