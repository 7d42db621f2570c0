//! The commands that act on a cluster's jobs.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use lacuna_formats::outputs::{ContentHash, Producer};
use lacuna_formats::sweep::SweepFile;
use lacuna_proto::{CoordinatorClient, JobStatus};
use lacuna_store::Store;
use lacuna_study::InputLoader;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::cluster::AccessFile;
use crate::client::{self, named};
use crate::hardware::Hardware;
use crate::output::{printable, say};
use crate::output_directory::{Inputs, OutputDirectory, check_is_writable, get_output_patterns};
use crate::progress::{DownloadBar, JobProgress};
use crate::runtime::block_on;
use crate::studies::STUDIES;
use crate::views;

const REFRESH: Duration = Duration::from_secs(1);

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check a sweep, upload its inputs and models, start it, and print the job's name
    #[command(after_help = "Example:\n  lacuna submit sweep.toml --access ~/lacuna.json")]
    Submit {
        /// The sweep file
        sweep: PathBuf,
        #[command(flatten)]
        hardware: Hardware,
        #[command(flatten)]
        cluster: Cluster,
    },
    /// Show jobs' stages, their failures and why they wait, and the workers
    #[command(after_help = "Example:\n  lacuna status --watch --access ~/lacuna.json")]
    Status {
        /// A job's name, or its beginning [default: all jobs]
        job: Option<String>,
        /// Keep showing it until the job has ended, or with no job until interrupted
        #[arg(long)]
        watch: bool,
        #[command(flatten)]
        cluster: Cluster,
    },
    /// Show what has happened to a job
    #[command(after_help = "Example:\n  lacuna logs sweep-3fa1 --access ~/lacuna.json")]
    Logs(OneJob),
    /// Stop a job. What it has computed stays in the store
    #[command(after_help = "Example:\n  lacuna cancel sweep-3fa1 --access ~/lacuna.json")]
    Cancel(OneJob),
    /// Start a failed or cancelled job again, from where it stopped
    #[command(after_help = "Example:\n  lacuna retry sweep-3fa1 --access ~/lacuna.json")]
    Retry(OneJob),
    /// Write a finished job's report and tables into a directory
    #[command(
        after_help = "Example:\n  lacuna results sweep-3fa1 --wait --out tables --access ~/lacuna.json"
    )]
    Results {
        #[command(flatten)]
        job: OneJob,
        /// Wait for the job to end
        #[arg(long)]
        wait: bool,
        /// The directory for the report and tables [default: results/ and the job's name]
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
    /// Show the workers and their devices
    #[command(after_help = "Example:\n  lacuna workers --access ~/lacuna.json")]
    Workers(Cluster),
}

#[derive(clap::Args)]
pub struct OneJob {
    /// A job's name, or its beginning
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    job: String,
    #[command(flatten)]
    cluster: Cluster,
}

#[derive(clap::Args)]
pub struct Cluster {
    #[command(flatten)]
    access: AccessFile,
    /// Print JSON, one value on each line
    #[arg(long)]
    json: bool,
    /// How long to try to reach the coordinator [default: 5m with --wait or --watch, else 2s]
    #[arg(long = "patience", value_name = "TIME", value_parser = humantime::parse_duration)]
    connect_timeout: Option<Duration>,
}

impl Cluster {
    fn link(&self, is_waiting: bool) -> CoordinatorClient {
        let usual = Duration::from_secs(if is_waiting { 300 } else { 2 });
        client::link(self.access.path.clone(), self.connect_timeout.unwrap_or(usual))
    }

    fn show(&self, view: &(impl Serialize + Display)) -> Result<()> {
        self.show_either(view, view)
    }

    fn show_either(&self, value: &impl Serialize, text: &impl Display) -> Result<()> {
        let line = if self.json { serde_json::to_string(value)? } else { text.to_string() };
        say(format_args!("{line}"));
        Ok(())
    }
}

impl Command {
    pub fn execute(self) -> Result<()> {
        block_on(async {
            match self {
                Self::Submit { sweep, hardware, cluster } => {
                    submit(&sweep, &hardware, &cluster).await
                }
                Self::Status { job, watch: true, cluster } => {
                    watch(&job.unwrap_or_default(), &cluster).await
                }
                Self::Status { job, cluster, .. } => cluster.show(&views::Cluster::from(
                    client::status(&cluster.link(false), &job.unwrap_or_default()).await?,
                )),
                Self::Workers(cluster) => cluster.show(
                    &views::Cluster::from(client::status(&cluster.link(false), "").await?).workers,
                ),
                Self::Logs(OneJob { ref job, cluster }) => {
                    let log = cluster
                        .link(false)
                        .call(|mut client| async move { client.logs(named(job)).await })
                        .await?;
                    cluster.show(&views::Log::from(log))
                }
                Self::Cancel(OneJob { job, cluster }) => cluster
                    .show(&views::Job::from(client::cancel(&cluster.link(false), &job).await?)),
                Self::Retry(OneJob { job, cluster }) => cluster
                    .show(&views::Job::from(client::retry(&cluster.link(false), &job).await?)),
                Self::Results { job, wait, out } => results(&job, wait, out).await,
            }
        })
    }
}

