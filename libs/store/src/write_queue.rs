//! Writes that are in flight while their caller goes on.

use std::collections::{HashSet, VecDeque};

use tokio::task::JoinHandle;

use crate::error::Result;
use crate::key::Key;
use crate::runtime::{MAX_CONCURRENT_REQUESTS, RUNTIME, join_task};

const MAX_PENDING_BYTES: usize = 32 << 20;

struct PendingWrite {
    key: Key,
    byte_count: usize,
    task: JoinHandle<Result<()>>,
}

#[derive(Default)]
pub(crate) struct WriteQueue {
    pending: VecDeque<PendingWrite>,
    /// Those that are pending or done, so that a plan that runs again writes nothing twice.
    accepted_keys: HashSet<Key>,
}

impl WriteQueue {
    /// Blocks only while the queue is full. The error may be that of an earlier write.
    pub fn push(
        &mut self,
        key: Key,
        byte_count: usize,
        write: impl Future<Output = Result<()>> + Send + 'static,
    ) -> Result<()> {
        if !self.accepted_keys.insert(key) {
            return Ok(());
        }
        self.pending.push_back(PendingWrite { key, byte_count, task: RUNTIME.spawn(write) });
        while self.pending.len() > MAX_CONCURRENT_REQUESTS
            || self.pending.iter().map(|write| write.byte_count).sum::<usize>() > MAX_PENDING_BYTES
        {
            self.join_oldest()?;
        }
        Ok(())
    }

    pub fn is_pending(&self, key: Key) -> bool {
        self.pending.iter().any(|write| write.key == key)
    }

    pub fn flush(&mut self) -> Result<()> {
        (0..self.pending.len()).try_for_each(|_| self.join_oldest())
    }

    fn join_oldest(&mut self) -> Result<()> {
        let Some(write) = self.pending.pop_front() else { return Ok(()) };
        join_task(write.task).inspect_err(|_| {
            self.accepted_keys.remove(&write.key);
        })
    }
}
