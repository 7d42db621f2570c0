//! Chooses the record of a vector file that each listed word gets.

use std::path::Path;

use indexmap::IndexMap;
use itertools::Itertools;
use ndarray::{Array2, ArrayView1};
use rustc_hash::FxHashMap;

use crate::words::WordList;
use crate::{RecordCounts, Result, SkipReason, SourceLocation, text};

pub(super) struct VectorCollector<'a> {
    /// Each word, with its list and its line there.
    words: IndexMap<&'a str, (&'a Path, usize)>,
    /// word2vec writes a phrase with underscores, which serves where the phrase itself is absent.
    underscored: FxHashMap<String, usize>,
    vectors: Vec<Option<(SpellingMatch, Vec<f32>)>>,
    pub counts: RecordCounts,
}

/// How a record's word differs from a listed word, from the largest difference to none. fastText
/// has separate, rare tokens for a word with a no-break space or a direction mark attached.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum SpellingMatch {
    InvisibleCharacters,
    Underscores,
    Composition,
    Exact,
}

impl<'a> VectorCollector<'a> {
    pub fn new(lists: &[&'a WordList]) -> Self {
        let words = lists.iter().flat_map(|list| {
            list.entries
                .iter()
                .map(|(word, entry)| (word.as_str(), (list.path.as_path(), entry.line)))
        });
        let words: IndexMap<_, _> = words.collect();
        let phrases = words.keys().enumerate().filter(|(_, word)| word.contains(' '));
        let underscored = phrases.map(|(row, phrase)| (phrase.replace(' ', "_"), row)).collect();
        Self {
            underscored,
            vectors: vec![None; words.len()],
            words,
            counts: RecordCounts::default(),
        }
    }

    /// Calls `parse_vector` only if this is the best record so far for a listed word.
    pub fn add_record(
        &mut self,
        spelling: &str,
        parse_vector: impl Fn() -> Result<Vec<f32>>,
    ) -> Result<()> {
        let word = text::tidy(spelling);
        let direct = self.words.get_index_of(word.as_str()).map(|row| (row, false));
        let underscored = self.underscored.get(&word).map(|&row| (row, true));
        let mut skip_reason = Some(SkipReason::Unlisted);
        for (row, has_underscores) in direct.into_iter().chain(underscored) {
            let quality = match has_underscores {
                _ if text::composed(spelling.to_owned()) != word => {
                    SpellingMatch::InvisibleCharacters
                }
                true => SpellingMatch::Underscores,
                false if spelling != word => SpellingMatch::Composition,
                false => SpellingMatch::Exact,
            };
            let previous = self.vectors[row].as_ref().map(|(quality, _)| *quality);
            // Of two records for a word, one is the duplicate whichever is kept.
            skip_reason = skip_reason.and(previous.map(|_| SkipReason::Duplicate));
            if previous < Some(quality) {
                self.vectors[row] = Some((quality, parse_vector()?));
            }
        }
        self.counts.add(skip_reason, None);
        Ok(())
    }

    pub fn count_inexact_matches(&self) -> usize {
        self.vectors
            .iter()
            .flatten()
            .filter(|(quality, _)| *quality != SpellingMatch::Exact)
            .count()
    }

    pub fn build_matrix(&self, path: &Path) -> Result<Array2<f32>> {
        self.require_all_words(path)?;
        let vectors = self.vectors.iter().flatten().map(|(_, vector)| vector).collect_vec();
        let mut matrix = Array2::zeros((vectors.len(), vectors[0].len()));
        for ((mut row, vector), word) in
            matrix.rows_mut().into_iter().zip(vectors).zip(self.words.keys())
        {
            if vector.len() != row.len() {
                let message = format!(
                    "`{word}` has {} numbers, and the list's first word has {}",
                    vector.len(),
                    row.len()
                );
                return Err(SourceLocation::file(path)
                    .error(message, "Give every word a vector of the same length."));
            }
            row.assign(&ArrayView1::from(vector));
        }
        Ok(matrix)
    }

    fn require_all_words(&self, path: &Path) -> Result<()> {
        let entries = self.words.iter().zip(&self.vectors);
        let missing =
            entries.filter(|(_, vector)| vector.is_none()).map(|(entry, _)| entry).collect_vec();
        let [(word, (list, line)), others @ ..] = &missing[..] else { return Ok(()) };
        let mut message = format!("`{word}` lacks a vector in {}", path.display());
        if !others.is_empty() {
            let examples = others.iter().take(5).map(|(word, _)| format!("`{word}`")).join(", ");
            message += &format!(", and so do {} more, such as {examples}", others.len());
        }
        let mut hint =
            "Add the vectors, or remove the words from the list and the translations.".to_owned();
        if let count @ 1.. = self.counts.count_skipped(SkipReason::NotUtf8) {
            hint += &format!(
                " The word is not UTF-8 in {count} of that file's rows; if it has another encoding, save it as UTF-8."
            );
        }
        Err(SourceLocation::line(list, *line).error(message, hint))
    }
}
