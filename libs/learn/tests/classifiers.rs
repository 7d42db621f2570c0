//! The classifiers on clusters whose right answers are known.

use lacuna_learn::classifier::{Classifier, Guess, Points};
use lacuna_learn::counts::{Fisher, conditional_entropy, proportion, total};
use lacuna_learn::device::Device;
use lacuna_learn::perceptron::Examples;
use lacuna_learn::random::Random;
use lacuna_learn::ridge::{self, Ridge};
use lacuna_learn::svc::{self, Kernel};
use lacuna_learn::{folds, knn, tsne};
use ndarray::{Array2, array};
use statrs::distribution::{Discrete, DiscreteCDF, Hypergeometric};

const ITEMS: usize = 120;

/// Four clusters, at the corners of a square in the first two of `width` dimensions.
fn corners(width: usize) -> Array2<f32> {
    let mut random = Random::new(1);
    let centre = |item: usize, axis: usize| {
        if axis < 2 { ((item >> axis) & 1) as f32 * 4.0 - 2.0 } else { 0.0 }
    };
    Array2::from_shape_fn((ITEMS, width), |(item, axis)| {
        centre(item, axis) + 0.5 * random.signed_unit()
    })
}

/// The cross-validated accuracy of knn, the linear and the RBF machines, and both perceptrons.
fn accuracies(vectors: &Array2<f32>, labels: &[usize]) -> [f64; 5] {
    let fold_of = folds::shuffled(ITEMS, 4, 0);
    let all = Vec::from_iter(0..ITEMS);
    let near = knn::nearest(vectors.view(), &all, 5, |a, b| fold_of[a] != fold_of[b], &Device::Cpu)
        .unwrap();
    let machines = |kernel| svc::cross_validate(vectors.view(), labels, &fold_of, 0..4, kernel);
    let examples = Examples::new(vectors.clone(), labels, &Device::Cpu).unwrap();
    let perceptrons = |hidden| {
        let predict = |fold| {
            let (train, test) = folds::train_and_test(&fold_of, fold);
            let probabilities =
                examples.predict(&examples.train(&train, hidden).unwrap(), &test).unwrap();
            let best = |row: ndarray::ArrayView1<f32>| {
                (0..row.len()).max_by(|&a, &b| row[a].total_cmp(&row[b])).unwrap()
            };
            Vec::from_iter(test.into_iter().zip(probabilities.rows().into_iter().map(best)))
        };
        (0..4).flat_map(predict).collect()
    };
    let votes =
        near.iter().map(|near| knn::vote(near, labels, true).unwrap()).enumerate().collect();
    [
        votes,
        machines(Kernel::Linear),
        machines(Kernel::Rbf),
        perceptrons(None),
        perceptrons(Some(100)),
    ]
    .map(|predicted: Vec<_>| {
        assert_eq!(predicted.len(), ITEMS);
        predicted.iter().filter(|(item, class)| labels[*item] == *class).count() as f64
            / ITEMS as f64
    })
}

#[test]
fn all_learn_clusters_and_only_the_nonlinear_learn_exclusive_or() {
    assert_eq!(accuracies(&corners(6), &Vec::from_iter((0..ITEMS).map(|item| item % 4))), [1.0; 5]);
    let [knn, linear, rbf, softmax, hidden] =
        accuracies(&corners(6), &Vec::from_iter((0..ITEMS).map(|item| (item ^ item >> 1) & 1)));
    assert!([knn, rbf, hidden] == [1.0; 3] && linear < 0.8 && softmax < 0.8);
}

#[test]
fn none_can_predict_random_labels_that_it_could_memorise() {
    let mut random = Random::new(2);
    let found = accuracies(&corners(300), &Vec::from_iter((0..ITEMS).map(|_| random.up_to(2))));
    assert!(found.iter().all(|&accuracy| accuracy < 0.5), "{found:?}");
}

