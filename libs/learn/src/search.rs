//! Exact nearest neighbours between two sets of unit vectors, a tile at a time, so that the whole
//! matrix of their cosines is never held.

use std::ops::Range;

use candle_core::Result;
use itertools::Itertools;
use ndarray::{ArrayView2, Axis};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::device::Device;
use crate::linalg::take_rows;
use crate::simd::{self, vectorised};
use crate::tensor::Searched;

pub const NEIGHBOURS: usize = 10;
const LANES: usize = 16;

/// A word's nearest words on the other side, the nearest first, and the lower row on a tie.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Nearest {
    pub cosines: [f32; NEIGHBOURS],
    pub rows: [u32; NEIGHBOURS],
}

impl Nearest {
    pub const NONE: Self = Self { cosines: [f32::NEG_INFINITY; NEIGHBOURS], rows: [0; NEIGHBOURS] };

    fn offer(&mut self, cosine: f32, row: u32) {
        let place = (0..NEIGHBOURS).position(|at| {
            cosine > self.cosines[at] || (cosine == self.cosines[at] && row < self.rows[at])
        });
        if let Some(place) = place {
            self.cosines.copy_within(place..NEIGHBOURS - 1, place + 1);
            self.rows.copy_within(place..NEIGHBOURS - 1, place + 1);
            (self.cosines[place], self.rows[place]) = (cosine, row);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        other.cosines.iter().zip(other.rows).for_each(|(&cosine, row)| self.offer(cosine, row));
    }

    fn furthest(&self) -> f32 {
        self.cosines[NEIGHBOURS - 1]
    }

    /// CSLS's `r`.
    pub fn density(&self) -> f32 {
        self.cosines.iter().sum::<f32>() / NEIGHBOURS as f32
    }

    /// The largest CSLS among these neighbours, given the other side's `densities`.
    fn best_csls(&self, densities: &[f32]) -> f32 {
        let csls =
            |(cosine, row): (&f32, u32)| 2.0 * cosine - densities[row as usize] - self.density();
        self.cosines.iter().zip(self.rows).map(csls).fold(f32::NEG_INFINITY, f32::max)
    }
}

/// The rows and columns of one tile: on a CPU, what stays in a core's cache.
fn tile_shape(device: &Device) -> (usize, usize) {
    if device.is_cpu() { (512, 384) } else { (2048, 8192) }
}

fn tiles(vectors: ArrayView2<f32>, device: &Device) -> Result<Vec<Searched>> {
    vectors
        .axis_chunks_iter(Axis(0), tile_shape(device).1)
        .map(|tile| Searched::new(tile, device))
        .collect()
}

/// The neighbours of each row of `left`, whose first is row `first_row` of its side, and of each row
/// of `right` among those. One product serves both directions.
pub fn both_ways(
    left: ArrayView2<f32>,
    first_row: usize,
    right: ArrayView2<f32>,
    device: &Device,
    progress: &(dyn Fn() + Sync),
) -> Result<[Vec<Nearest>; 2]> {
    let (height, width) = tile_shape(device);
    let blocks: Vec<_> = left
        .axis_chunks_iter(Axis(0), height)
        .map(|block| Searched::new(block, device))
        .try_collect()?;
    let search = |(mut of_left, mut of_right): (Vec<Nearest>, Vec<Nearest>),
                  (index, tile): (usize, ArrayView2<f32>)| {
        let (searched, mut own) = (Searched::new(tile, device)?, vec![Nearest::NONE; tile.nrows()]);
        let mut bars = vec![f32::NEG_INFINITY; tile.nrows()];
        for ((block, of_block), first_row) in
            blocks.iter().zip(of_left.chunks_mut(height)).zip((first_row..).step_by(height))
        {
            searched.compare(block, |cosines| {
                vectorised(
                    #[inline(always)]
                    || {
                        for ((cosines, nearest), row) in
                            cosines.rows().into_iter().zip(of_block).zip(first_row..)
                        {
                            scan(
                                cosines.to_slice().expect("rows are contiguous"),
                                (nearest, row as u32),
                                (&mut own, &mut bars, index * width),
                            );
                        }
                    },
                );
            })?;
        }
        of_right.extend(own);
        progress();
        Ok((of_left, of_right))
    };
    let tiles = right.axis_chunks_iter(Axis(0), width).collect_vec();
    let start = || (vec![Nearest::NONE; left.nrows()], Vec::new());
    let join = |mut a: (Vec<Nearest>, Vec<Nearest>), b: (Vec<Nearest>, Vec<Nearest>)| {
        a.0.iter_mut().zip(&b.0).for_each(|(a, b)| a.merge(b));
        a.1.extend(b.1);
        Ok(a)
    };
    // Few groups, since each has lists of its own to fill. The result is the same for any grouping.
    let group = tiles.len().div_ceil(rayon::current_num_threads());
    tiles
        .into_par_iter()
        .enumerate()
        .with_min_len(group / 2)
        .try_fold(start, search)
        .try_reduce(start, join)
        .map(Into::into)
}

/// Offers one row of cosines to its word and to the columns' words. Nearly all are under both
/// bars, which a vector instruction sees sixteen at a time.
#[inline(always)]
fn scan(
    cosines: &[f32],
    (nearest, row): (&mut Nearest, u32),
    (columns, bars, first_column): (&mut [Nearest], &mut [f32], usize),
) {
    for start in (0..cosines.len()).step_by(LANES) {
        let own_bar = nearest.furthest();
        if let (Some(cosines), Some(bars)) =
            (cosines[start..].first_chunk::<LANES>(), bars[start..].first_chunk::<LANES>())
            && !(0..LANES).fold(false, |any, lane| {
                any | (cosines[lane] >= simd::smaller(bars[lane], own_bar))
            })
        {
            continue;
        }
        for (column, &cosine) in cosines.iter().enumerate().skip(start).take(LANES) {
            if cosine >= own_bar {
                nearest.offer(cosine, (first_column + column) as u32);
            }
            if cosine >= bars[column] {
                columns[column].offer(cosine, row);
                bars[column] = columns[column].furthest();
            }
        }
    }
}

/// Each source's largest CSLS over all the targets.
///
/// Where neither word is among the other's ten nearest, their cosine is under both tenths. Such a
/// target can win only if its neighbourhood is sparse enough to make up for the distance, and not so
/// sparse that nothing lies near it. So each source is compared again with just that band.
pub fn best_csls(
    sources: ArrayView2<f32>,
    nearest: &[Nearest],
    targets: ArrayView2<f32>,
    of_targets: &[Nearest],
    device: &Device,
) -> Result<Vec<f32>> {
    let densities = of_targets.iter().map(Nearest::density).collect_vec();
    let mut best = nearest.iter().map(|nearest| nearest.best_csls(&densities)).collect_vec();
    for (near, density) in of_targets.iter().zip(&densities) {
        for (cosine, source) in near.cosines.iter().zip(near.rows.map(|row| row as usize)) {
            best[source] = best[source].max(2.0 * cosine - density - nearest[source].density());
        }
    }
    let sparsest = (0..densities.len())
        .sorted_by(|&a, &b| densities[a].total_cmp(&densities[b]))
        .collect_vec();
    let sorted_densities = sparsest.iter().map(|&target| densities[target]).collect_vec();
    // The most that any target up to this one can offer.
    let ceilings = sparsest.iter().scan(f32::NEG_INFINITY, |most, &target| {
        *most = most.max(2.0 * of_targets[target].furthest() - densities[target]);
        Some(*most)
    });
    let ceilings = ceilings.collect_vec();
    let band = |source: usize| {
        let (near, bar) = (&nearest[source], best[source] + nearest[source].density());
        ceilings.partition_point(|&ceiling| ceiling <= bar)
            ..sorted_densities.partition_point(|density| 2.0 * near.furthest() - density > bar)
    };
    let doubtful = (0..best.len())
        .map(|source| (band(source), source))
        .filter(|(band, _)| !band.is_empty())
        .sorted_by_key(|(band, _)| band.end)
        .collect_vec();

    let (height, width) = tile_shape(device);
    let tiles = tiles(
        take_rows(targets, &sparsest[..doubtful.last().map_or(0, |(band, _)| band.end)]).view(),
        device,
    )?;
    let search = |block: &[(Range<usize>, usize)]| {
        let first = block.iter().map(|(band, _)| band.start).min().unwrap_or(0);
        let rows = block.iter().map(|(_, source)| *source).collect_vec();
        let (queries, mut found) = (
            Searched::new(take_rows(sources, &rows).view(), device)?,
            vec![f32::NEG_INFINITY; rows.len()],
        );
        for (tile, densities) in tiles
            .iter()
            .zip(sorted_densities.chunks(width))
            .take(block[block.len() - 1].0.end.div_ceil(width))
            .skip(first / width)
        {
            tile.compare(&queries, |cosines| {
                for (cosines, found) in cosines.rows().into_iter().zip(&mut found) {
                    let cosines = cosines.to_slice().expect("rows are contiguous");
                    *found = simd::fold(
                        cosines,
                        &densities[..cosines.len()],
                        *found,
                        |cosine, density| 2.0 * cosine - density,
                        simd::larger,
                    );
                }
            })?;
        }
        Ok(rows.into_iter().zip(found).collect_vec())
    };
    for (source, found) in
        doubtful.par_chunks(height / 2).map(search).collect::<Result<Vec<_>>>()?.concat()
    {
        best[source] = best[source].max(found - nearest[source].density());
    }
    Ok(best)
}
