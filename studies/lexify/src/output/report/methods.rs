//! How the results were made, from the settings that made them.

use itertools::Itertools;
use lacuna_learn::intervals::{MIN_CLUSTER_COUNT, MIN_MEDIAN_SAMPLE_SIZE};
use lacuna_learn::tsne::PLACEMENT_NEIGHBOURS;
use lacuna_report::counted;

use crate::output::findings::{BASELINE, Findings};
use crate::predict::map::count_sample_tokens;
use crate::settings::{Aligner, Classifier, FoldBy, Imputer, MergeOverlap, TokenContext};

pub fn list_paragraphs(findings: &Findings) -> Vec<String> {
    let (spec, mut paragraphs) = (findings.spec, vec![describe_alignment(findings)]);
    let is_induced = findings.list_induced_by(BASELINE).next().is_some();
    if is_induced || findings.domains.iter().any(|it| !it.learners.is_empty()) {
        paragraphs.push(describe_induction(findings, is_induced));
    }
    paragraphs.extend(findings.domains.iter().filter(|it| !it.learners.is_empty()).map(|it| {
        let domain = it.domain;
        let mut text = format!(
            "For the domain {}, each language with {} or more tokens whose seed word and lemma occur {} times trained {} on them, which was applied to the domain's tokens in all corpora.",
            domain.name, domain.min_tokens, domain.min_count, describe_classifier(if spec.settings.imputer == Imputer::Ridge { Classifier::Ridge } else { Classifier::Mlp100 })
        );
        if it.map.is_some() {
            text += &format!(" The probabilities of a perceptron that is not told the seed word (mlp-100) were mapped by t-SNE (van der Maaten and Hinton 2008) with a perplexity of at most {} and seed {}.", domain.perplexity, domain.map_seed);
            let sample_count = count_sample_tokens(it.count_tokens(), it.count_lemmas());
            if sample_count < it.count_tokens() {
                text += &format!(" The t-SNE was of {} tokens drawn at random, and each other token was put at the median of its {PLACEMENT_NEIGHBOURS} nearest among those.", counted(sample_count));
            }
        }
        text
    }));
    paragraphs.extend(describe_intervals(findings));
    paragraphs
}

