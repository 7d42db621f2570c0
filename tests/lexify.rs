//! The lexification study on made-up languages whose every word has a known meaning.

use itertools::Itertools;
use lacuna_learn::random::Random;

use crate::harness::{Ran, TestEnvironment, number, repository};

const NOUNS: [&str; 32] = [
    "dog", "cat", "horse", "river", "tree", "house", "road", "stone", "bird", "child", "woman",
    "man", "boat", "knife", "basket", "mountain", "village", "garden", "spear", "pig", "snake",
    "egg", "moon", "star", "king", "sister", "brother", "door", "island", "forest", "song", "goat",
];
const UTTERANCES: usize = 300;
const HEADER: &str = "ID,Language_ID,Text_ID,Primary_Text,Analyzed_Word,Gloss,Translated_Text\n";

fn stem(language: u32, meaning: usize) -> String {
    let mut random = Random::new(1000 * language + meaning as u32);
    (0..7).map(|_| char::from(b'a' + random.up_to(25) as u8)).collect()
}

/// "The dog sees the cat", where seeing has another word in a question. Only the first language
/// ever watches.
fn corpus(language: u32, utterances: usize) -> String {
    let mut random = Random::new(language);
    let row = |id: usize| {
        let nouns = random.permutation(NOUNS.len());
        let (subject, object) = (NOUNS[nouns[0]], NOUNS[nouns[1]]);
        let (verb, meaning, translation) = match id % 4 {
            0 => ("see", 100, format!("The {subject} saw the {object}.")),
            1 => ("see", 101, format!("So when did any {subject} ever see the {object}?")),
            2 if language == 1 => ("watch", 102, format!("The {subject} watched the {object}.")),
            _ => ("eat", 103, format!("The {subject} ate the {object}.")),
        };
        let [s, v, o] = [nouns[0], meaning, nouns[1]].map(|meaning| stem(language, meaning));
        format!(
            "u{id},l{language},t{},{s} {o}ka {v}.,{s}\t{o}-ka\t{v},{subject}\t{object}-ACC\t{verb},{translation}\n",
            id / 50
        )
    };
    HEADER.to_owned() + &(0..utterances).map(row).collect::<String>()
}

pub fn study(keys: &str) -> TestEnvironment {
    let environment = TestEnvironment::new();
    environment.write("corpora/one.csv", corpus(1, UTTERANCES));
    environment.write("corpora/two.csv", corpus(2, UTTERANCES));
    let model = repository().join("tests/models/bert");
    environment.write(
        "sweep.toml",
        format!(
            "study = \"lexify\"\ncorpora = [\"corpora/*\"]\nmodel = {{ id = {model:?} }}\n{keys}\n"
        ),
    );
    environment
}

pub const SEEING: &str = "[[domains]]\nname = \"seeing\"\nwords = [\"see\", \"watch\"]";

/// Its domain has 10,400 tokens, more than a map's sample.
pub fn create_sampled_study() -> TestEnvironment {
    let environment =
        study("classifiers = []\n[[domains]]\nname = \"verbs\"\nwords = [\"see\", \"eat\"]");
    environment.edit("sweep.toml", "models/bert", "models/llama");
    environment.write("corpora/one.csv", corpus(3, 5200));
    environment.write("corpora/two.csv", corpus(2, 5200));
    environment
}

#[test]
fn a_large_domain_is_mapped_from_a_sample_and_every_token_is_placed_by_its_meaning() {
    let environment = create_sampled_study();
    assert!(environment.run().tasks("placement").0 > 1);
    assert!(
        environment.read("out/report.html").contains("t-SNE was of 10,000 tokens drawn at random")
    );
    let rows = environment.table("map");
    assert_eq!(rows.len(), 10_400);
    let points =
        rows.iter().map(|row| (number(row, "x"), number(row, "y"), &row["seed"])).collect_vec();
    let has_like_neighbour = |&(index, &(x, y, seed)): &(usize, &(f64, f64, &String))| {
        let others = points.iter().enumerate().filter(|&(other, _)| other != index);
        let distances =
            others.map(|(_, point)| ((point.0 - x).powi(2) + (point.1 - y).powi(2), point.2));
        distances.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap().1 == seed
    };
    // Were the 400 tokens outside the sample misplaced, about 200 would have another seed's neighbour.
    assert!(points.iter().enumerate().filter(has_like_neighbour).count() > 10_350);
    assert_eq!(environment.table("imputed").len(), 2 * 10_400);
}

