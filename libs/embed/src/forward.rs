//! Running batches through a network's layers.
//!
//! A wave of batches goes through each layer before the next layer is read. On a CPU the layer is
//! then dropped, so a model never has to fit in memory. A GPU caches its layers for the next task.

use std::sync::Arc;

use candle_core::Tensor;
use itertools::Itertools;
use ndarray::Array2;
use once_cell::sync::OnceCell;
use rayon::prelude::*;

use crate::architectures::network::{Layer, Network};
use crate::backend::batch::{AttentionMode, Batch};
use crate::files::weights::Weights;
use crate::pooler::Pooler;
use crate::text::tokenizer::Sequence;
use crate::{Error, Result};

/// The rows of one product on a CPU: enough to run at full speed, few enough to stay in the cache.
const CPU_BATCH_ROWS: usize = 768;
const GPU_BATCH_ROWS: usize = 2048;
/// The sequences after which a GPU's batch size, if it was reduced, is doubled again.
const GPU_SEGMENT_SEQUENCES: usize = 1024;
/// The hidden values of one wave on a CPU.
const WAVE_VALUES: usize = 1 << 25;

pub(crate) struct NetworkRunner {
    pub weights: Weights,
    /// Empty on a CPU.
    cached_layers: Vec<OnceCell<Arc<dyn Layer>>>,
}

/// A batch's current hidden state, and what has been pooled so far.
struct BatchState<'a> {
    batch: &'a Batch,
    state: Tensor,
    pooled: Vec<Array2<f32>>,
}

impl NetworkRunner {
    pub fn new(weights: Weights, network: &dyn Network, is_on_gpu: bool) -> Self {
        let cached_count = if is_on_gpu { network.get_layer_count() } else { 0 };
        Self { weights, cached_layers: vec![OnceCell::new(); cached_count] }
    }

    /// For each of the pooler's kinds, a matrix of `span_count` rows.
    pub fn run(
        &self,
        network: &dyn Network,
        mut sequences: Vec<Sequence>,
        span_count: usize,
        pooler: &Pooler,
        progress: &(dyn Fn(f64) + Sync),
    ) -> Result<Vec<Array2<f32>>> {
        let attention_mode = match (network.is_causal(), pooler.pipeline) {
            (false, _) => AttentionMode::Bidirectional,
            (true, Some(_)) => AttentionMode::CausalWhole,
            (true, None) => AttentionMode::CausalSpans,
        };
        if attention_mode == AttentionMode::CausalSpans {
            for sequence in &mut sequences {
                sequence.ids.truncate(
                    sequence.spans.iter().map(|(_, tokens)| tokens.end).max().unwrap_or(0),
                );
            }
        }

        let is_on_gpu = !self.cached_layers.is_empty();
        let max_batch_rows = if is_on_gpu { GPU_BATCH_ROWS } else { CPU_BATCH_ROWS };
        let segment_length = if is_on_gpu { GPU_SEGMENT_SEQUENCES } else { sequences.len() };
        let mut vectors = pooler.create_outputs(span_count);
        let mut done_count = 0;
        adapt_batch_size(max_batch_rows, |batch_rows| {
            let segment = &sequences[done_count..sequences.len().min(done_count + segment_length)];
            let cpu_wave_length =
                (WAVE_VALUES / (batch_rows * network.get_width())).max(1).next_multiple_of(2);
            let wave_length = if is_on_gpu { 1 } else { cpu_wave_length };
            // Each wave owns its batches, so that their masks are freed when it ends.
            for wave in
                &Batch::split(segment, attention_mode, batch_rows).into_iter().chunks(wave_length)
            {
                let wave = wave.collect_vec();
                let sequence_count: usize =
                    wave.iter().map(|batch| batch.packing.sequences.len()).sum();
                let progress = |fraction: f64| {
                    progress(
                        (done_count as f64 + fraction * sequence_count as f64)
                            / sequences.len() as f64,
                    )
                };
                for current in self.run_wave(network, &wave, pooler, &progress)? {
                    for (vectors, pooled) in vectors.iter_mut().zip(current.pooled) {
                        for (span, row) in current.batch.spans.iter().zip(pooled.rows()) {
                            vectors.row_mut(span.output_row).assign(&row);
                        }
                    }
                }
                done_count += sequence_count;
            }
            Ok(sequences.len() - done_count)
        })?;
        Ok(vectors)
    }

