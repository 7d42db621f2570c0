use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, de};

const NAMES: &[&str] = &["first", "last", "last4", "layer-N", "sentence"];

/// Which states make a vector, in the terms of transformers' `hidden_states`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(into = "String")]
pub enum EmbeddingKind {
    /// `[0]`, before any layer.
    First,
    /// `[-1]`.
    Last,
    /// The mean of `[-4:]`.
    LastFour,
    Layer(usize),
    /// The model's own vector for the whole passage.
    Sentence,
}

impl EmbeddingKind {
    /// The gap paper's three ways of reading a word's own tokens.
    pub const OF_TOKENS: [Self; 3] = [Self::First, Self::Last, Self::LastFour];

    /// The hidden states that this kind reads, in a model of `layer_count` layers.
    pub(crate) fn get_state_range(self, layer_count: usize) -> RangeInclusive<usize> {
        match self {
            Self::First => 0..=0,
            Self::Last | Self::Sentence => layer_count..=layer_count,
            Self::LastFour => layer_count.saturating_sub(3)..=layer_count,
            Self::Layer(layer) => layer..=layer,
        }
    }
}

impl fmt::Display for EmbeddingKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::First => formatter.write_str("first"),
            Self::Last => formatter.write_str("last"),
            Self::LastFour => formatter.write_str("last4"),
            Self::Layer(layer) => write!(formatter, "layer-{layer}"),
            Self::Sentence => formatter.write_str("sentence"),
        }
    }
}

impl FromStr for EmbeddingKind {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let named = [Self::First, Self::Last, Self::LastFour, Self::Sentence];
        let numbered = || name.strip_prefix("layer-")?.parse().ok().map(Self::Layer);
        named.into_iter().find(|kind| kind.to_string() == name).or_else(numbered).ok_or_else(|| {
            format!("there is no embedding `{name}`; the kinds are {}", NAMES.join(", "))
        })
    }
}

impl<'de> Deserialize<'de> for EmbeddingKind {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        name.parse().map_err(|_| de::Error::unknown_variant(&name, NAMES))
    }
}

impl From<EmbeddingKind> for String {
    fn from(kind: EmbeddingKind) -> Self {
        kind.to_string()
    }
}
