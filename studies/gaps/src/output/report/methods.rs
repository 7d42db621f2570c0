//! How the results were made, from the settings that made them.

use itertools::Itertools;
use lacuna_learn::folds::{FOLDS_PAST_THAT, MOST_TO_LEAVE_ONE_OUT};
use lacuna_learn::search::NEIGHBOURS;

use crate::discovery::language_verdict;
use crate::discovery::validate::Validation;
use crate::output::findings::{Findings, PairFindings};
use crate::replication::classify::{FLAG_THRESHOLD, HEADLINE_STRENGTH};
use crate::settings::Score;
use crate::spec::Source;
use crate::spec::Spec;
use crate::statistic::Statistic;

pub fn list_paragraphs(findings: &Findings) -> Vec<String> {
    let spec = findings.spec;
    let reads_frames = spec.models.iter().any(|model| {
        matches!(model.source, Source::Network { .. }) && !spec.scoring.bare.contains(&model.name)
    });
    let lists = findings.list_languages().map(|language| {
        let frame = spec.origins.get(language.index.0).and_then(|origin| origin.frame.as_ref());
        let frame = frame
            .filter(|_| reads_frames)
            .map(|frame| format!(" (default frame “{frame}”)"))
            .unwrap_or_default();
        format!("{} {} words{frame}", language.domain_word_count, language.code)
    });
    let mut lists = format!("We compared {}.", lists.format(" and "));
    let ready_models = spec.models.iter().filter(|model| matches!(model.source, Source::Ready(_)));
    for model in ready_models {
        lists += &format!(" The vectors of {} were supplied, not computed.", model.name);
    }
    let mut paragraphs =
        vec![[lists].into_iter().chain(findings.pairs.iter().map(describe_selection)).join(" ")];
    paragraphs.push(language_verdict::describe_method(
        findings.pairs.iter().map(|it| &it.language_tests),
    ));
    paragraphs.push(describe_discovery(findings));
    if findings.list_replications().next().is_some() {
        paragraphs.push(describe_replication(findings));
    }
    paragraphs.extend(describe_intervals(findings));
    paragraphs
}

fn describe_selection(pair: &PairFindings) -> String {
    let [first, second] = pair.lexicon.languages.each_ref().map(|language| &language.code);
    format!(
        "For {first} and {second} we kept {} of {} embeddings, by {}: {}.",
        pair.list_selected_rows().count(),
        pair.selection.len(),
        pair.get_criterion(),
        pair.list_selected_embeddings().map(|embedding| &embedding.name).format(", ")
    )
}

fn describe_discovery(findings: &Findings) -> String {
    let scoring = &findings.spec.scoring;
    let score = match findings.spec.settings.score {
        Score::Plain => format!(
            "The score is the word's largest CSLS ({NEIGHBOURS} neighbours; Conneau et al. 2018), standardised and negated"
        ),
        Score::Adjusted => format!(
            "The score is Lacuna's own. A word's match is the largest, over its {NEIGHBOURS} nearest words, of their cosine, less a quarter of that neighbour's mean cosine to its own {NEIGHBOURS} nearest, plus a quarter of their likeness in spelling. The match is standardised and negated, and a quarter of the word's standardised token count is added where the model has tokens. This is done"
        ),
    };
    let mut text = format!(
        "Discovery scored every word against the whole of the other list, with each language centred on its own mean. {score} within each embedding, and averaged."
    );
    let list_selected = |models: &[String]| {
        let selected = findings.pairs.iter().flat_map(PairFindings::list_selected_embeddings);
        selected.map(|it| &it.model).filter(|model| models.contains(model)).unique().join(" and ")
    };
    let bare_models = list_selected(&scoring.bare);
    if !bare_models.is_empty() {
        text += &format!(" {bare_models} read the words without their frames.");
    }
    let fallback_models = list_selected(&scoring.fallbacks);
    if !fallback_models.is_empty() {
        text += &format!(
            " {fallback_models} counted only for words that no other kept model can spell."
        );
    }
    let validations = || findings.list_discoveries().flat_map(|it| &it.assessment.validation);
    if validations().any(|it| it.sample.is_weighted()) {
        text += " Reviewed words were weighted by the inverse of their probability of review.";
    }
    if validations().any(|it| it.get_probability_auc().get_value().is_some()) {
        text += " Probabilities come from an L1 logistic regression of the judgements on the score, cosine, neighbourhood density and log word length. A judged word's weights come from a fit that left it out, and one intercept makes the judged words' probabilities sum to their number of gaps.";
    }
    text
}

