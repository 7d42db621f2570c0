//! Vectors as word2vec text and as Parquet.

use super::*;

#[test]
fn vectors_come_in_the_lists_order_from_either_format() {
    let words = list("word\nfed up\n7").unwrap();
    let expected = array![[1.0, 2.0], [3.0, -4.5]];
    for text in
        ["3 2\n7 3 -4.5\nother 0 0\nfed_up 1 2\n", "fed up 1 2\r\n\r\n7\t3\t-45e-1 \r\n7 9 9"]
    {
        assert_eq!(vectors::read(&file("v.vec", text).1, &[&words]).unwrap().matrix, expected);
    }
    let mut parquet = Vec::new();
    vectors::write_parquet(
        &mut parquet,
        &["7", "other", "fed up"],
        array![[3.0, -4.5], [0.0, 0.0], [1.0, 2.0]].view(),
    )
    .unwrap();
    assert_eq!(vectors::read(&file("v.parquet", &parquet).1, &[&words]).unwrap().matrix, expected);

    assert_fails(
        vectors::read(&file("v.parquet", &parquet[..99]).1, &[&words]),
        None,
        "cannot be read",
    );
    assert_fails(
        vectors::read(&file("v.vec", "7 3 4").1, &[&words]),
        Some(2),
        "`fed up` lacks a vector",
    );
    assert_fails(
        vectors::read(&file("v.vec", "a 1 2\n7 3 x").1, &[&words]),
        Some(2),
        "`x` is not a number",
    );
}

#[test]
fn vectors_prefer_the_closest_spelling_and_count_every_record() {
    let words = list("word\né\nfed up").unwrap();
    let read_vectors = |bytes: &[u8]| vectors::read(&file("v.vec", bytes).1, &[&words]);
    let text = "é\u{200E} 1 1\re\u{301} 2 2\ré 3 3\rfed\u{A0}up 4 4\rfed_up 5 5\rother 6 6\r";
    let utf16 = format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect_vec();
    assert_eq!(read_vectors(&utf16).unwrap().matrix, array![[3.0, 3.0], [5.0, 5.0]]);
    let read = read_vectors(&[text.as_bytes(), b"cut\xC3 7 7"].concat()).unwrap();
    assert_eq!(read.matrix, array![[3.0, 3.0], [5.0, 5.0]]);
    assert_eq!(
        read.counts.to_string(),
        "2 of 7 rows used; 1 of unlisted words; 3 repeated; 1 not in UTF-8, on line 7"
    );
    assert_eq!(read.inexact_match_count, 1);
    assert_fails(read_vectors(b"\xE9 1 1\nfed_up 2 2"), Some(2), "not UTF-8 in 1 of");
    assert_fails(
        read_vectors(b"1 2\nother \x00\x00\x80\x3F \x00\x80\x3F\n"),
        None,
        "binary word2vec",
    );
}
