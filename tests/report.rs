//! The report in a browser, and the speakers' workbook there and back.

use std::fs;

use calamine::{Data, Reader, Xlsx};
use itertools::Itertools;

use crate::browser::Browser;
use crate::gaps::{self, GAPS, PAIRS, word};
use crate::harness::{Row, TestEnvironment, number};
use crate::lexify;

const AWKWARD: [&str; 9] = [
    "</script><script>alert(1)</script>",
    "<img src=x onerror=alert(1)>",
    "=1+1",
    "-naa",
    "&amp; <!--",
    "서럽다",
    "سَعِيد",
    "缘分",
    "ɛ̰̃́ŋ",
];
const FIRST: &str = "#section-1";

/// The gap study with the first words of `aa`, and an embedding, under awkward names.
fn awkward_study() -> TestEnvironment {
    let environment = gaps::study();
    for (at, awkward) in AWKWARD.iter().enumerate() {
        // A word2vec file has no room for a space.
        for file in ["aa.csv", "translations.csv", "sharp.aa.vec", "blurred.aa.vec"] {
            environment.edit(file, &word("aa", at), &awkward.replace(' ', "/"));
        }
    }
    environment.edit("sweep.toml", "name = \"sharp\"", "name = \"<script>&\\u0007\"");
    environment.edit("sweep.toml", "pca = [8]", "pca = [4, 8]");
    environment
}

fn sheet(environment: &TestEnvironment, file: &str) -> Vec<Vec<String>> {
    let mut workbook: Xlsx<_> = calamine::open_workbook(environment.path(file)).unwrap();
    assert!(workbook.worksheet_formula("aa to bb").unwrap().is_empty());
    let text = |cell: &Data| match cell {
        Data::String(_) | Data::Empty => cell.to_string(),
        other => panic!("{other:?} is not text"),
    };
    workbook
        .worksheet_range("aa to bb")
        .unwrap()
        .rows()
        .map(|row| row.iter().map(text).collect())
        .collect()
}

fn save(environment: &TestEnvironment, file: &str, rows: &[Vec<String>]) {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    workbook.add_worksheet().write_row_matrix(0, 0, rows).unwrap();
    workbook.save(environment.path(file)).unwrap();
}

fn from_aa(environment: &TestEnvironment, table: &str) -> Vec<Row> {
    environment.table(table).into_iter().filter(|row| row["source"] == "aa").collect()
}

