//! From a sweep file to a job: everything that can be found wrong is found here, all at once, and
//! before any large download.

use itertools::Itertools;
use lacuna_embed::{Frame, Passage};
use lacuna_formats::sweep::SweepFile;
use lacuna_formats::words::WordList;
use lacuna_formats::{InputError, SourceLocation};
use lacuna_study::embedding::Chunk;
use lacuna_study::{Diagnostics, InputLoader, Prepared, Result};

use super::extra_pairs::ValidatedExtraPairs;
use super::footprint::predict_footprint;
use super::lists::{load_list, load_translations};
use super::models;
use super::review::Review;
use super::sweep::{self, Sweep};
use super::validation::{
    FRAME_HINT, get_score, parse_frame, resolve_sweep, validate_directions, validate_settings,
};
use crate::indices::{LanguageIndex, WordIndex};
use crate::lexicon::{Both, Language, Lexicon};
use crate::replication::choose::choose_words;
use crate::settings::Settings;
use crate::spec::{LanguagePair, ListOrigin, Scoring, Spec};

pub fn prepare(file: &SweepFile, loader: &mut InputLoader) -> Result<Prepared> {
    let (file, sweep, mut diagnostics) = Diagnostics::parse::<Sweep>(file)?;
    let file = &file;
    let codes = sweep.languages.keys().map(String::as_str).collect_vec();
    let settings = validate_settings(file, &sweep, &mut diagnostics);
    let directions = diagnostics.add_error(validate_directions(file, &sweep, &codes));
    let frames = diagnostics
        .add_errors(sweep.languages.values().map(|language| parse_frame(file, language)));
    let lists = diagnostics.add_errors(
        sweep
            .languages
            .iter()
            .map(|(code, language)| load_list(file, &sweep, code, language, loader)),
    );

    let read_pairs = |(path, lists): (&String, &Vec<WordList>)| {
        load_translations(file, &sweep, path, &codes, lists, loader)
    };
    let translations = diagnostics
        .add_error(sweep.translations.as_ref().zip(lists.as_ref()).map(read_pairs).transpose())
        .flatten()
        .unwrap_or_default();
    let read_extra_pairs = |(entry, lists): (_, &Vec<WordList>)| {
        ValidatedExtraPairs::read(file, entry, &codes, lists, &sweep, loader)
    };
    let validated_pairs = diagnostics
        .add_error(sweep.extra_pairs.as_ref().zip(lists.as_ref()).map(read_extra_pairs).transpose())
        .flatten();
    let review = lists.as_ref().zip(directions.as_ref()).and_then(|(lists, directions)| {
        diagnostics.add_error(Review::read(file, &sweep, lists, directions, loader))
    });
    let add_extra_list = |(index, list)| {
        [list]
            .into_iter()
            .chain(validated_pairs.iter().map(|validated_pairs: &ValidatedExtraPairs| {
                &validated_pairs.lists[index as usize]
            }))
            .collect_vec()
    };
    let lists = lists.as_ref().map(|lists| (0u8..).zip(lists).map(add_extra_list).collect_vec());

    let apply_frame = |(lists, frame): (&Vec<&WordList>, &Frame)| {
        lists.iter().map(|list| build_passages(list, frame)).collect::<Result<Vec<_>, _>>()
    };
    let passages = lists.as_ref().zip(frames.as_ref()).and_then(|(lists, frames)| {
        diagnostics.add_errors(lists.iter().zip(frames).map(apply_frame))
    });
    let is_bare = passages
        .iter()
        .flatten()
        .flatten()
        .flatten()
        .all(|passage| passage.spans[0].len() == passage.text.len());
    let entries = sweep
        .models
        .clone()
        .unwrap_or_else(|| models::list_default_models(get_score(&sweep), !is_bare));
    let opened =
        models::open_all(file, &entries, &codes, lists.as_deref(), loader, &mut diagnostics);
    let built =
        settings.zip(directions).zip(review).zip(frames.zip(lists)).zip(passages.zip(opened));
    let ((((settings, directions), review), (frames, lists)), (passages, opened)) =
        diagnostics.or_fail(built)?;

    let build_lexicon = |languages: Both<LanguageIndex>| {
        let build_language = |own: LanguageIndex, other: LanguageIndex| {
            Language::new(
                own,
                codes[own.0],
                &lists[own.0],
                codes[other.0],
                directions.contains(&[own, other]),
            )
        };
        let pairs = translations
            .iter()
            .filter(|found| found.languages.map(LanguageIndex) == languages)
            .flat_map(|found| found.table.pairs.iter().copied().sorted());
        Lexicon {
            languages: [
                build_language(languages[0], languages[1]),
                build_language(languages[1], languages[0]),
            ],
            pairs: pairs.map(|pair| pair.map(WordIndex)).collect(),
            extra_pairs: Vec::new(),
        }
    };
    let lexicons = directions
        .iter()
        .map(|&[a, b]| [a.min(b), a.max(b)])
        .unique()
        .map(build_lexicon)
        .collect_vec();
    lexicons
        .iter()
        .flat_map(|lexicon| describe_directions(lexicon, &settings))
        .for_each(|line| loader.describe(line));
    let extra_pair_count = validated_pairs.as_ref().map_or(0, ValidatedExtraPairs::count_pairs);
    let footprint = loader
        .is_checking()
        .then(|| predict_footprint(&lexicons, extra_pair_count, &opened, &settings));
    let (models, resolved_models) = models::fetch_all(opened, &entries, loader)?;
    let (extra_pairs, judges, resolved_extra_pairs) = validated_pairs
        .as_ref()
        .map(|validated_pairs| validated_pairs.finish(&frames, loader))
        .transpose()?
        .unwrap_or_default();

    let resolved = resolve_sweep(
        &sweep,
        &settings,
        &directions,
        &frames,
        resolved_models,
        resolved_extra_pairs,
    );
    // Each list has chunks of its own, so that adding extra pairs keeps the domain's vectors.
    let store_chunks = |lists: Vec<Vec<Passage>>| {
        lists
            .into_iter()
            .map(|list| Chunk::store_all(list, &loader.store))
            .flatten_ok()
            .collect::<Result<Vec<_>>>()
    };
    let passages = passages.into_iter().map(store_chunks).collect::<Result<_>>()?;
    let list_model_names = |is: fn(&sweep::Model) -> bool| {
        let chosen = models.iter().zip(&entries).filter(|(_, entry)| is(entry.get_ref()));
        chosen.map(|(model, _)| model.name.clone()).collect_vec()
    };
    let bare = list_model_names(|model| model.bare);
    let fallbacks = list_model_names(|model| model.fallback);
    let build_bare_passages =
        |list: &&WordList| list.words().map(|word| Frame::default().around(word)).collect();
    let bare_passages = lists
        .iter()
        .filter(|_| !bare.is_empty())
        .map(|lists| store_chunks(lists.iter().map(build_bare_passages).collect()));
    let scoring = Scoring { bare_passages: bare_passages.try_collect()?, bare, fallbacks };
    let origins = sweep.languages.values().map(|language| ListOrigin {
        frame: language.frame.as_ref().map(|frame| frame.get_ref().clone()),
        citation: language.citation.clone(),
    });
    let spec = Spec {
        pairs: LanguagePair::store_all(&lexicons, &loader.store)?,
        passages,
        models,
        extra_pairs: loader.store.add(&extra_pairs)?,
        judges,
        settings,
        compute: loader.compute,
        review: loader.store.add(&review)?,
        origins: origins.collect(),
        scoring,
    };
    Ok(Prepared { spec: loader.store.add(&spec)?.key(), resolved, footprint })
}

