//! Runs each kernel that Lacuna uses on a GPU, and compares its result with the CPU's.
//!
//! Kernels are loaded at first use, so opening a device alone proves little.

use candle_core::{DType, Tensor};
use lacuna_learn::device::Device;
use lacuna_learn::perceptron::Examples;
use lacuna_learn::random::Random;
use lacuna_learn::tensor::{Searched, to_array};
use ndarray::Array2;

use super::batch::{AttentionMode, Batch};
use super::ops::{self, Activation, Heads, Linear, Norm};
use super::rope::Rope;
use crate::Precision;
use crate::text::tokenizer::Sequence;

const ROW_COUNT: usize = 48;
const WIDTH: usize = 64;
const HEADS: Heads = Heads { queries: 4, keys: 2, size: 16 };

type TensorResult = candle_core::Result<Tensor>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum SelfTestError {
    #[error("the self-test of `{kernel}` in {precision} failed: {source}")]
    Launch { kernel: &'static str, precision: Precision, source: candle_core::Error },
    #[error(
        "the self-test of `{kernel}` in {precision} differs from the CPU by a relative error of {error:.1e}"
    )]
    Mismatch { kernel: &'static str, precision: Precision, error: f32 },
}

/// Makes the same seeded tensors on any device.
struct Inputs<'a> {
    device: &'a candle_core::Device,
    dtype: DType,
}

impl Inputs<'_> {
    /// Stored as F16, so that the conversion of weights on the device is tested too.
    fn create_tensor(&self, seed: u32, shape: &[usize]) -> TensorResult {
        let values =
            create_matrix(seed, 1, shape.iter().product()).into_iter().map(half::f16::from_f32);
        Tensor::from_vec(values.collect(), shape, self.device)?.to_dtype(self.dtype)
    }

    fn create_state(&self, seed: u32) -> TensorResult {
        self.create_tensor(seed, &[ROW_COUNT, WIDTH])
    }

    fn create_linear(&self) -> candle_core::Result<Linear> {
        let weight = self.create_tensor(2, &[WIDTH, WIDTH])?;
        Ok(Linear { weight, bias: Some(self.create_tensor(3, &[WIDTH])?) })
    }

    fn activate(&self, activation: Activation) -> TensorResult {
        ops::activate(
            &self.create_state(1)?,
            &self.create_linear()?,
            activation,
            Some(&self.create_state(4)?),
        )
    }

    fn normalise(&self, shift: Option<Tensor>) -> TensorResult {
        let norm = Norm { scale: self.create_tensor(2, &[WIDTH])?, shift, epsilon: 1e-5 };
        ops::norm(&self.create_state(1)?, &norm)
    }

    fn attend(&self, attention_mode: AttentionMode) -> TensorResult {
        let shape = [ROW_COUNT, HEADS.keys * HEADS.size];
        let parts = [
            &self.create_state(1)?,
            &self.create_tensor(2, &shape)?,
            &self.create_tensor(3, &shape)?,
        ];
        ops::attention(parts, HEADS, &create_batch(attention_mode).packing)
    }
}

type NetworkKernel = fn(&Inputs) -> TensorResult;

const NETWORK_KERNELS: [(&str, NetworkKernel); 10] = [
    ("linear", |inputs| {
        ops::linear(
            &inputs.create_state(1)?,
            &inputs.create_linear()?,
            Some(&inputs.create_state(4)?),
        )
    }),
    ("gelu", |inputs| inputs.activate(Activation::Gelu)),
    ("gelu_tanh", |inputs| inputs.activate(Activation::GeluTanh)),
    ("relu", |inputs| inputs.activate(Activation::Relu)),
    ("silu", |inputs| inputs.activate(Activation::Silu)),
    ("layer_norm", |inputs| inputs.normalise(Some(inputs.create_tensor(3, &[WIDTH])?))),
    ("rms_norm", |inputs| inputs.normalise(None)),
    ("attention", |inputs| inputs.attend(AttentionMode::Bidirectional)),
    ("causal_attention", |inputs| inputs.attend(AttentionMode::CausalWhole)),
    ("rope", |inputs| {
        let rope =
            Rope::read(&serde_json::Value::Null, HEADS.size).map_err(candle_core::Error::msg)?;
        rope.rotate(&inputs.create_state(1)?, &create_batch(AttentionMode::CausalWhole))
    }),
];

