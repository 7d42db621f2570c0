//! Everything that the tables, the report and the summary are made from. It holds figures and keys.

use itertools::Itertools;
use lacuna_learn::classifier::Points;
use lacuna_learn::ranks::Estimate;
use lacuna_store::Stored;

use crate::align::corpus::{AlignedCorpus, CorpusKeys};
use crate::align::score::MIN_SEED_COUNT;
use crate::align::single_words::warn_of_single_words;
use crate::align::task::Scores;
use crate::domain::Domain;
use crate::indices::LanguageIndex;
use crate::predict::impute::Prediction;
use crate::predict::map::Coordinates;
use crate::predict::occurrences::Occurrence;
use crate::predict::select::{DomainSelection, Induction, Selection, TrainingSet};
use crate::settings::FoldBy;
use crate::spec::{LeftOut, Spec};

pub const BASELINE: &str = "baseline";

/// What the stages before the tables gave.
pub struct StageOutputs<'a> {
    pub corpora: Vec<CorpusKeys>,
    /// Empty if the sweep only aligns.
    pub selections: &'a [Selection],
    pub induction: Vec<Induced<'a>>,
    pub domains: Vec<DomainFindings<'a>>,
}

pub struct Findings<'a> {
    pub spec: &'a Spec,
    pub languages: Vec<LanguageFindings<'a>>,
    pub induction: Vec<Induced<'a>>,
    pub domains: Vec<DomainFindings<'a>>,
    pub left_out: Vec<LeftOut>,
}

/// What is kept of a corpus once its rows are written.
pub struct LanguageFindings<'a> {
    pub name: &'a str,
    pub token_count: usize,
    pub link_count: usize,
    /// The error is why its glosses cannot judge the links.
    pub scores: Result<Scores, String>,
    pub warning: Option<String>,
}

/// One classifier in one language, or the baseline there.
pub struct Induced<'a> {
    pub language: &'a str,
    pub classifier: String,
    pub induction: &'a Induction,
    pub accuracy: Estimate,
    /// `None` if the baseline makes no error.
    pub error_reduction: Option<f64>,
}

pub struct DomainFindings<'a> {
    pub domain: &'a Domain,
    /// For each language.
    pub selections: Vec<&'a DomainSelection>,
    /// The languages that have enough tokens to learn from.
    pub learners: Vec<(LanguageIndex, &'a TrainingSet)>,
    /// Its tokens, corpus after corpus. Empty if it has no learner.
    pub blocks: Vec<TokenBlock>,
    pub map: Option<DomainMap>,
}

pub struct TokenBlock {
    pub parts: Vec<TokenPart>,
    /// For each block of learners.
    pub predictions: Vec<Stored<Vec<Vec<Prediction>>>>,
}

/// Consecutive tokens of a domain in one corpus.
#[derive(Clone, Copy)]
pub struct TokenPart {
    pub language: LanguageIndex,
    pub token_count: usize,
    pub occurrences: Stored<Vec<Occurrence>>,
    pub points: Stored<Points>,
}

pub struct DomainMap {
    /// Of all its tokens, in consecutive parts.
    pub coordinates: Vec<Stored<Vec<Coordinates>>>,
}

impl<'a> LanguageFindings<'a> {
    pub fn new(name: &'a str, corpus: AlignedCorpus) -> Self {
        let has_glosses = corpus.utterances.iter().any(|utterance| !utterance.glosses.is_empty());
        Self {
            name,
            token_count: corpus.alignment.links.len(),
            link_count: corpus.alignment.links.iter().flatten().count(),
            warning: warn_of_single_words(name, &corpus.utterances),
            scores: corpus.alignment.scores.map_err(|seed_count| match has_glosses {
                true => format!(
                    "its glosses can judge {seed_count} seed words, and {MIN_SEED_COUNT} are needed"
                ),
                false => "it has no glosses that line up with its words".to_owned(),
            }),
        }
    }
}

impl<'a> Findings<'a> {
    pub fn new(
        spec: &'a Spec,
        languages: Vec<LanguageFindings<'a>>,
        outputs: StageOutputs<'a>,
    ) -> Self {
        let mut left_out = spec.left_out.clone();
        for (index, language) in languages.iter().enumerate() {
            let induction =
                outputs.selections.get(index).and_then(|selection| selection.induction.as_ref());
            let reasons = [
                ("scoring", language.scores.as_ref().err()),
                ("induction", induction.and_then(|it| it.as_ref().err())),
            ];
            left_out.extend(
                reasons
                    .into_iter()
                    .filter_map(|(step, reason)| Some(LeftOut::new(language.name, step, reason?))),
            );
        }
        for domain in &outputs.domains {
            for (language, selection) in languages.iter().zip(&domain.selections) {
                if let Err(reason) = &selection.training_set {
                    left_out.push(LeftOut::new(
                        language.name,
                        format!("imputing {}", domain.domain.name),
                        reason,
                    ));
                }
            }
        }
        Self { spec, languages, induction: outputs.induction, domains: outputs.domains, left_out }
    }

    pub fn get_name(&self, language: LanguageIndex) -> &'a str {
        self.languages[language.0].name
    }

    /// The linked seed tokens, and all of them.
    pub fn count_links(&self) -> (usize, usize) {
        let link_count = self.languages.iter().map(|language| language.link_count).sum();
        (link_count, self.languages.iter().map(|language| language.token_count).sum())
    }

    /// The languages whose glosses can judge the links.
    pub fn list_scored(&self) -> impl Iterator<Item = (&str, &Scores)> + Clone {
        self.languages
            .iter()
            .filter_map(|language| Some((language.name, language.scores.as_ref().ok()?)))
    }

    /// The baseline first.
    pub fn list_classifiers(&self) -> impl Iterator<Item = &str> {
        self.induction.iter().map(|row| row.classifier.as_str()).unique()
    }

    /// The cross-validated languages whose folds keep that unit whole.
    pub fn list_folded_by(&self, unit: FoldBy) -> Vec<&Induced<'a>> {
        self.list_induced_by(BASELINE).filter(|row| row.induction.folds.fold_by == unit).collect()
    }

    /// A row for each language.
    pub fn list_induced_by(&self, classifier: &str) -> impl Iterator<Item = &Induced<'a>> {
        self.induction.iter().filter(move |row| row.classifier == classifier)
    }
}

impl<'a> DomainFindings<'a> {
    pub fn new(domain: &'a Domain, selections: Vec<&'a DomainSelection>) -> Self {
        let find_learner = |(index, selection): (usize, &&'a DomainSelection)| {
            Some((LanguageIndex(index), selection.training_set.as_ref().ok()?))
        };
        let learners = selections.iter().enumerate().filter_map(find_learner).collect();
        Self { domain, selections, learners, blocks: Vec::new(), map: None }
    }

    pub fn count_tokens(&self) -> usize {
        self.selections.iter().map(|selection| selection.tokens.count).sum()
    }

    pub fn count_lemmas(&self) -> usize {
        self.learners.iter().map(|(_, training_set)| training_set.lemma_count).sum()
    }

    /// Each of the domain's words with its tokens in all corpora.
    pub fn count_by_word(&self) -> impl Iterator<Item = (&str, usize)> {
        let count = |index: usize| {
            self.selections.iter().map(|selection| selection.token_counts[index]).sum()
        };
        self.domain.words.iter().enumerate().map(move |(index, word)| (word.as_str(), count(index)))
    }
}

impl TokenBlock {
    pub fn count_tokens(&self) -> usize {
        self.parts.iter().map(|part| part.token_count).sum()
    }
}
