//! From a sweep file and the user's corpora to a job.

mod corpora;
mod describe;
mod footprint;
pub mod prepare;
mod skipping;
mod sources;
mod sweep;
mod validation;
