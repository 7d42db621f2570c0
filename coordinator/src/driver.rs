//! Gives the scheduler its clock, and carries out its decisions: planning jobs and saving their
//! records. Both block, so they run on threads of their own and never on one that answers RPCs.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use indexmap::IndexMap;
use lacuna_proto::StoreInfo;
use lacuna_store::Store;
use lacuna_study::{ErrorKind, StageCheck};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::task::spawn_blocking;

use crate::planning::{PlanRequest, PlannerCommand, PlannerHandle, PlannerMessage, PlannerProcess};
use crate::records::Record;
use crate::scheduler::{Failure, JobId, Plan, Policy, Scheduler, Time};

const TICK: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct Coordinator(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    store: Store,
    planner_command: PlannerCommand,
    pub store_info: StoreInfo,
    state: Mutex<State>,
    started: (Instant, Time),
    /// Held while records are written, so that an older one cannot land after a newer.
    saving: Mutex<()>,
    /// Wakes the requests for tasks.
    pub new_tasks: Notify,
    /// Wakes the watchers.
    pub planned: Notify,
}

pub(crate) struct State {
    pub scheduler: Scheduler,
    /// Each job's record, but for its history, which the scheduler has.
    pub records: IndexMap<JobId, Record>,
    /// Those of jobs whose stage is on workers. Each remembers what it has found in the store.
    idle_planners: HashMap<JobId, PlannerProcess>,
    busy_planners: HashMap<JobId, PlannerHandle>,
}

impl Coordinator {
    /// Starts on the current tokio runtime, and resumes those of the `records` that were running.
    pub fn start(
        store: Store,
        store_info: StoreInfo,
        planner_command: PlannerCommand,
        policy: Policy,
        records: Vec<Record>,
    ) -> Self {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let mut state = State {
            scheduler: Scheduler::new(policy),
            records: IndexMap::new(),
            idle_planners: HashMap::new(),
            busy_planners: HashMap::new(),
        };
        for mut record in records {
            state.scheduler.restore(JobId(record.job), std::mem::take(&mut record.history), now);
            state.records.insert(JobId(record.job), record);
        }
        let shared = Arc::new(Shared {
            store,
            planner_command,
            store_info,
            state: Mutex::new(state),
            started: (Instant::now(), now),
            saving: Mutex::default(),
            new_tasks: Notify::new(),
            planned: Notify::new(),
        });
        tokio::spawn(run_clock(Arc::downgrade(&shared)));
        Self(shared)
    }

    /// Writes every record that is out of date.
    pub async fn save(&self) -> lacuna_store::Result<()> {
        let coordinator = self.clone();
        spawn_blocking(move || coordinator.save_records()).await.expect("saving does not panic")
    }

    pub(crate) fn with<R>(&self, act: impl FnOnce(&mut State, Time) -> R) -> R {
        act(&mut self.0.state.lock(), self.0.started.1 + self.0.started.0.elapsed())
    }

    /// Gives the scheduler an event that may queue a task, call for a plan or end a job.
    pub(crate) fn handle<R>(&self, event: impl FnOnce(&mut State, Time) -> R) -> R {
        let result = self.with(event);
        self.apply_decisions();
        result
    }

    fn apply_decisions(&self) {
        for job in self.with(|state, _| state.scheduler.take_interrupted_jobs()) {
            let idle_planner = self.with(|state, _| {
                state.busy_planners.remove(&job).inspect(PlannerHandle::kill);
                state.idle_planners.remove(&job)
            });
            // Dropping it waits for the process to end.
            spawn_blocking(move || drop(idle_planner));
        }
        while let Some((job, stage_check)) = self.with(|state, _| state.scheduler.next_to_plan()) {
            let coordinator = self.clone();
            spawn_blocking(move || coordinator.plan_job(job, stage_check));
        }
        if self.with(|state, _| state.scheduler.take_has_new_tasks()) {
            self.0.new_tasks.notify_waiters();
        }
    }

