//! The folds of one language's cross-validation, and the baseline on them.

use std::cmp::Reverse;

use indexmap::IndexSet;
use itertools::Itertools;
use lacuna_learn::counts::proportion;
use lacuna_learn::folds;
use lacuna_learn::intervals::{Cluster, MIN_CLUSTER_COUNT, estimate_clustered_proportion};
use lacuna_learn::ranks::Estimate;
use serde::{Deserialize, Serialize};

use super::examples::LabelledTokens;
use crate::align::corpus::AlignedCorpus;
use crate::settings::{FoldBy, InduceSettings};

/// The folds are those of scikit-learn's `KFold` with `random_state=100`.
const FOLD_SEED: u32 = 100;
/// Holding out a text with a larger fraction of the tokens would leave too few to train on.
const MAX_TEXT_FRACTION: f64 = 0.8;

#[derive(Serialize, Deserialize)]
pub struct Folds {
    /// `Token` or `Text`.
    pub fold_by: FoldBy,
    pub sizes: Vec<usize>,
}

impl Folds {
    /// The folds, and the fold of each token. Fails with the reason why the language is too small.
    pub(super) fn assign(
        corpus: &AlignedCorpus,
        examples: &LabelledTokens,
        settings: &InduceSettings,
    ) -> Result<(Self, Vec<usize>), String> {
        let token_count = examples.tokens.len();
        let lemma_count = examples.lemmas.len();
        if token_count < settings.folds || lemma_count < 2 {
            return Err(format!(
                "{token_count} tokens of {lemma_count} lemmas have a seed and a lemma that occur {} times, and {} tokens of 2 lemmas are needed",
                settings.min_count, settings.folds
            ));
        }
        let mut texts = IndexSet::new();
        let text_indices = examples
            .tokens
            .iter()
            .map(|&(token, _)| texts.insert_full(&corpus.get_utterance(token).text).0)
            .collect_vec();
        let largest_text_size = text_indices.iter().counts().into_values().max().unwrap_or(0);
        let has_enough_texts = texts.len() >= MIN_CLUSTER_COUNT
            && largest_text_size as f64 <= MAX_TEXT_FRACTION * token_count as f64;
        let (fold_by, fold_of) = match (settings.fold_by, has_enough_texts) {
            (FoldBy::Text, _) | (FoldBy::Auto, true) => {
                (FoldBy::Text, folds::by_group(&text_indices, settings.folds))
            }
            (FoldBy::Token, _) | (FoldBy::Auto, false) => {
                (FoldBy::Token, folds::shuffled(token_count, settings.folds, FOLD_SEED))
            }
        };
        let sizes = fold_of.iter().sorted().dedup_with_count().map(|(size, _)| size).collect_vec();
        if sizes.len() == 1 {
            return Err(
                "its tokens are all in one text, so `fold_by = \"text\"` has nothing to hold out"
                    .to_owned(),
            );
        }
        Ok((Self { fold_by, sizes }, fold_of))
    }

    /// The accuracy of each seed's commonest lemma in the training folds, the first on a tie.
    pub(super) fn score_baseline(&self, examples: &LabelledTokens, fold_of: &[usize]) -> Estimate {
        let mut correct_counts = vec![0; self.sizes.len()];
        let tokens = itertools::izip!(&examples.tokens, &examples.labels, fold_of);
        for tokens in tokens
            .map(|((_, seed), label, &fold)| (seed, (fold, label.0)))
            .into_group_map()
            .into_values()
        {
            let overall = tokens.iter().map(|&(_, label)| label).counts();
            for (fold, held_out) in tokens.into_iter().into_group_map() {
                let held_out = held_out.into_iter().counts();
                let trained = overall.iter().map(|(label, count)| {
                    (Reverse(count - held_out.get(label).unwrap_or(&0)), label)
                });
                let commonest = trained.filter(|(count, _)| count.0 > 0).min();
                correct_counts[fold] +=
                    commonest.and_then(|(_, label)| held_out.get(label)).unwrap_or(&0);
            }
        }
        self.estimate_accuracy(&correct_counts)
    }

    /// `correct_counts` has each fold's count of correctly predicted tokens.
    pub fn estimate_accuracy(&self, correct_counts: &[usize]) -> Estimate {
        if self.fold_by == FoldBy::Token {
            return proportion(correct_counts.iter().sum(), self.sizes.iter().sum());
        }
        let folds = correct_counts.iter().zip_eq(&self.sizes);
        estimate_clustered_proportion(
            &folds
                .map(|(&success_count, &trial_count)| Cluster { success_count, trial_count })
                .collect_vec(),
        )
    }
}
