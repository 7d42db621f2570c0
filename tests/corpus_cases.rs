//! Corpora in `tests/cases`, each with the result that its `EXPECT.txt` gives.

use itertools::Itertools;
use lacuna_formats::text::to_nfc;

use crate::harness::{Row, TestEnvironment};

const FIRST_UTTERANCE: &str = "kuri rati pala ||| The dog sees the fish.";

/// Runs `check` and `run`, and compares utterances, words, glossed and skipped. Returns `check`'s output.
#[track_caller]
fn assert_counts(environment: &TestEnvironment, expected: [usize; 4]) -> String {
    let description = environment.lacuna(&["check", "sweep.toml"]).stdout;
    let [utterances, words, glossed, skipped] = expected;
    let counts =
        format!(": {utterances} utterances, {words} words, {glossed} glossed, {skipped} skipped");
    assert!(description.contains(&counts), "{description}");
    environment.run();
    let row = &environment.table("corpora")[0];
    let columns = ["utterances", "words", "glossed", "skipped"];
    assert_eq!(columns.map(|column| row[column].parse::<usize>().unwrap()), expected);
    description
}

#[track_caller]
fn assert_contains(text: &str, phrases: &[&str]) {
    assert!(phrases.iter().all(|phrase| text.contains(phrase)), "{text}");
}

/// The distinct values of a column of `alignments.csv`, sorted.
fn list_values(
    environment: &TestEnvironment,
    column: &str,
    filter: impl Fn(&Row) -> bool,
) -> Vec<String> {
    let rows = environment.table("alignments").into_iter().filter(filter);
    rows.map(|row| row[column].clone()).sorted().dedup().collect()
}

#[track_caller]
fn assert_dog_is_linked(environment: &TestEnvironment) {
    assert_eq!(list_values(environment, "word", |row| row["seed"] == "dog"), ["kuri"]);
}

#[test]
fn ungrammatical_examples_are_skipped() {
    let environment = TestEnvironment::from_case("cldf-ungrammatical-examples");
    assert_contains(&assert_counts(&environment, [12, 36, 0, 4]), &["4 marked as ungrammatical"]);
}

#[test]
fn a_clitic_is_not_a_gloss() {
    assert_counts(&TestEnvironment::from_case("elan-clitic-counts-as-gloss"), [12, 36, 0, 0]);
}

#[test]
fn elan_utterances_are_read_once_with_their_ids_and_other_tiers_are_counted() {
    for (case, unused) in [
        ("elan-doubled", "other tiers: 12 (`ft_rus@SP1`)"),
        ("elan-free-translation-two-texts", "other tiers: 12 (`tx2@SP1`)"),
        ("elan-type-beats-name", "other tiers: 15 (`tx2@SP1`, `not@SP1`)"),
        ("elan-id-above-the-text", ""),
    ] {
        let environment = TestEnvironment::from_case(case);
        let description = assert_counts(&environment, [12, 36, 0, 0]);
        assert_contains(&description, &[&format!("story.001  {FIRST_UTTERANCE}"), unused]);
        assert_eq!(description.contains("not used"), !unused.is_empty(), "{description}");
        let expected_ids = (1..=12).map(|number| format!("story.{number:03}")).collect_vec();
        assert_eq!(list_values(&environment, "utterance", |_| true), expected_ids);
        assert_eq!(environment.table("alignments").len(), 36);
    }
}

#[test]
fn the_user_chooses_between_two_translation_tiers() {
    let environment = TestEnvironment::from_case("elan-gloss-line");
    environment.assert_refused(&[
        "story.eaf",
        "`phonemicTranslation`",
        "`englishLine`",
        "translation = ",
    ]);
    environment.edit("sweep.toml", "text =", "translation = \"englishLine\", text =");
    assert_contains(&assert_counts(&environment, [12, 36, 0, 0]), &[FIRST_UTTERANCE]);
    assert_eq!(environment.table("seed_words").len(), 36);
}

