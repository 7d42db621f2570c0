//! The scheduler's types to and from the gRPC contract's.

use lacuna_proto as proto;
use lacuna_proto::job_status::Ending;
use lacuna_store::Key;
use lacuna_study::{ErrorKind, TaskEnvelope};
use tonic::Status;

use crate::driver::State;
use crate::scheduler::{
    Failure, Gpu, JobId, JobState, StageProgress, Time, Waiting, WorkerResources, WorkerSummary,
};

/// Far above any machine, so that one offer cannot take every task.
const MAX_CORE_COUNT: u32 = 4096;

pub fn key(bytes: &[u8]) -> Result<Key, Status> {
    Key::from_bytes(bytes).ok_or_else(|| Status::invalid_argument("a key has 32 bytes"))
}

pub fn resources(resources: proto::WorkerResources) -> WorkerResources {
    let gpu = resources.gpu.map(|gpu| Gpu {
        name: format!("{:.100}", gpu.name),
        memory_bytes: gpu.memory_bytes,
        available_bytes: gpu.available_bytes,
        has_bf16: gpu.has_bf16,
    });
    WorkerResources {
        name: format!("{:.100}", resources.name),
        cores: resources.cores.clamp(1, MAX_CORE_COUNT) as usize,
        gpu,
    }
}

pub fn failure(failure: proto::Failure) -> Failure {
    let kind = match failure.kind() {
        proto::ErrorKind::Permanent => ErrorKind::Permanent,
        proto::ErrorKind::Transient => ErrorKind::Transient,
        proto::ErrorKind::MissingArtifact => ErrorKind::MissingArtifact,
        proto::ErrorKind::Device => ErrorKind::Device,
    };
    Failure { kind, message: failure.message }
}

pub fn tasks(tasks: Vec<TaskEnvelope>) -> proto::Tasks {
    let task = |task: TaskEnvelope| proto::Task {
        key: task.key.to_vec(),
        handler: task.handler,
        arguments: task.arguments,
    };
    proto::Tasks { tasks: tasks.into_iter().map(task).collect() }
}

pub fn job_status(state: &State, job: JobId, now: Time) -> proto::JobStatus {
    let (record, history, waiting) =
        (&state.records[&job], state.scheduler.history(job), state.scheduler.waiting(job));
    let stage = |stage: &StageProgress| proto::StageStatus {
        name: stage.name.clone(),
        tasks: stage.tasks as u64,
        reused: stage.reused as u64,
        computed: stage.computed as u64,
        share: stage.share,
        seconds: stage.ended.unwrap_or(now).saturating_sub(stage.started).as_secs_f64(),
    };
    let mut stages: Vec<_> = history.stages.iter().map(stage).collect();
    if let Some((open, share)) = state.scheduler.get_open_stage_fraction(job) {
        stages[open].share = share;
    }
    proto::JobStatus {
        name: record.name.clone(),
        key: job.0.to_vec(),
        submitted: record.submitted.as_secs(),
        stages,
        ending: match &history.state {
            JobState::Running => None,
            JobState::Finished(results) => Some(Ending::Results(results.to_vec())),
            JobState::Failed(message) => Some(Ending::Failure(message.clone())),
            JobState::Cancelled => Some(Ending::Cancelled(proto::Empty {})),
        },
        fits_no_worker: matches!(
            waiting,
            Some(Waiting::NoGpu { .. } | Waiting::GpuTooSmall { .. })
        ),
        waiting: waiting.map(|waiting| waiting.to_string()),
        failures: history.failures,
        last_failure: history.last_failure.clone(),
    }
}

pub fn worker_status(worker: WorkerSummary, now: Time) -> proto::WorkerStatus {
    let WorkerResources { name, cores, gpu } = worker.resources.clone();
    let gpu = gpu.map(|gpu| proto::Gpu {
        name: gpu.name,
        memory_bytes: gpu.memory_bytes,
        available_bytes: gpu.available_bytes,
        has_bf16: gpu.has_bf16,
    });
    proto::WorkerStatus {
        resources: Some(proto::WorkerResources {
            worker: worker.id.0,
            name,
            cores: cores as u32,
            gpu,
            store_identity: String::new(),
        }),
        running: worker.running as u64,
        stuck: worker.stuck as u64,
        finished: worker.finished,
        silent_seconds: now.saturating_sub(worker.heard).as_secs_f64(),
    }
}
