//! Principal axes of weighted points.

use ndarray::{Array1, Array2, ArrayView2};

use crate::linalg::{
    NoConvergence, Real, decompose_symmetric, divide_by_roots, gram_eigen, product,
};

/// Single precision resolves an axis whose variance is at least this fraction of the first's.
const SINGLE_PRECISION_FLOOR: f64 = 1e-5;
/// Below this fraction an axis is only the rounding of single-precision input.
const NULL_FLOOR: f64 = 1e-12;

/// Up to `max_axis_count` principal axes, one in each row, the leading one first. There are fewer where
/// the points span fewer. Point `i` counts `counts[i]` times.
pub fn principal_axes(
    points: ArrayView2<f32>,
    counts: &[f32],
    max_axis_count: usize,
) -> Result<Array2<f32>, NoConvergence> {
    let max_axis_count = max_axis_count.min(points.ncols()).min(points.nrows() - 1);
    let axes = find_axes_above::<f32>(points, counts, max_axis_count, SINGLE_PRECISION_FLOOR)?;
    if axes.nrows() == max_axis_count {
        return Ok(axes);
    }
    Ok(find_axes_above::<f64>(points, counts, max_axis_count, NULL_FLOOR)?
        .mapv(|value| value as f32))
}

fn find_axes_above<T: Real>(
    points: ArrayView2<f32>,
    counts: &[f32],
    max_axis_count: usize,
    floor: f64,
) -> Result<Array2<T>, NoConvergence> {
    let mut points = points.mapv(|value| T::of(value.into()));
    let total: f64 = counts.iter().map(|count| count.wide()).sum();
    let fractions =
        Array2::from_shape_fn((1, counts.len()), |(_, index)| T::of(counts[index].wide() / total));
    let mean = product(fractions.view(), points.view());
    for (mut point, count) in points.rows_mut().into_iter().zip(counts) {
        let weight = T::of(count.wide().sqrt());
        point.zip_mut_with(&mean.row(0), |value, &mean| *value = (*value - mean) * weight);
    }

    // The covariance and the Gram matrix have the same eigenvalues, so decompose the smaller.
    let by_gram = points.nrows() < points.ncols();
    let (variances, mut vectors) =
        gram_eigen(if by_gram { points.view() } else { points.t() }, max_axis_count, floor)?;
    if !by_gram {
        return Ok(vectors);
    }
    divide_by_roots(&mut vectors, &variances);
    Ok(product(vectors.view(), points.view()))
}

/// The coordinates of all points, a row for each, on the [`principal_axes`] of those in `fitted_rows`.
/// It reads only `gram`, the points' inner products, so its time does not depend on their width.
pub fn project_by_gram(
    gram: ArrayView2<f64>,
    fitted_rows: &[usize],
    counts: &[f32],
    max_axis_count: usize,
) -> Result<Array2<f32>, NoConvergence> {
    let max_axis_count = max_axis_count.min(fitted_rows.len() - 1);
    let coordinates =
        project_above::<f32>(gram, fitted_rows, counts, max_axis_count, SINGLE_PRECISION_FLOOR)?;
    if coordinates.ncols() == max_axis_count {
        return Ok(coordinates);
    }
    let coordinates = project_above::<f64>(gram, fitted_rows, counts, max_axis_count, NULL_FLOOR)?;
    Ok(coordinates.mapv(|value| value as f32))
}

fn project_above<T: Real>(
    gram: ArrayView2<f64>,
    fitted_rows: &[usize],
    counts: &[f32],
    max_axis_count: usize,
    floor: f64,
) -> Result<Array2<T>, NoConvergence> {
    let total: f64 = counts.iter().map(|count| count.wide()).sum();
    let fractions =
        || fitted_rows.iter().zip(counts).map(|(&row, count)| (row, count.wide() / total));
    let mut mean_products = Array1::<f64>::zeros(gram.ncols());
    fractions().for_each(|(row, fraction)| mean_products.scaled_add(fraction, &gram.row(row)));
    let mean_square: f64 = fractions().map(|(row, fraction)| fraction * mean_products[row]).sum();

    // The products of each centred and weighted fitted point with every centred point.
    let weights: Vec<_> = counts.iter().map(|count| count.wide().sqrt()).collect();
    let mut products = Array2::zeros((fitted_rows.len(), gram.ncols()));
    for (output, &row, weight) in itertools::izip!(products.rows_mut(), fitted_rows, &weights) {
        let shift = mean_square - mean_products[row];
        ndarray::azip!((output in output, value in gram.row(row), mean in &mean_products) {
            *output = T::of((value - mean + shift) * weight)
        });
    }
    let mut fitted_gram = Array2::zeros((weights.len(), weights.len()));
    for (output, products) in fitted_gram.rows_mut().into_iter().zip(products.rows()) {
        let output = output.into_slice().expect("rows are contiguous");
        for (output, &column, &weight) in itertools::izip!(output, fitted_rows, &weights) {
            *output = products[column] * T::of(weight);
        }
    }
    let (variances, mut vectors) = decompose_symmetric(fitted_gram.view(), max_axis_count, floor)?;
    divide_by_roots(&mut vectors, &variances);
    Ok(product(products.t(), vectors.t()))
}
