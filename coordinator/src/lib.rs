//! Jobs, leases and retries as a state machine, and the tonic server around it.

mod driver;
pub mod health;
mod metrics;
pub mod planning;
pub mod records;
pub mod scheduler;
mod service;
mod wire;

pub use driver::Coordinator;
