//! Step 6: cross-validate classifiers from a token's vector to its lemma, over a whole lexicon.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use itertools::Itertools;
use lacuna_embed::Compute;
use lacuna_learn::classifier::find_likeliest;
use lacuna_learn::folds::train_and_test;
use lacuna_learn::perceptron::{Examples, HIDDEN_UNITS};
use lacuna_learn::svc::{self, Kernel};
use lacuna_learn::{knn, ridge};
use lacuna_store::Stored;
use lacuna_study::{Context, Error, ResourceRequirements, Result, Task};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::examples::to_classes;
use super::select::Induction;
use super::vectors::{TokenVectors, get_requirements};
use crate::indices::LemmaId;
use crate::settings::Classifier;

/// A task's folds together train on about this many tokens.
const TASK_TOKENS: usize = 40_000;

/// A held-out example's position, and the class that it was given.
type HeldOutGuess = (usize, usize);

#[derive(Serialize, Deserialize)]
pub struct CrossValidate {
    classifier: Classifier,
    vectors: TokenVectors,
    labels: Stored<Vec<LemmaId>>,
    fold_of: Stored<Vec<usize>>,
    folds: Range<usize>,
}

impl Task for CrossValidate {
    const NAME: &'static str = "lexify.induce";
    const VERSION: u32 = 3;
    /// For each of its folds, the count of tokens that were given their lemma.
    type Output = Vec<usize>;

    fn run(&self, context: &Context) -> Result<Self::Output> {
        let store = context.store;
        let classes = &to_classes(&store.get(self.labels)?);
        let fold_of = &store.get(self.fold_of)?;
        let run_svc = |kernel| -> Result<_> {
            Ok(svc::cross_validate(
                self.vectors.load(store)?.view(),
                classes,
                fold_of,
                self.folds.clone(),
                kernel,
            ))
        };
        let guesses = match self.classifier {
            Classifier::Ridge => {
                let guesses =
                    ridge::cross_validate(&self.vectors.load_points(store)?, classes, fold_of)
                        .map_err(Error::method)?;
                guesses
                    .into_iter()
                    .enumerate()
                    .filter_map(|(position, guess)| Some((position, guess?.0)))
                    .collect()
            }
            Classifier::Knn => self.run_knn(classes, fold_of, 5, true, context)?,
            Classifier::Knn3 => self.run_knn(classes, fold_of, 3, false, context)?,
            Classifier::Svc => run_svc(Kernel::Linear)?,
            Classifier::SvcRbf => run_svc(Kernel::Rbf)?,
            Classifier::Mlp => self.run_perceptrons(classes, fold_of, None, context)?,
            Classifier::Mlp100 => {
                self.run_perceptrons(classes, fold_of, Some(HIDDEN_UNITS), context)?
            }
        };
        let correct = guesses.into_iter().filter(|&(position, class)| classes[position] == class);
        let counts = correct.counts_by(|(position, _)| fold_of[position]);
        Ok(self.folds.clone().map(|fold| counts.get(&fold).copied().unwrap_or(0)).collect())
    }

    fn get_requirements(&self) -> ResourceRequirements {
        get_requirements(self.get_compute(), self.vectors.count)
    }

    fn cost(&self) -> f64 {
        let weight = match self.classifier {
            Classifier::Knn | Classifier::Knn3 => 0.05,
            Classifier::Ridge => 0.01,
            _ => 1.0,
        };
        weight * (self.vectors.count * self.folds.len()) as f64
    }
}

impl CrossValidate {
    /// A large language's folds are spread over several tasks, so that it does not delay the rest.
    pub fn create_tasks(
        classifier: Classifier,
        induction: &Induction,
        vectors: &TokenVectors,
    ) -> Vec<Self> {
        let fold_count = induction.folds.sizes.len();
        // The ridge's folds share their factorisations.
        let step = if classifier == Classifier::Ridge {
            fold_count
        } else {
            (TASK_TOKENS / vectors.count).max(1)
        };
        let create_task = |first: usize| Self {
            classifier,
            vectors: vectors.clone(),
            labels: induction.labels,
            fold_of: induction.fold_of,
            folds: first..fold_count.min(first + step),
        };
        (0..fold_count).step_by(step).map(create_task).collect()
    }

    fn get_compute(&self) -> Compute {
        match self.classifier {
            Classifier::Knn | Classifier::Knn3 => {
                self.vectors.compute.for_search(self.vectors.count.pow(2))
            }
            Classifier::Svc | Classifier::SvcRbf | Classifier::Ridge => Compute::Cpu,
            Classifier::Mlp | Classifier::Mlp100 => self.vectors.compute,
        }
    }

    fn run_knn(
        &self,
        classes: &[usize],
        fold_of: &[usize],
        neighbour_count: usize,
        is_weighted: bool,
        context: &Context,
    ) -> Result<Vec<HeldOutGuess>> {
        let vectors = self.vectors.load(context.store)?;
        let held_out = fold_of.iter().positions(|fold| self.folds.contains(fold)).collect_vec();
        let is_other_fold = |query: usize, row: usize| fold_of[query] != fold_of[row];
        let device = context.device(self.get_compute())?;
        let neighbours =
            knn::nearest(vectors.view(), &held_out, neighbour_count, is_other_fold, &device)
                .map_err(Error::method)?;
        let votes = neighbours.iter().map(|neighbours| knn::vote(neighbours, classes, is_weighted));
        Ok(held_out
            .into_iter()
            .zip(votes)
            .filter_map(|(position, class)| Some((position, class?)))
            .collect())
    }

    fn run_perceptrons(
        &self,
        classes: &[usize],
        fold_of: &[usize],
        hidden_units: Option<usize>,
        context: &Context,
    ) -> Result<Vec<HeldOutGuess>> {
        let device = context.device(self.get_compute())?;
        let examples = Examples::new(self.vectors.load(context.store)?, classes, &device)
            .map_err(Error::method)?;
        let done_count = AtomicU32::new(0);
        let predict_fold = |fold| {
            let (train, test) = train_and_test(fold_of, fold);
            let model = examples.train(&train, hidden_units).map_err(Error::method)?;
            let probabilities = examples.predict(&model, &test).map_err(Error::method)?;
            (context.progress)(
                f64::from(done_count.fetch_add(1, Ordering::Relaxed) + 1) / self.folds.len() as f64,
            );
            Ok(test
                .into_iter()
                .zip(probabilities.rows().into_iter().map(|row| find_likeliest(row).0))
                .collect_vec())
        };
        Ok(self
            .folds
            .clone()
            .into_par_iter()
            .with_max_len(1)
            .map(predict_fold)
            .collect::<Result<Vec<_>>>()?
            .concat())
    }
}
