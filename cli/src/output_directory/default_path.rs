//! The output directory of `run`. By default each sweep has its own, even if their names are equal.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use lacuna_formats::outputs::{Manifest, Producer, RUN_RECORD_NAME, SweepIdentity};
use lacuna_study::Study;
use serde_json::Value;

use super::directory::{OutputDirectory, check_is_writable, run_transaction};
use super::file_system::FileSystem;
use super::inputs::Inputs;
use super::paths::generate_numbered_names;
use super::results::get_output_patterns;
use crate::progress::log;

const RESULTS_DIRECTORY: &str = "results";

/// A sweep that has been prepared.
pub struct SweepRun<'a> {
    pub path: &'a Path,
    pub study: &'a dyn Study,
    /// The job's `run.json`.
    pub record: Value,
    pub input_paths: Vec<PathBuf>,
}

/// Fails if the sweep at `sweep_path` could write to no default directory. Changes nothing.
pub fn check_default_is_writable(sweep_path: &Path) -> Result<()> {
    check_is_writable(Path::new(RESULTS_DIRECTORY))
        .or_else(|_| check_is_writable(&get_preferred_path(sweep_path)))
}

impl SweepRun<'_> {
    /// Opens `requested_path`, or else the sweep's default directory.
    pub fn open_output_directory(&self, requested_path: Option<&Path>) -> Result<OutputDirectory> {
        let path = match requested_path {
            Some(path) => path.to_owned(),
            None => self.claim_default_path()?,
        };
        let inputs = Inputs::from_paths(self.input_paths.iter().cloned().chain([self.path.into()]));
        let patterns = get_output_patterns(self.study);
        let mut directory = OutputDirectory::open(path, Producer::Sweep, inputs, &patterns)?;
        directory.sweep = Some(self.get_identity(directory.get_path())?);
        Ok(directory)
    }

    /// `results/NAME`, or if that is another sweep's, `results/NAME-DIRECTORY` after the directory
    /// of the sweep file, with a number if necessary.
    fn claim_default_path(&self) -> Result<PathBuf> {
        let preferred_path = get_preferred_path(self.path);
        let sweep_directory = self.get_sweep_directory()?;
        let suffix = sweep_directory.file_name().unwrap_or_default().display();
        let fallback_stem = format!("{}-{suffix}", get_stem(self.path));
        // A sweep keeps its fallback when the preferred path becomes available again.
        let existing_fallbacks = fs::read_dir(RESULTS_DIRECTORY).into_iter().flatten().flatten();
        let existing_fallbacks = existing_fallbacks
            .filter(|entry| entry.file_name().to_string_lossy().starts_with(&fallback_stem))
            .map(|entry| entry.path());
        let is_owned = |path: &PathBuf| {
            let owner = Manifest::read(path).ok().and_then(|manifest| manifest.sweep);
            owner.is_some() && owner == self.get_identity(path).ok()
        };
        let existing_fallback = existing_fallbacks.filter(is_owned).min();
        if let Some(path) = Some(preferred_path.clone()).filter(is_owned).or(existing_fallback) {
            return Ok(path);
        }
        if self.try_claim(&preferred_path)? {
            return Ok(preferred_path);
        }
        for name in generate_numbered_names(&fallback_stem, "") {
            let path = Path::new(RESULTS_DIRECTORY).join(name);
            if self.try_claim(&path)? {
                let message = format!(
                    "{} holds the results of another sweep, so this one uses {}",
                    preferred_path.display(),
                    path.display()
                );
                log("output", &message);
                return Ok(path);
            }
        }
        unreachable!("the sequence is infinite")
    }

    /// Records the sweep as the owner of `path` before any work, so that another that starts at the
    /// same time takes another directory.
    fn try_claim(&self, path: &Path) -> Result<bool> {
        // Another sweep's directory may be read-only, so it is not locked to find that out.
        if !self.may_replace(path, &Manifest::read(path)?)? {
            return Ok(false);
        }
        run_transaction(path, &FileSystem::default(), |transaction, mut manifest| {
            let is_available = self.may_replace(path, &manifest)?;
            if is_available {
                manifest.sweep = Some(self.get_identity(path)?);
                transaction.commit(&BTreeMap::new(), Vec::new(), &manifest)?;
            }
            Ok(is_available)
        })
    }

    fn may_replace(&self, path: &Path, manifest: &Manifest) -> Result<bool> {
        match &manifest.sweep {
            Some(owner) => Ok(*owner == self.get_identity(path)?),
            None if manifest.files.values().all(|entry| entry.producer != Producer::Sweep) => {
                Ok(true)
            }
            None => self.matches_run_record(path),
        }
    }

    /// The results of 0.2.0 and of `lacuna results` name no sweep file. They are this sweep's if
    /// they have its inputs and settings, or if `results` is beside it and they share an input.
    fn matches_run_record(&self, path: &Path) -> Result<bool> {
        let text = fs::read(path.join(RUN_RECORD_NAME)).unwrap_or_default();
        let previous: Value = serde_json::from_slice(&text).unwrap_or_default();
        // A key that only one record has may be one that a release added.
        let compare_common_keys = |section: &str| -> Vec<bool> {
            let entries = previous[section].as_object().into_iter().flatten();
            entries
                .filter_map(|(key, value)| Some(self.record[section].get(key)? == value))
                .collect()
        };
        let is_same_run = previous["inputs"] == self.record["inputs"]
            && !compare_common_keys("sweep").contains(&false);
        let is_beside_sweep = self.get_sweep_directory()? == Path::new(".").canonicalize()?;
        let is_edited_sweep = is_beside_sweep && compare_common_keys("inputs").contains(&true);
        Ok(previous["sweep"]["study"] == self.study.name() && (is_same_run || is_edited_sweep))
    }

    fn get_identity(&self, output_path: &Path) -> Result<SweepIdentity> {
        let path = self.get_sweep_directory()?.join(self.path.file_name().unwrap_or_default());
        let relative_path =
            pathdiff::diff_paths(&path, output_path.canonicalize()?).unwrap_or(path);
        Ok(SweepIdentity {
            path: relative_path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"),
            study: self.study.name().to_owned(),
        })
    }

    /// A link to the sweep file is not followed, since the sweep's paths are relative to the link.
    fn get_sweep_directory(&self) -> Result<PathBuf> {
        Ok(self.path.with_file_name(".").canonicalize()?)
    }
}

fn get_preferred_path(sweep_path: &Path) -> PathBuf {
    Path::new(RESULTS_DIRECTORY).join(get_stem(sweep_path))
}

fn get_stem(sweep_path: &Path) -> String {
    lacuna_formats::Source::from(sweep_path).stem()
}
