//! The vectors of some tokens, as manifests and tasks name them.

use lacuna_embed::Compute;
use lacuna_learn::classifier::Points;
use lacuna_store::{Store, Stored};
use lacuna_study::embedding::{Block, Vectors};
use lacuna_study::{Error, ResourceRequirements, Result};
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::surroundings::Surroundings;

/// Some tokens of one language, before they are embedded.
#[derive(Serialize, Deserialize)]
pub struct TokenSet {
    pub count: usize,
    /// Those of the language's chunks that hold the tokens.
    pub chunk_indices: Vec<usize>,
    /// Among the vectors of those chunks.
    pub(super) rows: Stored<Vec<usize>>,
    pub(super) surroundings: Surroundings,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct TokenVectors {
    vectors: Vectors,
    rows: Stored<Vec<usize>>,
    surroundings: Surroundings,
    pub count: usize,
    /// Where work on these vectors runs.
    pub compute: Compute,
}

impl TokenVectors {
    /// `blocks` has the vectors of each of the set's chunks.
    pub fn new(tokens: &TokenSet, blocks: Vec<Stored<Block>>, compute: Compute) -> Self {
        Self {
            vectors: Vectors::from_blocks(blocks),
            rows: tokens.rows,
            surroundings: tokens.surroundings.clone(),
            count: tokens.count,
            compute,
        }
    }

    pub fn load(&self, store: &Store) -> Result<Array2<f32>> {
        let vectors = self.vectors.rows(&store.get(self.rows)?, store)?;
        match vectors.iter().all(|value| value.is_finite()) {
            true => Ok(vectors),
            false => Err(Error::method(NotFinite)),
        }
    }

    /// The vectors with each token's seed and the words around it.
    pub fn load_points(&self, store: &Store) -> Result<Points> {
        self.surroundings.create_points(self.load(store)?, store)
    }
}

/// For a task that holds `vector_count` vectors on its device.
pub fn get_requirements(compute: Compute, vector_count: usize) -> ResourceRequirements {
    /// Of the models that the papers use.
    const MAX_WIDTH: usize = 4096;
    ResourceRequirements::on(compute, vector_count * MAX_WIDTH)
}

#[derive(Debug, thiserror::Error)]
#[error(
    "the model gave a token a vector that is infinite or not a number\nChoose another model, or download this one again."
)]
struct NotFinite;
