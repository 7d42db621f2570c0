//! Text to the sequences that a network reads, with the tokens of each span found by offsets.

use std::ops::Range;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use tokenizers::models::wordpiece::WordPiece;
use tokenizers::normalizers::BertNormalizer;
use tokenizers::pre_tokenizers::bert::BertPreTokenizer;
use tokenizers::processors::bert::BertProcessing;
use tokenizers::{AddedToken, ModelWrapper};

use crate::files::model_files::read_json;
use crate::{Error, Passage, Result};

/// The tokens of context that a window has on each side of those it is run for.
const CONTEXT_LENGTH: usize = 100;

/// How well a model's vocabulary can write a span.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Spelling {
    Known,
    /// Only unknown tokens, so the vector says nothing about this word in particular.
    Unknown,
    /// No token at all, so the vector is zero.
    Absent,
}

/// Tokens that are read together.
pub(crate) struct Sequence {
    pub ids: Vec<u32>,
    /// For each span: its index among the passage's spans, and its tokens.
    pub spans: Vec<(usize, Range<usize>)>,
}

pub(crate) struct Tokenized {
    pub sequences: Vec<Sequence>,
    pub spellings: Vec<Spelling>,
    pub is_windowed: bool,
}

pub(crate) struct Tokenizer {
    inner: tokenizers::Tokenizer,
    unknown_id: Option<u32>,
}

impl Tokenizer {
    pub fn load(paths: &[PathBuf]) -> Result<Self> {
        let path = &paths[0];
        let mut inner = match path.extension().is_some_and(|extension| extension == "json") {
            true => tokenizers::Tokenizer::from_file(path).map_err(Error::damaged(path))?,
            false => build_from_vocabulary(path, paths.get(1))?,
        };
        // A file's own padding would be pooled, and its truncation would cut words.
        inner.with_padding(None).with_truncation(None).map_err(Error::Tokenizer)?;
        let unknown = match inner.get_model() {
            ModelWrapper::WordPiece(model) => Some(model.unk_token.as_str()),
            ModelWrapper::WordLevel(model) => Some(model.unk_token.as_str()),
            ModelWrapper::BPE(model) => model.unk_token.as_deref(),
            // The library does not tell a unigram model's, but SentencePiece fixes the name.
            ModelWrapper::Unigram(_) => Some("<unk>"),
        };
        Ok(Self { unknown_id: unknown.and_then(|token| inner.token_to_id(token)), inner })
    }

    /// A passage of more than `window` tokens becomes overlapping windows, of which only those
    /// with a span are kept.
    pub fn tokenize(&self, passage: &Passage, window: usize) -> Result<Tokenized> {
        let encoding = self.inner.encode(passage.text.as_str(), true).map_err(Error::Tokenizer)?;
        let ids = encoding.get_ids();
        let added = encoding.get_special_tokens_mask();
        let prefix_length = added.iter().take_while(|&&added| added == 1).count();
        let suffix_length =
            added[prefix_length..].iter().rev().take_while(|&&added| added == 1).count();
        let body = &ids[prefix_length..ids.len() - suffix_length];
        let offsets = &encoding.get_offsets()[prefix_length..ids.len() - suffix_length];

        let find_overlapping_tokens = |span: &Range<usize>| {
            let first = offsets.partition_point(|&(_, end)| end <= span.start);
            let end = first + offsets[first..].partition_point(|&(start, _)| start < span.end);
            // The space that a tokenizer prepends to a text is given the first character's offsets.
            let is_prepended_space = first == 0 && end > 1 && self.is_space_marker(body[0]);
            first + usize::from(is_prepended_space)..end
        };
        let spans = passage.spans.iter().map(find_overlapping_tokens).collect_vec();
        let spellings =
            spans.iter().map(|tokens| self.classify_spelling(&body[tokens.clone()])).collect();

        let windows =
            Windows::new(body.len(), window.saturating_sub(prefix_length + suffix_length).max(1));
        let assigned = spans.into_iter().enumerate().filter(|(_, tokens)| !tokens.is_empty());
        let assigned =
            assigned.map(|(span, tokens)| (windows.find_window(tokens.start), span, tokens));
        let assigned = assigned.sorted_by_key(|(window, ..)| window.start).collect_vec();
        let create_sequence = |group: &[(Range<usize>, usize, Range<usize>)]| {
            let window = group[0].0.clone();
            let shift = |token: usize| token.min(window.end) - window.start + prefix_length;
            Sequence {
                ids: [
                    &ids[..prefix_length],
                    &body[window.clone()],
                    &ids[ids.len() - suffix_length..],
                ]
                .concat(),
                spans: group
                    .iter()
                    .map(|(_, span, tokens)| (*span, shift(tokens.start)..shift(tokens.end)))
                    .collect(),
            }
        };
        let sequences = assigned.chunk_by(|a, b| a.0 == b.0).map(create_sequence).collect();
        Ok(Tokenized {
            sequences,
            spellings,
            is_windowed: windows.token_count > windows.max_length,
        })
    }

