//! From a sweep file and the files that it names to a stored job.

mod extra_pairs;
mod footprint;
mod lists;
mod models;
pub mod prepare;
pub mod review;
mod sweep;
mod validation;
