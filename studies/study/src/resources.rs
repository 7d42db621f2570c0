//! What a task takes of a worker, and what a whole job takes of a machine.

use lacuna_embed::Compute;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ResourceRequirements {
    pub kind: ResourceKind,
    /// The model that it loads, which a worker keeps for the next task.
    pub model: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ResourceKind {
    /// It may still spread over cores that are idle.
    OneCore,
    /// It fills every core and much memory.
    AllCores,
    /// A GPU with this much free memory. The worker's cores go on with other tasks.
    Gpu { bytes: u64, bf16: bool },
}

impl ResourceRequirements {
    /// For a task that loads no model, and holds `value_count` f32 values on its device.
    pub fn on(compute: Compute, value_count: usize) -> Self {
        const WORKSPACE_BYTES: u64 = 1 << 30;
        // Rounded up, so that tasks of about one size wait in one queue.
        let bytes = (4 * value_count as u64 + WORKSPACE_BYTES).next_multiple_of(1 << 30);
        let kind = if compute == Compute::Cpu {
            ResourceKind::OneCore
        } else {
            ResourceKind::Gpu { bytes, bf16: false }
        };
        Self { kind, model: None }
    }
}

/// A prediction from the sizes of the inputs, before any task has run.
#[derive(Clone, Debug, Default)]
pub struct JobFootprint {
    /// Of the program and of the largest task that runs alone, on a worker or the coordinator.
    pub exclusive_memory_bytes: u64,
    /// Of the largest task that runs on each core at once.
    pub memory_bytes_per_core: u64,
    /// Of all artifacts but the tables.
    pub artifact_bytes: u64,
    pub tables: Vec<TableFootprint>,
}

#[derive(Clone, Debug)]
pub struct TableFootprint {
    pub name: &'static str,
    pub row_count: u64,
    /// In CSV and Parquet together.
    pub bytes_per_row: u64,
    /// What the user can change to make it smaller.
    pub hint: &'static str,
}

impl TableFootprint {
    pub fn count_bytes(&self) -> u64 {
        self.row_count.saturating_mul(self.bytes_per_row)
    }
}
