//! Seed words against the gold tags and lemmas of UD English EWT's test split.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use lacuna_lexify::english::tag_content_words;
use moult::PartOfSpeech;

#[test]
#[ignore = "needs the reference data"]
fn seed_words_reach_an_f1_of_0_88() {
    let beside = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared");
    let shared = std::env::var_os("LACUNA_SHARED").map_or(beside, PathBuf::from);
    let treebank = std::fs::read_to_string(shared.join("data/ud/en_ewt-ud-test.conllu")).unwrap();
    let (mut right, mut found, mut gold) = (0, 0, 0);
    for sentence in treebank.split("\n\n") {
        let words = sentence.lines().filter_map(|line| line.split('\t').next_array::<4>());
        let words = words.filter(|[id, ..]| id.parse::<u32>().is_ok()).collect_vec();
        let tagged = tag_content_words(&words.iter().map(|[_, form, ..]| *form).collect_vec());
        for ([.., lemma, tag], tagged) in words.into_iter().zip(tagged) {
            let parts = [
                ("NOUN", PartOfSpeech::Noun),
                ("VERB", PartOfSpeech::Verb),
                ("ADJ", PartOfSpeech::Adjective),
            ];
            let expected = parts
                .into_iter()
                .find(|(name, _)| *name == tag)
                .map(|(_, part)| (part, lemma.to_lowercase()));
            right += usize::from(tagged.is_some() && tagged == expected);
            found += usize::from(tagged.is_some());
            gold += usize::from(expected.is_some());
        }
    }
    let f1 = 2.0 * right as f64 / (found + gold) as f64;
    println!("F1 {f1:.4} on {gold} nouns, verbs and adjectives");
    assert!(f1 >= 0.88, "F1 is {f1}");
}
