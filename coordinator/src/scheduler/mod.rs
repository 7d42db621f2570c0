//! The coordinator's core. It does no I/O and reads no clock: events and the time go in, and
//! decisions come out, so that every failure can be tested without sleeping.
//!
//! This file has the life of a job, `leases` that of a task on a worker, and `placement` the choice
//! of which goes where. Those files call this one, which calls neither.

mod job;
mod leases;
mod placement;
mod status;
mod types;
mod worker;

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use indexmap::{IndexMap, IndexSet};
use lacuna_store::Key;
use lacuna_study::{ErrorKind, Stage, StageCheck, TaskEnvelope};
use serde::{Deserialize, Serialize};

use self::job::{Class, Job};
pub use self::job::{History, JobState, StageProgress};
pub use self::leases::MAX_CRASH_COUNT;
pub use self::status::{Waiting, WorkerSummary};
pub use self::types::{JobId, Time, WorkerId};
use self::worker::Worker;
pub use self::worker::{Gpu, WorkerResources};

/// The wait before the first retry, which doubles each time up to `MAX_BACKOFF`.
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(30);
/// How often a plan may miss results that were just stored, as a shared directory can show a new
/// file late, before their tasks are run again.
const MAX_RECHECK_COUNT: u32 = 3;
/// A job fails once so many of its plans in a row have ended their process, or the coordinator.
pub const MAX_PLAN_ATTEMPTS: u32 = 4;

#[derive(Clone, Copy)]
pub struct Policy {
    /// How long a silent worker keeps its tasks.
    pub lease: Duration,
    /// How long a task may show no progress before it also goes to another worker.
    pub stall: Duration,
    /// A task or a plan that has failed this often, for a cause that may pass, fails its job.
    pub attempts: u32,
}

impl Policy {
    /// Its attempts outlast a store that is down for seven minutes.
    pub const CLUSTER: Self =
        Self { lease: Duration::from_secs(20), stall: Duration::from_secs(15 * 60), attempts: 20 };
    /// The one worker cannot die without the coordinator, and its user is waiting.
    pub const ONE_PROCESS: Self = Self { lease: Duration::MAX, stall: Duration::MAX, attempts: 4 };
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub kind: ErrorKind,
    pub message: String,
}

/// What asking a job's study for its next step gave.
#[derive(Serialize, Deserialize)]
pub enum Plan {
    Stage(Stage),
    Finished(Key),
    Failed(Failure),
    /// The planning process ended without an answer, with this exit status.
    Crashed(String),
}

pub struct Scheduler {
    policy: Policy,
    jobs: IndexMap<JobId, Job>,
    workers: IndexMap<WorkerId, Worker>,
    /// Every task that some job is waiting for. Jobs that need the same one share it.
    tasks: HashMap<Key, Pending>,
    retries: Vec<(Time, Retry)>,
    to_plan: VecDeque<JobId>,
    to_save: IndexSet<JobId>,
    interrupted_jobs: Vec<JobId>,
    has_new_tasks: bool,
    /// The leases given so far.
    turns: u64,
}

struct Pending {
    task: TaskEnvelope,
    jobs: Vec<JobId>,
    holder: Option<WorkerId>,
    failures: u32,
    /// The workers whose GPU failed while they ran it.
    failed_devices: Vec<WorkerId>,
    crash_count: u32,
    is_suspect: bool,
}

impl Pending {
    fn class(&self) -> Class {
        Class { requirements: self.task.requirements.clone(), is_suspect: self.is_suspect }
    }
}

enum Retry {
    Task(Key),
    Plan(JobId),
}

impl Scheduler {
    pub fn new(policy: Policy) -> Self {
        let (jobs, workers, tasks, retries, to_plan, to_save) = Default::default();
        Self {
            policy,
            jobs,
            workers,
            tasks,
            retries,
            to_plan,
            to_save,
            interrupted_jobs: Vec::new(),
            has_new_tasks: false,
            turns: 0,
        }
    }

    /// A job that has ended starts afresh, and finds in the store whatever it has done.
    pub fn submit(&mut self, id: JobId, now: Time) {
        if self.jobs.get(&id).is_none_or(|job| !job.is_running()) {
            self.start(id, "submitted", now);
        }
    }

    /// Takes in a job from its record, after a restart.
    pub fn restore(&mut self, id: JobId, history: History, now: Time) {
        let plan_attempt_count = history.plan_attempt_count;
        self.jobs.insert(id, Job { history, ..Job::default() });
        if !self.jobs[&id].is_running() {
            return;
        }
        if plan_attempt_count >= MAX_PLAN_ATTEMPTS {
            return self.end(id, describe_crashes("the coordinator itself ended"), now);
        }
        self.start(id, "resumed by a new coordinator", now);
        self.jobs[&id].history.plan_attempt_count = plan_attempt_count;
    }