    /// The tokens of a text as it stands, with none added.
    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self.inner.encode_fast(text, false).map_err(Error::Tokenizer)?.get_ids().to_vec())
    }

    /// SentencePiece's or byte-level BPE's token for a space alone.
    fn is_space_marker(&self, id: u32) -> bool {
        self.inner.id_to_token(id).is_some_and(|token| token == "▁" || token == "Ġ")
    }

    fn classify_spelling(&self, ids: &[u32]) -> Spelling {
        let is_unknown = |id: &u32| Some(*id) == self.unknown_id;
        // SentencePiece writes a word that it cannot spell as a space mark and an unknown token.
        let is_space = |id: &u32| self.is_space_marker(*id);
        if ids.is_empty() {
            Spelling::Absent
        } else if ids.iter().any(is_unknown) && ids.iter().all(|id| is_unknown(id) || is_space(id))
        {
            Spelling::Unknown
        } else {
            Spelling::Known
        }
    }
}

/// The division of `token_count` tokens into overlapping windows of at most `max_length`.
struct Windows {
    token_count: usize,
    max_length: usize,
    context_length: usize,
}

impl Windows {
    fn new(token_count: usize, max_length: usize) -> Self {
        Self { token_count, max_length, context_length: CONTEXT_LENGTH.min(max_length / 4) }
    }

    /// The window in which a token has its full context on both sides, as far as the text goes.
    fn find_window(&self, token: usize) -> Range<usize> {
        let stride = self.max_length - 2 * self.context_length;
        let start = token.saturating_sub(self.context_length) / stride * stride;
        let start = start.min(self.token_count.saturating_sub(self.max_length));
        start..self.token_count.min(start + self.max_length)
    }
}

/// BERT's tokenizer, for the many models that come with only its vocabulary.
fn build_from_vocabulary(path: &Path, settings: Option<&PathBuf>) -> Result<tokenizers::Tokenizer> {
    #[derive(Default, Deserialize)]
    struct Settings {
        tokenizer_class: Option<String>,
        do_lower_case: Option<bool>,
        strip_accents: Option<bool>,
        tokenize_chinese_chars: Option<bool>,
    }
    let settings: Settings = settings.map(|path| read_json(path)).transpose()?.unwrap_or_default();
    if let Some(class) =
        settings.tokenizer_class.filter(|class| !class.starts_with("BertTokenizer"))
    {
        return Err(Error::unsupported(format!("the tokenizer {class} without a tokenizer.json")));
    }
    let model =
        WordPiece::from_file(&path.to_string_lossy()).build().map_err(Error::damaged(path))?;
    let mut tokenizer = tokenizers::Tokenizer::new(model);
    let find_special_token = |token: &str| match tokenizer.token_to_id(token) {
        Some(id) => Ok((token.to_owned(), id)),
        None => Err(Error::damaged(path)(format!("the vocabulary lacks {token}"))),
    };
    let processor = BertProcessing::new(find_special_token("[SEP]")?, find_special_token("[CLS]")?);
    let chinese = settings.tokenize_chinese_chars.unwrap_or(true);
    let lower = settings.do_lower_case.unwrap_or(true);
    let normalizer = BertNormalizer::new(true, chinese, settings.strip_accents, lower);
    tokenizer.with_normalizer(Some(normalizer)).map_err(Error::Tokenizer)?;
    tokenizer.with_pre_tokenizer(Some(BertPreTokenizer)).with_post_processor(Some(processor));
    let specials = ["[CLS]", "[SEP]", "[MASK]", "[UNK]"].map(|token| AddedToken::from(token, true));
    tokenizer.add_special_tokens(specials).map_err(Error::Tokenizer)?;
    Ok(tokenizer)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_token_has_its_context_in_a_window_that_fits() {
        for (token_count, max_length) in
            [(5, 510), (510, 510), (511, 510), (2000, 510), (50, 9), (7, 1)]
        {
            let windows = Windows::new(token_count, max_length);
            for token in 0..token_count {
                let window = windows.find_window(token);
                assert_eq!(window.len(), max_length.min(token_count));
                assert!(window.start <= token.saturating_sub(windows.context_length));
                assert!(window.end >= token_count.min(token + 1 + windows.context_length));
            }
        }
    }
}
