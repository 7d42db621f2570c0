//! Step 6: tell gaps from other words by their median held-out scores, each by a fit that has not seen it.

use itertools::Itertools;
use lacuna_learn::auc::{Observation, ScoreOrigin};
use lacuna_learn::folds;
use lacuna_learn::logistic::{Prediction, Weighting, cross_validate};
use lacuna_learn::ranks::median;
use lacuna_store::{Store, Stored};
use lacuna_study::{Context, Result, Task};
use ndarray::{Array2, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use crate::replication::choose::Direction;
use crate::replication::spaces::{READ_AHEAD_SHARDS, Shard};
use crate::replication::split::Split;
use crate::replication::transform::Transform;
use crate::statistic::{Reason, Statistic, check_class_sizes};

pub const STRENGTHS: [f64; 8] = [0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0];
pub const HEADLINE_STRENGTH: f64 = 0.1;
pub const FLAG_THRESHOLD: f64 = 0.5;

/// Which transforms predict, by the size of the PCA that each half takes.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Predictors {
    pub unaligned: usize,
    /// `None` if only the unaligned transforms are used.
    pub aligned: Option<usize>,
}

impl Predictors {
    pub fn name(self) -> &'static str {
        if self.aligned.is_some() { "all" } else { "unaligned" }
    }

    fn uses(self, transform: Transform) -> bool {
        let size = if transform.aligned { self.aligned } else { Some(self.unaligned) };
        size.is_some() && (transform.pca.is_none() || transform.pca == size)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Classify {
    pub direction: Stored<Direction>,
    /// For each embedding, its shards in the order of their seeds.
    pub spaces: Vec<Vec<Stored<Shard>>>,
    pub seeds: u32,
    pub pca: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
pub struct Classification {
    /// The sources that some seed held out, and the gaps. No other word has predictors.
    pub words: Vec<usize>,
    /// Both sets of predictors at the largest PCA size, each at every strength.
    pub classifiers: Vec<Classifier>,
    /// Every mix of PCA sizes at the headline's strength, if there are several sizes.
    pub pca_sweep: Vec<Classifier>,
}

#[derive(Serialize, Deserialize)]
pub struct Classifier {
    pub predictors: Predictors,
    pub strength: f64,
    /// The probabilities of the words that are not gaps, in the order of `words`. A word has none,
    /// and is never flagged, if its fit kept no predictor.
    pub others: Vec<Option<f64>>,
    /// Of the gaps, which come after them.
    pub gaps: Vec<Option<f64>>,
    pub auc: Statistic,
}

fn count_at_least(probabilities: &[Option<f64>], threshold: f64) -> usize {
    probabilities.iter().flatten().filter(|&&probability| probability >= threshold).count()
}

impl Classifier {
    /// One classifier for each of `strengths`. The last `gap_count` rows of `medians` are the gaps.
    pub fn fit_all(
        medians: ArrayView2<f64>,
        gap_count: usize,
        predictors: Predictors,
        strengths: &[f64],
    ) -> Vec<Self> {
        let other_count = medians.nrows() - gap_count;
        let is_gap = (0..medians.nrows()).map(|row| row >= other_count).collect_vec();
        let folds = folds::for_labels(&is_gap);
        let predictions = cross_validate(medians, &is_gap, &folds, strengths, Weighting::Balanced);
        let build_classifier = |(&strength, predictions): (&f64, Vec<Option<Prediction>>)| {
            let mut others =
                predictions.into_iter().map(|it| it.map(Prediction::get_probability)).collect_vec();
            // With balanced classes, a fit without predictors gives every word 0.5.
            let observations = others.iter().zip(&is_gap).map(|(probability, &is_positive)| {
                Observation { score: probability.unwrap_or(0.5), is_positive, weight: 1.0 }
            });
            let auc = if others.iter().all(Option::is_none) {
                Statistic::Unavailable(Reason::NoPredictor)
            } else {
                Statistic::from_auc(&observations.collect_vec(), ScoreOrigin::CrossValidated)
            };
            let gaps = others.split_off(other_count);
            Self { predictors, strength, others, gaps, auc }
        };
        strengths.iter().zip(predictions).map(build_classifier).collect()
    }

    /// Whether the words' probabilities are shown.
    pub fn check_probabilities(&self) -> Result<(), Reason> {
        if let Statistic::Unavailable(reason) = self.auc {
            return Err(reason);
        }
        check_class_sizes(self.others.iter().map(|_| false).chain(self.gaps.iter().map(|_| true)))
    }

    /// What it retrieves at `FLAG_THRESHOLD`, for the terminal and the report.
    pub fn describe_retrieval(&self) -> String {
        match self.count_flagged(FLAG_THRESHOLD) {
            0 => "nothing retrieved".to_owned(),
            flagged_count => format!(
                "{} of {} gaps among {flagged_count} words flagged",
                self.count_retrieved(FLAG_THRESHOLD),
                self.gaps.len()
            ),
        }
    }

    /// The gaps that are flagged.
    pub fn count_retrieved(&self, threshold: f64) -> usize {
        count_at_least(&self.gaps, threshold)
    }

    /// All the words that are flagged.
    pub fn count_flagged(&self, threshold: f64) -> usize {
        self.count_retrieved(threshold) + count_at_least(&self.others, threshold)
    }

    /// `None` if no word is flagged.
    pub fn compute_precision(&self, threshold: f64) -> Option<f64> {
        let flagged = self.count_flagged(threshold);
        (flagged > 0).then(|| self.count_retrieved(threshold) as f64 / flagged as f64)
    }

    pub fn compute_recall(&self, threshold: f64) -> f64 {
        self.count_retrieved(threshold) as f64 / self.gaps.len() as f64
    }
}

/// Those at which precision and recall are given.
pub fn list_thresholds() -> impl Iterator<Item = f64> + Clone {
    (1..20).map(|step| f64::from(step) / 20.0)
}

impl Task for Classify {
    const NAME: &'static str = "gaps.classify";
    const VERSION: u32 = 2;
    /// `None` if there is only one gap, which cannot be both learned from and left out.
    type Output = Option<Classification>;

    fn run(&self, context: &Context) -> Result<Self::Output> {
        let direction = context.store.get(self.direction)?;
        if direction.count_gaps() < 2 {
            return Ok(None);
        }
        let (words, medians) = self.compute_median_scores(&direction, context.store)?;
        let transforms = Transform::all(&self.pca);
        let fit = |predictors: Predictors, strengths: &[f64]| {
            let columns = (0..medians.ncols())
                .filter(|column| predictors.uses(transforms[column % transforms.len()]));
            let medians = medians.select(Axis(1), &columns.collect_vec());
            Classifier::fit_all(medians.view(), direction.count_gaps(), predictors, strengths)
        };

        let largest = *self.pca.last().expect("there is a size");
        let mut classifiers = Vec::new();
        for (aligned, done) in [(None, 0.3), (Some(largest), 0.9)] {
            classifiers.extend(fit(Predictors { unaligned: largest, aligned }, &STRENGTHS));
            (context.progress)(done);
        }
        let sizes = if self.pca.len() > 1 { &self.pca[..] } else { &[] };
        let mixes = sizes
            .iter()
            .copied()
            .cartesian_product([None].into_iter().chain(sizes.iter().copied().map(Some)));
        let pca_sweep = mixes.flat_map(|(unaligned, aligned)| {
            fit(Predictors { unaligned, aligned }, &[HEADLINE_STRENGTH])
        });
        Ok(Some(Classification { classifiers, pca_sweep: pca_sweep.collect(), words }))
    }
}

impl Classify {
    /// The words that have predictors, and for each a column for every embedding and transform:
    /// its median score over the seeds that held it out.
    fn compute_median_scores(
        &self,
        direction: &Direction,
        store: &Store,
    ) -> Result<(Vec<usize>, Array2<f64>)> {
        let gaps = direction.gold.len()..direction.sources.len();
        let mut appearances = vec![Vec::new(); gaps.end];
        for seed in 0..self.seeds {
            let held_out = Split::new(gaps.start, seed).test.into_iter().chain(gaps.clone());
            held_out
                .enumerate()
                .for_each(|(position, word)| appearances[word].push((seed as usize, position)));
        }
        let words = (0..gaps.end).filter(|&word| !appearances[word].is_empty()).collect_vec();

        let transforms = Transform::all(&self.pca).len();
        let mut medians = Array2::zeros((words.len(), self.spaces.len() * transforms));
        let mut outputs = store.stream(self.spaces.iter().flatten().copied(), READ_AHEAD_SHARDS);
        for (shards, mut columns) in
            self.spaces.iter().zip(medians.axis_chunks_iter_mut(Axis(1), transforms))
        {
            let seeds: Shard = outputs.by_ref().take(shards.len()).flatten_ok().try_collect()?;
            for ((row, transform), cell) in columns.indexed_iter_mut() {
                let scores = appearances[words[row]]
                    .iter()
                    .map(|&(seed, index)| seeds[seed][transform].held_out[index].into());
                *cell = median(scores).expect("the word was held out");
            }
        }
        Ok((words, medians))
    }
}
