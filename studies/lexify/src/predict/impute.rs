//! Step 7: train a classifier for each language on a domain's tokens, and apply every one to the
//! domain's tokens in all corpora.

use std::collections::BTreeSet;
use std::marker::PhantomData;

use itertools::Itertools;
use lacuna_embed::Compute;
use lacuna_learn::classifier::{Classifier, Points};
use lacuna_learn::perceptron::Perceptron;
use lacuna_learn::ridge::Ridge;
use lacuna_store::Stored;
use lacuna_study::{Context, Error, ResourceRequirements, Result, Task};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::blocks::MAX_PART_TOKENS;
use super::examples::to_classes;
use super::vectors::{TokenVectors, get_requirements};
use crate::indices::LemmaId;

/// A classifier that can fill the imputed table.
pub trait Imputer: Classifier {
    const TRAIN_TASK: &'static str;
    const IMPUTE_TASK: &'static str;
    const USES_GPU: bool;
}

impl Imputer for Ridge {
    const TRAIN_TASK: &'static str = "lexify.ridge.train";
    const IMPUTE_TASK: &'static str = "lexify.ridge.impute";
    const USES_GPU: bool = false;
}

impl Imputer for Perceptron {
    const TRAIN_TASK: &'static str = "lexify.train";
    const IMPUTE_TASK: &'static str = "lexify.impute";
    const USES_GPU: bool = true;
}

/// Copies one language's tokens of a domain out of the vectors of its whole corpus.
#[derive(Serialize, Deserialize)]
pub struct GatherPoints(pub TokenVectors);

impl Task for GatherPoints {
    const NAME: &'static str = "lexify.points";
    const VERSION: u32 = 1;
    const IS_MANIFEST: bool = true;
    /// In parts of [`MAX_PART_TOKENS`].
    type Output = Vec<Stored<Points>>;

    fn run(&self, &Context { store, .. }: &Context) -> Result<Self::Output> {
        let points = self.0.load_points(store)?;
        let rows = (0..self.0.count).collect_vec();
        Ok(rows
            .chunks(MAX_PART_TOKENS)
            .map(|rows| store.add(&points.select_rows(rows)))
            .try_collect()?)
    }

    fn cost(&self) -> f64 {
        self.0.count as f64
    }
}

#[derive(Serialize, Deserialize)]
pub struct LanguageModel<C> {
    pub classifier: C,
    /// The seeds that it learned from. It has nothing to say of any other.
    seeds: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Train<C> {
    pub parts: Vec<Stored<Points>>,
    /// Each with its position among the points of all the parts.
    pub examples: Stored<Vec<(usize, LemmaId)>>,
    pub example_count: usize,
    pub compute: Compute,
    pub classifier: PhantomData<C>,
}

impl<C: Imputer> Task for Train<C> {
    const NAME: &'static str = C::TRAIN_TASK;
    const VERSION: u32 = 2;
    type Output = LanguageModel<C>;

    fn run(&self, context: &Context) -> Result<Self::Output> {
        let (rows, labels): (Vec<_>, Vec<_>) =
            context.store.get(self.examples)?.into_iter().unzip();
        let points = Points::concatenate(context.store.get_many(self.parts.iter().copied())?)
            .select_rows(&rows);
        let seeds = points.groups.iter().cloned().collect();
        let classifier = C::train(points, &to_classes(&labels), &context.device(self.compute)?);
        Ok(LanguageModel { classifier: classifier.map_err(Error::Method)?, seeds })
    }

    fn get_requirements(&self) -> ResourceRequirements {
        get_requirements(self.compute, self.example_count)
    }

    fn cost(&self) -> f64 {
        self.example_count as f64
    }
}

/// Some parts of corpora, and some languages' models.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct ImputationBlock<C> {
    pub parts: Vec<Stored<Points>>,
    pub token_count: usize,
    pub models: Vec<Stored<LanguageModel<C>>>,
    pub compute: Compute,
}

impl<C: Imputer> ImputationBlock<C> {
    /// The result of `apply` for each model, given the block's parts.
    pub(super) fn apply_models<R: Send>(
        &self,
        context: &Context,
        apply: impl Fn(&LanguageModel<C>, &[Points]) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let parts = context.store.get_many(self.parts.iter().copied())?;
        let models = context.store.get_many(self.models.iter().copied())?;
        models.par_iter().map(|model| apply(model, &parts)).collect()
    }

    pub(super) fn get_cost(&self) -> f64 {
        (self.token_count * self.models.len()) as f64
    }
}

/// The likeliest lemma and its probability, or `None` for a seed that the language has not met.
pub type Prediction = Option<(LemmaId, f32)>;

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Impute<C>(pub ImputationBlock<C>);

impl<C: Imputer> Task for Impute<C> {
    const NAME: &'static str = C::IMPUTE_TASK;
    const VERSION: u32 = 2;
    /// For each model, and each token.
    type Output = Vec<Vec<Prediction>>;

    fn run(&self, context: &Context) -> Result<Self::Output> {
        let device = context.device(self.0.compute)?;
        self.0.apply_models(context, |model, parts| {
            let mut predictions = Vec::new();
            for points in parts {
                let guesses = model.classifier.predict(points, &device).map_err(Error::Method)?;
                predictions.extend(guesses.into_iter().zip(&points.groups).map(|(guess, seed)| {
                    let (class, probability) = guess.filter(|_| model.seeds.contains(seed))?;
                    Some((LemmaId(class), probability))
                }));
            }
            Ok(predictions)
        })
    }

    fn get_requirements(&self) -> ResourceRequirements {
        ResourceRequirements::on(self.0.compute, 0)
    }

    fn cost(&self) -> f64 {
        self.0.get_cost()
    }
}
