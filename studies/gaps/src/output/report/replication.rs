use itertools::Itertools;
use lacuna_learn::ranks::spread;
use lacuna_report::charts::{HeatMap, Histogram, Intervals, Lines, Mark, Series};
use lacuna_report::{Answer, Column, Listing, Part, Section, counted};

use super::wording::{BOX_PLOT_CAPTION, describe_auc};
use crate::replication::classify::{
    Classification, Classifier, FLAG_THRESHOLD, HEADLINE_STRENGTH, list_thresholds,
};
use crate::replication::score::ScoredSpace;
use crate::replication::summarise::{Replication, compute_fraction_over_chance};
use crate::replication::transform::Transform;
use crate::settings::Settings;

const REPLICATION: Part = Part { name: "Replication", stands_apart: true };
const CAUTION: &str = "Replication searches only the known translations of its words, which makes the task easier. Do not quote its figures for the ranking of candidates.";

fn format_title(replication: &Replication) -> String {
    format!("{} → {}", replication.source.code, replication.target.code)
}

pub fn build_answer(replication: &Replication) -> Answer {
    let mut text = format!(
        "Under the paper's protocol, {:.0}% of {} spaces have an AUC above 0.5, on {} known gaps.",
        100.0 * compute_fraction_over_chance(replication.list_spaces()),
        counted(replication.list_spaces().count()),
        replication.words.count_gaps()
    );
    if let Some(headline) = replication.list_headlines().next() {
        if let Some(auc) = describe_auc(headline.auc) {
            text += &format!(" The classifier ranks a gap above another word {auc}.");
        }
        text += &format!(" At probability {FLAG_THRESHOLD}: {}.", headline.describe_retrieval());
    }
    let text = [text].into_iter().chain(replication.describe_omissions()).join(" ");
    Answer {
        part: REPLICATION,
        title: format_title(replication),
        paragraphs: vec![text, CAUTION.to_owned()],
    }
}

pub fn build_section(replication: &Replication, settings: &Settings) -> Section {
    let mut section = Section::new(REPLICATION, format_title(replication));
    section.text(CAUTION);
    add_space_figures(replication, settings, &mut section);
    add_pca_figures(replication, &settings.pca, &mut section);
    if let Some((all, headline)) =
        replication.classification.as_ref().zip(replication.list_headlines().next())
    {
        if headline.check_probabilities().is_ok() {
            add_probability_figures(headline, &mut section);
        }
        add_classifier_listing(all, headline, &mut section);
    }
    section
}

fn list_spaces<'a>(
    replication: &'a Replication,
    transform: Transform,
) -> impl Iterator<Item = &'a ScoredSpace> {
    replication.list_configurations(transform).flat_map(|configuration| &configuration.spaces)
}

fn add_space_figures(replication: &Replication, settings: &Settings, section: &mut Section) {
    let transforms = Transform::all(&settings.pca[settings.pca.len() - 1..]);
    let pca_size = format!("PCA has at most {} axes.", settings.pca[settings.pca.len() - 1]);
    let names = transforms.iter().map(|transform| transform.name().to_owned()).collect_vec();
    let embeddings =
        replication.list_configurations(transforms[0]).map(|it| it.embedding.clone()).collect_vec();

    let aucs = |&transform: &Transform| {
        let boxes = replication
            .list_configurations(transform)
            .map(|it| spread(it.spaces.iter().map(|space| space.auc)).map(Mark::spread));
        Series::new(transform.name(), boxes)
    };
    section.figure(
        "auc",
        format!("AUC over {} random splits, by embedding and transform. {pca_size} {BOX_PLOT_CAPTION} The dashed line is chance.", settings.seeds),
        &Intervals { rows: embeddings.clone(), series: transforms.iter().map(aucs).collect(), axis: "AUC", reference: Some(0.5) },
    );

    let shown = replication.configurations.iter().filter(|it| transforms.contains(&it.transform));
    let values = shown.map(|it| Some(it.compute_median(|space| space.auc))).collect();
    section.figure(
        "median auc",
        format!("Median AUC by embedding and transform. {pca_size} Blue is above chance, and orange below."),
        &HeatMap {
            rows: embeddings,
            columns: names.clone(),
            values,
            across: "Median AUC, by transform",
            down: "",
        },
    );

    let precision = |name, figure: fn(&ScoredSpace) -> f64| {
        let boxes = transforms
            .iter()
            .map(|&it| spread(list_spaces(replication, it).map(figure)).map(Mark::spread));
        Series::new(name, boxes)
    };
    let series = vec![
        precision("Test, CSLS", |space| space.csls.test),
        precision("Test, cosine", |space| space.cosine.test),
        precision("Training, CSLS", |space| space.csls.train),
        precision("Training, cosine", |space| space.cosine.train),
    ];
    section.figure(
        "precision at 1",
        format!("The share of words whose nearest target is their translation, over the kept embeddings and all splits. {pca_size} {BOX_PLOT_CAPTION}"),
        &Intervals { rows: names, series, axis: "Precision at 1", reference: None },
    );
}

