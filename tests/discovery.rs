//! Discovery on the made-up languages of `gaps`, with more or less known about them.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::gaps::{GAPS, PAIRS, add_model, study, tiny_bert, word};
use crate::harness::{Row, TestEnvironment, number};

/// Each list as one word a line, and no translations.
fn unlabelled() -> TestEnvironment {
    let environment = study();
    environment.edit("sweep.toml", "translations = \"translations.csv\"", "");
    for language in ["aa", "bb"] {
        environment.write(
            &format!("{language}.csv"),
            (0..PAIRS + GAPS).rev().map(|at| word(language, at)).join("\n"),
        );
    }
    environment
}

fn candidates(environment: &TestEnvironment) -> Vec<Row> {
    environment.table("candidates").into_iter().filter(|row| row["source"] == "aa").collect()
}

fn scores(environment: &TestEnvironment) -> Vec<[String; 3]> {
    environment
        .table("candidates")
        .iter()
        .map(|row| ["word", "score", "nearest"].map(|column| row[column].clone()))
        .collect()
}

#[test]
fn two_plain_lists_give_a_ranking_that_is_called_unvalidated() {
    let environment = unlabelled();
    environment.edit("sweep.toml", "seeds", "keep = 1\nseeds");
    assert!(
        environment.run().stdout.contains("unvalidated")
            && !environment.path("out/spaces.csv").exists()
    );
    assert!(
        environment.read("out/candidates.csv").starts_with("source,target,word,score,nearest,")
    );
    assert_eq!(environment.table("selection")[0]["embedding"], "sharp");
    let rows = candidates(&environment);
    assert_eq!(
        BTreeSet::from_iter(rows[..GAPS].iter().map(|row| row["word"].clone())),
        (PAIRS..PAIRS + GAPS).map(|at| word("aa", at)).collect()
    );
    assert!(
        rows[GAPS..]
            .iter()
            .all(|row| row["nearest"].starts_with(&row["word"].replacen("aa", "bb", 1))
                && row["probability"].is_empty())
    );
}

#[test]
fn no_label_or_translation_reaches_the_score() {
    let (labelled, plain) = (study(), unlabelled());
    labelled.run();
    plain.run();
    assert_eq!(scores(&labelled), scores(&plain));
}

#[test]
fn judged_words_give_probabilities_and_baselines_without_a_new_search() {
    let environment = unlabelled();
    environment.run();
    let verdict = |at| {
        if at % 5 == 1 {
            ""
        } else if at < PAIRS {
            "0"
        } else {
            "1"
        }
    };
    let rows =
        (0..PAIRS + GAPS).map(|at| format!("{},{},{}", word("aa", at), verdict(at), 100 - at));
    environment.write("aa.csv", format!("word,gap,frequency\n{}", rows.format("\n")));
    assert_eq!(environment.run().tasks("neighbours"), (0, 2));

    let validation = environment
        .table("discovery")
        .iter()
        .map(|row| format!("{} {} {}", row["ranking"], row["judged"], row["auc"]))
        .join(", ");
    assert_eq!(validation, "score 54 1, probability 54 1, word length 54 0.5, frequency 54 1");
    let (rows, rate) = (candidates(&environment), GAPS as f64 / (PAIRS + GAPS) as f64);
    assert!(
        (rows.iter().map(|row| number(row, "probability")).sum::<f64>() / rows.len() as f64 - rate)
            .abs()
            < 0.05
    );
}

