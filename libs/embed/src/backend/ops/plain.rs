//! Each operation in candle's own terms, for any device and precision.

use candle_core::{DType, Result, Tensor};

use super::{Activation, Heads, Linear, Norm};
use crate::backend::batch::Packing;

pub fn linear(input: &Tensor, layer: &Linear, residual: Option<&Tensor>) -> Result<Tensor> {
    let mut output = input.matmul(&layer.weight.t()?)?;
    for addend in layer.bias.iter().chain(residual) {
        output = output.broadcast_add(addend)?;
    }
    Ok(output)
}

pub fn activate(
    input: &Tensor,
    layer: &Linear,
    activation: Activation,
    gated: Option<&Tensor>,
) -> Result<Tensor> {
    let output = linear(input, layer, None)?;
    let output = match activation {
        Activation::Gelu => output.gelu_erf()?,
        Activation::GeluTanh => output.gelu()?,
        Activation::Relu => output.relu()?,
        Activation::Silu => output.silu()?,
    };
    gated.map_or(Ok(output.clone()), |gated| output.mul(gated))
}

pub fn norm(input: &Tensor, norm: &Norm) -> Result<Tensor> {
    let groups = input.reshape(((), norm.scale.elem_count()))?;
    let normed = match &norm.shift {
        Some(shift) => candle_nn::ops::layer_norm(&groups, &norm.scale, shift, norm.epsilon)?,
        None => candle_nn::ops::rms_norm(&groups, &norm.scale, norm.epsilon)?,
    };
    normed.reshape(input.shape())
}

/// Attention over the whole batch at once, with a mask that keeps the sequences apart.
pub fn attention(
    [query, key, value]: [&Tensor; 3],
    heads: Heads,
    packing: &Packing,
) -> Result<Tensor> {
    let row_count = query.dim(0)?;
    let split_heads =
        |part: &Tensor| part.reshape((row_count, (), heads.size))?.transpose(0, 1)?.contiguous();
    // The query heads that share a key are stacked, so that the key need not be repeated.
    let query = split_heads(query)?.reshape((heads.keys, (), heads.size))?;
    let scores =
        query.matmul(&split_heads(key)?.t()?)?.to_dtype(DType::F32)? / (heads.size as f64).sqrt();
    let mask = packing.mask.get_or_try_init(|| {
        Tensor::from_vec(create_mask(packing, row_count), (row_count, row_count), query.device())
    })?;
    let scores = scores?.reshape((heads.queries, row_count, row_count))?.broadcast_add(mask)?;
    let probabilities = candle_nn::ops::softmax_last_dim(&scores)?.to_dtype(value.dtype())?;
    let attended =
        probabilities.reshape((heads.keys, (), row_count))?.matmul(&split_heads(value)?)?;
    attended
        .reshape((heads.queries, row_count, heads.size))?
        .transpose(0, 1)?
        .reshape((row_count, ()))
}

fn create_mask(packing: &Packing, row_count: usize) -> Vec<f32> {
    let mut mask = vec![f32::NEG_INFINITY; row_count * row_count];
    for (prefix_length, block_rows) in packing.list_blocks() {
        for row in block_rows.clone() {
            let mask_row = &mut mask[row * row_count..][..row_count];
            mask_row[..prefix_length].fill(0.0);
            mask_row[block_rows.start..if packing.causal { row + 1 } else { block_rows.end }]
                .fill(0.0);
        }
    }
    mask
}
