//! `target ||| English`, one utterance a line. An utterance's name is its line's number.

use super::ledger::{Outcome, ParsedFile, UnusedReason};
use super::model::{Analysis, File};
use super::table::is_known_column;
use crate::{Result, SourceLocation};

pub(super) const DIVIDER: &str = "|||";

pub(super) fn read(file: &File, text: &str, known_columns: &[&str]) -> Result<ParsedFile> {
    let title_line_count = text.lines().take_while(|line| !line.contains(DIVIDER)).count();
    let read_line = |(line_number, line): (usize, &str)| {
        let (target, translation) = line.split_once(DIVIDER).unwrap_or((line, ""));
        if translation.contains(DIVIDER) {
            return Err(SourceLocation::line(&file.source.path, line_number).error(
                "the line has `|||` twice",
                "Write it once, between the utterance and its translation.",
            ));
        }
        let is_header = [target, translation].iter().all(|it| is_known_column(it, known_columns));
        if is_header || line_number <= title_line_count {
            return Ok(Outcome::Unused(UnusedReason::Header));
        }
        let analysis = Analysis::from_text(target, Vec::new());
        let id = line_number.to_string();
        Ok(Outcome::Used(file.create_line(line_number, id, "", analysis, translation.trim())))
    };
    let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
    ParsedFile::from_records(lines, read_line)
}
