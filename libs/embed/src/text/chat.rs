//! A model's chat template, which turns a question into the text that the model was trained to answer.

use minijinja::{Environment, ErrorKind, context};
use serde_json::Value;

use crate::files::model_files::{ModelFiles, read_json};
use crate::{Error, Result};

const TEMPLATE: &str = "chat";
/// A template is a program that came with the model. This is far more steps than a real one takes.
const FUEL: u64 = 1_000_000;

pub(crate) struct ChatTemplate(Environment<'static>);

impl ChatTemplate {
    /// `None` if the model has no template, as base models often do not.
    pub fn read(files: &ModelFiles) -> Result<Option<Self>> {
        let settings = files
            .find("tokenizer_config.json")?
            .map_or(Ok(Value::Null), |path| read_json(&path))?;
        let source = match (files.find("chat_template.jinja")?, &settings["chat_template"]) {
            (Some(path), _) => Some(std::fs::read_to_string(&path).map_err(Error::damaged(&path))?),
            (None, Value::Array(templates)) => templates
                .iter()
                .find(|template| template["name"] == "default")
                .and_then(|template| template["template"].as_str())
                .map(str::to_owned),
            (None, template) => template.as_str().map(str::to_owned),
        };
        let Some(source) = source else { return Ok(None) };

        // The settings and the globals are those that transformers gives Jinja, less the date,
        // which would make the same task give other results tomorrow.
        let mut environment = Environment::new();
        environment.set_syntax(
            minijinja::syntax::SyntaxConfig::builder()
                .trim_blocks(true)
                .lstrip_blocks(true)
                .build()?,
        );
        environment.set_fuel(Some(FUEL));
        environment
            .set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_function("raise_exception", |message: String| {
            Err::<String, _>(minijinja::Error::new(ErrorKind::InvalidOperation, message))
        });
        for name in ["bos_token", "eos_token", "pad_token", "unk_token"] {
            if let Some(token) = settings[name].as_str().or(settings[name]["content"].as_str()) {
                environment.add_global(name, token.to_owned());
            }
        }
        environment.add_template_owned(TEMPLATE, source)?;
        Ok(Some(Self(environment)))
    }

    /// The text up to where the model's answer begins.
    pub fn render_question(&self, question: &str) -> Result<String> {
        let messages = vec![context! { role => "user", content => question }];
        Ok(self
            .0
            .get_template(TEMPLATE)?
            .render(context! { messages, add_generation_prompt => true })?)
    }
}
