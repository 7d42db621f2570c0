//! The judged words that a ranking is measured on, each weighted by the inverse of its inclusion
//! probability.
//!
//! The lists' labels do not depend on rank, and weigh 1. The ranking chooses the words of a review, so
//! verdicts enter only from a complete one: an incomplete review leaves some ranks with probability 0.

use itertools::Itertools;
use lacuna_formats::review::Verdict;
use lacuna_learn::auc::{Observation, ScoreOrigin};

use crate::discovery::review::ReviewRows;
use crate::statistic::{Reason, Statistic, check_class_sizes};

/// Without a review, the labelled words stand for the list only if they are this percentage of it.
/// The rate of gaps among them is then at most a third above the list's.
const MIN_LABELLED_PERCENT: usize = 75;

#[derive(Clone, Copy)]
pub struct JudgedWord {
    /// A zero-based index in the ranking.
    pub rank: usize,
    pub is_gap: bool,
    pub weight: f64,
}

pub struct Sample {
    pub words: Vec<JudgedWord>,
    /// Why there are verdicts that are not among `words`.
    pub review_exclusion: Option<Reason>,
    /// The number of scored words.
    population_size: usize,
    pub includes_review: bool,
}

impl Sample {
    /// `list_labels` and `verdicts` have an element for the rank of each scored word.
    pub fn new(
        list_labels: &[Option<bool>],
        verdicts: &[Option<Verdict>],
        review_rows: &ReviewRows,
        review_completeness: Result<(), Reason>,
    ) -> Self {
        let population_size = list_labels.len();
        let review = verdicts.iter().any(Option::is_some).then(|| {
            review_completeness?;
            let top = weight_stratum(0..review_rows.top, |_| true, list_labels, verdicts)?;
            let drawn = review_rows.drawn.iter().copied().sorted().collect_vec();
            let is_drawn = |rank| drawn.binary_search(&rank).is_ok();
            let rest =
                weight_stratum(review_rows.top..population_size, is_drawn, list_labels, verdicts)?;
            Ok([top, rest].concat())
        });
        if let Some(Ok(words)) = review {
            return Self { words, review_exclusion: None, population_size, includes_review: true };
        }
        let words = (list_labels.iter().enumerate())
            .filter_map(|(rank, &label)| Some(JudgedWord { rank, is_gap: label?, weight: 1.0 }));
        Self {
            words: words.collect(),
            review_exclusion: review.and_then(Result::err),
            population_size,
            includes_review: false,
        }
    }

    pub fn count_gaps(&self) -> usize {
        self.words.iter().filter(|word| word.is_gap).count()
    }

    pub fn is_weighted(&self) -> bool {
        self.words.iter().any(|word| word.weight > 1.0)
    }

    /// `scores` has an element for each rank.
    pub fn estimate_auc(&self, scores: &[f64], origin: ScoreOrigin) -> Statistic {
        if let Err(reason) = self.check_has_both_classes() {
            return Statistic::Unavailable(reason);
        }
        let observations = self.words.iter().map(|&JudgedWord { rank, is_gap, weight }| {
            Observation { score: scores[rank], is_positive: is_gap, weight }
        });
        Statistic::from_auc(&observations.collect_vec(), origin)
    }

    pub fn check_class_sizes(&self) -> Result<(), Reason> {
        check_class_sizes(self.words.iter().map(|word| word.is_gap))
    }

    /// An AUC needs a gap and another word.
    fn check_has_both_classes(&self) -> Result<(), Reason> {
        if (1..self.words.len()).contains(&self.count_gaps()) {
            return Ok(());
        }
        self.review_exclusion.map_or(self.check_class_sizes(), Err)
    }

    /// Probabilities need enough words of each class, and the list's rate of gaps.
    pub fn check_supports_probabilities(&self) -> Result<(), Reason> {
        self.check_has_both_classes().and(self.check_class_sizes())?;
        let label_count = self.words.len();
        if self.includes_review || 100 * label_count >= MIN_LABELLED_PERCENT * self.population_size
        {
            return Ok(());
        }
        Err(Reason::UnknownBaseRate { label_count, word_count: self.population_size })
    }
}

/// A word with a list label, or with a verdict that was not requested, represents only itself. The
/// requested words without a list label represent all the stratum's other words.
fn weight_stratum(
    ranks: std::ops::Range<usize>,
    is_requested: impl Fn(usize) -> bool,
    list_labels: &[Option<bool>],
    verdicts: &[Option<Verdict>],
) -> Result<Vec<JudgedWord>, Reason> {
    let get_verdict = |rank: usize| verdicts[rank].filter(|&verdict| verdict != Verdict::Unsure);
    // For the words without a list label and those with one: how many there are, and were sampled.
    let count_words = |has_list_label: bool| {
        let pool = ranks.clone().filter(|&rank| {
            list_labels[rank].is_some() == has_list_label
                && (is_requested(rank) || get_verdict(rank).is_none())
        });
        (pool.clone().count(), pool.filter(|&rank| get_verdict(rank).is_some()).count())
    };
    let [unlabelled, labelled] = [false, true].map(count_words);
    if let (word_count @ 1.., 0) = unlabelled {
        return Err(Reason::UnrepresentedWords(word_count));
    }
    let weight_word = |rank: usize| {
        let verdict = get_verdict(rank);
        let is_gap = verdict.map_or(list_labels[rank], Verdict::is_gap)?;
        // A verdict that contradicts a list label represents the like errors that were not sampled.
        let is_sampled = is_requested(rank) && list_labels[rank] != Some(is_gap);
        let (word_count, sampled_count) =
            if list_labels[rank].is_some() { labelled } else { unlabelled };
        let weight = if is_sampled { word_count as f64 / sampled_count as f64 } else { 1.0 };
        Some(JudgedWord { rank, is_gap, weight })
    };
    Ok(ranks.clone().filter_map(weight_word).collect())
}
