//! Which ELAN tiers are read, and in what roles.

use super::*;

#[test]
fn every_speaker_is_read_however_their_tiers_are_named() {
    let named = Tiers {
        text: Some("Satz".into()),
        translation: Some("Englisch".into()),
        ..Tiers::default()
    };
    for (tiers, roles) in [(Tiers::default(), ["tx", "Translation"]), (named, ["Satz", "Englisch"])]
    {
        for (pattern, is_linked) in
            ["R@S", "S_R", "R S", "S R", "R_S"].into_iter().cartesian_product([true, false])
        {
            let [[tx_a, ft_a], [tx_b, ft_b]] = ["Anna Lu", "Ben"]
                .map(|speaker| roles.map(|role| pattern.replace('S', speaker).replace('R', role)));
            let parent = |tier| if is_linked { tier } else { "" };
            let file = elan(&[
                (&tx_a, "", &["a1 neko t0 t1"]),
                (&ft_a, parent(&tx_a), &["f1 dogs t0 t1"]),
                (&tx_b, "", &["a2 tara t1 t2"]),
                (&ft_b, parent(&tx_b), &["f2 see t1 t2"]),
                ("Literal Translation", &tx_b, &["f3 eyeing t1 t2"]),
            ]);
            let lines = read(&file, &tiers).unwrap();
            let found =
                lines.iter().map(|it| (&*it.utterance.words[0], &*it.utterance.translation));
            assert_eq!(found.collect_vec(), [("neko", "dogs"), ("tara", "see")], "{ft_a}");
            assert!(lines.iter().all(|line| line.translated_into.is_none()), "{ft_b}");
        }
    }
}

#[test]
fn independent_elan_translations_are_grouped_by_time_and_used_once() {
    let one_segment = elan(&[
        ("tx", "", &["a1 ba~du t0 t2"]),
        ("ft", "", &["f1 One. t0 t1", "f2 Two. t1 t2", "f3 Alone. t2 t3"]),
    ]);
    assert_lines(&one_segment, "", &["1: ba du [] ||| One. Two.", "2:  [] ||| Alone."]);
    let shared_tier = elan(&[
        ("tx@A", "", &["a1 ba t0 t2"]),
        ("tx@B", "", &["b1 mm t1 t2", "b2 du t2 t3"]),
        ("ft", "", &["f1 One. t0 t2", "f2 Two. t2 t3"]),
    ]);
    assert_lines(&shared_tier, "", &["1: ba [] ||| One.", "2: mm [] ||| ", "3: du [] ||| Two."]);
    let untranslated_speaker = elan(&[
        ("ref", "", &["r1 x.1 t0 t1"]),
        ("tx@A", "", &["a1 ba t0 t1"]),
        ("ft@A", "", &["f1 One. t0 t1"]),
        ("tx@B", "", &["b1 du t0 t1"]),
    ]);
    assert_lines(&untranslated_speaker, "", &["x.1: ba [] ||| One.", "x.1#2: du [] ||| "]);
}

#[test]
fn elan_speakers_under_one_parent_are_all_read() {
    let file = elan(&[
        ("ref", "", &["r1 x t0 t1", "r2 y t1 t2"]),
        ("tx@A", "ref", &["a1 ba r1 -"]),
        ("ft@A", "ref", &["f1 One. r1 -"]),
        ("tx@B", "ref", &["b1 du r2 -"]),
        ("ft@B", "ref", &["f2 Two. r2 -"]),
    ]);
    assert_lines(&file, "", &["x: ba [] ||| One.", "y: du [] ||| Two."]);
}

#[test]
fn elan_tiers_of_a_flex_export_keep_their_roles() {
    let file = elan(&[
        ("A_phrase-txt-abc", "", &["a1 ba~du t0 t1"]),
        ("A_phrase-gls-en", "A_phrase-txt-abc", &["f1 Dogs~see. a1 -"]),
        ("A_word-txt-abc", "A_phrase-txt-abc", &["w1 ba a1 -", "w2 du a1 w1"]),
        ("A_word-pos-en", "A_word-txt-abc", &["p1 n w1 -", "p2 v w2 -"]),
        ("A_word-gls-en", "A_word-txt-abc", &["g1 dog w1 -", "g2 see w2 -"]),
    ]);
    assert_lines(&file, "", &["1: ba du [dog see] ||| Dogs see."]);
}

#[test]
fn elan_glosses_may_be_a_line_beside_the_text() {
    let file = elan(&[
        ("tx", "", &["a1 Ba~dun. t0 t1"]),
        ("mb", "tx", &["m1 ba~du~-n a1 -"]),
        ("ge", "tx", &["g1 dog~see~-PRS a1 -"]),
        ("ft", "tx", &["f1 Dogs~see. a1 -"]),
    ]);
    assert_lines(&file, "", &["1: ba dun [dog see-PRS] ||| Dogs see."]);
}

#[test]
fn a_named_text_outweighs_words_of_another_orthography() {
    let file = elan(&[
        ("ref", "", &["r1 x t0 t1"]),
        ("practical", "ref", &["a1 kuri~rati r1 -"]),
        ("mot", "ref", &["w1 kʊɾɪ r1 -", "w2 ɾɐtɪ r1 w1"]),
        ("ge", "mot", &["g1 dog w1 -", "g2 see w2 -"]),
        ("ft", "ref", &["f1 Dogs~see. r1 -"]),
    ]);
    assert_lines(&file, "text = 'practical'", &["x: kuri rati [dog see] ||| Dogs see."]);
}

#[test]
fn two_possible_tiers_are_an_error_that_either_name_resolves() {
    for text in [
        elan(&[
            ("text", "", &["a1 ba t0 t1"]),
            ("tx", "", &["a2 du t0 t1"]),
            ("ft", "", &["f1 One. t0 t1"]),
        ]),
        "\\text ba\n\\tx du\n\\ft One.".into(),
        "text,tx,ft\nba,du,One.".into(),
    ] {
        assert_refused(&text, "", &["text`", "tx`", "tiers = { text = "]);
        for (name, word) in [("text", "ba"), ("tx", "du")] {
            let lines = read(&text, &parse_tiers(&format!("text = '{name}'"))).unwrap();
            assert_eq!(lines.iter().map(|it| it.utterance.words.join(" ")).collect_vec(), [word]);
        }
        assert_refused(&text, "text = 'orth'", &["`orth`", "`tiers.text`"]);
    }
}

#[test]
fn the_english_of_two_unlabelled_translation_tiers_is_selected() {
    let row = "ba,La vieille femme descend à la rivière avec ses enfants.,The woman goes down.\n";
    let lines = read(&format!("text,translation,ft\n{}", row.repeat(9)), &Tiers::default());
    assert_eq!(lines.unwrap()[0].utterance.translation, "The woman goes down.");
}
