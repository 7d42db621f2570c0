use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use lacuna_coordinator::Coordinator;
use lacuna_coordinator::scheduler::Policy;
use lacuna_embed::{Compute, Gpu};
use lacuna_formats::sweep::SweepFile;
use lacuna_proto::{CoordinatorClient, JobStatus, StoreInfo};
use lacuna_store::{Location, Store};
use lacuna_study::{InputLoader, Submission, TaskExecutor};
use lacuna_worker::Worker;

use super::plan::PlanJob;
use crate::hardware::Hardware;
use crate::output::say;
use crate::output_directory::{SweepRun, check_default_is_writable, check_is_writable};
use crate::progress::{DownloadBar, JobProgress};
use crate::runtime::block_on;
use crate::slurm::{SlurmArguments, SlurmRun};
use crate::studies::STUDIES;
use crate::{client, local, server};

/// Run a sweep here, or with Slurm's workers. Running it again does only what is left
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  lacuna run sweep.toml\n  \
    lacuna run sweep.toml --slurm '--partition=gpu --gres=gpu:1' --workers 8 --worker-program ~/bin/lacuna-cuda")]
pub struct Run {
    /// The sweep file
    sweep: PathBuf,
    /// The directory for the report and tables [default: results/ and the sweep's name]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The folder or bucket that keeps finished work [default: .lacuna/ beside the sweep]
    #[arg(long, value_name = "PATH_OR_URL")]
    store: Option<String>,
    #[command(flatten)]
    hardware: Hardware,
    #[command(flatten)]
    slurm: SlurmArguments,
}

/// A job that is ready to run.
struct Ready {
    store: Store,
    store_info: StoreInfo,
    submission: Submission,
    compute: Compute,
}

impl Run {
    pub fn execute(self) -> Result<()> {
        let sweep = SweepFile::read(&self.sweep)?;
        match &self.out {
            Some(path) => check_is_writable(path)?,
            None => check_default_is_writable(&self.sweep)?,
        }
        let slurm = self.slurm.parse()?;
        let (gpu, compute) = match &slurm {
            Some(slurm) => (None, self.hardware.compute(slurm.requests_gpu().then_some(true))?),
            None => self.hardware.open()?,
        };
        let location = self.store.as_deref().map_or(
            Ok(Location::Directory(std::path::absolute(sweep.resolve(".lacuna"))?)),
            str::parse,
        )?;
        let store = Store::create(&location)?;
        let _lease = client::acquire_store_lease(&store)?;
        let mut loader = InputLoader::new(store.clone(), compute, Arc::new(DownloadBar::default()));
        if slurm.is_some() {
            loader = loader.for_cluster();
        }
        let submission = STUDIES.prepare(&sweep, &mut loader)?;
        let job = store.get(submission.job)?;
        let sweep_run = SweepRun {
            path: &self.sweep,
            study: STUDIES.find(&job.study)?,
            record: serde_json::from_str(&job.record)?,
            input_paths: loader.get_input_paths(&sweep),
        };
        let output_directory = sweep_run.open_output_directory(self.out.as_deref())?;

        let ready = Ready {
            store_info: server::get_store_info(&location, &store),
            store,
            submission,
            compute,
        };
        let job = match slurm {
            Some(slurm) => block_on(self.on_slurm(&ready, slurm))?,
            None => block_on(self.here(&ready, gpu))?,
        };
        let published = client::fetch_results(&job, &ready.store, &output_directory)?;
        say(format_args!("{}\n\n{}", published.summary, published.location));
        Ok(())
    }

    async fn here(&self, ready: &Ready, gpu: Option<Gpu>) -> Result<JobStatus> {
        let (_, link) = ready.start(Policy::ONE_PROCESS).await?;
        let executor = TaskExecutor::new(
            ready.store.clone(),
            STUDIES.list_task_handlers(),
            gpu,
            lacuna_study::get_cache_directory(),
        );
        let worker = Worker::new(
            link.clone(),
            executor,
            rayon::current_num_threads(),
            ready.store_info.store_identity.clone(),
        );
        let (job, mut progress) =
            (client::submit(&link, &self.sweep, &ready.submission).await?, JobProgress::default());
        let show = |status: &JobStatus| match &status.waiting {
            // No other worker is coming.
            Some(reason) if status.fits_no_worker => {
                bail!("the sweep {reason}\nUse a larger GPU, or pass --device cpu.")
            }
            _ => {
                progress.show(status);
                Ok(())
            }
        };
        let ended = tokio::select! {
            ended = client::follow(&link, &job.name, show) => ended,
            Err(error) = worker.run(std::future::pending()) => Err(error.into()),
        };
        finish(&link, &job.name, ended).await
    }

    async fn on_slurm(&self, ready: &Ready, slurm: SlurmRun) -> Result<JobStatus> {
        let (coordinator, link) = ready.start(Policy::CLUSTER).await?;
        let job = client::submit(&link, &self.sweep, &ready.submission).await?;
        let ended = slurm.run_job(coordinator, &link, &job.name, ready.compute).await;
        finish(&link, &job.name, ended).await
    }
}

impl Ready {
    /// This coordinator runs one job, and leaves the store's other jobs to whoever submitted them.
    async fn start(&self, policy: Policy) -> Result<(Coordinator, CoordinatorClient)> {
        let coordinator = Coordinator::start(
            self.store.clone(),
            self.store_info.clone(),
            PlanJob::create_command(&self.store_info),
            policy,
            Vec::new(),
        );
        Ok((coordinator.clone(), local::connect(coordinator).await?))
    }
}

/// Cancelling changes nothing for a job that has ended, and answers once its record is saved. A
/// job that was given up is then no longer on record as running.
async fn finish(
    link: &CoordinatorClient,
    job: &str,
    ended: Result<JobStatus>,
) -> Result<JobStatus> {
    let cancelled = client::cancel(link, job).await;
    let ended = ended?;
    cancelled.map(|_| ended)
}
