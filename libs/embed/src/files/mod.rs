//! Finding, downloading and reading a model's files.

pub mod hub;
pub mod model_files;
pub mod origin;
pub mod weights;
