//! Each task runs on recorded inputs and must give its recorded output, unless its version changed.
//!
//! `LACUNA_UPDATE_GOLDEN=1` records them all again. It first checks those whose version is unchanged.

use std::collections::BTreeMap;
use std::fs::File;
use std::sync::Arc;

use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use itertools::Itertools;
use lacuna_embed::{Compute, Silent};
use lacuna_formats::sweep::SweepFile;
use lacuna_store::{FORMAT_VERSION, Key, Location, Store};
use lacuna_study::{
    InputLoader, Observer, PlanInterrupt, Planner, StageCheck, Studies, TaskEnvelope, TaskExecutor,
};
use parking_lot::Mutex;
use serde_json::Value;

use crate::harness::{TestEnvironment, repository};
use crate::{gaps, lexify};

const STUDIES: Studies = Studies(&[&lacuna_gaps::Gaps, &lacuna_lexify::Lexify]);
const ARCHIVE_PATH: &str = "tests/golden.tar.gz";

/// By the name of each task: its version, its key, its encoded fields and its output.
type Recordings = BTreeMap<String, (u32, Key, Vec<u8>, Value)>;

fn open_store(environment: &TestEnvironment) -> Store {
    Store::create(&Location::Directory(environment.path("store"))).unwrap()
}

fn create_executor(environment: &TestEnvironment, store: &Store) -> Arc<TaskExecutor> {
    TaskExecutor::new(store.clone(), STUDIES.list_task_handlers(), None, environment.path("cache"))
}

fn get_artifact_name(key: Key) -> String {
    let hex = key.to_string();
    format!("store/artifacts/{}/{}", &hex[..2], &hex[2..])
}

/// Rounding differs between processors.
fn is_close(actual: f64, expected: f64) -> bool {
    (actual - expected).abs() <= 1e-3 * expected.abs().max(1.0)
}

/// Artifacts that differ by rounding end in f32 values, after an equal header.
fn are_artifacts_close(keys: [Key; 2], store: &Store) -> bool {
    let [actual, expected] = keys.map(|key| store.get_bytes(key).unwrap());
    let (actual_header, actual_values) = actual.as_rchunks::<4>();
    let (expected_header, expected_values) = expected.as_rchunks::<4>();
    let are_values_close = |(&actual, &expected): (&[u8; 4], &[u8; 4])| {
        let [actual_value, expected_value] = [actual, expected].map(f32::from_le_bytes);
        actual == expected
            || (expected_value.abs() > 1e-20
                && is_close(actual_value.into(), expected_value.into()))
    };
    actual.len() == expected.len()
        && actual_header == expected_header
        && actual_values.iter().zip(expected_values).all(are_values_close)
}

fn are_outputs_close(actual: &Value, expected: &Value, store: &Store) -> bool {
    let are_close = |(actual, expected)| are_outputs_close(actual, expected, store);
    match (actual, expected) {
        _ if actual == expected => true,
        (Value::Number(actual), Value::Number(expected)) => {
            expected.is_f64() && is_close(actual.as_f64().unwrap(), expected.as_f64().unwrap())
        }
        (Value::String(actual), Value::String(expected)) => {
            match (actual.parse(), expected.parse()) {
                (Ok(actual), Ok(expected)) => are_artifacts_close([actual, expected], store),
                _ => false,
            }
        }
        (Value::Array(actual), Value::Array(expected)) => {
            actual.len() == expected.len() && actual.iter().zip(expected).all(are_close)
        }
        (Value::Object(actual), Value::Object(expected)) => {
            actual.len() == expected.len() && actual.values().zip(expected.values()).all(are_close)
        }
        _ => false,
    }
}

/// Checks every task that is recorded in its current version, and gives the names of the others.
fn check_recorded_tasks() -> Vec<&'static str> {
    let environment = TestEnvironment::new();
    let archive = File::open(repository().join(ARCHIVE_PATH)).unwrap();
    tar::Archive::new(GzDecoder::new(archive)).unpack(environment.path("")).unwrap();
    let recordings: Recordings = serde_json::from_str(&environment.read("tasks.json")).unwrap();
    let store = open_store(&environment);
    let executor = create_executor(&environment, &store);
    let mut unrecorded = Vec::new();
    for handler in STUDIES.list_task_handlers() {
        let Some((_, key, arguments, expected)) =
            recordings.get(handler.name).filter(|recording| recording.0 == handler.version)
        else {
            unrecorded.push(handler.name);
            continue;
        };
        // Another task's recorded input may be this one's output, which is put back afterwards.
        let output_path = environment.path(&get_artifact_name(*key));
        let recorded_artifact = std::fs::read(&output_path).ok();
        let _ = std::fs::remove_file(&output_path);
        let result = executor
            .run(*key, handler.name, arguments, &|_| ())
            .and_then(|()| handler.read_output(*key, &store));
        let name = handler.name;
        let actual = result.unwrap_or_else(|error| {
            panic!("the fields of `{name}` changed, so raise its VERSION: {error}")
        });
        assert!(
            are_outputs_close(&actual, expected, &store),
            "the output of `{name}` changed, so raise its VERSION"
        );
        recorded_artifact
            .into_iter()
            .for_each(|content| std::fs::write(&output_path, content).unwrap());
    }
    unrecorded
}

#[derive(Default)]
struct LocalTasks(Mutex<Vec<TaskEnvelope>>);

