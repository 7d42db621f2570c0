//! No command loses a user's file, and an output directory holds the files of one run.

use std::fs;

use serde_json::Value;

use crate::cluster::{coordinator, submit, worker};
use crate::harness::{Ran, TestEnvironment, files_under, repository, wait_until};
use crate::{gaps, lexify};

const RUN_IN_PLACE: [&str; 4] = ["run", "sweep.toml", "--out", "."];

fn create_alignment_study() -> TestEnvironment {
    lexify::study("classifiers = []")
}

#[track_caller]
fn assert_contains(text: &str, expected: &str) {
    let expected = expected.replace('/', std::path::MAIN_SEPARATOR_STR);
    assert!(text.contains(&expected), "`{expected}` is not in: {text}");
}

/// Checks that the command is refused with no task run, and that `input_name` is unchanged.
#[track_caller]
fn assert_input_is_refused(environment: &TestEnvironment, arguments: &[&str], input_name: &str) {
    let content = environment.read(input_name);
    let message = environment.failing(arguments);
    assert!(message.starts_with("error: "), "{message}");
    assert_contains(&message, "is both an input and an output");
    assert_eq!(environment.read(input_name), content);
    assert!(!environment.path(".lacuna/jobs").exists() && !environment.path("run.json").exists());
}

/// Checks that `directory` holds exactly the files that its `run.json` lists, with their hashes.
#[track_caller]
fn assert_holds_one_run(environment: &TestEnvironment, directory: &str) {
    let record: Value =
        serde_json::from_str(&environment.read(&format!("{directory}/run.json"))).unwrap();
    let outputs = record["outputs"].as_object().unwrap();
    let files = environment.files(directory);
    assert_eq!(files.len(), outputs.len() + 1);
    for (name, hash) in outputs {
        assert_eq!(*hash, format!("blake3:{}", files[std::path::Path::new(name)]), "{name}");
    }
}

/// Copies the files of a gap study into `directory`, with another number of seeds.
fn copy_study(environment: &TestEnvironment, directory: &str, seed_count: usize) {
    for entry in fs::read_dir(environment.path("")).unwrap().map(Result::unwrap) {
        if entry.path().is_file() {
            let name = format!("{directory}/{}", entry.file_name().display());
            environment.write(&name, fs::read(entry.path()).unwrap());
        }
    }
    let seeds = format!("seeds = {seed_count}");
    environment.edit(&format!("{directory}/sweep.toml"), "seeds = 40", &seeds);
}

fn read_seed_count(environment: &TestEnvironment, directory: &str) -> Value {
    let record = environment.read(&format!("{directory}/run.json"));
    serde_json::from_str::<Value>(&record).unwrap()["sweep"]["seeds"].clone()
}

#[test]
fn an_input_with_the_name_of_an_output_is_refused_before_any_work() {
    for (case, input_name) in [
        ("out-overwrites-corpus", "corpora.csv"),
        ("out-overwrites-verdicts", "verdicts.csv"),
        ("out-overwrites-word-list", "candidates.csv"),
    ] {
        let environment = TestEnvironment::from_case(case);
        assert_contains(&environment.failing(&RUN_IN_PLACE), input_name);
        assert_input_is_refused(&environment, &RUN_IN_PLACE, input_name);
        assert_input_is_refused(
            &environment,
            &["run", "sweep.toml", "--out", "new/.."],
            input_name,
        );
        environment.run();
    }
}

#[cfg(unix)]
#[test]
fn an_input_is_recognised_through_links() {
    use std::os::unix::fs::symlink;
    let environment = TestEnvironment::from_case("out-overwrites-corpus");
    let corpus = environment.path("corpora.csv");
    symlink(environment.path(""), environment.path("directory-link")).unwrap();
    for directory in ["symbolic", "hard"] {
        fs::create_dir(environment.path(directory)).unwrap();
    }
    symlink(&corpus, environment.path("symbolic/alignments.csv")).unwrap();
    fs::hard_link(&corpus, environment.path("hard/alignments.csv")).unwrap();
    for directory in ["directory-link", "symbolic", "hard"] {
        assert_input_is_refused(
            &environment,
            &["run", "sweep.toml", "--out", directory],
            "corpora.csv",
        );
    }
}