#[test]
fn known_words_are_linked_and_scored_with_no_model() {
    let environment = study("classifiers = []");
    environment.edit("sweep.toml", "models/bert", "models/none");
    environment.run();
    let links = environment.table("alignments");
    let dog =
        links.iter().filter(|row| row["language"] == "l1" && row["seed"] == "dog").collect_vec();
    assert!(
        dog.iter().all(|row| row["word"].starts_with(&stem(1, 0)))
            && dog.iter().map(|row| &row["lemma"]).all_equal()
    );
    for row in environment.table("alignment_scores") {
        assert!(
            number(&row, "accuracy") > 0.98 && (number(&row, "random") - 1.0 / 3.0).abs() < 1e-5
        );
        // The two words for seeing are two morphemes, so each gloss has one lemma.
        assert!(number(&row, "lemma_h") < 0.01, "{row:?}");
    }
}

#[test]
fn glosses_reach_no_link() {
    let environment = study("classifiers = []");
    environment.run();
    let before = environment.read("out/alignments.csv");
    environment.edit("corpora/one.csv", "Gloss", "Comment");
    assert!(environment.run().stdout.contains("Left out of scoring: l1"));
    assert_eq!(
        (environment.read("out/alignments.csv"), environment.table("alignment_scores").len()),
        (before, 1)
    );
}

#[test]
fn faulty_utterances_are_counted_and_small_languages_named() {
    let environment = study(SEEING);
    let faulty = "a,l1,t,,,,No words.\nb,l1,t,wala,wala,none,\nc,l1,t,?!,,,Nothing.\nd,l1,t,uno dos,uno\tdos,dog,The dog.\n";
    environment.write("corpora/one.csv", corpus(1, UTTERANCES) + faulty);
    environment.write("corpora/tiny.txt", "ba du ||| The dog.\nno divider\n");
    environment.write(
        "corpora/three.csv",
        "ID,Primary_Text,Translated_Text,Meta_Language_ID\n1,ba,El perro.,spa\n",
    );
    environment.run();
    assert_eq!(
        environment.read("out/corpora.csv"),
        "language,utterances,words,glossed,skipped,glottocode,family,area,citation\n\
l1,301,902,300,3,,,,\nthree,0,0,0,1,,,,\ntiny,1,2,0,1,,,,\nl2,300,900,300,0,,,,\n"
    );
    let steps = environment
        .table("left_out")
        .iter()
        .map(|row| format!("{} {}", row["language"], row["step"]))
        .join(", ");
    assert_eq!(steps, "three reading, tiny scoring, tiny induction, tiny imputing seeing");
    assert_eq!(environment.table("induction").len(), 4);

    environment.edit("sweep.toml", "corpora/*", "corpora/tiny.txt");
    assert!(environment.run().stdout.contains("imputed in 0 of 1 languages"));
    assert!(environment.table("imputed").is_empty() && environment.table("induction").is_empty());
}

#[test]
fn every_classifier_runs_on_the_baselines_tokens_in_any_context_and_folds() {
    for (keys, folds) in [("fold_by = \"token\"", "10"), ("context = \"running\"", "6")] {
        let classifiers = r#"classifiers = ["knn", "knn-3", "svc", "svc-rbf", "mlp", "mlp-100"]"#;
        let environment = study(&format!("{classifiers}\nfolds = 10\n{keys}"));
        environment.run();
        let rows = environment
            .table("induction")
            .into_iter()
            .filter(|row| row["language"] == "l1")
            .collect_vec();
        assert_eq!((rows.len(), rows[0]["classifier"].as_str()), (7, "baseline"));
        let baseline = number(&rows[0], "accuracy");
        for row in &rows {
            assert_eq!((&row["tokens"], &row["folds"][..]), (&rows[0]["tokens"], folds));
            let reduction = (number(row, "accuracy") - baseline) / (1.0 - baseline);
            assert!((number(row, "error_reduction") - reduction).abs() < 1e-3, "{row:?}");
        }
    }
}

