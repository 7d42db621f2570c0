//! What each crate and each file may depend on.

use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::harness::{files_under, repository};
use crate::import_graph::find_cycles;

const LIBRARIES: &str = "embed formats learn report store";

/// The crates of this workspace that the crate in a directory may depend on.
fn list_allowed_crates(directory: &str) -> String {
    match directory {
        "cli" => format!("coordinator worker proto gaps lexify study {LIBRARIES}"),
        "coordinator" | "worker" => "proto study store".to_owned(),
        "studies/study" => LIBRARIES.to_owned(),
        "libs/embed" => "learn".to_owned(),
        _ if directory.starts_with("studies/") => format!("study {LIBRARIES}"),
        _ => String::new(),
    }
}

fn read_manifest(directory: &str) -> toml::Table {
    fs::read_to_string(repository().join(directory).join("Cargo.toml")).unwrap().parse().unwrap()
}

fn list_crate_directories() -> Vec<String> {
    let root = read_manifest(".");
    let dependencies = root["workspace"]["dependencies"].as_table().unwrap().values();
    let paths = dependencies.filter_map(|dependency| dependency.get("path")?.as_str());
    paths.chain(["cli"]).map(str::to_owned).collect()
}

/// The path and text of each Rust file under `directory`, with paths relative to it.
fn read_sources(directory: &Path) -> Vec<(PathBuf, String)> {
    let paths = files_under(directory).into_iter().sorted();
    let paths = paths.filter(|path| path.extension().is_some_and(|extension| extension == "rs"));
    let read_source = |path: PathBuf| {
        (path.strip_prefix(directory).unwrap().to_owned(), fs::read_to_string(&path).unwrap())
    };
    paths.map(read_source).collect()
}

/// Each crate's directory, and the names in one of its tables of dependencies.
fn list_dependencies(table: &str) -> Vec<(String, String)> {
    let list_names = |directory: &str| {
        let names = read_manifest(directory)
            .remove(table)
            .map(|it| it.as_table().unwrap().keys().cloned().collect_vec());
        names.into_iter().flatten().map(|name| (directory.to_owned(), name)).collect_vec()
    };
    list_crate_directories().iter().flat_map(|directory| list_names(directory)).collect()
}

#[test]
fn dependencies_point_one_way() {
    let all = list_dependencies("dependencies");
    assert_eq!(all.iter().map(|(directory, _)| directory).unique().count(), 12);
    for (directory, name) in &all {
        if let Some(own) = name.strip_prefix("lacuna-") {
            assert!(
                list_allowed_crates(directory).split(' ').contains(&own),
                "{directory} depends on {name}"
            );
        }
        let is_inner = directory.starts_with("studies/") || directory.starts_with("libs/");
        assert!(
            !(is_inner && ["tonic", "prost", "clap"].contains(&name.as_str())),
            "{directory} depends on {name}"
        );
    }
}

#[test]
fn every_dependency_is_used() {
    for (table, subdirectories) in [
        ("dependencies", &["src"][..]),
        ("dev-dependencies", &["src", "tests", "../tests", "../bench"]),
    ] {
        for (directory, name) in list_dependencies(table) {
            // The generated gRPC code is what uses these.
            let is_generated =
                directory == "proto" && ["prost", "tonic-prost"].contains(&name.as_str());
            let path = name.replace('-', "_") + "::";
            let is_named = subdirectories
                .iter()
                .flat_map(|subdirectory| {
                    read_sources(&repository().join(&directory).join(subdirectory))
                })
                .any(|(_, text)| text.contains(&path));
            assert!(is_named || is_generated, "{directory} has no use for {name}");
        }
    }
}

#[test]
fn no_files_of_a_crate_form_an_import_cycle() {
    let mut cycles = Vec::new();
    for directory in list_crate_directories() {
        let sources = read_sources(&repository().join(&directory).join("src"));
        assert!(!sources.is_empty(), "{directory} has no source files");
        cycles
            .extend(find_cycles(&sources).iter().map(|cycle| format!("{directory}/src: {cycle}")));
    }
    assert!(cycles.is_empty(), "import cycles:\n{}", cycles.join("\n"));
}

#[test]
fn a_cycle_is_found_through_each_form_of_import() {
    let find_cycles_with = |source: &str| {
        let sources = [
            ("lib.rs", "mod first; mod nested; pub use first::First; pub use nested::Second;"),
            ("first.rs", "use anyhow::anyhow; use crate::Second; pub struct First(Second);"),
            ("nested/mod.rs", "mod second; pub use self::second::Second;"),
            ("nested/second.rs", source),
        ];
        find_cycles(&sources.map(|(path, text)| (path.into(), text.to_owned())))
    };
    for source in [
        "use crate::first::First;",
        "use crate::{First as Other};",
        "use super::super::first::*;",
        "use crate::first::{self}; fn run(_: first::First) {}",
        "fn run() { crate::First::new(); }",
        "fn run() { dbg!([crate::first::First]); }",
        "mod inner { use super::super::super::First; }",
    ] {
        assert_eq!(
            find_cycles_with(source),
            ["first.rs -> nested/second.rs -> first.rs"],
            "{source}"
        );
    }
    for source in [
        "pub use crate::First;",
        "#[cfg(test)] mod tests { use crate::First; }",
        "/// [`crate::First`]\nconst NAME: &str = \"crate::First\";",
        "use other_crate::first::First;",
    ] {
        assert!(find_cycles_with(source).is_empty(), "{source}");
    }
}
