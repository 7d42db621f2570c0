//! The tables, the report and the summary. Corpora and predictions are streamed, so memory does not
//! grow with their number.

pub mod findings;
mod lexicon;
mod map_sample;
mod report;
mod summary;
mod tables;
mod typical;

use lacuna_store::Store;
use lacuna_study::{Progress, Result, Results, Tables};

use self::findings::{Findings, StageOutputs};
use crate::spec::Spec;

pub fn write_results(
    spec: &Spec,
    outputs: StageOutputs,
    store: &Store,
    progress: Progress,
) -> Result<Results> {
    let mut files = Tables::new(store);
    let (languages, lexicon) =
        tables::write_corpus_tables(spec, &outputs.corpora, &mut files, store)?;
    let findings = Findings::new(spec, languages, outputs);
    let map_samples = tables::write_domain_tables(&findings, &mut files, store, progress)?;
    let (report, written) = rayon::join(
        || report::write(&findings, lexicon, &map_samples).files(),
        || tables::write_summary_tables(&findings, &mut files),
    );
    written?;
    files.add_files(report)?;
    Ok(files.finish(summary::describe(&findings)))
}
