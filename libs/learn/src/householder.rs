//! Householder reduction of a symmetric matrix to tridiagonal form.
//!
//! faer's reduction reloads four vectors for each column. This one updates `GROUP` columns in one pass,
//! which matters for the gap study's matrices of a few hundred rows (docs/performance.md).

use faer::{Mat, MatRef};
use ndarray::NdFloat;

use crate::simd::vectorised;

const LANES: usize = 8;
const GROUP: usize = 4;

#[derive(Clone, Copy)]
#[repr(align(32))]
struct Lanes<T>([T; LANES]);

pub(crate) struct Reduction<T> {
    pub diagonal: Vec<T>,
    pub subdiagonal: Vec<T>,
    /// Column `k` is the vector `v` of reflection `k`, `I − 2 v vᵀ / ‖v‖²`, over rows `1..` of the
    /// matrix. Its first non-zero element, in row `k`, is 1.
    pub reflectors: Mat<T>,
}

/// Reads only the lower triangle of `lower`.
pub(crate) fn reduce_to_tridiagonal<T: NdFloat + faer::traits::RealField>(
    lower: MatRef<T>,
) -> Reduction<T> {
    let size = lower.nrows();
    let chunk_count = size.div_ceil(LANES);
    let padded_size = chunk_count * LANES;
    // By columns. Each is kept from the chunk that holds its diagonal element.
    let mut matrix = vec![Lanes([T::zero(); LANES]); padded_size * chunk_count];
    for (column, chunks) in matrix.chunks_mut(chunk_count).take(size).enumerate() {
        for row in column / LANES * LANES..size {
            chunks[row / LANES].0[row % LANES] = lower[(row.max(column), row.min(column))];
        }
    }
    let mut diagonal = Vec::new();
    let mut subdiagonal = Vec::new();
    let mut reflectors = Mat::zeros(size - 1, size.saturating_sub(2));
    // The previous step's update, `A −= u wᵀ + w uᵀ`, is applied in the pass that computes `y = A x`.
    let [mut u, mut w, mut x, mut y] = [(); 4].map(|()| vec![T::zero(); padded_size]);
    vectorised(
        #[inline(always)]
        || {
            for step in 0..size {
                let column = &matrix[step * chunk_count..][..chunk_count];
                for (values, chunk) in x.as_chunks_mut().0.iter_mut().zip(column) {
                    *values = chunk.0;
                }
                for ((x, &u_row), &w_row) in x.iter_mut().zip(&u).zip(&w).skip(step) {
                    *x -= u_row * w[step] + w_row * u[step];
                }
                diagonal.push(x[step]);
                if step + 1 == size {
                    break;
                }
                // One element below the diagonal needs no reflection.
                if step + 2 == size {
                    subdiagonal.push(x[step + 1]);
                    continue;
                }
                x[..=step].fill(T::zero());
                let (norm, tau) = convert_to_reflector(&mut x[step + 1..]);
                subdiagonal.push(norm);
                reflectors.col_as_slice_mut(step).copy_from_slice(&x[1..size]);

                y.fill(T::zero());
                let groups = matrix.chunks_exact_mut(GROUP * chunk_count).enumerate();
                for (group, columns) in groups.skip((step + 1) / GROUP) {
                    update_group(columns, group * GROUP, [&u, &w, &x], &mut y);
                }
                y[..=step].fill(T::zero());
                let correction = compute_dot(&x[step..], &y[step..]) / (tau + tau);
                let scale = tau.recip();
                for ((w, &y), &x) in w.iter_mut().zip(&y).zip(&x) {
                    *w = (y - correction * x) * scale;
                }
                std::mem::swap(&mut u, &mut x);
            }
        },
    );
    Reduction { diagonal, subdiagonal, reflectors }
}

/// Replaces `vector` by the `v` that reflects it onto its first axis. Returns its signed norm there, and `‖v‖² / 2`.
#[inline(always)]
fn convert_to_reflector<T: NdFloat>(vector: &mut [T]) -> (T, T) {
    let square = compute_dot(vector, vector);
    let norm = -square.sqrt().copysign(vector[0]);
    // A square this small has lost precision to underflow, and the vector is negligible.
    let is_zero = square < T::min_positive_value() / T::epsilon();
    let scale = if is_zero { T::zero() } else { (vector[0] - norm).recip() };
    vector.iter_mut().for_each(|value| *value *= scale);
    vector[0] = T::one();
    (norm, compute_dot(vector, vector) / (T::one() + T::one()))
}

#[inline(always)]
fn compute_dot<T: NdFloat>(left: &[T], right: &[T]) -> T {
    ndarray::aview1(left).dot(&ndarray::aview1(right))
}

/// Applies `A −= u wᵀ + w uᵀ` to `GROUP` columns from `first_column`, and adds their part of `A x` to `y`.
#[inline(always)]
fn update_group<T: NdFloat>(
    columns: &mut [Lanes<T>],
    first_column: usize,
    vectors: [&[T]; 3],
    y: &mut [T],
) {
    let chunk_count = columns.len() / GROUP;
    let first_chunk = first_column / LANES;
    let length = chunk_count - first_chunk;
    let [own_u, own_w, own_x]: [[T; GROUP]; 3] =
        vectors.map(|vector| std::array::from_fn(|offset| vector[first_column + offset]));
    let [u, w, x] = vectors.map(|vector| &vector.as_chunks::<LANES>().0[first_chunk..]);
    let (u, w, x) = (&u[..length], &w[..length], &x[..length]);
    let y_chunks = &mut y.as_chunks_mut::<LANES>().0[first_chunk..][..length];
    // The diagonal chunk is stored whole, so its transpose must not be added as well.
    let diagonal_y = y_chunks[0];
    let mut sums = [[T::zero(); LANES]; GROUP];
    for chunk in 0..length {
        let (u, w, x) = (u[chunk], w[chunk], x[chunk]);
        let mut y = y_chunks[chunk];
        for offset in 0..GROUP {
            let stored = &mut columns[offset * chunk_count + first_chunk + chunk];
            let mut values = stored.0;
            for lane in 0..LANES {
                values[lane] = (-u[lane])
                    .mul_add(own_w[offset], (-w[lane]).mul_add(own_u[offset], values[lane]));
                sums[offset][lane] = values[lane].mul_add(x[lane], sums[offset][lane]);
                y[lane] = values[lane].mul_add(own_x[offset], y[lane]);
            }
            stored.0 = values;
        }
        y_chunks[chunk] = y;
    }
    y_chunks[0] = diagonal_y;
    for (y, sums) in y[first_column..].iter_mut().zip(sums) {
        *y += sums.into_iter().fold(T::zero(), |sum, term| sum + term);
    }
}
