use indexmap::IndexMap;
use itertools::Itertools;
use lacuna_learn::ranks::Estimate;
use lacuna_report::charts::{Intervals, Scatter, Series};
use lacuna_report::{Answer, Part, Section, counted};

use super::intervals::{INTERVAL_CAPTION, create_mark};
use crate::output::findings::{DomainFindings, Findings};
use crate::output::map_sample::MapSample;

const DOMAIN: Part = Part { name: "Domain", stands_apart: false };

/// Each language's tokens of the domain for 10,000 words, the highest first.
fn list_rates<'a>(findings: &DomainFindings, study: &Findings<'a>) -> Vec<(&'a str, Estimate)> {
    let rates = study
        .languages
        .iter()
        .zip(&findings.selections)
        .map(|(language, selection)| (language.name, selection.rate));
    rates.sorted_by(|a, b| b.1.value.total_cmp(&a.1.value)).collect()
}

pub fn create_answer(findings: &DomainFindings, study: &Findings) -> Answer {
    let domain = findings.domain;
    let words = if domain.is_whole_lexicon() {
        "the whole lexicon".to_owned()
    } else {
        domain.words.join(", ")
    };
    let mut text =
        format!("The corpora have {} tokens of {words}.", counted(findings.count_tokens()));
    if let [(highest, high), .., (lowest, low)] = list_rates(findings, study)[..] {
        text += &format!(
            " The rate runs from {:.0} in 10,000 words in {lowest} to {:.0} in {highest}.",
            low.value, high.value
        );
    }
    text += &match findings.learners.iter().map(|(_, set)| set.lemma_count).minmax().into_option() {
        None => " No language has enough of them to learn from, so nothing is imputed.".to_owned(),
        Some((min, max)) => format!(
            " {} of {} languages have enough of them to learn from, and use {} for them. A word that is imputed for another language's sentence is a prediction that no speaker has checked.",
            findings.learners.len(),
            study.languages.len(),
            match max {
                1 => "one frequent lemma".to_owned(),
                _ if min == max => format!("{max} frequent lemmas"),
                _ => format!("{min} to {max} frequent lemmas"),
            },
        ),
    };
    Answer { part: DOMAIN, title: domain.name.clone(), paragraphs: vec![text] }
}

pub fn create_section(
    findings: &DomainFindings,
    sample: Option<&MapSample>,
    study: &Findings,
) -> Section {
    let mut section = Section::new(DOMAIN, &findings.domain.name);
    if let Some(map) = sample.map(MapSample::create_map) {
        let sample = match map.points.len() < findings.count_tokens() {
            true => format!(
                " These are {} tokens drawn at random, and map.csv has all.",
                counted(map.points.len())
            ),
            false => String::new(),
        };
        section.map(
            format!("Each point is a token. Tokens lie together where the languages would use the same words for them, and the distances between clusters mean little. Point at one to read its sentence. Pale points are hidden, or have a seed word that the language never met.{sample}"),
            &map,
        );
        let mut groups = IndexMap::<_, Vec<_>>::new();
        for (point, &(class, _)) in map.points.iter().zip(map.colourings[0].cells.iter().flatten())
        {
            groups.entry(map.colourings[0].classes[class]).or_default().push(point.place);
        }
        let series = groups.into_iter().map(|(seed, points)| {
            Series::new(format!("{seed} ({})", counted(points.len())), points)
        });
        section.figure(
            "map",
            format!("The domain's tokens by seed word, placed by t-SNE of every language's probabilities for its lemmas.{sample}"),
            &Scatter::new(series.collect()),
        );
    }
    let rates = list_rates(findings, study).into_iter();
    let (rows, marks): (Vec<_>, Vec<_>) =
        rates.map(|(language, rate)| (language.to_owned(), create_mark(rate))).unzip();
    section.figure(
        "rate",
        format!("How often each language's texts speak of the domain. {INTERVAL_CAPTION} Corpora also differ in genre, and languages in how much one word holds."),
        &Intervals { rows, series: vec![Series::new("", marks)], axis: "Tokens per 10,000 words", reference: Some(0.0) },
    );
    section
}
