//! The few lines that the terminal shows when a sweep ends.

use indexmap::IndexMap;
use itertools::Itertools;

use crate::output::findings::{BASELINE, DomainFindings, Findings};
use crate::output::typical::{Typical, describe_scope, format_typical};
use crate::settings::FoldBy;
use crate::spec::Counts;

pub fn describe(findings: &Findings) -> String {
    let mut paragraphs = vec![describe_alignment(findings)];
    paragraphs.extend(describe_induction(findings));
    paragraphs.extend(findings.domains.iter().map(describe_domain));
    paragraphs.extend(Some(list_notes(findings).join("\n")).filter(|notes| !notes.is_empty()));
    paragraphs.join("\n\n")
}

fn describe_alignment(findings: &Findings) -> String {
    let total = |count: fn(&Counts) -> usize| findings.spec.counts.iter().map(count).sum::<usize>();
    let (link_count, token_count) = findings.count_links();
    let mut lines = vec![format!(
        "Linked {link_count} of {token_count} seed tokens in {} utterances ({} skipped). Languages: {}.",
        total(|counts| counts.utterances),
        total(|counts| counts.skipped),
        findings.languages.len(),
    )];
    let scores = findings.list_scored().map(|(_, scores)| scores).collect_vec();
    if !scores.is_empty() {
        lines.push(format!("Links against the glosses, {}:", describe_scope(scores.len())));
        let accuracies = || scores.iter().map(|scores| &scores.accuracy);
        let figures = [
            ("accuracy", Typical::from_estimates(accuracies().map(|it| it.by_token))),
            ("a random word", Typical::from_values(accuracies().map(|it| it.random))),
            ("precision", Typical::from_values(accuracies().filter_map(|it| it.precision))),
        ];
        lines.extend(
            figures.map(|(label, typical)| format!("  {label:<14} {}", format_typical(typical))),
        );
    }
    let pairs = scores.iter().flat_map(|scores| {
        scores.outside.iter().map(|(aligner, theirs)| (aligner, (theirs, &scores.accuracy)))
    });
    for (aligner, pairs) in
        pairs.into_group_map().into_iter().sorted_by_key(|(aligner, _)| *aligner)
    {
        lines.push(format!(
            "  {aligner:<14} {}, against {} on the same {}",
            format_typical(Typical::from_estimates(pairs.iter().map(|pair| pair.0.by_token))),
            format_typical(Typical::from_estimates(pairs.iter().map(|pair| pair.1.by_token))),
            pairs.len()
        ));
    }
    lines.join("\n")
}

fn describe_induction(findings: &Findings) -> Option<String> {
    let languages = findings.list_induced_by(BASELINE).count();
    let line = |classifier: &str| {
        let rows = || findings.list_induced_by(classifier);
        let accuracy = format_typical(Typical::from_estimates(rows().map(|row| row.accuracy)));
        let reduction =
            format_typical(Typical::from_values(rows().filter_map(|row| row.error_reduction)));
        match classifier {
            BASELINE => format!("  {classifier:<14} {accuracy}"),
            _ => format!("  {classifier:<14} {accuracy}, error reduction {reduction}"),
        }
    };
    let lines = findings.list_classifiers().map(line).join("\n");
    let scope = describe_scope(languages);
    (languages > 0)
        .then(|| format!("Cross-validated agreement with the aligner's lemmas, {scope}:\n{lines}"))
}

fn describe_domain(findings: &DomainFindings) -> String {
    let words = match findings.domain.is_whole_lexicon() {
        true => "the whole lexicon".to_owned(),
        false => findings.count_by_word().map(|(word, count)| format!("{word} {count}")).join(", "),
    };
    format!(
        "Domain {}: {} tokens ({words}), imputed in {} of {} languages, {}.",
        findings.domain.name,
        findings.count_tokens(),
        findings.learners.len(),
        findings.selections.len(),
        if findings.map.is_some() { "mapped" } else { "no map" },
    )
}

pub fn list_notes(findings: &Findings) -> Vec<String> {
    let mut by_step = IndexMap::<_, Vec<_>>::new();
    findings.left_out.iter().for_each(|row| by_step.entry(&row.step).or_default().push(row));
    let left_out = by_step.into_iter().flat_map(|(step, rows)| match rows.len() {
        ..=3 => rows
            .iter()
            .map(|row| format!("Left out of {step}: {}, since {}.", row.language, row.reason))
            .collect(),
        _ => vec![format!(
            "Left out of {step} (left_out.csv says why): {}.",
            rows.iter().map(|row| &row.language).join(", ")
        )],
    });
    let strays =
        findings.spec.languages.iter().filter(|language| language.stray_seed_count > 0).map(
            |language| {
                format!(
                    "Note: {} entries in the seed words of {} belong to none of its utterances.",
                    language.stray_seed_count, language.name
                )
            },
        );
    let single_words = findings.languages.iter().filter_map(|language| language.warning.clone());
    let by_token = findings.list_folded_by(FoldBy::Token).iter().map(|row| row.language).join(", ");
    let by_token = (findings.spec.settings.induce.fold_by == FoldBy::Auto && !by_token.is_empty()).then(|| {
        format!("Note: there are too few texts to hold whole ones out in {by_token}, so the folds there are of shuffled tokens.")
    });
    left_out
        .chain(single_words)
        .chain(strays)
        .chain(by_token)
        .chain(findings.domains.iter().flat_map(list_advice))
        .collect()
}

fn list_advice(findings: &DomainFindings) -> impl Iterator<Item = String> {
    let domain = findings.domain;
    let absent =
        findings.count_by_word().filter(|&(_, count)| count == 0 && !domain.is_whole_lexicon());
    let absent = absent.map(|(word, _)| word).join(", ");
    let absent = (!absent.is_empty()).then(|| {
        format!("Note: no translation has {absent} as a seed word. A domain's words are lemmas, such as go for went.")
    });
    let unlearned = findings.learners.is_empty().then(|| {
        format!("Note: to impute {}, add texts or more of its words, or lower its `min_tokens` and `min_count`.", domain.name)
    });
    absent.into_iter().chain(unlearned)
}
