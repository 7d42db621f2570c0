use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use itertools::Itertools;
use lacuna_embed::{
    Checkpoint, Device, EmbeddingKind, Frame, Model, Origin, Spelling, check_vectors,
};
use lacuna_formats::outputs::{ContentHash, Producer};
use lacuna_formats::words::{ListOptions, Synonyms, WordList};
use lacuna_formats::{Encoding, Source, vectors};

use crate::hardware::Hardware;
use crate::output::say;
use crate::output_directory::{Inputs, OutputDirectory, OutputFile, check_is_writable};
use crate::progress::{DownloadBar, StageBar};

/// Write a word list's vectors, as one Parquet file for each kind of embedding
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  lacuna embed sentence-transformers/LaBSE en.csv --frame 'I am {}.' --out vectors"
)]
pub struct Embed {
    /// A name on the Hugging Face hub, or a folder
    model: String,
    /// A word list: a table with a column `word`, or one word a line
    words: PathBuf,
    /// The list's sheet, in a workbook
    #[arg(long)]
    sheet: Option<String>,
    /// The list's column of words, if it is not `word`
    #[arg(long)]
    column: Option<String>,
    /// The list's encoding, such as cp949, if it is not Unicode
    #[arg(long)]
    encoding: Option<Encoding>,
    /// Whether to `split` a cell such as "dog, hound" into synonyms, or `keep` it as one phrase
    #[arg(default_value = "keep", long, value_name = "split|keep")]
    synonyms: Synonyms,
    /// The sentence that each word is put in
    #[arg(long, default_value = "{}")]
    frame: Frame,
    /// Any of first, last, last4, layer-N and sentence [default: all but layer-N that the model has]
    #[arg(long, value_name = "KINDS", value_delimiter = ',')]
    embeddings: Vec<EmbeddingKind>,
    /// A branch, tag or commit on the hub
    #[arg(long)]
    revision: Option<String>,
    #[command(flatten)]
    hardware: Hardware,
    /// Write word2vec text, as first.vec and so on, and not Parquet
    #[arg(long)]
    word2vec: bool,
    /// The directory for the files
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

impl Embed {
    pub fn execute(self) -> Result<()> {
        let (gpu, compute) = self.hardware.open()?;
        check_is_writable(&self.out)?;
        let inputs = Inputs::from_paths([self.words.clone()]);
        let list = WordList::read(
            &Source { path: self.words, encoding: self.encoding, sheet: self.sheet },
            ListOptions {
                column: self.column.as_deref(),
                synonyms: Some(self.synonyms),
                ..Default::default()
            },
        )?;
        let passages = lacuna_gaps::build_passages(&list, &self.frame)?;
        let origin = Origin::new(&self.model, Path::new(&self.model), self.revision.as_deref());
        let checkpoint = Checkpoint::open(&origin, Arc::new(DownloadBar::default()))?;
        let mut kinds = self.embeddings.into_iter().unique().collect_vec();
        if kinds.is_empty() {
            kinds.extend(EmbeddingKind::OF_TOKENS);
            kinds.extend(checkpoint.is_sentence_model()?.then_some(EmbeddingKind::Sentence));
        }
        kinds.iter().try_for_each(|&kind| checkpoint.check_kind(kind))?;
        let extension = if self.word2vec { "vec" } else { "parquet" };
        let names = kinds.iter().map(|kind| format!("{kind}.{extension}")).collect_vec();
        let settings_hash =
            ContentHash::from_bytes(&lacuna_store::encode(&(checkpoint.origin(), &passages)));
        let directory =
            OutputDirectory::open(self.out, Producer::Embed(settings_hash), inputs, &names)?;
        let model = Model::load(
            checkpoint,
            &gpu.map_or(Device::Cpu, |gpu| gpu.device),
            compute.precision(),
        )?;

        let (bar, started) = (StageBar::new("embeddings"), Instant::now());
        let embedded = model.embed(&passages, &kinds, &|fraction| bar.advance(fraction, None))?;
        bar.finish(&format!(
            "{} words in {:.2} s",
            passages.len(),
            started.elapsed().as_secs_f64()
        ));

        let words = list.words().collect_vec();
        let mut files = Vec::new();
        for ((kind, name), matrix) in kinds.iter().zip(&names).zip(&embedded.vectors) {
            check_vectors(matrix.view(), list.words(), &format!("{}:{kind}", self.model))?;
            files.push(OutputFile::new(name, |writer| match self.word2vec {
                true => Ok(vectors::write_word2vec(writer, &words, matrix.view())?),
                false => Ok(vectors::write_parquet(writer, &words, matrix.view())?),
            }));
        }
        let publication = directory.publish(files)?;
        publication.print_kept_files();
        let unknown = words
            .iter()
            .zip(&embedded.spellings)
            .filter(|(_, spelling)| **spelling != Spelling::Known);
        if let unknown @ [_, ..] = &unknown.map(|(word, _)| word).collect_vec()[..] {
            say(format_args!(
                "The model cannot spell these words, so their vectors say little: {}",
                unknown.iter().join(", ")
            ));
        }
        say(format_args!(
            "Wrote {} to {}",
            names.iter().map(|name| &publication.names[name]).join(", "),
            directory.get_path().display()
        ));
        Ok(())
    }
}
