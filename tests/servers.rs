//! Both studies through the real Slurm, S3 and Kubernetes servers that `.ci/with-servers` starts.

use std::process::Command;

use itertools::Itertools;
use serde_json::Value;

use crate::cluster::{assert_same_as_run, both_studies, coordinator, long_study, submit, worker};
use crate::harness::{Ran, TestEnvironment, repository, wait_until};
use crate::monitoring::is_serving;
#[cfg(unix)]
use crate::slurm::write_script;

pub const S3_KEYS: [&str; 2] = ["lacuna-test", "lacuna-test-secret"];

/// A setting that the servers' script exports. Without it a test must not fall back on whatever
/// real cluster this machine knows.
pub fn test_server(name: &str) -> String {
    std::env::var(format!("LACUNA_TEST_{name}")).expect("run this under .ci/with-servers")
}

/// Gives a store's URL that no other test uses.
pub fn use_s3(environment: &mut TestEnvironment, address: &str) -> String {
    let values = [S3_KEYS[0], S3_KEYS[1], &format!("http://{address}"), "true"].map(str::to_owned);
    environment.variables.extend(
        ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_ENDPOINT", "AWS_ALLOW_HTTP"]
            .into_iter()
            .zip(values),
    );
    format!(
        "s3://lacuna/{}",
        environment.path("").file_name().unwrap().to_string_lossy().trim_start_matches('.')
    )
}

#[test]
#[ignore = "needs an S3 server"]
fn both_studies_give_the_same_tables_through_s3() {
    for mut environment in both_studies() {
        environment.run();
        let store = use_s3(&mut environment, &test_server("S3"));
        let _cluster =
            [coordinator(&environment, &store, &[]), worker(&environment), worker(&environment)];
        assert_same_as_run(&environment, &submit(&environment));
        environment.lacuna(&["run", "sweep.toml", "--store", &store, "--out", "direct"]);
        assert_eq!(environment.files("direct"), environment.files("out"));
        assert!(environment.json(&["store"])["kept_bytes"].as_u64() > Some(100_000));

        environment.variables.push(("AWS_SECRET_ACCESS_KEY", "a-wrong-secret".to_owned()));
        let message = environment.failing(&["worker"]);
        assert!(message.contains("403") && !message.contains("a-wrong-secret"), "{message}");
    }
}

fn on_slurm(environment: &TestEnvironment, options: &str, more: &[&str]) -> Command {
    let run = [
        "run",
        "sweep.toml",
        "--store",
        "store",
        "--out",
        "fetched",
        "--listen",
        "127.0.0.1",
        "--slurm",
        options,
    ];
    let mut command = environment.command(&[&run, more].concat());
    command.env("SLURM_CONF", test_server("SLURM_CONF"));
    command
}

/// Runs a Slurm command against the test cluster, and returns its standard output.
fn run_slurm_command(program: &str, arguments: &[&str]) -> String {
    let mut command = Command::new(program);
    command.args(arguments).env("SLURM_CONF", test_server("SLURM_CONF"));
    Ran::expecting(0, command.output().unwrap()).stdout
}

fn wait_until_queue_is_empty(filter: &[&str]) {
    let arguments = [&["--noheader", "--all"], filter].concat();
    wait_until("the workers are cancelled", || {
        run_slurm_command("squeue", &arguments).is_empty().then_some(())
    });
}

#[test]
#[ignore = "needs Slurm"]
fn both_studies_give_the_same_tables_through_slurm_and_leave_no_job_behind() {
    for environment in both_studies() {
        environment.run();
        let ran = Ran::expecting(
            0,
            on_slurm(&environment, "--partition=main -c 1", &["--workers", "2"]).output().unwrap(),
        );
        assert_eq!(environment.files("fetched"), environment.files("out"));
        let jobs: Vec<_> = ran
            .stderr
            .lines()
            .filter_map(|line| line.strip_suffix(" submitted")?.rsplit(' ').next())
            .collect();
        assert_eq!(jobs.len(), 2);
        wait_until_queue_is_empty(&["--jobs", &jobs.join(",")]);
        assert_eq!(
            Ran::expecting(0, on_slurm(&environment, "--partition=main", &[]).output().unwrap())
                .stderr,
            ""
        );
    }
}

#[cfg(unix)]
#[test]
#[ignore = "needs Slurm"]
fn workers_whose_time_runs_out_are_replaced() {
    let environment = long_study();
    // Only the first worker's time is short.
    write_script(
        &environment,
        "my worker",
        &format!(
            "exec {:?} \"$@\" $(mkdir first 2>/dev/null && echo --time-limit 500ms)",
            env!("CARGO_BIN_EXE_lacuna")
        ),
    );
    let ran = Ran::expecting(
        0,
        on_slurm(&environment, "-c 1", &["--worker-program", "my worker"]).output().unwrap(),
    );
    assert_eq!(
        (ran.stderr.matches("submitted").count(), environment.files("fetched")),
        (2, environment.files("out"))
    );
}

