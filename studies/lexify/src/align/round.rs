//! An aligner's output.

use lacuna_formats::corpus::Utterance;
use lacuna_formats::seeds::SeedToken;

use crate::indices::{TokenIndex, WordIndex};

/// The tokens of one seed that one fragment links.
pub struct Round {
    pub fragment: String,
    /// Never empty.
    pub links: Vec<(TokenIndex, WordIndex)>,
}

impl Round {
    pub fn get_seed<'a>(&self, tokens: &'a [SeedToken]) -> &'a str {
        let (token, _) = self.links[0];
        &tokens[token.0].seed
    }

    /// The word of each link.
    pub fn list_words<'a>(
        &self,
        utterances: &'a [Utterance],
        tokens: &[SeedToken],
    ) -> impl Iterator<Item = &'a str> {
        self.links
            .iter()
            .map(move |(token, word)| utterances[tokens[token.0].utterance].words[word.0].as_str())
    }
}
