//! Sequences packed end to end, with no padding, as the rows of one matrix.

use std::ops::Range;

use candle_core::Tensor;
use once_cell::sync::OnceCell;

use crate::text::tokenizer::Sequence;

/// Fewer rows than this make one batch, since products on fewer run well below full speed.
const MIN_ROWS_TO_SPLIT: usize = 256;

/// What the sequences of a batch can share, given the model's attention and the requested kinds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum AttentionMode {
    Bidirectional,
    /// The model is causal, but every token's state is needed.
    CausalWhole,
    /// Only the spans' states are needed, so a common prefix is computed once and suffixes are dropped.
    CausalSpans,
}

pub(crate) struct Batch {
    pub ids: Vec<u32>,
    /// Each row's position in its sequence.
    pub positions: Vec<u32>,
    pub packing: Packing,
    /// For each span: its row among the results, its tokens' rows, and its sequence.
    pub spans: Vec<BatchSpan>,
    /// The rotary tables, which every layer uses.
    pub cosines: OnceCell<Tensor>,
    pub sines: OnceCell<Tensor>,
}

pub(crate) struct BatchSpan {
    pub output_row: usize,
    pub rows: Range<usize>,
    pub sequence: usize,
}

/// Which rows may attend to which.
pub(crate) struct Packing {
    /// The number of leading rows that all sequences share, which are computed once.
    pub prefix_length: usize,
    /// The rest of each sequence.
    pub sequences: Vec<Range<usize>>,
    /// Whether a row attends only to those before it.
    pub causal: bool,
    /// The same as a matrix, for attention that takes the whole batch at once.
    pub mask: OnceCell<Tensor>,
}

impl Batch {
    /// Splits the sequences, in order, into batches of nearly equal size within `max_rows` rows.
    /// Their number is even where it can be, so that neither of two cores is left idle.
    pub fn split(
        sequences: &[Sequence],
        attention_mode: AttentionMode,
        max_rows: usize,
    ) -> Vec<Self> {
        let prefix_length = get_shared_prefix_length(sequences, attention_mode);
        let count_rows = |sequence: &Sequence| sequence.ids.len() - prefix_length;
        let row_count: usize = sequences.iter().map(count_rows).sum();
        let batch_count = row_count.div_ceil(max_rows);
        let batch_count = if row_count >= MIN_ROWS_TO_SPLIT {
            batch_count.next_multiple_of(2)
        } else {
            batch_count
        };
        let mut filled_rows = 0;
        let batch_indices: Vec<usize> = (sequences.iter())
            .map(|sequence| {
                filled_rows += count_rows(sequence);
                (filled_rows - 1) * batch_count / row_count
            })
            .collect();
        let mut rest = sequences;
        let pack_group = |group: &[usize]| {
            Self::pack(
                rest.split_off(..group.len()).expect("each sequence has a batch index"),
                attention_mode,
            )
        };
        batch_indices.chunk_by(usize::eq).map(pack_group).collect()
    }

    pub fn pack(sequences: &[Sequence], attention_mode: AttentionMode) -> Self {
        let prefix_length = get_shared_prefix_length(sequences, attention_mode);
        let mut batch = Self {
            ids: sequences[0].ids[..prefix_length].to_vec(),
            positions: (0..prefix_length as u32).collect(),
            packing: Packing {
                prefix_length,
                sequences: Vec::new(),
                causal: attention_mode != AttentionMode::Bidirectional,
                mask: OnceCell::new(),
            },
            cosines: OnceCell::new(),
            sines: OnceCell::new(),
            spans: Vec::new(),
        };
        for (index, sequence) in sequences.iter().enumerate() {
            let start = batch.ids.len();
            batch.ids.extend(&sequence.ids[prefix_length..]);
            batch.positions.extend(prefix_length as u32..sequence.ids.len() as u32);
            batch.packing.sequences.push(start..batch.ids.len());
            batch.spans.extend(sequence.spans.iter().map(|(output_row, tokens)| BatchSpan {
                output_row: *output_row,
                rows: start + tokens.start - prefix_length..start + tokens.end - prefix_length,
                sequence: index,
            }));
        }
        batch
    }
}

/// In a causal model, equal prefixes have equal states. This prefix ends before the first span.
fn get_shared_prefix_length(sequences: &[Sequence], attention_mode: AttentionMode) -> usize {
    let get_common_length = |sequence: &Sequence| {
        let first_span = sequence.spans.iter().map(|(_, tokens)| tokens.start).min().unwrap_or(0);
        sequence.ids[..first_span].iter().zip(&sequences[0].ids).take_while(|(a, b)| a == b).count()
    };
    if attention_mode == AttentionMode::CausalSpans {
        sequences.iter().map(get_common_length).min().unwrap_or(0)
    } else {
        0
    }
}

impl Packing {
    /// Each range of rows, in order, with the number of prefix rows that it also attends to.
    pub fn list_blocks(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        let prefix = (self.prefix_length > 0).then_some((0, 0..self.prefix_length));
        prefix
            .into_iter()
            .chain(self.sequences.iter().map(|rows| (self.prefix_length, rows.clone())))
    }
}
