//! The gap study on made-up languages, in which a translation lies near its word and a gap has none.

use std::fmt::Write;
use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use itertools::Itertools;
use lacuna_learn::random::Random;

use crate::harness::{Ran, TestEnvironment, files_under, number, repository};

pub const PAIRS: usize = 60;
pub const GAPS: usize = 8;
const SWEEP: &str = r#"study = "gaps"
translations = "translations.csv"
seeds = 40
pca = [8]

[languages.aa]
words = "aa.csv"

[languages.bb]
words = "bb.csv"
frame = "I am {}."
"#;

pub fn word(language: &str, number: usize) -> String {
    let letter = |at: usize| char::from(b'a' + (at % 26) as u8);
    format!("{language}{}{}", letter(number / 26), letter(number))
}

pub fn study() -> TestEnvironment {
    let environment = TestEnvironment::new();
    for language in ["aa", "bb"] {
        let rows = (0..PAIRS + GAPS)
            .map(|at| format!("{},{}\n", word(language, at), if at < PAIRS { "" } else { "1" }));
        environment
            .write(&format!("{language}.csv"), "word,gap\n".to_owned() + &rows.collect::<String>());
    }
    let pairs = (0..PAIRS).map(|at| format!("{},{}\n", word("aa", at), word("bb", at)));
    environment.write("translations.csv", "aa,bb\n".to_owned() + &pairs.collect::<String>());
    environment.write("sweep.toml", SWEEP);
    add_vectors(&environment, "sharp", 0.3);
    add_vectors(&environment, "blurred", 1.0);
    environment
}

fn add_vectors(environment: &TestEnvironment, name: &str, noise: f32) {
    for (side, language) in [(1, "aa"), (2, "bb")] {
        let (mut text, mut blur) = (String::new(), Random::new(side));
        for at in 0..PAIRS + GAPS {
            let mut meaning =
                Random::new(10 + at as u32 + if at < PAIRS { 0 } else { 1000 * side });
            text += &word(language, at);
            (0..24).for_each(|_| {
                write!(text, " {}", meaning.signed_unit() + noise * blur.signed_unit()).unwrap()
            });
            text += "\n";
        }
        environment.write(&format!("{name}.{language}.vec"), text);
    }
    add_model(
        environment,
        &format!(
            "name = \"{name}\"\nvectors = {{ aa = \"{name}.aa.vec\", bb = \"{name}.bb.vec\" }}"
        ),
    );
}

pub fn add_model(environment: &TestEnvironment, keys: &str) {
    environment
        .write("sweep.toml", format!("{}\n[[models]]\n{keys}\n", environment.read("sweep.toml")));
}

pub fn tiny_bert() -> String {
    format!("id = {:?}", repository().join("tests/models/bert"))
}

