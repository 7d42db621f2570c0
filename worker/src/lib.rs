//! The worker: take a task, run it, store the result, report.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use lacuna_proto::{self as proto, ClientError, CoordinatorClient};
use lacuna_store::Key;
use lacuna_study::{ErrorKind, TaskExecutor};
use parking_lot::Mutex;
use tokio::task::JoinSet;

/// Far more often than leases need, since heartbeats also move the progress bars.
const HEARTBEAT: Duration = Duration::from_millis(500);
const FAREWELL: Duration = Duration::from_secs(3);
/// A failure's message is cut to this many characters, to stay within a request's limit.
const MAX_MESSAGE_LENGTH: usize = 4000;

#[derive(Debug, thiserror::Error)]
pub enum WorkerError {
    #[error(transparent)]
    Connection(#[from] ClientError),
    /// Some CUDA errors last until the process ends, so the worker must be restarted.
    #[error(transparent)]
    Gpu(lacuna_study::Error),
}

#[derive(Clone)]
pub struct Worker {
    link: CoordinatorClient,
    resources: proto::WorkerResources,
    executor: Arc<TaskExecutor>,
    running: Arc<Mutex<HashMap<Key, Progress>>>,
}

#[derive(Default)]
struct Progress {
    fraction: f64,
    steps: u64,
}

impl Worker {
    pub fn new(
        link: CoordinatorClient,
        executor: Arc<TaskExecutor>,
        cores: usize,
        store_identity: String,
    ) -> Self {
        let name =
            format!("{}:{}", gethostname::gethostname().to_string_lossy(), std::process::id());
        let gpu = executor.gpu.as_ref().map(|gpu| proto::Gpu {
            name: gpu.name.clone(),
            memory_bytes: gpu.memory_bytes,
            available_bytes: gpu.memory_bytes,
            has_bf16: gpu.has_bf16,
        });
        let resources = proto::WorkerResources {
            worker: rand::random(),
            name,
            cores: cores as u32,
            gpu,
            store_identity,
        };
        Self { link, resources, executor, running: Arc::default() }
    }

    /// Works until `stop` completes, and then hands its tasks back. Fails if its GPU stops working,
    /// or if the coordinator refuses it or stays unreachable for longer than the connect timeout.
    pub async fn run(self, stop: impl Future<Output = ()>) -> Result<(), WorkerError> {
        let result = tokio::select! {
            error = self.take_tasks() => Err(error),
            error = self.send_heartbeats() => Err(error.into()),
            () = stop => Ok(()),
        };
        if let Err(WorkerError::Connection(_)) = result {
            return result;
        }
        let id = proto::WorkerId { id: self.resources.worker };
        // If this is not heard, the leases run out.
        let _ = tokio::time::timeout(
            FAREWELL,
            self.link.call(|mut client| async move { client.leave(id).await }),
        )
        .await;
        result
    }

    async fn request_tasks(&self) -> Result<proto::Tasks, WorkerError> {
        let mut resources = self.resources.clone();
        if let (Some(offered), Some(gpu)) = (&mut resources.gpu, &self.executor.gpu) {
            offered.available_bytes =
                gpu.get_available_bytes().map_err(|error| WorkerError::Gpu(error.into()))?;
        }
        let resources = &resources;
        Ok(self
            .link
            .call(|mut client| async move { client.lease(resources.clone()).await })
            .await?)
    }

    async fn take_tasks(&self) -> WorkerError {
        let mut waiting = Box::pin(self.request_tasks());
        let mut performing = JoinSet::new();
        loop {
            let leased = tokio::select! {
                leased = &mut waiting => {
                    waiting.set(self.request_tasks());
                    leased
                }
                Some(Ok(leased)) = performing.join_next() => leased,
            };
            let tasks = match leased {
                Ok(leased) => leased.tasks,
                Err(error) => return error,
            };
            for (key, task) in
                tasks.into_iter().filter_map(|task| Some((Key::from_bytes(&task.key)?, task)))
            {
                // After a pause, or a coordinator's restart, a task that is still running here can
                // come back under a new lease.
                if let std::collections::hash_map::Entry::Vacant(slot) =
                    self.running.lock().entry(key)
                {
                    slot.insert(Progress::default());
                    performing.spawn(self.clone().perform(key, task));
                }
            }
        }
    }

    async fn send_heartbeats(&self) -> ClientError {
        let beat = |mut client: proto::Client| {
            let progress = |(key, progress): (&Key, &Progress)| proto::TaskProgress {
                key: key.to_vec(),
                share: progress.fraction,
                steps: progress.steps,
            };
            let request = proto::HeartbeatRequest {
                worker: self.resources.worker,
                running: self.running.lock().iter().map(progress).collect(),
            };
            async move { client.heartbeat(request).await }
        };
        loop {
            tokio::time::sleep(HEARTBEAT).await;
            if let Err(error) = self.link.call(beat).await {
                return error;
            }
        }
    }

    /// Gives the tasks that were leased in this one's place.
    async fn perform(self, key: Key, task: proto::Task) -> Result<proto::Tasks, WorkerError> {
        let executor = self.executor.clone();
        let running = self.running.clone();
        let run = move || {
            let progress = |fraction| {
                running.lock().entry(key).and_modify(|progress| {
                    *progress = Progress { fraction, steps: progress.steps + 1 }
                });
            };
            executor.run(key, &task.handler, &task.arguments, &progress)
        };
        let failure = match tokio::task::spawn_blocking(run).await {
            Ok(Ok(())) => None,
            Ok(Err(error)) => Some((error.kind(), error.to_string())),
            Err(panic) => Some((
                ErrorKind::Permanent,
                format!("a worker hit a bug in Lacuna: {panic}\nPlease report it."),
            )),
        };
        let has_gpu_failed = matches!(failure, Some((ErrorKind::Device, _)));
        let failure = failure.map(|(kind, message)| {
            let kind = match kind {
                ErrorKind::Permanent => proto::ErrorKind::Permanent,
                ErrorKind::Transient => proto::ErrorKind::Transient,
                ErrorKind::MissingArtifact => proto::ErrorKind::MissingArtifact,
                ErrorKind::Device => proto::ErrorKind::Device,
            };
            proto::Failure { kind: kind.into(), message: format!("{message:.MAX_MESSAGE_LENGTH$}") }
        });
        self.running.lock().remove(&key);
        let report =
            &proto::ReportRequest { worker: self.resources.worker, key: key.to_vec(), failure };
        let tasks =
            self.link.call(|mut client| async move { client.report(report.clone()).await }).await?;
        if has_gpu_failed && let Some(gpu) = self.executor.gpu.clone() {
            let check = tokio::task::spawn_blocking(move || gpu.check_kernels()).await;
            check
                .map_err(|_| lacuna_study::Error::Bug)
                .and_then(|check| Ok(check?))
                .map_err(WorkerError::Gpu)?;
        }
        Ok(tasks)
    }
}
