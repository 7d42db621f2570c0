//! Each fast routine against its definition, on seeded random input.

use lacuna_learn::auc::{Observation, ScoreOrigin, estimate_auc};
use lacuna_learn::linalg::{compute_gram, factor_gram, gram_eigen, product, take_rows, unit_rows};
use lacuna_learn::neighbours::find_matches;
use lacuna_learn::pca::{principal_axes, project_by_gram};
use lacuna_learn::procrustes::fit_rotation;
use lacuna_learn::random::Random;
use lacuna_learn::ranks::{auc, median, spearman};
use lacuna_learn::stats::{Moments, adjust_for_false_discovery, compare_means};
use lacuna_learn::{search, simd};
use ndarray::{Array2, ArrayView2, Axis, s};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn matrix(seed: u32, rows: usize, columns: usize) -> Array2<f32> {
    let mut random = Random::new(seed);
    Array2::from_shape_simple_fn((rows, columns), || random.signed_unit())
}

fn distance(first: &Array2<f32>, second: &Array2<f32>) -> f32 {
    (first - second).iter().map(|value| value.abs()).max_by(f32::total_cmp).unwrap()
}

/// `U Vᵀ` and `Vᵀ` over the `rank` largest singular values, from a plain SVD in double precision.
fn by_svd(matrix: &Array2<f32>, rank: usize) -> (Array2<f32>, Array2<f32>) {
    let wide = faer::Mat::from_fn(matrix.nrows(), matrix.ncols(), |row, column| {
        f64::from(matrix[(row, column)])
    });
    let svd = wide.thin_svd().unwrap();
    let narrow =
        |mat: faer::MatRef<f64>| Array2::from_shape_fn((mat.nrows(), rank), |at| mat[at] as f32);
    let (left, right) = (narrow(svd.U()), narrow(svd.V()).reversed_axes());
    (left.dot(&right), right)
}

