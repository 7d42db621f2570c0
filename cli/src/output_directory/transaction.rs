//! Replaces one set of files with another, or leaves the first as it was.
//!
//! 1. The new files and the new manifest are staged in the transaction directory.
//! 2. A journal lists the renames that follow.
//! 3. All old files move into the transaction directory, and only then do the new files move out of
//!    it, so the output directory never shows files of two runs.
//! 4. Renaming the manifest commits. Until then, this process or the next rolls the journal back.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail, ensure};
use itertools::Itertools;
use lacuna_formats::outputs::{
    ContentHash, MANIFEST_PATH, Manifest, PENDING_MANIFEST_PATH, RUN_RECORD_NAME, STATE_DIRECTORY,
    TRANSACTION_DIRECTORY, is_contained_path,
};
use serde::{Deserialize, Serialize};

use super::file_system::{FileSystem, FileWriter, sync_directory};
use super::lock::log_waiting;
use super::paths::{find_obstacle, generate_alternatives, hash_regular_file};

const JOURNAL_FORMAT_VERSION: u32 = 1;
const JOURNAL_NAME: &str = "journal.json";
const POLL_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Serialize, Deserialize)]
struct Journal {
    format: u32,
    /// The one at index N moves to `old-N`.
    old_files: Vec<(String, ContentHash)>,
    /// The one at index N is staged as `new-N`.
    new_files: Vec<(String, ContentHash)>,
}

pub struct Transaction<'a> {
    root: &'a Path,
    file_system: &'a FileSystem,
}

impl<'a> Transaction<'a> {
    /// Creates the transaction directory. One that exists is recovered as abandoned once it has not
    /// changed for `abandon_timeout`, which makes it a lock where the file system has none.
    pub fn begin(
        root: &'a Path,
        file_system: &'a FileSystem,
        abandon_timeout: Duration,
    ) -> Result<Self> {
        let transaction = Self { root, file_system };
        let directory = root.join(TRANSACTION_DIRECTORY);
        let mut last_change = None;
        loop {
            match file_system.create_directory(&directory) {
                Ok(()) => return Ok(transaction),
                Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {}
                Err(cause) => return Err(cause.into()),
            }
            if last_change.is_none() && !abandon_timeout.is_zero() {
                log_waiting(root);
            }
            let modified = directory.metadata().and_then(|metadata| metadata.modified()).ok();
            last_change = last_change.filter(|(previous, _)| *previous == modified);
            let (_, unchanged_since) = last_change.get_or_insert((modified, Instant::now()));
            if unchanged_since.elapsed() >= abandon_timeout {
                transaction.end()?;
            } else {
                std::thread::sleep(POLL_INTERVAL);
            }
        }
    }

    pub fn stage_file(
        &self,
        index: usize,
        write_content: impl FnOnce(&mut FileWriter) -> Result<()>,
    ) -> Result<ContentHash> {
        let path = self.get_new_path(index);
        self.file_system.create_file(&path, write_content)?;
        Ok(ContentHash::from_file(&path)?)
    }

    /// `new_files` has the name and hash of each staged file, in the order of their indices.
    pub fn commit(
        &self,
        removals: &BTreeMap<String, ContentHash>,
        new_files: Vec<(String, ContentHash)>,
        manifest: &Manifest,
    ) -> Result<()> {
        // `run.json` leaves first and arrives last, so a directory that has it is complete.
        let old_files = removals
            .clone()
            .into_iter()
            .sorted_by_key(|(name, _)| name != RUN_RECORD_NAME)
            .collect();
        let journal = Journal { format: JOURNAL_FORMAT_VERSION, old_files, new_files };
        let pending_manifest = self.root.join(PENDING_MANIFEST_PATH);
        let staged_journal = self.get_path("journal.partial");
        self.write_json(&pending_manifest, manifest)?;
        self.write_json(&staged_journal, &journal)?;
        self.file_system.rename_file(&staged_journal, &self.get_path(JOURNAL_NAME))?;
        sync_directory(&self.root.join(TRANSACTION_DIRECTORY));

        for (index, (name, hash)) in journal.old_files.iter().enumerate() {
            let old_path = self.get_old_path(index);
            self.file_system
                .rename_file(&self.root.join(name), &old_path)
                .map_err(|cause| anyhow!("{name} cannot be replaced: {cause}"))?;
            let is_unchanged = ContentHash::from_file(&old_path)? == *hash;
            ensure!(is_unchanged, "{name} was edited while the new files were being written");
        }
        for (index, (name, _)) in journal.new_files.iter().enumerate() {
            self.file_system
                .move_to_new_path(&self.get_new_path(index), &self.root.join(name))
                .map_err(|cause| anyhow!("{name} cannot be created: {cause}"))?;
        }
        self.list_parents(&journal).iter().for_each(|parent| sync_directory(parent));
        self.file_system.rename_file(&pending_manifest, &self.root.join(MANIFEST_PATH))?;
        sync_directory(&self.root.join(STATE_DIRECTORY));
        Ok(())
    }

