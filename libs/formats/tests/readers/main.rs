//! Files as people save them give what the clean file gives, or an error that names the line.

mod evoke_release;
mod sheets;
mod sweep_files;
mod vector_files;

use std::path::PathBuf;

use itertools::Itertools;
use lacuna_formats::evoke::Evoke;
use lacuna_formats::sheet::Sheet;
use lacuna_formats::sweep::{PathOr, Spanned, SweepFile};
use lacuna_formats::table::Table;
use lacuna_formats::words::{ListOptions, RowFilter, Synonyms, WordList, read_translations};
use lacuna_formats::{InputError, SkipReason, Source, vectors};
use ndarray::array;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

fn file(name: &str, content: impl AsRef<[u8]>) -> (TempDir, PathBuf) {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join(name);
    std::fs::write(&path, content).unwrap();
    (directory, path)
}

fn list(content: impl AsRef<[u8]>) -> Result<WordList, InputError> {
    read_list(content, ListOptions::default())
}

fn read_list(content: impl AsRef<[u8]>, options: ListOptions) -> Result<WordList, InputError> {
    WordList::read(&file("words.csv", content).1.into(), options)
}

/// The words, with a bar between them.
fn read_words(content: &str, options: ListOptions) -> Result<String, InputError> {
    read_list(content, options).map(|list| list.words().join("|"))
}

/// The cells of the columns `id`, `text` and `note`.
fn parse_cells(text: &str) -> Result<Vec<[String; 3]>, InputError> {
    let names = ["id", "text", "note"];
    let sheet = Sheet::parse("table.txt".as_ref(), text, &names)?;
    let columns = names.map(|name| sheet.column(name).unwrap());
    Ok(sheet.rows().iter().map(|row| columns.map(|column| row.get(column).to_owned())).collect())
}

fn entries(list: &WordList) -> Vec<(&str, &str, bool)> {
    let gaps = list.entries.values().map(|entry| entry.is_gap_in("xx") == Some(true));
    list.words().zip(list.forms()).zip(gaps).map(|((word, form), gap)| (word, form, gap)).collect()
}

#[track_caller]
fn assert_fails<T>(result: Result<T, InputError>, line: Option<usize>, phrase: &str) {
    let error = result.err().expect("an error");
    assert!(error.location.line == line && error.to_string().contains(phrase), "{error}");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn however_a_list_is_saved_it_reads_the_same(
        separator in prop::sample::select(&[",", ";", "\t", "|"][..]),
        line_end in prop::sample::select(&["\n", "\r\n", "\r"][..]),
        title in prop::sample::select(&["", "My words, 2024", "Word", "sep=;"][..]),
        header in prop::sample::select(&[["word", "form", "gap"], ["WORD", " Form ", "Gap"]][..]),
        yes in prop::sample::select(&["1", "1.0", "TRUE", " yes"][..]),
        hangul in prop::sample::select(&["한", "\u{1112}\u{1161}\u{11AB}", "한\u{A0}"][..]),
        (quoted, empty_rows, repeated, utf16, mark) in any::<(bool, bool, bool, bool, bool)>(),
    ) {
        let mut rows = vec![header, ["word", "", ""], [hangul, "한다", yes], ["fed up", "", "0"]];
        if empty_rows {
            rows.insert(2, ["", "", ""]);
        }
        if repeated {
            rows.extend([header, ["한", "", ""]]);
        }
        let line = |row: &[&str; 3]| row.map(|cell| if quoted { format!("\"{cell}\"") } else { cell.into() }).join(separator);
        let lines: Vec<String> = [title.to_owned()].into_iter().chain(rows.iter().map(line)).collect();
        let text = if mark || utf16 { "\u{FEFF}" } else { "" }.to_owned() + &lines.join(line_end);
        let bytes = if utf16 { text.encode_utf16().flat_map(u16::to_le_bytes).collect() } else { text.into_bytes() };
        let list = list(bytes).unwrap();
        prop_assert_eq!(entries(&list), [("word", "word", false), ("한", "한다", true), ("fed up", "fed up", false)]);
        let row_count = 3 + usize::from(!title.is_empty()) + 2 * usize::from(repeated);
        prop_assert_eq!((list.counts.used, list.counts.count_all()), (3, row_count));
    }

    #[test]
    fn a_quoted_table_keeps_every_cell(
        separator in prop::sample::select(&b",;\t"[..]),
        quote_style in prop::sample::select(&[csv::QuoteStyle::Necessary, csv::QuoteStyle::Always][..]),
        cells in prop::collection::vec(["(a|é| |\"|, |; |\n){0,8}"; 2], 1..8),
    ) {
        let rows = cells.into_iter().enumerate().map(|(id, [text, note])| [id.to_string(), text, note]).collect_vec();
        let mut writer = csv::WriterBuilder::new().delimiter(separator).quote_style(quote_style).from_writer(Vec::new());
        writer.write_record(["id", "text", "note"]).unwrap();
        rows.iter().for_each(|row| writer.write_record(row).unwrap());
        prop_assert_eq!(parse_cells(str::from_utf8(&writer.into_inner().unwrap()).unwrap()).unwrap(), rows);
    }

    #[test]
    fn an_unquoted_tsv_keeps_every_row(cells in prop::collection::vec(["(a|é| |\"|,){0,6}"; 2], 1..8)) {
        let rows = cells.into_iter().enumerate().map(|(id, [text, note])| [id.to_string(), text, note]).collect_vec();
        let text = format!("id\ttext\tnote\n{}\n", rows.iter().map(|row| row.join("\t")).join("\n"));
        // A cell that is one quoted string reads as its content.
        let remove_marks = |row: [String; 3]| row.map(|cell| cell.replace(['"', ' '], ""));
        prop_assert_eq!(
            parse_cells(&text).unwrap().into_iter().map(remove_marks).collect_vec(),
            rows.into_iter().map(remove_marks).collect_vec()
        );
    }
}

