//! Reads the verdicts of the speakers' review.

use std::collections::BTreeMap;

use itertools::Itertools;
use lacuna_formats::review::{self, Answer, Verdict};
use lacuna_formats::sweep::SweepFile;
use lacuna_formats::words::WordList;
use lacuna_formats::{InputError, Source};
use lacuna_study::{InputLoader, Result};
use serde::{Deserialize, Serialize};

use super::sweep::Sweep;
use crate::indices::{LanguageIndex, WordIndex};
use crate::lexicon::{Both, Language};

#[derive(Default, Serialize, Deserialize)]
pub struct Review {
    /// By source and target language, and then by word.
    verdicts: BTreeMap<Both<LanguageIndex>, BTreeMap<WordIndex, Verdict>>,
    /// The verdicts on words or directions that the sweep does not have.
    pub unmatched_count: usize,
    /// The words that were given two different verdicts, and so count as unsure.
    pub disputed_count: usize,
}

impl Review {
    pub fn read(
        file: &SweepFile,
        sweep: &Sweep,
        lists: &[WordList],
        directions: &[Both<LanguageIndex>],
        loader: &InputLoader,
    ) -> Result<Self> {
        let language = |code: &str| {
            let is_alike = |known: &String| known.to_lowercase() == code.to_lowercase();
            sweep.languages.get_index_of(code).or_else(|| sweep.languages.keys().position(is_alike))
        };
        let locate = |answer: &Answer| {
            let direction =
                [language(&answer.source)?, language(&answer.target)?].map(LanguageIndex);
            let word = WordIndex(lists[direction[0].0].entries.get_index_of(&answer.word)?);
            directions.contains(&direction).then_some(((direction, word), answer.verdict))
        };
        let mut review = Self::default();
        let mut given = Vec::new();
        for written in sweep.review.iter().flat_map(|paths| paths.as_slice()) {
            let path = loader.file(file, written)?;
            let answers = review::read(&Source { path, encoding: sweep.encoding, sheet: None })?;
            let found = answers.iter().filter_map(locate).collect_vec();
            if let ([first, ..], []) = (&answers[..], &found[..]) {
                return Err(explain_foreign_workbook(first).into());
            }
            loader.describe(format!("{} verdicts from {written}", found.len()));
            review.unmatched_count += answers.len() - found.len();
            given.extend(found);
        }
        for ((direction, word), verdicts) in given.into_iter().into_group_map() {
            let sure =
                verdicts.into_iter().filter(|&it| it != Verdict::Unsure).dedup().collect_vec();
            review.disputed_count += usize::from(sure.len() > 1);
            let verdict = if let [agreed] = sure[..] { agreed } else { Verdict::Unsure };
            review.verdicts.entry(direction).or_default().insert(word, verdict);
        }
        Ok(review)
    }

    pub fn get_verdicts(
        &self,
        source: &Language,
        target: &Language,
    ) -> BTreeMap<WordIndex, Verdict> {
        self.verdicts.get(&[source.index, target.index]).cloned().unwrap_or_default()
    }
}

fn explain_foreign_workbook(Answer { source, target, word, place, .. }: &Answer) -> InputError {
    place.clone().error(
        format!("the sweep has no word `{word}` from `{source}` to `{target}`, nor any other that is judged here"),
        "Name the workbook that this sweep wrote, and see that `pairs` has this direction.",
    )
}
