//! Memory limits: a job that exceeds one is refused by `check`, or ends alone.
#![cfg(target_os = "linux")]

use std::process::Command;

use crate::cluster::{assert_same_as_run, coordinator, submit, worker};
use crate::harness::{Process, Ran, files_under, wait_until};
use crate::lexify;

fn count_child_processes(parent: &Process) -> usize {
    let paths = std::fs::read_dir(format!("/proc/{}/task", parent.0.id())).unwrap();
    let lists =
        paths.filter_map(|entry| std::fs::read_to_string(entry.ok()?.path().join("children")).ok());
    lists.map(|pids| pids.split_whitespace().count()).sum()
}

#[test]
fn a_job_that_exhausts_memory_fails_alone() {
    let environment = lexify::study(&format!("folds = 3\n{}", lexify::SEEING));
    environment.run();
    // Each of the imputed table's 3,600 rows has the domain's name, so one group of rows takes 1.8 GB.
    let domain = format!("name = \"{}\"\nwords = [\"*\"]", "x".repeat(500_000));
    let sweep = environment.read("sweep.toml");
    environment.write("large.toml", format!("{}{domain}", sweep.split("name = ").next().unwrap()));

    let script = "ulimit -v 1500000 && exec \"$0\" coordinator --store store --access access.json";
    let mut command = Command::new("sh");
    command.args(["-c", script, env!("CARGO_BIN_EXE_lacuna")]).current_dir(environment.path(""));
    let mut coordinator = Process(
        command
            .env("RAYON_NUM_THREADS", "2")
            .env("MALLOC_ARENA_MAX", "1")
            .stderr(std::process::Stdio::null())
            .spawn()
            .unwrap(),
    );
    let _worker = worker(&environment);
    let large_job = environment.lacuna(&["submit", "large.toml", "--patience", "60s"]).stdout;
    let job = submit(&environment);
    let message = environment.failing(&["results", large_job.trim(), "--wait", "--out", "large"]);
    assert!(message.contains("lack of memory"), "{message:.2000}");
    assert_same_as_run(&environment, &job);
    assert_eq!(coordinator.0.try_wait().unwrap(), None);
}

#[test]
fn cancelling_a_job_ends_its_process_and_each_finished_stage_gets_a_record() {
    let environment = lexify::study("classifiers = []");
    let coordinator = coordinator(&environment, "store", &[]);
    let job = submit(&environment);
    wait_until("the job has a process", || {
        (count_child_processes(&coordinator) == 1).then_some(())
    });
    environment.lacuna(&["cancel", &job]);
    wait_until("the process has ended", || {
        (count_child_processes(&coordinator) == 0).then_some(())
    });

    let _worker = worker(&environment);
    environment.lacuna(&["retry", &job]);
    environment.lacuna(&["results", &job, "--wait", "--out", "out"]);
    // A completion record is an envelope with no content.
    let artifacts = files_under(&environment.path("store/artifacts"));
    assert_eq!(artifacts.iter().filter(|path| path.metadata().unwrap().len() == 40).count(), 2);
}

#[test]
fn check_predicts_each_studys_needs_and_refuses_what_exceeds_the_memory_limit() {
    for environment in crate::cluster::both_studies() {
        let description = environment.lacuna(&["check", "sweep.toml"]).stdout;
        assert!(
            description.contains("of memory at its peak")
                && description.contains("The largest table")
        );
    }
    // Each of 16 cores may hold a ridge's kernels, which take 100 MiB.
    let environment = lexify::study("");
    let mut command = Command::new("sh");
    command.args([
        "-c",
        "ulimit -v 1000000 && exec \"$0\" check sweep.toml",
        env!("CARGO_BIN_EXE_lacuna"),
    ]);
    command
        .current_dir(environment.path(""))
        .env("RAYON_NUM_THREADS", "16")
        .env("MALLOC_ARENA_MAX", "1");
    let message = Ran::expecting(1, command.output().unwrap()).stderr;
    assert!(message.contains("is the limit here") && message.contains("fewer cores"), "{message}");
}
