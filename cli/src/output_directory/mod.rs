//! Writing into a user's directory without losing anything that is there.

mod default_path;
mod directory;
mod file_system;
mod inputs;
mod lock;
mod paths;
mod plan;
#[cfg(test)]
mod property_tests;
mod results;
mod transaction;

pub use default_path::{SweepRun, check_default_is_writable};
pub use directory::{OutputDirectory, OutputFile, check_is_writable};
pub use inputs::Inputs;
pub use results::{PublishedResults, get_output_patterns, publish_results};
