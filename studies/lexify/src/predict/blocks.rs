//! Imputation is a matrix of tokens by languages. It is cut into blocks, so that a task reads a
//! bounded number of artifacts and each model is read once for thousands of tokens.

use itertools::Itertools;

/// Of one artifact of a domain's tokens, and of one block.
pub const MAX_PART_TOKENS: usize = 2048;
/// The artifacts on each side of a block.
const MAX_BLOCK_ITEMS: usize = 64;
/// A ridge keeps the vectors of its examples.
const MAX_BLOCK_EXAMPLES: usize = 1 << 14;
/// The map's input has a column for each lemma.
const MAX_BLOCK_LEMMAS: usize = 2048;

/// Divides consecutive parts of corpora, given the count of tokens in each.
pub fn split_tokens<T>(parts: &[T], count_tokens: impl Fn(&T) -> usize) -> Vec<&[T]> {
    split_by_load(parts, |part| count_tokens(part) as f64 / MAX_PART_TOKENS as f64)
}

/// Divides consecutive models, given the counts of each one's examples and lemmas.
pub fn split_models<T>(models: &[T], get_size: impl Fn(&T) -> (usize, usize)) -> Vec<&[T]> {
    split_by_load(models, |model| {
        let (example_count, lemma_count) = get_size(model);
        f64::max(
            example_count as f64 / MAX_BLOCK_EXAMPLES as f64,
            lemma_count as f64 / MAX_BLOCK_LEMMAS as f64,
        )
    })
}

/// A block's loads add up to 1 at most, unless it has one item.
fn split_by_load<T>(mut items: &[T], get_load: impl Fn(&T) -> f64) -> Vec<&[T]> {
    let take_block = || {
        let mut load = 0.0;
        let fits = |item: &&T| {
            load += get_load(item);
            load <= 1.0
        };
        let length = items.iter().take(MAX_BLOCK_ITEMS).take_while(fits).count();
        items.split_off(..length.max(1))
    };
    std::iter::from_fn(take_block).collect_vec()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_keep_every_item_in_order_within_their_limits() {
        let sizes = [vec![3; 70], vec![2048, 5000, 1000, 1048, 1]].concat();
        let blocks = split_tokens(&sizes, |&size| size);
        assert_eq!(blocks.iter().map(|block| block.len()).collect_vec(), [64, 6, 1, 1, 2, 1]);
        assert_eq!(blocks.concat(), sizes);
    }
}
