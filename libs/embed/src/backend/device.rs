//! Where the arithmetic runs, and in what precision.

use std::fmt;
use std::str::FromStr;

use candle_core::DType;
use serde::{Deserialize, Serialize};

/// A job's kind of device and its precision, which are fixed when it is submitted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Compute {
    /// Always in single precision.
    #[default]
    Cpu,
    Cuda(Precision),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Precision {
    F32,
    Bf16,
}

impl Compute {
    pub fn device_name(self) -> &'static str {
        if self == Self::Cpu { "cpu" } else { "cuda" }
    }

    pub fn precision(self) -> Precision {
        match self {
            Self::Cpu => Precision::F32,
            Self::Cuda(precision) => precision,
        }
    }

    /// For work that is done in single precision on either device.
    pub fn single(self) -> Self {
        if self == Self::Cpu { self } else { Self::Cuda(Precision::F32) }
    }

    /// A search of fewer pairs than this ends on a CPU before a GPU would have started.
    pub fn for_search(self, pair_count: usize) -> Self {
        if pair_count < 1 << 24 { Self::Cpu } else { self.single() }
    }
}

impl Precision {
    pub(crate) fn dtype(self) -> DType {
        if self == Self::F32 { DType::F32 } else { DType::BF16 }
    }
}

impl fmt::Display for Precision {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.dtype().as_str().fmt(formatter)
    }
}

impl FromStr for Precision {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        [Self::F32, Self::Bf16]
            .into_iter()
            .find(|precision| precision.to_string() == name)
            .ok_or("choose f32 or bf16")
    }
}

/// `cpu`, `cuda` or `cuda:N`, where N counts among the GPUs that `CUDA_VISIBLE_DEVICES` shows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DeviceName {
    Cpu,
    Cuda(usize),
}

impl FromStr for DeviceName {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name {
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda(0)),
            _ => name
                .strip_prefix("cuda:")
                .and_then(|number| number.parse().ok())
                .map(Self::Cuda)
                .ok_or("choose cpu, cuda or cuda:N"),
        }
    }
}
