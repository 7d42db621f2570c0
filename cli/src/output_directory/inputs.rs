//! The files that a command reads, which it must not replace.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use file_id::{FileId, get_file_id};
use lacuna_formats::outputs::ContentHash;

pub enum Inputs {
    /// Identities are equal through symbolic links, hard links, `..` and letter case.
    Files(HashSet<FileId>),
    /// For a job that may have been submitted from another directory or machine.
    Hashes(HashSet<ContentHash>),
}

impl Inputs {
    pub fn from_paths(paths: impl IntoIterator<Item = PathBuf>) -> Self {
        Self::Files(paths.into_iter().filter_map(|path| get_file_id(path).ok()).collect())
    }

    pub fn contains(&self, path: &Path) -> bool {
        match self {
            Self::Files(ids) => get_file_id(path).is_ok_and(|id| ids.contains(&id)),
            Self::Hashes(hashes) => {
                path.is_file()
                    && ContentHash::from_file(path).is_ok_and(|hash| hashes.contains(&hash))
            }
        }
    }

    /// Fails if one of `output_patterns`, which are globs relative to `root`, matches an input.
    pub fn check_are_not_outputs(&self, root: &Path, output_patterns: &[String]) -> Result<()> {
        let escaped_root = PathBuf::from(glob::Pattern::escape(&root.to_string_lossy()));
        for pattern in output_patterns {
            let paths = glob::glob(&escaped_root.join(pattern).to_string_lossy())?;
            if let Some(path) = paths.flatten().find(|path| self.contains(path)) {
                bail!(
                    "{} is both an input and an output, so nothing was written\nChoose another directory with --out, or rename the input.",
                    path.display()
                );
            }
        }
        Ok(())
    }
}