    /// Tasks that other jobs also need go on. Those that are running finish, and stay in the store.
    pub fn cancel(&mut self, id: JobId, now: Time) {
        if self.jobs[&id].is_running() {
            self.drop_tasks(id);
            self.end(id, JobState::Cancelled, now);
        }
    }

    /// A job whose study should be asked for its next step. Its record must be saved first, and the
    /// answer goes to [`Self::planned`].
    pub fn next_to_plan(&mut self) -> Option<(JobId, StageCheck)> {
        let is_due = |id: &JobId| {
            self.jobs[id].is_running()
                && self.jobs[id].open.is_empty()
                && !self.jobs[id].is_being_planned
        };
        let id = std::iter::from_fn(|| self.to_plan.pop_front()).find(is_due)?;
        let job = &mut self.jobs[&id];
        job.is_being_planned = true;
        job.history.plan_attempt_count += 1;
        self.to_save.insert(id);
        Some((id, job.stage_check))
    }

    pub fn is_plan_expected(&self, id: JobId) -> bool {
        self.jobs[&id].is_being_planned && !self.jobs[&id].is_plan_obsolete
    }

    /// The jobs whose planning process must end: the job has ended, or what the process remembers
    /// of the store may be wrong.
    pub fn take_interrupted_jobs(&mut self) -> Vec<JobId> {
        std::mem::take(&mut self.interrupted_jobs)
    }

    /// The jobs whose records are out of date. One that cannot be saved goes to [`Self::unsaved`].
    pub fn take_to_save(&mut self) -> IndexSet<JobId> {
        std::mem::take(&mut self.to_save)
    }

    pub fn unsaved(&mut self, id: JobId) {
        self.to_save.insert(id);
    }

    /// Whether tasks were queued since this was last asked, so that idle workers should look.
    pub fn take_has_new_tasks(&mut self) -> bool {
        std::mem::take(&mut self.has_new_tasks)
    }

    pub fn stage_reached(
        &mut self,
        id: JobId,
        stage: &str,
        tasks: usize,
        stored: usize,
        now: Time,
    ) {
        let job = &mut self.jobs[&id];
        let position = job.reach(stage, tasks, stored, now);
        // Another job, or a worker whose report was lost, may have finished it meanwhile.
        if stored == tasks && job.history.stages[position].ended.is_none() {
            job.advance(position, 1.0, now);
        }
    }

    pub fn stage_advanced(&mut self, id: JobId, stage: &str, fraction: f64, now: Time) {
        let job = &mut self.jobs[&id];
        if let Some(stage) = job.position(stage) {
            job.advance(stage, fraction, now);
        }
    }

    pub fn planned(&mut self, id: JobId, plan: Plan, now: Time) {
        let job = &mut self.jobs[&id];
        job.is_being_planned = false;
        self.to_save.insert(id);
        if std::mem::take(&mut job.is_plan_obsolete) {
            // The job may have been started again meanwhile.
            return self.to_plan.push_back(id);
        }
        if !matches!(plan, Plan::Crashed(_)) {
            job.history.plan_attempt_count = 0;
        }
        match plan {
            Plan::Crashed(status) if job.history.plan_attempt_count >= MAX_PLAN_ATTEMPTS => {
                self.end(id, describe_crashes(&status), now);
            }
            Plan::Crashed(status) => {
                job.note_failure(
                    &format!("the process that plans the job ended early ({status})"),
                    now,
                );
                self.retries.push((now + FIRST_BACKOFF, Retry::Plan(id)));
            }
            Plan::Finished(results) => self.end(id, JobState::Finished(results), now),
            Plan::Stage(stage) => self.open_stage(id, stage, now),
            Plan::Failed(failure) => {
                self.jobs[&id].note_failure(&failure.message, now);
                self.replan_or_fail(id, &failure, now);
            }
        }
    }

    fn start(&mut self, id: JobId, how: &str, now: Time) {
        let job = self.jobs.entry(id).or_default();
        job.history = History { log: std::mem::take(&mut job.history.log), ..History::default() };
        (job.retry_count, job.recheck_count) = (0, 0);
        job.stage_check = StageCheck::Record;
        job.note(how, now);
        self.to_plan.push_back(id);
        self.to_save.insert(id);
    }

    fn end(&mut self, id: JobId, state: JobState, now: Time) {
        let job = &mut self.jobs[&id];
        match &state {
            JobState::Failed(message) => job.note(format!("failed: {message}"), now),
            JobState::Cancelled => job.note("cancelled", now),
            _ => job.note("finished", now),
        }
        job.history.stages.iter_mut().for_each(|stage| stage.ended = stage.ended.or(Some(now)));
        job.history.state = state;
        job.is_plan_obsolete = job.is_being_planned;
        self.interrupted_jobs.push(id);
        self.to_save.insert(id);
    }

