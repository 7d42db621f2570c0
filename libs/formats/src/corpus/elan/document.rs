//! The tiers and annotations of an ELAN file, with each annotation linked to its parent.

use std::collections::HashMap;

use itertools::Itertools;

use super::names::{RoleMatch, find_speakers, match_tier, split_speaker};
use super::timeline::Interval;
use crate::corpus::doreco;
use crate::corpus::language::normalize_language_code;
use crate::corpus::model::File;
use crate::corpus::tiers::Role;
use crate::xml::{Element, MAX_DEPTH};
use crate::{Result, SourceLocation};

/// Real files have a few for each speaker.
const MAX_TIER_COUNT: usize = 2000;

pub(super) struct Document<'a> {
    pub tiers: Vec<Tier<'a>>,
}

pub(super) struct Tier<'a> {
    pub name: &'a str,
    /// Empty if unknown.
    pub speaker: &'a str,
    pub parent: Option<usize>,
    pub role: Option<RoleMatch>,
    pub language: Option<String>,
    pub annotations: Vec<Annotation<'a>>,
}

pub(super) struct Annotation<'a> {
    pub element: &'a Element,
    /// Its index among all the file's annotations.
    pub record_index: usize,
    /// Empty for a pause.
    pub value: &'a str,
    /// One that only refers to its parent has its parent's.
    pub interval: Interval,
    /// An index in the parent tier.
    pub parent: Option<usize>,
}

impl Annotation<'_> {
    pub fn is_empty(&self) -> bool {
        self.value.trim().is_empty()
    }

    pub fn get_raw_value(&self) -> &str {
        get_raw_value(self.element)
    }

    fn get_id(&self) -> Option<&str> {
        self.element.attribute("ANNOTATION_ID")
    }
}

fn get_raw_value(annotation: &Element) -> &str {
    annotation.all("ANNOTATION_VALUE").next().map_or("", |value| &value.text)
}

impl<'a> Tier<'a> {
    pub fn has_role(&self, role: Role) -> bool {
        self.role.as_ref().is_some_and(|found| found.role == role)
    }

    pub fn list_filled(&self) -> impl Iterator<Item = &Annotation<'a>> {
        self.annotations.iter().filter(|annotation| !annotation.is_empty())
    }

    pub fn is_time_aligned(&self) -> bool {
        self.annotations.first().is_none_or(|it| it.element.attribute("ANNOTATION_REF").is_none())
    }
}

