//! The identifiers and the time that all parts of the scheduler use.

use std::time::Duration;

use lacuna_store::Key;

/// The time since 1970, by a clock that never steps back.
pub type Time = Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct JobId(pub Key);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WorkerId(pub u64);
