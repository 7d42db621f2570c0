//! A domain: the English words whose tokens are imputed and mapped together.

use itertools::Itertools;
use lacuna_formats::corpus::Utterance;
use lacuna_formats::seeds::SeedToken;
use serde::{Deserialize, Serialize};

use crate::english;
use crate::indices::TokenIndex;

pub const WHOLE_LEXICON: &str = "*";
/// These can follow the object, as in "cut his head off". Prepositions cannot.
const SEPARABLE: [&str; 10] =
    ["off", "up", "out", "down", "away", "back", "apart", "open", "over", "through"];
const MAX_OBJECT_WORDS: usize = 3;
const CLAUSE_OPENERS: [&str; 8] = ["and", "but", "or", "then", "to", "that", "when", "as"];

#[derive(Clone, Serialize, Deserialize)]
pub struct Domain {
    pub name: String,
    /// Each a seed, or a seed and its particle.
    pub words: Vec<String>,
    pub min_tokens: usize,
    pub min_count: usize,
    pub perplexity: usize,
    pub map_seed: u32,
}

impl Domain {
    pub fn is_whole_lexicon(&self) -> bool {
        self.words == [WHOLE_LEXICON]
    }

    /// A corpus's tokens of this domain, each with the longest of the domain's words that it is.
    pub fn find_tokens<'a>(
        &'a self,
        utterances: &[Utterance],
        tokens: &'a [SeedToken],
    ) -> Vec<(TokenIndex, &'a str)> {
        let find_word = |token: usize| {
            let seed = &tokens[token];
            if self.is_whole_lexicon() {
                return Some(seed.seed.as_str());
            }
            let is_token = |word: &&String| match word.strip_prefix(&seed.seed) {
                Some("") => true,
                Some(rest) if rest.starts_with(' ') => has_particle(
                    &utterances[seed.utterance].translation[seed.span.end..],
                    &rest[1..],
                ),
                _ => false,
            };
            self.words.iter().filter(is_token).max_by_key(|word| word.len()).map(String::as_str)
        };
        (0..tokens.len()).filter_map(|token| Some((TokenIndex(token), find_word(token)?))).collect()
    }
}

fn has_particle(after_verb: &str, particle: &str) -> bool {
    let words =
        english::tokenize(after_verb).into_iter().map(|token| after_verb[token].to_lowercase());
    let in_clause = |word: &String| {
        word.contains(char::is_alphanumeric)
            && (word == particle || !CLAUSE_OPENERS.contains(&word.as_str()))
    };
    let (clause, particle_words) =
        (words.take_while(in_clause).collect_vec(), particle.split(' ').collect_vec());
    let max_offset = if SEPARABLE.contains(&particle) { MAX_OBJECT_WORDS } else { 0 };
    clause.windows(particle_words.len()).take(max_offset + 1).any(|window| window == particle_words)
}

#[cfg(test)]
mod tests {
    use super::has_particle;

    #[test]
    fn a_particle_may_follow_a_short_object_and_a_preposition_may_not() {
        assert!(has_particle(" off the branch", "off"));
        assert!(
            has_particle(" his head off.", "off")
                && has_particle(" for her", "for")
                && has_particle(" out for it", "out for")
        );
        assert!(
            !has_particle(" it and ran off", "off")
                && !has_particle(" it, off", "off")
                && !has_particle(" at it for hours", "for")
        );
    }
}
