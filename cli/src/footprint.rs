//! What `lacuna check` says of a job's memory and disk space, beside this machine's limits.

use std::path::Path;

use anyhow::{Result, ensure};
use indicatif::{HumanBytes, HumanCount};
use lacuna_study::{JobFootprint, TableFootprint};

pub struct MachineLimits {
    core_count: u64,
    memory_bytes: u64,
    /// `None` if the file system does not tell.
    free_disk_bytes: Option<u64>,
}

impl MachineLimits {
    /// For a store and results in `directory`.
    pub fn measure(directory: &Path) -> Self {
        let mut system = sysinfo::System::new().ok();
        system.iter_mut().for_each(sysinfo::System::refresh_memory);
        let machine_bytes = system.as_ref().map(sysinfo::System::total_memory);
        let group_bytes =
            system.and_then(|system| system.cgroup_limits()).map(|limits| limits.total_memory);
        let limits = machine_bytes.into_iter().chain(group_bytes).chain(list_process_limits());
        Self {
            core_count: rayon::current_num_threads() as u64,
            memory_bytes: limits.min().unwrap_or(u64::MAX),
            free_disk_bytes: fs4::available_space(directory).ok(),
        }
    }
}

#[cfg(unix)]
fn list_process_limits() -> Vec<u64> {
    [rlimit::Resource::AS, rlimit::Resource::DATA]
        .into_iter()
        .filter_map(|resource| resource.get_soft().ok())
        .collect()
}

#[cfg(not(unix))]
fn list_process_limits() -> Vec<u64> {
    Vec::new()
}

/// A footprint as it would be on one machine.
pub struct Prediction<'a> {
    footprint: &'a JobFootprint,
    limits: MachineLimits,
    memory_bytes: u64,
    table_bytes: u64,
    largest_table: Option<&'a TableFootprint>,
}

impl<'a> Prediction<'a> {
    pub fn new(footprint: &'a JobFootprint, limits: MachineLimits) -> Self {
        Self {
            memory_bytes: footprint.exclusive_memory_bytes
                + limits.core_count * footprint.memory_bytes_per_core,
            table_bytes: footprint.tables.iter().map(TableFootprint::count_bytes).sum(),
            largest_table: footprint.tables.iter().max_by_key(|table| table.count_bytes()),
            footprint,
            limits,
        }
    }

    pub fn describe(&self) -> String {
        let largest_table = self.largest_table.map(|table| {
            format!(
                " The largest table, {}, will have up to {} rows ({}).",
                table.name,
                HumanCount(table.row_count),
                HumanBytes(table.count_bytes())
            )
        });
        format!(
            "It needs about {} of memory at its peak on {} cores, and {} in the store.{}",
            HumanBytes(self.memory_bytes),
            self.limits.core_count,
            HumanBytes(self.footprint.artifact_bytes + self.table_bytes),
            largest_table.unwrap_or_default()
        )
    }

    pub fn check_fits(&self) -> Result<()> {
        let single_core_bytes =
            self.footprint.exclusive_memory_bytes + self.footprint.memory_bytes_per_core;
        ensure!(
            self.memory_bytes <= self.limits.memory_bytes,
            "the sweep needs about {} of memory, and {} is the limit here\nUse a larger machine or smaller inputs{}.",
            HumanBytes(self.memory_bytes),
            HumanBytes(self.limits.memory_bytes),
            if single_core_bytes <= self.limits.memory_bytes {
                ", or fewer cores (RAYON_NUM_THREADS=1)"
            } else {
                ""
            }
        );
        // The tables are both in the store and in the output directory.
        let disk_bytes = self.footprint.artifact_bytes + 2 * self.table_bytes;
        let free_bytes = self.limits.free_disk_bytes.unwrap_or(u64::MAX);
        ensure!(
            disk_bytes <= free_bytes,
            "the store and the results need about {}, and the sweep's disk has {} free\nRun it with --store and --out on a larger disk, or {}.",
            HumanBytes(disk_bytes),
            HumanBytes(free_bytes),
            self.largest_table.map_or("use smaller inputs", |table| table.hint)
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_is_refused_by_the_limit_that_it_exceeds() {
        let table = TableFootprint {
            name: "imputed",
            row_count: 10,
            bytes_per_row: 10,
            hint: "name fewer words",
        };
        let footprint = JobFootprint {
            exclusive_memory_bytes: 100,
            memory_bytes_per_core: 50,
            artifact_bytes: 30,
            tables: vec![table],
        };
        let check = |memory_bytes, free_bytes| {
            let limits =
                MachineLimits { core_count: 2, memory_bytes, free_disk_bytes: Some(free_bytes) };
            Prediction::new(&footprint, limits).check_fits().map_err(|error| error.to_string())
        };
        assert_eq!(check(200, 230), Ok(()));
        assert!(check(199, 230).unwrap_err().contains("fewer cores"));
        assert!(!check(149, 230).unwrap_err().contains("fewer cores"));
        assert!(check(200, 229).unwrap_err().contains("name fewer words"));
    }
}
