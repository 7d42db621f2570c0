//! How alike two points are: an RBF kernel on their vectors, plus the overlap of their bags.

use std::collections::BTreeMap;

use ndarray::{Array1, Array2, Axis};
use serde::{Deserialize, Serialize};

use crate::classifier::Points;
use crate::linalg::{mean_of_rows, product, take_rows};

/// The weight of the bags beside the vectors.
const BAGS: f32 = 0.4;

/// Between any points and those of one cell.
#[derive(Serialize, Deserialize)]
pub struct Kernel {
    mean: Array1<f32>,
    centred: Array2<f32>,
    /// For each item of a bag, the cell's points that have it, with its weight there.
    holders: BTreeMap<String, Vec<(usize, f32)>>,
}

impl Kernel {
    pub fn new(points: &Points, rows: &[usize]) -> Self {
        let mut holders = BTreeMap::<_, Vec<_>>::new();
        for (index, &row) in rows.iter().enumerate() {
            for (item, weight) in &points.bags[row] {
                holders.entry(item.clone()).or_default().push((index, *weight));
            }
        }
        let mean = mean_of_rows(points.vectors.view(), rows);
        Self { centred: take_rows(points.vectors.view(), rows) - &mean, mean, holders }
    }

    /// A row for each of `rows`, and a column for each of the cell's points.
    pub fn against(&self, points: &Points, rows: &[usize]) -> Array2<f64> {
        let squares = |vectors: &Array2<f32>| vectors.map_axis(Axis(1), |row| row.dot(&row));
        let centred = take_rows(points.vectors.view(), rows) - &self.mean;
        let own_squares = squares(&self.centred);
        // The mean squared distance within the cell, so that no width is tuned to a model.
        let width = (2.0 * own_squares.mean().unwrap_or(0.0)).max(1e-6);
        let mut kernel = product(centred.view(), self.centred.t());
        for ((mut alike, square), &row) in
            kernel.rows_mut().into_iter().zip(squares(&centred)).zip(rows)
        {
            alike.zip_mut_with(&own_squares, |dot, own| {
                *dot = (-(square + own - 2.0 * *dot).max(0.0) / width).exp()
            });
            for (item, weight) in &points.bags[row] {
                for &(index, own) in self.holders.get(item).into_iter().flatten() {
                    alike[index] += BAGS * weight * own;
                }
            }
        }
        kernel.mapv(f64::from)
    }
}
