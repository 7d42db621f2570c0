//! One utterance in every format, and what becomes of those files when they are mangled.

mod elan_tiers;
mod line_formats;
mod word_division;

use std::path::Path;

use itertools::Itertools;
use lacuna_formats::corpus::{self, File, Line, ParsedFile, Tiers, UnusedReason};
use lacuna_formats::sweep::SweepFile;
use lacuna_formats::words::{ListOptions, WordList};
use lacuna_formats::{InputError, links, seeds, vectors};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

fn read(text: &str, tiers: &Tiers) -> Result<Vec<Line>, InputError> {
    Ok(parse_file(text, tiers)?.lines)
}

fn parse_file(text: &str, tiers: &Tiers) -> Result<ParsedFile, InputError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    corpus::read(&File { source: file.path().into(), tiers, requires_english: true })
}

/// Each tier is a name, a parent, and annotations as `id value from to` or `id value parent previous`.
fn elan(tiers: &[(&str, &str, &[&str])]) -> String {
    let annotation = |spec: &&str| {
        let [id, value, first, second] = spec.split(' ').collect_array().unwrap();
        let (name, links) = match (first.starts_with('t'), second) {
            (true, _) => (
                "ALIGNABLE_ANNOTATION",
                format!("TIME_SLOT_REF1='{first}' TIME_SLOT_REF2='{second}'"),
            ),
            (false, "-") => ("REF_ANNOTATION", format!("ANNOTATION_REF='{first}'")),
            _ => (
                "REF_ANNOTATION",
                format!("ANNOTATION_REF='{first}' PREVIOUS_ANNOTATION='{second}'"),
            ),
        };
        format!(
            "<ANNOTATION><{name} ANNOTATION_ID='{id}' {links}><ANNOTATION_VALUE>{}</ANNOTATION_VALUE></{name}></ANNOTATION>\n",
            value.replace('~', " ")
        )
    };
    let tiers = tiers.iter().map(|(name, parent, all)| {
        format!(
            "<TIER TIER_ID='{name}' PARENT_REF='{parent}'>{}</TIER>",
            all.iter().map(annotation).join("")
        )
    });
    let slots = (0..4)
        .map(|offset| format!("<TIME_SLOT TIME_SLOT_ID='t{offset}' TIME_VALUE='{offset}00'/>"))
        .join("");
    format!(
        "<?xml version='1.0'?>\n<ANNOTATION_DOCUMENT><TIME_ORDER>{slots}</TIME_ORDER>{}</ANNOTATION_DOCUMENT>",
        tiers.format("\n")
    )
}

