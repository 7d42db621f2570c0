//! The speakers' review: which candidates they are asked about, and what their verdicts say of the
//! ranking. Verdicts are labels for discovery alone. The ranking chose their words, so in
//! replication they would be gaps picked for being easy to find.

use itertools::Itertools;
use lacuna_store::Key;

/// The number of leading candidates for each word that is drawn from the rest.
const TOP_COUNT_PER_DRAWN_WORD: usize = 4;

/// The candidates that speakers are asked about, as indices in the ranking.
pub struct ReviewRows {
    /// The number of leading candidates.
    pub top: usize,
    /// From the rest, in a random order, so that a review which stops early still has a sample.
    pub drawn: Vec<usize>,
    /// The number of the other candidates.
    pub rest: usize,
}

impl ReviewRows {
    /// `scored_words` has the spelling of each scored word, in the order of the ranking.
    pub fn new(scored_words: &[&str], review_top: usize) -> Self {
        let scored = scored_words.len();
        let top = review_top.min(scored.div_ceil(2));
        // A word's sort key follows from its spelling, so a changed list or model keeps most of the sample.
        let get_sort_key =
            |&index: &usize| Key::derive_from_inputs(&("review", scored_words[index]));
        let size = review_top.div_ceil(TOP_COUNT_PER_DRAWN_WORD).min(top);
        let drawn = (top..scored).sorted_by_cached_key(get_sort_key).take(size).collect();
        Self { top, drawn, rest: scored - top }
    }

    /// The top in order, with the drawn words spread evenly and unmarked among them.
    pub fn rows(&self) -> impl Iterator<Item = usize> {
        let drawn_before = |index: usize| index * self.drawn.len() / self.top;
        (0..self.top).flat_map(move |index| {
            [index]
                .into_iter()
                .chain(self.drawn[drawn_before(index)..drawn_before(index + 1)].iter().copied())
        })
    }
}
