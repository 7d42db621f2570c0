//! Discovery ranks every source word against the whole target list: `search`, `language_test`,
//! `candidates`, `review`, and `assessment`, which joins `tally`, `sample`, `validate` and `probability`.

pub mod assessment;
pub mod candidates;
pub mod findings;
pub mod language_test;
pub mod language_verdict;
pub mod probability;
pub mod review;
pub mod sample;
pub mod search;
pub mod spelling;
pub mod tally;
pub mod validate;
