//! Files of any size, kept in parts so that neither the writer nor the reader holds one whole.

use std::io::{self, Write};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::key::Key;
use crate::store::Store;

/// Small enough to pass within a remote store's timeout on a slow line.
const PART_BYTES: usize = 8 << 20;

/// At most 64 MiB. Most files are far smaller than one part.
const READ_AHEAD_PARTS: usize = 8;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredFile {
    parts: Vec<Key>,
}

impl StoredFile {
    pub fn write(content: &[u8], store: &Store) -> Result<Self> {
        let parts =
            content.chunks(PART_BYTES).map(|part| store.add_bytes(Bytes::copy_from_slice(part)));
        Ok(Self { parts: parts.collect::<Result<_>>()? })
    }

    /// The file's content, a part at a time.
    pub fn read<'a>(&'a self, store: &'a Store) -> impl Iterator<Item = Result<Bytes>> + 'a {
        Self::read_many([self], store)
    }

    /// The parts of all the `files`, in order.
    pub fn read_many<'a>(
        files: impl IntoIterator<Item = &'a Self>,
        store: &Store,
    ) -> impl Iterator<Item = Result<Bytes>> {
        store
            .stream_bytes(files.into_iter().flat_map(|file| &file.parts).copied(), READ_AHEAD_PARTS)
    }

    pub fn parts(&self) -> &[Key] {
        &self.parts
    }
}

pub struct FileWriter {
    store: Store,
    pending: Vec<u8>,
    parts: Vec<Key>,
}

impl FileWriter {
    pub fn new(store: &Store) -> Self {
        Self { store: store.clone(), pending: Vec::new(), parts: Vec::new() }
    }

    pub fn finish(mut self) -> Result<StoredFile> {
        self.store_part()?;
        Ok(StoredFile { parts: self.parts })
    }

    fn store_part(&mut self) -> Result<()> {
        self.parts.push(self.store.add_bytes(std::mem::take(&mut self.pending).into())?);
        Ok(())
    }
}

impl Write for FileWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.pending.len() == PART_BYTES {
            self.store_part().map_err(io::Error::other)?;
        }
        let taken = bytes.len().min(PART_BYTES - self.pending.len());
        self.pending.extend_from_slice(&bytes[..taken]);
        Ok(taken)
    }

    /// Does nothing, so that the parts follow from the content alone.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_of_several_parts_comes_back_whole() {
        let store = Store::in_memory();
        let content: Vec<u8> = (0..PART_BYTES * 2 + 5).map(|at| (at % 251) as u8).collect();
        let mut writer = FileWriter::new(&store);
        writer.write_all(&content).unwrap();
        let file = writer.finish().unwrap();
        assert_eq!(file.parts().len(), 3);
        assert!(file.read(&store).flat_map(Result::unwrap).eq(content));
    }
}
