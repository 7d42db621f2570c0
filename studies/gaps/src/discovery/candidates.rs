//! Discovery's score, which reads no label. Each embedding gives a word a figure that is standardised
//! over its list, and the score is their mean.

use itertools::Itertools;
use lacuna_learn::stats::standardised;
use rayon::prelude::*;

use crate::discovery::search::{Neighbour, Ranked};
use crate::discovery::spelling::Letters;
use crate::indices::WordIndex;
use crate::lexicon::Both;
use crate::settings::Score;

/// The neighbours that a reviewer is shown.
const SHOWN_NEIGHBOUR_COUNT: usize = 5;
/// Of each of the three corrections to the cosine. One round figure for all did better on new lists
/// than weights that were fitted.
const CORRECTION_WEIGHT: f64 = 0.25;

pub struct Candidate {
    /// Of the source list.
    pub word: WordIndex,
    /// `None` if no selected model can spell the word.
    pub evidence: Option<Evidence>,
    /// Of the target list.
    pub nearest: Vec<WordIndex>,
}

#[derive(Clone, Copy)]
pub struct Evidence {
    /// High for a likely gap.
    pub score: f64,
    pub cosine: f64,
    pub density: f64,
}

/// What one embedding makes of the source list.
pub struct EmbeddingRanking<'a> {
    /// The words that it can spell.
    pub ranked: &'a [Ranked],
    /// For each word of the list. Ready vectors have none.
    pub tokens: Option<&'a [usize]>,
    /// Whether it counts only for the words that no other embedding can spell.
    pub is_fallback: bool,
}

impl EmbeddingRanking<'_> {
    /// `letters` has the source's words and the target's.
    fn compute_evidence(&self, score: Score, letters: Both<&[Letters]>) -> Vec<Evidence> {
        let standardise_over_list = |get_value: &(dyn Fn(&Ranked) -> f64 + Sync)| {
            standardised(self.ranked.par_iter().map(get_value).collect())
        };
        let scores = match score {
            Score::Plain => standardise_over_list(&|it| -f64::from(it.csls)),
            Score::Adjusted => {
                let distances = standardise_over_list(&|it| -compute_best_match(it, letters));
                // Rare words have more tokens, and are more often gaps.
                let rarities = standardise_over_list(&|it| {
                    self.tokens.map_or(0.0, |tokens| tokens[it.word] as f64)
                });
                distances
                    .into_iter()
                    .zip(rarities)
                    .map(|(distance, rarity)| distance + CORRECTION_WEIGHT * rarity)
                    .collect()
            }
        };
        let (cosines, densities) = (
            standardise_over_list(&|it| it.cosine.into()),
            standardise_over_list(&|it| it.density.into()),
        );
        itertools::izip!(scores, cosines, densities)
            .map(|(score, cosine, density)| Evidence { score, cosine, density })
            .collect()
    }
}

/// A neighbour counts for less if it is near everything, and for more if it may be a cognate. Unlike
/// CSLS, this does not discount the word's own neighbourhood: a gap's is sparse, and that is evidence.
fn compute_best_match(ranked: &Ranked, [sources, targets]: Both<&[Letters]>) -> f64 {
    let adjusted = |near: &Neighbour| {
        f64::from(near.cosine)
            + CORRECTION_WEIGHT
                * (sources[ranked.word].compute_similarity(&targets[near.word])
                    - f64::from(near.density))
    };
    ranked.nearest.iter().map(adjusted).fold(f64::NEG_INFINITY, f64::max)
}

/// Every word of the source list, the likeliest gap first.
pub fn rank_candidates(
    readings: &[EmbeddingRanking],
    score: Score,
    letters: Both<&[Letters]>,
) -> Vec<Candidate> {
    let mut found = vec![Vec::new(); letters[0].len()];
    for reading in readings {
        for (ranked, evidence) in
            reading.ranked.iter().zip(reading.compute_evidence(score, letters))
        {
            found[ranked.word].push((reading.is_fallback, (evidence, &ranked.nearest)));
        }
    }
    let candidate = |(word, found): (usize, Vec<(bool, _)>)| {
        let counted = found.into_iter().min_set_by_key(|&(is_fallback, _)| is_fallback);
        let (evidence, neighbours): (Vec<Evidence>, Vec<_>) =
            counted.into_iter().map(|(_, found)| found).unzip();
        let mean = |get_value: fn(&Evidence) -> f64| {
            evidence.iter().map(get_value).sum::<f64>() / evidence.len() as f64
        };
        Candidate {
            word: WordIndex(word),
            evidence: (!evidence.is_empty()).then(|| Evidence {
                score: mean(|it| it.score),
                cosine: mean(|it| it.cosine),
                density: mean(|it| it.density),
            }),
            nearest: merge_neighbours(&neighbours),
        }
    };
    let order = |candidate: &Candidate| {
        candidate.evidence.map_or(f64::NEG_INFINITY, |evidence| evidence.score)
    };
    let mut candidates: Vec<_> = found.into_par_iter().enumerate().map(candidate).collect();
    candidates.sort_by(|a, b| order(b).total_cmp(&order(a)));
    candidates
}

/// A neighbour counts for more the higher it stands, and the more embeddings have it. Every rank
/// from 1 to 10 divides 2520, so ties are exact.
fn merge_neighbours(by_embedding: &[&Vec<Neighbour>]) -> Vec<WordIndex> {
    let votes = by_embedding
        .iter()
        .flat_map(|nearest| nearest.iter().zip(1..).map(|(near, rank)| (near.word, 2520 / rank)));
    let votes = votes
        .sorted_unstable()
        .coalesce(|a, b| if a.0 == b.0 { Ok((a.0, a.1 + b.1)) } else { Err((a, b)) });
    votes
        .sorted_by_key(|&(_, votes): &(WordIndex, i32)| -votes)
        .map(|(word, _)| word)
        .take(SHOWN_NEIGHBOUR_COUNT)
        .collect()
}
