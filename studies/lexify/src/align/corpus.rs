//! The aligned corpus that later steps read.

use itertools::izip;
use lacuna_formats::corpus::Utterance;
use lacuna_formats::seeds::SeedToken;
use lacuna_store::{Store, Stored};
use lacuna_study::Result;
use serde::{Deserialize, Serialize};

use super::task::{Alignment, Link};
use crate::indices::TokenIndex;

/// The artifacts of one language.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct CorpusKeys {
    pub utterances: Stored<Vec<Utterance>>,
    pub tokens: Stored<Vec<SeedToken>>,
    pub alignment: Stored<Alignment>,
}

/// A language's corpus with its seed tokens and their links.
pub struct AlignedCorpus {
    pub utterances: Vec<Utterance>,
    tokens: Vec<SeedToken>,
    pub alignment: Alignment,
}

impl AlignedCorpus {
    pub fn load(keys: CorpusKeys, store: &Store) -> Result<Self> {
        Ok(Self::load_many(&[keys], store)?.remove(0))
    }

    pub fn load_many(keys: &[CorpusKeys], store: &Store) -> Result<Vec<Self>> {
        let utterances = store.get_many(keys.iter().map(|keys| keys.utterances))?;
        let tokens = store.get_many(keys.iter().map(|keys| keys.tokens))?;
        let alignments = store.get_many(keys.iter().map(|keys| keys.alignment))?;
        let corpora = izip!(utterances, tokens, alignments);
        Ok(corpora
            .map(|(utterances, tokens, alignment)| Self { utterances, tokens, alignment })
            .collect())
    }

    /// In the order of their utterances.
    pub fn get_tokens(&self) -> &[SeedToken] {
        &self.tokens
    }

    pub fn list_token_indices(&self) -> impl Iterator<Item = TokenIndex> + use<> {
        (0..self.tokens.len()).map(TokenIndex)
    }

    pub fn get_token(&self, token: TokenIndex) -> &SeedToken {
        &self.tokens[token.0]
    }

    pub fn get_utterance(&self, token: TokenIndex) -> &Utterance {
        &self.utterances[self.get_token(token).utterance]
    }

    pub fn get_link(&self, token: TokenIndex) -> Option<Link> {
        self.alignment.links[token.0]
    }

    pub fn get_lemma(&self, token: TokenIndex) -> Option<&str> {
        self.get_link(token).map(|link| self.alignment.rounds[link.round].1.as_str())
    }

    pub fn get_linked_word(&self, token: TokenIndex) -> Option<&str> {
        self.get_link(token).map(|link| self.get_utterance(token).words[link.word.0].as_str())
    }
}
