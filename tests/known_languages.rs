//! The language test on real word lists: languages that the models know, and field languages that
//! they do not.

use std::collections::HashSet;

use itertools::Itertools;
use lacuna_learn::random::Random;

use crate::harness::{TestEnvironment, read_table, repository};
use crate::published::shared;

const PAIR_COUNT: usize = 200;
const STARTER_MODEL: &str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";

/// An English word and its translation.
type Pair = [String; 2];

/// A seeded sample of the English words of a translations file, each with one translation.
fn sample_translations(path: &std::path::Path, code: &str) -> Vec<Pair> {
    let rows = read_table(path);
    let shuffled = Random::new(0).permutation(rows.len()).into_iter().map(|index| &rows[index]);
    let pairs = shuffled.map(|row| [row["en"].clone(), row[code].clone()]);
    let is_one_word = |word: &String| word.chars().all(char::is_alphabetic);
    let pairs = pairs.filter(|pair| pair.iter().all(is_one_word));
    pairs.unique_by(|pair| pair[0].clone()).take(PAIR_COUNT).collect()
}

/// The most frequent words of a corpus whose gloss has exactly one lexical part, with that part.
fn extract_glossed_words(corpus: &str) -> Vec<Pair> {
    let mut tokens = Vec::new();
    for row in read_table(&shared(&format!("data/corpora/{corpus}.csv"))) {
        let [words, glosses] =
            ["Analyzed_Word", "Gloss"].map(|it| row[it].split('\t').collect_vec());
        for (word, gloss) in words.iter().zip(&glosses).filter(|_| words.len() == glosses.len()) {
            let parts = gloss.split(|c: char| !c.is_alphanumeric() && c != '_');
            let stems =
                parts.filter(|it| it.len() > 2 && it.bytes().all(|b| b.is_ascii_lowercase()));
            if let Ok(stem) = stems.exactly_one()
                && word.chars().all(char::is_alphabetic)
                && !word.is_empty()
            {
                tokens.push([stem.to_owned(), (*word).to_owned()]);
            }
        }
    }
    let counts = tokens.into_iter().counts().into_iter();
    let by_frequency = counts.sorted_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
    let mut used_words = HashSet::new();
    let pairs = by_frequency.map(|(pair, _)| pair).unique_by(|pair| pair[0].clone());
    pairs.filter(|pair| used_words.insert(pair[1].clone())).take(PAIR_COUNT).collect()
}

/// The configurations in which the verdict on `pairs` is not `is_known`.
fn find_wrong_verdicts(name: &str, pairs: &[Pair], is_known: bool) -> Vec<String> {
    let environment = TestEnvironment::with_hub();
    for (side, code) in ["en", "xx"].into_iter().enumerate() {
        let list = format!("{code}.csv");
        let words = pairs.iter().map(|pair| &pair[side]).unique();
        environment.write(&list, format!("word\n{}", words.format("\n")));
        environment.lacuna(&["embed", STARTER_MODEL, &list, "--out", code]);
    }
    let rows = pairs.iter().map(|pair| pair.join(","));
    environment.write("translations.csv", format!("en,xx\n{}", rows.format("\n")));

    let supplied = "models = [{ name = 'supplied', vectors = { en = 'en/sentence.parquet', xx = 'xx/sentence.parquet' } }]";
    let mut wrong_verdicts = Vec::new();
    for (models, translations) in
        ["", supplied].into_iter().cartesian_product(["translations = 'translations.csv'", ""])
    {
        let languages = "languages = { en.words = 'en.csv', xx.words = 'xx.csv' }";
        environment
            .write("sweep.toml", ["study = 'gaps'", languages, models, translations].join("\n"));
        let stdout = environment.run().stdout;
        let verdict = stdout.lines().find(|line| line.contains("is required")).unwrap();
        println!("{name}: {verdict}");
        if stdout.starts_with("Warning") == is_known {
            let vectors = if models.is_empty() { "default models" } else { "supplied vectors" };
            let input = if translations.is_empty() { "no translations" } else { "translations" };
            wrong_verdicts.push(format!("{name}, {vectors}, {input}"));
        }
    }
    wrong_verdicts
}

/// `known` has the paths of translations files with their language codes, and `unknown` has corpora.
fn assert_verdicts(
    known: &[(std::path::PathBuf, &str)],
    unknown: &[&str],
    expected_errors: &[&str],
) {
    let known = (known.iter())
        .flat_map(|(path, code)| find_wrong_verdicts(code, &sample_translations(path, code), true));
    let unknown = (unknown.iter())
        .flat_map(|corpus| find_wrong_verdicts(corpus, &extract_glossed_words(corpus), false));
    assert_eq!(known.chain(unknown).collect_vec(), expected_errors);
}

#[test]
#[ignore = "needs the reference data and two models"]
fn development_languages_get_the_right_verdict() {
    let known = [
        (shared("data/en-it-adj/translations.csv"), "it"),
        (shared("data/en-it-noun-food/translations.csv"), "it"),
        (shared("data/evoke-lists/translations.csv"), "ko"),
        (shared("data/en-id/translations.csv"), "id"),
        (repository().join("examples/gaps/translations.csv"), "es"),
    ];
    assert_verdicts(&known, &["otc_komnzo", "mc_teop", "sig_tsez", "mc_kalamang"], &[]);
}

#[test]
#[ignore = "needs the reference data and two models"]
fn held_out_languages_get_the_documented_verdicts() {
    let known = ["hun", "jpn", "heb"]
        .map(|code| (shared(&format!("data/dictionaries/en-{code}.csv")), code));
    // Uruangnirin has many Indonesian loans, and only translations tell it from a known language.
    let expected_errors = ["otc_uruangnirin, default models, no translations"];
    assert_verdicts(
        &known,
        &["mc_nafsan", "mc_sanzhi", "otc_jarawara", "otc_uruangnirin"],
        &expected_errors,
    );
}