#[test]
fn a_line_of_words_in_one_annotation_is_divided() {
    let environment = TestEnvironment::from_case("elan-gloss-line-as-words");
    assert_counts(&environment, [12, 36, 12, 0]);
    assert_dog_is_linked(&environment);
    environment.edit("sweep.toml", "\"GL\"", "\"GLS\"");
    environment.assert_refused(&["story.eaf", "`GLS`", "`tiers.glosses`"]);
}

#[test]
fn a_text_tier_of_words_has_its_glosses() {
    let environment = TestEnvironment::from_case("elan-text-tier-divided-into-words");
    assert_counts(&environment, [12, 36, 12, 0]);
    let source = environment.path("story.eaf").into();
    let file =
        lacuna_formats::corpus::File { source, tiers: &Default::default(), requires_english: true };
    let utterance = &lacuna_formats::corpus::read(&file).unwrap().lines[0].utterance;
    assert_eq!([&utterance.words[1], &utterance.glosses[1].gloss], ["ratin", "see-PRS"]);
}

#[test]
fn a_translation_covers_all_its_segments() {
    let environment = TestEnvironment::from_case("elan-translation-spans-segments");
    assert_contains(&assert_counts(&environment, [12, 36, 0, 0]), &[FIRST_UTTERANCE]);
    assert_dog_is_linked(&environment);
}

#[test]
fn an_example_does_not_take_the_next_entrys_gloss() {
    let environment = TestEnvironment::from_case("mdf-gloss-of-next-entry");
    let description = assert_counts(&environment, [10, 30, 0, 0]);
    assert_contains(&description, &["other markers: 30 (`\\lx`, `\\ge`, `\\ps`)"]);
}

#[test]
fn a_file_translated_into_another_language_is_skipped() {
    let environment = TestEnvironment::from_case("mixed-translation-languages");
    let description = assert_counts(&environment, [12, 36, 0, 12]);
    assert_contains(&description, &["12 translated into another language"]);
    assert!(
        list_values(&environment, "utterance", |_| true).iter().all(|id| id.starts_with("one:"))
    );

    // The user's own seed words may be in any language.
    environment.write("seeds/Toy.csv", "utterance,seed,start,end\ntwo:1,chien,3,8\n");
    environment.edit("sweep.toml", "classifiers", "seed_words = \"seeds\"\nclassifiers");
    assert_counts(&environment, [24, 72, 0, 0]);
}

fn create_environment(name: &str, content: &str, entry_keys: &str) -> TestEnvironment {
    let environment = TestEnvironment::new();
    environment.write(name, content);
    let corpora = format!("corpora = [{{ path = '{name}'{entry_keys} }}]");
    environment.write("sweep.toml", format!("study = \"lexify\"\nclassifiers = []\n{corpora}\n"));
    environment
}

#[test]
fn a_text_translated_into_another_language_is_skipped() {
    let rows = [
        "a,ba du,The old woman went down to the river.\n",
        "b,ba du,La vieja bajó al río con sus hijos para lavar la ropa.\n",
        "c,ba du,old woman go river wash clothes\n",
    ];
    let content = format!("Text_ID,text,translation\n{}", rows.map(|row| row.repeat(8)).concat());
    assert_counts(&create_environment("toy.csv", &content, ""), [16, 32, 0, 8]);
}

#[test]
fn short_texts_go_with_the_rest_of_their_file() {
    let row = "ba du,La vieja bajó al río con sus hijos para lavar la ropa.\n";
    let content = format!("Text_ID,text,translation\n{}b,{row}", format!("a,{row}").repeat(8));
    create_environment("toy.csv", &content, "").assert_refused(&["do not look like English"]);
}

#[test]
fn files_that_are_listed_separately_may_have_the_same_ids() {
    let second_entry = ", language = 'Toy' }, { path = 'b.txt', language = 'Toy'";
    let environment = create_environment("a.txt", "ba du ||| A dog.\n", second_entry);
    environment.write("b.txt", "ko du ||| A cat.\n");
    assert_contains(&assert_counts(&environment, [2, 4, 0, 0]), &["a:1  ba du", "b:1  ko du"]);
}

#[test]
fn a_file_without_the_named_tier_is_refused() {
    TestEnvironment::from_case("named-tier-absent").assert_refused(&["two.eaf", "`practical`"]);
}

