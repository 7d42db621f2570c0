//! Calls of `sbatch`, `squeue` and `scancel`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use itertools::Itertools;
use tokio::process::Command;

use super::job::{QUEUE_FORMAT, SlurmJobId, SlurmJobState, parse_queue};
use super::options::SbatchOptions;

/// Slurm's own `MessageTimeout` is at most 100 s.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(120);
/// Parts of the messages, in lower case, that mean a busy or restarting controller.
const TRANSIENT_MESSAGES: [&str; 8] = [
    "timed out",
    "unable to contact slurm controller",
    "temporarily",
    "zero bytes were transmitted",
    "connection refused",
    "connection reset",
    "transport endpoint is not connected",
    "standby mode",
];

#[derive(Debug)]
pub struct CommandError {
    message: String,
    /// A retry may succeed, and the request may have taken effect all the same.
    pub is_transient: bool,
}

impl fmt::Display for CommandError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.message.fmt(formatter)
    }
}

pub type JobStates = BTreeMap<SlurmJobId, SlurmJobState>;

/// What all the worker jobs of a run have in common.
pub struct JobTemplate {
    pub options: SbatchOptions,
    /// By this name a run finds the jobs that a killed run of the same sweep left.
    pub name: String,
    pub log_directory: PathBuf,
    pub shell_command: String,
}

impl JobTemplate {
    pub fn submit_job(&self) -> impl Future<Output = Result<SlurmJobId, CommandError>> + use<> {
        let directory = self.log_directory.to_string_lossy().replace('%', "%%");
        let mut command = Command::new("sbatch");
        command.env_remove("SBATCH_WAIT");
        command.arg("--output").arg(Path::new(&directory).join("worker-%j.log"));
        command.args(&self.options.arguments);
        command.args(["--parsable", "--job-name", &self.name, "--wrap", &self.shell_command]);
        async move {
            let output = run_command(&mut command).await?;
            SlurmJobId::parse_submission(&output).ok_or_else(|| CommandError {
                message: format!("sbatch printed no job ID: {:?}", output.trim()),
                is_transient: true,
            })
        }
    }

    pub fn get_log_path(&self, id: &SlurmJobId) -> PathBuf {
        self.log_directory.join(format!("worker-{id}.log"))
    }

    /// This user's jobs that have the template's name and have not ended.
    pub async fn find_jobs(&self) -> Result<JobStates, CommandError> {
        let mut states = JobStates::new();
        // A line of `squeue --clusters=all` does not say which cluster its ID belongs to.
        for cluster in self.get_clusters().into_iter().filter(|&cluster| cluster != Some("all")) {
            states.extend(list_jobs(cluster, &["--me", "--name", &self.name]).await?);
        }
        states.retain(|_, state| !state.has_ended());
        Ok(states)
    }

    /// Reaches the jobs whose IDs `sbatch` did not print.
    pub async fn cancel_by_name(&self) -> Result<(), CommandError> {
        let mut result = Ok(());
        for cluster in self.get_clusters() {
            let mut command = build_command("scancel", cluster);
            result = result
                .and(run_command(command.args(["--me", "--name", &self.name])).await.map(drop));
        }
        result
    }

    fn get_clusters(&self) -> Vec<Option<&str>> {
        self.options.get_clusters().map(Some).pad_using(1, |_| None).collect()
    }
}

/// Omits the jobs that the controller no longer knows.
pub async fn query_jobs(ids: &BTreeSet<SlurmJobId>) -> Result<JobStates, CommandError> {
    let mut states = JobStates::new();
    for (cluster, numbers) in group_by_cluster(ids) {
        match list_jobs(cluster, &["--jobs", &numbers.join(",")]).await {
            Ok(listed) => states.extend(listed),
            // squeue fails, rather than print nothing, when it is asked for one job that is purged.
            Err(error) if error.message.contains("Invalid job id") => {}
            Err(error) => return Err(error),
        }
    }
    Ok(states)
}

pub async fn cancel_jobs(ids: &BTreeSet<SlurmJobId>) -> Result<(), CommandError> {
    let mut result = Ok(());
    for (cluster, numbers) in group_by_cluster(ids) {
        let mut command = build_command("scancel", cluster);
        // With --quiet, a job that has just ended is no error.
        result = result.and(run_command(command.arg("--quiet").args(numbers)).await.map(drop));
    }
    result
}

fn group_by_cluster(
    ids: &BTreeSet<SlurmJobId>,
) -> impl Iterator<Item = (Option<&str>, Vec<String>)> {
    ids.iter().map(|id| (id.cluster.as_deref(), id.to_string())).into_group_map().into_iter()
}

async fn list_jobs(cluster: Option<&str>, filter: &[&str]) -> Result<JobStates, CommandError> {
    let mut command = build_command("squeue", cluster);
    // --all includes hidden partitions.
    command.args(["--noheader", "--all", "--states=all", "--format", QUEUE_FORMAT]).args(filter);
    Ok(parse_queue(&run_command(&mut command).await?, cluster))
}

/// Without the user's `SQUEUE_*` and `SCANCEL_*` variables, which would filter out our jobs.
fn build_command(program: &str, cluster: Option<&str>) -> Command {
    let mut command = Command::new(program);
    let prefix = format!("{}_", program.to_uppercase());
    for (name, _) in std::env::vars_os() {
        if name.to_string_lossy().starts_with(&prefix) {
            command.env_remove(name);
        }
    }
    command.args(cluster.map(|cluster| format!("--clusters={cluster}")));
    command
}

/// Returns the command's standard output.
async fn run_command(command: &mut Command) -> Result<String, CommandError> {
    let program = command.as_std().get_program().to_string_lossy().into_owned();
    let arguments =
        command.as_std().get_args().map(|argument| argument.to_string_lossy()).join(" ");
    tracing::debug!(heading = "slurm", "{program} {arguments}");
    // The terminal's Ctrl-C or hang-up must not kill an sbatch before it prints the ID, or an scancel.
    #[cfg(unix)]
    command.process_group(0);
    let output = command.stdin(Stdio::null()).kill_on_drop(true).output();
    let message = match tokio::time::timeout(COMMAND_TIMEOUT, output).await {
        Ok(Ok(output)) if output.status.success() => {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        Ok(Ok(output)) => [output.stderr, output.stdout]
            .iter()
            .map(|bytes| String::from_utf8_lossy(bytes).trim().to_owned())
            .find(|text| !text.is_empty())
            .unwrap_or_else(|| format!("{program} ended with {}", output.status)),
        Ok(Err(cause)) => format!(
            "cannot run {program}: {cause}\nUse --slurm on a machine that can submit Slurm jobs."
        ),
        Err(_) => format!("{program} timed out after {} s", COMMAND_TIMEOUT.as_secs()),
    };
    let lowercase = message.to_lowercase();
    let is_transient = TRANSIENT_MESSAGES.iter().any(|part| lowercase.contains(part));
    Err(CommandError { message, is_transient })
}
