//! Replication's stages, from each source language that has known gaps.

use itertools::Itertools;
use lacuna_study::{PlanInterrupt, Planner, Task};

use crate::output::collect::PairOutputs;
use crate::replication::choose::ChooseWords;
use crate::replication::classify::Classify;
use crate::replication::extra_pairs::OddsKeys;
use crate::replication::select::list_selected;
use crate::replication::spaces::{ScoreSpaces, shard_seeds};
use crate::spec::Spec;

/// Sets `classifiers` and `unreplicated` of each of `pairs`.
pub fn run_stages(
    spec: &Spec,
    pairs: &mut [PairOutputs],
    odds: &OddsKeys,
    planner: &Planner,
) -> Result<(), PlanInterrupt> {
    let settings = &spec.settings;
    let mut replicated =
        spec.pairs.iter().zip(pairs).filter(|(pair, _)| pair.has_known_gaps).collect_vec();
    let tasks = (replicated.iter())
        .map(|(pair, outputs)| ChooseWords {
            lexicon: pair.lexicon,
            selected_embeddings: list_selected(&outputs.selection)
                .map(|index| outputs.embeddings[index].clone())
                .collect(),
            unknown_words: settings.unknown_words,
            extra_pairs: spec.extra_pairs,
            odds: odds.clone(),
        })
        .collect_vec();
    let manifests = planner.store.get_many(planner.run_on_workers("directions", &tasks)?)?;

    let mut shards = Vec::new();
    for ((_, outputs), task, chosen) in itertools::izip!(&mut replicated, &tasks, manifests) {
        outputs.unreplicated = chosen.notes;
        for words in chosen.directions {
            let mut spaces = Vec::new();
            for embedding in &task.selected_embeddings {
                let create_task = |seeds| ScoreSpaces {
                    vectors: embedding.vectors.clone(),
                    words,
                    pca: settings.pca.clone(),
                    seeds,
                };
                let tasks =
                    shard_seeds(settings.seeds, words.word_count).map(create_task).collect_vec();
                spaces.push(tasks.iter().map(Task::get_output_key).collect());
                shards.extend(tasks);
            }
            outputs.classifiers.push(Classify {
                direction: words.direction,
                spaces,
                seeds: settings.seeds,
                pca: settings.pca.clone(),
            });
        }
    }
    planner.store.mark_used(shards.iter().map(|shard| shard.get_end_key().key()));
    planner.run_on_workers("spaces", &shards)?;
    planner.run_locally(
        "classifiers",
        replicated.iter().flat_map(|(_, outputs)| &outputs.classifiers),
    )?;
    Ok(())
}
