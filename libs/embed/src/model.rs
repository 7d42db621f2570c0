//! A model that is ready to run: passages in and vectors out, or questions in and odds out.

use itertools::Itertools;
use lacuna_learn::device::{Device, Resident};
use lacuna_learn::tensor::to_array;
use ndarray::{Array2, ArrayView2};
use once_cell::sync::OnceCell;
use rayon::prelude::*;

use crate::architectures::sentence::SentencePipeline;
use crate::files::weights::Weights;
use crate::forward::NetworkRunner;
use crate::pooler::Pooler;
use crate::text::tokenizer::{Sequence, Spelling, Tokenizer};
use crate::{Checkpoint, EmbeddingKind, Error, Passage, Precision, Result};

pub struct Model {
    checkpoint: Checkpoint,
    tokenizer: Tokenizer,
    runner: Resident<NetworkRunner>,
    sentence: OnceCell<SentencePipeline>,
}

/// A row for each span, in the order of the passages.
pub struct Embedded {
    /// One matrix for each kind that was requested.
    pub vectors: Vec<Array2<f32>>,
    pub spellings: Vec<Spelling>,
    pub token_counts: Vec<usize>,
}

impl Model {
    pub fn load(checkpoint: Checkpoint, device: &Device, precision: Precision) -> Result<Self> {
        let Checkpoint { files, architecture } = &checkpoint;
        let paths = files.fetch_weights("")?;
        let runner = device.allocate(|tensor_device| {
            let rename = |name: &str| architecture.rename(name);
            let weights = Weights::open(paths, rename, tensor_device, precision.dtype());
            weights
                .map(|weights| NetworkRunner::new(weights, architecture.as_ref(), !device.is_cpu()))
        })?;
        Ok(Self {
            tokenizer: Tokenizer::load(&files.fetch_tokenizer()?)?,
            runner,
            checkpoint,
            sentence: OnceCell::new(),
        })
    }

    /// `progress` is called with the completed fraction.
    pub fn embed(
        &self,
        passages: &[Passage],
        kinds: &[EmbeddingKind],
        progress: &(dyn Fn(f64) + Sync),
    ) -> Result<Embedded> {
        kinds.iter().try_for_each(|&kind| self.checkpoint.check_kind(kind))?;
        let load_pipeline =
            || self.sentence.get_or_try_init(|| self.checkpoint.read_sentence_pipeline());
        let pipeline = kinds.contains(&EmbeddingKind::Sentence).then(load_pipeline).transpose()?;
        let (sequences, spellings) = self.tokenize(passages, pipeline.is_some())?;
        let mut token_counts = vec![0; spellings.len()];
        sequences
            .iter()
            .flat_map(|sequence| &sequence.spans)
            .for_each(|(span, tokens)| token_counts[*span] = tokens.len());
        Ok(Embedded {
            vectors: self.run_sequences(sequences, spellings.len(), kinds, pipeline, progress)?,
            spellings,
            token_counts,
        })
    }

    /// For each question, the log of the odds that the model's reply begins with the first answer's
    /// first token and not the second's. That takes only two rows of the output head.
    pub fn log_odds(
        &self,
        questions: &[String],
        answers: &[String; 2],
        progress: &(dyn Fn(f64) + Sync),
    ) -> Result<Vec<f32>> {
        let network = &self.checkpoint.architecture;
        let template = self.checkpoint.read_chat_template()?;
        let [first, second] = answers
            .each_ref()
            .map(|answer| self.tokenizer.encode(answer).map(|ids| ids.first().copied()));
        let ids = match (first?, second?) {
            (Some(first), Some(second)) if first != second => [first, second],
            _ => return Err(Error::AmbiguousAnswers(answers.clone())),
        };
        let rows = self.runner.with(|runner| -> Result<_> {
            Ok(to_array(
                &network.read_output_rows(&runner.weights, &ids).ok_or(Error::CannotAnswer)??,
            )?)
        })?;
        let create_sequence = |(index, question): (usize, &String)| {
            let ids = self.tokenizer.encode(&template.render_question(question)?)?;
            if ids.is_empty() || ids.len() > network.get_max_sequence_length() {
                return Err(Error::TooLong {
                    text: question.clone(),
                    window: network.get_max_sequence_length(),
                });
            }
            Ok(Sequence { spans: vec![(index, ids.len() - 1..ids.len())], ids })
        };
        let sequences = questions.iter().enumerate().map(create_sequence).try_collect()?;
        let states =
            self.run_sequences(sequences, questions.len(), &[EmbeddingKind::Last], None, progress)?;
        Ok(states[0].dot(&(&rows.row(0) - &rows.row(1))).to_vec())
    }

    fn run_sequences(
        &self,
        sequences: Vec<Sequence>,
        span_count: usize,
        kinds: &[EmbeddingKind],
        pipeline: Option<&SentencePipeline>,
        progress: &(dyn Fn(f64) + Sync),
    ) -> Result<Vec<Array2<f32>>> {
        let network = self.checkpoint.architecture.as_ref();
        let pooler = Pooler {
            kinds,
            pipeline,
            layer_count: network.get_layer_count(),
            width: network.get_width(),
        };
        pooler.finish(
            self.runner
                .with(|runner| runner.run(network, sequences, span_count, &pooler, progress))?,
        )
    }

    /// The sequences to run, with their spans numbered across all passages.
    fn tokenize(
        &self,
        passages: &[Passage],
        needs_whole_passages: bool,
    ) -> Result<(Vec<Sequence>, Vec<Spelling>)> {
        let window = self.checkpoint.architecture.get_max_sequence_length();
        let tokenized: Vec<_> =
            passages.par_iter().map(|passage| self.tokenizer.tokenize(passage, window)).collect();
        let mut sequences = Vec::new();
        let mut spellings = Vec::new();
        for (tokenized, passage) in tokenized.into_iter().zip(passages) {
            let tokenized = tokenized?;
            if needs_whole_passages && tokenized.is_windowed {
                return Err(Error::TooLong { text: passage.text.clone(), window });
            }
            for mut sequence in tokenized.sequences {
                sequence.spans.iter_mut().for_each(|(span, _)| *span += spellings.len());
                sequences.push(sequence);
            }
            spellings.extend(tokenized.spellings);
        }
        Ok((sequences, spellings))
    }
}

/// Refuses a vector that would invalidate every figure computed from it.
pub fn check_vectors<'a>(
    vectors: ArrayView2<f32>,
    words: impl IntoIterator<Item = &'a str>,
    embedding: &str,
) -> Result<()> {
    for (vector, word) in vectors.rows().into_iter().zip(words) {
        let reason = match vector.dot(&vector) {
            0.0 => "zero",
            square if square.is_nan() => "not a number",
            square if square.is_infinite() => "infinite, or too long to compute with",
            _ => continue,
        };
        return Err(Error::BadVector {
            word: word.to_owned(),
            embedding: embedding.to_owned(),
            reason,
        });
    }
    Ok(())
}
