//! Real coordinators and workers on loopback, with a folder as the store.

use std::fs;

use serde_json::Value;

use crate::harness::{Process, TestEnvironment, files_under, repository, wait_until};
use crate::{gaps, lexify};

pub fn both_studies() -> [TestEnvironment; 2] {
    let environment = gaps::study();
    gaps::add_model(&environment, &gaps::tiny_bert());
    [environment, lexify::study(&format!("folds = 3\n{}", lexify::SEEING))]
}

/// A gap study of some seconds in many tasks, with its tables from `lacuna run` in `out`.
pub fn long_study() -> TestEnvironment {
    let [environment, _] = both_studies();
    environment.edit("sweep.toml", "seeds = 40", "seeds = 1000");
    environment.run();
    environment
}

pub fn coordinator(environment: &TestEnvironment, store: &str, options: &[&str]) -> Process {
    let process =
        environment.spawn(&[&["coordinator", "--store", store, "--lease", "3s"], options].concat());
    wait_until("the coordinator answers", || {
        environment.command(&["health"]).output().unwrap().status.success().then_some(())
    });
    process
}

pub fn worker(environment: &TestEnvironment) -> Process {
    environment.spawn(&["worker", "--cores", "1"])
}

pub fn submit(environment: &TestEnvironment) -> String {
    environment.lacuna(&["submit", "sweep.toml"]).stdout.trim().to_owned()
}

#[track_caller]
pub fn assert_same_as_run(environment: &TestEnvironment, job: &str) {
    environment.lacuna(&["results", job, "--wait", "--out", "fetched"]);
    assert_eq!(
        environment.files("fetched"),
        environment.files("out"),
        "{}",
        environment.lacuna(&["logs", job]).stdout
    );
}

fn status(environment: &TestEnvironment, job: &str) -> Value {
    environment.json(&["status", job])["jobs"][0].take()
}

fn wait_for_spaces(environment: &TestEnvironment, job: &str) {
    let has_begun =
        |stage: &Value| stage["name"] == "spaces" && stage["computed"].as_u64() > Some(0);
    wait_until("some spaces are done", || {
        status(environment, job)["stages"].as_array().unwrap().iter().any(has_begun).then_some(())
    });
}

#[test]
fn both_studies_give_the_same_tables_without_the_submitters_files() {
    for environment in both_studies() {
        let model = repository().join("tests/models/bert");
        for file in files_under(&model) {
            environment.write(
                &format!("bert/{}", file.strip_prefix(&model).unwrap().display()),
                fs::read(&file).unwrap(),
            );
        }
        environment.edit("sweep.toml", &format!("{model:?}"), "\"./bert\"");
        environment.run();
        let _coordinator = coordinator(&environment, "store", &[]);
        let job = submit(&environment);
        wait_until("it says why it waits", || {
            (status(&environment, &job)["waiting"] == "no worker is connected").then_some(())
        });
        assert!(environment.failing(&["results", &job]).contains("--wait"));

        for name in ["bert", "corpora", "aa.csv", "sharp.aa.vec", "sweep.toml"] {
            let _ = fs::remove_dir_all(environment.path(name))
                .or_else(|_| fs::remove_file(environment.path(name)));
        }
        let _workers = [worker(&environment), worker(&environment)];
        assert!(environment.lacuna(&["status", "sweep-", "--watch"]).stdout.contains("finished"));
        assert_same_as_run(&environment, &job);
        assert_eq!(environment.json(&["workers"])[1]["cores"], 1);
    }
}

