//! `store --clean` beside runs that reuse old artifacts.

use std::fs;
use std::time::{Duration, SystemTime};

use crate::gaps;
use crate::harness::{TestEnvironment, files_under, wait_until};
use crate::servers::{test_server, use_s3};

/// Runs `sweep.toml` and forgets its job, which leaves artifacts that no job needs.
fn run_and_forget(environment: &TestEnvironment, store: &str) {
    environment.lacuna(&["run", "sweep.toml", "--store", store, "--out", "expected"]);
    environment.lacuna(&["store", "--store", store, "--forget", "sweep"]);
}

/// Holds a run after it has reused its inputs and before its job is on record, and cleans up.
fn check_cleanup_during_start(environment: &TestEnvironment, store: &str) {
    run_and_forget(environment, store);
    let lock_path = environment.path("expected/.lacuna-output/lock");
    let lock = fs::File::options().write(true).open(lock_path).unwrap();
    lock.lock().unwrap();
    let mut run = environment.spawn(&["run", "sweep.toml", "--store", store, "--out", "expected"]);
    wait_until("the run waits for its directory", || {
        environment.read("log").contains("waiting for another process").then_some(())
    });
    let clean = || environment.json(&["store", "--store", store, "--clean", "--grace", "0s"]);
    let outcome = clean();
    assert!(
        outcome["removed"] == false && outcome["unneeded_bytes"].as_u64() > Some(0),
        "{outcome}"
    );
    drop(lock);
    assert_eq!(run.exit_code(), Some(0), "{}", environment.read("log"));
    assert!(!environment.read("log").contains("computed"), "{}", environment.read("log"));

    environment.lacuna(&["store", "--store", store, "--forget", "sweep"]);
    assert_eq!(clean()["removed"], true);
    assert_eq!(clean()["unneeded_bytes"], 0);
}

#[test]
fn a_cleanup_spares_what_a_starting_run_reuses() {
    check_cleanup_during_start(&gaps::study(), "store");
}

#[test]
#[ignore = "needs an S3 server"]
fn a_cleanup_spares_what_a_starting_run_reuses_in_s3() {
    let mut environment = gaps::study();
    let store = use_s3(&mut environment, &test_server("S3"));
    check_cleanup_during_start(&environment, &store);
}

#[test]
fn a_run_waits_for_a_cleanup_in_progress() {
    let environment = gaps::study();
    run_and_forget(&environment, "store");
    let location = lacuna_store::Location::Directory(environment.path("store"));
    let store = lacuna_store::Store::join(&location, None).unwrap();
    let lease = store.acquire_exclusive_lease(|| ()).unwrap().unwrap();
    let mut run = environment.spawn(&["run", "sweep.toml", "--store", "store", "--out", "out"]);
    wait_until("the run waits for the cleanup", || {
        environment.read("log").contains("waiting for `lacuna store --clean`").then_some(())
    });
    store.discard(&store.artifacts().unwrap(), &lease).unwrap();
    drop(lease);
    assert_eq!(run.exit_code(), Some(0), "{}", environment.read("log"));
    assert_eq!(environment.files("out"), environment.files("expected"));
}

#[test]
fn a_cleanup_removes_only_abandoned_temporary_files() {
    let environment = gaps::study();
    environment.run();
    let artifact = files_under(&environment.path(".lacuna/artifacts")).remove(0);
    let get_temporary_path = |number: usize| format!("{}#{number}", artifact.display());
    let abandoned = [
        get_temporary_path(1),
        ".lacuna/jobs/sweep.json#1".to_owned(),
        ".lacuna/leases/0.shared#1".to_owned(),
        ".lacuna/lacuna-store#1".to_owned(),
    ];
    let users_files = [".lacuna/notes#1".to_owned(), ".lacuna/artifacts/00/notes#1".to_owned()];
    for name in abandoned.iter().chain(&users_files) {
        environment.write(name, "partial");
        let file = fs::File::options().write(true).open(environment.path(name)).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_hours(2)).unwrap();
    }
    environment.write(&get_temporary_path(2), "being written");

    let outcome = environment.json(&["store", "--store", ".lacuna", "--clean"]);
    assert_eq!(outcome["unneeded_bytes"], abandoned.len() * "partial".len());
    let exists = |name: &String| environment.path(name).exists();
    assert!(!abandoned.iter().any(exists) && users_files.iter().all(exists));
    assert!(exists(&get_temporary_path(2)) && artifact.exists());
}
