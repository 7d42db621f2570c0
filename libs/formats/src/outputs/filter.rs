//! Excludes Lacuna's own outputs from the paths that an input pattern or directory expands to.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::manifest::{Manifest, PENDING_MANIFEST_PATH, STATE_DIRECTORY};

/// An output is in its output directory or in a subdirectory, such as `bitexts`.
const MAX_OUTPUT_DEPTH: usize = 2;

#[derive(Default)]
pub struct OutputFilter {
    /// For each directory that was examined, the paths in its manifest.
    outputs_by_directory: HashMap<PathBuf, HashSet<PathBuf>>,
}

impl OutputFilter {
    /// Whether `path` is a file that Lacuna wrote, or a directory that holds only such files. An
    /// output that was edited is still no corpus, so hashes are not compared.
    pub fn is_output(&mut self, path: &Path) -> bool {
        if !path.is_dir() {
            return self.is_output_file(path);
        }
        let mut has_output = false;
        let mut entries = WalkDir::new(path).min_depth(1).into_iter();
        while let Some(Ok(entry)) = entries.next() {
            let is_directory = entry.file_type().is_dir();
            if entry.file_name().to_string_lossy().starts_with(['.', '~']) {
                has_output |= entry.file_name() == STATE_DIRECTORY;
                if is_directory {
                    entries.skip_current_dir();
                }
            } else if !is_directory {
                if !self.is_output_file(entry.path()) {
                    return false;
                }
                has_output = true;
            }
        }
        has_output
    }

    fn is_output_file(&mut self, path: &Path) -> bool {
        let Ok(path) = path.canonicalize() else { return false };
        path.ancestors().skip(1).take(MAX_OUTPUT_DEPTH).any(|directory| {
            self.outputs_by_directory
                .entry(directory.to_owned())
                .or_insert_with(|| list_outputs(directory))
                .contains(&path)
        })
    }
}

fn list_outputs(directory: &Path) -> HashSet<PathBuf> {
    // The pending manifest is read first, since a concurrent commit renames it to the other.
    let pending = Manifest::read_file(&directory.join(PENDING_MANIFEST_PATH)).ok().flatten();
    let manifests = pending.into_iter().chain(Manifest::read(directory).ok());
    manifests
        .flat_map(|manifest| manifest.files.into_keys())
        .map(|name| directory.join(name))
        .collect()
}