#[test]
fn workers_and_clients_follow_a_killed_coordinator_to_its_new_address() {
    let environment = long_study();
    let (first, _worker) = (coordinator(&environment, "store", &[]), worker(&environment));
    let job = submit(&environment);
    let mut waiting = environment.spawn(&["results", &job, "--wait", "--out", "fetched"]);
    wait_for_spaces(&environment, &job);
    assert!(environment.failing(&["coordinator", "--store", "store"]).contains("already running"));
    drop(first);

    let address = |environment: &TestEnvironment| {
        serde_json::from_str::<Value>(&environment.read("access.json")).unwrap()["address"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let (before, _squatter) =
        (address(&environment), std::net::TcpListener::bind(address(&environment)).unwrap());
    let _second = coordinator(&environment, "store", &[]);
    assert_ne!(address(&environment), before);
    assert_eq!(waiting.exit_code(), Some(0));
    assert_eq!(environment.files("fetched"), environment.files("out"));
    assert!(environment.lacuna(&["logs", &job]).stdout.contains("resumed by a new coordinator"));
    let log = environment.read("log");
    assert!(
        log.contains("does not answer; trying") && log.contains("coordinator  answers"),
        "{log}"
    );
}

#[test]
fn a_stopped_worker_hands_back_and_a_frozen_one_is_replaced() {
    let environment = long_study();
    let (_coordinator, mut stopped) =
        (coordinator(&environment, "store", &[]), worker(&environment));
    let job = submit(&environment);
    wait_for_spaces(&environment, &job);
    stopped.signal("TERM");
    assert_eq!(stopped.exit_code(), Some(0));
    assert_eq!(
        environment.spawn(&["worker", "--cores", "1", "--time-limit", "300ms"]).exit_code(),
        Some(0)
    );
    assert_eq!(
        (&status(&environment, &job)["failures"], environment.json(&["workers"]).to_string()),
        (&Value::from(0), "[]".to_owned())
    );

    let frozen = worker(&environment);
    wait_until("it has a task", || {
        (environment.json(&["workers"])[0]["running"] == 1).then_some(())
    });
    frozen.signal("STOP");
    let _sound = worker(&environment);
    assert_same_as_run(&environment, &job);
    assert!(status(&environment, &job)["last_failure"].as_str().unwrap().contains("fell silent"));
}

#[test]
fn a_worker_gives_up_on_a_coordinator_that_stays_away() {
    let environment = TestEnvironment::new();
    let (coordinator, mut worker) = (
        coordinator(&environment, "store", &[]),
        environment.spawn(&["worker", "--patience", "1s"]),
    );
    wait_until("it connects", || environment.json(&["workers"]).get(0).map(drop));
    drop(coordinator);
    assert_eq!(worker.exit_code(), Some(1));
    assert!(environment.read("log").contains("cannot reach the coordinator at 127.0.0.1"));
}

#[test]
fn a_worker_that_sees_another_store_is_refused() {
    let environment = TestEnvironment::new();
    let _coordinator = coordinator(&environment, "store", &[]);
    environment.write("store/lacuna-store", "1 another");
    assert!(environment.failing(&["worker"]).contains("is not the store that is meant"));
}

#[test]
fn a_job_for_a_gpu_waits_for_one_and_says_so() {
    let [environment, _] = both_studies();
    let (_coordinator, _worker) = (
        coordinator(&environment, "store", &[]),
        environment.spawn(&["worker", "--device", "cpu"]),
    );
    environment.lacuna(&["submit", "sweep.toml", "--device", "cuda"]);
    wait_until("it says why it waits", || {
        environment.lacuna(&["status"]).stdout.contains("waiting: needs a GPU").then_some(())
    });
}

#[test]
fn cancelling_and_cleaning_up_leave_a_job_that_shares_the_results_whole() {
    let environment = long_study();
    let _coordinator = coordinator(&environment, "store", &[]);
    let kept = submit(&environment);
    environment.edit("sweep.toml", "seeds = 1000", "seeds = 1100");
    let (other, _worker) = (submit(&environment), worker(&environment));
    wait_for_spaces(&environment, &other);
    assert_eq!(environment.json(&["cancel", &other])["state"], "cancelled");
    assert!(environment.failing(&["results", &other, "--wait"]).contains("lacuna retry"));
    environment.lacuna(&["store", "--clean", "--grace", "0s"]);
    assert_same_as_run(&environment, &kept);

    environment.lacuna(&["retry", &other]);
    environment.lacuna(&["results", &other, "--wait", "--out", "other"]);
    let spaces = |job| {
        status(&environment, job)["stages"]
            .as_array()
            .unwrap()
            .iter()
            .find(|stage| stage["name"] == "spaces")
            .unwrap()
            .clone()
    };
    assert_eq!((&spaces(&other)["reused"], &spaces(&other)["computed"]), (&60.into(), &6.into()));

    wait_until("its record is saved", || {
        environment
            .read(&format!("store/jobs/{other}.json"))
            .contains("\"finished\":")
            .then_some(())
    });
    assert!(
        environment.json(&["store", "--forget", &other, "--clean", "--grace", "0s"])["unneeded_bytes"]
            .as_u64()
            > Some(0)
    );
    assert_same_as_run(&environment, &kept);
    // What it rests on is kept too, and not only its tables.
    environment.edit("sweep.toml", "seeds = 1100", "seeds = 900");
    let ran = environment.lacuna(&["run", "sweep.toml", "--store", "store", "--out", "fewer"]);
    assert_eq!(
        [ran.tasks("embeddings").0, ran.tasks("selection").0, ran.tasks("spaces").0],
        [0; 3]
    );
}

#[test]
fn two_coordinators_on_one_store_do_not_corrupt_it() {
    let environment = long_study();
    let (_first, _worker) = (coordinator(&environment, "store", &[]), worker(&environment));
    let job = submit(&environment);
    let second = ["--access", "second.json"];
    let _others = [&["coordinator", "--store", "store"][..], &["worker"]]
        .map(|command| environment.spawn(&[command, &second].concat()));
    environment.lacuna(&[&["results", &job, "--wait", "--out", "second"][..], &second].concat());
    assert_same_as_run(&environment, &job);
    assert_eq!(environment.files("second"), environment.files("out"));
}

#[cfg(unix)]
#[test]
fn the_access_file_is_its_owners_alone_and_its_secrets_go_nowhere_else() {
    use std::os::unix::fs::PermissionsExt;
    let [environment, _] = both_studies();
    let (_coordinator, _worker) = (coordinator(&environment, "store", &[]), worker(&environment));
    let job = submit(&environment);
    environment.lacuna(&["results", &job, "--wait", "--out", "out"]);
    assert_eq!(
        fs::metadata(environment.path("access.json")).unwrap().permissions().mode() & 0o777,
        0o600
    );
    let access: Value = serde_json::from_str(&environment.read("access.json")).unwrap();
    let secrets = [
        access["token"].as_str().unwrap(),
        access["private_key"].as_str().unwrap().lines().nth(1).unwrap(),
    ];
    for path in
        files_under(&environment.path("")).into_iter().filter(|path| !path.ends_with("access.json"))
    {
        let content = String::from_utf8_lossy(&fs::read(&path).unwrap_or_default()).into_owned();
        assert!(!secrets.iter().any(|secret| content.contains(secret)), "{}", path.display());
    }
}

#[test]
fn a_bucket_with_no_credentials_is_refused_before_any_request() {
    let environment = gaps::study();
    for (store, variable) in [
        ("s3://bucket/x", "AWS_ACCESS_KEY_ID"),
        ("gs://bucket", "GOOGLE_APPLICATION"),
        ("az://box", "AZURE_STORAGE"),
    ] {
        // If the check were ever lost, requests would go to this closed port and not to a cloud.
        let closed = [
            "AWS_ENDPOINT",
            "AWS_METADATA_ENDPOINT",
            "AZURE_STORAGE_ENDPOINT",
            "IDENTITY_ENDPOINT",
            "ALL_PROXY",
        ]
        .map(|name| (name, "http://127.0.0.1:1"));
        let output = environment
            .command(&["run", "sweep.toml", "--store", store])
            .env_clear()
            .envs(closed)
            .output()
            .unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains(variable), "{output:?}");
    }
}