#[test]
fn a_bad_list_gets_its_line_and_cause() {
    assert_fails(list("term,gap\nglad,1\n"), None, "no column `word`");
    assert_fails(list("word,gap\n\n\nglad,maybe\n"), Some(4), "`maybe`");
    assert_fails(list("word,gap\nglad,1\nglad,0\n"), Some(3), "line 2");
    assert_fails(list("word,note\nglad,\"so\nsad,\n"), Some(2), "never closed");
    assert_fails(list("word\nwell, then\n"), Some(2), "beyond the header");
    assert_fails(list(b"word\nglad\ncaf\xe9\n"), Some(3), "UTF-8");
    assert_fails(list("word,Word\na,b\n"), Some(1), "two columns");
    assert_fails(list("word\n"), None, "no words");
}

#[test]
fn translations_are_positions_in_the_lists() {
    let en = list("word\nglad\nhappy").unwrap();
    let es = list("word\nfeliz").unwrap();
    let read = |text| {
        read_translations(&file("pairs.csv", text).1.into(), &[("en", &en), ("es", &es)], None)
            .map(|mut all| all.remove(0).table.pairs)
    };
    assert_eq!(
        read("ES;EN\nfeliz;happy\nfeliz;glad\n;glad\nfeliz;happy").unwrap(),
        [[1, 0], [0, 0]]
    );
    assert_fails(read("en,es\nhapy,feliz"), Some(2), "Did you mean `happy`?");
}

#[test]
fn a_list_may_be_one_word_a_line_and_may_then_have_the_word_word() {
    let words = |text| list(text).map(|list| Vec::from_iter(list.words()).join(" "));
    assert_eq!(words("null\r\nNA\n\n Essen\nessen\nessen\n").unwrap(), "null NA Essen essen");
    assert_eq!(words("a\nb\nc\nword\nd").unwrap(), "a b c word d");
    assert_eq!(words("My list\n\nWords\na\nb").unwrap(), "a b");
    assert_fails(words("Emotions\nword\na"), Some(1), "title or a word");
    assert_fails(words("My list\n\na\nb"), Some(1), "title or a word");
}

