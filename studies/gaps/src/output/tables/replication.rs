use itertools::Itertools;
use lacuna_formats::table::Table;
use lacuna_study::{Result, Tables};

use crate::output::findings::Findings;
use crate::replication::classify::{Classifier, FLAG_THRESHOLD, list_thresholds};
use crate::replication::score::ScoredSpace;
use crate::replication::summarise::{
    Configuration, Replication, compute_agreement, compute_fraction_over_chance,
};
use crate::statistic::Reason;

/// A row that belongs to a direction.
type Directed<'a, T> = (&'a Replication<'a>, T);

pub fn write(findings: &Findings, tables: &mut Tables) -> Result<()> {
    [write_spaces, write_classifiers, write_gappiness, write_summaries]
        .into_iter()
        .try_for_each(|write| write(findings, tables))
}

fn create_directed_table<'a, T>() -> Table<'a, Directed<'a, T>>
where
    T: Copy,
{
    Table::<Directed<T>>::default()
        .column("source", |(direction, _)| &direction.source.code)
        .column("target", |(direction, _)| &direction.target.code)
}

fn list_directed_rows<'a, I: IntoIterator>(
    findings: &'a Findings,
    rows: impl Fn(&'a Replication) -> I,
) -> impl Iterator<Item = Directed<'a, I::Item>> {
    findings
        .list_replications()
        .flat_map(move |direction| rows(direction).into_iter().map(move |row| (direction, row)))
}

fn write_spaces(findings: &Findings, tables: &mut Tables) -> Result<()> {
    let table = create_directed_table::<(&Configuration, usize, &ScoredSpace)>()
        .column("embedding", |(_, (configuration, ..))| &configuration.embedding)
        .column("transform", |(_, (configuration, ..))| configuration.transform.name())
        .column("seed", |(_, (_, seed, _))| seed)
        .column("auc", |(_, (.., space))| space.auc)
        .column("p1_train_csls", |(_, (.., space))| space.csls.train)
        .column("p1_test_csls", |(_, (.., space))| space.csls.test)
        .column("p1_train_cosine", |(_, (.., space))| space.cosine.train)
        .column("p1_test_cosine", |(_, (.., space))| space.cosine.test)
        .column("pca", |(_, (configuration, ..))| configuration.transform.pca)
        .column("axes", |(_, (.., space))| space.axes);
    let rows = list_directed_rows(findings, |direction| {
        let embeddings = direction.configurations.chunk_by(|a, b| a.embedding == b.embedding);
        let rows = embeddings.flat_map(|transforms| {
            (0..findings.spec.settings.seeds as usize).cartesian_product(transforms)
        });
        rows.map(|(seed, configuration)| (configuration, seed, &configuration.spaces[seed]))
    });
    tables.add("spaces", table, rows)
}

fn write_classifiers(findings: &Findings, tables: &mut Tables) -> Result<()> {
    let table = || {
        create_directed_table::<&Classifier>()
            .column("predictors", |(_, row)| row.predictors.name())
            .column("c", |(_, row)| row.strength)
            .column("auc", |(_, row)| row.auc.get_value())
            .column("retrieved", |(_, row)| row.count_retrieved(FLAG_THRESHOLD))
            .column("gaps", |(_, row)| row.gaps.len())
            .column("flagged", |(_, row)| row.count_flagged(FLAG_THRESHOLD))
            .column("auc_low", |(_, row)| row.auc.get_low())
            .column("auc_high", |(_, row)| row.auc.get_high())
            .column("pca_unaligned", |(_, row)| row.predictors.unaligned)
            .column("pca_aligned", |(_, row)| row.predictors.aligned)
            .column("auc_note", |(_, row)| row.auc.describe_omission("AUC"))
    };
    let rows = list_directed_rows(findings, |direction| {
        direction.classification.iter().flat_map(|all| &all.classifiers)
    });
    tables.add("classifiers", table(), rows)?;
    if findings.spec.settings.pca.len() > 1 {
        let rows = list_directed_rows(findings, |direction| {
            direction.classification.iter().flat_map(|all| &all.pca_sweep)
        });
        tables.add("pca_sweep", table(), rows)?;
    }

    let table = create_directed_table::<(&Classifier, f64)>()
        .column("predictors", |(_, (row, _))| row.predictors.name())
        .column("threshold", |(_, (_, threshold))| threshold)
        .column("precision", |(_, (row, threshold))| row.compute_precision(threshold))
        .column("recall", |(_, (row, threshold))| row.compute_recall(threshold))
        .column("retrieved", |(_, (row, threshold))| row.count_retrieved(threshold))
        .column("flagged", |(_, (row, threshold))| row.count_flagged(threshold));
    tables.add(
        "thresholds",
        table,
        list_directed_rows(findings, |direction| {
            direction.list_headlines().cartesian_product(list_thresholds())
        }),
    )
}

fn write_gappiness(findings: &Findings, tables: &mut Tables) -> Result<()> {
    let table = create_directed_table::<(&usize, Result<f64, Reason>)>()
        .column("word", |(direction, (&word, _))| {
            &direction.source.words[direction.words.sources[word]]
        })
        .column("gap", |(direction, (&word, _))| usize::from(direction.words.is_gap(word)))
        .column("probability", |(_, (_, probability))| probability.ok())
        .column("probability_note", |(_, (_, probability))| {
            probability.err().map(|it| it.to_string())
        });
    let rows = list_directed_rows(findings, |direction| {
        let headline = direction.classification.iter().zip(direction.list_headlines());
        headline.flat_map(|(all, headline)| {
            let check = headline.check_probabilities();
            let probabilities = (headline.others.iter().chain(&headline.gaps))
                .map(move |probability| check.and(probability.ok_or(Reason::NoPredictor)));
            all.words.iter().zip(probabilities)
        })
    });
    tables.add("gappiness", table, rows)
}

fn write_summaries(findings: &Findings, tables: &mut Tables) -> Result<()> {
    let table = create_directed_table::<&Configuration>()
        .column("embedding", |(_, row)| &row.embedding)
        .column("transform", |(_, row)| row.transform.name())
        .column("pca", |(_, row)| row.transform.pca)
        .column("median_auc", |(_, row)| row.compute_median(|space| space.auc))
        .column("share_over_chance", |(_, row)| compute_fraction_over_chance(&row.spaces))
        .column("median_p1_test_csls", |(_, row)| row.compute_median(|space| space.csls.test))
        .column("median_p1_test_cosine", |(_, row)| row.compute_median(|space| space.cosine.test));
    tables.add(
        "configurations",
        table,
        list_directed_rows(findings, |direction| &direction.configurations),
    )?;

    let table = create_directed_table::<Option<f64>>()
        .column("words", |(direction, _)| direction.words.gold.len())
        .column("gaps", |(direction, _)| direction.words.count_gaps())
        .column("targets", |(direction, _)| direction.words.targets.len())
        .column("spaces", |(direction, _)| direction.list_spaces().count())
        .column("share_over_chance", |(direction, _)| {
            compute_fraction_over_chance(direction.list_spaces())
        })
        .column("median_auc", |(direction, _)| direction.compute_median_auc())
        .column("spearman", |(_, rho)| rho);
    let rows = findings.pairs.iter().flat_map(|pair| {
        pair.replications.iter().map(|it| (it, compute_agreement(&pair.replications)))
    });
    tables.add("directions", table, rows)
}
