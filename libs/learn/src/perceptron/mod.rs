//! A softmax classifier with an optional hidden layer of ReLU units, trained on any device.
//!
//! The model, its start, its penalty, its batches and its optimiser are scikit-learn's. The
//! schedule is not: a larger step that decays to nothing gets as far in a fraction of the epochs.

mod steps;

use candle_core::{DType, Tensor};
use ndarray::{Array2, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use self::steps::{Adam, affine, softmax};
use crate::classifier::{Classifier, ClassifierError, Guess, Points, find_likeliest};
use crate::device::{Device, Resident};
use crate::random::Random;
use crate::tensor::{from_array, product, to_array};

pub const HIDDEN_UNITS: usize = 100;
/// The vectors that are on the device at once for a prediction.
const PREDICTION_ROWS: usize = 512;
const BATCH: usize = 200;
const L2_PENALTY: f64 = 1e-4;
const EPOCHS: usize = 20;
/// A small training set has few batches, and needs as many steps as any other.
const MIN_STEP_COUNT: usize = 150;

type Result<T, E = candle_core::Error> = std::result::Result<T, E>;

#[derive(Serialize, Deserialize)]
pub struct Perceptron {
    /// Each layer's weights, with a column for each output, and its row of biases.
    layers: Vec<[Array2<f32>; 2]>,
}

/// Labelled vectors on a device, which many perceptrons can learn from.
pub struct Examples<'a> {
    vectors: Resident<Tensor>,
    labels: &'a [usize],
    classes: usize,
}

impl<'a> Examples<'a> {
    pub fn new(vectors: Array2<f32>, labels: &'a [usize], device: &Device) -> Result<Self> {
        let classes = labels.iter().max().map_or(0, |last| last + 1);
        Ok(Self {
            vectors: device.allocate(|device| from_array(vectors, device))?,
            labels,
            classes,
        })
    }

    /// Learns from the given rows alone.
    pub fn train(&self, rows: &[usize], hidden_units: Option<usize>) -> Result<Perceptron> {
        self.vectors.with(|vectors| self.train_on_device(vectors, rows, hidden_units))
    }

    fn train_on_device(
        &self,
        vectors: &Tensor,
        rows: &[usize],
        hidden_units: Option<usize>,
    ) -> Result<Perceptron> {
        let device = vectors.device();
        let mut random = Random::new(0);
        let widths: Vec<usize> = [Some(vectors.dim(1)?), hidden_units, Some(self.classes)]
            .into_iter()
            .flatten()
            .collect();
        let mut layers = Vec::new();
        for &[inputs, outputs] in widths.array_windows() {
            let bound = (6.0 / (inputs + outputs) as f32).sqrt();
            let mut start = |rows| {
                Adam::new(from_array(
                    Array2::from_shape_simple_fn((rows, outputs), || bound * random.signed_unit()),
                    device,
                )?)
            };
            layers.push([start(inputs)?, start(1)?]);
        }

        let batches = rows.len().div_ceil(BATCH);
        let epochs = EPOCHS.max(MIN_STEP_COUNT.div_ceil(batches));
        let peak_rate = if hidden_units.is_some() { 0.005 } else { 0.01 };
        for epoch in 0..epochs {
            let order: Vec<usize> =
                random.permutation(rows.len()).into_iter().map(|index| rows[index]).collect();
            for batch in 0..batches {
                // Equal batches, since a last one of a few rows would jolt the weights.
                let batch_rows =
                    &order[batch * rows.len() / batches..(batch + 1) * rows.len() / batches];
                let step = epoch * batches + batch;
                let rate = peak_rate * (1.0 - step as f64 / (epochs * batches) as f64);
                self.learn_batch(vectors, &mut layers, batch_rows, step as i32 + 1, rate)?;
            }
        }
        let on_host = |[weights, biases]: &[Adam; 2]| {
            Ok([to_array(&weights.value)?, to_array(&biases.value)?])
        };
        Ok(Perceptron { layers: layers.iter().map(on_host).collect::<Result<_>>()? })
    }

    /// A row of class probabilities for each of the given rows.
    pub fn predict(&self, perceptron: &Perceptron, rows: &[usize]) -> Result<Array2<f32>> {
        self.vectors.with(|vectors| perceptron.probabilities_of(&select_rows(vectors, rows)?))
    }

