//! Reads the stages' outputs into [`Findings`], and writes the results. Each kind of output is
//! requested for all pairs of languages together.

use itertools::Itertools;
use lacuna_store::{Store, Stored};
use lacuna_study::{Result, Results, Task};

use super::findings::{Findings, PairFindings};
use super::{report, summary, tables};
use crate::discovery::findings::Discovery;
use crate::discovery::language_test::TestResult;
use crate::discovery::language_verdict::{LanguageTests, TestedEmbedding};
use crate::discovery::search::Ranking;
use crate::embedding::{Embedding, EmbeddingKeys};
use crate::input::review::Review;
use crate::lexicon::Lexicon;
use crate::replication::classify::Classify;
use crate::replication::extra_pairs::{OddsKeys, load_odds};
use crate::replication::select::{Selection, list_selected};
use crate::replication::spaces::{READ_AHEAD_SHARDS, Shard};
use crate::replication::summarise::{Configuration, Replication};
use crate::spec::Spec;

const READ_AHEAD_RANKINGS: usize = 8;

/// What the stages produced for one pair of languages.
pub struct PairOutputs {
    pub embeddings: Vec<EmbeddingKeys>,
    pub selection: Vec<Selection>,
    pub ranked: Vec<RankedEmbedding>,
    /// One for each direction of replication.
    pub classifiers: Vec<Classify>,
    /// Why a source with known gaps has no replication.
    pub unreplicated: Vec<String>,
}

/// An embedding that discovery uses.
pub struct RankedEmbedding {
    /// In the pair's `embeddings`.
    pub index: usize,
    pub ranking: Stored<Ranking>,
    pub language_test: Stored<TestResult>,
}

pub fn write_results(
    spec: &Spec,
    outputs: Vec<PairOutputs>,
    odds: &OddsKeys,
    store: &Store,
) -> Result<Results> {
    let lexicons = store.get_many(spec.pairs.iter().map(|pair| pair.lexicon))?;
    let review = store.get(spec.review)?;
    let findings = Findings {
        spec,
        odds: load_odds(odds, store)?,
        extra_pairs: store.get(spec.extra_pairs)?,
        pairs: collect_pairs(spec, &lexicons, &review, &outputs, store)?,
        review,
    };
    let write_report = || report::write(&findings).files();
    let (tables, report) = rayon::join(|| tables::write(&findings, store), write_report);
    let mut tables = tables?;
    tables.add_files(report)?;
    Ok(tables.finish(summary::describe(&findings)))
}

fn collect_pairs<'a>(
    spec: &Spec,
    lexicons: &'a [Lexicon],
    review: &Review,
    outputs: &[PairOutputs],
    store: &Store,
) -> Result<Vec<PairFindings<'a>>> {
    let ranked = || outputs.iter().flat_map(|pair| &pair.ranked);
    let classifiers = || outputs.iter().flat_map(|pair| &pair.classifiers);
    let mut embeddings =
        Embedding::load_all(outputs.iter().flat_map(|pair| &pair.embeddings), store)?.into_iter();
    let mut test_results = store.get_many(ranked().map(|ranked| ranked.language_test))?.into_iter();
    let mut rankings = store.stream(ranked().map(|ranked| ranked.ranking), READ_AHEAD_RANKINGS);
    let mut directions = (store.get_many(classifiers().map(|task| task.direction))?.into_iter())
        .zip(store.get_many(classifiers().map(Task::get_output_key))?);
    let mut shards =
        store.stream(classifiers().flat_map(|task| task.spaces.concat()), READ_AHEAD_SHARDS);

    let mut pairs = Vec::new();
    for (lexicon, pair) in lexicons.iter().zip(outputs) {
        let embeddings = embeddings.by_ref().take(pair.embeddings.len()).collect_vec();
        let used = pair.ranked.iter().map(|ranked| &embeddings[ranked.index]).collect_vec();
        let tested =
            used.iter().zip(&mut test_results).map(|(embedding, result)| TestedEmbedding {
                name: embedding.name.clone(),
                is_fallback: spec.scoring.fallbacks.contains(&embedding.model),
                result,
            });
        let language_tests = LanguageTests(tested.collect());
        let rankings: Vec<_> = rankings.by_ref().take(used.len()).try_collect()?;
        let discoveries = Discovery::create_all(
            lexicon,
            &used,
            &rankings,
            review,
            language_tests.is_passed(),
            spec,
        );

        let mut replications = Vec::new();
        for (task, (words, classification)) in pair.classifiers.iter().zip(&mut directions) {
            let mut configurations = Vec::new();
            for (index, keys) in list_selected(&pair.selection).zip(&task.spaces) {
                let seeds: Shard = shards.by_ref().take(keys.len()).flatten_ok().try_collect()?;
                configurations.extend(Configuration::create_all(
                    &embeddings[index].name,
                    seeds,
                    &spec.settings.pca,
                ));
            }
            let (source, target) = words.orient(&lexicon.languages);
            replications.push(Replication {
                source,
                target,
                words,
                configurations,
                classification,
            });
        }
        pairs.push(PairFindings {
            lexicon,
            embeddings,
            selection: pair.selection.clone(),
            language_tests,
            discoveries,
            replications,
            unreplicated: pair.unreplicated.clone(),
        });
    }
    Ok(pairs)
}
