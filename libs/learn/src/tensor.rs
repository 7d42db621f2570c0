//! The seam between candle's tensors, which live on any device, and fused loops over a CPU's memory.

use candle_core::{DType, Device, Result, Storage, Tensor, bail};
use ndarray::{Array2, ArrayView2, ShapeBuilder};

use crate::device::{self, Resident};
use crate::linalg;

/// Whether the fused loops can take this tensor.
pub fn is_fusable(tensor: &Tensor) -> bool {
    tensor.device().is_cpu() && tensor.dtype() == DType::F32
}

/// Lends the memory of matrices to `work`.
pub fn with_views<const N: usize, R>(
    tensors: [&Tensor; N],
    work: impl FnOnce([ArrayView2<f32>; N]) -> R,
) -> Result<R> {
    let borrowed = tensors.map(Tensor::storage_and_layout);
    let mut views = Vec::with_capacity(N);
    for (storage, layout) in &borrowed {
        let Storage::Cpu(storage) = &**storage else {
            bail!("a fused operation needs memory on the CPU")
        };
        let shape = layout.shape().dims2()?.strides((layout.stride()[0], layout.stride()[1]));
        let view =
            ArrayView2::from_shape(shape, &storage.as_slice::<f32>()?[layout.start_offset()..]);
        views.push(view.map_err(candle_core::Error::wrap)?);
    }
    Ok(work(std::array::from_fn(|index| views[index])))
}

pub fn from_array(matrix: Array2<f32>, device: &Device) -> Result<Tensor> {
    let shape = matrix.dim();
    let values = match matrix.is_standard_layout() {
        true => matrix.into_raw_vec_and_offset().0,
        false => matrix.into_iter().collect(),
    };
    Tensor::from_vec(values, shape, device)
}

/// A matrix from any device, in single precision.
pub fn to_array(matrix: &Tensor) -> Result<Array2<f32>> {
    let values = matrix.to_dtype(DType::F32)?.flatten_all()?.to_vec1()?;
    Array2::from_shape_vec(matrix.dims2()?, values).map_err(candle_core::Error::wrap)
}

/// `left · right`. On a CPU it runs on the calling thread.
pub fn product(left: &Tensor, right: &Tensor) -> Result<Tensor> {
    if !is_fusable(left) {
        return left.matmul(right);
    }
    from_array(
        with_views([left, right], |[left, right]| linalg::product(left, right))?,
        &Device::Cpu,
    )
}

/// Vectors that are put on a device once and then compared with many others.
pub struct Searched(Resident<Tensor>);

impl Searched {
    pub fn new(vectors: ArrayView2<f32>, device: &device::Device) -> Result<Self> {
        Self::from_owned(vectors.to_owned(), device)
    }

    fn from_owned(vectors: Array2<f32>, device: &device::Device) -> Result<Self> {
        device.allocate(|device| from_array(vectors, device)).map(Self)
    }

    /// A row of inner products for each query.
    pub fn products(&self, queries: Array2<f32>) -> Result<Array2<f32>> {
        self.compare(&Self::from_owned(queries, self.0.device())?, |products| products.to_owned())
    }

    /// Lends those products to `read`, which runs on the calling thread and so leaves a GPU free.
    pub fn compare<R>(&self, queries: &Self, read: impl FnOnce(ArrayView2<f32>) -> R) -> Result<R> {
        let products = self.0.with(|vectors| {
            queries.0.with(|queries| product(queries, &vectors.t()?)?.to_device(&Device::Cpu))
        })?;
        with_views([&products], |[products]| read(products))
    }
}
