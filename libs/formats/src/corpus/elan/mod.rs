//! ELAN's annotation files. `tracks` selects each speaker's tiers, `grouping` finds the annotations
//! of each utterance by reference or by time, and `utterances` reads them.

mod document;
mod grouping;
mod names;
mod timeline;
mod tracks;
mod utterances;

use itertools::Itertools;

use self::document::Document;
use self::tracks::Track;
use self::utterances::TrackReader;
use super::ledger::{Ledger, ParsedFile, UnusedReason};
use super::model::File;
use super::tiers::Role;
use crate::Result;
use crate::xml::Element;

pub(super) fn read(file: &File, root: &Element) -> Result<ParsedFile> {
    let mut document = Document::parse(file, root)?;
    let selector = file.create_selector("tier", document.tiers.iter().map(|tier| tier.name));
    let has_tier = |role| document.tiers.iter().any(|tier| tier.has_role(role));
    // A tier that is named as both has the role of words.
    let is_text_also_words = file.tiers.text == file.tiers.words;
    let absent_tiers = selector.check_named_tiers(|role| {
        has_tier(if role == Role::Text && is_text_also_words { Role::Words } else { role })
    })?;
    if !has_tier(Role::Translation) {
        return Err(selector.create_missing_error(Role::Translation));
    }
    if !has_tier(Role::Text) && !has_tier(Role::Words) {
        return Err(selector.create_missing_error(Role::Text));
    }
    let tracks = tracks::find_tracks(&mut document, &selector)?;

    let records = (document.tiers.iter().enumerate())
        .flat_map(|(index, tier)| tier.annotations.iter().map(move |it| (index, it)))
        .sorted_by_key(|(_, annotation)| annotation.record_index)
        .collect_vec();
    let mut ledger = Ledger::new(records.len());
    let mut timed_lines = Vec::new();
    for (track, grouping) in tracks.iter().zip(grouping::group_annotations(&document, &tracks)) {
        let reader = TrackReader::new(&document, track, &grouping);
        let groups = grouping.groups.iter();
        timed_lines.extend(groups.filter_map(|group| reader.read_group(file, group, &mut ledger)));
    }
    timed_lines.sort_by_key(|(start_time, _)| *start_time);
    let mut lines = timed_lines.into_iter().map(|(_, line)| line).collect_vec();
    for (number, line) in (1..).zip(&mut lines).filter(|(_, line)| line.utterance.id.is_empty()) {
        line.utterance.id = usize::to_string(&number);
    }

    let selected_tiers = tracks.iter().flat_map(Track::list_tiers).sorted().collect_vec();
    let explain_annotation = |record_index: usize| {
        let (tier, annotation) = records[record_index];
        let name = document.tiers[tier].name;
        if annotation.get_raw_value().trim().is_empty() {
            (UnusedReason::Empty, "")
        } else if annotation.is_empty() {
            (UnusedReason::Pause, "")
        } else if selected_tiers.binary_search(&tier).is_ok() {
            (UnusedReason::OutsideUtterance, name)
        } else {
            (UnusedReason::OtherTier, name)
        }
    };
    Ok(ledger.close(lines, explain_annotation).with_absent_tiers(absent_tiers).with_distinct_ids())
}
