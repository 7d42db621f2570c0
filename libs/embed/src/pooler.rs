//! Pooling hidden states into a vector for each span and embedding kind.

use candle_core::Tensor;
use lacuna_learn::tensor::to_array;
use ndarray::{Array2, Axis, s};

use crate::architectures::sentence::SentencePipeline;
use crate::backend::batch::Batch;
use crate::{EmbeddingKind, Result};

pub(crate) struct Pooler<'a> {
    pub kinds: &'a [EmbeddingKind],
    /// Present if `sentence` is among the kinds.
    pub pipeline: Option<&'a SentencePipeline>,
    pub layer_count: usize,
    pub width: usize,
}

impl Pooler<'_> {
    /// The number of layers that have to run.
    pub fn get_depth(&self) -> usize {
        self.kinds
            .iter()
            .map(|kind| *kind.get_state_range(self.layer_count).end())
            .max()
            .unwrap_or(0)
    }

    /// A zero matrix for each kind.
    pub fn create_outputs(&self, row_count: usize) -> Vec<Array2<f32>> {
        let get_output_width = |kind| {
            self.get_pipeline(kind)
                .map_or(self.width, |pipeline| pipeline.get_pooled_width(self.width))
        };
        self.kinds.iter().map(|&kind| Array2::zeros((row_count, get_output_width(kind)))).collect()
    }

    /// Adds hidden state number `index` to `pooled`, which has a row for each of the batch's spans.
    pub fn accumulate(
        &self,
        state: &Tensor,
        index: usize,
        batch: &Batch,
        pooled: &mut [Array2<f32>],
    ) -> Result<()> {
        let uses_state =
            |kind: &EmbeddingKind| kind.get_state_range(self.layer_count).contains(&index);
        if !self.kinds.iter().any(uses_state) {
            return Ok(());
        }
        let state = to_array(state)?;
        for (&kind, pooled) in self.kinds.iter().zip(pooled).filter(|(kind, _)| uses_state(kind)) {
            let state_count = kind.get_state_range(self.layer_count).count();
            for (span, mut row) in batch.spans.iter().zip(pooled.rows_mut()) {
                if let Some(pipeline) = self.get_pipeline(kind) {
                    row.assign(
                        &pipeline.pool(
                            state.slice(s![batch.packing.sequences[span.sequence].clone(), ..]),
                        ),
                    );
                } else {
                    let sum = state.slice(s![span.rows.clone(), ..]).sum_axis(Axis(0));
                    row.scaled_add(((span.rows.len() * state_count) as f32).recip(), &sum);
                }
            }
        }
        Ok(())
    }

    /// A sentence model's steps after pooling.
    pub fn finish(&self, pooled: Vec<Array2<f32>>) -> Result<Vec<Array2<f32>>> {
        let finish_kind =
            |(vectors, &kind): (Array2<f32>, &EmbeddingKind)| match self.get_pipeline(kind) {
                Some(pipeline) => pipeline.finish(vectors),
                None => Ok(vectors),
            };
        pooled.into_iter().zip(self.kinds).map(finish_kind).collect()
    }

    fn get_pipeline(&self, kind: EmbeddingKind) -> Option<&SentencePipeline> {
        self.pipeline.filter(|_| kind == EmbeddingKind::Sentence)
    }
}
