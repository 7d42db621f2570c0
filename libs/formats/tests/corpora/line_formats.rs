//! Toolbox, bitext and CoNLL-U files.

use super::*;

#[test]
fn toolbox_fields_stay_with_their_own_utterance() {
    let dictionary =
        "\\lx ba\n\\ge dog\n\\xv ba ko\n\\xv ba du\n\\xe One.\n\\sn 2\n\\ge bad man\n\\xe Stray.";
    assert_lines(
        dictionary,
        "",
        &["1: ba ko [] ||| ", "2: ba du [] ||| One.", "3:  [] ||| Stray."],
    );
    assert_lines("\\tx ba du\n\\ft One.\n\\lx ko\n\\ge by chance", "", &["1: ba du [] ||| One."]);
    let expected = ["1: ba [] ||| One.", "2: du [] ||| Two."];
    assert_lines("\\ft One.\n\\tx ba\n\n\\ft Two.\n\\tx du", "", &expected);
    assert_lines("\\tx ba\n\n\\tx du\n\\ft Two.", "", &["1: ba [] ||| ", expected[1]]);
    assert_lines("\\ref a\n\\tx ba\n\\ft One.\n\\ge dog", "", &["a: ba [dog] ||| One."]);
}

#[test]
fn toolbox_style_codes_are_blanked_without_moving_any_offset() {
    let translation = "A |fv{pala}, fv:siku or |ibig|r fish: a|b.";
    let lines =
        read(&format!("\\tx |fn{{ba}} fe:ta\n\\ft {translation}"), &Tiers::default()).unwrap();
    assert_eq!(lines[0].utterance.words, ["ba", "fe:ta"]);
    assert_eq!(lines[0].utterance.translation.find("fish"), translation.find("fish"));
    assert!(lines[0].utterance.translation.starts_with("A     pala ,    siku or   big   fish:"));
}

#[test]
fn a_bitexts_title_and_header_are_counted_and_are_no_utterances() {
    let text = "My story\nText ||| Translation\nba du ||| One.";
    assert_lines(text, "", &["3: ba du [] ||| One."]);
    let parsed = parse_file(text, &Tiers::default()).unwrap();
    assert_eq!(parsed.get_unused().get_count(UnusedReason::Header), 2);
}

#[test]
fn conllu_sentences_do_not_depend_on_empty_lines() {
    let token = |id, form| format!("{id}\t{form}\t_\tX\t_\t_\t_\t_\t_\t_\n");
    let text = format!(
        "# sent_id = a\n# text_en = None.\n\n# sent_id = b\n# text_en = One.\n{}{}\n# sent_id = c\n# text_en = Two.\n{}",
        token(1, "ba"),
        token(2, "du"),
        token(1, "ko")
    );
    let expected = ["a:  [] ||| None.", "b: ba du [] ||| One.", "c: ko [] ||| Two."];
    assert_lines(&text, "", &expected);
    assert_lines(&text.replace('\n', "\n\n"), "", &expected);
    assert_lines(&text.replace("_\n\n", "_\n"), "", &expected);
}
