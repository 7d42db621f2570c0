//! What a finished job leaves in the store for its user.

use lacuna_formats::table::{Table, TableWriter};
use lacuna_store::{FileWriter, Key, Store, StoredFile};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::Result;

#[derive(Serialize, Deserialize)]
pub struct Results {
    /// Each with its path within the results folder.
    pub files: Vec<(String, StoredFile)>,
    /// A few lines for the terminal.
    pub summary: String,
    /// The artifacts that it was made from, which are kept as long as it is.
    pub(crate) sources: Vec<Key>,
}

impl Results {
    pub(crate) fn is_readable(&self, store: &Store) -> Result<bool> {
        Ok(store
            .find_unreadable(self.files.iter().flat_map(|(_, file)| file.parts()).copied())?
            .is_empty())
    }
}

/// Streams tables into the store.
pub struct Tables<'a> {
    store: &'a Store,
    files: Vec<(String, StoredFile)>,
}

impl<'a> Tables<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store, files: Vec::new() }
    }

    pub fn add<R: Copy>(
        &mut self,
        name: &str,
        table: Table<R>,
        rows: impl IntoIterator<Item = R>,
    ) -> Result<()> {
        let mut writer = self.begin(&table)?;
        writer.write(&table, rows)?;
        self.end(name, writer)
    }

    /// For a table whose rows are never all at hand together.
    pub fn begin<R: Copy>(&self, table: &Table<R>) -> Result<TableWriter<FileWriter, FileWriter>> {
        Ok(table.writer(FileWriter::new(self.store), FileWriter::new(self.store))?)
    }

    pub fn end(&mut self, name: &str, writer: TableWriter<FileWriter, FileWriter>) -> Result<()> {
        let (csv, parquet) = writer.finish()?;
        self.files.push((format!("{name}.csv"), csv.finish()?));
        self.files.push((format!("{name}.parquet"), parquet.finish()?));
        Ok(())
    }

    /// Files that are no tables, each with its path within the results folder.
    pub fn add_files(&mut self, files: Vec<(String, impl AsRef<[u8]> + Sync)>) -> Result<()> {
        let store = |(path, content): &(String, _)| {
            Ok((path.clone(), StoredFile::write(AsRef::as_ref(content), self.store)?))
        };
        self.files.extend(files.par_iter().map(store).collect::<Result<Vec<_>>>()?);
        Ok(())
    }

    pub fn finish(self, summary: String) -> Results {
        Results { files: self.files, summary, sources: Vec::new() }
    }
}
