//! What precedes an artifact's content: a magic number, the envelope's version and a BLAKE3 checksum.

use bytes::Bytes;

const MAGIC: &[u8; 4] = b"LCNA";
const VERSION: u32 = 1;
const HEADER_LENGTH: usize = MAGIC.len() + size_of::<u32>() + blake3::OUT_LEN;

pub(crate) fn create_header(content: &[u8]) -> Bytes {
    [MAGIC, &VERSION.to_le_bytes(), blake3::hash(content).as_slice()].concat().into()
}

/// The content, unless it is damaged.
pub(crate) fn open(sealed: Bytes) -> Option<Bytes> {
    let (header, content) = sealed.split_at_checked(HEADER_LENGTH)?;
    (header == create_header(content)).then(|| sealed.slice(HEADER_LENGTH..))
}
