//! The options that say where the arithmetic runs.

use anyhow::{Result, bail};
use lacuna_embed::{Compute, DeviceName, Gpu, Precision};

#[derive(clap::Args)]
pub struct Hardware {
    /// cpu, cuda or cuda:N [default: a GPU if there is one]
    #[arg(long)]
    pub device: Option<DeviceName>,
    /// bf16 or f32, for models on a GPU [default: bf16 if the card has it]
    #[arg(long)]
    precision: Option<Precision>,
}

impl Hardware {
    /// For work on this machine.
    pub fn open(&self) -> Result<(Option<Gpu>, Compute)> {
        let gpu = Gpu::open(self.device)?;
        let compute = self.compute(gpu.as_ref().map(|gpu| gpu.has_bf16))?;
        if let Some(gpu) =
            gpu.as_ref().filter(|gpu| !gpu.has_bf16 && compute.precision() == Precision::Bf16)
        {
            bail!("the {} has no BF16 in this build\nLeave --precision out.", gpu.name);
        }
        Ok((gpu, compute))
    }

    /// `gpus_have_bf16` is absent if no GPU is known of.
    pub fn compute(&self, gpus_have_bf16: Option<bool>) -> Result<Compute> {
        let on_gpu =
            self.device.map_or(gpus_have_bf16.is_some(), |device| device != DeviceName::Cpu);
        let usual = if gpus_have_bf16.unwrap_or(true) { Precision::Bf16 } else { Precision::F32 };
        match self.precision {
            _ if on_gpu => Ok(Compute::Cuda(self.precision.unwrap_or(usual))),
            Some(Precision::Bf16) => {
                bail!("a CPU computes in f32\nLeave --precision out, or add --device cuda.")
            }
            _ => Ok(Compute::Cpu),
        }
    }
}
