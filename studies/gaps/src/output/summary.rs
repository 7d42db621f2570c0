//! The few lines that the terminal shows when a sweep ends.

use itertools::Itertools;
use lacuna_learn::folds::{FOLDS_PAST_THAT, MOST_TO_LEAVE_ONE_OUT};

use crate::discovery::findings::Discovery;
use crate::output::findings::{Findings, PairFindings};
use crate::replication::classify::HEADLINE_STRENGTH;
use crate::replication::summarise::{Replication, compute_agreement, compute_fraction_over_chance};
use crate::settings::UnknownWords;

pub fn describe(findings: &Findings) -> String {
    let mut paragraphs = findings.get_warnings();
    for pair in &findings.pairs {
        paragraphs.push(describe_selection(pair));
        paragraphs.extend(pair.language_tests.is_passed().then(|| pair.describe_language_tests()));
        paragraphs.extend(pair.discoveries.iter().map(describe_discovery));
        paragraphs.extend(pair.replications.iter().map(describe_replication));
        paragraphs.extend(compute_agreement(&pair.replications).map(|rho| format!("Replication's two directions rank embeddings and transforms with Spearman's rho {rho:.2}.")));
    }
    let mut closing = Vec::new();
    if findings.has_intervals() {
        closing.push("Brackets are 95% intervals over words.".to_owned());
    }
    if findings.list_replications().next().is_some() {
        closing.push("Replication chooses its target words from the known translations, so its figures do not measure discovery.".to_owned());
    }
    closing.extend(list_notes(findings).into_iter().map(|note| format!("Note: {note}")));
    paragraphs.extend((!closing.is_empty()).then(|| closing.join("\n")));
    paragraphs.join("\n\n")
}

fn describe_selection(pair: &PairFindings) -> String {
    let selected = pair.list_selected_rows().collect_vec();
    let lines = selected
        .iter()
        .map(|row| {
            format!("  {:5.2}  {}", row.get_selection_score(), pair.embeddings[row.embedding].name)
        })
        .format("\n");
    let by = pair.get_criterion();
    let [first, second] = pair.lexicon.languages.each_ref().map(|language| &language.code);
    format!(
        "Kept {} of {} embeddings for {first} and {second}, by {by}:\n{lines}",
        selected.len(),
        pair.selection.len()
    )
}

fn describe_discovery(discovery: &Discovery) -> String {
    let (source, target) = (discovery.source, discovery.target);
    let assessment = &discovery.assessment;
    let mut lines = vec![format!(
        "Discovery, {} → {}: {} words against {}",
        source.code, target.code, source.domain_word_count, target.domain_word_count
    )];
    if discovery.is_meaningful {
        let first_words = discovery.candidates.iter().take(8).map(|it| &source.words[it.word]);
        lines.push(format!("  first candidates: {}", first_words.format(", ")));
        if assessment.validation.is_none() {
            lines.push("  This ranking is unvalidated. Fill in review.xlsx, name it as `review` in the sweep, and run again.".to_owned());
        }
    } else {
        lines.push("  This ranking is meaningless.".to_owned());
    }
    lines.extend(assessment.describe_sample().map(|sentence| format!("  {sentence}")));
    if let Some(validation) = &assessment.validation {
        for row in validation.rankings.iter().filter(|row| row.auc.get_value().is_some()) {
            let mut line = format!("    {:<12} AUC {}", row.ranking.name(), row.auc);
            if row.precision.get_value().is_some() {
                let top_count = validation.get_top_count();
                line += &format!(", precision in its first {top_count} of them {}", row.precision);
            }
            lines.push(line);
        }
    }
    lines.extend(
        assessment.describe_findings(&discovery.review_rows).iter().map(|it| format!("  {it}")),
    );
    lines.extend(discovery.describe_imbalance().map(|caution| format!("  {caution}")));
    let both = discovery.translated.iter().filter(|&&word| discovery.is_gap_and_translated(word));
    if let count @ 1.. = both.count() {
        lines.push(format!(
            "  {count} words are both labelled a gap and translated, and count as gaps."
        ));
    }
    lines.join("\n")
}

