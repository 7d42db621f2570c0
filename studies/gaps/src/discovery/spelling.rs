//! What the spelling of words says of them.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// The fraction of their letters that two words have in common if they are spelled alike.
const MIN_SIMILARITY: f64 = 0.7;

/// A word in lower case, without its marks.
pub struct Letters(Vec<char>);

impl Letters {
    pub fn new(word: &str) -> Self {
        Self(word.to_lowercase().nfd().filter(|&c| !is_combining_mark(c)).collect())
    }

    /// One less the edit distance over the longer length, which is 0 across scripts.
    pub fn compute_similarity(&self, other: &Self) -> f64 {
        let longer = self.0.len().max(other.0.len()).max(1);
        1.0 - strsim::generic_levenshtein(&self.0, &other.0) as f64 / longer as f64
    }

    /// A neighbour that is spelled like the word may be a loan or a cognate, and not a translation.
    pub fn is_similar(&self, other: &Self) -> bool {
        self.compute_similarity(other) >= MIN_SIMILARITY
    }
}

/// A phrase does not close a gap, however near it lies.
pub fn is_phrase(word: &str) -> bool {
    word.contains([' ', '_'])
}

/// As far as its spelling shows. A model may place such a word by one of its parts.
pub fn is_compound(word: &str) -> bool {
    word.trim_matches('-').contains([' ', '_', '-'])
}
