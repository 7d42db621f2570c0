//! The coordinator's side of a planning process.

use std::io::{self, BufReader};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::Arc;

use parking_lot::Mutex;

use super::protocol::{PlanRequest, PlannerMessage, read_message, write_message};

/// The arguments with which this program, started again, calls [`super::serve_plans`].
#[derive(Clone)]
pub struct PlannerCommand(pub Vec<String>);

pub(crate) struct PlannerProcess {
    handle: PlannerHandle,
    requests: ChildStdin,
    messages: BufReader<ChildStdout>,
}

/// Ends a process while another thread waits for its messages.
#[derive(Clone)]
pub(crate) struct PlannerHandle(Arc<Mutex<Child>>);

impl PlannerHandle {
    pub fn kill(&self) {
        // It may have ended already.
        let _ = self.0.lock().kill();
    }
}

impl PlannerProcess {
    pub fn spawn(command: &PlannerCommand) -> io::Result<Self> {
        let mut child = create_own_command()?
            .args(&command.0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        Ok(Self {
            requests: child.stdin.take().expect("it is piped"),
            messages: BufReader::new(child.stdout.take().expect("it is piped")),
            handle: PlannerHandle(Arc::new(Mutex::new(child))),
        })
    }

    pub fn get_handle(&self) -> PlannerHandle {
        self.handle.clone()
    }

    pub fn send_request(&mut self, request: PlanRequest) -> io::Result<()> {
        write_message(&mut self.requests, &request)
    }

    pub fn receive_message(&mut self) -> io::Result<PlannerMessage> {
        read_message(&mut self.messages)
    }

    /// Ends the process if it still runs, and describes its exit status.
    pub fn reap(&self) -> String {
        self.handle.kill();
        self.handle
            .0
            .lock()
            .wait()
            .map_or_else(|error| error.to_string(), |status| status.to_string())
    }
}

impl Drop for PlannerProcess {
    fn drop(&mut self) {
        self.reap();
    }
}

/// `/proc/self/exe` stays this version even if an upgrade replaces the file during a long job.
#[cfg(target_os = "linux")]
fn create_own_command() -> io::Result<Command> {
    use std::os::unix::process::CommandExt;
    let mut command = Command::new("/proc/self/exe");
    command.arg0(std::env::current_exe()?);
    Ok(command)
}

#[cfg(not(target_os = "linux"))]
fn create_own_command() -> io::Result<Command> {
    std::env::current_exe().map(Command::new)
}
