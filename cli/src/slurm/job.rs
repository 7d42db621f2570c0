//! A Slurm job's identifier and state, as `sbatch` and `squeue` print them. A site's wrappers may
//! add lines of their own, so any line of another form is ignored.

use std::collections::BTreeMap;
use std::fmt;

/// The format of `squeue` that `parse_queue` reads.
pub const QUEUE_FORMAT: &str = "%i %T (%r)";

/// In every other state a job is running, or may yet run.
const FINAL_STATES: [&str; 10] = [
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "REVOKED",
    "TIMEOUT",
];

/// Reasons that waiting does not remove: <https://slurm.schedmd.com/job_reason_codes.html>.
const PERMANENT_REASONS: [&str; 12] = [
    "AccountNotAllowed",
    "BadConstraints",
    "DependencyNeverSatisfied",
    "InvalidAccount",
    "InvalidQOS",
    "JobHoldMaxRequeue",
    "MaxMemPerLimit",
    "PartitionConfig",
    "PartitionNodeLimit",
    "PartitionTimeLimit",
    "QOSNotAllowed",
    "ReservationDeleted",
];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SlurmJobId {
    /// `None` for the default cluster.
    pub cluster: Option<String>,
    pub number: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SlurmJobState {
    name: String,
    reason: Option<String>,
}

impl SlurmJobId {
    /// Reads `NUMBER[;CLUSTER]`, or the sentence that `sbatch` prints if a wrapper drops `--parsable`.
    pub fn parse_submission(output: &str) -> Option<Self> {
        let parse = |text: &str, separator: &str| {
            let (number, cluster) = text.split_once(separator).unzip();
            let number = number.unwrap_or(text).parse().ok()?;
            Some(Self { cluster: cluster.map(str::to_owned), number })
        };
        let lines = || output.lines().rev().map(str::trim);
        lines()
            .find_map(|line| parse(line.strip_prefix("Submitted batch job ")?, " on cluster "))
            .or_else(|| lines().find_map(|line| parse(line, ";")))
    }
}

impl fmt::Display for SlurmJobId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.number.fmt(formatter)
    }
}

impl SlurmJobState {
    pub fn has_ended(&self) -> bool {
        FINAL_STATES.contains(&self.name.as_str())
    }

    pub fn is_running(&self) -> bool {
        self.name == "RUNNING"
    }

    /// Why a pending job can never start. Limits on a user's or an account's total are not among
    /// these reasons, since they clear as other jobs end.
    pub fn get_permanent_reason(&self) -> Option<&str> {
        let reason = self.reason.as_deref().filter(|_| self.name == "PENDING")?;
        let is_maximum = reason.starts_with("QOSMax") || reason.starts_with("AssocMax");
        let is_permanent = PERMANENT_REASONS.contains(&reason)
            || (is_maximum && (reason.contains("PerJob") || reason.contains("PerNode")))
            || reason.starts_with("QOSMin")
            || reason.contains("not permitted to use this partition")
            || reason.ends_with("requeued held");
        is_permanent.then_some(reason)
    }
}

impl fmt::Display for SlurmJobState {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.reason {
            Some(reason) => write!(formatter, "{} ({reason})", self.name),
            None => self.name.fmt(formatter),
        }
    }
}

/// An array or a heterogeneous job has several lines, and has ended when all of them have.
pub fn parse_queue(output: &str, cluster: Option<&str>) -> BTreeMap<SlurmJobId, SlurmJobState> {
    let mut states = BTreeMap::new();
    for (number, state) in output.lines().filter_map(parse_queue_line) {
        let id = SlurmJobId { cluster: cluster.map(str::to_owned), number };
        if states.get(&id).is_none_or(SlurmJobState::has_ended) {
            states.insert(id, state);
        }
    }
    states
}

fn parse_queue_line(line: &str) -> Option<(u64, SlurmJobState)> {
    let (id, state) = line.trim().split_once(' ')?;
    let (name, reason) = state.strip_suffix(')')?.split_once(" (")?;
    let number = id.split(['_', '+']).next()?.parse().ok()?;
    let reason = (reason != "None").then(|| reason.to_owned());
    let is_state = name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    is_state.then(|| (number, SlurmJobState { name: name.to_owned(), reason }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_job_id_is_found_among_other_lines() {
        for (output, cluster) in [
            ("41\n", None),
            ("Charging project 7; 300 hours left\n41;other\nThank you.\n", Some("other")),
            ("Submitted batch job 41\n2027\n", None),
            ("Submitted batch job 41 on cluster other\n", Some("other")),
        ] {
            let expected = SlurmJobId { cluster: cluster.map(str::to_owned), number: 41 };
            assert_eq!(SlurmJobId::parse_submission(output), Some(expected), "{output}");
        }
        assert_eq!(SlurmJobId::parse_submission("3 jobs are queued\n"), None);
    }

    #[test]
    fn only_job_lines_are_read_from_the_queue() {
        let output = "CLUSTER: other\n2 nodes are down (maintenance)\n7 RUNNING (None)\n\
            8_1 FAILED (NonZeroExitCode)\n8_[2-3] PENDING (Resources)\n8_4 COMPLETED (None)\n";
        let jobs = parse_queue(output, None).into_iter().map(|(id, state)| format!("{id} {state}"));
        assert_eq!(Vec::from_iter(jobs), ["7 RUNNING", "8 PENDING (Resources)"]);
    }

    #[test]
    fn limits_on_one_job_are_permanent_and_limits_on_totals_are_not() {
        let is_permanent = |reason: &str| {
            let (_, state) = parse_queue_line(&format!("1 PENDING ({reason})")).unwrap();
            state.get_permanent_reason().is_some()
        };
        for reason in [
            "PartitionTimeLimit",
            "QOSMaxWallDurationPerJobLimit",
            "AssocMaxGRESPerNode",
            "QOSMinGRES",
            "launch failed requeued held",
        ] {
            assert!(is_permanent(reason), "{reason}");
        }
        for reason in [
            "None",
            "Priority",
            "PartitionDown",
            "QOSMaxJobsPerUserLimit",
            "QOSMaxGRESPerUser",
            "AssocMaxJobsLimit",
            "AssocGrpGRES",
            "ReqNodeNotAvail, Reserved for maintenance",
        ] {
            assert!(!is_permanent(reason), "{reason}");
        }
    }
}
