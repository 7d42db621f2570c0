//! Each operation as vectorised loops over a CPU's memory.
//!
//! Work is split by shape and never by the number of threads, so results do not depend on that.

use candle_core::{Device, Result, Tensor};
use lacuna_learn::linalg::{add_product, product_into};
use lacuna_learn::simd::{self, vectorised};
use lacuna_learn::tensor::{from_array, with_views};
use ndarray::{Array2, ArrayViewMut2, Axis, s};
use rayon::prelude::*;

use super::{Activation, Heads, Linear, Norm};
use crate::backend::batch::Packing;

/// The outputs that one thread computes at a time. Their weights stay in its cache.
const TILE_OUTPUTS: usize = 384;

pub fn linear(input: &Tensor, layer: &Linear, residual: Option<&Tensor>) -> Result<Tensor> {
    compute_tiled(input, layer, residual, |value| value, |value, residual| value + residual)
}

pub fn activate(
    input: &Tensor,
    layer: &Linear,
    activation: Activation,
    gated: Option<&Tensor>,
) -> Result<Tensor> {
    let gate = |value, gated| value * gated;
    match activation {
        Activation::Gelu => compute_tiled(input, layer, gated, gelu, gate),
        Activation::GeluTanh => compute_tiled(input, layer, gated, gelu_tanh, gate),
        Activation::Relu => {
            compute_tiled(input, layer, gated, |value| simd::larger(value, 0.0), gate)
        }
        Activation::Silu => {
            compute_tiled(input, layer, gated, |value| value * sigmoid(value), gate)
        }
    }
}

/// `join(activate(input · weightᵀ + bias), other)`, finishing each tile while it is in the cache.
fn compute_tiled(
    input: &Tensor,
    layer: &Linear,
    other: Option<&Tensor>,
    activate: impl Fn(f32) -> f32 + Sync,
    join: impl Fn(f32, f32) -> f32 + Sync,
) -> Result<Tensor> {
    let mut output = Array2::zeros((input.dim(0)?, layer.weight.dim(0)?));
    let bias = layer.bias.as_ref().map_or(Ok(vec![0.0; output.ncols()]), Tensor::to_vec1)?;
    let tile_width =
        output.ncols().div_ceil(output.ncols().div_ceil(TILE_OUTPUTS)).next_multiple_of(48);
    let tiles: Vec<_> = output.axis_chunks_iter_mut(Axis(1), tile_width).collect();
    with_views([input, &layer.weight, other.unwrap_or(input)], |[input, weight, others]| {
        tiles.into_par_iter().enumerate().for_each(|(index, mut tile)| {
            let columns = index * tile_width..index * tile_width + tile.ncols();
            product_into(tile.view_mut(), input, weight.slice(s![columns.clone(), ..]).t());
            vectorised(
                #[inline(always)]
                || {
                    for (row, others) in tile.rows_mut().into_iter().zip(others.rows()) {
                        let row = row.into_slice().expect("rows are contiguous");
                        for (value, bias) in row.iter_mut().zip(&bias[columns.clone()]) {
                            *value = activate(*value + bias);
                        }
                        if other.is_some() {
                            let others =
                                &others.to_slice().expect("rows are contiguous")[columns.clone()];
                            for (value, &other) in row.iter_mut().zip(others) {
                                *value = join(*value, other);
                            }
                        }
                    }
                },
            );
        });
    })?;
    from_array(output, &Device::Cpu)
}

pub fn norm(input: &Tensor, norm: &Norm) -> Result<Tensor> {
    let scale = norm.scale.to_vec1::<f32>()?;
    let shift = norm.shift.as_ref().map_or(Ok(vec![0.0; scale.len()]), Tensor::to_vec1)?;
    let mut output = with_views([input], |[input]| input.to_owned())?;
    let groups =
        output.as_slice_mut().expect("the copy is contiguous").chunks_exact_mut(scale.len());
    vectorised(
        #[inline(always)]
        || {
            for group in groups {
                let count = group.len() as f32;
                let mean = if norm.shift.is_some() { simd::sum(group) / count } else { 0.0 };
                let squares = simd::fold(
                    group,
                    group,
                    0.0,
                    |value, _| (value - mean) * (value - mean),
                    |a, b| a + b,
                );
                let inverse = (squares / count + norm.epsilon).sqrt().recip();
                for ((value, scale), shift) in group.iter_mut().zip(&scale).zip(&shift) {
                    *value = (*value - mean) * inverse * scale + shift;
                }
            }
        },
    );
    from_array(output, &Device::Cpu)
}

