//! The Slurm jobs that a run has submitted, from submission to cancellation.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use itertools::Itertools;
use tokio::task::JoinHandle;

use super::commands::{CommandError, JobTemplate, cancel_jobs, query_jobs};
use super::job::{SlurmJobId, SlurmJobState};
use crate::logging::log_warning;
use crate::progress::log;

/// A site that caches the queue can omit a new job, so one omission does not mean that it ended.
const MAX_OMISSIONS: u32 = 2;
const CANCEL_ATTEMPTS: u32 = 3;
const CANCEL_RETRY_DELAY: Duration = Duration::from_secs(2);

pub struct JobTracker {
    pub template: JobTemplate,
    active: BTreeMap<SlurmJobId, ActiveJob>,
    /// Jobs that left the queue without a final state. They are cancelled at the end all the same.
    unlisted: BTreeSet<SlurmJobId>,
    /// A call of `sbatch` in progress. It is a task, so that its ID is not lost if the run stops.
    submission: Option<JoinHandle<Result<SlurmJobId, CommandError>>>,
    /// Whether a call of `sbatch` may have created a job without printing its ID.
    has_unconfirmed_submission: bool,
}

#[derive(Default)]
struct ActiveJob {
    state: Option<SlurmJobState>,
    omission_count: u32,
}

pub struct EndedJob {
    pub id: SlurmJobId,
    pub final_state: String,
}

impl JobTracker {
    pub fn new(template: JobTemplate) -> Self {
        Self {
            template,
            active: BTreeMap::new(),
            unlisted: BTreeSet::new(),
            submission: None,
            has_unconfirmed_submission: false,
        }
    }

    /// The last known state of each job that has not ended.
    pub fn get_states(&self) -> impl ExactSizeIterator<Item = Option<&SlurmJobState>> {
        self.active.values().map(|job| job.state.as_ref())
    }

    pub async fn submit_job(&mut self) -> Result<(), CommandError> {
        self.submission = Some(tokio::spawn(self.template.submit_job()));
        self.finish_submission().await
    }

    /// Takes over the jobs of a killed run, and those of unconfirmed submissions.
    pub async fn adopt_jobs(&mut self) -> Result<(), CommandError> {
        for (id, state) in self.template.find_jobs().await? {
            self.active.entry(id).or_insert_with_key(|id| {
                log("slurm", &format!("job {id} taken over"));
                ActiveJob { state: Some(state), omission_count: 0 }
            });
        }
        Ok(())
    }

    /// Returns the jobs that have ended since the previous call.
    pub async fn update_states(&mut self) -> Result<Vec<EndedJob>, CommandError> {
        let mut states = query_jobs(&self.active.keys().cloned().collect()).await?;
        let mut ended_jobs = Vec::new();
        self.active.retain(|id, job| {
            let final_state = match states.remove(id) {
                Some(state) if state.has_ended() => state.to_string(),
                Some(state) => {
                    if job.state.as_ref() != Some(&state) {
                        log("slurm", &format!("job {id} {state}"));
                    }
                    *job = ActiveJob { state: Some(state), omission_count: 0 };
                    return true;
                }
                None if job.omission_count < MAX_OMISSIONS => {
                    job.omission_count += 1;
                    return true;
                }
                None => {
                    self.unlisted.insert(id.clone());
                    "no longer listed".to_owned()
                }
            };
            log("slurm", &format!("job {id} {final_state}"));
            ended_jobs.push(EndedJob { id: id.clone(), final_state });
            false
        });
        Ok(ended_jobs)
    }

    pub async fn cancel_all(mut self) {
        // A failure leaves no job, or sets `has_unconfirmed_submission`.
        let _ = self.finish_submission().await;
        let ids: BTreeSet<_> = self.active.keys().chain(&self.unlisted).cloned().collect();
        for attempt in 1..=CANCEL_ATTEMPTS {
            let mut result = cancel_jobs(&ids).await;
            if self.has_unconfirmed_submission {
                result = result.and(self.template.cancel_by_name().await);
            }
            let Err(error) = result else { return };
            if !error.is_transient || attempt == CANCEL_ATTEMPTS {
                let name = &self.template.name;
                let numbers = ids.iter().join(" ");
                return log_warning(&format!(
                    "{error}\nCancel the jobs named {name} yourself: {numbers}"
                ));
            }
            tokio::time::sleep(CANCEL_RETRY_DELAY).await;
        }
    }

    async fn finish_submission(&mut self) -> Result<(), CommandError> {
        let Some(submission) = &mut self.submission else { return Ok(()) };
        let result = submission.await.expect("the task that runs sbatch does not panic");
        self.submission = None;
        let id =
            result.inspect_err(|error| self.has_unconfirmed_submission |= error.is_transient)?;
        log("slurm", &format!("job {id} submitted"));
        self.active.insert(id, ActiveJob::default());
        Ok(())
    }
}
