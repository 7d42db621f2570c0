//! Step 4: score links against the glosses, which no aligner sees.

use std::collections::BTreeMap;

use itertools::Itertools;
use lacuna_formats::corpus::{BOUNDARIES, Gloss, Utterance};
use lacuna_formats::seeds::SeedToken;
use lacuna_learn::counts::conditional_entropy;
use lacuna_learn::intervals::{Cluster, estimate_clustered_proportion};
use lacuna_learn::ranks::Estimate;
use serde::{Deserialize, Serialize};

use crate::indices::{TokenIndex, WordIndex};

const MIN_CASE_COUNT: usize = 3;
pub const MIN_SEED_COUNT: usize = 30;

/// A token whose seed some gloss of its utterance holds.
struct Case<'a> {
    token: TokenIndex,
    /// The correct words, each with the morpheme that holds the seed.
    correct: Vec<(&'a str, Morpheme<'a>)>,
}

/// A part of a gloss, with its form where the corpus has morphemes.
type Morpheme<'a> = (&'a str, Option<&'a str>);

pub struct Scorer<'a> {
    utterances: &'a [Utterance],
    tokens: &'a [SeedToken],
    /// For each seed that counts, in order, its cases.
    seeds: Vec<Vec<Case<'a>>>,
}

#[derive(Serialize, Deserialize)]
pub struct Accuracy {
    /// The cases that count.
    pub tokens: usize,
    pub by_token: Estimate,
    pub by_seed: f64,
    /// Of a word picked at random.
    pub random: f64,
    pub precision: Option<f64>,
    pub coverage: f64,
}

/// In nats, on the correct links.
#[derive(Serialize, Deserialize)]
pub struct Entropies {
    pub lemma_given_gloss: Option<f64>,
    pub gloss_given_lemma: Option<f64>,
}

impl<'a> Scorer<'a> {
    /// Fails with the number of seeds that count, if that is too few.
    pub fn new(utterances: &'a [Utterance], tokens: &'a [SeedToken]) -> Result<Self, usize> {
        let create_case = |(token, SeedToken { utterance, seed, .. }): (usize, &'a SeedToken)| {
            let glossed = utterances[*utterance].words.iter().zip(&utterances[*utterance].glosses);
            let correct = glossed
                .filter_map(|(word, gloss)| {
                    Some((word.as_str(), find_last_part_with_seed(seed, gloss)?))
                })
                .collect_vec();
            (!correct.is_empty()).then_some((seed, Case { token: TokenIndex(token), correct }))
        };
        let by_seed = tokens
            .iter()
            .enumerate()
            .filter_map(create_case)
            .into_group_map()
            .into_iter()
            .sorted_by_key(|(seed, _)| *seed);
        let seeds = by_seed
            .map(|(_, cases)| cases)
            .filter(|cases| cases.len() >= MIN_CASE_COUNT)
            .collect_vec();
        if seeds.len() < MIN_SEED_COUNT {
            Err(seeds.len())
        } else {
            Ok(Self { utterances, tokens, seeds })
        }
    }

    /// `linked` has, for each token, the word that it is linked to.
    pub fn compute_accuracy(&self, linked: &[Option<WordIndex>]) -> Accuracy {
        let count_correct = |cases: &Vec<Case>| {
            cases.iter().filter(|case| self.find_linked_morpheme(case, linked).is_some()).count()
        };
        let correct_count: usize = self.seeds.iter().map(count_correct).sum();
        let case_count: usize = self.seeds.iter().map(Vec::len).sum();
        let get_random_accuracy = |case: &Case| {
            let words = self.get_words(case);
            words
                .iter()
                .filter(|word| case.correct.iter().any(|(correct, _)| correct == word))
                .count() as f64
                / words.len() as f64
        };
        let counted =
            self.seeds.iter().map(|cases| &self.tokens[cases[0].token.0].seed).collect_vec();
        let links = || self.tokens.iter().zip(linked).filter(|(_, word)| word.is_some());
        let judged_count =
            links().filter(|(token, _)| counted.binary_search(&&token.seed).is_ok()).count();
        Accuracy {
            tokens: case_count,
            by_token: estimate_clustered_proportion(&self.count_by_text(linked)),
            by_seed: self
                .seeds
                .iter()
                .map(|cases| count_correct(cases) as f64 / cases.len() as f64)
                .sum::<f64>()
                / self.seeds.len() as f64,
            random: self.seeds.iter().flatten().map(get_random_accuracy).sum::<f64>()
                / case_count as f64,
            precision: (judged_count > 0).then(|| correct_count as f64 / judged_count as f64),
            coverage: links().count() as f64 / self.tokens.len() as f64,
        }
    }

    fn count_by_text(&self, linked: &[Option<WordIndex>]) -> Vec<Cluster> {
        let mut clusters = BTreeMap::<&str, Cluster>::new();
        for case in self.seeds.iter().flatten() {
            let cluster = clusters
                .entry(&self.utterances[self.tokens[case.token.0].utterance].text)
                .or_default();
            cluster.trial_count += 1;
            cluster.success_count += usize::from(self.find_linked_morpheme(case, linked).is_some());
        }
        clusters.into_values().collect()
    }

    /// `get_lemma` names the lemma of a token that is linked.
    pub fn compute_entropies<'l>(
        &self,
        linked: &[Option<WordIndex>],
        get_lemma: impl Fn(TokenIndex) -> &'l str,
    ) -> Entropies {
        let pair = |case: &Case<'a>| {
            Some((get_lemma(case.token), self.find_linked_morpheme(case, linked)?))
        };
        let pairs = self
            .seeds
            .iter()
            .flatten()
            .filter(|case| linked[case.token.0].is_some())
            .filter_map(pair)
            .collect_vec();
        Entropies {
            lemma_given_gloss: conditional_entropy(pairs.iter().copied()),
            gloss_given_lemma: conditional_entropy(
                pairs.iter().map(|&(lemma, gloss)| (gloss, lemma)),
            ),
        }
    }

    fn get_words(&self, case: &Case) -> &'a [String] {
        &self.utterances[self.tokens[case.token.0].utterance].words
    }

    /// `None` if the link is absent or wrong. A link is to a form, wherever that stands.
    fn find_linked_morpheme<'c>(
        &self,
        case: &Case<'c>,
        linked: &[Option<WordIndex>],
    ) -> Option<Morpheme<'c>> {
        let word = &self.get_words(case)[linked[case.token.0]?.0];
        case.correct.iter().rfind(|(correct, _)| correct == word).map(|&(_, morpheme)| morpheme)
    }
}

/// A part holds a seed that equals one of its runs of ASCII letters.
fn find_last_part_with_seed<'a>(seed: &str, gloss: &'a Gloss) -> Option<Morpheme<'a>> {
    if !gloss.gloss.contains(seed) {
        return None;
    }
    let has_seed = |(_, part): &(usize, &str)| {
        part.split(|c: char| !c.is_ascii_alphabetic()).any(|run| run == seed)
    };
    let (index, part) = gloss.gloss.split(BOUNDARIES).enumerate().filter(has_seed).last()?;
    let is_aligned = |morphemes: &&str| {
        morphemes.matches(BOUNDARIES).count() == gloss.gloss.matches(BOUNDARIES).count()
    };
    Some((
        part,
        gloss
            .morphemes
            .as_deref()
            .filter(is_aligned)
            .and_then(|morphemes| morphemes.split(BOUNDARIES).nth(index)),
    ))
}