type ClassifierKernel = fn(&Device) -> candle_core::Result<Array2<f32>>;

/// These run in f32 whatever the models' precision.
const CLASSIFIER_KERNELS: [(&str, ClassifierKernel); 2] = [
    ("search", |device| {
        Searched::new(create_matrix(1, ROW_COUNT, WIDTH).view(), device)?
            .products(create_matrix(2, 5, WIDTH))
    }),
    ("perceptron", |device| {
        let rows = Vec::from_iter(0..ROW_COUNT);
        let labels = Vec::from_iter(rows.iter().map(|row| row % 3));
        let examples = Examples::new(create_matrix(1, ROW_COUNT, WIDTH), &labels, device)?;
        examples.predict(&examples.train(&rows, Some(16))?, &rows)
    }),
];

pub(crate) fn run_self_test(
    device: &Device,
    precisions: &[Precision],
) -> Result<(), SelfTestError> {
    for &precision in precisions {
        for (kernel, run_kernel) in NETWORK_KERNELS {
            let run = |device: &Device, dtype| {
                device.run(|device| to_array(&run_kernel(&Inputs { device, dtype })?))
            };
            compare_results(
                kernel,
                precision,
                run(device, precision.dtype()),
                run(&Device::Cpu, DType::F32),
            )?;
        }
    }
    CLASSIFIER_KERNELS.into_iter().try_for_each(|(kernel, run_kernel)| {
        compare_results(kernel, Precision::F32, run_kernel(device), run_kernel(&Device::Cpu))
    })
}

fn compare_results(
    kernel: &'static str,
    precision: Precision,
    actual: candle_core::Result<Array2<f32>>,
    expected: candle_core::Result<Array2<f32>>,
) -> Result<(), SelfTestError> {
    let describe_failure = |source| SelfTestError::Launch { kernel, precision, source };
    let actual = actual.map_err(describe_failure)?;
    let expected = expected.map_err(describe_failure)?;
    let error = ((&actual - &expected).pow2().sum() / expected.pow2().sum()).sqrt();
    // BF16 keeps 8 significant bits, and a kernel rounds to them a few times.
    let tolerance = match precision {
        Precision::F32 => 1e-4,
        Precision::Bf16 => 2e-2,
    };
    // NaN fails this comparison.
    if error <= tolerance {
        Ok(())
    } else {
        Err(SelfTestError::Mismatch { kernel, precision, error })
    }
}

fn create_matrix(seed: u32, row_count: usize, column_count: usize) -> Array2<f32> {
    let mut random = Random::new(seed);
    Array2::from_shape_simple_fn((row_count, column_count), || random.signed_unit())
}

fn create_batch(attention_mode: AttentionMode) -> Batch {
    let sequences =
        [7, 1, ROW_COUNT - 8].map(|length| Sequence { ids: vec![0; length], spans: Vec::new() });
    Batch::pack(&sequences, attention_mode)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_correct_device_passes_in_both_precisions() {
        let device = Device::spawn_gpu(|| Ok(candle_core::Device::Cpu)).unwrap();
        run_self_test(&device, &[Precision::F32, Precision::Bf16]).unwrap();
    }

    #[test]
    fn one_wrong_value_fails_the_comparison() {
        let expected = create_matrix(1, ROW_COUNT, WIDTH);
        for wrong_value in [3.0, f32::NAN] {
            let mut actual = expected.clone();
            actual[(5, 7)] = wrong_value;
            let result =
                compare_results("linear", Precision::Bf16, Ok(actual), Ok(expected.clone()));
            assert!(matches!(result, Err(SelfTestError::Mismatch { .. })));
        }
    }
}
