//! Every operation by which a publication changes the disk, so that a test can fail any of them.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

pub type FileWriter = BufWriter<File>;

#[derive(Clone)]
pub struct FileSystem {
    /// Runs before each operation, which fails with its error.
    pub before_operation: Arc<dyn Fn() -> io::Result<()> + Send + Sync>,
}

impl Default for FileSystem {
    fn default() -> Self {
        Self { before_operation: Arc::new(|| Ok(())) }
    }
}

impl FileSystem {
    pub fn create_file(
        &self,
        path: &Path,
        write_content: impl FnOnce(&mut FileWriter) -> Result<()>,
    ) -> Result<()> {
        (self.before_operation)()?;
        let mut writer = BufWriter::new(File::create_new(path)?);
        write_content(&mut writer)?;
        (self.before_operation)()?;
        writer.flush()?;
        Ok(writer.get_ref().sync_all()?)
    }

    pub fn create_directory(&self, path: &Path) -> io::Result<()> {
        (self.before_operation)()?;
        fs::create_dir(path)
    }

    pub fn rename_file(&self, source: &Path, target: &Path) -> io::Result<()> {
        (self.before_operation)()?;
        fs::rename(source, target)
    }

    /// Fails if `target` exists, and creates its parent directory if that is missing. After a crash
    /// the file may have both names.
    pub fn move_to_new_path(&self, source: &Path, target: &Path) -> io::Result<()> {
        (self.before_operation)()?;
        target.parent().map_or(Ok(()), fs::create_dir_all)?;
        match fs::hard_link(source, target) {
            Ok(()) => self.remove_file(source),
            // A file system without hard links, such as exFAT.
            Err(_) if target.symlink_metadata().is_err() => fs::rename(source, target),
            Err(_) => Err(ErrorKind::AlreadyExists.into()),
        }
    }

    /// Succeeds if the file does not exist.
    pub fn remove_file(&self, path: &Path) -> io::Result<()> {
        (self.before_operation)()?;
        match fs::remove_file(path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
            result => result,
        }
    }

    pub fn remove_directory_tree(&self, path: &Path) -> io::Result<()> {
        (self.before_operation)()?;
        fs::remove_dir_all(path)
    }
}

/// Makes renames in `directory` survive a power failure. Errors are ignored, since Windows and some
/// network file systems cannot sync a directory.
pub fn sync_directory(directory: &Path) {
    let _ = File::open(directory).and_then(|handle| handle.sync_all());
}
