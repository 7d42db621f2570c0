//! The language, text and ID of each line, where its file leaves them open.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use itertools::Itertools;
use lacuna_formats::Source;
use lacuna_formats::corpus::{Line, Utterance};
use lacuna_formats::sweep::SweepFile;
use lacuna_formats::text::composed;

use super::matching::{CorpusFile, Match};

/// A line's language is the sweep's, or else the file's, or else the name of the directory or file.
/// Where files make up one language, their names also tell their IDs and texts apart.
pub fn assign_languages(sweep_file: &SweepFile, files: &mut [CorpusFile]) {
    let colliding_languages = find_colliding_languages(files);
    let mut paths_by_language = HashMap::<_, HashSet<_>>::new();
    for CorpusFile { found, path, parsed } in files.iter_mut() {
        let names = FileNames::from_path(found, path, sweep_file);
        let shares_language = found.contents.files.len() > 1
            || found.entry.language.as_ref().is_some_and(|language| {
                found.written != found.entry.path || colliding_languages.contains(language)
            });
        for line in &mut parsed.lines {
            if shares_language && line.language.is_none() {
                names.qualify_utterance(&mut line.utterance);
            }
            let language = found.entry.language.clone().or(line.language.take());
            line.language = Some(composed(language.unwrap_or_else(|| names.language.clone())));
        }
        for language in parsed.lines.iter().map(|line| &line.language).dedup() {
            paths_by_language.entry(language.clone()).or_default().insert(*path);
        }
    }
    for CorpusFile { found, path, parsed } in files {
        let names = FileNames::from_path(found, path, sweep_file);
        let unnamed = parsed.lines.iter_mut().filter(|line| line.utterance.text.is_empty());
        for line in unnamed.filter(|line| paths_by_language[&line.language].len() > 1) {
            line.utterance.text.clone_from(&names.prefix);
        }
    }
}

/// The sweep's languages in which different utterances of two files have one ID.
fn find_colliding_languages(files: &[CorpusFile]) -> HashSet<String> {
    let mut first_uses = HashMap::new();
    let mut languages = HashSet::new();
    for CorpusFile { found, path, parsed } in files {
        let Some(language) = &found.entry.language else { continue };
        for Line { utterance, .. } in &parsed.lines {
            let (first_path, first_words) =
                *first_uses.entry((language, &utterance.id)).or_insert((path, &utterance.words));
            if first_path != path && *first_words != utterance.words {
                languages.insert(language.clone());
            }
        }
    }
    languages
}

/// What a file's path says about its lines.
struct FileNames {
    stem: String,
    /// Its path inside the directory that the sweep names, or else `stem`.
    prefix: String,
    /// For lines that name none.
    language: String,
}

impl FileNames {
    fn from_path(found: &Match, path: &Path, sweep_file: &SweepFile) -> Self {
        let stem = Source::from(path).stem();
        let directory = found.is_folder.then(|| sweep_file.resolve(&found.written));
        let relative_path = directory.as_ref().and_then(|it| path.strip_prefix(it).ok());
        let prefix = relative_path.map(|it| it.with_extension("").to_string_lossy().into_owned());
        let language = directory.and_then(|it| {
            Some(it.canonicalize().ok()?.file_name()?.to_string_lossy().into_owned())
        });
        Self {
            prefix: prefix.unwrap_or_else(|| stem.clone()),
            language: language.unwrap_or_else(|| stem.clone()),
            stem,
        }
    }

    /// Files that make up one language may each number their utterances and texts from 1.
    fn qualify_utterance(&self, utterance: &mut Utterance) {
        let Self { stem, prefix, .. } = self;
        utterance.id = format!("{prefix}:{}", utterance.id);
        let is_whole_file = utterance.text.is_empty() || utterance.text == *stem;
        utterance.text =
            if is_whole_file { prefix.clone() } else { format!("{prefix}:{}", utterance.text) };
    }
}
