//! Accounting for every record of a file: each is part of a [`Line`], or is counted with a reason.
//!
//! A reader must return a [`ParsedFile`], and the only ways to construct one visit every record.

use std::fmt;

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::model::Line;
use super::tiers::AbsentTier;
use crate::Result;

/// Why a record is part of no utterance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnusedReason {
    Empty,
    Pause,
    Header,
    OtherTier,
    OtherMarker,
    OtherTranslation,
    OutsideUtterance,
    OtherLanguage,
    OtherFile,
}

impl UnusedReason {
    fn get_description(self) -> &'static str {
        match self {
            Self::Empty => "empty annotations or fields",
            Self::Pause => "pauses and missing values",
            Self::Header => "header lines",
            Self::OtherTier => "annotations in other tiers",
            Self::OtherMarker => "fields with other markers",
            Self::OtherTranslation => "translations into other languages",
            Self::OutsideUtterance => "records that belong to no utterance",
            Self::OtherLanguage => "utterances of other languages",
            Self::OtherFile => "other files",
        }
    }
}

/// For each reason, the record count and the names of the tiers, markers or files concerned.
#[derive(Clone, Debug, Default)]
pub struct UnusedRecords(IndexMap<UnusedReason, (usize, IndexSet<String>)>);

impl UnusedRecords {
    /// `name` may be empty.
    pub fn add_record(&mut self, reason: UnusedReason, name: &str) {
        let (count, names) = self.0.entry(reason).or_default();
        *count += 1;
        if !name.is_empty() && !names.contains(name) {
            names.insert(name.to_owned());
        }
    }

    pub fn merge(&mut self, other: &Self) {
        for (&reason, (other_count, other_names)) in &other.0 {
            let (count, names) = self.0.entry(reason).or_default();
            *count += other_count;
            names.extend(other_names.iter().cloned());
        }
    }

    pub fn get_count(&self, reason: UnusedReason) -> usize {
        self.0.get(&reason).map_or(0, |(count, _)| *count)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl fmt::Display for UnusedRecords {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MAX_NAME_COUNT: usize = 12;
        let entries = self.0.iter().map(|(reason, (count, names))| {
            let entry = format!("{}: {count}", reason.get_description());
            let listed = names.iter().take(MAX_NAME_COUNT).map(|name| format!("`{name:.40}`"));
            let mut listed = listed.chain((names.len() > MAX_NAME_COUNT).then(|| "…".to_owned()));
            if names.is_empty() { entry } else { format!("{entry} ({})", listed.join(", ")) }
        });
        write!(formatter, "{}", entries.format("; "))
    }
}

pub struct ParsedFile {
    pub lines: Vec<Line>,
    unused: UnusedRecords,
    /// Optional tiers that the sweep names and that this file lacks.
    pub absent_tiers: Vec<AbsentTier>,
}

/// What becomes of one record, in a format that has one record for each utterance.
#[expect(clippy::large_enum_variant, reason = "nearly every record is a line, and none is stored")]
pub(super) enum Outcome {
    Used(Line),
    Unused(UnusedReason),
}

impl ParsedFile {
    fn new(lines: Vec<Line>, unused: UnusedRecords) -> Self {
        Self { lines, unused, absent_tiers: Vec::new() }
    }

    pub(super) fn from_records<R>(
        records: impl IntoIterator<Item = R>,
        mut read_record: impl FnMut(R) -> Result<Outcome>,
    ) -> Result<Self> {
        let mut parsed = Self::new(Vec::new(), UnusedRecords::default());
        for record in records {
            match read_record(record)? {
                Outcome::Used(line) => parsed.lines.push(line),
                Outcome::Unused(reason) => parsed.unused.add_record(reason, ""),
            }
        }
        Ok(parsed)
    }

    pub fn get_unused(&self) -> &UnusedRecords {
        &self.unused
    }

    /// `name` is that of the record's tier or language.
    pub fn count_unused(&mut self, reason: UnusedReason, name: &str) {
        self.unused.add_record(reason, name);
    }

    pub(super) fn with_absent_tiers(self, absent_tiers: Vec<AbsentTier>) -> Self {
        Self { absent_tiers, ..self }
    }

    /// For formats whose programs let two utterances have one label. The second becomes `label#2`.
    pub(super) fn with_distinct_ids(mut self) -> Self {
        let mut counts = FxHashMap::<_, usize>::default();
        for line in &mut self.lines {
            let key = (line.language.clone(), line.utterance.id.clone());
            let count = counts.entry(key).or_default();
            *count += 1;
            line.utterance.id.extend((*count > 1).then(|| format!("#{count}")));
        }
        self
    }
}

/// Which records are part of a line, in a format that has several records for each utterance.
pub(super) struct Ledger {
    is_used: Vec<bool>,
}

impl Ledger {
    pub fn new(record_count: usize) -> Self {
        Self { is_used: vec![false; record_count] }
    }

    pub fn mark_used(&mut self, record_index: usize) {
        self.is_used[record_index] = true;
    }

    /// `explain_record` gives the reason and the tier's name for each record that was not marked.
    pub fn close<'a>(
        self,
        lines: Vec<Line>,
        explain_record: impl Fn(usize) -> (UnusedReason, &'a str),
    ) -> ParsedFile {
        let mut unused = UnusedRecords::default();
        for record_index in self.is_used.iter().positions(|is_used| !is_used) {
            let (reason, name) = explain_record(record_index);
            unused.add_record(reason, name);
        }
        ParsedFile::new(lines, unused)
    }
}
