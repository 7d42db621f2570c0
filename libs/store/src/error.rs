use std::convert::Infallible;
use std::path::PathBuf;

use crate::key::Key;
use crate::redaction::redact_secrets;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot make the store {}: {source}\nChoose a folder that you can write to with --store.", .folder.display())]
    Directory { folder: PathBuf, source: std::io::Error },
    #[error(
        "cannot use that store: {0}\nGive a folder, or s3://, gs:// or az:// and a bucket, with credentials in the environment."
    )]
    BadUrl(&'static str),
    #[error(
        "there are no credentials for {location}\n{hint} To use the credentials of the cloud machine that this runs on, set {opt_in}=1."
    )]
    NoCredentials { location: String, hint: &'static str, opt_in: &'static str },
    #[error(
        "{0}, seen from this machine, is not the store that is meant\nCheck the path. On a cluster, use a folder that every machine mounts, or a bucket."
    )]
    NotThatStore(String),
    #[error(
        "the store has format {found:.20}, and this Lacuna reads formats up to {latest}\nUpgrade Lacuna, or choose another store with --store."
    )]
    Format { found: String, latest: u32 },
    /// The artifact is absent, or was damaged and has been removed. Planning again remakes it.
    #[error(
        "artifact {0} is missing from the store, or was damaged\nRun or submit the sweep again to remake it."
    )]
    MissingArtifact(Key),
    #[error("artifact {key} is intact but is not what this Lacuna expects: {source}")]
    Decode { key: Key, source: postcard::DeserializerError<postcard::UnexpectedEnd, Infallible> },
    #[error(
        "the cleanup stopped, because its lease on the store was not renewed in time\nRun `lacuna store --clean` again."
    )]
    LeaseExpired,
    #[error("cannot clean up {}: {source}\nCheck its permissions.", .path.display())]
    Cleanup { path: PathBuf, source: std::io::Error },
    /// Only text is kept, since the backend's own error may quote a secret.
    #[error("the store failed: {shown}")]
    Backend { shown: String },
}

impl From<object_store::Error> for Error {
    fn from(error: object_store::Error) -> Self {
        let environment = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        Self::Backend { shown: redact_secrets(&error.to_string(), environment) }
    }
}
