//! The task that both studies share: passages in, vectors out.

use bytes::Bytes;
use itertools::Itertools;
use lacuna_embed::{EmbeddingKind, Passage, Spelling};
use lacuna_store::{Store, Stored};
use ndarray::{Array2, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use crate::context::Context;
use crate::error::Result;
use crate::model::ModelVersion;
use crate::planner::Planner;
use crate::resources::ResourceRequirements;
use crate::task::Task;

/// The bytes of text in one task: some thousands of tokens.
const TASK_BYTES: usize = 48 << 10;
/// The vectors in one task, and so in one artifact.
const TASK_SPANS: usize = 4096;
/// 16 MiB.
const MAX_BLOCK_VALUES: usize = 1 << 22;
const READ_AHEAD_BLOCKS: usize = 2;

/// The passages of one task.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Chunk {
    passages: Stored<Vec<Passage>>,
    bytes: usize,
}

impl Chunk {
    pub fn store_all(passages: Vec<Passage>, store: &Store) -> Result<Vec<Self>> {
        Ok(Self::store_counted(passages, store)?.into_iter().map(|(chunk, _)| chunk).collect())
    }

    /// Each chunk with the count of its spans.
    pub fn store_counted(passages: Vec<Passage>, store: &Store) -> Result<Vec<(Self, usize)>> {
        let mut passages = passages.into_iter().peekable();
        let mut chunks = Vec::new();
        while passages.peek().is_some() {
            let (mut bytes, mut spans) = (0, 0);
            let has_room_after = |passage: &Passage| {
                (bytes, spans) = (bytes + passage.text.len(), spans + passage.spans.len());
                bytes < TASK_BYTES && spans < TASK_SPANS
            };
            let taken = passages.by_ref().take_while_inclusive(has_room_after).collect_vec();
            chunks.push((Self { passages: store.add(&taken)?, bytes }, spans));
        }
        Ok(chunks)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Embed {
    model: ModelVersion,
    kinds: Vec<EmbeddingKind>,
    chunk: Chunk,
    /// In format 1, a space that the tokenizer prepends was pooled with the first word. A job of that
    /// format keeps its stored vectors, since its model may be gone.
    keeps_format_1_key: bool,
}

impl Embed {
    pub fn new(
        model: &ModelVersion,
        kinds: Vec<EmbeddingKind>,
        chunk: Chunk,
        planner: &Planner,
    ) -> Self {
        Self { model: model.clone(), kinds, chunk, keeps_format_1_key: planner.job_format == 1 }
    }
}

#[derive(Serialize, Deserialize)]
pub struct EmbeddedChunk {
    /// One for each kind. Each is stored by its content, so that asking for one more kind does
    /// not change the keys of the work that rests on the others.
    pub vectors: Vec<Stored<Block>>,
    pub spellings: Vec<Spelling>,
    pub token_counts: Vec<usize>,
}

impl Task for Embed {
    const NAME: &'static str = "embed";
    const VERSION: u32 = 2;
    const IS_MANIFEST: bool = true;
    type Output = EmbeddedChunk;

    fn run(&self, context: &Context) -> Result<EmbeddedChunk> {
        let passages = context.store.get(self.chunk.passages)?;
        let embedded =
            context.model(&self.model)?.embed(&passages, &self.kinds, context.progress)?;
        let vectors = embedded
            .vectors
            .iter()
            .map(|vectors| context.store.add(&Block::of(vectors.view())))
            .try_collect()?;
        Ok(EmbeddedChunk {
            vectors,
            spellings: embedded.spellings,
            token_counts: embedded.token_counts,
        })
    }

    fn get_requirements(&self) -> ResourceRequirements {
        self.model.get_requirements()
    }

    fn cost(&self) -> f64 {
        self.chunk.bytes as f64
    }

    fn get_version(&self) -> u32 {
        if self.keeps_format_1_key { 1 } else { Self::VERSION }
    }

    fn identity(&self) -> impl Serialize {
        (self.model.identity(), &self.kinds, self.chunk.passages)
    }
}

/// Some rows of vectors as little-endian bytes, which are stored and read at the speed of a copy.
#[derive(Serialize, Deserialize)]
pub struct Block {
    width: usize,
    bytes: Bytes,
}

impl Block {
    fn of(rows: ArrayView2<f32>) -> Self {
        let values = rows.as_standard_layout();
        let bytes = values
            .as_slice()
            .expect("the layout is standard")
            .iter()
            .map(|value| value.to_le_bytes())
            .collect_vec();
        Self { width: rows.ncols(), bytes: bytes.into_flattened().into() }
    }

    fn copy_row(&self, row: usize, into: &mut [f32]) {
        let stored = &self.bytes.as_chunks().0[row * self.width..];
        into.iter_mut().zip(stored).for_each(|(value, bytes)| *value = f32::from_le_bytes(*bytes));
    }
}

/// A matrix with a row for each word or token, kept in blocks of rows.
#[derive(Clone, Serialize, Deserialize)]
pub struct Vectors(Vec<Stored<Block>>);

impl Vectors {
    pub fn store(matrix: ArrayView2<f32>, store: &Store) -> Result<Self> {
        let block_rows = (MAX_BLOCK_VALUES / matrix.ncols().max(1)).clamp(1, TASK_SPANS);
        let blocks =
            matrix.axis_chunks_iter(Axis(0), block_rows).map(|block| store.add(&Block::of(block)));
        Ok(Self(blocks.try_collect()?))
    }

    pub fn from_blocks(blocks: Vec<Stored<Block>>) -> Self {
        Self(blocks)
    }

    /// The given rows, in the order given, holding a few blocks at a time.
    pub fn rows(&self, rows: &[usize], store: &Store) -> Result<Array2<f32>> {
        let (mut taken, mut start) = (None, 0);
        for block in store.stream(self.0.iter().copied(), READ_AHEAD_BLOCKS) {
            let block = block?;
            let taken = taken.get_or_insert_with(|| Array2::zeros((rows.len(), block.width)));
            let held = start..start + block.bytes.len() / (4 * block.width).max(1);
            for (at, row) in rows.iter().enumerate().filter(|(_, row)| held.contains(row)) {
                block.copy_row(
                    row - start,
                    taken.row_mut(at).into_slice().expect("rows are contiguous"),
                );
            }
            start = held.end;
        }
        Ok(taken.unwrap_or_default())
    }
}
