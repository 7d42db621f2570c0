//! A model's files by name, in a directory or on the hub.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::hub::{Downloads, Snapshot};
use super::origin::Origin;
use crate::{Error, Result};

const WEIGHTS: &str = "model.safetensors";
const WEIGHTS_INDEX: &str = "model.safetensors.index.json";

pub(crate) struct ModelFiles {
    origin: Origin,
    snapshot: Option<Snapshot>,
    found: Mutex<BTreeMap<String, PathBuf>>,
}

impl ModelFiles {
    /// Pins a hub's revision to a commit.
    pub fn open(origin: &Origin, downloads: Arc<dyn Downloads>) -> Result<Self> {
        let mut files = Self { origin: origin.clone(), snapshot: None, found: Mutex::default() };
        if let Origin::Hub { id, revision } = &mut files.origin {
            let snapshot = Snapshot::pin(id, revision, downloads)?;
            revision.clone_from(&snapshot.commit);
            files.snapshot = Some(snapshot);
        }
        Ok(files)
    }

    pub fn get_origin(&self) -> &Origin {
        &self.origin
    }

    /// Every file that [`Self::find`] has returned, by its name within the model.
    pub fn list_found(&self) -> BTreeMap<String, PathBuf> {
        self.found.lock().clone()
    }

    pub fn has_local_weights(&self) -> bool {
        [WEIGHTS, WEIGHTS_INDEX].iter().any(|name| self.find_local(name).is_some())
    }

    pub fn find(&self, name: &str) -> Result<Option<PathBuf>> {
        // Names come from the model's own files, which must not point outside it.
        if !Path::new(name)
            .components()
            .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        {
            return Ok(None);
        }
        let path = self
            .snapshot
            .as_ref()
            .map_or_else(|| Ok(self.find_local(name)), |snapshot| snapshot.fetch(name))?;
        self.found.lock().extend(path.clone().map(|path| (name.to_owned(), path)));
        Ok(path)
    }

    pub fn require(&self, name: &str) -> Result<PathBuf> {
        self.find(name)?.ok_or_else(|| self.create_missing_error(name))
    }

    /// `tokenizer.json`, or else a WordPiece vocabulary and, if there are any, its settings.
    pub fn fetch_tokenizer(&self) -> Result<Vec<PathBuf>> {
        match self.find("tokenizer.json") {
            Ok(Some(path)) => return Ok(vec![path]),
            // The two forms describe the same tokenizer, so either will do offline.
            Err(Error::NotCached { .. }) if self.find_local("vocab.txt").is_some() => {}
            Err(error) => return Err(error),
            Ok(None) => {}
        }
        let vocabulary =
            self.find("vocab.txt")?.ok_or_else(|| self.create_missing_error("tokenizer.json"))?;
        Ok([vocabulary].into_iter().chain(self.find("tokenizer_config.json")?).collect())
    }

    /// The safetensors files of the model, or of the module in one of its directories.
    pub fn fetch_weights(&self, directory: &str) -> Result<Vec<PathBuf>> {
        #[derive(Deserialize)]
        struct Index {
            weight_map: BTreeMap<String, String>,
        }
        let single = join_path(directory, WEIGHTS);
        let index = join_path(directory, WEIGHTS_INDEX);
        if self.find_local(&index).is_none()
            && let Some(path) = self.find(&single)?
        {
            return Ok(vec![path]);
        }
        let index: Index =
            read_json(&self.find(&index)?.ok_or_else(|| self.create_missing_error(&single))?)?;
        let shards: BTreeSet<_> = index.weight_map.into_values().collect();
        shards.iter().map(|shard| self.require(&join_path(directory, shard))).collect()
    }

    fn find_local(&self, name: &str) -> Option<PathBuf> {
        match &self.origin {
            Origin::Directory(directory) => {
                Some(directory.join(name)).filter(|path| path.is_file())
            }
            Origin::Hub { .. } => self.snapshot.as_ref()?.find_cached(name),
        }
    }

    fn create_missing_error(&self, name: &str) -> Error {
        Error::MissingFile { model: self.origin.to_string(), file: name.to_owned() }
    }
}

pub(crate) fn join_path(directory: &str, name: &str) -> String {
    if directory.is_empty() { name.to_owned() } else { format!("{directory}/{name}") }
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_slice(&std::fs::read(path).map_err(Error::damaged(path))?)
        .map_err(Error::damaged(path))
}
