//! The files that one entry of `corpora` matches, and reading each with that entry's settings.

use std::path::Path;

use itertools::Itertools;
use lacuna_formats::corpus::directory::{self, About, Contents};
use lacuna_formats::corpus::{self, File, ParsedFile, UnusedReason};
use lacuna_formats::sweep::SweepFile;
use lacuna_formats::text::tidy;
use lacuna_formats::{InputError, Source, SourceLocation};
use lacuna_study::{InputLoader, Result};

use crate::input::sweep::{self, Sweep};

/// A file, or a folder's files.
pub struct Match<'a> {
    pub entry: &'a sweep::Corpus,
    /// As the sweep would name it.
    pub written: String,
    pub is_folder: bool,
    pub contents: Contents,
}

pub struct CorpusFile<'a> {
    pub found: &'a Match<'a>,
    pub path: &'a Path,
    pub parsed: ParsedFile,
}

pub fn survey<'a>(
    file: &SweepFile,
    entry: &'a sweep::Corpus,
    written: String,
) -> Result<Match<'a>> {
    let (path, mut contents) = (file.resolve(&written), Contents::default());
    if path.is_dir() {
        contents = directory::survey(&path)?;
    } else if Source::from(&path).has_extension(&["json"]) {
        contents.read_cldf(&path)?;
    }
    let is_folder = !contents.files.is_empty();
    contents.files.extend((!is_folder).then_some(path));
    Ok(Match { entry, written, is_folder, contents })
}

impl Match<'_> {
    pub fn read_file(
        &self,
        path: &Path,
        file: &SweepFile,
        sweep: &Sweep,
        loader: &InputLoader,
    ) -> Result<ParsedFile> {
        loader
            .file(file, &path.strip_prefix(file.resolve("")).unwrap_or(path).to_string_lossy())?;
        let source = Source {
            path: path.to_owned(),
            encoding: self.entry.encoding.or(sweep.encoding),
            sheet: self.entry.sheet.clone(),
        };
        let tiers =
            &self.entry.tiers.with_defaults(&self.contents.tiers.clone().unwrap_or_default());
        let mut parsed =
            corpus::read(&File { source, tiers, requires_english: sweep.seed_words.is_none() })?;
        if let Some(language) = &self.entry.language {
            select_language(&mut parsed, path, language)?;
        }
        for id in parsed.lines.iter_mut().filter_map(|line| line.translated_into.as_mut()) {
            if let Some(code) = self.contents.codes.get(id) {
                id.clone_from(code);
            }
        }
        Ok(parsed)
    }

    pub fn about(&self, language: &str) -> About {
        let sweep::Corpus { glottocode, family, area, citation, .. } = self.entry;
        let given = About {
            glottocode: glottocode.clone(),
            family: family.clone(),
            area: area.clone(),
            citation: citation.clone(),
        };
        let shape = language.bytes().map(|byte| {
            if byte.is_ascii_digit() {
                '0'
            } else if byte.is_ascii_lowercase() {
                'a'
            } else {
                '?'
            }
        });
        let by_name = About {
            glottocode: shape.eq("aaaa0000".chars()).then(|| language.to_owned()),
            ..About::default()
        };
        given.or(self.contents.languages.get(language).cloned().unwrap_or_default()).or(by_name)
    }
}

/// In a file of several languages, the entry's `language` selects one. Pooling them would align
/// each seed with the words of several languages.
fn select_language(parsed: &mut ParsedFile, path: &Path, selected: &str) -> Result<(), InputError> {
    let languages = parsed.lines.iter().filter_map(|line| line.language.clone());
    let languages = languages.dedup().unique().collect_vec();
    if languages.len() < 2 {
        return Ok(());
    }
    let selected_name = tidy(selected).to_lowercase();
    let Some(language) = languages.iter().find(|it| it.to_lowercase() == selected_name) else {
        let listed = languages.iter().take(20).map(|name| format!("`{name:.40}`")).join(", ");
        return Err(SourceLocation::file(path).error(
            format!("the sweep's `language` is `{selected}`, and the file has several others: {listed}"),
            "Give one of them as `language` to read it alone, or leave `language` out to read each.",
        ));
    };
    let others = parsed.lines.extract_if(.., |line| line.language.as_ref() != Some(language));
    for line in others.collect_vec() {
        let name = line.language.unwrap_or_default();
        parsed.count_unused(UnusedReason::OtherLanguage, &name);
    }
    Ok(())
}
