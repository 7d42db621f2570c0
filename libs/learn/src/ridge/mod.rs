//! Kernel ridge regression onto classes, with one small model for each group of points. A group
//! has few classes, and many have one and need no model, which is what makes this cheap.

mod cells;
mod kernel;

use std::collections::BTreeMap;

use itertools::Itertools;
use ndarray::{Array2, ArrayView1, Axis};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::cells::{MAX_POINT_COUNT, Path};
use self::kernel::Kernel;
use crate::classifier::{Classifier, ClassifierError, Guess, Points};
use crate::device::Device;
use crate::folds::train_and_test;
use crate::linalg::{NoConvergence, product, solve_positive};

// These and the kernel's constant were chosen on half of the reference languages.
const RIDGE: f64 = 0.15;
/// From scores to logits.
const SHARPNESS: f64 = 4.0;
/// For each class that a cell has met, the imagined count of those that it has not.
const NOVELTY: f64 = 0.125;

#[derive(Serialize, Deserialize)]
pub struct Ridge {
    cells: BTreeMap<String, Vec<Cell>>,
    all_classes: usize,
}

#[derive(Serialize, Deserialize)]
struct Cell {
    path: Path,
    /// With the points that each has.
    classes: Vec<(usize, usize)>,
    /// The weights have a column for each class. Nothing if there is only one.
    fit: Option<(Kernel, Array2<f64>)>,
}

impl Points {
    fn by_group(&self) -> Vec<(&String, Vec<usize>)> {
        self.groups.iter().zip(0..).into_group_map().into_iter().sorted().collect()
    }

    fn cells(&self) -> Vec<(&String, Path, Vec<usize>)> {
        let split = |(group, rows)| {
            cells::split(self.vectors.view(), rows)
                .into_iter()
                .map(move |(path, rows)| (group, path, rows))
        };
        self.by_group().into_iter().flat_map(split).collect()
    }

    fn regularised(&self, kernel: &Kernel, rows: &[usize]) -> Array2<f64> {
        kernel.against(self, rows) + RIDGE * Array2::eye(rows.len())
    }
}

/// The classes of some rows with their counts, and a one-hot row for each row.
fn targets(labels: &[usize], rows: &[usize]) -> (Vec<(usize, usize)>, Array2<f64>) {
    let counted = rows.iter().map(|&row| labels[row]).sorted().dedup_with_count();
    let classes = counted.map(|(count, class)| (class, count)).collect_vec();
    let is_class = |(row, class): (usize, usize)| f64::from(labels[rows[row]] == classes[class].0);
    let targets = Array2::from_shape_fn((rows.len(), classes.len()), is_class);
    (classes, targets)
}

fn guess(scores: ArrayView1<f64>, classes: &[(usize, usize)], all_classes: usize) -> Guess {
    let best = scores.iter().position_min_by(|a, b| b.total_cmp(a))?;
    let odds: f64 = scores.iter().map(|score| (SHARPNESS * (score - scores[best])).exp()).sum();
    let points = classes.iter().map(|&(_, count)| count as f64).sum::<f64>();
    let unmet = if classes.len() < all_classes { NOVELTY * classes.len() as f64 } else { 0.0 };
    Some((classes[best].0, (points / (points + unmet) / odds) as f32))
}

/// It runs on the CPU whatever the device.
impl Classifier for Ridge {
    fn train(points: Points, labels: &[usize], _: &Device) -> Result<Self, ClassifierError> {
        let points = &points;
        let train = |(group, path, rows): (&String, Path, Vec<usize>)| {
            let (classes, targets) = targets(labels, &rows);
            let fit = (classes.len() > 1).then(|| {
                let kernel = Kernel::new(points, &rows);
                solve_positive(points.regularised(&kernel, &rows).view(), targets)
                    .map(|weights| (kernel, weights))
            });
            Ok((group.clone(), Cell { path, classes, fit: fit.transpose()? }))
        };
        let cells: Vec<_> =
            points.cells().into_par_iter().map(train).collect::<Result<_, NoConvergence>>()?;
        Ok(Self {
            cells: cells.into_iter().into_group_map().into_iter().collect(),
            all_classes: labels.iter().unique().count(),
        })
    }

    fn predict(&self, points: &Points, _: &Device) -> Result<Vec<Guess>, ClassifierError> {
        let mut guesses = vec![None; points.groups.len()];
        for (group, rows) in points.by_group() {
            for Cell { path, classes, fit } in self.cells.get(group).into_iter().flatten() {
                let held = rows.iter().copied().filter(|&row| path.holds(points.vectors.row(row)));
                for block in held.collect_vec().chunks(MAX_POINT_COUNT) {
                    let scores = match fit {
                        Some((kernel, weights)) => {
                            product(kernel.against(points, block).view(), weights.view())
                        }
                        None => Array2::zeros((block.len(), 1)),
                    };
                    for (&row, scores) in block.iter().zip(scores.rows()) {
                        guesses[row] = guess(scores, classes, self.all_classes);
                    }
                }
            }
        }
        Ok(guesses)
    }
}

/// Each point's guess from the labels of the other folds. With `G` the inverse of a cell's whole
/// kernel, the held-out scores are `−G_hh⁻¹ G_ht Y_t`, so all folds share one factorisation.
pub fn cross_validate(
    points: &Points,
    labels: &[usize],
    fold_of: &[usize],
) -> Result<Vec<Guess>, NoConvergence> {
    let all_classes = labels.iter().unique().count();
    let in_cell = |(.., rows): (&String, Path, Vec<usize>)| {
        let inverse = || {
            let kernel = points.regularised(&Kernel::new(points, &rows), &rows);
            solve_positive(kernel.view(), Array2::eye(rows.len()))
        };
        let inverse =
            (!rows.iter().map(|&row| labels[row]).all_equal()).then(inverse).transpose()?;
        let folds = rows.iter().map(|&row| fold_of[row]).collect_vec();
        let mut guesses = Vec::new();
        for &fold in folds.iter().unique() {
            let (train, held) = train_and_test(&folds, fold);
            let (classes, targets) =
                targets(labels, &train.iter().map(|&index| rows[index]).collect_vec());
            let scores = match inverse.as_ref().filter(|_| classes.len() > 1) {
                Some(inverse) => {
                    let of_held = inverse.select(Axis(0), &held);
                    let pull = product(of_held.select(Axis(1), &train).view(), targets.view());
                    -solve_positive(of_held.select(Axis(1), &held).view(), pull)?
                }
                None => Array2::zeros((held.len(), classes.len())),
            };
            let held = held.iter().zip(scores.rows());
            guesses.extend(
                held.map(|(&index, scores)| (rows[index], guess(scores, &classes, all_classes))),
            );
        }
        Ok(guesses)
    };
    let found: Vec<_> = points.cells().into_par_iter().map(in_cell).collect::<Result<_, _>>()?;
    let mut guesses = vec![None; labels.len()];
    found.into_iter().flatten().for_each(|(row, guess)| guesses[row] = guess);
    Ok(guesses)
}
