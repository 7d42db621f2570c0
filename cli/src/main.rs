//! The `lacuna` binary: the only crate that knows all the others.

mod client;
mod commands;
mod footprint;
mod hardware;
mod local;
mod logging;
mod output;
mod output_directory;
mod progress;
mod runtime;
mod server;
mod slurm;
mod studies;
mod views;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::commands::{cluster, embed, import, jobs, plan, run, start, store};
use crate::studies::STUDIES;

/// The numerics take and free megabytes at a time, which the system's allocator returns to the
/// kernel and faults in again.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Study how languages divide meaning into words.
#[derive(Parser)]
#[command(
    name = "lacuna",
    version,
    after_help = "Example:\n  lacuna init gaps my-study\n  cd my-study\n  lacuna run sweep.toml"
)]
enum Command {
    Init(start::Init),
    Check(start::Check),
    Run(run::Run),
    Embed(embed::Embed),
    /// Make word lists from a published data set
    #[command(subcommand, after_help = import::EXAMPLE)]
    Import(import::Import),
    Store(store::Upkeep),
    #[command(flatten)]
    Cluster(cluster::Command),
    #[command(flatten)]
    Jobs(jobs::Command),
    #[command(hide = true)]
    PlanJob(plan::PlanJob),
    /// Print a script with which your shell completes Lacuna's commands
    #[command(after_help = "Example:\n  source <(lacuna completions bash)")]
    Completions {
        shell: clap_complete::Shell,
    },
}

fn main() -> ExitCode {
    logging::install_subscriber();
    let outcome = match Command::parse() {
        Command::Init(command) => command.execute(),
        Command::Check(command) => command.execute(),
        Command::Run(command) => command.execute(),
        Command::Embed(command) => command.execute(),
        Command::Import(command) => command.execute(),
        Command::Store(command) => command.execute(),
        Command::Cluster(command) => command.execute(),
        Command::Jobs(command) => command.execute(),
        Command::PlanJob(command) => command.execute(STUDIES),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "lacuna", &mut script);
            output::say(format_args!("{}", String::from_utf8_lossy(&script).replace('\t', "    ")));
            Ok(())
        }
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error}");
            ExitCode::FAILURE
        }
    }
}