fn samples() -> Vec<String> {
    let analysis: [(_, _, &[_]); 2] = [
        ("mb@A", "wd@A", &["m1 ne- w1 -", "m2 ko w1 m1", "m3 tara w2 -"]),
        ("gl@A", "mb@A", &["g1 PL- m1 -", "g2 dog m2 -", "g3 see m3 -"]),
    ];
    let by_time: [(_, _, &[_]); 3] = [
        ("tx@A", "", &["a1 Neko~tara. t0 t2", "a2 &lt;p:&gt; t2 t3"]),
        ("wd@A", "tx@A", &["w2 tara t1 t2", "w1 Neko t0 t1"]),
        ("Free Translation@A", "", &["f1 Dogs~&amp;~eyes. t0 t2"]),
    ];
    let by_reference: [(_, _, &[_]); 4] = [
        ("ref@A", "", &["a1 1 t0 t2"]),
        ("A_phrase-gls-es", "ref@A", &["f0 Perros. a1 -"]),
        ("A_phrase-gls-en", "ref@A", &["f1 Dogs~&amp;~eyes. a1 -"]),
        ("wd@A", "ref@A", &["w2 tara a1 w1", "w1 Neko a1 -"]),
    ];
    let morph = |form, gloss| {
        format!(
            "<morph><item type='txt'>{form}</item><item type='gls' lang='fr'>x</item><item type='gls' lang='en'>{gloss}</item></morph>"
        )
    };
    let flex = format!(
        "<document><interlinear-text><paragraphs><paragraph><phrases><word><words>\n\
         <word><item type='txt'>Neko</item><morphemes>{}{}</morphemes></word><word><item type='txt'>tara</item><morphemes>{}</morphemes></word>\n\
         <word><item type='punct'>.</item></word></words><item type='gls' lang='id'>Anjing.</item><item type='gls' lang='en'>Dogs &amp; eyes.</item>\n\
         </word></phrases></paragraph></paragraphs></interlinear-text></document>",
        morph("ne-", "PL"),
        morph("ko", "dog"),
        morph("tara", "see")
    );
    let plain = [
        "ID,Primary_Text,Analyzed_Word,Gloss,Translated_Text\n1,Neko tara.,ne-ko\ttara,PL-dog\tsee,Dogs & eyes.",
        "ID,Primary_Text,Analyzed_Word,Gloss,Translated_Text\n1,Neko tara.,#\\tne-ko\\tZERO\\ttara\\t.,#\\tPL-dog\\tZERO\\tsee\\t.,Dogs & eyes.",
        "My corpus\n\nText;Glosses;English\nNeko tara.;PL-dog see;Dogs & eyes.",
        "\\_sh v3.0\n\\ref\n\\tx Neko\n\\mb ne- ko\n\\ge PL- dog\n\n\\tx tara .\n\\mb tara .\n\\ge see .\n\n\\ft Dogs &\neyes.\n",
        "\\ref 1\n\\tx Neko   tara\n\\mb ne ko  tara\n\\ge PL dog see\n\\ft Dogs & eyes.\n",
        "\\t « Neko tara »\n\\m « ne-ko tara »\n\\g « PL-dog see »\n\\l Dogs & eyes.\n",
        "# text[eng] = Dogs & eyes.\n1-2\tNeko\t_\t_\t_\t_\t_\t_\t_\t_\n1\tne\tne\tX\t_\t_\t_\t_\t_\tGloss=PL\n2\tko\tko\tX\t_\t_\t_\t_\t_\tGloss=dog\n\
         3\ttara\ttara\tVERB\t_\t_\t_\t_\t_\tGloss=see\n4\t.\t.\tPUNCT\t_\t_\t_\t_\t_\t_\n",
        "ref,wd,mb,gl,ft\n<p:>,<p:>,NA,NA,<p:>\n1,<<fp>uh>,****,****,Dogs & eyes.\n1,Ne,ne-,PL-,Dogs & eyes.\n1,<<wip>>,NA,NA,Dogs & eyes.\n\
         1,ko,ko,dog,Dogs & eyes.\n1,<<pr>tara>,tara,see,Dogs & eyes.",
    ];
    let built = [
        elan(&[&by_time[..], &analysis].concat()),
        elan(&[&by_reference[..], &analysis].concat()),
        flex,
    ];
    plain.map(str::to_owned).into_iter().chain(built).collect()
}

#[test]
fn every_format_gives_the_same_words_glosses_and_translation() {
    for sample in samples() {
        for text in [sample.clone(), format!("\u{FEFF}{}", sample.replace('\n', "\r\n"))] {
            let [Line { utterance, .. }] =
                <[_; 1]>::try_from(read(&text, &Tiers::default()).unwrap()).ok().expect(&sample);
            let glosses =
                utterance.glosses.iter().map(|word| word.gloss.replace('=', "-")).join(" ");
            assert_eq!(
                [utterance.words.join(" "), glosses, utterance.translation],
                ["neko tara", "PL-dog see", "Dogs & eyes."],
                "{sample}"
            );
        }
    }
}

