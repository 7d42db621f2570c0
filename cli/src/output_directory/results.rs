//! Publishing a finished job's files with its `run.json`.

use std::cell::RefCell;
use std::io::Write;
use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use lacuna_formats::outputs::RUN_RECORD_NAME;
use lacuna_store::{Store, StoredFile};
use lacuna_study::{Results, Study};
use serde_json::{Value, json};

use super::directory::{OutputDirectory, OutputFile};
use super::plan::{KeepReason, KeptFile};

const REPORT_NAME: &str = "report.html";

pub struct PublishedResults {
    /// The job's summary, and a note for each file that was kept.
    pub summary: String,
    /// Where the tables and the report are.
    pub location: String,
}

/// Globs for the files that a job of `study` may write, and that therefore cannot be its inputs.
pub fn get_output_patterns(study: &dyn Study) -> Vec<String> {
    let expand = |name: &&str| match name.contains('.') {
        true => vec![name.to_string()],
        false => vec![format!("{name}.csv"), format!("{name}.parquet")],
    };
    let common_names = [REPORT_NAME, RUN_RECORD_NAME, "figures/*.svg"];
    study.get_output_names().iter().chain(&common_names).flat_map(expand).collect()
}

/// `record` is the job's `run.json`, which gets the hash of each output.
pub fn publish_results(
    directory: &OutputDirectory,
    results: &Results,
    record: &str,
    store: &Store,
) -> Result<PublishedResults> {
    let mut record: Value = serde_json::from_str(record)?;
    // The files are written in order, so one stream reads ahead across all of them.
    let parts =
        RefCell::new(StoredFile::read_many(results.files.iter().map(|(_, file)| file), store));
    let mut files = Vec::new();
    for (name, file) in &results.files {
        files.push(OutputFile::new(name, |writer| {
            parts
                .borrow_mut()
                .by_ref()
                .take(file.parts().len())
                .try_for_each(|part| Ok(writer.write_all(&part?)?))
        }));
    }
    files.push(OutputFile {
        name: RUN_RECORD_NAME.to_owned(),
        write_content: Box::new(|writer, outputs| {
            record["outputs"] = outputs.iter().map(|(name, hash)| (name, json!(hash))).collect();
            Ok(writeln!(writer, "{record:#}")?)
        }),
    });
    let publication = directory.publish(files)?;

    let root = directory.get_path();
    let kept_files = &publication.kept_files;
    // The workbook that was read holds the verdicts of those that were saved before it.
    let is_superseded = |index: usize| {
        kept_files[index].new_name.is_some()
            && is_workbook(&kept_files[index])
            && kept_files[index + 1..].iter().any(|later| {
                later.new_name == kept_files[index].new_name && later.reason == KeepReason::Input
            })
    };
    let notes = (0..kept_files.len()).filter(|&index| !is_superseded(index)).map(|index| {
        describe_workbook(&kept_files[index], root)
            .unwrap_or_else(|| kept_files[index].describe(root))
    });
    let report_name = publication.names.get(REPORT_NAME).map_or(REPORT_NAME, String::as_str);
    Ok(PublishedResults {
        summary: [results.summary.clone()].into_iter().chain(notes).join("\n\n"),
        location: format!("The tables and {report_name} are in {}", root.display()),
    })
}

fn is_workbook(kept: &KeptFile) -> bool {
    kept.name.ends_with(".xlsx")
}

/// A workbook is meant to be edited and named as an input, so its note gives the next step.
fn describe_workbook(kept: &KeptFile, root: &Path) -> Option<String> {
    let new_name = kept.new_name.as_ref().filter(|_| is_workbook(kept))?;
    match kept.reason {
        KeepReason::Input => Some(format!(
            "{} was read, and is kept as it is. To go on in {new_name}, which has its answers, name that in its place.",
            kept.name
        )),
        KeepReason::Edited => Some(format!(
            "Note: {} has been saved, but the sweep does not name it, so it was not read. It is kept as it is, and the new workbook is {new_name}.",
            std::path::absolute(root.join(&kept.name)).ok()?.display()
        )),
        KeepReason::EarlierInput | KeepReason::Foreign => None,
    }
}
