//! Each source's best target by CSLS and by cosine, in one pass over tiles of the cosines.
//!
//! A tile has some targets and all sources, so it determines those targets' `r`. A source's own `r`
//! does not change which target is best, and is subtracted at the end.

use std::ops::Range;

use ndarray::{Array2, ArrayViewMut2, s};

use crate::search::NEIGHBOURS;
use crate::simd::{larger, smaller, vectorised};

/// The targets in one tile: a multiple of the 24 and 48 rows that faer's product kernels take.
pub const TILE_ROWS: usize = 480;
const LANES: usize = 16;
type Lanes = [f32; LANES];

/// Each field has an element for each source. A tie goes to the lower target index.
pub struct Matches {
    /// The largest `2 cos(x, y) − r(x) − r(y)`, with `r` a word's mean cosine to its `NEIGHBOURS`
    /// nearest words on the other side.
    pub csls: Vec<f32>,
    pub by_csls: Vec<u32>,
    pub by_cosine: Vec<u32>,
}

/// `fill_tile` writes the cosines of a range of targets: a row for each, with a column for each
/// source. Both counts must be at least `NEIGHBOURS`.
pub fn find_matches(
    source_count: usize,
    target_count: usize,
    fill_tile: impl Fn(Range<usize>, ArrayViewMut2<f32>),
) -> Matches {
    let padded_count = source_count.next_multiple_of(LANES);
    let mut tile =
        Array2::from_elem((TILE_ROWS.min(target_count), padded_count), f32::NEG_INFINITY);
    let mut source_maxima = vec![LaneMaxima::EMPTY; padded_count / LANES];
    let mut by_csls = BestTargets::new(source_count);
    let mut by_cosine = BestTargets::new(source_count);
    for start in (0..target_count).step_by(TILE_ROWS) {
        let targets = start..target_count.min(start + TILE_ROWS);
        fill_tile(targets.clone(), tile.slice_mut(s![..targets.len(), ..source_count]));
        vectorised(
            #[inline(always)]
            || {
                for (target, cosines) in targets.zip(tile.rows()) {
                    let cosines = cosines.to_slice().expect("rows are contiguous");
                    let mut target_maxima = LaneMaxima::EMPTY;
                    for (lanes, maxima) in cosines.as_chunks().0.iter().zip(&mut source_maxima) {
                        maxima.insert(*lanes);
                        target_maxima.insert(*lanes);
                    }
                    by_csls.update(target as u32, cosines, target_maxima.get_overall_mean() / 2.0);
                    by_cosine.update(target as u32, cosines, 0.0);
                }
            },
        );
    }
    let get_csls = |(source, best): (usize, &f32)| {
        2.0 * best - source_maxima[source / LANES].get_lane_mean(source % LANES)
    };
    Matches {
        csls: by_csls.values.iter().enumerate().map(get_csls).collect(),
        by_csls: by_csls.targets,
        by_cosine: by_cosine.targets,
    }
}

/// The larger of `stored` and `value`, at most `ceiling`. Without the ceiling, the compiler writes the
/// result back by a masked store, which is several times slower on AMD's processors.
#[inline(always)]
fn raise(stored: f32, value: f32, ceiling: f32) -> f32 {
    smaller(larger(value, stored), ceiling)
}

/// The `NEIGHBOURS` largest values of each vector lane, in descending order.
#[derive(Clone)]
#[repr(align(64))]
struct LaneMaxima([Lanes; NEIGHBOURS]);

impl LaneMaxima {
    const EMPTY: Self = Self([[f32::NEG_INFINITY; LANES]; NEIGHBOURS]);

    #[inline(always)]
    fn insert(&mut self, values: Lanes) {
        let thresholds = &self.0[NEIGHBOURS - 1];
        if !(0..LANES).fold(false, |any, lane| any | (values[lane] > thresholds[lane])) {
            return;
        }
        let mut ceilings = [f32::MAX; LANES];
        for rank in &mut self.0 {
            let previous = *rank;
            for lane in 0..LANES {
                rank[lane] = raise(previous[lane], values[lane], ceilings[lane]);
            }
            ceilings = previous;
        }
    }

    fn get_lane_mean(&self, lane: usize) -> f32 {
        self.0.iter().map(|rank| rank[lane]).sum::<f32>() / NEIGHBOURS as f32
    }

    /// The mean of the `NEIGHBOURS` largest values of all lanes, by a merge.
    #[inline(always)]
    fn get_overall_mean(&self) -> f32 {
        let mut heads = self.0[0];
        let mut ranks = [0; LANES];
        let mut sum = 0.0;
        for _ in 0..NEIGHBOURS {
            let largest = heads.into_iter().fold(f32::NEG_INFINITY, larger);
            let lane = heads.iter().position(|&head| head == largest).unwrap_or(0);
            sum += largest;
            ranks[lane] += 1;
            heads[lane] = self.0.get(ranks[lane]).map_or(f32::NEG_INFINITY, |rank| rank[lane]);
        }
        sum / NEIGHBOURS as f32
    }
}

/// For each source, the largest `cosine - penalty` so far and its target.
struct BestTargets {
    values: Vec<f32>,
    targets: Vec<u32>,
}

impl BestTargets {
    fn new(source_count: usize) -> Self {
        Self { values: vec![f32::NEG_INFINITY; source_count], targets: vec![0; source_count] }
    }

    #[inline(always)]
    fn update(&mut self, target: u32, cosines: &[f32], penalty: f32) {
        for ((best, best_target), cosine) in
            self.values.iter_mut().zip(&mut self.targets).zip(cosines)
        {
            let value = cosine - penalty;
            // Targets come in ascending order.
            *best_target = (*best_target).max(target * u32::from(value > *best));
            *best = raise(*best, value, f32::MAX);
        }
    }
}
