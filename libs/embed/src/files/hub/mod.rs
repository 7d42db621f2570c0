//! Files from the Hugging Face hub, through the cache and the token that its other clients use.
//!
//! A download is stored as a regular file in `snapshots/COMMIT`, which is the layout that
//! huggingface_hub uses where there are no symbolic links, and reads everywhere.

mod client;
mod progress;
mod settings;
mod snapshot;

pub use self::client::RequestError;
pub use self::progress::{Downloads, Silent};
pub(crate) use self::snapshot::{DEFAULT_REVISION, Snapshot};
