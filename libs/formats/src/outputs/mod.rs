//! The record of the files that Lacuna wrote into a directory, which tells them from the user's.

mod filter;
mod manifest;

pub use filter::OutputFilter;
pub use manifest::{
    ContentHash, MANIFEST_PATH, Manifest, ManifestEntry, PENDING_MANIFEST_PATH, Producer,
    RUN_RECORD_NAME, STATE_DIRECTORY, SweepIdentity, TRANSACTION_DIRECTORY, is_contained_path,
};