fn add_pca_figures(replication: &Replication, sizes: &[usize], section: &mut Section) {
    let names = || sizes.iter().map(usize::to_string);
    let series = |name, aligned| {
        let boxes = sizes.iter().copied().map(Some).chain([None]).map(|pca| {
            spread(list_spaces(replication, Transform { aligned, pca }).map(|space| space.auc))
                .map(Mark::spread)
        });
        Series::new(name, boxes)
    };
    section.figure(
        "pca sweep",
        format!(
            "AUC by the number of principal axes asked for, over the kept embeddings and all splits. {BOX_PLOT_CAPTION} The sizes are those of pca in the sweep file."),
        &Intervals {
            rows: names().map(|size| size + " axes").chain(["no PCA".to_owned()]).collect(),
            series: vec![series("unaligned", false), series("procrustes", true)],
            axis: "AUC",
            reference: Some(0.5),
        },
    );
    if let Some(all) = replication.classification.as_ref().filter(|_| sizes.len() > 1) {
        section.figure(
            "pca sweep classifiers",
            format!("The classifier's AUC at C = {HEADLINE_STRENGTH} for each mix of PCA sizes. A cell is empty where pca_sweep.csv gives a reason for no AUC. Picking the best cell afterwards overstates it."),
            &HeatMap {
                rows: names().collect(),
                columns: ["none".to_owned()].into_iter().chain(names()).collect(),
                values: all.pca_sweep.iter().map(|classifier| classifier.auc.get_value()).collect(),
                across: "Axes of the aligned predictors",
                down: "Axes of the unaligned predictors",
            },
        );
    }
}

fn add_probability_figures(headline: &Classifier, section: &mut Section) {
    let group = |name, probabilities: &[Option<f64>]| {
        let probabilities = probabilities.iter().flatten().copied().collect_vec();
        Series::new(format!("{name} ({})", probabilities.len()), probabilities)
    };
    section.figure(
        "probabilities",
        format!("The classifier's probabilities, from the unaligned predictors at C = {HEADLINE_STRENGTH}, by a fit that left the word out. The fit weighs the two classes equally, so they are not calibrated to the rate of gaps. At {FLAG_THRESHOLD}: {}.", headline.describe_retrieval()),
        &Histogram { series: vec![group("Not gaps", &headline.others), group("Gaps", &headline.gaps)], limits: [0.0, 1.0], axis: "Probability" },
    );
    section.figure(
        "thresholds",
        "Precision and recall of the same classifier, by the probability at which a word is flagged. Precision ends where none is flagged.",
        &Lines {
            // Every other step is labelled, which leaves the labels room.
            steps: list_thresholds().enumerate().map(|(step, threshold)| if step % 2 == 1 { format!("{threshold:.1}") } else { String::new() }).collect(),
            series: vec![
                Series::new("Precision", list_thresholds().map(|threshold| headline.compute_precision(threshold))),
                Series::new("Recall", list_thresholds().map(|threshold| Some(headline.compute_recall(threshold)))),
            ],
            across: "Threshold",
            up: "Precision and recall",
        },
    );
}

fn add_classifier_listing(all: &Classification, headline: &Classifier, section: &mut Section) {
    let row = |it: &Classifier| {
        vec![
            it.predictors.name().into(),
            it.strength.into(),
            it.auc.get_value().into(),
            it.auc.get_estimate().map(|auc| format!("{:.2} to {:.2}", auc.low, auc.high)).into(),
            it.count_retrieved(FLAG_THRESHOLD).into(),
            it.count_flagged(FLAG_THRESHOLD).into(),
            it.auc.describe_omission("AUC").into(),
        ]
    };
    let columns = vec![
        Column::text("Predictors"),
        Column::number("C", 2),
        Column::number("AUC", 2),
        Column::text("95% interval"),
        Column::number("Gaps found", 0),
        Column::number("Words flagged", 0),
        Column::text("Note"),
    ];
    section.listing(
        format!("The classifiers over C, on {} gaps. The headline, unaligned at C = {HEADLINE_STRENGTH}, was fixed beforehand. Quoting the best row overstates the AUC.", headline.gaps.len()),
        &Listing { columns, rows: all.classifiers.iter().map(row).collect(), picker: None },
    );
}
