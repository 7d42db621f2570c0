//! Which files of a directory are its corpus, and what the directory says about its languages.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use walkdir::WalkDir;

use super::language::normalize_language_code;
use super::ledger::{UnusedReason, UnusedRecords};
use super::tiers::{CldfColumns, Tiers};
use crate::outputs::OutputFilter;
use crate::sheet::Sheet;
use crate::source::Source;
use crate::{InputError, Result, SourceLocation, text};

const EXTENSIONS: [&str; 12] =
    ["eaf", "flextext", "xml", "txt", "sfm", "db", "tbt", "conllu", "csv", "tsv", "xlsx", "xlsm"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct About {
    pub glottocode: Option<String>,
    pub family: Option<String>,
    pub area: Option<String>,
    pub citation: Option<String>,
}

impl About {
    pub fn or(self, other: Self) -> Self {
        let Self { glottocode, family, area, citation } = self;
        Self {
            glottocode: glottocode.or(other.glottocode),
            family: family.or(other.family),
            area: area.or(other.area),
            citation: citation.or(other.citation),
        }
    }
}

#[derive(Default)]
pub struct Contents {
    pub files: Vec<PathBuf>,
    /// By each language's ID.
    pub languages: BTreeMap<String, About>,
    /// A CLDF dataset's own names for its columns.
    pub tiers: Option<Tiers>,
    /// The codes of a CLDF dataset's translation languages, by their IDs there.
    pub codes: BTreeMap<String, String>,
    /// The directory's files that are not read as corpora.
    pub unused: UnusedRecords,
}

/// A DoReCo download gives its word tables, a CLDF dataset its example table, and any other directory
/// every file that could be a corpus.
pub fn survey(directory: &Path) -> Result<Contents> {
    let is_visible = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with(['.', '~'])
    };
    let walk = WalkDir::new(directory)
        .follow_links(true)
        .max_depth(8)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_visible);
    let paths =
        walk.filter_ok(|entry| entry.file_type().is_file()).map_ok(walkdir::DirEntry::into_path);
    let mut paths: Vec<_> =
        paths.try_collect().map_err(|cause| InputError::unreadable(directory, cause.into()))?;
    let mut output_filter = OutputFilter::default();
    paths.retain(|path| !output_filter.is_output(path));
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let named = |is: &dyn Fn(&str) -> bool| {
        paths.iter().filter(|path| is(&name(path))).cloned().collect_vec()
    };

    let mut contents = Contents {
        files: named(&|name| name.starts_with("doreco_") && name.ends_with("_wd.csv")),
        ..Contents::default()
    };
    if !contents.files.is_empty() {
        for path in named(&|name| name.starts_with("doreco_languages") && name.ends_with(".csv")) {
            contents.read_languages(&path, "Glottocode", None)?;
        }
        return Ok(contents.count_unused_files(&paths));
    }
    for path in named(&|name| name.ends_with("metadata.json")) {
        contents.read_cldf(&path)?;
    }
    if contents.files.is_empty() {
        let is_about_the_files = |path: &Path| {
            ["readme", "licen", "changelog"].iter().any(|start| name(path).starts_with(start))
        };
        let could_be_corpus = |path: &&PathBuf| {
            (path.extension().is_none() || Source::from(path).has_extension(&EXTENSIONS))
                && !is_about_the_files(path)
        };
        contents.files = paths.iter().filter(could_be_corpus).cloned().collect();
    }
    if contents.files.is_empty() {
        return Err(SourceLocation::file(directory).error(
            "the folder has no corpus files",
            "Name a folder of ELAN, FLEx, Toolbox, CoNLL-U or table files.",
        ));
    }
    Ok(contents.count_unused_files(&paths))
}

impl Contents {
    fn count_unused_files(mut self, paths: &[PathBuf]) -> Self {
        let used_paths: HashSet<_> = self.files.iter().collect();
        for path in paths.iter().filter(|path| !used_paths.contains(path)) {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            self.unused.add_record(UnusedReason::OtherFile, &name);
        }
        self
    }

    /// Adds nothing if the file does not describe a CLDF dataset with examples.
    pub fn read_cldf(&mut self, path: &Path) -> Result<()> {
        let broken = |cause| {
            SourceLocation::file(path)
                .error(format!("the JSON is broken: {cause}"), "Download the dataset again.")
        };
        let metadata: Value = serde_json::from_str(&Source::from(path).text()?).map_err(broken)?;
        let is = |term: &Value, name: &str| {
            term.as_str().is_some_and(|term| term.rsplit('#').next() == Some(name))
        };
        let table = |kind| {
            metadata["tables"].as_array()?.iter().find(|table| is(&table["dc:conformsTo"], kind))
        };
        let file = |table: &Value| {
            Some(path.with_file_name(Path::new(table["url"].as_str()?).file_name()?))
        };
        let Some(examples) = table("ExampleTable") else { return Ok(()) };
        let column = |property| {
            let columns = examples["tableSchema"]["columns"].as_array()?;
            columns.iter().find(|column| is(&column["propertyUrl"], property))?["name"]
                .as_str()
                .map(str::to_owned)
        };
        let [id, text, words, glosses, translation] =
            ["id", "primaryText", "analyzedWord", "gloss", "translatedText"].map(column);
        let cldf_columns = CldfColumns {
            language: column("languageReference"),
            meta_language: column("metaLanguageReference"),
            grammaticality: column("grammaticalityJudgement"),
        };
        self.tiers =
            Some(Tiers { id, text, words, morphemes: None, glosses, translation, cldf_columns });
        self.files.extend(file(examples));
        let citation = metadata["dc:bibliographicCitation"].as_str();
        table("LanguageTable")
            .and_then(file)
            .map_or(Ok(()), |languages| self.read_languages(&languages, "ID", citation))
    }

    fn read_languages(&mut self, path: &Path, key: &str, citation: Option<&str>) -> Result<()> {
        let sheet = Sheet::read(&path.into(), &[key, "Glottocode", "Family"])?;
        let key = sheet.column(key)?;
        for row in sheet.rows() {
            let cell = |names: &[&str]| {
                Some(text::tidy(row.optional(sheet.find_any(names))))
                    .filter(|cell| !cell.is_empty())
            };
            let about = About {
                glottocode: cell(&["Glottocode"]),
                family: cell(&["Family"]),
                area: cell(&["Macroarea", "Area"]),
                citation: cell(&["Citation"]).or(citation.map(text::tidy)),
            };
            let code = about
                .glottocode
                .clone()
                .or(cell(&["ISO639P3code"]))
                .and_then(|code| normalize_language_code(&code));
            self.codes.extend(code.map(|code| (row.get(key).trim().to_lowercase(), code)));
            self.languages.insert(row.get(key).trim().to_owned(), about);
        }
        Ok(())
    }
}
