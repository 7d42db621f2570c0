//! Progress reports for downloads.

use std::time::Duration;

/// Receives the progress of each copy of a large file.
pub trait Downloads: Send + Sync {
    fn started(&self, verb: &str, what: &str, bytes: u64);
    fn reached(&self, bytes: u64);
    fn finished(&self);
    fn report_retry(&self, cause: &str, delay: Duration);
}

pub struct Silent;

impl Downloads for Silent {
    fn started(&self, _: &str, _: &str, _: u64) {}
    fn reached(&self, _: u64) {}
    fn finished(&self) {}
    fn report_retry(&self, _: &str, _: Duration) {}
}