#[test]
fn planted_gaps_are_found_and_every_table_is_written() {
    let environment = study();
    environment.edit("sweep.toml", "seeds", "keep = 1\nseeds");
    let ran = environment.lacuna(&["run", "sweep.toml"]);
    assert!(
        ran.stdout.contains("8 of 8 gaps among 8 words flagged")
            && ran.stdout.contains("results/sweep"),
        "{}",
        ran.stdout
    );
    environment.run();

    let selection = environment.table("selection");
    let kept: Vec<_> =
        selection.iter().map(|row| (row["embedding"].as_str(), row["selected"].as_str())).collect();
    assert_eq!(kept, [("sharp", "True"), ("blurred", "False")]);
    assert_eq!(
        (environment.table("spaces").len(), environment.table("classifiers").len()),
        (2 * 4 * 40, 2 * 2 * 8)
    );
    let flagged = environment
        .table("gappiness")
        .into_iter()
        .filter(|row| number(row, "probability") >= 0.5)
        .counts_by(|row| row["gap"].clone());
    let headlines = environment
        .table("classifiers")
        .into_iter()
        .filter(|row| row["predictors"] == "unaligned" && row["c"] == "0.1");
    assert_eq!(
        flagged.values().sum::<usize>(),
        headlines.map(|row| number(&row, "flagged") as usize).sum::<usize>()
    );
    assert!(
        flagged["1"] == 2 * GAPS && flagged.get("0").is_none_or(|&others| others < PAIRS / 10),
        "{flagged:?}"
    );
    for (table, columns) in [
        ("selection", "embedding,t,d,p,p_fdr,selected"),
        (
            "spaces",
            "source,target,embedding,transform,seed,auc,p1_train_csls,p1_test_csls,p1_train_cosine,p1_test_cosine",
        ),
        ("classifiers", "source,target,predictors,c,auc,retrieved,gaps,flagged"),
        ("gappiness", "source,target,word,gap,probability"),
    ] {
        assert!(environment.read(&format!("out/{table}.csv")).starts_with(columns));
        assert!(environment.path(&format!("out/{table}.parquet")).exists());
    }
    let record: serde_json::Value =
        serde_json::from_str(&environment.read("out/run.json")).unwrap();
    assert_eq!(record["sweep"]["languages"]["aa"]["frame"], "{}");
    assert_eq!(
        record["inputs"]["aa.csv"],
        format!("blake3:{}", blake3::hash(environment.read("aa.csv").as_bytes()))
    );
}

#[test]
fn tables_do_not_depend_on_the_number_of_threads() {
    let environment = study();
    add_model(&environment, &tiny_bert());
    for threads in ["1", "5"] {
        let arguments =
            ["run", "sweep.toml", "--store", &format!("store{threads}"), "--out", threads];
        Ran::expecting(
            0,
            environment.command(&arguments).env("RAYON_NUM_THREADS", threads).output().unwrap(),
        );
    }
    assert_eq!(environment.files("1"), environment.files("5"));
}

#[test]
fn a_killed_run_resumes_to_the_same_tables() {
    let environment = study();
    add_model(&environment, &tiny_bert());
    environment.edit("sweep.toml", "seeds = 40", "seeds = 1000");
    environment.lacuna(&["run", "sweep.toml", "--store", "other", "--out", "whole"]);
    // Each run is killed a little further on than the last.
    for (stage, milliseconds) in
        [("embeddings", 0), ("selection", 0), ("selection", 40), ("spaces", 0)]
    {
        let mut command = environment.command(&["run", "sweep.toml", "--out", "out"]);
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        BufReader::new(child.stderr.take().unwrap())
            .lines()
            .find(|line| line.as_ref().unwrap().starts_with(stage));
        std::thread::sleep(std::time::Duration::from_millis(milliseconds));
        child.kill().unwrap();
        child.wait().unwrap();
    }
    let stderr = environment.run().stderr;
    assert!(
        stderr.lines().all(|line| !line.starts_with("spaces") || line.contains(" 0 computed")),
        "{stderr}"
    );
    assert_eq!(environment.files("out"), environment.files("whole"));
}

#[test]
fn only_what_is_new_is_computed() {
    let environment = study();
    environment.edit("sweep.toml", "seeds = 40", "seeds = 100");
    assert_eq!(environment.run().tasks("spaces"), (4, 0));
    assert_eq!(environment.run().stderr, "");

    environment.edit("sweep.toml", "seeds = 100", "seeds = 120");
    let ran = environment.run();
    assert_eq!([ran.tasks("selection"), ran.tasks("spaces")], [(0, 2), (4, 4)]);

    add_model(&environment, &tiny_bert());
    let ran = environment.run();
    assert_eq!([ran.tasks("selection"), ran.tasks("spaces")], [(1, 2), (4, 8)]);

    // This continues from the middle of a shard, and must not show in the tables.
    environment.edit("sweep.toml", "seeds = 120", "seeds = 130");
    assert_eq!(environment.run().tasks("embeddings"), (0, 2));
    environment.lacuna(&["run", "sweep.toml", "--store", "other", "--out", "fresh"]);
    assert_eq!(environment.files("out"), environment.files("fresh"));

    // These seeds are a prefix of a stored shard.
    environment.edit("sweep.toml", "seeds = 130", "seeds = 110");
    environment.run();
    environment.lacuna(&["run", "sweep.toml", "--store", "third", "--out", "fresh"]);
    assert_eq!(environment.files("out"), environment.files("fresh"));
}

