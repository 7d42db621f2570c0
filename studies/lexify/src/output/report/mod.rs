//! What the study's report says and shows.

mod alignment;
mod domain;
mod induction;
mod intervals;
mod lemmas;
mod methods;

use itertools::Itertools;
use lacuna_report::{Column, Listing, Part, Report, Section};

use super::findings::Findings;
use super::lexicon::Lexicon;
use super::map_sample::MapSample;
use super::summary;
use crate::spec::Counts;

const CORPORA: Part = Part { name: "Corpora", stands_apart: false };

pub fn write(findings: &Findings, lexicon: Lexicon, map_samples: &[Option<MapSample>]) -> Report {
    let domains = findings.domains.iter().zip(map_samples);
    let mut sections = domains
        .map(|(domain, sample)| domain::create_section(domain, sample.as_ref(), findings))
        .collect_vec();
    sections.push(lemmas::create_section(lexicon, &findings.spec.settings.domains));
    sections.extend(alignment::create_section(findings));
    sections.extend(induction::create_section(findings));
    sections.push(describe_corpora(findings));
    let answers = findings.domains.iter().map(|domain| domain::create_answer(domain, findings));
    Report {
        title: match &findings.languages[..] {
            [only] => format!("Lexification in {}", only.name),
            all => format!("Lexification in {} languages", all.len()),
        },
        warnings: Vec::new(),
        answers: [alignment::create_answer(findings)]
            .into_iter()
            .chain(induction::create_answer(findings))
            .chain(answers)
            .collect(),
        sections,
        methods: methods::list_paragraphs(findings),
        notes: summary::list_notes(findings),
        models: findings.spec.model.iter().map(|model| model.cited("The encoder")).collect(),
        citations: methods::list_citations(findings),
    }
}

fn describe_corpora(findings: &Findings) -> Section {
    let mut section = Section::new(CORPORA, "what was read");
    let steps = findings.left_out.iter().map(|row| (&row.language, &row.step)).into_group_map();
    let row = |counts: &'_ Counts| {
        vec![
            counts.language.clone().into(),
            counts.about.family.clone().into(),
            counts.utterances.into(),
            counts.words.into(),
            counts.glossed.into(),
            counts.skipped.into(),
            steps.get(&counts.language).into_iter().flatten().join(", ").into(),
        ]
    };
    let columns = vec![
        Column::text("Language"),
        Column::text("Family"),
        Column::number("Utterances", 0),
        Column::number("Words", 0),
        Column::number("Glossed", 0),
        Column::number("Skipped", 0),
        Column::text("Left out of"),
    ];
    section.listing(
        "Each language's corpus. The file left_out.csv says why a step left a language out.",
        &Listing { columns, rows: findings.spec.counts.iter().map(row).collect(), picker: None },
    );
    section
}
