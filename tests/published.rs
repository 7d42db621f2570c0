//! Lacuna against reference tables that were computed in NumPy, scikit-learn and PyTorch.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use crate::browser::Browser;
use crate::harness::{Row, TestEnvironment, number, read_table, repository};

pub fn shared(path: &str) -> PathBuf {
    std::env::var_os("LACUNA_SHARED")
        .map_or(repository().join("../shared"), PathBuf::from)
        .join(path)
}

fn run(sweep: PathBuf) -> TestEnvironment {
    let environment = TestEnvironment::with_hub();
    environment.lacuna(&["run", sweep.to_str().unwrap(), "--store", "store", "--out", "out"]);
    environment
}

#[track_caller]
fn assert_close(found: &[Row], expected: &[Row], keys: &[&str], column: &str, tolerance: f64) {
    let key = |row: &Row| keys.iter().map(|&key| row[key].clone()).collect::<Vec<_>>();
    let found: HashMap<_, _> = found.iter().map(|row| (key(row), number(row, column))).collect();
    assert_eq!(found.len(), expected.len());
    for row in expected {
        let (found, expected) = (found[&key(row)], number(row, column));
        assert!(
            (found - expected).abs() <= tolerance,
            "{column} of {:?} is {found}, not {expected}",
            key(row)
        );
    }
}

#[test]
#[ignore = "needs the reference data"]
fn the_evoke_release_gives_the_papers_lists() {
    let environment = TestEnvironment::new();
    environment.lacuna(&[
        "import",
        "evoke",
        shared("data/evoke").to_str().unwrap(),
        "--out",
        "out",
    ]);
    for list in ["ko", "en", "translations"] {
        assert_eq!(
            environment.table(list),
            read_table(&shared(&format!("data/evoke-lists/{list}.csv")))
        );
    }
}

#[test]
#[ignore = "needs the reference data, four models and Chromium"]
fn the_gap_study_matches_its_reference_tables() {
    let environment = run(shared("sweeps/evoke.toml"));
    for (table, keys, column, tolerance) in [
        ("selection", &["embedding", "selected"][..], "d", 0.001),
        ("spaces", &["source", "embedding", "transform", "seed"], "auc", 0.005),
        ("classifiers", &["source", "predictors", "c"], "auc", 0.01),
        ("gappiness", &["source", "word", "gap"], "probability", 0.005),
    ] {
        assert_close(
            &environment.table(table),
            &read_table(&shared(&format!("expected/gaps/{table}.csv"))),
            keys,
            column,
            tolerance,
        );
    }
    assert_eq!(Browser::open(&environment).count("figure svg"), 17);
}

#[test]
#[ignore = "needs a model"]
fn the_gaps_example_finds_its_gaps() {
    let environment = run(repository().join("examples/gaps/sweep.toml"));
    assert!(environment.table("classifiers").iter().all(|row| number(row, "auc_low") > 0.5));
}

#[test]
#[ignore = "needs the reference data"]
fn alignment_matches_its_reference_tables() {
    let environment = run(shared("sweeps/align-44.toml"));
    let (found, expected) = (
        environment.table("alignment_scores"),
        read_table(&shared("expected/lexify/alignment_scores.csv")),
    );
    for column in expected[0].keys().filter(|column| *column != "language") {
        assert_close(&found, &expected, &["language"], column, 0.005);
    }
    let link = |row: &Row| {
        ["language", "utterance", "seed", "word", "lemma"]
            .map(|column| row[column].trim_start_matches('\'').to_owned())
    };
    let found: HashSet<_> = environment.table("alignments").iter().map(link).collect();
    let expected = read_table(&shared("expected/lexify/alignments.csv"));
    assert!(
        expected.iter().filter(|row| found.contains(&link(row))).count() * 1000
            >= expected.len() * 995
    );
}

#[test]
#[ignore = "needs the reference data and a model"]
fn induction_is_as_accurate_as_scikit_learns() {
    let found = run(shared("sweeps/lexify-3.toml")).table("induction");
    let expected = read_table(&shared("expected/lexify/induction.csv"));
    for classifier in ["baseline", "knn", "svc", "mlp", "mlp-100"] {
        let found: f64 = found
            .iter()
            .filter(|row| row["classifier"] == classifier)
            .map(|row| number(row, "accuracy"))
            .sum();
        let difference = (found - expected.iter().map(|row| number(row, classifier)).sum::<f64>())
            / expected.len() as f64;
        // Only the perceptrons train in another way, and so only they may do better.
        assert!(
            difference >= -0.01 && (classifier.starts_with("mlp") || difference <= 0.002),
            "{classifier}: {difference}"
        );
    }
}

