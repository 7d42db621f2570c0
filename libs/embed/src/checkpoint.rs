//! A model's files together with its architecture.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use crate::architectures::sentence::SentencePipeline;
use crate::architectures::{Architecture, read_architecture};
use crate::files::model_files::ModelFiles;
use crate::text::chat::ChatTemplate;
use crate::{Downloads, EmbeddingKind, Error, Origin, Precision, Result};

/// A model of an architecture that Lacuna implements. Its large files may not be downloaded yet.
pub struct Checkpoint {
    pub(crate) files: ModelFiles,
    pub(crate) architecture: Architecture,
}

impl Checkpoint {
    /// Reads only the configuration, so that a bad model is found before any large download.
    pub fn open(origin: &Origin, downloads: Arc<dyn Downloads>) -> Result<Self> {
        let files = ModelFiles::open(origin, downloads)?;
        Ok(Self { architecture: read_architecture(&files.require("config.json")?)?, files })
    }

    /// Where the model is, with a hub's revision pinned to a commit.
    pub fn origin(&self) -> &Origin {
        self.files.get_origin()
    }

    pub fn is_sentence_model(&self) -> Result<bool> {
        if self.architecture.has_builtin_pooling() {
            return Ok(true);
        }
        match self.files.find("modules.json") {
            Err(Error::NotCached { model, variable, .. }) => {
                Err(Error::UnknownModules { model, variable })
            }
            modules => Ok(modules?.is_some()),
        }
    }

    pub fn check_kind(&self, kind: EmbeddingKind) -> Result<()> {
        let layer_count = self.architecture.get_layer_count();
        let reason = match kind {
            EmbeddingKind::Layer(layer) if layer > layer_count => {
                format!("it has {layer_count} layers")
            }
            EmbeddingKind::Sentence if !self.is_sentence_model()? => {
                "it is not a sentence model".to_owned()
            }
            EmbeddingKind::Sentence => return self.read_sentence_pipeline().map(drop),
            _ => return Ok(()),
        };
        Err(Error::NoSuchKind {
            kind,
            reason,
            choices: format!("first, last, last4 and layer-0 to layer-{layer_count}"),
        })
    }

    pub fn check_can_answer(&self) -> Result<()> {
        self.read_chat_template().map(drop)
    }

    /// The memory that its layers take on a GPU, plus its working memory.
    pub fn gpu_bytes(&self, precision: Precision) -> u64 {
        const WORKING_BYTES: u64 = 2 << 30;
        let parameter_count =
            self.architecture.get_layer_count() * self.architecture.count_layer_parameters();
        (parameter_count * precision.dtype().size_in_bytes()) as u64 + WORKING_BYTES
    }

    /// The memory of a forward pass on a CPU: two layers in f32, and the states of one wave.
    pub fn predict_cpu_bytes(&self) -> u64 {
        const STATE_BYTES: u64 = 128 << 20;
        8 * self.architecture.count_layer_parameters() as u64 + STATE_BYTES
    }

    pub fn get_width(&self) -> usize {
        self.architecture.get_width()
    }

    pub fn has_its_weights_here(&self) -> bool {
        self.files.has_local_weights()
    }

    /// Downloads the tokenizer and the weights, unless they are local.
    pub fn fetch(&self) -> Result<()> {
        self.files.fetch_tokenizer().and(self.files.fetch_weights("")).map(drop)
    }

    /// Every file that Lacuna may read, by its name within the model.
    pub fn all_files(&self) -> Result<BTreeMap<String, PathBuf>> {
        self.fetch()?;
        // What Lacuna cannot use, such as an unknown sentence module, it will never need.
        for optional in [self.read_sentence_pipeline().map(drop), self.check_can_answer()] {
            if let Err(error @ Error::Hub { .. }) = optional {
                return Err(error);
            }
        }
        Ok(self.files.list_found())
    }

    pub(crate) fn read_sentence_pipeline(&self) -> Result<SentencePipeline> {
        if self.architecture.has_builtin_pooling() {
            Ok(SentencePipeline::mean())
        } else {
            SentencePipeline::read(&self.files)
        }
    }

    pub(crate) fn read_chat_template(&self) -> Result<ChatTemplate> {
        ChatTemplate::read(&self.files)?
            .filter(|_| self.architecture.is_causal())
            .ok_or(Error::CannotAnswer)
    }
}
