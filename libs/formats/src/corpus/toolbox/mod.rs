//! Toolbox's, MDF's and SIGMORPHON's files, in which each field begins with a marker such as `\tx`.

mod fields;

use itertools::Itertools;

use self::fields::{Field, Markers, parse_fields};
use super::interlinear::Block;
use super::ledger::{Ledger, ParsedFile, UnusedReason};
use super::markup::{blank_style_prefixes, is_starred};
use super::model::{Analysis, File, Line};
use super::slots::{BOUNDARIES, Slot};
use super::tiers::Role;
use crate::Result;

const TITLE_MARKER: &str = "id";
/// A new text, or an entry, subentry or sense of a dictionary. No utterance continues past one.
const SECTION_MARKERS: [&str; 4] = [TITLE_MARKER, "lx", "se", "sn"];

pub(super) fn is_toolbox(first_lines: &[&str]) -> bool {
    first_lines.iter().filter(|line| line.trim_start().starts_with('\\')).count() >= 2
}

/// One utterance, whose interlinear lines may be wrapped in several blocks.
#[derive(Default)]
struct Record<'a> {
    line: usize,
    id: &'a str,
    title: &'a str,
    blocks: Vec<Block<'a>>,
    translations: Vec<&'a str>,
    /// The fields that it consists of.
    field_indices: Vec<usize>,
    /// Whether both its text and then its translation have been read, or the reverse in a file
    /// that puts translations first.
    is_complete: bool,
}

pub(super) fn read(file: &File, text: &str) -> Result<ParsedFile> {
    let fields = parse_fields(text);
    let markers = Markers::select(file, &fields)?;
    let mut records = group_fields(&fields, &markers);
    records.retain(|record| !record.blocks.is_empty() || !record.translations.is_empty());
    let mut ledger = Ledger::new(fields.len());
    for &index in records.iter().flat_map(|record| &record.field_indices) {
        ledger.mark_used(index);
    }
    let lines = (1..).zip(&records).map(|(number, record)| create_line(file, number, record));
    let explain_field = |index: usize| match &fields[index] {
        field if field.is_empty() => (UnusedReason::Empty, ""),
        field if field.marker.is_empty() || field.marker.starts_with("\\_") => {
            (UnusedReason::Header, "")
        }
        field if markers.get_role(field).is_none() && field.has_marker(TITLE_MARKER) => {
            (UnusedReason::Header, "")
        }
        field if markers.get_role(field).is_none() => (UnusedReason::OtherMarker, &*field.marker),
        field => (UnusedReason::OutsideUtterance, &*field.marker),
    };
    let parsed = ledger.close(lines.collect(), explain_field);
    Ok(parsed.with_absent_tiers(markers.absent_tiers).with_distinct_ids())
}

fn group_fields<'a>(fields: &'a [Field], markers: &Markers) -> Vec<Record<'a>> {
    let roles = fields.iter().map(|field| markers.get_role(field)).collect_vec();
    let has_references = roles.contains(&Some(Role::Id));
    let mut sides =
        roles.iter().flatten().filter(|it| matches!(it, Role::Text | Role::Translation));
    let is_translation_first =
        sides.next() == Some(&Role::Translation) && sides.next_back() == Some(&Role::Text);
    let opening_role = if is_translation_first { Role::Translation } else { Role::Text };
    // Toolbox repeats the text's marker in one utterance only to wrap interlinear lines. In the
    // other formats, each text field is an utterance.
    let may_wrap = |block: &Block, field: &Field| {
        let is_sigmorphon = markers.translation == "l" && field.follows_empty_line;
        let is_analysed = !block.morphemes.is_empty() || !block.glosses.is_empty();
        !markers.is_dictionary() && (has_references || (is_analysed && !is_sigmorphon))
    };

    let mut records = vec![Record::default()];
    let mut title = "";
    for (index, (field, role)) in fields.iter().zip(roles).enumerate() {
        let current = records.last().expect("there is one from the start");
        let starts_record = match role {
            None => SECTION_MARKERS.iter().any(|marker| field.has_marker(marker)),
            Some(Role::Id) => true,
            Some(role) if role == opening_role && current.is_complete => true,
            Some(Role::Text) => current.blocks.last().is_some_and(|it| !may_wrap(it, field)),
            Some(_) => false,
        };
        if role.is_none() && field.has_marker(TITLE_MARKER) {
            title = field.value.trim();
        }
        if starts_record {
            records.push(Record::default());
        }
        let record = records.last_mut().expect("there is one from the start");
        if role.is_some_and(|role| record.add_field(role, field)) {
            record.title = title;
            record.field_indices.push(index);
            record.is_complete = !record.blocks.is_empty()
                && !record.translations.is_empty()
                && (record.is_complete
                    || role
                        == Some(if is_translation_first { Role::Text } else { Role::Translation }));
        }
    }
    records
}

impl<'a> Record<'a> {
    /// Returns false if the field cannot be part of this utterance.
    fn add_field(&mut self, role: Role, field: &'a Field) -> bool {
        match (role, self.blocks.last_mut()) {
            (Role::Id, _) => self.id = field.value.trim(),
            (Role::Text, _) => self.blocks.push(Block { text: &field.value, ..Block::default() }),
            (Role::Translation, _) => self.translations.push(field.value.trim_ascii_end()),
            (Role::Morphemes, Some(block)) if block.morphemes.is_empty() => {
                block.morphemes = &field.value
            }
            (Role::Glosses, Some(block)) if block.glosses.is_empty() => {
                block.glosses = &field.value
            }
            _ => return false,
        }
        if self.field_indices.is_empty() {
            self.line = field.line;
        }
        true
    }
}

fn create_line(file: &File, number: usize, record: &Record) -> Line {
    let blocks = record.blocks.iter().map(Block::align_lines).collect_vec();
    let has_misaligned_glosses = blocks.iter().any(|block| block.has_misaligned_glosses);
    let trim_form =
        |slot: Slot| Slot { form: slot.form.trim_matches(BOUNDARIES).to_owned(), ..slot };
    let slots = blocks.into_iter().flat_map(|block| block.slots).map(trim_form).collect();
    let line = file.create_line(
        record.line,
        if record.id.is_empty() { number.to_string() } else { record.id.to_owned() },
        record.title,
        Analysis::from_word_tier(slots).discard_glosses_if(has_misaligned_glosses),
        blank_style_prefixes(&record.translations.join(" ")).trim(),
    );
    Line { is_ungrammatical: record.blocks.first().is_some_and(|it| is_starred(it.text)), ..line }
}