/// The mean of each column's `count` largest values, by sorting.
fn compute_column_densities(cosines: ArrayView2<f32>, count: usize) -> Vec<f32> {
    let compute_density = |mut values: Vec<f32>| {
        values.sort_by(|a, b| b.total_cmp(a));
        values[..count].iter().sum::<f32>() / count as f32
    };
    cosines.columns().into_iter().map(|column| compute_density(column.to_vec())).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_factor_of_a_gram_matrix_keeps_every_inner_product(seed: u32, rows in 1..200usize, columns in 1..260usize) {
        let repeated: Vec<usize> = (0..rows).chain([0]).collect();
        let points = take_rows(matrix(seed, rows, columns).view(), &repeated).mapv(f64::from);
        let reduced = factor_gram(compute_gram(points.view()).view()).unwrap();
        prop_assert!(reduced.ncols() <= columns.min(rows + 1));
        let error = product(reduced.view(), reduced.t()) - points.dot(&points.t());
        prop_assert!(error.iter().all(|value| value.abs() < 1e-9));
    }

    #[test]
    fn eigenpairs_are_orthonormal_and_rebuild_the_matrix(seed: u32, rows in 1..90usize, columns in 1..90usize, decay in 0..4i32) {
        let mut points = matrix(seed, rows, columns).mapv(f64::from);
        points.indexed_iter_mut().for_each(|((_, column), value)| *value *= 0.9f64.powi(decay * column as i32));
        // This has each eigenvalue twice.
        let twice = ndarray::linalg::kron(&Array2::eye(2), &points);
        for points in [Array2::from_diag(&points.row(0)), points, twice] {
            let (values, vectors) = gram_eigen(points.view(), points.nrows(), 1e-12).unwrap();
            let rebuilt = (&vectors.t() * &ndarray::Array1::from(values.clone())).dot(&vectors);
            prop_assert!((rebuilt - points.dot(&points.t())).iter().all(|error| error.abs() < 1e-8 * values[0]));
            prop_assert!((vectors.dot(&vectors.t()) - Array2::<f64>::eye(values.len())).iter().all(|error| error.abs() < 1e-5));
        }
    }

    #[test]
    fn principal_axes_are_those_of_the_repeated_points(seed: u32, rows in 3..40usize, columns in 2..40usize, max_axis_count in 1..50usize) {
        let points = matrix(seed, rows, columns);
        let counts: Vec<f32> = (0..rows).map(|row| (1 + row % 3) as f32).collect();
        let repeated: Vec<usize> = (0..rows).flat_map(|row| vec![row; 1 + row % 3]).collect();
        let stacked = take_rows(points.view(), &repeated);
        let axes = principal_axes(points.view(), &counts, max_axis_count).unwrap();
        prop_assert_eq!(axes.nrows(), max_axis_count.min(columns).min(rows - 1));
        let (_, expected) = by_svd(&(&stacked - &stacked.mean_axis(Axis(0)).unwrap()), axes.nrows());
        prop_assert!(distance(&axes.t().dot(&axes), &expected.t().dot(&expected)) < 2e-3);

        let gram = compute_gram(points.mapv(f64::from).view());
        let actual = project_by_gram(gram.view(), &Vec::from_iter(0..rows), &counts, max_axis_count).unwrap();
        let expected = (&points - &stacked.mean_axis(Axis(0)).unwrap()).dot(&expected.t());
        prop_assert_eq!(actual.dim(), expected.dim());
        prop_assert!(distance(&actual.dot(&actual.t()), &expected.dot(&expected.t())) < 2e-3);
    }

    #[test]
    fn procrustes_is_the_polar_factor(seed: u32, rows in 2..40usize, columns in 2..40usize) {
        let (sources, targets) = (matrix(seed, rows, columns), matrix(seed ^ 1, rows, columns));
        let map = fit_rotation(sources.view(), targets.view()).unwrap();
        let (expected, _) = by_svd(&sources.t().dot(&targets), rows.min(columns));
        prop_assert!(distance(&map, &expected) < 1e-3);
    }

    #[test]
    fn tiled_matches_are_those_of_the_whole_matrix(seed: u32, target_count in 10..600usize, source_count in 10..300usize) {
        // Rounded, so that there are ties.
        let cosines = matrix(seed, target_count, source_count).mapv(|value| (value * 200.0).round() / 200.0);
        let matches = find_matches(source_count, target_count, |rows, mut tile| tile.assign(&cosines.slice(s![rows, ..])));
        let source_densities = compute_column_densities(cosines.view(), 10);
        let target_densities = ndarray::Array1::from(compute_column_densities(cosines.t(), 10));
        for (source, column) in cosines.columns().into_iter().enumerate() {
            let csls = 2.0 * &column - &target_densities - source_densities[source];
            let expected = csls.fold(f32::MIN, |a, &b| a.max(b));
            prop_assert!((matches.csls[source] - expected).abs() < 1e-5);
            prop_assert!((csls[matches.by_csls[source] as usize] - expected).abs() < 1e-5);
            let max_cosine = column.fold(f32::MIN, |a, &b| a.max(b));
            prop_assert_eq!(Some(matches.by_cosine[source] as usize), column.iter().position(|&cosine| cosine == max_cosine));
        }
    }

    #[test]
    fn the_tiled_search_gives_the_csls_of_the_whole_matrix(seed: u32, rows in 10..700usize, columns in 10..900usize, width in 2..12usize) {
        // Crowded on one side, so that the best CSLS is often not among the ten nearest.
        let (left, right) = (unit_rows(matrix(seed, rows, width) + 0.8), unit_rows(matrix(seed ^ 1, columns, width)));
        let [of_left, of_right] = search::both_ways(left.view(), 0, right.view(), &lacuna_learn::device::Device::Cpu, &|| ()).unwrap();
        let cosines = product(left.view(), right.t());
        let (r_left, r_right) = (compute_column_densities(product(right.view(), left.t()).view(), 10), compute_column_densities(cosines.view(), 10));
        prop_assert!(of_right.iter().zip(&r_right).all(|(found, r)| (found.density() - r).abs() < 1e-5));
        let best = search::best_csls(left.view(), &of_left, right.view(), &of_right, &lacuna_learn::device::Device::Cpu).unwrap();
        for (row, found) in best.into_iter().enumerate() {
            let expected = cosines.row(row).iter().zip(&r_right).map(|(cosine, r)| 2.0 * cosine - r - r_left[row]).fold(f32::MIN, f32::max);
            prop_assert!((found - expected).abs() < 1e-5 && (cosines[(row, of_left[row].rows[9] as usize)] - of_left[row].cosines[9]).abs() < 1e-5);
        }
    }

    #[test]
    fn auc_counts_pairs_and_halves_ties(low in prop::collection::vec(0..6u8, 1..30), high in prop::collection::vec(0..6u8, 1..30)) {
        let wins: usize = high.iter().flat_map(|h| low.iter().map(move |l| usize::from(h > l) + usize::from(h >= l))).sum();
        let wide = |values: &[u8]| values.iter().map(|&value| f64::from(value)).collect::<Vec<_>>();
        prop_assert_eq!(auc(&wide(&low), &wide(&high)), wins as f64 / (2 * low.len() * high.len()) as f64);
    }

    #[test]
    fn a_weighted_auc_equals_that_of_the_repeated_scores(negatives in prop::collection::vec((0..6u8, 1..5u8), 1..30), positives in prop::collection::vec((0..6u8, 1..5u8), 1..30)) {
        let repeat = |class: &[(u8, u8)]| class.iter().flat_map(|&(score, weight)| vec![f64::from(score); weight.into()]).collect::<Vec<_>>();
        let observe = |is_positive| move |&(score, weight): &(u8, u8)| Observation { score: score.into(), is_positive, weight: weight.into() };
        let observations: Vec<_> = negatives.iter().map(observe(false)).chain(positives.iter().map(observe(true))).collect();
        let estimate = estimate_auc(&observations, ScoreOrigin::Fixed);
        prop_assert!((estimate.value - auc(&repeat(&negatives), &repeat(&positives))).abs() < 1e-12);
        prop_assert!([0.0, estimate.low, estimate.value, estimate.high, 1.0].is_sorted() && estimate.low < estimate.high);
    }

    #[test]
    fn the_vectorised_exponential_is_accurate(x in -87.0..88.0f32) {
        prop_assert!((f64::from(simd::exp(x)) / f64::from(x).exp() - 1.0).abs() < 4e-7);
    }
}

