//! The files that an interrupted write leaves in a store on a file system. object_store writes
//! `NAME#NUMBER` and renames it to `NAME`, and omits such files from its listings.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use walkdir::WalkDir;

use crate::error::{Error, Result};

pub struct TemporaryFile {
    path: PathBuf,
    pub bytes: u64,
    pub(crate) modified: SystemTime,
}

impl TemporaryFile {
    pub fn remove(&self) -> Result<()> {
        ignore_missing(std::fs::remove_file(&self.path), &self.path).map(drop)
    }
}

/// Those that are `depth` subdirectories below `directory`, and whose `NAME` is accepted by
/// `is_object_name`. A store's directory may also hold the user's files.
pub(crate) fn list(
    directory: &Path,
    depth: usize,
    is_object_name: impl Fn(&str) -> bool,
) -> Result<Vec<TemporaryFile>> {
    let read_entry = |entry: Result<walkdir::DirEntry, walkdir::Error>| -> io::Result<_> {
        let entry = entry?;
        let is_temporary =
            entry.file_name().to_str().and_then(|name| name.split_once('#')).is_some_and(
                |(name, number)| is_object_name(name) && number.parse::<u64>().is_ok(),
            );
        if !is_temporary || !entry.file_type().is_file() {
            return Ok(None);
        }
        let metadata = entry.metadata()?;
        let modified = metadata.modified()?;
        Ok(Some(TemporaryFile { path: entry.into_path(), bytes: metadata.len(), modified }))
    };
    let mut files = Vec::new();
    for entry in WalkDir::new(directory).min_depth(depth + 1).max_depth(depth + 1) {
        files.extend(ignore_missing(read_entry(entry), directory)?.flatten());
    }
    Ok(files)
}

fn ignore_missing<T>(result: io::Result<T>, path: &Path) -> Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(source) if source.kind() == ErrorKind::NotFound => Ok(None),
        Err(source) => Err(Error::Cleanup { path: path.to_owned(), source }),
    }
}