#[test]
#[ignore = "needs a model"]
fn the_lexify_example_tells_two_kinds_of_knowing_apart() {
    let cells = run(repository().join("examples/lexify/sweep.toml")).table("imputed");
    let predicted: Vec<_> = cells.iter().filter(|cell| cell["observed"] == "False").collect();
    // Each corpus has its twelve sentences about facts first.
    let is_right = |cell: &&&Row| {
        (number(cell, "utterance") > 12.0)
            == ["cono", "ken"].iter().any(|stem| cell["lemma"].contains(stem))
    };
    assert!(
        predicted.len() > 100
            && predicted.iter().filter(is_right).count() * 10 >= predicted.len() * 8
    );
}

#[test]
#[ignore = "needs two models"]
fn what_init_writes_runs_as_it_is_and_is_never_overwritten() {
    for (study, table) in [("gaps", "candidates"), ("lexify", "imputed")] {
        let environment = TestEnvironment::with_hub();
        environment.lacuna(&["init", study]);
        environment.lacuna(&["check", "sweep.toml"]);
        environment.run();
        assert!(
            environment.table(table).len() > 100
                && environment.failing(&["init", study]).contains("there already")
        );
    }
}

#[test]
#[ignore = "needs the reference data"]
fn real_files_give_their_counts_or_their_errors() {
    let sweep = |file: &str, keys: &str| {
        let environment = TestEnvironment::new();
        environment.write(
            "sweep.toml",
            format!(
                "study = \"lexify\"\nclassifiers = []\ncorpora = [{{ path = {:?}{keys} }}]",
                shared("formats").join(file)
            ),
        );
        environment
    };
    // The three whose counts depend on how a wrapped or empty record is read have a margin.
    for (file, count, margin, is_scored) in [
        ("mcnafsan_utterances.csv", 263, 0, true),
        // One of these has words in its text and none in its analysis.
        ("komnzo_sentences.csv", 1969, 0, true),
        ("daakaka_examples.csv", 756, 0, true),
        ("doreco_teop1238_Gol_01.eaf", 31, 0, false),
        ("doreco_goem1240_c00JMquest2.eaf", 41, 0, false),
        ("mc_persian_g1-f-01.eaf", 19, 0, false),
        ("kalamang_glosses.flextext", 9, 0, false),
        ("vatlongos.xml", 468, 3, true),
        ("kakabe.txt", 169, 3, true),
        ("daakaka_examples.sfm", 6998, 10, true),
        ("lez-dev-track2-uncovered", 88, 0, false),
        ("arh_chibergis-ud-test.conllu", 438, 0, true),
    ] {
        let environment = sweep(file, "");
        environment.run();
        let read = &environment.table("corpora")[0];
        assert!(
            (number(read, "utterances") as usize).abs_diff(count) <= margin
                && number(read, "glossed") > 0.5 * count as f64,
            "{file}: {read:?}"
        );
        let scores = environment.table("alignment_scores");
        assert!(
            scores.len() >= usize::from(is_scored)
                && scores.iter().all(|row| number(row, "accuracy") > 0.7),
            "{file}: {scores:?}"
        );
    }
    for (file, keys, cause) in [
        ("lapollaqiang_examples.csv", "", "both words and a translation"),
        ("ht_autogramm-ud-test.conllu", "", "translated into `fr`"),
        ("pem_txt_sb.db", "", "`encoding = "),
        ("pem_txt_sb.db", ", encoding = 'cp1252'", "`\\f`"),
        (
            "pem_txt_sb.db",
            ", encoding = 'cp1252', tiers.translation = 'f'",
            "do not look like English",
        ),
    ] {
        sweep(file, keys).assert_refused(&[file, cause]);
    }
    let environment = sweep("doreco_rows.csv", "");
    environment.run();
    assert!(
        environment.table("corpora").len() == 44
            && !environment.read("out/alignments.csv").contains('<')
    );
}
