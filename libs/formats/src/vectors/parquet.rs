//! Vectors in Parquet, as pandas, Polars and R's arrow write them.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use itertools::Itertools;
use ndarray::{ArrayView2, Axis};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{ByteArray, ByteArrayType, DataType, FloatType};
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use super::collector::VectorCollector;
use crate::table::WriteError;
use crate::{InputError, Result, SkipReason, SourceLocation};

const SCHEMA: &str = "message schema {
    required binary word (STRING);
    required group vector (LIST) { repeated group list { required float element; } }
}";
const BATCH_ROWS: usize = 4096;
const HINT: &str = "Give Parquet with a text column `word` and a column `vector` of lists of 32-bit or 64-bit floats.";

pub fn write(
    output: impl Write + Send,
    words: &[&str],
    vectors: ArrayView2<f32>,
) -> Result<(), WriteError> {
    let settings = WriterProperties::builder().set_dictionary_enabled(false);
    let settings = settings.set_statistics_enabled(EnabledStatistics::None).build();
    let mut file =
        SerializedFileWriter::new(output, parse_message_type(SCHEMA)?.into(), settings.into())?;
    for (words, vectors) in
        words.chunks(BATCH_ROWS).zip(vectors.axis_chunks_iter(Axis(0), BATCH_ROWS))
    {
        let mut group = file.next_row_group()?;
        let mut column = group.next_column()?.expect("the schema has `word`");
        let words = words.iter().copied().map(ByteArray::from).collect_vec();
        column.typed::<ByteArrayType>().write_batch(&words, None, None)?;
        column.close()?;

        let mut column = group.next_column()?.expect("the schema has `vector`");
        let present = vec![1; vectors.ncols()];
        let continues = (0..vectors.ncols()).map(|index| i16::from(index > 0)).collect_vec();
        for vector in vectors.rows() {
            column.typed::<FloatType>().write_batch(
                &vector.to_vec(),
                Some(&present),
                Some(&continues),
            )?;
        }
        column.close()?;
        group.close()?;
    }
    Ok(file.close().map(drop)?)
}

pub(super) fn read(path: &Path, collector: &mut VectorCollector) -> Result<()> {
    let error = |message: String| SourceLocation::file(path).error(message, HINT);
    let damaged = |cause: ParquetError| error(format!("cannot be read ({cause})"));
    let file = File::open(path).map_err(|cause| InputError::unreadable(path, cause))?;
    let file = SerializedFileReader::new(file).map_err(damaged)?;
    let columns = file.metadata().file_metadata().schema_descr().columns();
    let names =
        columns.iter().map(|column| column.path().parts()[0].trim().to_lowercase()).collect_vec();
    let position = |name: &str, nesting: i16| match names.iter().position(|found| found == name) {
        Some(index) if columns[index].max_rep_level() == nesting => {
            Ok((index, columns[index].max_def_level()))
        }
        Some(_) => Err(error(format!("the column `{name}` has the wrong type"))),
        None => Err(error(format!(
            "there is no column `{name}`; the file has {}",
            names.iter().take(12).join(", ")
        ))),
    };
    let ((word, word_depth), (vector, vector_depth)) =
        (position("word", 0)?, position("vector", 1)?);

    for group in 0..file.num_row_groups() {
        let group = file.get_row_group(group).map_err(damaged)?;
        let ColumnReader::ByteArrayColumnReader(mut words) =
            group.get_column_reader(word).map_err(damaged)?
        else {
            return Err(error("the column `word` is not text".into()));
        };
        let mut vectors = group.get_column_reader(vector).map_err(damaged)?;
        loop {
            let words = next_rows(&mut words, word_depth, |word| Some(word.clone()), None)
                .map_err(damaged)?;
            if words.is_empty() {
                break;
            }
            // A null becomes NaN, which the check of every vector then reports with its word.
            let vectors = match &mut vectors {
                ColumnReader::FloatColumnReader(reader) => {
                    next_rows(reader, vector_depth, |&x| x, f32::NAN)
                }
                ColumnReader::DoubleColumnReader(reader) => {
                    next_rows(reader, vector_depth, |&x| x as f32, f32::NAN)
                }
                _ => return Err(error("the column `vector` does not hold floats".into())),
            };
            for (word, vector) in words.iter().zip(vectors.map_err(damaged)?) {
                match &word[..] {
                    [Some(word)] => collector
                        .add_record(word.as_utf8().map_err(damaged)?, || Ok(vector.clone()))?,
                    _ => collector.counts.skip(SkipReason::NoWord, None),
                }
            }
        }
    }
    Ok(())
}

/// The next batch of rows, each as its list of values. Parquet keeps only the values that are
/// present, with two levels for each slot: is it defined `depth` deep, and does it continue a list.
fn next_rows<T: DataType, V: Clone>(
    reader: &mut ColumnReaderImpl<T>,
    depth: i16,
    convert: impl Fn(&T::T) -> V,
    null: V,
) -> Result<Vec<Vec<V>>, ParquetError> {
    let mut defined = Vec::new();
    let mut continues = Vec::new();
    let mut values = Vec::new();
    let (_, _, slots) =
        reader.read_records(BATCH_ROWS, Some(&mut defined), Some(&mut continues), &mut values)?;
    defined.resize(slots, depth);
    continues.resize(slots, 0);
    let mut defined = defined.into_iter();
    let mut values = values.iter().map(convert);
    let mut next = |_| {
        defined
            .next()
            .filter(|&level| level == depth)
            .and_then(|_| values.next())
            .unwrap_or(null.clone())
    };
    Ok(continues
        .chunk_by(|_, &level| level > 0)
        .map(|row| row.iter().map(&mut next).collect())
        .collect())
}