#[test]
fn languages_may_share_a_sheet_or_a_workbook() {
    let read = |sheets: &[(&str, &str)], sheet: Option<&str>| {
        let mut workbook = rust_xlsxwriter::Workbook::new();
        for (name, rows) in sheets {
            let page = workbook.add_worksheet().set_name(*name).unwrap();
            for (row, cells) in (1..).zip(rows.lines()) {
                for (column, cell) in (1..).zip(cells.split(',')) {
                    if cell == "1" {
                        page.write(row, column, 1)
                    } else {
                        page.write(row, column, cell)
                    }
                    .unwrap();
                }
            }
        }
        let (_directory, path) = file("lists.XLSX", workbook.save_to_buffer().unwrap());
        let source = Source { path, encoding: None, sheet: sheet.map(str::to_owned) };
        WordList::read(&source, ListOptions { code: Some("es"), ..Default::default() })
            .map(|list| format!("{:?}", entries(&list)))
    };
    let english = "word,gap\ntoe,1";
    let spanish = "Title\nWord,Gap\nsoler,1\npan";
    for (sheets, sheet) in [
        (&[("Sheet1", spanish), ("Empty", "")][..], None),
        (&[("en", english), ("ES", spanish)], None),
        (&[("English", english), ("Spanish", spanish)], Some("spanish")),
        (&[("Both", "en,en_gap,es,es_gap\ntoe,1,soler,1\nbread,,pan\nshallow,1")], None),
        (&[("Both", "language,word,gap\nen,toe,1\nes,soler,1\nES,pan")], None),
    ] {
        assert_eq!(
            read(sheets, sheet).unwrap(),
            r#"[("soler", "soler", true), ("pan", "pan", false)]"#,
            "{sheets:?}"
        );
    }
    assert_fails(
        read(&[("English", english), ("Spanish", spanish)], None),
        None,
        "`English`, `Spanish`",
    );
    assert_fails(read(&[("Both", "en,es,gap\ntoe,soler,1")], None), None, "`es_gap`");
    assert_fails(read(&[("Sheet1", "word\n#NAME?")], None), Some(3), "formula");
}

#[test]
fn a_table_of_several_languages_is_never_pooled() {
    let make_table = |header: &str, languages: [&str; 2]| {
        let rows = (0..12).map(|index| format!("{},w{index}", languages[index % 2]));
        format!("{header},word\n{}\n,w12", rows.format("\n"))
    };
    let options = ListOptions { code: Some("xx"), ..Default::default() };
    for header in ["Language_ID", "LANG", "Doculect", "ISO 639-3", "Glottocode", "Sprache"] {
        let list = read_list(make_table(header, ["XX.", "yy"]), options).unwrap();
        assert_eq!(list.words().join("|"), "w0|w2|w4|w6|w8|w10");
        assert_eq!(
            list.counts.to_string(),
            "6 of 13 rows used; 6 of another language, first on line 3; 1 with no language, on line 14"
        );
    }
    for (header, languages) in [
        ("Doculect", ["Kuri", "Gole"]),
        ("Origin", ["xx", "la"]),
        ("Source language", ["fr", "la"]),
    ] {
        let table = make_table(header, languages);
        let suggestion = format!("filter = {{ \"{header}\" = \"{}\" }}", languages[0]);
        assert_fails(read_list(&table, options), Some(3), &suggestion);
        let filter = RowFilter::from([(header.to_owned(), languages[0].to_owned())]);
        let list = read_list(&table, ListOptions { filter: Some(&filter), ..options }).unwrap();
        assert_eq!((list.entries.len(), list.counts.count_skipped(SkipReason::Filtered)), (6, 7));
    }
    for table in [make_table("Language", ["Kuri", "Kuri"]), make_table("slang", ["0", "1"])] {
        assert_eq!(read_list(table, options).unwrap().entries.len(), 13);
    }
    let indonesian = ListOptions { code: Some("id"), ..options };
    let table = "ID,Language_ID,Parameter_ID,Form\n1,id,dog,anjing\n2,en,dog,dog";
    assert_eq!(read_words(table, indonesian).unwrap(), "anjing");
}

