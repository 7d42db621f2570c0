//! The policy that keeps `--workers` Slurm jobs alive: when to poll, resubmit, warn and stop.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use anyhow::{Error, Result, anyhow, bail};
use itertools::Itertools;

use super::commands::CommandError;
use super::job::SlurmJobState;
use super::tracker::{EndedJob, JobTracker};
use crate::logging::log_warning;

/// The interval doubles from the first to the second, to spare the controller.
const MIN_POLL_INTERVAL: Duration = Duration::from_secs(1);
const MAX_POLL_INTERVAL: Duration = Duration::from_secs(30);
/// How many jobs may end, for each requested worker, with no task completed in between.
const MAX_EXITS_PER_WORKER: usize = 3;
/// Consecutive failures of `squeue` before its error is shown, and before it can stop the run.
const QUERY_FAILURES_BEFORE_WARNING: u32 = 3;
const MAX_QUERY_FAILURES: u32 = 5;
/// Consecutive failures of `sbatch` that stop a run that has no job. They span about five minutes.
const MAX_SUBMIT_FAILURES: u32 = 15;
/// How long a refused submission, such as one over a submit limit, waits unless a job ends.
const REFUSAL_RETRY_DELAY: Duration = Duration::from_mins(5);
/// How long a permanent reason must persist. Slurm can show `InvalidAccount` for a valid job until
/// its next backfill cycle.
const REASON_CONFIRMATION_TIME: Duration = Duration::from_secs(5);
const ACCOUNT_CONFIRMATION_TIME: Duration = Duration::from_mins(2);
const LOG_TAIL_LINES: usize = 10;

/// What the coordinator knows of the workers.
#[derive(Clone, Copy, Default)]
pub struct WorkerActivity {
    pub connected_count: usize,
    pub completed_task_count: u64,
}

pub struct WorkerPool<'a> {
    tracker: &'a mut JobTracker,
    requested_count: usize,
    poll_interval: Duration,
    completed_task_count: u64,
    /// The jobs that ended since `completed_task_count` last changed.
    exit_count: usize,
    query_failure_count: u32,
    submit_failure_count: u32,
    /// Whether Slurm has accepted the options, so that a refusal is not a mistake in them.
    has_had_job: bool,
    should_adopt_jobs: bool,
    refused_at: Option<Instant>,
    /// Since when every job has had a permanent reason not to start.
    blocked_since: Option<Instant>,
}

impl<'a> WorkerPool<'a> {
    pub fn new(tracker: &'a mut JobTracker, requested_count: usize) -> Self {
        Self {
            tracker,
            requested_count,
            poll_interval: MIN_POLL_INTERVAL,
            completed_task_count: 0,
            exit_count: 0,
            query_failure_count: 0,
            submit_failure_count: 0,
            has_had_job: false,
            should_adopt_jobs: true,
            refused_at: None,
            blocked_since: None,
        }
    }

    /// Replaces jobs as they end, and returns only when the run cannot go on.
    pub async fn maintain_jobs(
        mut self,
        get_activity: impl Fn() -> WorkerActivity,
    ) -> Result<Infallible> {
        loop {
            let update = self.tracker.update_states().await;
            match update {
                Ok(ended_jobs) => {
                    self.query_failure_count = 0;
                    self.count_exits(&ended_jobs, get_activity())?;
                    self.check_jobs_can_start()?;
                }
                Err(error) => self.handle_query_failure(&error, get_activity())?,
            }
            self.submit_missing_jobs().await?;
            tokio::time::sleep(self.poll_interval).await;
            self.poll_interval = MAX_POLL_INTERVAL.min(2 * self.poll_interval);
        }
    }

    fn count_exits(&mut self, ended_jobs: &[EndedJob], activity: WorkerActivity) -> Result<()> {
        if activity.completed_task_count != self.completed_task_count {
            self.completed_task_count = activity.completed_task_count;
            self.exit_count = 0;
        }
        let Some(last_job) = ended_jobs.last() else { return Ok(()) };
        self.refused_at = None;
        self.exit_count += ended_jobs.len();
        if self.exit_count >= MAX_EXITS_PER_WORKER * self.requested_count {
            return Err(self.describe_repeated_exits(last_job));
        }
        Ok(())
    }

