//! Whether an embedding knows both languages of a pair. If none does, the ranking is meaningless.
//!
//! Loans, names and word length make an unknown language significantly better than chance, so each
//! test also requires an effect size. Words that both lists spell the same are no evidence, and are
//! left out. docs/accuracy.md has the languages that fixed the thresholds.

use std::collections::HashSet;

use itertools::Itertools;
use lacuna_embed::Compute;
use lacuna_learn::counts::{compute_binomial_tail, proportion};
use lacuna_learn::linalg::take_rows;
use lacuna_learn::overlap::{Overlap, measure_overlap};
use lacuna_learn::search::NEIGHBOURS;
use lacuna_store::{Store, Stored};
use lacuna_study::{Context, ResourceRequirements, Result, Task};
use serde::{Deserialize, Serialize};

use crate::discovery::search::{Lists, LoadedLists, Ranking};
use crate::indices::WordIndex;
use crate::lexicon::{Both, Lexicon};

pub const SIGNIFICANCE_LEVEL: f64 = 0.001;
/// The required fraction of the distance from chance to finding every translation.
pub const MIN_RETRIEVAL_EFFECT: f64 = 0.2;
/// The required fraction of the distance from the rotated cosine to the cosine within a language.
pub const MIN_OVERLAP_EFFECT: f64 = 0.95;
/// In a narrow domain, synonyms within a language are nearer than translations. This smaller fraction
/// suffices if the cosine also covers `NARROW_DOMAIN_CLOSENESS` of the distance from the rotated one to 1.
pub const NARROW_DOMAIN_EFFECT: f64 = 0.8;
pub const NARROW_DOMAIN_CLOSENESS: f64 = 0.55;
/// One neighbour is searched for each so many words of the list, so that chance is about constant.
const WORDS_PER_NEIGHBOUR: usize = 50;
/// With fewer translated words, the retrieval test never decides.
const MIN_TRANSLATED_COUNT: usize = 10;
/// With this many it always does. In between, it does if its 95% interval excludes the threshold.
const DECISIVE_TRANSLATED_COUNT: usize = 100;

#[derive(Serialize, Deserialize)]
pub struct TestLanguages {
    lists: Lists,
    ranking: Stored<Ranking>,
    inputs: Stored<TestInputs>,
}

#[derive(Serialize, Deserialize)]
pub struct TestInputs {
    /// The translations whose two words are spelled differently.
    pairs: Vec<Both<WordIndex>>,
    /// For each language, the sorted indices of the words that the other list also has.
    shared_words: Both<Vec<WordIndex>>,
}

impl TestInputs {
    pub fn new(lexicon: &Lexicon) -> Self {
        let spellings = lexicon.languages.each_ref().map(|language| {
            language.words[..language.domain_word_count]
                .iter()
                .map(|word| word.to_lowercase())
                .collect_vec()
        });
        let shared_words = [0, 1].map(|side| {
            let others: HashSet<_> = spellings[1 - side].iter().collect();
            spellings[side].iter().positions(|word| others.contains(word)).map(WordIndex).collect()
        });
        let pairs = (lexicon.pairs.iter().copied())
            .filter(|&[first, second]| spellings[0][first] != spellings[1][second]);
        Self { pairs: pairs.collect(), shared_words }
    }
}

/// How many words of the shorter list have a translation among their nearest neighbours.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Retrieval {
    pub word_count: usize,
    pub found_count: usize,
    pub neighbour_count: usize,
    /// The expected rate if the words' neighbours were permuted among them.
    pub chance_rate: f64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct TestResult {
    /// `None` without translations.
    pub retrieval: Option<Retrieval>,
    pub overlap: Overlap,
}

/// One test's statistic, beside its value under the null hypothesis and the least that passes.
#[derive(Clone, Copy)]
pub struct Outcome {
    pub observed: f64,
    pub chance: f64,
    pub required: f64,
    pub p: f64,
}

impl Outcome {
    pub fn is_passed(self) -> bool {
        self.observed >= self.required && self.p < SIGNIFICANCE_LEVEL
    }
}

impl Retrieval {
    pub fn get_outcome(self) -> Outcome {
        Outcome {
            observed: self.found_count as f64 / self.word_count as f64,
            chance: self.chance_rate,
            required: self.chance_rate + MIN_RETRIEVAL_EFFECT * (1.0 - self.chance_rate),
            p: compute_binomial_tail(self.found_count, self.word_count, self.chance_rate),
        }
    }

