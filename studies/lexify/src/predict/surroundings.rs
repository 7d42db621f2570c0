//! What the ridge knows of a token besides its vector: its seed, and the words around it.

use std::collections::BTreeMap;

use lacuna_formats::corpus::Utterance;
use lacuna_formats::seeds::SeedToken;
use lacuna_learn::classifier::Points;
use lacuna_store::{Store, Stored};
use lacuna_study::Result;
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::examples::SeededToken;
use crate::align::corpus::CorpusKeys;
use crate::indices::TokenIndex;

/// The words that count on each side of a token, which is all of them in a sentence.
const MAX_DISTANCE: usize = 50;

/// The seeds and the sentences of some tokens, as a task names them.
#[derive(Clone, Serialize, Deserialize)]
pub struct Surroundings {
    utterances: Stored<Vec<Utterance>>,
    all_tokens: Stored<Vec<SeedToken>>,
    /// Each with what counts as its seed.
    selected_tokens: Stored<Vec<(TokenIndex, String)>>,
}

impl Surroundings {
    pub fn new(corpus: CorpusKeys, tokens: &[SeededToken], store: &Store) -> Result<Self> {
        let selected_tokens =
            store.add(&tokens.iter().map(|&(token, seed)| (token, seed.to_owned())).collect())?;
        Ok(Self { utterances: corpus.utterances, all_tokens: corpus.tokens, selected_tokens })
    }

    pub fn create_points(&self, vectors: Array2<f32>, store: &Store) -> Result<Points> {
        let utterances = store.get(self.utterances)?;
        let all_tokens = store.get(self.all_tokens)?;
        let describe_token = |(token, seed): (TokenIndex, String)| {
            let SeedToken { utterance, span, .. } = &all_tokens[token.0];
            let translation = &utterances[*utterance].translation;
            (weigh_nearby_words(&translation[..span.start], &translation[span.end..]), seed)
        };
        let (bags, groups) =
            store.get(self.selected_tokens)?.into_iter().map(describe_token).unzip();
        Ok(Points { vectors, bags, groups })
    }
}

/// A word weighs one over the root of its distance, and the bag has unit length.
fn weigh_nearby_words(before: &str, after: &str) -> Vec<(String, f32)> {
    let is_break = |character: char| !character.is_alphanumeric();
    let is_word = |word: &&str| !word.is_empty();
    let before = before.rsplit(is_break).filter(is_word).zip(1..=MAX_DISTANCE);
    let mut nearest = BTreeMap::new();
    for (word, distance) in
        before.chain(after.split(is_break).filter(is_word).zip(1..=MAX_DISTANCE))
    {
        let min_distance = nearest.entry(word.to_lowercase()).or_insert(distance);
        *min_distance = distance.min(*min_distance);
    }
    let square_length: f32 = nearest.values().map(|&distance| 1.0 / distance as f32).sum();
    nearest
        .into_iter()
        .map(|(word, distance)| (word, (distance as f32 * square_length).sqrt().recip()))
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_word_weighs_by_its_nearest_occurrence() {
        let bag = super::weigh_nearby_words("The dog, the ", " it.");
        let expected = [("dog", 0.2_f32), ("it", 0.4), ("the", 0.4)];
        assert_eq!(bag.len(), expected.len());
        assert!(bag.iter().zip(expected).all(
            |(found, (word, square))| found.0 == word && (found.1 - square.sqrt()).abs() < 1e-6
        ));
    }
}
