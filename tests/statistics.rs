//! The gap study gives the same figure, or the same reason for giving none, in every output.

use calamine::{Reader, Xlsx};
use itertools::Itertools;

use crate::gaps::{self, GAPS, PAIRS, word};
use crate::harness::{Row, TestEnvironment, number};

const RANDOM_CASE: &str = "auc-from-top-only-review";

#[track_caller]
fn assert_stated_everywhere(environment: &TestEnvironment, stdout: &str, table: &str, text: &str) {
    assert!(stdout.contains(text), "{stdout}");
    let report = environment.read("out/report.html").replace("&#x27;", "'");
    assert!(report.contains(text), "report.html lacks `{text}`");
    assert!(environment.read(&format!("out/{table}.csv")).contains(text), "{table} lacks `{text}`");
}

fn assert_columns_empty(rows: &[Row], columns: &[&str]) {
    assert!(!rows.is_empty());
    for (row, &column) in rows.iter().cartesian_product(columns) {
        assert_eq!(row[column], "", "{row:?}");
    }
}

fn open_workbook(environment: &TestEnvironment) -> Xlsx<std::io::BufReader<std::fs::File>> {
    calamine::open_workbook(environment.path("out/review.xlsx")).unwrap()
}

/// Writes `verdicts.csv` for the words of the workbook to which `get_verdict` gives one.
fn review_workbook(environment: &TestEnvironment, get_verdict: impl Fn(&str) -> &'static str) {
    let sheet = open_workbook(environment).worksheet_range("aa to bb").unwrap();
    let words = sheet.rows().skip(1).map(|row| row[0].to_string());
    let rows = words.map(|word| format!("{word},{},aa,bb\n", get_verdict(&word))).join("");
    environment.write("verdicts.csv", format!("word,verdict,source,target\n{rows}"));
}

/// `RANDOM_CASE` after a first run, and whether each of its words is a gap.
fn run_random_case() -> (TestEnvironment, impl Fn(&str) -> bool) {
    let environment = TestEnvironment::from_case(RANDOM_CASE);
    environment.run();
    let translations = environment.read("translations.csv");
    (environment, move |word: &str| !translations.contains(&format!("\n{word},")))
}

#[test]
fn a_review_of_the_top_gives_its_share_of_gaps_and_no_auc() {
    let environment = TestEnvironment::from_case(RANDOM_CASE);
    let stdout = environment.run().stdout;
    assert_columns_empty(&environment.table("discovery"), &["auc", "auc_low", "precision"]);
    assert_columns_empty(&environment.table("candidates"), &["probability"]);
    let reason = "There is no AUC: the review covers 20 of the workbook's 150 rows";
    assert_stated_everywhere(&environment, &stdout, "discovery", reason);
    let top = &environment.table("verdicts")[0];
    let [low, high] = ["share_low", "share_high"].map(|column| number(top, column));
    assert_eq!(top["share"], "0.2");
    let share = format!("4 of 20 clear verdicts are gaps: a share of 0.20 [{low:.2}, {high:.2}]");
    assert!(stdout.contains(&share) && environment.read("out/report.html").contains(&share));
}

#[test]
fn a_complete_review_of_random_vectors_gives_chance_and_the_number_of_gaps() {
    let (environment, is_gap) = run_random_case();
    review_workbook(&environment, |word| if is_gap(word) { "gap" } else { "not a gap" });
    for translations in ["translations =", "# translations ="] {
        environment.edit("sweep.toml", "translations =", translations);
        let stdout = environment.run().stdout;
        let score = &environment.table("discovery")[0];
        let [auc, low, high] = ["auc", "auc_low", "auc_high"].map(|column| number(score, column));
        assert!(low < 0.5 && 0.5 < high && high - low < 0.3, "{score:?}");
        assert!(stdout.contains(&format!("AUC {auc:.2} [{low:.2}, {high:.2}]")), "{stdout}");
        let in_report = format!("AUC {auc:.2}, 95% interval {low:.2} to {high:.2}");
        assert!(environment.read("out/report.html").contains(&in_report));
        let probability_sum: f64 =
            environment.table("candidates").iter().map(|row| number(row, "probability")).sum();
        assert!((probability_sum - 50.0).abs() < 10.0, "{probability_sum}");
    }
}

#[test]
fn blank_rows_are_not_evidence() {
    let (environment, is_gap) = run_random_case();
    for (verdict, marks_gaps, reason) in
        [("gap", true, "only gaps are marked"), ("not a gap", false, "last verdict are blank")]
    {
        review_workbook(&environment, |word| if is_gap(word) == marks_gaps { verdict } else { "" });
        let stdout = environment.run().stdout;
        assert_columns_empty(&environment.table("verdicts"), &["share", "share_low"]);
        assert_columns_empty(&environment.table("discovery"), &["auc"]);
        assert_stated_everywhere(&environment, &stdout, "verdicts", reason);
    }
}

