//! The fraction of gaps among the verdicts, at the top of a ranking and in the random sample of the rest.

use lacuna_formats::review::Verdict;
use lacuna_learn::counts::{estimate_leading_share, total};
use lacuna_learn::ranks::Estimate;

use crate::discovery::review::ReviewRows;
use crate::statistic::{MIN_VERDICT_COUNT, Reason, Statistic};

/// Reviewers skip an occasional row. Past this percentage, the blanks may depend on the verdict.
const MAX_BLANK_PERCENT: usize = 10;

pub struct Tallies {
    pub top: Tally,
    pub rest: Tally,
    /// Whether the review is complete enough for every word to have a known inclusion probability.
    pub completeness: Result<(), Reason>,
}

pub struct Tally {
    pub name: &'static str,
    /// The words that it represents: the top down to its last verdict, or the whole of the rest.
    pub word_count: usize,
    /// One for each row down to the last verdict.
    rows: Vec<Option<Verdict>>,
    /// The fraction of the words that are gaps.
    pub fraction: Statistic,
    /// The number of the words that are gaps.
    pub gap_total: Statistic,
}

impl Tallies {
    /// `verdicts` has an element for each rank.
    pub fn new(review_rows: &ReviewRows, verdicts: &[Option<Verdict>]) -> Self {
        let get_rows = |ranks: &[usize]| {
            let last_index = ranks.iter().rposition(|&rank| verdicts[rank].is_some());
            let length = last_index.map_or(0, |index| index + 1);
            ranks[..length].iter().map(|&rank| verdicts[rank]).collect::<Vec<_>>()
        };
        let top_rows = get_rows(&Vec::from_iter(0..review_rows.top));
        let drawn_rows = get_rows(&review_rows.drawn);
        let rows = [&top_rows[..], &drawn_rows].concat();
        let verdict_count = rows.iter().flatten().count();
        let row_count = review_rows.top + review_rows.drawn.len();

        let has_only_gaps = rows.iter().flatten().all(|&verdict| verdict == Verdict::Gap);
        let top_check = if has_only_gaps && (1..row_count).contains(&verdict_count) {
            Err(Reason::OnlyGapsMarked)
        } else {
            check_blanks(&top_rows, top_rows.len())
        };
        let rest_check = top_check.and_then(|()| check_blanks(&drawn_rows, drawn_rows.len()));
        let coverage_check = check_blanks(&top_rows, review_rows.top)
            .and(check_blanks(&drawn_rows, review_rows.drawn.len()))
            .map_err(|_| Reason::PartialReview { verdict_count, row_count });
        // A few verdicts are not scaled up to the whole of the rest.
        let sample_size_check = check_verdict_count(list_decided(&drawn_rows).len());
        let completeness = rest_check.and(coverage_check).and(sample_size_check);
        let rest_check = rest_check.and(sample_size_check);
        Self {
            // The top is enumerated, not sampled: its interval is for the rate at which it has gaps.
            top: Tally::new("top", top_rows.len(), top_rows, top_check, |is_gap| {
                estimate_leading_share(is_gap, verdicts.len())
            }),
            rest: Tally::new("rest", review_rows.rest, drawn_rows, rest_check, |is_gap| {
                let gap_count = is_gap.iter().filter(|&&is_gap| is_gap).count();
                scale_estimate(
                    total(gap_count, is_gap.len(), review_rows.rest),
                    1.0 / review_rows.rest as f64,
                )
            }),
            completeness,
        }
    }
}

fn check_blanks(rows: &[Option<Verdict>], row_count: usize) -> Result<(), Reason> {
    let blank_count = row_count - rows.iter().flatten().count();
    if 100 * blank_count > MAX_BLANK_PERCENT * row_count {
        return Err(Reason::BlankRows { blank_count, row_count });
    }
    Ok(())
}

fn check_verdict_count(decided_count: usize) -> Result<(), Reason> {
    if decided_count < MIN_VERDICT_COUNT {
        return Err(Reason::TooFewVerdicts(decided_count));
    }
    Ok(())
}

/// Whether each row with a clear verdict is a gap. A loan is not, and an unsure word is unjudged.
fn list_decided(rows: &[Option<Verdict>]) -> Vec<bool> {
    let decided = rows.iter().flatten().filter(|&&verdict| verdict != Verdict::Unsure);
    decided.map(|&verdict| verdict == Verdict::Gap).collect()
}

fn scale_estimate(Estimate { value, low, high }: Estimate, factor: f64) -> Estimate {
    Estimate { value: value * factor, low: low * factor, high: high * factor }
}

impl Tally {
    /// `estimate_share` takes whether each row with a clear verdict is a gap.
    fn new(
        name: &'static str,
        word_count: usize,
        rows: Vec<Option<Verdict>>,
        blank_check: Result<(), Reason>,
        estimate_share: impl Fn(&[bool]) -> Estimate,
    ) -> Self {
        let unavailable =
            Statistic::Unavailable(blank_check.err().unwrap_or(Reason::TooFewVerdicts(0)));
        let mut tally =
            Self { name, word_count, rows, fraction: unavailable, gap_total: unavailable };
        let decided_count = tally.count_decided();
        if blank_check.is_ok() && decided_count > 0 {
            let fraction = estimate_share(&list_decided(&tally.rows));
            let interval_check = check_verdict_count(decided_count);
            tally.fraction = Statistic::new(fraction, interval_check);
            tally.gap_total =
                Statistic::new(scale_estimate(fraction, word_count as f64), interval_check);
        }
        tally
    }

    /// The rows with `verdict`, or the blank rows for `None`.
    pub fn count(&self, verdict: Option<Verdict>) -> usize {
        self.rows.iter().filter(|&&row| row == verdict).count()
    }

    pub fn count_decided(&self) -> usize {
        list_decided(&self.rows).len()
    }
}
