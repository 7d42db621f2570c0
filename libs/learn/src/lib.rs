//! Statistics, decompositions and classifiers: arrays in, arrays out.
//!
//! No result depends on the number of threads: parallel work is split by the input's shape alone.

pub mod auc;
pub mod classifier;
pub mod counts;
pub mod device;
pub mod folds;
mod householder;
pub mod intervals;
pub mod knn;
pub mod linalg;
pub mod logistic;
pub mod neighbours;
pub mod overlap;
pub mod pca;
pub mod perceptron;
pub mod procrustes;
pub mod random;
pub mod ranks;
pub mod ridge;
pub mod search;
pub mod simd;
pub mod stats;
pub mod svc;
pub mod tensor;
mod tridiagonal;
pub mod tsne;
