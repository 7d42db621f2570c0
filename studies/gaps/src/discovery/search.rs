//! Discovery's search, as tasks: every word against the whole of the other list.

use std::ops::Range;

use itertools::Itertools;
use lacuna_embed::Compute;
use lacuna_learn::linalg::{mean_of_rows, unit_rows};
use lacuna_learn::search::{self, Nearest};
use lacuna_store::{Store, Stored};
use lacuna_study::embedding::Vectors;
use lacuna_study::{Context, Error, ResourceKind, ResourceRequirements, Result, Task};
use ndarray::{Array2, s};
use serde::{Deserialize, Serialize};

use crate::embedding::load_vectors;
use crate::indices::WordIndex;
use crate::lexicon::Both;

/// Each shard reads both lists and stores lists of its own, so they are few and large.
const MIN_SHARD_ROWS: usize = 12_288;
const MAX_SHARD_COUNT: usize = 16;

/// One embedding's vectors of the words that it can spell.
#[derive(Clone, Serialize, Deserialize)]
pub struct Lists {
    pub vectors: Both<Vectors>,
    pub words: Both<Stored<Vec<WordIndex>>>,
    pub sizes: Both<usize>,
    pub compute: Compute,
}

pub struct LoadedLists {
    pub words: Both<Vec<WordIndex>>,
    pub vectors: Both<Array2<f32>>,
}

impl Lists {
    pub fn create_tasks(self) -> (Vec<FindNeighbours>, Rank) {
        let size = self.sizes[0];
        let step = size.div_ceil(size.div_ceil(MIN_SHARD_ROWS).min(MAX_SHARD_COUNT));
        let shards = (0..size)
            .step_by(step)
            .map(|start| FindNeighbours {
                lists: self.clone(),
                rows: start..size.min(start + step),
            })
            .collect_vec();
        let rank = Rank { shards: shards.iter().map(Task::get_output_key).collect(), lists: self };
        (shards, rank)
    }

    /// Each language's words, and their vectors centred on their mean and scaled to unit length.
    pub fn load(&self, store: &Store) -> Result<LoadedLists> {
        let words: Both<_> = store.get_many(self.words)?.try_into().expect("there are two lists");
        let vectors = load_vectors(self.vectors.each_ref(), [&words[0], &words[1]], store)?;
        let normalise = |mut vectors: Array2<f32>| {
            vectors -= &mean_of_rows(vectors.view(), &(0..vectors.nrows()).collect_vec());
            unit_rows(vectors)
        };
        Ok(LoadedLists { words, vectors: vectors.map(normalise) })
    }

    pub fn get_requirements(&self) -> ResourceRequirements {
        match self.compute {
            // One copy of long lists for each core would not fit in memory.
            Compute::Cpu if self.sizes.iter().sum::<usize>() > MIN_SHARD_ROWS => {
                ResourceRequirements { kind: ResourceKind::AllCores, model: None }
            }
            compute => ResourceRequirements::on(compute, 4096 * self.sizes[0].max(self.sizes[1])),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct FindNeighbours {
    lists: Lists,
    /// Of the first list.
    rows: Range<usize>,
}

impl Task for FindNeighbours {
    const NAME: &'static str = "gaps.neighbours";
    const VERSION: u32 = 1;
    /// Those rows' neighbours, and the whole second list's among those rows.
    type Output = Both<Vec<Nearest>>;

    fn run(&self, context: &Context) -> Result<Self::Output> {
        let [first, second] = self.lists.load(context.store)?.vectors;
        let device = context.device(self.lists.compute)?;
        let rows = first.slice(s![self.rows.clone(), ..]);
        search::both_ways(rows, self.rows.start, second.view(), &device, &|| {
            (context.progress)(0.5)
        })
        .map_err(Error::method)
    }

    fn get_requirements(&self) -> ResourceRequirements {
        self.lists.get_requirements()
    }
}

#[derive(Serialize, Deserialize)]
pub struct Rank {
    pub lists: Lists,
    shards: Vec<Stored<Both<Vec<Nearest>>>>,
}

#[derive(Serialize, Deserialize)]
pub struct Ranking {
    /// For each language, its words that the embedding can spell.
    pub words: Both<Vec<Ranked>>,
}

#[derive(Serialize, Deserialize)]
pub struct RankingManifest {
    pub ranking: Stored<Ranking>,
    /// The fraction of the shorter list's words whose nearest word has them as its own nearest.
    pub mutual_rate: f64,
}

#[derive(Serialize, Deserialize)]
pub struct Ranked {
    pub word: WordIndex,
    /// Its largest, over the whole of the other list.
    pub csls: f32,
    pub cosine: f32,
    pub density: f32,
    /// The ten nearest by cosine, in the order of their CSLS.
    pub nearest: Vec<Neighbour>,
}

#[derive(Serialize, Deserialize)]
pub struct Neighbour {
    /// Of the other list.
    pub word: WordIndex,
    pub cosine: f32,
    /// Its own mean cosine to its nearest words.
    pub density: f32,
}

impl Task for Rank {
    const NAME: &'static str = "gaps.rank";
    const VERSION: u32 = 4;
    const IS_MANIFEST: bool = true;
    type Output = RankingManifest;

    fn run(&self, context: &Context) -> Result<RankingManifest> {
        let store = context.store;
        let device = context.device(self.lists.compute)?;
        let mut nearest = [Vec::new(), vec![Nearest::NONE; self.lists.sizes[1]]];
        for shard in store.stream(self.shards.iter().copied(), 2) {
            let [rows, columns] = shard?;
            nearest[0].extend(rows);
            nearest[1].iter_mut().zip(&columns).for_each(|(all, some)| all.merge(some));
        }
        let LoadedLists { words, vectors } = self.lists.load(store)?;
        let densities =
            nearest.each_ref().map(|side| side.iter().map(Nearest::density).collect_vec());
        let rank = |side: usize, other: usize| {
            let best = search::best_csls(
                vectors[side].view(),
                &nearest[side],
                vectors[other].view(),
                &nearest[other],
                &device,
            );
            let ranked = |((&word, near), csls): ((&WordIndex, &Nearest), f32)| {
                let neighbour = |(&cosine, row): (&f32, u32)| Neighbour {
                    word: words[other][row as usize],
                    cosine,
                    density: densities[other][row as usize],
                };
                let get_partial_csls = |it: &Neighbour| 2.0 * it.cosine - it.density;
                let nearest = near.cosines.iter().zip(near.rows).map(neighbour);
                let nearest = nearest
                    .sorted_by(|a, b| get_partial_csls(b).total_cmp(&get_partial_csls(a)))
                    .collect();
                Ranked { word, csls, cosine: near.cosines[0], density: near.density(), nearest }
            };
            Ok::<_, Error>(
                words[side]
                    .iter()
                    .zip(&nearest[side])
                    .zip(best.map_err(Error::method)?)
                    .map(ranked)
                    .collect_vec(),
            )
        };
        let ranked = [rank(0, 1)?, rank(1, 0)?];
        let is_mutual = |first: &&Ranked| {
            ranked[1][words[1].partition_point(|&word| word < first.nearest[0].word)].nearest[0]
                .word
                == first.word
        };
        let mutual_rate = ranked[0].iter().filter(is_mutual).count() as f64
            / words[0].len().min(words[1].len()) as f64;
        Ok(RankingManifest { ranking: store.add(&Ranking { words: ranked })?, mutual_rate })
    }

    fn get_requirements(&self) -> ResourceRequirements {
        self.lists.get_requirements()
    }
}