#[test]
fn each_study_declares_the_files_that_it_writes() {
    use lacuna_study::Study;
    let studies: [(_, &dyn Study); 2] = [
        (gaps::study(), &lacuna_gaps::Gaps),
        (lexify::study(&format!("folds = 2\n{}", lexify::SEEING)), &lacuna_lexify::Lexify),
    ];
    for (environment, study) in studies {
        environment.run();
        for path in environment.files("out").into_keys() {
            let stem = path.file_stem().unwrap().to_str().unwrap();
            let is_table = path.extension().unwrap() == "csv" && stem != "seed_words";
            assert!(!is_table || study.get_output_names().contains(&stem), "{stem}");
        }
    }
}

#[test]
fn an_unwritable_directory_is_refused_before_any_work() {
    let environment = gaps::study();
    environment.write("results", "a file");
    for options in [&[][..], &["--out", "results"], &["--out", "results/below"]] {
        let message = environment.failing(&[&["run", "sweep.toml"], options].concat());
        assert!(message.starts_with("error: cannot write to results"), "{message}");
        assert!(!environment.path(".lacuna").exists());
    }
}

#[test]
fn an_edited_table_and_a_users_report_are_kept() {
    let environment = create_alignment_study();
    environment.write("out/report.html", "my report");
    let stdout = environment.run().stdout;
    assert_contains(&stdout, "out/report.html is kept");
    assert_contains(&stdout, "The tables and report-2.html are in out");

    let table = environment.read("out/alignments.csv");
    environment.write("out/alignments.csv", format!("{table}my note\n"));
    for _ in 0..2 {
        let stdout = environment.run().stdout;
        assert_contains(&stdout, "out/alignments.csv is kept, because it has been edited");
        assert_contains(&stdout, "The new file is out/alignments-2.csv");
    }
    assert_eq!(environment.read("out/report.html"), "my report");
    assert_eq!(environment.read("out/alignments.csv"), format!("{table}my note\n"));
    assert_eq!(environment.read("out/alignments-2.csv"), table);

    for name in ["out/report.html", "out/alignments.csv"] {
        fs::remove_file(environment.path(name)).unwrap();
    }
    assert!(!environment.run().stdout.contains("is kept"));
    assert!(!environment.path("out/alignments-2.csv").exists());
    assert_holds_one_run(&environment, "out");
}

#[test]
fn an_output_that_a_later_run_reads_is_kept() {
    let environment = create_alignment_study();
    fs::remove_file(environment.path("corpora/two.csv")).unwrap();
    environment.run();
    let seed_words = environment.read("out/seed_words.csv");
    environment.edit(
        "sweep.toml",
        "classifiers",
        "seed_words = \"out/seed_words.csv\"\nclassifiers",
    );
    for _ in 0..2 {
        assert_contains(
            &environment.run().stdout,
            "out/seed_words.csv is kept, because it is an input",
        );
        assert_eq!(environment.read("out/seed_words.csv"), seed_words);
    }
    assert!(!environment.path("out/seed_words.parquet").exists());
}

#[test]
fn patterns_and_directories_skip_outputs() {
    for (corpora, output_directory) in [
        ("corpora/*.csv", "corpora"),
        ("corpora/*", "corpora"),
        ("corpora/*", "corpora/results/first"),
        ("corpora", "corpora/results"),
    ] {
        let environment = create_alignment_study();
        environment.edit("sweep.toml", "corpora/*", corpora);
        let arguments = ["run", "sweep.toml", "--out", output_directory];
        let description = environment.lacuna(&["check", "sweep.toml"]).stdout;
        environment.lacuna(&arguments);
        let files = environment.files(output_directory);
        environment.lacuna(&arguments);
        assert_eq!(environment.files(output_directory), files, "{corpora}");
        environment.write(&format!("{output_directory}/alignments.csv"), "edited");
        assert_eq!(environment.lacuna(&["check", "sweep.toml"]).stdout, description);
    }
}

#[test]
fn a_pattern_skips_the_directory_of_an_interrupted_run() {
    let environment = create_alignment_study();
    // Storing the job's record fails, after the output directory has been created.
    environment.write("store/jobs", "not a directory");
    environment.failing(&["run", "sweep.toml", "--store", "store", "--out", "corpora/out"]);
    assert!(
        environment.path("corpora/out").is_dir() && environment.files("corpora/out").is_empty()
    );
    environment.lacuna(&["check", "sweep.toml"]);
}

