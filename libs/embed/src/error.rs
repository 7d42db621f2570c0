use std::path::PathBuf;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "the download of {file} of `{model}` from the Hugging Face hub failed: {source}\n\
         Check the model's name and the network, or give the path of a directory that holds it. \
         For a gated model, accept its terms on the hub and set HF_TOKEN."
    )]
    Hub { model: String, file: String, source: crate::files::hub::RequestError },
    #[error(
        "the model `{model}` has no revision `{revision}`\n\
         Name one of its branches, tags or commits, or leave the revision out."
    )]
    MissingRevision { model: String, revision: String },
    #[error(
        "{file} of `{model}` is not in the cache, and {variable} forbids requests to the hub\n\
         Fetch the model once online: run the same command without {variable}."
    )]
    NotCached { model: String, file: String, variable: &'static str },
    #[error(
        "the cache cannot tell whether `{model}` is a sentence model, and {variable} forbids requests to the hub\n\
         Fetch the model once online without {variable}, or name the embeddings, such as `last`."
    )]
    UnknownModules { model: String, variable: &'static str },
    #[error(
        "the model `{model}` has no {file}\n\
         Check its name or path. For a model in an older format, \
         load it in transformers and name the directory that `save_pretrained` writes."
    )]
    MissingFile { model: String, file: String },
    #[error(
        "{}: {source}\nSave the model again. If it is from the hub, delete this file, and it is downloaded again.",
        .path.display()
    )]
    CorruptFile { path: PathBuf, source: Box<dyn std::error::Error + Send + Sync> },
    #[error(
        "the model's weights have no tensor `{name}` of shape {shape:?}\nCheck that config.json belongs to these weights."
    )]
    MissingTensor { name: String, shape: Vec<usize> },
    #[error("Lacuna does not implement {what}\n{hint}")]
    Unsupported { what: String, hint: String },
    #[error("the model has no embedding `{kind}`: {reason}\nChoose among {choices}.")]
    NoSuchKind { kind: crate::EmbeddingKind, reason: String, choices: String },
    #[error(
        "`{text:.40}…` is longer than the model's {window} tokens, and cannot be read in parts\nShorten the frame, the prompt or the word."
    )]
    TooLong { text: String, window: usize },
    #[error(
        "the vector of `{word}` in `{embedding}` is {reason}\nCorrect the vector, or remove the word from the list."
    )]
    BadVector { word: String, embedding: String, reason: &'static str },
    #[error(
        "the model cannot answer questions, which takes a decoder with a chat template\nName an instruction-tuned model."
    )]
    CannotAnswer,
    #[error("the answers `{}` and `{}` begin with the same token\nChoose answers that differ from their start.", .0[0], .0[1])]
    AmbiguousAnswers([String; 2]),
    #[error("the model's chat template failed: {0}\nChoose another model.")]
    Template(#[from] minijinja::Error),
    #[error("cannot use the GPU cuda:{ordinal}: {reason}\nCorrect that, or pass --device cpu.")]
    UnusableGpu { ordinal: usize, reason: String },
    #[error("the tokenizer failed: {0}")]
    Tokenizer(tokenizers::Error),
    #[error("the forward pass failed: {0}")]
    Tensor(#[from] candle_core::Error),
}

impl Error {
    /// The error of the CUDA driver or of one of its libraries, if that is the cause.
    pub fn find_gpu_error(&self) -> Option<String> {
        match self {
            Self::Tensor(cause) => lacuna_learn::device::find_gpu_error(cause),
            _ => None,
        }
    }

    pub(crate) fn damaged<E>(path: &std::path::Path) -> impl Fn(E) -> Self
    where
        E: Into<Box<dyn std::error::Error + Send + Sync>>,
    {
        |source| Self::CorruptFile { path: path.to_owned(), source: source.into() }
    }

    pub(crate) fn unsupported(what: impl Into<String>) -> Self {
        let hint =
            "Choose another model, or compute its vectors elsewhere and give them as `vectors`.";
        Self::Unsupported { what: what.into(), hint: hint.into() }
    }
}
