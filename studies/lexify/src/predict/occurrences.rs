//! A domain's tokens as the tables and the report show them, so that those need not read a corpus.

use std::collections::BTreeMap;

use itertools::Itertools;
use lacuna_learn::intervals::{Cluster, estimate_clustered_proportion};
use lacuna_learn::ranks::Estimate;
use serde::{Deserialize, Serialize};

use super::examples::SeededToken;
use crate::align::corpus::AlignedCorpus;

#[derive(Clone, Serialize, Deserialize)]
pub struct Occurrence {
    pub utterance_id: String,
    /// The domain's word that it is.
    pub seed: String,
    /// In its own language, if it is linked.
    pub lemma: Option<String>,
    /// Only in a domain that has a map.
    pub sentence: Option<Sentence>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Sentence {
    pub utterance: String,
    /// The translation before the token, the token, and the rest.
    pub translation: [String; 3],
}

impl Occurrence {
    pub(super) fn new(
        corpus: &AlignedCorpus,
        (token, seed): SeededToken,
        has_sentence: bool,
    ) -> Self {
        let utterance = corpus.get_utterance(token);
        let span = &corpus.get_token(token).span;
        let ranges = [0..span.start, span.clone(), span.end..utterance.translation.len()];
        Self {
            utterance_id: utterance.id.clone(),
            seed: seed.to_owned(),
            lemma: corpus.get_lemma(token).map(str::to_owned),
            sentence: has_sentence.then(|| Sentence {
                utterance: utterance.words.join(" "),
                translation: ranges.map(|range| utterance.translation[range].to_owned()),
            }),
        }
    }
}

/// The `tokens` for 10,000 of the corpus's words.
pub(super) fn estimate_rate(corpus: &AlignedCorpus, tokens: &[SeededToken]) -> Estimate {
    let mut clusters = BTreeMap::<&str, Cluster>::new();
    for utterance in &corpus.utterances {
        clusters.entry(&utterance.text).or_default().trial_count += utterance.words.len();
    }
    let word_count: usize = clusters.values().map(|cluster| cluster.trial_count).sum();
    for &(token, _) in tokens {
        let cluster = clusters.entry(&corpus.get_utterance(token).text).or_default();
        cluster.success_count += 1;
        // Translations can hold more seed tokens than their utterances have words.
        cluster.trial_count = cluster.trial_count.max(cluster.success_count);
    }
    let clusters = clusters.into_values().collect_vec();
    let scale = 1e4 * clusters.iter().map(|cluster| cluster.trial_count).sum::<usize>() as f64
        / word_count as f64;
    let Estimate { value, low, high } = estimate_clustered_proportion(&clusters);
    Estimate { value: scale * value, low: scale * low, high: scale * high }
}
