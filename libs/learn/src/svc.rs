//! Support-vector classification with C = 1, one class against one, as in LIBSVM.
//!
//! The inner products are computed once for all folds, a class at a time, so memory does not
//! grow with the square of the number of items. They hold no labels, so sharing them leaks none.

use std::ops::Range;

use itertools::Itertools;
use ndarray::{Array2, ArrayView2, s};
use rayon::prelude::*;

use crate::linalg::{product, product_into, take_rows, transposed};
use crate::simd::{self, vectorised};

/// LIBSVM's default, on the largest violation of the conditions for an optimum.
const TOLERANCE: f32 = 1e-3;
const TEST_BLOCK: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub enum Kernel {
    Linear,
    /// With scikit-learn's width: `γ = 1 / (dimensions · variance)` of the training vectors.
    Rbf,
}

/// The predicted class of each item in the given folds, as (item, class), each by machines that
/// saw no item of its fold.
pub fn cross_validate(
    vectors: ArrayView2<f32>,
    labels: &[usize],
    fold_of: &[usize],
    folds: Range<usize>,
    kernel: Kernel,
) -> Vec<(usize, usize)> {
    let order = (0..labels.len()).sorted_by_key(|&item| labels[item]).collect_vec();
    let ends = (0..labels.iter().max().map_or(0, |last| last + 1))
        .map(|class| order.partition_point(|&item| labels[item] <= class));
    let data = Sorted::new(
        take_rows(vectors, &order),
        [0].into_iter().chain(ends).tuple_windows().map(|(a, b)| a..b).collect(),
    );
    let folds = folds
        .map(|fold| {
            Fold::new(&data, order.iter().map(|&item| fold_of[item] != fold).collect(), kernel)
        })
        .collect_vec();

    // Each class `a` is trained against all later ones.
    let machines: Vec<Machines> = (0..data.classes.len())
        .into_par_iter()
        .with_max_len(1)
        .map(|a| data.train_against_later(a, &folds))
        .collect();
    let predict = |(index, fold): (usize, &Fold)| data.predict(fold, index, &machines);
    let predicted: Vec<_> = folds.par_iter().enumerate().flat_map(predict).collect();
    predicted.into_iter().map(|(row, class)| (order[row], class)).collect()
}

/// The items, with each class's rows together.
struct Sorted {
    vectors: Array2<f32>,
    squares: Vec<f32>,
    classes: Vec<Range<usize>>,
    /// The inner products within each class.
    within: Vec<Array2<f32>>,
}

struct Fold {
    is_training: Vec<bool>,
    /// Nothing for the linear kernel.
    gamma: Option<f32>,
}

/// For each later class and each fold, the machine that tells this class from that one.
type Machines = Vec<Vec<Machine>>;

/// Decides for the first of two classes where `Σ weight · kernel(row, x) + offset > 0`.
struct Machine {
    support: Vec<(u32, f32)>,
    offset: f32,
}

impl Fold {
    fn new(data: &Sorted, is_training: Vec<bool>, kernel: Kernel) -> Self {
        let gamma = (kernel == Kernel::Rbf).then(|| {
            let rows = is_training.iter().positions(|&is| is).collect_vec();
            let count = (rows.len() * data.vectors.ncols()) as f64;
            let mean =
                rows.iter().map(|&row| f64::from(data.vectors.row(row).sum())).sum::<f64>() / count;
            let variance = rows.iter().map(|&row| f64::from(data.squares[row])).sum::<f64>()
                / count
                - mean * mean;
            if variance > 0.0 {
                (data.vectors.ncols() as f64 * variance).recip() as f32
            } else {
                1.0
            }
        });
        Self { is_training, gamma }
    }

    /// Turns one vector's inner products with others into the kernel's values.
    #[inline(always)]
    fn apply_kernel(&self, products: &mut [f32], square: f32, squares: &[f32]) {
        if let Some(gamma) = self.gamma {
            for (value, other) in products.iter_mut().zip(squares) {
                *value = simd::exp(gamma * (2.0 * *value - square - other));
            }
        }
    }
}

