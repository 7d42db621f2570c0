//! A simulation with known truth: each interval that the study shows covers it in 90% to 99% of draws.

use itertools::Itertools;
use lacuna_formats::review::Verdict;
use lacuna_learn::linalg::{product, unit_rows};
use lacuna_learn::logistic::{Weighting, predict};
use lacuna_learn::random::Random;
use lacuna_learn::ranks::auc;
use ndarray::Array2;
use rayon::prelude::*;

use crate::discovery::assessment::{AssessedWord, Assessment};
use crate::discovery::candidates::Evidence;
use crate::discovery::review::ReviewRows;
use crate::discovery::validate::Features;
use crate::indices::WordIndex;
use crate::replication::classify::{Classifier, Predictors};
use crate::statistic::Statistic;

const DRAW_COUNT: usize = 200;
const REVIEW_TOP: usize = 200;
/// The gaps' shift in standard deviations, and the AUC that it gives: `Φ(shift / √2)`.
const SIGNALS: [(f64, f64); 4] = [(0.0, 0.5), (0.7416, 0.7), (1.4657, 0.85), (2.3262, 0.95)];

/// By the Box-Muller transform.
fn draw_normal(random: &mut Random) -> f64 {
    let [radius, angle] = [(); 2].map(|()| f64::from(random.signed_unit()));
    (-2.0 * ((1.0 - radius) / 2.0).ln()).sqrt() * (std::f64::consts::PI * angle).cos()
}

/// The words of one simulated list, in the order of the ranking.
struct Population {
    is_gap: Vec<bool>,
    features: Vec<Features>,
}

impl Population {
    /// Each word is a gap with probability `gap_rate`. With `shift` 0 the scores come from random vectors.
    fn draw(word_count: usize, gap_rate: f64, shift: f64, random: &mut Random) -> Self {
        let scores = match shift {
            0.0 => score_random_vectors(word_count, random),
            _ => (0..word_count).map(|_| draw_normal(random)).collect(),
        };
        let words = scores.into_iter().map(|score| {
            let is_gap = f64::from(random.signed_unit()) < 2.0 * gap_rate - 1.0;
            let [cosine, density] = [(); 2].map(|()| draw_normal(random));
            let evidence = Evidence { score: score + shift * f64::from(is_gap), cosine, density };
            let character_count = 3 + random.up_to(7);
            (is_gap, Features { evidence, character_count, token_count: None, frequency: None })
        });
        let (is_gap, features) =
            words.sorted_by(|a, b| b.1.evidence.score.total_cmp(&a.1.evidence.score)).unzip();
        Self { is_gap, features }
    }

    /// With `is_reviewed` a speaker fills in the workbook, and otherwise the lists label every word.
    fn assess(&self, is_reviewed: bool, random: &mut Random) -> Assessment {
        let list_indices = random.permutation(self.is_gap.len());
        let spellings = list_indices.iter().map(usize::to_string).collect_vec();
        let review_rows =
            ReviewRows::new(&spellings.iter().map(String::as_str).collect_vec(), REVIEW_TOP);
        let mut words = (list_indices.into_iter().zip(&self.is_gap))
            .map(|(list_index, &is_gap)| AssessedWord {
                list_index: WordIndex(list_index),
                list_label: (!is_reviewed).then_some(is_gap),
                verdict: None,
            })
            .collect_vec();
        for rank in review_rows.rows().filter(|_| is_reviewed) {
            words[rank].verdict =
                Some(if self.is_gap[rank] { Verdict::Gap } else { Verdict::NotAGap });
        }
        Assessment::new(&words, &self.features, &review_rows)
    }

    fn count_gaps(&self, ranks: std::ops::Range<usize>) -> f64 {
        self.is_gap[ranks].iter().filter(|&&is_gap| is_gap).count() as f64
    }
}

/// The negated cosine of each of `word_count` random vectors to its nearest of 30 others.
fn score_random_vectors(word_count: usize, random: &mut Random) -> Vec<f64> {
    let [sources, targets] = [word_count, 30]
        .map(|count| unit_rows(Array2::from_shape_simple_fn((count, 8), || random.signed_unit())));
    let cosines = product(sources.view(), targets.t());
    cosines.rows().into_iter().map(|row| -f64::from(row.fold(-1.0, |a, &b| b.max(a)))).collect()
}

