//! Workers coming and going, and what becomes of the tasks that they hold.

use std::collections::BTreeMap;

use itertools::Itertools;
use lacuna_store::Key;
use lacuna_study::ErrorKind;

use super::worker::Worker;
use super::{Failure, Retry, Scheduler, Time, WorkerId, WorkerResources};

/// A task that was alone on so many workers when they died, or that stalled so often, fails its job.
pub const MAX_CRASH_COUNT: u32 = 4;

impl Scheduler {
    /// Takes back the leases that have run out, and releases the retries that are due.
    pub fn tick(&mut self, now: Time) {
        self.check_leases(now);
        for (_, retry) in self.retries.extract_if(.., |(due, _)| *due <= now).collect::<Vec<_>>() {
            match retry {
                Retry::Plan(id) => self.to_plan.push_back(id),
                Retry::Task(key) => self.requeue(key),
            }
        }
    }

    pub fn register_worker(&mut self, id: WorkerId, resources: WorkerResources, now: Time) {
        let worker = self.workers.entry(id).or_insert_with(|| Worker {
            resources: resources.clone(),
            heard: now,
            leases: BTreeMap::new(),
            model: None,
            finished: 0,
        });
        // The free memory of its GPU changes.
        worker.resources = resources;
        worker.heard = now;
    }

    /// `running` has each task's share done, and a count that grows with every sign of progress.
    pub fn heartbeat(&mut self, id: WorkerId, running: &[(Key, f64, u64)], now: Time) {
        let Some(worker) = self.workers.get_mut(&id) else { return };
        worker.heard = now;
        for &(key, fraction, steps) in running {
            // A task that it began before a restart or a silence need not be begun again.
            if !self.workers[&id].leases.contains_key(&key)
                && let Some(pending) =
                    self.tasks.get(&key).filter(|pending| pending.holder.is_none())
            {
                self.lease(id, pending.jobs[0], key, now);
            }
            if let Some(lease) = self.workers[&id].leases.get_mut(&key) {
                lease.progressed = if steps == lease.steps { lease.progressed } else { now };
                (lease.renewed, lease.fraction, lease.steps) =
                    (now, fraction.clamp(0.0, 1.0), steps);
            }
        }
    }

    /// It was told to stop, or its time is nearly up, and neither is a task's fault.
    pub fn worker_left(&mut self, id: WorkerId, now: Time) {
        for key in self
            .workers
            .get(&id)
            .map_or(Vec::new(), |worker| worker.leases.keys().copied().collect())
        {
            if self.release(id, key) {
                self.note_on_task(
                    key,
                    &format!("was handed back by {}", self.workers[&id].resources.name),
                    false,
                    now,
                );
                self.requeue(key);
            }
        }
        self.remove_worker(id);
    }

    fn remove_worker(&mut self, id: WorkerId) {
        self.workers.shift_remove(&id);
        // A task that was held back for this worker may now go to one on which it has failed.
        self.has_new_tasks = true;
    }

    /// A result counts whoever made it, even a worker whose lease ran out: it is in the store.
    pub fn task_succeeded(&mut self, id: WorkerId, key: Key, now: Time) {
        self.release(id, key);
        if let Some(worker) = self.workers.get_mut(&id) {
            (worker.finished, worker.heard) = (worker.finished + 1, now);
        }
        self.close_task(key, now);
    }

    /// Only the holder of the lease is heard, so that one failure is not counted twice.
    pub fn task_failed(&mut self, id: WorkerId, key: Key, failure: &Failure, now: Time) {
        if !self.release(id, key) {
            return;
        }
        self.note_on_task(
            key,
            &format!("failed on {}: {}", self.workers[&id].resources.name, failure.message),
            true,
            now,
        );
        let pending = self.tasks.get_mut(&key).expect("it was held");
        pending.failures += 1;
        if failure.kind == ErrorKind::Device {
            pending.failed_devices.push(id);
        }
        match failure.kind {
            ErrorKind::Transient | ErrorKind::Device if pending.failures < self.policy.attempts => {
                self.retries.push((now + super::backoff(pending.failures), Retry::Task(key)));
            }
            ErrorKind::Transient | ErrorKind::Device => {
                self.replan_or_fail_all(key, &self.gave_up(failure), now)
            }
            ErrorKind::Permanent | ErrorKind::MissingArtifact => {
                self.replan_or_fail_all(key, failure, now)
            }
        }
    }

