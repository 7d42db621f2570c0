//! The final stage: the stages' outputs as tables, a report and a summary.

pub mod collect;
mod findings;
mod report;
mod summary;
mod tables;
