//! The workbook in which speakers judge candidates for gaps, written and read back.

use std::collections::HashSet;

use itertools::Itertools;
use rust_xlsxwriter::{DataValidation, DocProperties, ExcelDateTime, Format, Workbook, XlsxError};
use serde::{Deserialize, Serialize};

use crate::sheet::Sheet;
use crate::table::WriteError;
use crate::words::cells;
use crate::{Result, Source, SourceLocation, text};

/// Each with its width in letters.
const COLUMNS: [(&str, u8); 7] = [
    ("word", 24),
    ("nearest", 60),
    ("verdict", 12),
    ("comment", 30),
    ("note", 36),
    ("source", 9),
    ("target", 9),
];
const VERDICT_COLUMN: u16 = 2;
const INSTRUCTIONS: [&str; 8] = [
    "Each row has a word of the source language, and the words of the target language that a model finds nearest.",
    "Choose a verdict in every row, from the top down. Some rows were drawn at random, so judge each on its own.",
    "A blank row is not read as \"not a gap\". Only a complete sheet gives an AUC and probabilities.",
    "gap: the target language has no single word for it.",
    "not a gap: the target language has a word for it, whether or not it is shown.",
    "loan: the target language has only a borrowed word for it.",
    "unsure: you cannot tell.",
    "Save the workbook, name it at the top of the sweep file as review = \"…/review.xlsx\", and run the sweep again.",
];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Verdict {
    Gap,
    NotAGap,
    Loan,
    Unsure,
}

impl Verdict {
    const ALL: [Self; 4] = [Self::Gap, Self::NotAGap, Self::Loan, Self::Unsure];

    pub fn name(self) -> &'static str {
        match self {
            Self::Gap => "gap",
            Self::NotAGap => "not a gap",
            Self::Loan => "loan",
            Self::Unsure => "unsure",
        }
    }

    /// Whether a loan closes a gap is the study's own question, so it is no label.
    pub fn is_gap(self) -> Option<bool> {
        matches!(self, Self::Gap | Self::NotAGap).then_some(self == Self::Gap)
    }
}

/// The candidates of one direction.
pub struct Page<'a> {
    pub source: &'a str,
    pub target: &'a str,
    pub questions: Vec<Question<'a>>,
}

pub struct Question<'a> {
    pub word: &'a str,
    pub nearest: String,
    pub note: String,
    /// One that was given before.
    pub verdict: Option<Verdict>,
}

/// `warnings` go on the first sheet. The instructions for a reviewer are omitted unless `is_reviewable`.
pub fn write(
    pages: &[Page],
    warnings: &[String],
    is_reviewable: bool,
) -> Result<Vec<u8>, WriteError> {
    let mut workbook = Workbook::new();
    // The same run gives the same bytes.
    let undated = DocProperties::new().set_creation_datetime(&ExcelDateTime::from_ymd(2000, 1, 1)?);
    workbook.set_properties(&undated);
    // As text, a cell stays what was typed when a speaker edits it.
    let text = Format::new().set_num_format("@");
    let bold = Format::new().set_bold();
    let verdicts = DataValidation::new().allow_list_strings(&Verdict::ALL.map(Verdict::name))?;
    if !warnings.is_empty() {
        let sheet = workbook.add_worksheet().set_name("Warning")?.set_column_width(0, 110)?;
        sheet.write_column_with_format(0, 0, warnings, &bold.clone().set_text_wrap())?;
    }
    let mut names = HashSet::new();
    for Page { source, target, questions } in pages {
        let sheet = workbook.add_worksheet();
        let name = format!("{source} to {target}");
        // Excel is strict about names. A sheet may keep its number, since each row names its languages.
        if names.insert(name.to_lowercase()) {
            sheet.set_name(name).ok();
        }
        for (column, (name, width)) in (0..).zip(COLUMNS) {
            sheet.set_column_width(column, width)?.set_column_format(column, &text)?;
            sheet.write_string_with_format(0, column, name, &bold)?;
        }
        for (row, Question { word, nearest, note, verdict }) in (1..).zip(questions) {
            let cells =
                [*word, nearest, verdict.map_or("", Verdict::name), "", note, source, target];
            sheet.write_row_with_format(row, 0, cells, &text)?;
        }
        let last = questions.len().max(1) as u32;
        sheet.add_data_validation(1, VERDICT_COLUMN, last, VERDICT_COLUMN, &verdicts)?;
        sheet.set_freeze_panes(1, 1)?;
    }
    if is_reviewable {
        let sheet = workbook.add_worksheet().set_name("Instructions")?;
        sheet.set_column_width(0, 110)?.write_column(0, 0, INSTRUCTIONS)?;
    }
    Ok(workbook.save_to_buffer()?)
}

impl From<XlsxError> for WriteError {
    fn from(cause: XlsxError) -> Self {
        Self::Workbook(cause.into())
    }
}

#[derive(Debug)]
pub struct Answer {
    pub source: String,
    pub target: String,
    pub word: String,
    pub verdict: Verdict,
    pub place: SourceLocation,
}

/// The rows that have a verdict, from every sheet of a workbook or from one saved as text.
pub fn read(source: &Source) -> Result<Vec<Answer>> {
    const NEEDED: [&str; 4] = ["word", "verdict", "source", "target"];
    let mut answers = Vec::new();
    for sheet in Sheet::read_all(source, &NEEDED)? {
        let columns: Vec<_> = NEEDED.iter().map(|name| sheet.column(name)).try_collect()?;
        for row in sheet.rows() {
            let place = sheet.get_location(row);
            let written = text::tidy(row.get(columns[1]));
            let Some(verdict) = verdict(&written, &place)? else { continue };
            let cell = |index: usize| {
                let message = format!("the row has a verdict but no `{}`", NEEDED[index]);
                cells::word(row.get(columns[index]), &place)?
                    .ok_or_else(|| place.clone().error(message, "Fill it in, or remove the row."))
            };
            let word = cell(0)?;
            let source = cell(2)?;
            let target = cell(3)?;
            answers.push(Answer { source, target, word, verdict, place });
        }
    }
    Ok(answers)
}

fn verdict(written: &str, place: &SourceLocation) -> Result<Option<Verdict>> {
    let plain = written.to_lowercase().replace(['_', '-'], " ");
    match Verdict::ALL.into_iter().find(|verdict| verdict.name() == plain) {
        None if !cells::is_missing(written) => Err(place.clone().error(
            format!("`{written:.40}` is not a verdict"),
            "Write gap, not a gap, loan or unsure, and put remarks in the column `comment`.",
        )),
        verdict => Ok(verdict),
    }
}