/// Each word's form in its own frame, or else in its language's.
pub fn build_passages(list: &WordList, frame: &Frame) -> Result<Vec<Passage>, InputError> {
    let passage = |(entry, form): (&lacuna_formats::words::Entry, &str)| {
        let own = entry.frame.as_deref().map(str::parse::<Frame>).transpose();
        let own = own.map_err(|error| {
            SourceLocation::line(&list.path, entry.line).error(error.to_string(), FRAME_HINT)
        })?;
        Ok(own.as_ref().unwrap_or(frame).around(form))
    };
    list.entries.values().zip(list.forms()).map(passage).collect()
}

fn describe_directions(lexicon: &Lexicon, settings: &Settings) -> Vec<String> {
    let describe = |side: usize| {
        let (source, target) = (&lexicon.languages[side], &lexicon.languages[1 - side]);
        let replication = match choose_words(lexicon, side) {
            Ok(words) => format!(
                "replication on {} words, with {} seeds for each of up to {} embeddings",
                words.sources.len(),
                settings.seeds,
                settings.keep
            ),
            Err(reason) => format!("no replication, since {reason}"),
        };
        let judged = lexicon.list_labels(side).iter().flatten().count();
        let pairs = lexicon.pairs.len();
        let known = format!(
            "{pairs} translations, {} known gaps, {judged} words judged by the lists",
            source.gaps.len()
        );
        format!(
            "{} → {}: {known}. Will run discovery, and {replication}.",
            source.code, target.code
        )
    };
    (0..2).filter(|&side| lexicon.languages[side].is_source).map(describe).collect()
}