    fn check_jobs_can_start(&mut self) -> Result<()> {
        let reasons: Option<Vec<_>> =
            self.tracker.get_states().map(|state| state?.get_permanent_reason()).collect();
        let options = &self.tracker.template.options;
        // With several partitions, the reason may hold for only one of them.
        let reason = reasons
            .and_then(|mut reasons| reasons.pop())
            .filter(|_| !options.has_several_partitions());
        let Some(reason) = reason else {
            self.blocked_since = None;
            return Ok(());
        };
        let confirmation_time = match reason {
            "InvalidAccount" => ACCOUNT_CONFIRMATION_TIME,
            _ => REASON_CONFIRMATION_TIME,
        };
        if self.blocked_since.get_or_insert_with(Instant::now).elapsed() >= confirmation_time {
            bail!(
                "Slurm will never start the workers: {reason}\nChange the request in --slurm '{}'. \
                `scontrol show partition` and `sacctmgr show qos` list the limits.",
                options.arguments.join(" ")
            );
        }
        Ok(())
    }

    /// A controller that is down says nothing about the jobs, so only another error stops the run.
    fn handle_query_failure(
        &mut self,
        error: &CommandError,
        activity: WorkerActivity,
    ) -> Result<()> {
        self.query_failure_count += 1;
        let count = self.query_failure_count;
        if count >= MAX_QUERY_FAILURES && !error.is_transient && activity.connected_count == 0 {
            bail!("no worker is connected, and squeue failed {count} times in a row: {error}");
        }
        if count == QUERY_FAILURES_BEFORE_WARNING {
            log_warning(&format!(
                "squeue failed {count} times in a row, so jobs that end are not replaced: {error}"
            ));
        }
        Ok(())
    }

    async fn submit_missing_jobs(&mut self) -> Result<()> {
        if self.refused_at.is_some_and(|time| time.elapsed() < REFUSAL_RETRY_DELAY) {
            return Ok(());
        }
        if std::mem::take(&mut self.should_adopt_jobs)
            && let Err(error) = self.tracker.adopt_jobs().await
        {
            // Polling by ID does not depend on this query, and reports its own failures.
            tracing::debug!(heading = "slurm", "cannot list jobs by name: {error}");
        }
        while self.tracker.get_states().len() < self.requested_count {
            if let Err(error) = self.tracker.submit_job().await {
                return self.handle_submit_failure(&error);
            }
            self.has_had_job = true;
            self.submit_failure_count = 0;
            // With nothing running, a job that fails at once should be noticed at once.
            if !self.tracker.get_states().flatten().any(SlurmJobState::is_running) {
                self.poll_interval = MIN_POLL_INTERVAL;
            }
        }
        Ok(())
    }

    fn handle_submit_failure(&mut self, error: &CommandError) -> Result<()> {
        self.submit_failure_count += 1;
        self.should_adopt_jobs = error.is_transient;
        let job_count = self.tracker.get_states().len();
        let may_retry = error.is_transient || self.has_had_job;
        if job_count == 0 && (!may_retry || self.submit_failure_count >= MAX_SUBMIT_FAILURES) {
            bail!("{error}");
        }
        self.refused_at = (job_count > 0 && !error.is_transient).then(Instant::now);
        if self.submit_failure_count == 1 {
            log_warning(&format!(
                "continuing with {job_count} of {} Slurm jobs; the submission will be retried: {error}",
                self.requested_count
            ));
        }
        Ok(())
    }

    fn describe_repeated_exits(&self, EndedJob { id, final_state }: &EndedJob) -> Error {
        let path = self.tracker.template.get_log_path(id);
        let output = std::fs::read_to_string(&path)
            .unwrap_or_else(|cause| format!("({cause}; can the nodes write there?)"));
        let tail = output.lines().tail(LOG_TAIL_LINES).map(|line| format!("  {line}")).join("\n");
        anyhow!(
            "the workers keep ending before any task is done. Slurm says that job {id} is {final_state}, and {} ends:\n{tail}",
            path.display()
        )
    }
}
