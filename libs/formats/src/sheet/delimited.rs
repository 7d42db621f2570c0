//! Rows of delimited text, and whether a quotation mark in it is syntax or part of a cell.
//!
//! Excel and pandas quote a TSV as RFC 4180 quotes a CSV, while most other programs write a TSV with
//! no quoting. A CSV parser accepts both without an error, so each record is checked against its text.

use std::path::Path;

use csv::StringRecord;
use itertools::Itertools;

use super::row::Row;
use crate::{Result, SourceLocation};

/// The rows that are not empty, with every quotation mark at the start of a cell read as syntax.
pub(super) fn parse_rows(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let mut builder = csv::ReaderBuilder::new();
    let reader =
        builder.delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    // Reading valid text from memory with rows of any length has no way to fail.
    let records = reader.into_records().map_while(|record| record.ok());
    records.filter(|cells| !cells.as_slice().trim().is_empty()).map(|cells| {
        // A record's position is that of the empty lines before it.
        let line = cells.position().map_or(1, |position| position.line() as usize);
        let rest = &text.as_bytes()[get_byte_offset(&cells)..];
        Row { line: line + rest.iter().take_while(|&&byte| byte == b'\n').count(), cells }
    })
}

fn get_byte_offset(cells: &StringRecord) -> usize {
    cells.position().map_or(0, |position| position.byte() as usize)
}

/// Corrects the `rows` that `parse_rows` gave for `text`, where a quotation mark was not syntax.
pub(super) fn resolve_quotes(
    path: &Path,
    text: &str,
    rows: Vec<Row>,
    separator: u8,
    header_index: usize,
) -> Result<Vec<Row>> {
    let offsets = rows.iter().map(|row| get_byte_offset(&row.cells)).chain([text.len()]);
    let spans = offsets
        .tuple_windows()
        .map(|(start, end)| text.get(start..end).unwrap_or_default().trim_start_matches('\n'))
        .collect_vec();
    let dialect = Dialect {
        separator,
        column_count: rows[header_index].cells.len(),
        has_padding: rows[header_index].has_padding(),
        may_be_unquoted: separator == b'\t' && !spans[header_index].starts_with('"'),
    };
    let mut resolved = Vec::with_capacity(rows.len());
    for (row, span) in rows.into_iter().zip(spans) {
        if !span.contains('"') {
            resolved.push(row);
        } else if row.cells.as_slice().contains('\n') {
            resolved.extend(dialect.resolve_multiline_record(path, row, span)?);
        } else {
            let line = span.lines().next().unwrap_or_default();
            resolved.push(Row { line: row.line, cells: dialect.resolve_line(row.cells, line) });
        }
    }
    Ok(resolved)
}

struct Dialect {
    separator: u8,
    /// Of the header.
    column_count: usize,
    /// Whether a space follows each separator.
    has_padding: bool,
    may_be_unquoted: bool,
}

impl Dialect {
    fn resolve_multiline_record(&self, path: &Path, row: Row, span: &str) -> Result<Vec<Row>> {
        let is_well_formed = self.is_well_formed(&row.cells, span);
        if is_well_formed && !self.has_rows_inside_cell(&row.cells) {
            return Ok(vec![row]);
        }
        let parse_line = |(index, line): (usize, &str)| {
            let cells = self.resolve_line(parse_rows(line, self.separator).next()?.cells, line);
            Some(Row { line: row.line + index, cells })
        };
        let lines = span.lines().enumerate().filter_map(parse_line).collect_vec();
        let are_lines_rows = lines.iter().all(|line| line.cells.len() == self.column_count);
        // In a quoted file, a record that is too wide has lost the mark at the end of a line.
        if are_lines_rows && (self.may_be_unquoted || row.cells.len() > self.column_count) {
            return Ok(lines);
        }
        let location = SourceLocation::line(path, row.line);
        if !is_well_formed {
            return Err(location.error(
                "a quotation mark opens a cell here and is never closed",
                "Close or remove it. Inside a quoted cell, write a quotation mark twice.",
            ));
        }
        let last_line = lines.last().map_or(row.line, |line| line.line);
        let count_cells = |line: &str| line.split(char::from(self.separator)).count();
        let mut cell_counts = span.lines().filter(|line| !line.trim().is_empty()).map(count_cells);
        // Some programs omit the tabs before a row's last empty cells.
        let min_cell_count = if self.may_be_unquoted { 2 } else { self.column_count };
        if cell_counts.all(|count| (min_cell_count..=self.column_count).contains(&count)) {
            return Err(location.error(
                format!(
                    "lines {} to {last_line} are either one row with a quoted cell, or a row each with a stray quotation mark",
                    row.line
                ),
                "If they are one row, replace the line breaks in that cell with spaces. Otherwise remove the quotation marks.",
            ));
        }
        Ok(vec![row])
    }

