//! Random sequences of user edits and publications, with a failure or a crash at any operation.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use lacuna_formats::outputs::{Producer, STATE_DIRECTORY, TRANSACTION_DIRECTORY};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;

use super::directory::{OutputDirectory, OutputFile, run_transaction};
use super::file_system::FileSystem;
use super::inputs::Inputs;
use super::transaction::Transaction;

const OUTPUT_NAMES: [&str; 5] = ["a.csv", "a-2.csv", "figures/f.svg", "report.html", "run.json"];
const OTHER_NAMES: [&str; 4] = ["a-3.csv", "figures", "figures/mine.svg", "report.html/notes"];
/// More than a publication of all `OUTPUT_NAMES` has.
const MAX_OPERATION_COUNT: usize = 36;

#[derive(Clone, Debug)]
enum Edit {
    Write(&'static str),
    Remove(&'static str),
    /// Replaces the entry with a symbolic link to a file outside the output directory.
    CoordinatorClient(&'static str),
}

#[derive(Clone, Debug)]
enum InjectedFault {
    /// The operation with this index fails.
    Error(usize),
    /// The process dies, so neither this operation nor any later one happens.
    Crash(usize),
    /// The user saves a file just before this operation.
    ConcurrentWrite(usize, &'static str),
}

#[derive(Clone, Debug)]
struct Round {
    edits: Vec<Edit>,
    output_names: Vec<&'static str>,
    input_name: Option<&'static str>,
    fault: InjectedFault,
    edits_before_recovery: Vec<Edit>,
    recovery_crash_index: usize,
}

fn generate_name() -> impl Strategy<Value = &'static str> {
    select([&OUTPUT_NAMES[..], &OTHER_NAMES].concat())
}

fn generate_edits(max_count: usize) -> impl Strategy<Value = Vec<Edit>> {
    let edit = prop_oneof![
        4 => generate_name().prop_map(Edit::Write),
        1 => generate_name().prop_map(Edit::Remove),
        1 => generate_name().prop_map(Edit::CoordinatorClient),
    ];
    prop::collection::vec(edit, 0..=max_count)
}

fn generate_fault() -> impl Strategy<Value = InjectedFault> {
    prop_oneof![
        (0..MAX_OPERATION_COUNT).prop_map(InjectedFault::Error),
        (0..MAX_OPERATION_COUNT).prop_map(InjectedFault::Crash),
        (0..MAX_OPERATION_COUNT, select(&OUTPUT_NAMES[..]))
            .prop_map(|(index, name)| InjectedFault::ConcurrentWrite(index, name)),
    ]
}

prop_compose! {
    fn generate_round()(
        edits in generate_edits(2),
        output_names in subsequence(&OUTPUT_NAMES[..], 1..=OUTPUT_NAMES.len()),
        input_name in prop::option::weighted(0.2, generate_name()),
        fault in generate_fault(),
        edits_before_recovery in generate_edits(1),
        recovery_crash_index in 0..16usize,
    ) -> Round {
        Round { edits, output_names, input_name, fault, edits_before_recovery, recovery_crash_index }
    }
}

/// The content of each file outside the state directory.
fn read_snapshot(directory: &Path) -> BTreeMap<PathBuf, String> {
    let mut snapshot = BTreeMap::new();
    for path in fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
        if !path.is_dir() {
            snapshot.insert(path.clone(), fs::read_to_string(&path).unwrap());
        } else if !path.ends_with(STATE_DIRECTORY) {
            snapshot.extend(read_snapshot(&path));
        }
    }
    snapshot
}

/// Every write has a content of its own: `user N`, or `run N NAME`.
struct Simulation {
    temporary_directory: tempfile::TempDir,
    root: PathBuf,
    write_count: usize,
    /// The user's files and all inputs, which must stay where they are.
    protected_files: Arc<parking_lot::Mutex<BTreeMap<PathBuf, String>>>,
}

impl Simulation {
    fn new() -> Self {
        let temporary_directory = tempfile::tempdir().unwrap();
        let root = temporary_directory.path().join("out");
        fs::create_dir(&root).unwrap();
        Self { temporary_directory, root, write_count: 0, protected_files: Arc::default() }
    }

    /// An edit that the file system refuses, such as writing to a directory, changes nothing.
    fn apply_edit(&mut self, edit: &Edit) {
        self.write_count += 1;
        let content = format!("user {}", self.write_count);
        let (Edit::Write(name) | Edit::Remove(name) | Edit::CoordinatorClient(name)) = edit;
        let path = self.root.join(name);
        let _ = fs::create_dir_all(path.parent().unwrap());
        let mut protected_files = self.protected_files.lock();
        if fs::remove_file(&path).is_ok() {
            protected_files.remove(&path);
        }
        let result = match edit {
            Edit::Remove(_) => return,
            #[cfg(unix)]
            Edit::CoordinatorClient(_) => {
                let target = self.temporary_directory.path().join(&content);
                fs::write(&target, &content)
                    .and_then(|()| std::os::unix::fs::symlink(target, &path))
            }
            _ => fs::write(&path, &content),
        };
        protected_files.extend(result.ok().map(|()| (path, content)));
    }

    fn create_file_system(&self, fault: InjectedFault) -> FileSystem {
        let operation_count = AtomicUsize::new(0);
        let root = self.root.clone();
        let protected_files = self.protected_files.clone();
        let content = format!("user {} concurrently", self.write_count);
        let before_operation = move || {
            let index = operation_count.fetch_add(1, Ordering::Relaxed);
            assert_holds_one_run(&root, &protected_files.lock());
            match fault {
                InjectedFault::Error(fault_index) if index == fault_index => {
                    Err(io::Error::other("disk full"))
                }
                InjectedFault::Crash(fault_index) if index >= fault_index => {
                    Err(io::Error::other("killed"))
                }
                InjectedFault::ConcurrentWrite(fault_index, name) if index == fault_index => {
                    let path = root.join(name);
                    if fs::write(&path, &content).is_ok() {
                        protected_files.lock().insert(path, content.clone());
                    }
                    Ok(())
                }
                _ => Ok(()),
            }
        };
        FileSystem { before_operation: Arc::new(before_operation) }
    }

    fn run_round(&mut self, round: &Round) {
        round.edits.iter().for_each(|edit| self.apply_edit(edit));
        let before = read_snapshot(&self.root);
        let input_path = round.input_name.map(|name| self.root.join(name));
        let input = input_path.as_ref().and_then(|path| before.get_key_value(path));
        let inputs = Inputs::from_paths(input.map(|(path, _)| path.clone()));
        let mut directory =
            OutputDirectory::open(self.root.clone(), Producer::Sweep, inputs, &[]).unwrap();
        self.write_count += 1;
        let get_content = |name: &str| format!("run {} {name}", self.write_count);
        let expected: BTreeSet<_> =
            round.output_names.iter().map(|name| get_content(name)).collect();
        let files = round.output_names.iter().map(|name| {
            OutputFile::new(name, |writer| Ok(writer.write_all(get_content(name).as_bytes())?))
        });
        let was_protected = input.is_none_or(|(path, content)| {
            self.protected_files.lock().insert(path.clone(), content.clone()).is_some()
        });
        directory.file_system = self.create_file_system(round.fault.clone());
        let result = directory.publish(files.collect());

        let is_past_last_operation =
            matches!(round.fault, InjectedFault::Error(MAX_OPERATION_COUNT));
        assert!(result.is_ok() || !is_past_last_operation);
        let is_undisturbed = !matches!(round.fault, InjectedFault::ConcurrentWrite(..));
        let is_crash = matches!(round.fault, InjectedFault::Crash(_));
        if let Ok(publication) = &result {
            let run_files = list_run_files(&self.root, &self.protected_files.lock());
            assert!(run_files.is_subset(&expected), "{run_files:?}");
            for (name, new_name) in publication.names.iter().filter(|_| is_undisturbed) {
                assert_eq!(
                    fs::read_to_string(self.root.join(new_name)).unwrap(),
                    get_content(name)
                );
                let is_reported = publication
                    .kept_files
                    .iter()
                    .any(|kept| kept.new_name.as_ref() == Some(new_name));
                assert!(is_reported || name == new_name, "{name}");
            }
        } else if is_undisturbed && !is_crash {
            assert_eq!(read_snapshot(&self.root), before);
        }

        round.edits_before_recovery.iter().for_each(|edit| self.apply_edit(edit));
        let crashing = self.create_file_system(InjectedFault::Crash(round.recovery_crash_index));
        let _ = run_transaction(&self.root, &crashing, |_, _| Ok(()));
        run_transaction(&self.root, &FileSystem::default(), |_, _| Ok(())).unwrap();

        let after = read_snapshot(&self.root);
        let mut protected_files = self.protected_files.lock();
        for (path, content) in protected_files.iter() {
            assert_eq!(after.get(path), Some(content), "{}", path.display());
        }
        assert_holds_one_run(&self.root, &protected_files);
        if result.is_err() && is_undisturbed && round.edits_before_recovery.is_empty() {
            assert_eq!(after, before);
        }
        assert!(!self.root.join(TRANSACTION_DIRECTORY).exists());
        // A run that failed does not record its input.
        if result.is_err() && !was_protected {
            protected_files.retain(|path, content| {
                Some(path) != input_path.as_ref() || content.starts_with("user")
            });
        }
    }
}

fn list_run_files(root: &Path, protected_files: &BTreeMap<PathBuf, String>) -> BTreeSet<String> {
    let files = read_snapshot(root).into_iter();
    files
        .filter(|(path, content)| content.starts_with("run") && !protected_files.contains_key(path))
        .map(|(_, content)| content)
        .collect()
}

fn assert_holds_one_run(root: &Path, protected_files: &BTreeMap<PathBuf, String>) {
    let run_files = list_run_files(root, protected_files);
    let runs: BTreeSet<_> = run_files.iter().map(|content| content.split(' ').nth(1)).collect();
    assert!(runs.len() <= 1, "{run_files:?}");
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_user_file_is_lost_and_the_directory_holds_one_run(
        rounds in prop::collection::vec(generate_round(), 1..6),
    ) {
        let mut simulation = Simulation::new();
        rounds.iter().for_each(|round| simulation.run_round(round));
    }
}

#[test]
fn a_fault_at_every_operation_leaves_one_complete_run() {
    let create_round = |edits, fault, recovery_crash_index| Round {
        edits,
        output_names: OUTPUT_NAMES.to_vec(),
        input_name: None,
        fault,
        edits_before_recovery: Vec::new(),
        recovery_crash_index,
    };
    for index in 0..=MAX_OPERATION_COUNT {
        for fault in [
            InjectedFault::Error(index),
            InjectedFault::Crash(index),
            InjectedFault::ConcurrentWrite(index, "a.csv"),
        ] {
            let mut simulation = Simulation::new();
            simulation.run_round(&create_round(
                Vec::new(),
                InjectedFault::Error(MAX_OPERATION_COUNT),
                0,
            ));
            simulation.run_round(&create_round(
                vec![Edit::Write("report.html")],
                fault,
                index % 13,
            ));
        }
    }
}

#[test]
fn without_file_locks_a_transaction_waits_for_the_active_one() {
    let root = tempfile::tempdir().unwrap();
    fs::create_dir(root.path().join(STATE_DIRECTORY)).unwrap();
    let file_system = FileSystem::default();
    let begin = |file_system| Transaction::begin(root.path(), file_system, Duration::MAX).unwrap();
    let first = begin(&file_system);
    first.stage_file(0, |_| Ok(())).unwrap();

    let (sender, attempts) = std::sync::mpsc::channel();
    let observed = FileSystem {
        before_operation: Arc::new(move || sender.send(()).map_err(io::Error::other)),
    };
    std::thread::scope(|scope| {
        let second = scope.spawn(|| begin(&observed));
        attempts.iter().take(3).for_each(drop);
        assert!(
            !second.is_finished() && root.path().join(TRANSACTION_DIRECTORY).join("new-0").exists()
        );
        first.end().unwrap();
    });
}