/// The AUC of a fit to `predictors` on `fresh`, which has new other words and new gaps.
fn measure_true_auc(
    predictors: &Array2<f64>,
    is_gap: &[bool],
    strength: f64,
    weighting: Weighting,
    fresh: &[Array2<f64>; 2],
) -> f64 {
    let [others, gaps] = fresh.each_ref().map(|items| {
        let predictions = predict(predictors.view(), is_gap, strength, weighting, items.view());
        predictions.map_or(vec![0.0], |all| all.iter().map(|it| it.predictor_term).collect())
    });
    auc(&others, &gaps)
}

#[derive(Default)]
struct Coverages {
    failures: Vec<String>,
}

impl Coverages {
    /// `draws` has each draw's statistic and truth. Only an interval that is shown can be checked.
    fn check(&mut self, name: String, draws: impl IntoIterator<Item = (Statistic, f64)>) {
        let covers = (draws.into_iter())
            .filter_map(|(statistic, truth)| Some((statistic.get_estimate()?, truth)))
            .map(|(estimate, truth)| (estimate.low - 1e-9..=estimate.high + 1e-9).contains(&truth))
            .take(DRAW_COUNT)
            .collect_vec();
        let covered_count = covers.iter().filter(|&&covers| covers).count();
        let line = format!("{name}: {covered_count} of {}", covers.len());
        println!("{line}");
        if covers.len() < DRAW_COUNT || !(180..=198).contains(&covered_count) {
            self.failures.push(line);
        }
    }

    #[track_caller]
    fn assert_all_passed(self) {
        assert!(self.failures.is_empty(), "{:#?}", self.failures);
    }
}

/// Repeats `simulate` with new seeds until `DRAW_COUNT` results satisfy `is_shown`.
fn simulate_until<T: Send>(
    simulate: impl Fn(&mut Random) -> T + Sync,
    is_shown: impl Fn(&T) -> bool,
) -> Vec<T> {
    let mut draws = Vec::new();
    for batch in 0..400 {
        let seeds = (50 * batch..50 * (batch + 1)).into_par_iter();
        draws.par_extend(seeds.map(|seed| simulate(&mut Random::new(seed))));
        if draws.iter().filter(|draw| is_shown(draw)).count() >= DRAW_COUNT {
            break;
        }
    }
    draws
}

fn build_predictors(features: &[Features]) -> Array2<f64> {
    Array2::from(features.iter().map(Features::get_predictors).collect_vec())
}

#[test]
fn discovery_intervals_cover_the_truth() {
    let mut coverages = Coverages::default();
    let designs = [(60, 0.15, false), (520, 0.06, false), (100, 0.2, true), (1000, 0.1, true)];
    for ((word_count, gap_rate, is_reviewed), (shift, true_auc)) in
        designs.into_iter().cartesian_product(SIGNALS)
    {
        let fresh = [0.0, 1.0].map(|gap_rate| {
            let seed = 1_000_000 + gap_rate as u32;
            build_predictors(
                &Population::draw(1500, gap_rate, shift, &mut Random::new(seed)).features,
            )
        });
        let simulate = |random: &mut Random| {
            let population = Population::draw(word_count, gap_rate, shift, random);
            let assessment = population.assess(is_reviewed, random);
            (population, assessment)
        };
        let draws = simulate_until(simulate, |(_, assessment)| {
            assessment.validation.iter().any(|it| it.get_probability_auc().get_estimate().is_some())
        });
        let validations = || {
            draws.iter().filter_map(|(population, it)| Some((population, it.validation.as_ref()?)))
        };
        let get_name = |statistic| {
            let labels = if is_reviewed { "reviewed" } else { "labelled" };
            format!("{statistic}, {word_count} words {labels}, AUC {true_auc}")
        };
        // The rate of gaps in the first `count` ranks, over all the draws.
        let get_top_rate = |count: usize| {
            let gap_count: f64 = draws.iter().map(|(it, _)| it.count_gaps(0..count)).sum();
            gap_count / (count * draws.len()) as f64
        };

        coverages.check(
            get_name("score AUC"),
            validations().map(|(_, it)| (it.get_score_auc(), true_auc)),
        );
        if shift == 0.0 {
            let aucs = validations().map(|(_, it)| (it.get_baselines()[0].auc, 0.5));
            coverages.check(get_name("word length AUC"), aucs);
        }
        let probability_aucs = validations().map(|(population, validation)| {
            let statistic = validation.get_probability_auc();
            if shift == 0.0 || statistic.get_estimate().is_none() {
                return (statistic, 0.5);
            }
            let (ranks, is_gap, weights): (Vec<_>, Vec<_>, Vec<_>) = validation
                .sample
                .words
                .iter()
                .map(|it| (it.rank, it.is_gap, it.weight))
                .multiunzip();
            let rows = build_predictors(&population.features).select(ndarray::Axis(0), &ranks);
            (statistic, measure_true_auc(&rows, &is_gap, 1.0, Weighting::PerItem(&weights), &fresh))
        });
        coverages.check(get_name("probability AUC"), probability_aucs);
        if !is_reviewed {
            let rate = get_top_rate(20);
            coverages.check(
                get_name("precision"),
                validations().map(|(_, it)| (it.rankings[0].precision, rate)),
            );
            continue;
        }
        let tallies =
            || draws.iter().filter_map(|(population, it)| Some((population, it.tallies.as_ref()?)));
        let top_count = REVIEW_TOP.min(word_count / 2);
        let rate = get_top_rate(top_count);
        coverages
            .check(get_name("share at the top"), tallies().map(|(_, it)| (it.top.fraction, rate)));
        // A sample that is the whole of the rest gives the exact number.
        if word_count > 2 * top_count {
            let totals = tallies().map(|(population, it)| {
                (it.rest.gap_total, population.count_gaps(top_count..word_count))
            });
            coverages.check(get_name("gaps below the top"), totals);
        }
    }
    coverages.assert_all_passed();
}

