use itertools::Itertools;
use lacuna_report::charts::{Intervals, Mark, Series};
use lacuna_report::{Answer, Part, Section, counted};

use super::intervals::{INTERVAL_CAPTION, create_mark};
use crate::align::score::Entropies;
use crate::output::findings::Findings;
use crate::output::typical::{Typical, describe_scope, format_typical};

const ALIGNMENT: Part = Part { name: "Alignment", stands_apart: false };

pub fn create_answer(findings: &Findings) -> Answer {
    let (link_count, token_count) = findings.count_links();
    let linked = format!(
        "{} of the {} seed tokens in the translations were linked to a word of their utterance.",
        counted(link_count),
        counted(token_count)
    );
    let scores = || findings.list_scored().map(|(_, scores)| &scores.accuracy);
    let judged = match Typical::from_estimates(scores().map(|it| it.by_token)) {
        None => {
            "No corpus has glosses enough to judge the links, so how many are right is not known."
                .to_owned()
        }
        Some(accuracy) => format!(
            "Where a gloss shows the right word, the link finds it in {accuracy} of cases, {} with glosses. A word picked at random would in {}. Of all the links of those seed words, the glosses confirm {}.",
            describe_scope(scores().count()),
            format_typical(Typical::from_values(scores().map(|it| it.random))),
            format_typical(Typical::from_values(scores().filter_map(|it| it.precision))),
        ),
    };
    Answer {
        part: ALIGNMENT,
        title: "Which word translates which?".to_owned(),
        paragraphs: vec![format!("{linked} {judged}")],
    }
}

pub fn create_section(findings: &Findings) -> Option<Section> {
    let scored = findings
        .list_scored()
        .sorted_by(|a, b| b.1.accuracy.by_token.value.total_cmp(&a.1.accuracy.by_token.value));
    let (rows, scores): (Vec<_>, Vec<_>) =
        scored.map(|(language, scores)| (language.to_owned(), scores)).unzip();
    if rows.is_empty() {
        return None;
    }
    let mut section = Section::new(ALIGNMENT, "links against the glosses");
    let mut series = vec![
        Series::new(
            findings.spec.settings.align.aligner.name(),
            scores.iter().map(|it| create_mark(it.accuracy.by_token)),
        ),
        Series::new("a random word", scores.iter().map(|it| Some(Mark::point(it.accuracy.random)))),
    ];
    for aligner in scores.iter().flat_map(|it| &it.outside).map(|(name, _)| name).unique() {
        let marks = scores
            .iter()
            .map(|it| create_mark(it.outside.iter().find(|(name, _)| name == aligner)?.1.by_token));
        series.push(Series::new(aligner, marks));
    }
    section.figure(
        "accuracy",
        format!("The share of glossed seed tokens that are linked to the right word, against baselines on the same tokens. {INTERVAL_CAPTION}"),
        &Intervals { rows: rows.clone(), series, axis: "Accuracy", reference: None },
    );

    let mut entropies = |name, caption, axis, entropy: fn(&Entropies) -> Option<f64>| {
        let series = vec![
            Series::new(
                "before merging",
                scores.iter().map(|it| entropy(&it.unmerged).map(Mark::point)),
            ),
            Series::new(
                "after merging",
                scores.iter().map(|it| entropy(&it.merged).map(Mark::point)),
            ),
        ];
        section.figure(
            name,
            caption,
            &Intervals { rows: rows.clone(), series, axis, reference: Some(0.0) },
        );
    };
    entropies(
        "lemma entropy",
        "How far one gloss is split over several lemmas, before and after merging. Lower is better.",
        "Entropy of the lemma given the gloss (nats)",
        |it| it.lemma_given_gloss,
    );
    entropies(
        "gloss entropy",
        "How far one lemma lumps several glosses together, before and after merging. Lower is better.",
        "Entropy of the gloss given the lemma (nats)",
        |it| it.gloss_given_lemma,
    );
    Some(section)
}
