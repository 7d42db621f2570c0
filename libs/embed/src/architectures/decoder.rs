//! One forward pass for Llama and the decoders that share its arithmetic: EXAONE, Kanana, Mistral,
//! Qwen2 and Qwen3.

use std::sync::Arc;

use candle_core::Tensor;
use serde::Deserialize;
use serde_json::Value;

use super::network::{Layer, Network};
use crate::backend::batch::Batch;
use crate::backend::ops::{self, Activation, Heads, Linear, Norm};
use crate::backend::rope::Rope;
use crate::files::weights::Weights;
use crate::{Error, Result};

/// Attention's cost grows with the square of a sequence, so longer passages are windowed.
const MAX_SEQUENCE_LENGTH: usize = 2048;

/// EXAONE's names for Llama's tensors, in the order in which to replace them.
const EXAONE_NAMES: [(&str, &str); 11] = [
    ("transformer.", ""),
    ("wte.", "embed_tokens."),
    ("ln_f.", "norm."),
    ("ln_1.", "input_layernorm."),
    ("ln_2.", "post_attention_layernorm."),
    ("attn.attention.", "self_attn."),
    ("out_proj.", "o_proj."),
    ("c_fc_0.", "gate_proj."),
    ("c_fc_1.", "up_proj."),
    ("mlp.c_proj.", "mlp.down_proj."),
    ("h.", "layers."),
];

/// Where a key is absent, its default is transformers'.
#[derive(Deserialize)]
pub(crate) struct Config {
    model_type: String,
    vocab_size: usize,
    hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: Option<usize>,
    num_layers: Option<usize>,
    num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    hidden_act: Option<String>,
    activation_function: Option<String>,
    rms_norm_eps: Option<f32>,
    layer_norm_epsilon: Option<f32>,
    max_position_embeddings: Option<usize>,
    sliding_window: Option<usize>,
    use_sliding_window: Option<bool>,
    tie_word_embeddings: Option<bool>,
    is_causal: Option<bool>,
}

pub(crate) struct Decoder {
    config: Config,
    layer_count: usize,
    epsilon: f32,
    activation: Activation,
    heads: Heads,
    rope: Arc<Rope>,
}

impl Decoder {
    pub fn new(config: Config, raw: &Value) -> Result<Self> {
        let queries = config.num_attention_heads;
        let is_exaone = config.model_type == "exaone";
        let default_size =
            if config.model_type == "qwen3" { 128 } else { config.hidden_size / queries.max(1) };
        let heads = Heads {
            queries,
            keys: config.num_key_value_heads.unwrap_or(queries),
            size: config.head_dim.unwrap_or(default_size),
        };
        if queries == 0
            || heads.size == 0
            || !queries.is_multiple_of(heads.keys)
            || !heads.size.is_multiple_of(2)
        {
            return Err(Error::unsupported(format!(
                "{queries} heads of {} with {} key heads",
                heads.size, heads.keys
            )));
        }
        let layer_count = config
            .num_layers
            .filter(|_| is_exaone)
            .or(config.num_hidden_layers)
            .filter(|&layer_count| layer_count > 0);
        let epsilon = config.layer_norm_epsilon.filter(|_| is_exaone).or(config.rms_norm_eps);
        let activation = config
            .activation_function
            .as_deref()
            .filter(|_| is_exaone)
            .or(config.hidden_act.as_deref());
        Ok(Self {
            layer_count: layer_count
                .ok_or_else(|| Error::unsupported("a decoder that gives no number of layers"))?,
            epsilon: epsilon.unwrap_or(if is_exaone { 1e-5 } else { 1e-6 }),
            activation: Activation::from_name(activation.unwrap_or("silu"))?,
            rope: Arc::new(Rope::read(raw, heads.size)?),
            heads,
            config,
        })
    }

    fn read_table_rows(&self, weights: &Weights, table: &str, ids: &[u32]) -> Result<Tensor> {
        weights.read_rows(
            &format!("{table}.weight"),
            [self.config.vocab_size, self.get_width()],
            ids,
        )
    }
}

impl Network for Decoder {
    fn get_layer_count(&self) -> usize {
        self.layer_count
    }

    fn get_width(&self) -> usize {
        self.config.hidden_size
    }

    fn count_layer_parameters(&self) -> usize {
        self.get_width()
            * (2 * (self.heads.queries + self.heads.keys) * self.heads.size
                + 3 * self.config.intermediate_size)
    }

    /// Within a sliding window every token attends to all before it, so that needs no code of its own.
    fn get_max_sequence_length(&self) -> usize {
        let has_sliding_window =
            self.config.use_sliding_window.unwrap_or(self.config.model_type == "mistral");
        let limits = [
            self.config.max_position_embeddings,
            self.config.sliding_window.filter(|_| has_sliding_window),
        ];
        limits.into_iter().flatten().fold(MAX_SEQUENCE_LENGTH, usize::min)
    }

