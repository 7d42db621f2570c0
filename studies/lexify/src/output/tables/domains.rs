//! The tables of the domains' tokens, written a block of tokens at a time.

use itertools::{Itertools, izip};
use lacuna_formats::table::Table;
use lacuna_store::Store;
use lacuna_study::{Progress, Result, Tables};

use crate::indices::LanguageIndex;
use crate::output::findings::{Findings, TokenBlock};
use crate::output::map_sample::{Cell, MapSample};
use crate::predict::impute::Prediction;
use crate::predict::map::Coordinates;
use crate::predict::occurrences::Occurrence;

#[derive(Clone, Copy)]
struct DomainToken<'a> {
    domain: &'a str,
    corpus: &'a str,
    occurrence: &'a Occurrence,
}

type ImputedRow<'a> = (DomainToken<'a>, (&'a str, Option<Cell<'a>>));
type MapRow<'a> = (DomainToken<'a>, Coordinates);

/// Gives the report's sample of each domain that has a map.
pub fn write_domain_tables<'a>(
    findings: &Findings<'a>,
    files: &mut Tables,
    store: &Store,
    progress: Progress,
) -> Result<Vec<Option<MapSample<'a>>>> {
    if findings.domains.is_empty() {
        return Ok(Vec::new());
    }
    let mut imputed_writer = files.begin(&create_imputed_table())?;
    let mut map_writer = files.begin(&create_map_table())?;
    let row_count: usize =
        findings.domains.iter().map(|domain| domain.count_tokens() * domain.learners.len()).sum();
    let mut written_count = 0;
    let mut samples = Vec::new();
    for domain in &findings.domains {
        let names =
            domain.learners.iter().map(|&(language, _)| findings.get_name(language)).collect_vec();
        let lemmas =
            store.get_many(domain.learners.iter().map(|(_, training_set)| training_set.lemmas))?;
        let coordinates =
            store.get_many(domain.map.iter().flat_map(|map| &map.coordinates).copied())?.concat();
        let mut sample = domain.map.as_ref().map(|_| MapSample::new(coordinates.len(), &names));
        let mut first_position = 0;
        for block in &domain.blocks {
            let occurrences = load_occurrences(block, store)?;
            let predictions = store
                .get_many(block.predictions.iter().copied())?
                .into_iter()
                .flatten()
                .collect_vec();
            let get_token = |index: usize| {
                let (language, occurrence) = &occurrences[index];
                DomainToken {
                    domain: &domain.domain.name,
                    corpus: findings.get_name(*language),
                    occurrence,
                }
            };
            let list_cells = |index: usize| {
                let (corpus, occurrence) = &occurrences[index];
                izip!(&domain.learners, &lemmas, &predictions).map(
                    move |((learner, _), lemmas, predictions)| {
                        create_cell(
                            occurrence.lemma.as_deref().filter(|_| learner == corpus),
                            predictions[index],
                            lemmas,
                        )
                    },
                )
            };
            let rows = (0..occurrences.len()).flat_map(|index| {
                std::iter::repeat(get_token(index))
                    .zip(names.iter().copied().zip(list_cells(index)))
            });
            imputed_writer.write(&create_imputed_table(), rows)?;
            if let Some(sample) = &mut sample {
                let coordinates = &coordinates[first_position..][..occurrences.len()];
                map_writer.write(
                    &create_map_table(),
                    (0..occurrences.len()).map(get_token).zip(coordinates.iter().copied()),
                )?;
                for (index, (language, occurrence)) in occurrences.iter().enumerate() {
                    let token = (findings.get_name(*language), occurrence);
                    sample.offer_token(
                        first_position + index,
                        token,
                        coordinates[index],
                        list_cells(index),
                    );
                }
            }
            first_position += occurrences.len();
            written_count += occurrences.len() * names.len();
            progress(written_count as f64 / row_count as f64);
        }
        samples.push(sample);
    }
    files.end("imputed", imputed_writer)?;
    files.end("map", map_writer)?;
    Ok(samples)
}

fn load_occurrences(block: &TokenBlock, store: &Store) -> Result<Vec<(LanguageIndex, Occurrence)>> {
    let parts =
        block.parts.iter().zip(store.get_many(block.parts.iter().map(|part| part.occurrences))?);
    Ok(parts
        .flat_map(|(part, occurrences)| std::iter::repeat(part.language).zip(occurrences))
        .collect())
}

/// What a language said for a token, or else would have.
fn create_cell<'a>(
    observed: Option<&'a str>,
    prediction: Prediction,
    lemmas: &'a [String],
) -> Option<Cell<'a>> {
    match observed {
        Some(lemma) => Some(Cell { lemma, probability: None }),
        None => prediction.map(|(lemma, probability)| Cell {
            lemma: &lemmas[lemma.0],
            probability: Some(probability),
        }),
    }
}

fn create_token_table<'a, T: Copy>() -> Table<'a, (DomainToken<'a>, T)> {
    Table::<(DomainToken, T)>::default()
        .column("domain", |(token, _)| token.domain)
        .column("corpus", |(token, _)| token.corpus)
        .column("utterance", |(token, _)| &token.occurrence.utterance_id)
        .column("seed", |(token, _)| &token.occurrence.seed)
}

fn create_imputed_table<'a>() -> Table<'a, ImputedRow<'a>> {
    create_token_table::<(&str, Option<Cell>)>()
        .column("language", |(_, (language, _))| language)
        .column("lemma", |(_, (_, cell))| cell.map(|cell| cell.lemma))
        .column("probability", |(_, (_, cell))| {
            cell.map(|cell| f64::from(cell.probability.unwrap_or(1.0)))
        })
        .column("observed", |(_, (_, cell))| cell.is_some_and(|cell| cell.probability.is_none()))
}

fn create_map_table<'a>() -> Table<'a, MapRow<'a>> {
    create_token_table::<Coordinates>()
        .column("x", |(_, [x, _])| f64::from(x))
        .column("y", |(_, [_, y])| f64::from(y))
}
