//! Word lists, tables and vector files in `tests/cases` give the values in their `EXPECT.txt`.

use itertools::Itertools;

use crate::harness::{TestEnvironment, number};

const XX_WORDS: &str = "kuri nawe tomi pala siku lemo batu wiro ahe rakan sula mendo";

#[track_caller]
fn assert_check_shows(environment: &TestEnvironment, phrases: &[&str]) {
    let output = environment.lacuna(&["check", "sweep.toml"]).stdout;
    assert!(phrases.iter().all(|phrase| output.contains(phrase)), "{output}");
}

/// Runs the sweep, and compares the words of `xx` that it ranks with `XX_WORDS`.
#[track_caller]
fn assert_ranks_xx_words(environment: &TestEnvironment) {
    environment.run();
    let rows = environment.table("candidates");
    let words = rows.iter().filter(|row| row["source"] == "xx").map(|row| row["word"].as_str());
    assert_eq!(words.sorted().collect_vec(), XX_WORDS.split(' ').sorted().collect_vec());
}

#[test]
fn a_cldf_form_table_gives_each_language_its_own_rows() {
    for case in ["cldf-forms-pooled", "cldf-forms-refused"] {
        let environment = TestEnvironment::from_case(case);
        let counts = "xx: 12 words from forms.csv (12 of 36 rows used; 24 of another language, first on line 3)";
        assert_check_shows(
            &environment,
            &[counts, "xx.vec: 12 of 36 rows used; 24 of unlisted words"],
        );
        assert_ranks_xx_words(&environment);
    }
}

#[test]
fn a_cldf_form_table_needs_no_column_setting() {
    for setting in ["", "column = \"Value\""] {
        let environment = TestEnvironment::from_case("cldf-forms-refused");
        environment.edit("sweep.toml", "column = \"Form\"", setting);
        assert_check_shows(&environment, &["xx: 12 words", "kuri, nawe, tomi, pala, siku"]);
    }
}

#[test]
fn a_language_column_of_unknown_name_is_selected_by_the_suggested_filter() {
    let environment = TestEnvironment::from_case("cldf-forms-pooled");
    environment.edit("forms.csv", "Language_ID", "Kieli");
    let setting = "filter = { \"Kieli\" = \"xx\" }";
    environment.assert_refused(&["forms.csv:3", "`xx`, `yy`, `zz`", setting, "filter = {}"]);
    environment.edit("sweep.toml", "\"forms.csv\"", &format!("\"forms.csv\"\n{setting}"));
    assert_ranks_xx_words(&environment);
    environment.edit("sweep.toml", setting, "filter = {}");
    assert_check_shows(&environment, &["xx: 36 words"]);
}

#[test]
fn a_frequency_list_with_spaces_gives_words_and_frequencies() {
    let environment = TestEnvironment::from_case("frequency-list-with-spaces");
    assert_check_shows(&environment, &["xx: 12 words from frequencies.txt, 12 with a frequency"]);
    assert_ranks_xx_words(&environment);
}

#[test]
fn the_user_chooses_whether_a_cell_has_synonyms() {
    let environment = TestEnvironment::from_case("synonyms-in-a-cell");
    environment.assert_refused(&[
        "concepts.tsv:2",
        "one word in each cell",
        "synonyms = \"split\"",
    ]);
    environment.edit("sweep.toml", "translations =", "synonyms = \"split\"\ntranslations =");
    assert_check_shows(&environment, &["xx: 15 words", "en: 15 words", "19 translations from"]);
    environment.edit("sweep.toml", "\"split\"", "\"keep\"");
    assert_check_shows(&environment, &["xx: 12 words", "en: 12 words", "12 translations from"]);
}

#[test]
fn quotation_marks_in_an_unquoted_tsv_are_text() {
    for case in ["tsv-quote-merges-rows", "tsv-quote-refused"] {
        let environment = TestEnvironment::from_case(case);
        assert_check_shows(&environment, &["12 utterances, 36 words", "0 skipped"]);
    }
}

#[test]
fn a_stray_byte_in_utf8_is_reported_with_or_without_an_encoding() {
    let environment = TestEnvironment::from_case("toolbox-stray-latin1-byte");
    let expected = ["story.txt:22", "UTF-8 but for line 22"];
    environment.assert_refused(&expected);
    environment.edit("sweep.toml", ", encoding = \"windows-1252\"", "");
    environment.assert_refused(&expected);
}

#[test]
fn a_word_gets_the_vector_of_its_exact_spelling() {
    let environment = TestEnvironment::from_case("vec-nbsp-twin");
    assert_check_shows(&environment, &["xx.vec: 12 of 13 rows used; 1 repeated"]);
    environment.run();
    let rows = environment.table("candidates");
    let row = rows.iter().find(|row| row["word"] == "kuri").unwrap();
    assert!(row["nearest"].starts_with("dog"), "{row:?}");
    assert!((number(row, "score") - 0.532_806).abs() < 1e-5, "{row:?}");
    assert_eq!(row["rank"], "3");
}

#[test]
fn compressed_and_binary_vectors_are_named_as_such() {
    TestEnvironment::from_case("vec-gzip").assert_refused(&["xx.vec.gz", "gzip", "Unpack it"]);
    TestEnvironment::from_case("vec-binary").assert_refused(&[
        "xx.bin",
        "binary word2vec",
        "gensim",
    ]);
}

#[test]
fn an_unknown_value_in_a_sweep_gets_its_line_and_a_suggestion() {
    let environment = TestEnvironment::from_case("frequency-list-with-spaces");
    environment.edit("sweep.toml", "[\"first\"]", "[\n\"first\",\n\"sentense\"]");
    environment.assert_refused(&[
        "sweep.toml:13",
        "unknown value `sentense`",
        "Did you mean `sentence`?",
    ]);
}
