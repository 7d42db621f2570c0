//! From the sweep's `corpora` to lines that each know their language.

mod matching;
mod naming;

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use lacuna_formats::corpus::directory::About;
use lacuna_formats::corpus::{Line, Tiers, UnusedRecords};
use lacuna_formats::sweep::SweepFile;
use lacuna_formats::{InputError, Source};
use lacuna_study::{Diagnostics, InputLoader};
use rayon::prelude::*;

use self::matching::{CorpusFile, Match, survey};
use self::naming::assign_languages;
use crate::input::sweep::Sweep;
use crate::spec::LeftOut;

#[derive(Default)]
pub struct Reading {
    pub lines: Vec<Line>,
    pub about: BTreeMap<String, About>,
    /// By language, the records that are part of no line.
    pub unused: BTreeMap<String, UnusedRecords>,
    /// The files that have no utterance at all.
    pub empty: Vec<LeftOut>,
    /// Whether every file could be read.
    pub is_whole: bool,
}

pub fn read(
    file: &SweepFile,
    sweep: &Sweep,
    loader: &InputLoader,
    diagnostics: &mut Diagnostics,
) -> Reading {
    let mut reading = Reading { is_whole: true, ..Reading::default() };
    let mut matches = Vec::new();
    for entry in &sweep.corpora {
        let found = diagnostics.add_error(file.expand(&entry.get_ref().0.path, file.locate(entry)));
        let found = found.and_then(|found| {
            diagnostics.add_errors(
                found.into_iter().map(|written| survey(file, &entry.get_ref().0, written)),
            )
        });
        reading.is_whole &= found.is_some();
        matches.extend(found.into_iter().flatten());
    }
    let is_unnamed = |it: &&Match| it.contents.files.len() > 1 && it.entry.language.is_none();
    for found in matches.iter().filter(is_unnamed).unique_by(|it| &it.written) {
        let (files, folder) = (found.contents.files.len(), &found.written);
        loader.describe(format!(
            "The {files} files in {folder} are one language, unless they name their own. \"{folder}/*\" would make each file or folder in it a language."
        ));
    }
    for found in matches.iter().unique_by(|it| &it.written) {
        describe_unused(&found.written, &found.contents.unused, loader);
    }
    // A file that two patterns match is read once, unless it is for two of its sheets or tiers.
    let mut seen = HashMap::<_, Vec<&Tiers>>::new();
    let files =
        matches.iter().flat_map(|found| found.contents.files.iter().map(move |path| (found, path)));
    let files = files.filter(|(found, path)| {
        let (tiers, earlier) =
            (&found.entry.tiers, seen.entry((*path, &found.entry.sheet)).or_default());
        let is_new =
            earlier.is_empty() || (*tiers != Tiers::default() && !earlier.contains(&tiers));
        earlier.push(tiers);
        is_new
    });
    let files = files.collect_vec();
    let results: Vec<_> = files
        .par_iter()
        .with_max_len(1)
        .map(|(found, path)| found.read_file(path, file, sweep, loader))
        .collect();

    let mut parsed_files = Vec::new();
    for ((found, path), result) in files.into_iter().zip(results) {
        match diagnostics.add_error(result) {
            Some(parsed) => parsed_files.push(CorpusFile { found, path, parsed }),
            None => reading.is_whole = false,
        }
    }
    for group in parsed_files.chunk_by_mut(|a, b| std::ptr::eq(a.found.entry, b.found.entry)) {
        diagnostics.add_errors(find_unmatched_names(group).into_iter().map(Err::<(), _>));
    }
    assign_languages(file, &mut parsed_files);
    for CorpusFile { found, path, parsed } in parsed_files {
        let languages = parsed.lines.iter().filter_map(|line| line.language.as_ref());
        let languages = languages.dedup().unique().collect_vec();
        for &language in &languages {
            let known = reading.about.remove(language).unwrap_or_default();
            reading.about.insert(language.clone(), known.or(found.about(language)));
        }
        match languages[..] {
            [language] => {
                reading.unused.entry(language.clone()).or_default().merge(parsed.get_unused())
            }
            _ => describe_unused(&path.display().to_string(), parsed.get_unused(), loader),
        }
        if languages.is_empty() {
            let stem = Source::from(path).stem();
            loader.describe(format!("{stem}: left out, since its file has no utterances"));
            reading.empty.push(LeftOut::new(&stem, "reading", "its file has no utterances"));
        }
        reading.lines.extend(parsed.lines);
    }
    reading
}

fn describe_unused(name: &str, unused: &UnusedRecords, loader: &InputLoader) {
    if !unused.is_empty() {
        loader.describe(format!("Not used in {name}: {unused}"));
    }
}

/// The errors for names in an entry's `tiers` that none of its `files` has.
fn find_unmatched_names(files: &mut [CorpusFile]) -> Vec<InputError> {
    let Some((first, others)) = files.split_first_mut() else { return Vec::new() };
    let is_absent_everywhere = |key| {
        others.iter().all(|other| other.parsed.absent_tiers.iter().any(|tier| tier.key == key))
    };
    let absent_tiers = first.parsed.absent_tiers.drain(..);
    absent_tiers.filter(|tier| is_absent_everywhere(tier.key)).map(|tier| tier.error).collect()
}
