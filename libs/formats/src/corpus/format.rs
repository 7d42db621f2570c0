//! Which reader a file needs. The content decides, since Toolbox files and FLEx exports come under
//! any name.

use itertools::Itertools;

use super::ledger::ParsedFile;
use super::model::File;
use super::{bitext, elan, flex, table, toolbox, treebank};
use crate::sheet::{Sheet, WORKBOOKS};
use crate::xml::Element;
use crate::{InputError, Result, SourceLocation};

const SAMPLE_LINE_COUNT: usize = 20;
const SEPARATORS: [char; 4] = [',', '\t', ';', '|'];

pub(super) fn read_by_content(file: &File) -> Result<ParsedFile> {
    let path = &file.source.path;
    let known_columns = table::list_known_columns(file);
    if file.source.has_extension(&WORKBOOKS) {
        return table::read(file, &Sheet::read(&file.source, &known_columns)?);
    }
    let text = file.source.text()?;
    let sample =
        text.lines().filter(|line| !line.trim().is_empty()).take(SAMPLE_LINE_COUNT).collect_vec();
    let has_header = sample.iter().any(|line| is_header(line, &known_columns));
    if is_xml(&text) {
        read_xml(file, &text)
    } else if toolbox::is_toolbox(&sample) {
        toolbox::read(file, &text)
    } else if treebank::is_treebank(&text) || file.source.has_extension(&["conllu"]) {
        treebank::read(file, &text)
    } else if !has_header && sample.iter().any(|line| line.contains(bitext::DIVIDER)) {
        bitext::read(file, &text, &known_columns)
    } else {
        let parsed =
            Sheet::parse(path, &text, &known_columns).and_then(|it| table::read(file, &it));
        parsed.map_err(|error| if has_header { error } else { explain_error(file, &sample, error) })
    }
}

/// Whether two cells name known columns. A table that is separated by bars has a bitext's divider
/// wherever two cells in a row are empty, but its header has none.
fn is_header(line: &str, known_columns: &[&str]) -> bool {
    let cells = line.split(SEPARATORS).filter(|cell| table::is_known_column(cell, known_columns));
    !line.contains(bitext::DIVIDER) && cells.count() >= 2
}

fn is_xml(text: &str) -> bool {
    let text = text.trim();
    ["<?xml", "<ANNOTATION_DOCUMENT", "<document", "<!"].iter().any(|start| text.starts_with(start))
        || (text.starts_with('<') && text.ends_with('>') && !text.contains(bitext::DIVIDER))
}

fn read_xml(file: &File, text: &str) -> Result<ParsedFile> {
    let root = Element::parse(&file.source.path, text)?;
    let format = match root.name.as_str() {
        "ANNOTATION_DOCUMENT" => return elan::read(file, &root),
        "document" if root.all("interlinear-text").next().is_some() => {
            return flex::read(file, &root);
        }
        "TEXT" | "WORDLIST" => "Pangloss XML".to_owned(),
        "lift" => "a LIFT dictionary".to_owned(),
        other => format!("XML with the root `{other:.40}`"),
    };
    Err(SourceLocation::file(&file.source.path).error(
        format!("this is {format}, which Lacuna does not read as a corpus"),
        "Give an ELAN (.eaf) or FLEx (.flextext) file, or put the sentences in a spreadsheet with the columns `text` and `translation`.",
    ))
}

/// Replaces the table reader's `error` for a file that no setting could make readable.
fn explain_error(file: &File, sample: &[&str], error: InputError) -> InputError {
    const JOIN_HINT: &str = "If its translations are the lines of another file, join each pair of lines as `words ||| translation`, and name only the joined file in `corpora`.";
    let is_time = |cell: &&str| {
        cell.starts_with(|c: char| c.is_ascii_digit())
            && cell.chars().all(|c| c.is_ascii_digit() || ":.".contains(c))
    };
    let is_annotation = |line: &&str| {
        let cells = line.split('\t').collect_vec();
        !is_time(&cells[0])
            && cells.len() >= 4
            && cells.iter().copied().filter(is_time).count() >= 2
    };
    let is_separated = |separator: &char| {
        2 * sample.iter().filter(|line| line.contains(*separator)).count() > sample.len()
    };
    let location = SourceLocation::file(&file.source.path);
    if sample.is_empty() {
        error
    } else if sample.iter().all(is_annotation) {
        location.error(
            "this is ELAN's tab-delimited export, which Lacuna does not read",
            "Give the .eaf file that it was exported from.",
        )
    } else if !SEPARATORS.iter().any(is_separated) {
        location.error(
            "this is plain text with no translations beside it",
            format!("{JOIN_HINT} Move a file that is no corpus out of the folder."),
        )
    } else {
        let hint = format!("{} A table needs a header row. {JOIN_HINT}", error.hint);
        InputError { hint, ..error }
    }
}
