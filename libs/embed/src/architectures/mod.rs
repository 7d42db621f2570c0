//! The supported architectures, and the choice among them by `config.json`.

mod decoder;
mod encoder;
pub mod network;
pub mod sentence;

use std::path::Path;

use serde_json::Value;

use self::decoder::Decoder;
use self::encoder::Encoder;
use self::network::Network;
use crate::files::model_files::read_json;
use crate::{Error, Result};

pub(crate) type Architecture = Box<dyn Network>;

pub(crate) fn read_architecture(config: &Path) -> Result<Architecture> {
    let raw: Value = read_json(config)?;
    if !raw["quantization_config"].is_null() {
        return Err(Error::unsupported(format!(
            "quantization_config with the method {}",
            raw["quantization_config"]["quant_method"]
        )));
    }
    match raw["model_type"].as_str().unwrap_or("with no model_type") {
        "bert" | "roberta" | "xlm-roberta" | "camembert" => {
            Ok(Box::new(Encoder::new(read_json(config)?)?))
        }
        "llama" | "exaone" | "kanana2vec" | "mistral" | "qwen2" | "qwen3" => {
            Ok(Box::new(Decoder::new(read_json(config)?, &raw)?))
        }
        other => Err(Error::unsupported(format!("the architecture `{other}`"))),
    }
}
