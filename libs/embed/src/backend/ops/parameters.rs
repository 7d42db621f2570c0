//! The weights and settings that the operations take.

use candle_core::Tensor;

use crate::files::weights::Weights;
use crate::{Error, Result};

pub(crate) struct Linear {
    /// A row for each output.
    pub weight: Tensor,
    pub bias: Option<Tensor>,
}

impl Linear {
    pub fn load(weights: &Weights, name: &str, [outputs, inputs]: [usize; 2]) -> Result<Self> {
        let bias = format!("{name}.bias");
        Ok(Self {
            weight: weights.get(&format!("{name}.weight"), &[outputs, inputs])?,
            bias: weights.contains(&bias).then(|| weights.get(&bias, &[outputs])).transpose()?,
        })
    }
}

/// Layer normalisation. Without a `shift` it is RMS normalisation, which does not centre.
pub(crate) struct Norm {
    pub scale: Tensor,
    pub shift: Option<Tensor>,
    pub epsilon: f32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Activation {
    Gelu,
    GeluTanh,
    Relu,
    Silu,
}

impl Activation {
    pub fn from_name(name: &str) -> Result<Self> {
        match name {
            "gelu" => Ok(Self::Gelu),
            "gelu_new" | "gelu_pytorch_tanh" => Ok(Self::GeluTanh),
            "relu" => Ok(Self::Relu),
            "silu" | "swish" => Ok(Self::Silu),
            _ => Err(Error::unsupported(format!("the activation `{name}`"))),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Heads {
    pub queries: usize,
    /// Fewer than `queries` where groups of those share a key.
    pub keys: usize,
    pub size: usize,
}
