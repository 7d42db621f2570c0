//! Everything that labels and verdicts say about one ranking, and the sentences that state it. The
//! terminal and the report print the same sentences.

use lacuna_formats::review::Verdict;

use crate::discovery::review::ReviewRows;
use crate::discovery::sample::Sample;
use crate::discovery::tally::{Tallies, Tally};
use crate::discovery::validate::{Features, Validation};
use crate::indices::WordIndex;
use crate::statistic::{Reason, Statistic};

/// A scored word.
pub struct AssessedWord {
    pub list_index: WordIndex,
    pub list_label: Option<bool>,
    pub verdict: Option<Verdict>,
}

#[derive(Default)]
pub struct Assessment {
    /// `None` if there is no verdict and the lists label no gap.
    pub validation: Option<Validation>,
    /// `None` if there is no verdict.
    pub tallies: Option<Tallies>,
}

impl Assessment {
    /// `words` and `features` have an element for each rank.
    pub fn new(words: &[AssessedWord], features: &[Features], review_rows: &ReviewRows) -> Self {
        let (list_labels, verdicts): (Vec<_>, Vec<_>) =
            words.iter().map(|word| (word.list_label, word.verdict)).unzip();
        let has_verdicts = verdicts.iter().any(Option::is_some);
        if !has_verdicts && !list_labels.contains(&Some(true)) {
            return Self::default();
        }
        let tallies = Tallies::new(review_rows, &verdicts);
        let mut sample = Sample::new(&list_labels, &verdicts, review_rows, tallies.completeness);
        // In the list's order, so that no fold and no tie depends on the scores.
        sample.words.sort_by_key(|word| words[word.rank].list_index);
        Self {
            validation: Some(Validation::new(features, sample)),
            tallies: has_verdicts.then_some(tallies),
        }
    }

    pub fn get_probabilities(&self) -> Option<&[f64]> {
        self.validation.as_ref()?.probabilities.as_deref().ok()
    }

    /// Which words the AUCs are computed on, if there are any.
    pub fn describe_sample(&self) -> Option<String> {
        let validation = self.validation.as_ref()?;
        validation.get_score_auc().get_value()?;
        let sample = &validation.sample;
        let counts =
            format!("{} judged words, of which {}", sample.words.len(), sample.count_gaps());
        Some(match sample.review_exclusion {
            Some(reason) => format!(
                "The lists give {counts} are gaps. The AUCs do not use the verdicts: {reason}."
            ),
            None if sample.is_weighted() => format!(
                "There are {counts} are gaps. Each is weighted by the inverse of its probability of review."
            ),
            None => format!("There are {counts} are gaps."),
        })
    }

    /// What the review found, and the reason for each figure that is missing.
    pub fn describe_findings(&self, review_rows: &ReviewRows) -> Vec<String> {
        let mut sentences = Vec::new();
        if let Some(validation) = &self.validation {
            sentences.extend(validation.get_score_auc().describe_omission("AUC"));
            if let Statistic::Unavailable(reason @ Reason::SampledByRank) =
                validation.rankings[0].precision
            {
                sentences.push(format!("There is no precision: {reason}."));
            }
            match (&validation.probabilities, validation.get_probability_auc()) {
                (Err(reason), _) => {
                    sentences.push(format!("There are no probabilities: {reason}."))
                }
                (Ok(_), Statistic::Unavailable(reason)) => sentences
                    .push(format!("Every word's probability is the rate of gaps: {reason}.")),
                _ => {}
            }
        }
        if let Some(Tallies { top, rest, .. }) = &self.tallies {
            if top.fraction.get_value().is_some() {
                sentences.push(format!(
                    "Among the first {} candidates, {}: a share of {}.",
                    top.word_count,
                    describe_counts(top),
                    top.fraction
                ));
            }
            sentences.extend(top.fraction.describe_omission("share of gaps at the top"));
            if rest.gap_total.get_value().is_some() {
                sentences.push(format!(
                    "In a random sample of the {} words below the first {}, {}, so about {:.0} gaps lie there.",
                    rest.word_count, review_rows.top, describe_counts(rest), rest.gap_total
                ));
            }
            sentences
                .extend(rest.gap_total.describe_omission("estimate of the gaps below the top"));
        }
        sentences
    }

    pub fn has_intervals(&self) -> bool {
        let auc = self.validation.as_ref().map(Validation::get_score_auc);
        let shares = self.tallies.iter().flat_map(|it| [it.top.fraction, it.rest.fraction]);
        shares.chain(auc).any(|statistic| statistic.get_estimate().is_some())
    }
}

fn describe_counts(tally: &Tally) -> String {
    let gap_count = tally.count(Some(Verdict::Gap));
    format!("{gap_count} of {} clear verdicts are gaps", tally.count_decided())
}
