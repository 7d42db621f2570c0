//! The tokens that a classifier learns from.

use itertools::Itertools;

use crate::align::corpus::AlignedCorpus;
use crate::indices::{LemmaId, TokenIndex};

/// A token, with its seed or else the domain's word that it is.
pub type SeededToken<'a> = (TokenIndex, &'a str);

pub struct LabelledTokens<'a> {
    /// Among the tokens that were given.
    pub positions: Vec<usize>,
    pub tokens: Vec<SeededToken<'a>>,
    pub labels: Vec<LemmaId>,
    /// By their IDs.
    pub lemmas: Vec<&'a str>,
}

impl<'a> LabelledTokens<'a> {
    /// Those of `tokens` that are linked, and whose seed and lemma each occur `min_count` times among
    /// the linked ones.
    pub fn select_frequent(
        corpus: &'a AlignedCorpus,
        tokens: &[SeededToken<'a>],
        min_count: usize,
    ) -> Self {
        let with_lemma = |(position, &token): (usize, &SeededToken<'a>)| {
            Some((position, token, corpus.get_lemma(token.0)?))
        };
        let linked = tokens.iter().enumerate().filter_map(with_lemma).collect_vec();
        let seed_counts = linked.iter().map(|(_, (_, seed), _)| *seed).counts();
        let lemma_counts = linked.iter().map(|(.., lemma)| *lemma).counts();
        let frequent = linked.into_iter().filter(|(_, (_, seed), lemma)| {
            seed_counts[seed].min(lemma_counts[lemma]) >= min_count
        });
        let (positions, tokens, token_lemmas): (Vec<_>, Vec<_>, Vec<_>) = frequent.multiunzip();
        let lemmas = token_lemmas.iter().copied().sorted().dedup().collect_vec();
        let labels = token_lemmas
            .iter()
            .map(|lemma| LemmaId(lemmas.partition_point(|other| other < lemma)))
            .collect();
        Self { positions, tokens, labels, lemmas }
    }
}

/// The labels as `lacuna_learn` takes them.
pub fn to_classes(labels: &[LemmaId]) -> Vec<usize> {
    labels.iter().map(|label| label.0).collect()
}
