//! The gap study, after Jung, Cohen and Bergen (2026). A gap is a source word with no one-word
//! equivalent in the target language, and its nearest target word tends to lie far away.
//!
//! The two methods are in `discovery` and `replication`, between `input` and `output`. `plan` puts
//! their steps in order.

#[cfg(test)]
mod coverage;
mod discovery;
mod embedding;
mod indices;
mod input;
mod lexicon;
mod migration;
mod output;
mod plan;
mod replication;
mod settings;
mod spec;
mod statistic;
mod word_lists;

use lacuna_formats::sweep::SweepFile;
use lacuna_store::{Key, Store, Stored};
use lacuna_study::embedding::Embed;
use lacuna_study::{
    InputLoader, PlanInterrupt, Planner, Prepared, Result, Results, Study, TaskHandler,
};

use self::discovery::{language_test, search};
pub use self::input::prepare::build_passages;
use self::replication::{acceptability, choose, select, spaces};

pub struct Gaps;

impl Study for Gaps {
    fn name(&self) -> &'static str {
        "gaps"
    }

    fn version(&self) -> u32 {
        4
    }

    // The samples are links into `examples`, which `cargo package` follows.
    fn starter(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("sweep.toml", include_str!("../starter/sweep.toml")),
            ("en.csv", include_str!("../starter/en.csv")),
            ("es.csv", include_str!("../starter/es.csv")),
            ("translations.csv", include_str!("../starter/translations.csv")),
        ]
    }

    fn get_output_names(&self) -> &'static [&'static str] {
        &[
            "acceptability",
            "candidates",
            "classifiers",
            "configurations",
            "directions",
            "discovery",
            "gappiness",
            "language_test",
            "pca_sweep",
            "selection",
            "spaces",
            "thresholds",
            "unknown_words",
            "verdicts",
        ]
    }

    fn prepare(&self, sweep: &SweepFile, loader: &mut InputLoader) -> Result<Prepared> {
        input::prepare::prepare(sweep, loader)
    }

    fn migrate_format_1_spec(&self, spec: Key, store: &Store) -> Result<Key> {
        migration::migrate_from_format_1(spec, store)
    }

    fn plan(&self, spec: Key, planner: &Planner) -> Result<Results, PlanInterrupt> {
        plan::plan(&planner.store.get(Stored::at(spec))?, planner)
    }

    fn list_task_handlers(&self) -> Vec<TaskHandler> {
        vec![
            TaskHandler::of::<Embed>(),
            TaskHandler::of::<word_lists::PrepareLists>(),
            TaskHandler::of::<choose::ChooseWords>(),
            TaskHandler::of::<search::FindNeighbours>(),
            TaskHandler::of::<search::Rank>(),
            TaskHandler::of::<language_test::TestLanguages>(),
            TaskHandler::of::<acceptability::Judge>(),
            TaskHandler::of::<select::ScoreEmbedding>(),
            TaskHandler::of::<spaces::ScoreSpaces>(),
            TaskHandler::of::<replication::classify::Classify>(),
        ]
    }
}
