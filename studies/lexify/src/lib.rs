//! The lexification study, after Beekhuizen (2025). Each language has its own texts with free
//! translations. The study learns which word each language uses for an English word in context,
//! then predicts what every language would have said in every other language's texts.
//!
//! The method's steps are in `align`, `lemmas` and `predict`, between `input` and `output`. `plan`
//! puts them in order.

mod align;
mod domain;
pub mod english;
mod indices;
mod input;
mod lemmas;
mod output;
mod plan;
mod predict;
mod settings;
mod spec;

use lacuna_formats::sweep::SweepFile;
use lacuna_learn::perceptron::Perceptron;
use lacuna_learn::ridge::Ridge;
use lacuna_store::{Key, Store, Stored};
use lacuna_study::embedding::Embed;
use lacuna_study::{
    InputLoader, PlanInterrupt, Planner, Prepared, Result, Results, Study, TaskHandler,
};

use crate::predict::{impute, induce, map, select};

pub struct Lexify;

impl Study for Lexify {
    fn name(&self) -> &'static str {
        "lexify"
    }

    fn version(&self) -> u32 {
        3
    }

    // The samples are links into `examples`, which `cargo package` follows.
    fn starter(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("sweep.toml", include_str!("../starter/sweep.toml")),
            ("corpora/german.txt", include_str!("../starter/german.txt")),
            ("corpora/indonesian.txt", include_str!("../starter/indonesian.txt")),
            ("corpora/spanish.txt", include_str!("../starter/spanish.txt")),
        ]
    }

    fn get_output_names(&self) -> &'static [&'static str] {
        &[
            "alignment_scores",
            "alignments",
            "bitexts/*.txt",
            "corpora",
            "domain_rates",
            "imputed",
            "induction",
            "left_out",
            "map",
            "outside_scores",
        ]
    }

    fn prepare(&self, sweep: &SweepFile, loader: &mut InputLoader) -> Result<Prepared> {
        input::prepare::prepare(sweep, loader)
    }

    fn migrate_format_1_spec(&self, spec: Key, store: &Store) -> Result<Key> {
        spec::migrate_from_format_1(spec, store)
    }

    fn plan(&self, spec: Key, planner: &Planner) -> Result<Results, PlanInterrupt> {
        plan::plan(&planner.store.get(Stored::at(spec))?, planner)
    }

    fn list_task_handlers(&self) -> Vec<TaskHandler> {
        vec![
            TaskHandler::of::<align::seed_words::FindSeeds>(),
            TaskHandler::of::<align::task::AlignCorpus>(),
            TaskHandler::of::<select::SelectTokens>(),
            TaskHandler::of::<Embed>(),
            TaskHandler::of::<induce::CrossValidate>(),
            TaskHandler::of::<impute::GatherPoints>(),
            TaskHandler::of::<impute::Train<Ridge>>(),
            TaskHandler::of::<impute::Impute<Ridge>>(),
            TaskHandler::of::<impute::Train<Perceptron>>(),
            TaskHandler::of::<impute::Impute<Perceptron>>(),
            TaskHandler::of::<map::ComputeProbabilities>(),
            TaskHandler::of::<map::DrawMap>(),
            TaskHandler::of::<map::PlaceTokens>(),
        ]
    }
}
