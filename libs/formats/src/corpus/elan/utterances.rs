//! From the annotations of each of a track's groups to a [`Line`].

use itertools::Itertools;

use super::document::{Annotation, Document};
use super::grouping::{Group, Grouping};
use super::timeline::Timeline;
use super::tracks::Track;
use crate::corpus::doreco;
use crate::corpus::interlinear::Block;
use crate::corpus::ledger::Ledger;
use crate::corpus::model::{Analysis, File, Line};
use crate::corpus::slots::{self, Slot};

/// The annotations of one tier, grouped by the annotation of a higher tier that they are under.
struct Children<'a> {
    annotations: &'a [Annotation<'a>],
    groups: Vec<Vec<usize>>,
}

impl<'a> Children<'a> {
    fn new(document: &'a Document, tier: Option<usize>, ancestor: usize) -> Self {
        Self {
            annotations: tier.map_or(&[], |tier| &document.tiers[tier].annotations),
            groups: document.group_by_owner(tier, ancestor),
        }
    }

    fn list_indices(&self, owners: &[usize]) -> impl Iterator<Item = usize> {
        owners.iter().flat_map(|&owner| &self.groups[owner]).copied()
    }

    /// The values that are not empty. A value is only ever read together with marking it as used.
    fn take_values(&self, owners: &[usize], ledger: &mut Ledger) -> Vec<&'a str> {
        take_values(self.list_indices(owners).map(|index| &self.annotations[index]), ledger)
    }

    /// As an interlinear line. Annotations that each hold one item keep it as one token.
    fn take_line(&self, owners: &[usize], ledger: &mut Ledger) -> String {
        let values = self.take_values(owners, ledger);
        match values.len() > owners.len() {
            true => values.iter().map(|value| value.split_whitespace().join(".")).join(" "),
            false => values.join(" "),
        }
    }
}

fn take_values<'a>(
    annotations: impl Iterator<Item = &'a Annotation<'a>>,
    ledger: &mut Ledger,
) -> Vec<&'a str> {
    let filled = annotations.filter(|annotation| !annotation.is_empty());
    filled.inspect(|it| ledger.mark_used(it.record_index)).map(|it| it.value).collect()
}

/// How the tier above the morphemes and glosses is divided.
#[derive(Clone, Copy, PartialEq)]
enum Layout {
    /// Each annotation is a word, with its morphemes and glosses under it.
    Words,
    /// Each annotation is a line of words, and so are its morphemes and its glosses.
    Lines,
}

pub(super) struct TrackReader<'a> {
    document: &'a Document<'a>,
    track: &'a Track,
    segment_tier: usize,
    layout: Layout,
    text: Children<'a>,
    /// The tier of words, or else the text again.
    words: Children<'a>,
    morphemes: Children<'a>,
    glosses: Children<'a>,
    /// For each segment, the indices of its IDs.
    ids: Children<'a>,
}

impl<'a> TrackReader<'a> {
    pub fn new(document: &'a Document, track: &'a Track, grouping: &Grouping) -> Self {
        let segment_tier = grouping.segment_tier;
        let word_tier = track.words.unwrap_or(track.content);
        let words = Children::new(document, Some(word_tier), segment_tier);
        let has_own_analysis = [track.morphemes, track.glosses]
            .into_iter()
            .flatten()
            .any(|tier| document.is_under(tier, word_tier));
        let values =
            document.tiers[word_tier].list_filled().map(|it| it.value.trim()).collect_vec();
        let phrase_count = values.iter().filter(|it| it.contains(char::is_whitespace)).count();
        let is_subdivided = word_tier == segment_tier || words.groups.iter().any(|it| it.len() > 1);
        let is_by_word = phrase_count == 0 || (is_subdivided && 2 * phrase_count <= values.len());
        let has_no_analysis = track.morphemes.or(track.glosses).is_none();
        let (layout, analysis_owner) =
            if is_by_word && (has_own_analysis || (track.words.is_some() && has_no_analysis)) {
                (Layout::Words, word_tier)
            } else {
                (Layout::Lines, segment_tier)
            };
        Self {
            document,
            track,
            segment_tier,
            layout,
            text: Children::new(document, track.text, segment_tier),
            words,
            morphemes: Children::new(document, track.morphemes, analysis_owner),
            glosses: Children::new(document, track.glosses, analysis_owner),
            ids: find_ids(document, track.id, segment_tier),
        }
    }

