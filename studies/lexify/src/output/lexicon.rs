//! The commonest pairs of a seed and a lemma in all languages, which the report lists.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::align::corpus::AlignedCorpus;
use crate::indices::TokenIndex;

/// About 4 MB of the page.
const MAX_ENTRIES: usize = 12_000;
const EXAMPLE_COUNT: usize = 2;
const FORM_COUNT: usize = 4;
/// In words. An utterance about this long gives context and is still quick to read.
const PREFERRED_LENGTH: usize = 6;

/// The tokens of one seed that one language gave one lemma.
pub struct Entry<'a> {
    pub language: &'a str,
    pub seed: String,
    pub lemma: String,
    pub token_count: usize,
    pub forms: Vec<String>,
    /// Utterances with their translations.
    pub examples: Vec<(String, String)>,
}

#[derive(Default)]
pub struct Lexicon<'a> {
    pub entries: Vec<Entry<'a>>,
    /// Every entry with no more tokens than this was dropped.
    pub max_dropped_count: usize,
}

impl<'a> Lexicon<'a> {
    /// Those of a corpus's entries that may be kept, the commonest first.
    pub fn list_entries(&self, language: &'a str, corpus: &AlignedCorpus) -> Vec<Entry<'a>> {
        let mut groups = FxHashMap::<_, Vec<_>>::default();
        for token in corpus.list_token_indices() {
            if let Some(lemma) = corpus.get_lemma(token) {
                groups.entry((&corpus.get_token(token).seed, lemma)).or_default().push(token);
            }
        }
        let groups = groups.into_iter().filter(|(_, tokens)| tokens.len() > self.max_dropped_count);
        let create_entry = |((seed, lemma), tokens): ((&String, &str), Vec<TokenIndex>)| Entry {
            language,
            seed: seed.clone(),
            lemma: lemma.to_owned(),
            token_count: tokens.len(),
            forms: list_forms(corpus, &tokens),
            examples: list_examples(corpus, &tokens),
        };
        groups
            .sorted_unstable_by_key(|(_, tokens)| (Reverse(tokens.len()), tokens[0]))
            .map(create_entry)
            .collect()
    }

    pub fn add_entries(&mut self, entries: Vec<Entry<'a>>) {
        self.entries.extend(entries);
        let counts = self
            .entries
            .iter()
            .map(|entry| entry.token_count)
            .sorted_unstable_by_key(|&count| Reverse(count));
        if let Some(count) = counts.dropping(MAX_ENTRIES).next() {
            self.max_dropped_count = count;
            self.entries.retain(|entry| entry.token_count > count);
        }
    }
}

fn list_forms(corpus: &AlignedCorpus, tokens: &[TokenIndex]) -> Vec<String> {
    let forms = tokens
        .iter()
        .filter_map(|&token| corpus.get_linked_word(token))
        .sorted()
        .dedup_with_count();
    forms
        .sorted_by_key(|&(count, _)| Reverse(count))
        .take(FORM_COUNT)
        .map(|(_, form)| form.to_owned())
        .collect()
}

fn list_examples(corpus: &AlignedCorpus, tokens: &[TokenIndex]) -> Vec<(String, String)> {
    let get_rank = |&&token: &&TokenIndex| {
        (corpus.get_utterance(token).words.len().abs_diff(PREFERRED_LENGTH), token)
    };
    let utterances = tokens
        .iter()
        .k_smallest_by_key(EXAMPLE_COUNT, get_rank)
        .map(|&token| corpus.get_utterance(token));
    utterances.map(|utterance| (utterance.words.join(" "), utterance.translation.clone())).collect()
}