fn describe_intervals(findings: &Findings) -> Option<String> {
    let language_counts =
        [findings.list_scored().count(), findings.list_induced_by(BASELINE).count()];
    let mut sentences = Vec::new();
    if language_counts.iter().any(|&count| count > 0) || !findings.domains.is_empty() {
        sentences.push(format!("A language's own figure has a 95% Wilson interval. Where its tokens fall into {MIN_CLUSTER_COUNT} or more texts, or folds of whole texts, the interval is at the effective sample size from a jackknife over those (Korn and Graubard 1998)."));
    }
    if language_counts.iter().any(|&count| count >= MIN_MEDIAN_SAMPLE_SIZE) {
        sentences.push("The 95% interval of a median is interpolated between order statistics (Hettmansperger and Sheather 1986), and takes languages as independent.".to_owned());
    }
    if language_counts.iter().any(|count| (2..MIN_MEDIAN_SAMPLE_SIZE).contains(count)) {
        sentences.push(format!("A median of fewer than {MIN_MEDIAN_SAMPLE_SIZE} languages is given with their minimum and maximum, and no interval."));
    }
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

fn describe_alignment(findings: &Findings) -> String {
    let spec = findings.spec;
    let seeds = match spec.languages.iter().any(|language| language.seeds.is_none()) {
        true => {
            "the lemmas of the nouns, verbs and adjectives in the English translations, as tagged by Lacuna"
        }
        false => "supplied with the corpora",
    };
    let marks = if spec.settings.align.keep_marks { "kept" } else { "dropped" };
    let aligner = match spec.settings.align.aligner {
        Aligner::Competition => format!(
            "Lacuna's own aligner, in which the words of a translation compete for those of its utterance by stem, position and the vote of the Conceptualizer (Liu et al. 2023), with combining marks {}",
            if spec.settings.align.keep_marks {
                "kept"
            } else {
                "kept where the evidence parts words by them"
            }
        ),
        Aligner::Conceptualizer => {
            format!("the Conceptualizer (Liu et al. 2023), with combining marks {marks}")
        }
    };
    let overlap = match spec.settings.align.merge_overlap {
        MergeOverlap::Each => "each",
        MergeOverlap::Shorter => "the shorter",
    };
    let alike = format!("shared three or more characters and half of {overlap}");
    let merging = match spec.settings.align.aligner {
        Aligner::Conceptualizer => format!(
            "Two fragments were merged into one lemma where they {alike} and, under different seed words, half of their forms."
        ),
        Aligner::Competition => format!(
            "A stem joined a commoner one's lemma where they {alike} or had similar forms, or, under different seed words, had 70% of their links to the same forms."
        ),
    };
    let mut text = format!(
        "We followed Beekhuizen (2025) on {} utterances ({} words). Seed words were {seeds}. They were linked to words by {aligner}. {merging}",
        counted(spec.counts.iter().map(|counts| counts.utterances).sum()),
        counted(spec.counts.iter().map(|counts| counts.words).sum()),
    );
    if findings.list_scored().next().is_some() {
        text += " Glosses were used only to score the links.";
    }
    text
}

fn describe_induction(findings: &Findings, is_induced: bool) -> String {
    let settings = &findings.spec.settings.induce;
    let context = match findings.spec.settings.context {
        TokenContext::Utterance => "its own translation",
        TokenContext::Running => "the running translation of its text",
    };
    let mut text = format!(
        "Each token's vector was the mean of its word pieces in the encoder's last layer, within {context}."
    );
    if is_induced {
        let describe_folds = |(unit, content)| {
            let rows = findings.list_folded_by(unit);
            let (min, max) =
                rows.iter().map(|row| row.induction.folds.sizes.len()).minmax().into_option()?;
            let fold_count = if min == max { min.to_string() } else { format!("{min} to {max}") };
            let languages = if let [only] = rows[..] {
                only.language.to_owned()
            } else {
                format!("{} languages", rows.len())
            };
            Some(format!("{fold_count} folds of {content} in {languages}"))
        };
        let units = [(FoldBy::Text, "whole texts"), (FoldBy::Token, "shuffled tokens")];
        text += &format!(
            " On the tokens whose seed word and lemma occur {} or more times, we cross-validated {}, with {}.",
            settings.min_count,
            settings.classifiers.iter().map(|&it| describe_classifier(it)).format(" and "),
            units.into_iter().filter_map(describe_folds).format(" and "),
        );
    }
    text
}

fn describe_classifier(classifier: Classifier) -> String {
    let what = match classifier {
        Classifier::Knn => "a vote of 5 neighbours weighted by inverse distance",
        Classifier::Knn3 => "a vote of 3 neighbours",
        Classifier::Svc => "a linear support vector machine",
        Classifier::SvcRbf => "a support vector machine with an RBF kernel",
        Classifier::Ridge => {
            "a kernel ridge regression for each seed word, on the vector and the surrounding words"
        }
        Classifier::Mlp => "a softmax regression",
        Classifier::Mlp100 => "a perceptron with 100 hidden units",
    };
    format!("{what} ({})", classifier.name())
}

pub fn list_citations(findings: &Findings) -> Vec<String> {
    let mut citations = vec![
        "Beekhuizen (2025). Token-level semantic typology without a massively parallel corpus.".to_owned(),
        "Liu, Ye, Weissweiler, Wicke, Pei, Zangenfeind and Schütze (2023). A Crosslingual Investigation of Conceptualization in 1335 Languages.".to_owned(),
    ];
    if findings.domains.iter().any(|domain| domain.map.is_some()) {
        citations
            .push("van der Maaten and Hinton (2008). Visualizing Data using t-SNE.".to_owned());
    }
    let counts = &findings.spec.counts;
    citations.extend(counts.iter().filter_map(|it| it.about.citation.clone()).unique());
    let uncited =
        counts.iter().filter(|it| it.about.citation.is_none()).map(|it| &it.language).join(", ");
    if !uncited.is_empty() {
        citations.push(format!("The corpora of {uncited}. Give each a `citation` in the sweep file to have it listed here."));
    }
    citations
}
