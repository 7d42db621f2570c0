//! Vectors for words and tokens in context, from a model on the Hugging Face hub or in a directory.
//!
//! A [`Checkpoint`] is a model's files. A [`Model`] turns [`Passage`]s into one vector for each
//! span and [`EmbeddingKind`], all from one forward pass.

mod architectures;
mod backend;
mod checkpoint;
mod error;
mod files;
mod forward;
mod kind;
mod model;
mod pooler;
mod text;

pub use backend::device::{Compute, DeviceName, Precision};
pub use backend::gpu::Gpu;
pub use checkpoint::Checkpoint;
pub use error::{Error, Result};
pub use files::hub::{Downloads, Silent};
pub use files::origin::Origin;
pub use kind::EmbeddingKind;
pub use lacuna_learn::device::Device;
pub use model::{Embedded, Model, check_vectors};
pub use text::passage::{Frame, Passage};
pub use text::tokenizer::Spelling;
