//! Which of a corpus's tiers, markers or columns has each role.

use std::path::Path;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::language::{DetectedLanguage, ENGLISH, detect_language};
use crate::{InputError, Result, SourceLocation};

/// The user's names for them, where they are not the usual ones.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tiers {
    pub id: Option<String>,
    pub text: Option<String>,
    pub words: Option<String>,
    pub morphemes: Option<String>,
    pub glosses: Option<String>,
    pub translation: Option<String>,
    #[serde(skip)]
    pub cldf_columns: CldfColumns,
}

/// Columns that only a CLDF dataset's metadata can rename.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CldfColumns {
    pub language: Option<String>,
    pub meta_language: Option<String>,
    pub grammaticality: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    Id,
    Text,
    Words,
    Morphemes,
    Glosses,
    Translation,
}

impl Role {
    const ALL: [Self; 6] =
        [Self::Id, Self::Text, Self::Words, Self::Morphemes, Self::Glosses, Self::Translation];

    pub fn get_key(self) -> &'static str {
        match self {
            Self::Id => "id",
            Self::Text => "text",
            Self::Words => "words",
            Self::Morphemes => "morphemes",
            Self::Glosses => "glosses",
            Self::Translation => "translation",
        }
    }
}

/// A name in the sweep's `tiers` that a file lacks.
pub struct AbsentTier {
    pub key: &'static str,
    pub error: InputError,
}

impl Tiers {
    /// These names, and those of `defaults` for the other roles.
    pub fn with_defaults(&self, defaults: &Self) -> Self {
        let select_name = |role| self.get_name(role).or(defaults.get_name(role)).map(str::to_owned);
        let [id, text, words, morphemes, glosses, translation] = Role::ALL.map(select_name);
        let cldf_columns = defaults.cldf_columns.clone();
        Self { id, text, words, morphemes, glosses, translation, cldf_columns }
    }

    pub(super) fn get_name(&self, role: Role) -> Option<&str> {
        let name = match role {
            Role::Id => &self.id,
            Role::Text => &self.text,
            Role::Words => &self.words,
            Role::Morphemes => &self.morphemes,
            Role::Glosses => &self.glosses,
            Role::Translation => &self.translation,
        };
        name.as_deref().map(|name| name.trim_start_matches('\\'))
    }

    /// The names that may have a role, the likeliest first: the user's alone, or else the `usual`
    /// ones that the user has not given to another role.
    pub(super) fn list_names<'a>(&'a self, role: Role, usual: &[&'a str]) -> Vec<&'a str> {
        // The line of text may also be the line of words.
        let may_share = |other| role == Role::Text && other == Role::Words;
        let is_taken = |name: &str| {
            let others = Role::ALL.into_iter().filter(|&other| !may_share(other));
            others.filter_map(|other| self.get_name(other)).any(|it| it.eq_ignore_ascii_case(name))
        };
        match self.get_name(role) {
            Some(name) => vec![name],
            None => usual.iter().copied().filter(|name| !is_taken(name)).collect(),
        }
    }
}

/// How a tier was recognised, the strongest evidence first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Evidence {
    /// The user's name for the role, or the one that the format's specification defines.
    Specified,
    Name,
    /// ELAN's linguistic type, which unrelated tiers often share.
    Type,
}

/// A tier that could have a role.
pub(super) struct Candidate<'a, T> {
    pub tier: T,
    pub name: &'a str,
    pub evidence: Evidence,
    /// As the file declares it.
    pub language: Option<&'a str>,
    /// Decides between candidates with equal evidence. The lowest wins.
    pub penalty: usize,
    /// Those that are not empty.
    pub values: Vec<&'a str>,
}

/// The tiers of one file.
pub(super) struct TierSelector<'a> {
    pub path: &'a Path,
    pub tiers: &'a Tiers,
    pub requires_english: bool,
    /// What the format calls a tier.
    pub kind: &'static str,
    pub names: Vec<String>,
}

