//! Step 3 after the default aligner: gather (seed, stem) pairs into lemmas, from the most frequent down.
//!
//! A pair joins only a lemma's head. With connected components, one wrong link, such as *go* to
//! the word for *man*, would chain two lemmas together.

use std::cmp::Reverse;

use itertools::Itertools;
use lacuna_formats::corpus::Utterance;
use lacuna_formats::seeds::SeedToken;
use rustc_hash::FxHashMap;

use super::merge::are_similar;
use crate::align::fragments::pad_word;
use crate::align::round::Round;
use crate::settings::{AlignSettings, MergeOverlap};

/// The fraction of their links that two seeds' stems must have to the same forms to be one lemma.
const MIN_FORM_OVERLAP: f32 = 0.7;
/// The number of letters of a word that are compared, which bounds the work on text with no spaces.
const MAX_COMPARED_LENGTH: usize = 64;

/// The lemma of each round, which is named after its head.
pub fn name_lemmas(
    rounds: &[Round],
    utterances: &[Utterance],
    tokens: &[SeedToken],
    AlignSettings { keep_marks, merge_overlap, .. }: AlignSettings,
) -> Vec<String> {
    let pairs =
        rounds.iter().map(|round| Pair::new(round, utterances, tokens, keep_marks)).collect_vec();
    let get_rank = |index: usize| {
        (Reverse(rounds[index].links.len()), pairs[index].seed, &rounds[index].fragment, index)
    };
    // The heads so far, under their seed and under each of their forms.
    let mut heads = FxHashMap::<(bool, &str), Vec<usize>>::default();
    let mut lemmas = vec![String::new(); rounds.len()];
    for index in (0..rounds.len()).sorted_by_key(|&index| get_rank(index)) {
        let pair = &pairs[index];
        let list_keys =
            || pair.forms.iter().map(|&(form, _)| (false, form)).chain([(true, pair.seed)]);
        let candidates =
            list_keys().filter_map(|key| heads.get(&key)).flatten().sorted_unstable().dedup();
        let joined = candidates.copied().filter(|&head| pair.can_join(&pairs[head], merge_overlap));
        let head = joined.min_by_key(|&head| get_rank(head)).unwrap_or(index);
        if head == index {
            list_keys().for_each(|key| heads.entry(key).or_default().push(index));
        }
        lemmas[index] = format!("{} '{}'", rounds[head].fragment, pairs[head].seed);
    }
    lemmas
}

struct Pair<'a> {
    seed: &'a str,
    stem: Vec<char>,
    /// The words that it was linked to, in order, each with its fraction of the links.
    forms: Vec<(&'a str, f32)>,
    /// The most frequent of them, padded.
    top_form: Vec<char>,
}

impl<'a> Pair<'a> {
    fn new(
        round: &Round,
        utterances: &'a [Utterance],
        tokens: &'a [SeedToken],
        keep_marks: bool,
    ) -> Self {
        let counts = round.list_words(utterances, tokens).sorted().dedup_with_count().collect_vec();
        let top_form =
            counts.iter().min_by_key(|(count, _)| Reverse(count)).expect("it has a link").1;
        let get_fraction = |count: usize| count as f32 / round.links.len() as f32;
        Self {
            seed: round.get_seed(tokens),
            stem: round.fragment.chars().take(MAX_COMPARED_LENGTH).collect(),
            forms: counts.iter().map(|&(count, form)| (form, get_fraction(count))).collect(),
            top_form: pad_word(top_form, keep_marks).chars().take(MAX_COMPARED_LENGTH).collect(),
        }
    }

    fn can_join(&self, head: &Self, overlap: MergeOverlap) -> bool {
        if self.seed == head.seed {
            // Their most frequent forms must share a substring of 3 characters and two fifths of the longer.
            let min_length = (2 * self.top_form.len().max(head.top_form.len())).div_ceil(5).max(3);
            // Two last letters are most often an inflection, as in *tomar* and *sacar*.
            let mut substrings = self
                .top_form
                .windows(min_length)
                .filter(|substring| !matches!(substring, [_, _, '$']));
            are_similar(&self.stem, &head.stem, overlap)
                || substrings
                    .any(|substring| head.top_form.windows(min_length).contains(&substring))
        } else {
            let get_common_fraction = |&(form, fraction): &(&str, f32)| {
                let index = head.forms.binary_search_by_key(&form, |&(form, _)| form).ok()?;
                Some(fraction.min(head.forms[index].1))
            };
            self.forms.iter().filter_map(get_common_fraction).sum::<f32>() >= MIN_FORM_OVERLAP
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seeds_words_are_one_lemma_if_they_share_more_than_an_ending() {
        let pair = |word| {
            let letters = pad_word(word, false).chars().collect_vec();
            Pair {
                seed: "take",
                stem: letters.clone(),
                forms: vec![(word, 1.0)],
                top_form: letters,
            }
        };
        let can_join = |a, b| pair(a).can_join(&pair(b), MergeOverlap::Each);
        assert!(can_join("tomar", "tomaron") && can_join("kuja", "anakuja"));
        assert!(!can_join("tomar", "sacar") && !can_join("sagen", "reden"));
    }
}