#[cfg(unix)]
#[test]
#[ignore = "needs Slurm"]
fn a_run_stops_with_slurms_own_message() {
    let [environment, _] = both_studies();
    assert!(
        Ran::expecting(1, on_slurm(&environment, "--partition=nowhere", &[]).output().unwrap())
            .stderr
            .contains("invalid partition")
    );
    write_script(
        &environment,
        "my worker",
        "echo 'libcuda.so.1: cannot open shared object file' >&2; exit 127",
    );
    let message = Ran::expecting(
        1,
        on_slurm(&environment, "", &["--worker-program", "my worker"]).output().unwrap(),
    )
    .stderr;
    assert!(message.contains("is FAILED") && message.contains("libcuda.so.1"), "{message}");
}

#[test]
#[ignore = "needs Slurm"]
fn a_job_over_a_hidden_partitions_time_limit_stops_the_run_despite_filter_variables() {
    let mut environment = TestEnvironment::from_case("slurm-submit-limit");
    run_slurm_command(
        "scontrol",
        &["create", "PartitionName=short", "Nodes=ALL", "MaxTime=1", "Hidden=YES"],
    );
    for name in ["SQUEUE_PARTITION", "SCANCEL_PARTITION", "SQUEUE_NAMES"] {
        environment.variables.push((name, "main".to_owned()));
    }
    let output = on_slurm(&environment, "--partition=short --time=10", &[]).output().unwrap();
    let message = Ran::expecting(1, output).stderr;
    assert!(message.contains("never start the workers: PartitionTimeLimit"), "{message}");
    assert_eq!(message.matches("submitted").count(), 1);
    wait_until_queue_is_empty(&["--partition=short"]);
    run_slurm_command("scontrol", &["delete", "PartitionName=short"]);
}

#[cfg(unix)]
#[test]
#[ignore = "needs Slurm"]
fn a_killed_runs_job_is_taken_over_and_cancelled() {
    let environment = TestEnvironment::from_case("slurm-submit-limit");
    let start_run = |expected: &str| {
        let log = std::fs::File::create(environment.path("log")).unwrap();
        let mut command = on_slurm(&environment, "--begin=now+1hour", &[]);
        let run = crate::harness::Process(command.stderr(log).spawn().unwrap());
        let job_id = wait_until(expected, || {
            let log = environment.read("log");
            Some(log.split_once(expected)?.0.rsplit(' ').next()?.to_owned())
        });
        (run, job_id)
    };
    let (first_run, job_id) = start_run(" submitted");
    drop(first_run);
    let (mut second_run, adopted_job_id) = start_run(" taken over");
    assert_eq!(adopted_job_id, job_id);
    second_run.signal("TERM");
    assert_eq!(second_run.exit_code(), Some(1));
    wait_until_queue_is_empty(&["--jobs", &job_id]);
}

/// Runs `sweep.sbatch` with two tasks, and returns its log.
#[track_caller]
fn run_batch_script(environment: &TestEnvironment, options: &[&str], expected_code: i32) -> String {
    let mut sbatch = Command::new("sbatch");
    sbatch
        .current_dir(environment.path(""))
        .env("SLURM_CONF", test_server("SLURM_CONF"))
        .env("LACUNA_CACHE", environment.path("cache"))
        .env("LACUNA", env!("CARGO_BIN_EXE_lacuna"))
        .env("LACUNA_LISTEN", "127.0.0.1")
        .env("LACUNA_STORE", "store")
        .envs(environment.variables.clone())
        .args(["--wait", "--ntasks=2", "--cpus-per-task=1", "--output=log"])
        .arg(repository().join("deploy/slurm/sweep.sbatch"));
    let status = sbatch.args(["sweep.toml", "fetched"]).args(options).output().unwrap().status;
    let log = environment.read("log");
    assert_eq!(status.code(), Some(expected_code), "{log}");
    log
}

#[test]
#[ignore = "needs Slurm"]
fn the_batch_script_runs_a_sweep_inside_its_allocation() {
    let [environment, _] = both_studies();
    environment.run();
    run_batch_script(&environment, &[], 0);
    assert_eq!(environment.files("fetched"), environment.files("out"));
}

#[cfg(unix)]
#[test]
#[ignore = "needs Slurm"]
fn the_batch_script_assigns_a_gpu_to_each_task_and_stops_if_no_worker_fits() {
    let [mut environment, _] = both_studies();
    // The test cluster has no GPU, so these are the variables that Slurm would set for two.
    for name in ["CUDA_VISIBLE_DEVICES", "SLURM_JOB_GPUS"] {
        environment.variables.push((name, "0,1".to_owned()));
    }
    environment.variables.push(("LACUNA_WORKER", environment.path("worker").display().to_string()));
    let worker = format!("echo \"$*\"; exec {:?} worker", env!("CARGO_BIN_EXE_lacuna"));
    write_script(&environment, "worker", &worker);
    let log = run_batch_script(&environment, &["--device", "cuda"], 1);
    for expected in ["--device cuda:0", "--device cuda:1", "error: the sweep needs a GPU"] {
        assert!(log.contains(expected), "{log}");
    }
}