impl Observer for LocalTasks {
    fn report_stage(&self, _: &str, _: usize, _: usize) {}
    fn report_progress(&self, _: &str, _: f64) {}
    fn report_local_task(&self, task: TaskEnvelope) {
        self.0.lock().push(task);
    }
}

/// Runs a sweep in this process, and gives its tasks.
fn run_sweep(study: &TestEnvironment, store: &Store, executor: &TaskExecutor) -> Vec<TaskEnvelope> {
    let mut loader = InputLoader::new(store.clone(), Compute::Cpu, Arc::new(Silent)).for_cluster();
    let job = STUDIES
        .prepare(&SweepFile::read(&study.path("sweep.toml")).unwrap(), &mut loader)
        .unwrap()
        .job;
    let tasks = LocalTasks::default();
    let planner = Planner::new(store, &tasks, StageCheck::Record, FORMAT_VERSION);
    loop {
        match STUDIES.plan(job, &planner) {
            Ok(_) => return std::mem::take(&mut tasks.0.lock()),
            Err(PlanInterrupt::Failed(error)) => panic!("{error}"),
            Err(PlanInterrupt::Waiting(stage)) => {
                for task in stage.tasks {
                    executor.run(task.key, &task.handler, &task.arguments, &|_| ()).unwrap();
                    tasks.0.lock().push(task);
                }
            }
        }
    }
}

/// Small sweeps that together have every kind of task.
fn create_studies() -> [TestEnvironment; 4] {
    let models = repository().join("tests/models");
    let judged = gaps::study();
    let sweep = judged.read("sweep.toml");
    judged.write(
        "sweep.toml",
        sweep.split("[[models]]").next().unwrap().replace("seeds = 40", "seeds = 3"),
    );
    gaps::add_model(&judged, &gaps::tiny_bert());
    let pairs =
        (0..10).map(|index| format!("{},{}\n", gaps::word("xa", index), gaps::word("xb", index)));
    judged.write("extra.csv", format!("aa,bb\n{}", pairs.format("")));
    let extra_pairs = format!(
        "[extra_pairs]\ntranslations = \"extra.csv\"\njudges = [{:?}]\nprompt = \"{{sentence}}\"\n",
        models.join("llama")
    );
    judged.write("sweep.toml", judged.read("sweep.toml") + &extra_pairs);
    [
        gaps::study(),
        judged,
        lexify::study(&format!("folds = 3\n{}", lexify::SEEING)),
        lexify::study(&format!("classifiers = []\nimputer = \"mlp-100\"\n{}", lexify::SEEING)),
    ]
}

fn record_tasks() {
    let environment = TestEnvironment::new();
    let store = open_store(&environment);
    let executor = create_executor(&environment, &store);
    let studies = create_studies().into_iter().chain([lexify::create_sampled_study()]);
    let tasks = studies.flat_map(|study| run_sweep(&study, &store, &executor)).collect_vec();

    let traced = store.with_tracing();
    // With an empty cache, the models' files are read from the store, and so are recorded too.
    let cache_environment = TestEnvironment::new();
    let executor = create_executor(&cache_environment, &traced);
    let mut recordings = Recordings::new();
    for handler in STUDIES.list_task_handlers() {
        let task = tasks.iter().find(|task| task.handler == handler.name);
        let task = task.unwrap_or_else(|| panic!("no sweep here has a task `{}`", handler.name));
        executor.run(task.key, handler.name, &task.arguments, &|_| ()).unwrap();
        let output = handler.read_output(task.key, &traced).unwrap();
        recordings.insert(
            task.handler.clone(),
            (handler.version, task.key, task.arguments.clone(), output),
        );
    }
    environment.write("tasks.json", serde_json::to_string(&recordings).unwrap());
    let file = File::create(repository().join(ARCHIVE_PATH)).unwrap();
    let mut archive = tar::Builder::new(GzEncoder::new(file, flate2::Compression::best()));
    archive.mode(tar::HeaderMode::Deterministic);
    let names =
        traced.list_used_keys().into_iter().map(get_artifact_name).chain(["tasks.json".to_owned()]);
    for name in names.filter(|name| environment.path(name).exists()) {
        archive.append_path_with_name(environment.path(&name), name).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap();
}

#[test]
fn a_tasks_output_changes_only_with_its_version() {
    if std::env::var_os("LACUNA_UPDATE_GOLDEN").is_some() {
        if repository().join(ARCHIVE_PATH).exists() {
            check_recorded_tasks();
        }
        record_tasks();
    }
    let unrecorded = check_recorded_tasks();
    assert!(
        unrecorded.is_empty(),
        "record {unrecorded:?}: run this test with LACUNA_UPDATE_GOLDEN=1"
    );
}

#[test]
fn a_changed_count_or_figure_is_not_taken_for_rounding() {
    let store = Store::in_memory();
    let create_output = |count: usize, figure: f64, value: f32| {
        serde_json::json!([count, figure, store.add(&vec![value]).unwrap()])
    };
    let expected = create_output(5000, 0.5, 2.0);
    assert!(are_outputs_close(&create_output(5000, 0.500_01, 2.000_01), &expected, &store));
    for actual in [
        create_output(5001, 0.5, 2.0),
        create_output(5000, 0.51, 2.0),
        create_output(5000, 0.5, 2.1),
    ] {
        assert!(!are_outputs_close(&actual, &expected, &store));
    }
}
