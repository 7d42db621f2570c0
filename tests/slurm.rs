//! `lacuna run --slurm` against shell scripts that stand in for a site's Slurm commands.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use crate::cluster::both_studies;
use crate::harness::{Process, Ran, TestEnvironment, files_under, wait_until};

const RUN_ARGUMENTS: [&str; 6] = ["run", "sweep.toml", "--out", "out", "--listen", "127.0.0.1:0"];

pub fn write_script(environment: &TestEnvironment, name: &str, body: &str) {
    environment.write(name, format!("#!/bin/sh\n{body}\n"));
    make_executable(environment, name);
}

fn make_executable(environment: &TestEnvironment, name: &str) {
    fs::set_permissions(environment.path(name), PermissionsExt::from_mode(0o755)).unwrap();
}

/// The case's stand-ins come first in `PATH`.
fn load_case(name: &str) -> TestEnvironment {
    let mut environment = TestEnvironment::from_case(name);
    for program in ["bin/sbatch", "bin/squeue", "bin/scancel"] {
        make_executable(&environment, program);
    }
    let search_path =
        format!("{}:{}", environment.path("bin").display(), std::env::var("PATH").unwrap());
    environment.variables.push(("PATH", search_path));
    environment
}

/// Stand-ins whose jobs start at once and are never refused.
fn load_working_site() -> TestEnvironment {
    let environment = load_case("slurm-other-cluster");
    environment.edit("bin/sbatch", "sleep 15", "sleep 0");
    environment
}

/// Stand-ins whose jobs never start. `squeue` gives `reason`, and `scancel` records its arguments.
fn load_queueing_site(reason: &str) -> TestEnvironment {
    let environment = load_working_site();
    write_script(&environment, "bin/sbatch", "echo 101");
    write_script(
        &environment,
        "bin/squeue",
        &format!("case $* in *--jobs*) echo '101 PENDING ({reason})'; esac"),
    );
    write_script(&environment, "bin/scancel", "echo \"$*\" >> cancelled");
    environment
}

/// Replaces the stand-in's fixed `delay` in the queue with a wait until `squeue` has listed a job.
fn start_jobs_once_listed(environment: &TestEnvironment, delay: &str) {
    environment.edit("bin/sbatch", delay, "until [ -e listed ]; do sleep 0.1; done");
    environment.edit("bin/squeue", "  if grep", "  touch listed; if grep");
}

fn build_run(environment: &TestEnvironment, arguments: &[&str]) -> Command {
    environment.command(&[&RUN_ARGUMENTS, arguments].concat())
}

fn count_submissions(environment: &TestEnvironment) -> usize {
    environment.read("state/calls").lines().count()
}

fn assert_no_job_is_left(environment: &TestEnvironment) {
    assert_eq!(files_under(&environment.path("state")), [environment.path("state/calls")]);
}

/// Returns standard error.
#[track_caller]
fn assert_run_completes(environment: &TestEnvironment, arguments: &[&str]) -> String {
    let ran = Ran::expecting(0, build_run(environment, arguments).output().unwrap());
    let [corpus] = environment.table("corpora").try_into().unwrap();
    assert_eq!([&corpus["utterances"], &corpus["words"]], ["12", "36"]);
    assert_no_job_is_left(environment);
    ran.stderr
}

fn assert_run_fails(environment: &TestEnvironment, arguments: &[&str], expected: &str) {
    let message = Ran::expecting(1, build_run(environment, arguments).output().unwrap()).stderr;
    let (_, error) = message.split_once("error: ").unwrap();
    assert!(error.contains(expected), "{message}");
}

fn wait_for_log(environment: &TestEnvironment, text: &str) {
    wait_until(text, || environment.read("log").contains(text).then_some(()));
}

#[test]
#[ignore = "needs a shell"]
fn a_submission_that_times_out_is_retried() {
    let environment = load_case("slurm-busy-controller");
    // The first worker must not finish the sweep before the retry.
    environment.edit("bin/sbatch", "sleep 2", "until [ -e $state/103.job ]; do sleep 0.1; done");
    let log = assert_run_completes(&environment, &["--slurm=--time=10", "--workers", "2"]);
    assert!(log.contains("Socket timed out") && log.contains("job 103 submitted"), "{log}");
}

#[test]
#[ignore = "needs a shell"]
fn a_job_that_a_timed_out_submission_created_is_adopted() {
    let environment = load_working_site();
    start_jobs_once_listed(&environment, "sleep 0");
    environment.edit("bin/sbatch", "echo \"$id;$cluster\"", "echo 'Socket timed out' >&2; exit 1");
    assert_run_completes(&environment, &["--slurm="]);
    assert_eq!(count_submissions(&environment), 1);
}