fn describe_replication(replication: &Replication) -> String {
    let words = &replication.words;
    let [source, target] = [replication.source, replication.target].map(|language| &language.code);
    let spaces = replication.list_spaces().count();
    let over = 100.0 * compute_fraction_over_chance(replication.list_spaces());
    let mut lines = vec![
        format!(
            "Replication, {source} → {target}: {} known gaps and {} words with one translation",
            words.count_gaps(),
            words.gold.len()
        ),
        format!(
            "  {spaces} spaces: median AUC {:.2}, {over:.0}% above chance",
            replication.compute_median_auc()
        ),
    ];
    lines.extend(replication.list_headlines().map(|it| {
        let heading = format!("{}, C = {HEADLINE_STRENGTH}:", it.predictors.name());
        format!("  {heading:<20} AUC {}, {}", it.auc, it.describe_retrieval())
    }));
    lines.extend(replication.describe_omissions().iter().map(|sentence| format!("  {sentence}")));
    lines.join("\n")
}

/// Wherever the run differs from what the sweep seems to ask for.
pub fn list_notes(findings: &Findings) -> Vec<String> {
    let settings = &findings.spec.settings;
    let extra_pairs = &findings.extra_pairs;
    let mut notes = findings.pairs.iter().flat_map(|pair| pair.unreplicated.clone()).collect_vec();
    if let count @ 1.. = findings
        .list_unknown_words()
        .iter()
        .map(|(_, language, word)| (language, word))
        .unique()
        .count()
    {
        let treatment = if settings.unknown_words == UnknownWords::Keep {
            "keeps them"
        } else {
            "leaves them out"
        };
        notes.push(format!("a model cannot spell {count} of the words (unknown_words.csv). Discovery does without that model for them, and replication {treatment}."));
    }
    if let offered @ 1.. = extra_pairs.pairs.len() {
        let used = findings
            .list_replications()
            .next()
            .map_or(0, |replication| replication.words.extra_pairs.len());
        notes.push(format!("{used} of {offered} extra pairs were trained on; {} more were dropped for having a word of the domain.", extra_pairs.overlapping_count));
    }
    if let count @ 1.. = findings.review.unmatched_count {
        notes.push(format!(
            "{count} verdicts are on words or directions that the sweep does not have."
        ));
    }
    if let count @ 1.. = findings.review.disputed_count {
        notes.push(format!("{count} words were given different verdicts, and count as unsure."));
    }
    let requested_axis_count = *settings.pca.last().expect("there is a size");
    for replication in findings.list_replications() {
        let from = format!("from `{}` to `{}`", replication.source.code, replication.target.code);
        let largest = replication
            .configurations
            .iter()
            .filter(|configuration| configuration.transform.pca == Some(requested_axis_count));
        let min_axis_count = largest
            .flat_map(|configuration| &configuration.spaces)
            .filter_map(|space| space.axes)
            .min();
        if let Some(min_axis_count) =
            min_axis_count.filter(|&min_axis_count| min_axis_count < requested_axis_count)
        {
            notes.push(format!("{from}, the training words span as few as {min_axis_count} axes, so PCA used those and not {requested_axis_count}."));
        }
        let Some(classified) = replication.classification.as_ref().map(|all| all.words.len())
        else {
            notes.push(format!("{from} there is no classifier, which needs two known gaps."));
            continue;
        };
        if let never @ 1.. = replication.words.sources.len() - classified {
            notes.push(format!("{from}, no seed held out {never} words, so the classifiers lack them. Raise `seeds`."));
        }
        if classified > MOST_TO_LEAVE_ONE_OUT {
            notes.push(format!("{from} there are over {MOST_TO_LEAVE_ONE_OUT} words, so the classifiers use {FOLDS_PAST_THAT} stratified folds and not leave-one-out."));
        }
    }
    notes
}
