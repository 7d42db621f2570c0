//! Running a task on a worker, from its name and its encoded fields.

use std::path::PathBuf;
use std::sync::Arc;

use lacuna_embed::Gpu;
use lacuna_store::{Key, Store, Stored};

use crate::context::{Context, ModelCache, Progress};
use crate::error::{Error, Result};
use crate::task::{Task, run_and_store};

/// Runs the tasks of one type.
pub struct TaskHandler {
    pub name: &'static str,
    pub version: u32,
    run: fn(Key, &[u8], &Context) -> Result<()>,
    read_output: fn(Key, &Store) -> Result<serde_json::Value>,
}

impl TaskHandler {
    pub fn of<W: Task>() -> Self {
        let run = |key, arguments: &[u8], context: &Context| {
            let task = lacuna_store::decode::<W>(key, arguments)
                .ok()
                .filter(|task| task.get_output_key().key() == key);
            run_and_store(&task.ok_or_else(|| Error::Foreign(W::NAME.to_owned()))?, context)
        };
        let read_output = |key, store: &Store| {
            serde_json::to_value(store.get(Stored::<W::Output>::at(key))?).map_err(Error::method)
        };
        Self { name: W::NAME, version: W::VERSION, run, read_output }
    }

    /// The stored output of the task `key`, for comparing it with another.
    pub fn read_output(&self, key: Key, store: &Store) -> Result<serde_json::Value> {
        (self.read_output)(key, store)
    }
}

/// What a worker keeps from one task to the next.
pub struct TaskExecutor {
    store: Store,
    handlers: Vec<TaskHandler>,
    models: Arc<ModelCache>,
    pub gpu: Option<Gpu>,
}

impl TaskExecutor {
    /// Staged models are unpacked in `cache_directory`.
    pub fn new(
        store: Store,
        handlers: Vec<TaskHandler>,
        gpu: Option<Gpu>,
        cache_directory: PathBuf,
    ) -> Arc<Self> {
        Arc::new(Self { store, handlers, models: Arc::new(ModelCache::new(cache_directory)), gpu })
    }

    /// Runs a task and stores its output under `key`.
    pub fn run(&self, key: Key, name: &str, arguments: &[u8], progress: Progress) -> Result<()> {
        let handler = self.handlers.iter().find(|handler| handler.name == name);
        let handler = handler.ok_or_else(|| Error::Foreign(name.to_owned()))?;
        let store = &self.store.with_write_queue();
        let context =
            Context { store, progress, models: self.models.clone(), gpu: self.gpu.as_ref() };
        (handler.run)(key, arguments, &context)
    }
}
