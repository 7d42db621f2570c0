//! Putting a coordinator on the network, with TLS, and keeping its access file true.

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use lacuna_coordinator::{Coordinator, health};
use lacuna_proto::{Access, ClientError, CoordinatorClient, Empty, StoreInfo};
use lacuna_store::{Location, Store};
use tokio::net::TcpListener;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;

use crate::progress::log;

#[derive(clap::Args)]
pub struct MonitoringArguments {
    /// Also serve the gRPC health check, and nothing else, without TLS on this address
    #[arg(long, value_name = "ADDRESS", value_parser = parse_listen)]
    health_listen: Option<SocketAddr>,
    /// Serve Prometheus metrics at /metrics on the coordinator's port, with its TLS and token
    #[arg(long)]
    metrics: bool,
}

impl MonitoringArguments {
    pub const NONE: Self = Self { health_listen: None, metrics: false };
}

pub fn get_store_info(location: &Location, store: &Store) -> StoreInfo {
    StoreInfo { store: location.to_string(), store_identity: store.get_identity().to_owned() }
}

/// `HOST:PORT`, or `HOST` alone for a free port.
pub fn parse_listen(written: &str) -> Result<SocketAddr, String> {
    let resolved = written.to_socket_addrs().or_else(|_| (written, 0).to_socket_addrs());
    resolved
        .ok()
        .and_then(|mut addresses| addresses.next())
        .ok_or_else(|| "give an address such as 0.0.0.0:7070".to_owned())
}

/// A port that is bound, and that the access file names.
pub struct Listening {
    listener: TcpListener,
    pub access: Access,
}

impl Listening {
    /// An existing file keeps its certificate and token, so that running workers can reconnect, and
    /// its port, if that is free and no other is asked for.
    pub async fn open(access_file: &Path, listen: Option<SocketAddr>) -> Result<Self> {
        let before = access_file.exists().then(|| Access::read(access_file)).transpose()?;
        if before.as_ref().is_some_and(|before| !before.is_fixed) {
            let link = CoordinatorClient::by_file(access_file.to_owned(), Duration::ZERO);
            if let Ok(_) | Err(ClientError::Refused(_)) =
                link.call(|mut client| async move { client.get_store_info(Empty {}).await }).await
            {
                bail!(
                    "a coordinator is already running with {}\nStop it, or name another access file.",
                    access_file.display()
                );
            }
        }
        let recorded = before.as_ref().map(|before| before.listen);
        let ip = listen.or(recorded).map_or(Ipv4Addr::LOCALHOST.into(), |address| address.ip());
        let fixed =
            before.as_ref().filter(|before| before.is_fixed).map(|before| before.listen.port());
        let ports = match listen.map(|listen| listen.port()).filter(|&port| port != 0).or(fixed) {
            Some(port) => vec![port],
            None => vec![recorded.map_or(0, |recorded| recorded.port()), 0],
        };
        let addresses: Vec<_> = ports.into_iter().map(|port| SocketAddr::new(ip, port)).collect();
        let listener = TcpListener::bind(&addresses[..]).await;
        let listener = listener.map_err(|cause| {
            anyhow!(
                "cannot listen on {}: {cause}\nChoose another address with --listen.",
                addresses[0]
            )
        })?;

        let listen = listener.local_addr()?;
        let host_name =
            || format!("{}:{}", gethostname::gethostname().to_string_lossy(), listen.port());
        let address = if ip.is_unspecified() { host_name() } else { listen.to_string() };
        let mut access =
            before.clone().map_or_else(|| Access::generate(address.clone(), listen), Ok)?;
        if !access.is_fixed {
            (access.address, access.listen) = (address, listen);
        }
        if before.as_ref() != Some(&access) {
            access.write(access_file)?;
        }
        Ok(Self { listener, access })
    }

    pub async fn serve(
        self,
        coordinator: Coordinator,
        monitoring: &MonitoringArguments,
    ) -> Result<()> {
        let server = Server::builder()
            .tls_config(self.access.server_tls())?
            .http2_keepalive_interval(Some(Duration::from_secs(30)));
        let router = if monitoring.metrics {
            coordinator.router_with_metrics(server, self.access.credentials())
        } else {
            coordinator.router(server, self.access.credentials())
        };
        let incoming = TcpIncoming::from(self.listener).with_nodelay(Some(true));
        let serve_coordinator = async { Ok(router.serve_with_incoming(incoming).await?) };
        tokio::try_join!(serve_coordinator, serve_plaintext_health(monitoring.health_listen))?;
        Ok(())
    }
}

/// It shares the coordinator's thread, so a coordinator that hangs fails the check.
async fn serve_plaintext_health(address: Option<SocketAddr>) -> Result<()> {
    let Some(address) = address else { return Ok(()) };
    let listener = TcpListener::bind(address).await.map_err(|cause| {
        anyhow!("cannot listen on {address}: {cause}\nChoose another address with --health-listen.")
    })?;
    log("coordinator", &format!("health check at {}", listener.local_addr()?));
    let router = Server::builder().add_service(health::build_service());
    Ok(router.serve_with_incoming(TcpIncoming::from(listener)).await?)
}

/// Completes when the process is asked to stop. From this call on, those signals do not end it.
#[cfg(unix)]
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    use futures_util::future::select_all;
    use tokio::signal::unix::{SignalKind, signal};
    // A handler would undo `nohup`, which starts a process with SIGHUP ignored.
    let terminal_signals =
        [libc::SIGHUP, libc::SIGQUIT].into_iter().filter(|&number| !is_ignored(number));
    let mut signals = terminal_signals
        .chain([libc::SIGTERM, libc::SIGINT])
        .map(|number| signal(SignalKind::from_raw(number)))
        .collect::<Result<Vec<_>, _>>()?;
    Ok(async move {
        select_all(signals.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
    })
}

#[cfg(unix)]
fn is_ignored(signal_number: libc::c_int) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with a null new action the call only writes
    // the current one to it.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal_number, std::ptr::null(), &raw mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

#[cfg(not(unix))]
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
