//! From a sweep file to a job: everything that can be found wrong is found here, all at once, and
//! before the model's download.

use std::path::Path;

use itertools::Itertools;
use lacuna_formats::corpus::directory::About;
use lacuna_formats::sweep::{Spanned, SweepFile};
use lacuna_formats::{InputError, SourceLocation, links, seeds};
use lacuna_study::{Diagnostics, InputLoader, Prepared, Result};
use rayon::prelude::*;

use super::corpora::{self, Corpus};
use super::describe::{describe_corpora, describe_steps};
use super::footprint::predict_footprint;
use super::sources::{self, Reading};
use super::sweep::Sweep;
use super::validation::{ResolvedModel, resolve_sweep, validate_settings};
use crate::align::{bitext, seed_words};
use crate::settings::Settings;
use crate::spec::{Counts, Language, LeftOut, Spec};

const DEFAULT_MODEL: &str = "google-bert/bert-base-cased";

pub fn prepare(file: &SweepFile, loader: &mut InputLoader) -> Result<Prepared> {
    let (file, sweep, mut diagnostics) = Diagnostics::parse::<Sweep>(file)?;
    let file = &file;
    let settings = validate_settings(file, &sweep, &mut diagnostics);
    let Reading { lines, about, unused, empty, is_whole } =
        sources::read(file, &sweep, loader, &mut diagnostics);
    let corpora = diagnostics
        .add_error(corpora::gather(lines, sweep.seed_words.is_none()))
        .unwrap_or_default();
    let usable = corpora.iter().filter(|corpus| corpus.obstacle.is_none()).collect_vec();
    if usable.is_empty() && is_whole {
        diagnostics.add_errors(explain_empty_sweep(file, &corpora).into_iter().map(Err::<(), _>));
    }
    let languages = diagnostics.add_errors(
        usable
            .par_iter()
            .map(|corpus| store_language(file, &sweep, corpus, loader))
            .collect::<Vec<_>>(),
    );
    for aligner in &sweep.outside_aligners {
        if languages.as_ref().is_some_and(|all| {
            !all.iter()
                .flat_map(|language| &language.outside)
                .any(|(name, _)| *name == aligner.name)
        }) {
            let hint = "Put each language's links there, in a file named as its bitext is.";
            diagnostics.add_error(Err::<(), _>(
                file.locate(&aligner.links)
                    .error("this directory has no links for any language", hint),
            ));
        }
    }
    let mut sizes = None;
    if loader.is_checking() {
        let domains = settings.as_ref().map_or(&[][..], |settings| &settings.domains);
        sizes = Some(describe_corpora(&corpora, &unused, languages.as_deref(), domains, loader)?);
        settings.iter().for_each(|settings| describe_steps(settings, loader));
    }

    let (id, revision) = match &sweep.model {
        Some(model) => (model.id.clone(), model.revision.as_deref()),
        None => (Spanned::new(0..0, DEFAULT_MODEL.to_owned()), None),
    };
    let needs_model = settings.as_ref().is_none_or(Settings::needs_vectors);
    let checkpoint = needs_model
        .then(|| diagnostics.add_error(loader.open_model(file, &id, revision)))
        .flatten();
    let (settings, languages) = diagnostics.or_fail(settings.zip(languages))?;
    let model = checkpoint
        .as_ref()
        .map(|checkpoint| loader.fetch_model(id.get_ref(), checkpoint))
        .transpose()?;
    let resolved_model =
        model.as_ref().map(|model| ResolvedModel { id: id.get_ref(), revision: &model.revision });
    let resolved = resolve_sweep(&sweep, &settings, resolved_model);
    let footprint = sizes.map(|sizes| predict_footprint(&sizes, &settings, checkpoint.as_ref()));
    let unusable = corpora.iter().filter_map(|corpus| {
        Some(LeftOut::new(&corpus.language, "reading", corpus.obstacle.as_ref()?))
    });
    let left_out = empty.into_iter().chain(unusable).collect();
    let counts =
        corpora.iter().map(|corpus| count_corpus(corpus, about.get(&corpus.language))).collect();
    let spec = Spec { counts, languages, left_out, model, settings };
    Ok(Prepared { spec: loader.store.add(&spec)?.key(), resolved, footprint })
}

