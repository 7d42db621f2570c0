//! Reading and writing artifacts. Every call on many keys makes its requests concurrently.

use std::collections::{HashSet, VecDeque};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::backend::WriteMode;
use crate::codec::{decode, encode};
use crate::error::{Error, Result};
use crate::key::{Key, Stored, collect_decoded_keys};
use crate::namespace::Namespace;
use crate::runtime::{MAX_CONCURRENT_REQUESTS, RUNTIME, join_task};
use crate::store::Store;

impl Store {
    /// Stores a value under the hash of its content.
    pub fn add<T: Serialize>(&self, value: &T) -> Result<Stored<T>> {
        self.add_bytes(encode(value).into()).map(Stored::at)
    }

    /// Stores a value under a key that was derived from its inputs, unless one is there already.
    pub fn put<T: Serialize>(&self, target: Stored<T>, value: &T) -> Result<()> {
        self.write(target.key(), encode(value).into(), WriteMode::KeepExisting)
    }

    /// Like [`Store::put`], for a value that holds keys: it is stored after every earlier write, and
    /// replaces an existing value, whose artifacts may be lost.
    pub fn put_manifest<T: Serialize>(&self, target: Stored<T>, value: &T) -> Result<()> {
        self.flush()?;
        self.without_write_queue().write(target.key(), encode(value).into(), WriteMode::Replace)
    }

    pub fn get<T: DeserializeOwned>(&self, source: Stored<T>) -> Result<T> {
        self.decode_traced(source.key(), &self.get_bytes(source.key())?)
    }

    /// For small values, which are all held at once.
    pub fn get_many<T: DeserializeOwned>(
        &self,
        sources: impl IntoIterator<Item = Stored<T>>,
    ) -> Result<Vec<T>> {
        self.stream(sources, MAX_CONCURRENT_REQUESTS).collect()
    }

    /// The values in order, with up to `read_ahead` requested before they are needed.
    pub fn stream<T: DeserializeOwned>(
        &self,
        sources: impl IntoIterator<Item = Stored<T>>,
        read_ahead: usize,
    ) -> impl Iterator<Item = Result<T>> {
        self.read_concurrently(sources.into_iter().map(Stored::key), read_ahead)
            .map(|(key, content)| self.decode_traced(key, &self.require_content(key, content?)?))
    }

    /// Like [`Store::get`], for a value that may not have been computed yet.
    pub fn find<T: DeserializeOwned>(&self, source: Stored<T>) -> Result<Option<T>> {
        let content = self.read_primary(source.key())?;
        content.map(|content| self.decode_traced(source.key(), &content)).transpose()
    }

    pub fn get_or_compute<T: Serialize + DeserializeOwned, E: From<Error>>(
        &self,
        inputs: &impl Serialize,
        compute: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let target = Stored::at(Key::derive_from_inputs(inputs));
        if let Some(value) = self.find(target)? {
            return Ok(value);
        }
        let value = compute()?;
        self.put(target, &value)?;
        Ok(value)
    }

    /// Those of `keys` that the store lacks, in order.
    pub fn find_missing(&self, keys: impl IntoIterator<Item = Key>) -> Result<Vec<Key>> {
        self.filter_keys(keys, async |key| self.backend.contains(Namespace::Primary, key).await)
    }

    /// Like [`Store::find_missing`], but a directory's artifacts are also checked for damage.
    pub fn find_unreadable(&self, keys: impl IntoIterator<Item = Key>) -> Result<Vec<Key>> {
        self.filter_keys(keys, async |key| self.backend.is_intact(Namespace::Primary, key).await)
    }

    /// Those of `sources` that are missing, or that hold the key of an artifact that is.
    pub fn find_incomplete<T: DeserializeOwned>(
        &self,
        sources: impl IntoIterator<Item = Stored<T>>,
    ) -> Result<Vec<Key>> {
        let mut references = Vec::new();
        for (key, content) in
            self.read_concurrently(sources.into_iter().map(Stored::key), MAX_CONCURRENT_REQUESTS)
        {
            let inner_keys = match content? {
                Some(content) => {
                    let (value, inner_keys) = collect_decoded_keys(|| decode::<T>(key, &content));
                    value.map(|_| inner_keys)?
                }
                None => vec![key],
            };
            references.push((key, inner_keys));
        }
        let missing =
            self.find_missing(references.iter().flat_map(|(_, inner_keys)| inner_keys).copied())?;
        let missing = HashSet::<Key>::from_iter(missing);
        references.retain(|(_, inner_keys)| inner_keys.iter().any(|key| missing.contains(key)));
        Ok(references.into_iter().map(|(key, _)| key).collect())
    }

