//! Decides where each new file goes, and which existing files are removed or kept.

use std::collections::{BTreeMap, HashSet};
use std::mem::discriminant;
use std::path::Path;

use lacuna_formats::outputs::{ContentHash, Manifest, ManifestEntry, Producer};

use super::inputs::Inputs;
use super::paths::{find_obstacle, generate_alternatives, hash_regular_file};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KeepReason {
    Input,
    EarlierInput,
    Edited,
    /// The manifest does not list it, or lists it for another command.
    Foreign,
}

/// A file that this run would otherwise have replaced or removed.
#[derive(Debug)]
pub struct KeptFile {
    pub name: String,
    pub reason: KeepReason,
    /// The name that the new file got instead, if this run has one.
    pub new_name: Option<String>,
}

pub struct Plan<'a> {
    root: &'a Path,
    producer: &'a Producer,
    inputs: &'a Inputs,
    /// The files of the previous run that are still there but must stay.
    protected: BTreeMap<String, KeepReason>,
    /// The names that this run requests or has been assigned.
    reserved_names: HashSet<String>,
    /// The files that are removed or replaced, with the hash that they must still have then.
    pub removals: BTreeMap<String, ContentHash>,
    /// The manifest after the publication.
    pub manifest: Manifest,
    kept_files: Vec<KeptFile>,
}

impl<'a> Plan<'a> {
    pub fn new(
        root: &'a Path,
        producer: &'a Producer,
        inputs: &'a Inputs,
        mut manifest: Manifest,
        requested_names: HashSet<String>,
    ) -> Self {
        let mut removals = BTreeMap::new();
        let mut protected = BTreeMap::new();
        manifest.files.retain(|name, entry| {
            if find_obstacle(root, name).is_none() {
                return false;
            }
            // The same model's other kinds of embedding, like other commands' files, are not stale.
            let is_same_embedding = matches!(producer, Producer::Embed(_))
                && entry.producer == *producer
                && !requested_names.contains(name);
            if is_same_embedding || discriminant(&entry.producer) != discriminant(producer) {
                return true;
            }
            let reason = if inputs.contains(&root.join(name)) {
                entry.was_input = true;
                KeepReason::Input
            } else if hash_regular_file(root, name).as_ref() != Some(&entry.hash) {
                KeepReason::Edited
            } else if entry.was_input {
                KeepReason::EarlierInput
            } else {
                removals.insert(name.clone(), entry.hash.clone());
                return false;
            };
            protected.insert(name.clone(), reason);
            true
        });
        Self {
            root,
            producer,
            inputs,
            protected,
            reserved_names: requested_names,
            removals,
            manifest,
            kept_files: Vec::new(),
        }
    }

    /// Returns `name` if it is available for the file with this `hash`, or else a numbered name.
    pub fn assign_name(&mut self, name: &str, hash: &ContentHash) -> String {
        let mut skipped = Vec::new();
        let mut alternatives = generate_alternatives(self.root, name).peekable();
        if alternatives.peek().is_some_and(|first| first != name) {
            let parent = name.split('/').next().unwrap_or(name);
            skipped.push((parent.to_owned(), KeepReason::Foreign));
        }
        let new_name = loop {
            let candidate = alternatives.next().expect("the sequence is infinite");
            if candidate != name && self.reserved_names.contains(&candidate) {
                continue;
            }
            match self.claim_name(&candidate, hash) {
                Ok(()) => break candidate,
                Err(reason) => skipped.push((candidate, reason)),
            }
        };
        self.kept_files.extend(skipped.into_iter().map(|(name, reason)| KeptFile {
            name,
            reason,
            new_name: Some(new_name.clone()),
        }));
        self.reserved_names.insert(new_name.clone());
        // A starter's files belong to the user from the start.
        if *self.producer != Producer::Init {
            let entry = ManifestEntry {
                hash: hash.clone(),
                producer: self.producer.clone(),
                was_input: false,
            };
            self.manifest.files.insert(new_name.clone(), entry);
        }
        new_name
    }

    pub fn into_kept_files(mut self) -> Vec<KeptFile> {
        for (name, reason) in self.protected {
            if self.kept_files.iter().all(|kept| kept.name != name) {
                self.kept_files.push(KeptFile { name, reason, new_name: None });
            }
        }
        self.kept_files
    }

    fn claim_name(&mut self, name: &str, hash: &ContentHash) -> Result<(), KeepReason> {
        if self.removals.contains_key(name) || find_obstacle(self.root, name).is_none() {
            return Ok(());
        }
        if let Some(&reason) = self.protected.get(name) {
            return Err(reason);
        }
        if self.inputs.contains(&self.root.join(name)) {
            return Err(KeepReason::Input);
        }
        // Replacing a file with the same bytes loses nothing. Thus the files of 0.2.0's `embed` and
        // `import`, which have no record, enter the manifest.
        if hash_regular_file(self.root, name).as_ref() != Some(hash) {
            return Err(KeepReason::Foreign);
        }
        self.removals.insert(name.to_owned(), hash.clone());
        Ok(())
    }
}

impl KeptFile {
    pub fn describe(&self, root: &Path) -> String {
        let reason = match self.reason {
            KeepReason::Input => "it is an input",
            KeepReason::EarlierInput => "an earlier run used it as an input",
            KeepReason::Edited => "it has been edited since Lacuna wrote it",
            KeepReason::Foreign => "Lacuna has no record of writing it for this command",
        };
        let outcome = match &self.new_name {
            Some(new_name) => format!("The new file is {}.", root.join(new_name).display()),
            None => "It is not an output of this run.".to_owned(),
        };
        format!("Note: {} is kept, because {reason}. {outcome}", root.join(&self.name).display())
    }
}
