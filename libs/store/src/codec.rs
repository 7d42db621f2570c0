//! The bytes of a value as the store keeps them.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};
use crate::key::Key;

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_vec(value).expect("stored types have no sequences of unknown length")
}

/// Fails unless `content`, which is the artifact `key`, is exactly one `T`.
pub fn decode<T: DeserializeOwned>(key: Key, content: &[u8]) -> Result<T> {
    postcard::from_bytes_exact(content).map_err(|source| Error::Decode { key, source })
}
