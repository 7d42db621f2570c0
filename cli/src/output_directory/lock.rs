//! The lock that lets one process at a time change an output directory.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use lacuna_formats::outputs::{MANIFEST_PATH, STATE_DIRECTORY};

use crate::progress::log;

/// The operating system releases the lock if the process dies.
pub struct DirectoryLock {
    root: PathBuf,
    /// `None` on a file system without locks.
    handle: Option<same_file::Handle>,
}

impl DirectoryLock {
    /// Creates `root` and its state directory, and blocks until no other process holds the lock.
    pub fn acquire(root: &Path) -> io::Result<Self> {
        let path = get_lock_path(root);
        // The previous holder may remove the state directory at any point in an attempt.
        loop {
            fs::create_dir_all(root)?;
            let state_directory = root.join(STATE_DIRECTORY);
            if let Err(cause) = fs::create_dir(&state_directory)
                && (cause.kind() != ErrorKind::AlreadyExists || state_directory.is_symlink())
            {
                return Err(cause);
            }
            let file = match File::options().create(true).truncate(false).write(true).open(&path) {
                Err(cause) if cause.kind() == ErrorKind::NotFound && !path.is_symlink() => continue,
                result => result?,
            };
            match file.try_lock() {
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => {
                    log_waiting(root);
                    file.lock()?;
                }
                // File systems report a lack of locks with various codes, such as ENOLCK and ENOSYS.
                Err(TryLockError::Error(_)) => {
                    return Ok(Self { root: root.to_owned(), handle: None });
                }
            }
            let handle = same_file::Handle::from_file(file)?;
            if same_file::Handle::from_path(&path).is_ok_and(|current| current == handle) {
                return Ok(Self { root: root.to_owned(), handle: Some(handle) });
            }
        }
    }

    pub fn is_exclusive(&self) -> bool {
        self.handle.is_some()
    }
}

impl Drop for DirectoryLock {
    /// Leaves no state directory where there is no manifest, as after `init`.
    fn drop(&mut self) {
        if !self.root.join(MANIFEST_PATH).exists() {
            let _ = fs::remove_file(get_lock_path(&self.root));
            let _ = fs::remove_dir(self.root.join(STATE_DIRECTORY));
        }
    }
}

pub fn log_waiting(root: &Path) {
    log("output", &format!("waiting for another process that is writing to {}", root.display()));
}

fn get_lock_path(root: &Path) -> PathBuf {
    root.join(STATE_DIRECTORY).join("lock")
}
