//! The sheets of an xlsx workbook, as rows of text.

use std::io::Cursor;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};
use csv::StringRecord;

use crate::sheet::Row;
use crate::source::{MAX_BYTES, Source};
use crate::{Result, SourceLocation};

/// What stands for a cell that a spreadsheet has turned into a date.
pub const DATE: &str = "#DATE!";

/// Each visible worksheet's name, and its rows that are not empty.
pub(crate) fn read(source: &Source) -> Result<Vec<(String, Vec<Row>)>> {
    let error = |message: String| {
        SourceLocation::file(&source.path).error(message, "Save it again as .xlsx or as CSV UTF-8.")
    };
    let damaged = |cause: XlsxError| {
        error(format!("this is not an xlsx workbook that can be read ({cause})"))
    };
    let mut workbook = Xlsx::new(Cursor::new(source.bytes()?)).map_err(damaged)?;
    let visible = workbook.sheets_metadata().iter().filter(|sheet| {
        sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible
    });
    let mut sheets = Vec::new();
    let mut size = 0;
    for name in visible.map(|sheet| sheet.name.clone()).collect::<Vec<_>>() {
        // Cell by cell, since one stray cell in a far corner would make a dense range enormous.
        let mut cells = workbook.worksheet_cells_reader(&name).map_err(damaged)?;
        let mut rows = Vec::<Row>::new();
        while let Some(cell) = cells.next_cell().map_err(damaged)? {
            let (text, (line, column)) = (spelled(cell.get_value()), cell.get_position());
            if text.trim().is_empty() {
                continue;
            }
            if rows.last().is_none_or(|row| row.line != line as usize + 1) {
                rows.push(Row { line: line as usize + 1, cells: StringRecord::new() });
            }
            let row = &mut rows.last_mut().expect("there is a row now").cells;
            let skipped = (column as usize).saturating_sub(row.len());
            size += text.len() + size_of::<usize>() * (1 + skipped);
            if size as u64 > MAX_BYTES {
                return Err(error(format!(
                    "unpacked, the workbook is over the limit of {} MiB",
                    MAX_BYTES >> 20
                )));
            }
            row.extend(std::iter::repeat_n("", skipped).chain([text.as_str()]));
        }
        sheets.push((name, rows));
    }
    Ok(sheets)
}

fn spelled(cell: &DataRef) -> String {
    match cell {
        DataRef::String(text) => text.replace("\r\n", "\n"),
        DataRef::SharedString(text) => text.replace("\r\n", "\n"),
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => number.to_string(),
        DataRef::Bool(truth) => truth.to_string(),
        DataRef::DateTime(_) | DataRef::DateTimeIso(_) | DataRef::DurationIso(_) => DATE.to_owned(),
        DataRef::Error(error) => error.to_string(),
        DataRef::Empty => String::new(),
    }
}
