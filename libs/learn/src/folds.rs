//! Dividing items into folds for cross-validation.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::random::Random;

/// The fold of each item, as scikit-learn's `KFold(folds, shuffle=True, random_state=seed)` gives it.
pub fn shuffled(items: usize, folds: usize, seed: u32) -> Vec<usize> {
    let sizes = (0..folds).flat_map(|fold| {
        std::iter::repeat_n(fold, items / folds + usize::from(fold < items % folds))
    });
    let mut fold_of = vec![0; items];
    Random::new(seed)
        .permutation(items)
        .into_iter()
        .zip(sizes)
        .for_each(|(item, fold)| fold_of[item] = fold);
    fold_of
}

/// The fold of each item, with each group kept together: the largest go first, each to the fold
/// that is smallest so far. There are fewer folds if there are fewer groups.
pub fn by_group(groups: &[usize], folds: usize) -> Vec<usize> {
    let members = groups.iter().enumerate().map(|(item, &group)| (group, item)).into_group_map();
    let mut sizes = vec![0; folds];
    let mut fold_of = vec![0; groups.len()];
    for (_, items) in
        members.into_iter().sorted_by_key(|(group, items)| (Reverse(items.len()), *group))
    {
        let fold = sizes.iter().position_min().expect("there is a fold");
        sizes[fold] += items.len();
        items.into_iter().for_each(|item| fold_of[item] = fold);
    }
    fold_of
}

/// Past this many items, leaving one out at a time costs too much for what it adds.
pub const MOST_TO_LEAVE_ONE_OUT: usize = 500;
pub const FOLDS_PAST_THAT: usize = 10;

/// The items of each fold: each alone, or past a size, folds with equal shares of both classes.
pub fn for_labels(positive: &[bool]) -> Vec<Vec<usize>> {
    if positive.len() <= MOST_TO_LEAVE_ONE_OUT {
        return (0..positive.len()).map(|item| vec![item]).collect();
    }
    let dealt = Random::new(0)
        .permutation(positive.len())
        .into_iter()
        .sorted_by_key(|&item| positive[item])
        .collect_vec();
    (0..FOLDS_PAST_THAT)
        .map(|fold| dealt[fold..].iter().copied().step_by(FOLDS_PAST_THAT).collect())
        .collect()
}

/// The items outside a fold, and those in it.
pub fn train_and_test(fold_of: &[usize], fold: usize) -> (Vec<usize>, Vec<usize>) {
    (0..fold_of.len()).partition(|&item| fold_of[item] != fold)
}
