use std::cell::RefCell;
use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

thread_local! {
    static DECODED_KEYS: RefCell<Option<Vec<Key>>> = const { RefCell::new(None) };
}

/// The result of `decode`, and every key inside what it decoded.
pub(crate) fn collect_decoded_keys<R>(decode: impl FnOnce() -> R) -> (R, Vec<Key>) {
    DECODED_KEYS.set(Some(Vec::new()));
    (decode(), DECODED_KEYS.take().unwrap_or_default())
}

/// The name of an artifact: a hash of its content, or of the inputs from which it is computed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key([u8; blake3::OUT_LEN]);

impl Key {
    pub fn of_content(content: &[u8]) -> Self {
        Self(blake3::hash(content).into())
    }

    /// The hash has its own domain, so that stored `inputs` cannot be taken for their result.
    pub fn derive_from_inputs(inputs: &impl Serialize) -> Self {
        let encoded = postcard::to_vec(inputs).expect("inputs have no sequences of unknown length");
        Self(blake3::derive_key("lacuna recipe", &encoded))
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        bytes.try_into().ok().map(Self)
    }

    pub fn to_vec(self) -> Vec<u8> {
        self.0.to_vec()
    }
}

impl FromStr for Key {
    type Err = blake3::HexError;

    fn from_str(hex: &str) -> Result<Self, Self::Err> {
        blake3::Hash::from_hex(hex).map(|hash| Self(hash.into()))
    }
}

impl Serialize for Key {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            self.0.serialize(serializer)
        }
    }
}

impl<'de> Deserialize<'de> for Key {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            return String::deserialize(deserializer)?.parse().map_err(de::Error::custom);
        }
        Deserialize::deserialize(deserializer).map(Self).inspect(|&key| {
            DECODED_KEYS.with_borrow_mut(|keys| keys.iter_mut().for_each(|keys| keys.push(key)))
        })
    }
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        blake3::Hash::from(self.0).fmt(formatter)
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// A key that knows the type of its artifact.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub struct Stored<T>(Key, #[serde(skip)] PhantomData<fn() -> T>);

impl<T> Stored<T> {
    pub fn at(key: Key) -> Self {
        Self(key, PhantomData)
    }

    pub fn key(self) -> Key {
        self.0
    }
}

impl<T> Clone for Stored<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Stored<T> {}

impl<T> fmt::Debug for Stored<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
