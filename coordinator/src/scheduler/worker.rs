//! What the scheduler knows of one worker.

use std::collections::BTreeMap;

use lacuna_store::Key;
use lacuna_study::ResourceKind;

use super::job::Class;
use super::{JobId, Time};

#[derive(Clone, Debug, PartialEq)]
pub struct WorkerResources {
    pub name: String,
    pub cores: usize,
    pub gpu: Option<Gpu>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Gpu {
    pub name: String,
    pub memory_bytes: u64,
    /// The memory that no other process holds.
    pub available_bytes: u64,
    pub has_bf16: bool,
}

pub(super) struct Worker {
    pub resources: WorkerResources,
    pub heard: Time,
    pub leases: BTreeMap<Key, Lease>,
    /// The model of the last task that had one, which it still has loaded.
    pub model: Option<String>,
    pub finished: u64,
}

pub(super) struct Lease {
    pub class: Class,
    /// The job whose turn it was.
    pub job: JobId,
    pub renewed: Time,
    pub fraction: f64,
    pub steps: u64,
    pub progressed: Time,
    /// It was taken back for making no progress, but a thread cannot be stopped, so it still
    /// occupies the worker.
    pub is_stuck: bool,
}

impl WorkerResources {
    /// Whether it could take such a task if it were idle.
    pub(super) fn suits(&self, kind: ResourceKind) -> bool {
        match kind {
            ResourceKind::OneCore | ResourceKind::AllCores => true,
            ResourceKind::Gpu { bytes, bf16 } => self
                .gpu
                .as_ref()
                .is_some_and(|gpu| gpu.available_bytes >= bytes && (gpu.has_bf16 || !bf16)),
        }
    }
}

impl Worker {
    pub fn has_capacity_for(&self, class: &Class) -> bool {
        let held = || self.leases.values().map(|lease| &lease.class);
        let cores = |kind| match kind {
            ResourceKind::OneCore => 1,
            ResourceKind::AllCores => self.resources.cores,
            ResourceKind::Gpu { .. } => 0,
        };
        if class.is_suspect || held().any(|held| held.is_suspect) {
            return self.leases.is_empty();
        }
        match class.requirements.kind {
            ResourceKind::Gpu { .. } => {
                !held().any(|held| matches!(held.requirements.kind, ResourceKind::Gpu { .. }))
            }
            kind => {
                held().map(|held| cores(held.requirements.kind)).sum::<usize>() + cores(kind)
                    <= self.resources.cores
            }
        }
    }
}
