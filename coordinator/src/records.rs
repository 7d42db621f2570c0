//! Each job's record in the store, from which a new coordinator resumes it, and which says what
//! cleaning up must keep.

use std::collections::HashSet;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use lacuna_store::{FORMAT_VERSION, Key, Listed, Store, Stored};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::scheduler::{History, JobState, Time};

/// The clocks of the coordinator and the store may differ by this much.
const CLOCK_SKEW: Duration = Duration::from_secs(600);

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    format: u32,
    pub name: String,
    pub job: Key,
    /// The format in which `job` was submitted. Its study migrates it whenever it is planned.
    pub job_format: u32,
    pub submitted: Time,
    /// The artifacts that were made of the user's files.
    pub inputs: Stored<Vec<Key>>,
    /// The artifacts that its latest plan used or asked for.
    pub reached: Option<Stored<Vec<Key>>>,
    pub history: History,
}

#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    #[error(transparent)]
    Store(#[from] lacuna_store::Error),
    #[error(
        "{0} in the store is damaged, or is a later Lacuna's\nUpgrade Lacuna, or remove that file and submit its sweep again."
    )]
    Unreadable(String),
    #[error("there is no job `{0}`\n`lacuna status` lists the jobs.")]
    NoSuchJob(String),
    #[error("several jobs' names begin with `{0}`\nGive more of the name.")]
    Ambiguous(String),
}

impl Record {
    /// The name is the sweep's, in characters that any file name can have, and the start of the key.
    pub fn new(sweep: &str, job: Key, inputs: Stored<Vec<Key>>, submitted: Time) -> Self {
        let plain: String = sweep
            .chars()
            .take(40)
            .map(|c| if c.is_ascii_alphanumeric() { c } else { '-' })
            .collect();
        let plain =
            Some(plain.trim_matches('-')).filter(|plain| !plain.is_empty()).unwrap_or("sweep");
        let name = format!("{plain}-{:.10}", job.to_string());
        Self {
            format: FORMAT_VERSION,
            name,
            job,
            job_format: FORMAT_VERSION,
            submitted,
            inputs,
            reached: None,
            history: History::default(),
        }
    }

    /// Every record, the oldest first, and apart from them the errors of those that cannot be read.
    pub fn read_all(store: &Store) -> Result<(Vec<Self>, Vec<RecordError>), RecordError> {
        let (mut records, mut unreadable) = (Vec::new(), Vec::new());
        for (path, content) in store.records()? {
            match Self::parse(&content) {
                Some(record) => records.push(record),
                None => unreadable.push(RecordError::Unreadable(path)),
            }
        }
        records.sort_by_key(|record| record.submitted);
        Ok((records, unreadable))
    }

    fn parse(content: &[u8]) -> Option<Self> {
        let mut fields: Map<String, Value> = serde_json::from_slice(content).ok()?;
        if *fields.get("format")? == 1 {
            fields.extend([("format".to_owned(), 2.into()), ("job_format".to_owned(), 1.into())]);
            fields
                .get_mut("history")?
                .as_object_mut()?
                .insert("plan_attempt_count".to_owned(), 0.into());
        }
        Self::deserialize(fields).ok().filter(|record| record.format == FORMAT_VERSION)
    }

    pub fn write(&self, store: &Store) -> lacuna_store::Result<()> {
        store.put_record(
            &self.name,
            serde_json::to_vec_pretty(self).expect("a record is plain data"),
        )
    }

    /// The one whose name is `name`, or begins with it.
    pub fn find<'a>(
        records: impl Iterator<Item = &'a Self>,
        name: &str,
    ) -> Result<&'a Self, RecordError> {
        let mut found = records.filter(|record| record.name.starts_with(name));
        match (found.next(), found.next()) {
            (Some(record), None) => Ok(record),
            (None, _) => Err(RecordError::NoSuchJob(name.to_owned())),
            _ => Err(RecordError::Ambiguous(name.to_owned())),
        }
    }
}

/// Divides the store's artifacts into those that a kept job may need, or that were written after
/// `cutoff`, and the rest.
pub fn partition_artifacts(
    store: &Store,
    kept: &[Record],
    cutoff: SystemTime,
) -> lacuna_store::Result<(Vec<Listed>, Vec<Listed>)> {
    let mut needed = HashSet::new();
    for list in kept.iter().flat_map(|record| [Some(record.inputs), record.reached]).flatten() {
        needed.insert(list.key());
        needed.extend(store.get(list)?);
    }
    // What a running job has stored since its last plan is in no list yet.
    let running = kept.iter().filter(|record| record.history.state == JobState::Running);
    let recent = running
        .map(|record| UNIX_EPOCH + record.submitted.saturating_sub(CLOCK_SKEW))
        .fold(cutoff, SystemTime::min);
    Ok(store
        .artifacts()?
        .into_iter()
        .partition(|artifact| needed.contains(&artifact.key) || artifact.written > recent))
}
