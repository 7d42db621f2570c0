//! A CoNLL-U treebank whose sentences have translations in their comments.

use itertools::Itertools;

use super::language::normalize_language_code;
use super::ledger::{Outcome, ParsedFile};
use super::model::{Analysis, File, Line};
use super::slots::Slot;
use super::tiers::{Candidate, Evidence, Role, TierSelector};
use crate::Result;
use crate::conllu::{self, Sentence, Token};

const ENGLISH_KEYS: [&str; 8] = [
    "text_en",
    "text_eng",
    "text[eng]",
    "text[en]",
    "english",
    "english_text",
    "translated_text",
    "translation",
];
/// Comments that start a document, and those that name a sentence's own.
const DOCUMENT_KEYS: [&str; 6] =
    ["newdoc id", "newdoc_id", "newdoc", "doc_id", "document_id", "text_name"];

pub(super) fn is_treebank(text: &str) -> bool {
    let mut lines = text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#'));
    lines.next().is_some_and(|line| line.starts_with('1') && line.split('\t').count() == 10)
}

pub(super) fn read(file: &File, text: &str) -> Result<ParsedFile> {
    let sentences = conllu::parse_sentences(&file.source.path, text)?;
    let comments = sentences.iter().flat_map(|sentence| &sentence.comments);
    let keys = comments.filter(|(_, value)| !value.is_empty()).map(|(key, _)| *key).unique();
    let selector = file.create_selector("comment", keys);
    let gloss_key = file.tiers.get_name(Role::Glosses).unwrap_or("Gloss");
    let absent_tiers = selector.check_named_tiers(|role| match role {
        Role::Translation => has_comment(&selector, &file.tiers.list_names(role, &[])),
        Role::Glosses => text.contains(&format!("{gloss_key}=")),
        _ => true,
    })?;
    let translation_keys = select_translation_keys(file, &selector, &sentences)?;
    let translated_into = parse_language_code(translation_keys[0]);

    let create_slot = |token: &Token| {
        let is_punctuation = token.words.iter().all(|word| word.tag == "PUNCT");
        let morphemes: Option<Vec<_>> =
            token.words.iter().map(|word| word.get_misc_value("MSeg")).collect();
        (!is_punctuation).then(|| Slot {
            form: token.form.to_owned(),
            morphemes: morphemes.map(|parts| parts.join("=")),
            gloss: token.words.iter().filter_map(|word| word.get_misc_value(gloss_key)).join("="),
        })
    };
    let mut document = None;
    let read_sentence = |(number, sentence): (usize, &Sentence)| {
        if let Some(name) = DOCUMENT_KEYS.iter().find_map(|key| sentence.get_comment(key)) {
            document = Some(if name.is_empty() { number.to_string() } else { name.to_owned() });
        }
        let line = file.create_line(
            sentence.line,
            sentence.get_comment("sent_id").map_or_else(|| number.to_string(), str::to_owned),
            // Treebanks of speech name each sentence's recording instead.
            document.as_deref().or(sentence.get_comment("sound_url")).unwrap_or_default(),
            Analysis::from_word_tier(sentence.tokens.iter().filter_map(create_slot).collect()),
            translation_keys.iter().find_map(|key| sentence.get_comment(key)).unwrap_or_default(),
        );
        Ok(Outcome::Used(Line { translated_into: translated_into.clone(), ..line }))
    };
    let parsed = ParsedFile::from_records((1..).zip(&sentences), read_sentence)?;
    Ok(parsed.with_absent_tiers(absent_tiers).with_distinct_ids())
}

fn has_comment(selector: &TierSelector, keys: &[&str]) -> bool {
    selector.names.iter().any(|name| keys.iter().any(|key| name.eq_ignore_ascii_case(key)))
}

/// The code in a key such as `text_fr` or `text[fra]`.
fn parse_language_code(key: &str) -> Option<String> {
    normalize_language_code(key.strip_prefix("text")?.trim_matches(['_', '[', ']']))
        .filter(|code| code.len() <= 3)
}

/// The user's key, or else the English ones that the file has, or else another language's.
fn select_translation_keys<'a>(
    file: &'a File,
    selector: &'a TierSelector,
    sentences: &[Sentence],
) -> Result<Vec<&'a str>> {
    let mut keys = file.tiers.list_names(Role::Translation, &ENGLISH_KEYS);
    keys.retain(|key| has_comment(selector, &[key]));
    if !keys.is_empty() {
        return Ok(keys);
    }
    let languages = selector
        .names
        .iter()
        .filter_map(|key| Some((key, parse_language_code(key)?)))
        .collect_vec();
    let candidates = languages.iter().map(|(key, code)| Candidate {
        tier: key.as_str(),
        name: key,
        evidence: Evidence::Name,
        language: Some(code),
        penalty: 0,
        values: sentences.iter().filter_map(|sentence| sentence.get_comment(key)).collect(),
    });
    let key = selector.select_tier(Role::Translation, candidates.collect())?;
    Ok(vec![key.ok_or_else(|| selector.create_missing_error(Role::Translation))?])
}
