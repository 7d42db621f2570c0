use std::fmt;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// Something that the user must correct in one of their files.
#[derive(Debug, thiserror::Error)]
#[error("{location}: {message}\n{hint}")]
pub struct InputError {
    pub location: SourceLocation,
    pub message: String,
    pub hint: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SourceLocation {
    pub path: PathBuf,
    /// Counted from 1.
    pub line: Option<usize>,
}

impl SourceLocation {
    pub fn file(path: &Path) -> Self {
        Self { path: path.to_owned(), line: None }
    }

    pub fn line(path: &Path, line: usize) -> Self {
        Self { path: path.to_owned(), line: Some(line) }
    }

    /// The line of `text` that holds the given byte.
    pub fn byte(path: &Path, text: &str, byte: usize) -> Self {
        Self::line(path, 1 + text.bytes().take(byte).filter(|&byte| byte == b'\n').count())
    }

    pub fn error(self, message: impl Into<String>, hint: impl Into<String>) -> InputError {
        InputError { location: self, message: message.into(), hint: hint.into() }
    }
}

impl fmt::Display for SourceLocation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.path.display())?;
        self.line.map_or(Ok(()), |line| write!(formatter, ":{line}"))
    }
}

impl InputError {
    pub fn unreadable(path: &Path, cause: io::Error) -> Self {
        let location = SourceLocation::file(path);
        match cause.kind() {
            ErrorKind::NotFound => location.error(
                "there is no such file",
                "Check the path. Paths in a sweep file are relative to that file.",
            ),
            _ => {
                location.error(format!("cannot be read: {cause}"), "Name a file that you can read.")
            }
        }
    }
}

/// The candidate that `typed` is most likely a slip for.
pub fn closest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let scored = candidates
        .into_iter()
        .map(|name| (strsim::jaro_winkler(&typed, &name.to_lowercase()), name));
    scored
        .filter(|(score, _)| *score >= 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}
