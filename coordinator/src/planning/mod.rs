//! Each job is planned in a process of its own, which also fits its final classifiers and builds
//! its tables. If that runs out of memory, or the job is cancelled, only that process ends.

mod child;
mod parent;
mod protocol;

pub use child::{serve_plans, serve_plans_with};
pub use parent::PlannerCommand;
pub(crate) use parent::{PlannerHandle, PlannerProcess};
pub(crate) use protocol::{PlanRequest, PlannerMessage};
