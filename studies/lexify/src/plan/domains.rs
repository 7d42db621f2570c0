//! The stages of the domains: training, imputation and the maps.

use std::marker::PhantomData;

use itertools::Itertools;
use lacuna_embed::Compute;
use lacuna_learn::classifier::Points;
use lacuna_learn::perceptron::Perceptron;
use lacuna_learn::ridge::Ridge;
use lacuna_learn::tsne;
use lacuna_store::Stored;
use lacuna_study::{PlanInterrupt, Planner, Task};

use super::embedding::Embeddings;
use crate::indices::LanguageIndex;
use crate::output::findings::{DomainFindings, DomainMap, TokenBlock, TokenPart};
use crate::predict::blocks::{MAX_PART_TOKENS, split_models, split_tokens};
use crate::predict::impute::{
    GatherPoints, ImputationBlock, Impute, Imputer, LanguageModel, Train,
};
use crate::predict::map::{ComputeProbabilities, DrawMap, PlaceTokens, ProbabilityRows};
use crate::predict::select::Selection;
use crate::settings::{self, Settings};

/// A domain, with the parts of each language's points of it. It has none if no language can learn it.
struct DomainPlan<'a> {
    findings: DomainFindings<'a>,
    points: Vec<Vec<Stored<Points>>>,
}

/// For each block of tokens, something for each block of models.
type Grid<T> = Vec<Vec<T>>;

pub fn run_stages<'a>(
    settings: &'a Settings,
    selections: &'a [Selection],
    embeddings: &Embeddings,
    planner: &Planner,
) -> Result<Vec<DomainFindings<'a>>, PlanInterrupt> {
    let create_plan = |(index, domain)| {
        let selections =
            selections.iter().map(|selection: &'a Selection| &selection.domains[index]).collect();
        DomainPlan { findings: DomainFindings::new(domain, selections), points: Vec::new() }
    };
    let mut domains = settings.domains.iter().enumerate().map(create_plan).collect_vec();
    let mut learnable =
        domains.iter_mut().filter(|domain| !domain.findings.learners.is_empty()).collect_vec();
    gather_points(&mut learnable, embeddings, planner)?;
    match settings.imputer {
        settings::Imputer::Ridge => impute::<Ridge>(&mut learnable, embeddings.compute, planner)?,
        settings::Imputer::Mlp100 => {
            impute::<Perceptron>(&mut learnable, embeddings.compute, planner)?
        }
    }
    // The whole lexicon's map would show nothing.
    learnable.retain(|DomainPlan { findings, .. }| {
        !findings.domain.is_whole_lexicon() && findings.count_tokens() >= tsne::MIN_POINT_COUNT
    });
    let training_stage =
        if settings.imputer == settings::Imputer::Mlp100 { None } else { Some("perceptrons") };
    draw_maps(&mut learnable, training_stage, embeddings.compute, planner)?;
    Ok(domains.into_iter().map(|domain| domain.findings).collect())
}

fn gather_points(
    domains: &mut [&mut DomainPlan],
    embeddings: &Embeddings,
    planner: &Planner,
) -> Result<(), PlanInterrupt> {
    let languages = domains.iter().flat_map(|domain| domain.findings.selections.iter().enumerate());
    let tasks = languages.filter(|(_, selection)| selection.tokens.count > 0).map(
        |(language, selection)| {
            GatherPoints(embeddings.get_vectors(LanguageIndex(language), &selection.tokens))
        },
    );
    let outputs = planner.run_on_workers("domain input", &tasks.collect_vec())?;
    let mut outputs = planner.store.get_many(outputs)?.into_iter();
    for DomainPlan { findings, points } in domains.iter_mut().map(|domain| &mut **domain) {
        let mut parts = Vec::new();
        for (language, selection) in findings.selections.iter().enumerate() {
            let own_points =
                (selection.tokens.count > 0).then(|| outputs.next()).flatten().unwrap_or_default();
            for (index, (&occurrences, &points)) in
                selection.occurrences.iter().zip_eq(&own_points).enumerate()
            {
                let token_count =
                    MAX_PART_TOKENS.min(selection.tokens.count - index * MAX_PART_TOKENS);
                parts.push(TokenPart {
                    language: LanguageIndex(language),
                    token_count,
                    occurrences,
                    points,
                });
            }
            points.push(own_points);
        }
        let blocks = split_tokens(&parts, |part| part.token_count).into_iter();
        findings.blocks = blocks
            .map(|parts| TokenBlock { parts: parts.to_vec(), predictions: Vec::new() })
            .collect();
    }
    Ok(())
}