#[test]
fn texts_are_held_out_where_there_are_enough_and_the_report_says_what_was_computed() {
    let environment = study("");
    environment.write("corpora/two.csv", corpus(2, 200));
    let summary = environment.run().stdout;
    let rows = environment.table("induction");
    let folds =
        rows.iter().map(|row| format!("{} {} {}", row["language"], row["fold_by"], row["folds"]));
    assert_eq!(folds.dedup().collect_vec(), ["l1 text 6", "l2 token 20"]);
    assert!(summary.contains("too few texts to hold whole ones out in l2"), "{summary}");

    let report = environment.read("out/report.html");
    assert!(report.contains("6 folds of whole texts in l1 and 20 folds of shuffled tokens in l2"));
    assert!(report.contains("minimum and maximum") && !report.contains("order statistics"));
    let baseline = summary.lines().find_map(|line| line.strip_prefix("  baseline")).unwrap().trim();
    assert!(baseline.contains("languages range from") && report.contains(baseline), "{baseline}");
}

#[test]
fn imputed_cells_are_observed_predicted_or_empty() {
    let environment = study(&format!("classifiers = []\n{SEEING}"));
    // A random encoder's last layer has all but forgotten its tokens. A random decoder's has not.
    environment.edit("sweep.toml", "models/bert", "models/llama");
    environment.run();
    let cells = environment.table("imputed");
    assert_eq!((cells.len(), environment.table("map").len()), (2 * 375, 375));
    let (mut right, mut predicted) = (0, 0);
    for cell in &cells {
        assert_eq!(cell["observed"] == "True", cell["corpus"] == cell["language"], "{cell:?}");
        assert_eq!(
            cell["lemma"].is_empty(),
            cell["seed"] == "watch" && cell["language"] == "l2",
            "{cell:?}"
        );
        if cell["corpus"] == "l1" && cell["language"] == "l2" && cell["seed"] == "see" {
            let is_question = cell["utterance"][1..].parse::<usize>().unwrap() % 4;
            right += usize::from(cell["lemma"].contains(&stem(2, 100 + is_question)));
            predicted += 1;
        }
    }
    assert!(right * 10 > predicted * 9, "{right} of {predicted}");
    assert_eq!(
        environment.table("domain_rates").iter().map(|row| &row["per_10000_words"]).join(" "),
        "2500 1666.67"
    );

    environment.edit("sweep.toml", "\"see\", \"watch\"", "\"*\"");
    environment.run();
    assert_eq!(
        (environment.table("imputed").len(), environment.table("map").len()),
        (2 * environment.table("seed_words").len(), 0)
    );
}

#[test]
fn tables_do_not_depend_on_threads_or_on_what_was_cached() {
    let environment = study("classifiers = [\"knn\", \"svc\", \"mlp-100\"]\nfolds = 3");
    environment.run();
    environment.write("sweep.toml", environment.read("sweep.toml") + SEEING);
    let ran = environment.run();
    assert_eq!(
        [ran.tasks("alignment").0, ran.tasks("embeddings").0, ran.tasks("induction").0],
        [0; 3]
    );
    let arguments = ["run", "sweep.toml", "--store", "other", "--out", "fresh"];
    Ran::expecting(
        0,
        environment.command(&arguments).env("RAYON_NUM_THREADS", "5").output().unwrap(),
    );
    assert_eq!(environment.files("out"), environment.files("fresh"));
}

#[test]
fn outside_links_are_scored_on_the_same_cases() {
    let environment = study("classifiers = []");
    environment.run();
    // The subject gets its word, the object gets the verb's, and the verb gets none.
    let link = |line: &str| if line.contains("when") { "0-4 2-8\n" } else { "0-1 2-4\n" };
    let links: String = environment.read("out/bitexts/l1.txt").lines().map(link).collect();
    environment.write("links/l1.txt", &links);
    environment.write(
        "sweep.toml",
        environment.read("sweep.toml")
            + "[[outside_aligners]]\nname = \"guess\"\nlinks = \"links\"",
    );
    environment.run();
    let (theirs, ours) =
        (&environment.table("outside_scores")[0], &environment.table("alignment_scores")[0]);
    assert_eq!(theirs["tokens"], ours["tokens"]);
    assert!(
        (number(theirs, "accuracy") - 1.0 / 3.0).abs() < 0.02
            && (number(theirs, "precision") - 0.5).abs() < 0.02,
        "{theirs:?}"
    );

    environment.write("links/l1.txt", links.replacen("2-4", "4-2", 1));
    environment.assert_refused(&["l1.txt:1", "`4-2`"]);
    environment.write("links/l1.txt", "0-0\n");
    environment.assert_refused(&["1 lines for 300 utterances"]);
}

