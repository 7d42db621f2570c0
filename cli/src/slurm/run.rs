//! `lacuna run --slurm`: one job, with its workers as Slurm jobs.

use std::cell::Cell;
use std::convert::Infallible;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::net::{Ipv4Addr, SocketAddr};
use std::panic::{AssertUnwindSafe, resume_unwind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use futures_util::FutureExt;
use lacuna_coordinator::Coordinator;
use lacuna_embed::{Compute, Precision};
use lacuna_proto::{CoordinatorClient, JobStatus};

use super::commands::JobTemplate;
use super::options::SbatchOptions;
use super::pool::{WorkerActivity, WorkerPool};
use super::tracker::JobTracker;
use crate::client;
use crate::progress::{JobProgress, log};
use crate::server::{self, Listening, MonitoringArguments};

const STATUS_INTERVAL: Duration = Duration::from_millis(200);
/// How long a task may fit no connected worker. While jobs are still queued, one of them may get
/// another kind of GPU, so the timeout is longer.
const UNSCHEDULABLE_TIMEOUT: Duration = Duration::from_secs(3);
const UNSCHEDULABLE_TIMEOUT_WITH_QUEUED_JOBS: Duration = Duration::from_mins(5);

#[derive(clap::Args)]
pub struct SlurmArguments {
    /// Run the workers as Slurm jobs, with these options for sbatch
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    slurm: Option<String>,
    /// How many Slurm jobs to keep
    #[arg(long, value_name = "N", default_value_t = 1, requires = "slurm", value_parser = clap::value_parser!(u16).range(1..=1000))]
    workers: u16,
    /// The lacuna that Slurm's workers run, such as a CUDA build [default: this one]
    #[arg(long, value_name = "PATH", requires = "slurm")]
    worker_program: Option<PathBuf>,
    /// Where Slurm's workers reach this machine [default: its host name, on a free port]
    #[arg(long, value_name = "ADDRESS", requires = "slurm", value_parser = server::parse_listen)]
    listen: Option<SocketAddr>,
}

pub struct SlurmRun {
    options: SbatchOptions,
    worker_count: usize,
    worker_program: PathBuf,
    listen: SocketAddr,
}

impl SlurmArguments {
    /// Returns `None` without `--slurm`.
    pub fn parse(&self) -> Result<Option<SlurmRun>> {
        let Some(options) = &self.slurm else { return Ok(None) };
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        Ok(Some(SlurmRun {
            options: SbatchOptions::parse(options, variables.collect())?,
            worker_count: self.workers.into(),
            worker_program: self
                .worker_program
                .as_ref()
                .map_or_else(std::env::current_exe, std::path::absolute)?,
            listen: self.listen.unwrap_or((Ipv4Addr::UNSPECIFIED, 0).into()),
        }))
    }
}

impl SlurmRun {
    pub fn requests_gpu(&self) -> bool {
        self.options.requests_gpu()
    }

    /// Serves `coordinator` to Slurm workers until the submitted `job` has ended. Every return, and
    /// a panic, cancels the workers.
    pub async fn run_job(
        self,
        coordinator: Coordinator,
        link: &CoordinatorClient,
        job: &str,
        compute: Compute,
    ) -> Result<JobStatus> {
        // Not in the store or the results, which are shared with others, since the token is secret.
        let directory =
            std::path::absolute(lacuna_study::get_cache_directory().join("slurm").join(job))?;
        let access_file = directory.join("access.json");
        let listening = Listening::open(&access_file, Some(self.listen)).await?;
        let stop_signal = server::stop_signal()?;
        let mut tracker = JobTracker::new(JobTemplate {
            shell_command: build_worker_command(&self.worker_program, &access_file, compute)?,
            options: self.options,
            name: build_job_name(job, &access_file),
            log_directory: directory.clone(),
        });

        let activity = Cell::new(WorkerActivity::default());
        let maintain_jobs = async {
            wait_until_workers_are_needed(link, job).await?;
            log("slurm", &format!("the workers' logs are in {}", directory.display()));
            log(
                "slurm",
                &format!("from another terminal: lacuna status --access {}", access_file.display()),
            );
            WorkerPool::new(&mut tracker, self.worker_count).maintain_jobs(|| activity.get()).await
        };
        let mut progress = JobProgress::default();
        let show_progress = |status: &JobStatus| {
            progress.show(status);
            Ok(())
        };
        let run = async {
            tokio::select! {
                result = client::follow(link, job, show_progress) => result,
                Err(error) = maintain_jobs => Err(error),
                Err(error) = monitor_workers(link, job, self.worker_count, compute, &activity) => Err(error),
                Err(error) = listening.serve(coordinator, &MonitoringArguments::NONE) => Err(error),
                () = stop_signal => Err(anyhow!("stopped\nThe same command goes on from here.")),
            }
        };
        let result = AssertUnwindSafe(run).catch_unwind().await;
        tracker.cancel_all().await;
        result.unwrap_or_else(|panic| resume_unwind(panic))
    }
}

/// The hash keeps a run from taking over workers that read another access file.
fn build_job_name(job: &str, access_file: &Path) -> String {
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(access_file);
    format!("lacuna-{job}-{:08x}", hash as u32)
}

fn build_worker_command(program: &Path, access_file: &Path, compute: Compute) -> Result<String> {
    let words = [
        &program.to_string_lossy(),
        "worker",
        "--access",
        &access_file.to_string_lossy(),
        "--device",
        compute.device_name(),
    ];
    Ok(format!("exec {}", shlex::try_join(words)?))
}

/// A sweep whose results are all in the store requests nothing from Slurm.
async fn wait_until_workers_are_needed(link: &CoordinatorClient, job: &str) -> Result<()> {
    while client::status(link, job).await?.jobs.iter().all(|job| job.waiting.is_none()) {
        tokio::time::sleep(STATUS_INTERVAL).await;
    }
    Ok(())
}

/// Keeps `activity` current, and fails if the job's next task fits none of the workers.
async fn monitor_workers(
    link: &CoordinatorClient,
    job: &str,
    requested_count: usize,
    compute: Compute,
    activity: &Cell<WorkerActivity>,
) -> Result<Infallible> {
    let mut last_schedulable = Instant::now();
    loop {
        let status = client::status(link, job).await?;
        let stages = status.jobs.iter().flat_map(|job| &job.stages);
        activity.set(WorkerActivity {
            connected_count: status.workers.len(),
            completed_task_count: stages.map(|stage| stage.computed).sum(),
        });
        let timeout = if status.workers.len() >= requested_count {
            UNSCHEDULABLE_TIMEOUT
        } else {
            UNSCHEDULABLE_TIMEOUT_WITH_QUEUED_JOBS
        };
        match status.jobs.iter().find(|job| job.fits_no_worker).and_then(|job| job.waiting.as_ref())
        {
            None => last_schedulable = Instant::now(),
            Some(reason) if last_schedulable.elapsed() >= timeout => {
                let gpus = status
                    .workers
                    .iter()
                    .filter_map(|worker| worker.resources.as_ref()?.gpu.as_ref());
                let lacks_bf16 = compute.precision() == Precision::Bf16
                    && gpus.map(|gpu| gpu.has_bf16).max() == Some(false);
                let option = if lacks_bf16 { "--precision f32" } else { "--device cpu" };
                bail!("the sweep {reason}\nRequest another GPU type in --slurm, or pass {option}.");
            }
            Some(_) => {}
        }
        tokio::time::sleep(STATUS_INTERVAL).await;
    }
}
