//! Workers as Slurm jobs.

mod commands;
mod job;
mod options;
mod pool;
mod run;
mod tracker;

pub use run::{SlurmArguments, SlurmRun};