impl TierSelector<'_> {
    /// The best candidate. Two that are equally good and differ in content are an error, since
    /// only the user knows which is meant.
    pub fn select_tier<T>(&self, role: Role, candidates: Vec<Candidate<T>>) -> Result<Option<T>> {
        if candidates.len() < 2 {
            return Ok(candidates.into_iter().next().map(|candidate| candidate.tier));
        }
        let mut ranked = candidates
            .into_iter()
            .map(|candidate| (self.rank_candidate(role, &candidate), candidate))
            .collect_vec();
        // A mistyped marker or an abandoned tier is no alternative to a complete one.
        let complete = ranked.iter().filter(|(rank, _)| *rank <= Rank::Named);
        let max_count = complete.map(|(_, it)| it.values.len()).max().unwrap_or(0);
        ranked.retain(|(rank, it)| *rank == Rank::Specified || 10 * it.values.len() >= max_count);
        let best = ranked
            .into_iter()
            .min_set_by_key(|(rank, it)| (it.values.is_empty(), *rank, it.penalty));
        // Whichever is selected, its utterances are skipped for their language.
        let is_immaterial = self.requires_english
            && best.iter().all(|(rank, _)| matches!(rank, Rank::Foreign | Rank::ForeignType));
        if is_immaterial || best.iter().map(|(_, it)| &it.values).all_equal() {
            return Ok(best.into_iter().next().map(|(_, candidate)| candidate.tier));
        }
        Err(self.create_ambiguity_error(role, &best.iter().map(|(_, it)| it.name).collect_vec()))
    }

    fn rank_candidate<T>(&self, role: Role, candidate: &Candidate<T>) -> Rank {
        const ENGLISH_NAMES: [&str; 6] =
            ["fte", "fe", "xe", "en", "english", "english_translation"];
        let has_english_name = || {
            let name =
                candidate.name.trim_start_matches('\\').split('@').next().unwrap_or_default();
            ENGLISH_NAMES.iter().any(|english| name.eq_ignore_ascii_case(english))
        };
        let is_english = match candidate.language {
            _ if role != Role::Translation => None,
            Some(code) => Some(code == ENGLISH),
            None if !self.requires_english => None,
            None if has_english_name() => Some(true),
            None => match detect_language(candidate.values.iter().copied()) {
                Some(DetectedLanguage::Other(_)) => Some(false),
                _ => None,
            },
        };
        match (candidate.evidence, is_english) {
            (Evidence::Specified, Some(false)) if self.tiers.get_name(role).is_none() => {
                Rank::Foreign
            }
            (Evidence::Specified, _) => Rank::Specified,
            (Evidence::Name, Some(true)) => Rank::English,
            (Evidence::Name, None) => Rank::Named,
            (Evidence::Name, Some(false)) => Rank::Foreign,
            (Evidence::Type, Some(true)) => Rank::EnglishType,
            (Evidence::Type, None) => Rank::Typed,
            (Evidence::Type, Some(false)) => Rank::ForeignType,
        }
    }

    /// Checks the sweep's names against the file. A tier that decides the words or the translation
    /// must be there. The others are returned, since only some of a corpus's files may have them.
    pub fn check_named_tiers(&self, has_tier: impl Fn(Role) -> bool) -> Result<Vec<AbsentTier>> {
        let mut absent_tiers = Vec::new();
        for role in Role::ALL {
            let Some(name) = self.tiers.get_name(role).filter(|_| !has_tier(role)) else {
                continue;
            };
            let key = role.get_key();
            let error = SourceLocation::file(self.path).error(
                format!("there is no {} `{name}`, which the sweep names as `tiers.{key}`; the file has {}", self.kind, self.format_names()),
                "Correct the name, or list the files separately in `corpora`, each with its own `tiers`.",
            );
            match role {
                Role::Text | Role::Translation => return Err(error),
                Role::Words if self.tiers.text.is_none() => return Err(error),
                _ => absent_tiers.push(AbsentTier { key, error }),
            }
        }
        Ok(absent_tiers)
    }

    pub fn create_missing_error(&self, role: Role) -> InputError {
        let key = role.get_key();
        SourceLocation::file(self.path).error(
            format!("no {} is known to hold the {key}; the file has {}", self.kind, self.format_names()),
            format!("Name it in the sweep, less any speaker's name: `corpora = [{{ path = \"…\", tiers = {{ {key} = \"…\" }} }}]`. The keys are text, translation, words, morphemes, glosses and id. Move a file that is no corpus out of the folder."),
        )
    }

    fn create_ambiguity_error(&self, role: Role, names: &[&str]) -> InputError {
        let key = role.get_key();
        let listed = names.iter().map(|name| format!("`{name:.40}`")).join(" and ");
        let settings = names.iter().map(|name| {
            let name = name.trim_start_matches('\\').split('@').next().unwrap_or_default();
            format!("`tiers = {{ {key} = \"{name}\" }}`")
        });
        SourceLocation::file(self.path).error(
            format!("the {}s {listed} could each hold the {key}", self.kind),
            format!("Name the one that is meant: write `corpora = [{{ path = \"…\", tiers = … }}]` with {}.", settings.unique().join(" or ")),
        )
    }

    fn format_names(&self) -> String {
        self.names.iter().unique().take(40).map(|name| format!("`{name:.40}`")).join(", ")
    }
}

/// A candidate's evidence and language together, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Specified,
    English,
    Named,
    EnglishType,
    Foreign,
    Typed,
    ForeignType,
}
