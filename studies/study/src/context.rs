//! What a running task may use: the store, a device, and the worker's loaded model.

use std::path::PathBuf;
use std::sync::Arc;

use lacuna_embed::{Compute, Device, Gpu, Model};
use lacuna_store::Store;
use parking_lot::Mutex;

use crate::error::{Error, Result};
use crate::model::ModelVersion;

/// Receives the fraction of a task that is done.
pub type Progress<'a> = &'a (dyn Fn(f64) + Sync);

#[derive(Default)]
pub(crate) struct ModelCache {
    directory: PathBuf,
    /// The model that the worker used last, since a model's tasks come one after another.
    loaded: Mutex<Option<(ModelVersion, Arc<Model>)>>,
}

impl ModelCache {
    pub fn new(directory: PathBuf) -> Self {
        Self { directory, loaded: Mutex::default() }
    }
}

pub struct Context<'a> {
    pub store: &'a Store,
    pub progress: Progress<'a>,
    pub(crate) models: Arc<ModelCache>,
    pub(crate) gpu: Option<&'a Gpu>,
}

impl<'a> Context<'a> {
    pub fn for_cpu(store: &'a Store, progress: Progress<'a>) -> Self {
        Self { store, progress, models: Arc::default(), gpu: None }
    }

    pub fn device(&self, compute: Compute) -> Result<Device> {
        match compute {
            Compute::Cpu => Ok(Device::Cpu),
            Compute::Cuda(_) => self.gpu.map(|gpu| gpu.device.clone()).ok_or(Error::NoGpu),
        }
    }

    pub fn model(&self, requested: &ModelVersion) -> Result<Arc<Model>> {
        let mut loaded = self.models.loaded.lock();
        // Another model is dropped here, before the new one takes memory.
        let reusable =
            loaded.take().filter(|(version, _)| version.identity() == requested.identity());
        let model = match reusable {
            Some((_, model)) => model,
            None => Arc::new(requested.load(
                &self.models.directory,
                self.store,
                &self.device(requested.compute)?,
                self.progress,
            )?),
        };
        *loaded = Some((requested.clone(), model.clone()));
        Ok(model)
    }
}
