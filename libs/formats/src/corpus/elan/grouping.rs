//! Which annotations make up each utterance of a track.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::document::Document;
use super::timeline::Timeline;
use super::tracks::Track;

/// The utterances of one track.
pub(super) struct Grouping {
    /// The tier whose annotations are the segments. The track's content is at or under it.
    pub segment_tier: usize,
    pub groups: Vec<Group>,
}

/// One utterance, as indices of annotations in order of time.
#[derive(Default)]
pub(super) struct Group {
    pub segments: Vec<usize>,
    pub translations: Vec<usize>,
}

/// A [`Grouping`] for each of `tracks`. A translation goes to one utterance only, even if speakers
/// share its tier.
pub(super) fn group_annotations(document: &Document, tracks: &[Track]) -> Vec<Grouping> {
    let find_common_tier =
        |track: &Track| document.find_common_ancestor(track.content, track.translation?);
    let segment_tiers = tracks
        .iter()
        .map(|track| find_common_tier(track).unwrap_or_else(|| find_aligned_tier(document, track)))
        .collect_vec();
    let timelines = (tracks.iter().zip(&segment_tiers))
        .map(|(track, &segment_tier)| create_timeline(document, track, segment_tier))
        .collect_vec();
    let group_track = |(track_index, track): (usize, &Track)| {
        let segment_tier = segment_tiers[track_index];
        let groups = match track.translation.filter(|_| find_common_tier(track).is_none()) {
            None => (document.group_by_owner(track.translation, segment_tier).into_iter().zip(0..))
                .map(|(translations, segment)| Group { segments: vec![segment], translations })
                .collect(),
            Some(tier) => {
                let sharing =
                    tracks.iter().positions(|it| it.translation == Some(tier)).collect_vec();
                let annotations = document.tiers[tier].annotations.iter().enumerate();
                let own = annotations.filter(|(_, annotation)| {
                    let get_fit = |index: usize| timelines[index].measure_fit(annotation.interval);
                    let owner = sharing.iter().min_by(|&&a, &&b| get_fit(b).total_cmp(&get_fit(a)));
                    !annotation.is_empty() && owner == Some(&track_index)
                });
                let own = own.map(|(index, _)| index).collect_vec();
                group_by_time(document, segment_tier, &timelines[track_index], tier, &own)
            }
        };
        Grouping { segment_tier, groups }
    };
    tracks.iter().enumerate().map(group_track).collect()
}

/// The lowest time-aligned tier that has both the track's text and its words at or under it.
fn find_aligned_tier(document: &Document, track: &Track) -> usize {
    let [text, words] = [track.text, track.words].map(|tier| tier.unwrap_or(track.content));
    let top = document.find_common_ancestor(text, words).unwrap_or(track.content);
    document.list_ancestors(top).find(|&it| document.tiers[it].is_time_aligned()).unwrap_or(top)
}

/// The segments that have any speech.
fn create_timeline(document: &Document, track: &Track, segment_tier: usize) -> Timeline {
    let segments = &document.tiers[segment_tier].annotations;
    let tiers = [track.text, track.words].into_iter().flatten();
    let indices = tiers.filter(|&tier| document.is_under(tier, segment_tier)).flat_map(|tier| {
        let filled = document.tiers[tier].annotations.iter().positions(|it| !it.is_empty());
        filled.filter_map(move |index| document.find_owner(tier, index, segment_tier))
    });
    Timeline::new(indices.unique().map(|index| (segments[index].interval, index)))
}

/// A translation may cover several segments, and a segment several translations.
fn group_by_time(
    document: &Document,
    segment_tier: usize,
    segment_timeline: &Timeline,
    translation_tier: usize,
    translation_indices: &[usize],
) -> Vec<Group> {
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    enum Anchor {
        Segment(usize),
        Translation(usize),
    }
    let segments = &document.tiers[segment_tier].annotations;
    let translations = &document.tiers[translation_tier].annotations;
    let translation_timeline =
        Timeline::new(translation_indices.iter().map(|&it| (translations[it].interval, it)));
    let find_segment = |it: usize| segment_timeline.find_best_match(translations[it].interval);
    let find_translation = |it: usize| translation_timeline.find_best_match(segments[it].interval);
    // Each annotation points to its best match, whose own overlap is at least as large. So every
    // chain ends in a pair that point to each other, and that pair identifies the utterance.
    let find_anchor = |mut segment: usize| {
        for _ in 0..segments.len() {
            match find_translation(segment).and_then(find_segment) {
                Some(next) if next != segment => segment = next,
                _ => break,
            }
        }
        Anchor::Segment(segment)
    };
    let mut groups = BTreeMap::<_, Group>::new();
    for index in (0..segments.len()).sorted_by_key(|&it| segments[it].interval) {
        groups.entry(find_anchor(index)).or_default().segments.push(index);
    }
    for &index in translation_indices.iter().sorted_by_key(|&&it| translations[it].interval) {
        let anchor = find_segment(index).map_or(Anchor::Translation(index), find_anchor);
        groups.entry(anchor).or_default().translations.push(index);
    }
    groups.into_values().collect()
}
