//! Result tables, written as CSV and Parquet in one pass over the rows, with all text in NFC.

use std::borrow::Cow;
use std::fmt::Write as _;
use std::io::Write;
use std::sync::Arc;

use itertools::Itertools;
use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::column::writer::ColumnWriter;
use parquet::data_type::ByteArray;
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;

use crate::text::{looks_like_formula, to_nfc};

/// No more rows than this are held at once.
const GROUP_ROWS: usize = 1 << 17;

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error("cannot write CSV: {0}")]
    Csv(#[from] csv::Error),
    #[error("cannot write Parquet: {0}")]
    Parquet(#[from] ParquetError),
    #[error("cannot write the workbook: {0}")]
    Workbook(Box<rust_xlsxwriter::XlsxError>),
}

/// The columns of a table whose rows are `R`, which is a reference or a small tuple of them.
pub struct Table<'a, R> {
    columns: Vec<Column<'a, R>>,
}

struct Column<'a, R> {
    name: &'static str,
    kind: Physical,
    cell: Box<dyn Fn(R) -> Cell<'a> + 'a>,
}

pub enum Cell<'a> {
    Empty,
    Text(Cow<'a, str>),
    Real(f64),
    Integer(i64),
    Flag(bool),
}

/// What can stand in a cell.
pub trait Value<'a> {
    const KIND: Physical;
    fn cell(self) -> Cell<'a>;
}

macro_rules! values {
    ($($type:ty: $kind:ident, $cell:expr;)*) => {$(
        impl<'a> Value<'a> for $type {
            const KIND: Physical = Physical::$kind;
            fn cell(self) -> Cell<'a> {
                $cell(self)
            }
        }
    )*};
}

values! {
    &'a str: BYTE_ARRAY, |text: &'a str| Cell::Text(text.into());
    String: BYTE_ARRAY, |text: String| Cell::Text(text.into());
    &'a String: BYTE_ARRAY, |text: &'a String| Cell::Text(text.into());
    f64: DOUBLE, Cell::Real;
    usize: INT64, |count| Cell::Integer(count as i64);
    bool: BOOLEAN, Cell::Flag;
}

impl<'a, V: Value<'a>> Value<'a> for Option<V> {
    const KIND: Physical = V::KIND;
    fn cell(self) -> Cell<'a> {
        self.map_or(Cell::Empty, V::cell)
    }
}

impl<R> Default for Table<'_, R> {
    fn default() -> Self {
        Self { columns: Vec::new() }
    }
}

impl<'a, R: Copy> Table<'a, R> {
    pub fn column<V: Value<'a>>(mut self, name: &'static str, value: impl Fn(R) -> V + 'a) -> Self {
        self.columns.push(Column {
            name,
            kind: V::KIND,
            cell: Box::new(move |row| value(row).cell()),
        });
        self
    }

    pub fn write_csv(
        &self,
        rows: impl IntoIterator<Item = R>,
        output: impl Write + Send,
    ) -> Result<(), WriteError> {
        let mut writer = self.writer(output, std::io::sink())?;
        writer.write(self, rows)?;
        writer.finish().map(drop)
    }

    pub fn writer<C: Write, P: Write + Send>(
        &self,
        csv: C,
        parquet: P,
    ) -> Result<TableWriter<C, P>, WriteError> {
        let mut csv = csv::Writer::from_writer(csv);
        csv.write_record(self.columns.iter().map(|column| column.name))?;
        let fields = self.columns.iter().map(|column| {
            let logical = (column.kind == Physical::BYTE_ARRAY).then_some(LogicalType::String);
            let field =
                Type::primitive_type_builder(column.name, column.kind).with_logical_type(logical);
            field.with_repetition(Repetition::OPTIONAL).build().map(Arc::new)
        });
        let schema =
            Type::group_type_builder("schema").with_fields(fields.try_collect()?).build()?;
        let settings = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        Ok(TableWriter {
            csv,
            parquet: SerializedFileWriter::new(parquet, schema.into(), settings.into())?,
        })
    }
}