impl Sorted {
    fn new(vectors: Array2<f32>, classes: Vec<Range<usize>>) -> Self {
        let gram = |rows: &Range<usize>| {
            product(vectors.slice(s![rows.clone(), ..]), vectors.slice(s![rows.clone(), ..]).t())
        };
        let within: Vec<_> = classes.par_iter().map(gram).collect();
        Self {
            squares: within.iter().flat_map(|gram| gram.diag().to_vec()).collect(),
            within,
            vectors,
            classes,
        }
    }

    fn train_against_later(&self, a: usize, folds: &[Fold]) -> Machines {
        let first = self.classes[a].clone();
        let with_later = product(
            self.vectors.slice(s![first.clone(), ..]),
            self.vectors.slice(s![first.end.., ..]).t(),
        );
        let train_pair = |b: usize| {
            let second = self.classes[b].clone();
            let across = with_later.slice(s![.., second.start - first.end..second.end - first.end]);
            let back = transposed(across);
            let rows = first.clone().chain(second).collect_vec();
            let pair = Pair {
                blocks: [[self.within[a].view(), across], [back.view(), self.within[b].view()]],
                squares: rows.iter().map(|&row| self.squares[row]).collect(),
                rows,
            };
            folds
                .iter()
                .map(|fold| {
                    vectorised(
                        #[inline(always)]
                        || pair.train(fold),
                    )
                })
                .collect()
        };
        (a + 1..self.classes.len()).into_par_iter().map(train_pair).collect()
    }

    /// Each pair's machine votes, and the lowest class wins a tie.
    fn predict(&self, fold: &Fold, index: usize, machines: &[Machines]) -> Vec<(usize, usize)> {
        let predict_block = |block: &[usize]| {
            // A column for each test item, so that one machine runs on all of them at once.
            let mut kernel = Array2::zeros((self.vectors.nrows(), TEST_BLOCK));
            product_into(
                kernel.slice_mut(s![.., ..block.len()]),
                self.vectors.view(),
                take_rows(self.vectors.view(), block).t(),
            );
            let (kernel, _) =
                kernel.as_slice_mut().expect("it is contiguous").as_chunks_mut::<TEST_BLOCK>();
            let squares = block.iter().map(|&row| self.squares[row]).collect_vec();
            let mut votes = vec![[0u32; TEST_BLOCK]; self.classes.len()];
            vectorised(
                #[inline(always)]
                || {
                    for (products, &square) in kernel.iter_mut().zip(&self.squares) {
                        fold.apply_kernel(products, square, &squares);
                    }
                    for (a, later) in machines.iter().enumerate() {
                        for (b, machine) in
                            (a + 1..).zip(later.iter().map(|by_fold| &by_fold[index]))
                        {
                            let mut decisions = [machine.offset; TEST_BLOCK];
                            for &(row, weight) in &machine.support {
                                decisions
                                    .iter_mut()
                                    .zip(&kernel[row as usize])
                                    .for_each(|(sum, value)| *sum += weight * value);
                            }
                            for (item, decision) in decisions.into_iter().enumerate() {
                                votes[if decision > 0.0 { a } else { b }][item] += 1;
                            }
                        }
                    }
                },
            );
            let winner = |item: usize| {
                votes.iter().position_min_by_key(|votes| std::cmp::Reverse(votes[item]))
            };
            block
                .iter()
                .enumerate()
                .filter_map(|(item, &row)| Some((row, winner(item)?)))
                .collect_vec()
        };
        fold.is_training
            .iter()
            .positions(|&is| !is)
            .collect_vec()
            .par_chunks(TEST_BLOCK)
            .flat_map_iter(predict_block)
            .collect()
    }
}

