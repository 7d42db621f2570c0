//! Everything that the tables and the summary are made from.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::discovery::findings::Discovery;
use crate::discovery::language_verdict::LanguageTests;
use crate::embedding::Embedding;
use crate::input::review::Review;
use crate::lexicon::{Language, Lexicon};
use crate::replication::extra_pairs::{ExtraPairs, Odds};
use crate::replication::select::Selection;
use crate::replication::summarise::Replication;
use crate::spec::Spec;

pub struct Findings<'a> {
    pub spec: &'a Spec,
    pub review: Review,
    pub extra_pairs: ExtraPairs,
    pub odds: Odds,
    pub pairs: Vec<PairFindings<'a>>,
}

pub struct PairFindings<'a> {
    pub lexicon: &'a Lexicon,
    pub embeddings: Vec<Embedding>,
    pub selection: Vec<Selection>,
    pub language_tests: LanguageTests,
    pub discoveries: Vec<Discovery<'a>>,
    pub replications: Vec<Replication<'a>>,
    /// Why a source with known gaps has no replication.
    pub unreplicated: Vec<String>,
}

impl PairFindings<'_> {
    pub fn list_selected_rows(&self) -> impl Iterator<Item = &Selection> {
        self.selection.iter().filter(|row| row.selected)
    }

    /// The best first.
    pub fn list_selected_embeddings(&self) -> impl Iterator<Item = &Embedding> {
        self.list_selected_rows().map(|row| &self.embeddings[row.embedding])
    }

    pub fn describe_language_tests(&self) -> String {
        self.language_tests.describe(self.lexicon)
    }

    /// What the embeddings were selected by.
    pub fn get_criterion(&self) -> &'static str {
        match self.selection[0].contrast {
            Some(_) => "Cohen's d",
            None => "the rate of mutual nearest neighbours",
        }
    }
}

impl<'a> Findings<'a> {
    /// Each language once, in the order of the pairs.
    pub fn list_languages(&self) -> impl Iterator<Item = &'a Language> {
        self.pairs
            .iter()
            .flat_map(|pair| &pair.lexicon.languages)
            .unique_by(|language| language.index)
    }

    pub fn list_replications(&self) -> impl Iterator<Item = &Replication<'a>> {
        self.pairs.iter().flat_map(|pair| &pair.replications)
    }

    pub fn list_discoveries(&self) -> impl Iterator<Item = &Discovery<'a>> {
        self.pairs.iter().flat_map(|pair| &pair.discoveries)
    }

    /// One for each pair of languages whose ranking is meaningless. They precede all other output.
    pub fn get_warnings(&self) -> Vec<String> {
        let failed_pairs = self.pairs.iter().filter(|pair| !pair.language_tests.is_passed());
        failed_pairs.map(PairFindings::describe_language_tests).collect()
    }

    pub fn has_intervals(&self) -> bool {
        let classifications = self.list_replications().flat_map(|it| &it.classification);
        self.list_discoveries().any(|it| it.assessment.has_intervals())
            || classifications
                .flat_map(|it| &it.classifiers)
                .any(|it| it.auc.get_estimate().is_some())
    }

    /// Each model's name, a language's code, and a word of it that the model cannot spell.
    pub fn list_unknown_words(&self) -> BTreeSet<(&str, &str, &str)> {
        let lists = self.pairs.iter().flat_map(|pair| {
            pair.embeddings.iter().flat_map(|it| {
                pair.lexicon.languages.iter().zip(&it.unknown).map(move |list| (it, list))
            })
        });
        lists
            .flat_map(|(it, (language, words))| {
                words
                    .iter()
                    .map(|&word| (&it.model[..], &language.code[..], &language.words[word][..]))
            })
            .collect()
    }
}
