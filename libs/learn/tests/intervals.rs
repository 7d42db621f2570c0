//! The lexification study's intervals, on simulated data whose true value is known.

use itertools::{Itertools, iproduct};
use lacuna_learn::intervals::{
    Cluster, MIN_MEDIAN_SAMPLE_SIZE, estimate_clustered_proportion, estimate_median,
};
use lacuna_learn::random::Random;
use lacuna_learn::ranks::Estimate;

/// Enough that the Monte Carlo error, 0.7 points, is small beside the accepted range.
const DRAW_COUNT: usize = 1000;

fn draw_uniform(random: &mut Random) -> f64 {
    f64::midpoint(random.signed_unit().into(), 1.0)
}

fn measure_coverage(truth: f64, mut draw: impl FnMut(&mut Random) -> Estimate) -> f64 {
    let mut random = Random::new(1);
    let estimates = (0..DRAW_COUNT).map(|_| draw(&mut random));
    estimates.filter(|estimate| (estimate.low..=estimate.high).contains(&truth)).count() as f64
        / DRAW_COUNT as f64
}

/// Texts of 20 to 400 tokens, whose error rates are uniform within `spread` times the mean's of it.
fn draw_texts(random: &mut Random, text_count: usize, accuracy: f64, spread: f64) -> Vec<Cluster> {
    let draw_text = |_| {
        let trial_count = (20.0 * 20f64.powf(draw_uniform(random))) as usize;
        let error_rate = (1.0 - accuracy) * (1.0 + spread * f64::from(random.signed_unit()));
        let success_count = (0..trial_count).filter(|_| draw_uniform(random) >= error_rate).count();
        Cluster { success_count, trial_count }
    };
    (0..text_count).map(draw_text).collect()
}

#[test]
fn a_proportions_interval_covers_the_truth_when_texts_differ() {
    for (text_count, accuracy, spread) in iproduct!([5, 10, 40], [0.5, 0.95], [0.0, 0.3, 0.9]) {
        let coverage = measure_coverage(accuracy, |random| {
            estimate_clustered_proportion(&draw_texts(random, text_count, accuracy, spread))
        });
        println!("{text_count} texts, accuracy {accuracy}, spread {spread}: {coverage}");
        assert!((0.90..=0.99).contains(&coverage), "{text_count} {accuracy} {spread}: {coverage}");
    }
}

#[test]
fn a_medians_interval_covers_the_truth_of_a_skewed_distribution() {
    for size in [MIN_MEDIAN_SAMPLE_SIZE, 7, 8, 12, 27, 44] {
        let coverage = measure_coverage(0.125, |random| {
            estimate_median(&(0..size).map(|_| draw_uniform(random).powi(3)).collect_vec()).unwrap()
        });
        println!("{size} languages: {coverage}");
        assert!((0.90..=0.99).contains(&coverage), "{size}: {coverage}");
    }
    assert_eq!(estimate_median(&[0.5; MIN_MEDIAN_SAMPLE_SIZE - 1]), None);
}

#[test]
fn a_proportion_without_errors_still_has_an_interval() {
    let estimate =
        estimate_clustered_proportion(&[Cluster { success_count: 20, trial_count: 20 }; 5]);
    assert!((0.96..0.97).contains(&estimate.low) && estimate.high > 0.999_999, "{estimate:.3}");
}
