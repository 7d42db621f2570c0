//! Taking in the user's files and models, and keeping the record of what they were.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lacuna_embed::{Checkpoint, Compute, Downloads, Origin};
use lacuna_formats::sweep::{Spanned, SweepFile};
use lacuna_formats::{InputError, SourceLocation};
use lacuna_store::Store;
use parking_lot::Mutex;
use serde_json::{Map, Value, json};

use crate::error::{Error, Result};
use crate::model::{self, ModelVersion};

pub struct InputLoader {
    pub store: Store,
    pub compute: Compute,
    /// Whether models go into the store, for workers that cannot reach the hub or these folders.
    stages_models: bool,
    /// What was read and what will run, if the sweep is only being checked. Then nothing is downloaded.
    description: Option<Mutex<Vec<String>>>,
    downloads: Arc<dyn Downloads>,
    inputs: Mutex<BTreeMap<String, String>>,
    models: Map<String, Value>,
}

impl InputLoader {
    pub fn new(store: Store, compute: Compute, downloads: Arc<dyn Downloads>) -> Self {
        Self {
            store: store.with_tracing().with_write_queue(),
            compute,
            stages_models: false,
            description: None,
            downloads,
            inputs: Mutex::default(),
            models: Map::new(),
        }
    }

    /// For a job whose workers are on other machines.
    pub fn for_cluster(self) -> Self {
        Self { stages_models: true, store: self.store.with_replicas(true), ..self }
    }

    pub fn for_checking(self) -> Self {
        Self { description: Some(Mutex::default()), ..self }
    }

    pub fn is_checking(&self) -> bool {
        self.description.is_some()
    }

    pub fn describe(&self, line: String) {
        self.description.iter().for_each(|lines| lines.lock().push(line.clone()));
    }

    pub fn description(&self) -> String {
        self.description.as_ref().map(|lines| lines.lock().join("\n")).unwrap_or_default()
    }

    /// The path of a file that the sweep names, whose hash goes on the record.
    pub fn file(&self, sweep: &SweepFile, written: &str) -> Result<PathBuf> {
        let path = sweep.resolve(written);
        // Results go under the folder where Lacuna is run, which need not be the sweep's.
        if let (false, Ok(meant)) = (path.exists(), Path::new(written).canonicalize()) {
            let hint = format!(
                "Paths in a sweep file are relative to that file. Did you mean \"{}\"?",
                meant.display()
            );
            return Err(SourceLocation::file(&path).error("there is no such file", hint).into());
        }
        let hash = format!("blake3:{}", self.hash(&path)?);
        self.inputs.lock().insert(written.to_owned(), hash);
        Ok(path)
    }

    /// The paths of the files that [`InputLoader::file`] has put on the record.
    pub fn get_input_paths(&self, sweep: &SweepFile) -> Vec<PathBuf> {
        self.inputs.lock().keys().map(|written| sweep.resolve(written)).collect()
    }

    /// Reads a model's configuration, and no more.
    pub fn open_model(
        &self,
        sweep: &SweepFile,
        id: &Spanned<String>,
        revision: Option<&str>,
    ) -> Result<Checkpoint> {
        let origin = Origin::new(id.get_ref(), &sweep.resolve(id.get_ref()), revision);
        Checkpoint::open(&origin, self.downloads.clone())
            .map_err(|fault| Error::NamedModel { place: sweep.locate(id), fault: fault.into() })
    }

    /// Downloads a model, and puts its revision on the record.
    pub fn fetch_model(&mut self, id: &str, checkpoint: &Checkpoint) -> Result<ModelVersion> {
        if self.is_checking() && matches!(checkpoint.origin(), Origin::Hub { .. }) {
            let fate = if checkpoint.has_its_weights_here() {
                "is in the cache"
            } else {
                "will be downloaded"
            };
            self.describe(format!("Model {id} {fate}."));
        } else {
            checkpoint.fetch()?;
            self.describe(format!("Model {id} is a folder here."));
        }
        let revision = match checkpoint.origin() {
            Origin::Directory(_) if self.is_checking() => String::new(),
            Origin::Hub { revision, .. } => revision.clone(),
            Origin::Directory(_) => {
                let hashes = checkpoint
                    .all_files()?
                    .values()
                    .map(|path| self.hash(path))
                    .collect::<Result<String>>()?;
                format!("blake3:{}", blake3::hash(hashes.as_bytes()))
            }
        };
        self.models.insert(id.to_owned(), revision.clone().into());
        let stage =
            || model::stage(id, &revision, checkpoint, &self.store, self.downloads.as_ref());
        let staged = self.stages_models.then(stage).transpose()?;
        let gpu_bytes = checkpoint.gpu_bytes(self.compute.precision());
        Ok(ModelVersion {
            origin: checkpoint.origin().clone(),
            revision,
            staged,
            compute: self.compute,
            gpu_bytes,
        })
    }

    pub(crate) fn record(&self, sweep: Value) -> String {
        let record = json!({
            "format": 1,
            "version": env!("CARGO_PKG_VERSION"),
            "device": self.compute.device_name(),
            "precision": self.compute.precision().to_string(),
            "sweep": sweep,
            "inputs": *self.inputs.lock(),
            "models": self.models,
        });
        format!("{record:#}\n")
    }

    fn hash(&self, path: &Path) -> Result<String> {
        /// A file this large is hashed again only when its size or time of change differs.
        const LARGE: u64 = 256 << 20;
        let unreadable = |cause| InputError::unreadable(path, cause);
        let hash = || {
            Ok(blake3::Hasher::new()
                .update_mmap_rayon(path)
                .map_err(unreadable)?
                .finalize()
                .to_string())
        };
        let metadata = path.metadata().map_err(unreadable)?;
        match (metadata.len(), metadata.modified(), path.canonicalize()) {
            (size @ LARGE.., Ok(changed), Ok(path)) => self.store.get_or_compute(
                &("file hash", path.to_string_lossy(), size, format!("{changed:?}")),
                hash,
            ),
            _ => hash(),
        }
    }
}
