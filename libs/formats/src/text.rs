//! The one spelling under which a word is known.

use std::borrow::Cow;

use itertools::Itertools;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

/// Composed Unicode with single spaces, and nothing invisible at the edges.
pub fn tidy(text: &str) -> String {
    let text =
        text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{200B}' | '\u{200E}' | '\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FEFF}'));
    composed(text.split_whitespace().join(" "))
}

pub fn composed(text: String) -> String {
    match to_nfc(&text) {
        Cow::Borrowed(_) => text,
        Cow::Owned(composed) => composed,
    }
}

/// Allocates only if `text` may not be in Unicode's composed form.
pub fn to_nfc(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfc_quick(text.chars()) == IsNormalized::Yes {
        Cow::Borrowed(text)
    } else {
        Cow::Owned(text.nfc().collect())
    }
}

/// Whether a spreadsheet would run this cell as a formula.
pub fn looks_like_formula(text: &str) -> bool {
    text.starts_with(['=', '+', '-', '@', '\t', '\r'])
}

/// The apostrophe that keeps a spreadsheet from running `-naa` is not part of the word.
pub fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| looks_like_formula(rest)).unwrap_or(cell)
}