    fn run_wave<'a>(
        &self,
        network: &dyn Network,
        wave: &'a [Batch],
        pooler: &Pooler,
        progress: &dyn Fn(f64),
    ) -> Result<Vec<BatchState<'a>>> {
        let embed_batch = |batch: &'a Batch| {
            let state = network.embed(&self.weights, batch)?;
            let mut pooled = pooler.create_outputs(batch.spans.len());
            pooler.accumulate(&state, 0, batch, &mut pooled).map(|()| BatchState {
                batch,
                state,
                pooled,
            })
        };
        let mut states: Vec<BatchState> =
            wave.par_iter().map(embed_batch).collect::<Result<_>>()?;
        let depth = pooler.get_depth();
        let get_required_layer =
            |index| (index < depth).then(|| self.get_layer(network, index)).transpose();
        let mut next_layer = get_required_layer(0)?;
        for index in 1..=depth {
            let layer = next_layer.take().expect("it is within the depth");
            let run_layer = |current: &mut BatchState| {
                current.state = layer.forward(&current.state, current.batch)?;
                pooler.accumulate(&current.state, index, current.batch, &mut current.pooled)
            };
            // The next layer is read from disk while this one runs.
            let (result, loaded) = rayon::join(
                || states.par_iter_mut().try_for_each(run_layer),
                || get_required_layer(index),
            );
            next_layer = result.and(loaded)?;
            progress(index as f64 / depth as f64);
        }
        Ok(states)
    }

    fn get_layer(&self, network: &dyn Network, index: usize) -> Result<Arc<dyn Layer>> {
        let load = || network.load_layer(&self.weights, index).map(Arc::from);
        self.cached_layers
            .get(index)
            .map_or_else(load, |cached| cached.get_or_try_init(load).cloned())
    }
}

/// Calls `run_segment` with a batch size until it returns that no sequence remains. The size is
/// halved when memory runs out and doubled after each success, since another process may have held
/// the memory only briefly.
fn adapt_batch_size(
    max_batch_rows: usize,
    mut run_segment: impl FnMut(usize) -> Result<usize>,
) -> Result<()> {
    let mut batch_rows = max_batch_rows;
    loop {
        match run_segment(batch_rows) {
            Ok(0) => return Ok(()),
            Ok(_) => batch_rows = max_batch_rows.min(2 * batch_rows),
            Err(error) if is_out_of_memory(&error) && batch_rows > 1 => batch_rows /= 2,
            Err(error) => return Err(error),
        }
    }
}

fn is_out_of_memory(error: &Error) -> bool {
    let codes = ["CUDA_ERROR_OUT_OF_MEMORY", "CUBLAS_STATUS_ALLOC_FAILED"];
    error.find_gpu_error().is_some_and(|cause| codes.iter().any(|code| cause.contains(code)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The batch sizes that are tried for four segments, if calls fail with `code` when `fails`
    /// holds for their index, and whether the segments were completed.
    fn record_batch_sizes(code: &str, fails: fn(usize) -> bool) -> (Vec<usize>, bool) {
        let mut batch_sizes = Vec::new();
        let mut remaining_count = 4;
        let result = adapt_batch_size(8, |batch_rows| {
            batch_sizes.push(batch_rows);
            if fails(batch_sizes.len() - 1) {
                return Err(candle_core::Error::Cuda(code.into()).bt().into());
            }
            remaining_count -= 1;
            Ok(remaining_count)
        });
        (batch_sizes, result.is_ok())
    }

    #[test]
    fn the_batch_size_halves_when_memory_runs_out_and_then_recovers() {
        let code = "CUDA_ERROR_OUT_OF_MEMORY";
        assert_eq!(record_batch_sizes(code, |index| index < 2), (vec![8, 4, 2, 4, 8, 8], true));
        assert_eq!(record_batch_sizes(code, |_| true), (vec![8, 4, 2, 1], false));
        assert_eq!(record_batch_sizes("CUDA_ERROR_INVALID_VALUE", |_| true), (vec![8], false));
    }
}
