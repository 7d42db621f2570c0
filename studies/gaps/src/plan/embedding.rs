//! The stage that embeds each list once, however many languages it is compared with.

use itertools::Itertools;
use lacuna_study::embedding::{Embed, Vectors};
use lacuna_study::{PlanInterrupt, Planner, Task};

use crate::embedding::{EmbeddingKeys, load_chunks};
use crate::indices::LanguageIndex;
use crate::spec::{LanguagePair, Model, Source, Spec};

/// The embeddings of each pair of languages.
pub fn run_stage(spec: &Spec, planner: &Planner) -> Result<Vec<Vec<EmbeddingKeys>>, PlanInterrupt> {
    let languages = spec.pairs.iter().flat_map(|pair| pair.languages).unique();
    let tasks = (spec.models.iter().cartesian_product(languages))
        .flat_map(|(model, language)| create_tasks(spec, model, language, planner))
        .collect_vec();
    let manifests =
        load_chunks(planner.run_on_workers("embeddings", &tasks)?.into_iter(), planner.store)?;

    let list_embeddings = |pair: &LanguagePair, model: &Model| match &model.source {
        Source::Ready(vectors) => vec![EmbeddingKeys {
            name: model.name.clone(),
            model: model.name.clone(),
            vectors: pair.languages.map(|language| vectors[language.0].clone()),
            chunks: None,
        }],
        Source::Network { kinds, .. } => {
            let chunks = pair.languages.map(|language| {
                create_tasks(spec, model, language, planner)
                    .iter()
                    .map(Task::get_output_key)
                    .collect_vec()
            });
            let create_keys = |(index, kind)| EmbeddingKeys {
                name: format!("{}:{kind}", model.name),
                model: model.name.clone(),
                vectors: chunks.each_ref().map(|chunks| {
                    Vectors::from_blocks(
                        chunks.iter().map(|chunk| manifests[&chunk.key()].vectors[index]).collect(),
                    )
                }),
                chunks: Some(chunks.clone()),
            };
            kinds.iter().enumerate().map(create_keys).collect()
        }
    };
    let list_for_pair =
        |pair| spec.models.iter().flat_map(|model| list_embeddings(pair, model)).collect();
    Ok(spec.pairs.iter().map(list_for_pair).collect())
}

fn create_tasks(
    spec: &Spec,
    Model { name, source }: &Model,
    language: LanguageIndex,
    planner: &Planner,
) -> Vec<Embed> {
    let Source::Network { model, kinds } = source else { return Vec::new() };
    let passages =
        if spec.scoring.bare.contains(name) { &spec.scoring.bare_passages } else { &spec.passages };
    let create_task = |&chunk| Embed::new(model, kinds.clone(), chunk, planner);
    passages[language.0].iter().map(create_task).collect()
}
