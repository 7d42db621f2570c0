//! Ready vectors: Parquet with the columns `word` and `vector`, or word2vec text.
//!
//! Both are streamed, and only the listed words are kept, so a file may be far larger than memory.

mod collector;
mod parquet;
mod word2vec;

use std::path::Path;

use ndarray::Array2;

use self::collector::VectorCollector;
pub use self::parquet::write as write_parquet;
pub use self::word2vec::write as write_word2vec;
use crate::words::WordList;
use crate::{RecordCounts, Result, Source};

pub struct WordVectors {
    /// A row for each word of each list in turn.
    pub matrix: Array2<f32>,
    pub counts: RecordCounts,
    /// The words whose vector is that of a spelling with other spaces, underscores or composition.
    pub inexact_match_count: usize,
}

/// Of several records for a word, the closest spelling is used, and of equal spellings the first.
pub fn read(path: &Path, lists: &[&WordList]) -> Result<WordVectors> {
    let mut collector = VectorCollector::new(lists);
    if Source::from(path).has_extension(&["parquet", "pq"]) {
        parquet::read(path, &mut collector)?;
    } else {
        word2vec::read(path, &mut collector)?;
    }
    Ok(WordVectors {
        matrix: collector.build_matrix(path)?,
        inexact_match_count: collector.count_inexact_matches(),
        counts: collector.counts,
    })
}
