//! Exact nearest neighbours by Euclidean distance, and the classifier that they make.

use candle_core::Result;
use itertools::Itertools;
use ndarray::ArrayView2;
use rayon::prelude::*;

use crate::device::Device;
use crate::linalg::take_rows;
use crate::tensor::Searched;

/// The rows of the distance matrix that one thread holds at once.
const BLOCK_ROWS: usize = 128;

#[derive(Clone, Copy)]
pub struct Neighbour {
    pub row: usize,
    pub distance: f32,
}

/// For each of the `queries`, its `count` nearest rows among those that `may_pair(query, row)`,
/// nearest first.
pub fn nearest(
    vectors: ArrayView2<f32>,
    queries: &[usize],
    count: usize,
    may_pair: impl Fn(usize, usize) -> bool + Sync,
    device: &Device,
) -> Result<Vec<Vec<Neighbour>>> {
    find_nearest_among(vectors, vectors, queries, count, may_pair, device)
}

/// Like [`nearest`], where the `queries` are rows of another matrix, `query_vectors`.
pub fn find_nearest_among(
    vectors: ArrayView2<f32>,
    query_vectors: ArrayView2<f32>,
    queries: &[usize],
    count: usize,
    may_pair: impl Fn(usize, usize) -> bool + Sync,
    device: &Device,
) -> Result<Vec<Vec<Neighbour>>> {
    let searched = Searched::new(vectors, device)?;
    let squares = vectors.rows().into_iter().map(|row| row.dot(&row)).collect_vec();
    let search_block = |block: &[usize]| {
        let products = searched.products(take_rows(query_vectors, block))?;
        let search = |(&query, products): (&usize, ndarray::ArrayView1<f32>)| {
            let allowed = (0..squares.len()).filter(|&row| may_pair(query, row));
            let found = allowed.map(|row| (squares[row] - 2.0 * products[row], row));
            let found = found.k_smallest_by(count, |a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
            // The expansion above cancels badly for near rows, so the few that matter are redone.
            let exact = |(_, row)| {
                let difference = &query_vectors.row(query) - &vectors.row(row);
                Neighbour { row, distance: difference.dot(&difference).sqrt() }
            };
            found.map(exact).sorted_by(|a, b| a.distance.total_cmp(&b.distance)).collect_vec()
        };
        Ok(block.iter().zip(products.rows()).map(search).collect_vec())
    };
    Ok(queries.par_chunks(BLOCK_ROWS).map(search_block).collect::<Result<Vec<_>>>()?.concat())
}

/// The class with the most votes, the lowest on a tie. A vote weighs 1, or else the inverse of its
/// distance, in which case only the neighbours at distance zero count if there are any.
pub fn vote(neighbours: &[Neighbour], labels: &[usize], by_distance: bool) -> Option<usize> {
    let has_twin = neighbours.iter().any(|neighbour| neighbour.distance == 0.0);
    let weight = |neighbour: &Neighbour| match (by_distance, has_twin) {
        (false, _) => 1.0,
        (true, true) => f32::from(neighbour.distance == 0.0),
        (true, false) => neighbour.distance.recip(),
    };
    let totals = neighbours
        .iter()
        .map(|neighbour| (labels[neighbour.row], weight(neighbour)))
        .into_grouping_map()
        .sum();
    totals
        .into_iter()
        .max_by(|a, b| a.1.total_cmp(&b.1).then(b.0.cmp(&a.0)))
        .map(|(class, _)| class)
}
