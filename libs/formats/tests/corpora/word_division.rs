//! Dividing an utterance into words.

use super::*;

#[test]
fn words_lose_case_and_edge_punctuation_but_keep_apostrophes_and_tone() {
    assert_eq!(
        corpus::split_words("«Ka'a,» 'ama’ — ma˥˩. atti:miti\u{200E} E\u{301}L"),
        ["ka'a", "'ama’", "ma˥˩", "atti:miti", "él"]
    );
}

#[test]
fn text_without_spaces_takes_the_word_tier() {
    let lines = read(
        "Primary_Text,Analyzed_Word,Translated_Text\n我看见狗。,我\t看见\t狗,I see a dog.",
        &Tiers::default(),
    )
    .unwrap();
    assert_eq!(lines[0].utterance.words, ["我", "看见", "狗"]);
}

#[test]
fn a_scripts_own_separator_divides_words_and_field_orthographies_stay_whole() {
    for (text, expected) in [
        ("ውሻው፡ዓሣውን፡አየ።", "ውሻው ዓሣውን አየ"),
        ("ཁྱིས་ཉ་མཐོང་།", "ཁྱིས ཉ མཐོང"),
        ("ឆ្កែ\u{200B}ឃើញ\u{A0}ត្រី", "ឆ្កែ ឃើញ ត្រី"),
        ("ᚠᚢ᛫ᚦᚨ 狗 看见，鱼。", "ᚠᚢ ᚦᚨ 狗 看见 鱼"),
        ("kuri,rati—pala;'ama 1,000 beɫê,'", "kuri rati pala 'ama 1,000 beɫê,'"),
    ] {
        assert_eq!(corpus::split_words(text).join(" "), expected);
    }
    let whole =
        "a-ka=n ka‘a ma³¹ni⁵ ni3hao3 ta·ta a!xo ǂʼa s<um>ulat b‹in›ili a~ab ի՞նչ می\u{200C}روم";
    assert_eq!(corpus::split_words(whole).join(" "), whole);
    assert_lines("\\tx ውሻው፡አየ።\n\\ge dog see\n\\ft Seen.", "", &["1: ውሻው አየ [dog see] ||| Seen."]);
    assert_lines(
        "text,words,gloss,translation\nབཀྲ་ཤིས་མཐོང་།,བཀྲ་ཤིས\tམཐོང,Tashi\tsee,Seen.",
        "",
        &["line-2: བཀྲ་ཤིས མཐོང [Tashi see] ||| Seen."],
    );
}
