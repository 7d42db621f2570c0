//! FLEx's export of interlinear texts. Its `tiers` are the codes of writing systems.

use indexmap::IndexMap;
use itertools::Itertools;

use super::language::{ENGLISH, normalize_language_code};
use super::ledger::{Outcome, ParsedFile, UnusedReason};
use super::model::{Analysis, File, Line};
use super::slots::{BOUNDARIES, Slot};
use super::tiers::{Candidate, Evidence, Role};
use crate::Result;
use crate::xml::Element;

/// An `item` element that has text.
struct Item<'a> {
    language: Option<String>,
    text: &'a str,
}

fn list_items<'a>(element: &'a Element, kind: &str) -> impl Iterator<Item = Item<'a>> {
    let is_match =
        move |item: &&Element| item.attribute("type") == Some(kind) && !item.text.trim().is_empty();
    element.all("item").filter(is_match).map(|item| Item {
        language: item.attribute("lang").and_then(normalize_language_code),
        text: &item.text,
    })
}

/// The item in `preferred_language`, or else the first.
fn find_item<'a>(
    element: &'a Element,
    kind: &str,
    preferred_language: Option<&str>,
) -> Option<&'a str> {
    let items = list_items(element, kind);
    items.min_by_key(|item| item.language.as_deref() != preferred_language).map(|item| item.text)
}

/// Other programs that write this format give a translation the type `ft`.
fn list_translations(phrase: &Element) -> impl Iterator<Item = Item<'_>> {
    list_items(phrase, "gls").chain(list_items(phrase, "ft"))
}

/// Some exports call each phrase a `word`, and some have no paragraphs.
fn list_phrases(text: &Element) -> impl Iterator<Item = &Element> {
    text.inside("paragraphs").chain([text]).flat_map(|parent| parent.inside("phrases"))
}

pub(super) fn read(file: &File, root: &Element) -> Result<ParsedFile> {
    let phrases = || root.all("interlinear-text").flat_map(list_phrases);
    let get_named_code = |role| file.tiers.get_name(role).and_then(normalize_language_code);
    let mut translations = IndexMap::<_, Vec<_>>::new();
    for item in phrases().flat_map(list_translations) {
        translations.entry(item.language).or_default().push(item.text);
    }
    let words = || phrases().flat_map(|phrase| phrase.inside("words"));
    let text_items = words().chain(phrases()).flat_map(|element| list_items(element, "txt"));
    let text_codes = text_items.filter_map(|item| item.language).unique().collect_vec();
    let selector = file
        .create_selector("writing system", text_codes.iter().chain(translations.keys().flatten()));
    let absent_tiers = selector.check_named_tiers(|role| match role {
        Role::Translation => translations.contains_key(&get_named_code(role)),
        Role::Text | Role::Words => get_named_code(role).is_some_and(|it| text_codes.contains(&it)),
        _ => true,
    })?;
    let candidates = translations.iter().map(|(code, values)| Candidate {
        tier: code.clone(),
        name: code.as_deref().unwrap_or_default(),
        // However few they are, English translations are the ones that can be tagged.
        evidence: if code.as_deref() == Some(ENGLISH) {
            Evidence::Specified
        } else {
            Evidence::Name
        },
        language: code.as_deref(),
        penalty: 0,
        values: values.clone(),
    });
    let translated_into = match get_named_code(Role::Translation) {
        Some(code) => Some(code),
        None => selector.select_tier(Role::Translation, candidates.collect())?.flatten(),
    };
    // FLEx exports the baseline's writing system first.
    let text_code =
        get_named_code(Role::Words).or(get_named_code(Role::Text)).or(text_codes.first().cloned());
    let gloss_code = get_named_code(Role::Glosses).unwrap_or_else(|| ENGLISH.to_owned());

    let records = (1..).zip(root.all("interlinear-text")).flat_map(|(text_number, text)| {
        let title = find_item(text, "title", None).map_or_else(
            || format!("{} {text_number}", file.source.stem()),
            |title| title.trim().to_owned(),
        );
        (1..).zip(list_phrases(text)).map(move |phrase| (text_number, title.clone(), phrase))
    });
    let read_phrase =
        |(text_number, title, (number, phrase)): (usize, String, (usize, &Element))| {
            let segment_number = find_item(phrase, "segnum", None)
                .map_or_else(|| number.to_string(), |segment| segment.trim().to_owned());
            let translation =
                list_translations(phrase).find(|item| item.language == translated_into);
            let line = file.create_line(
                phrase.line,
                format!("{text_number}.{segment_number}"),
                &title,
                analyse_phrase(phrase, text_code.as_deref(), &gloss_code),
                translation.map_or("", |item| item.text),
            );
            Ok(Outcome::Used(Line { translated_into: translated_into.clone(), ..line }))
        };
    let mut parsed = ParsedFile::from_records(records, read_phrase)?;
    for (code, values) in translations.iter().filter(|(code, _)| **code != translated_into) {
        let name = code.as_deref().unwrap_or_default();
        values.iter().for_each(|_| parsed.count_unused(UnusedReason::OtherTranslation, name));
    }
    Ok(parsed.with_absent_tiers(absent_tiers).with_distinct_ids())
}

fn analyse_phrase(phrase: &Element, text_code: Option<&str>, gloss_code: &str) -> Analysis {
    let find_form = |element| find_item(element, "txt", text_code);
    let find_gloss = |element| find_item(element, "gls", Some(gloss_code)).unwrap_or_default();
    let create_slot = |word| {
        let parts = Element::inside(word, "morphemes")
            .map(|morpheme| (find_form(morpheme).unwrap_or_default(), find_gloss(morpheme)))
            .collect_vec();
        let form = find_form(word).map_or_else(
            || parts.iter().map(|(form, _)| form.trim().trim_matches(BOUNDARIES)).collect(),
            str::to_owned,
        );
        let mut slot = Slot::from_morphemes(&form, parts);
        if slot.gloss.is_empty() {
            slot.gloss = find_gloss(word).to_owned();
        }
        // Punctuation has no form.
        (!form.is_empty()).then_some(slot)
    };
    match phrase.inside("words").filter_map(create_slot).collect_vec() {
        slots if slots.is_empty() => {
            Analysis::from_text(find_form(phrase).unwrap_or_default(), slots)
        }
        slots => Analysis::from_word_tier(slots),
    }
}