    /// Whether a cell holds both a line break and separators. In prose a space follows each comma.
    fn has_rows_inside_cell(&self, cells: &StringRecord) -> bool {
        cells.iter().filter(|cell| cell.contains('\n')).any(|cell| {
            cell.split(char::from(self.separator))
                .skip(1)
                .any(|part| self.separator == b'\t' || !part.starts_with([' ', '\n']))
        })
    }

    /// `parsed` is `line` as `parse_rows` reads it.
    fn resolve_line(&self, parsed: StringRecord, line: &str) -> StringRecord {
        let separator = char::from(self.separator);
        // The parser takes a quotation mark for syntax only directly after the separator.
        if self.has_padding
            && let Some(cells) = self.parse_well_formed(
                &line.replace(&format!("{separator} \""), &format!("{separator}\"")),
            )
        {
            return cells;
        }
        let fields = line.split(separator).collect_vec();
        let has_merged_cells = self.may_be_unquoted
            && parsed.len() < self.column_count
            && fields.len() == self.column_count;
        if !has_merged_cells && self.is_well_formed(&parsed, line) {
            return parsed;
        }
        // R's `write.table` escapes a quotation mark with a backslash.
        if line.contains("\\\"")
            && let Some(cells) = self.parse_well_formed(&line.replace("\\\"", "\"\""))
        {
            return cells;
        }
        let are_marks_paired = line.matches('"').count().is_multiple_of(2);
        if self.may_be_unquoted || are_marks_paired && fields.len() == parsed.len() {
            fields.into_iter().map(strip_quotes).collect()
        } else {
            parsed
        }
    }

    fn parse_well_formed(&self, line: &str) -> Option<StringRecord> {
        let cells = parse_rows(line, self.separator).next()?.cells;
        self.is_well_formed(&cells, line).then_some(cells)
    }

    /// Whether `span` starts with `cells`, each written either bare or quoted as in RFC 4180.
    fn is_well_formed(&self, cells: &StringRecord, span: &str) -> bool {
        let separator = char::from(self.separator);
        let consume_cell = |rest, cell: &str| {
            let rest: &str = rest;
            let rest = match rest.strip_prefix('"') {
                None => rest.strip_prefix(cell)?,
                // The parser appends to a cell any spaces after its closing mark.
                Some(quoted) => {
                    let content = cell.trim_end_matches(' ').replace('"', "\"\"");
                    let closing = quoted.strip_prefix(&content)?.trim_start_matches(' ');
                    closing.strip_prefix('"')?.trim_start_matches(' ')
                }
            };
            rest.strip_prefix([separator, '\n']).or(rest.is_empty().then_some(rest))
        };
        cells.iter().try_fold(span, consume_cell).is_some()
    }
}

/// The content of a field that is one quoted string, or else the whole field.
fn strip_quotes(field: &str) -> &str {
    let content = field.trim().strip_circumfix('"', '"');
    content.filter(|content| !content.contains('"')).unwrap_or(field)
}
