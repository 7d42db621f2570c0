//! A link to a coordinator in this process. It carries the cluster's gRPC, over a pipe in
//! memory, so no port is open.

use anyhow::Result;
use hyper_util::rt::TokioIo;
use lacuna_coordinator::Coordinator;
use lacuna_proto::{CoordinatorClient, Credentials};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::transport::{Endpoint, Server};

const PIPE_BYTES: usize = 1 << 16;

pub async fn connect(coordinator: Coordinator) -> Result<CoordinatorClient> {
    let credentials = Credentials::new(&Credentials::new_token());
    let (listener, incoming) = tokio::sync::mpsc::unbounded_channel();
    tokio::spawn(
        coordinator
            .router(Server::builder(), credentials.clone())
            .serve_with_incoming(UnboundedReceiverStream::new(incoming)),
    );
    let connector = tower::service_fn(move |_| {
        let (near, far) = tokio::io::duplex(PIPE_BYTES);
        std::future::ready(listener.send(Ok::<_, std::io::Error>(far)).map(|()| TokioIo::new(near)))
    });
    // The address is only a name for HTTP/2's headers.
    Ok(CoordinatorClient::by_channel(
        Endpoint::from_static("http://lacuna.invalid").connect_with_connector(connector).await?,
        credentials,
    ))
}
