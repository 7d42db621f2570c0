//! The stems that a corpus's words might have: their fragments, with and without marks.
//!
//! A fragment without marks stands for every way of marking it, and one with marks only for
//! itself. Both are candidates, so that each seed's evidence decides whether tone matters.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use indexmap::IndexSet;
use itertools::Itertools;
use lacuna_formats::corpus::Utterance;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::fragments::{get_preference, index_words, is_mark, list_substrings, pad_word};
use super::round::Round;
use crate::indices::{TokenIndex, WordIndex};

/// The number of letters that fragments come from, which bounds the work on text with no spaces.
const MAX_WORD_LENGTH: usize = 64;

pub struct WordLink {
    pub token: TokenIndex,
    pub word: WordIndex,
    /// The word's index in [`Stems::of_word`].
    pub vocabulary_index: usize,
}

pub struct Stems {
    /// In order of preference. Fragments that the same words have are one stem.
    pub names: Vec<String>,
    /// The stems of each distinct word.
    pub of_word: Vec<Vec<usize>>,
    /// For each utterance, its words' indices in `of_word`.
    pub utterances: Vec<Vec<usize>>,
    /// The number of utterances that have each word.
    pub word_counts: Vec<f32>,
    /// For each stem, the sum of its words' counts.
    pub counts: Vec<f32>,
    /// The sum of all words' counts.
    pub total: f32,
}

impl Stems {
    pub fn new(utterances: &[Utterance], keep_marks: bool) -> Self {
        let (words, utterances) = index_words(utterances);
        let spellings = words
            .iter()
            .map(|word| [pad_word(word, keep_marks), pad_word(word, true)])
            .collect_vec();
        let (names, of_word) = find_distinct_stems(&spellings);

        let mut word_counts = vec![0.0; words.len()];
        let mut counts = vec![0.0; names.len()];
        for &word in utterances.iter().flat_map(|words| words.iter().sorted_unstable().dedup()) {
            word_counts[word] += 1.0;
        }
        for (stems, count) in of_word.iter().zip(&word_counts) {
            stems.iter().for_each(|&stem| counts[stem] += count);
        }
        Self { names, of_word, utterances, total: word_counts.iter().sum(), word_counts, counts }
    }

    /// Takes the stem that is most informative about a seed's linked words, and repeats on those that lack it.
    pub fn group_links(&self, links: &[WordLink]) -> Vec<Round> {
        let mut links_by_stem = FxHashMap::<usize, Vec<usize>>::default();
        for (link, &WordLink { vocabulary_index: word, .. }) in links.iter().enumerate() {
            self.of_word[word]
                .iter()
                .for_each(|&stem| links_by_stem.entry(stem).or_default().push(link));
        }
        // The number of links times their pointwise mutual information, rounded so that it has an order.
        let create_entry = |stem: usize, inside: usize| {
            let outside = (self.counts[stem] - links_by_stem[&stem].len() as f32).max(0.0);
            let lift = inside as f32 / (inside as f32 + outside) * self.total / links.len() as f32;
            ((inside as f32 * lift.ln() * 1e4) as i64, Reverse(stem), inside)
        };
        let mut queue: BinaryHeap<_> = links_by_stem
            .iter()
            .map(|(&stem, stem_links)| create_entry(stem, stem_links.len()))
            .collect();
        let mut is_grouped = vec![false; links.len()];
        let mut rounds = Vec::new();
        while let Some((_, Reverse(stem), inside)) = queue.pop() {
            let ungrouped = links_by_stem[&stem]
                .iter()
                .copied()
                .filter(|&link| !is_grouped[link])
                .collect_vec();
            if ungrouped.len() == inside {
                ungrouped.iter().for_each(|&link| is_grouped[link] = true);
                let links =
                    ungrouped.iter().map(|&link| (links[link].token, links[link].word)).collect();
                rounds.push(Round { fragment: self.names[stem].clone(), links });
            } else if !ungrouped.is_empty() {
                queue.push(create_entry(stem, ungrouped.len()));
            }
        }
        rounds
    }
}

/// The stems' names, and the stems of each word.
fn find_distinct_stems(spellings: &[[String; 2]]) -> (Vec<String>, Vec<Vec<usize>>) {
    let mut fragments = IndexSet::<(&str, bool), FxBuildHasher>::default();
    // Each word splits every class of fragments into those that it has and the rest, so that in
    // the end a class holds the fragments of exactly the same words. Class 0 is of no word yet.
    let mut class_of = Vec::new();
    let mut last_split = vec![(usize::MAX, 0)];
    let mut of_word = Vec::new();
    for (word, [unmarked, marked]) in spellings.iter().enumerate() {
        let unmarked = list_fragments(unmarked).map(|name| (name, false));
        let both = unmarked.chain(list_fragments(marked).map(|name| (name, true)));
        let word_fragments = both.map(|key| fragments.insert_full(key).0).sorted_unstable().dedup();
        let word_fragments = word_fragments.collect_vec();
        class_of.resize(fragments.len(), 0);
        for &fragment in &word_fragments {
            let class = class_of[fragment];
            if last_split[class].0 != word {
                last_split[class] = (word, last_split.len());
                last_split.push((usize::MAX, 0));
            }
            class_of[fragment] = last_split[class].1;
        }
        of_word.push(word_fragments);
    }

    let get_rank = |&fragment: &usize| get_preference(fragments[fragment].0);
    let mut best = vec![None; last_split.len()];
    for (fragment, &class) in class_of.iter().enumerate() {
        best[class] = best[class].into_iter().chain([fragment]).min_by_key(get_rank);
    }
    let best = best.into_iter().flatten().sorted_by_cached_key(get_rank).collect_vec();
    let mut stem_of = vec![None; fragments.len()];
    best.iter().enumerate().for_each(|(stem, &fragment)| stem_of[fragment] = Some(stem));
    let stems = |word_fragments: Vec<usize>| {
        word_fragments.iter().filter_map(|&fragment| stem_of[fragment]).collect()
    };
    (
        best.iter().map(|&fragment| fragments[fragment].0.to_owned()).collect(),
        of_word.into_iter().map(stems).collect(),
    )
}

/// A letter keeps its marks with it.
fn list_fragments(padded: &str) -> impl Iterator<Item = &str> {
    let letters = padded.char_indices().filter(|&(_, character)| !is_mark(character));
    list_substrings(
        padded,
        letters.map(|(offset, _)| offset).chain([padded.len()]).take(MAX_WORD_LENGTH),
    )
}