    fn open_stage(&mut self, id: JobId, stage: Stage, now: Time) {
        let job = &mut self.jobs[&id];
        let position = job.reach(&stage.name, stage.tasks.len(), 0, now);
        if position == job.current && job.recheck_count > 0 {
            job.recheck_count -= 1;
            return self
                .retries
                .push((now + backoff(MAX_RECHECK_COUNT - job.recheck_count), Retry::Plan(id)));
        }
        job.current = position;
        job.advance(position, 0.0, now);
        (job.total_cost, job.done_cost) = (stage.tasks.iter().map(|task| task.cost).sum(), 0.0);
        for task in stage.tasks {
            let key = task.key;
            let pending = self.tasks.entry(key).or_insert(Pending {
                task,
                jobs: Vec::new(),
                holder: None,
                failures: 0,
                failed_devices: Vec::new(),
                crash_count: 0,
                is_suspect: false,
            });
            pending.jobs.push(id);
            job.open.insert(key);
            job.queues.entry(pending.class()).or_default().push_back(key);
        }
        self.has_new_tasks = true;
    }

    fn close_task(&mut self, key: Key, now: Time) {
        let Some(pending) = self.tasks.remove(&key) else { return };
        for id in pending.jobs {
            let job = &mut self.jobs[&id];
            job.open.remove(&key);
            (job.done_cost, job.retry_count) = (job.done_cost + pending.task.cost, 0);
            let stage = &mut job.history.stages[job.current];
            stage.computed = (stage.computed + 1).min(stage.tasks - stage.reused);
            if job.open.is_empty() {
                job.advance(job.current, 1.0, now);
                job.queues.clear();
                job.recheck_count = MAX_RECHECK_COUNT;
                self.to_plan.push_back(id);
            }
        }
    }

    /// Puts a task that came back at the front, for every job that needs it.
    fn requeue(&mut self, key: Key) {
        let Some(pending) = self.tasks.get(&key) else { return };
        for id in &pending.jobs {
            let queues = &mut self.jobs[id].queues;
            // It may have changed its class, and must not be taken from its old queue.
            queues.values_mut().for_each(|queue| queue.retain(|&queued| queued != key));
            queues.entry(pending.class()).or_default().push_front(key);
        }
        self.has_new_tasks = true;
    }

    fn replan_or_fail_all(&mut self, key: Key, failure: &Failure, now: Time) {
        for id in self.tasks[&key].jobs.clone() {
            self.replan_or_fail(id, failure, now);
        }
    }

    /// Drops the job's open tasks, then plans it again or fails it.
    fn replan_or_fail(&mut self, id: JobId, failure: &Failure, now: Time) {
        self.drop_tasks(id);
        let job = &mut self.jobs[&id];
        (job.retry_count, job.recheck_count) = (job.retry_count + 1, 0);
        if failure.kind == ErrorKind::MissingArtifact {
            job.stage_check = StageCheck::Artifacts;
        }
        self.interrupted_jobs.push(id);
        match failure.kind {
            ErrorKind::Permanent => self.end(id, JobState::Failed(failure.message.clone()), now),
            _ if job.retry_count >= self.policy.attempts => {
                self.end(id, JobState::Failed(self.gave_up(failure).message), now)
            }
            _ => self.retries.push((now + backoff(job.retry_count), Retry::Plan(id))),
        }
    }

    fn drop_tasks(&mut self, id: JobId) {
        let job = &mut self.jobs[&id];
        job.queues.clear();
        for key in std::mem::take(&mut job.open) {
            let pending = self.tasks.get_mut(&key).expect("an open task is pending");
            pending.jobs.retain(|&other| other != id);
            if pending.jobs.is_empty() {
                self.tasks.remove(&key);
            }
        }
    }

    fn gave_up(&self, failure: &Failure) -> Failure {
        Failure {
            kind: ErrorKind::Permanent,
            message: format!("after {} tries, {}", self.policy.attempts, failure.message),
        }
    }
}

fn describe_crashes(last_status: &str) -> JobState {
    JobState::Failed(format!(
        "planning the job or building its tables ended {MAX_PLAN_ATTEMPTS} times without a result (last: {last_status}), probably for lack of memory\n\
         `lacuna check` predicts the memory that the sweep needs. Give the coordinator more, then `lacuna retry` the job."
    ))
}

fn backoff(failures: u32) -> Duration {
    FIRST_BACKOFF.saturating_mul(2u32.saturating_pow(failures - 1)).min(MAX_BACKOFF)
}