async fn submit(path: &Path, hardware: &Hardware, cluster: &Cluster) -> Result<()> {
    let (sweep, link) = (SweepFile::read(path)?, cluster.link(false));
    let (store, _) = client::join_store(&link).await?;
    let gpus = client::status(&link, "")
        .await?
        .workers
        .into_iter()
        .filter_map(|worker| worker.resources?.gpu);
    let compute = hardware.compute(gpus.map(|gpu| gpu.has_bf16).min())?;
    let prepare = move || -> Result<_> {
        let lease = client::acquire_store_lease(&store)?;
        let loader = InputLoader::new(store, compute, Arc::new(DownloadBar::default()));
        Ok((STUDIES.prepare(&sweep, &mut loader.for_cluster())?, lease))
    };
    // The coordinator replies once the job's record, which then protects its inputs, is stored.
    let (submission, _lease) = tokio::task::spawn_blocking(prepare).await??;
    let job = views::Job::from(client::submit(&link, path, &submission).await?);
    cluster.show_either(&job, &job.name)
}

async fn watch(job: &str, cluster: &Cluster) -> Result<()> {
    let link = cluster.link(true);
    let screen = ProgressBar::with_draw_target(None, ProgressDrawTarget::stdout())
        .with_style(ProgressStyle::with_template("{msg}")?);
    loop {
        let view = views::Cluster::from(client::status(&link, job).await?);
        let ending = view.jobs.first().filter(|first| !job.is_empty() && first.state != "running");
        if cluster.json || screen.is_hidden() || ending.is_some() {
            screen.finish_and_clear();
            cluster.show(&view)?;
        } else {
            screen.set_message(printable(&view.to_string()));
        }
        match ending {
            Some(job) if job.state == "finished" => return Ok(()),
            Some(job) => bail!("{} has ended as {}", job.name, job.state),
            None => tokio::time::sleep(REFRESH).await,
        }
    }
}

async fn results(OneJob { job, cluster }: &OneJob, wait: bool, out: Option<PathBuf>) -> Result<()> {
    let link = cluster.link(wait);
    let (store, _) = client::join_store(&link).await?;
    let status = client::status(&link, job).await?.jobs.pop().context("there is no such job")?;
    let path = out.unwrap_or_else(|| Path::new("results").join(&status.name));
    check_is_writable(&path)?;
    if status.ending.is_none() && !wait {
        bail!("{} is still running\nAdd --wait to wait for it.", status.name);
    }
    let open = {
        let (status, store, path) = (status.clone(), store.clone(), path.clone());
        move || open_output_directory(&status, &store, path)
    };
    let output_directory = Arc::new(tokio::task::spawn_blocking(open).await??);
    let mut remaining_retries = if wait { 3 } else { 0 };
    loop {
        let mut progress = JobProgress::default();
        let show = |status: &JobStatus| {
            progress.show(status);
            Ok(())
        };
        let ended = client::follow(&link, job, show).await?;
        let store = store.clone();
        let output_directory = output_directory.clone();
        let fetch = move || client::fetch_results(&ended, &store, &output_directory);
        match tokio::task::spawn_blocking(fetch).await? {
            Ok(published) => {
                let value = json!({
                    "name": status.name,
                    "out": path.to_string_lossy(),
                    "summary": published.summary,
                });
                let text = format!("{}\n\n{}", published.summary, published.location);
                return cluster.show_either(&value, &text);
            }
            // A table was damaged in the store after it was made, or has not shown there yet.
            Err(error)
                if remaining_retries > 0
                    && matches!(
                        error.downcast_ref(),
                        Some(lacuna_store::Error::MissingArtifact(_))
                    ) =>
            {
                remaining_retries -= 1;
                tokio::time::sleep(REFRESH).await;
                client::retry(&link, job).await?;
            }
            Err(error) => return Err(error),
        }
    }
}

fn open_output_directory(
    status: &JobStatus,
    store: &Store,
    path: PathBuf,
) -> Result<OutputDirectory> {
    #[derive(Deserialize)]
    struct RunRecord {
        inputs: BTreeMap<String, ContentHash>,
    }
    let job = client::read_job(status, store)?;
    let record: RunRecord = serde_json::from_str(&job.record)?;
    let inputs = Inputs::Hashes(record.inputs.into_values().collect());
    let output_patterns = get_output_patterns(STUDIES.find(&job.study)?);
    OutputDirectory::open(path, Producer::Sweep, inputs, &output_patterns)
}
