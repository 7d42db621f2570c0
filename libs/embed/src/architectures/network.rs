//! The interface that every architecture implements.

use candle_core::Tensor;

use crate::Result;
use crate::backend::batch::Batch;
use crate::files::weights::Weights;

pub(crate) trait Network: Send + Sync {
    fn get_layer_count(&self) -> usize;
    fn get_width(&self) -> usize;
    /// The number of weights in one layer's matrices.
    fn count_layer_parameters(&self) -> usize;
    /// The maximum number of tokens in a sequence.
    fn get_max_sequence_length(&self) -> usize;
    fn is_causal(&self) -> bool;
    /// Whether the mean of its last state is its sentence vector, with no `modules.json` to say so.
    fn has_builtin_pooling(&self) -> bool {
        false
    }
    /// The name by which this architecture asks for a stored tensor.
    fn rename(&self, stored: &str) -> String;
    /// The hidden state before any layer.
    fn embed(&self, weights: &Weights, batch: &Batch) -> Result<Tensor>;
    /// These tokens' rows of the output head, if it predicts the next token.
    fn read_output_rows(&self, _weights: &Weights, _ids: &[u32]) -> Option<Result<Tensor>> {
        None
    }
    fn load_layer(&self, weights: &Weights, index: usize) -> Result<Box<dyn Layer>>;
}

pub(crate) trait Layer: Send + Sync {
    fn forward(&self, state: &Tensor, batch: &Batch) -> candle_core::Result<Tensor>;
}
