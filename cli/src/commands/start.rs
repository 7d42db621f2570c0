//! The commands that come before a run.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use clap::builder::PossibleValuesParser;
use lacuna_embed::{Compute, Silent};
use lacuna_formats::outputs::Producer;
use lacuna_formats::sweep::SweepFile;
use lacuna_store::Store;
use lacuna_study::InputLoader;

use crate::footprint::{MachineLimits, Prediction};
use crate::output::say;
use crate::output_directory::{Inputs, OutputDirectory, OutputFile};
use crate::studies::STUDIES;

/// Write a commented sweep.toml with sample inputs, which runs as it is
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lacuna init gaps my-study")]
pub struct Init {
    #[arg(value_parser = PossibleValuesParser::new(STUDIES.0.iter().map(|study| study.name())))]
    study: String,
    /// Where to write them
    #[arg(default_value = ".")]
    directory: PathBuf,
}

/// Show what a sweep reads, what it will download and run, and all that is wrong with it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lacuna check sweep.toml")]
pub struct Check {
    /// The sweep file
    sweep: PathBuf,
}

impl Init {
    pub fn execute(self) -> Result<()> {
        let starter = STUDIES.find(&self.study)?.starter();
        let directory =
            OutputDirectory::open(self.directory, Producer::Init, Inputs::from_paths([]), &[])?;
        if let Some(path) = starter.iter().find_map(|(name, _)| directory.find_obstacle(name)) {
            bail!(
                "{} is there already, so nothing was written\nName another directory: lacuna init {} my-study",
                path.display(),
                self.study
            );
        }
        let files = starter.iter().map(|(name, text)| {
            OutputFile::new(name, |writer| Ok(writer.write_all(text.as_bytes())?))
        });
        directory.publish(files.collect())?.print_kept_files();
        say(format_args!(
            "Wrote {} and its sample inputs. Next, in that directory: lacuna run sweep.toml",
            directory.get_path().join("sweep.toml").display()
        ));
        Ok(())
    }
}

impl Check {
    pub fn execute(self) -> Result<()> {
        let mut loader =
            InputLoader::new(Store::in_memory(), Compute::Cpu, Arc::new(Silent)).for_checking();
        let sweep = SweepFile::read(&self.sweep)?;
        let submission = STUDIES.prepare(&sweep, &mut loader);
        say(format_args!("{}\n", loader.description()));
        if let Some(footprint) = &submission?.footprint {
            let prediction =
                Prediction::new(footprint, MachineLimits::measure(&sweep.resolve(".")));
            say(format_args!("{}\n", prediction.describe()));
            prediction.check_fits()?;
        }
        say(format_args!("Nothing is wrong with {}.", self.sweep.display()));
        Ok(())
    }
}
