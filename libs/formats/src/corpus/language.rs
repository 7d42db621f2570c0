//! The language of translations, as a file declares it or as their text shows it.

use itertools::Itertools;
use whatlang::Lang;

pub const ENGLISH: &str = "en";
/// Trigram statistics of fewer words are not evidence.
const MIN_WORD_COUNT: usize = 30;
const MAX_WORD_COUNT: usize = 2000;

/// A lower-case code, which is [`ENGLISH`] for every way to write English.
pub(super) fn normalize_language_code(written: &str) -> Option<String> {
    match written.trim().to_lowercase().replace('_', "-") {
        code if ["", "und"].contains(&code.as_str()) => None,
        code if ["eng", "english", "stan1293"].contains(&code.as_str())
            || code.starts_with("en-")
            || code.starts_with("eng-") =>
        {
            Some(ENGLISH.into())
        }
        _ => Some(written.trim().to_lowercase()),
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DetectedLanguage {
    English,
    /// With its English name. For a language that whatlang lacks, it is that of a similar one.
    Other(&'static str),
}

/// The language of a whole tier or text. `None` if it is too short, or the result is unreliable.
pub fn detect_language<'a>(texts: impl IntoIterator<Item = &'a str>) -> Option<DetectedLanguage> {
    let words =
        texts.into_iter().flat_map(str::split_whitespace).take(MAX_WORD_COUNT).collect_vec();
    let sample = words.join(" ");
    // A script without spaces has few words by this count, and one character says more.
    let is_long_enough = words.len() >= MIN_WORD_COUNT || sample.len() >= 10 * MIN_WORD_COUNT;
    let info = whatlang::detect(&sample).filter(|info| is_long_enough && info.is_reliable())?;
    Some(match info.lang() {
        Lang::Eng => DetectedLanguage::English,
        language => DetectedLanguage::Other(language.eng_name()),
    })
}