#[test]
#[ignore = "needs a Kubernetes API server"]
fn kubernetes_accepts_the_chart_and_its_pods_commands_work() {
    let [environment, _] = both_studies();
    environment.run();
    let tool = |line: &str| {
        let words: Vec<_> = line.split(' ').collect();
        let mut command = Command::new(words[0]);
        command
            .args(&words[1..])
            .current_dir(environment.path(""))
            .env("KUBECONFIG", test_server("KUBECONFIG"))
            .env("HOME", environment.path(""));
        Ran::expecting(0, command.output().unwrap())
    };
    let listeners = [(); 2].map(|()| std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let [port, health_port] = listeners.map(|listener| listener.local_addr().unwrap().port());
    environment.lacuna(&[
        "access",
        "--address",
        &format!("127.0.0.1:{port}"),
        "--out",
        "access.json",
    ]);
    let access = environment.read("access.json");
    for file in crate::harness::files_under(&repository().join("deploy/helm")) {
        environment.write(
            file.strip_prefix(repository()).unwrap().to_str().unwrap(),
            std::fs::read(&file).unwrap(),
        );
    }
    let namespace = format!("test-{port}");
    tool(&format!("kubectl create namespace {namespace}"));
    tool(&format!(
        "kubectl label namespace {namespace} pod-security.kubernetes.io/warn=restricted"
    ));
    tool(&format!(
        "kubectl -n {namespace} create secret generic lacuna-access --from-file=access.json"
    ));
    let values = format!(
        "image=lacuna:test,gpuImage=lacuna:test-cuda,store=/data/store,storeClaim=data,port={port},gpuWorkers.replicas=1,\
        healthPort={health_port},metrics=true,env.LACUNA_CACHE=/data/cache,env.RETRIES=3,\
        cpuWorkers.env[0].name=RETRIES,cpuWorkers.env[0].valueFrom.fieldRef.fieldPath=metadata.name,\
        podLabels.team=7,gpuWorkers.podLabels.team=gpu,gpuWorkers.runtimeClassName=nvidia"
    );
    // The server warns of any pod that is not restricted, as one that runs as root is not.
    assert!(
        !tool(&format!("helm -n {namespace} install lacuna deploy/helm/lacuna --set {values}"))
            .stderr
            .contains("PodSecurity")
    );

    let deployments: Value = serde_json::from_str(
        &tool(&format!("kubectl -n {namespace} get deployments -o json")).stdout,
    )
    .unwrap();
    let pods = [0, 1, 2].map(|index| &deployments["items"][index]["spec"]["template"]);
    let [coordinator, cpu, gpu] = pods.map(|pod| &pod["spec"]["containers"][0]);
    assert_eq!(
        pods.map(|pod| pod["metadata"]["labels"]["team"].as_str()),
        ["7", "7", "gpu"].map(Some)
    );
    assert_eq!(
        pods.map(|pod| pod["spec"]["runtimeClassName"].as_str()),
        [None, None, Some("nvidia")]
    );
    let get_variable = |container: &Value, name: &str| {
        let variables = container["env"].as_array().unwrap().iter();
        variables.filter(|variable| variable["name"] == name).exactly_one().unwrap().clone()
    };
    assert_eq!(get_variable(gpu, "LACUNA_CACHE")["value"], "/data/cache");
    assert_eq!(get_variable(coordinator, "RETRIES")["value"], "3");
    assert_eq!(get_variable(cpu, "RETRIES")["valueFrom"]["fieldRef"]["fieldPath"], "metadata.name");
    // What is mounted in a pod is in the environment here, and only loopback is listened on.
    let here = |words: &Value| -> Vec<String> {
        let word = |word: &Value| {
            word.as_str()
                .unwrap()
                .replace("/etc/lacuna/", "")
                .replace("/data/", "")
                .replace("0.0.0.0", "127.0.0.1")
        };
        words.as_array().unwrap().iter().map(word).skip_while(|word| word == "lacuna").collect()
    };
    let start =
        |words: &Value| environment.spawn(&Vec::from_iter(here(words).iter().map(String::as_str)));
    let run_probes = || {
        let mut results =
            Vec::from(["startupProbe", "livenessProbe", "readinessProbe"].map(|name| {
                let address = format!("http://127.0.0.1:{}", coordinator[name]["grpc"]["port"]);
                is_serving(&address.parse().unwrap())
            }));
        results.push(start(&cpu["readinessProbe"]["exec"]["command"]).exit_code() == Some(0));
        results
    };
    assert_eq!(run_probes(), [false; 4]);
    let _pods = [start(&coordinator["args"]), start(&cpu["args"])];
    wait_until("the probes pass", || (run_probes() == [true; 4]).then_some(()));
    assert_same_as_run(&environment, &submit(&environment));
    assert_eq!(environment.read("access.json"), access, "a Secret cannot be written");

    assert_eq!(
        (start(&gpu["args"]).exit_code(), &gpu["resources"]["limits"]["nvidia.com/gpu"]),
        (Some(1), &"1".into())
    );
    assert!(environment.read("log").contains("cannot use the GPU cuda:0"));
}
