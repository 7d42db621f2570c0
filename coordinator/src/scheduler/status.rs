//! What the scheduler tells of its jobs and workers.

use lacuna_study::ResourceKind;

use super::job::Job;
use super::{History, JobId, Scheduler, Time, WorkerId, WorkerResources};

/// Why a running job has no task on any worker.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Waiting {
    #[error("no worker is connected")]
    NoWorkers,
    #[error("needs a GPU{}, and no worker has one", if *.bf16 { " with BF16" } else { "" })]
    NoGpu { bf16: bool },
    #[error("needs {} GB of GPU memory; no worker has more than {} GB free", .needed.div_ceil(1 << 30), .largest >> 30)]
    GpuTooSmall { needed: u64, largest: u64 },
    #[error("will try again, after: {0}")]
    Retry(String),
    #[error("the workers are busy with other tasks")]
    Busy,
}

pub struct WorkerSummary<'a> {
    pub id: WorkerId,
    pub resources: &'a WorkerResources,
    pub running: usize,
    pub stuck: usize,
    pub finished: u64,
    pub heard: Time,
}

impl Scheduler {
    pub fn history(&self, id: JobId) -> &History {
        &self.jobs[&id].history
    }

    /// The position of the stage that is on workers, with its share done, counting tasks under way.
    pub fn get_open_stage_fraction(&self, id: JobId) -> Option<(usize, f64)> {
        let job = Some(&self.jobs[&id]).filter(|job| !job.open.is_empty())?;
        let running_cost: f64 = self.running(job).map(|(cost, fraction)| cost * fraction).sum();
        // A stage is not whole until its last result is stored.
        Some((job.current, ((job.done_cost + running_cost) / job.total_cost).min(0.999)))
    }

    pub fn waiting(&self, id: JobId) -> Option<Waiting> {
        let job = Some(&self.jobs[&id])
            .filter(|job| job.is_running() && self.running(job).next().is_none())?;
        let retry = || job.history.last_failure.clone().map(Waiting::Retry);
        let Some(class) = job.queues.keys().next() else {
            return retry().filter(|_| job.retry_count > 0 || !job.open.is_empty());
        };
        let gpus = self.workers.values().filter_map(|worker| worker.resources.gpu.as_ref());
        Some(match class.requirements.kind {
            _ if self.workers.is_empty() => Waiting::NoWorkers,
            ResourceKind::Gpu { bytes, bf16 } => {
                match gpus.filter(|gpu| gpu.has_bf16 || !bf16).map(|gpu| gpu.available_bytes).max()
                {
                    None => Waiting::NoGpu { bf16 },
                    Some(largest) if largest < bytes => {
                        Waiting::GpuTooSmall { needed: bytes, largest }
                    }
                    Some(_) => Waiting::Busy,
                }
            }
            _ => Waiting::Busy,
        })
    }

    pub fn workers(&self) -> impl Iterator<Item = WorkerSummary<'_>> {
        self.workers.iter().map(|(&id, worker)| {
            let stuck = worker.leases.values().filter(|lease| lease.is_stuck).count();
            WorkerSummary {
                id,
                resources: &worker.resources,
                running: worker.leases.len() - stuck,
                stuck,
                finished: worker.finished,
                heard: worker.heard,
            }
        })
    }

    /// The cost and the share done of each of a job's tasks that is running.
    fn running(&self, job: &Job) -> impl Iterator<Item = (f64, f64)> {
        let leases = self.workers.values().flat_map(|worker| &worker.leases);
        let own = leases.filter(|(key, lease)| !lease.is_stuck && job.open.contains(key));
        own.map(|(key, lease)| (self.tasks[key].task.cost, lease.fraction))
    }
}
