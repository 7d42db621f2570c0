//! Interlinear lines: a line of words above lines of morphemes and glosses.

use itertools::Itertools;

use super::segmentation::find_tokens;
use super::slots::{self, BOUNDARIES, Slot};

#[derive(Default)]
pub(super) struct Block<'a> {
    pub text: &'a str,
    pub morphemes: &'a str,
    pub glosses: &'a str,
}

pub(super) struct AlignedBlock {
    /// One for each token of the text.
    pub slots: Vec<Slot>,
    pub has_misaligned_glosses: bool,
}

impl Block<'_> {
    pub fn align_lines(&self) -> AlignedBlock {
        let tokens = find_tokens(self.text);
        let starts = tokens.iter().map(|token| token.start).collect_vec();
        let morphemes = group_by_word(self.text, &starts, self.morphemes);
        let glosses = group_by_word(self.text, &starts, self.glosses);
        let slots = tokens.into_iter().enumerate().map(|(index, token)| Slot {
            form: self.text[token].to_owned(),
            morphemes: morphemes.as_ref().map(|words| words[index].clone()),
            gloss: glosses.as_ref().map(|words| words[index].clone()).unwrap_or_default(),
        });
        AlignedBlock {
            slots: slots.collect(),
            has_misaligned_glosses: glosses.is_none() && !self.glosses.trim().is_empty(),
        }
    }
}

/// What `line` has under each word of `text`: one token each, or the tokens that hyphens join, or
/// those in the word's column. Toolbox measures columns in bytes, and editors in characters.
fn group_by_word(text: &str, word_starts: &[usize], line: &str) -> Option<Vec<String>> {
    let tokens = line.split_whitespace().collect_vec();
    // A cell between tabs may contain spaces.
    let cells = line.split('\t').map(str::trim).filter(|_| line.contains('\t')).collect_vec();
    if let Some(words) = [&tokens, &cells].into_iter().find(|all| all.len() == word_starts.len()) {
        return Some(words.iter().map(|&word| word.to_owned()).collect());
    }
    let by_hyphens = tokens
        .chunk_by(|left, right| left.ends_with(BOUNDARIES) || right.starts_with(BOUNDARIES))
        .map(slots::join_with_hyphens)
        .collect_vec();
    let token_starts =
        tokens.iter().filter_map(|token| Some(line.substr_range(token)?.start)).collect_vec();
    let group_by_column = |word_columns: &[usize], token_columns: &[usize]| {
        let first_indices: Vec<_> = word_columns
            .iter()
            .map(|column| token_columns.binary_search(column).ok())
            .collect::<Option<_>>()?;
        let ranges = first_indices.into_iter().chain([tokens.len()]).tuple_windows();
        Some(ranges.map(|(start, end)| slots::join_with_hyphens(&tokens[start..end])).collect())
    };
    Some(by_hyphens)
        .filter(|words| words.len() == word_starts.len())
        .or_else(|| group_by_column(word_starts, &token_starts))
        .or_else(|| {
            group_by_column(
                &convert_to_character_offsets(text, word_starts),
                &convert_to_character_offsets(line, &token_starts),
            )
        })
}

fn convert_to_character_offsets(text: &str, byte_offsets: &[usize]) -> Vec<usize> {
    text.char_indices()
        .positions(|(offset, _)| byte_offsets.binary_search(&offset).is_ok())
        .collect()
}