    fn is_decisive(self) -> bool {
        let rate = proportion(self.found_count, self.word_count);
        match self.word_count {
            ..MIN_TRANSLATED_COUNT => false,
            DECISIVE_TRANSLATED_COUNT.. => true,
            _ => !(rate.low..=rate.high).contains(&self.get_outcome().required),
        }
    }
}

impl TestResult {
    pub fn get_decisive_retrieval(self) -> Option<Retrieval> {
        self.retrieval.filter(|retrieval| retrieval.is_decisive())
    }

    pub fn get_overlap_outcome(self) -> Outcome {
        let Overlap { between, rotated, within, p } = self.overlap;
        let distance = (within - rotated).max(0.0);
        let closeness = NARROW_DOMAIN_CLOSENESS * (1.0 - rotated);
        let required = rotated
            + closeness.clamp(NARROW_DOMAIN_EFFECT * distance, MIN_OVERLAP_EFFECT * distance);
        Outcome { observed: between, chance: rotated, required, p }
    }

    /// The outcome of the test that decides.
    pub fn get_outcome(self) -> Outcome {
        self.get_decisive_retrieval().map_or(self.get_overlap_outcome(), Retrieval::get_outcome)
    }
}

impl TestLanguages {
    pub fn new(lists: &Lists, ranking: Stored<Ranking>, inputs: Stored<TestInputs>) -> Self {
        let lists = Lists { compute: Compute::Cpu, ..lists.clone() };
        Self { lists, ranking, inputs }
    }

    fn measure_overlap(&self, inputs: &TestInputs, store: &Store) -> Result<Overlap> {
        let LoadedLists { words, mut vectors } = self.lists.load(store)?;
        let unshared_rows = [0, 1].map(|side| {
            let is_unshared = |word| inputs.shared_words[side].binary_search(word).is_err();
            words[side].iter().positions(is_unshared).collect_vec()
        });
        // Two lists of one language may have too few other words.
        if unshared_rows.iter().all(|rows| rows.len() >= NEIGHBOURS) {
            for (vectors, rows) in vectors.iter_mut().zip(&unshared_rows) {
                *vectors = take_rows(vectors.view(), rows);
            }
        }
        Ok(measure_overlap(vectors[0].view(), vectors[1].view()))
    }
}

impl Task for TestLanguages {
    const NAME: &'static str = "gaps.languages";
    const VERSION: u32 = 1;
    type Output = TestResult;

    fn run(&self, context: &Context) -> Result<TestResult> {
        let inputs = context.store.get(self.inputs)?;
        let retrieval = match inputs.pairs[..] {
            [] => None,
            _ => measure_retrieval(&context.store.get(self.ranking)?, &inputs.pairs),
        };
        Ok(TestResult { retrieval, overlap: self.measure_overlap(&inputs, context.store)? })
    }

    fn get_requirements(&self) -> ResourceRequirements {
        self.lists.get_requirements()
    }
}

fn measure_retrieval(ranking: &Ranking, pairs: &[Both<WordIndex>]) -> Option<Retrieval> {
    let side = usize::from(ranking.words[1].len() < ranking.words[0].len());
    let targets: HashSet<_> = ranking.words[1 - side].iter().map(|it| it.word).collect();
    let neighbour_count = targets.len().div_ceil(WORDS_PER_NEIGHBOUR).min(NEIGHBOURS);
    let translations = (pairs.iter().map(|pair| (pair[side], pair[1 - side])))
        .filter(|(_, target)| targets.contains(target))
        .into_group_map();
    let words = (ranking.words[side].iter())
        .filter_map(|it| Some((&it.nearest[..neighbour_count], translations.get(&it.word)?)))
        .collect_vec();
    let word_count = words.len();

    let neighbour_frequencies =
        words.iter().flat_map(|(nearest, _)| *nearest).counts_by(|it| it.word);
    let mut found_count = 0;
    let mut expected_count = 0.0;
    for (nearest, translations) in words {
        found_count += usize::from(nearest.iter().any(|it| translations.contains(&it.word)));
        // The union bound: a neighbour list with two of the translations counts twice.
        let match_count: usize =
            translations.iter().filter_map(|word| neighbour_frequencies.get(word)).sum();
        expected_count += match_count.min(word_count) as f64 / word_count as f64;
    }
    let chance_rate = expected_count / word_count as f64;
    (word_count > 0).then_some(Retrieval { word_count, found_count, neighbour_count, chance_rate })
}
