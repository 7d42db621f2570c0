//! The commands, by what they act on.

pub mod cluster;
pub mod embed;
pub mod import;
pub mod jobs;
pub mod plan;
pub mod run;
pub mod start;
pub mod store;
