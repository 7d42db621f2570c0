//! The leading eigenpairs of a symmetric tridiagonal matrix, many at a time in vector lanes.
//!
//! The gap study spends most of its time on eigenproblems of a few hundred rows, and is measurably
//! slower with faer's `self_adjoint_eigen` (docs/performance.md has the figures). Bisection and twisted
//! factorisation treat each eigenpair separately, so they vectorise and compute only the leading ones.
//! They cannot separate the vectors of nearly equal eigenvalues, which faer then computes.

use std::array::from_fn;

use ndarray::Array2;

use crate::simd::vectorised;

const LANES: usize = 32;
type Lanes = [f64; LANES];

/// The final width of an eigenvalue's interval: the last bits of the matrix's norm.
const RESOLUTION: f64 = 2.0 * f64::EPSILON;
/// The grid from which bisection starts spans this many powers of two below the norm.
const GRID_OCTAVES: f64 = 20.0;
/// Beside the norm, a gap this wide leaves eigenvectors orthogonal to about 1e-6.
const MIN_GAP: f64 = 1e-10;

/// A positive semi-definite matrix, scaled so that its eigenvalues are at most 1.
pub(crate) struct Tridiagonal {
    diagonal: Vec<f64>,
    /// `beside[i]` joins rows `i - 1` and `i`. The first and last are zero.
    beside: Vec<f64>,
    scale: f64,
}

impl Tridiagonal {
    pub fn new(size: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        let beside = |row| if row == 0 || row == size { 0.0 } else { entry(row, row - 1) };
        let row_sums =
            (0..size).map(|row| entry(row, row).abs() + beside(row).abs() + beside(row + 1).abs());
        let scale = row_sums.fold(f64::MIN_POSITIVE, f64::max);
        Self {
            diagonal: (0..size).map(|row| entry(row, row) / scale).collect(),
            beside: (0..=size).map(|row| beside(row) / scale).collect(),
            scale,
        }
    }

    /// The `count` largest eigenvalues, largest first.
    pub fn eigenvalues(&self, count: usize) -> Vec<f64> {
        let count_above = |low: &Lanes, step: f64| {
            let below = vectorised(
                #[inline(always)]
                || self.count_below(low, step),
            );
            below.map(|below| self.diagonal.len() - below as usize)
        };
        // One pass over a geometric grid brackets all eigenvalues, which saves about ten bisections.
        let grid_size = count.next_multiple_of(LANES);
        let get_grid_point = |index: usize| match index < grid_size {
            true => (-GRID_OCTAVES * index as f64 / grid_size as f64).exp2(),
            false => 0.0,
        };
        let grid_counts: Vec<_> = (0..grid_size)
            .step_by(LANES)
            .flat_map(|first| count_above(&from_fn(|lane| get_grid_point(first + lane)), 0.0))
            .collect();
        let bisect = |first: usize| {
            let indices: [usize; LANES] =
                from_fn(|lane| grid_counts.partition_point(|&above| above <= first + lane).max(1));
            let mut low = indices.map(get_grid_point);
            let widths = indices.map(|index| get_grid_point(index - 1) - get_grid_point(index));
            let mut step = widths.into_iter().fold(0.0, f64::max) / 2.0;
            while 2.0 * step > RESOLUTION {
                let above = count_above(&low, step);
                for lane in 0..LANES {
                    low[lane] += if above[lane] > first + lane { step } else { 0.0 };
                }
                step /= 2.0;
            }
            low.map(|low| (low + step) * self.scale)
        };
        (0..count).step_by(LANES).flat_map(bisect).take(count).collect()
    }

    /// Whether [`Self::eigenvectors`] can be trusted for neighbours among these eigenvalues.
    pub fn are_apart(&self, eigenvalues: &[f64]) -> bool {
        eigenvalues.windows(2).all(|pair| pair[0] - pair[1] > MIN_GAP * self.scale)
    }

    /// A unit eigenvector in a row for each eigenvalue.
    pub fn eigenvectors(&self, eigenvalues: &[f64]) -> Array2<f64> {
        let mut vectors = Array2::zeros((eigenvalues.len(), self.diagonal.len()));
        let mut rows = vectors.rows_mut().into_iter();
        for group in eigenvalues.chunks(LANES) {
            let shifts = from_fn(|lane| group[lane.min(group.len() - 1)] / self.scale);
            let entries = vectorised(
                #[inline(always)]
                || self.twisted_solutions(&shifts),
            );
            for (lane, mut row) in (0..group.len()).zip(&mut rows) {
                row.iter_mut().zip(&entries).for_each(|(value, entry)| *value = entry[lane]);
            }
        }
        vectors
    }

