//! From the keys of a sweep file to checked settings, and those as `run.json` has them.

use itertools::Itertools;
use lacuna_formats::sweep::{Spanned, SweepFile};
use lacuna_formats::text::tidy;
use lacuna_formats::{Encoding, InputError};
use lacuna_study::Diagnostics;
use serde::Serialize;

use super::sweep::{self, Sweep};
use crate::domain::{Domain, WHOLE_LEXICON};
use crate::settings::{AlignSettings, Classifier, Imputer, InduceSettings, Settings, TokenContext};

/// `None` if a setting is invalid, which `diagnostics` then has.
pub fn validate_settings(
    file: &SweepFile,
    sweep: &Sweep,
    diagnostics: &mut Diagnostics,
) -> Option<Settings> {
    let folds = diagnostics.add_error(file.count("folds", &sweep.folds, 20, 2..1001));
    let min_count =
        diagnostics.add_error(file.count("min_count", &sweep.min_count, 10, 1..1_000_001));
    let domains = diagnostics.add_error(validate_domains(file, &sweep.domains));
    Some(Settings {
        align: AlignSettings {
            aligner: sweep.aligner,
            keep_marks: sweep.keep_marks,
            merge_overlap: sweep.merge_overlap,
        },
        context: sweep.context,
        induce: InduceSettings {
            classifiers: sweep
                .classifiers
                .as_deref()
                .unwrap_or(&[Classifier::Ridge])
                .iter()
                .copied()
                .unique()
                .collect(),
            folds: folds?,
            fold_by: sweep.fold_by,
            min_count: min_count?,
        },
        imputer: sweep.imputer,
        domains: domains?,
    })
}

fn validate_domains(
    file: &SweepFile,
    entries: &[Spanned<sweep::Domain>],
) -> Result<Vec<Domain>, InputError> {
    let mut domains: Vec<Domain> = Vec::new();
    for entry in entries {
        let written = entry.get_ref();
        let words =
            written.words.iter().map(|word| tidy(&word.to_lowercase())).unique().collect_vec();
        if domains.iter().any(|domain| domain.name == written.name) {
            return Err(file
                .locate(entry)
                .error(format!("two domains are named `{}`", written.name), "Rename one."));
        }
        let is_invalid = |word: &String| {
            word.is_empty() || word.contains(',') || (word == WHOLE_LEXICON && words.len() > 1)
        };
        if words.is_empty() || words.iter().any(is_invalid) {
            let hint = "Write `words = [\"cut\", \"cut off\"]`, or `words = [\"*\"]` for the whole lexicon.";
            return Err(file
                .locate(entry)
                .error(format!("`{}` needs a list of words", written.name), hint));
        }
        domains.push(Domain {
            name: written.name.clone(),
            words,
            min_tokens: file.count("min_tokens", &written.min_tokens, 30, 1..1_000_001)?,
            min_count: file.count("min_count", &written.min_count, 5, 1..1_000_001)?,
            perplexity: file.count("perplexity", &written.perplexity, 40, 1..1001)?,
            map_seed: file.count("map_seed", &written.map_seed, 0, 0..1 << 31)? as u32,
        });
    }
    Ok(domains)
}

/// The sweep with every default filled in: its inputs as written, and its settings as checked.
#[derive(Serialize)]
struct ResolvedSweep<'a> {
    study: &'a str,
    corpora: Vec<&'a sweep::Corpus>,
    encoding: Option<Encoding>,
    seed_words: Option<&'a String>,
    outside_aligners: Vec<ResolvedAligner<'a>>,
    model: Option<ResolvedModel<'a>>,
    #[serde(flatten)]
    align: &'a AlignSettings,
    context: &'a TokenContext,
    #[serde(flatten)]
    induce: &'a InduceSettings,
    imputer: &'a Imputer,
    domains: &'a [Domain],
}

#[derive(Serialize)]
struct ResolvedAligner<'a> {
    name: &'a str,
    links: &'a str,
}

#[derive(Serialize)]
pub struct ResolvedModel<'a> {
    pub id: &'a str,
    pub revision: &'a str,
}

pub fn resolve_sweep(
    sweep: &Sweep,
    settings: &Settings,
    model: Option<ResolvedModel>,
) -> serde_json::Value {
    // Exhaustive, so that a new setting cannot be left out of `run.json`.
    let Settings { align, context, induce, imputer, domains } = settings;
    let aligners = sweep.outside_aligners.iter();
    serde_json::json!(ResolvedSweep {
        study: &sweep.study,
        corpora: sweep.corpora.iter().map(|entry| &entry.get_ref().0).collect(),
        encoding: sweep.encoding,
        seed_words: sweep.seed_words.as_ref().map(Spanned::get_ref),
        outside_aligners: aligners
            .map(|aligner| ResolvedAligner { name: &aligner.name, links: aligner.links.get_ref() })
            .collect(),
        model,
        align,
        context,
        induce,
        imputer,
        domains,
    })
}
