//! Which task a worker gets next.

use itertools::Itertools;
use lacuna_store::Key;
use lacuna_study::{ResourceKind, TaskEnvelope};

use super::job::Class;
use super::worker::Lease;
use super::{JobId, Pending, Scheduler, Time, WorkerId};

impl Scheduler {
    /// Leases as many tasks as fit what the worker has free.
    pub fn assign(&mut self, worker: WorkerId, now: Time) -> Vec<TaskEnvelope> {
        // A frozen worker's request for tasks stays open, and should not be answered.
        if self
            .workers
            .get(&worker)
            .is_none_or(|worker| now.saturating_sub(worker.heard) > self.policy.lease / 2)
        {
            return Vec::new();
        }
        std::iter::from_fn(|| {
            let (job, key) = self.next_for(worker)?;
            self.lease(worker, job, key, now);
            Some(self.tasks[&key].task.clone())
        })
        .collect()
    }

    pub(super) fn lease(&mut self, id: WorkerId, job: JobId, key: Key, now: Time) {
        let worker = &mut self.workers[&id];
        let pending = self.tasks.get_mut(&key).expect("a queued task is pending");
        pending.holder = Some(id);
        worker.model = pending.task.requirements.model.clone().or(worker.model.take());
        worker.leases.insert(
            key,
            Lease {
                class: pending.class(),
                job,
                renewed: now,
                fraction: 0.0,
                steps: 0,
                progressed: now,
                is_stuck: false,
            },
        );
        self.turns += 1;
        let job = &mut self.jobs[&job];
        (job.leases, job.last_turn) = (job.leases + 1, self.turns);
    }

    /// The job with the fewest tasks running goes first, and of those the one that has waited
    /// longest. Within a job, a worker prefers the model that it has, then one that nobody has.
    fn next_for(&mut self, id: WorkerId) -> Option<(JobId, Key)> {
        for job in self.jobs.values_mut() {
            // A queue still lists tasks that were leased or finished since, perhaps for another job.
            let is_stale =
                |key: &mut Key| !job.open.contains(key) || self.tasks[key].holder.is_some();
            job.queues.retain(|_, queue| {
                while queue.pop_front_if(is_stale).is_some() {}
                !queue.is_empty()
            });
        }
        let worker = &self.workers[&id];
        let reluctance = |class: &Class| match &class.requirements.model {
            model if model.is_none() || *model == worker.model => 0,
            model => 1 + u8::from(self.workers.values().any(|other| other.model == *model)),
        };
        let heads = self.jobs.iter().flat_map(|(&id, job)| {
            job.queues.iter().map(move |(class, queue)| (id, job, class, queue))
        });
        let suitable =
            heads.filter(|(_, _, class, _)| worker.resources.suits(class.requirements.kind));

        let mut is_draining = false;
        for (job, _, class, queue) in suitable.sorted_by_key(|(_, job, class, _)| {
            (job.leases, job.last_turn, !class.is_suspect, reluctance(class))
        }) {
            let is_free = |key: &&Key| {
                self.tasks.get(key).is_some_and(|pending| {
                    pending.holder.is_none()
                        && pending.jobs.contains(&job)
                        && !self.has_better_worker(pending, id)
                })
            };
            let Some(&key) =
                queue.iter().filter(is_free).find(|key| !worker.leases.contains_key(key))
            else {
                continue;
            };
            if worker.has_capacity_for(class)
                && (!is_draining || matches!(class.requirements.kind, ResourceKind::Gpu { .. }))
            {
                return Some((job, key));
            }
            // Smaller tasks do not overtake one that needs the whole worker, or it would never be
            // free. A worker with a stuck task may never be free anyway.
            let needs_all = class.is_suspect || class.requirements.kind == ResourceKind::AllCores;
            is_draining |= needs_all && !worker.leases.values().any(|lease| lease.is_stuck);
        }
        None
    }

    /// Whether the task failed on this worker's GPU, and another worker could take it.
    fn has_better_worker(&self, pending: &Pending, id: WorkerId) -> bool {
        pending.failed_devices.contains(&id)
            && self.workers.iter().any(|(other_id, other)| {
                !pending.failed_devices.contains(other_id)
                    && other.resources.suits(pending.task.requirements.kind)
            })
    }
}
