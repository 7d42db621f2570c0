//! A sentence-transformers model's own vector: the pooling and later steps in its `modules.json`.

use candle_core::{DType, Device};
use lacuna_learn::tensor::{from_array, to_array};
use ndarray::{Array1, Array2, ArrayView2, Axis};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::backend::ops::{self, Linear};
use crate::files::model_files::{ModelFiles, join_path, read_json};
use crate::files::weights::Weights;
use crate::{Error, Result};

pub(crate) struct SentencePipeline {
    /// Their results are concatenated.
    poolings: Vec<Pooling>,
    steps: Vec<Step>,
}

#[derive(Clone, Copy)]
enum Pooling {
    FirstToken,
    Max,
    Mean,
    SumOverRootLength,
    MeanByPosition,
    LastToken,
}

/// Each pooling with its name and its older flag, in the order in which flagged ones are concatenated.
const POOLINGS: [(Pooling, &str, &str); 6] = [
    (Pooling::FirstToken, "cls", "pooling_mode_cls_token"),
    (Pooling::Max, "max", "pooling_mode_max_tokens"),
    (Pooling::Mean, "mean", "pooling_mode_mean_tokens"),
    (Pooling::SumOverRootLength, "mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens"),
    (Pooling::MeanByPosition, "weightedmean", "pooling_mode_weightedmean_tokens"),
    (Pooling::LastToken, "lasttoken", "pooling_mode_lasttoken"),
];

enum Step {
    Dense { linear: Linear, tanh: bool },
    Normalise,
}

impl SentencePipeline {
    pub fn mean() -> Self {
        Self { poolings: vec![Pooling::Mean], steps: Vec::new() }
    }

    pub fn read(files: &ModelFiles) -> Result<Self> {
        #[derive(Deserialize)]
        struct Module {
            path: String,
            r#type: String,
        }
        let mut pipeline = Self { poolings: Vec::new(), steps: Vec::new() };
        for module in read_json::<Vec<Module>>(&files.require("modules.json")?)? {
            let config = join_path(&module.path, "config.json");
            match module.r#type.rsplit('.').next() {
                Some("Transformer") if module.path.is_empty() => Self::refuse_changed_text(files)?,
                Some("Pooling") => {
                    pipeline.poolings = parse_poolings(&read_json(&files.require(&config)?)?)?
                }
                Some("Dense") => pipeline.add_dense(files, &module.path)?,
                Some("Normalize") => pipeline.steps.push(Step::Normalise),
                _ => {
                    return Err(Error::unsupported(format!(
                        "the sentence module {} in `{}`",
                        module.r#type, module.path
                    )));
                }
            }
        }
        if pipeline.poolings.is_empty() {
            return Err(Error::unsupported("a sentence model with no pooling"));
        }
        Ok(pipeline)
    }

    pub fn get_pooled_width(&self, width: usize) -> usize {
        self.poolings.len() * width
    }

    /// One vector from the last states of a sequence's tokens.
    pub fn pool(&self, states: ArrayView2<f32>) -> Array1<f32> {
        let token_count = states.nrows() as f32;
        let apply_pooling = |pooling: &Pooling| match pooling {
            Pooling::FirstToken => states.row(0).to_owned(),
            Pooling::Max => {
                states.fold_axis(Axis(0), f32::NEG_INFINITY, |max, &value| max.max(value))
            }
            Pooling::Mean => states.sum_axis(Axis(0)) / token_count,
            Pooling::SumOverRootLength => states.sum_axis(Axis(0)) / token_count.sqrt(),
            Pooling::MeanByPosition => {
                Array1::range(1.0, token_count + 0.5, 1.0).dot(&states)
                    / (token_count * (token_count + 1.0) / 2.0)
            }
            Pooling::LastToken => states.row(states.nrows() - 1).to_owned(),
        };
        self.poolings.iter().flat_map(apply_pooling).collect()
    }

    /// The steps after pooling, on a row for each passage.
    pub fn finish(&self, mut vectors: Array2<f32>) -> Result<Array2<f32>> {
        for step in &self.steps {
            vectors = match step {
                Step::Normalise => lacuna_learn::linalg::unit_rows(vectors),
                Step::Dense { linear, tanh } => {
                    let output = ops::linear(&from_array(vectors, &Device::Cpu)?, linear, None)?;
                    to_array(&if *tanh { output.tanh()? } else { output })?
                }
            };
        }
        Ok(vectors)
    }

    fn add_dense(&mut self, files: &ModelFiles, directory: &str) -> Result<()> {
        #[derive(Deserialize)]
        struct Dense {
            in_features: usize,
            out_features: usize,
            activation_function: String,
        }
        let config: Dense = read_json(&files.require(&join_path(directory, "config.json"))?)?;
        let tanh = match config.activation_function.rsplit('.').next() {
            Some("Tanh") => true,
            Some("Identity") => false,
            _ => {
                return Err(Error::unsupported(format!(
                    "a dense layer with {}",
                    config.activation_function
                )));
            }
        };
        let weights = Weights::open(
            files.fetch_weights(directory)?,
            str::to_owned,
            &Device::Cpu,
            DType::F32,
        )?;
        let linear = Linear::load(&weights, "linear", [config.out_features, config.in_features])?;
        self.steps.push(Step::Dense { linear, tanh });
        Ok(())
    }

    /// These settings make the sentence vector that of another text than the other kinds read.
    fn refuse_changed_text(files: &ModelFiles) -> Result<()> {
        let read_settings =
            |name| files.find(name)?.map_or(Ok(Value::Null), |path| read_json(&path));
        if read_settings("sentence_bert_config.json")?["do_lower_case"] == true {
            return Err(Error::unsupported(
                "the sentence vector of a model with do_lower_case = true",
            ));
        }
        let general = read_settings("config_sentence_transformers.json")?;
        let prompt = general["default_prompt_name"]
            .as_str()
            .and_then(|name| general["prompts"][name].as_str());
        match prompt.filter(|prompt| !prompt.is_empty()) {
            Some(prompt) => Err(Error::unsupported(format!(
                "the sentence vector of a model with the default prompt `{prompt}`"
            ))),
            None => Ok(()),
        }
    }
}

fn parse_poolings(config: &Map<String, Value>) -> Result<Vec<Pooling>> {
    let parse_pooling = |name: &Value| {
        let found = POOLINGS.iter().find(|(_, known, _)| name == known);
        found
            .map(|(pooling, ..)| *pooling)
            .ok_or_else(|| Error::unsupported(format!("the pooling {name}")))
    };
    match config.get("pooling_mode") {
        Some(Value::Array(names)) => names.iter().map(parse_pooling).collect(),
        Some(name @ Value::String(_)) => Ok(vec![parse_pooling(name)?]),
        _ => {
            let flagged =
                POOLINGS.iter().filter(|(.., flag)| config.get(*flag) == Some(&Value::Bool(true)));
            Ok(flagged.map(|(pooling, ..)| *pooling).collect())
        }
    }
}
