//! The manifest of an output directory: each file that Lacuna wrote there, with its hash.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Component, Path};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{InputError, Result, SourceLocation};

pub const STATE_DIRECTORY: &str = ".lacuna-output";
pub const MANIFEST_PATH: &str = ".lacuna-output/manifest.json";
pub const TRANSACTION_DIRECTORY: &str = ".lacuna-output/transaction";
/// The manifest of a publication that is in progress or was interrupted.
pub const PENDING_MANIFEST_PATH: &str = ".lacuna-output/transaction/manifest.json";
pub const RUN_RECORD_NAME: &str = "run.json";

const FORMAT_VERSION: u64 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    format: u64,
    /// The sweep whose results the directory holds, if that is known.
    pub sweep: Option<SweepIdentity>,
    /// By path relative to the output directory, with `/` as the separator.
    pub files: BTreeMap<String, ManifestEntry>,
}

/// Stays the same when the sweep is edited, or moved together with its results.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SweepIdentity {
    /// Relative to the output directory.
    pub path: String,
    pub study: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ManifestEntry {
    pub hash: ContentHash,
    pub producer: Producer,
    /// Whether a run has read the file, which may make it the only copy of the user's data.
    pub was_input: bool,
}

/// The kind of command that wrote a file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Producer {
    /// `run` or `results`.
    Sweep,
    /// `embed`, with the hash of its model, words and frame.
    Embed(ContentHash),
    Import,
    Init,
}

/// `blake3:` and the hexadecimal digest, as in `run.json`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ContentHash(String);

impl ContentHash {
    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self::from_hasher(blake3::Hasher::new().update(bytes))
    }

    pub fn from_file(path: &Path) -> io::Result<Self> {
        Ok(Self::from_hasher(blake3::Hasher::new().update_reader(File::open(path)?)?))
    }

    fn from_hasher(hasher: &blake3::Hasher) -> Self {
        Self(format!("blake3:{}", hasher.finalize()))
    }
}

impl Default for Manifest {
    fn default() -> Self {
        Self { format: FORMAT_VERSION, sweep: None, files: BTreeMap::new() }
    }
}

impl Manifest {
    /// Without a valid manifest, as in a directory that 0.2.0 wrote, the hashes in `run.json` are
    /// used. Without those the manifest is empty, so every file counts as the user's.
    pub fn read(directory: &Path) -> Result<Self> {
        let manifest = Self::read_file(&directory.join(MANIFEST_PATH))?;
        Ok(manifest.or_else(|| Self::read_run_record(directory)).unwrap_or_default())
    }

    /// Returns `None` for a file that is missing or corrupt.
    pub(super) fn read_file(path: &Path) -> Result<Option<Self>> {
        let bytes = match fs::read(path) {
            Ok(bytes) => bytes,
            Err(cause)
                if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(None);
            }
            Err(cause) => return Err(InputError::unreadable(path, cause)),
        };
        let value: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        if let Some(format) = value["format"].as_u64().filter(|&format| format > FORMAT_VERSION) {
            return Err(SourceLocation::file(path).error(
                format!("the manifest has format {format}, and this Lacuna reads format {FORMAT_VERSION}"),
                "Upgrade Lacuna, or choose another directory with --out.",
            ));
        }
        Ok(serde_json::from_value(value).ok().filter(Self::has_only_contained_paths))
    }

    fn read_run_record(directory: &Path) -> Option<Self> {
        const KEYS: [&str; 8] =
            ["format", "version", "device", "precision", "sweep", "inputs", "models", "outputs"];
        let text = fs::read_to_string(directory.join(RUN_RECORD_NAME)).ok()?;
        let record: Value = serde_json::from_str(&text).ok()?;
        if record["format"] != 1 || !record["version"].is_string() {
            return None;
        }
        let mut hashes = BTreeMap::<String, ContentHash>::deserialize(&record["outputs"]).ok()?;
        // The record lacks its own hash, so only its keys and layout can show an edit.
        if text == format!("{record:#}\n") && record.as_object()?.keys().eq(KEYS) {
            hashes.insert(RUN_RECORD_NAME.to_owned(), ContentHash::from_bytes(text.as_bytes()));
        }
        let create_entry =
            |hash| ManifestEntry { hash, producer: Producer::Sweep, was_input: false };
        let files = hashes.into_iter().map(|(name, hash)| (name, create_entry(hash))).collect();
        Some(Self { files, ..Self::default() }).filter(Self::has_only_contained_paths)
    }

    fn has_only_contained_paths(&self) -> bool {
        self.files.keys().all(|name| is_contained_path(name))
    }
}

/// Whether `name`, joined to an output directory, is inside it and outside its state directory.
pub fn is_contained_path(name: &str) -> bool {
    let path = Path::new(name);
    !name.is_empty()
        && !path.starts_with(STATE_DIRECTORY)
        && path.components().all(|component| matches!(component, Component::Normal(_)))
}
