//! The stores that releases wrote, which every later release must open.

use std::fs;

use lacuna_formats::text::to_nfc;
use serde_json::Value;

use crate::cluster::{coordinator, worker};
use crate::harness::{Row, TestEnvironment, files_under, read_table, repository};

/// The columns whose figures 0.2.0 and earlier got wrong for the stored gap study, by table.
const CORRECTED_COLUMNS: [(&str, &[&str]); 6] = [
    // Its four gaps are too few for an interval or a probability.
    ("candidates", &["probability"]),
    ("gappiness", &["probability"]),
    ("discovery", &["auc_low", "auc_high", "precision_low", "precision_high"]),
    ("classifiers", &["auc_low", "auc_high"]),
    // A word is no longer flagged by a fold whose fit has no weight.
    ("classifiers", &["retrieved", "flagged"]),
    ("thresholds", &["precision", "recall", "retrieved", "flagged"]),
];

fn is_corrected(table: &str, column: &str, rebuilt_row: &Row) -> bool {
    let has_no_auc =
        rebuilt_row.get("auc_note").is_some_and(|it| it.starts_with("There is no AUC"));
    // A missing probability has no AUC or precision, nor has a classifier without weights or signal.
    (has_no_auc && ["auc", "precision"].contains(&column))
        || CORRECTED_COLUMNS
            .iter()
            .any(|(name, columns)| *name == table && columns.contains(&column))
}

/// Rounding differs between processors, a later release may add columns, and releases up to 0.2.0
/// wrote fragments and lemmas decomposed.
#[track_caller]
fn assert_same_tables(environment: &TestEnvironment, kept: &str, rebuilt: &str) {
    let tables = files_under(&environment.path(kept))
        .into_iter()
        .filter(|path| path.extension().is_some_and(|extension| extension == "csv"));
    let mut cells = 0;
    for path in tables {
        let (old, new) = (
            read_table(&path),
            read_table(&environment.path(rebuilt).join(path.file_name().unwrap())),
        );
        assert_eq!(old.len(), new.len(), "{}", path.display());
        for (old, new) in old.iter().zip(&new) {
            let table = path.file_stem().unwrap().to_str().unwrap();
            for (column, cell) in old.iter().filter(|(column, _)| !is_corrected(table, column, new))
            {
                let difference = cell
                    .parse::<f64>()
                    .and_then(|old| Ok((old - new[column].parse::<f64>()?).abs()));
                assert!(
                    to_nfc(cell) == new[column] || difference.is_ok_and(|it| it < 1e-4),
                    "{old:?} became {new:?}"
                );
                cells += 1;
            }
        }
    }
    assert!(cells > 1000);
}

#[test]
fn every_releases_store_opens_and_its_tables_are_rebuilt() {
    let stores = files_under(&repository().join("tests/stores"));
    let stores: Vec<_> = stores.iter().filter(|path| path.extension().unwrap() == "gz").collect();
    assert!(
        stores.iter().any(|path| path.ends_with(concat!(env!("CARGO_PKG_VERSION"), ".tar.gz")))
    );
    for archive in stores {
        let environment = TestEnvironment::new();
        let archive = flate2::read::GzDecoder::new(fs::File::open(archive).unwrap());
        tar::Archive::new(archive).unpack(environment.path("")).unwrap();
        let _cluster = [coordinator(&environment, "store", &[]), worker(&environment)];
        for record in files_under(&environment.path("store/jobs")) {
            let record: Value = serde_json::from_slice(&fs::read(record).unwrap()).unwrap();
            let job = record["name"].as_str().unwrap();
            environment.lacuna(&["results", job, "--out", job]);

            let results = record["history"]["state"]["finished"].as_str().unwrap();
            fs::remove_file(
                environment.path("store/artifacts").join(&results[..2]).join(&results[2..]),
            )
            .unwrap();
            environment.lacuna(&["retry", job]);
            environment.lacuna(&["results", job, "--wait", "--out", "rebuilt"]);
            assert_same_tables(&environment, job, "rebuilt");
            assert!(environment.read("rebuilt/report.html").contains("How this was made"));
        }
    }
}
