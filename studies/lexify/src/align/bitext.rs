//! External aligners: the bitext that eflomal and awesome-align read, and the links that they return.

use itertools::Itertools;
use lacuna_formats::corpus::Utterance;
use lacuna_formats::seeds::SeedToken;
use lacuna_formats::text::composed;

use crate::english::tokenize;
use crate::indices::WordIndex;
use crate::spec::OutsideLinks;

/// A language's name escaped for use in a file name. The name is the user's text, and may hold a slash.
pub fn create_file_stem(language: &str) -> String {
    let escape = |c: char| {
        if c.is_alphanumeric() || "-_ ".contains(c) {
            c.to_string()
        } else {
            format!("%{:02X}", u32::from(c))
        }
    };
    language.chars().map(escape).collect()
}

/// `words ||| tokens of the translation`, a line for each utterance.
pub fn format_bitext(utterances: &[Utterance]) -> String {
    let mut text = String::new();
    for Utterance { words, translation, .. } in utterances {
        let tokens = tokenize(translation).into_iter().map(|token| &translation[token]);
        text.extend(Itertools::intersperse(
            words.iter().map(String::as_str).chain(["|||"]).chain(tokens),
            " ",
        ));
        text.push('\n');
    }
    composed(text)
}

/// The number of tokens on each side of an utterance's line.
pub fn count_tokens(utterance: &Utterance) -> [usize; 2] {
    [utterance.words.len(), tokenize(&utterance.translation).len()]
}

/// For each seed token, the first word that is linked to it. One guess a token is all that
/// Lacuna's own aligner gets, too.
pub fn find_linked_words(
    utterances: &[Utterance],
    seeds: &[SeedToken],
    links: &OutsideLinks,
) -> Vec<Option<WordIndex>> {
    let link_utterance = |seeds: &[SeedToken]| {
        let spans = tokenize(&utterances[seeds[0].utterance].translation);
        let links = &links[seeds[0].utterance];
        let find_first_word = |seed: &SeedToken| {
            let overlaps = |token: usize| {
                spans[token].start < seed.span.end && seed.span.start < spans[token].end
            };
            links
                .iter()
                .filter(|[_, token]| overlaps(*token))
                .map(|[word, _]| *word)
                .min()
                .map(WordIndex)
        };
        seeds.iter().map(find_first_word).collect_vec()
    };
    seeds.chunk_by(|a, b| a.utterance == b.utterance).flat_map(link_utterance).collect()
}
