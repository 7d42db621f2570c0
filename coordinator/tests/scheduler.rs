//! The scheduler in virtual time.

use std::collections::HashSet;
use std::time::Duration;

use lacuna_coordinator::scheduler::{
    Failure, Gpu, JobId, JobState, MAX_CRASH_COUNT, MAX_PLAN_ATTEMPTS, Plan, Policy, Scheduler,
    Time, WorkerId, WorkerResources,
};
use lacuna_store::Key;
use lacuna_study::{
    ErrorKind, ResourceKind, ResourceRequirements, Stage, StageCheck, TaskEnvelope,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const POLICY: Policy = Policy { attempts: 5, ..Policy::CLUSTER };
const LEASE: Duration = POLICY.lease;

fn key(number: u8) -> Key {
    Key::of_content(&[number])
}

/// From 100 a task needs every core. From 200 it needs a GPU of 17 GB, and its tens are its model.
fn task(&number: &u8) -> TaskEnvelope {
    let (kind, model) = match number {
        ..100 => (ResourceKind::OneCore, None),
        100..200 => (ResourceKind::AllCores, None),
        200.. => {
            (ResourceKind::Gpu { bytes: 17 << 30, bf16: true }, Some((number / 10).to_string()))
        }
    };
    TaskEnvelope {
        key: key(number),
        handler: "work".into(),
        arguments: vec![number],
        requirements: ResourceRequirements { kind, model },
        cost: 1.0,
    }
}

/// A scheduler with studies whose stages are lists of task numbers, and a store that is a set.
struct World {
    scheduler: Scheduler,
    now: Time,
    jobs: Vec<(JobId, Vec<Vec<u8>>)>,
    store: HashSet<Key>,
}

impl World {
    fn new() -> Self {
        Self {
            scheduler: Scheduler::new(POLICY),
            now: Time::ZERO,
            jobs: Vec::new(),
            store: HashSet::new(),
        }
    }

    fn submit(&mut self, stages: Vec<Vec<u8>>) -> JobId {
        let job = JobId(key(self.jobs.len() as u8));
        self.jobs.push((job, stages));
        self.scheduler.submit(job, self.now);
        self.plan();
        job
    }

    fn plan(&mut self) {
        while let Some((job, _)) = self.scheduler.next_to_plan() {
            let (_, stages) = self.jobs.iter().find(|(id, _)| *id == job).unwrap();
            let mut left = stages.iter().zip(0..).map(|(tasks, stage): (_, u8)| Stage {
                name: stage.to_string(),
                tasks: tasks
                    .iter()
                    .map(task)
                    .filter(|task| !self.store.contains(&task.key))
                    .collect(),
            });
            let next = left.find(|stage| !stage.tasks.is_empty());
            self.scheduler.planned(job, next.map_or(Plan::Finished(job.0), Plan::Stage), self.now);
        }
    }

    fn take(&mut self, worker: u64, cores: usize) -> Vec<u8> {
        self.take_with_gpu(worker, cores, 0)
    }

    fn take_with_gpu(&mut self, worker: u64, cores: usize, gigabytes: u64) -> Vec<u8> {
        let gpu = (gigabytes > 0).then(|| Gpu {
            name: "card".into(),
            memory_bytes: 80 << 30,
            available_bytes: gigabytes << 30,
            has_bf16: true,
        });
        self.scheduler.register_worker(
            WorkerId(worker),
            WorkerResources { name: format!("node{worker}"), cores, gpu },
            self.now,
        );
        self.scheduler
            .assign(WorkerId(worker), self.now)
            .iter()
            .map(|task| task.arguments[0])
            .collect()
    }

    fn beat(&mut self, worker: u64, task: u8, steps: u64) {
        self.scheduler.heartbeat(WorkerId(worker), &[(key(task), 0.5, steps)], self.now);
    }

    fn succeed(&mut self, worker: u64, task: u8) {
        self.store.insert(key(task));
        self.scheduler.task_succeeded(WorkerId(worker), key(task), self.now);
        self.plan();
    }

    fn fail(&mut self, worker: u64, task: u8, kind: ErrorKind) {
        self.scheduler.task_failed(
            WorkerId(worker),
            key(task),
            &Failure { kind, message: "the cause".into() },
            self.now,
        );
    }

    fn wait(&mut self, time: Duration) {
        self.now += time;
        self.scheduler.tick(self.now);
        self.plan();
    }

    /// Only the jobs' histories and the store are left.
    fn restart(&mut self) {
        let old = std::mem::replace(&mut self.scheduler, Scheduler::new(POLICY));
        self.jobs
            .iter()
            .for_each(|&(id, _)| self.scheduler.restore(id, old.history(id).clone(), self.now));
        self.plan();
    }

    fn state(&self, job: JobId) -> JobState {
        self.scheduler.history(job).state.clone()
    }

    fn waiting(&self, job: JobId) -> String {
        self.scheduler.waiting(job).map(|reason| reason.to_string()).unwrap_or_default()
    }
}

#[test]
fn a_stage_starts_when_the_one_before_has_ended() {
    let mut world = World::new();
    let job = world.submit(vec![vec![1, 2], vec![3]]);
    assert_eq!(world.take(0, 4), [1, 2]);
    world.succeed(0, 1);
    assert!(world.take(0, 4).is_empty());
    world.succeed(0, 2);
    assert_eq!(world.take(0, 4), [3]);
    world.succeed(0, 3);
    assert_eq!(world.state(job), JobState::Finished(job.0));
}

#[test]
fn a_task_that_needs_every_core_runs_alone_and_is_not_overtaken() {
    let mut world = World::new();
    world.submit(vec![vec![1, 2, 3]]);
    assert_eq!(world.take(0, 2), [1, 2]);
    world.submit(vec![vec![100]]);
    world.succeed(0, 1);
    assert!(world.take(0, 2).is_empty());
    world.succeed(0, 2);
    assert_eq!([world.take(0, 2), world.take(1, 2)], [[100], [3]]);
}

#[test]
fn a_models_tasks_go_where_it_fits_and_where_it_is_loaded() {
    let mut world = World::new();
    let job = world.submit(vec![vec![200, 201, 202, 210, 211]]);
    assert_eq!(world.waiting(job), "no worker is connected");
    assert!(world.take(0, 2).is_empty() && world.waiting(job).starts_with("needs a GPU"));
    assert!(world.take_with_gpu(1, 2, 12).is_empty());
    assert_eq!(world.waiting(job), "needs 17 GB of GPU memory; no worker has more than 12 GB free");

    assert_eq!([world.take_with_gpu(2, 2, 80), world.take_with_gpu(3, 2, 80)], [[200], [210]]);
    world.succeed(3, 210);
    assert_eq!(world.take_with_gpu(3, 2, 80), [211]);
    // The cores keep working while the GPU does.
    world.submit(vec![vec![1, 2, 3]]);
    assert_eq!(world.take_with_gpu(3, 2, 80), [1, 2]);
}

#[test]
fn placement_follows_the_free_memory_of_the_latest_offer() {
    let mut world = World::new();
    world.submit(vec![vec![200]]);
    assert!(world.take_with_gpu(1, 2, 12).is_empty());
    assert_eq!(world.take_with_gpu(1, 2, 40), [200]);
}

#[test]
fn a_device_error_moves_the_task_to_another_worker_if_there_is_one() {
    let mut world = World::new();
    let job = world.submit(vec![vec![200]]);
    assert_eq!(world.take_with_gpu(1, 2, 80), [200]);
    assert!(world.take_with_gpu(2, 2, 80).is_empty());
    world.fail(1, 200, ErrorKind::Device);
    world.wait(Duration::from_secs(1));
    assert!(world.take_with_gpu(1, 2, 80).is_empty());
    assert_eq!(world.take_with_gpu(2, 2, 80), [200]);

    world.fail(2, 200, ErrorKind::Device);
    world.wait(Duration::from_secs(2));
    assert_eq!(world.take_with_gpu(1, 2, 80), [200]);
    world.succeed(1, 200);
    assert_eq!(world.state(job), JobState::Finished(job.0));
}

#[test]
fn a_plan_that_keeps_ending_its_process_or_the_coordinator_fails_only_its_job() {
    for is_coordinator_lost in [false, true] {
        let mut world = World::new();
        let other_job = world.submit(vec![vec![1]]);
        let job = JobId(key(9));
        world.scheduler.submit(job, world.now);
        for _ in 0..MAX_PLAN_ATTEMPTS {
            assert_eq!(world.scheduler.next_to_plan(), Some((job, StageCheck::Record)));
            assert!(world.scheduler.take_to_save().contains(&job));
            if is_coordinator_lost {
                let history = world.scheduler.history(job).clone();
                world.restart();
                world.scheduler.restore(job, history, world.now);
            } else {
                world.scheduler.planned(job, Plan::Crashed("signal 9".into()), world.now);
                world.now += Duration::from_secs(1);
                world.scheduler.tick(world.now);
            }
        }
        assert!(
            matches!(world.state(job), JobState::Failed(message) if message.contains("memory"))
        );
        assert_eq!(world.take(0, 1), [1]);
        world.succeed(0, 1);
        assert_eq!(world.state(other_job), JobState::Finished(other_job.0));
    }
}

#[test]
fn cancelling_interrupts_a_plan_and_a_retry_ignores_its_end() {
    let mut scheduler = Scheduler::new(POLICY);
    let job = JobId(key(0));
    scheduler.submit(job, Time::ZERO);
    scheduler.next_to_plan().unwrap();
    scheduler.cancel(job, Time::ZERO);
    assert_eq!(scheduler.take_interrupted_jobs(), [job]);
    scheduler.submit(job, Time::ZERO);
    assert_eq!(scheduler.next_to_plan(), None);
    scheduler.planned(job, Plan::Crashed("signal 9".into()), Time::ZERO);
    assert_eq!(scheduler.history(job).failures, 0);
    assert!(scheduler.next_to_plan().is_some());
}

#[test]
fn after_an_artifact_is_lost_completion_records_are_not_trusted() {
    let mut world = World::new();
    let job = world.submit(vec![vec![1]]);
    world.take(0, 1);
    world.fail(0, 1, ErrorKind::MissingArtifact);
    assert_eq!(world.scheduler.take_interrupted_jobs(), [job]);
    world.scheduler.tick(Duration::from_secs(1));
    assert_eq!(world.scheduler.next_to_plan(), Some((job, StageCheck::Artifacts)));
}

#[test]
fn heartbeats_keep_a_lease_and_silence_loses_it() {
    let mut world = World::new();
    world.submit(vec![vec![1, 2]]);
    assert_eq!([world.take(0, 1), world.take(1, 1)], [[1], [2]]);
    for _ in 0..4 {
        world.beat(0, 1, 0);
        world.wait(LEASE / 2);
    }
    assert_eq!(world.take(2, 2), [2]);
}

#[test]
fn a_task_that_makes_no_progress_is_taken_back_while_its_worker_answers() {
    let mut world = World::new();
    let job = world.submit(vec![vec![1, 2]]);
    assert_eq!([world.take(0, 1), world.take(1, 1)], [[1], [2]]);
    for step in 0..=POLICY.stall.as_secs() / 10 {
        world.beat(0, 1, step);
        world.beat(1, 2, 0);
        world.wait(Duration::from_secs(10));
    }
    assert_eq!([world.take(1, 1), world.take(2, 2)], [vec![], vec![2]]);
    assert!(
        world
            .scheduler
            .history(job)
            .last_failure
            .as_ref()
            .unwrap()
            .contains("no progress on node1")
    );
}

#[test]
fn a_worker_that_leaves_blames_no_task() {
    let mut world = World::new();
    let job = world.submit(vec![vec![1]]);
    for worker in 0..20 {
        assert_eq!(world.take(worker, 1), [1]);
        world.scheduler.worker_left(WorkerId(worker), world.now);
    }
    assert_eq!((world.state(job), world.scheduler.history(job).failures), (JobState::Running, 0));
}

#[test]
fn a_task_that_keeps_killing_workers_fails_its_job_and_no_other() {
    let mut world = World::new();
    let (bad, good) = (world.submit(vec![vec![13]]), world.submit(vec![(20..60).collect()]));
    let mut deaths = 0;
    for _ in 0..100 {
        match world.take(deaths, 4) {
            tasks if tasks.contains(&13) => {
                deaths += 1;
                world.wait(LEASE);
            }
            tasks => tasks.into_iter().for_each(|task| world.succeed(deaths, task)),
        }
    }
    assert!(
        matches!(world.state(bad), JobState::Failed(message) if message.contains("`work`") && message.contains("died"))
    );
    assert_eq!(
        (world.state(good), deaths),
        (JobState::Finished(good.0), u64::from(MAX_CRASH_COUNT) + 1)
    );
}

#[test]
fn bad_input_is_not_retried_and_cancelling_leaves_shared_tasks_to_other_jobs() {
    let mut world = World::new();
    let [bad, cancelled, good] =
        [vec![1, 2], vec![2, 3], vec![2, 3]].map(|tasks| world.submit(vec![tasks]));
    assert_eq!(world.take(0, 2), [1, 2]);
    world.fail(0, 1, ErrorKind::Permanent);
    world.scheduler.cancel(cancelled, world.now);
    assert_eq!(world.take(0, 2), [3]);
    [2, 3].into_iter().for_each(|task| world.succeed(0, task));
    assert_eq!(
        [bad, cancelled, good].map(|job| world.state(job)),
        [JobState::Failed("the cause".into()), JobState::Cancelled, JobState::Finished(good.0)]
    );
}

#[test]
fn a_task_that_keeps_failing_fails_its_job_with_the_cause() {
    for kind in [ErrorKind::Transient, ErrorKind::MissingArtifact] {
        let mut world = World::new();
        let job = world.submit(vec![vec![1]]);
        for attempt in 1..=POLICY.attempts {
            assert_eq!(world.take(0, 1), [1]);
            world.fail(0, 1, kind);
            assert!(world.take(0, 1).is_empty());
            assert_eq!(world.waiting(job).contains("the cause"), attempt < POLICY.attempts);
            world.wait(LEASE);
        }
        assert!(
            matches!(world.state(job), JobState::Failed(message) if message.contains("the cause"))
        );
    }
}

#[test]
fn a_lost_artifact_is_made_again() {
    let mut world = World::new();
    world.store.insert(key(1));
    world.submit(vec![vec![1], vec![2]]);
    assert_eq!(world.take(0, 1), [2]);
    world.store.clear();
    world.fail(0, 2, ErrorKind::MissingArtifact);
    world.wait(LEASE);
    assert_eq!(world.take(0, 1), [1]);
}

#[test]
fn a_result_that_shows_late_is_waited_for() {
    let mut world = World::new();
    let job = world.submit(vec![vec![1]]);
    assert_eq!(world.take(0, 1), [1]);
    world.scheduler.task_succeeded(WorkerId(0), key(1), world.now);
    world.wait(Duration::ZERO);
    assert!(world.take(0, 1).is_empty());
    world.store.insert(key(1));
    world.wait(Duration::from_secs(1));
    assert_eq!(world.state(job), JobState::Finished(job.0));
}

#[test]
fn a_new_coordinator_resumes_jobs_and_adopts_the_tasks_under_way() {
    let mut world = World::new();
    world.submit(vec![vec![1, 2, 3]]);
    assert_eq!(world.take(0, 2), [1, 2]);
    world.succeed(0, 2);
    world.restart();
    world.scheduler.register_worker(
        WorkerId(0),
        WorkerResources { name: String::new(), cores: 1, gpu: None },
        world.now,
    );
    world.beat(0, 1, 0);
    assert_eq!(world.take(1, 4), [3]);
}

#[test]
fn jobs_take_turns_and_share_equal_tasks() {
    let mut world = World::new();
    world.submit(vec![vec![1, 2, 3, 4]]);
    world.submit(vec![vec![1, 11, 12]]);
    let one_at_a_time =
        |_| world.take(0, 1).into_iter().inspect(|&task| world.succeed(0, task)).sum::<u8>();
    assert_eq!(Vec::from_iter((0..7).map(one_at_a_time)), [1, 11, 2, 12, 3, 4, 0]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 5000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn after_any_history_every_job_ends_and_is_right_about_it(
        jobs in prop::collection::vec(prop::collection::vec(prop::collection::btree_set(prop_oneof![94..102u8, 199..201u8], 1..5), 1..4), 1..4),
        events in prop::collection::vec((0..17u8, 0..3u64, any::<prop::sample::Index>()), 0..100),
    ) {
        let mut world = World::new();
        let ids: Vec<_> = jobs.iter().map(|stages| world.submit(stages.iter().cloned().map(Vec::from_iter).collect())).collect();
        let (mut running, mut mishaps) = (Vec::new(), 0);
        for (event, worker, pick) in events {
            if event < 5 || running.is_empty() {
                let tasks = world.take_with_gpu(worker, 2, 80 * (worker % 2));
                prop_assert!(worker % 2 == 1 || tasks.iter().all(|&task| task < 200));
                running.extend(tasks.into_iter().map(|task| (worker, task)));
                continue;
            }
            let (worker, task) = running[pick.index(running.len())];
            mishaps += u32::from((7..11).contains(&event));
            match event {
                5 | 6 => world.succeed(worker, task),
                7 => world.fail(worker, task, if task < 200 { ErrorKind::Transient } else { ErrorKind::Device }),
                8 => world.fail(worker, task, ErrorKind::MissingArtifact),
                9 => world.wait(LEASE),
                10 => {
                    world.now += POLICY.stall;
                    world.beat(worker, task, 0);
                    world.wait(Duration::ZERO);
                }
                11 => world.beat(worker, task, 0),
                12 => world.scheduler.worker_left(WorkerId(worker), world.now),
                13 => world.restart(),
                14 => world.scheduler.cancel(*pick.get(&ids), world.now),
                15 => world.scheduler.submit(*pick.get(&ids), world.now),
                _ => world.wait(Duration::from_secs(1)),
            }
            for &id in &ids {
                prop_assert!(world.scheduler.get_open_stage_fraction(id).is_none_or(|(_, share)| (0.0..1.0).contains(&share)));
                prop_assert!(world.state(id) == JobState::Running || world.waiting(id).is_empty());
            }
        }
        // Then every worker dies, and one sound worker comes.
        mishaps += 1;
        ids.iter().filter(|&&id| world.state(id) == JobState::Cancelled).collect::<Vec<_>>().into_iter().for_each(|&id| world.scheduler.submit(id, world.now));
        for _ in 0..50 {
            world.wait(LEASE);
            world.take_with_gpu(9, 2, 80).into_iter().for_each(|task| world.succeed(9, task));
        }
        for (id, stages) in ids.into_iter().zip(jobs) {
            match world.state(id) {
                JobState::Finished(_) => prop_assert!(stages.iter().flatten().all(|&task| world.store.contains(&key(task)))),
                JobState::Failed(_) => prop_assert!(mishaps >= MAX_CRASH_COUNT),
                stuck => prop_assert!(false, "{stuck:?}: {}", world.waiting(id)),
            }
        }
    }
}
