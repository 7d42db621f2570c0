//! Opening a store, and the views of one.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use object_store::ObjectStoreExt;
use object_store::memory::InMemory;
use parking_lot::Mutex;

use crate::backend::Backend;
use crate::error::{Error, Result};
use crate::key::Key;
use crate::lease::{Lease, Leases, Timing};
use crate::location::Location;
use crate::runtime::RUNTIME;
use crate::write_queue::WriteQueue;

/// The version of the store's layout and of its jobs. Every earlier one is read.
pub const FORMAT_VERSION: u32 = 2;
pub(crate) const MARKER: &str = "lacuna-store";

#[derive(Clone)]
pub struct Store {
    pub(crate) backend: Arc<Backend>,
    identity: Arc<str>,
    leases: Arc<Leases>,
    /// Every key that was read, written or looked for, and every key inside what was read, so that
    /// a cleanup needs no knowledge of any study.
    used_keys: Option<Arc<Mutex<BTreeSet<Key>>>>,
    pub(crate) write_queue: Option<Arc<Mutex<WriteQueue>>>,
    pub(crate) keeps_replicas: bool,
}

struct Marker {
    format: u32,
    identity: String,
}

impl Store {
    /// Opens a store for new jobs. It is created if it is absent, and marked with this format, so
    /// that a release that cannot read those jobs refuses the store.
    pub fn create(location: &Location) -> Result<Self> {
        if let Location::Directory(folder) = location {
            std::fs::create_dir_all(folder)
                .map_err(|source| Error::Directory { folder: folder.clone(), source })?;
        }
        let backend = connect_backend(location)?;
        let marker = read_marker(&backend)?;
        let is_current = marker.as_ref().is_some_and(|marker| marker.format == FORMAT_VERSION);
        let identity = marker
            .map_or_else(|| format!("{:032x}", rand::random::<u128>()), |marker| marker.identity);
        if !is_current {
            let content = format!("{FORMAT_VERSION} {identity}\n");
            RUNTIME.block_on(backend.objects.put(&MARKER.into(), content.into()))?;
        }
        Ok(Self::new(backend, &identity))
    }

    /// Opens a store that must exist. With an `identity`, it must be that very store, and not another
    /// directory that has the same path on this machine.
    pub fn join(location: &Location, identity: Option<&str>) -> Result<Self> {
        let wrong_store = || Error::NotThatStore(location.to_string());
        if matches!(location, Location::Directory(folder) if !folder.is_dir()) {
            return Err(wrong_store());
        }
        let backend = connect_backend(location)?;
        let marker = read_marker(&backend)?
            .filter(|marker| identity.is_none_or(|expected| marker.identity == expected));
        Ok(Self::new(backend, &marker.ok_or_else(wrong_store)?.identity))
    }

    pub fn in_memory() -> Self {
        Self::new(Backend::for_directory(Arc::new(InMemory::new()), None), "")
    }

    fn new(backend: Backend, identity: &str) -> Self {
        Self {
            leases: Arc::new(Leases::new(backend.objects.clone(), Timing::DEFAULT)),
            backend: Arc::new(backend),
            identity: identity.into(),
            used_keys: None,
            write_queue: None,
            keeps_replicas: false,
        }
    }

    /// The random name in the store's marker.
    pub fn get_identity(&self) -> &str {
        &self.identity
    }

    /// `None` for a bucket.
    pub fn get_directory(&self) -> Option<&Path> {
        self.backend.directory.as_deref()
    }

    /// While the lease is held, no artifact is cleaned up. If a cleanup is in progress, this calls
    /// `on_wait` and blocks until it ends. Clones of one `Store` share a lease.
    pub fn acquire_shared_lease(&self, on_wait: impl FnOnce()) -> Result<Lease> {
        self.leases.acquire_shared(on_wait)
    }

    /// The lease for a cleanup, or `None` if a live process holds another. Telling a live process
    /// from a killed one takes up to a minute, before which this calls `on_wait`.
    pub fn acquire_exclusive_lease(&self, on_wait: impl FnOnce()) -> Result<Option<Lease>> {
        self.leases.acquire_exclusive(on_wait)
    }

    /// The same store, recording from now on what is used through it.
    pub fn with_tracing(&self) -> Self {
        Self { used_keys: Some(Arc::default()), ..self.clone() }
    }

    pub fn list_used_keys(&self) -> Vec<Key> {
        self.used_keys.iter().flat_map(|keys| keys.lock().clone()).collect()
    }

    /// Records artifacts that are needed though they were not requested.
    pub fn mark_used(&self, keys: impl IntoIterator<Item = Key>) {
        if let Some(used_keys) = &self.used_keys {
            used_keys.lock().extend(keys);
        }
    }

    /// The same store, keeping or not keeping a second copy of what is written through it.
    pub fn with_replicas(&self, keeps_replicas: bool) -> Self {
        Self { keeps_replicas, ..self.clone() }
    }

    /// The same store, whose writes return before they complete. They are durable, and visible to
    /// other views, only after [`Store::flush`].
    pub fn with_write_queue(&self) -> Self {
        Self { write_queue: Some(Arc::default()), ..self.clone() }
    }

    pub(crate) fn without_write_queue(&self) -> Self {
        Self { write_queue: None, ..self.clone() }
    }
}

fn connect_backend(location: &Location) -> Result<Backend> {
    Ok(match location {
        Location::Directory(directory) => {
            Backend::for_directory(location.connect()?, Some(directory.clone()))
        }
        Location::Bucket(_) => Backend::for_bucket(location.connect()?),
    })
}

fn read_marker(backend: &Backend) -> Result<Option<Marker>> {
    let Some(content) = RUNTIME.block_on(backend.read_object(&MARKER.into()))? else {
        return Ok(None);
    };
    let text = String::from_utf8_lossy(&content);
    let (format, identity) = text.trim().split_once(' ').unwrap_or((text.trim(), ""));
    match format.parse() {
        Ok(format @ 1..=FORMAT_VERSION) => {
            Ok(Some(Marker { format, identity: identity.to_owned() }))
        }
        _ => Err(Error::Format { found: format.to_owned(), latest: FORMAT_VERSION }),
    }
}
