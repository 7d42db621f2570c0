//! How many of a file's records were used, and how many were skipped for each reason.

use std::collections::BTreeMap;
use std::fmt;

#[derive(Clone, Debug, Default)]
pub struct RecordCounts {
    pub used: usize,
    skipped: BTreeMap<SkipReason, SkippedRecords>,
}

#[derive(Clone, Copy, Debug)]
struct SkippedRecords {
    count: usize,
    first_line: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SkipReason {
    Markup,
    AboveHeader,
    RepeatedHeader,
    OtherLanguage,
    NoLanguage,
    Filtered,
    NotAdjective,
    NotAcceptable,
    NoWord,
    NoTranslation,
    Unlisted,
    Duplicate,
    NotUtf8,
}

impl SkipReason {
    fn get_description(self) -> &'static str {
        match self {
            Self::Markup => "of markup",
            Self::AboveHeader => "above the header",
            Self::RepeatedHeader => "repeating the header",
            Self::OtherLanguage => "of another language",
            Self::NoLanguage => "with no language",
            Self::Filtered => "excluded by `filter`",
            Self::NotAdjective => "of another part of speech",
            Self::NotAcceptable => "not acceptable in both frames",
            Self::NoWord => "with no word",
            Self::NoTranslation => "lacking one of the two words",
            Self::Unlisted => "of unlisted words",
            Self::Duplicate => "repeated",
            Self::NotUtf8 => "not in UTF-8",
        }
    }
}

impl RecordCounts {
    /// Counts a record, as used if there is no `skip_reason`.
    pub fn add(&mut self, skip_reason: Option<SkipReason>, line: impl Into<Option<usize>>) {
        match skip_reason {
            Some(reason) => self.skip(reason, line),
            None => self.used += 1,
        }
    }

    pub fn skip(&mut self, reason: SkipReason, line: impl Into<Option<usize>>) {
        let first = SkippedRecords { count: 0, first_line: line.into() };
        self.skipped.entry(reason).or_insert(first).count += 1;
    }

    pub fn count_skipped(&self, reason: SkipReason) -> usize {
        self.skipped.get(&reason).map_or(0, |skipped| skipped.count)
    }

    pub fn count_all(&self) -> usize {
        self.used + self.skipped.values().map(|skipped| skipped.count).sum::<usize>()
    }
}

/// As in `12 of 36 rows used; 24 of another language, first on line 3`.
impl fmt::Display for RecordCounts {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} of {} rows used", self.used, self.count_all())?;
        for (reason, SkippedRecords { count, first_line }) in &self.skipped {
            write!(formatter, "; {count} {}", reason.get_description())?;
            if let Some(line) = first_line {
                write!(formatter, ", {}on line {line}", if *count > 1 { "first " } else { "" })?;
            }
        }
        Ok(())
    }
}
