//! Tasks: typed where a study writes them, and opaque where the runner moves them.

use lacuna_embed::Compute;
use lacuna_store::{Key, Stored};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::context::Context;
use crate::error::Result;
use crate::resources::{ResourceKind, ResourceRequirements};

/// Changes when no earlier result of a GPU may be reused. Version 1 did not order the work of its
/// threads, so its results may hold unfinished values.
const CUDA_VERSION: u32 = 2;

/// A pure function of its fields, which hold settings and keys but never bulk data.
pub trait Task: Serialize + DeserializeOwned + Sync {
    const NAME: &'static str;
    /// Changes whenever the same fields would give another output, or `Output` changes.
    const VERSION: u32;
    /// Whether `Output` holds the keys of artifacts that the task stores. The plan must read such
    /// an output, since a cleanup keeps only the artifacts whose keys a plan has seen.
    const IS_MANIFEST: bool = false;
    type Output: Serialize + DeserializeOwned;

    fn run(&self, context: &Context) -> Result<Self::Output>;

    fn get_requirements(&self) -> ResourceRequirements {
        ResourceRequirements::on(Compute::Cpu, 0)
    }

    /// The task's size relative to the others of its stage, for estimating the remaining time.
    fn cost(&self) -> f64 {
        1.0
    }

    /// The version in its key.
    fn get_version(&self) -> u32 {
        Self::VERSION
    }

    /// The fields that decide the output.
    fn identity(&self) -> impl Serialize {
        self
    }

    fn get_output_key(&self) -> Stored<Self::Output> {
        let inputs = (Self::NAME, self.get_version(), self.identity());
        Stored::at(match self.get_requirements().kind {
            ResourceKind::Gpu { .. } => Key::derive_from_inputs(&(inputs, "cuda", CUDA_VERSION)),
            ResourceKind::OneCore | ResourceKind::AllCores => Key::derive_from_inputs(&inputs),
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskEnvelope {
    pub key: Key,
    pub handler: String,
    pub arguments: Vec<u8>,
    pub requirements: ResourceRequirements,
    pub cost: f64,
}

impl TaskEnvelope {
    pub fn of<W: Task>(task: &W) -> Self {
        Self {
            key: task.get_output_key().key(),
            handler: W::NAME.to_owned(),
            arguments: lacuna_store::encode(task),
            requirements: task.get_requirements(),
            cost: task.cost(),
        }
    }
}

/// Returns once the output, and all that the task wrote, is in the store.
pub(crate) fn run_and_store<W: Task>(task: &W, context: &Context) -> Result<()> {
    let output = task.run(context)?;
    match W::IS_MANIFEST {
        true => context.store.put_manifest(task.get_output_key(), &output)?,
        false => context.store.put(task.get_output_key(), &output)?,
    }
    Ok(context.store.flush()?)
}
