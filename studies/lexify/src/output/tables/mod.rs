//! The study's tables. Their names and leading columns are a contract.

mod corpora;
mod domains;
mod summaries;

pub use corpora::write_corpus_tables;
pub use domains::write_domain_tables;
pub use summaries::write_summary_tables;
