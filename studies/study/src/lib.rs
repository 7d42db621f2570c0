//! What a study is to the runner: stages of tasks, and how to run one.
//!
//! A study meets the runner in three places. Where the user's files are, [`Study::prepare`] checks
//! them and puts them in the store. On the coordinator, [`Study::plan`] names the next stage's
//! tasks or builds the tables. On a worker, a [`TaskHandler`] runs one task.

mod cache;
mod context;
mod diagnostics;
pub mod embedding;
mod error;
mod executor;
mod loader;
pub mod model;
mod planner;
mod resources;
mod results;
mod study;
mod task;

pub use cache::get_cache_directory;
pub use context::{Context, Progress};
pub use diagnostics::Diagnostics;
pub use error::{Error, ErrorKind, Result};
pub use executor::{TaskExecutor, TaskHandler};
pub use loader::InputLoader;
pub use planner::{Observer, PlanInterrupt, Planner, Stage, StageCheck};
pub use resources::{JobFootprint, ResourceKind, ResourceRequirements, TableFootprint};
pub use results::{Results, Tables};
pub use study::{Job, Prepared, Studies, Study, Submission};
pub use task::{Task, TaskEnvelope};
