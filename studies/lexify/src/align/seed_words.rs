//! Step 1: the seed words are the lemmas of each translation's nouns, verbs and adjectives.

use itertools::Itertools;
use lacuna_formats::corpus::Utterance;
use lacuna_formats::seeds::SeedToken;
use lacuna_store::Stored;
use lacuna_study::{Context, Result, Task};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::english;

/// The author's list of lemmas that taggers call content words and that carry little content.
const EXCLUDED: [&str; 10] = ["be", "other", "have", "let", "one", "lot", "same", "such", "t", "s"];

/// Each seed's first token in each utterance, in the order of the corpus.
pub fn select_usable(mut tokens: Vec<SeedToken>) -> Vec<SeedToken> {
    tokens.retain(|token| !EXCLUDED.contains(&token.seed.as_str()));
    tokens.sort_by_key(|token| (token.utterance, token.span.start));
    let by_utterance = tokens.chunk_by(|a, b| a.utterance == b.utterance);
    by_utterance.flat_map(|tokens| tokens.iter().unique_by(|token| &token.seed)).cloned().collect()
}

#[derive(Serialize, Deserialize)]
pub struct FindSeeds {
    pub utterances: Stored<Vec<Utterance>>,
    pub words: usize,
}

impl Task for FindSeeds {
    const NAME: &'static str = "lexify.seeds";
    const VERSION: u32 = 1;
    type Output = Vec<SeedToken>;

    fn run(&self, context: &Context) -> Result<Self::Output> {
        Ok(tag_all(&context.store.get(self.utterances)?))
    }

    fn cost(&self) -> f64 {
        self.words as f64
    }
}

pub fn tag_all(utterances: &[Utterance]) -> Vec<SeedToken> {
    let tag = |(utterance, Utterance { translation, .. }): (usize, &Utterance)| {
        let spans = english::tokenize(translation);
        let tagged = english::tag_content_words(
            &spans.iter().map(|span| &translation[span.clone()]).collect_vec(),
        );
        spans
            .into_iter()
            .zip(tagged)
            .filter_map(move |(span, word)| Some(SeedToken { utterance, seed: word?.1, span }))
    };
    select_usable(utterances.par_iter().enumerate().flat_map_iter(tag).collect())
}
