//! A way to the coordinator that outlasts its restarts and moves.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::Channel;
use tonic::{Code, Response, Status};

use crate::{Access, AccessError, Credentials};

const PAUSE: Duration = Duration::from_millis(500);

pub type Client =
    crate::coordinator_client::CoordinatorClient<InterceptedService<Channel, Credentials>>;

#[derive(Clone)]
pub struct CoordinatorClient {
    /// Absent if the channel is given, and so cannot move.
    access_file: Option<PathBuf>,
    /// How long a call goes on trying to reach the coordinator.
    connect_timeout: Duration,
    client: Arc<Mutex<Option<Connection>>>,
    /// Is told when the coordinator is lost and found again, once for all the calls that wait.
    observer: fn(&str),
    is_lost: Arc<AtomicBool>,
}

struct Connection {
    /// What it was made from.
    access: Option<Access>,
    client: Client,
}

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error(transparent)]
    Access(#[from] AccessError),
    #[error(
        "cannot reach the coordinator at {address}: {cause}\nIf it has stopped, the command that started it goes on from where it was. Otherwise check that this machine can reach it."
    )]
    Unreachable { address: String, cause: String },
    #[error("{}", .0.message())]
    Refused(Status),
}

impl CoordinatorClient {
    pub fn by_file(access_file: PathBuf, connect_timeout: Duration) -> Self {
        Self {
            access_file: Some(access_file),
            connect_timeout,
            client: Arc::default(),
            observer: |_| (),
            is_lost: Arc::default(),
        }
    }

    pub fn observed_by(self, observer: fn(&str)) -> Self {
        Self { observer, ..self }
    }

    /// For one look at a coordinator, whose file is not read again.
    pub fn by_access(access: Access) -> Result<Self, AccessError> {
        let link = Self::by_channel(access.endpoint()?.connect_lazy(), access.credentials());
        link.client
            .lock()
            .iter_mut()
            .for_each(|connection| connection.access = Some(access.clone()));
        Ok(link)
    }

    pub fn by_channel(channel: Channel, credentials: Credentials) -> Self {
        let client =
            crate::coordinator_client::CoordinatorClient::with_interceptor(channel, credentials);
        Self {
            access_file: None,
            connect_timeout: Duration::ZERO,
            client: Arc::new(Mutex::new(Some(Connection { access: None, client }))),
            observer: |_| (),
            is_lost: Arc::default(),
        }
    }

    /// Makes a call, again and again while the coordinator cannot be reached. Every call of the
    /// service is safe to repeat.
    pub async fn call<T, F>(&self, call: impl Fn(Client) -> F) -> Result<T, ClientError>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        let mut failing_since = None;
        loop {
            let attempt = async {
                call(self.client(failing_since.is_some())?)
                    .await
                    .map_err(|status| self.explain(status))
            };
            let error = match attempt.await {
                Ok(response) => {
                    if self.is_lost.swap(false, Ordering::Relaxed) {
                        (self.observer)("answers");
                    }
                    return Ok(response.into_inner());
                }
                Err(
                    error @ (ClientError::Unreachable { .. }
                    | ClientError::Access(AccessError::Read { .. })),
                ) => error,
                Err(error) => return Err(error),
            };
            if failing_since.get_or_insert_with(Instant::now).elapsed() >= self.connect_timeout {
                return Err(error);
            }
            if !self.is_lost.swap(true, Ordering::Relaxed) {
                (self.observer)(&format!(
                    "does not answer; trying for {} s",
                    self.connect_timeout.as_secs()
                ));
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    /// After a failure the file is read again, in case the coordinator has moved.
    fn client(&self, has_failed: bool) -> Result<Client, AccessError> {
        let mut current = self.client.lock();
        if let Some(path) = self.access_file.as_ref().filter(|_| has_failed || current.is_none()) {
            let access = Access::read(path)?;
            if current.as_ref().is_none_or(|known| known.access.as_ref() != Some(&access)) {
                let client = crate::coordinator_client::CoordinatorClient::with_interceptor(
                    access.endpoint()?.connect_lazy(),
                    access.credentials(),
                );
                *current = Some(Connection { access: Some(access), client });
            }
        }
        Ok(current.as_ref().expect("it was given or has just been made").client.clone())
    }

    fn explain(&self, status: Status) -> ClientError {
        // tonic reports a broken connection under any of these, and a timeout as `Cancelled`.
        if ![
            Code::Unavailable,
            Code::Unknown,
            Code::Cancelled,
            Code::Internal,
            Code::DeadlineExceeded,
        ]
        .contains(&status.code())
        {
            return ClientError::Refused(status);
        }
        let causes =
            std::iter::successors(std::error::Error::source(&status), |error| error.source());
        let address = self
            .client
            .lock()
            .as_ref()
            .and_then(|known| Some(known.access.as_ref()?.address.clone()));
        ClientError::Unreachable {
            address: address.unwrap_or_else(|| "this process".to_owned()),
            cause: causes.last().map_or(status.message().to_owned(), ToString::to_string),
        }
    }
}
