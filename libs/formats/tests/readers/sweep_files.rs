//! Errors in a sweep file.

use super::*;

#[test]
fn an_unknown_key_suggests_the_right_one() {
    #[derive(serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Sweep {
        seeds: u32,
    }
    let parse = |text| {
        SweepFile::read(&file("sweep.toml", text).1)?.parse::<Sweep>().map(|sweep| sweep.seeds)
    };
    assert_eq!(parse("\u{FEFF}seeds = 3\r\n").unwrap(), 3);
    assert_fails(parse("\nseed = 3"), Some(2), "Did you mean `seeds`?");
}

#[test]
fn a_sweep_error_has_its_line_at_any_depth() {
    #[derive(Debug, Default, PartialEq, serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Corpus {
        path: String,
        synonyms: Option<Synonyms>,
        pair: Option<[i64; 2]>,
    }
    impl From<String> for Corpus {
        fn from(path: String) -> Self {
            Self { path, ..Self::default() }
        }
    }
    #[derive(serde::Deserialize)]
    struct Sweep {
        corpora: Vec<Spanned<PathOr<Corpus>>>,
    }
    let parse_corpus = |item: &str| {
        let text = format!("corpora = [\n'a',\n{item}]");
        let mut sweep = SweepFile::read(&file("sweep.toml", text).1)?.parse::<Sweep>()?;
        Ok::<_, InputError>(sweep.corpora.remove(1).into_inner().0)
    };
    assert_eq!(
        parse_corpus("{ path = 'b', pair = [0x10, -1_000] }").unwrap().pair,
        Some([16, -1000])
    );
    for (item, phrase) in [
        ("{ 'pth' = 'b' }", "unknown key `pth`\nDid you mean `path`?"),
        (
            "{ '`x`' = 'b' }",
            "unknown key ``x``\nThe keys that can stand here are path, synonyms, pair.",
        ),
        ("{ path = 'b', synonyms = 'splitt' }", "Did you mean `split`?"),
        ("{ synonyms = 'keep' }", "the key `path` is missing"),
        ("{ path = 'b', pair = [1, 2.5] }", "a whole number"),
        ("{ path = 'b', pair = [1, 2, 3] }", "too many items"),
        ("“b”", "straight quotation marks"),
    ] {
        assert_fails(parse_corpus(item), Some(3), phrase);
    }
}
