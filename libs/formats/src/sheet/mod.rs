//! Tables as people save them: a workbook or text with any common separator, any letter case in
//! the header, a title above it, and empty rows anywhere.

mod delimited;
mod row;

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use self::delimited::{parse_rows, resolve_quotes};
pub(crate) use self::row::header_name;
pub use self::row::{Column, Row};
use crate::record_counts::{RecordCounts, SkipReason};
use crate::source::Source;
use crate::{Result, SourceLocation, workbook};

pub const WORKBOOKS: [&str; 2] = ["xlsx", "xlsm"];
const SEPARATORS: [u8; 4] = *b",\t;|";
/// The header is among this many of the first rows that are not empty.
const HEADER_DEPTH: usize = 20;

pub struct Sheet {
    path: PathBuf,
    header: Vec<String>,
    /// The rows that are not empty, of which the first `body` are the title and the header.
    rows: Vec<Row>,
    body: usize,
    /// Of the rows that were removed from `rows`.
    pub(crate) removed_counts: RecordCounts,
    /// Whether it is one of several sheets, and was chosen by its name.
    pub is_named: bool,
}

impl Sheet {
    /// The header is the first row that names the most of the `known` columns. Of a workbook's
    /// sheets this is the one that the source names, or else the one that is named like a known
    /// column, or else the one whose header fits best.
    pub fn read(source: &Source, known: &[&str]) -> Result<Self> {
        if !source.has_extension(&WORKBOOKS) {
            return Self::parse(&source.path, &source.text()?, known);
        }
        let known = known.iter().map(|name| header_name(name)).collect_vec();
        let mut sheets = workbook::read(source)?;
        let listed = sheets.iter().map(|(name, _)| format!("`{name}`")).join(", ");
        let is_several = sheets.len() > 1;
        let is_named = |name: &String| {
            source.sheet.as_ref().map_or(known.first() == Some(&header_name(name)), |requested| {
                header_name(requested) == header_name(name)
            })
        };
        sheets
            .retain(|(name, rows)| !rows.is_empty() && (source.sheet.is_none() || is_named(name)));
        let fit = |rows: &[Row]| {
            rows.iter().take(HEADER_DEPTH).map(|row| row.count_known_columns(&known)).max()
        };
        // A table of pairs is not on the sheet that is named for one of its languages.
        let rank =
            |(name, rows): &(String, Vec<Row>)| (is_named(name) && known.len() != 2, fit(rows));
        match <[_; 1]>::try_from(sheets.into_iter().max_set_by_key(rank)) {
            Ok([(name, rows)]) => Ok(Self {
                is_named: is_several && is_named(&name),
                ..Self::with_header(&source.path, rows, &known)?
            }),
            Err(_) => Err(SourceLocation::file(&source.path).error(
                format!("it is not clear which of the sheets {listed} is meant"),
                "Name one that has rows in the sweep, as in `sheet = \"Korean\"`.",
            )),
        }
    }

    /// Every sheet of a workbook that has two or more of the `known` columns, or else the file's one table.
    pub fn read_all(source: &Source, known: &[&str]) -> Result<Vec<Self>> {
        if !source.has_extension(&WORKBOOKS) {
            return Ok(vec![Self::read(source, known)?]);
        }
        let known = known.iter().map(|name| header_name(name)).collect_vec();
        let mut sheets = workbook::read(source)?;
        sheets.retain(|(_, rows)| {
            rows.iter().take(HEADER_DEPTH).any(|row| row.count_known_columns(&known) > 1)
        });
        if sheets.is_empty() {
            let message = format!("no sheet has the columns `{}`", known.join("`, `"));
            return Err(SourceLocation::file(&source.path)
                .error(message, "Put a header above the rows that names them."));
        }
        // Line numbers begin again on each sheet, so a message names the sheet too.
        let named = |name| PathBuf::from(format!("{} [{name}]", source.path.display()));
        sheets
            .into_iter()
            .map(|(name, rows)| Self::with_header(&named(name), rows, &known))
            .collect()
    }

    pub fn parse(path: &Path, text: &str, known: &[&str]) -> Result<Self> {
        let known = known.iter().map(|name| header_name(name)).collect_vec();
        let separator = choose_separator(text, &known);
        let rows = parse_rows(text, separator).collect_vec();
        let rows = match find_header_index(&rows, &known) {
            Some(header_index) => resolve_quotes(path, text, rows, separator, header_index)?,
            None => rows,
        };
        Self::with_header(path, rows, &known)
    }

