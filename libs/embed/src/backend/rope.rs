//! Rotary position embeddings, with Llama 3's scaling.

use std::f64::consts::TAU;

use candle_core::Tensor;
use serde_json::Value;

use super::batch::Batch;
use crate::{Error, Result};

pub(crate) struct Rope {
    /// The angle by which each pair of a head's values rotates from one position to the next.
    frequencies: Vec<f64>,
}

impl Rope {
    /// Older transformers saves `rope_theta` and `rope_scaling` at the top level, and newer saves
    /// both inside `rope_parameters`.
    pub fn read(config: &Value, head_size: usize) -> Result<Self> {
        let groups = [&config["rope_scaling"], &config["rope_parameters"]];
        let find_setting = |key: &str| {
            groups
                .into_iter()
                .chain([config])
                .map(|group| &group[key])
                .find(|value| !value.is_null())
        };
        let create_error =
            |key: &str, value: &Value| Error::unsupported(format!("{key} = {value}"));
        for (key, default) in [("partial_rotary_factor", 1.0), ("rope_interleaved", 0.0)] {
            if let Some(value) = find_setting(key)
                .filter(|value| value.as_f64().or(value.as_bool().map(f64::from)) != Some(default))
            {
                return Err(create_error(key, value));
            }
        }
        if let Some(nested) = groups
            .iter()
            .filter_map(|group| group.as_object())
            .flatten()
            .find(|(_, value)| value.is_object())
        {
            return Err(create_error(nested.0, nested.1));
        }

        let get_number = |key: &str| {
            find_setting(key)
                .and_then(Value::as_f64)
                .ok_or_else(|| Error::unsupported(format!("rope scaling with no {key}")))
        };
        let theta =
            find_setting("rope_theta").map_or(Ok(10_000.0), |_| get_number("rope_theta"))?;
        let unscaled =
            (0..head_size / 2).map(|pair| theta.powf(-2.0 * pair as f64 / head_size as f64));
        let frequencies = match find_setting("rope_type").or(find_setting("type")) {
            None => unscaled.collect(),
            Some(kind) if kind == "default" => unscaled.collect(),
            Some(kind) if kind == "llama3" => {
                let factor = get_number("factor")?;
                let original = get_number("original_max_position_embeddings")?;
                let (low, high) = (get_number("low_freq_factor")?, get_number("high_freq_factor")?);
                // Slow rotations are slowed by the factor, fast ones kept, and those between blended.
                let get_unscaled_fraction = |frequency: f64| {
                    ((original * frequency / TAU - low) / (high - low)).clamp(0.0, 1.0)
                };
                unscaled
                    .map(|frequency| {
                        frequency
                            * (get_unscaled_fraction(frequency)
                                + (1.0 - get_unscaled_fraction(frequency)) / factor)
                    })
                    .collect()
            }
            Some(kind) => return Err(create_error("rope_type", kind)),
        };
        Ok(Self { frequencies })
    }

    /// Rotates each head of each row by its position's angles.
    pub fn rotate(&self, input: &Tensor, batch: &Batch) -> candle_core::Result<Tensor> {
        let row_count = batch.positions.len();
        let pair_count = self.frequencies.len();
        let create_table = |function: fn(f64) -> f64| {
            let max_position = batch.positions.iter().copied().max().unwrap_or(0);
            let angles = (0..=max_position).flat_map(|position| {
                self.frequencies.iter().map(move |frequency| f64::from(position) * frequency)
            });
            let by_position =
                Tensor::from_iter(angles.map(|angle| function(angle) as f32), input.device())?
                    .reshape(((), pair_count))?;
            by_position
                .index_select(&Tensor::new(&batch.positions[..], input.device())?, 0)?
                .to_dtype(input.dtype())
        };
        let cosines = batch.cosines.get_or_try_init(|| create_table(f64::cos))?;
        let sines = batch.sines.get_or_try_init(|| create_table(f64::sin))?;
        candle_nn::rotary_emb::rope_thd(
            &input.reshape((1, row_count, (), 2 * pair_count))?,
            cosines,
            sines,
        )?
        .reshape(input.shape())
    }
}
