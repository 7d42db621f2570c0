//! The path of an artifact in a store.

use object_store::path::Path as ObjectPath;

use crate::key::Key;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Namespace {
    Primary,
    /// Second copies of what no task can make again.
    Replica,
}

impl Namespace {
    pub const ALL: [Self; 2] = [Self::Primary, Self::Replica];

    pub fn get_prefix(self) -> &'static str {
        match self {
            Self::Primary => "artifacts",
            Self::Replica => "spares",
        }
    }

    pub fn get_path(self, key: Key) -> ObjectPath {
        let hex = key.to_string();
        ObjectPath::from_iter([self.get_prefix(), &hex[..2], &hex[2..]])
    }
}
