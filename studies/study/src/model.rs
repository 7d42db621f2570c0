//! A job's models: fixed when it is submitted, carried through the store, and kept loaded on a worker.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use lacuna_embed::{Checkpoint, Compute, Device, Downloads, Model, Origin, Precision, Silent};
use lacuna_store::{FileWriter, Key, Store, Stored, StoredFile};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::resources::{ResourceKind, ResourceRequirements};

/// A larger model is not worth storing twice. If it is damaged, its sweep is submitted again.
const MAX_REPLICATED_BYTES: u64 = 1 << 30;

/// A model's files in the store, each with its name within the model.
type Staged = Vec<(String, StoredFile)>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelVersion {
    pub(crate) origin: Origin,
    /// A commit on the hub, or the hash of a directory's files.
    pub revision: String,
    pub(crate) staged: Option<Stored<Staged>>,
    pub compute: Compute,
    pub(crate) gpu_bytes: u64,
}

impl ModelVersion {
    /// What decides its results, which is not where it is kept.
    pub fn identity(&self) -> (&str, Compute) {
        (&self.revision, self.compute)
    }

    /// Its name on the hub, or else the given one, and its revision. A directory's path is private.
    pub fn cited(&self, name: &str) -> (String, String) {
        let name = if let Origin::Hub { id, .. } = &self.origin { id } else { name };
        let (device, precision) = (self.compute.device_name(), self.compute.precision());
        (format!("{name}, run on {device} in {precision}"), self.revision.clone())
    }

    pub(crate) fn load(
        &self,
        cache_directory: &Path,
        store: &Store,
        device: &Device,
        progress: &dyn Fn(f64),
    ) -> Result<Model> {
        let origin = match self.staged {
            Some(staged) => Origin::Directory(unstage(staged, cache_directory, store, progress)?),
            None => self.origin.clone(),
        };
        Ok(Model::load(
            Checkpoint::open(&origin, Arc::new(Silent))?,
            device,
            self.compute.precision(),
        )?)
    }

    pub fn get_requirements(&self) -> ResourceRequirements {
        let kind = match self.compute {
            Compute::Cpu => ResourceKind::AllCores,
            Compute::Cuda(precision) => {
                ResourceKind::Gpu { bytes: self.gpu_bytes, bf16: precision == Precision::Bf16 }
            }
        };
        ResourceRequirements { kind, model: Some(self.revision.clone()) }
    }
}

/// Puts a model into the store, unless it is there already.
pub(crate) fn stage(
    id: &str,
    revision: &str,
    checkpoint: &Checkpoint,
    store: &Store,
    copies: &dyn Downloads,
) -> Result<Stored<Staged>> {
    let files = checkpoint.all_files()?;
    // An offline cache can hold only some files of a revision.
    let names: Vec<_> = files.keys().collect();
    let manifest =
        Stored::<Staged>::at(Key::derive_from_inputs(&("staged model", revision, names)));
    if let Some(staged) = store.find(manifest)?
        && store.find_missing(staged.iter().flat_map(|(_, file)| file.parts()).copied())?.is_empty()
    {
        return Ok(manifest);
    }
    let mut staged = Staged::new();
    let bytes: u64 =
        files.values().filter_map(|path| path.metadata().ok()).map(|file| file.len()).sum();
    for (name, path) in files {
        let mut writer = FileWriter::new(&store.with_replicas(bytes < MAX_REPLICATED_BYTES));
        let mut copy = || {
            let mut file = File::open(&path)?;
            copies.started("staging", &format!("{id}/{name}"), file.metadata()?.len());
            let mut copied = 0;
            while let bytes @ 1.. = io::copy(&mut io::Read::take(&mut file, 8 << 20), &mut writer)?
            {
                copied += bytes;
                copies.reached(copied);
            }
            copies.finished();
            Ok(())
        };
        copy().map_err(|source| Error::Staging { path, source })?;
        staged.push((name, writer.finish()?));
    }
    store.put_manifest(manifest, &staged)?;
    Ok(manifest)
}

/// A directory with a staged model's files, which are fetched once for all of a machine's workers.
fn unstage(
    manifest: Stored<Staged>,
    cache_directory: &Path,
    store: &Store,
    progress: &dyn Fn(f64),
) -> Result<PathBuf> {
    let directory = cache_directory.join("models").join(manifest.key().to_string());
    let failed = |source| Error::Staging { path: directory.clone(), source };
    let staged = store.get(manifest)?;
    let is_inside =
        |name: &str| Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
    for (name, file) in
        staged.iter().filter(|(name, _)| is_inside(name) && !directory.join(name).exists())
    {
        let path = directory.join(name);
        let parent = path.parent().expect("it is inside the directory");
        let mut partial = fs::create_dir_all(parent)
            .and_then(|()| tempfile::NamedTempFile::new_in(parent))
            .map_err(failed)?;
        for part in file.read(store) {
            partial.write_all(&part?).map_err(failed)?;
            // Nothing is computed yet, but the coordinator should know that this is not stuck.
            progress(0.0);
        }
        partial.as_file().sync_all().map_err(failed)?;
        partial.persist(&path).map_err(|refused| failed(refused.error))?;
    }
    Ok(directory)
}