/// Attention within each sequence, so that its cost does not grow with the batch.
pub fn attention(parts: [&Tensor; 3], heads: Heads, packing: &Packing) -> Result<Tensor> {
    let mut output = Array2::zeros(parts[0].dims2()?);
    let mut rest = output.view_mut();
    let mut blocks = Vec::new();
    for (prefix_length, block_rows) in packing.list_blocks() {
        let (block, after) = rest.split_at(Axis(0), block_rows.len());
        blocks.push((prefix_length, block_rows, block));
        rest = after;
    }
    with_views(parts, |[query, key, value]| {
        blocks.into_par_iter().for_each(|(prefix_length, block_rows, mut block)| {
            let mut probabilities =
                Array2::zeros((block_rows.len(), prefix_length + block_rows.len()));
            for (head, mut attended) in block.axis_chunks_iter_mut(Axis(1), heads.size).enumerate()
            {
                let columns = |head: usize| head * heads.size..(head + 1) * heads.size;
                let query = query.slice(s![block_rows.clone(), columns(head)]);
                let columns = columns(head / (heads.queries / heads.keys));
                let visible = [
                    (0..prefix_length, 0..prefix_length),
                    (block_rows.clone(), prefix_length..probabilities.ncols()),
                ];
                let visible = visible.iter().filter(|(rows, _)| !rows.is_empty()).cloned();
                for (rows, score_columns) in visible.clone() {
                    product_into(
                        probabilities.slice_mut(s![.., score_columns]),
                        query,
                        key.slice(s![rows, columns.clone()]).t(),
                    );
                }
                apply_softmax(
                    probabilities.view_mut(),
                    heads.size,
                    packing.causal.then_some(prefix_length),
                );
                for (rows, score_columns) in visible {
                    add_product(
                        attended.view_mut(),
                        probabilities.slice(s![.., score_columns]),
                        value.slice(s![rows, columns.clone()]),
                    );
                }
            }
        });
    })?;
    from_array(output, &Device::Cpu)
}

/// With `causal_after`, row `i` attends only to that many columns and `i + 1` more.
fn apply_softmax(mut scores: ArrayViewMut2<f32>, head_size: usize, causal_after: Option<usize>) {
    let scale = (head_size as f32).sqrt().recip();
    vectorised(
        #[inline(always)]
        || {
            for (index, row) in scores.rows_mut().into_iter().enumerate() {
                let row = row.into_slice().expect("rows are contiguous");
                let (visible, masked) = row.split_at_mut(
                    causal_after.map_or(row.len(), |prefix_length| prefix_length + index + 1),
                );
                visible.iter_mut().for_each(|score| *score *= scale);
                simd::softmax(visible);
                masked.fill(0.0);
            }
        },
    );
}

/// `x Φ(x)`, with the normal tail from Abramowitz and Stegun's 7.1.26, which is good to 1e-7.
#[inline(always)]
fn gelu(x: f32) -> f32 {
    // Beyond this the tail is negligible, and clamping avoids subnormal numbers.
    let z = simd::smaller(x.abs() * std::f32::consts::FRAC_1_SQRT_2, 6.0);
    let t = (1.0 + 0.327_591_1 * z).recip();
    let series = t
        * (0.254_829_6
            + t * (-0.284_496_72 + t * (1.421_413_8 + t * (-1.453_152_1 + t * 1.061_405_4))));
    let tail = 0.5 * series * simd::exp(-z * z);
    x * if x > 0.0 { 1.0 - tail } else { tail }
}

#[inline(always)]
fn gelu_tanh(x: f32) -> f32 {
    use std::f32::consts::{FRAC_2_SQRT_PI, SQRT_2};
    x * sigmoid(SQRT_2 * FRAC_2_SQRT_PI * (x + 0.044_715 * x * x * x))
}

#[inline(always)]
fn sigmoid(x: f32) -> f32 {
    (1.0 + simd::exp(simd::smaller(-x, 40.0))).recip()
}
