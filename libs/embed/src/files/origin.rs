//! Where a model comes from.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::hub::DEFAULT_REVISION;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Origin {
    Hub { id: String, revision: String },
    Directory(PathBuf),
}

impl Origin {
    /// `id` is a directory if one exists at `as_path`, or if it cannot be a name on the hub.
    pub fn new(id: &str, as_path: &Path, revision: Option<&str>) -> Self {
        let is_name = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        if as_path.is_dir() || id.split('/').count() > 2 || !id.split('/').all(is_name) {
            return Self::Directory(
                std::path::absolute(as_path).unwrap_or_else(|_| as_path.to_owned()),
            );
        }
        Self::Hub { id: id.to_owned(), revision: revision.unwrap_or(DEFAULT_REVISION).to_owned() }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hub { id, .. } => id.fmt(formatter),
            Self::Directory(directory) => directory.display().fmt(formatter),
        }
    }
}
