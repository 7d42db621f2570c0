//! The built binary, end to end.
//!
//! The tests in `published` need the reference data and the models that it names. Those in `servers`
//! and `chaos` need what `.ci/with-servers` starts, and some in `report` need Chromium.
//! All these are ignored unless asked for.

mod architecture;
mod browser;
mod bucket_credentials;
mod chaos;
mod cluster;
mod corpus_cases;
mod discovery;
mod gaps;
mod golden;
mod harness;
mod hub;
mod import_graph;
mod isolation;
mod known_languages;
mod lexify;
mod manual;
mod monitoring;
mod output_directory;
mod proxy;
mod published;
mod report;
mod requests;
mod rpc;
mod servers;
mod slurm;
mod statistics;
mod store_cleanup;
mod stores;
mod word_list_cases;