/// Six correlated predictors, as the spaces' median scores are. The last `gap_count` rows are gaps.
fn draw_medians(
    other_count: usize,
    gap_count: usize,
    shift: f64,
    random: &mut Random,
) -> Array2<f64> {
    let shared = (0..other_count + gap_count)
        .map(|row| draw_normal(random) + shift * f64::from(row >= other_count))
        .collect_vec();
    Array2::from_shape_fn((shared.len(), 6), |(row, _)| shared[row] + 0.5 * draw_normal(random))
}

#[test]
fn replication_intervals_cover_the_truth() {
    let mut coverages = Coverages::default();
    let designs = [(40, 6, 1.0), (100, 20, 0.1), (100, 20, 10.0)];
    for ((other_count, gap_count, strength), (shift, latent_auc)) in
        designs.into_iter().cartesian_product(SIGNALS)
    {
        let mut random = Random::new(1_000_000);
        let fresh = [(1500, 0), (0, 1500)]
            .map(|(others, gaps)| draw_medians(others, gaps, shift, &mut random));
        let is_gap = (0..other_count + gap_count).map(|row| row >= other_count).collect_vec();
        let simulate = |random: &mut Random| {
            let medians = draw_medians(other_count, gap_count, shift, random);
            let predictors = Predictors { unaligned: 256, aligned: None };
            let auc =
                Classifier::fit_all(medians.view(), gap_count, predictors, &[strength])[0].auc;
            assert!(auc.get_value().is_none_or(|value| value >= 0.5));
            if shift == 0.0 || auc.get_estimate().is_none() {
                return (auc, 0.5);
            }
            (auc, measure_true_auc(&medians, &is_gap, strength, Weighting::Balanced, &fresh))
        };
        let name = format!("classifier AUC, {gap_count} gaps, C {strength}, AUC {latent_auc}");
        coverages.check(name, simulate_until(simulate, |(auc, _)| auc.get_estimate().is_some()));
    }
    coverages.assert_all_passed();
}

#[test]
fn probabilities_sum_to_the_number_of_gaps_under_a_review_by_rank() {
    for (shift, _) in SIGNALS {
        let simulate = |random: &mut Random| {
            let population = Population::draw(600, 0.1, shift, random);
            let probability_sum = population
                .assess(true, random)
                .get_probabilities()
                .map(|it| it.iter().sum::<f64>());
            probability_sum.map(|sum| sum / population.count_gaps(0..600))
        };
        let ratios = (0..40).filter_map(|seed| simulate(&mut Random::new(seed))).collect_vec();
        let mean_ratio = ratios.iter().sum::<f64>() / ratios.len() as f64;
        println!("shift {shift}: {mean_ratio:.2}");
        assert!((0.85..1.15).contains(&mean_ratio), "shift {shift}: {mean_ratio}");
    }
}