#[test]
fn sweeps_of_the_same_name_have_their_own_directories() {
    let environment = gaps::study();
    copy_study(&environment, "first", 4);
    copy_study(&environment, "second", 5);
    environment.lacuna(&["run", "first/sweep.toml"]);
    let first_files = environment.files("results/sweep");
    let ran = environment.lacuna(&["run", "second/sweep.toml"]);
    assert_contains(&ran.stdout, "are in results/sweep-second");
    assert_eq!(environment.files("results/sweep"), first_files);

    environment.edit("first/sweep.toml", "seeds = 4", "seeds = 6");
    environment.lacuna(&["run", "second/../first/sweep.toml"]);
    assert_eq!(read_seed_count(&environment, "results/sweep"), 6);
    fs::remove_dir_all(environment.path("results/sweep")).unwrap();
    environment.edit("second/sweep.toml", "seeds = 5", "seeds = 7");
    environment.lacuna(&["run", "second/sweep.toml"]);
    assert_eq!(read_seed_count(&environment, "results/sweep-second"), 7);
}

#[test]
fn two_sweeps_that_start_together_have_their_own_directories() {
    let environment = gaps::study();
    copy_study(&environment, "first", 4);
    copy_study(&environment, "second", 5);
    let processes =
        ["first/sweep.toml", "second/sweep.toml"].map(|sweep| environment.spawn(&["run", sweep]));
    assert_eq!(processes.map(|mut process| process.exit_code()), [Some(0); 2]);
    assert_eq!(fs::read_dir(environment.path("results")).unwrap().count(), 2);
}

#[test]
fn two_runs_at_once_publish_one_after_the_other() {
    let environment = gaps::study();
    copy_study(&environment, "first", 4);
    copy_study(&environment, "second", 5);
    environment.run();
    let before = environment.files("out");
    let lock =
        fs::File::options().write(true).open(environment.path("out/.lacuna-output/lock")).unwrap();
    lock.lock().unwrap();
    let processes = ["first/sweep.toml", "second/sweep.toml"]
        .map(|sweep| environment.spawn(&["run", sweep, "--out", "out"]));
    wait_until("both wait for the lock", || {
        (environment.read("log").matches("waiting for another process").count() == 2).then_some(())
    });
    assert_eq!(environment.files("out"), before);
    drop(lock);
    assert_eq!(processes.map(|mut process| process.exit_code()), [Some(0); 2]);
    assert_ne!(environment.files("out"), before);
    assert_holds_one_run(&environment, "out");
}

#[cfg(unix)]
#[test]
fn a_write_that_fails_midway_leaves_the_previous_run() {
    let environment = gaps::study();
    environment.run();
    let before = environment.files("out");
    environment.edit("sweep.toml", "seeds = 40", "seeds = 41");
    environment.lacuna(&["run", "sweep.toml", "--out", "expected"]);
    // The limit passes the first tables and not the report. Unless ignored, the signal kills.
    for (prologue, exit_code) in [("trap '' XFSZ;", Some(1)), ("ulimit -c 0;", None)] {
        let script = format!("{prologue} ulimit -f 32; exec \"$0\" run sweep.toml --out out");
        let mut command = std::process::Command::new("sh");
        command
            .args(["-c", &script, env!("CARGO_BIN_EXE_lacuna")])
            .current_dir(environment.path(""));
        let output = command.output().unwrap();
        assert_eq!(output.status.code(), exit_code, "{output:?}");
        assert!(exit_code.is_none() || output.stderr.starts_with(b"error: cannot write to out"));
        assert_eq!(environment.files("out"), before);
    }
    assert!(environment.path("out/.lacuna-output/transaction/new-0").exists());
    environment.run();
    assert_eq!(environment.files("out"), environment.files("expected"));
    assert!(!environment.path("out/.lacuna-output/transaction").exists());
}

#[test]
fn a_directory_without_a_manifest_is_updated_through_its_run_record() {
    let environment = gaps::study();
    copy_study(&environment, "other", 5);
    environment.lacuna(&["run", "sweep.toml"]);
    // This leaves what 0.2.0 wrote.
    fs::remove_dir_all(environment.path("results/sweep/.lacuna-output")).unwrap();
    environment.write("results/sweep/selection.csv", "edited");
    let before = environment.files("results/sweep");
    let record = environment.read("results/sweep/run.json");
    environment.lacuna(&["run", "other/sweep.toml"]);
    assert_eq!(environment.files("results/sweep"), before);

    environment.edit("sweep.toml", "seeds = 40", "seeds = 4");
    assert_eq!(environment.lacuna(&["run", "sweep.toml"]).stdout.matches("is kept").count(), 1);
    assert_eq!(read_seed_count(&environment, "results/sweep"), 4);
    assert_eq!(environment.read("results/sweep/selection.csv"), "edited");
    assert_eq!(environment.read("results/sweep/.lacuna-output/original-run.json"), record);
}

