//! A user's file, with what the sweep says about how to read it.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::binary_formats::reject_binary_format;
use crate::{InputError, Result, SourceLocation};

/// The largest file that is read whole. The largest field corpora are a twentieth of it.
pub const MAX_BYTES: u64 = 512 << 20;
/// Room for a whole XML file on one line.
pub const MAX_LINE_BYTES: usize = 64 << 20;

#[derive(Clone, Debug)]
pub struct Source {
    pub path: PathBuf,
    /// Only for a file that is neither UTF-8 nor marked UTF-16.
    pub encoding: Option<Encoding>,
    /// Of a workbook.
    pub sheet: Option<String>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Encoding(&'static encoding_rs::Encoding);

impl FromStr for Encoding {
    type Err = String;

    /// The web's labels, and the numbers of Windows' code pages, which the web mostly lacks.
    fn from_str(label: &str) -> Result<Self, String> {
        let code_page = || {
            codepage::to_encoding_no_replacement(
                label.to_lowercase().strip_prefix("cp")?.parse().ok()?,
            )
        };
        let found =
            encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()).or_else(code_page);
        found.map(Self).ok_or_else(|| {
            format!(
                "there is no encoding `{label}`; some are cp949, windows-1252, shift_jis and gbk"
            )
        })
    }
}

impl TryFrom<String> for Encoding {
    type Error = String;

    fn try_from(label: String) -> Result<Self, String> {
        label.parse()
    }
}

impl From<Encoding> for String {
    fn from(encoding: Encoding) -> Self {
        encoding.0.name().to_lowercase()
    }
}

impl<P: AsRef<Path>> From<P> for Source {
    fn from(path: P) -> Self {
        Self { path: path.as_ref().to_owned(), encoding: None, sheet: None }
    }
}

impl Source {
    pub fn in_encoding(path: PathBuf, encoding: Option<Encoding>) -> Self {
        Self { path, encoding, sheet: None }
    }

    pub fn has_extension(&self, extensions: &[&str]) -> bool {
        self.path
            .extension()
            .is_some_and(|found| extensions.iter().any(|known| found.eq_ignore_ascii_case(known)))
    }

    /// The file's name without its extension.
    pub fn stem(&self) -> String {
        self.path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn bytes(&self) -> Result<Vec<u8>> {
        let unreadable = |cause| InputError::unreadable(&self.path, cause);
        let file = File::open(&self.path).map_err(unreadable)?;
        if file.metadata().map_err(unreadable)?.len() > MAX_BYTES {
            let message = format!("the file is over the limit of {} MiB", MAX_BYTES >> 20);
            return Err(SourceLocation::file(&self.path)
                .error(message, "Check that this is the right file, or split it."));
        }
        let mut bytes = Vec::new();
        file.take(MAX_BYTES).read_to_end(&mut bytes).map_err(unreadable)?;
        Ok(bytes)
    }

    /// With every line ending in `\n`.
    pub fn text(&self) -> Result<String> {
        let path = &self.path;
        let bytes = self.bytes()?;
        reject_binary_format(path, &bytes)?;
        let (text, used, malformed) =
            self.encoding.map_or(encoding_rs::UTF_8, |encoding| encoding.0).decode(&bytes);
        if used.is_ascii_compatible() && (malformed || used != encoding_rs::UTF_8) {
            reject_misdeclared_utf8(path, &bytes, used)?;
        }
        let text = if text.contains('\r') {
            text.replace("\r\n", "\n").replace('\r', "\n")
        } else {
            text.into_owned()
        };
        if let Some(byte) = if malformed { text.find('\u{FFFD}') } else { text.find('\0') } {
            return Err(SourceLocation::byte(path, &text, byte).error(
                format!("this is not {} text; it may be in an older encoding, such as CP949 or Windows-1252", used.name()),
                "Save it again as UTF-8 (in Excel, \"CSV UTF-8\"), or name its encoding in the sweep, as in `encoding = \"cp949\"`.",
            ));
        }
        match text.split('\n').position(|line| line.len() > MAX_LINE_BYTES) {
            Some(line) => Err(SourceLocation::line(path, line + 1).error(
                format!("the line is over the limit of {} MiB", MAX_LINE_BYTES >> 20),
                "Check that this is the right file.",
            )),
            None => Ok(text),
        }
    }
}

/// Most older encodings accept any bytes, so naming one for a file that is wholly or partly UTF-8
/// would corrupt that part without an error.
fn reject_misdeclared_utf8(
    path: &Path,
    bytes: &[u8],
    declared: &'static encoding_rs::Encoding,
) -> Result<()> {
    let mut valid_character_count = 0;
    let mut invalid_sequence_count = 0;
    let mut valid_line_count = 0;
    let mut invalid_lines = Vec::new();
    for (line_number, line) in (1..).zip(split_lines(bytes)).filter(|(_, line)| !line.is_ascii()) {
        for chunk in line.utf8_chunks() {
            valid_character_count += chunk.valid().chars().filter(|c| !c.is_ascii()).count();
            invalid_sequence_count += usize::from(!chunk.invalid().is_empty());
        }
        match str::from_utf8(line) {
            Ok(_) => valid_line_count += 1,
            Err(_) => invalid_lines.push(line_number),
        }
    }
    // By chance, GBK or CP949 text has about one valid sequence for three invalid ones, while a
    // whole line in a single-byte encoding is almost never valid.
    let is_mostly_utf8 = valid_character_count >= invalid_sequence_count.max(1);
    let is_partly_utf8 =
        declared.is_single_byte() && valid_line_count >= (invalid_lines.len() / 10).max(3);
    if !is_mostly_utf8 && !is_partly_utf8 {
        return Ok(());
    }
    let listed_lines = match invalid_lines.len() {
        0 => {
            let message =
                format!("this is UTF-8, and the sweep says that it is {}", declared.name());
            return Err(SourceLocation::file(path)
                .error(message, "Give `encoding` only to the files that need it."));
        }
        1 => format!("line {}", invalid_lines[0]),
        2..=10 => format!("lines {}", invalid_lines.iter().join(", ")),
        count => format!("lines {} and {} more", invalid_lines[..10].iter().join(", "), count - 10),
    };
    Err(SourceLocation::line(path, invalid_lines[0]).error(
        format!("the file is UTF-8 but for {listed_lines}, where some bytes are in another encoding"),
        "Open it as UTF-8, retype the characters that show as \u{FFFD} there, and save it. Set no `encoding` for this file.",
    ))
}

/// Lines that end in LF, CRLF or CR, without their terminators.
pub(crate) fn split_lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split_inclusive(|&byte| byte == b'\n').flat_map(|line| {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        line.strip_suffix(b"\r").unwrap_or(line).split(|&byte| byte == b'\r')
    })
}