fn explain_empty_sweep(file: &SweepFile, corpora: &[Corpus]) -> Vec<InputError> {
    let hint = "List files in `corpora` whose utterances have words and an English translation.";
    let explain = |corpus: &Corpus| {
        Some(SourceLocation::file(&corpus.path).error(
            format!("`{}` cannot be studied: {}", corpus.language, corpus.obstacle.as_ref()?),
            hint,
        ))
    };
    corpora
        .iter()
        .filter_map(explain)
        .chain(
            corpora
                .is_empty()
                .then(|| file.get_location().error("the sweep has no utterances", hint)),
        )
        .collect()
}

fn count_corpus(corpus: &Corpus, about: Option<&About>) -> Counts {
    Counts {
        language: corpus.language.clone(),
        utterances: corpus.utterances.len(),
        words: corpus.words(),
        glossed: corpus.glossed(),
        skipped: corpus.skipped,
        about: about.cloned().unwrap_or_default(),
    }
}

fn store_language(
    file: &SweepFile,
    sweep: &Sweep,
    corpus: &Corpus,
    loader: &InputLoader,
) -> Result<Language> {
    let (mut seeds, mut stray_seeds) = (None, 0);
    if let Some(directory) = &sweep.seed_words {
        let written = find_language_file(file, directory.get_ref(), corpus, &["csv", "tsv", "conllu"]).ok_or_else(|| {
            let stem = bitext::create_file_stem(&corpus.language);
            let hint = format!("Put {stem}.csv or {stem}.conllu in this directory, or leave `seed_words` out for Lacuna's own tagging.");
            file.locate(directory).error(format!("there are no seed words for `{}`", corpus.language), hint)
        })?;
        let path = loader.file(file, &written)?;
        let read =
            if written.ends_with(".conllu") { seeds::read_conllu } else { seeds::read_table };
        let found = read(&path, &corpus.utterances)?;
        if found.tokens.is_empty() && found.strays > 0 && corpus.utterances.len() > 10 {
            let message = format!(
                "none of these seed words belongs to an utterance of {}",
                corpus.path.display()
            );
            return Err(SourceLocation::file(&path)
                .error(
                    message,
                    "Tag that corpus's translations, and name each utterance by its ID.",
                )
                .into());
        }
        (seeds, stray_seeds) =
            (Some(loader.store.add(&seed_words::select_usable(found.tokens))?), found.strays);
    }

    let mut outside = Vec::new();
    for aligner in &sweep.outside_aligners {
        if let Some(written) =
            find_language_file(file, aligner.links.get_ref(), corpus, &["txt", "links", "align"])
        {
            let links = links::read(
                &loader.file(file, &written)?,
                &corpus.utterances.iter().map(bitext::count_tokens).collect_vec(),
            )?;
            outside.push((aligner.name.clone(), loader.store.add(&links)?));
        }
    }
    Ok(Language {
        name: corpus.language.clone(),
        utterances: loader.store.add(&corpus.utterances)?,
        word_count: corpus.words(),
        seeds,
        stray_seed_count: stray_seeds,
        outside,
    })
}

/// The file in a directory that is named for the language or for its corpus's file. A file that is
/// given in place of the directory serves as it is.
fn find_language_file(
    file: &SweepFile,
    directory: &str,
    corpus: &Corpus,
    extensions: &[&str],
) -> Option<String> {
    let stems = [
        bitext::create_file_stem(&corpus.language),
        corpus.path.file_stem()?.to_string_lossy().into_owned(),
    ];
    let names = stems
        .iter()
        .cartesian_product(extensions)
        .map(|(stem, extension)| format!("{stem}.{extension}"));
    let inside = names.map(|name| Path::new(directory).join(name).to_string_lossy().into_owned());
    inside.chain([directory.to_owned()]).find(|written| file.resolve(written).is_file())
}
