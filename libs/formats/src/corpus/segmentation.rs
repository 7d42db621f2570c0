//! Division of an utterance into words.
//!
//! Word boundaries are those of Unicode Standard Annex 29, tailored for field orthographies: a
//! boundary divides words only at a space or at punctuation that no orthography writes inside a
//! word. So `a-ka=n`, `ma˥˩`, `!xóõ` and a Chinese word between spaces each stay whole.

use std::ops::Range;

use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory};
use unicode_segmentation::UnicodeSegmentation;

use crate::text;

const ZERO_WIDTH_SPACE: char = '\u{200B}';
/// Punctuation outside ASCII that writes hyphens, glottal stops, stress, length, clicks, infixes
/// and abbreviations, and the Armenian marks that stand on a word's vowel.
const WORD_INTERNAL_PUNCTUATION: &str = "‐‑‒–⸗֊־゠᐀᠆‿‘’‛′″·‧•‡†‖¡¿‹›⟨⟩׳״՚՛՜՞՟॰";

/// The words of an utterance, as they are aligned.
pub fn split_words(text: &str) -> Vec<String> {
    find_tokens(text).into_iter().filter_map(|range| normalize_word(&text[range])).collect()
}

/// The byte range of each word with its punctuation, and of punctuation between spaces.
pub(super) fn find_tokens(text: &str) -> Vec<Range<usize>> {
    let mut tokens = Vec::new();
    for chunk in text.split(|c: char| c.is_whitespace() || c == ZERO_WIDTH_SPACE) {
        let chunk_range = text.substr_range(chunk).expect("`chunk` is a slice of `text`");
        let mut start = chunk_range.start;
        if chunk.contains(is_word_separator) {
            for offset in find_word_starts(chunk) {
                tokens.push(start..chunk_range.start + offset);
                start = chunk_range.start + offset;
            }
        }
        tokens.extend((!chunk.is_empty()).then_some(start..chunk_range.end));
    }
    tokens
}

/// The byte offset of each word but the first, in text that has no spaces.
fn find_word_starts(chunk: &str) -> Vec<usize> {
    let mut starts = Vec::new();
    let mut follows_word = false;
    let mut separator_end = None;
    for (offset, segment) in chunk.split_word_bound_indices() {
        if segment.starts_with(is_word_separator) {
            separator_end = follows_word.then_some(offset + segment.len());
        } else if segment.contains(char::is_alphanumeric) {
            starts.extend(separator_end.take());
            follows_word = true;
        }
    }
    starts
}

fn is_word_separator(c: char) -> bool {
    if c.is_ascii() {
        return matches!(c, ',' | ';');
    }
    c.general_category_group() == GeneralCategoryGroup::Punctuation
        && !WORD_INTERNAL_PUNCTUATION.contains(c)
}

/// Lower-cased, composed and without punctuation at its edges. Apostrophes write glottal stops,
/// and modifier symbols write tone, so both are letters.
pub(super) fn normalize_word(token: &str) -> Option<String> {
    let is_edge = |c: char| match c {
        '\'' | '’' => false,
        _ if c.is_ascii() => c.is_ascii_punctuation(),
        _ => match c.general_category() {
            GeneralCategory::ModifierSymbol => false,
            GeneralCategory::Format => true,
            _ => matches!(
                c.general_category_group(),
                GeneralCategoryGroup::Punctuation | GeneralCategoryGroup::Symbol
            ),
        },
    };
    let word = token.trim_matches(is_edge);
    (!word.is_empty()).then(|| text::composed(word.to_lowercase()))
}

/// Han, kana, Thai, Lao, Tibetan, Burmese and Khmer.
pub fn is_written_without_spaces(c: char) -> bool {
    matches!(c, '\u{0E00}'..='\u{109F}' | '\u{1780}'..='\u{17FF}' | '\u{3040}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}' | '\u{20000}'..='\u{323AF}')
}
