//! Seed words that users bring: a table with offsets, or CoNLL-U from any tagger.

use std::ops::Range;
use std::path::Path;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::conllu::{self, Token};
use crate::corpus::Utterance;
use crate::sheet::Sheet;
use crate::{Result, Source, text};

/// A content word of a translation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SeedToken {
    /// A position in the corpus.
    pub utterance: usize,
    /// Its lower-cased lemma.
    pub seed: String,
    /// Its bytes in the translation.
    pub span: Range<usize>,
}

pub struct SeedFile {
    pub tokens: Vec<SeedToken>,
    /// The rows or sentences that belong to no utterance of the corpus.
    pub strays: usize,
}

/// The columns are `utterance`, `seed`, and `start` and `end` in characters.
pub fn read_table(path: &Path, utterances: &[Utterance]) -> Result<SeedFile> {
    let names = ["utterance", "seed", "start", "end"];
    let sheet = Sheet::read(&path.into(), &names)?;
    let [id, seed, start, end] = names.map(|name| sheet.column(name));
    let id = id?;
    let seed = seed?;
    let start = start?;
    let end = end?;
    let indices = index_by_id(utterances);
    let mut file = SeedFile { tokens: Vec::new(), strays: 0 };
    for row in sheet.rows() {
        let Some(&utterance) = indices.get(&*text::to_nfc(text::unguarded(row.get(id).trim())))
        else {
            file.strays += 1;
            continue;
        };
        let translation = &utterances[utterance].translation;
        let byte = |column| {
            let characters = row.get(column).trim().trim_end_matches(".0").parse().ok()?;
            translation
                .char_indices()
                .map(|(byte, _)| byte)
                .chain([translation.len()])
                .nth(characters)
        };
        let cell = row.get(seed).trim();
        let seed = text::tidy(&text::unguarded(cell).to_lowercase());
        match (byte(start), byte(end)) {
            (Some(start), Some(end)) if start < end && !seed.is_empty() => {
                file.tokens.push(SeedToken { utterance, seed, span: start..end })
            }
            _ => {
                return Err(sheet.get_location(row).error(
                    format!("`{cell:.40}` from {:.20} to {:.20} is no word of `{translation:.80}`", row.get(start), row.get(end)),
                    "Give each seed the offsets, in characters from 0, of its word in the translation.",
                ));
            }
        }
    }
    Ok(file)
}

/// The nouns, verbs and adjectives of tagged translations. A sentence belongs to the utterance that
/// its `sent_id` names if its words are there, and otherwise to the next utterance that has them,
/// since taggers number and divide sentences in their own way.
pub fn read_conllu(path: &Path, utterances: &[Utterance]) -> Result<SeedFile> {
    let text = Source::from(path).text()?;
    let indices = index_by_id(utterances);
    let mut file = SeedFile { tokens: Vec::new(), strays: 0 };
    let mut next = (0, 0);
    for sentence in conllu::parse_sentences(path, &text)? {
        if sentence.tokens.is_empty() {
            continue;
        }
        let named = sentence
            .get_comment("sent_id")
            .and_then(|id| indices.get(&*text::to_nfc(id)))
            .filter(|&&utterance_index| utterance_index > next.0)
            .map(|&utterance_index| (utterance_index, 0));
        // Looking only so far ahead keeps a file for another corpus from taking quadratic time.
        let onward =
            (next.0 + 1..utterances.len()).take(200).map(|utterance_index| (utterance_index, 0));
        let mut starts = named.into_iter().chain([next]).chain(onward);
        let found = starts.find_map(|(utterance_index, from)| {
            Some((
                utterance_index,
                spans(&sentence.tokens, &utterances.get(utterance_index)?.translation, from)?,
            ))
        });
        let Some((utterance, spans)) = found else {
            file.strays += 1;
            continue;
        };
        next = (utterance, spans.last().map_or(0, |span| span.end));
        for (token, span) in sentence.tokens.iter().zip(spans) {
            let seeds = token
                .words
                .iter()
                .filter(|word| ["NOUN", "VERB", "ADJ"].contains(&word.tag))
                .map(|word| text::tidy(&word.lemma.to_lowercase()));
            file.tokens.extend(seeds.map(|seed| SeedToken { utterance, seed, span: span.clone() }));
        }
    }
    Ok(file)
}

fn index_by_id(utterances: &[Utterance]) -> FxHashMap<&str, usize> {
    utterances
        .iter()
        .enumerate()
        .map(|(utterance_index, utterance)| (utterance.id.as_str(), utterance_index))
        .collect()
}

/// Where each token stands, if the text goes on from `from` with exactly these tokens.
fn spans(tokens: &[Token], text: &str, mut from: usize) -> Option<Vec<Range<usize>>> {
    let locate = |token: &Token| {
        let rest = text[from..].trim_start().strip_prefix(token.form)?;
        from = text.len() - rest.len();
        Some(from - token.form.len()..from)
    };
    tokens.iter().map(locate).collect()
}
