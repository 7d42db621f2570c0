//! What every client of a coordinator does: submit a job, follow it, and fetch its results.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use lacuna_proto::job_status::Ending;
use lacuna_proto::{ClusterStatus, CoordinatorClient, Empty, JobName, JobStatus, SubmitRequest};
use lacuna_store::{Key, Lease, Store, Stored};
use lacuna_study::{Job, Submission};

use crate::output_directory::{OutputDirectory, PublishedResults, publish_results};
use crate::progress::log;

pub fn link(access_file: PathBuf, connect_timeout: Duration) -> CoordinatorClient {
    CoordinatorClient::by_file(access_file, connect_timeout)
        .observed_by(|news| log("coordinator", news))
}

/// The coordinator's store, opened with this process's own credentials, and its identity.
pub async fn join_store(link: &CoordinatorClient) -> Result<(Store, String)> {
    let store_info =
        link.call(|mut client| async move { client.get_store_info(Empty {}).await }).await?;
    tokio::task::spawn_blocking(move || {
        Ok((
            Store::join(&store_info.store.parse()?, Some(&store_info.store_identity))?,
            store_info.store_identity,
        ))
    })
    .await?
}

/// Keeps `store --clean` from removing artifacts that this process reuses.
pub fn acquire_store_lease(store: &Store) -> Result<Lease> {
    Ok(store
        .acquire_shared_lease(|| log("store", "waiting for `lacuna store --clean` to finish"))?)
}

pub async fn submit(
    link: &CoordinatorClient,
    sweep: &Path,
    submission: &Submission,
) -> Result<JobStatus> {
    let request = &SubmitRequest {
        sweep: sweep_name(sweep),
        job: submission.job.key().to_vec(),
        inputs: submission.inputs.key().to_vec(),
    };
    Ok(link.call(|mut client| async move { client.submit(request.clone()).await }).await?)
}

/// Of one job, or of all if `job` is empty.
pub async fn status(link: &CoordinatorClient, job: &str) -> Result<ClusterStatus> {
    Ok(link.call(|mut client| async move { client.status(named(job)).await }).await?)
}

pub async fn cancel(link: &CoordinatorClient, job: &str) -> Result<JobStatus> {
    Ok(link.call(|mut client| async move { client.cancel(named(job)).await }).await?)
}

pub async fn retry(link: &CoordinatorClient, job: &str) -> Result<JobStatus> {
    Ok(link.call(|mut client| async move { client.retry(named(job)).await }).await?)
}

pub fn sweep_name(sweep: &Path) -> String {
    sweep.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn named(job: &str) -> JobName {
    JobName { name: job.to_owned() }
}

/// Shows each status of a job until it has ended, through any restarts of the coordinator.
pub async fn follow(
    link: &CoordinatorClient,
    job: &str,
    mut show: impl FnMut(&JobStatus) -> Result<()>,
) -> Result<JobStatus> {
    loop {
        let mut statuses =
            link.call(|mut client| async move { client.watch(named(job)).await }).await?;
        while let Ok(Some(status)) = statuses.message().await {
            show(&status)?;
            if status.ending.is_some() {
                return Ok(status);
            }
        }
    }
}

pub fn read_job(status: &JobStatus, store: &Store) -> Result<Job> {
    Ok(store.get(Stored::at(parse_key(&status.key)?))?)
}

/// Writes a finished job's files into `directory`.
pub fn fetch_results(
    status: &JobStatus,
    store: &Store,
    directory: &OutputDirectory,
) -> Result<PublishedResults> {
    let results = match &status.ending {
        Some(Ending::Results(results)) => store.get(Stored::at(parse_key(results)?))?,
        Some(Ending::Failure(message)) => bail!("{message}"),
        Some(Ending::Cancelled(_)) => {
            bail!(
                "{0} was cancelled\n`lacuna retry {0}` goes on from where it stopped.",
                status.name
            )
        }
        None => bail!("{} has not ended", status.name),
    };
    publish_results(directory, &results, &read_job(status, store)?.record, store)
}

fn parse_key(bytes: &[u8]) -> Result<Key> {
    Key::from_bytes(bytes).context("the coordinator sent an invalid key")
}
