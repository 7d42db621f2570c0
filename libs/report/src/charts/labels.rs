//! The length and width of text in a chart.

use unicode_width::UnicodeWidthStr;

/// A little over the mean width of a letter. No font is available to measure.
const LETTER_WIDTH: u32 = 14;
const MAX_LABEL_LENGTH: usize = 48;

pub(super) fn create_label(text: &str) -> String {
    shorten_text(text, MAX_LABEL_LENGTH)
}

/// The middle goes, since names that begin alike often differ at their ends. XML cannot hold
/// control characters, even escaped.
pub(super) fn shorten_text(text: &str, max_length: usize) -> String {
    let is_barred = |c: char| c.is_control() || matches!(c, '\u{FFFE}' | '\u{FFFF}');
    let mut letters = Vec::from_iter(text.replace(is_barred, "\u{FFFD}").chars());
    if letters.len() > max_length {
        letters.splice(max_length / 2..=letters.len() - max_length / 2, ['…']);
    }
    String::from_iter(letters)
}

pub(super) fn estimate_text_width(text: &str) -> u32 {
    text.width() as u32 * LETTER_WIDTH
}