#[test]
fn a_machine_puts_its_boundary_midway_and_never_predicts_an_unseen_class() {
    let vectors = array![[0.0], [1.0], [5.0], [9.0], [2.9], [3.1], [20.0]];
    let mut predicted = svc::cross_validate(
        vectors.view(),
        &[1, 1, 2, 2, 2, 1, 0],
        &[0, 0, 0, 0, 1, 1, 1],
        1..2,
        Kernel::Linear,
    );
    predicted.sort_unstable();
    assert_eq!(predicted, [(4, 1), (5, 2), (6, 2)]);
}

#[test]
fn a_point_outside_the_sample_is_placed_in_its_own_cluster() {
    let coordinates = Vec::from_iter(
        (0..ITEMS).map(|item| [100.0 * (item % 4) as f32, item as f32 / ITEMS as f32]),
    );
    let placed =
        tsne::place_among_neighbours(corners(6).view(), corners(6).view(), &coordinates).unwrap();
    assert!(
        placed
            .iter()
            .enumerate()
            .all(|(item, [x, y])| *x == 100.0 * (item % 4) as f32 && (0.0..1.0).contains(y))
    );
}

#[test]
fn a_map_is_seeded_and_keeps_clusters_together() {
    let coordinates = tsne::map(corners(6).view(), 10, 0, &|_| ()).unwrap();
    assert!(
        coordinates == tsne::map(corners(6).view(), 10, 0, &|_| ()).unwrap()
            && coordinates != tsne::map(corners(6).view(), 10, 1, &|_| ()).unwrap()
    );
    let near = knn::nearest(
        Array2::from(coordinates).view(),
        &Vec::from_iter(0..ITEMS),
        1,
        |a, b| a != b,
        &Device::Cpu,
    )
    .unwrap();
    assert!(near.iter().enumerate().all(|(item, near)| near[0].row % 4 == item % 4));
    assert!(
        tsne::map(Array2::zeros((tsne::MIN_POINT_COUNT, 3)).view(), 40, 0, &|_| ())
            .unwrap()
            .as_flattened()
            .iter()
            .all(|x| x.is_finite())
    );
}

#[test]
fn folds_are_even_and_keep_groups_whole() {
    // NumPy's permutation of ten for seed 0 is 2 8 4 9 1 6 7 3 0 5.
    assert_eq!(folds::shuffled(10, 3, 0), [2, 1, 0, 2, 0, 2, 1, 1, 0, 0]);
    assert_eq!(folds::by_group(&[7, 3, 7, 5, 7, 3], 2), [0, 1, 0, 1, 0, 1]);
}

#[test]
fn counts_match_their_definitions() {
    let fisher = Fisher::new(20_000);
    let mut random = Random::new(3);
    for _ in 0..300 {
        let group = 1 + random.up_to(40);
        let others = 1 + random.up_to(100);
        let inside = 1 + random.up_to(group - 1);
        let outside = random.up_to(others);
        let draws =
            Hypergeometric::new((group + others) as u64, group as u64, (inside + outside) as u64)
                .unwrap();
        assert!(
            (fisher.log_p(inside, outside, group, others).exp() - draws.sf(inside as u64 - 1))
                .abs()
                < 1e-9
        );
    }
    assert!(
        fisher.log_p(5000, 0, 5000, 15_000) < -11_000.0
            && fisher.log_p(1000, 9000, 10_000, 10_000).abs() < 1e-6
    );
    assert_eq!(
        conditional_entropy([(0, 0), (1, 0), (0, 1), (0, 1)].into_iter()),
        Some(2f64.ln() / 2.0)
    );
    assert_eq!(format!("{:.3}", proportion(81, 100)), "0.810 [0.722, 0.875]");
}

#[test]
fn the_interval_of_a_total_covers_it_and_holds_what_was_seen() {
    for (population, sample, truth) in [(50, 50, 5), (60, 50, 12), (120, 50, 30), (4000, 50, 400)] {
        let draws = Hypergeometric::new(population, truth, sample).unwrap();
        let covers = |&seen: &u64| {
            let found = total(seen as usize, sample as usize, population as usize);
            assert!(found.low >= seen as f64 && found.high <= (population - sample + seen) as f64);
            (found.low.round()..=found.high.round()).contains(&(truth as f64))
        };
        let coverage: f64 = (0..=sample).filter(covers).map(|seen| draws.pmf(seen)).sum();
        assert!(coverage >= 0.94, "{coverage} for {sample} of {population}");
    }
    assert_eq!(format!("{:.0}", total(5, 50, 1000)), "100 [44, 210]");
}

