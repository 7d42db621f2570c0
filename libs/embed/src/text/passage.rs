//! The texts that are embedded, and the frames that make them from words.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

/// In composed characters, with the `{}`. A frame is copied and tokenized once for each word.
const MAX_FRAME_LENGTH: usize = 1000;

/// A text that the model reads, and the spans whose vectors are requested.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Passage {
    pub text: String,
    /// In bytes.
    pub spans: Vec<Range<usize>>,
}

/// A sentence with a placeholder for one word, such as `I am {}.`
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Frame {
    before: String,
    after: String,
}

impl Frame {
    pub fn around(&self, form: &str) -> Passage {
        let span = self.before.len()..self.before.len() + form.len();
        Passage { text: [&self.before, form, &self.after].concat(), spans: vec![span] }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum FrameError {
    #[error("the frame `{0}` must have exactly one `{{}}`, where the word goes")]
    Placeholder(String),
    #[error("the frame has {0} characters, and the limit is {MAX_FRAME_LENGTH}")]
    TooLong(usize),
}

impl FromStr for Frame {
    type Err = FrameError;

    fn from_str(frame: &str) -> Result<Self, FrameError> {
        let length = frame.nfc().count();
        if length > MAX_FRAME_LENGTH {
            return Err(FrameError::TooLong(length));
        }
        match frame.nfc().collect::<String>().split("{}").collect::<Vec<_>>()[..] {
            [before, after] => Ok(Self { before: before.into(), after: after.into() }),
            _ => Err(FrameError::Placeholder(frame.into())),
        }
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{{}}{}", self.before, self.after)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_over_the_length_limit_is_refused() {
        for letter in ["a", "水", "e\u{301}"] {
            let parse_frame = |length: usize| (letter.repeat(length - 2) + "{}").parse::<Frame>();
            assert!(parse_frame(1000).is_ok());
            assert_eq!(
                parse_frame(1001).unwrap_err().to_string(),
                "the frame has 1001 characters, and the limit is 1000"
            );
        }
    }
}