#[test]
fn a_corrupt_manifest_loses_nothing_and_a_later_format_is_refused() {
    const MANIFEST: &str = "out/.lacuna-output/manifest.json";
    let environment = create_alignment_study();
    environment.run();
    environment.edit(MANIFEST, "\"format\": 1", "\"format\": 2");
    assert_contains(&environment.failing(&["run", "sweep.toml", "--out", "out"]), "Upgrade Lacuna");
    environment.write(MANIFEST, "{");
    environment.write("out/corpora.csv", "edited");
    environment.run();
    assert_eq!(environment.read("out/corpora.csv"), "edited");
}

#[test]
fn results_refuses_an_input_and_keeps_a_users_file() {
    let environment = TestEnvironment::from_case("out-overwrites-corpus");
    let _cluster = [coordinator(&environment, "store", &[]), worker(&environment)];
    let job = submit(&environment);
    assert_input_is_refused(
        &environment,
        &["results", &job, "--wait", "--out", "."],
        "corpora.csv",
    );
    environment.write("out/report.html", "my report");
    let stdout = environment.lacuna(&["results", &job, "--wait", "--out", "out"]).stdout;
    assert_contains(&stdout, "The new file is out/report-2.html");
    assert_eq!(environment.read("out/report.html"), "my report");
}

#[test]
fn import_keeps_a_users_word_list() {
    let environment = TestEnvironment::new();
    for (name, content) in [
        (
            "Korean_annotations/adj-Korean-final-combined.csv",
            "Korean_Word,POS,I_Feel,I_Am\n기쁘다,adjective,acceptable,acceptable\n",
        ),
        (
            "English_annotations/adj-English-final-combined.csv",
            "Word,POS,I_Feel,I_Am\nglad,adjective,acceptable,acceptable\n",
        ),
        (
            "Korean_English_mappings/Emotion_Words_Combined_Clean.csv",
            "Korean_Word,English_Word,POS,Translational_Equivalence\n기쁘다,glad,adjective,1\n",
        ),
    ] {
        environment.write(&format!("release/{name}"), content);
    }
    environment.write("lists/en.csv", "word\nmine\n");
    for _ in 0..2 {
        let stdout = environment.lacuna(&["import", "evoke", "release", "--out", "lists"]).stdout;
        assert_contains(&stdout, "The new file is lists/en-2.csv");
    }
    assert_eq!(environment.read("lists/en.csv"), "word\nmine\n");
    assert_contains(&environment.read("lists/en-2.csv"), "glad");
    assert_eq!(environment.files("lists").len(), 4);
}

#[test]
fn embed_keeps_only_the_vectors_of_the_same_model_and_words() {
    let environment = TestEnvironment::new();
    let model = repository().join("tests/models/bert");
    let create_command = |words: &str, kind: &str| {
        let model = model.to_str().unwrap();
        environment.command(&[
            "embed",
            model,
            words,
            "--embeddings",
            kind,
            "--word2vec",
            "--out",
            "out",
        ])
    };
    let embed = |words, kind| Ran::expecting(0, create_command(words, kind).output().unwrap());
    environment.write("words.txt", "dog\ncat\n");
    embed("words.txt", "first");
    embed("words.txt", "last");
    assert_eq!(environment.files("out").len(), 2);

    environment.write("words.txt", "horse\n");
    environment.write("out/last4.vec", "cow\n");
    assert_contains(&embed("words.txt", "last4").stdout, "Wrote last4-2.vec");
    assert_eq!(environment.files("out").len(), 2);
    let refused = Ran::expecting(1, create_command("out/last4.vec", "last4").output().unwrap());
    assert_contains(&refused.stderr, "is both an input and an output");
    assert_eq!(environment.read("out/last4.vec"), "cow\n");
}

#[test]
fn init_writes_all_its_files_or_none() {
    let environment = TestEnvironment::new();
    environment.write("taken/en.csv", "mine");
    assert_contains(&environment.failing(&["init", "gaps", "taken"]), "en.csv is there already");
    assert_eq!(files_under(&environment.path("taken")), [environment.path("taken/en.csv")]);
    environment.lacuna(&["init", "lexify", "new"]);
    assert_eq!(files_under(&environment.path("new")).len(), 4);
}
