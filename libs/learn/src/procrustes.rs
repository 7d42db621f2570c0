//! The rotation that best maps one set of points onto another: `U Vᵀ`, with `U Σ Vᵀ` the SVD of
//! `sourcesᵀ · targets`.
//!
//! An eigenproblem of the squared singular values costs half of an SVD. Double precision leaves room
//! for the squaring.

use ndarray::{Array2, ArrayView2, Axis};

use crate::linalg::{
    NoConvergence, compute_gram, decompose_product, divide_by_roots, factor_gram, gram_eigen,
    product,
};

/// Singular values under 1e-6 of the largest belong to the null space, which no data fixes.
const SQUARED_SINGULAR_FLOOR: f64 = 1e-12;
/// The pairs that are held in double precision at once.
const BLOCK_ROWS: usize = 1024;

/// The matrix `U Vᵀ`. Row `i` of `sources` is to be mapped onto row `i` of `targets`.
pub fn fit_rotation(
    sources: ArrayView2<f32>,
    targets: ArrayView2<f32>,
) -> Result<Array2<f32>, NoConvergence> {
    let widen = |rows: ArrayView2<f32>| rows.mapv(f64::from);
    let axes = if sources.nrows() < sources.ncols() {
        let points = [widen(sources), widen(targets)];
        let [source_gram, target_gram] = points.each_ref().map(|rows| compute_gram(rows.view()));
        let weights = fit_by_gram(source_gram.view(), target_gram.view())?;
        [0, 1].map(|side| product(weights[side].view(), points[side].view()))
    } else {
        let mut crossed = Array2::zeros((sources.ncols(), targets.ncols()));
        let source_blocks = sources.axis_chunks_iter(Axis(0), BLOCK_ROWS);
        for (sources, targets) in source_blocks.zip(targets.axis_chunks_iter(Axis(0), BLOCK_ROWS)) {
            crossed += &product(widen(sources).t(), widen(targets).view());
        }
        let (squares, source_axes) =
            gram_eigen(crossed.view(), crossed.nrows(), SQUARED_SINGULAR_FLOOR)?;
        let mut target_axes = product(source_axes.view(), crossed.view());
        divide_by_roots(&mut target_axes, &squares);
        [source_axes, target_axes]
    };
    let [source_axes, target_axes] = axes.map(|axes| axes.mapv(|value| value as f32));
    Ok(product(source_axes.t(), target_axes.view()))
}

/// `[A, B]` with `Uᵀ = A · sources` and `Vᵀ = B · targets`, from the inner products within each set.
pub fn fit_by_gram(
    source_gram: ArrayView2<f64>,
    target_gram: ArrayView2<f64>,
) -> Result<[Array2<f64>; 2], NoConvergence> {
    // The factor is the sources in a basis of their own span, which changes neither Σ nor V.
    let factor = factor_gram(source_gram)?;
    let crossed = product(factor.t(), target_gram);
    let (squares, mut vectors) =
        decompose_product(crossed.view(), factor.view(), SQUARED_SINGULAR_FLOOR)?;
    divide_by_roots(&mut vectors, &squares);
    let target_weights = product(vectors.view(), factor.t());
    divide_by_roots(&mut vectors, &squares);
    Ok([product(vectors.view(), crossed.view()), target_weights])
}
