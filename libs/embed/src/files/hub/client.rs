//! The hub's `resolve` endpoint. The hf-hub crate is not used, because version 1.0 checks neither
//! the status nor the length of a download, and offers no timeout for its `HEAD` requests.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::time::Duration;

use reqwest::blocking::{Client, Response};
use reqwest::redirect::Policy;
use reqwest::{Method, StatusCode, Url};

use super::{Downloads, settings};

/// Consecutive failures, with no byte received between them, after which a request is given up.
const MAX_ATTEMPTS: u32 = 5;
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
/// The hub counts requests in windows of five minutes.
const MAX_RATE_LIMIT_WAIT: Duration = Duration::from_secs(6 * 60);
const DEFAULT_RATE_LIMIT_WAIT: Duration = Duration::from_secs(15);
const MAX_REDIRECTS: usize = 10;

#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    #[error("HF_ENDPOINT is `{0}`, which is not an HTTP address")]
    InvalidEndpoint(String),
    #[error("the server answered {status}")]
    Status { status: StatusCode, error_code: Option<String> },
    #[error("the hub's rate limit was reached (429); a token in HF_TOKEN has a higher limit")]
    RateLimit { retry_after: Duration },
    #[error("the response names no commit, so it may come from a proxy or a login page")]
    MissingCommit,
    #[error("the download has {actual} bytes where {expected} were expected")]
    Length { expected: u64, actual: u64 },
    #[error("{0}")]
    Network(String),
    #[error("cannot write to the model cache (HF_HOME): {0}")]
    Cache(#[from] io::Error),
}

impl RequestError {
    /// The outer error alone says only "error sending request".
    fn from_network(error: &(dyn std::error::Error + 'static)) -> Self {
        let causes = std::iter::successors(Some(error), |error| error.source());
        Self::Network(itertools::join(causes, ": "))
    }

    fn is_transient(&self) -> bool {
        match self {
            Self::Status { status, .. } => {
                status.is_server_error() || *status == StatusCode::REQUEST_TIMEOUT
            }
            Self::Length { .. } | Self::Network(_) => true,
            _ => false,
        }
    }
}

pub(super) struct FileMetadata {
    pub commit: String,
    pub byte_count: Option<u64>,
}

/// One file of one revision of a model.
pub(super) struct RemoteFile<'a> {
    url: Url,
    label: String,
    downloads: &'a dyn Downloads,
}

impl<'a> RemoteFile<'a> {
    pub fn new(
        model: &str,
        revision: &str,
        file: &str,
        downloads: &'a dyn Downloads,
    ) -> Result<Self, RequestError> {
        let endpoint = settings::get_endpoint();
        let invalid = || RequestError::InvalidEndpoint(endpoint.clone());
        let mut url = Url::parse(&endpoint).map_err(|_| invalid())?;
        let segments = model.split('/').chain(["resolve", revision]).chain(file.split('/'));
        url.path_segments_mut().map_err(|()| invalid())?.pop_if_empty().extend(segments);
        Ok(Self { url, label: format!("{model}/{file}"), downloads })
    }

    pub fn get_metadata(&self) -> Result<FileMetadata, RequestError> {
        // The hub's own response describes the file; that of its download servers does not.
        let client = build_client(Policy::custom(|attempt| {
            let is_same_host = attempt.url().host() == attempt.previous()[0].host();
            let is_followed = is_same_host && attempt.previous().len() < MAX_REDIRECTS;
            if is_followed { attempt.follow() } else { attempt.stop() }
        }))?;
        let response = self.retry(|_| self.send(&client, Method::HEAD, 0))?;
        let is_commit =
            |text: &&str| text.len() >= 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        let commit = get_header(&response, "x-repo-commit").filter(is_commit);
        let own_length =
            get_header(&response, "content-length").filter(|_| response.status().is_success());
        let length = get_header(&response, "x-linked-size").or(own_length);
        Ok(FileMetadata {
            commit: commit.ok_or(RequestError::MissingCommit)?.to_owned(),
            byte_count: length.and_then(|length| length.parse().ok()),
        })
    }