impl<'a> Document<'a> {
    pub fn parse(file: &File, root: &'a Element) -> Result<Self> {
        let elements = root.all("TIER").collect_vec();
        if elements.len() > MAX_TIER_COUNT {
            let message = format!("the file is over the limit of {MAX_TIER_COUNT} tiers");
            return Err(SourceLocation::file(&file.source.path).error(message, "Split it."));
        }
        let times = parse_time_slots(root);
        let mut record_indices = 0..;
        let mut parse_annotation = |element: &'a Element| {
            let get_time = |name| times.get(&element.attribute(name)).copied().unwrap_or(0);
            Annotation {
                element,
                record_index: record_indices.next().expect("the range is unbounded"),
                value: doreco::get_value(get_raw_value(element)),
                interval: Interval::new(get_time("TIME_SLOT_REF1"), get_time("TIME_SLOT_REF2")),
                parent: None,
            }
        };
        let list_values = |name| elements.iter().filter_map(move |it| it.attribute(name));
        let speakers = list_values("PARTICIPANT")
            .chain(find_speakers(file.tiers, list_values("TIER_ID")))
            .unique()
            .collect_vec();
        let parse_tier = |element: &&'a Element| {
            let name = element.attribute("TIER_ID").unwrap_or_default();
            let (speaker, rest) = split_speaker(name, &speakers).unzip();
            let linguistic_type = element.attribute("LINGUISTIC_TYPE_REF");
            let role = match_tier(file.tiers, rest.into_iter().chain([name]), linguistic_type);
            let suffix = role.as_ref().and_then(|found| found.suffix.clone());
            Tier {
                name,
                speaker: name.split_once('@').map(|(_, it)| it).or(speaker).unwrap_or_default(),
                parent: element.attribute("PARENT_REF").and_then(|parent| {
                    elements.iter().position(|other| other.attribute("TIER_ID") == Some(parent))
                }),
                language: suffix
                    .or_else(|| normalize_language_code(element.attribute("LANG_REF")?)),
                role,
                annotations: element.inside("ANNOTATION").map(&mut parse_annotation).collect(),
            }
        };
        let mut document = Self { tiers: elements.iter().map(parse_tier).collect() };
        let indices = 0..document.tiers.len();
        if let Some(index) = indices.clone().find(|&it| document.get_depth(it) == MAX_DEPTH) {
            let message = format!(
                "the parents of the tier `{:.40}` form a cycle, or are over the limit of {MAX_DEPTH} levels",
                document.tiers[index].name
            );
            let location = SourceLocation::line(&file.source.path, elements[index].line);
            return Err(location.error(message, "Correct its parent in ELAN."));
        }
        for index in indices.sorted_by_key(|&index| document.get_depth(index)) {
            // A dependent tier's own participant is often its annotator, or is spelled otherwise.
            let inherited = document.tiers[index].parent.map(|it| document.tiers[it].speaker);
            let participant = elements[index].attribute("PARTICIPANT");
            let speakers = [Some(document.tiers[index].speaker), inherited, participant];
            document.tiers[index].speaker =
                speakers.into_iter().flatten().find(|it| !it.is_empty()).unwrap_or_default();
            document.link_annotations(index);
        }
        Ok(document)
    }

    /// Makes an independent tier a child of `parent`, by time.
    pub fn attach_tier(&mut self, tier: usize, parent: usize) {
        // Sorting would invalidate the indices that the tier's children hold.
        self.tiers[tier].parent = Some(parent);
        self.assign_parents(tier);
    }

    fn link_annotations(&mut self, tier: usize) {
        self.assign_parents(tier);
        sort_annotations(&mut self.tiers[tier].annotations);
    }

    fn assign_parents(&mut self, tier: usize) {
        let Some(parent) = self.tiers[tier].parent else { return };
        let [tier, parent] =
            self.tiers.get_disjoint_mut([tier, parent]).expect("there is no cycle");
        let parents = &parent.annotations;
        let by_id: HashMap<_, _> = parents.iter().map(Annotation::get_id).zip(0..).collect();
        let by_start = (0..parents.len()).sorted_by_key(|&it| parents[it].interval).collect_vec();
        for annotation in &mut tier.annotations {
            if let Some(id) = annotation.element.attribute("ANNOTATION_REF") {
                annotation.parent = by_id.get(&Some(id)).copied();
                annotation.interval =
                    annotation.parent.map(|it| parents[it].interval).unwrap_or_default();
            } else {
                let middle = annotation.interval.start.midpoint(annotation.interval.end);
                let count = by_start.partition_point(|&it| parents[it].interval.start <= middle);
                annotation.parent = by_start[..count]
                    .last()
                    .copied()
                    .filter(|&it| middle <= parents[it].interval.end);
            }
        }
    }

    /// The tier itself first.
    pub fn list_ancestors(&self, tier: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(tier), |&tier| self.tiers[tier].parent).take(MAX_DEPTH)
    }

    pub fn get_depth(&self, tier: usize) -> usize {
        self.list_ancestors(tier).count()
    }

    /// Whether `tier` is `ancestor`, or is below it.
    pub fn is_under(&self, tier: usize, ancestor: usize) -> bool {
        self.list_ancestors(tier).contains(&ancestor)
    }

    pub fn find_common_ancestor(&self, first: usize, second: usize) -> Option<usize> {
        self.list_ancestors(first).find(|&ancestor| self.is_under(second, ancestor))
    }

    /// The index of the annotation of the tier `ancestor` that annotation `index` of `tier` is under.
    pub fn find_owner(&self, tier: usize, index: usize, ancestor: usize) -> Option<usize> {
        let mut steps = self.list_ancestors(tier).take_while(|&step| step != ancestor);
        steps.try_fold(index, |index, step| self.tiers[step].annotations[index].parent)
    }

    /// For each annotation of `ancestor`, the indices of the annotations of `tier` under it. They
    /// are empty if `tier` is `None` or is not under `ancestor`.
    pub fn group_by_owner(&self, tier: Option<usize>, ancestor: usize) -> Vec<Vec<usize>> {
        let mut groups = vec![Vec::new(); self.tiers[ancestor].annotations.len()];
        if let Some(tier) = tier.filter(|&tier| self.is_under(tier, ancestor)) {
            for index in 0..self.tiers[tier].annotations.len() {
                if let Some(owner) = self.find_owner(tier, index, ancestor) {
                    groups[owner].push(index);
                }
            }
        }
        groups
    }
}

/// A slot with no time lies between its neighbours, so it takes that of the one before.
fn parse_time_slots(root: &Element) -> HashMap<Option<&str>, u64> {
    let slots = root.inside("TIME_ORDER").scan(0, |last, slot| {
        *last = slot.attribute("TIME_VALUE").and_then(|value| value.parse().ok()).unwrap_or(*last);
        Some((slot.attribute("TIME_SLOT_ID"), *last))
    });
    slots.collect()
}

/// By parent, by time, and then along each chain of subdivisions, which a file need not list in order.
fn sort_annotations(annotations: &mut [Annotation]) {
    let elements = annotations.iter().map(|annotation| annotation.element).collect_vec();
    let links = elements.iter().filter_map(|it| {
        Some((it.attribute("PREVIOUS_ANNOTATION"), it.attribute("ANNOTATION_ID")?))
    });
    let next_ids: HashMap<_, _> = links.clone().filter_map(|(it, id)| Some((it?, id))).collect();
    let mut chain_indices = HashMap::new();
    for (_, first_id) in links.filter(|(previous, _)| previous.is_none()) {
        let chain = std::iter::successors(Some(first_id), |id| next_ids.get(id).copied());
        for (index, id) in chain.enumerate() {
            if chain_indices.insert(id, index).is_some() {
                break;
            }
        }
    }
    annotations.sort_by_cached_key(|it| {
        (it.parent, it.interval.start, it.get_id().and_then(|id| chain_indices.get(id).copied()))
    });
}
