//! What a store holds: its artifacts, and the named records that say which of them are needed.

use std::time::SystemTime;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::ObjectMeta;
use object_store::ObjectStoreExt;
use object_store::path::Path as ObjectPath;

use crate::error::Result;
use crate::key::Key;
use crate::lease::{self, Lease};
use crate::namespace::Namespace;
use crate::runtime::{MAX_CONCURRENT_REQUESTS, RUNTIME, if_found, list_objects};
use crate::store::{MARKER, Store};
use crate::temporary_files::{self, TemporaryFile};

const RECORDS: &str = "jobs";
const DELETE_BATCH_SIZE: usize = 256;

pub struct Listed {
    pub key: Key,
    pub bytes: u64,
    pub written: SystemTime,
    path: ObjectPath,
}

impl Store {
    /// Replicas are listed too, under the same keys.
    pub fn artifacts(&self) -> Result<Vec<Listed>> {
        let listed = |object: ObjectMeta| {
            let key = object
                .location
                .parts()
                .skip(1)
                .map(|part| part.as_ref().to_owned())
                .collect::<String>()
                .parse()
                .ok()?;
            Some(Listed {
                key,
                bytes: object.size,
                written: object.last_modified.into(),
                path: object.location,
            })
        };
        Ok(self
            .list(Namespace::Primary.get_prefix())?
            .into_iter()
            .chain(self.list(Namespace::Replica.get_prefix())?)
            .filter_map(listed)
            .collect())
    }

    /// The partial files, last modified before `cutoff`, of writes that never completed. A bucket
    /// has none, since each object is one request.
    pub fn list_temporary_files(&self, cutoff: SystemTime) -> Result<Vec<TemporaryFile>> {
        let Some(root) = self.get_directory() else { return Ok(Vec::new()) };
        let mut files = temporary_files::list(&root.join(lease::PREFIX), 0, |_| true)?;
        // Processes write leases even during a cleanup.
        files.retain(|file| {
            file.modified.elapsed().is_ok_and(|age| age > lease::Timing::DEFAULT.expiry)
        });
        files.extend(temporary_files::list(root, 0, |name| name == MARKER)?);
        files
            .extend(temporary_files::list(&root.join(RECORDS), 0, |name| name.ends_with(".json"))?);
        for namespace in Namespace::ALL {
            let is_key = |name: &str| format!("00{name}").parse::<Key>().is_ok();
            files.extend(temporary_files::list(&root.join(namespace.get_prefix()), 1, is_key)?);
        }
        files.retain(|file| file.modified <= cutoff);
        Ok(files)
    }

    /// Removes `artifacts` under an exclusive `lease`, with one request for many where possible.
    pub fn discard(&self, artifacts: &[Listed], lease: &Lease) -> Result<()> {
        for batch in artifacts.chunks(DELETE_BATCH_SIZE) {
            lease.check_is_valid()?;
            let paths: Vec<_> = batch.iter().map(|artifact| Ok(artifact.path.clone())).collect();
            let results = self.backend.objects.delete_stream(stream::iter(paths).boxed());
            RUNTIME.block_on(results.map(if_found).try_collect::<Vec<_>>())?;
        }
        Ok(())
    }

    /// Unlike an artifact, a record is replaced when it changes.
    pub fn put_record(&self, name: &str, content: Vec<u8>) -> Result<()> {
        Ok(RUNTIME
            .block_on(self.backend.objects.put(&record_path(name), content.into()))
            .map(drop)?)
    }

    pub fn remove_record(&self, name: &str) -> Result<()> {
        RUNTIME.block_on(self.backend.delete_object(&record_path(name)))
    }

    /// Each with its path in the store.
    pub fn records(&self) -> Result<Vec<(String, Bytes)>> {
        let objects = self
            .list(RECORDS)?
            .into_iter()
            .filter(|object| object.location.extension() == Some("json"));
        let read = async |object: ObjectMeta| -> Result<_> {
            let content = self.backend.read_object(&object.location).await?;
            Ok(content.map(|content| (object.location.to_string(), content)))
        };
        let records = stream::iter(objects).map(read).buffered(MAX_CONCURRENT_REQUESTS);
        Ok(RUNTIME.block_on(records.try_collect::<Vec<_>>())?.into_iter().flatten().collect())
    }

    fn list(&self, prefix: &str) -> Result<Vec<ObjectMeta>> {
        list_objects(&*self.backend.objects, prefix)
    }
}

fn record_path(name: &str) -> ObjectPath {
    ObjectPath::from_iter([RECORDS, &format!("{name}.json")])
}