    /// The group's start time and its line, unless it is only a pause.
    pub fn read_group(
        &self,
        file: &File,
        group: &Group,
        ledger: &mut Ledger,
    ) -> Option<(u64, Line)> {
        let tiers = &self.document.tiers;
        let segments = group.segments.iter().map(|&it| &tiers[self.segment_tier].annotations[it]);
        let translations = (self.track.translation.iter()).flat_map(|&tier| {
            group.translations.iter().map(move |&it| &tiers[tier].annotations[it])
        });
        let first = segments.chain(translations.clone()).next()?;
        let translation = take_values(translations, ledger).join(" ");
        let analysis = self.analyse_segments(&group.segments, ledger);
        if analysis.words.is_empty() && translation.is_empty() {
            return None;
        }
        let id = self.ids.take_values(&group.segments, ledger).first().map_or("", |id| id.trim());
        let stem = file.source.stem();
        let line = Line {
            translated_into: self.track.translation.and_then(|tier| tiers[tier].language.clone()),
            translation_tier_index: self.track.translation.unwrap_or_default(),
            ..file.create_line(first.element.line, id.to_owned(), &stem, analysis, &translation)
        };
        Some((first.interval.start, line))
    }

    fn analyse_segments(&self, segments: &[usize], ledger: &mut Ledger) -> Analysis {
        let text = self.text.take_values(segments, ledger).join(" ");
        let words = self.words.take_values(segments, ledger);
        let is_text_content = Some(self.track.content) == self.track.text;
        if words.is_empty() || (is_text_content && text.is_empty()) {
            return Analysis::from_text(&text, Vec::new());
        }
        let (slots, has_misaligned_glosses) = match self.layout {
            Layout::Words => (self.read_word_slots(segments, ledger), false),
            Layout::Lines => {
                let morphemes = self.morphemes.take_line(segments, ledger);
                let glosses = self.glosses.take_line(segments, ledger);
                let block =
                    Block { text: &words.join(" "), morphemes: &morphemes, glosses: &glosses };
                let aligned = block.align_lines();
                (aligned.slots, aligned.has_misaligned_glosses)
            }
        };
        let is_text_by_word = self.layout == Layout::Words && self.track.words.is_none();
        let analysis = match is_text_content && !is_text_by_word {
            true => Analysis::from_text(&text, slots),
            false => Analysis::from_word_tier(doreco::remove_labels(slots)),
        };
        analysis.discard_glosses_if(has_misaligned_glosses)
    }

    fn read_word_slots(&self, segments: &[usize], ledger: &mut Ledger) -> Vec<Slot> {
        let create_slot = |index: usize| {
            let [morphemes, gloss] = [&self.morphemes, &self.glosses]
                .map(|tier| slots::join_with_hyphens(&tier.take_values(&[index], ledger)));
            Slot {
                form: self.words.annotations[index].value.to_owned(),
                morphemes: Some(morphemes).filter(|all| !all.is_empty()),
                gloss,
            }
        };
        self.words.list_indices(segments).map(create_slot).collect()
    }
}

/// The IDs of each segment, whether their tier is under it, above it, beside it or independent.
fn find_ids<'a>(
    document: &'a Document,
    id_tier: Option<usize>,
    segment_tier: usize,
) -> Children<'a> {
    let Some(id_tier) = id_tier else { return Children::new(document, None, segment_tier) };
    let annotations = &document.tiers[id_tier].annotations;
    let segments = document.tiers[segment_tier].annotations.iter();
    let groups = match document.find_common_ancestor(id_tier, segment_tier) {
        Some(ancestor) => {
            let ids = document.group_by_owner(Some(id_tier), ancestor);
            let owners =
                (0..segments.len()).map(|it| document.find_owner(segment_tier, it, ancestor));
            owners.map(|owner| owner.and_then(|it| ids[it].first().copied())).collect_vec()
        }
        None => {
            let timeline = Timeline::new(annotations.iter().map(|it| it.interval).zip(0..));
            segments.map(|segment| timeline.find_best_match(segment.interval)).collect()
        }
    };
    Children { annotations, groups: groups.into_iter().map(Vec::from_iter).collect() }
}
