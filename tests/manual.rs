//! The manual's and `--help`'s examples, and the manual's links.
//!
//! A page's `sh` blocks run as one script in an empty folder. A block that cannot run here follows
//! a comment `<!-- not run: why -->`, and only its Lacuna commands' options are checked.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use itertools::Itertools;

use crate::harness::{Ran, TestEnvironment, files_under, repository};
use crate::servers::test_server;

/// Keeps a run for Slurm on loopback, and ends what a page leaves running.
const PROLOGUE: &str = r#"set -eu
trap 'kill $(jobs -p) 2>/dev/null || true' EXIT
lacuna() {
    case "$1 $*" in
        run*--slurm*) command lacuna "$@" --listen 127.0.0.1 ;;
        coordinator* | worker\ *) exec lacuna "$@" ;;
        *) command lacuna "$@" ;;
    esac
}
"#;

fn pages() -> Vec<(PathBuf, String)> {
    let paths =
        ["docs", "examples"].into_iter().flat_map(|folder| files_under(&repository().join(folder)));
    let paths = paths.chain(["README.md", "CHANGELOG.md"].map(|name| repository().join(name)));
    let pages = paths.filter(|path| path.extension().is_some_and(|it| it == "md")).sorted();
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// A page's blocks in one language, each with whether it is to be run.
fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = (&'a str, bool)> {
    page.split("```").tuples().filter_map(move |(before, block)| {
        let is_excused = before.trim_end().lines().last()?.starts_with("<!-- not run: ");
        Some((block.strip_prefix(language)?.strip_prefix('\n')?, !is_excused))
    })
}

fn bash(environment: &TestEnvironment, script: &str) -> Command {
    let (lacuna, mut bash) = (environment.command(&[]), Command::new("bash"));
    let folder = Path::new(lacuna.get_program()).parent().unwrap();
    bash.args(["-c", script]).current_dir(environment.path(""));
    bash.envs(lacuna.get_envs().filter_map(|(name, value)| Some((name, value?))));
    // A page that needs an access file names its own.
    bash.env_remove("LACUNA_ACCESS");
    bash.env("PATH", format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()));
    bash
}

/// With `--help` at its end, a command fails if anything before that is wrong, and does nothing else.
fn assert_understood(environment: &TestEnvironment, lines: &str) -> usize {
    let lines = lines.replace("\\\n", "");
    let commands = lines.lines().map(str::trim).filter(|line| line.starts_with("lacuna "));
    let understood = |command: &str| {
        let words = shlex::split(command.split(['#', '&', '>']).next().unwrap()).unwrap();
        environment.lacuna(&words[1..].iter().map(String::as_str).chain(["--help"]).collect_vec())
    };
    commands.map(understood).count()
}

#[test]
fn every_command_has_an_example_that_it_understands() {
    let environment = TestEnvironment::new();
    let help = environment.lacuna(&["--help"]).stdout;
    let listed =
        help.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    let commands = listed
        .filter_map(|line| line.split_whitespace().next())
        .filter(|&it| it != "help")
        .collect_vec();
    assert!(commands.len() > 15);
    for command in commands {
        let help = environment.lacuna(&[command, "--help"]).stdout;
        let (_, examples) = help.split_once("\nExample").expect(command);
        assert!(examples.contains(&format!("lacuna {command}")));
        assert_understood(&environment, examples);
    }
}

#[test]
#[ignore = "needs bash"]
fn bash_completes_a_command() {
    let environment = TestEnvironment::new();
    let script = "source <(lacuna completions bash); COMP_WORDS=(lacuna sub); COMP_CWORD=1; _lacuna lacuna sub lacuna; echo $COMPREPLY";
    assert_eq!(Ran::expecting(0, bash(&environment, script).output().unwrap()).stdout, "submit\n");
}

#[test]
fn the_manuals_options_keys_and_links_exist() {
    let (environment, mut checked) = (TestEnvironment::new(), 0);
    for (path, page) in pages() {
        checked += blocks(&page, "sh")
            .map(|(block, _)| assert_understood(&environment, block))
            .sum::<usize>();
        for (block, _) in blocks(&page, "toml") {
            let is_of = |study: &str| {
                environment.write(
                    "sweep.toml",
                    format!("{}{block}", if block.starts_with("study") { "" } else { study }),
                );
                let message = environment.failing(&["check", "sweep.toml"]);
                !message.contains("unknown key")
                    && !message.contains("unknown value")
                    && !message.contains("Mend this line")
            };
            assert!(is_of("study = \"gaps\"\n") || is_of("study = \"lexify\"\n"), "{block}");
        }
        let links = page.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.starts_with("http")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let is_heading = |line: &str| {
                line.starts_with('#')
                    && line.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-")
                        == anchor
            };
            let has_anchor = || {
                anchor.is_empty() || fs::read_to_string(&target).unwrap().lines().any(is_heading)
            };
            assert!(target.exists() && has_anchor(), "{} links to {link}", path.display());
        }
    }
    assert!(checked > 20);
}

#[test]
#[ignore = "needs two models and Slurm"]
fn the_manuals_commands_run() {
    for (path, page) in pages() {
        let script =
            blocks(&page, "sh").filter_map(|(block, is_run)| is_run.then_some(block)).join("");
        let environment = TestEnvironment::with_hub();
        for file in files_under(&repository().join("examples")) {
            environment.write(
                file.strip_prefix(repository()).unwrap().to_str().unwrap(),
                fs::read(&file).unwrap(),
            );
        }
        eprintln!("{}", path.display());
        let mut bash = bash(&environment, &format!("{PROLOGUE}{script}"));
        Ran::expecting(0, bash.env("SLURM_CONF", test_server("SLURM_CONF")).output().unwrap());
    }
}
