//! What the names of an ELAN file's tiers say of their roles, speakers and languages.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::corpus::language::normalize_language_code;
use crate::corpus::tiers::{Evidence, Role, Tiers};

const USUAL_NAMES: [(Role, &[&str]); 6] = [
    (Role::Id, &["ref", "utterance-id", "phrase-segnum"]),
    (Role::Text, &["tx", "text", "utterance", "transcription", "phrase-txt", "trs", "orth", "txt"]),
    (Role::Words, &["wd", "words", "word", "grammatical-words", "word-txt", "mot"]),
    (Role::Morphemes, &["mb", "morph", "morphemes", "morpheme", "morph-txt"]),
    (Role::Glosses, &["gl", "ge", "morph-gls", "gloss", "glosses", "word-gls"]),
    (
        Role::Translation,
        &[
            "ft",
            "fte",
            "translation",
            "utterance-translation",
            "free-translation",
            "phrase-free-translation",
            "phrase-gls",
            "english",
            "english-translation",
        ],
    ),
];
/// Suffixes, mostly FLEx's item types, that look like a language's code: `word-pos-en` has no words.
const ITEM_TYPES: [&str; 8] = ["pos", "msa", "cf", "hn", "gls", "txt", "id", "num"];
/// The maximum number of spaces and underscores at which a name is tried as a speaker and a role.
const MAX_SPLIT_COUNT: usize = 8;

pub(super) struct RoleMatch {
    pub role: Role,
    pub evidence: Evidence,
    /// The index of its name among the role's usual names.
    pub name_index: usize,
    /// The code after its name, as in `ft_rus` and `tx-ipa`.
    pub suffix: Option<String>,
}

/// The speakers in names such as `Maria_tx` or `Translation Ben`. A word is taken for a speaker's
/// name if it goes with both a text and a translation, which `Literal` and `Spanish` do not.
pub(super) fn find_speakers<'a>(
    tiers: &Tiers,
    names: impl Iterator<Item = &'a str>,
) -> Vec<&'a str> {
    let roles = names.flat_map(list_splits).filter_map(|(speaker, rest)| {
        let role = match_name(tiers, rest)?.role;
        match_name(tiers, speaker).is_none().then_some((speaker, role))
    });
    let is_speaker = |roles: &[Role]| {
        roles.contains(&Role::Translation)
            && (roles.contains(&Role::Text) || roles.contains(&Role::Words))
    };
    let roles = roles.into_group_map().into_iter();
    roles.filter(|(_, roles)| is_speaker(roles)).map(|(speaker, _)| speaker).collect()
}

/// One of `speakers`, and the rest of `name`.
pub(super) fn split_speaker<'a>(name: &'a str, speakers: &[&str]) -> Option<(&'a str, &'a str)> {
    list_splits(name).find(|(speaker, _)| speakers.contains(speaker))
}

fn list_splits(name: &str) -> impl Iterator<Item = (&str, &str)> {
    name.match_indices([' ', '_']).take(MAX_SPLIT_COUNT).flat_map(|(index, _)| {
        let before = &name[..index];
        let after = &name[index + 1..];
        [(before, after), (after, before)]
    })
}

/// A tier's role by its name, with or without the speaker, or else by its linguistic type.
pub(super) fn match_tier(
    tiers: &Tiers,
    names: impl IntoIterator<Item = impl AsRef<str>>,
    linguistic_type: Option<&str>,
) -> Option<RoleMatch> {
    let by_name = names.into_iter().filter_map(|name| match_name(tiers, name.as_ref()));
    by_name.min_by_key(|found| found.evidence).or_else(|| {
        Some(RoleMatch { evidence: Evidence::Type, ..match_name(tiers, linguistic_type?)? })
    })
}

fn normalize_name(name: &str) -> String {
    name.trim().to_lowercase().replace([' ', '_'], "-").replace(['(', ')'], "")
}

/// Names look like `ft@Maria`, `Free Translation` or `A_phrase-gls-en`: a usual name, perhaps with a
/// speaker before it and a language's code after it.
fn match_name(tiers: &Tiers, name: &str) -> Option<RoleMatch> {
    let is_speaker = |prefix: &str| prefix.len() <= 3 && !["ft", "tx"].contains(&prefix);
    let without_prefix =
        name.split_once('_').filter(|(it, _)| is_speaker(it)).map(|(_, rest)| rest);
    let spellings = [name.split('@').next(), Some(name), without_prefix];
    let spellings = spellings.into_iter().flatten().map(normalize_name).collect_vec();
    let known_names = USUAL_NAMES.iter().flat_map(|&(role, usual)| {
        let names = tiers.list_names(role, usual).into_iter().map(normalize_name);
        names.enumerate().map(move |(name_index, known)| (role, name_index, known))
    });
    let matches = known_names.filter_map(|(role, name_index, known)| {
        let suffix = spellings.iter().find_map(|it| parse_suffix(it.strip_prefix(&known)?))?;
        let is_specified = tiers.get_name(role).is_some() && suffix.is_none();
        let evidence = if is_specified { Evidence::Specified } else { Evidence::Name };
        Some((known.len(), RoleMatch { role, evidence, name_index, suffix }))
    });
    matches.max_by_key(|(length, found)| (Reverse(found.evidence), *length)).map(|(_, found)| found)
}

/// `Some(None)` if `rest` is empty, and `None` if it is not a language's code.
fn parse_suffix(rest: &str) -> Option<Option<String>> {
    if rest.is_empty() {
        return Some(None);
    }
    let code = rest.strip_prefix('-')?;
    let first = code.split('-').next()?;
    // `id` is also the code of Indonesian.
    let is_item_type = ITEM_TYPES.contains(&first) && code != "id";
    let is_code = ((2..=3).contains(&first.len()) && !is_item_type) || first == "english";
    is_code.then(|| normalize_language_code(code))
}