#[test]
fn a_damaged_store_mends_itself() {
    let environment = study();
    add_model(&environment, &tiny_bert());
    environment.run();
    let before = environment.files("out");
    for path in files_under(&environment.path(".lacuna/artifacts")) {
        fs::write(&path, &fs::read(&path).unwrap()[1..]).unwrap();
    }
    environment.run();
    assert_eq!(environment.files("out"), before);
}

#[test]
fn a_pca_sweep_mixes_sizes_and_says_where_axes_ran_out() {
    let environment = study();
    environment.run();
    let alone = environment.table("spaces");
    environment.edit("sweep.toml", "pca = [8]", "pca = [64, 4, 8]");
    assert!(environment.run().stdout.contains("as few as 24 axes"));
    assert_eq!(environment.table("pca_sweep").len(), 2 * (3 + 3 * 3));
    let shared = environment
        .table("spaces")
        .into_iter()
        .filter(|row| ["", "8"].contains(&row["pca"].as_str()));
    assert!(shared.eq(alone));

    environment.edit("sweep.toml", "pca = [64, 4, 8]", "pca = [8]");
    environment.run();
    assert!(!environment.path("out/pca_sweep.csv").exists());
}

#[test]
fn a_word_that_a_model_cannot_spell_is_named_and_left_out_unless_kept() {
    let environment = study();
    environment.write("sweep.toml", SWEEP);
    add_model(&environment, &tiny_bert());
    environment.edit("aa.csv", "word,gap\n", "word,gap\nψυχή,1\n");
    let is_scored = || environment.table("gappiness").iter().any(|row| row["word"] == "ψυχή");
    assert!(environment.run().stdout.contains("cannot spell 1 of the words") && !is_scored());
    assert_eq!(environment.read("out/unknown_words.csv"), "model,language,word\nbert,aa,ψυχή\n");
    environment.edit("sweep.toml", "seeds", "unknown_words = \"keep\"\nseeds");
    environment.run();
    assert!(is_scored());
}

#[test]
fn vectors_from_the_embed_command_serve_as_ready_ones() {
    let environment = study();
    let model = repository().join("tests/models/bert");
    environment.lacuna(&["embed", model.to_str().unwrap(), "aa.csv", "--word2vec", "--out", "aa"]);
    environment.lacuna(&[
        "embed",
        model.to_str().unwrap(),
        "bb.csv",
        "--frame",
        "I am {}.",
        "--out",
        "bb",
    ]);
    add_model(
        &environment,
        "name = \"ready\"\nvectors = { aa = \"aa/sentence.vec\", bb = \"bb/sentence.parquet\" }",
    );
    add_model(&environment, &tiny_bert());
    environment.run();
    let d = |name: &str| {
        number(
            environment.table("selection").iter().find(|row| row["embedding"] == name).unwrap(),
            "d",
        )
    };
    assert!((d("ready") - d("bert:sentence")).abs() < 1e-4);
}

