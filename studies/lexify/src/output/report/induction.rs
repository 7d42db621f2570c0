use itertools::Itertools;
use lacuna_report::charts::{Intervals, Series};
use lacuna_report::{Answer, Part, Section};

use super::intervals::create_mark;
use crate::output::findings::{BASELINE, Findings};
use crate::output::typical::{Typical, describe_scope};

const INDUCTION: Part = Part { name: "Induction", stands_apart: false };

pub fn create_answer(findings: &Findings) -> Option<Answer> {
    let accuracy = |classifier| {
        Typical::from_estimates(findings.list_induced_by(classifier).map(|row| row.accuracy))
    };
    let classifiers = findings
        .list_classifiers()
        .skip(1)
        .filter_map(|it| Some(format!("{} for {it}", accuracy(it)?)));
    let text = format!(
        "Given a token in its translation, the share of held-out tokens whose lemma is predicted, {}, is {}. Always guessing the seed word's commonest lemma gets {}. The lemmas are the aligner's, so this is agreement with it, and not with a speaker.",
        describe_scope(findings.list_induced_by(BASELINE).count()),
        classifiers.format(", "),
        accuracy(BASELINE)?,
    );
    Some(Answer {
        part: INDUCTION,
        title: "Does the context predict the word?".to_owned(),
        paragraphs: vec![text],
    })
}

pub fn create_section(findings: &Findings) -> Option<Section> {
    let first = findings.list_induced_by(findings.list_classifiers().nth(1)?).collect_vec();
    let order = (0..first.len())
        .sorted_by(|&a, &b| first[b].accuracy.value.total_cmp(&first[a].accuracy.value))
        .collect_vec();
    let series = |classifier| {
        let rows = findings.list_induced_by(classifier).collect_vec();
        Series::new(classifier, order.iter().map(|&index| create_mark(rows[index].accuracy)))
    };
    let mut section = Section::new(INDUCTION, "lemmas from context");
    section.figure(
        "accuracy",
        "Cross-validated agreement with the aligner's lemmas. The baseline is the seed word's commonest lemma, on the same tokens and folds. Lines are 95% intervals. They allow for differences between texts where five or more folds hold whole texts, and otherwise take tokens as independent.",
        &Intervals {
            rows: order.iter().map(|&index| first[index].language.to_owned()).collect(),
            series: findings.list_classifiers().skip(1).chain([BASELINE]).map(series).collect(),
            axis: "Accuracy",
            reference: None,
        },
    );
    Some(section)
}
