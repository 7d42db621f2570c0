//! The Conceptualizer (Liu and others 2023). For each seed, take the fragment most
//! associated with it, link the utterances that have that fragment, and repeat on the rest.

use std::cmp::Reverse;

use itertools::Itertools;
use lacuna_formats::corpus::Utterance;
use lacuna_formats::seeds::SeedToken;
use lacuna_learn::counts::Fisher;
use rayon::prelude::*;

use super::fragments::{FragmentId, Fragments, Vocabulary, get_preference};
use super::round::Round;
use crate::indices::{TokenIndex, WordIndex};

const SIGNIFICANCE: f64 = 0.05;
/// Logarithms of p that differ by less than this are equal but for rounding.
const TIE_TOLERANCE: f64 = 1e-9;

/// The rounds of every seed, with the seeds in code-point order.
pub fn align(utterances: &[Utterance], tokens: &[SeedToken], keep_marks: bool) -> Vec<Round> {
    let vocabulary = Vocabulary::new(utterances, keep_marks);
    let aligner = Aligner {
        fragments: Fragments::new(&vocabulary),
        vocabulary: &vocabulary,
        tokens,
        fisher: Fisher::new(utterances.len()),
    };
    let by_seed = (0..tokens.len())
        .map(TokenIndex)
        .sorted_by_key(|token| &tokens[token.0].seed)
        .collect_vec();
    let seeds = by_seed.chunk_by(|a, b| tokens[a.0].seed == tokens[b.0].seed).collect_vec();
    let align_chunk = |seeds: &[&[TokenIndex]]| {
        let mut inside = vec![0; aligner.fragments.totals.len()];
        seeds.iter().flat_map(|seed| aligner.align_seed(seed, &mut inside)).collect_vec()
    };
    seeds.par_chunks(256).flat_map_iter(align_chunk).collect()
}

struct Aligner<'a> {
    vocabulary: &'a Vocabulary,
    fragments: Fragments<'a>,
    tokens: &'a [SeedToken],
    fisher: Fisher,
}

struct Candidate {
    fragment: FragmentId,
    /// Its utterances among those without the seed.
    outside: u32,
}

impl Aligner<'_> {
    /// `inside` counts each fragment's utterances among the uncovered ones. It is all zeros before
    /// and after, so that seeds can share it.
    fn align_seed(&self, tokens: &[TokenIndex], inside: &mut [u32]) -> Vec<Round> {
        let mut candidates = Vec::new();
        for fragment in self.list_fragments(tokens) {
            if inside[fragment] == 0 {
                candidates.push(Candidate { fragment: fragment as FragmentId, outside: 0 });
            }
            inside[fragment] += 1;
        }
        for Candidate { fragment, outside } in &mut candidates {
            *outside = self.fragments.totals[*fragment as usize] - inside[*fragment as usize];
        }

        let token_count = tokens.len();
        let mut uncovered = tokens.to_vec();
        let mut rounds = Vec::new();
        while !uncovered.is_empty() && uncovered.len() * 20 >= token_count {
            // `inside` only falls, so a fragment that fails once never comes back.
            candidates.retain(|candidate| {
                let inside = inside[candidate.fragment as usize];
                inside as usize * 100 >= token_count && inside * 10 >= inside + candidate.outside
            });
            let other_count = self.vocabulary.utterances.len() - token_count;
            let Some(best) =
                self.find_best_fragment(&candidates, inside, uncovered.len(), other_count)
            else {
                break;
            };
            let has_fragment = |token: &mut TokenIndex| {
                self.fragments.of_utterance[self.tokens[token.0].utterance].contains(&best)
            };
            let covered = uncovered.extract_if(.., has_fragment).collect_vec();
            self.list_fragments(&covered).for_each(|fragment| inside[fragment] -= 1);
            rounds.push(Round {
                fragment: self.fragments.get_name(best).to_owned(),
                links: self.link_words(&covered, best),
            });
        }
        self.list_fragments(&uncovered).for_each(|fragment| inside[fragment] = 0);
        rounds
    }

    fn list_fragments(&self, tokens: &[TokenIndex]) -> impl Iterator<Item = usize> {
        let utterances = tokens.iter().map(|&token| self.tokens[token.0].utterance);
        utterances
            .flat_map(|utterance| &self.fragments.of_utterance[utterance])
            .map(|&fragment| fragment as usize)
    }

    /// The fragment with the smallest one-sided Fisher p, if that is significant.
    fn find_best_fragment(
        &self,
        candidates: &[Candidate],
        inside: &[u32],
        uncovered: usize,
        other_count: usize,
    ) -> Option<FragmentId> {
        // p rises with `outside`, so for each `inside` only the minimum `outside` needs a test.
        let mut min_outside = vec![u32::MAX; uncovered + 1];
        for candidate in candidates {
            let min = &mut min_outside[inside[candidate.fragment as usize] as usize];
            *min = candidate.outside.min(*min);
        }
        let get_log_p = |(inside, &outside): (usize, &u32)| match outside {
            u32::MAX => f64::INFINITY,
            _ => self.fisher.log_p(inside, outside as usize, uncovered, other_count),
        };
        let log_p = min_outside.iter().enumerate().map(get_log_p).collect_vec();
        let min_log_p = log_p
            .iter()
            .copied()
            .reduce(f64::min)
            .filter(|&min_log_p| min_log_p <= SIGNIFICANCE.ln())?;
        let tied = candidates.iter().filter(|candidate| {
            let inside = inside[candidate.fragment as usize] as usize;
            candidate.outside == min_outside[inside] && log_p[inside] <= min_log_p + TIE_TOLERANCE
        });
        tied.map(|candidate| candidate.fragment)
            .min_by_key(|&fragment| get_preference(self.fragments.get_name(fragment)))
    }

    /// Of an utterance's words that hold the fragment, the one that most of these utterances
    /// have, and then the first.
    fn link_words(
        &self,
        covered: &[TokenIndex],
        fragment: FragmentId,
    ) -> Vec<(TokenIndex, WordIndex)> {
        let find_matching_words = |token: &TokenIndex| {
            let words = self.vocabulary.utterances[self.tokens[token.0].utterance]
                .iter()
                .copied()
                .enumerate();
            words.filter(|&(_, word)| self.fragments.is_in_word(fragment, word)).collect_vec()
        };
        let matching_words = covered.iter().map(find_matching_words).collect_vec();
        let utterance_counts = matching_words
            .iter()
            .flat_map(|words| words.iter().map(|&(_, word)| word).sorted_unstable().dedup())
            .counts();
        let choose_word = |words: &Vec<(usize, usize)>| {
            let best = words.iter().min_by_key(|(_, word)| Reverse(utterance_counts[word]));
            WordIndex(best.expect("a covered utterance has a word with the fragment").0)
        };
        covered.iter().copied().zip(matching_words.iter().map(choose_word)).collect()
    }
}
