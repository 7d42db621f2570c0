//! An embedding is a model with one way of reading it.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;
use lacuna_embed::Spelling;
use lacuna_store::{Store, Stored};
use lacuna_study::Result;
use lacuna_study::embedding::{EmbeddedChunk, Vectors};
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::indices::WordIndex;
use crate::lexicon::Both;

/// An embedding of two languages, as the plan handles it.
#[derive(Clone, Serialize, Deserialize)]
pub struct EmbeddingKeys {
    pub name: String,
    pub model: String,
    pub vectors: Both<Vectors>,
    /// `None` for ready vectors.
    pub chunks: Option<Both<Vec<Stored<EmbeddedChunk>>>>,
}

/// How an embedding's model tokenises the words of two languages.
pub struct Embedding {
    pub name: String,
    pub model: String,
    /// The words that the model turns into unknown tokens only.
    pub unknown: Both<BTreeSet<WordIndex>>,
    /// Each word's number of tokens. `None` for ready vectors.
    pub tokens: Option<Both<Vec<usize>>>,
}

impl Embedding {
    pub fn load_all<'a>(
        embeddings: impl Iterator<Item = &'a EmbeddingKeys> + Clone,
        store: &Store,
    ) -> Result<Vec<Self>> {
        let keys =
            embeddings.clone().flat_map(|keys| keys.chunks.iter().flatten().flatten().copied());
        let chunks = load_chunks(keys, store)?;
        let build_embedding = |keys: &EmbeddingKeys| {
            let list_chunks = |side: usize| {
                keys.chunks
                    .iter()
                    .flat_map(move |both| &both[side])
                    .map(|chunk| &chunks[&chunk.key()])
            };
            let unknown = [0, 1].map(|side| {
                let spellings = list_chunks(side).flat_map(|chunk| &chunk.spellings);
                spellings
                    .positions(|&spelling| spelling != Spelling::Known)
                    .map(WordIndex)
                    .collect()
            });
            let count_tokens =
                |side| list_chunks(side).flat_map(|chunk| chunk.token_counts.clone()).collect();
            Self {
                name: keys.name.clone(),
                model: keys.model.clone(),
                unknown,
                tokens: keys.chunks.is_some().then(|| [0, 1].map(count_tokens)),
            }
        };
        Ok(embeddings.map(build_embedding).collect())
    }
}

/// Reads each distinct chunk once.
pub fn load_chunks(
    keys: impl Iterator<Item = Stored<EmbeddedChunk>>,
    store: &Store,
) -> Result<HashMap<lacuna_store::Key, EmbeddedChunk>> {
    let keys = keys.map(Stored::key).unique().collect_vec();
    let chunks = store.get_many(keys.iter().copied().map(Stored::at))?;
    Ok(keys.into_iter().zip(chunks).collect())
}

/// For each of two languages, the vectors of `words` in order.
pub fn load_vectors(
    vectors: Both<&Vectors>,
    words: Both<&[WordIndex]>,
    store: &Store,
) -> Result<Both<Array2<f32>>> {
    let load = |side: usize| {
        vectors[side].rows(&words[side].iter().map(|word| word.0).collect_vec(), store)
    };
    let (first, second) = rayon::join(|| load(0), || load(1));
    Ok([first?, second?])
}