#[test]
fn labels_on_a_small_part_of_the_list_give_no_probabilities() {
    let environment = gaps::study();
    environment.edit(
        "sweep.toml",
        "translations =",
        "pairs = [[\"aa\", \"bb\"]]\n# translations =",
    );
    let get_label = |index| match index {
        ..GAPS => "0",
        PAIRS.. => "1",
        _ => "",
    };
    let rows = (0..PAIRS + GAPS).map(|index| format!("{},{}", word("aa", index), get_label(index)));
    environment.write("aa.csv", format!("word,gap\n{}", rows.format("\n")));
    let stdout = environment.run().stdout;
    assert_eq!(environment.table("discovery")[0]["auc"], "1");
    assert_columns_empty(&environment.table("candidates"), &["probability"]);
    assert_stated_everywhere(&environment, &stdout, "discovery", "16 of 68 words have a label");
}

#[test]
fn a_classifier_without_weights_retrieves_nothing() {
    let environment = TestEnvironment::from_case("classifier-without-weights");
    let stdout = environment.run().stdout;
    let classifiers = environment.table("classifiers");
    let headlines = classifiers.iter().filter(|row| row["c"] == "0.1").cloned().collect_vec();
    assert_columns_empty(&headlines, &["auc", "auc_low", "auc_high"]);
    assert!(headlines.iter().all(|row| row["retrieved"] == "0" && row["flagged"] == "0"));
    assert!(classifiers.iter().all(|row| row["auc"].is_empty() || number(row, "auc") >= 0.5));
    assert!(environment.table("thresholds").iter().all(|row| row["flagged"] == "0"));
    assert_columns_empty(&environment.table("gappiness"), &["probability"]);
    assert_stated_everywhere(&environment, &stdout, "classifiers", "classifier kept no predictor");
    assert!(stdout.contains("AUC none, nothing retrieved"), "{stdout}");
}

#[test]
fn one_gap_gives_no_interval_and_no_text_about_one() {
    let environment = TestEnvironment::from_case("one-gap-interval");
    let stdout = environment.run().stdout;
    assert_columns_empty(
        &environment.table("discovery"),
        &["auc_low", "auc_high", "precision_low"],
    );
    assert_columns_empty(&environment.table("candidates"), &["probability"]);
    let reason = "The AUC has no interval: too few words are judged (gaps: 1,";
    assert_stated_everywhere(&environment, &stdout, "discovery", reason);
    let report = environment.read("out/report.html");
    for claim in ["95%", "logistic regression", "We embedded"] {
        assert!(!stdout.contains(claim) && !report.contains(claim), "{claim}");
    }
}

#[test]
fn random_vectors_are_called_meaningless_before_anything_else() {
    let environment = TestEnvironment::from_case("model-does-not-know-language");
    for (translations, test) in
        [("translations =", "translations"), ("# translations =", "overlap")]
    {
        environment.edit("sweep.toml", "translations =", translations);
        let stdout = environment.run().stdout;
        let warning = stdout.lines().next().unwrap();
        assert!(warning.starts_with("Warning: the ranking between aa and bb is meaningless"));
        let report = environment.read("out/report.html");
        assert!(report.find(warning).unwrap() < report.find("<article").unwrap());
        for advice in ["review.xlsx", "first candidates", "a speaker"] {
            assert!(!stdout.contains(advice) && !report.contains(advice), "{advice}");
        }
        let mut workbook = open_workbook(&environment);
        assert_eq!(workbook.sheet_names(), ["Warning", "aa to bb"]);
        assert_eq!(workbook.worksheet_range("Warning").unwrap()[(0, 0)], warning);
        let result = &environment.table("language_test")[0];
        assert_eq!(
            [&result["test"], &result["passed"], &result["decides"]],
            [test, "False", "True"]
        );
        assert!(
            environment.table("candidates").iter().all(|row| row["languages_known"] == "False")
        );
    }
}

#[test]
fn vectors_that_share_a_space_pass_both_language_tests() {
    let environment = gaps::study();
    assert!(environment.run().stdout.contains("The model knows aa and bb."));
    let results = environment.table("language_test");
    assert!(results.len() == 4 && results.iter().all(|row| row["passed"] == "True"), "{results:?}");
    assert_eq!(open_workbook(&environment).sheet_names(), ["aa to bb", "bb to aa", "Instructions"]);
}

#[test]
fn a_significant_minority_of_translations_does_not_pass() {
    let environment = gaps::study();
    // Ten pairs stay right, and each of the others gets the next one's translation.
    let get_target = |index| if index < 10 { index } else { 10 + (index - 9) % (PAIRS - 10) };
    let pairs =
        (0..PAIRS).map(|index| format!("{},{}", word("aa", index), word("bb", get_target(index))));
    environment.write("translations.csv", format!("aa,bb\n{}", pairs.format("\n")));
    environment.run();
    let result = &environment.table("language_test")[0];
    assert!(number(result, "p") < 0.001 && result["passed"] == "False", "{result:?}");
}
