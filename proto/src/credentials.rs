//! The token and the version that every call carries.

use subtle::ConstantTimeEq;
use tonic::service::Interceptor;
use tonic::{Request, Status};

const TOKEN: &str = "authorization";
const VERSION: &str = "lacuna-version";

#[derive(Clone)]
pub struct Credentials {
    bearer: String,
    pub version: String,
}

impl Credentials {
    pub fn new(token: &str) -> Self {
        Self { bearer: format!("Bearer {token}"), version: env!("CARGO_PKG_VERSION").to_owned() }
    }

    /// 256 bits from a generator that the operating system seeds.
    pub fn new_token() -> String {
        format!("{:032x}{:032x}", rand::random::<u128>(), rand::random::<u128>())
    }

    /// Admits a call to the coordinator. It runs on the headers, before any of the body is read.
    pub fn admit(&self, request: Request<()>) -> Result<Request<()>, Status> {
        let header = |name| request.metadata().get(name).map_or(&[][..], |value| value.as_bytes());
        if !bool::from(header(TOKEN).ct_eq(self.bearer.as_bytes())) {
            return Err(Status::unauthenticated(
                "the token is missing or wrong\nUse this coordinator's access file.",
            ));
        }
        if header(VERSION) != self.version.as_bytes() {
            let ours = &self.version;
            let theirs = String::from_utf8_lossy(header(VERSION));
            return Err(Status::failed_precondition(format!(
                "this is Lacuna {theirs:.40} and the coordinator is Lacuna {ours}\nUse one version on every machine."
            )));
        }
        Ok(request)
    }
}

/// Signs a call from a worker or a client.
impl Interceptor for Credentials {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        for (name, value) in [(TOKEN, &self.bearer), (VERSION, &self.version)] {
            let mut value: tonic::metadata::AsciiMetadataValue = value
                .parse()
                .map_err(|_| Status::unauthenticated("the token is not plain text"))?;
            value.set_sensitive(name == TOKEN);
            request.metadata_mut().insert(name, value);
        }
        Ok(request)
    }
}