#[test]
fn the_sweeps_language_selects_from_a_table_of_several() {
    let content = "Language_ID,text,translation\naa,ba du,A dog.\nbb,ko,A cat.\n";
    let environment = create_environment("toy.csv", content, ", language = \"aa\"");
    assert_contains(&assert_counts(&environment, [1, 2, 0, 0]), &["other languages: 1 (`bb`)"]);
    environment.edit("sweep.toml", "\"aa\"", "\"Toy\"");
    environment.assert_refused(&["toy.csv", "`aa`, `bb`"]);
}

#[test]
fn a_style_code_is_not_a_seed() {
    let environment = TestEnvironment::from_case("toolbox-inline-markup");
    assert_counts(&environment, [12, 36, 0, 0]);
    let seeds = environment.table("seed_words").into_iter().map(|row| row["seed"].clone());
    assert_eq!(seeds.take(4).collect_vec(), ["dog", "see", "pala", "fish"]);
    assert!(!environment.read("out/alignments.csv").contains("fv"));
}

#[test]
fn fragments_and_lemmas_are_composed() {
    let environment = TestEnvironment::from_case("lemma-decomposed");
    environment.run();
    for column in ["word", "fragment", "lemma"] {
        let values = list_values(&environment, column, |_| true);
        assert!(values.iter().all(|value| to_nfc(value) == *value), "{values:?}");
        assert!(
            values.iter().any(|value| value.contains("àn") || value.contains("kà")),
            "{values:?}"
        );
    }
}

#[test]
fn decomposed_names_and_ids_are_composed_and_still_match_their_seed_words() {
    let content = "ID,text,translation\ne\u{301}1,ba du,A dog.\n";
    let environment = create_environment("Yele\u{301}.csv", content, ", family = \"E\u{301}\"");
    environment.write("seeds.csv", "utterance,seed,start,end\né1,dog,2,5\n");
    environment.edit("sweep.toml", "classifiers", "seed_words = \"seeds.csv\"\nclassifiers");
    assert!(!environment.run().stdout.contains("belong to none"));
    assert_contains(&environment.read("out/corpora.csv"), &["Yelé,1,2,0,0,,É,"]);
    assert!(environment.path("out/bitexts/Yelé.txt").exists());
}

#[test]
fn check_and_run_say_when_most_utterances_are_one_word() {
    let content = "kuri/rati/pala ||| The dog sees the fish.\n".repeat(3);
    let environment = create_environment("toy.txt", &content, "");
    let note = "3 of the 3 utterances of toy are one word";
    assert_contains(&assert_counts(&environment, [3, 3, 0, 0]), &[note]);
    assert_contains(&environment.run().stdout, &[note]);
    environment.write("toy.txt", content.replace('/', "፡"));
    assert!(!assert_counts(&environment, [3, 9, 0, 0]).contains("one word"));
}

#[test]
fn words_that_have_only_morphemes_are_read() {
    let environment = TestEnvironment::from_case("emeld-morphemes-only");
    let description = assert_counts(&environment, [12, 36, 12, 0]);
    assert_contains(&description, &["kuri ratin pala ||| The dog sees the fish."]);
}

#[test]
fn formats_that_are_not_read_are_named_with_a_remedy() {
    TestEnvironment::from_case("elan-tab-export").assert_refused(&["tab-delimited", ".eaf"]);
    TestEnvironment::from_case("pangloss")
        .assert_refused(&["Pangloss", "`text` and `translation`"]);

    let environment = TestEnvironment::from_case("moses-two-files");
    environment.assert_refused(&["train.en", "plain text", "`words ||| translation`"]);
    let [words, translations] = ["train.toy", "train.en"].map(|name| environment.read(name));
    let lines = words
        .lines()
        .zip(translations.lines())
        .map(|(left, right)| format!("{left} ||| {right}\n"));
    environment.write("joined.txt", lines.collect::<String>());
    environment.edit("sweep.toml", "train.*", "joined.txt");
    assert_counts(&environment, [12, 36, 0, 0]);
}