    /// Waits for the writes of a store that has a write queue, and reports their errors.
    pub fn flush(&self) -> Result<()> {
        self.write_queue.as_ref().map_or(Ok(()), |queue| queue.lock().flush())
    }

    /// The encoded value, for a migration that must try several types.
    pub fn get_bytes(&self, key: Key) -> Result<Bytes> {
        self.require_content(key, self.read_primary(key)?)
    }

    pub(crate) fn add_bytes(&self, content: Bytes) -> Result<Key> {
        let key = Key::of_content(&content);
        self.write(key, content, WriteMode::Idempotent).map(|()| key)
    }

    pub(crate) fn stream_bytes(
        &self,
        keys: impl Iterator<Item = Key>,
        read_ahead: usize,
    ) -> impl Iterator<Item = Result<Bytes>> {
        self.read_concurrently(keys, read_ahead)
            .map(|(key, content)| self.require_content(key, content?))
    }

    fn write(&self, key: Key, content: Bytes, mode: WriteMode) -> Result<()> {
        self.mark_used([key]);
        let byte_count = content.len();
        let backend = self.backend.clone();
        let namespaces =
            if self.keeps_replicas { &Namespace::ALL[..] } else { &[Namespace::Primary] };
        let write = async move {
            let writes = namespaces
                .iter()
                .map(|&namespace| backend.write(namespace, key, content.clone(), mode));
            futures_util::future::try_join_all(writes).await.map(drop)
        };
        match &self.write_queue {
            Some(queue) => queue.lock().push(key, byte_count, write),
            None => RUNTIME.block_on(write),
        }
    }

    fn read_primary(&self, key: Key) -> Result<Option<Bytes>> {
        self.prepare_read(key)?;
        RUNTIME.block_on(self.backend.read(Namespace::Primary, key))
    }

    fn read_concurrently(
        &self,
        mut keys: impl Iterator<Item = Key>,
        read_ahead: usize,
    ) -> impl Iterator<Item = (Key, Result<Option<Bytes>>)> {
        let mut reads = VecDeque::new();
        std::iter::from_fn(move || {
            for key in keys.by_ref().take(read_ahead + 1 - reads.len()) {
                let backend = self.backend.clone();
                let read = async move { backend.read(Namespace::Primary, key).await };
                reads.push_back((key, self.prepare_read(key).map(|()| RUNTIME.spawn(read))));
            }
            reads.pop_front().map(|(key, read)| (key, read.and_then(join_task)))
        })
    }

    fn prepare_read(&self, key: Key) -> Result<()> {
        self.mark_used([key]);
        match &self.write_queue {
            Some(queue) if queue.lock().is_pending(key) => self.flush(),
            _ => Ok(()),
        }
    }

    /// Restores a missing artifact from its replica, if it has one.
    fn require_content(&self, key: Key, content: Option<Bytes>) -> Result<Bytes> {
        let restore = async {
            let replica = self
                .backend
                .read(Namespace::Replica, key)
                .await?
                .ok_or(Error::MissingArtifact(key))?;
            self.backend
                .write(Namespace::Primary, key, replica.clone(), WriteMode::Replace)
                .await?;
            Ok(replica)
        };
        content.map_or_else(|| RUNTIME.block_on(restore), Ok)
    }

    /// The keys for which `is_present` does not hold.
    fn filter_keys(
        &self,
        keys: impl IntoIterator<Item = Key>,
        is_present: impl AsyncFn(Key) -> Result<bool>,
    ) -> Result<Vec<Key>> {
        let keys = Vec::from_iter(keys);
        self.mark_used(keys.iter().copied());
        self.flush()?;
        let check = async |key| Ok::<_, Error>((!is_present(key).await?).then_some(key));
        let results = stream::iter(keys).map(check).buffered(MAX_CONCURRENT_REQUESTS);
        Ok(RUNTIME.block_on(results.try_collect::<Vec<_>>())?.into_iter().flatten().collect())
    }

    fn decode_traced<T: DeserializeOwned>(&self, key: Key, content: &[u8]) -> Result<T> {
        let (value, inner_keys) = collect_decoded_keys(|| decode(key, content));
        self.mark_used(inner_keys);
        value
    }
}
