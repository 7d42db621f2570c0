//! Where a store is: a folder, or a bucket by its URL with credentials from the environment.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use object_store::ObjectStore;
use object_store::local::LocalFileSystem;
use url::Url;

use crate::bucket::connect_to_bucket;
use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq)]
pub enum Location {
    Directory(PathBuf),
    Bucket(Url),
}

impl FromStr for Location {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        if !written.contains("://") {
            let folder = std::path::absolute(written)
                .map_err(|source| Error::Directory { folder: written.into(), source })?;
            return Ok(Self::Directory(folder));
        }
        // The message does not repeat the URL, which may hold a secret.
        let url = Url::parse(written).map_err(|_| Error::BadUrl("it is not a URL"))?;
        match url.scheme() {
            _ if url.password().is_some() || url.query().is_some() => {
                Err(Error::BadUrl("it has a password or a query, which others would see"))
            }
            "file" => url
                .to_file_path()
                .map(Self::Directory)
                .map_err(|()| Error::BadUrl("it is not a folder on this machine")),
            "s3" | "gs" | "az" | "abfs" | "abfss" => Ok(Self::Bucket(url)),
            _ => Err(Error::BadUrl("Lacuna knows no such kind of store")),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Directory(folder) => folder.display().fmt(formatter),
            Self::Bucket(url) => url.fmt(formatter),
        }
    }
}

impl Location {
    pub(crate) fn connect(&self) -> Result<Arc<dyn ObjectStore>> {
        match self {
            Self::Directory(directory) => {
                Ok(Arc::new(LocalFileSystem::new_with_prefix(directory)?.with_fsync(true)))
            }
            Self::Bucket(url) => connect_to_bucket(url),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_secret_is_accepted_in_a_url_or_repeated_in_an_error() {
        for url in ["s3://me:hunter2@bucket/store", "az://box/store?sig=hunter2", "ftp://hunter2"] {
            assert!(!url.parse::<Location>().unwrap_err().to_string().contains("hunter2"));
        }
        let environment = [("AWS_SESSION_TOKEN".to_owned(), "swordfish".to_owned())];
        let shown = crate::redaction::redact_secrets(
            "GET https://host/key?sig=hunter2 failed: bad swordfish?",
            environment.into_iter(),
        );
        assert_eq!(shown, "GET https://host/key failed: bad <AWS_SESSION_TOKEN>?");
    }
}
