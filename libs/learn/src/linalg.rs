//! faer's products and decompositions on ndarray's arrays. Each runs on the calling thread.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt_pivoting::factor as pivoted;
use faer::linalg::householder;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::solvers::Solve;
use faer::{Accum, Conj, Mat, MatMut, MatRef, Par, Side};
use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2, Axis, NdFloat, s};

use crate::householder::{Reduction, reduce_to_tridiagonal};
use crate::simd;
use crate::tridiagonal::Tridiagonal;

/// The Householder reflections that are applied together, as one product.
const REFLECTOR_BLOCK: usize = 16;

/// `f32` or `f64`.
pub trait Real: NdFloat + faer::traits::RealField {
    fn of(value: f64) -> Self;
    fn wide(self) -> f64;
}

impl Real for f32 {
    fn of(value: f64) -> Self {
        value as f32
    }
    fn wide(self) -> f64 {
        self.into()
    }
}

impl Real for f64 {
    fn of(value: f64) -> Self {
        value
    }
    fn wide(self) -> f64 {
        self
    }
}

#[derive(Debug, thiserror::Error)]
#[error("a decomposition of {size} rows did not converge, which means that its numbers overflowed")]
pub struct NoConvergence {
    size: usize,
}

pub fn product<T: Real>(left: ArrayView2<T>, right: ArrayView2<T>) -> Array2<T> {
    let mut result = Array2::zeros((left.nrows(), right.ncols()));
    multiply(result.view_mut(), Accum::Replace, left, right);
    result
}

pub fn product_into(result: ArrayViewMut2<f32>, left: ArrayView2<f32>, right: ArrayView2<f32>) {
    multiply(result, Accum::Replace, left, right);
}

pub fn add_product(result: ArrayViewMut2<f32>, left: ArrayView2<f32>, right: ArrayView2<f32>) {
    multiply(result, Accum::Add, left, right);
}

fn multiply<T: Real>(
    result: ArrayViewMut2<T>,
    how: Accum,
    left: ArrayView2<T>,
    right: ArrayView2<T>,
) {
    // faer is fastest on a column-major result, so it computes the transpose of ours.
    let (left, right) = (view(left).transpose(), view(right).transpose());
    faer::linalg::matmul::matmul(
        view_mut(result).transpose_mut(),
        how,
        right,
        left,
        T::of(1.0),
        Par::Seq,
    );
}

/// The lower triangle of the inner products of the rows.
fn lower_gram<T: Real>(rows: ArrayView2<T>) -> Mat<T> {
    multiply_lower(rows, rows.t())
}

/// The lower triangle of a square product.
fn multiply_lower<T: Real>(left: ArrayView2<T>, right: ArrayView2<T>) -> Mat<T> {
    let whole = BlockStructure::Rectangular;
    let mut result = Mat::zeros(left.nrows(), right.ncols());
    triangular::matmul(
        &mut result,
        BlockStructure::TriangularLower,
        Accum::Replace,
        view(left),
        whole,
        view(right),
        whole,
        T::of(1.0),
        Par::Seq,
    );
    result
}

/// [`decompose_symmetric`] of `left · right`, with no limit on the count.
pub(crate) fn decompose_product(
    left: ArrayView2<f64>,
    right: ArrayView2<f64>,
    floor: f64,
) -> Result<(Vec<f64>, Array2<f64>), NoConvergence> {
    decompose_lower(multiply_lower(left, right).as_ref(), left.nrows(), floor)
}

/// The inner products of the rows.
pub fn compute_gram(rows: ArrayView2<f64>) -> Array2<f64> {
    let lower = lower_gram(rows);
    Array2::from_shape_fn(lower.shape(), |(row, column)| lower[(row.max(column), row.min(column))])
}

/// [`decompose_symmetric`] of `rows · rowsᵀ`.
pub fn gram_eigen<T: Real>(
    rows: ArrayView2<T>,
    max_count: usize,
    floor: f64,
) -> Result<(Vec<f64>, Array2<T>), NoConvergence> {
    decompose_lower(lower_gram(rows).as_ref(), max_count, floor)
}

