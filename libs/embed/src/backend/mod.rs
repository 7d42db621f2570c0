//! Devices, and the tensor operations that run on them: reference, CPU and CUDA.

pub mod batch;
pub mod device;
pub mod gpu;
pub mod ops;
pub mod rope;
mod self_test;