#[test]
fn synonyms_are_split_outside_brackets_and_only_on_request() {
    let split = ListOptions { synonyms: Some(Synonyms::Split), ..Default::default() };
    for (cell, expected) in [
        ("dog, hound; cur", "dog|hound|cur"),
        ("dog/hound", "dog|hound"),
        ("狗/犬", "狗|犬"),
        ("kuri ~ guli", "kuri|guli"),
        ("悲惨的，痛苦的", "悲惨的|痛苦的"),
        ("stone (big, round), rock", "stone (big, round)|rock"),
    ] {
        let table = format!("word\tnote\n{cell}\t");
        assert_fails(list(&table), Some(2), "synonyms = \"keep\"");
        assert_eq!(read_words(&table, split).unwrap(), expected);
    }
    for cell in [
        "stone (big, round)",
        "1,000",
        "24/7",
        "s/he",
        "km/h",
        "dog /dɒg/",
        "<b>dog</b>",
        "https://example.org/dog",
        "б/у",
        "|gôa",
        "ku~kuri",
        "de novo,",
    ] {
        assert_eq!(read_words(&format!("word\tnote\n{cell}\t"), Default::default()).unwrap(), cell);
    }
    assert_fails(list("cat\ndog, hound\nfox"), Some(2), "2 synonyms");
    assert_eq!(
        read_words("dog, hound\ncat\nfox; vixen\n?", split).unwrap(),
        "dog|hound|cat|fox|vixen"
    );
    let with_forms = read_list("word;form;gap\na, b;as, bs;1\nc;cs/ces", split).unwrap();
    assert_eq!(
        entries(&with_forms),
        [("a", "as", true), ("b", "bs", true), ("c", "cs/ces", false)]
    );
    assert_fails(read_list("word;form\na, b;as", split), Some(2), "one form for each");
}

#[test]
fn a_number_beside_a_word_is_its_frequency_only_where_that_is_clear() {
    for text in [
        "kuri 90\nfed up 45\nnawe 45",
        "   90 kuri\n   45 fed up\n   45 nawe",
        "Word Count\nkuri 90\nfed up 45\nnawe 45",
        "word;frequency\nkuri;90,0\nfed up;45\nnawe;45",
    ] {
        let list = list(text).unwrap();
        let frequencies =
            list.words().zip(list.entries.values().map(|entry| entry.frequency.unwrap()));
        assert_eq!(frequencies.collect_vec(), [("kuri", 90.0), ("fed up", 45.0), ("nawe", 45.0)]);
    }
    assert_fails(list("bank 1\nbank 2\nbat 1"), Some(1), "every line ends in a number");
    assert_fails(list("1. kuri\n2. nawe\n3. tomi"), Some(1), "every line starts with a number");
    assert_fails(list("word;frequency\na;980\nb;21.500"), Some(3), "thousands or decimals");
    let options = ListOptions::default();
    assert_eq!(read_words("word\nbank 1\nbank 2", options).unwrap(), "bank 1|bank 2");
    assert_eq!(read_words("catch 22\nsnag\nhitch", options).unwrap(), "catch 22|snag|hitch");
}

#[test]
fn a_first_line_unlike_the_others_is_not_taken_for_a_word() {
    let words = ('a'..='l').join("\n");
    for title in ["English", "my emotion words", "emotions:", "headword", "emotions\n"] {
        assert_fails(list(format!("{title}\n{words}")), Some(1), "title or a word");
    }
    let pasted = list(format!("```csv\nsep=,\n{words}\n```")).unwrap();
    assert_eq!(pasted.counts.to_string(), "12 of 15 rows used; 3 of markup, first on line 1");
    assert_eq!(list(format!("|gôa\n{words}")).unwrap().words().next(), Some("|gôa"));
    assert_fails(list("emotions\nglad|1\nsad|0"), None, "no column `word`");
    assert_eq!(list(format!("fed up\n{words}")).unwrap().entries.len(), 13);
    assert_eq!(list(format!("word\nEnglish\n{words}")).unwrap().entries.len(), 13);
}

#[test]
fn translations_count_every_row() {
    let english = list("word\nglad\nhappy").unwrap();
    let spanish = list("word\nfeliz").unwrap();
    let (_directory, path) =
        file("pairs.csv", "Pairs\nen,es\nglad,feliz\nhappy,-\nEN,ES\nglad,feliz");
    let all = read_translations(&path.into(), &[("en", &english), ("es", &spanish)], None).unwrap();
    assert_eq!(
        all[0].table.counts.to_string(),
        "1 of 5 rows used; 1 above the header, on line 1; 1 repeating the header, on line 5; \
         1 lacking one of the two words, on line 4; 1 repeated, on line 6"
    );
}
