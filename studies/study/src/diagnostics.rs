//! Gathering what is wrong with a sweep, so that the user hears it all at once.

use lacuna_formats::sweep::SweepFile;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};

#[derive(Default)]
pub struct Diagnostics(Vec<Error>);

impl Diagnostics {
    /// Parses a sweep past its unknown keys. Gives the file as it then reads.
    pub fn parse<T: DeserializeOwned>(file: &SweepFile) -> Result<(SweepFile, T, Self)> {
        let mut slips = Vec::new();
        let parsed = file.parse_with_recovery(&mut slips);
        let mut diagnostics = Self(slips.into_iter().map(Error::from).collect());
        match diagnostics.add_error(parsed) {
            Some((file, sweep)) => Ok((file, sweep, diagnostics)),
            None => Err(Error::Several(diagnostics.0)),
        }
    }

    pub fn add_error<T>(&mut self, result: Result<T, impl Into<Error>>) -> Option<T> {
        result.map_err(|error| self.0.push(error.into())).ok()
    }

    /// Notes every error, where collecting would stop at the first.
    pub fn add_errors<T, E: Into<Error>>(
        &mut self,
        results: impl IntoIterator<Item = Result<T, E>>,
    ) -> Option<Vec<T>> {
        results
            .into_iter()
            .map(|result| self.add_error(result))
            .collect::<Vec<_>>()
            .into_iter()
            .collect()
    }

    /// Gives what was built from the parts, if nothing was wrong with any.
    pub fn or_fail<T>(self, built: Option<T>) -> Result<T> {
        built.filter(|_| self.0.is_empty()).ok_or(Error::Several(self.0))
    }
}
