//! A sweep's `[[models]]`: networks to run, and ready vectors.

use std::path::PathBuf;

use indexmap::IndexMap;
use itertools::Itertools;
use lacuna_embed::{Checkpoint, EmbeddingKind, check_vectors};
use lacuna_formats::sweep::{Spanned, SweepFile};
use lacuna_formats::vectors::WordVectors;
use lacuna_formats::words::WordList;
use lacuna_formats::{InputError, SourceLocation, vectors};
use lacuna_study::embedding::Vectors;
use lacuna_study::{Diagnostics, Error, InputLoader, Result};
use rayon::prelude::*;
use serde_json::{Value, json};

use super::sweep;
use crate::settings::Score;
use crate::spec::{Model, Source};

/// Both were trained to put translations side by side, which is what discovery measures, and both
/// run on a laptop. LaBSE ranks better alone, but loses a whole word to one unknown letter.
pub fn list_default_models(score: Score, has_frames: bool) -> Vec<Spanned<sweep::Model>> {
    let kinds = match score {
        Score::Plain if has_frames => {
            vec![EmbeddingKind::Sentence, EmbeddingKind::Last, EmbeddingKind::LastFour]
        }
        _ => vec![EmbeddingKind::Sentence],
    };
    let [labse, minilm] =
        ["LaBSE", "paraphrase-multilingual-MiniLM-L12-v2"].map(|name| sweep::Model {
            id: Some(Spanned::new(0..0, format!("sentence-transformers/{name}"))),
            embeddings: Some(kinds.clone()),
            ..Default::default()
        });
    let is_adjusted = score == Score::Adjusted;
    let bare = (is_adjusted && has_frames).then(|| sweep::Model {
        name: Some("LaBSE-bare".to_owned()),
        bare: true,
        ..labse.clone()
    });
    let models =
        [labse].into_iter().chain(bare).chain([sweep::Model { fallback: is_adjusted, ..minilm }]);
    models.map(|model| Spanned::new(0..0, model)).collect()
}

/// Checks every model and downloads none. `lists` has each language's domain words and then its
/// extra ones, unless they could not be read.
pub fn open_all<'a>(
    file: &SweepFile,
    entries: &'a [Spanned<sweep::Model>],
    codes: &[&str],
    lists: Option<&[Vec<&WordList>]>,
    loader: &InputLoader,
    diagnostics: &mut Diagnostics,
) -> Option<Vec<(String, OpenedModel<'a>)>> {
    let names = diagnostics.add_error(list_model_names(file, entries))?;
    let open = |(entry, name): (_, String)| {
        open_model(file, entry, &name, codes, lists.unwrap_or_default(), loader)
            .map(|opened| (name, opened))
    };
    diagnostics.add_errors(entries.iter().zip(names).map(open))
}

/// Gives the models with their parts of the resolved sweep.
pub fn fetch_all(
    opened: Vec<(String, OpenedModel)>,
    entries: &[Spanned<sweep::Model>],
    loader: &mut InputLoader,
) -> Result<(Vec<Model>, Vec<Value>)> {
    let fetch = |((name, opened), entry): ((String, OpenedModel), &Spanned<sweep::Model>)| {
        let sweep::Model { bare, fallback, .. } = entry.get_ref();
        let (source, resolved) = match opened {
            OpenedModel::Ready { files, vectors, .. } => (
                Source::Ready(vectors),
                json!({"name": name, "vectors": files, "fallback": fallback}),
            ),
            OpenedModel::Network { id, checkpoint, kinds } => {
                let model = loader.fetch_model(id, &checkpoint)?;
                loader.describe(format!("  its embeddings: {}", kinds.iter().join(", ")));
                let resolved = json!({"name": name, "id": id, "revision": model.revision, "embeddings": kinds, "bare": bare, "fallback": fallback});
                (Source::Network { model, kinds }, resolved)
            }
        };
        Ok((Model { name, source }, resolved))
    };
    opened.into_iter().zip(entries).map(fetch).collect()
}

