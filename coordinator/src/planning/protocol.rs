//! The messages on a planning process's standard input and output: postcard, after its length.

use std::io::{self, Read, Write};

use lacuna_store::{Key, Stored};
use lacuna_study::StageCheck;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::scheduler::Plan;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct PlanRequest {
    pub job: Key,
    pub job_format: u32,
    pub stage_check: StageCheck,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum PlannerMessage {
    StageReached {
        stage: String,
        task_count: usize,
        stored_count: usize,
    },
    StageAdvanced {
        stage: String,
        fraction: f64,
    },
    /// The last message for a request. `used_keys` lists what a cleanup must keep.
    Planned {
        plan: Plan,
        used_keys: Option<Stored<Vec<Key>>>,
    },
}

pub(super) fn write_message(output: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let content = postcard::to_vec(message).map_err(io::Error::other)?;
    output.write_all(&(content.len() as u64).to_le_bytes())?;
    output.write_all(&content)?;
    output.flush()
}

pub(super) fn read_message<T: DeserializeOwned>(input: &mut impl Read) -> io::Result<T> {
    let mut length = [0; size_of::<u64>()];
    input.read_exact(&mut length)?;
    let mut content = Vec::new();
    input.take(u64::from_le_bytes(length)).read_to_end(&mut content)?;
    postcard::from_bytes_exact(&content).map_err(io::Error::other)
}