pub struct TableWriter<C: Write, P: Write + Send> {
    csv: csv::Writer<C>,
    parquet: SerializedFileWriter<P>,
}

impl<C: Write + Send, P: Write + Send> TableWriter<C, P> {
    /// Appends rows. `table` must have the columns that this writer was made with.
    pub fn write<'a, R: Copy>(
        &mut self,
        table: &Table<'a, R>,
        rows: impl IntoIterator<Item = R>,
    ) -> Result<(), WriteError> {
        for group in &rows.into_iter().chunks(GROUP_ROWS) {
            let group = group.collect_vec();
            let cells =
                |column: &Column<'a, R>| group.iter().map(|&row| (column.cell)(row)).collect_vec();
            let columns = table.columns.iter().map(cells).collect_vec();
            let (csv, parquet) = rayon::join(
                || write_records(&mut self.csv, &columns),
                || write_row_group(&mut self.parquet, &columns),
            );
            csv?;
            parquet?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<(C, P), WriteError> {
        let csv = self.csv.into_inner().map_err(|error| csv::Error::from(error.into_error()))?;
        Ok((csv, self.parquet.into_inner()?))
    }
}

fn write_records(csv: &mut csv::Writer<impl Write>, columns: &[Vec<Cell>]) -> csv::Result<()> {
    let mut field = String::new();
    for row in 0..columns[0].len() {
        for column in columns {
            field.clear();
            spell(&column[row], &mut field);
            csv.write_field(&field)?;
        }
        csv.write_record(None::<&[u8]>)?;
    }
    Ok(())
}

fn write_row_group(
    parquet: &mut SerializedFileWriter<impl Write + Send>,
    columns: &[Vec<Cell>],
) -> Result<(), ParquetError> {
    let mut writer = parquet.next_row_group()?;
    for cells in columns {
        let mut output = writer.next_column()?.expect("the schema has these columns");
        write_column(output.untyped(), cells)?;
        output.close()?;
    }
    writer.close().map(drop)
}

/// A cell as CSV has it: six significant digits, and no text that a spreadsheet would run.
fn spell(cell: &Cell, field: &mut String) {
    let written = match *cell {
        Cell::Empty => Ok(()),
        Cell::Text(ref text) if looks_like_formula(text) => write!(field, "'{}", to_nfc(text)),
        Cell::Text(ref text) => field.write_str(&to_nfc(text)),
        Cell::Integer(value) => write!(field, "{value}"),
        Cell::Flag(value) => field.write_str(if value { "True" } else { "False" }),
        Cell::Real(value) => match format!("{value:.5e}").parse::<f64>().unwrap_or(value) {
            rounded if rounded != 0.0 && rounded.abs() < 1e-4 => write!(field, "{rounded:e}"),
            rounded => write!(field, "{rounded}"),
        },
    };
    written.expect("a string takes any text");
}

fn write_column(writer: &mut ColumnWriter, cells: &[Cell]) -> Result<usize, ParquetError> {
    let present = cells.iter().map(|cell| i16::from(!matches!(cell, Cell::Empty))).collect_vec();
    macro_rules! write_all {
        ($writer:ident, $variant:ident, $convert:expr) => {{
            let values = cells.iter().filter_map(|cell| match cell {
                Cell::$variant(value) => Some($convert(value)),
                _ => None,
            });
            $writer.write_batch(&values.collect_vec(), Some(&present), None)
        }};
    }
    match writer {
        ColumnWriter::ByteArrayColumnWriter(writer) => {
            write_all!(writer, Text, |text: &str| ByteArray::from(&*to_nfc(text)))
        }
        ColumnWriter::DoubleColumnWriter(writer) => write_all!(writer, Real, Clone::clone),
        ColumnWriter::Int64ColumnWriter(writer) => write_all!(writer, Integer, Clone::clone),
        ColumnWriter::BoolColumnWriter(writer) => write_all!(writer, Flag, Clone::clone),
        _ => unreachable!("no `Value` has another kind"),
    }
}