    fn with_header(path: &Path, mut rows: Vec<Row>, known: &[String]) -> Result<Self> {
        let mut counts = RecordCounts::default();
        for row in rows.extract_if(.., |row| row.is_markup()) {
            counts.skip(SkipReason::Markup, row.line);
        }
        let header_index = find_header_index(&rows, known).ok_or_else(|| {
            SourceLocation::file(path).error("the file is empty", "Give it a header and rows.")
        })?;
        let header = rows[header_index].clone();
        let names = header.get_column_names();
        if let Some(name) = names.iter().filter(|name| known.contains(name)).duplicates().next() {
            return Err(SourceLocation::line(path, header.line).error(
                format!("two columns are named `{name}`"),
                "Rename or remove one of them.",
            ));
        }

        // Concatenated files repeat their header. In a single column, the same text may be a word.
        let has_several_columns = header.filled().count() > 1;
        let is_repeated_header = |row: &mut Row| has_several_columns && row.has_same_cells(&header);
        for row in rows.extract_if(header_index + 1.., is_repeated_header) {
            counts.skip(SkipReason::RepeatedHeader, row.line);
        }
        let body = header_index + 1;
        if header.has_padding() && header.count_known_columns(known) > 0 {
            rows[body..].iter_mut().for_each(Row::remove_padding);
        }
        let sheet = Self {
            path: path.to_owned(),
            header: names,
            rows,
            body,
            removed_counts: counts,
            is_named: false,
        };
        // With no known column there is no header to hold the rows against; `column` says so.
        let beyond = |row: &Row| {
            row.cells
                .iter()
                .skip(header.cells.len())
                .find(|cell| !cell.trim().is_empty())
                .map(str::to_owned)
        };
        match sheet
            .rows()
            .iter()
            .find_map(|row| Some((row, beyond(row)?)))
            .filter(|_| header.count_known_columns(known) > 0)
        {
            None => Ok(sheet),
            Some((row, extra)) => Err(sheet.get_location(row).error(
                format!("`{extra:.40}` stands beyond the header's {} columns", header.cells.len()),
                "Put quotation marks around text that holds the separator, or name the column.",
            )),
        }
    }

    pub fn rows(&self) -> &[Row] {
        &self.rows[self.body..]
    }

    /// The rows other than the header that `rows` omits, for a reader to add its own counts to.
    pub fn get_initial_counts(&self) -> RecordCounts {
        let mut counts = self.removed_counts.clone();
        for row in &self.rows[..self.body - 1] {
            counts.skip(SkipReason::AboveHeader, row.line);
        }
        counts
    }

    /// The column's name as the file spells it.
    pub(crate) fn get_label(&self, column: Column) -> &str {
        self.rows[self.body - 1].get(column).trim()
    }

    /// The header and what is above it, for a file that may turn out to have neither.
    pub(crate) fn top(&self) -> &[Row] {
        &self.rows[..self.body]
    }

    pub fn get_location(&self, row: &Row) -> SourceLocation {
        SourceLocation::line(&self.path, row.line)
    }

    pub(crate) fn locate_file(&self) -> SourceLocation {
        SourceLocation::file(&self.path)
    }

    pub fn find(&self, name: &str) -> Option<Column> {
        let name = header_name(name);
        self.header.iter().position(|found| *found == name).map(Column)
    }

    /// The first of these names that a column has.
    pub fn find_any(&self, names: &[&str]) -> Option<Column> {
        names.iter().find_map(|name| self.find(name))
    }

    pub(crate) fn columns(&self) -> impl Iterator<Item = (Column, &str)> {
        self.header.iter().enumerate().map(|(index, name)| (Column(index), name.as_str()))
    }

    pub fn column(&self, name: &str) -> Result<Column> {
        self.find(name).ok_or_else(|| {
            self.lacks(name, &format!("Put a header above the rows that names a column `{name}`."))
        })
    }

    pub fn lacks(&self, name: &str, hint: &str) -> crate::InputError {
        // With no column known, a title may have been taken for the header.
        let mut top = self.rows[self.body - 1..].iter().take(HEADER_DEPTH);
        let header = top.find(|row| row.filled().count() > 1).unwrap_or(&self.rows[self.body - 1]);
        let found =
            header.filled().take(20).map(|name| format!("`{:.40}`", name.trim())).join(", ");
        SourceLocation::file(&self.path)
            .error(format!("there is no column `{name}`; the header has {found}"), hint)
    }
}

/// The separator that gives the header the most `known` columns, and then the most cells.
fn choose_separator(text: &str, known: &[String]) -> u8 {
    let rank = |&separator: &u8| {
        let rows = parse_rows(text, separator).take(HEADER_DEPTH).collect_vec();
        let Some(header) = find_header_index(&rows, known).map(|index| &rows[index]) else {
            return (Reverse(0), usize::MAX, Reverse(0));
        };
        let known_count = header.count_known_columns(known);
        // With no header the median row decides, since one word may hold a bar, as a click.
        let cell_count = match known_count {
            0 => rows.iter().map(|row| row.cells.len()).sorted().nth(rows.len() / 2).unwrap_or(0),
            _ => header.cells.len(),
        };
        (Reverse(known_count), header.line, Reverse(cell_count))
    };
    SEPARATORS.into_iter().min_by_key(rank).expect("there are separators")
}

fn find_header_index(rows: &[Row], known: &[String]) -> Option<usize> {
    rows.iter()
        .take(HEADER_DEPTH)
        .position_min_by_key(|row| Reverse(row.count_known_columns(known)))
}
