//! Quotation marks, encodings and formulas in any table.

use super::*;

#[test]
fn a_quotation_mark_lost_at_a_lines_end_joins_no_rows() {
    let read = list("word,note\n\"glad\",\"a\n\"sad\",\"b\"\nshy,\"c,\nd,e\"\n").unwrap();
    assert_eq!(read.words().collect::<Vec<_>>(), ["glad", "sad", "shy"]);
}

#[test]
fn text_that_a_spreadsheet_would_run_is_guarded_and_reads_back() {
    let table =
        Table::<(&str, f64)>::default().column("word", |row| row.0).column("score", |row| row.1);
    let mut csv = Vec::new();
    table.write_csv([("=1+1", -0.123_456_78), ("-naa", 2e-155), ("'ama", 1.0)], &mut csv).unwrap();
    assert_eq!(
        String::from_utf8_lossy(&csv),
        "word,score\n'=1+1,-0.123457\n'-naa,2e-155\n'ama,1\n"
    );
    assert_eq!(Vec::from_iter(list(csv).unwrap().words()), ["=1+1", "-naa", "'ama"]);
}

#[test]
fn an_older_encoding_is_named_and_can_be_set() {
    let (_directory, path) = file("ko.csv", b"word\n\xb1\xe2\xbb\xda\xb4\xd9\n");
    let read = |path, label: Option<&str>| {
        WordList::read(
            &Source::in_encoding(path, label.map(|it| it.parse().unwrap())),
            ListOptions::default(),
        )
    };
    assert_fails(read(path.clone(), None), Some(2), "`encoding = ");
    assert_eq!(Vec::from_iter(read(path, Some("CP949")).unwrap().words()), ["기쁘다"]);
    let (_directory, path) = file("fr.csv", "word\ncafé");
    assert_fails(read(path, Some("latin1")), None, "this is UTF-8");
}

#[test]
fn a_quotation_mark_that_is_not_syntax_stays_in_its_cell() {
    let get_notes =
        |text| parse_cells(text).unwrap().into_iter().map(|[.., note]| note).collect_vec();
    assert_eq!(
        get_notes(
            "id\ttext\tnote\n1\ta\t\"Go,\" he said.\n2\tb\t\"Come.\n\n3\tc\tNow.\"\n4\t\"d\te\""
        ),
        ["\"Go,\" he said.", "\"Come.", "Now.\"", "e\""]
    );
    assert_eq!(get_notes("id,text,note\n1,a,\"Go\" he said"), ["\"Go\" he said"]);
    assert_eq!(get_notes("\"id\",\"text\",\"note\"\n1,\"a\",\"so, \\\"go\\\"\""), ["so, \"go\""]);
    assert_eq!(get_notes("id\ttext\tnote\n1\t\"a\nb\"\t\"c\td\""), ["c\td"]);
    assert_eq!(get_notes("id, text, note\n1, \"a\", \"b, c\"\n2, d, e"), ["b, c", "e"]);
}

#[test]
fn rows_inside_a_quoted_cell_are_an_error_where_both_readings_fit() {
    for text in [
        "id,text,note\n1,a,\"So.\n2,b,c\n3,d,Yes.\"\n",
        "id\ttext\tnote\n1\ta\t\"So.\n2\tb\n3\td\tYes.\"\n",
    ] {
        assert_fails(parse_cells(text), Some(2), "lines 2 to 4 are either one row");
    }
    assert_fails(parse_cells("id,text,note\n1,a,\"So.\n2,b,\"Yes.\n"), Some(2), "never closed");
}

#[test]
fn utf8_with_foreign_bytes_is_never_decoded_as_another_encoding() {
    let read_text = |bytes: &[u8], label: Option<&str>| {
        let (_directory, path) = file("words.txt", bytes);
        Source::in_encoding(path, label.map(|label| label.parse().unwrap())).text()
    };
    let mixed = ["\u{FFFD}\r\nkʊɾɪ\r".as_bytes(), b"caf\xe9\nb\nna\xefve"].concat();
    for label in [None, Some("windows-1252"), Some("cp949")] {
        assert_fails(read_text(&mixed, label), Some(3), "UTF-8 but for lines 3, 5");
    }
    let concatenated = ["é\n".repeat(3).as_bytes(), &b"\xe9\n".repeat(12)].concat();
    assert_fails(read_text(&concatenated, Some("latin1")), Some(4), "13 and 2 more");
    // Each has a line that is also valid UTF-8.
    for (label, text) in [("windows-1251", "Ні\nтак\nдобре"), ("gbk", "女\n男人\n孩子\n朋友")]
    {
        let bytes = encoding_rs::Encoding::for_label(label.as_bytes()).unwrap().encode(text).0;
        assert!(bytes.split(|&byte| byte == b'\n').any(|line| str::from_utf8(line).is_ok()));
        assert_eq!(read_text(&bytes, Some(label)).unwrap(), text);
    }
    assert_fails(read_text(b"\xD0\xCF\x11\xE0\xA1\xB1", None), None, ".xls");
}
