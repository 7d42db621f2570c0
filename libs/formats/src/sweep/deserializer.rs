//! Deserialises toml's syntax tree with an error type of our own. toml's error keeps only a message,
//! while serde's hooks give the unknown name and the expected ones, from which to suggest one.

use std::fmt::Display;
use std::ops::Range;

use serde::de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, Unexpected, Visitor};
use serde_spanned::de::{SpannedDeserializer, is_spanned};
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

#[derive(Debug, thiserror::Error)]
#[error("{kind}")]
pub(super) struct Error {
    pub kind: ErrorKind,
    /// The bytes of the innermost key or value that caused it.
    pub span: Option<Range<usize>>,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum ErrorKind {
    #[error("unknown key `{name}`")]
    UnknownKey { name: String, expected: &'static [&'static str] },
    #[error("unknown value `{name}`")]
    UnknownValue { name: String, expected: &'static [&'static str] },
    #[error("the key `{0}` is missing")]
    MissingKey(&'static str),
    #[error("{0}")]
    Other(String),
}

impl de::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        Self { kind: ErrorKind::Other(message.to_string()), span: None }
    }

    fn unknown_field(name: &str, expected: &'static [&'static str]) -> Self {
        Self { kind: ErrorKind::UnknownKey { name: name.to_owned(), expected }, span: None }
    }

    fn unknown_variant(name: &str, expected: &'static [&'static str]) -> Self {
        Self { kind: ErrorKind::UnknownValue { name: name.to_owned(), expected }, span: None }
    }

    fn missing_field(name: &'static str) -> Self {
        Self { kind: ErrorKind::MissingKey(name), span: None }
    }
}

pub(super) fn parse_toml<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    let root = DeTable::parse(text)
        .map_err(|error| Error { span: error.span(), ..de::Error::custom(error.message()) })?;
    let root = Spanned::new(root.span(), DeValue::Table(root.into_inner()));
    deserialize_value(std::marker::PhantomData, root)
}

fn deserialize_value<'de, S: DeserializeSeed<'de>>(
    seed: S,
    value: Spanned<DeValue<'de>>,
) -> Result<S::Value, Error> {
    let span = value.span();
    seed.deserialize(ValueDeserializer(value))
        .map_err(|error| Error { span: error.span.or(Some(span)), ..error })
}

struct ValueDeserializer<'de>(Spanned<DeValue<'de>>);

impl ValueDeserializer<'_> {
    /// serde would name the expected Rust type, such as `i64`.
    fn require_type(self, is_expected: bool, description: &str) -> Result<Self, Error> {
        match is_expected {
            true => Ok(self),
            false => Err(de::Error::custom(format_args!("this value should be {description}"))),
        }
    }
}

impl<'de> de::Deserializer<'de> for ValueDeserializer<'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.0.into_inner() {
            DeValue::String(text) => visitor.visit_str(&text),
            DeValue::Integer(number) => visitor.visit_i64(
                i64::from_str_radix(number.as_str(), number.radix()).map_err(de::Error::custom)?,
            ),
            DeValue::Float(number) => {
                visitor.visit_f64(number.as_str().parse().map_err(de::Error::custom)?)
            }
            DeValue::Boolean(value) => visitor.visit_bool(value),
            DeValue::Datetime(_) => {
                Err(de::Error::invalid_type(Unexpected::Other("date"), &visitor))
            }
            DeValue::Array(array) => {
                let mut access = ArrayAccess(array.into_iter());
                let value = visitor.visit_seq(&mut access)?;
                match access.0.next() {
                    Some(_) => Err(de::Error::custom("this list has too many items")),
                    None => Ok(value),
                }
            }
            DeValue::Table(table) => {
                visitor.visit_map(TableAccess { entries: table.into_iter(), value: None })
            }
        }
    }

    fn deserialize_i64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let is_integer = self.0.get_ref().is_integer();
        self.require_type(is_integer, "a whole number")?.deserialize_any(visitor)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let is_array = self.0.get_ref().is_array();
        let description = "a list in square brackets, or tables under [[double brackets]]";
        self.require_type(is_array, description)?.deserialize_any(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        if is_spanned(name) {
            let span = self.0.span();
            return visitor.visit_map(SpannedDeserializer::new(self, span));
        }
        let is_table = self.0.get_ref().is_table();
        self.require_type(is_table, "a table of keys and values")?.deserialize_any(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self.0.get_ref().as_str() {
            Some(name) => visitor.visit_enum(name.into_deserializer()),
            None => {
                Err(de::Error::custom(format_args!("this value should be one of {variants:?}")))
            }
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf
        unit unit_struct tuple tuple_struct map identifier
    }
}

impl<'de> IntoDeserializer<'de, Error> for ValueDeserializer<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

struct ArrayAccess<'de>(std::vec::IntoIter<Spanned<DeValue<'de>>>);

impl<'de> de::SeqAccess<'de> for ArrayAccess<'de> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        self.0.next().map(|value| deserialize_value(seed, value)).transpose()
    }
}

struct TableAccess<'de> {
    entries: toml::map::IntoIter<Spanned<DeString<'de>>, Spanned<DeValue<'de>>>,
    /// Of the key that was returned last.
    value: Option<Spanned<DeValue<'de>>>,
}

impl<'de> de::MapAccess<'de> for TableAccess<'de> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let Some((key, value)) = self.entries.next() else { return Ok(None) };
        self.value = Some(value);
        deserialize_value(seed, Spanned::new(key.span(), DeValue::String(key.into_inner())))
            .map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        deserialize_value(seed, self.value.take().expect("serde requests a key before its value"))
    }
}
