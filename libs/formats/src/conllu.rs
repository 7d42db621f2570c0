//! The sentences of a CoNLL-U file, which may be a corpus or a tagger's reading of one.

use std::path::Path;

use itertools::Itertools;

use crate::{Result, SourceLocation};

/// The comments that every sentence has once.
const SENTENCE_KEYS: [&str; 2] = ["sent_id", "text"];

#[derive(Default)]
pub(crate) struct Sentence<'a> {
    pub line: usize,
    /// Each `# key = value`. A comment without `=` is a key with an empty value.
    pub comments: Vec<(&'a str, &'a str)>,
    pub tokens: Vec<Token<'a>>,
}

/// A token as it is written, which may hold several words.
pub(crate) struct Token<'a> {
    pub form: &'a str,
    pub words: Vec<Word<'a>>,
}

pub(crate) struct Word<'a> {
    pub lemma: &'a str,
    pub tag: &'a str,
    misc: &'a str,
}

impl<'a> Sentence<'a> {
    pub fn get_comment(&self, key: &str) -> Option<&'a str> {
        self.comments
            .iter()
            .find(|(found, _)| found.eq_ignore_ascii_case(key))
            .map(|(_, value)| *value)
    }
}

impl<'a> Word<'a> {
    pub fn get_misc_value(&self, key: &str) -> Option<&'a str> {
        self.misc.split('|').find_map(|entry| entry.strip_prefix(key)?.strip_prefix('='))
    }
}

/// A sentence ends where its word numbers start again, so that missing or doubled empty lines do
/// not matter. Comments of a sentence that has no token lines give a sentence without tokens.
pub(crate) fn parse_sentences<'a>(path: &Path, text: &'a str) -> Result<Vec<Sentence<'a>>> {
    let mut sentences = Vec::<Sentence>::new();
    // The comments since the last token, and how many of them precede an empty line.
    let mut pending = Sentence::default();
    let mut detached_count = 0;
    let mut last_word_number = usize::MAX;
    let mut range_end = 0;
    for (line_number, line) in (1..).zip(text.lines()) {
        if line.trim().is_empty() {
            detached_count = pending.comments.len();
        } else if let Some(comment) = line.trim_start().strip_prefix('#') {
            let (key, value) = comment.split_once('=').unwrap_or((comment, ""));
            let key = key.trim();
            let detached = &pending.comments[..detached_count];
            if SENTENCE_KEYS.contains(&key) && detached.iter().any(|(other, _)| *other == key) {
                let comments = pending.comments.split_off(std::mem::take(&mut detached_count));
                sentences.push(std::mem::take(&mut pending));
                pending.comments = comments;
            }
            pending.line = line_number;
            pending.comments.push((key, value.trim()));
        } else {
            let create_error = || {
                SourceLocation::line(path, line_number).error(
                    "this is not a line of CoNLL-U",
                    "Separate its ten fields with tabs, or start it with `#` if it is a comment.",
                )
            };
            let mut fields = line.split('\t').map(str::trim);
            let [id, form, lemma, tag] = fields.next_array().ok_or_else(create_error)?;
            // An empty node stands for something that was not said.
            if id.contains('.') {
                continue;
            }
            let (first, last) = id.split_once('-').unwrap_or((id, id));
            let (Ok(first), Ok(last)) = (first.parse::<usize>(), last.parse::<usize>()) else {
                return Err(create_error());
            };
            if first <= last_word_number
                || SENTENCE_KEYS.iter().any(|key| pending.get_comment(key).is_some())
            {
                sentences.push(Sentence { line: line_number, ..std::mem::take(&mut pending) });
                detached_count = 0;
                range_end = 0;
            }
            let tokens = &mut sentences.last_mut().expect("the first token starts one").tokens;
            let is_range = id.contains('-');
            if is_range || first > range_end || tokens.is_empty() {
                tokens.push(Token { form, words: Vec::new() });
            }
            if is_range {
                range_end = last;
                last_word_number = first.saturating_sub(1);
            } else {
                last_word_number = first;
                tokens.last_mut().expect("one was pushed").words.push(Word {
                    lemma: if lemma == "_" { form } else { lemma },
                    tag,
                    misc: fields.nth(5).unwrap_or_default(),
                });
            }
        }
    }
    if SENTENCE_KEYS.iter().any(|key| pending.get_comment(key).is_some()) {
        sentences.push(pending);
    }
    Ok(sentences)
}
