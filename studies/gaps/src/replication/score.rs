//! Step 5: score each source by its nearest target under CSLS, and the space by how well those
//! scores tell test words from gaps.

use itertools::Itertools;
use lacuna_learn::neighbours::Matches;
use lacuna_learn::ranks::auc;
use serde::{Deserialize, Serialize};

use crate::replication::split::Split;
use crate::replication::transform::Space;

#[derive(Clone, Serialize, Deserialize)]
pub struct ScoredSpace {
    /// The probability that a test word outscores a gap.
    pub auc: f64,
    pub csls: PrecisionAtOne,
    pub cosine: PrecisionAtOne,
    pub axes: Option<usize>,
    /// The scores of the test words, then of the gaps.
    pub held_out: Vec<f32>,
}

/// The fraction of words whose nearest target is their translation.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct PrecisionAtOne {
    pub train: f64,
    pub test: f64,
}

pub fn score_space(space: Space, split: &Split, gold: &[usize]) -> ScoredSpace {
    let Matches { csls, by_csls, by_cosine } = space.matches;
    let sources = split.test.iter().copied().chain(gold.len()..csls.len());
    let held_out = sources.map(|source| csls[source]).collect_vec();
    let scores = held_out.iter().copied().map(f64::from).collect_vec();
    let (test_words, gaps) = scores.split_at(split.test.len());
    let precision = |nearest: Vec<u32>| {
        let fraction = |words: &[usize]| {
            words.iter().filter(|&&word| nearest[word] as usize == gold[word]).count() as f64
                / words.len() as f64
        };
        PrecisionAtOne { train: fraction(&split.train), test: fraction(&split.test) }
    };
    ScoredSpace {
        auc: auc(gaps, test_words),
        csls: precision(by_csls),
        cosine: precision(by_cosine),
        axes: space.axes,
        held_out,
    }
}
