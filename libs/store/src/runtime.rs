//! Blocking calls to an object store.

use std::sync::LazyLock;

use futures_util::TryStreamExt;
use object_store::{ObjectMeta, ObjectStore};
use tokio::runtime::Runtime;
use tokio::task::JoinHandle;

use crate::error::Result;

/// Of one call. Enough to hide the latency of a distant bucket, and far below a limit of open files.
pub(crate) const MAX_CONCURRENT_REQUESTS: usize = 32;

pub(crate) static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    // Each thread reserves address space, which counts against `ulimit -v`.
    builder
        .worker_threads(1)
        .max_blocking_threads(8)
        .enable_all()
        .build()
        .expect("the system can start a thread")
});

pub(crate) fn join_task<T>(task: JoinHandle<T>) -> T {
    RUNTIME.block_on(task).unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

pub(crate) fn list_objects(objects: &dyn ObjectStore, prefix: &str) -> Result<Vec<ObjectMeta>> {
    Ok(if_found(RUNTIME.block_on(objects.list(Some(&prefix.into())).try_collect()))?
        .unwrap_or_default())
}

pub(crate) fn if_found<T>(result: object_store::Result<T>) -> Result<Option<T>> {
    match result {
        Err(object_store::Error::NotFound { .. }) => Ok(None),
        other => Ok(Some(other?)),
    }
}
