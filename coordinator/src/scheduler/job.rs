//! What the scheduler knows of one job.

use std::collections::{BTreeSet, VecDeque};

use indexmap::IndexMap;
use lacuna_store::Key;
use lacuna_study::{ResourceRequirements, StageCheck};
use serde::{Deserialize, Serialize};

use super::Time;

const LOG_ENTRIES: usize = 500;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    #[default]
    Running,
    /// With the key of its results.
    Finished(Key),
    Failed(String),
    Cancelled,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StageProgress {
    pub name: String,
    pub tasks: usize,
    pub reused: usize,
    pub computed: usize,
    /// Of the work that was not reused.
    pub share: f64,
    pub started: Time,
    pub ended: Option<Time>,
}

/// What outlives the coordinator, in the job's record.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct History {
    pub state: JobState,
    pub stages: Vec<StageProgress>,
    pub failures: u64,
    pub last_failure: Option<String>,
    /// The plans that were started since one last returned. It is saved before each starts.
    pub plan_attempt_count: u32,
    pub log: VecDeque<(Time, String)>,
}

/// Tasks that any one worker can take all of, or none.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Class {
    pub requirements: ResourceRequirements,
    /// It was running on a worker that died. Alone, it can take no other task down with it.
    pub is_suspect: bool,
}

#[derive(Default)]
pub(super) struct Job {
    pub history: History,
    /// Whether its study is being asked for the next stage at this moment.
    pub is_being_planned: bool,
    /// Whether that plan's answer is to be ignored, because the job has ended since it began.
    pub is_plan_obsolete: bool,
    pub stage_check: StageCheck,
    /// The position of the stage whose tasks are open, or were last.
    pub current: usize,
    /// Its tasks that have no result yet. With none, a running job is between stages.
    pub open: BTreeSet<Key>,
    /// Those of them that may be waiting for a worker, in order.
    pub queues: IndexMap<Class, VecDeque<Key>>,
    /// The leases that were given in its turn, and when the last was.
    pub leases: usize,
    pub last_turn: u64,
    pub total_cost: f64,
    pub done_cost: f64,
    /// The failures since it last made progress.
    pub retry_count: u32,
    /// The plans that may still miss the results of the stage that has just ended.
    pub recheck_count: u32,
}

impl Job {
    pub fn is_running(&self) -> bool {
        self.history.state == JobState::Running
    }

    pub fn note(&mut self, message: impl Into<String>, now: Time) {
        if self.history.log.len() == LOG_ENTRIES {
            self.history.log.pop_front();
        }
        self.history.log.push_back((now, message.into()));
    }

    pub fn note_failure(&mut self, message: &str, now: Time) {
        self.history.failures += 1;
        self.history.last_failure = Some(message.to_owned());
        self.note(message, now);
    }

    /// Gives the stage's position. A plan passes through finished stages again, which must not
    /// count them as reused.
    pub fn reach(&mut self, name: &str, tasks: usize, stored: usize, now: Time) -> usize {
        self.position(name).unwrap_or_else(|| {
            let ended = (stored == tasks).then_some(now);
            let share = f64::from(ended.is_some());
            self.history.stages.push(StageProgress {
                name: name.to_owned(),
                tasks,
                reused: stored,
                computed: 0,
                share,
                started: now,
                ended,
            });
            self.note(format!("{name}: {} tasks to run, {stored} reused", tasks - stored), now);
            self.history.stages.len() - 1
        })
    }

    pub fn advance(&mut self, stage: usize, fraction: f64, now: Time) {
        let stage = &mut self.history.stages[stage];
        (stage.share, stage.ended) = (fraction, (fraction >= 1.0).then_some(now));
        if fraction >= 1.0 {
            stage.computed = stage.tasks - stage.reused;
            let message = format!(
                "{}: done in {:.1} s",
                stage.name,
                now.saturating_sub(stage.started).as_secs_f64()
            );
            self.note(message, now);
        }
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.history.stages.iter().position(|stage| stage.name == name)
    }
}
