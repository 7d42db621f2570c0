//! What discovery found in one direction: the ranking, with all that is known of its words.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;
use lacuna_formats::review::Verdict;

use crate::discovery::assessment::{AssessedWord, Assessment};
use crate::discovery::candidates::{self, Candidate, EmbeddingRanking};
use crate::discovery::review::ReviewRows;
use crate::discovery::search::Ranking;
use crate::discovery::spelling::{Letters, is_compound, is_phrase};
use crate::discovery::validate::Features;
use crate::embedding::Embedding;
use crate::indices::WordIndex;
use crate::input::review::Review;
use crate::lexicon::{Both, Language, Lexicon};
use crate::spec::Spec;

/// A source list this many times as long as its target's has many words that the target's merely lacks.
const MAX_LENGTH_RATIO: f64 = 1.25;

pub struct Discovery<'a> {
    pub source: &'a Language,
    pub target: &'a Language,
    pub translated: BTreeSet<WordIndex>,
    pub verdicts: BTreeMap<WordIndex, Verdict>,
    /// Whether each word is a gap, by its verdict or else by the lists.
    pub labels: Vec<Option<bool>>,
    pub candidates: Vec<Candidate>,
    pub review_rows: ReviewRows,
    /// Of the source's words and of the target's.
    letters: Both<Arc<[Letters]>>,
    pub assessment: Assessment,
    /// Whether the models know both languages, without which the ranking is meaningless.
    pub is_meaningful: bool,
}

impl<'a> Discovery<'a> {
    /// One for each of the pair's languages that is a source.
    /// `rankings` has one for each embedding in `used`.
    pub fn create_all(
        lexicon: &'a Lexicon,
        used: &[&Embedding],
        rankings: &[Ranking],
        review: &Review,
        is_meaningful: bool,
        spec: &Spec,
    ) -> Vec<Self> {
        let is_fallback = |embedding: &Embedding| spec.scoring.fallbacks.contains(&embedding.model);
        let leading = used.iter().min_set_by_key(|embedding| is_fallback(embedding));
        let tokenizers = leading
            .iter()
            .unique_by(|it| &it.model)
            .filter_map(|it| it.tokens.as_ref())
            .collect_vec();
        let letters: Both<Arc<[_]>> = lexicon.languages.each_ref().map(|it| {
            it.words[..it.domain_word_count].iter().map(|word| Letters::new(word)).collect()
        });
        let discover = |side: usize| {
            let (source, target) = (&lexicon.languages[side], &lexicon.languages[1 - side]);
            let readings = used.iter().zip(rankings).map(|(embedding, ranking)| EmbeddingRanking {
                ranked: &ranking.words[side],
                tokens: embedding.tokens.as_ref().map(|tokens| &tokens[side][..]),
                is_fallback: is_fallback(embedding),
            });
            let letters = [side, 1 - side].map(|side| letters[side].clone());
            let candidates = candidates::rank_candidates(
                &readings.collect_vec(),
                spec.settings.score,
                [&letters[0], &letters[1]],
            );
            let verdicts = review.get_verdicts(source, target);
            let list_labels = lexicon.list_labels(side);
            let mut labels = list_labels.clone();
            for (&word, verdict) in verdicts.iter().filter(|(_, it)| **it != Verdict::Unsure) {
                labels[word] = verdict.is_gap();
            }
            let describe_word = |candidate: &Candidate| {
                let word = candidate.word;
                let token_counts = tokenizers.iter().map(|counts| counts[side][word] as f64);
                let features = Features {
                    evidence: candidate.evidence?,
                    character_count: source.words[word].chars().count(),
                    token_count: token_counts.sum1(),
                    frequency: source.frequencies[word],
                };
                let verdict = verdicts.get(&word).copied();
                let assessed =
                    AssessedWord { list_index: word, list_label: list_labels[word], verdict };
                Some((source.words[word].as_str(), assessed, features))
            };
            let (spellings, words, features): (Vec<_>, Vec<_>, Vec<_>) =
                candidates.iter().map_while(describe_word).multiunzip();
            let review_rows = ReviewRows::new(&spellings, spec.settings.review_top);
            Self {
                assessment: Assessment::new(&words, &features, &review_rows),
                is_meaningful,
                review_rows,
                translated: lexicon.list_translated(side),
                source,
                target,
                verdicts,
                labels,
                letters,
                candidates,
            }
        };
        (0..2).filter(|&side| lexicon.languages[side].is_source).map(discover).collect()
    }

    pub fn list_nearest(&self, candidate: &Candidate) -> impl Iterator<Item = &'a str> {
        candidate.nearest.iter().map(|&near| self.target.words[near].as_str())
    }

    pub fn list_similar_spellings(&self, candidate: &Candidate) -> impl Iterator<Item = &'a str> {
        let [sources, targets] = &self.letters;
        let alike = candidate
            .nearest
            .iter()
            .filter(|&&near| sources[candidate.word].is_similar(&targets[near]));
        alike.map(|&near| self.target.words[near].as_str())
    }

    pub fn list_phrases(&self, candidate: &Candidate) -> impl Iterator<Item = &'a str> {
        self.list_nearest(candidate).filter(|near| is_phrase(near))
    }

    pub fn is_gap_and_translated(&self, word: WordIndex) -> bool {
        self.labels[word] == Some(true) && self.translated.contains(&word)
    }

    /// The label that someone gave, and not one that only follows from a translation.
    pub fn get_explicit_label(&self, word: WordIndex) -> Option<bool> {
        let is_cleared = self.source.cleared.contains(&word)
            || self.verdicts.get(&word) == Some(&Verdict::NotAGap);
        self.labels[word].filter(|&is_gap| is_gap || is_cleared)
    }

    /// The workbook's rows. Words that were judged and are no longer asked about come last, so that
    /// it can replace the previous workbook.
    pub fn list_reviewed(&self) -> impl Iterator<Item = &Candidate> {
        let judged = self.candidates.iter().positions(|it| self.verdicts.contains_key(&it.word));
        self.review_rows.rows().chain(judged).unique().map(|index| &self.candidates[index])
    }

    /// What a reviewer should look out for.
    pub fn get_note(&self, candidate: &Candidate) -> String {
        let word = candidate.word;
        let cautions = [
            (!self.is_meaningful, "the ranking is meaningless"),
            (candidate.evidence.is_none(), "no model can spell it"),
            (is_compound(&self.source.words[word]), "a compound or phrase"),
            (self.is_gap_and_translated(word), "translated, perhaps in another sense"),
        ];
        let alike = self
            .list_similar_spellings(candidate)
            .next()
            .map(|near| format!("spelled like {near}"));
        let cautions = cautions.into_iter().filter_map(|(holds, caution)| holds.then_some(caution));
        cautions.chain(alike.as_deref()).join("; ")
    }

    /// `index` is an index in `candidates`.
    pub fn get_probability(&self, index: usize) -> Option<f64> {
        self.assessment.get_probabilities()?.get(index).copied()
    }

    pub fn describe_imbalance(&self) -> Option<String> {
        (self.source.domain_word_count as f64 > MAX_LENGTH_RATIO * self.target.domain_word_count as f64).then(|| {
            format!("The lists are lopsided. A word whose translation is only missing from the {} list also looks like a gap.", self.target.code)
        })
    }
}