#[test]
fn bad_input_is_refused_with_its_place_and_a_remedy() {
    let cases: &[(&str, &str, &str, &[&str])] = &[
        ("sweep.toml", "aa.csv", "ab.csv", &["ab.csv", "no such file"]),
        ("sweep.toml", "seeds", "sedes", &["sweep.toml:3", "Did you mean `seeds`?"]),
        ("sweep.toml", "seeds = 40", "seeds = 0", &["sweep.toml:3", "from 1 to"]),
        ("sweep.toml", "{}", "…", &["sweep.toml:11", "`{}`"]),
        ("sweep.toml", "\"gaps\"", "\"gap\"", &["study = \"gaps\""]),
        ("sweep.toml", "name = \"sharp\"", "name = \"blurred\"", &["sweep.toml:17", "two models"]),
        (
            "sweep.toml",
            "name = \"sharp\"",
            "id = \"nobody/nothing\"\n[[models]]\nname = \"x\"",
            &["sweep.toml:14", "nobody/nothing"],
        ),
        ("aa.csv", "word,", "term,", &["aa.csv", "no column `word`"]),
        ("translations.csv", "aa,bb", "aa,cc", &["translations.csv", "no column `bb`"]),
        ("sharp.bb.vec", "bbac ", "other ", &["bb.csv:4", "`bbac` lacks a vector in sharp.bb.vec"]),
        (
            "sharp.aa.vec",
            "aaab ",
            &format!("aaab{}\nother ", " 0".repeat(24)),
            &["`aaab`", "`sharp`", "zero"],
        ),
    ];
    for (file, from, to, phrases) in cases {
        let environment = study();
        environment.edit(file, from, to);
        environment.assert_refused(phrases);
    }
    let environment = study();
    environment.write("aa.csv", environment.read("aa.csv").lines().take(10).join("\n"));
    environment.assert_refused(&["aa.csv", "only 9 words", "needs 10"]);
}

#[test]
fn extra_pairs_join_the_fit_and_are_never_scored() {
    let environment = study();
    environment.write("sweep.toml", SWEEP);
    add_model(&environment, &tiny_bert());
    environment.run();
    let before = environment.table("spaces");

    // The last pair has a gap of the domain, which must not be trained on.
    let pairs: String =
        (0..30).map(|at| format!("{},{},\n", word("xa", at), word("xb", at))).collect();
    environment
        .write("extra.csv", format!("aa,bb,bb_form\n{pairs}{},xbzz,xbzzed\n", word("aa", PAIRS)));
    environment.write(
        "sweep.toml",
        environment.read("sweep.toml") + "[extra_pairs]\ntranslations = \"extra.csv\"\n",
    );
    let ran = environment.run();
    assert!(ran.stdout.contains("30 of 30 extra pairs were trained on; 1 more"), "{}", ran.stdout);
    assert_eq!(
        (ran.tasks("embeddings"), environment.table("gappiness").len()),
        ((2, 2), 2 * (PAIRS + GAPS))
    );
    assert!(
        environment.table("spaces").len() == before.len() && environment.table("spaces") != before
    );

    let judges = ["llama", "qwen2"].map(|name| repository().join("tests/models").join(name));
    environment.write(
        "sweep.toml",
        format!(
            "{}judges = {judges:?}\nprompt = \"{{sentence}}\"\n",
            environment.read("sweep.toml")
        ),
    );
    let stdout = environment.run().stdout;
    let verdicts = environment.table("acceptability");
    assert!(
        verdicts.len() == 2 * 60
            && verdicts
                .iter()
                .all(|row| (row["acceptable"] == "True") == (number(row, "log_odds") > 0.0))
    );
    let is_rejected = |at| {
        verdicts.iter().any(|row| row["word"][2..] == word("", at) && row["acceptable"] == "False")
    };
    assert!(
        stdout.contains(&format!(
            " {} of 30 extra pairs",
            (0..30).filter(|&at| !is_rejected(at)).count()
        )),
        "{stdout}"
    );
}

#[test]
fn composed_and_decomposed_hangul_are_one_word_with_one_vector() {
    let (environment, model) = (TestEnvironment::new(), repository().join("tests/models/llama"));
    for (name, words) in [("composed", "다\n"), ("both", "\u{1103}\u{1161}\n다\n")] {
        environment.write("ko.csv", format!("word\n{words}"));
        environment.lacuna(&["embed", model.to_str().unwrap(), "ko.csv", "--out", name]);
    }
    assert_eq!(environment.files("composed"), environment.files("both"));
}

#[test]
fn a_gpu_that_is_absent_is_an_error() {
    assert!(
        study()
            .failing(&["run", "sweep.toml", "--device", "cuda:99"])
            .contains("cannot use the GPU cuda:99")
    );
}
