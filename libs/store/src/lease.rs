//! Mutual exclusion between a cleanup and the processes that reuse artifacts, on any object store.
//!
//! Each side writes its lease and then lists the others, so at least one sees the other. A cleanup
//! that sees another lease withdraws, and a user of artifacts that sees a cleanup waits. A lease
//! costs three requests and its renewals, whatever the number of artifacts. Its age is measured
//! against the observer's own lease, so only the store's clock is used.

use std::collections::HashMap;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant, SystemTime};

use object_store::path::Path as ObjectPath;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use parking_lot::Mutex;

use crate::error::{Error, Result};
use crate::runtime::{RUNTIME, list_objects};

pub(crate) const PREFIX: &str = "leases";
/// A lease's content is the version of this protocol.
const CONTENT: &str = "1\n";
const SHARED: &str = "shared";
const EXCLUSIVE: &str = "exclusive";

#[derive(Clone, Copy)]
pub(crate) struct Timing {
    renewal_interval: Duration,
    /// A lease that has not been renewed for this long is that of a dead process.
    pub expiry: Duration,
    poll_interval: Duration,
}

impl Timing {
    pub const DEFAULT: Self = Self {
        renewal_interval: Duration::from_secs(15),
        expiry: Duration::from_secs(60),
        poll_interval: Duration::from_secs(1),
    };
}

/// Released when its last clone is dropped.
#[derive(Clone)]
#[must_use]
pub struct Lease(Arc<Holder>);

struct Holder {
    path: ObjectPath,
    /// By this machine's wall clock, which also advances while the machine is suspended.
    valid_until: Arc<Mutex<SystemTime>>,
    /// The thread that renews the lease, and removes it once the sender is dropped.
    renewal: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Lease {
    /// Fails if others may have seen the lease as expired, as after this process was suspended.
    pub(crate) fn check_is_valid(&self) -> Result<()> {
        (SystemTime::now() < *self.0.valid_until.lock()).then_some(()).ok_or(Error::LeaseExpired)
    }
}

impl Drop for Holder {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.renewal.take() {
            drop(sender);
            let _ = thread.join();
        }
    }
}

pub(crate) struct Leases {
    objects: Arc<dyn ObjectStore>,
    timing: Timing,
    shared: Mutex<Weak<Holder>>,
}

impl Leases {
    pub fn new(objects: Arc<dyn ObjectStore>, timing: Timing) -> Self {
        Self { objects, timing, shared: Mutex::default() }
    }

    pub fn acquire_shared(&self, on_wait: impl FnOnce()) -> Result<Lease> {
        let mut shared = self.shared.lock();
        if let Some(holder) = shared.upgrade() {
            return Ok(Lease(holder));
        }
        let lease = self.create_lease(SHARED)?;
        let mut on_wait = Some(on_wait);
        let is_exclusive = |other: &ObjectMeta| other.location.extension() == Some(EXCLUSIVE);
        while self.list_other_leases(&lease)?.iter().any(is_exclusive) {
            on_wait.take().into_iter().for_each(|on_wait| on_wait());
            thread::sleep(self.timing.poll_interval);
        }
        *shared = Arc::downgrade(&lease.0);
        Ok(lease)
    }

    pub fn acquire_exclusive(&self, on_wait: impl FnOnce()) -> Result<Option<Lease>> {
        let deadline = Instant::now() + self.timing.expiry + self.timing.renewal_interval;
        let mut on_wait = Some(on_wait);
        let mut first_seen = HashMap::new();
        loop {
            let lease = self.create_lease(EXCLUSIVE)?;
            let others = self.list_other_leases(&lease)?;
            if others.is_empty() {
                return Ok(Some(lease));
            }
            drop(lease);
            let is_renewed = |other: ObjectMeta| {
                *first_seen.entry(other.location).or_insert(other.last_modified)
                    != other.last_modified
            };
            if others.into_iter().any(is_renewed) || Instant::now() > deadline {
                return Ok(None);
            }
            on_wait.take().into_iter().for_each(|on_wait| on_wait());
            // The jitter keeps two cleanups from withdrawing for each other repeatedly.
            thread::sleep(self.timing.poll_interval.mul_f64(0.5 + rand::random::<f64>()));
        }
    }

    /// The unexpired leases besides `own`. Expired ones are removed.
    fn list_other_leases(&self, own: &Lease) -> Result<Vec<ObjectMeta>> {
        let mut leases = list_objects(&*self.objects, PREFIX)?;
        leases.retain(|lease| matches!(lease.location.extension(), Some(SHARED | EXCLUSIVE)));
        let own = leases.extract_if(.., |lease| lease.location == own.0.path).last();
        let now = own.map_or_else(SystemTime::now, |own| own.last_modified.into());
        let is_expired = |lease: &mut ObjectMeta| {
            now.duration_since(lease.last_modified.into()).is_ok_and(|age| age > self.timing.expiry)
        };
        for lease in leases.extract_if(.., is_expired) {
            // Credentials that cannot delete are no reason to fail a run.
            let _ = RUNTIME.block_on(self.objects.delete(&lease.location));
        }
        Ok(leases)
    }