#[test]
fn unusual_names_are_listed_and_can_be_mapped() {
    let tiers =
        Tiers { text: Some("said".into()), translation: Some("meant".into()), ..Tiers::default() };
    for text in [
        elan(&[("said@A", "", &["a1 Neko t0 t2"]), ("meant@A", "said@A", &["f1 Dogs. a1 -"])]),
        "\\said Neko\n\\meant Dogs.".into(),
        "said,meant\nNeko,Dogs.".into(),
    ] {
        let message = read(&text, &Tiers::default()).err().unwrap().to_string();
        assert!(message.contains("meant") && message.contains("tiers = "), "{message}");
        assert_eq!(read(&text, &tiers).unwrap()[0].utterance.words, ["neko"]);
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    for text in [
        format!("<?xml version='1.0'?>{}", "<a>".repeat(100_000)),
        "ba ".repeat(100_000) + "||| Long.",
    ] {
        assert!(
            read(&text, &Tiers::default()).err().unwrap().to_string().contains("over the limit")
        );
    }
}

fn read_as_everything(path: &Path) {
    let utterances = read("Neko tara ||| Neko tara.", &Tiers::default())
        .unwrap()
        .into_iter()
        .map(|line| line.utterance)
        .collect_vec();
    let list = WordList::read(&path.into(), ListOptions { code: Some("ft"), ..Default::default() });
    let errors = [
        corpus::read(&File {
            source: path.into(),
            tiers: &Tiers::default(),
            requires_english: true,
        })
        .err(),
        seeds::read_conllu(path, &utterances).err(),
        seeds::read_table(path, &utterances).err(),
        links::read(path, &[[2, 2]]).err(),
        SweepFile::read(path)
            .and_then(|file| file.parse_with_recovery::<Tiers>(&mut Vec::new()))
            .err(),
        list.and_then(|list| vectors::read(path, &[&list])).err(),
    ];
    assert!(errors.into_iter().flatten().all(|error| !error.hint.is_empty()));
}

proptest! {
    // `PROPTEST_CASES` sets the number, for a longer fuzz.
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_mangled_file_makes_a_reader_panic(sample: Index, edits in prop::collection::vec(any::<(Index, Index, u8, u8)>(), 1..8)) {
        let others = ["utterance,seed,start,end\n1,neko,0,4\n", "0-1 1-0\n", "1 2\nword 0.5 1e3\n", "texts = 'é'\nfoo = 1\n", "word,gap,frequency\nné,1,\"2,5\"\n"];
        let mut bytes = sample.get(&[samples(), others.map(str::to_owned).into()].concat()).clone().into_bytes();
        for (offset, from, kind, byte) in edits {
            let [offset, from] = [offset, from].map(|index| index.index(bytes.len() + 1));
            let piece = bytes[from..bytes.len().min(from + usize::from(byte))].to_vec();
            match kind % 5 {
                0 => drop(bytes.drain(offset..bytes.len().min(offset + usize::from(byte % 32)))),
                1 => drop(bytes.splice(offset..offset, piece)),
                2 => drop(bytes.splice(offset..offset, ["é", "我", "\n", "\t", "\"", "-", "\\", " "][usize::from(byte % 8)].bytes())),
                // Changing a digit makes references that dangle or run in circles.
                3 => bytes[offset..].iter_mut().filter(|it| it.is_ascii_digit()).take(1).for_each(|digit| *digit = b'0' + byte % 4),
                _ => bytes.insert(offset, byte % 128),
            }
        }
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        read_as_everything(file.path());
    }
}

fn parse_tiers(toml: &str) -> Tiers {
    toml::from_str(toml).unwrap()
}

/// Each line as `id: words [glosses] ||| translation`.
#[track_caller]
fn assert_lines(text: &str, tiers: &str, expected: &[&str]) {
    let format_line = |Line { utterance, .. }: &Line| {
        let glosses = utterance.glosses.iter().map(|word| &word.gloss).join(" ");
        let translation = utterance.translation.split_whitespace().join(" ");
        format!("{}: {} [{glosses}] ||| {translation}", utterance.id, utterance.words.join(" "))
    };
    let lines = read(text, &parse_tiers(tiers)).unwrap();
    assert_eq!(lines.iter().map(format_line).collect_vec(), expected, "{text}");
}

#[track_caller]
fn assert_refused(text: &str, tiers: &str, phrases: &[&str]) {
    let message = read(text, &parse_tiers(tiers)).err().expect(text).to_string();
    assert!(phrases.iter().all(|phrase| message.contains(phrase)), "{message}");
}

#[test]
fn each_utterance_has_the_text_that_its_file_names() {
    let token = "1\tba\t_\tX\t_\t_\t_\t_\t_\t_\n\n";
    let phrase = "<paragraphs><paragraph><phrases><phrase><item type='txt'>ba</item></phrase></phrases></paragraph></paragraphs>";
    let create_flex_text = |title| {
        format!("<interlinear-text><item type='title'>{title}</item>{phrase}</interlinear-text>")
    };
    for text in [
        "\\id 1\n\\tx ba\n\\ft One.\n\\id 2\n\\tx du\n\\ft Two.".to_owned(),
        "Story,text,translation\n1,ba,One.\n2,du,Two.".to_owned(),
        "file,ref,wd,ft\n1,a,ba,One.\n2,a,du,Two.".to_owned(),
        format!("# newdoc\n# text_en = One.\n{token}# newdoc id = 2\n# text_en = Two.\n{token}"),
        format!("# sound_url = 1\n# text_en = One.\n{token}# sound_url = 2\n{token}"),
        format!("<document>{}{}</document>", create_flex_text(1), create_flex_text(2)),
    ] {
        let lines = read(&text, &Tiers::default()).unwrap();
        assert_eq!(
            lines.iter().map(|line| &line.utterance.text).collect_vec(),
            ["1", "2"],
            "{text}"
        );
    }
}

#[test]
fn only_a_negative_judgement_marks_an_example_as_ungrammatical() {
    let text = "text,translation,Judgment\nba,A.,\nba,A.,ok\n*(ko) ba,A.,\nba,A.,??\n*ba du,A.,";
    let lines = read(text, &Tiers::default()).unwrap();
    assert_eq!(lines.iter().positions(|line| line.is_ungrammatical).collect_vec(), [3, 4]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Default::default() })]

    /// Every annotation has a distinct value, so each can be traced through the reader.
    #[test]
    fn each_elan_annotation_is_used_once_or_counted(
        layout in prop::collection::vec((any::<Index>(), prop::array::uniform3(0..3u8)), 1..7),
    ) {
        let names = ["tx@A", "ft@A", "tx@B", "ft@B", "ft", "notes", "ft_rus@A"];
        let mut annotation_count = 0;
        let mut tiers = Vec::new();
        for (name, (parent, states)) in names.iter().zip(&layout) {
            let parent = names[..tiers.len()].get(parent.index(2 * tiers.len() + 1));
            // 0 is a gap, 1 starts an annotation, and 2 extends the previous one if there is one.
            let mut spans = Vec::<[usize; 2]>::new();
            for (time, state) in states.iter().enumerate() {
                match (state, spans.last_mut()) {
                    (0, _) => {}
                    (2, Some(span)) => span[1] = time + 1,
                    _ => spans.push([time, time + 1]),
                }
            }
            let annotations = spans.iter().map(|[start, end]| {
                annotation_count += 1;
                format!("a{annotation_count} v{annotation_count} t{start} t{end}")
            });
            tiers.push((*name, parent.copied().unwrap_or_default(), annotations.collect_vec()));
        }
        let borrowed = tiers.iter().map(|tier| tier.2.iter().map(String::as_str).collect_vec()).collect_vec();
        let file = elan(&tiers.iter().zip(&borrowed).map(|(tier, all)| (tier.0, tier.1, &all[..])).collect_vec());
        match parse_file(&file, &Tiers::default()) {
            Err(error) => prop_assert!(error.hint.contains("tiers = "), "{error}"),
            Ok(parsed) => {
                let values = parsed.lines.iter().flat_map(|Line { utterance, .. }| {
                    utterance.words.iter().map(String::as_str).chain(utterance.translation.split_whitespace())
                }).collect_vec();
                let unused_count: usize = [UnusedReason::OtherTier, UnusedReason::OutsideUtterance]
                    .map(|reason| parsed.get_unused().get_count(reason)).iter().sum();
                prop_assert!(values.iter().all_unique(), "{file}");
                prop_assert_eq!(values.len() + unused_count, annotation_count, "{}", file);
            }
        }
    }
}