    /// Writes the whole file to `output`. An interrupted download resumes where it stopped.
    pub fn download(&self, byte_count: Option<u64>, output: &mut File) -> Result<(), RequestError> {
        let client = build_client(Policy::limited(MAX_REDIRECTS))?;
        self.downloads.started("downloading", &self.label, byte_count.unwrap_or(0));
        let result = self.retry(|offset| {
            let mut response = self.send(&client, Method::GET, *offset)?;
            if response.status() != StatusCode::PARTIAL_CONTENT {
                *offset = 0;
            }
            output.seek(SeekFrom::Start(*offset))?;
            let mut buffer = vec![0; 1 << 16];
            while let length @ 1.. =
                response.read(&mut buffer).map_err(|error| RequestError::from_network(&error))?
            {
                output.write_all(&buffer[..length])?;
                *offset += length as u64;
                self.downloads.reached(*offset);
            }
            match byte_count.filter(|expected| expected != offset) {
                // A complete response of another length is another document, so none of it is kept.
                Some(expected) => {
                    Err(RequestError::Length { expected, actual: std::mem::take(offset) })
                }
                None => Ok(output.set_len(*offset)?),
            }
        });
        self.downloads.finished();
        result
    }

    fn send(&self, client: &Client, method: Method, offset: u64) -> Result<Response, RequestError> {
        let mut request =
            client.request(method, self.url.clone()).header("accept-encoding", "identity");
        // reqwest removes this header from a request that is redirected to another host.
        if let Some(token) = settings::get_token() {
            request = request.bearer_auth(token);
        }
        if offset > 0 {
            request = request.header("range", format!("bytes={offset}-"));
        }
        // A redirect's URL holds a signature, which does not belong in a message.
        let response =
            request.send().map_err(|error| RequestError::from_network(&error.without_url()))?;
        match response.status() {
            StatusCode::TOO_MANY_REQUESTS => {
                Err(RequestError::RateLimit { retry_after: get_retry_after(&response) })
            }
            status if status.is_client_error() || status.is_server_error() => {
                let error_code = get_header(&response, "x-error-code").map(str::to_owned);
                Err(RequestError::Status { status, error_code })
            }
            _ => Ok(response),
        }
    }

    /// `attempt` gets the count of bytes received so far, and updates it.
    fn retry<T>(
        &self,
        mut attempt: impl FnMut(&mut u64) -> Result<T, RequestError>,
    ) -> Result<T, RequestError> {
        let mut offset = 0;
        let mut max_offset = 0;
        let mut failure_count = 0;
        let mut rate_limit_wait = Duration::ZERO;
        loop {
            let error = match attempt(&mut offset) {
                Ok(value) => return Ok(value),
                Err(error) => error,
            };
            if offset > max_offset {
                max_offset = offset;
                failure_count = 0;
            }
            let delay = match error {
                RequestError::RateLimit { retry_after } => {
                    rate_limit_wait += retry_after;
                    (rate_limit_wait <= MAX_RATE_LIMIT_WAIT).then_some(retry_after)
                }
                _ => {
                    failure_count += 1;
                    let backoff = FIRST_BACKOFF * (1 << (failure_count - 1));
                    (error.is_transient() && failure_count < MAX_ATTEMPTS).then_some(backoff)
                }
            };
            let Some(delay) = delay else { return Err(error) };
            self.downloads.report_retry(&format!("{}: {error}", self.label), delay);
            std::thread::sleep(delay);
        }
    }
}

fn build_client(redirect_policy: Policy) -> Result<Client, RequestError> {
    let builder = Client::builder()
        .user_agent(concat!("lacuna/", env!("CARGO_PKG_VERSION")))
        .timeout(settings::get_read_timeout())
        .redirect(redirect_policy);
    builder.build().map_err(|error| RequestError::from_network(&error))
}

/// From `Retry-After: 30`, or from the hub's `RateLimit: "resolvers";r=0;t=30`.
fn get_retry_after(response: &Response) -> Duration {
    let window_end = get_header(response, "ratelimit")
        .and_then(|value| value.split(';').find_map(|part| part.trim().strip_prefix("t=")));
    let mut values = get_header(response, "retry-after").into_iter().chain(window_end);
    let seconds = values.find_map(|value| value.parse::<u32>().ok());
    seconds.map_or(DEFAULT_RATE_LIMIT_WAIT, |seconds| Duration::from_secs(seconds.max(1).into()))
}

fn get_header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}