    fn learn_batch(
        &self,
        vectors: &Tensor,
        layers: &mut [[Adam; 2]],
        rows: &[usize],
        step: i32,
        rate: f64,
    ) -> Result<()> {
        let device = vectors.device();
        let values: Vec<_> =
            layers.iter().map(|layer| layer.each_ref().map(|part| part.value.clone())).collect();
        let (inputs, probabilities) = forward(&values, select_rows(vectors, rows)?)?;
        let mut truth = Array2::zeros((rows.len(), self.classes));
        rows.iter().enumerate().for_each(|(index, &row)| truth[(index, self.labels[row])] = 1.0);

        let mut error = (probabilities - from_array(truth, device)?)?;
        let ones = Tensor::ones((1, rows.len()), DType::F32, device)?;
        for (index, ([weights, biases], input)) in layers.iter_mut().zip(&inputs).enumerate().rev()
        {
            let gradients = (product(&input.t()?, &error)?, product(&ones, &error)?);
            if index > 0 {
                // A ReLU's output has the sign 1 where it was active and 0 elsewhere.
                error = (product(&error, &weights.value.t()?)? * input.sign()?)?;
            }
            weights.descend(
                &gradients.0,
                steps::Step { number: step, rate, rows: rows.len(), penalty: L2_PENALTY },
            )?;
            biases.descend(
                &gradients.1,
                steps::Step { number: step, rate, rows: rows.len(), penalty: 0.0 },
            )?;
        }
        Ok(())
    }
}

impl Classifier for Perceptron {
    fn train(points: Points, labels: &[usize], device: &Device) -> Result<Self, ClassifierError> {
        let rows = Vec::from_iter(0..labels.len());
        Ok(Examples::new(points.vectors, labels, device)?.train(&rows, Some(HIDDEN_UNITS))?)
    }

    fn predict(&self, points: &Points, device: &Device) -> Result<Vec<Guess>, ClassifierError> {
        let probabilities = self.probabilities(points.vectors.view(), device)?;
        Ok(probabilities.rows().into_iter().map(|row| Some(find_likeliest(row))).collect())
    }
}

impl Perceptron {
    /// A row of class probabilities for each vector.
    pub fn probabilities(&self, vectors: ArrayView2<f32>, device: &Device) -> Result<Array2<f32>> {
        let [_, biases] = self.layers.last().expect("there is an output layer");
        let mut probabilities = Array2::zeros((vectors.nrows(), biases.ncols()));
        let outputs = probabilities.axis_chunks_iter_mut(Axis(0), PREDICTION_ROWS);
        for (block, mut output) in vectors.axis_chunks_iter(Axis(0), PREDICTION_ROWS).zip(outputs) {
            output.assign(
                &device
                    .run(|device| self.probabilities_of(&from_array(block.to_owned(), device)?))?,
            );
        }
        Ok(probabilities)
    }

    fn probabilities_of(&self, vectors: &Tensor) -> Result<Array2<f32>> {
        let on_device = |[weights, biases]: &[Array2<f32>; 2]| {
            Ok([
                from_array(weights.clone(), vectors.device())?,
                from_array(biases.clone(), vectors.device())?,
            ])
        };
        let layers = self.layers.iter().map(on_device).collect::<Result<Vec<_>>>()?;
        to_array(&forward(&layers, vectors.clone())?.1)
    }
}

fn select_rows(matrix: &Tensor, rows: &[usize]) -> Result<Tensor> {
    matrix.index_select(&Tensor::from_iter(rows.iter().map(|&row| row as u32), matrix.device())?, 0)
}

/// Each layer's input, and the probabilities.
fn forward(layers: &[[Tensor; 2]], vectors: Tensor) -> Result<(Vec<Tensor>, Tensor)> {
    let (last, hidden) = layers.split_last().expect("there is an output layer");
    let mut inputs = vec![vectors];
    for layer in hidden {
        inputs.push(affine(&inputs[inputs.len() - 1], layer)?.relu()?);
    }
    let probabilities = softmax(&affine(&inputs[inputs.len() - 1], last)?)?;
    Ok((inputs, probabilities))
}
