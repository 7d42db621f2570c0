//! The fragments of a corpus's words, numbered so that aligning compares only integers.

use std::cmp::Reverse;

use indexmap::IndexSet;
use itertools::Itertools;
use lacuna_formats::corpus::Utterance;
use rustc_hash::FxBuildHasher;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::canonical_combining_class;

const MAX_FRAGMENT_LENGTH: usize = 7;

pub type FragmentId = u32;

/// A corpus's distinct words, each decomposed and padded as `^word$`.
pub struct Vocabulary {
    padded: Vec<String>,
    /// For each utterance, its words' indices in `padded`.
    pub utterances: Vec<Vec<usize>>,
}

impl Vocabulary {
    pub fn new(utterances: &[Utterance], keep_marks: bool) -> Self {
        let (words, utterances) = index_words(utterances);
        Self { utterances, padded: words.iter().map(|word| pad_word(word, keep_marks)).collect() }
    }
}

/// With each utterance's words as indices among them.
pub fn index_words(utterances: &[Utterance]) -> (IndexSet<&str, FxBuildHasher>, Vec<Vec<usize>>) {
    let mut words = IndexSet::default();
    let utterances = utterances
        .iter()
        .map(|utterance| {
            utterance.words.iter().map(|word| words.insert_full(word.as_str()).0).collect()
        })
        .collect();
    (words, utterances)
}

pub fn pad_word(word: &str, keep_marks: bool) -> String {
    let letters = word.nfd().filter(|&c| keep_marks || !is_mark(c));
    ['^'].into_iter().chain(letters).chain(['$']).collect()
}

pub fn is_mark(character: char) -> bool {
    canonical_combining_class(character) != 0
}

/// Of fragments that serve equally, the minimum is taken: from a word's start, then to its end, then the longer.
pub fn get_preference(fragment: &str) -> impl Ord {
    (
        !fragment.starts_with('^'),
        !fragment.ends_with('$'),
        Reverse(fragment.chars().count()),
        fragment,
    )
}

pub struct Fragments<'a> {
    names: IndexSet<&'a str, FxBuildHasher>,
    of_word: Vec<Vec<FragmentId>>,
    /// The distinct fragments of each utterance.
    pub of_utterance: Vec<Vec<FragmentId>>,
    /// The number of utterances that have each fragment.
    pub totals: Vec<u32>,
}

impl<'a> Fragments<'a> {
    pub fn new(vocabulary: &'a Vocabulary) -> Self {
        let mut names =
            IndexSet::with_capacity_and_hasher(8 * vocabulary.padded.len(), FxBuildHasher);
        let index_fragments = |padded: &'a String| {
            list_fragments(padded).map(|name| names.insert_full(name).0 as FragmentId).collect_vec()
        };
        let of_word = vocabulary.padded.iter().map(index_fragments).collect_vec();

        let mut totals = vec![0; names.len()];
        let mut last_seen = vec![usize::MAX; names.len()];
        let list_distinct = |(utterance, words): (usize, &Vec<usize>)| {
            let mut fragments = words.iter().map(|&word| &of_word[word][..]).collect_vec().concat();
            fragments.retain(|&fragment| {
                std::mem::replace(&mut last_seen[fragment as usize], utterance) != utterance
            });
            fragments.iter().for_each(|&fragment| totals[fragment as usize] += 1);
            fragments
        };
        let of_utterance = vocabulary.utterances.iter().enumerate().map(list_distinct).collect();
        Self { names, of_word, of_utterance, totals }
    }

    pub fn get_name(&self, fragment: FragmentId) -> &'a str {
        self.names[fragment as usize]
    }

    pub fn is_in_word(&self, fragment: FragmentId, word: usize) -> bool {
        self.of_word[word].contains(&fragment)
    }
}

/// The whole, and every substring of 2 to 7 letters, of at least 3 where it includes a pad. `letters`
/// has the byte offset of each letter and of the end.
pub fn list_substrings(
    padded: &str,
    letters: impl Iterator<Item = usize>,
) -> impl Iterator<Item = &str> {
    let bounds = letters.collect_vec();
    let length = bounds.len() - 1;
    let ranges = (0..length).flat_map(move |start| {
        (start + 2..=length.min(start + MAX_FRAGMENT_LENGTH)).map(move |end| (start, end))
    });
    let ranges = ranges.filter(move |&(start, end)| end - start > 2 || (start > 0 && end < length));
    ranges.map(move |(start, end)| &padded[bounds[start]..bounds[end]]).chain([padded])
}

/// A mark that is kept counts as a letter of its own, as in the author's code.
fn list_fragments(padded: &str) -> impl Iterator<Item = &str> {
    list_substrings(padded, padded.char_indices().map(|(offset, _)| offset).chain([padded.len()]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pad_does_not_count_as_a_letter() {
        assert_eq!(
            list_fragments("^aŋu$").sorted().dedup().join(" "),
            "^aŋ ^aŋu ^aŋu$ aŋ aŋu aŋu$ ŋu ŋu$"
        );
    }
}