#[test]
fn seed_words_may_be_brought_in_any_language_as_a_table_or_conllu() {
    let environment = TestEnvironment::new();
    environment.write("xx.txt", "ba ||| Él vio al niño.\ndu ||| Corre. Comió más.\n".repeat(4));
    environment.write(
        "sweep.toml",
        "study = \"lexify\"\ncorpora = [\"xx.txt\"]\nclassifiers = []\nseed_words = \"seeds\"",
    );
    environment.assert_refused(&["sweep.toml:4", "xx.csv"]);

    let rows = (0..4).map(|pair| {
        format!(
            "{0},ver,3,6\n{0},niño,10,14\n{1},correr,0,5\n{1},comer,7,12\n",
            2 * pair + 1,
            2 * pair + 2
        )
    });
    environment
        .write("seeds/xx.csv", "utterance,seed,start,end\n".to_owned() + &rows.collect::<String>());
    environment.run();
    let from_table = environment.read("out/alignments.csv");
    assert_eq!(from_table.matches(",niño,ba,").count(), 4);

    std::fs::remove_file(environment.path("seeds/xx.csv")).unwrap();
    let sentences = "1 Él él PRON\n2 vio ver VERB\n3-4 al _ _\n3 a a ADP\n4 el el DET\n5 niño niño NOUN\n6 . . PUNCT\n\n\
                     1 Corre correr VERB\n2 . . PUNCT\n\n1 Comió comer VERB\n2 más más ADV\n3 . . PUNCT\n\n";
    environment.write("seeds/xx.conllu", sentences.replace(' ', "\t").repeat(4));
    environment.run();
    assert_eq!(environment.read("out/alignments.csv"), from_table);
}

#[test]
fn bad_input_is_refused_with_its_place_and_a_remedy() {
    let cases: [(&str, &str, &str, &[&str]); 5] = [
        ("sweep.toml", "corpora/*", "corpus/*", &["sweep.toml:2", "no file matches"]),
        ("sweep.toml", "\"mlp\"", "\"svm\"", &["sweep.toml:4", "`svc`"]),
        ("sweep.toml", "classifiers", "folds = 1\nclassifiers", &["sweep.toml:4", "from 2"]),
        (
            "corpora/two.csv",
            "Translated_Text",
            "Meaning",
            &["two.csv", "`meaning`", "translation = "],
        ),
        ("corpora/two.csv", "u7,", "u6,", &["two.csv:9", "two.csv:8"]),
    ];
    for (file, from, to, phrases) in cases {
        let environment = study("classifiers = [\"mlp\"]");
        environment.edit(file, from, to);
        environment.assert_refused(phrases);
    }
}

