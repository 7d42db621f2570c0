//! The study's stages, in order. Each has the tasks of all the pairs of languages. The plan reads
//! manifests, and never a word list or a vector.

mod discovery;
mod embedding;
mod replication;

use itertools::Itertools;
use lacuna_study::{PlanInterrupt, Planner, Results, Task};

use crate::output::collect::write_results;
use crate::spec::Spec;

pub fn plan(spec: &Spec, planner: &Planner) -> Result<Results, PlanInterrupt> {
    let embeddings = embedding::run_stage(spec, planner)?;
    let judge_tasks = spec.judges.create_tasks();
    planner.run_on_workers("judging", judge_tasks.iter().flatten().flatten())?;
    let odds = (judge_tasks.iter())
        .map(|judge| judge.each_ref().map(|tasks| tasks.iter().map(Task::get_output_key).collect()))
        .collect_vec();
    let mut pairs = discovery::run_stages(spec, embeddings, planner)?;
    replication::run_stages(spec, &mut pairs, &odds, planner)?;
    Ok(planner.run_final_stage("tables", |_| write_results(spec, pairs, &odds, planner.store))?)
}
