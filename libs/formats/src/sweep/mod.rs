//! The sweep file: TOML whose errors name the line and suggest the key that was meant.

mod deserializer;

use std::marker::PhantomData;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::{self, DeserializeOwned, Deserializer};

use self::deserializer::{Error, ErrorKind, parse_toml};
use crate::outputs::OutputFilter;
use crate::{InputError, Result, Source, SourceLocation, closest};

pub use toml::Spanned;

/// How many unknown keys are reported in one run.
const MAX_UNKNOWN_KEYS: usize = 20;

#[derive(Clone)]
pub struct SweepFile {
    path: PathBuf,
    text: String,
}

impl SweepFile {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self { path: path.to_owned(), text: Source::from(path).text()? })
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        parse_toml(&self.text).map_err(|error| self.explain_error(&error))
    }

    /// Like `parse`, but it notes each unknown key, takes it as the one that was meant or passes
    /// over it, and goes on. Gives the file as it then reads, in which every line is where it was.
    pub fn parse_with_recovery<T: DeserializeOwned>(
        &self,
        errors: &mut Vec<InputError>,
    ) -> Result<(Self, T)> {
        let mut file = self.clone();
        loop {
            let error = match parse_toml(&file.text) {
                Ok(parsed) => return Ok((file, parsed)),
                Err(error) => error,
            };
            let explained = file.explain_error(&error);
            let Error { kind: ErrorKind::UnknownKey { name, expected }, span: Some(span) } = error
            else {
                return Err(explained);
            };
            file.text.replace_range(span, closest(&name, expected.iter().copied()).unwrap_or("# "));
            // The correction may have duplicated a key, or broken an inline table.
            if errors.len() >= MAX_UNKNOWN_KEYS || file.text.parse::<toml::Table>().is_err() {
                return Err(explained);
            }
            errors.push(explained);
        }
    }

    /// A path as written in the sweep, which is relative to the sweep's own directory.
    pub fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        self.path.parent().unwrap_or(Path::new("")).join(path)
    }

    /// The files and directories that a pattern such as `corpora/*.csv` matches, in order, as the sweep would name them.
    pub fn expand(&self, pattern: &str, location: SourceLocation) -> Result<Vec<String>> {
        if self.resolve(pattern).exists() {
            return Ok(vec![pattern.to_owned()]);
        }
        let error = |message: String| {
            location.clone().error(
                message,
                "Give a file, or a pattern such as \"corpora/*.csv\", relative to the sweep file.",
            )
        };
        let home =
            std::path::absolute(self.resolve(".")).map_err(|cause| error(cause.to_string()))?;
        let whole = Path::new(&glob::Pattern::escape(&home.to_string_lossy())).join(pattern);
        // `*` passes over hidden files, such as those that macOS leaves beside each real one.
        let options =
            glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        let mut files = Vec::new();
        for path in glob::glob_with(&whole.to_string_lossy(), options)
            .map_err(|cause| error(cause.to_string()))?
        {
            let path = path.map_err(|cause| error(cause.to_string()))?;
            files.push(path.strip_prefix(&home).unwrap_or(&path).to_string_lossy().into_owned());
        }
        let mut output_filter = OutputFilter::default();
        let output_count =
            files.extract_if(.., |file| output_filter.is_output(&home.join(file))).count();
        if files.is_empty() && output_count > 0 {
            return Err(error(format!("`{pattern}` matches only files that Lacuna wrote")));
        }
        if files.is_empty() {
            Err(error(format!("no file matches `{pattern}`")))
        } else {
            Ok(files)
        }
    }

    pub fn get_location(&self) -> SourceLocation {
        SourceLocation::file(&self.path)
    }

    pub fn locate<T>(&self, value: &Spanned<T>) -> SourceLocation {
        SourceLocation::byte(&self.path, &self.text, value.span().start)
    }

    /// A setting that counts something, or its default.
    pub fn count(
        &self,
        name: &str,
        given: &Option<Spanned<i64>>,
        default: usize,
        allowed: Range<usize>,
    ) -> Result<usize> {
        given.as_ref().map_or(Ok(default), |given| self.within(name, given, allowed))
    }

    pub fn within(&self, name: &str, given: &Spanned<i64>, allowed: Range<usize>) -> Result<usize> {
        usize::try_from(*given.get_ref()).ok().filter(|value| allowed.contains(value)).ok_or_else(
            || {
                self.locate(given).error(
                    format!("`{name}` cannot be {}", given.get_ref()),
                    format!("Give a whole number from {} to {}.", allowed.start, allowed.end - 1),
                )
            },
        )
    }

    fn explain_error(&self, error: &Error) -> InputError {
        let offset = error.span.as_ref().map(|span| self.text.floor_char_boundary(span.start));
        let location = offset.map_or(self.get_location(), |offset| {
            SourceLocation::byte(&self.path, &self.text, offset)
        });
        let hint = match &error.kind {
            ErrorKind::UnknownKey { name, expected } => {
                let mut preceding_lines = self.text[..offset.unwrap_or(0)].lines();
                let heading_hint = match preceding_lines.any(|line| line.starts_with('[')) {
                    true => " A key of the whole sweep must stand above the first [heading].",
                    false => "",
                };
                suggest_name("keys", name, expected) + heading_hint
            }
            ErrorKind::UnknownValue { name, expected } => suggest_name("values", name, expected),
            ErrorKind::MissingKey(key) => format!("Add a line `{key} = …` here."),
            ErrorKind::Other(_) => {
                "Mend this line. Text goes in straight quotation marks, and paths use forward slashes."
                    .to_owned()
            }
        };
        location.error(error.to_string(), hint)
    }
}

fn suggest_name(category: &str, name: &str, expected: &[&str]) -> String {
    match closest(name, expected.iter().copied()) {
        Some(suggestion) => format!("Did you mean `{suggestion}`?"),
        None => format!("The {category} that can stand here are {}.", expected.join(", ")),
    }
}

/// A setting that may be written as a path alone, or in full. serde's `untagged` would do, but it
/// loses the name of an unknown key.
pub struct PathOr<T>(pub T);

impl<'de, T: Deserialize<'de> + From<String>> Deserialize<'de> for PathOr<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de> + From<String>> de::Visitor<'de> for Visitor<T> {
            type Value = T;

            fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                formatter.write_str("a path, or a table with a `path`")
            }

            fn visit_str<E: de::Error>(self, path: &str) -> Result<T, E> {
                Ok(path.to_owned().into())
            }

            fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
                T::deserialize(de::value::MapAccessDeserializer::new(map))
            }
        }
        deserializer.deserialize_any(Visitor(PhantomData)).map(Self)
    }
}