    /// How many eigenvalues lie below each `low + step`: the sign changes along its Sturm sequence.
    #[inline(always)]
    fn count_below(&self, low: &Lanes, step: f64) -> [u64; LANES] {
        const EXPONENT: u64 = 0x7ff << 52;
        let (mut before, mut minor, mut changes) = ([0.0; LANES], [1.0f64; LANES], [0; LANES]);
        for (diagonal, beside) in self.diagonal.chunks(8).zip(self.beside.chunks(8)) {
            for (diagonal, beside) in diagonal.iter().zip(beside) {
                // A floor under rounding, so that two minors in a row are never both zero.
                let (diagonal, square) = (diagonal - step, beside * beside + 1e-36);
                for lane in 0..LANES {
                    let next = (diagonal - low[lane]) * minor[lane] - square * before[lane];
                    changes[lane] += (next.to_bits() ^ minor[lane].to_bits()) >> 63;
                    (before[lane], minor[lane]) = (minor[lane], next);
                }
            }
            // The minors would underflow. Scaling by a power of two is exact and needs no division.
            for lane in 0..LANES {
                let size = (minor[lane].abs() + before[lane].abs()).to_bits() & EXPONENT;
                let scale = f64::from_bits((0x7fe << 52) - size);
                (before[lane], minor[lane]) = (before[lane] * scale, minor[lane] * scale);
            }
        }
        changes
    }

    /// Eliminates from both ends towards the row where the eigenvector is largest, sets that entry
    /// to 1, and substitutes outwards (Fernando 1997).
    #[inline(always)]
    fn twisted_solutions(&self, shifts: &Lanes) -> Vec<Lanes> {
        let (size, beside) = (self.diagonal.len(), &self.beside);
        let ratio =
            |beside: f64, pivot: f64| -beside / if pivot.abs() < 1e-60 { 1e-60 } else { pivot };
        // `from_below[i]` is entry `i - 1` over entry `i`, and `from_above[i]` its inverse.
        let (mut from_below, mut from_above) =
            (vec![[0.0; LANES]; size + 1], vec![[0.0; LANES]; size + 1]);
        for row in 0..size {
            let (diagonal, up, down, last) =
                (self.diagonal[row], beside[row], beside[row + 1], from_below[row]);
            let next = &mut from_below[row + 1];
            for lane in 0..LANES {
                next[lane] = ratio(down, diagonal - shifts[lane] + up * last[lane]);
            }
        }
        let (mut least, mut twist) = ([f64::INFINITY; LANES], [0; LANES]);
        for row in (0..size).rev() {
            let (diagonal, up, down, last) =
                (self.diagonal[row], beside[row], beside[row + 1], from_above[row + 1]);
            let (next, below) = (&mut from_above[row], &from_below[row]);
            for lane in 0..LANES {
                let pivot = diagonal - shifts[lane] + down * last[lane];
                next[lane] = ratio(up, pivot);
                let residual = (pivot + up * below[lane]).abs();
                twist[lane] = if residual < least[lane] { row } else { twist[lane] };
                least[lane] = if residual < least[lane] { residual } else { least[lane] };
            }
        }

        // Tails decay into subnormal numbers, on which processors crawl.
        let flush = |value: f64, floor: f64| if value.abs() < floor { 0.0 } else { value };
        let (mut entries, mut entry, mut squares) =
            (vec![[0.0; LANES]; size], [0.0; LANES], [0.0; LANES]);
        for (row, (stored, ratios)) in entries.iter_mut().zip(&from_below[1..]).enumerate().rev() {
            for lane in 0..LANES {
                let onward = flush(entry[lane] * ratios[lane], 1e-120);
                entry[lane] = if row == twist[lane] { 1.0 } else { onward };
            }
            *stored = entry;
        }
        for (row, (stored, ratios)) in entries.iter_mut().zip(&from_above).enumerate() {
            for lane in 0..LANES {
                let (onward, known) = (flush(entry[lane] * ratios[lane], 1e-120), stored[lane]);
                entry[lane] = if row > twist[lane] { onward } else { known };
                squares[lane] += entry[lane] * entry[lane];
            }
            *stored = entry;
        }
        let inverse_lengths = squares.map(|square| square.sqrt().recip());
        for entry in &mut entries {
            for lane in 0..LANES {
                entry[lane] = flush(entry[lane] * inverse_lengths[lane], 1e-18);
            }
        }
        entries
    }
}