/// The leading eigenvalues of a positive semi-definite matrix, largest first, and an eigenvector in a
/// row for each. There are at most `max_count`, and each is more than `floor` times the first.
pub(crate) fn decompose_symmetric<T: Real>(
    matrix: ArrayView2<T>,
    max_count: usize,
    floor: f64,
) -> Result<(Vec<f64>, Array2<T>), NoConvergence> {
    decompose_lower(view(matrix).transpose(), max_count, floor)
}

fn decompose_lower<T: Real>(
    lower: MatRef<T>,
    max_count: usize,
    floor: f64,
) -> Result<(Vec<f64>, Array2<T>), NoConvergence> {
    let size = lower.nrows();
    let Reduction { diagonal, subdiagonal, reflectors } = reduce_to_tridiagonal(lower);
    let tridiagonal = Tridiagonal::new(size, |row, column| {
        if row == column { diagonal[row] } else { subdiagonal[column] }.wide()
    });
    let mut values = tridiagonal.eigenvalues(size.min(max_count + 1));
    let is_zero = values[0] < f64::MIN_POSITIVE;
    let kept = values
        .iter()
        .take(max_count)
        .take_while(|&&value| !is_zero && value > floor * values[0])
        .count();
    let are_apart = tridiagonal.are_apart(&values[..values.len().min(kept + 1)]);
    values.truncate(kept);
    if !are_apart {
        let eigen = lower.self_adjoint_eigen(Side::Lower).map_err(|_| NoConvergence { size })?;
        let vectors = eigen.U().reverse_cols().transpose();
        return Ok((values, Array2::from_shape_fn((kept, size), |at| vectors[at])));
    }
    let mut vectors = tridiagonal.eigenvectors(&values).mapv(T::of);
    // faer's factor of a block of reflectors is the upper triangle of `Vᵀ V`, with its diagonal halved.
    let mut factors = Mat::zeros(REFLECTOR_BLOCK, reflectors.ncols());
    for start in (0..reflectors.ncols()).step_by(REFLECTOR_BLOCK) {
        let width = REFLECTOR_BLOCK.min(reflectors.ncols() - start);
        let block = reflectors.submatrix(start, start, size - 1 - start, width);
        let mut factor = factors.submatrix_mut(0, start, width, width);
        faer::linalg::matmul::matmul(
            &mut factor,
            Accum::Replace,
            block.transpose(),
            block,
            T::of(1.0),
            Par::Seq,
        );
        (0..width).for_each(|index| factor[(index, index)] *= T::of(0.5));
    }
    let mut scratch = MemBuffer::new(
        householder::apply_block_householder_sequence_on_the_left_in_place_scratch::<T>(
            size,
            REFLECTOR_BLOCK,
            size,
        ),
    );
    householder::apply_block_householder_sequence_on_the_left_in_place_with_conj(
        reflectors.as_ref(),
        factors.as_ref(),
        Conj::No,
        view_mut(vectors.view_mut()).transpose_mut().subrows_mut(1, size - 1),
        Par::Seq,
        MemStack::new(&mut scratch),
    );
    Ok((values, vectors))
}

/// `L` with `L Lᵀ = gram` and a column for each dimension of its rank, by pivoted Cholesky.
pub fn factor_gram(gram: ArrayView2<f64>) -> Result<Array2<f64>, NoConvergence> {
    let size = gram.nrows();
    let mut factor = view(gram).transpose().to_owned();
    // Centring can round a squared length of zero to a negative value.
    factor
        .diagonal_mut()
        .column_vector_mut()
        .iter_mut()
        .for_each(|square| *square = square.max(0.0));
    if factor.diagonal().column_vector().iter().all(|&square| square == 0.0) {
        return Ok(Array2::zeros((size, 1)));
    }
    let (mut order, mut position) = (vec![0usize; size], vec![0usize; size]);
    let scratch =
        pivoted::cholesky_in_place_scratch::<usize, f64>(size, Par::Seq, Default::default());
    let mut scratch = MemBuffer::new(scratch);
    let stack = MemStack::new(&mut scratch);
    let (found, _) = pivoted::cholesky_in_place(
        factor.as_mut(),
        &mut order,
        &mut position,
        Par::Seq,
        stack,
        Default::default(),
    )
    .map_err(|_| NoConvergence { size })?;
    let mut reduced = Array2::zeros((size, found.rank));
    for (position, &row) in order.iter().enumerate() {
        let lower = factor.row(position).iter().take(position + 1);
        reduced.row_mut(row).iter_mut().zip(lower).for_each(|(into, value)| *into = *value);
    }
    Ok(reduced)
}

