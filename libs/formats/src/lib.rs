//! Readers and writers of users' files.
//!
//! A reader gives the same result for a file however it was saved, or an [`InputError`] that names
//! the location, the cause and a hint.

mod binary_formats;
mod conllu;
pub mod corpus;
mod error;
pub mod evoke;
pub mod links;
pub mod outputs;
mod record_counts;
pub mod review;
pub mod seeds;
pub mod sheet;
mod source;
pub mod sweep;
pub mod table;
pub mod text;
pub mod vectors;
pub mod words;
mod workbook;
mod xml;

pub use error::{InputError, SourceLocation, closest};
pub use record_counts::{RecordCounts, SkipReason};
pub use source::{Encoding, Source};

pub type Result<T, E = InputError> = std::result::Result<T, E>;