#[test]
#[ignore = "needs a shell"]
fn a_job_on_another_cluster_is_followed_and_cancelled() {
    let environment = load_case("slurm-other-cluster");
    start_jobs_once_listed(&environment, "sleep 15");
    assert_run_completes(&environment, &["--slurm=--clusters=other"]);
    assert_eq!(count_submissions(&environment), 1);
}

#[test]
#[ignore = "needs a shell"]
fn a_dead_job_is_replaced_where_squeue_rejects_the_me_option() {
    let environment = load_case("slurm-squeue-always-fails");
    let log = assert_run_completes(&environment, &["--slurm=--time=10"]);
    assert!(log.contains("job 101 FAILED") && log.contains("job 102 submitted"), "{log}");
}

#[test]
#[ignore = "needs a shell"]
fn a_submit_limit_gives_a_warning_and_fewer_workers() {
    let environment = load_case("slurm-submit-limit");
    let log = assert_run_completes(&environment, &["--slurm=--time=10", "--workers", "3"]);
    let warning = log.lines().find(|line| line.starts_with("warning")).expect(&log);
    assert!(warning.contains("2 of 3") && warning.contains("QOSMaxSubmitJobPerUserLimit"), "{log}");
    assert_eq!(count_submissions(&environment), 3);
}

#[test]
#[ignore = "needs a shell"]
fn repeated_squeue_failures_stop_a_run_that_has_no_worker() {
    let environment = load_queueing_site("Priority");
    write_script(&environment, "bin/squeue", "echo 'squeue: access denied' >&2; exit 1");
    assert_run_fails(&environment, &["--slurm="], "squeue: access denied");
    assert_eq!(environment.read("cancelled"), "--quiet 101\n");
}

#[test]
#[ignore = "needs a shell"]
fn a_job_that_can_never_start_stops_the_run() {
    let environment = load_queueing_site("QOSMaxWallDurationPerJobLimit");
    assert_run_fails(&environment, &["--slurm=--time=9-0"], "QOSMaxWallDurationPerJobLimit");
    assert_eq!(environment.read("cancelled"), "--quiet 101\n");
}

#[test]
#[ignore = "needs a shell"]
fn a_signal_during_sbatch_cancels_its_job() {
    for signal in ["HUP", "INT", "TERM"] {
        let environment = load_queueing_site("Priority");
        let script = "touch started; until [ -e signalled ]; do sleep 0.1; done; echo 'Welcome'; echo '101;other'";
        write_script(&environment, "bin/sbatch", script);
        // The test itself may have been started with SIGHUP ignored.
        let mut run = spawn_run_under(&environment, &["env", "--default-signal=HUP"]);
        wait_until("sbatch starts", || environment.path("started").exists().then_some(()));
        run.signal(signal);
        environment.write("signalled", "");
        assert_eq!(run.exit_code(), Some(1));
        assert_eq!(environment.read("cancelled"), "--clusters=other --quiet 101\n", "{signal}");
    }
}

#[test]
#[ignore = "needs a shell"]
fn a_run_under_nohup_ignores_sighup() {
    let environment = load_working_site();
    environment.edit("bin/sbatch", "sleep 0", "until [ -e signalled ]; do sleep 0.1; done");
    let mut run = spawn_run_under(&environment, &["nohup"]);
    wait_for_log(&environment, "job 101 submitted");
    run.signal("HUP");
    environment.write("signalled", "");
    assert_eq!(run.exit_code(), Some(0));
}

/// `launcher` is a command that executes its arguments. Standard error goes to `log`.
fn spawn_run_under(environment: &TestEnvironment, launcher: &[&str]) -> Process {
    let run = build_run(environment, &["--slurm="]);
    let mut command = Command::new(launcher[0]);
    command.args(&launcher[1..]).arg(run.get_program()).args(run.get_args());
    command.envs(run.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let log = fs::File::create(environment.path("log")).unwrap();
    Process(
        command
            .current_dir(environment.path(""))
            .stdout(Stdio::null())
            .stderr(log)
            .spawn()
            .unwrap(),
    )
}

#[test]
#[ignore = "needs a shell"]
fn a_task_that_fits_no_worker_stops_the_run() {
    let site = load_working_site();
    let [_, mut environment] = both_studies();
    environment.variables.extend(site.variables.clone());
    // The variable alone makes it a GPU job, and the worker then has no GPU.
    environment.variables.push(("SBATCH_GRES", "gpu:1".to_owned()));
    let worker = format!("exec {:?} $1 $2 \"$3\"", env!("CARGO_BIN_EXE_lacuna"));
    write_script(&environment, "worker", &worker);
    assert_run_fails(
        &environment,
        &["--slurm=", "--worker-program", "worker"],
        "needs a GPU with BF16",
    );
    assert_no_job_is_left(&site);
}
