//! Indices that must not be mistaken for each other.

use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};

/// A language's index among those of the sweep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct LanguageIndex(pub usize);

/// A word's index in its language's list, which is also its row in that language's vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct WordIndex(pub usize);

impl<T> Index<WordIndex> for [T] {
    type Output = T;

    fn index(&self, word: WordIndex) -> &T {
        &self[word.0]
    }
}

impl<T> Index<WordIndex> for Vec<T> {
    type Output = T;

    fn index(&self, word: WordIndex) -> &T {
        &self[word.0]
    }
}

impl<T> IndexMut<WordIndex> for Vec<T> {
    fn index_mut(&mut self, word: WordIndex) -> &mut T {
        &mut self[word.0]
    }
}