#[test]
fn verdicts_come_back_as_probabilities_and_the_workbook_is_never_lost() {
    let environment = gaps::study();
    environment.edit("sweep.toml", "translations = \"translations.csv\"", "");
    environment.write("aa.csv", (0..PAIRS + GAPS).map(|at| word("aa", at)).join("\n"));
    gaps::add_model(&environment, &gaps::tiny_bert());
    environment.run();
    let (ranking, mut rows) =
        (from_aa(&environment, "candidates"), sheet(&environment, "out/review.xlsx"));
    assert!(ranking.iter().all(|row| row["probability"].is_empty()));
    let ranks =
        rows[1..].iter().map(|row| ranking.iter().position(|it| it["word"] == row[0]).unwrap());
    let (top, drawn): (Vec<_>, Vec<_>) = ranks.partition(|&rank| rank < 34);
    assert!(top == (0..34).collect_vec() && drawn.iter().all_unique() && !drawn.is_sorted());

    for (index, row) in rows[1..].iter_mut().enumerate() {
        let is_gap = row[0] >= word("aa", PAIRS);
        row[2] = match index {
            48 => "loan",
            49 => "Unsure ",
            // One row of the top and one of the rest are skipped.
            50 | 51 => "",
            _ if is_gap => "GAP",
            _ => "not a gap",
        }
        .to_owned();
    }
    save(&environment, "out/review.xlsx", &rows);
    let filled = fs::read(environment.path("out/review.xlsx")).unwrap();
    assert!(
        environment
            .run()
            .stdout
            .contains("review.xlsx has been saved, but the sweep does not name")
    );
    environment.edit("sweep.toml", "seeds", "review = \"out/review.xlsx\"\nseeds");
    let ran = environment.run();
    assert_eq!((ran.tasks("embeddings").0, ran.tasks("neighbours").0), (0, 0));
    assert_eq!(fs::read(environment.path("out/review.xlsx")).unwrap(), filled);
    assert_eq!(
        sheet(&environment, "out/review-2.xlsx").iter().filter(|row| !row[2].is_empty()).count(),
        67
    );

    let reviewed = from_aa(&environment, "candidates");
    for (before, after) in ranking.iter().zip(&reviewed) {
        assert!(before["score"] == after["score"] && !after["probability"].is_empty());
    }
    assert!(
        number(&reviewed[0], "probability") > 0.5 && number(&reviewed[60], "probability") < 0.1
    );
    assert_eq!(from_aa(&environment, "discovery")[0]["judged"], "64");
    let tallies = from_aa(&environment, "verdicts");
    let mut counts = tallies.iter().map(|row| {
        ["part", "gaps", "not_gaps", "loans", "unsure"].map(|it| &row[it]).iter().join(" ")
    });
    assert_eq!(counts.join(", "), "top 8 24 1 0, rest 0 32 0 1");
    assert!(environment.read("out/report.html").contains("so about 0 [0, 0] gaps lie there"));

    // A second speaker disagrees about the first word, and then mistypes.
    environment.write(
        "second.csv",
        format!("Word;Verdict;Source;Target\n{};not a gap;AA;bb\n", rows[1][0]),
    );
    environment.edit("sweep.toml", "\"out/review.xlsx\"", "[\"out/review.xlsx\", \"second.csv\"]");
    assert!(environment.run().stdout.contains("1 words were given different verdicts"));
    assert_eq!(from_aa(&environment, "candidates")[0]["verdict"], "unsure");
    environment.edit("second.csv", "not a gap", "nope");
    environment.assert_refused(&["second.csv:2", "`nope` is not a verdict"]);

    // The newer workbook takes the place of both, though it now asks about fewer words.
    let carried = fs::read(environment.path("out/review-2.xlsx")).unwrap();
    environment.edit(
        "sweep.toml",
        "[\"out/review.xlsx\", \"second.csv\"]",
        "\"out/review-2.xlsx\"\nreview_top = 4",
    );
    assert!(environment.run().stdout.contains("To go on in review-3.xlsx"));
    assert_eq!(fs::read(environment.path("out/review-2.xlsx")).unwrap(), carried);
    assert_eq!(
        sheet(&environment, "out/review-3.xlsx").iter().filter(|row| !row[2].is_empty()).count(),
        67
    );

    environment.edit("sweep.toml", "review_top = 4", "pairs = [[\"bb\", \"aa\"]]");
    environment.assert_refused(&["review-2.xlsx", "`pairs`"]);
}

#[test]
fn a_loan_is_not_counted_as_a_gap() {
    let environment = gaps::study();
    environment.run();
    let ranking = from_aa(&environment, "candidates");
    let rows = ranking.iter().take(4).zip(["gap", "loan", "loan", "unsure"]);
    let rows = rows.map(|(row, verdict)| format!("{},{verdict},aa,bb\n", row["word"])).join("");
    environment.write("review.csv", format!("word,verdict,source,target\n{rows}"));
    let judged = || number(&from_aa(&environment, "discovery")[0], "judged");
    let before = judged();
    environment.edit("sweep.toml", "seeds", "review = \"review.csv\"\nseeds");
    environment.run();
    assert_eq!(judged(), before, "a partial review does not enter the AUC");
    let top = &from_aa(&environment, "verdicts")[0];
    assert_eq!([&top["words"], &top["share"]], ["4", "0.333333"]);
}

#[test]
fn verdicts_do_not_reach_replication() {
    let environment = gaps::study();
    environment.run();
    let before = environment.read("out/classifiers.csv");
    environment
        .write("review.csv", format!("word,verdict,source,target\n{},gap,aa,bb\n", word("aa", 0)));
    environment.edit("sweep.toml", "seeds", "review = \"review.csv\"\nseeds");
    environment.run();
    assert_eq!(environment.read("out/classifiers.csv"), before);
    let candidates = from_aa(&environment, "candidates");
    assert_eq!(candidates.iter().filter(|row| row["gap"] == "1").count(), GAPS + 1);
}