    /// Rolls back unless the transaction was committed, and removes the transaction directory. It
    /// can be interrupted at any operation and run again.
    pub fn end(&self) -> Result<()> {
        if let Some(journal) = self.read_journal()? {
            if self.root.join(PENDING_MANIFEST_PATH).try_exists()? {
                self.roll_back(&journal)?;
            }
            for parent in self.list_parents(&journal) {
                sync_directory(&parent);
                if parent != self.root {
                    // This succeeds only for a subdirectory that has become empty.
                    let _ = fs::remove_dir(parent);
                }
            }
            self.file_system.remove_file(&self.get_path(JOURNAL_NAME))?;
        }
        Ok(self.file_system.remove_directory_tree(&self.root.join(TRANSACTION_DIRECTORY))?)
    }

    fn roll_back(&self, journal: &Journal) -> io::Result<()> {
        for (index, (name, hash)) in journal.new_files.iter().enumerate().rev() {
            let new_path = self.get_new_path(index);
            let path = self.root.join(name);
            if same_file::is_same_file(&new_path, &path).unwrap_or(false) {
                self.file_system.remove_file(&new_path)?;
            }
            if !new_path.try_exists()? && hash_regular_file(self.root, name).as_ref() == Some(hash)
            {
                self.file_system.rename_file(&path, &new_path)?;
            }
            // The user may have saved it between the comparison and the rename.
            if new_path.try_exists()? && ContentHash::from_file(&new_path)? != *hash {
                self.restore_file(&new_path, name)?;
            }
        }
        for (index, (name, hash)) in journal.old_files.iter().enumerate().rev() {
            let old_path = self.get_old_path(index);
            // If the user has taken the name since a crash, only an edited file needs another.
            let is_superseded = || {
                find_obstacle(self.root, name).is_some()
                    && ContentHash::from_file(&old_path).is_ok_and(|current| current == *hash)
            };
            if old_path.try_exists()? && !is_superseded() {
                self.restore_file(&old_path, name)?;
            }
        }
        Ok(())
    }

    fn restore_file(&self, source: &Path, name: &str) -> io::Result<()> {
        let name = generate_alternatives(self.root, name)
            .find(|name| find_obstacle(self.root, name).is_none())
            .expect("the sequence is infinite");
        self.file_system.move_to_new_path(source, &self.root.join(name))
    }

    fn read_journal(&self) -> Result<Option<Journal>> {
        let path = self.get_path(JOURNAL_NAME);
        let bytes = match fs::read(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
            result => result?,
        };
        match serde_json::from_slice::<Journal>(&bytes) {
            Ok(journal)
                if journal.format == JOURNAL_FORMAT_VERSION
                    && journal.iterate_names().all(is_contained_path) =>
            {
                Ok(Some(journal))
            }
            _ => bail!("{} is corrupt, or a later Lacuna wrote it", path.display()),
        }
    }

    fn list_parents(&self, journal: &Journal) -> Vec<PathBuf> {
        let get_parent = |name| Some(self.root.join(name).parent()?.to_owned());
        journal.iterate_names().filter_map(get_parent).unique().collect()
    }

    fn write_json(&self, path: &Path, value: &impl Serialize) -> Result<()> {
        self.file_system
            .create_file(path, |writer| Ok(serde_json::to_writer_pretty(writer, value)?))
    }

    fn get_new_path(&self, index: usize) -> PathBuf {
        self.get_path(&format!("new-{index}"))
    }

    fn get_old_path(&self, index: usize) -> PathBuf {
        self.get_path(&format!("old-{index}"))
    }

    fn get_path(&self, name: &str) -> PathBuf {
        self.root.join(TRANSACTION_DIRECTORY).join(name)
    }
}

impl Journal {
    fn iterate_names(&self) -> impl Iterator<Item = &str> {
        self.old_files.iter().chain(&self.new_files).map(|(name, _)| name.as_str())
    }
}