/// Two classes' items, the first class's before the second's.
struct Pair<'a> {
    /// Their inner products, in four blocks.
    blocks: [[ArrayView2<'a, f32>; 2]; 2],
    squares: Vec<f32>,
    rows: Vec<usize>,
}

impl Pair<'_> {
    /// Sequential minimal optimisation with second-order choice of the working pair (Fan, Chen
    /// and Lin 2005), on weights that carry their class's sign.
    #[inline(always)]
    fn train(&self, fold: &Fold) -> Machine {
        let size = self.rows.len();
        let firsts = self.blocks[0][0].nrows();
        // A held-out item's weight has no room to move, so it takes no part.
        let get_bound = |item: usize, is_allowed: bool| {
            f32::from(is_allowed && fold.is_training[self.rows[item]])
        };
        let highest = (0..size).map(|item| get_bound(item, item < firsts)).collect_vec();
        let lowest = (0..size).map(|item| -get_bound(item, item >= firsts)).collect_vec();
        let mut slopes =
            (0..size).map(|item| if item < firsts { 1.0f32 } else { -1.0 }).collect_vec();
        let diagonal = if fold.gamma.is_some() { vec![1.0; size] } else { self.squares.clone() };
        let [mut weights, mut merits, mut up_row, mut down_row] =
            std::array::from_fn(|_| vec![0.0f32; size]);

        let mut top = 0.0;
        let mut bottom = 0.0;
        for _ in 0..1000 * size + 10_000 {
            for item in 0..size {
                merits[item] =
                    if weights[item] > lowest[item] { -slopes[item] } else { f32::NEG_INFINITY };
            }
            bottom = -largest(&merits);
            for item in 0..size {
                merits[item] =
                    if weights[item] < highest[item] { slopes[item] } else { f32::NEG_INFINITY };
            }
            top = largest(&merits);
            if top - bottom < TOLERANCE {
                break;
            }
            let up = position_of(top, &merits);
            self.kernel_row(up, fold, &mut up_row);
            let curvature = |item: usize| {
                simd::larger(diagonal[up] + diagonal[item] - 2.0 * up_row[item], 1e-12)
            };
            for item in 0..size {
                let gain = simd::larger(top - slopes[item], 0.0);
                merits[item] =
                    if weights[item] > lowest[item] { gain * gain / curvature(item) } else { -1.0 };
            }
            let down = position_of(largest(&merits), &merits);
            self.kernel_row(down, fold, &mut down_row);

            let up_slack = highest[up] - weights[up];
            let down_slack = weights[down] - lowest[down];
            let step = ((top - slopes[down]) / curvature(down)).min(up_slack).min(down_slack);
            weights[up] = if step == up_slack { highest[up] } else { weights[up] + step };
            weights[down] = if step == down_slack { lowest[down] } else { weights[down] - step };
            for item in 0..size {
                slopes[item] -= step * (up_row[item] - down_row[item]);
            }
        }
        // With no training item of one class, one bound is infinite, and the other class always wins.
        let offset =
            if top.is_finite() || bottom.is_finite() { f32::midpoint(top, bottom) } else { 0.0 };
        let support = self.rows.iter().zip(weights).filter(|(_, weight)| *weight != 0.0);
        Machine { support: support.map(|(&row, weight)| (row as u32, weight)).collect(), offset }
    }

    #[inline(always)]
    fn kernel_row(&self, item: usize, fold: &Fold, into: &mut [f32]) {
        let firsts = self.blocks[0][0].nrows();
        let (blocks, row) =
            if item < firsts { (&self.blocks[0], item) } else { (&self.blocks[1], item - firsts) };
        let halves = <[_; 2]>::from(into.split_at_mut(firsts));
        for (half, block) in halves.into_iter().zip(blocks) {
            half.copy_from_slice(block.row(row).to_slice().expect("rows are contiguous"));
        }
        fold.apply_kernel(into, self.squares[item], &self.squares);
    }
}

#[inline(always)]
fn largest(values: &[f32]) -> f32 {
    simd::fold(values, values, f32::NEG_INFINITY, |value, _| value, simd::larger)
}

#[inline(always)]
fn position_of(target: f32, values: &[f32]) -> usize {
    values.iter().position(|&value| value == target).unwrap_or(0)
}
