use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Result, bail};
use indicatif::HumanBytes;
use itertools::Itertools;
use lacuna_coordinator::records::{Record, partition_artifacts};
use lacuna_coordinator::scheduler::JobState;
use lacuna_proto::CoordinatorClient;
use lacuna_store::{Listed, Store, TemporaryFile};
use serde_json::json;

use crate::client;
use crate::output::say;
use crate::progress::log;
use crate::runtime::block_on;

/// Show a store's size and jobs, and remove what no kept job needs
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lacuna store --store .lacuna --forget sweep-3fa1 --clean")]
pub struct Upkeep {
    /// The store [default: that of --access, or else .lacuna]
    #[arg(long, value_name = "PATH_OR_URL")]
    store: Option<String>,
    /// The access file of a coordinator, whose store is meant
    #[arg(long, env = "LACUNA_ACCESS", value_name = "FILE")]
    access: Option<PathBuf>,
    /// Stop keeping this job, which may be given several times
    #[arg(long, value_name = "JOB", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    forget: Vec<String>,
    /// Forget a job even though it is on record as running, as one that was killed is
    #[arg(long, requires = "forget")]
    force: bool,
    /// Remove what no kept job needs, and abandoned temporary files
    #[arg(long)]
    clean: bool,
    /// Keep what is newer than this
    #[arg(long, value_name = "TIME", default_value = "1h", value_parser = humantime::parse_duration)]
    grace: Duration,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Upkeep {
    pub fn execute(self) -> Result<()> {
        let store = match (&self.store, self.access.clone()) {
            (None, Some(access)) => {
                block_on(client::join_store(&CoordinatorClient::by_file(access, Duration::ZERO)))?.0
            }
            (store, _) => Store::join(&store.as_deref().unwrap_or(".lacuna").parse()?, None)?,
        };
        self.forget_jobs(&store)?;
        // The records are read under the lease, so they include every job that has started.
        let lease = match self.clean {
            true => store.acquire_exclusive_lease(|| {
                log("store", "checking for up to a minute whether a run is still using the store");
            })?,
            false => None,
        };
        let records = read_records(&store)?;
        let cutoff = SystemTime::now().checked_sub(self.grace).unwrap_or(UNIX_EPOCH);
        let (needed, unneeded) = partition_artifacts(&store, &records, cutoff)?;
        let temporary_files = store.list_temporary_files(cutoff)?;
        if let Some(lease) = &lease {
            store.discard(&unneeded, lease)?;
            temporary_files.iter().try_for_each(TemporaryFile::remove)?;
        }

        let kept_bytes = sum_bytes(&needed);
        let unneeded_bytes =
            sum_bytes(&unneeded) + temporary_files.iter().map(|file| file.bytes).sum::<u64>();
        let jobs = records.iter().map(|record| &record.name).collect_vec();
        if self.json {
            say(format_args!(
                "{}",
                json!({"jobs": jobs, "kept_bytes": kept_bytes, "unneeded_bytes": unneeded_bytes, "removed": lease.is_some()})
            ));
            return Ok(());
        }
        say(format_args!(
            "{} is recent, or needed by these jobs ({}):",
            HumanBytes(kept_bytes),
            jobs.len()
        ));
        jobs.iter().for_each(|job| say(format_args!("  {job}")));
        let size = HumanBytes(unneeded_bytes);
        match (self.clean, lease) {
            (false, _) => say(format_args!("--clean would remove {size} that no kept job needs.")),
            (true, Some(_)) => say(format_args!("Removed {size} that no kept job needs.")),
            (true, None) => say(format_args!(
                "Nothing was removed: another process is using the store, and may reuse the other {size}. Run --clean again when it has ended."
            )),
        }
        Ok(())
    }

    fn forget_jobs(&self, store: &Store) -> Result<()> {
        if self.forget.is_empty() {
            return Ok(());
        }
        let mut records = read_records(store)?;
        for name in &self.forget {
            let record = Record::find(records.iter(), name)?.clone();
            if record.history.state == JobState::Running && !self.force {
                bail!(
                    "{} is on record as running\nCancel it first, or add --force if its run was killed.",
                    record.name
                );
            }
            store.remove_record(&record.name)?;
            records.retain(|other| other.name != record.name);
        }
        Ok(())
    }
}

/// Fails on an unreadable record, since the artifacts that its job needs are unknown.
fn read_records(store: &Store) -> Result<Vec<Record>> {
    let (records, errors) = Record::read_all(store)?;
    errors.into_iter().try_for_each(Err)?;
    Ok(records)
}

fn sum_bytes(artifacts: &[Listed]) -> u64 {
    artifacts.iter().map(|artifact| artifact.bytes).sum()
}