#[test]
fn three_languages_are_embedded_once_and_compared_as_listed() {
    let environment = TestEnvironment::new();
    environment.write("sweep.toml", "study = \"gaps\"\n[languages]\naa.words = \"all.csv\"\nbb.words = \"all.csv\"\ncc.words = \"cc.csv\"\n");
    add_model(&environment, &tiny_bert());
    let rows = (0..30).map(|at| {
        format!(
            "{},{},{}",
            word("aa", at),
            if at < 12 { word("bb", at) } else { String::new() },
            if at == 3 { "I am {}." } else { "" }
        )
    });
    environment.write("all.csv", format!("aa,bb,aa_frame\n{}\nψυχή\nhotel", rows.format("\n")));
    environment.write(
        "cc.csv",
        format!("{}\nhotels\nthe hotel", (0..8).map(|at| word("c", at)).join("\n")),
    );
    let ran = environment.run();
    assert!(ran.tasks("embeddings") == (3, 0) && ran.stdout.contains("lopsided"));
    assert_eq!(
        environment
            .table("candidates")
            .iter()
            .map(|row| row["source"].clone() + &row["target"])
            .unique()
            .count(),
        6
    );
    let rows = candidates(&environment);
    assert!(rows.iter().all(|row| row["score"].is_empty() == (row["word"] == "ψυχή")));
    assert!(
        rows.iter()
            .all(|row| row["nearest"].contains("the hotel") == (row["phrases"] == "the hotel"))
    );
    assert!(
        rows.iter()
            .filter(|row| row["word"] == "hotel")
            .all(|row| row["nearest"].contains("hotels") == (row["spelled_alike"] == "hotels"))
    );

    environment.edit("sweep.toml", "[languages]", "pairs = [[\"cc\", \"aa\"]]\n[languages]");
    environment.run();
    assert!(
        environment
            .table("candidates")
            .iter()
            .all(|row| row["source"] == "cc" && row["target"] == "aa")
    );
}

#[test]
fn too_few_translations_cost_only_the_replication() {
    let environment = study();
    environment
        .write("translations.csv", format!("aa,bb\n{},{}\n", word("aa", PAIRS), word("bb", 0)));
    let stdout = environment.run().stdout;
    assert!(stdout.contains("no replication from `aa`") && stdout.contains("need 10"), "{stdout}");
    assert_eq!(
        candidates(&environment).iter().filter(|row| row["gap_and_translated"] == "True").count(),
        1
    );
}

#[test]
fn a_fallback_scores_only_what_no_other_model_can_spell() {
    let environment = unlabelled();
    environment.edit("aa.csv", &word("aa", 0), "ψυχή");
    ["sharp", "blurred"]
        .iter()
        .for_each(|name| environment.edit(&format!("{name}.aa.vec"), &word("aa", 0), "ψυχή"));
    let ready = environment.read("sweep.toml");
    let score_of = |models: String| {
        environment.write("sweep.toml", models);
        environment.run();
        let rows = candidates(&environment);
        ["ψυχή", &word("aa", 1)]
            .map(|word| rows.iter().find(|row| row["word"] == word).unwrap()["score"].clone())
    };
    let bert = format!("[[models]]\n{}\n", tiny_bert());
    let by_bert = score_of(ready[..ready.find("[[models]]").unwrap()].to_owned() + &bert);
    let by_vectors = score_of(ready.clone());
    let mixed = score_of(ready.replace("vectors =", "fallback = true\nvectors =") + &bert);
    assert!(by_bert[0].is_empty() && by_bert[1] != by_vectors[1]);
    assert_eq!(mixed, [by_vectors[0].clone(), by_bert[1].clone()]);
}

#[test]
fn a_bare_model_ignores_the_frames() {
    let environment = unlabelled();
    let sweep = environment.read("sweep.toml");
    environment.write("sweep.toml", &sweep[..sweep.find("[[models]]").unwrap()]);
    add_model(&environment, &tiny_bert());
    let run = || (environment.run(), scores(&environment)).1;
    let framed = run();
    environment.edit("sweep.toml", "id =", "bare = true\nid =");
    let bare = run();
    environment.edit("sweep.toml", "bare = true", "");
    environment.edit("sweep.toml", "frame =", "# frame =");
    assert!(bare != framed && bare == run());
}

#[test]
fn only_the_adjusted_score_takes_a_cognate_as_evidence() {
    for (score, moves) in [("adjusted", true), ("plain", false)] {
        let environment = unlabelled();
        environment.edit("sweep.toml", "seeds", &format!("score = \"{score}\"\nseeds"));
        let first = || {
            (
                environment.run(),
                number(
                    candidates(&environment)
                        .iter()
                        .find(|row| row["word"] == word("aa", 0))
                        .unwrap(),
                    "score",
                ),
            )
                .1
        };
        let before = first();
        ["bb.csv", "sharp.bb.vec", "blurred.bb.vec"]
            .iter()
            .for_each(|file| environment.edit(file, &word("bb", 0), &word("aa", 0)));
        assert_eq!(first() < before - 0.1, moves);
    }
}
