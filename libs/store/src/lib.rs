//! Content-addressed artifacts on `object_store`.
//!
//! An artifact is written once and never changed. Every call blocks, since the callers are
//! CPU-bound threads; async code calls through `spawn_blocking`.

mod artifacts;
mod backend;
mod bucket;
mod codec;
mod envelope;
mod error;
mod file;
mod inventory;
mod key;
mod lease;
mod location;
mod namespace;
mod redaction;
mod runtime;
mod store;
mod temporary_files;
mod write_queue;

pub use self::codec::{decode, encode};
pub use self::error::{Error, Result};
pub use self::file::{FileWriter, StoredFile};
pub use self::inventory::Listed;
pub use self::key::{Key, Stored};
pub use self::lease::Lease;
pub use self::location::Location;
pub use self::store::{FORMAT_VERSION, Store};
pub use self::temporary_files::TemporaryFile;
