//! Steps 3 to 5 as a task: one embedding, in one direction, for a range of seeds.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use indexmap::IndexSet;
use lacuna_learn::neighbours::TILE_ROWS;
use lacuna_store::{Key, Store, Stored};
use lacuna_study::embedding::Vectors;
use lacuna_study::{Context, Error, ResourceKind, ResourceRequirements, Result, Task};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::by_coordinates::MAX_CACHED_PRODUCTS;
use super::choose::{Direction, DirectionKey};
use super::score::{ScoredSpace, score_space};
use super::split::Split;
use super::training::Training;
use super::transform::{DirectionVectors, prefers_gram};
use crate::embedding::load_vectors;
use crate::lexicon::Both;

/// From this number of words, one copy of the vectors for each core may not fit in memory.
const MIN_EXCLUSIVE_WORD_COUNT: usize = 10_000;

pub const READ_AHEAD_SHARDS: usize = 32;

/// For each seed, a space for each transform.
pub type Shard = Vec<Vec<ScoredSpace>>;

#[derive(Clone, Serialize, Deserialize)]
pub struct ScoreSpaces {
    pub vectors: Both<Vectors>,
    pub words: DirectionKey,
    pub pca: Vec<usize>,
    pub seeds: Range<u32>,
}

/// Ranges of seeds that take about a second or more. Their length depends on `word_count` alone, so
/// a sweep with more seeds begins with the same ranges.
pub fn shard_seeds(seed_count: u32, word_count: usize) -> impl Iterator<Item = Range<u32>> {
    let length = match word_count {
        0..600 => 100,
        600..1500 => 20,
        1500..MIN_EXCLUSIVE_WORD_COUNT => 10,
        _ => 5,
    };
    (0..seed_count).step_by(length as usize).map(move |start| start..seed_count.min(start + length))
}

/// The memory that all cores share, and that each takes, for these counts of sources and targets.
pub fn predict_space_bytes([source_count, target_count]: Both<usize>, width: usize) -> [u64; 2] {
    let word_count = source_count + target_count;
    let vector_bytes = 4 * word_count * width;
    let (task_bytes, seed_bytes) = if prefers_gram(word_count, width) {
        (8 * word_count.pow(2), (24 * word_count.pow(2)).max(3 * vector_bytes))
    } else {
        let product_count =
            Some(source_count * target_count).filter(|&count| count <= MAX_CACHED_PRODUCTS);
        (
            vector_bytes + 4 * product_count.unwrap_or(0),
            2 * vector_bytes + 40 * width.pow(2) + 4 * TILE_ROWS * source_count,
        )
    };
    match word_count {
        MIN_EXCLUSIVE_WORD_COUNT.. => [task_bytes, seed_bytes],
        _ => [0, task_bytes + seed_bytes],
    }
    .map(|bytes| bytes as u64)
}

impl Task for ScoreSpaces {
    const NAME: &'static str = "gaps.spaces";
    const VERSION: u32 = 2;
    type Output = Shard;

    fn run(&self, context: &Context) -> Result<Shard> {
        let store = context.store;
        let mut shard = self.find_stored_seeds(store)?;
        let remaining = self.seeds.start + shard.len() as u32..self.seeds.end;
        if remaining.is_empty() {
            shard.truncate(self.seeds.len());
            return Ok(shard);
        }
        shard.extend(self.score_seeds(&store.get(self.words.direction)?, remaining, context)?);
        store.put_manifest(self.get_end_key(), &self.seeds.end)?;
        Ok(shard)
    }

    fn get_requirements(&self) -> ResourceRequirements {
        let kind = match self.words.word_count {
            MIN_EXCLUSIVE_WORD_COUNT.. => ResourceKind::AllCores,
            _ => ResourceKind::OneCore,
        };
        ResourceRequirements { kind, model: None }
    }

    fn cost(&self) -> f64 {
        self.seeds.len() as f64
    }
}

impl ScoreSpaces {
    /// The key of the last computed `seeds.end` among the tasks that differ from this one only in that.
    pub fn get_end_key(&self) -> Stored<u32> {
        let empty_task = Self { seeds: self.seeds.start..self.seeds.start, ..self.clone() };
        Stored::at(Key::derive_from_inputs(&("end of seeds", empty_task.get_output_key())))
    }

    /// What a sweep with another number of seeds computed from `seeds.start` on, in two requests.
    fn find_stored_seeds(&self, store: &Store) -> Result<Shard> {
        let Some(end) = store.find(self.get_end_key())? else { return Ok(Shard::new()) };
        let earlier_task = Self { seeds: self.seeds.start..end, ..self.clone() };
        Ok(store.find(earlier_task.get_output_key())?.unwrap_or_default())
    }

    fn score_seeds(
        &self,
        direction: &Direction,
        seeds: Range<u32>,
        context: &Context,
    ) -> Result<Shard> {
        // The extra words' rows come after those that are scored.
        let mut sources = direction.sources.clone();
        let mut targets = IndexSet::<_>::from_iter(direction.targets.iter().copied());
        let mut extra_pairs = Vec::new();
        for &(source, target) in &direction.extra_pairs {
            extra_pairs.push((sources.len(), targets.insert_full(target).0));
            sources.push(source);
        }
        let words = [&sources[..], &Vec::from_iter(targets)];
        let vectors = DirectionVectors::new(
            load_vectors(direction.orient(&self.vectors).into(), words, context.store)?,
            [direction.sources.len(), direction.targets.len()],
        );

        let finished_count = AtomicU32::new(0);
        let score_seed = |seed| {
            let split = Split::new(direction.gold.len(), seed);
            let pairs = split.train.iter().map(|&source| (source, direction.gold[source]));
            let training = Training::new(pairs.chain(extra_pairs.iter().copied()));
            let spaces = vectors.build_spaces(&training, &self.pca).map_err(Error::method)?;
            let finished_count = finished_count.fetch_add(1, Ordering::Relaxed) + 1;
            (context.progress)(f64::from(finished_count) / seeds.len() as f64);
            Ok(spaces
                .into_iter()
                .map(|space| score_space(space, &split, &direction.gold))
                .collect())
        };
        seeds.clone().into_par_iter().with_max_len(1).map(score_seed).collect()
    }
}