    /// Takes back the tasks of silent workers, and those that make no progress.
    fn check_leases(&mut self, now: Time) {
        let policy = self.policy;
        for id in self.workers.keys().copied().collect_vec() {
            let worker = &self.workers[&id];
            let name = worker.resources.name.clone();
            let was_alone = worker.leases.len() == 1;
            let is_silent = now.saturating_sub(worker.heard) >= policy.lease;
            let leases = worker
                .leases
                .iter()
                .map(|(&key, lease)| (key, lease.renewed, lease.progressed, lease.is_stuck));
            for (key, renewed, progressed, is_stuck) in leases.collect_vec() {
                // A task that is only slow gets twice as long each time.
                let stall = policy.stall.saturating_mul(
                    1 << self.tasks.get(&key).map_or(0, |pending| pending.crash_count),
                );
                if is_silent {
                    if self.release(id, key) {
                        self.tasks.get_mut(&key).expect("it was held").is_suspect = true;
                        self.record_crash(key, was_alone, &format!("was running on {name}, which died or fell silent; it may have run out of memory"), now);
                    }
                } else if now.saturating_sub(renewed) >= policy.lease {
                    // The worker answers but does not have the task, so a reply to it was lost.
                    if self.release(id, key) {
                        self.requeue(key);
                    }
                } else if !is_stuck
                    && now.saturating_sub(progressed) >= stall
                    && self.disown(id, key)
                {
                    self.record_crash(
                        key,
                        true,
                        &format!("made no progress on {name} for {} s", stall.as_secs()),
                        now,
                    );
                }
            }
            if is_silent {
                self.remove_worker(id);
            }
        }
    }

    fn record_crash(&mut self, key: Key, is_to_blame: bool, what_happened: &str, now: Time) {
        self.note_on_task(key, what_happened, true, now);
        let pending = self.tasks.get_mut(&key).expect("it was held");
        pending.crash_count += u32::from(is_to_blame);
        if pending.crash_count < MAX_CRASH_COUNT {
            return self.requeue(key);
        }
        let message = format!(
            "a task of `{}` was lost {MAX_CRASH_COUNT} times; the last time it {what_happened}\nGive the workers more memory or time, then `lacuna retry` the job.",
            pending.task.handler
        );
        self.replan_or_fail_all(key, &Failure { kind: ErrorKind::Permanent, message }, now);
    }

    /// Ends a lease. Says whether the task was this worker's and is still needed.
    fn release(&mut self, id: WorkerId, key: Key) -> bool {
        let was_held = self.disown(id, key);
        self.workers.get_mut(&id).and_then(|worker| worker.leases.remove(&key));
        was_held
    }

    /// Like `release`, but the task goes on occupying the worker.
    fn disown(&mut self, id: WorkerId, key: Key) -> bool {
        let lease = self.workers.get_mut(&id).and_then(|worker| worker.leases.get_mut(&key));
        let Some(lease) = lease.filter(|lease| !lease.is_stuck) else { return false };
        lease.is_stuck = true;
        self.jobs[&lease.job].leases -= 1;
        self.tasks
            .get_mut(&key)
            .is_some_and(|pending| pending.holder.take_if(|holder| *holder == id).is_some())
    }

    fn note_on_task(&mut self, key: Key, what_happened: &str, is_failure: bool, now: Time) {
        let pending = &self.tasks[&key];
        let message =
            format!("task {} {:.8} {what_happened}", pending.task.handler, key.to_string());
        for id in &pending.jobs {
            if is_failure {
                self.jobs[id].note_failure(&message, now)
            } else {
                self.jobs[id].note(&message, now)
            }
        }
    }
}
