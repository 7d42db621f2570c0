//! The terms of a corpus: its seeds, and the other words of its translations, which compete with them.

use std::ops::Range;

use indexmap::IndexMap;
use lacuna_formats::corpus::Utterance;
use lacuna_formats::seeds::SeedToken;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::english;
use crate::indices::TokenIndex;

/// A term in one utterance.
pub struct Occurrence {
    pub utterance: usize,
    /// `None` unless it is a seed token.
    pub token: Option<TokenIndex>,
    /// From 0 at the start of the translation to 1 at its end.
    pub relative_position: f32,
    /// Among those of its term.
    pub choices: Range<usize>,
}

/// Each term's first occurrence in each translation. An inflected form counts as its seed.
pub fn find_occurrences(
    utterances: &[Utterance],
    tokens: &[SeedToken],
) -> IndexMap<String, Vec<Occurrence>, FxBuildHasher> {
    let mut seed_of = FxHashMap::default();
    let mut tokens_of = vec![Vec::new(); utterances.len()];
    for (token, SeedToken { utterance, seed, span }) in tokens.iter().enumerate() {
        let form = utterances[*utterance].translation[span.clone()].to_lowercase();
        seed_of.entry(form).or_insert(seed);
        tokens_of[*utterance].push(token);
    }
    let mut terms = IndexMap::<_, Vec<Occurrence>, _>::default();
    for (utterance, Utterance { translation, .. }) in utterances.iter().enumerate() {
        let mut spans = english::tokenize(translation);
        spans.retain(|span| translation[span.clone()].contains(char::is_alphanumeric));
        let mut add_occurrence = |term: String, token: Option<TokenIndex>, index: usize| {
            let occurrences = terms.entry(term).or_default();
            if token.is_some() || occurrences.last().is_none_or(|last| last.utterance != utterance)
            {
                let relative_position = ((index as f32 + 0.5) / spans.len() as f32).min(1.0);
                occurrences.push(Occurrence { utterance, token, relative_position, choices: 0..0 });
            }
        };
        let mut is_seed = vec![false; spans.len() + 1];
        for &token in &tokens_of[utterance] {
            let index = spans.partition_point(|span| span.end <= tokens[token].span.start);
            is_seed[index] = true;
            add_occurrence(tokens[token].seed.clone(), Some(TokenIndex(token)), index);
        }
        for (index, span) in spans.iter().enumerate().filter(|&(index, _)| !is_seed[index]) {
            let form = translation[span.clone()].to_lowercase();
            add_occurrence(seed_of.get(&form).map_or(form, |&seed| seed.clone()), None, index);
        }
    }
    terms
}
