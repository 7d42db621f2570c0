//! Errors for the binary files that users give where text is expected.

use std::path::Path;

use crate::{Result, SourceLocation};

const UNPACK: &str = "Unpack it, and name the unpacked file.";
const EXPORT_VECTORS: &str = "Give the vectors as word2vec text, such as the .vec file that fastText publishes beside a .bin.";

/// Each format's signature, its description, and a hint.
const FORMATS: [(&[u8], &str, &str); 9] = [
    (
        b"\x1F\x8B",
        "compressed with gzip",
        "Unpack it, as with `gunzip`, and name the unpacked file.",
    ),
    (b"BZh91AY&SY", "compressed with bzip2", UNPACK),
    (b"\xFD7zXZ\0", "compressed with xz", UNPACK),
    (b"\x28\xB5\x2F\xFD", "compressed with Zstandard", UNPACK),
    (
        b"PK\x03\x04",
        "a zip archive, or an office document",
        "Unpack an archive. Save a spreadsheet as CSV UTF-8, or as a workbook whose name ends in .xlsx.",
    ),
    (
        b"\xD0\xCF\x11\xE0",
        "in an older Microsoft Office format, such as .xls",
        "Save it again as .xlsx or as CSV UTF-8.",
    ),
    (
        b"PAR1\x15",
        "Parquet",
        "Give vectors a name that ends in .parquet, and any other table as CSV.",
    ),
    (b"\xBA\x16\x4F\x2F", "a binary fastText model", EXPORT_VECTORS),
    (b"\x93NUMPY", "a NumPy array, which has no words", EXPORT_VECTORS),
];

/// `prefix` is the start of the file at `path`.
pub(crate) fn reject_binary_format(path: &Path, prefix: &[u8]) -> Result<()> {
    match FORMATS.into_iter().find(|(signature, ..)| prefix.starts_with(signature)) {
        Some((_, format, hint)) => {
            Err(SourceLocation::file(path).error(format!("the file is {format}"), hint))
        }
        None => Ok(()),
    }
}