    fn create_lease(&self, kind: &str) -> Result<Lease> {
        let path =
            ObjectPath::from_iter([PREFIX, &format!("{:032x}.{kind}", rand::random::<u128>())]);
        let Timing { renewal_interval, expiry, .. } = self.timing;
        // The margin is for a request that is in flight when the lease expires.
        let validity = expiry - renewal_interval;
        let valid_until = Arc::new(Mutex::new(SystemTime::now() + validity));
        RUNTIME.block_on(self.objects.put(&path, CONTENT.into()))?;

        let (sender, receiver) = mpsc::channel();
        let renew = {
            let objects = self.objects.clone();
            let path = path.clone();
            let valid_until = valid_until.clone();
            move || {
                while receiver.recv_timeout(renewal_interval) == Err(RecvTimeoutError::Timeout) {
                    let start_time = SystemTime::now();
                    let is_written = RUNTIME.block_on(objects.put(&path, CONTENT.into())).is_ok();
                    let mut valid_until = valid_until.lock();
                    if is_written && SystemTime::now() < *valid_until {
                        *valid_until = start_time + validity;
                    }
                }
                // If this fails, the lease expires.
                let _ = RUNTIME.block_on(objects.delete(&path));
            }
        };
        let renewal = Some((sender, thread::spawn(renew)));
        Ok(Lease(Arc::new(Holder { path, valid_until, renewal })))
    }
}

#[cfg(test)]
mod tests {
    use object_store::local::LocalFileSystem;
    use object_store::memory::InMemory;

    use super::*;

    const FAST_RENEWAL: Timing = Timing {
        renewal_interval: Duration::from_millis(20),
        poll_interval: Duration::from_millis(10),
        ..Timing::DEFAULT
    };

    /// Calls `check` with two processes' views of a store, in memory and on a file system.
    fn check_each_store(timing: Timing, check: impl Fn(Leases, Leases)) {
        let directory = tempfile::tempdir().unwrap();
        let local = LocalFileSystem::new_with_prefix(directory.path()).unwrap();
        for objects in [Arc::new(InMemory::new()) as Arc<dyn ObjectStore>, Arc::new(local)] {
            check(Leases::new(objects.clone(), timing), Leases::new(objects, timing));
        }
    }

    #[test]
    fn a_cleanup_gets_no_lease_while_a_shared_lease_is_held() {
        check_each_store(FAST_RENEWAL, |run, cleanup| {
            let first = run.acquire_shared(|| panic!("there is no cleanup")).unwrap();
            let second = run.acquire_shared(|| panic!("there is no cleanup")).unwrap();
            assert!(Arc::ptr_eq(&first.0, &second.0));
            drop(first);
            assert!(cleanup.acquire_exclusive(|| ()).unwrap().is_none());
            drop(second);
            assert!(cleanup.acquire_exclusive(|| panic!("there is no run")).unwrap().is_some());
            assert!(list_objects(&*run.objects, PREFIX).unwrap().is_empty());
        });
    }

    #[test]
    fn a_run_waits_until_a_cleanup_ends() {
        check_each_store(FAST_RENEWAL, |run, cleanup| {
            let mut exclusive = cleanup.acquire_exclusive(|| ()).unwrap();
            assert!(exclusive.is_some());
            let _shared = run.acquire_shared(|| exclusive = None).unwrap();
            assert!(exclusive.is_none());
        });
    }

    #[test]
    fn the_lease_of_a_killed_process_expires() {
        let timing = Timing { expiry: Duration::from_millis(100), ..FAST_RENEWAL };
        check_each_store(timing, |run, cleanup| {
            let abandon_lease = |kind| {
                let path = format!("{PREFIX}/0.{kind}").into();
                RUNTIME.block_on(run.objects.put(&path, CONTENT.into())).unwrap();
            };
            abandon_lease(EXCLUSIVE);
            drop(run.acquire_shared(|| ()).unwrap());
            abandon_lease(SHARED);
            thread::sleep(2 * timing.expiry);
            drop(cleanup.acquire_exclusive(|| ()).unwrap().unwrap());
            assert!(list_objects(&*run.objects, PREFIX).unwrap().is_empty());
        });
    }

    #[test]
    fn a_lease_that_lapsed_stays_invalid() {
        check_each_store(FAST_RENEWAL, |_, cleanup| {
            let lease = cleanup.acquire_exclusive(|| ()).unwrap().unwrap();
            assert!(lease.check_is_valid().is_ok());
            *lease.0.valid_until.lock() = SystemTime::UNIX_EPOCH;
            thread::sleep(3 * FAST_RENEWAL.renewal_interval);
            assert!(matches!(lease.check_is_valid(), Err(Error::LeaseExpired)));
        });
    }
}
