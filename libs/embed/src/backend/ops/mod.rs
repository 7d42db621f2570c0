//! The operations that the networks are written in.
//!
//! Each has a plain form in candle's own operations, which runs on any device, and a fused form
//! for single precision on a CPU. The tests compare the two.

mod fused;
mod parameters;
mod plain;

use candle_core::{Result, Tensor};
use lacuna_learn::tensor::is_fusable;

pub(crate) use self::parameters::{Activation, Heads, Linear, Norm};
use crate::backend::batch::Packing;

macro_rules! dispatch {
    ($input:expr, $name:ident($($argument:expr),*)) => {
        match is_fusable(&$input) {
            true => fused::$name($($argument),*),
            false => plain::$name($($argument),*),
        }
    };
}

/// `input · weightᵀ + bias + residual`
pub(crate) fn linear(input: &Tensor, layer: &Linear, residual: Option<&Tensor>) -> Result<Tensor> {
    dispatch!(input, linear(input, layer, residual))
}

/// `activation(linear(input)) * gated`
pub(crate) fn activate(
    input: &Tensor,
    layer: &Linear,
    activation: Activation,
    gated: Option<&Tensor>,
) -> Result<Tensor> {
    dispatch!(input, activate(input, layer, activation, gated))
}

/// Normalises each group of as many values as `norm.scale` has: a row, or one head of a row.
pub(crate) fn norm(input: &Tensor, norm: &Norm) -> Result<Tensor> {
    dispatch!(input, norm(input, norm))
}

/// Scaled dot-product attention. Queries, keys and values have a row for each token.
pub(crate) fn attention(parts: [&Tensor; 3], heads: Heads, packing: &Packing) -> Result<Tensor> {
    dispatch!(parts[0], attention(parts, heads, packing))
}

#[cfg(test)]
mod tests {
    use candle_core::Device;
    use lacuna_learn::random::Random;

    use super::*;

    fn create_random_tensor(seed: u32, shape: &[usize]) -> Tensor {
        let mut random = Random::new(seed);
        let values = (0..shape.iter().product()).map(|_| 2.0 * random.signed_unit());
        Tensor::from_vec(values.collect(), shape, &Device::Cpu).unwrap()
    }

    macro_rules! assert_same {
        ($name:ident($($argument:expr),*)) => {{
            let fused = fused::$name($($argument),*).unwrap();
let plain = plain::$name($($argument),*).unwrap();
            let flat = |tensor: Tensor| tensor.flatten_all().unwrap().to_vec1::<f32>().unwrap();
            assert_eq!(fused.dims(), plain.dims());
            for (fused, plain) in flat(fused).into_iter().zip(flat(plain)) {
                assert!((fused - plain).abs() < 2e-5 * (1.0 + plain.abs()), "{fused} differs from {plain}");
            }
        }};
    }

    #[test]
    fn fused_products_match_the_plain_ones() {
        for (rows, inputs, outputs) in [(1, 1, 1), (5, 14, 24), (33, 20, 1000)] {
            let input = create_random_tensor(1, &[rows, inputs]);
            let other = create_random_tensor(2, &[rows, outputs]);
            for (bias, other) in
                [(None, None), (Some(create_random_tensor(3, &[outputs])), Some(&other))]
            {
                let layer = Linear { weight: create_random_tensor(4, &[outputs, inputs]), bias };
                assert_same!(linear(&input, &layer, other));
                for activation in
                    [Activation::Gelu, Activation::GeluTanh, Activation::Relu, Activation::Silu]
                {
                    assert_same!(activate(&input, &layer, activation, other));
                }
            }
        }
    }

    #[test]
    fn fused_norms_match_the_plain_ones() {
        for (width, shift) in [(42, Some(create_random_tensor(1, &[42]))), (42, None), (14, None)] {
            let norm = Norm { scale: create_random_tensor(2, &[width]), shift, epsilon: 1e-5 };
            assert_same!(norm(&create_random_tensor(3, &[7, 42]), &norm));
        }
    }

    #[test]
    fn fused_attention_matches_the_masked_one() {
        for (prefix_length, causal, keys) in [(0, false, 6), (0, true, 2), (3, true, 3)] {
            let heads = Heads { queries: 6, keys, size: 8 };
            let packing = Packing {
                prefix_length,
                sequences: vec![prefix_length..4, 4..5, 5..40],
                causal,
                mask: Default::default(),
            };
            let parts = [
                create_random_tensor(1, &[40, 48]),
                create_random_tensor(2, &[40, keys * 8]),
                create_random_tensor(3, &[40, keys * 8]),
            ];
            assert_same!(attention(parts.each_ref(), heads, &packing));
        }
    }
}
