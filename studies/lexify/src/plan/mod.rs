//! The study's stages, in order. The plan reads manifests, and never a corpus.

mod domains;
mod embedding;

use itertools::Itertools;
use lacuna_learn::ranks::Estimate;
use lacuna_study::{PlanInterrupt, Planner, Results, Task};

use self::embedding::Embeddings;
use crate::align::corpus::CorpusKeys;
use crate::align::seed_words::FindSeeds;
use crate::align::task::AlignCorpus;
use crate::indices::LanguageIndex;
use crate::output::findings::{BASELINE, Induced, StageOutputs};
use crate::output::write_results;
use crate::predict::induce::CrossValidate;
use crate::predict::select::{SelectTokens, Selection};
use crate::spec::{Language, Spec};

pub fn plan(spec: &Spec, planner: &Planner) -> Result<Results, PlanInterrupt> {
    let corpora = align_corpora(spec, planner)?;
    let selections = select_tokens(spec, &corpora, planner)?;
    let mut outputs = StageOutputs {
        corpora,
        selections: &selections,
        induction: Vec::new(),
        domains: Vec::new(),
    };
    if let Some(model) = &spec.model {
        let embeddings = Embeddings::run_stage(model, &selections, planner)?;
        outputs.induction = cross_validate(spec, &selections, &embeddings, planner)?;
        outputs.domains = domains::run_stages(&spec.settings, &selections, &embeddings, planner)?;
    }
    Ok(planner.run_final_stage("tables", |progress| {
        write_results(spec, outputs, planner.store, progress)
    })?)
}

fn align_corpora(spec: &Spec, planner: &Planner) -> Result<Vec<CorpusKeys>, PlanInterrupt> {
    let create_tagging = |language: &Language| FindSeeds {
        utterances: language.utterances,
        words: language.word_count,
    };
    let untagged = spec.languages.iter().filter(|language| language.seeds.is_none());
    planner.run_on_workers("seed words", &untagged.map(create_tagging).collect_vec())?;
    let create_alignment = |language: &Language| AlignCorpus {
        utterances: language.utterances,
        seeds: language.seeds.unwrap_or_else(|| create_tagging(language).get_output_key()),
        outside: language.outside.clone(),
        settings: spec.settings.align,
        words: language.word_count,
    };
    let tasks = spec.languages.iter().map(create_alignment).collect_vec();
    let alignments = tasks.iter().zip(planner.run_on_workers("alignment", &tasks)?);
    Ok(alignments
        .map(|(task, alignment)| CorpusKeys {
            utterances: task.utterances,
            tokens: task.seeds,
            alignment,
        })
        .collect())
}

/// Empty if the sweep only aligns.
fn select_tokens(
    spec: &Spec,
    corpora: &[CorpusKeys],
    planner: &Planner,
) -> Result<Vec<Selection>, PlanInterrupt> {
    let settings = &spec.settings;
    let create_task = |(language, &corpus): (&Language, &CorpusKeys)| SelectTokens {
        corpus,
        word_count: language.word_count,
        context: settings.context,
        induce: settings.induce.clone(),
        domains: settings.domains.clone(),
    };
    let tasks = spec
        .languages
        .iter()
        .zip(corpora)
        .filter(|_| settings.needs_vectors())
        .map(create_task)
        .collect_vec();
    Ok(planner.store.get_many(planner.run_on_workers("selection", &tasks)?)?)
}

fn cross_validate<'a>(
    spec: &'a Spec,
    selections: &'a [Selection],
    embeddings: &Embeddings,
    planner: &Planner,
) -> Result<Vec<Induced<'a>>, PlanInterrupt> {
    let classifiers = &spec.settings.induce.classifiers;
    let mut languages = Vec::new();
    for (index, selection) in selections.iter().enumerate() {
        if let Some(Ok(induction)) = &selection.induction {
            let vectors = embeddings.get_vectors(LanguageIndex(index), &induction.tokens);
            let tasks = classifiers
                .iter()
                .map(|&classifier| CrossValidate::create_tasks(classifier, induction, &vectors));
            languages.push((&spec.languages[index].name, induction, tasks.collect_vec()));
        }
    }
    let outputs = planner
        .run_on_workers("induction", languages.iter().flat_map(|(.., tasks)| tasks).flatten())?;
    let mut outputs = planner.store.get_many(outputs)?.into_iter();

    let mut rows = Vec::new();
    for (language, induction, tasks) in languages {
        let baseline = induction.baseline.value;
        let create_row = |classifier, accuracy: Estimate| Induced {
            language,
            classifier,
            induction,
            accuracy,
            error_reduction: (baseline < 1.0)
                .then(|| (accuracy.value - baseline) / (1.0 - baseline)),
        };
        rows.push(create_row(BASELINE.to_owned(), induction.baseline));
        for (classifier, tasks) in classifiers.iter().zip(tasks) {
            let correct_counts = outputs.by_ref().take(tasks.len()).concat();
            rows.push(create_row(
                classifier.name(),
                induction.folds.estimate_accuracy(&correct_counts),
            ));
        }
    }
    Ok(rows)
}
