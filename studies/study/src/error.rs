use lacuna_formats::InputError;
use lacuna_formats::table::WriteError;
use lacuna_learn::device::find_gpu_error;
use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Model(#[from] lacuna_embed::Error),
    /// A model's fault, found while reading the line of the sweep that names it.
    #[error("{place}: {fault}")]
    NamedModel { place: lacuna_formats::SourceLocation, fault: Box<lacuna_embed::Error> },
    #[error(transparent)]
    Store(#[from] lacuna_store::Error),
    #[error(transparent)]
    Table(#[from] WriteError),
    #[error("the coordinator hit a bug in Lacuna\nPlease report it with the coordinator's output.")]
    Bug,
    #[error("a task that needs a GPU came to a worker that has none")]
    NoGpu,
    #[error("cannot copy a model between {} and the store: {source}\nCheck the space on that disk.", .path.display())]
    Staging { path: std::path::PathBuf, source: std::io::Error },
    #[error("{}", itertools::join(.0, "\n\nerror: "))]
    Several(Vec<Error>),
    /// The data does not allow a step of the method.
    #[error(transparent)]
    Method(Box<dyn std::error::Error + Send + Sync>),
    #[error(
        "this Lacuna cannot run `{0}`, which another version asked for\nUse one version on every machine."
    )]
    Foreign(String),
}

/// What the runner should do about an error.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ErrorKind {
    /// It would happen again, so the job fails.
    Permanent,
    /// It may pass, so the work is tried again.
    Transient,
    /// An artifact is gone, so the job is planned again.
    MissingArtifact,
    /// The worker's GPU failed, so the task is tried again, on another worker if there is one.
    Device,
}

impl Error {
    pub fn method(cause: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self::Method(Box::new(cause))
    }

    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Store(lacuna_store::Error::MissingArtifact(_)) => ErrorKind::MissingArtifact,
            Self::Store(lacuna_store::Error::Backend { .. })
            | Self::Table(_)
            | Self::Staging { .. }
            | Self::Model(lacuna_embed::Error::Hub { .. }) => ErrorKind::Transient,
            Self::Model(error) if error.find_gpu_error().is_some() => ErrorKind::Device,
            Self::Method(error) if find_gpu_error(error.as_ref()).is_some() => ErrorKind::Device,
            _ => ErrorKind::Permanent,
        }
    }
}