#[test]
fn an_axis_too_faint_for_single_precision_is_still_found() {
    let mut points = matrix(3, 12, 20);
    points.column_mut(0).mapv_inplace(|value| value * 1e4);
    let axes = principal_axes(points.view(), &[1.0; 12], 8).unwrap();
    assert!(distance(&axes.dot(&axes.t()), &Array2::eye(8)) < 1e-4);
}

#[test]
fn permutations_are_numpys() {
    assert_eq!(Random::new(0).permutation(10), [2, 8, 4, 9, 1, 6, 7, 3, 0, 5]);
    assert_eq!(Random::new(7).permutation(10), [8, 5, 0, 2, 1, 9, 7, 3, 6, 4]);
}

#[test]
fn tests_and_summaries_match_values_worked_by_hand() {
    let moments = |values: &[f64]| {
        let mut moments = Moments::default();
        values.iter().for_each(|&value| moments.push(value));
        moments
    };
    // Both variances are 2, so there are 2 degrees of freedom, where p = 1 - t / √(2 + t²).
    let found = compare_means(moments(&[4.0, 6.0]), moments(&[0.0, 2.0])).unwrap();
    assert!((found.t - 8f64.sqrt()).abs() < 1e-12 && (found.d - 8f64.sqrt()).abs() < 1e-12);
    assert!((found.p - (1.0 - 0.8f64.sqrt())).abs() < 1e-9);
    assert!(compare_means(moments(&[1.0, 1.0]), moments(&[1.0, 1.0])).is_none());

    assert_eq!(adjust_for_false_discovery(&[0.5, 0.125, 0.4375, 0.0625]), [0.5, 0.25, 0.5, 0.25]);
    assert_eq!(median([3.0, 1.0, 4.0, 2.0]), Some(2.5));
    assert!((spearman(&[1.0, 2.0, 2.0], &[1.0, 5.0, 9.0]).unwrap() - 0.75f64.sqrt()).abs() < 1e-12);
}
