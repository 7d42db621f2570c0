//! The paper's protocol. Its steps are `select`, `choose`, `split`, `transform`, `score`, `classify`
//! and `summarise`. `spaces` is the task for steps 3 to 5.

pub mod acceptability;
mod by_coordinates;
mod by_gram;
pub mod choose;
pub mod classify;
pub mod extra_pairs;
pub mod score;
pub mod select;
pub mod spaces;
pub mod split;
pub mod summarise;
mod training;
pub mod transform;