/// Divides each row by the square root of its element of `squares`.
pub(crate) fn divide_by_roots<T: Real>(rows: &mut Array2<T>, squares: &[f64]) {
    for (mut row, square) in rows.rows_mut().into_iter().zip(squares) {
        row *= T::of(square.sqrt().recip());
    }
}

/// Solves `matrix · x = right`, and fails if the matrix is not positive definite.
pub(crate) fn solve_positive(
    matrix: ArrayView2<f64>,
    mut right: Array2<f64>,
) -> Result<Array2<f64>, NoConvergence> {
    let factor =
        view(matrix).llt(Side::Lower).map_err(|_| NoConvergence { size: matrix.nrows() })?;
    factor.solve_in_place(view_mut(right.view_mut()));
    Ok(right)
}

/// The given rows, in order.
pub fn take_rows<T: Real>(matrix: ArrayView2<T>, rows: &[usize]) -> Array2<T> {
    let mut taken = Array2::zeros((rows.len(), matrix.ncols()));
    for (mut into, &row) in taken.rows_mut().into_iter().zip(rows) {
        into.assign(&matrix.row(row));
    }
    taken
}

/// One matrix above another. ndarray's `concatenate` is several times slower.
pub fn stack_rows(upper: ArrayView2<f32>, lower: ArrayView2<f32>) -> Array2<f32> {
    let mut stacked = Array2::zeros((upper.nrows() + lower.nrows(), upper.ncols()));
    stacked.slice_mut(s![..upper.nrows(), ..]).assign(&upper);
    stacked.slice_mut(s![upper.nrows().., ..]).assign(&lower);
    stacked
}

/// The mean of the given rows. A row that is given twice counts twice.
pub fn mean_of_rows(matrix: ArrayView2<f32>, rows: &[usize]) -> Array1<f32> {
    let mut sum = Array1::<f64>::zeros(matrix.ncols());
    for &row in rows {
        sum.zip_mut_with(&matrix.row(row), |sum, &value| *sum += f64::from(value));
    }
    sum.mapv(|sum| (sum / rows.len() as f64) as f32)
}

/// Scales each row to unit length. A row of zeros stays so.
pub fn unit_rows(matrix: Array2<f32>) -> Array2<f32> {
    let mut matrix = if matrix.is_standard_layout() { matrix } else { transposed(matrix.t()) };
    for mut row in matrix.axis_iter_mut(Axis(0)) {
        let row = row.as_slice_mut().expect("the layout is standard");
        let length = simd::dot(row, row).sqrt();
        if length > 0.0 {
            row.iter_mut().for_each(|value| *value *= length.recip());
        }
    }
    matrix
}

/// The transpose, with its rows contiguous.
pub fn transposed(matrix: ArrayView2<f32>) -> Array2<f32> {
    let mut result = Array2::zeros((matrix.ncols(), matrix.nrows()));
    view_mut(result.view_mut()).copy_from(view(matrix).transpose());
    result
}

fn view<T>(array: ArrayView2<'_, T>) -> MatRef<'_, T> {
    let ((rows, columns), strides) = (array.dim(), array.strides());
    // SAFETY: the pointer, shape and strides are those of a valid view with the same lifetime.
    unsafe { MatRef::from_raw_parts(array.as_ptr(), rows, columns, strides[0], strides[1]) }
}

fn view_mut<T>(mut array: ArrayViewMut2<'_, T>) -> MatMut<'_, T> {
    let ((rows, columns), down, across) = (array.dim(), array.strides()[0], array.strides()[1]);
    // SAFETY: as in `view`; the exclusive borrow is consumed, so nothing aliases the result.
    unsafe { MatMut::from_raw_parts_mut(array.as_mut_ptr(), rows, columns, down, across) }
}
