//! What the classifiers that are stored and applied to other points have in common.

use ndarray::{Array2, ArrayView1, Axis};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::device::Device;

pub type ClassifierError = Box<dyn std::error::Error + Send + Sync>;

/// The likeliest class and its probability, or `None` for a group that was not trained on.
pub type Guess = Option<(usize, f32)>;

pub trait Classifier: Serialize + DeserializeOwned + Send + Sync {
    fn train(points: Points, labels: &[usize], device: &Device) -> Result<Self, ClassifierError>;
    fn predict(&self, points: &Points, device: &Device) -> Result<Vec<Guess>, ClassifierError>;
}

/// A classifier may ignore `bags` and `groups`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Points {
    pub vectors: Array2<f32>,
    /// Each of unit length, or empty.
    pub bags: Vec<Vec<(String, f32)>>,
    pub groups: Vec<String>,
}

impl Points {
    pub fn select_rows(&self, rows: &[usize]) -> Self {
        Self {
            vectors: self.vectors.select(Axis(0), rows),
            bags: rows.iter().map(|&row| self.bags[row].clone()).collect(),
            groups: rows.iter().map(|&row| self.groups[row].clone()).collect(),
        }
    }

    /// There must be a part, and all must have one width.
    pub fn concatenate(parts: Vec<Self>) -> Self {
        let append = |mut all: Self, part: Self| {
            all.vectors.append(Axis(0), part.vectors.view()).expect("the parts have one width");
            all.bags.extend(part.bags);
            all.groups.extend(part.groups);
            all
        };
        parts.into_iter().reduce(append).expect("there is a part")
    }
}

/// The first class with the highest probability, and that probability.
pub fn find_likeliest(probabilities: ArrayView1<f32>) -> (usize, f32) {
    probabilities
        .iter()
        .copied()
        .enumerate()
        .min_by(|a, b| b.1.total_cmp(&a.1))
        .expect("there is a class")
}