#[test]
fn a_folder_is_one_language_and_a_dataset_brings_its_own_names() {
    let environment = TestEnvironment::new();
    for text in ["a", "more/b"] {
        environment.write(&format!("teop1238/{text}.txt"), "\\ref 1\n\\tx ba du\n\\ft The dog.\n");
    }
    environment.write("teop1238/README.txt", "Not a corpus.");
    environment.write(
        "set/cldf/lines.csv",
        "ID,Language_ID,Said,Meant,Meta_Language_ID\n1,l1,ba,The dog.,m2\n1,l1,ba,El perro.,m1\n",
    );
    environment.write(
        "set/cldf/languages.csv",
        "ID,Glottocode,Family,Macroarea\nl1,abcd1234,Isolate,Africa\nm2,stan1293,,\n",
    );
    let column =
        |name, term| serde_json::json!({"name": name, "propertyUrl": format!("terms.rdf#{term}")});
    let metadata = serde_json::json!({"dc:bibliographicCitation": "The set.", "tables": [
        {"dc:conformsTo": "terms.rdf#LanguageTable", "url": "languages.csv"},
        {"dc:conformsTo": "terms.rdf#ExampleTable", "url": "lines.csv", "tableSchema": {"columns": [column("Said", "primaryText"), column("Meant", "translatedText")]}},
    ]});
    environment.write("set/cldf/Generic-metadata.json", metadata.to_string());
    environment.write(
        "download/v2/doreco_wxyz1234_wd.csv",
        "lang,file,ref,wd,ft\nwxyz1234,f,1,ba,The dog.\n",
    );
    environment.write("download/v2/doreco_wxyz1234_f.eaf", "the same again");
    environment.write("zh.txt", "我看见了一只狗。 ||| I have seen a dog there.\n");
    environment.write("sweep.toml", "study = \"lexify\"\nclassifiers = []\ncorpora = [\"set\", \"download\", \"zh.txt\", { path = \"teop1238\", area = \"Papunesia\" }]");
    assert!(environment.run().stdout.contains("zh, since its text has no spaces"));
    let rows = environment.read("out/corpora.csv").lines().skip(1).join(" ");
    assert_eq!(
        rows,
        "l1,1,1,0,1,abcd1234,Isolate,Africa,The set. wxyz1234,1,1,0,0,wxyz1234,,, zh,0,0,0,1,,,, teop1238,2,4,0,0,teop1238,,Papunesia,"
    );
    assert!(environment.read("out/seed_words.csv").contains("teop1238,more/b:1,dog"));
}

#[test]
fn check_shows_what_was_read_and_every_error_and_stores_nothing() {
    let environment = study(SEEING);
    let shown = environment.lacuna(&["check", "sweep.toml"]).stdout;
    assert!(
        shown.contains("l1: 300 utterances, 900 words, 300 glossed")
            && shown.contains("domain seeing: 225 tokens"),
        "{shown}"
    );
    assert!(!environment.path(".lacuna").exists());

    environment.edit("sweep.toml", "model =", "fold = 1\ncolour = 3\nmodel =");
    environment.edit("corpora/two.csv", "Translated_Text", "Meaning");
    environment.write("corpora/three.eaf", "<?xml version='1.0'?><a>");
    let errors = environment.failing(&["check", "sweep.toml"]);
    assert!(
        ["Did you mean `folds`?", "`colour`", "cannot be 1", "two.csv", "three.eaf:1"]
            .iter()
            .all(|phrase| errors.contains(phrase)),
        "{errors}"
    );
}

#[test]
fn tone_parts_words_only_where_the_evidence_does() {
    let environment = study("classifiers = []");
    let mut random = Random::new(0);
    let line = |at: usize| {
        let nouns = random.permutation(NOUNS.len());
        let (word, verb) = match at % 3 {
            0 => ("mǎi", "buys"),
            1 => ("mài", "sells"),
            _ => (["kìta", "kitá", "kita"][at / 3 % 3], "sees"),
        };
        format!(
            "{} {} {word} ||| The {} {verb} a {}.\n",
            stem(3, nouns[0]),
            stem(3, nouns[1]),
            NOUNS[nouns[0]],
            NOUNS[nouns[1]]
        )
    };
    environment.write("corpora/tone.txt", (0..UTTERANCES).map(line).collect::<String>());
    // The distinct stems of buying and selling together, and the distinct lemmas of seeing.
    let distinct = || {
        environment.run();
        let links = environment
            .table("alignments")
            .into_iter()
            .filter(|row| row["language"] == "tone")
            .collect_vec();
        let of = |seeds: &[&str], column: &str| {
            links
                .iter()
                .filter(|row| seeds.contains(&&*row["seed"]))
                .map(|row| &row[column])
                .unique()
                .count()
        };
        (of(&["buy", "sell"], "fragment"), of(&["see"], "lemma"))
    };
    assert_eq!(distinct(), (2, 1));
    let confidences =
        environment.table("alignments").iter().map(|row| number(row, "confidence")).collect_vec();
    assert!(
        confidences.iter().all(|&it| it <= 1.0)
            && confidences.iter().filter(|&&it| it > 0.5).count() * 10 > confidences.len() * 9
    );
    environment.edit("sweep.toml", "classifiers", "aligner = \"conceptualizer\"\nclassifiers");
    assert_eq!(distinct(), (1, 1));
}
