//! The study's tables. Their names and leading columns are a contract.

mod discovery;
mod replication;

use lacuna_formats::table::Table;
use lacuna_store::Store;
use lacuna_study::{Result, Tables};

use crate::discovery::language_test::Outcome;
use crate::discovery::language_verdict::TestedEmbedding;
use crate::output::findings::{Findings, PairFindings};
use crate::replication::acceptability::is_acceptable;
use crate::replication::select::Selection;

pub fn write<'s>(findings: &Findings, store: &'s Store) -> Result<Tables<'s>> {
    let mut tables = Tables::new(store);
    write_selection(findings, &mut tables)?;
    write_language_tests(findings, &mut tables)?;
    discovery::write(findings, &mut tables)?;
    if findings.list_replications().next().is_some() {
        replication::write(findings, &mut tables)?;
    }
    let table = Table::<(&str, &str, &str)>::default()
        .column("model", |row| row.0)
        .column("language", |row| row.1)
        .column("word", |row| row.2);
    tables.add("unknown_words", table, findings.list_unknown_words())?;
    if !findings.odds.is_empty() {
        write_acceptability(findings, &mut tables)?;
    }
    Ok(tables)
}

fn write_selection(findings: &Findings, tables: &mut Tables) -> Result<()> {
    let table = Table::<(&PairFindings, &Selection)>::default()
        .column("embedding", |(pair, row)| &pair.embeddings[row.embedding].name)
        .column("t", |(_, row)| row.contrast.map(|it| it.means.t))
        .column("d", |(_, row)| row.contrast.map(|it| it.means.d))
        .column("p", |(_, row)| row.contrast.map(|it| it.means.p))
        .column("p_fdr", |(_, row)| row.p_fdr)
        .column("selected", |(_, row)| row.selected)
        .column("mutual_rate", |(_, row)| row.mutual_rate)
        .column("first", |(pair, _)| &pair.lexicon.languages[0].code)
        .column("second", |(pair, _)| &pair.lexicon.languages[1].code);
    tables.add(
        "selection",
        table,
        findings.pairs.iter().flat_map(|pair| pair.selection.iter().map(move |row| (pair, row))),
    )
}

fn write_language_tests(findings: &Findings, tables: &mut Tables) -> Result<()> {
    #[derive(Clone, Copy)]
    struct Row<'a> {
        pair: &'a PairFindings<'a>,
        embedding: &'a TestedEmbedding,
        test: &'static str,
        outcome: Outcome,
        decides: bool,
    }
    let mut rows = Vec::new();
    for pair in &findings.pairs {
        for embedding in &pair.language_tests.0 {
            let result = embedding.result;
            let decides = result.get_decisive_retrieval().is_some();
            let outcome = result.get_overlap_outcome();
            let overlap = Row { pair, embedding, test: "overlap", outcome, decides: !decides };
            rows.extend(result.retrieval.map(|retrieval| Row {
                test: "translations",
                outcome: retrieval.get_outcome(),
                decides,
                ..overlap
            }));
            rows.push(overlap);
        }
    }
    let table = Table::<Row>::default()
        .column("first", |row| &row.pair.lexicon.languages[0].code)
        .column("second", |row| &row.pair.lexicon.languages[1].code)
        .column("embedding", |row| &row.embedding.name)
        .column("test", |row| row.test)
        .column("observed", |row| row.outcome.observed)
        .column("chance", |row| row.outcome.chance)
        .column("required", |row| row.outcome.required)
        .column("p", |row| row.outcome.p)
        .column("passed", |row| row.outcome.is_passed())
        .column("decides", |row| row.decides);
    tables.add("language_test", table, rows)
}

fn write_acceptability(findings: &Findings, tables: &mut Tables) -> Result<()> {
    let table = Table::<(&String, &String, &String, f32)>::default()
        .column("model", |(model, ..)| model)
        .column("language", |(_, language, ..)| language)
        .column("word", |(_, _, word, _)| word)
        .column("log_odds", |(.., odds)| f64::from(odds))
        .column("acceptable", |(.., odds)| is_acceptable(odds));
    let rows =
        findings.spec.judges.models.iter().zip(&findings.odds).flat_map(|((model, _), odds)| {
            findings.pairs[0].lexicon.languages.iter().zip(odds).flat_map(
                move |(language, odds)| {
                    language.words[language.domain_word_count..]
                        .iter()
                        .zip(odds)
                        .map(move |(word, &odds)| (model, &language.code, word, odds))
                },
            )
        });
    tables.add("acceptability", table, rows)
}
