//! The one type through which every command writes the user's files.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Error, Result, anyhow, ensure};
use lacuna_formats::InputError;
use lacuna_formats::outputs::{
    ContentHash, MANIFEST_PATH, Manifest, Producer, RUN_RECORD_NAME, STATE_DIRECTORY,
    SweepIdentity, is_contained_path,
};

use super::file_system::{FileSystem, FileWriter};
use super::inputs::Inputs;
use super::lock::DirectoryLock;
use super::paths::find_obstacle;
use super::plan::{KeptFile, Plan};
use super::transaction::Transaction;
use crate::output::say;

/// Without file locks, how long a transaction must be idle to count as that of a dead process.
const ABANDON_TIMEOUT: Duration = Duration::from_secs(120);

pub struct OutputDirectory {
    path: PathBuf,
    producer: Producer,
    inputs: Inputs,
    /// The sweep that publishes here, if the command knows it.
    pub(super) sweep: Option<SweepIdentity>,
    pub(super) file_system: FileSystem,
}

/// The name and hash of each file that precedes one in a publication.
type PrecedingFiles = [(String, ContentHash)];
type WriteContent<'a> = Box<dyn FnOnce(&mut FileWriter, &PrecedingFiles) -> Result<()> + 'a>;

pub struct OutputFile<'a> {
    pub name: String,
    pub(super) write_content: WriteContent<'a>,
}

impl<'a> OutputFile<'a> {
    pub fn new(name: &str, write_content: impl FnOnce(&mut FileWriter) -> Result<()> + 'a) -> Self {
        Self { name: name.to_owned(), write_content: Box::new(|writer, _| write_content(writer)) }
    }
}

pub struct Publication {
    root: PathBuf,
    /// For each requested name, the name that the file has.
    pub names: BTreeMap<String, String>,
    pub(super) kept_files: Vec<KeptFile>,
}

impl Publication {
    /// Prints a line for each file that was kept instead of being replaced or removed.
    pub fn print_kept_files(&self) {
        for kept in &self.kept_files {
            say(format_args!("{}", kept.describe(&self.root)));
        }
    }
}

impl OutputDirectory {
    /// Creates the directory, and rolls back an interrupted publication. Fails if it is not writable,
    /// or if an input matches one of `output_patterns`, which are globs relative to `path`.
    pub fn open(
        path: PathBuf,
        producer: Producer,
        inputs: Inputs,
        output_patterns: &[String],
    ) -> Result<Self> {
        // Before the directory exists, a path such as `new/..` does not resolve.
        fs::create_dir_all(&path).map_err(|cause| explain_error(&path, cause.into()))?;
        inputs.check_are_not_outputs(&path, output_patterns)?;
        check_is_writable(&path)?;
        let directory =
            Self { path, producer, inputs, sweep: None, file_system: FileSystem::default() };
        run_transaction(&directory.path, &directory.file_system, |transaction, manifest| {
            // The manifest makes input patterns skip the directory even if this run is interrupted.
            if directory.producer == Producer::Sweep && !directory.path.join(MANIFEST_PATH).exists()
            {
                transaction.commit(&BTreeMap::new(), Vec::new(), &manifest)?;
            }
            Ok(())
        })?;
        Ok(directory)
    }

    pub fn get_path(&self) -> &Path {
        &self.path
    }

    /// The existing entry, if any, that occupies `name`.
    pub fn find_obstacle(&self, name: &str) -> Option<PathBuf> {
        find_obstacle(&self.path, name)
    }

    /// Replaces the files of the previous run with `files`: all of them, or on an error none.
    pub fn publish(&self, files: Vec<OutputFile>) -> Result<Publication> {
        run_transaction(&self.path, &self.file_system, |transaction, mut manifest| {
            if self.producer == Producer::Sweep {
                manifest.sweep = self.sweep.clone();
            }
            let requested_names = files.iter().map(|file| file.name.clone()).collect();
            let mut plan =
                Plan::new(&self.path, &self.producer, &self.inputs, manifest, requested_names);
            let mut names = BTreeMap::new();
            let mut new_files = Vec::new();
            for (index, OutputFile { name, write_content }) in files.into_iter().enumerate() {
                ensure!(is_contained_path(&name), "the file name `{name}` leads outside it");
                let hash =
                    transaction.stage_file(index, |writer| write_content(writer, &new_files))?;
                let new_name = plan.assign_name(&name, &hash);
                new_files.push((new_name.clone(), hash));
                names.insert(name, new_name);
            }
            transaction.commit(&plan.removals, new_files, &plan.manifest)?;
            if plan.manifest == Manifest::default() {
                let _ = self.file_system.remove_file(&self.path.join(MANIFEST_PATH));
            }
            Ok(Publication { root: self.path.clone(), names, kept_files: plan.into_kept_files() })
        })
    }
}

/// Runs `body` under the lock of `root` with its manifest, and rolls back what it does not commit.
pub(super) fn run_transaction<T>(
    root: &Path,
    file_system: &FileSystem,
    body: impl FnOnce(&Transaction, Manifest) -> Result<T>,
) -> Result<T> {
    let run = || {
        let lock = DirectoryLock::acquire(root)?;
        let abandon_timeout = if lock.is_exclusive() { Duration::ZERO } else { ABANDON_TIMEOUT };
        let transaction = Transaction::begin(root, file_system, abandon_timeout)?;
        let result = read_manifest(root).and_then(|manifest| body(&transaction, manifest));
        // If this fails, the journal remains for the next command.
        let _ = transaction.end();
        result
    };
    run().map_err(|cause| explain_error(root, cause))
}

/// No hash shows whether the `run.json` of a directory without a manifest was edited, so a copy of
/// it is kept before it can be replaced.
fn read_manifest(root: &Path) -> Result<Manifest> {
    let manifest = Manifest::read(root)?;
    if let Some(entry) = manifest.files.get(RUN_RECORD_NAME)
        && !root.join(MANIFEST_PATH).exists()
    {
        let copy = root.join(STATE_DIRECTORY).join("original-run.json");
        if ContentHash::from_file(&copy).ok().as_ref() != Some(&entry.hash) {
            fs::write(copy, fs::read(root.join(RUN_RECORD_NAME))?)?;
        }
    }
    Ok(manifest)
}

/// Fails if no file can be created in `path`, or in its nearest existing ancestor. Changes nothing.
pub fn check_is_writable(path: &Path) -> Result<()> {
    let create_probe = || {
        let path = std::path::absolute(path)?;
        tempfile::tempfile_in(path.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(&path))
    };
    // tempfile's message would name the temporary file.
    let explain = |cause: std::io::Error| explain_error(path, anyhow!("{}", cause.kind()));
    create_probe().map(drop).map_err(explain)
}

fn explain_error(root: &Path, cause: Error) -> Error {
    // These have their own hints, and a caller can recover from a lost artifact.
    if cause.is::<lacuna_store::Error>() || cause.is::<InputError>() {
        return cause;
    }
    anyhow!(
        "cannot write to {}: {cause}\nCheck that it is a directory that you can write to, that the disk has space, and that no other program has its files open. Or choose another directory.",
        root.display()
    )
}
