//! Where tensors live, and which thread may use them.
//!
//! candle does not order the work that several threads give one GPU, and they would share its one
//! cuBLAS handle. So each GPU has one stream and one thread, and its tensors are reachable only
//! through a [`Resident`], which runs every use on that thread.

use std::sync::Arc;

use candle_core::Error;
use rayon::{ThreadPool, ThreadPoolBuilder};

#[derive(Clone)]
pub enum Device {
    Cpu,
    Gpu(Arc<GpuThread>),
}

pub struct GpuThread {
    /// A pool of one, so that parallel iterators inside a job also stay on the thread.
    pool: ThreadPool,
    device: candle_core::Device,
}

impl Device {
    /// Starts a GPU's thread, and calls `open` on it.
    pub fn spawn_gpu(
        open: impl FnOnce() -> Result<candle_core::Device, Error> + Send,
    ) -> Result<Self, Error> {
        let builder = ThreadPoolBuilder::new().num_threads(1).thread_name(|_| "gpu".to_owned());
        let pool = builder.build().map_err(Error::wrap)?;
        let device = pool.install(open)?;
        Ok(Self::Gpu(Arc::new(GpuThread { pool, device })))
    }

    pub fn is_cpu(&self) -> bool {
        matches!(self, Self::Cpu)
    }

    /// Runs `job` on the GPU's thread, or for a CPU on the calling thread. Its result must hold no
    /// tensor of a GPU: [`Self::allocate`] is for those.
    pub fn run<R: Send>(&self, job: impl FnOnce(&candle_core::Device) -> R + Send) -> R {
        match self {
            Self::Cpu => job(&candle_core::Device::Cpu),
            Self::Gpu(thread) => thread.pool.install(|| job(&thread.device)),
        }
    }

    pub fn allocate<T: Send + Sync, E: Send>(
        &self,
        create: impl FnOnce(&candle_core::Device) -> Result<T, E> + Send,
    ) -> Result<Resident<T>, E> {
        Ok(Resident { value: Some(self.run(create)?), device: self.clone() })
    }
}

impl Drop for GpuThread {
    fn drop(&mut self) {
        let device = std::mem::replace(&mut self.device, candle_core::Device::Cpu);
        self.pool.install(move || {
            let _dropped_here = device;
        });
    }
}

/// A value that holds tensors, and is used and dropped only on its device's thread.
pub struct Resident<T: Send + Sync> {
    /// `None` only while it is dropped.
    value: Option<T>,
    device: Device,
}

impl<T: Send + Sync> Resident<T> {
    pub fn with<R: Send>(&self, job: impl FnOnce(&T) -> R + Send) -> R {
        self.device.run(|_| job(self.value.as_ref().expect("it is not being dropped")))
    }

    pub fn device(&self) -> &Device {
        &self.device
    }
}

impl<T: Send + Sync> Drop for Resident<T> {
    fn drop(&mut self) {
        let value = self.value.take();
        self.device.run(|_| drop(value));
    }
}

/// The error of the CUDA driver or of one of its libraries, if that is what `error` holds.
pub fn find_gpu_error(error: &(dyn std::error::Error + 'static)) -> Option<String> {
    match error.downcast_ref::<Error>()? {
        // Only the debug form has the name of the driver's code.
        Error::Cuda(cause) => Some(format!("{cause:?}")),
        Error::Context { inner, .. }
        | Error::WithPath { inner, .. }
        | Error::WithBacktrace { inner, .. } => find_gpu_error(inner.as_ref()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;
    use std::thread::{self, ThreadId};

    use rayon::prelude::*;

    use super::*;

    struct ThreadRecorder<'a>(&'a Mutex<Vec<ThreadId>>);

    impl ThreadRecorder<'_> {
        fn record_thread(&self) {
            self.0.lock().unwrap().push(thread::current().id());
        }
    }

    impl Drop for ThreadRecorder<'_> {
        fn drop(&mut self) {
            self.record_thread();
        }
    }

    #[test]
    fn a_gpus_values_are_used_and_dropped_on_one_thread() {
        let device = Device::spawn_gpu(|| Ok(candle_core::Device::Cpu)).unwrap();
        let thread_ids = Mutex::default();
        let resident = device.allocate(|_| Ok::<_, Error>(ThreadRecorder(&thread_ids))).unwrap();
        (0..16).into_par_iter().for_each(|_| {
            resident.with(|recorder| (0..4).into_par_iter().for_each(|_| recorder.record_thread()));
        });
        drop(resident);
        let gpu_thread_id = device.run(|_| thread::current().id());
        assert_ne!(gpu_thread_id, thread::current().id());
        assert_eq!(*thread_ids.lock().unwrap(), [gpu_thread_id; 65]);
    }
}
