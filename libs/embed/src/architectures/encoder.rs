//! BERT, and RoBERTa and XLM-RoBERTa, which differ from it only in where positions start.

use candle_core::Tensor;
use serde::Deserialize;

use super::network::{Layer, Network};
use crate::backend::batch::Batch;
use crate::backend::ops::{self, Activation, Heads, Linear, Norm};
use crate::files::weights::Weights;
use crate::{Error, Result};

#[derive(Deserialize)]
pub(crate) struct Config {
    model_type: String,
    vocab_size: usize,
    hidden_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    intermediate_size: usize,
    hidden_act: String,
    max_position_embeddings: usize,
    type_vocab_size: Option<usize>,
    layer_norm_eps: Option<f32>,
    pad_token_id: Option<usize>,
    position_embedding_type: Option<String>,
    #[serde(default)]
    is_decoder: bool,
}

pub(crate) struct Encoder {
    config: Config,
    activation: Activation,
    heads: Heads,
    first_position: usize,
}

impl Encoder {
    pub fn new(config: Config) -> Result<Self> {
        if let Some(kind) =
            config.position_embedding_type.as_ref().filter(|kind| *kind != "absolute")
        {
            return Err(Error::unsupported(format!("position_embedding_type = {kind}")));
        }
        if config.is_decoder {
            return Err(Error::unsupported(format!(
                "{} with is_decoder = true",
                config.model_type
            )));
        }
        let width = config.hidden_size;
        let head_count = config.num_attention_heads;
        if head_count == 0 || !width.is_multiple_of(head_count) {
            return Err(Error::unsupported(format!("a width of {width} with {head_count} heads")));
        }
        Ok(Self {
            activation: Activation::from_name(&config.hidden_act)?,
            heads: Heads { queries: head_count, keys: head_count, size: width / head_count },
            first_position: if config.model_type == "bert" {
                0
            } else {
                config.pad_token_id.unwrap_or(1) + 1
            },
            config,
        })
    }

    fn load_norm(&self, weights: &Weights, name: &str) -> Result<Norm> {
        let load_part =
            |part| weights.get(&format!("{name}.LayerNorm.{part}"), &[self.get_width()]);
        Ok(Norm {
            scale: load_part("weight")?,
            shift: Some(load_part("bias")?),
            epsilon: self.config.layer_norm_eps.unwrap_or(1e-12),
        })
    }
}

impl Network for Encoder {
    fn get_layer_count(&self) -> usize {
        self.config.num_hidden_layers
    }

    fn get_width(&self) -> usize {
        self.config.hidden_size
    }

    fn count_layer_parameters(&self) -> usize {
        self.get_width() * (4 * self.get_width() + 2 * self.config.intermediate_size)
    }

    fn get_max_sequence_length(&self) -> usize {
        self.config.max_position_embeddings.saturating_sub(self.first_position)
    }

    fn is_causal(&self) -> bool {
        false
    }

    fn rename(&self, stored: &str) -> String {
        let unprefixed = stored.trim_start_matches("bert.").trim_start_matches("roberta.");
        unprefixed
            .replace("LayerNorm.gamma", "LayerNorm.weight")
            .replace("LayerNorm.beta", "LayerNorm.bias")
    }

    fn embed(&self, weights: &Weights, batch: &Batch) -> Result<Tensor> {
        let config = &self.config;
        let read_rows = |table: &str, size, rows: &[u32]| {
            weights.read_rows(
                &format!("embeddings.{table}_embeddings.weight"),
                [size, self.get_width()],
                rows,
            )
        };
        let positions: Vec<u32> =
            batch.positions.iter().map(|position| position + self.first_position as u32).collect();
        let words = read_rows("word", config.vocab_size, &batch.ids)?;
        let with_type = words.broadcast_add(&read_rows(
            "token_type",
            config.type_vocab_size.unwrap_or(2),
            &[0],
        )?)?;
        let sum = (with_type + read_rows("position", config.max_position_embeddings, &positions)?)?;
        Ok(ops::norm(&sum, &self.load_norm(weights, "embeddings")?)?)
    }

    fn load_layer(&self, weights: &Weights, index: usize) -> Result<Box<dyn Layer>> {
        let width = self.get_width();
        let inner = self.config.intermediate_size;
        let name = |part: &str| format!("encoder.layer.{index}.{part}");
        let load_linear =
            |part, outputs, inputs| Linear::load(weights, &name(part), [outputs, inputs]);
        Ok(Box::new(EncoderLayer {
            query: load_linear("attention.self.query", width, width)?,
            key: load_linear("attention.self.key", width, width)?,
            value: load_linear("attention.self.value", width, width)?,
            attention_output: load_linear("attention.output.dense", width, width)?,
            attention_norm: self.load_norm(weights, &name("attention.output"))?,
            up: load_linear("intermediate.dense", inner, width)?,
            down: load_linear("output.dense", width, inner)?,
            output_norm: self.load_norm(weights, &name("output"))?,
            activation: self.activation,
            heads: self.heads,
        }))
    }
}

struct EncoderLayer {
    query: Linear,
    key: Linear,
    value: Linear,
    attention_output: Linear,
    attention_norm: Norm,
    up: Linear,
    down: Linear,
    output_norm: Norm,
    activation: Activation,
    heads: Heads,
}

impl Layer for EncoderLayer {
    fn forward(&self, state: &Tensor, batch: &Batch) -> candle_core::Result<Tensor> {
        let [query, key, value] =
            [&self.query, &self.key, &self.value].map(|linear| ops::linear(state, linear, None));
        let attended = ops::attention([&query?, &key?, &value?], self.heads, &batch.packing)?;
        let state = ops::norm(
            &ops::linear(&attended, &self.attention_output, Some(state))?,
            &self.attention_norm,
        )?;
        let inner = ops::activate(&state, &self.up, self.activation, None)?;
        ops::norm(&ops::linear(&inner, &self.down, Some(&state))?, &self.output_norm)
    }
}