#[test]
fn awkward_words_are_text_in_the_workbook_and_come_back() {
    let environment = awkward_study();
    environment.run();
    let mut rows = sheet(&environment, "out/review.xlsx");
    assert!(AWKWARD.iter().all(|word| rows.iter().any(|row| row[0] == word.replace(' ', "/"))));
    rows[1..].iter_mut().for_each(|row| row[2] = "loan".to_owned());
    save(&environment, "review.xlsx", &rows);
    environment.edit("sweep.toml", "seeds", "review = \"review.xlsx\"\nseeds");
    environment.run();
    assert!(from_aa(&environment, "candidates").iter().all(|row| row["verdict"] == "loan"));
    assert!(environment.read("out/candidates.csv").contains("aa,bb,'=1+1,"));
}

#[test]
#[ignore = "needs Chromium"]
fn candidates_are_searched_sorted_and_shown_as_typed() {
    let environment = awkward_study();
    environment.run();
    let mut browser = Browser::open(&environment);
    let [search, words] = ["input", "td:nth-child(2)"].map(|part| format!("{FIRST} {part}"));
    let ranking = from_aa(&environment, "candidates")
        .into_iter()
        .map(|row| row["word"].trim_start_matches('\'').to_owned())
        .collect_vec();
    assert_eq!(browser.texts(&words), ranking[..25]);
    browser.click(&format!("{FIRST} .next"));
    assert_eq!(browser.texts(&words), ranking[25..50]);
    browser.click(&format!("{FIRST} th:nth-child(3)"));
    assert_eq!(browser.texts(&words), ranking.iter().rev().take(25).cloned().collect_vec());
    browser.click(&format!("{FIRST} th:nth-child(3)"));
    assert_eq!(browser.texts(&words), ranking[..25]);
    for awkward in AWKWARD.map(|word| word.replace(' ', "/")) {
        browser.type_into(&search, &awkward.to_uppercase());
        assert_eq!(browser.texts(&words), [awkward]);
    }

    let figures = browser.with("figcaption a", "all => all.map(it => it.getAttribute('href'))");
    assert_eq!(figures.as_array().unwrap().len(), 19);
    assert!(
        figures
            .as_array()
            .unwrap()
            .iter()
            .all(|path| environment.path("out").join(path.as_str().unwrap()).is_file())
    );
    assert!(browser.texts("svg text").contains(&"<script>&\u{FFFD}".to_owned()));
    assert_eq!(browser.count("img, script:not([type])"), 0);
    assert_eq!(browser.texts(".answer.apart .part"), ["Replication"; 2]);
}

#[test]
#[ignore = "needs Chromium"]
fn the_map_is_coloured_filtered_and_read() {
    let environment = lexify::study(lexify::SEEING);
    let corpus = environment.read("corpora/one.csv");
    environment.write(
        "corpora/one.csv",
        corpus.replace(".\n", " <b>缘分</b>.\n").replace("?\n", " <b>缘分</b>?\n"),
    );
    environment.run();
    let mut browser = Browser::open(&environment);
    assert_eq!(browser.texts(".map output"), ["375 of 375 tokens"]);
    browser.choose(".colouring", "l1");
    let cells = environment
        .table("imputed")
        .into_iter()
        .filter(|row| row["language"] == "l1")
        .collect_vec();
    for (shown, flag) in [("imputed", "False"), ("observed", "True")] {
        browser.choose(".shown", shown);
        let lemmas =
            cells.iter().filter(|row| row["observed"] == flag).counts_by(|row| &row["lemma"]);
        assert_eq!(
            browser.texts(".map output"),
            [format!("{} of 375 tokens", lemmas.values().sum::<usize>())]
        );
        let legend = browser.texts(".map text");
        assert!(
            lemmas.iter().all(
                |(lemma, count)| legend.contains(&format!("\u{2068}{lemma}\u{2069} ({count})"))
            )
        );
    }
    browser.point_at(".map .points");
    let tip = browser.texts(".tip:not([hidden])").concat();
    assert!(
        tip.contains("<b>缘分</b>") && tip.contains("l1, u") && tip.ends_with("(observed)"),
        "{tip}"
    );
    assert!(["saw", "see", "watched"].contains(&&*browser.texts(".tip mark")[0]));

    browser.choose("#section-2 .picker select", "watch");
    assert_eq!(browser.texts("#section-2 td:nth-child(2)"), ["l1"]);
    assert!(browser.texts("#section-2 .example").iter().all(|example| example.contains("watched")));
}
