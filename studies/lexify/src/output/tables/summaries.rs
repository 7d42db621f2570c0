//! The tables with a few rows for each language.

use lacuna_formats::table::Table;
use lacuna_study::{Result, Tables};

use crate::align::score::Accuracy;
use crate::align::task::Scores;
use crate::output::findings::{Findings, Induced};
use crate::settings::FoldBy;
use crate::spec::{Counts, Language, LeftOut};

pub fn write_summary_tables(findings: &Findings, tables: &mut Tables) -> Result<()> {
    write_corpora(findings, tables)?;
    write_scores(findings, tables)?;
    if !findings.spec.settings.induce.classifiers.is_empty() {
        write_induction(findings, tables)?;
    }
    if !findings.domains.is_empty() {
        write_domain_rates(findings, tables)?;
    }
    Ok(())
}

fn write_corpora(findings: &Findings, tables: &mut Tables) -> Result<()> {
    let table = Table::<&Counts>::default()
        .column("language", |row| &row.language)
        .column("utterances", |row| row.utterances)
        .column("words", |row| row.words)
        .column("glossed", |row| row.glossed)
        .column("skipped", |row| row.skipped)
        .column("glottocode", |row| row.about.glottocode.as_ref())
        .column("family", |row| row.about.family.as_ref())
        .column("area", |row| row.about.area.as_ref())
        .column("citation", |row| row.about.citation.as_ref());
    tables.add("corpora", table, &findings.spec.counts)?;
    let table = Table::<&LeftOut>::default()
        .column("language", |row| &row.language)
        .column("step", |row| &row.step)
        .column("reason", |row| &row.reason);
    tables.add("left_out", table, &findings.left_out)
}

fn write_scores(findings: &Findings, tables: &mut Tables) -> Result<()> {
    type Row<'a, T> = (&'a str, &'a Accuracy, T);
    fn with_accuracy<'a, T: Copy>(table: Table<'a, Row<'a, T>>) -> Table<'a, Row<'a, T>> {
        table
            .column("tokens", |(_, row, _)| row.tokens)
            .column("accuracy", |(_, row, _)| row.by_token.value)
            .column("accuracy_by_seed", |(_, row, _)| row.by_seed)
            .column("random", |(_, row, _)| row.random)
            .column("precision", |(_, row, _)| row.precision)
            .column("coverage", |(_, row, _)| row.coverage)
    }
    fn with_interval<'a, T: Copy>(table: Table<'a, Row<'a, T>>) -> Table<'a, Row<'a, T>> {
        table
            .column("accuracy_low", |(_, row, _)| row.by_token.low)
            .column("accuracy_high", |(_, row, _)| row.by_token.high)
    }

    let table = with_accuracy(
        Table::<Row<&Scores>>::default().column("language", |(language, ..)| language),
    )
    .column("lemma_h_unmerged", |(.., scores)| scores.unmerged.lemma_given_gloss)
    .column("lemma_h", |(.., scores)| scores.merged.lemma_given_gloss)
    .column("gloss_h_unmerged", |(.., scores)| scores.unmerged.gloss_given_lemma)
    .column("gloss_h", |(.., scores)| scores.merged.gloss_given_lemma);
    tables.add(
        "alignment_scores",
        with_interval(table),
        findings.list_scored().map(|(language, scores)| (language, &scores.accuracy, scores)),
    )?;

    if findings.spec.languages.iter().any(|language| !language.outside.is_empty()) {
        let table = Table::<Row<&String>>::default()
            .column("language", |(language, ..)| language)
            .column("aligner", |(.., aligner)| aligner);
        let rows = findings.list_scored().flat_map(|(language, scores)| {
            scores.outside.iter().map(move |(aligner, accuracy)| (language, accuracy, aligner))
        });
        tables.add("outside_scores", with_interval(with_accuracy(table)), rows)?;
    }
    Ok(())
}

fn write_induction(findings: &Findings, tables: &mut Tables) -> Result<()> {
    let table = Table::<&Induced>::default()
        .column("language", |row| row.language)
        .column("classifier", |row| &row.classifier)
        .column("tokens", |row| row.induction.tokens.count)
        .column("accuracy", |row| row.accuracy.value)
        .column("error_reduction", |row| row.error_reduction)
        .column("accuracy_low", |row| row.accuracy.low)
        .column("accuracy_high", |row| row.accuracy.high)
        .column("lemmas", |row| row.induction.lemma_count)
        .column("folds", |row| row.induction.folds.sizes.len())
        .column("fold_by", |row| {
            if row.induction.folds.fold_by == FoldBy::Text { "text" } else { "token" }
        });
    tables.add("induction", table, &findings.induction)
}

fn write_domain_rates(findings: &Findings, tables: &mut Tables) -> Result<()> {
    let table = Table::<(&String, &Language, usize)>::default()
        .column("domain", |(domain, ..)| domain)
        .column("language", |(_, language, _)| &language.name)
        .column("tokens", |(.., token_count)| token_count)
        .column("words", |(_, language, _)| language.word_count)
        .column("per_10000_words", |(_, language, token_count)| {
            1e4 * token_count as f64 / language.word_count as f64
        });
    let rows = findings.domains.iter().flat_map(|domain| {
        let languages = findings.spec.languages.iter().zip(&domain.selections);
        languages
            .map(|(language, selection)| (&domain.domain.name, language, selection.tokens.count))
    });
    tables.add("domain_rates", table, rows)
}
