//! Seeded t-SNE in two dimensions.

use bhtsne::{Neighbor, tSNE};
use candle_core::Result;
use itertools::Itertools;
use ndarray::ArrayView2;

use crate::device::Device;
use crate::knn::{find_nearest_among, nearest};
use crate::random::Random;
use crate::ranks::median;

/// With fewer points than this, no perplexity of at least 1 has the neighbours that it needs.
pub const MIN_POINT_COUNT: usize = 4;
pub const PLACEMENT_NEIGHBOURS: usize = 10;
const EPOCHS: usize = 1000;

/// The perplexity that so many points allow.
fn limit_perplexity(requested: usize, points: usize) -> usize {
    requested.min(points.saturating_sub(1) / 3)
}

/// Coordinates for each row, of which there are at least [`MIN_POINT_COUNT`].
pub fn map(
    points: ArrayView2<f32>,
    perplexity: usize,
    seed: u32,
    progress: &(dyn Fn(f64) + Sync),
) -> Result<Vec<[f32; 2]>> {
    let rows = (0..points.nrows()).collect_vec();
    let perplexity = limit_perplexity(perplexity, rows.len());
    let neighbours =
        nearest(points, &rows, 3 * perplexity, |query, row| query != row, &Device::Cpu)?
            .into_iter();
    let neighbours = neighbours.map(|found| {
        found.iter().map(|near| Neighbor { index: near.row, distance: near.distance }).collect()
    });
    let neighbours: Vec<Vec<_>> = neighbours.collect();
    let mut random = Random::new(seed);
    let start = (0..2 * rows.len()).map(|_| 1e-4 * random.signed_unit()).collect_vec();

    // bhtsne's sums are split by the number of threads, and t-SNE magnifies any rounding.
    let one_thread = rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .build()
        .expect("the system can start a thread");
    let coordinates = one_thread.install(|| {
        let mut fit = tSNE::<f32, usize>::new(&rows);
        fit.perplexity(perplexity as f32)
            .epochs(EPOCHS)
            .epoch_callback(|epoch, _| progress(epoch as f64 / EPOCHS as f64))
            .initial_embedding(start)
            .barnes_hut_with_neighbors(0.5, &neighbours)
            .embedding()
    });
    Ok(coordinates.as_chunks().0.to_vec())
}

/// Coordinates for each row of `points`: the median of those of its nearest rows of `mapped_points`.
/// A mean would put a point whose neighbours lie in two clusters in the empty space between them.
pub fn place_among_neighbours(
    points: ArrayView2<f32>,
    mapped_points: ArrayView2<f32>,
    coordinates: &[[f32; 2]],
) -> Result<Vec<[f32; 2]>> {
    let rows = (0..points.nrows()).collect_vec();
    let neighbours = find_nearest_among(
        mapped_points,
        points,
        &rows,
        PLACEMENT_NEIGHBOURS,
        |_, _| true,
        &Device::Cpu,
    )?;
    let placed = neighbours.iter().map(|neighbours| {
        let list_values = |axis: usize| {
            neighbours.iter().map(move |neighbour| f64::from(coordinates[neighbour.row][axis]))
        };
        [0, 1].map(|axis| median(list_values(axis)).expect("there is a mapped point") as f32)
    });
    Ok(placed.collect())
}