fn list_model_names(
    file: &SweepFile,
    entries: &[Spanned<sweep::Model>],
) -> Result<Vec<String>, InputError> {
    if entries.is_empty() {
        return Err(file
            .get_location()
            .error("the sweep has no model", "Add [[models]] with an `id` or with `vectors`."));
    }
    let mut names: Vec<String> = Vec::new();
    for entry in entries {
        let sweep::Model { name, id, .. } = entry.get_ref();
        let from_id = || id.as_ref()?.get_ref().trim_end_matches('/').rsplit('/').next();
        let fault = match name.as_deref().or_else(from_id) {
            None => "this model has no name".to_owned(),
            Some(name) if names.iter().any(|taken| taken == name) => {
                format!("two models are named `{name}`")
            }
            Some(name) => {
                names.push(name.to_owned());
                continue;
            }
        };
        return Err(file.locate(entry).error(fault, "Give it a `name` of its own."));
    }
    Ok(names)
}

pub enum OpenedModel<'a> {
    Network { id: &'a str, checkpoint: Box<Checkpoint>, kinds: Vec<EmbeddingKind> },
    Ready { files: &'a IndexMap<String, String>, vectors: Vec<Vectors>, width: usize },
}

fn open_model<'a>(
    file: &SweepFile,
    entry: &'a Spanned<sweep::Model>,
    name: &str,
    codes: &[&str],
    lists: &[Vec<&WordList>],
    loader: &InputLoader,
) -> Result<OpenedModel<'a>> {
    let error = |fault: String, hint: &str| Error::from(file.locate(entry).error(fault, hint));
    match entry.get_ref() {
        sweep::Model { id: Some(id), vectors: None, revision, embeddings, .. } => {
            let checkpoint = loader.open_model(file, id, revision.as_deref())?;
            let kinds = || {
                let kinds = match embeddings {
                    Some(kinds) if !kinds.is_empty() => kinds.iter().copied().unique().collect(),
                    _ if checkpoint.is_sentence_model()? => vec![EmbeddingKind::Sentence],
                    _ => EmbeddingKind::OF_TOKENS.to_vec(),
                };
                kinds.iter().try_for_each(|&kind| checkpoint.check_kind(kind)).map(|()| kinds)
            };
            let kinds = kinds().map_err(|fault| Error::NamedModel {
                place: file.locate(id),
                fault: fault.into(),
            })?;
            Ok(OpenedModel::Network { id: id.get_ref(), checkpoint: checkpoint.into(), kinds })
        }
        sweep::Model {
            vectors: Some(files),
            id: None,
            revision: None,
            embeddings: None,
            bare: false,
            ..
        } => {
            if files.len() != codes.len() || !codes.iter().all(|&code| files.contains_key(code)) {
                let keys = codes.iter().map(|code| format!("{code} = \"…\"")).join(", ");
                return Err(error(
                    format!("`{name}` has vectors for {}", files.keys().join(", ")),
                    &format!("Write `vectors = {{ {keys} }}`."),
                ));
            }
            let paths: Vec<_> =
                codes.iter().map(|&code| loader.file(file, &files[code])).try_collect()?;
            let read = |(path, lists): (&PathBuf, &Vec<&WordList>)| {
                let WordVectors { matrix, counts, inexact_match_count } =
                    vectors::read(path, lists)?;
                check_vectors(matrix.view(), lists.iter().flat_map(|list| list.words()), name)
                    .map_err(|fault| Error::NamedModel {
                        place: SourceLocation::file(path),
                        fault: fault.into(),
                    })?;
                let mut description = counts.to_string();
                if inexact_match_count > 0 {
                    description += &format!(
                        "; {inexact_match_count} words matched a spelling with other spaces, underscores or composition"
                    );
                }
                Ok((matrix.ncols(), Vectors::store(matrix.view(), &loader.store)?, description))
            };
            let (widths, vectors, descriptions): (Vec<_>, Vec<_>, Vec<_>) = paths
                .par_iter()
                .zip(lists)
                .map(read)
                .collect::<Vec<Result<_>>>()
                .into_iter()
                .try_collect()?;
            if !widths.iter().all_equal() {
                let fault = format!(
                    "`{name}` has {} numbers a word in {}",
                    widths.iter().join(" and "),
                    codes.join(" and ")
                );
                return Err(error(
                    fault,
                    "Give every language's vectors from one multilingual model.",
                ));
            }
            let width = widths.first().copied().unwrap_or(0);
            loader.describe(format!("Vectors {name}: {width} numbers a word"));
            for (&code, description) in codes.iter().zip(descriptions) {
                loader.describe(format!("  {}: {description}", files[code]));
            }
            Ok(OpenedModel::Ready { files, vectors, width })
        }
        _ => Err(error(
            format!("`{name}` needs either `id` or `vectors`"),
            "Give `id`, with `embeddings`, `revision` and `bare` if you wish, or else `vectors` alone.",
        )),
    }
}