fn impute<C: Imputer>(
    domains: &mut [&mut DomainPlan],
    compute: Compute,
    planner: &Planner,
) -> Result<(), PlanInterrupt> {
    let grids = train_models::<C, _>(domains, Some("training"), compute, planner, Impute)?;
    planner.run_on_workers("imputation", grids.iter().flatten().flatten())?;
    for (domain, grid) in domains.iter_mut().zip(grids) {
        for (block, tasks) in domain.findings.blocks.iter_mut().zip(grid) {
            block.predictions = tasks.iter().map(Task::get_output_key).collect();
        }
    }
    Ok(())
}

/// Runs the `stage` that trains the models, unless they are trained already, and gives each domain's
/// tasks that apply them.
fn train_models<C: Imputer, T>(
    domains: &[&mut DomainPlan],
    stage: Option<&str>,
    compute: Compute,
    planner: &Planner,
    create_task: fn(ImputationBlock<C>) -> T,
) -> Result<Vec<Grid<T>>, PlanInterrupt> {
    let compute = if C::USES_GPU { compute } else { Compute::Cpu };
    let create_trainings = |domain: &DomainPlan| {
        let learners = domain.findings.learners.iter();
        let trainings = learners.map(|(language, training_set)| Train::<C> {
            parts: domain.points[language.0].clone(),
            examples: training_set.examples,
            example_count: training_set.example_count,
            compute,
            classifier: PhantomData,
        });
        trainings.collect_vec()
    };
    let trainings = domains.iter().map(|domain| create_trainings(domain)).collect_vec();
    if let Some(stage) = stage {
        planner.run_on_workers(stage, trainings.iter().flatten())?;
    }
    let create_grid = |(domain, trainings): (&&mut DomainPlan, Vec<Train<C>>)| {
        let sizes =
            domain.findings.learners.iter().map(|(_, set)| (set.example_count, set.lemma_count));
        let models: Vec<(Stored<LanguageModel<C>>, _)> =
            trainings.iter().map(Task::get_output_key).zip(sizes).collect();
        let model_blocks = split_models(&models, |&(_, size)| size);
        let create_row = |tokens: &TokenBlock| {
            let blocks = model_blocks.iter().map(|models| ImputationBlock {
                parts: tokens.parts.iter().map(|part| part.points).collect(),
                token_count: tokens.count_tokens(),
                models: models.iter().map(|&(model, _)| model).collect(),
                compute,
            });
            blocks.map(create_task).collect()
        };
        domain.findings.blocks.iter().map(create_row).collect()
    };
    Ok(domains.iter().zip(trainings).map(create_grid).collect())
}

fn draw_maps(
    domains: &mut [&mut DomainPlan],
    training_stage: Option<&str>,
    compute: Compute,
    planner: &Planner,
) -> Result<(), PlanInterrupt> {
    let grids = train_models(domains, training_stage, compute, planner, ComputeProbabilities)?;
    planner.run_on_workers("map input", grids.iter().flatten().flatten())?;
    let maps = domains
        .iter()
        .zip(grids)
        .map(|(domain, grid)| create_map_task(&domain.findings, grid))
        .collect_vec();
    let samples = planner.store.get_many(planner.run_on_workers("map", &maps)?)?;

    let mut placements = Vec::new();
    for ((domain, map), sample) in domains.iter_mut().zip(maps).zip(samples) {
        let is_sampled = sample.probabilities.is_some();
        let rows = map.probabilities.into_iter().filter(|_| is_sampled);
        let tasks = rows
            .map(|probabilities| PlaceTokens { sample: sample.clone(), probabilities })
            .collect_vec();
        let coordinates = if is_sampled {
            tasks.iter().map(Task::get_output_key).collect()
        } else {
            vec![sample.coordinates]
        };
        domain.findings.map = Some(DomainMap { coordinates });
        placements.extend(tasks);
    }
    planner.run_on_workers("placement", &placements).map(drop)
}

fn create_map_task(findings: &DomainFindings, grid: Grid<ComputeProbabilities>) -> DrawMap {
    let lemma_count = findings.count_lemmas();
    let mut probabilities = Vec::new();
    let mut first_token = 0;
    for (block, tasks) in findings.blocks.iter().zip(grid) {
        let token_count = block.count_tokens();
        let column_blocks = tasks.iter().map(Task::get_output_key).collect();
        probabilities.push(ProbabilityRows {
            first_token,
            token_count,
            lemma_count,
            column_blocks,
        });
        first_token += token_count;
    }
    DrawMap {
        probabilities,
        perplexity: findings.domain.perplexity,
        seed: findings.domain.map_seed,
    }
}
