//! The fields of a Toolbox file, and which marker has each role.

use itertools::Itertools;

use crate::Result;
use crate::corpus::markup::blank_style_codes;
use crate::corpus::model::File;
use crate::corpus::tiers::{AbsentTier, Candidate, Evidence, Role};

/// MDF's marker for an example in a dictionary entry.
const EXAMPLE_MARKER: &str = "xv";

pub(super) struct Field {
    pub line: usize,
    /// In lower case, with its backslash. Empty for a line above the first marker.
    pub marker: String,
    /// With the lines that continue it, and without style codes.
    pub value: String,
    pub follows_empty_line: bool,
}

impl Field {
    pub fn has_marker(&self, name: &str) -> bool {
        self.marker.strip_prefix('\\').is_some_and(|marker| marker.eq_ignore_ascii_case(name))
    }

    pub fn is_empty(&self) -> bool {
        self.value.trim().is_empty()
    }
}

pub(super) fn parse_fields(text: &str) -> Vec<Field> {
    let mut fields = Vec::<Field>::new();
    let mut follows_empty_line = true;
    for (line_number, line) in (1..).zip(text.lines()) {
        let content = line.trim();
        let create_field = |marker: &str, value: &str| Field {
            line: line_number,
            marker: marker.to_ascii_lowercase(),
            value: value.to_owned(),
            follows_empty_line,
        };
        if content.starts_with('\\') {
            let (marker, value) = content.split_once(char::is_whitespace).unwrap_or((content, ""));
            fields.push(create_field(marker, value));
        } else if !content.is_empty() {
            match fields.last_mut().filter(|field| !field.marker.is_empty()) {
                Some(field) => field.value.extend([" ", content]),
                None => fields.push(create_field("", content)),
            }
        }
        follows_empty_line = content.is_empty();
    }
    for field in fields.iter_mut().filter(|field| field.value.contains('|')) {
        field.value = blank_style_codes(&field.value);
    }
    fields
}

pub(super) struct Markers<'a> {
    pub id: Option<&'a str>,
    pub text: &'a str,
    pub morphemes: Option<&'a str>,
    pub glosses: Option<&'a str>,
    pub translation: &'a str,
    pub absent_tiers: Vec<AbsentTier>,
}

impl<'a> Markers<'a> {
    pub fn select(file: &'a File, fields: &[Field]) -> Result<Self> {
        let markers = fields.iter().map(|field| &field.marker).filter(|it| !it.is_empty());
        let selector = file.create_selector("marker", markers.unique());
        let absent_tiers = selector.check_named_tiers(|role| {
            let name = file.tiers.get_name(role).unwrap_or_default();
            fields.iter().any(|field| field.has_marker(name))
        })?;
        let create_candidate = |name: &'a str| {
            let mut matches = fields.iter().filter(|field| field.has_marker(name)).peekable();
            Some(Candidate {
                tier: name,
                name: &matches.peek()?.marker,
                evidence: Evidence::Name,
                language: None,
                penalty: 0,
                values: matches.filter(|it| !it.is_empty()).map(|it| it.value.trim()).collect(),
            })
        };
        let require_marker = |role, usual: &[&'a str]| {
            let names = file.tiers.list_names(role, usual).into_iter();
            let marker =
                selector.select_tier(role, names.filter_map(create_candidate).collect())?;
            marker.ok_or_else(|| selector.create_missing_error(role))
        };
        let find_marker = |role, usual: &[&'a str]| {
            let is_filled =
                |name: &&str| fields.iter().any(|it| it.has_marker(name) && !it.is_empty());
            file.tiers.list_names(role, usual).into_iter().find(is_filled)
        };
        let text = match find_marker(Role::Words, &[]).filter(|_| file.tiers.text.is_none()) {
            Some(words) => words,
            None => require_marker(Role::Text, &["tx", "t", "txt", "text", EXAMPLE_MARKER])?,
        };
        // In MDF, `\ge` glosses the headword, and `\xg` the example.
        let is_example = text.eq_ignore_ascii_case(EXAMPLE_MARKER);
        let has_example_translation = is_example && fields.iter().any(|it| it.has_marker("xe"));
        let translations: &[_] =
            if has_example_translation { &["xe"] } else { &["fte", "ft", "fe", "xe", "l"] };
        Ok(Self {
            id: find_marker(Role::Id, &["ref"]),
            text,
            morphemes: find_marker(Role::Morphemes, &["mb", "m"]),
            glosses: find_marker(
                Role::Glosses,
                if is_example { &["xg"] } else { &["ge", "gl", "g"] },
            ),
            translation: require_marker(Role::Translation, translations)?,
            absent_tiers,
        })
    }

    pub fn is_dictionary(&self) -> bool {
        self.text.eq_ignore_ascii_case(EXAMPLE_MARKER)
    }

    pub fn get_role(&self, field: &Field) -> Option<Role> {
        let roles = [
            (Role::Text, Some(self.text)),
            (Role::Translation, Some(self.translation)),
            (Role::Morphemes, self.morphemes),
            (Role::Glosses, self.glosses),
            // A `\ref` with no value still starts an utterance.
            (Role::Id, self.id.or(Some("ref"))),
        ];
        roles.into_iter().find_map(|(role, name)| field.has_marker(name?).then_some(role))
    }
}
