//! The importer of the EVOKE release.

use super::*;

#[test]
fn the_evoke_importer_ignores_letter_case_and_counts_every_row() {
    let import = |equivalence: &str| {
        let directory = tempfile::tempdir().unwrap();
        for (name, text) in [
            (
                "Korean_annotations/adj-Korean-final-combined.csv",
                "Korean_Word;POS;I_Feel;I_Am\n기쁘다*;Adjective;ACCEPTABLE;acceptable\n기쁨;noun;;",
            ),
            (
                "English_annotations/adj-English-final-combined.csv",
                "Word,POS,I_Feel,I_Am\nGlad,adjective,acceptable,acceptable\ntall,adjective,unacceptable,acceptable",
            ),
            (
                "Korean_English_mappings/Emotion_Words_Combined_Clean.csv",
                &format!(
                    "Korean_Word,POS,English_Word,Translational_Equivalence\n기쁘다,adjective,glad,{equivalence}\n크다,adjective,tall,1"
                ),
            ),
        ] {
            let path = directory.path().join(name);
            std::fs::create_dir(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        Evoke::read(directory.path())
    };
    let evoke = import("1.0").unwrap();
    assert_eq!(Vec::from_iter(evoke.pairs), [("기쁘다".to_owned(), "glad".to_owned())]);
    assert_eq!(evoke.counts.map(|(_, counts)| (counts.used, counts.count_all())), [(1, 2); 3]);
    assert!(import("0").unwrap().english["glad"].gap);
    assert_fails(import("?"), Some(2), "neither 1 nor 0");
}
