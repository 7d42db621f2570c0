use std::cmp::Reverse;

use itertools::Itertools;
use lacuna_report::{Cell, Column, Listing, Part, Section};

use crate::domain::Domain;
use crate::output::lexicon::{Entry, Lexicon};

const LEXICON: Part = Part { name: "Lexicon", stands_apart: false };

pub fn create_section(lexicon: Lexicon, domains: &[Domain]) -> Section {
    // The listing opens on its first row's seed.
    let totals = lexicon
        .entries
        .iter()
        .map(|entry| (&entry.seed, entry.token_count))
        .into_grouping_map()
        .sum();
    let domain_seeds = domains
        .iter()
        .flat_map(|domain| &domain.words)
        .filter_map(|word| word.split(' ').next())
        .collect_vec();
    let entries = lexicon.entries.iter().sorted_by_cached_key(|entry| {
        (!domain_seeds.contains(&entry.seed.as_str()), Reverse(totals[&entry.seed]), &entry.seed)
    });
    let rows = entries.map(create_row).collect();
    let rest = match lexicon.max_dropped_count {
        0 => String::new(),
        count => format!(" These have {} tokens or more, and alignments.csv has all.", count + 1),
    };
    let columns = vec![
        Column::text("Seed word"),
        Column::text("Language"),
        Column::text("Lemma"),
        Column::number("Tokens", 0),
        Column::text("Commonest forms"),
        Column::text("Examples"),
    ];
    let mut section = Section::new(LEXICON, "each language's lemmas");
    section.listing(
        format!("The lemmas that each language uses for a seed word. A lemma is named by a fragment of its forms, where ^ is the start of a word and $ its end, and by its commonest seed word.{rest}"),
        &Listing { columns, rows, picker: Some(0) },
    );
    section
}

fn create_row<'a>(entry: &'a Entry) -> Vec<Cell<'a>> {
    let examples = entry
        .examples
        .iter()
        .map(|(utterance, translation)| (utterance.clone(), translation.as_str()));
    vec![
        (&entry.seed).into(),
        entry.language.into(),
        (&entry.lemma).into(),
        entry.token_count.into(),
        Cell::Words(entry.forms.iter().map(String::as_str).collect()),
        Cell::Examples(examples.collect()),
    ]
}
