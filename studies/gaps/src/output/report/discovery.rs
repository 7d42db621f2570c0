use itertools::Itertools;
use lacuna_formats::review::Verdict;
use lacuna_report::charts::{Histogram, Intervals, Mark, Series};
use lacuna_report::{Answer, Cell, Column, Listing, Part, Section, counted, isolated};

use super::wording::describe_auc;
use crate::discovery::candidates::Candidate;
use crate::discovery::findings::Discovery;
use crate::discovery::validate::Validation;

const DISCOVERY: Part = Part { name: "Discovery", stands_apart: false };
const MEANINGLESS: &str = "This ranking is meaningless, since the language test failed.";

fn format_title(discovery: &Discovery) -> String {
    format!("{} → {}", discovery.source.code, discovery.target.code)
}

pub fn build_answer(discovery: &Discovery) -> Answer {
    let assessment = &discovery.assessment;
    let mut paragraphs = Vec::new();
    if discovery.is_meaningful {
        paragraphs.push(describe_first_candidates(discovery));
        if assessment.validation.is_none() {
            paragraphs.push("The ranking is unvalidated: it takes both gaps and other words, judged in review.xlsx, to measure how good it is for these lists.".to_owned());
        }
    } else {
        paragraphs.push(MEANINGLESS.to_owned());
    }
    let validation = assessment.validation.as_ref().and_then(describe_validation);
    paragraphs
        .extend(assessment.describe_sample().zip(validation).map(|(a, b)| format!("{a} {b}")));
    let mut findings = assessment.describe_findings(&discovery.review_rows).join(" ");
    if findings.contains('[') {
        findings += " Brackets are 95% intervals.";
    }
    paragraphs.extend((!findings.is_empty()).then_some(findings));
    paragraphs.extend(discovery.describe_imbalance());
    Answer { part: DISCOVERY, title: format_title(discovery), paragraphs }
}

fn describe_first_candidates(discovery: &Discovery) -> String {
    let (source, target) = (discovery.source, discovery.target);
    let first = || discovery.candidates.iter().take(8).map(|it| it.word);
    let status = match first().filter(|&word| discovery.labels[word] == Some(false)).count() {
        0 => "They are candidates for a speaker to judge.".to_owned(),
        wrong => {
            format!("That is by the score alone, and the judgements rule out {wrong} of them.")
        }
    };
    format!(
        "Of the {} {} words, the likeliest to have no one-word equivalent among the {} {} words are {}. {status}",
        counted(source.domain_word_count),
        source.code,
        counted(target.domain_word_count),
        target.code,
        first().map(|word| isolated(&source.words[word])).format(", ")
    )
}

fn describe_validation(validation: &Validation) -> Option<String> {
    let auc = validation.get_score_auc();
    let mut text = format!("A gap ranks above another word {}.", describe_auc(auc)?);
    if auc.get_low().is_none_or(|low| low <= 0.5) {
        text += " These words do not show that the ranking beats guessing.";
    }
    let baselines = (validation.get_baselines().iter())
        .filter_map(|row| Some((row.ranking.name(), row.auc.get_value()?)));
    if let Some((name, value)) = baselines.max_by(|a, b| a.1.total_cmp(&b.1)) {
        text += &format!(" The best simple baseline, {name}, has {value:.2}.");
    }
    Some(text)
}

pub fn build_section(discovery: &Discovery, max_rows: usize) -> Section {
    let mut section = Section::new(DISCOVERY, format_title(discovery));
    let rest = match discovery.candidates.len() > max_rows {
        true => format!(" These are the first {max_rows}, and candidates.csv has all."),
        false => String::new(),
    };
    if !discovery.is_meaningful {
        section.text(MEANINGLESS);
    }
    section.listing(
        format!("The words, the highest score first, each with its nearest {} words. Select a heading to sort.{rest}", discovery.target.code),
        &build_listing(discovery, max_rows),
    );

    let scored =
        || discovery.candidates.iter().filter_map(|it| Some((it.word, it.evidence?.score)));
    let group = |(name, label)| {
        let scores = scored().filter(|&(word, _)| discovery.labels[word] == label).map(|it| it.1);
        let scores = scores.collect_vec();
        (!scores.is_empty()).then(|| Series::new(format!("{name} ({})", scores.len()), scores))
    };
    let groups = [("Not gaps", Some(false)), ("Gaps", Some(true)), ("Not judged", None)];
    let limits = scored().map(|(_, score)| score).minmax().into_option().unwrap_or_default().into();
    section.figure(
        "scores",
        "The words' scores, which are computed without any gap label or verdict.",
        &Histogram {
            series: groups.into_iter().filter_map(group).collect(),
            limits,
            axis: "Score",
        },
    );

    if let Some(validation) = &discovery.assessment.validation {
        add_auc_figure(validation, &mut section);
    }
    section
}

/// An AUC without an interval is not drawn.
fn add_auc_figure(validation: &Validation, section: &mut Section) {
    let (rows, marks): (Vec<_>, Vec<_>) = (validation.rankings.iter())
        .filter_map(|row| Some((row.ranking.name().to_owned(), row.auc.get_estimate()?)))
        .map(|(name, auc)| (name, Some(Mark::interval(auc.value, auc.low, auc.high))))
        .unzip();
    if rows.is_empty() {
        return;
    }
    let mut caption = "How well each ranking finds the gaps among the same judged words, with 95% intervals. The dashed line is chance.".to_owned();
    if validation.get_probability_auc().get_estimate().is_some() {
        caption += " Words are ordered by probability with weights from a fit that left them out.";
    }
    let sample = &validation.sample;
    let legend = format!("{} judged words, {} gaps", sample.words.len(), sample.count_gaps());
    let series = vec![Series::new(legend, marks)];
    section.figure("auc", caption, &Intervals { rows, series, axis: "AUC", reference: Some(0.5) });
}

fn build_listing<'a>(discovery: &'a Discovery, max_rows: usize) -> Listing<'a> {
    let row = |(candidate, rank): (&Candidate, usize)| {
        let known =
            match (discovery.verdicts.get(&candidate.word), discovery.labels[candidate.word]) {
                (Some(verdict), _) => Some(verdict.name()),
                (None, label) => {
                    label.map(|is_gap| if is_gap { Verdict::Gap } else { Verdict::NotAGap }.name())
                }
            };
        vec![
            candidate.evidence.map(|_| rank).into(),
            (&discovery.source.words[candidate.word]).into(),
            candidate.evidence.map(|evidence| evidence.score).into(),
            discovery.get_probability(rank - 1).into(),
            Cell::Words(discovery.list_nearest(candidate).collect()),
            known.into(),
            discovery.get_note(candidate).into(),
        ]
    };
    Listing {
        columns: vec![
            Column::number("Rank", 0),
            Column::text("Word"),
            Column::number("Score", 2),
            Column::number("Probability", 2),
            Column::text("Nearest words"),
            Column::text("Judged"),
            Column::text("Note"),
        ],
        rows: discovery.candidates.iter().zip(1..=max_rows).map(row).collect(),
        picker: None,
    }
}
