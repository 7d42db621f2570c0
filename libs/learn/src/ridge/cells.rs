//! A factorisation is cubic in its points, so a large group is halved along its main axis until the
//! parts are small. No label is read.

use itertools::Itertools;
use ndarray::{Array1, ArrayView1, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use crate::linalg::{mean_of_rows, take_rows};

pub const MAX_POINT_COUNT: usize = 2048;
const POWER_STEPS: usize = 10;

/// The turns that lead to a cell.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Path(Vec<Turn>);

#[derive(Clone, Serialize, Deserialize)]
struct Turn {
    axis: Array1<f32>,
    threshold: f32,
    is_above: bool,
}

impl Path {
    pub fn holds(&self, vector: ArrayView1<f32>) -> bool {
        self.0.iter().all(|turn| (vector.dot(&turn.axis) > turn.threshold) == turn.is_above)
    }
}

pub fn split(vectors: ArrayView2<f32>, rows: Vec<usize>) -> Vec<(Path, Vec<usize>)> {
    if rows.len() <= MAX_POINT_COUNT {
        return vec![(Path::default(), rows)];
    }
    let axis = main_axis(vectors, &rows);
    let along = rows.iter().map(|&row| (vectors.row(row).dot(&axis), row));
    let along = along.sorted_by(|a, b| a.0.total_cmp(&b.0)).collect_vec();
    let (below, above) = along.split_at(rows.len() / 2);
    let threshold = below[below.len() - 1].0.midpoint(above[0].0);
    let mut cells = Vec::new();
    for (half, is_above) in [(below, false), (above, true)] {
        for (mut path, rows) in split(vectors, half.iter().map(|&(_, row)| row).sorted().collect())
        {
            path.0.push(Turn { axis: axis.clone(), threshold, is_above });
            cells.push((path, rows));
        }
    }
    cells
}

/// Roughly, by power iteration from the furthest point. Any wide axis halves a group well.
fn main_axis(vectors: ArrayView2<f32>, rows: &[usize]) -> Array1<f32> {
    let centred = take_rows(vectors, rows) - mean_of_rows(vectors, rows);
    let furthest = centred.rows().into_iter().max_by(|a, b| a.dot(a).total_cmp(&b.dot(b)));
    let mut axis = furthest.expect("the group is large").to_owned();
    for _ in 0..POWER_STEPS {
        axis = (&centred * &centred.dot(&axis).insert_axis(Axis(1))).sum_axis(Axis(0));
        axis /= axis.dot(&axis).sqrt().max(1e-30);
    }
    axis
}