    fn plan_job(&self, job: JobId, stage_check: StageCheck) {
        // A plan reuses artifacts that the job's record does not list until it is saved again.
        let lease = self.0.store.acquire_shared_lease(|| ());
        // The attempt is counted in the store first, in case it takes the coordinator down.
        let (plan, _lease) = match lease.and_then(|lease| self.save_records().map(|()| lease)) {
            Ok(lease) => (self.request_plan(job, stage_check), Some(lease)),
            Err(error) => (create_transient_failure(error.to_string()), None),
        };
        self.handle(|state, now| state.scheduler.planned(job, plan, now));
        self.0.planned.notify_waiters();
        // A failed save is retried at the next tick.
        let _ = self.save_records();
    }

    fn request_plan(&self, job: JobId, stage_check: StageCheck) -> Plan {
        let idle_planner = self.with(|state, _| state.idle_planners.remove(&job));
        let mut planner =
            match idle_planner.map_or_else(|| PlannerProcess::spawn(&self.0.planner_command), Ok) {
                Ok(planner) => planner,
                Err(error) => {
                    return create_transient_failure(format!(
                        "cannot start a process to plan the job: {error}"
                    ));
                }
            };
        let job_format = self.with(|state, _| {
            state.scheduler.is_plan_expected(job).then(|| {
                state.busy_planners.insert(job, planner.get_handle());
                state.records[&job].job_format
            })
        });
        let Some(job_format) = job_format else { return Plan::Crashed(planner.reap()) };
        let plan = self
            .exchange_messages(&mut planner, PlanRequest { job: job.0, job_format, stage_check });
        let plan = plan.unwrap_or_else(|_| Plan::Crashed(planner.reap()));
        let unneeded_planner = self.with(|state, _| {
            state.busy_planners.remove(&job);
            match plan {
                Plan::Stage(_) if state.scheduler.is_plan_expected(job) => {
                    state.idle_planners.insert(job, planner)
                }
                _ => Some(planner),
            }
        });
        // Dropping it waits until the process has freed its memory.
        spawn_blocking(move || drop(unneeded_planner));
        plan
    }

    fn exchange_messages(
        &self,
        planner: &mut PlannerProcess,
        request: PlanRequest,
    ) -> std::io::Result<Plan> {
        let job = JobId(request.job);
        planner.send_request(request)?;
        loop {
            match planner.receive_message()? {
                PlannerMessage::StageReached { stage, task_count, stored_count } => {
                    self.with(|state, now| {
                        state.scheduler.stage_reached(job, &stage, task_count, stored_count, now)
                    });
                }
                PlannerMessage::StageAdvanced { stage, fraction } => {
                    self.with(|state, now| {
                        state.scheduler.stage_advanced(job, &stage, fraction, now)
                    });
                }
                PlannerMessage::Planned { plan, used_keys } => {
                    if used_keys.is_some() {
                        self.with(|state, _| state.records[&job].reached = used_keys);
                    }
                    return Ok(plan);
                }
            }
        }
    }

    fn save_records(&self) -> lacuna_store::Result<()> {
        let _saving = self.0.saving.lock();
        let mut result = Ok(());
        for job in self.with(|state, _| state.scheduler.take_to_save()) {
            let record = self.with(|state, _| {
                let mut record = state.records[&job].clone();
                record.history = state.scheduler.history(job).clone();
                record
            });
            if let Err(error) = record.write(&self.0.store) {
                self.with(|state, _| state.scheduler.unsaved(job));
                result = Err(error);
            }
        }
        result
    }
}

fn create_transient_failure(message: String) -> Plan {
    Plan::Failed(Failure { kind: ErrorKind::Transient, message })
}

async fn run_clock(shared: Weak<Shared>) {
    while let Some(coordinator) = shared.upgrade().map(Coordinator) {
        coordinator.handle(|state, now| state.scheduler.tick(now));
        // A lease that ran out may have freed a worker that is waiting.
        coordinator.0.new_tasks.notify_waiters();
        if !coordinator.0.saving.is_locked() {
            // What fails is tried again at the next tick.
            spawn_blocking(move || coordinator.save_records());
        }
        tokio::time::sleep(TICK).await;
    }
}