fn describe_intervals(findings: &Findings) -> Option<String> {
    let assessments = || findings.list_discoveries().map(|it| &it.assessment);
    let validations = || assessments().flat_map(|it| &it.validation);
    let has_interval = |statistic: Statistic| statistic.get_estimate().is_some();
    let classifications = findings.list_replications().flat_map(|it| &it.classification);
    let has_cross_validated_auc = (classifications.flat_map(|it| &it.classifiers).map(|it| it.auc))
        .chain(validations().map(Validation::get_probability_auc))
        .any(has_interval);
    let mut shares = (assessments().flat_map(|it| &it.tallies).map(|it| it.top.fraction))
        .chain(validations().map(|it| it.rankings[0].precision));
    let sentences = [
        (
            has_cross_validated_auc || validations().any(|it| has_interval(it.get_score_auc())),
            "The 95% interval of an AUC is a score interval over words, with the variance of Newcombe (2006) rescaled by that of DeLong and others (1988).",
        ),
        (
            has_cross_validated_auc,
            "For a cross-validated AUC the variance is raised, by a factor of up to 1.5 at chance.",
        ),
        (
            validations().any(|it| it.sample.is_weighted() && has_interval(it.get_score_auc())),
            "For a weighted AUC it uses effective sample sizes, and allows for half a gap more in the sparsest sample.",
        ),
        (
            shares.any(has_interval),
            "The 95% interval of a share of the first ranks is Wilson's, widened for the variance of the cutoff.",
        ),
        (
            assessments().flat_map(|it| &it.tallies).any(|it| has_interval(it.rest.fraction)),
            "The 95% interval of the gaps below the top is Wilson's with a finite-population correction.",
        ),
    ];
    let text = sentences.iter().filter_map(|&(applies, text)| applies.then_some(text)).join(" ");
    (!text.is_empty()).then_some(text)
}

fn describe_replication(findings: &Findings) -> String {
    let settings = &findings.spec.settings;
    let extra = match findings.list_replications().map(|it| it.words.extra_pairs.len()).max() {
        Some(pairs @ 1..) => format!(", with up to {pairs} extra pairs from outside the domain"),
        _ => String::new(),
    };
    let mut text = format!(
        "Replication followed Jung, Cohen and Bergen (2026). The words with exactly one translation were split {} times, 80% for training{extra}. Each embedding was centred and scaled, with and without PCA (at most {} axes) and with and without orthogonal Procrustes, and each word was scored by its largest CSLS among those words' translations.",
        settings.seeds,
        settings.pca.iter().format(", ")
    );
    let classifications = findings.list_replications().flat_map(|it| &it.classification);
    let held_out = classifications.map(|it| match it.words.len() {
        ..=MOST_TO_LEAVE_ONE_OUT => "one word at a time".to_owned(),
        _ => format!(
            "one of {FOLDS_PAST_THAT} stratified folds (past {MOST_TO_LEAVE_ONE_OUT} words)"
        ),
    });
    let held_out = held_out.unique().join(" or ");
    if !held_out.is_empty() {
        text += &format!(
            " An L1 logistic regression with balanced classes (C = {HEADLINE_STRENGTH}) on the median held-out scores of the unaligned spaces left out {held_out}, and flagged a word at probability {FLAG_THRESHOLD} if it kept a predictor."
        );
    }
    text
}

pub fn list_citations(spec: &Spec) -> Vec<String> {
    let papers = [
        "Jung, Cohen and Bergen (2026). Discovering Lexical Gaps Using Embeddings from Multilingual LLMs.",
        "Conneau, Lample, Ranzato, Denoyer and Jégou (2018). Word Translation Without Parallel Data.",
    ];
    let lists = spec.origins.iter().map(|origin| {
        let unknown = "The source of each word list. Give it as `citation` under its language in the sweep file to have it listed here.";
        origin.citation.as_deref().unwrap_or(unknown)
    });
    papers.into_iter().chain(lists).unique().map(str::to_owned).collect()
}