/// In group `a` the label follows the first axis, in `b` the bag, and `c` has one label. One label in
/// ten of the first two is wrong.
fn ridge_examples(seed: u32, items: usize) -> (Points, Vec<usize>) {
    let mut random = Random::new(seed);
    let vectors = Array2::from_shape_simple_fn((items, 4), || random.signed_unit());
    let words: Vec<_> = (0..items).map(|_| random.up_to(1)).collect();
    let group = |item: usize| ["a", "a", "a", "a", "b", "c"][item % 6];
    let label = |item: usize| match (group(item), random.up_to(9) == 0) {
        ("a", is_wrong) => usize::from((vectors[(item, 0)] > 0.0) != is_wrong),
        ("b", is_wrong) => 1 + (words[item] ^ usize::from(is_wrong)),
        _ => 3,
    };
    let labels = (0..items).map(label).collect();
    let bags = words.iter().map(|word| vec![(word.to_string(), 1.0)]).collect();
    (
        Points { vectors, bags, groups: (0..items).map(|item| group(item).to_owned()).collect() },
        labels,
    )
}

#[test]
fn the_ridge_learns_each_group_and_knows_how_sure_to_be() {
    // Group `a` is large enough to be halved.
    let ((points, labels), (mut new, truth)) = (ridge_examples(1, 3300), ridge_examples(2, 1200));
    new.groups[0] = "never met".to_owned();
    let guesses = Ridge::train(points.clone(), &labels, &Device::Cpu)
        .unwrap()
        .predict(&new, &Device::Cpu)
        .unwrap();
    assert_eq!(guesses[0], None);
    let mean = |figure: &dyn Fn(usize) -> f32| (1..1200).map(figure).sum::<f32>() / 1199.0;
    let accuracy = mean(&|item| f32::from(guesses[item].unwrap().0 == truth[item]));
    assert!(
        accuracy > 0.87 && (mean(&|item| guesses[item].unwrap().1) - accuracy).abs() < 0.03,
        "{accuracy}"
    );
}

#[test]
fn the_ridges_shared_folds_are_refits_that_never_see_their_labels() {
    for seed in 0..4 {
        let ((points, mut labels), fold_of) =
            (ridge_examples(seed, 300), folds::shuffled(300, 20, seed));
        let (train, held) = folds::train_and_test(&fold_of, 0);
        let of_held = |guesses: Vec<_>| Vec::from_iter(held.iter().map(|&item| guesses[item]));
        let shared: Vec<Guess> =
            of_held(ridge::cross_validate(&points, &labels, &fold_of).unwrap());
        let trained = Points {
            vectors: points.vectors.select(ndarray::Axis(0), &train),
            bags: train.iter().map(|&item| points.bags[item].clone()).collect(),
            groups: train.iter().map(|&item| points.groups[item].clone()).collect(),
        };
        let refit = Ridge::train(
            trained,
            &Vec::from_iter(train.iter().map(|&item| labels[item])),
            &Device::Cpu,
        );
        // Only the kernel's width differs, which the held-out vectors help to set.
        for (shared, refit) in
            shared.iter().zip(of_held(refit.unwrap().predict(&points, &Device::Cpu).unwrap()))
        {
            assert!((shared.unwrap().1 - refit.unwrap().1).abs() < 0.03, "{shared:?} {refit:?}");
        }
        held.iter().for_each(|&item| labels[item] = (labels[item] + 1) % 4);
        let relabelled = of_held(ridge::cross_validate(&points, &labels, &fold_of).unwrap());
        for (before, after) in shared.iter().flatten().zip(relabelled.iter().flatten()) {
            assert!(before.0 == after.0 && (before.1 - after.1).abs() < 1e-6);
        }
    }
}
