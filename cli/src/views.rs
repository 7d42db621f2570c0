//! A cluster's state as text and as JSON. The JSON's fields are documented, and only ever added to.

use std::fmt;
use std::time::{Duration, UNIX_EPOCH};

use indicatif::HumanDuration;
use lacuna_proto as proto;
use lacuna_proto::job_status::Ending;
use serde::Serialize;

use crate::progress::seconds_left;

#[derive(Serialize)]
pub struct Cluster {
    pub jobs: Vec<Job>,
    pub workers: Workers,
}

#[derive(Serialize)]
pub struct Job {
    pub name: String,
    pub state: &'static str,
    submitted: String,
    stages: Vec<Stage>,
    waiting: Option<String>,
    failures: u64,
    last_failure: Option<String>,
    error: Option<String>,
}

#[derive(Serialize)]
struct Stage {
    name: String,
    tasks: u64,
    reused: u64,
    computed: u64,
    share: f64,
    seconds: f64,
    tasks_per_second: Option<f64>,
    seconds_left: Option<f64>,
}

#[derive(Serialize)]
pub struct Workers(Vec<Worker>);

#[derive(Serialize)]
struct Worker {
    name: String,
    cores: u32,
    gpu: Option<String>,
    gpu_memory_bytes: Option<u64>,
    running: u64,
    stuck: u64,
    finished: u64,
    silent_seconds: f64,
}

#[derive(Serialize)]
pub struct Log(Vec<LogEntry>);

#[derive(Serialize)]
struct LogEntry {
    time: String,
    message: String,
}

fn timestamp(seconds: u64) -> String {
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_secs(seconds)).to_string()
}

impl From<proto::ClusterStatus> for Cluster {
    fn from(status: proto::ClusterStatus) -> Self {
        let worker = |status: proto::WorkerStatus| {
            let proto::WorkerResources { name, cores, gpu, .. } =
                status.resources.unwrap_or_default();
            let (gpu, gpu_memory_bytes) = gpu.map(|gpu| (gpu.name, gpu.memory_bytes)).unzip();
            let proto::WorkerStatus { running, stuck, finished, silent_seconds, .. } = status;
            Worker { name, cores, gpu, gpu_memory_bytes, running, stuck, finished, silent_seconds }
        };
        Self {
            jobs: status.jobs.into_iter().map(Job::from).collect(),
            workers: Workers(status.workers.into_iter().map(worker).collect()),
        }
    }
}

impl From<proto::JobStatus> for Job {
    fn from(status: proto::JobStatus) -> Self {
        let is_running = status.ending.is_none();
        let stage = |proto::StageStatus { name, tasks, reused, computed, share, seconds }| Stage {
            tasks_per_second: (computed > 0 && seconds > 0.0).then(|| computed as f64 / seconds),
            seconds_left: seconds_left(share, seconds).filter(|_| is_running && share < 1.0),
            name,
            tasks,
            reused,
            computed,
            share,
            seconds,
        };
        let (state, error) = match status.ending {
            None => ("running", None),
            Some(Ending::Results(_)) => ("finished", None),
            Some(Ending::Failure(message)) => ("failed", Some(message)),
            Some(Ending::Cancelled(_)) => ("cancelled", None),
        };
        let proto::JobStatus { name, waiting, failures, last_failure, .. } = status;
        Self {
            name,
            state,
            submitted: timestamp(status.submitted),
            stages: status.stages.into_iter().map(stage).collect(),
            waiting,
            failures,
            last_failure,
            error,
        }
    }
}

impl From<proto::Log> for Log {
    fn from(log: proto::Log) -> Self {
        Self(
            log.entries
                .into_iter()
                .map(|entry| LogEntry { time: timestamp(entry.time), message: entry.message })
                .collect(),
        )
    }
}

impl fmt::Display for Cluster {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Among many jobs, one that has finished needs no more than its heading.
        for job in &self.jobs {
            match job.state {
                "finished" if self.jobs.len() > 1 => {
                    writeln!(out, "{}  finished  submitted {}", job.name, job.submitted)?
                }
                _ => writeln!(out, "{job}")?,
            }
        }
        write!(
            out,
            "{}\n{:.12}",
            if self.jobs.is_empty() { "No jobs.\n" } else { "" },
            self.workers
        )
    }
}

impl fmt::Display for Job {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}  {}  submitted {}", self.name, self.state, self.submitted)?;
        for stage in &self.stages {
            let tasks = format!("{}/{}", stage.reused + stage.computed, stage.tasks);
            write!(
                out,
                "\n  {:<12} {:>3.0}%  {tasks:>9} tasks, {} reused",
                stage.name,
                (100.0 * stage.share).floor(),
                stage.reused
            )?;
            if let Some(rate) = stage.tasks_per_second {
                write!(out, ", {:.1} a minute", 60.0 * rate)?;
            }
            if let Some(left) = stage.seconds_left {
                write!(out, ", about {} left", HumanDuration(Duration::from_secs_f64(left)))?;
            }
        }
        let failures = self
            .last_failure
            .as_ref()
            .map(|latest| format!("{}, the latest: {latest}", self.failures));
        let notes = [("waiting", &self.waiting), ("failures", &failures), ("error", &self.error)];
        notes.into_iter().try_for_each(|(heading, note)| {
            note.iter()
                .try_for_each(|note| write!(out, "\n  {heading}: {}", note.replace('\n', "\n    ")))
        })
    }
}

/// A precision limits the number of lines.
impl fmt::Display for Workers {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = out.precision().unwrap_or(usize::MAX).min(self.0.len());
        write!(out, "Workers: {}", self.0.len())?;
        for worker in &self.0[..shown] {
            write!(out, "\n  {:<24} {:>3} cores", worker.name, worker.cores)?;
            if let Some((gpu, bytes)) = worker.gpu.as_ref().zip(worker.gpu_memory_bytes) {
                write!(out, ", {gpu} ({} GB)", bytes >> 30)?;
            }
            write!(out, ", {} running, {} finished", worker.running, worker.finished)?;
            if worker.stuck > 0 {
                write!(out, ", {} stuck", worker.stuck)?;
            }
            if worker.silent_seconds > 3.0 {
                write!(out, ", silent for {:.0} s", worker.silent_seconds)?;
            }
        }
        if shown < self.0.len() {
            write!(out, "\n  (`lacuna workers` lists the rest)")
        } else {
            Ok(())
        }
    }
}

impl fmt::Display for Log {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self
            .0
            .iter()
            .map(|entry| format!("{}  {}", entry.time, entry.message.replace('\n', " ")))
            .collect();
        out.write_str(&lines.join("\n"))
    }
}
