//! What the study's report says and shows. Discovery and replication are separate parts, since
//! replication's figures would overstate what a search of two plain lists finds.

mod discovery;
mod methods;
mod replication;
mod wording;

use itertools::Itertools;
use lacuna_report::charts::{Intervals, Mark, Series};
use lacuna_report::{Part, Report, Section};

use self::wording::BOX_PLOT_CAPTION;
use crate::output::findings::{Findings, PairFindings};
use crate::output::summary;
use crate::replication::select::Contrast;
use crate::spec::Source;

const EMBEDDINGS: Part = Part { name: "Embeddings", stands_apart: false };
/// The candidates of all directions together, which a browser opens in about a second.
const MAX_CANDIDATE_COUNT: usize = 100_000;

pub fn write(findings: &Findings) -> Report {
    let spec = findings.spec;
    let max_rows = MAX_CANDIDATE_COUNT / findings.list_discoveries().count();
    let revisions = spec.models.iter().map(|model| match &model.source {
        Source::Network { model: version, .. } => version.cited(&model.name),
        Source::Ready(_) => (model.name.clone(), "ready vectors".to_owned()),
    });
    Report {
        title: format!("Lexical gaps: {}", findings.list_languages().map(|it| &it.code).join(", ")),
        warnings: findings.get_warnings(),
        answers: (findings.list_discoveries().map(discovery::build_answer))
            .chain(findings.list_replications().map(replication::build_answer))
            .collect(),
        sections: (findings.list_discoveries().map(|it| discovery::build_section(it, max_rows)))
            .chain(findings.pairs.iter().map(build_selection_section))
            .chain(
                findings
                    .list_replications()
                    .map(|it| replication::build_section(it, &spec.settings)),
            )
            .collect(),
        methods: methods::list_paragraphs(findings),
        notes: summary::list_notes(findings),
        models: revisions.unique().collect(),
        citations: methods::list_citations(spec),
    }
}

fn build_selection_section(pair: &PairFindings) -> Section {
    let [first, second] = pair.lexicon.languages.each_ref().map(|language| &language.code);
    let mut section = Section::new(EMBEDDINGS, format!("{first} and {second}"));
    section.text(pair.describe_language_tests());
    let rows = pair.selection.iter().map(|row| {
        let kept = if row.selected { "" } else { " (not kept)" };
        format!("{}{kept}", pair.embeddings[row.embedding].name)
    });
    let rows = rows.collect();
    if pair.selection[0].contrast.is_some() {
        let series = |name, cosines: fn(Contrast) -> [f64; 5]| {
            Series::new(
                name,
                pair.selection.iter().map(|row| Some(Mark::spread(cosines(row.contrast?)))),
            )
        };
        let series = vec![
            series("Matched: translations", |it| it.matched),
            series("Mismatched: other pairs of the same words", |it| it.mismatched),
        ];
        let caption = format!(
            "Similarity of matched and mismatched words in each embedding, the largest Cohen's d first. {BOX_PLOT_CAPTION}"
        );
        section.figure(
            "similarity",
            caption,
            &Intervals { rows, series, axis: "Cosine", reference: None },
        );
    } else {
        let rates = pair.selection.iter().map(|row| row.mutual_rate.map(Mark::point));
        let series = vec![Series::new("Words that are their nearest word's nearest", rates)];
        section.figure(
            "mutual neighbours",
            "How closely each embedding pairs the two lists.",
            &Intervals { rows, series, axis: "Share of the shorter list", reference: Some(0.0) },
        );
    }
    section
}
