//! Asynchronous requests for single artifacts, which differ between a directory and a bucket.
//!
//! A bucket's requests are slow and its objects are checksummed by the service, so reads are cached
//! and presence is taken for integrity. A directory's are the opposite.

use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use object_store::path::Path as ObjectPath;
use object_store::{ObjectStore, ObjectStoreExt, PutPayload};
use quick_cache::sync::{Cache, DefaultLifecycle};
use quick_cache::{OptionsBuilder, Weighter};

use crate::envelope;
use crate::error::Result;
use crate::key::Key;
use crate::namespace::Namespace;
use crate::runtime::if_found;

const CACHE_BYTES: u64 = 128 << 20;
/// Uploading a smaller artifact again costs no more than asking whether a bucket has it.
const MIN_BYTES_TO_PROBE: usize = 256 << 10;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum WriteMode {
    /// The key is the content's hash, so an existing artifact is equal.
    Idempotent,
    /// An existing artifact may differ by rounding, and others may already depend on it.
    KeepExisting,
    Replace,
}

#[derive(Clone)]
struct ByteCount;

impl Weighter<Key, Bytes> for ByteCount {
    fn weight(&self, _: &Key, content: &Bytes) -> u64 {
        (size_of::<(Key, Bytes)>() + content.len()) as u64
    }
}

pub(crate) struct Backend {
    pub objects: Arc<dyn ObjectStore>,
    /// Of a store on a file system.
    pub directory: Option<PathBuf>,
    cache: Option<Cache<Key, Bytes, ByteCount>>,
}

impl Backend {
    pub fn for_directory(objects: Arc<dyn ObjectStore>, directory: Option<PathBuf>) -> Self {
        Self { objects, directory, cache: None }
    }

    pub fn for_bucket(objects: Arc<dyn ObjectStore>) -> Self {
        // One shard, since no artifact can be larger than its shard.
        let options = OptionsBuilder::new()
            .shards(1)
            .estimated_items_capacity(4096)
            .weight_capacity(CACHE_BYTES)
            .build();
        let options = options.expect("both capacities are set");
        let cache = Cache::with_options(
            options,
            ByteCount,
            Default::default(),
            DefaultLifecycle::default(),
        );
        Self { objects, directory: None, cache: Some(cache) }
    }

    fn is_bucket(&self) -> bool {
        self.cache.is_some()
    }

    pub async fn contains(&self, namespace: Namespace, key: Key) -> Result<bool> {
        Ok(if_found(self.objects.head(&namespace.get_path(key)).await)?.is_some())
    }

    pub async fn is_intact(&self, namespace: Namespace, key: Key) -> Result<bool> {
        match self.is_bucket() {
            true => self.contains(namespace, key).await,
            false => Ok(self.read(namespace, key).await?.is_some()),
        }
    }

    /// A damaged artifact is removed, so that a plan that verifies its stages finds it missing.
    pub async fn read(&self, namespace: Namespace, key: Key) -> Result<Option<Bytes>> {
        if let Some(content) = self.cache.as_ref().and_then(|cache| cache.get(&key)) {
            return Ok(Some(content));
        }
        let path = namespace.get_path(key);
        let Some(sealed) = self.read_object(&path).await? else { return Ok(None) };
        let content = run_blocking(move || envelope::open(sealed)).await;
        match &content {
            Some(content) => self.insert_into_cache(key, content),
            None => self.delete_object(&path).await?,
        }
        Ok(content)
    }

    // Not `PutMode::Create`, which needs hard links that some file systems lack. A plain put is
    // atomic too.
    pub async fn write(
        &self,
        namespace: Namespace,
        key: Key,
        content: Bytes,
        mode: WriteMode,
    ) -> Result<()> {
        let is_probed = match mode {
            WriteMode::Idempotent => !self.is_bucket() || content.len() >= MIN_BYTES_TO_PROBE,
            WriteMode::KeepExisting => true,
            WriteMode::Replace => false,
        };
        if is_probed && self.is_intact(namespace, key).await? {
            return Ok(());
        }
        let hashed = content.clone();
        let header = run_blocking(move || envelope::create_header(&hashed)).await;
        self.objects
            .put(&namespace.get_path(key), PutPayload::from_iter([header, content.clone()]))
            .await?;
        self.insert_into_cache(key, &content);
        Ok(())
    }

    pub async fn read_object(&self, path: &ObjectPath) -> Result<Option<Bytes>> {
        if_found(async { self.objects.get(path).await?.bytes().await }.await)
    }

    pub async fn delete_object(&self, path: &ObjectPath) -> Result<()> {
        if_found(self.objects.delete(path).await).map(drop)
    }

    fn insert_into_cache(&self, key: Key, content: &Bytes) {
        self.cache.iter().for_each(|cache| cache.insert(key, content.clone()));
    }
}

/// Checksums of megabytes would hold up every other request on the runtime's one thread.
async fn run_blocking<T: Send + 'static>(job: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(job).await.expect("a checksum does not panic")
}
