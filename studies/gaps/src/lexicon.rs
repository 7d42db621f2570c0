//! Two languages' words, what is known of their gaps, and the translations between them.

use std::collections::BTreeSet;

use itertools::Itertools;
use lacuna_formats::words::WordList;
use serde::{Deserialize, Serialize};

use crate::indices::{LanguageIndex, WordIndex};
use crate::settings::UnknownWords;

/// Something that each of two languages has, in the order of the sweep file.
pub type Both<T> = [T; 2];

#[derive(Clone, Serialize, Deserialize)]
pub struct Lexicon {
    pub languages: Both<Language>,
    /// The translations.
    pub pairs: Vec<Both<WordIndex>>,
    /// Those from outside the domain that are trained on. None are until they have been judged.
    pub extra_pairs: Vec<Both<WordIndex>>,
}

/// A language as it stands towards the other one.
#[derive(Clone, Serialize, Deserialize)]
pub struct Language {
    pub index: LanguageIndex,
    pub code: String,
    /// Whether the sweep looks for its gaps in the other.
    pub is_source: bool,
    /// The domain's words in code-point order, so that no result depends on the order of a file's
    /// rows, and then the extra pairs' words.
    pub words: Vec<String>,
    /// The number of the domain's words.
    pub domain_word_count: usize,
    pub frequencies: Vec<Option<f64>>,
    pub gaps: BTreeSet<WordIndex>,
    /// The words that someone has judged not to be gaps.
    pub cleared: BTreeSet<WordIndex>,
}

impl Language {
    /// `lists` has the domain's words, and then the extra ones if there are any.
    pub fn new(
        index: LanguageIndex,
        code: &str,
        lists: &[&WordList],
        target: &str,
        is_source: bool,
    ) -> Self {
        let entries = || lists[0].entries.values();
        let judged = |verdict| {
            entries()
                .positions(|entry| entry.is_gap_in(target) == Some(verdict))
                .map(WordIndex)
                .collect()
        };
        Self {
            index,
            code: code.to_owned(),
            is_source,
            words: lists.iter().flat_map(|list| list.words()).map(str::to_owned).collect(),
            domain_word_count: entries().len(),
            frequencies: entries().map(|entry| entry.frequency).collect(),
            gaps: judged(true),
            cleared: judged(false),
        }
    }
}

impl Lexicon {
    /// As if the words of `unknown_sets` had never been listed, unless the sweep
    /// keeps them. The other words keep their indices.
    pub fn remove_unknown_words<'a>(
        mut self,
        unknown_sets: impl IntoIterator<Item = &'a Both<BTreeSet<WordIndex>>>,
        unknown_words: UnknownWords,
    ) -> Self {
        for unknown in unknown_sets.into_iter().filter(|_| unknown_words == UnknownWords::LeaveOut)
        {
            for pairs in [&mut self.pairs, &mut self.extra_pairs] {
                pairs.retain(|pair| {
                    !unknown[0].contains(&pair[0]) && !unknown[1].contains(&pair[1])
                });
            }
            for (language, words) in self.languages.iter_mut().zip(unknown) {
                language.gaps.retain(|gap| !words.contains(gap));
            }
        }
        self
    }

    /// The source languages that have a known gap.
    pub fn list_sides_with_gaps(&self) -> impl Iterator<Item = usize> {
        self.languages.iter().positions(|language| language.is_source && !language.gaps.is_empty())
    }

    pub fn list_translated(&self, side: usize) -> BTreeSet<WordIndex> {
        self.pairs.iter().map(|pair| pair[side]).collect()
    }

    /// Whether each word is a gap. One with a translation is not, unless it is labelled a gap,
    /// which it may be in another sense.
    pub fn list_labels(&self, side: usize) -> Vec<Option<bool>> {
        let (language, translated) = (&self.languages[side], self.list_translated(side));
        let judge = |word| {
            [(&language.gaps, true), (&language.cleared, false), (&translated, false)]
                .into_iter()
                .find(|(words, _)| words.contains(&word))
        };
        (0..language.domain_word_count)
            .map(WordIndex)
            .map(|word| judge(word).map(|(_, verdict)| verdict))
            .collect()
    }
}