    fn is_causal(&self) -> bool {
        !self.has_builtin_pooling() && self.config.is_causal.unwrap_or(true)
    }

    fn has_builtin_pooling(&self) -> bool {
        self.config.model_type == "kanana2vec"
    }

    fn rename(&self, stored: &str) -> String {
        let unprefixed = stored.trim_start_matches("model.").to_owned();
        let names = if self.config.model_type == "exaone" { &EXAONE_NAMES[..] } else { &[] };
        names.iter().fold(unprefixed, |name, (exaone_name, llama_name)| {
            name.replacen(exaone_name, llama_name, 1)
        })
    }

    fn embed(&self, weights: &Weights, batch: &Batch) -> Result<Tensor> {
        self.read_table_rows(weights, "embed_tokens", &batch.ids)
    }

    fn read_output_rows(&self, weights: &Weights, ids: &[u32]) -> Option<Result<Tensor>> {
        let is_tied = self.config.tie_word_embeddings.unwrap_or(self.config.model_type == "exaone");
        let table =
            if is_tied && !weights.contains("lm_head.weight") { "embed_tokens" } else { "lm_head" };
        self.is_causal().then(|| self.read_table_rows(weights, table, ids))
    }

    fn load_layer(&self, weights: &Weights, index: usize) -> Result<Box<dyn Layer>> {
        let width = self.get_width();
        let inner = self.config.intermediate_size;
        let heads = self.heads;
        let name = |part: &str| format!("layers.{index}.{part}");
        let load_linear =
            |part, outputs, inputs| Linear::load(weights, &name(part), [outputs, inputs]);
        let load_norm = |name: &str, size| {
            weights.get(&format!("{name}.weight"), &[size]).map(|scale| Norm {
                scale,
                shift: None,
                epsilon: self.epsilon,
            })
        };
        let load_head_norm = |part| {
            (self.config.model_type == "qwen3")
                .then(|| load_norm(&name(part), heads.size))
                .transpose()
        };
        Ok(Box::new(DecoderLayer {
            attention_norm: load_norm(&name("input_layernorm"), width)?,
            query: (
                load_linear("self_attn.q_proj", heads.queries * heads.size, width)?,
                load_head_norm("self_attn.q_norm")?,
            ),
            key: (
                load_linear("self_attn.k_proj", heads.keys * heads.size, width)?,
                load_head_norm("self_attn.k_norm")?,
            ),
            value: load_linear("self_attn.v_proj", heads.keys * heads.size, width)?,
            attention_output: load_linear("self_attn.o_proj", width, heads.queries * heads.size)?,
            feed_forward_norm: load_norm(&name("post_attention_layernorm"), width)?,
            gate: load_linear("mlp.gate_proj", inner, width)?,
            up: load_linear("mlp.up_proj", inner, width)?,
            down: load_linear("mlp.down_proj", width, inner)?,
            final_norm: (index + 1 == self.layer_count)
                .then(|| load_norm("norm", width))
                .transpose()?,
            activation: self.activation,
            rope: self.rope.clone(),
            heads,
        }))
    }
}

struct DecoderLayer {
    attention_norm: Norm,
    /// Each with Qwen3's norm of each head.
    query: (Linear, Option<Norm>),
    key: (Linear, Option<Norm>),
    value: Linear,
    attention_output: Linear,
    feed_forward_norm: Norm,
    gate: Linear,
    up: Linear,
    down: Linear,
    /// The last hidden state is the only one that comes after this.
    final_norm: Option<Norm>,
    activation: Activation,
    rope: Arc<Rope>,
    heads: Heads,
}

impl Layer for DecoderLayer {
    fn forward(&self, state: &Tensor, batch: &Batch) -> candle_core::Result<Tensor> {
        let normed = ops::norm(state, &self.attention_norm)?;
        let project_and_rotate = |(linear, norm): &(Linear, Option<Norm>)| {
            self.rope
                .rotate(&apply_optional_norm(ops::linear(&normed, linear, None)?, norm)?, batch)
        };
        let parts = [
            &project_and_rotate(&self.query)?,
            &project_and_rotate(&self.key)?,
            &ops::linear(&normed, &self.value, None)?,
        ];
        let state = ops::linear(
            &ops::attention(parts, self.heads, &batch.packing)?,
            &self.attention_output,
            Some(state),
        )?;

        let normed = ops::norm(&state, &self.feed_forward_norm)?;
        let inner = ops::activate(
            &normed,
            &self.gate,
            self.activation,
            Some(&ops::linear(&normed, &self.up, None)?),
        )?;
        apply_optional_norm(ops::linear(&inner, &self.down, Some(&state))?, &self.final_norm)
    }
}

fn apply_optional_norm(input: Tensor, norm: &Option<Norm>) -> candle_core::Result<Tensor> {
    norm.as_ref().map_or(Ok(input.clone()), |norm| ops::norm(&input, norm))
}
