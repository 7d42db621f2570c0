//! The stages from the embeddings to those that are selected, their rankings and their language tests.

use itertools::{Itertools, izip};
use lacuna_learn::search::NEIGHBOURS;
use lacuna_study::{Error, PlanInterrupt, Planner, Result, Task};

use crate::discovery::language_test::TestLanguages;
use crate::discovery::search::Lists;
use crate::embedding::EmbeddingKeys;
use crate::output::collect::{PairOutputs, RankedEmbedding};
use crate::replication::select::{self, ScoreEmbedding, Selection};
use crate::spec::Spec;
use crate::word_lists::{PrepareLists, PreparedLists};

#[derive(Debug, thiserror::Error)]
enum SelectionError {
    #[error(
        "no selected model can spell {NEIGHBOURS} words of both `{0}` and `{1}`\nChoose models that know these scripts."
    )]
    Unspellable(String, String),
    #[error("`{0}` gives every pair of words the same cosine\nLeave this embedding out.")]
    NoVariation(String),
}

/// `embeddings` has those of each pair of languages.
pub fn run_stages(
    spec: &Spec,
    embeddings: Vec<Vec<EmbeddingKeys>>,
    planner: &Planner,
) -> Result<Vec<PairOutputs>, PlanInterrupt> {
    let tasks = (spec.pairs.iter().zip(&embeddings))
        .map(|(pair, embeddings)| PrepareLists {
            lexicon: pair.lexicon,
            embeddings: embeddings.clone(),
            unknown_words: spec.settings.unknown_words,
        })
        .collect_vec();
    let prepared = planner.store.get_many(planner.run_on_workers("word lists", &tasks)?)?;
    let selections = select_by_translations(spec, &embeddings, &prepared, planner)?;

    let searches = izip!(&embeddings, &prepared, &selections)
        .map(|(embeddings, prepared, selection)| {
            list_searches(spec, embeddings, prepared, selection.as_deref())
        })
        .collect_vec();
    let (shards, ranks): (Vec<_>, Vec<_>) =
        searches.iter().flatten().map(|(_, lists)| lists.clone().create_tasks()).unzip();
    planner.run_on_workers("neighbours", shards.iter().flatten())?;
    let mut manifests =
        planner.store.get_many(planner.run_on_workers("ranking", &ranks)?)?.into_iter();

    let mut outputs = Vec::new();
    let mut language_tasks = Vec::new();
    for (pair, embeddings, prepared, selection, searches) in
        izip!(&spec.pairs, embeddings, prepared, selections, searches)
    {
        let searches = searches.into_iter().zip(&mut manifests).collect_vec();
        let selection = selection.unwrap_or_else(|| {
            let mut rates = vec![None; embeddings.len()];
            for ((index, _), manifest) in &searches {
                rates[*index] = Some(manifest.mutual_rate);
            }
            select::select_by_mutual_neighbours(&rates, spec.settings.keep)
        });
        let mut ranked = Vec::new();
        for ((index, lists), manifest) in searches {
            if is_selected(&selection, index) {
                let task = TestLanguages::new(&lists, manifest.ranking, prepared.test_inputs);
                ranked.push(RankedEmbedding {
                    index,
                    ranking: manifest.ranking,
                    language_test: task.get_output_key(),
                });
                language_tasks.push(task);
            }
        }
        if ranked.is_empty() {
            let [first, second] = pair.codes.clone();
            return Err(Error::method(SelectionError::Unspellable(first, second)).into());
        }
        outputs.push(PairOutputs {
            embeddings,
            selection,
            ranked,
            classifiers: Vec::new(),
            unreplicated: Vec::new(),
        });
    }
    planner.run_on_workers("languages", &language_tasks)?;
    Ok(outputs)
}

/// For each pair of languages. `None` if it has too few translations, so that the search must select.
fn select_by_translations(
    spec: &Spec,
    embeddings: &[Vec<EmbeddingKeys>],
    prepared: &[PreparedLists],
    planner: &Planner,
) -> Result<Vec<Option<Vec<Selection>>>, PlanInterrupt> {
    let mut tasks = Vec::new();
    for (embeddings, prepared) in embeddings.iter().zip(prepared) {
        if let Some(translations) = &prepared.translations {
            tasks.extend(embeddings.iter().map(|embedding| ScoreEmbedding {
                vectors: embedding.vectors.clone(),
                pairs: translations.items,
                compute: spec.compute.for_search(translations.length.pow(2)),
            }));
        }
    }
    let mut outputs =
        planner.store.get_many(planner.run_on_workers("selection", &tasks)?)?.into_iter();
    let mut select_for_pair = |embeddings: &[EmbeddingKeys]| {
        let contrasts = embeddings.iter().zip(&mut outputs).map(|(embedding, contrast)| {
            contrast
                .ok_or_else(|| Error::method(SelectionError::NoVariation(embedding.name.clone())))
        });
        Ok(select::select_by_translations(
            &contrasts.collect::<Result<Vec<_>>>()?,
            spec.settings.keep,
        ))
    };
    (embeddings.iter().zip(prepared))
        .map(|(embeddings, prepared)| {
            prepared.translations.is_some().then(|| select_for_pair(embeddings)).transpose()
        })
        .collect()
}

/// Each embedding that may be selected and can spell enough of both lists, with its index.
fn list_searches(
    spec: &Spec,
    embeddings: &[EmbeddingKeys],
    prepared: &PreparedLists,
    selection: Option<&[Selection]>,
) -> Vec<(usize, Lists)> {
    let all = embeddings.iter().zip(&prepared.known_words).map(|(embedding, words)| Lists {
        vectors: embedding.vectors.clone(),
        words: words.each_ref().map(|list| list.items),
        sizes: words.each_ref().map(|list| list.length),
        compute: spec.compute.for_search(words[0].length * words[1].length),
    });
    all.enumerate()
        .filter(|(index, _)| selection.is_none_or(|selection| is_selected(selection, *index)))
        .filter(|(_, lists)| lists.sizes.iter().all(|&size| size >= NEIGHBOURS))
        .collect()
}

fn is_selected(selection: &[Selection], embedding: usize) -> bool {
    selection.iter().any(|row| row.embedding == embedding && row.selected)
}
