//! Which tiers are read together. A track is one speaker's speech, with one tier for each role.

use itertools::Itertools;

use super::document::Document;
use super::timeline::Timeline;
use crate::Result;
use crate::corpus::language::ENGLISH;
use crate::corpus::tiers::{Candidate, Evidence, Role, TierSelector};

/// Indices of tiers.
pub(super) struct Track {
    /// The tier that its words come from: `words`, or else `text`.
    pub content: usize,
    pub text: Option<usize>,
    pub words: Option<usize>,
    pub id: Option<usize>,
    pub morphemes: Option<usize>,
    pub glosses: Option<usize>,
    pub translation: Option<usize>,
}

impl Track {
    pub fn list_tiers(&self) -> impl Iterator<Item = usize> {
        [self.text, self.words, self.id, self.morphemes, self.glosses, self.translation]
            .into_iter()
            .flatten()
    }
}

pub(super) fn find_tracks(document: &mut Document, selector: &TierSelector) -> Result<Vec<Track>> {
    let mut tracks = Vec::new();
    for alternatives in group_alternatives(document) {
        tracks.push(select_content(document, selector, &alternatives)?);
    }
    let contents = tracks.iter().map(|track| track.content).collect_vec();
    for track in &mut tracks {
        let list_related = |role| {
            let measure =
                |tier| Some((tier, measure_distance(document, tier, track.content, &contents)?));
            list_filled_tiers(document, role).filter_map(measure).collect_vec()
        };
        let find_nearest = |role| {
            let get_priority = |&(tier, distance): &(usize, usize)| {
                let tier = &document.tiers[tier];
                let is_foreign =
                    tier.language.as_ref().map_or(1, |it| if it == ENGLISH { 0 } else { 2 });
                let found = tier.role.as_ref().map(|it| (it.evidence, is_foreign, it.name_index));
                (distance >= OTHER_TREE_DISTANCE, found, distance)
            };
            list_related(role).into_iter().min_by_key(get_priority).map(|(tier, _)| tier)
        };
        let [id, morphemes, glosses] = [Role::Id, Role::Morphemes, Role::Glosses].map(find_nearest);
        let translations = list_related(Role::Translation)
            .into_iter()
            .map(|(tier, distance)| create_candidate(document, tier, distance));
        let translation = selector.select_tier(Role::Translation, translations.collect())?;
        *track = Track { id, morphemes, glosses, translation, ..*track };
    }
    // Notes and comments often have the text's linguistic type, but no translation of their own.
    let is_named = |tier: usize| get_evidence(document, tier) != Some(Evidence::Type);
    if contents.iter().any(|&tier| is_named(tier)) {
        tracks.retain(|track| {
            let is_related = |tier| document.find_common_ancestor(tier, track.content).is_some();
            is_named(track.content) || track.translation.is_some_and(is_related)
        });
    }
    Ok(tracks)
}

fn get_evidence(document: &Document, tier: usize) -> Option<Evidence> {
    document.tiers[tier].role.as_ref().map(|found| found.evidence)
}

fn list_filled_tiers(document: &Document, role: Role) -> impl Iterator<Item = usize> {
    document
        .tiers
        .iter()
        .positions(move |it| it.has_role(role) && it.list_filled().next().is_some())
}

fn create_candidate<'a>(
    document: &'a Document,
    index: usize,
    penalty: usize,
) -> Candidate<'a, usize> {
    let tier = &document.tiers[index];
    Candidate {
        tier: index,
        name: tier.name,
        evidence: get_evidence(document, index).unwrap_or(Evidence::Type),
        language: tier.language.as_deref(),
        penalty,
        values: tier.list_filled().map(|annotation| annotation.value).collect(),
    }
}

fn may_share_speaker(first: &str, second: &str) -> bool {
    first.is_empty() || second.is_empty() || first.eq_ignore_ascii_case(second)
}

