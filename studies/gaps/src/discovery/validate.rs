//! What judged words add to discovery: a check of its score beside baselines, and a probability.

use itertools::Itertools;
use lacuna_learn::auc::ScoreOrigin;
use lacuna_learn::counts::estimate_leading_share;
use lacuna_learn::random::Random;
use ndarray::Array2;

use crate::discovery::candidates::Evidence;
use crate::discovery::probability::estimate_probabilities;
use crate::discovery::sample::Sample;
use crate::statistic::{Reason, Statistic};

const PRECISION_TOP_COUNT: usize = 20;

/// What the rankings read of a scored word.
pub struct Features {
    pub evidence: Evidence,
    pub character_count: usize,
    /// `None` for ready vectors.
    pub token_count: Option<f64>,
    pub frequency: Option<f64>,
}

impl Features {
    /// Those of the regression that gives the probability.
    pub fn get_predictors(&self) -> [f64; 4] {
        let Evidence { score, cosine, density } = self.evidence;
        [score, cosine, density, (self.character_count as f64).ln()]
    }
}

pub struct Validation {
    pub sample: Sample,
    /// The score's first, then the probability's, then the baselines'.
    pub rankings: Vec<RankingQuality>,
    /// One for each rank.
    pub probabilities: Result<Vec<f64>, Reason>,
}

/// How well one way of ranking finds the gaps among the judged words.
pub struct RankingQuality {
    pub ranking: Ranking,
    pub auc: Statistic,
    /// The fraction of gaps among the first `Validation::get_top_count` judged words.
    pub precision: Statistic,
}

#[derive(Clone, Copy)]
pub enum Ranking {
    Score,
    Probability,
    WordLength,
    TokenCount,
    Frequency,
}

impl Ranking {
    pub fn name(self) -> &'static str {
        match self {
            Self::Score => "score",
            Self::Probability => "probability",
            Self::WordLength => "word length",
            Self::TokenCount => "token count",
            Self::Frequency => "frequency",
        }
    }
}

impl Validation {
    /// Measures each ranking on the same `sample`. `features` has an element for each rank.
    pub fn new(features: &[Features], sample: Sample) -> Self {
        let predictors = features.iter().map(Features::get_predictors);
        let probabilities =
            estimate_probabilities(Array2::from(predictors.collect_vec()).view(), &sample);

        let has_frequencies = features.iter().any(|word| word.frequency.is_some());
        let measure = |ranking, get_value: &dyn Fn(&Features) -> Option<f64>| {
            let values: Vec<_> = features.iter().map(get_value).collect::<Option<_>>()?;
            let auc = sample.estimate_auc(&values, ScoreOrigin::Fixed);
            Some(RankingQuality::new(ranking, auc, &values, &sample))
        };
        let rankings = [
            measure(Ranking::Score, &|word| Some(word.evidence.score)),
            Some(match &probabilities {
                Ok(it) => RankingQuality::new(Ranking::Probability, it.auc, &it.values, &sample),
                Err(reason) => RankingQuality::new_unavailable(Ranking::Probability, *reason),
            }),
            measure(Ranking::WordLength, &|word| Some(word.character_count as f64)),
            measure(Ranking::TokenCount, &|word| word.token_count),
            // A word with no frequency is taken as the rarest, so that every ranking has the same words.
            measure(Ranking::Frequency, &|word| {
                has_frequencies.then(|| -word.frequency.unwrap_or(f64::MIN))
            }),
        ];
        Self {
            rankings: rankings.into_iter().flatten().collect(),
            probabilities: probabilities.map(|it| it.values),
            sample,
        }
    }

    pub fn get_top_count(&self) -> usize {
        PRECISION_TOP_COUNT.min(self.sample.words.len())
    }

    pub fn get_score_auc(&self) -> Statistic {
        self.rankings[0].auc
    }

    pub fn get_probability_auc(&self) -> Statistic {
        self.rankings[1].auc
    }

    pub fn get_baselines(&self) -> &[RankingQuality] {
        &self.rankings[2..]
    }
}

impl RankingQuality {
    /// `values` has an element for each rank.
    fn new(ranking: Ranking, auc: Statistic, values: &[f64], sample: &Sample) -> Self {
        if let Statistic::Unavailable(reason) = auc {
            return Self::new_unavailable(ranking, reason);
        }
        if sample.is_weighted() {
            return Self { ranking, auc, precision: Statistic::Unavailable(Reason::SampledByRank) };
        }
        // Lengths and counts tie often, and the list's own order must not break the ties.
        let shuffled = Random::new(0).permutation(sample.words.len());
        let top = (shuffled.into_iter().map(|index| sample.words[index]))
            .sorted_by(|a, b| values[b.rank].total_cmp(&values[a.rank]))
            .take(PRECISION_TOP_COUNT)
            .map(|word| word.is_gap)
            .collect_vec();
        let precision = estimate_leading_share(&top, sample.words.len());
        Self { ranking, auc, precision: Statistic::new(precision, sample.check_class_sizes()) }
    }

    fn new_unavailable(ranking: Ranking, reason: Reason) -> Self {
        let unavailable = Statistic::Unavailable(reason);
        Self { ranking, auc: unavailable, precision: unavailable }
    }
}
