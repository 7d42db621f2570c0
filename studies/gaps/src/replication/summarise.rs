//! Step 7: summarise the spaces of each direction.

use itertools::Itertools;
use lacuna_learn::ranks::{median, spearman};

use crate::lexicon::Language;
use crate::replication::choose::Direction;
use crate::replication::classify::{Classification, Classifier, HEADLINE_STRENGTH};
use crate::replication::score::ScoredSpace;
use crate::replication::spaces::Shard;
use crate::replication::transform::Transform;

/// What replication found in one direction.
pub struct Replication<'a> {
    pub source: &'a Language,
    pub target: &'a Language,
    pub words: Direction,
    pub configurations: Vec<Configuration>,
    pub classification: Option<Classification>,
}

/// An embedding with a transform.
pub struct Configuration {
    pub embedding: String,
    pub transform: Transform,
    /// One for each seed, without the held-out scores, which only the classifiers read.
    pub spaces: Vec<ScoredSpace>,
}

impl Configuration {
    pub fn create_all(embedding: &str, seeds: Shard, pca: &[usize]) -> Vec<Self> {
        let empty =
            |transform| Self { embedding: embedding.to_owned(), transform, spaces: Vec::new() };
        let mut configurations = Transform::all(pca).into_iter().map(empty).collect_vec();
        for spaces in seeds {
            configurations.iter_mut().zip(spaces).for_each(|(configuration, space)| {
                configuration.spaces.push(ScoredSpace { held_out: Vec::new(), ..space })
            });
        }
        configurations
    }

    pub fn compute_median(&self, figure: impl Fn(&ScoredSpace) -> f64) -> f64 {
        median(self.spaces.iter().map(figure)).expect("there is a seed")
    }
}

pub fn compute_fraction_over_chance<'a>(spaces: impl IntoIterator<Item = &'a ScoredSpace>) -> f64 {
    let over = spaces.into_iter().map(|space| f64::from(space.auc > 0.5)).collect_vec();
    over.iter().sum::<f64>() / over.len() as f64
}

impl Replication<'_> {
    pub fn list_spaces(&self) -> impl Iterator<Item = &ScoredSpace> {
        self.configurations.iter().flat_map(|configuration| &configuration.spaces)
    }

    /// A configuration for each embedding.
    pub fn list_configurations(
        &self,
        transform: Transform,
    ) -> impl Iterator<Item = &Configuration> {
        self.configurations.iter().filter(move |configuration| configuration.transform == transform)
    }

    pub fn compute_median_auc(&self) -> f64 {
        median(self.list_spaces().map(|space| space.auc)).expect("there is a space")
    }

    /// The classifiers at the paper's strength. The first, on the unaligned predictors, is the headline.
    pub fn list_headlines(&self) -> impl Iterator<Item = &Classifier> {
        let classifiers =
            self.classification.iter().flat_map(|classification| &classification.classifiers);
        classifiers.filter(|classifier| classifier.strength == HEADLINE_STRENGTH)
    }

    /// The reason for each figure that the headline classifiers lack.
    pub fn describe_omissions(&self) -> Vec<String> {
        let describe_auc = |it: &Classifier| {
            it.auc.describe_omission(&format!("AUC for `{}`", it.predictors.name()))
        };
        let probabilities =
            self.list_headlines().next().and_then(|it| it.check_probabilities().err());
        let describe_empty_fits = |it: &Classifier| {
            let count = it.others.iter().chain(&it.gaps).filter(|it| it.is_none()).count();
            (1..it.others.len() + it.gaps.len()).contains(&count).then(|| {
                let name = it.predictors.name();
                format!("With `{name}`, {count} words are not flagged because their own fits kept no predictor.")
            })
        };
        (self.list_headlines().filter_map(describe_auc))
            .chain(self.list_headlines().filter_map(describe_empty_fits))
            .chain(probabilities.map(|reason| format!("There are no probabilities: {reason}.")))
            .collect()
    }
}

/// Spearman's correlation of the configurations' median AUCs between a pair's two directions.
pub fn compute_agreement(directions: &[Replication]) -> Option<f64> {
    let medians = |direction: &Replication| {
        direction.configurations.iter().map(|it| it.compute_median(|space| space.auc)).collect_vec()
    };
    let [first, second] = directions.iter().map(medians).collect_array()?;
    spearman(&first, &second)
}
