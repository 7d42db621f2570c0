//! Opening and checking a GPU. This is the only file that knows whether Lacuna was built for CUDA.

use lacuna_learn::device::Device;

use super::self_test::run_self_test;
use crate::{DeviceName, Error, Precision, Result};

#[derive(Clone)]
pub struct Gpu {
    pub name: String,
    pub memory_bytes: u64,
    pub has_bf16: bool,
    pub device: Device,
    ordinal: usize,
}

impl Gpu {
    /// With no `name`, the first GPU if there is one. A GPU that is named and absent is an error,
    /// and so is a driver that fails or a GPU that computes wrongly.
    pub fn open(name: Option<DeviceName>) -> Result<Option<Self>> {
        let ordinal = match name {
            Some(DeviceName::Cuda(ordinal)) => ordinal,
            None if cuda::count_devices().map_err(describe_failure(0))? > 0 => 0,
            _ => return Ok(None),
        };
        let gpu = cuda::open_device(ordinal).map_err(describe_failure(ordinal))?;
        gpu.check_kernels()?;
        Ok(Some(gpu))
    }

    /// Compares each kernel with the CPU, in each precision that a task may ask of this GPU.
    pub fn check_kernels(&self) -> Result<()> {
        let precisions: &[_] =
            if self.has_bf16 { &[Precision::F32, Precision::Bf16] } else { &[Precision::F32] };
        run_self_test(&self.device, precisions)
            .map_err(|error| describe_failure(self.ordinal)(error.to_string()))
    }

    /// The memory that no other process holds: what is free, and what this one's tensors occupy.
    pub fn get_available_bytes(&self) -> Result<u64> {
        cuda::get_available_bytes(self.ordinal).map_err(describe_failure(self.ordinal))
    }
}

fn describe_failure(ordinal: usize) -> impl Fn(String) -> Error {
    move |reason| Error::UnusableGpu { ordinal, reason }
}

/// Whether a card of one compute capability runs kernels that were compiled for another.
#[cfg(any(feature = "cuda", test))]
fn is_compatible(card_capability: i32, build_capability: i32) -> bool {
    // From 90 on, candle compiles for the features of exactly one architecture.
    card_capability == build_capability
        || (build_capability < 90 && card_capability > build_capability)
}

#[cfg(feature = "cuda")]
mod cuda {
    use cudarc::driver::sys::{CUmemPool_attribute, CUresult};
    use cudarc::driver::{CudaContext, DriverError, result};

    use super::{Device, Gpu, is_compatible};

    fn describe_error(error: DriverError) -> String {
        format!("the driver reports {error}")
    }

    /// The driver itself applies `CUDA_VISIBLE_DEVICES`.
    pub fn count_devices() -> Result<usize, String> {
        match CudaContext::device_count() {
            Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => Ok(0),
            count => count.map(|count| count as usize).map_err(describe_error),
        }
    }

    pub fn open_device(ordinal: usize) -> Result<Gpu, String> {
        let device_count = count_devices()?;
        if ordinal >= device_count {
            return Err(format!("this process can see {device_count} GPUs, numbered from 0"));
        }
        let context = CudaContext::new(ordinal).map_err(describe_error)?;
        let name = context.name().map_err(describe_error)?;
        let (major, minor) = context.compute_capability().map_err(describe_error)?;
        let capability = 10 * major + minor;
        let build_capability = option_env!("CUDA_COMPUTE_CAP").and_then(|text| text.parse().ok());
        if let Some(built) = build_capability.filter(|&built| !is_compatible(capability, built)) {
            return Err(format!(
                "it is an {name}, which needs a build with CUDA_COMPUTE_CAP={capability}, and this one has {built}"
            ));
        }
        let device = Device::spawn_gpu(|| {
            // `new_cuda` would use the per-thread stream, which is another one on each thread.
            let device = candle_core::Device::new_cuda_with_stream(ordinal)?;
            // SAFETY: the events order work between streams, and all work is on this one stream.
            unsafe { device.as_cuda_device()?.disable_event_tracking() };
            Ok(device)
        });
        Ok(Gpu {
            name,
            memory_bytes: context.total_mem().map_err(describe_error)? as u64,
            // candle has its BF16 kernels only when compiled for 80 or later.
            has_bf16: build_capability.unwrap_or(capability) >= 80,
            device: device.map_err(|error| error.to_string())?,
            ordinal,
        })
    }

    /// These queries enqueue no work, so they need not wait for the GPU's thread.
    pub fn get_available_bytes(ordinal: usize) -> Result<u64, String> {
        let context = CudaContext::new(ordinal).map_err(describe_error)?;
        let (free_bytes, _) = context.mem_get_info().map_err(describe_error)?;
        let mut reserved_bytes = 0u64;
        if context.has_async_alloc() {
            // SAFETY: the context keeps the device and its pool valid, and this attribute is a u64.
            let query = unsafe {
                result::device::get_mem_pool(context.cu_device()).and_then(|pool| {
                    let attribute = CUmemPool_attribute::CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT;
                    result::mem_pool::get_attribute(
                        pool,
                        attribute,
                        (&raw mut reserved_bytes).cast(),
                    )
                })
            };
            query.map_err(describe_error)?;
        }
        Ok(free_bytes as u64 + reserved_bytes)
    }
}

#[cfg(not(feature = "cuda"))]
mod cuda {
    use super::Gpu;

    const NO_CUDA: &str = "this Lacuna was built without `--features cuda`";

    pub fn count_devices() -> Result<usize, String> {
        Ok(0)
    }

    pub fn open_device(_ordinal: usize) -> Result<Gpu, String> {
        Err(NO_CUDA.to_owned())
    }

    pub fn get_available_bytes(_ordinal: usize) -> Result<u64, String> {
        Err(NO_CUDA.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_for_hopper_runs_only_there_and_an_older_build_on_later_cards() {
        let results = [(90, 90), (100, 90), (86, 90), (90, 80), (75, 80)]
            .map(|(card, built)| is_compatible(card, built));
        assert_eq!(results, [true, false, false, true, false]);
    }
}