/// The tiers of text and words, grouped by the speech that they transcribe.
fn group_alternatives(document: &Document) -> Vec<Vec<usize>> {
    let tiers =
        list_filled_tiers(document, Role::Text).chain(list_filled_tiers(document, Role::Words));
    let mut groups = Vec::<(Timeline, Vec<usize>)>::new();
    for tier in tiers.sorted_by_key(|&tier| get_evidence(document, tier)) {
        let timeline = Timeline::new(document.tiers[tier].list_filled().map(|it| (it.interval, 0)));
        let is_same_speech = |(first_timeline, members): &&mut (Timeline, Vec<usize>)| {
            let first = members[0];
            let is_related = document.find_common_ancestor(tier, first).is_some();
            document.is_under(tier, first)
                || document.is_under(first, tier)
                || (may_share_speaker(document.tiers[tier].speaker, document.tiers[first].speaker)
                    && (is_related || first_timeline.is_simultaneous_with(&timeline)))
        };
        match groups.iter_mut().find(is_same_speech) {
            Some((_, members)) => members.push(tier),
            None => groups.push((timeline, vec![tier])),
        }
    }
    groups.into_iter().map(|(_, members)| members).collect()
}

fn select_content(
    document: &mut Document,
    selector: &TierSelector,
    alternatives: &[usize],
) -> Result<Track> {
    let select_tier = |role| {
        let candidates = alternatives.iter().filter_map(|&tier| {
            let found = document.tiers[tier].role.as_ref().filter(|found| found.role == role)?;
            // `tx` comes before `tx-ipa`. The usual names of word tiers are in order of preference.
            let name_index = if role == Role::Words { found.name_index } else { 0 };
            Some(create_candidate(
                document,
                tier,
                2 * name_index + usize::from(found.suffix.is_some()),
            ))
        });
        selector.select_tier(role, candidates.collect())
    };
    let is_only_text_named = selector.tiers.text.is_some() && selector.tiers.words.is_none();
    let words = select_tier(Role::Words)?;
    let text = match select_tier(Role::Text) {
        // With a tier of words, the text only stands in for utterances that have none.
        Err(_) if words.is_some() && !is_only_text_named => None,
        result => result?,
    };
    let mut content = words.or(text).expect("each group has a tier of text or words");
    if let Some((words, text)) = words.zip(text) {
        if document.tiers[words].parent.is_none() && !document.is_under(text, words) {
            document.attach_tier(words, text);
        }
        // Words that do not divide the named text may be in another orthography.
        let is_overruled = is_only_text_named && !document.is_under(words, text);
        let is_guess = get_evidence(document, words) == Some(Evidence::Type)
            && get_evidence(document, text) != Some(Evidence::Type)
            && document.find_common_ancestor(words, text).is_none();
        if is_overruled || is_guess {
            content = text;
        }
    }
    Ok(Track { content, text, words, id: None, morphemes: None, glosses: None, translation: None })
}

const OTHER_TREE_DISTANCE: usize = 1;

/// How loosely `tier` is connected with the track whose content tier is `content`: 0 in the same
/// tree of tiers, and more if only time connects them. `None` if it belongs to another track.
fn measure_distance(
    document: &Document,
    tier: usize,
    content: usize,
    all_contents: &[usize],
) -> Option<usize> {
    let speaker = document.tiers[tier].speaker;
    let has_same_speaker = |other: usize| {
        !speaker.is_empty() && document.tiers[other].speaker.eq_ignore_ascii_case(speaker)
    };
    let measure_closeness = |content: usize| {
        let ancestor = document.find_common_ancestor(tier, content)?;
        Some((document.get_depth(ancestor), has_same_speaker(content)))
    };
    if let Some(closest) = all_contents.iter().filter_map(|&it| measure_closeness(it)).max() {
        return (measure_closeness(content) == Some(closest)).then_some(0);
    }
    // Under a tier of unknown role, it belongs to a text that was not recognised.
    let is_free = |index: usize| {
        [Role::Id, Role::Translation].iter().any(|&role| document.tiers[index].has_role(role))
    };
    // A translator's name is the participant of nothing but translations.
    let is_other_speaker = !may_share_speaker(speaker, document.tiers[content].speaker)
        && (0..document.tiers.len()).any(|other| has_same_speaker(other) && !is_free(other));
    (document.list_ancestors(tier).all(is_free) && !is_other_speaker)
        .then_some(OTHER_TREE_DISTANCE + usize::from(!has_same_speaker(content)))
}
