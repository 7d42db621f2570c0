//! The requests that a study makes of a bucket, which decide its time on a distant one.

use itertools::Itertools;

use crate::cluster::both_studies;
use crate::proxy::StoreProxy;
use crate::servers::{test_server, use_s3};

/// A task probes and writes its output, and reads or writes a few more artifacts.
const MAX_REQUESTS_PER_TASK: usize = 8;
/// Its completion record, the job's record and the list of what the job uses.
const MAX_REQUESTS_PER_STAGE: usize = 12;
/// Each result is written and fetched.
const MAX_REQUESTS_PER_FILE: usize = 3;

#[test]
#[ignore = "needs an S3 server"]
fn requests_are_bounded_by_the_tasks_and_no_artifact_is_read_repeatedly() {
    for mut environment in both_studies() {
        let (proxy, address) = StoreProxy::start(test_server("S3"));
        let store = use_s3(&mut environment, &address);
        let ran = environment.lacuna(&["run", "sweep.toml", "--store", &store, "--out", "out"]);
        let stage_lines = ran.stderr.lines().filter(|line| line.contains(" computed, "));
        let task_counts = stage_lines.map(|line| ran.tasks(line).0).collect_vec();
        let max_count = MAX_REQUESTS_PER_TASK * task_counts.iter().sum::<usize>()
            + MAX_REQUESTS_PER_STAGE * task_counts.len()
            + MAX_REQUESTS_PER_FILE * environment.files("out").len();
        let requests = proxy.requests.lock();
        println!("{} requests of {max_count} for the tasks {task_counts:?}", requests.len());
        assert!(requests.len() <= max_count, "{} requests, over {max_count}", requests.len());
        let reads = requests
            .iter()
            .filter(|request| request.starts_with("GET") && request.contains("/artifacts/"));
        let (read_count, distinct_count) = (reads.clone().count(), reads.unique().count());
        // The process that plans and the one that works each have a cache.
        assert!(
            read_count <= 2 * distinct_count,
            "{read_count} reads of {distinct_count} artifacts"
        );
    }
}
