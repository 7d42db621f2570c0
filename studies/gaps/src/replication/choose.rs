//! Step 2: choose the words of each direction.

use itertools::Itertools;
use lacuna_learn::search::NEIGHBOURS;
use lacuna_store::Stored;
use lacuna_study::{Context, Result, Task};
use serde::{Deserialize, Serialize};

use super::extra_pairs::{ExtraPairs, OddsKeys, load_odds};
use crate::embedding::{Embedding, EmbeddingKeys};
use crate::indices::WordIndex;
use crate::lexicon::{Both, Lexicon};
use crate::settings::UnknownWords;

/// The words of one direction.
#[derive(Serialize, Deserialize)]
pub struct Direction {
    /// Which of the two languages is the source.
    pub side: usize,
    /// The non-gap words with exactly one translation, then the gaps, each in code-point order.
    pub sources: Vec<WordIndex>,
    /// The distinct translations of those sources.
    pub targets: Vec<WordIndex>,
    /// For each source that is not a gap, its translation's index in `targets`.
    pub gold: Vec<usize>,
    /// The extra training pairs, each as a source and a target.
    pub extra_pairs: Vec<(WordIndex, WordIndex)>,
}

impl Direction {
    pub fn is_gap(&self, source: usize) -> bool {
        source >= self.gold.len()
    }

    pub fn count_gaps(&self) -> usize {
        self.sources.len() - self.gold.len()
    }

    /// The source's and the target's.
    pub fn orient<'a, T>(&self, both: &'a Both<T>) -> (&'a T, &'a T) {
        (&both[self.side], &both[1 - self.side])
    }
}

#[derive(Debug, thiserror::Error)]
pub enum DirectionError {
    #[error("there is no known gap to score")]
    NoGaps,
    #[error(
        "only {0} target words are the sole translation of a word, and the neighbours and the split need {NEIGHBOURS}"
    )]
    TooFewWords(usize),
}

pub fn choose_words(lexicon: &Lexicon, side: usize) -> Result<Direction, DirectionError> {
    let gaps = &lexicon.languages[side].gaps;
    let translations =
        lexicon.pairs.iter().map(|pair| (pair[side], pair[1 - side])).into_group_map();
    let single =
        translations.into_iter().filter(|(source, all)| all.len() == 1 && !gaps.contains(source));
    let single = single.map(|(source, all)| (source, all[0])).sorted().collect_vec();
    let targets = single.iter().map(|&(_, target)| target).sorted().dedup().collect_vec();
    if gaps.is_empty() {
        return Err(DirectionError::NoGaps);
    }
    if targets.len() < NEIGHBOURS {
        return Err(DirectionError::TooFewWords(targets.len()));
    }
    Ok(Direction {
        side,
        sources: single.iter().map(|&(source, _)| source).chain(gaps.iter().copied()).collect(),
        gold: single
            .iter()
            .map(|(_, target)| targets.partition_point(|other| other < target))
            .collect(),
        targets,
        extra_pairs: lexicon.extra_pairs.iter().map(|pair| (pair[side], pair[1 - side])).collect(),
    })
}

/// Step 2 as a task, for one pair of languages.
#[derive(Serialize, Deserialize)]
pub struct ChooseWords {
    pub lexicon: Stored<Lexicon>,
    pub selected_embeddings: Vec<EmbeddingKeys>,
    pub unknown_words: UnknownWords,
    pub extra_pairs: Stored<ExtraPairs>,
    pub odds: OddsKeys,
}

#[derive(Default, Serialize, Deserialize)]
pub struct ChosenWords {
    pub directions: Vec<DirectionKey>,
    /// Why a source with known gaps has no direction.
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct DirectionKey {
    pub direction: Stored<Direction>,
    /// Of both languages, with the extra pairs' words.
    pub word_count: usize,
}

impl Task for ChooseWords {
    const NAME: &'static str = "gaps.choose";
    const VERSION: u32 = 1;
    const IS_MANIFEST: bool = true;
    type Output = ChosenWords;

    fn run(&self, context: &Context) -> Result<ChosenWords> {
        let store = context.store;
        let mut lexicon = store.get(self.lexicon)?;
        let domain_word_counts =
            lexicon.languages.each_ref().map(|language| language.domain_word_count);
        lexicon.extra_pairs = store
            .get(self.extra_pairs)?
            .list_accepted(&load_odds(&self.odds, store)?, domain_word_counts);
        let sides = lexicon.list_sides_with_gaps().collect_vec();
        let embeddings = Embedding::load_all(self.selected_embeddings.iter(), store)?;
        let lexicon = lexicon.remove_unknown_words(
            embeddings.iter().map(|embedding| &embedding.unknown),
            self.unknown_words,
        );
        let mut chosen = ChosenWords::default();
        for side in sides {
            match choose_words(&lexicon, side) {
                Ok(words) => chosen.directions.push(DirectionKey {
                    direction: store.add(&words)?,
                    word_count: words.sources.len()
                        + words.targets.len()
                        + 2 * words.extra_pairs.len(),
                }),
                Err(reason) => {
                    let code = &lexicon.languages[side].code;
                    chosen
                        .notes
                        .push(format!("there is no replication from `{code}`, since {reason}."));
                }
            }
        }
        Ok(chosen)
    }
}
