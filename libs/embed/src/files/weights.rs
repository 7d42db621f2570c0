//! Tensors in safetensors files, each mapped and converted when it is requested and unmapped at
//! once, so that memory holds no more of a model than is in use.

use std::collections::HashMap;
use std::fs::File;
use std::path::PathBuf;

use candle_core::{DType, Device, Tensor};
use half::slice::HalfFloatSliceExt;
use memmap2::{Mmap, MmapOptions};
use safetensors::{Dtype, SafeTensors};

use crate::{Error, Result};

pub(crate) struct Weights {
    shards: Vec<(PathBuf, File)>,
    tensors: HashMap<String, Location>,
    device: Device,
    precision: DType,
}

struct Location {
    shard: usize,
    offset: usize,
    dtype: Dtype,
    shape: Vec<usize>,
}

impl Weights {
    /// `rename` gives the name under which each stored tensor is requested.
    pub fn open(
        paths: Vec<PathBuf>,
        rename: impl Fn(&str) -> String,
        device: &Device,
        precision: DType,
    ) -> Result<Self> {
        let mut shards = Vec::new();
        let mut tensors = HashMap::new();
        for (shard, path) in paths.into_iter().enumerate() {
            let file = File::open(&path).map_err(Error::damaged(&path))?;
            let mapping = map(&MmapOptions::new(), &file).map_err(Error::damaged(&path))?;
            let (header_len, header) =
                SafeTensors::read_metadata(&mapping).map_err(Error::damaged(&path))?;
            for (name, info) in header.tensors() {
                let offset = size_of::<u64>() + header_len + info.data_offsets.0;
                tensors.insert(
                    rename(&name),
                    Location { shard, offset, dtype: info.dtype, shape: info.shape.clone() },
                );
            }
            shards.push((path, file));
        }
        Ok(Self { shards, tensors, device: device.clone(), precision })
    }

    pub fn contains(&self, name: &str) -> bool {
        self.tensors.contains_key(name)
    }

    pub fn get(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        let location = self.locate(name, shape)?;
        self.convert(
            name,
            location.dtype,
            &self.map(location, MmapOptions::new().populate())?,
            shape,
        )
    }

    /// Some rows of a table, without reading the rest: a vocabulary can be most of a model.
    pub fn read_rows(&self, name: &str, shape: [usize; 2], rows: &[u32]) -> Result<Tensor> {
        let location = self.locate(name, &shape)?;
        let table = self.map(location, &mut MmapOptions::new())?;
        let row_bytes = table.len() / shape[0];
        let mut selected = Vec::with_capacity(rows.len() * row_bytes);
        for row in rows.iter().map(|&row| row as usize) {
            let create_range_error =
                || Error::MissingTensor { name: name.into(), shape: vec![row + 1, shape[1]] };
            selected.extend_from_slice(
                table.get(row * row_bytes..(row + 1) * row_bytes).ok_or_else(create_range_error)?,
            );
        }
        self.convert(name, location.dtype, &selected, &[rows.len(), shape[1]])
    }

    fn locate(&self, name: &str, shape: &[usize]) -> Result<&Location> {
        let found = self
            .tensors
            .get(name)
            .filter(|location| location.shape == shape && !shape.contains(&0));
        found.ok_or_else(|| Error::MissingTensor { name: name.into(), shape: shape.into() })
    }

    fn map(&self, location: &Location, options: &mut MmapOptions) -> Result<Mmap> {
        let (path, file) = &self.shards[location.shard];
        let bytes = location.shape.iter().product::<usize>() * location.dtype.bitsize() / 8;
        map(options.offset(location.offset as u64).len(bytes), file).map_err(Error::damaged(path))
    }

    fn convert(&self, name: &str, stored: Dtype, bytes: &[u8], shape: &[usize]) -> Result<Tensor> {
        let stored = match stored {
            Dtype::F32 => DType::F32,
            Dtype::F16 => DType::F16,
            Dtype::BF16 => DType::BF16,
            other => {
                return Err(Error::unsupported(format!(
                    "weights stored as {other}, as `{name}` is"
                )));
            }
        };
        // candle would copy the halves and then widen them one by one.
        let widened = match (stored, self.precision, bytemuck::try_cast_slice::<u8, u16>(bytes)) {
            (DType::BF16, DType::F32, Ok(bits)) => {
                Some(bits.iter().map(|&bits| f32::from_bits(u32::from(bits) << 16)).collect())
            }
            (DType::F16, DType::F32, Ok(bits)) => {
                Some(bytemuck::cast_slice::<u16, half::f16>(bits).to_f32_vec())
            }
            _ => None,
        };
        Ok(match widened {
            Some(values) => Tensor::from_vec(values, shape, &self.device)?,
            None => Tensor::from_raw_buffer(bytes, stored, shape, &self.device)?
                .to_dtype(self.precision)?,
        })
    }
}

fn map(options: &MmapOptions, file: &File) -> std::io::Result<Mmap> {
    // SAFETY: the map is read-only, and a model's files do not change while it is in use.
    unsafe { options.map(file) }
}
