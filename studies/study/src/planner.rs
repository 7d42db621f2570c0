//! A study's plan reads as straight-line code. Each stage either finds all its results in the
//! store and goes on, or interrupts the plan, which is run again from the top once they are there.
//! Resuming, caching and extending a sweep are all this one mechanism.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use lacuna_store::{Key, Store, Stored};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::context::Context;
use crate::error::{Error, Result};
use crate::task::{Task, TaskEnvelope, run_and_store};

/// Why a plan stopped short of its results.
#[derive(Debug)]
pub enum PlanInterrupt {
    Waiting(Stage),
    Failed(Error),
}

impl<E: Into<Error>> From<E> for PlanInterrupt {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

/// The tasks of a stage that have no result yet, in the order in which to start them.
#[derive(Debug, Serialize, Deserialize)]
pub struct Stage {
    pub name: String,
    pub tasks: Vec<TaskEnvelope>,
}

pub trait Observer: Sync {
    /// The plan came to `stage`, and found the outputs of `stored_count` of its tasks.
    fn report_stage(&self, stage: &str, task_count: usize, stored_count: usize);
    /// This fraction of a stage that runs inside the plan is done.
    fn report_progress(&self, stage: &str, fraction: f64);
    /// This task has run inside the plan.
    fn report_local_task(&self, _task: TaskEnvelope) {}
}

/// How a plan decides that a stage is finished.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum StageCheck {
    /// By its completion record, if it has one.
    #[default]
    Record,
    /// By every output, and every artifact that one names. For a job that has lost an artifact.
    Artifacts,
}

/// Plans one job, as often as it takes.
pub struct Planner<'a> {
    /// It traces what is used and queues its writes.
    pub store: &'a Store,
    observer: &'a dyn Observer,
    stage_check: StageCheck,
    /// The format in which the job was submitted.
    pub(crate) job_format: u32,
    /// For each stage that an earlier pass reached, the outputs that were missing then.
    missing_keys: Mutex<HashMap<Key, Vec<Key>>>,
}

impl<'a> Planner<'a> {
    pub fn new(
        store: &'a Store,
        observer: &'a dyn Observer,
        stage_check: StageCheck,
        job_format: u32,
    ) -> Self {
        Self { store, observer, stage_check, job_format, missing_keys: Mutex::default() }
    }

    /// A stage that runs on workers. Gives the key of each task's output, in order.
    pub fn run_on_workers<'w, W: Task + 'w>(
        &self,
        stage: &str,
        tasks: impl IntoIterator<Item = &'w W>,
    ) -> Result<Vec<Stored<W::Output>>, PlanInterrupt> {
        let tasks = Vec::from_iter(tasks);
        let outputs = tasks.iter().map(|task| task.get_output_key()).collect_vec();
        match self.list_unfinished(stage, &tasks, &outputs)? {
            unfinished if unfinished.is_empty() => Ok(outputs),
            unfinished => Err(PlanInterrupt::Waiting(Stage {
                name: stage.to_owned(),
                tasks: unfinished.into_iter().map(TaskEnvelope::of).collect(),
            })),
        }
    }

    /// A stage that runs in the job's own process on the coordinator, for the final classifiers.
    pub fn run_locally<'w, W: Task + 'w>(
        &self,
        stage: &str,
        tasks: impl IntoIterator<Item = &'w W>,
    ) -> Result<Vec<Stored<W::Output>>> {
        let tasks = Vec::from_iter(tasks);
        let outputs = tasks.iter().map(|task| task.get_output_key()).collect_vec();
        let unfinished = self.list_unfinished(stage, &tasks, &outputs)?;
        for (index, task) in unfinished.iter().enumerate() {
            let progress = |fraction: f64| {
                self.observer
                    .report_progress(stage, (index as f64 + fraction) / unfinished.len() as f64)
            };
            run_and_store(*task, &Context::for_cpu(self.store, &progress))?;
            self.observer.report_local_task(TaskEnvelope::of(*task));
            progress(1.0);
        }
        Ok(outputs)
    }

    /// The last stage, whose output the runner stores. `build` gets a receiver of its progress.
    pub fn run_final_stage<T>(
        &self,
        stage: &str,
        build: impl FnOnce(&(dyn Fn(f64) + Sync)) -> Result<T>,
    ) -> Result<T> {
        self.observer.report_stage(stage, 1, 0);
        let value = build(&|fraction| self.observer.report_progress(stage, fraction.min(0.99)))?;
        self.store.flush()?;
        self.observer.report_progress(stage, 1.0);
        Ok(value)
    }

    fn list_unfinished<'w, W: Task>(
        &self,
        stage: &str,
        tasks: &[&'w W],
        outputs: &[Stored<W::Output>],
    ) -> Result<Vec<&'w W>> {
        let keys = outputs.iter().map(|output| output.key()).unique().collect_vec();
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        let mut missing = HashSet::<Key>::from_iter(self.find_missing_outputs::<W>(&keys)?);
        self.observer.report_stage(stage, keys.len(), keys.len() - missing.len());
        let unfinished =
            tasks.iter().zip(outputs).filter(|(_, output)| missing.remove(&output.key()));
        let mut unfinished = unfinished.map(|(task, _)| *task).collect_vec();
        // The largest go first, so that none is left running alone at the end. Tasks that load a
        // model keep their order, in which a model's come together.
        if unfinished.iter().all(|task| task.get_requirements().model.is_none()) {
            unfinished.sort_by(|a, b| b.cost().total_cmp(&a.cost()));
        }
        Ok(unfinished)
    }

    fn find_missing_outputs<W: Task>(&self, keys: &[Key]) -> Result<Vec<Key>> {
        let record = Stored::<()>::at(Key::derive_from_inputs(&("completed stage", keys)));
        self.store.mark_used(keys.iter().copied().chain([record.key()]));
        let missing_before = self.missing_keys.lock().get(&record.key()).cloned();
        let candidates = match missing_before {
            Some(missing) => missing,
            None if self.stage_check == StageCheck::Record
                && self.store.find(record)?.is_some() =>
            {
                Vec::new()
            }
            None => keys.to_vec(),
        };
        let missing = match self.stage_check {
            StageCheck::Artifacts if W::IS_MANIFEST => self
                .store
                .find_incomplete(candidates.iter().copied().map(Stored::<W::Output>::at))?,
            _ => self.store.find_missing(candidates.iter().copied())?,
        };
        if missing.is_empty() && !candidates.is_empty() {
            self.store.put(record, &())?;
        }
        self.missing_keys.lock().insert(record.key(), missing.clone());
        Ok(missing)
    }
}
