//! The appendix's extra training pairs, from outside the domain. They join the fit of step 4 and
//! are never scored.

use itertools::Itertools;
use lacuna_store::{Store, Stored};
use lacuna_study::Result;
use lacuna_study::model::ModelVersion;
use serde::{Deserialize, Serialize};

use super::acceptability::{Judge, is_acceptable};
use crate::indices::WordIndex;
use crate::lexicon::Both;

/// The extra words follow the domain's in each language's list.
#[derive(Default, Serialize, Deserialize)]
pub struct ExtraPairs {
    pub pairs: Vec<Both<WordIndex>>,
    /// The number of pairs that were dropped because a word of theirs is in the domain.
    pub overlapping_count: usize,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Judges {
    pub models: Vec<(String, ModelVersion)>,
    /// A question about each extra word, in one chunk for each task.
    pub questions: Both<Vec<Stored<Vec<String>>>>,
    pub answers: [String; 2],
}

/// For each judge and language, the log odds that each extra word is acceptable.
pub type Odds = Vec<Both<Vec<f32>>>;
/// The same, as the outputs of the tasks.
pub type OddsKeys = Vec<Both<Vec<Stored<Vec<f32>>>>>;

impl Judges {
    /// For each judge and language.
    pub fn create_tasks(&self) -> Vec<Both<Vec<Judge>>> {
        let create_for_model = |(_, model): &(String, ModelVersion)| {
            let create_task = |&questions| Judge {
                model: model.clone(),
                questions,
                answers: self.answers.clone(),
            };
            self.questions.each_ref().map(|chunks| chunks.iter().map(create_task).collect())
        };
        self.models.iter().map(create_for_model).collect()
    }
}

pub fn load_odds(keys: &OddsKeys, store: &Store) -> Result<Odds> {
    let mut chunks = store.get_many(keys.iter().flatten().flatten().copied())?.into_iter();
    let mut take_chunks = |keys: &Vec<_>| chunks.by_ref().take(keys.len()).concat();
    Ok(keys.iter().map(|judge| judge.each_ref().map(&mut take_chunks)).collect())
}

impl ExtraPairs {
    /// The pairs whose words every judge accepts.
    pub fn list_accepted(
        &self,
        odds: &Odds,
        domain_word_counts: Both<usize>,
    ) -> Vec<Both<WordIndex>> {
        let is_accepted = |pair: &Both<WordIndex>| {
            (odds.iter().cartesian_product(0..2)).all(|(odds, side)| {
                is_acceptable(odds[side][pair[side].0 - domain_word_counts[side]])
            })
        };
        self.pairs.iter().copied().filter(is_accepted).collect()
    }
}
