use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use lacuna_formats::evoke::{Adjective, Evoke};
use lacuna_formats::outputs::Producer;
use lacuna_formats::table::Table;

use crate::output::say;
use crate::output_directory::{Inputs, OutputDirectory, OutputFile};

pub const EXAMPLE: &str = "Example:\n  lacuna import evoke EVOKE --out lists";

#[derive(clap::Subcommand)]
pub enum Import {
    /// The Korean and English emotion adjectives of the EVOKE release
    #[command(after_help = EXAMPLE)]
    Evoke {
        /// The directory of the release
        release: PathBuf,
        /// The directory for ko.csv, en.csv and translations.csv
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
}

impl Import {
    pub fn execute(self) -> Result<()> {
        let Self::Evoke { release, out } = self;
        let Evoke { korean, english, pairs, counts } = Evoke::read(&release)?;
        counts.iter().for_each(|(file, counts)| say(format_args!("{file}: {counts}")));
        let files = vec![
            create_word_list("ko.csv", &korean, true),
            create_word_list("en.csv", &english, false),
            OutputFile::new("translations.csv", |writer| {
                let table = Table::<&(String, String)>::default()
                    .column("ko", |pair| &pair.0)
                    .column("en", |pair| &pair.1);
                Ok(table.write_csv(&pairs, writer)?)
            }),
        ];
        let inputs = Inputs::from_paths(Evoke::get_input_paths(&release));
        let names: Vec<_> = files.iter().map(|file| file.name.clone()).collect();
        let directory = OutputDirectory::open(out, Producer::Import, inputs, &names)?;
        directory.publish(files)?.print_kept_files();
        say(format_args!(
            "Wrote {} Korean words, {} English words and {} pairs to {}",
            korean.len(),
            english.len(),
            pairs.len(),
            directory.get_path().display()
        ));
        Ok(())
    }
}

fn create_word_list<'a>(
    name: &str,
    adjectives: &'a BTreeMap<String, Adjective>,
    has_forms: bool,
) -> OutputFile<'a> {
    OutputFile::new(name, move |writer| {
        let mut table = Table::<(&String, &Adjective)>::default().column("word", |(word, _)| word);
        if has_forms {
            table = table.column("form", |(_, adjective)| &adjective.form);
        }
        let table = table.column("gap", |(_, adjective)| adjective.gap.then_some(1));
        Ok(table.write_csv(adjectives, writer)?)
    })
}
