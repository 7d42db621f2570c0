//! word2vec text: a word and its numbers on each line, after an optional line of two counts.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::str::FromStr;

use encoding_rs_io::DecodeReaderBytesBuilder;
use itertools::Itertools;
use ndarray::ArrayView2;

use super::collector::VectorCollector;
use crate::binary_formats::reject_binary_format;
use crate::source::split_lines;
use crate::{InputError, Result, SkipReason, SourceLocation};

/// Room for a vector of 100,000 numbers.
const MAX_LINE_BYTES: u64 = 4 << 20;
const HINT: &str = "Give word2vec text (a word and its numbers on each line, with spaces between), \
    or Parquet in a file whose name ends in .parquet.";
const BINARY_HINT: &str = "Give the same vectors as text, which are often published beside it, or convert it with \
    gensim: KeyedVectors.load_word2vec_format(\"in.bin\", binary=True).save_word2vec_format(\"out.vec\")";
/// How much of the file's start is examined for a binary format.
const PREFIX_BYTES: u64 = 4096;

/// A phrase's spaces become underscores, as other readers of the format expect.
pub fn write(mut output: impl Write, words: &[&str], vectors: ArrayView2<f32>) -> io::Result<()> {
    writeln!(output, "{} {}", vectors.nrows(), vectors.ncols())?;
    let mut lines = words.iter().zip(vectors.rows());
    lines.try_for_each(|(word, vector)| {
        writeln!(output, "{} {}", word.replace(' ', "_"), vector.iter().format(" "))
    })
}

pub(super) fn read(path: &Path, collector: &mut VectorCollector) -> Result<()> {
    let unreadable = |cause| InputError::unreadable(path, cause);
    let file = File::open(path).map_err(unreadable)?;
    // Transcodes UTF-16 that has a byte order mark, and passes all other bytes through unchanged.
    let decoder = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
    let mut reader = BufReader::new(decoder);
    let mut bytes = Vec::new();
    (&mut reader).take(PREFIX_BYTES).read_to_end(&mut bytes).map_err(unreadable)?;
    reject_binary_format(path, &bytes)?;
    let has_control_bytes =
        bytes.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace());
    let mut reader = io::Cursor::new(std::mem::take(&mut bytes)).chain(reader);

    let mut parser = LineParser { path, line_number: 0, dimension: None, record_count: 0 };
    loop {
        bytes.clear();
        let length =
            (&mut reader).take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes).map_err(unreadable)?;
        match length as u64 {
            0 => return Ok(()),
            MAX_LINE_BYTES => {
                let message = format!("the line is over {} MiB", MAX_LINE_BYTES >> 20);
                return Err(SourceLocation::line(path, parser.line_number + 1).error(message, HINT));
            }
            _ => {}
        }
        match split_lines(&bytes).try_for_each(|line| parser.parse_line(line, collector)) {
            // The binary format has the same first line as the text format.
            Err(_) if has_control_bytes && parser.has_only_header() => {
                return Err(
                    SourceLocation::file(path).error("this is binary word2vec", BINARY_HINT)
                );
            }
            result => result?,
        }
    }
}

struct LineParser<'a> {
    path: &'a Path,
    line_number: usize,
    /// From the header, or else from the first record.
    dimension: Option<usize>,
    record_count: usize,
}

impl LineParser<'_> {
    fn has_only_header(&self) -> bool {
        self.dimension.is_some() && self.record_count == 0
    }

    fn parse_line(&mut self, line: &[u8], collector: &mut VectorCollector) -> Result<()> {
        self.line_number += 1;
        let fields =
            line.split(u8::is_ascii_whitespace).filter(|field| !field.is_empty()).collect_vec();
        if fields.is_empty() {
            return Ok(());
        }
        if let (None, [word_count, dimension]) = (self.dimension, &fields[..])
            && parse_field::<usize>(word_count).is_some()
            && let Some(dimension) = parse_field(dimension)
        {
            self.dimension = Some(dimension);
            return Ok(());
        }
        let is_number = |field: &&&[u8]| parse_field::<f32>(field).is_some();
        let dimension = (self.dimension)
            .unwrap_or_else(|| fields[1..].iter().rev().take_while(is_number).count());
        let make_error =
            |message| SourceLocation::line(self.path, self.line_number).error(message, HINT);
        if dimension == 0 {
            return Err(make_error("this is not a word followed by numbers".to_owned()));
        } else if fields.len() <= dimension {
            return Err(make_error(format!("this is not a word followed by {dimension} numbers")));
        }
        // A word may hold spaces, so it is whatever stands before the last `dimension` fields.
        let (word_fields, number_fields) = fields.split_at(fields.len() - dimension);
        let parse_number = |field: &&[u8]| {
            parse_field(field).ok_or_else(|| {
                make_error(format!("`{:.40}` is not a number", field.escape_ascii().to_string()))
            })
        };
        let parse_vector = || number_fields.iter().map(parse_number).collect::<Result<Vec<f32>>>();
        // Only listed words' numbers are parsed, apart from the first record's, which shows the format.
        if self.record_count == 0 {
            parse_vector()?;
        }
        match str::from_utf8(&word_fields.join(&b' ')) {
            Ok(word) => collector.add_record(word, parse_vector)?,
            // The word2vec tool truncates a long word, sometimes inside a character.
            Err(_) => collector.counts.skip(SkipReason::NotUtf8, self.line_number),
        }
        self.dimension = Some(dimension);
        self.record_count += 1;
        Ok(())
    }
}

fn parse_field<T: FromStr>(field: &[u8]) -> Option<T> {
    str::from_utf8(field).ok()?.parse().ok()
}
