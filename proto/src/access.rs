//! The access file: a coordinator's address, its certificate and key, and the token for its calls.

use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint, Identity, ServerTlsConfig};

use crate::Credentials;

const FORMAT: u32 = 1;
/// The certificate is trusted because it is in the file, not for its name, so the coordinator can
/// move to any address.
const CERTIFICATE_NAME: &str = "coordinator.lacuna.invalid";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// It has no `Debug`, so that its secrets cannot reach a log.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Access {
    format: u32,
    /// The host and port that others dial.
    pub address: String,
    /// Where the coordinator listens.
    pub listen: SocketAddr,
    /// Whether the address is a name that follows the coordinator, such as a Kubernetes Service's.
    /// Such a file is never written again.
    #[serde(rename = "fixed")]
    pub is_fixed: bool,
    token: String,
    certificate: String,
    private_key: String,
}

#[derive(Debug, thiserror::Error)]
pub enum AccessError {
    #[error("cannot read the access file {}: {source}\n`lacuna coordinator --access FILE` writes it.", .path.display())]
    Read { path: PathBuf, source: io::Error },
    #[error("{} is not an access file of format {FORMAT}\nName the file that the coordinator wrote, or a new one.", .0.display())]
    Malformed(PathBuf),
    #[error("cannot write the access file {}: {source}\nName a file in a folder that you can write to.", .path.display())]
    Write { path: PathBuf, source: io::Error },
    #[error("cannot make a certificate: {0}")]
    Certificate(#[from] rcgen::Error),
    #[error(
        "the access file's address or certificate cannot be used: {0}\nRemove the file, and start the coordinator again."
    )]
    Transport(#[from] tonic::transport::Error),
}

impl Access {
    pub fn generate(address: String, listen: SocketAddr) -> Result<Self, AccessError> {
        let made = rcgen::generate_simple_self_signed([CERTIFICATE_NAME.to_owned()])?;
        let certificate = made.cert.pem();
        let private_key = made.signing_key.serialize_pem();
        Ok(Self {
            format: FORMAT,
            address,
            listen,
            is_fixed: false,
            token: Credentials::new_token(),
            certificate,
            private_key,
        })
    }

    pub fn read(path: &Path) -> Result<Self, AccessError> {
        let text = std::fs::read(path)
            .map_err(|source| AccessError::Read { path: path.to_owned(), source })?;
        // serde's own message could quote a secret.
        let access =
            serde_json::from_slice::<Self>(&text).ok().filter(|access| access.format == FORMAT);
        access.ok_or_else(|| AccessError::Malformed(path.to_owned()))
    }

    /// The file appears whole, and is never readable by anyone but its owner.
    pub fn write(&self, path: &Path) -> Result<(), AccessError> {
        let write = || {
            let directory = std::path::absolute(path)?.with_file_name("");
            std::fs::create_dir_all(&directory)?;
            let mut file = tempfile::NamedTempFile::new_in(directory)?;
            writeln!(file, "{}", serde_json::to_string_pretty(self)?)?;
            file.as_file().sync_all()?;
            file.persist(path).map(drop).map_err(|refused| refused.error)
        };
        write().map_err(|source| AccessError::Write { path: path.to_owned(), source })
    }

    pub fn credentials(&self) -> Credentials {
        Credentials::new(&self.token)
    }

    pub fn server_tls(&self) -> ServerTlsConfig {
        ServerTlsConfig::new()
            .identity(Identity::from_pem(&self.certificate, &self.private_key))
            .timeout(CONNECT_TIMEOUT)
    }

    pub fn endpoint(&self) -> Result<Endpoint, AccessError> {
        let tls = ClientTlsConfig::new().ca_certificate(Certificate::from_pem(&self.certificate));
        let endpoint = Endpoint::from_shared(format!("https://{}", self.address))?;
        let endpoint =
            endpoint.tls_config(tls.domain_name(CERTIFICATE_NAME).timeout(CONNECT_TIMEOUT))?;
        // Without pings, a call to a coordinator whose machine has vanished would wait for ever.
        let endpoint = endpoint
            .http2_keep_alive_interval(Duration::from_secs(10))
            .keep_alive_timeout(Duration::from_secs(20));
        Ok(endpoint.connect_timeout(CONNECT_TIMEOUT))
    }
}
