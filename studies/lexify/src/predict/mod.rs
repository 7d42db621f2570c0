//! Steps 5 to 8: a vector for each needed token, induction, imputation and the map.

pub mod blocks;
mod examples;
pub mod folds;
pub mod impute;
pub mod induce;
pub mod map;
pub mod occurrences;
mod passages;
pub mod select;
mod surroundings;
pub mod vectors;
