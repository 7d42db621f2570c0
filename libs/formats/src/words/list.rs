//! The words of one language, with what is known of each.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use crate::sheet::header_name;
use crate::{RecordCounts, Result, SkipReason, SourceLocation};

#[derive(Debug)]
pub struct WordList {
    pub path: PathBuf,
    /// By word, in the file's order.
    pub entries: IndexMap<String, Entry>,
    pub counts: RecordCounts,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry {
    /// The inflection that fits the frame, where it differs from the word.
    pub form: Option<String>,
    /// Its own frame, in place of its language's.
    pub frame: Option<String>,
    pub frequency: Option<f64>,
    /// Whether the word is a gap, by the code of the target language. The empty code is any.
    pub gaps: BTreeMap<String, bool>,
    pub line: usize,
}

impl Entry {
    /// Nothing if nobody has judged it.
    pub fn is_gap_in(&self, target: &str) -> Option<bool> {
        self.gaps.get(&header_name(target)).or(self.gaps.get("")).copied()
    }

    /// Takes in what a repeated row adds, unless it contradicts this one.
    fn absorb(&mut self, other: Self) -> bool {
        fn agrees<T: PartialEq + Clone>(known: &mut Option<T>, new: Option<T>) -> bool {
            new.is_none_or(|new| *known.get_or_insert(new.clone()) == new)
        }
        let gaps_agree = other
            .gaps
            .into_iter()
            .all(|(target, is_gap)| *self.gaps.entry(target).or_insert(is_gap) == is_gap);
        gaps_agree
            && agrees(&mut self.form, other.form)
            && agrees(&mut self.frame, other.frame)
            && agrees(&mut self.frequency, other.frequency)
    }
}

impl WordList {
    pub fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), entries: IndexMap::new(), counts: RecordCounts::default() }
    }

    pub fn words(&self) -> impl ExactSizeIterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    /// What stands in the frame for each word.
    pub fn forms(&self) -> impl ExactSizeIterator<Item = &str> {
        self.entries.iter().map(|(word, entry)| entry.form.as_deref().unwrap_or(word))
    }

    /// Adds the words of the row on `line`, and counts that row.
    pub(super) fn add_row(&mut self, entries: Vec<(String, Entry)>, line: usize) -> Result<()> {
        let previous_count = self.entries.len();
        let reason = if entries.is_empty() { SkipReason::NoWord } else { SkipReason::Duplicate };
        for (word, entry) in entries {
            self.add_word(word, entry, line)?;
        }
        self.counts.add((self.entries.len() == previous_count).then_some(reason), line);
        Ok(())
    }

    /// Returns the word's index. A word that is already listed gains what `new` adds.
    pub(super) fn add_word(&mut self, word: String, new: Entry, line: usize) -> Result<usize> {
        let slot = self.entries.entry(word.clone());
        let index = slot.index();
        let entry = slot.or_insert(Entry { line, ..Entry::default() });
        if entry.absorb(new) {
            return Ok(index);
        }
        Err(SourceLocation::line(&self.path, line).error(
            format!("`{word}` has another form, frame, gap or frequency on line {}", entry.line),
            "Keep one of the two rows.",
        ))
    }
}
