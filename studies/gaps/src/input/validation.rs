//! From the keys of a sweep file to validated settings, and those as `run.json` has them.

use indexmap::IndexMap;
use itertools::Itertools;
use lacuna_embed::Frame;
use lacuna_formats::sweep::SweepFile;
use lacuna_formats::words::Synonyms;
use lacuna_formats::{Encoding, InputError};
use lacuna_study::Diagnostics;
use serde::Serialize;
use serde_json::{Value, json};

use super::sweep::{self, Paths, Sweep};
use crate::indices::LanguageIndex;
use crate::lexicon::Both;
use crate::settings::{DEFAULT_REVIEW_TOP, Score, Settings};

const MAX_LANGUAGE_COUNT: usize = 32;

pub fn get_score(sweep: &Sweep) -> Score {
    sweep.score.unwrap_or(Score::Adjusted)
}

/// `None` if a setting is invalid, which `diagnostics` then has.
pub fn validate_settings(
    file: &SweepFile,
    sweep: &Sweep,
    diagnostics: &mut Diagnostics,
) -> Option<Settings> {
    let seeds = diagnostics.add_error(file.count("seeds", &sweep.seeds, 100, 1..10_001));
    let keep = diagnostics.add_error(file.count("keep", &sweep.keep, 10, 1..1001));
    let pca = diagnostics.add_error(match &sweep.pca {
        None => Ok(vec![256]),
        Some(sizes) if !(1..=32).contains(&sizes.get_ref().len()) => Err(file
            .locate(sizes)
            .error("`pca` must list 1 to 32 sizes", "Write, say, `pca = [256]`.")),
        Some(sizes) => {
            sizes.get_ref().iter().map(|size| file.within("pca", size, 1..65_537)).try_collect()
        }
    });
    let review_top = diagnostics.add_error(file.count(
        "review_top",
        &sweep.review_top,
        DEFAULT_REVIEW_TOP,
        1..100_001,
    ));
    Some(Settings {
        score: get_score(sweep),
        review_top: review_top?,
        seeds: seeds? as u32,
        keep: keep?,
        pca: pca?.into_iter().sorted().dedup().collect(),
        unknown_words: sweep.unknown_words,
    })
}

/// Each as a source and a target.
pub fn validate_directions(
    file: &SweepFile,
    sweep: &Sweep,
    codes: &[&str],
) -> Result<Vec<Both<LanguageIndex>>, InputError> {
    if !(2..=MAX_LANGUAGE_COUNT).contains(&codes.len()) {
        let hint =
            format!("Give 2 to {MAX_LANGUAGE_COUNT}, each under a heading such as [languages.en].");
        return Err(file
            .get_location()
            .error(format!("the sweep has {} languages", codes.len()), hint));
    }
    let Some(listed) = &sweep.pairs else {
        return Ok((0..codes.len())
            .map(LanguageIndex)
            .array_combinations()
            .flat_map(|[a, b]| [[a, b], [b, a]])
            .collect());
    };
    let find_language =
        |code: &String| codes.iter().position(|known| known == code).map(LanguageIndex);
    let found = listed.get_ref().iter().map(|[source, target]| {
        Some([find_language(source)?, find_language(target)?]).filter(|[a, b]| a != b)
    });
    let directions = found.collect::<Option<Vec<_>>>().filter(|found| !found.is_empty());
    directions.map(|found| found.into_iter().unique().collect()).ok_or_else(|| {
        let hint = format!(
            "List each as a source and another language, from {}: `pairs = [[\"{}\", \"{}\"]]`.",
            codes.join(", "),
            codes[0],
            codes[1]
        );
        file.locate(listed).error("`pairs` must list pairs of this sweep's languages", hint)
    })
}

pub const FRAME_HINT: &str = "Write it like \"I am {}.\", or leave it out.";

pub fn parse_frame(file: &SweepFile, language: &sweep::Language) -> Result<Frame, InputError> {
    let Some(frame) = &language.frame else { return Ok(Frame::default()) };
    frame
        .get_ref()
        .parse::<Frame>()
        .map_err(|fault| file.locate(frame).error(fault.to_string(), FRAME_HINT))
}

/// The sweep with every default filled in: its inputs as written, and its settings as validated.
#[derive(Serialize)]
struct ResolvedSweep<'a> {
    study: &'a str,
    translations: &'a Option<String>,
    translations_sheet: &'a Option<String>,
    encoding: Option<Encoding>,
    synonyms: Option<Synonyms>,
    pairs: Vec<Both<&'a String>>,
    #[serde(flatten)]
    settings: &'a Settings,
    review: &'a Option<Paths>,
    languages: IndexMap<&'a String, Value>,
    models: Vec<Value>,
    extra_pairs: Value,
}

pub fn resolve_sweep(
    sweep: &Sweep,
    settings: &Settings,
    directions: &[Both<LanguageIndex>],
    frames: &[Frame],
    models: Vec<Value>,
    extra_pairs: Value,
) -> Value {
    let codes = sweep.languages.keys().collect_vec();
    let resolve_language = |(language, frame): (&sweep::Language, &Frame)| {
        let sweep::Language { words, sheet, column, filter, encoding, citation, .. } = language;
        json!({"words": words, "sheet": sheet, "column": column, "filter": filter, "encoding": encoding, "frame": frame.to_string(), "citation": citation})
    };
    let languages = sweep.languages.values().zip(frames).map(resolve_language);
    json!(ResolvedSweep {
        study: &sweep.study,
        translations: &sweep.translations,
        translations_sheet: &sweep.translations_sheet,
        encoding: sweep.encoding,
        synonyms: sweep.synonyms,
        pairs: directions.iter().map(|pair| pair.map(|language| codes[language.0])).collect(),
        settings,
        review: &sweep.review,
        languages: sweep.languages.keys().zip(languages).collect(),
        models,
        extra_pairs,
    })
}
