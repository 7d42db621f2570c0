//! The asynchronous runtime of a command.

use anyhow::Result;

/// Runs the part of a command that talks gRPC. Calls to the store block, so they stay outside.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(work);
    // Tasks that are still running are of no use to anyone now.
    runtime.shutdown_background();
    outcome
}
