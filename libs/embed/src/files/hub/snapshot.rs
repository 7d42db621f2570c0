//! One commit of a repository in the cache.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use reqwest::StatusCode;

use super::client::{RemoteFile, RequestError};
use super::{Downloads, settings};
use crate::{Error, Result};

pub(crate) const DEFAULT_REVISION: &str = "main";
const CONFIG_FILE: &str = "config.json";

pub(crate) struct Snapshot {
    model: String,
    pub commit: String,
    directory: PathBuf,
    downloads: Arc<dyn Downloads>,
}

impl Snapshot {
    /// Pins a branch, tag or commit. A cached one is not requested again, so that a sweep keeps its
    /// model when the hub's changes, and needs no network the second time.
    pub fn pin(model: &str, revision: &str, downloads: Arc<dyn Downloads>) -> Result<Self> {
        let directory_name = format!("models--{}", model.replace('/', "--"));
        let directory = settings::get_cache_directory().join(directory_name);
        let reference_path = directory.join("refs").join(revision);
        let reference = fs::read_to_string(&reference_path);
        let commit = reference.as_deref().map_or(revision, str::trim).to_owned();
        let mut snapshot = Self { model: model.to_owned(), commit, directory, downloads };
        if snapshot.find_cached(CONFIG_FILE).is_none() {
            snapshot.commit = snapshot.resolve_revision(revision)?;
            if snapshot.commit != revision {
                write_creating_parent(&reference_path, &snapshot.commit)
                    .map_err(|source| snapshot.describe_failure(CONFIG_FILE, source.into()))?;
            }
        }
        Ok(snapshot)
    }

    pub fn find_cached(&self, file: &str) -> Option<PathBuf> {
        Some(self.get_cache_path("snapshots", file)).filter(|path| path.is_file())
    }

    /// The file's path in the cache, or `None` if the repository is known to have no such file.
    pub fn fetch(&self, file: &str) -> Result<Option<PathBuf>> {
        let absence_marker = self.get_cache_path(".no_exist", file);
        let cached = self.find_cached(file);
        if cached.is_some() || absence_marker.exists() {
            return Ok(cached);
        }
        self.check_online(file)?;
        let describe_failure = |source| self.describe_failure(file, source);
        let remote = self.open_remote(&self.commit, file).map_err(describe_failure)?;
        match remote.get_metadata() {
            Ok(metadata) => self
                .download(&remote, metadata.byte_count, file)
                .map(Some)
                .map_err(describe_failure),
            // Mirrors send no error code.
            Err(RequestError::Status { status: StatusCode::NOT_FOUND, error_code })
                if error_code.as_deref().is_none_or(|code| code == "EntryNotFound") =>
            {
                // The marker only saves a request, so a read-only cache is no failure.
                let _ = write_creating_parent(&absence_marker, "");
                Ok(None)
            }
            Err(source) => Err(describe_failure(source)),
        }
    }

    fn resolve_revision(&self, revision: &str) -> Result<String> {
        self.check_online(&format!("{CONFIG_FILE} of the revision `{revision}`"))?;
        let get_metadata = |revision| self.open_remote(revision, CONFIG_FILE)?.get_metadata();
        match get_metadata(revision) {
            Ok(metadata) => Ok(metadata.commit),
            Err(RequestError::Status { status: StatusCode::NOT_FOUND, error_code }) => {
                let model = self.model.clone();
                let is_revision_wrong = match error_code.as_deref() {
                    Some(code) => code == "RevisionNotFound",
                    None => revision != DEFAULT_REVISION && get_metadata(DEFAULT_REVISION).is_ok(),
                };
                Err(match is_revision_wrong {
                    true => Error::MissingRevision { model, revision: revision.to_owned() },
                    false => Error::MissingFile { model, file: CONFIG_FILE.to_owned() },
                })
            }
            Err(source) => Err(self.describe_failure(CONFIG_FILE, source)),
        }
    }

    /// The file gets its name only once it is complete.
    fn download(
        &self,
        remote: &RemoteFile,
        byte_count: Option<u64>,
        file: &str,
    ) -> Result<PathBuf, RequestError> {
        let path = self.get_cache_path("snapshots", file);
        let partial_path = path.with_added_extension("incomplete");
        fs::create_dir_all(path.parent().expect("the path is inside the cache"))?;
        let mut partial =
            File::options().write(true).create(true).truncate(false).open(&partial_path)?;
        // Where locks are unsupported, two processes write equal bytes at equal offsets.
        let _ = partial.lock();
        if path.is_file() {
            return Ok(path);
        }
        let result = remote.download(byte_count, &mut partial).and_then(|()| {
            partial.sync_all()?;
            Ok(fs::rename(&partial_path, &path)?)
        });
        match result {
            Err(error) if !path.is_file() => {
                let _ = fs::remove_file(&partial_path);
                Err(error)
            }
            _ => Ok(path),
        }
    }

    fn check_online(&self, file: &str) -> Result<()> {
        settings::find_offline_variable().map_or(Ok(()), |variable| {
            Err(Error::NotCached { model: self.model.clone(), file: file.to_owned(), variable })
        })
    }

    fn open_remote(&self, revision: &str, file: &str) -> Result<RemoteFile<'_>, RequestError> {
        RemoteFile::new(&self.model, revision, file, self.downloads.as_ref())
    }

    fn describe_failure(&self, file: &str, source: RequestError) -> Error {
        Error::Hub { model: self.model.clone(), file: file.to_owned(), source }
    }

    fn get_cache_path(&self, section: &str, file: &str) -> PathBuf {
        self.directory.join(section).join(&self.commit).join(file)
    }
}

fn write_creating_parent(path: &Path, content: &str) -> std::io::Result<()> {
    fs::create_dir_all(path.parent().expect("the path is inside the cache"))?;
    fs::write(path, content)
}
