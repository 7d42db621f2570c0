//! What the coordinator refuses, asked over its real TLS port.

use lacuna_proto::coordinator_client::CoordinatorClient;
use lacuna_proto::{Access, Credentials, Empty, JobName};
use tonic::service::Interceptor;
use tonic::{Code, Request, Status};

use crate::cluster::coordinator;
use crate::harness::{TestEnvironment, repository};

fn with_coordinator(test: impl AsyncFnOnce(Access)) {
    let environment = TestEnvironment::new();
    let _coordinator = coordinator(&environment, "store", &[]);
    tokio::runtime::Runtime::new()
        .unwrap()
        .block_on(test(Access::read(&environment.path("access.json")).unwrap()));
}

/// An empty message is valid for every RPC, and the names come from the contract, so that a new
/// RPC cannot be forgotten.
async fn call_every_rpc(access: &Access, credentials: Option<Credentials>) -> Vec<Option<Status>> {
    let contract = std::fs::read_to_string(repository().join("proto/lacuna.proto")).unwrap();
    let mut client = tonic::client::Grpc::new(access.endpoint().unwrap().connect().await.unwrap());
    let mut outcomes = Vec::new();
    for (name, _) in
        contract.lines().filter_map(|line| line.trim().strip_prefix("rpc ")?.split_once('('))
    {
        let request = credentials.clone().map_or(Request::new(()), |mut credentials| {
            credentials.call(Request::new(())).unwrap()
        });
        let path = format!("/lacuna.v1.Coordinator/{name}").parse().unwrap();
        client.ready().await.unwrap();
        outcomes.push(
            client
                .unary(
                    request.map(|()| Empty {}),
                    path,
                    tonic_prost::ProstCodec::<Empty, Empty>::default(),
                )
                .await
                .err(),
        );
    }
    outcomes
}

#[test]
fn every_rpc_refuses_a_missing_or_wrong_token_and_another_version() {
    with_coordinator(async |access| {
        let codes = async |credentials| {
            Vec::from_iter(
                call_every_rpc(&access, credentials)
                    .await
                    .into_iter()
                    .map(|error| error.map(|error| error.code())),
            )
        };
        let admitted = codes(Some(access.credentials())).await;
        assert!(
            admitted.len() >= 11
                && !admitted.contains(&Some(Code::Unauthenticated))
                && !admitted.contains(&Some(Code::Unimplemented))
        );
        for credentials in
            [None, Some(Credentials::new("")), Some(Credentials::new(&Credentials::new_token()))]
        {
            assert_eq!(codes(credentials).await, vec![Some(Code::Unauthenticated); admitted.len()]);
        }

        let mut older = access.credentials();
        older.version = "0.0.7".to_owned();
        for error in call_every_rpc(&access, Some(older)).await {
            let message = error.unwrap().message().to_owned();
            assert!(
                message.contains("0.0.7") && message.contains(env!("CARGO_PKG_VERSION")),
                "{message}"
            );
        }
    });
}

#[test]
fn an_oversized_request_is_refused_and_the_coordinator_goes_on() {
    with_coordinator(async |access| {
        let mut client = CoordinatorClient::with_interceptor(
            access.endpoint().unwrap().connect_lazy(),
            access.credentials(),
        );
        assert_eq!(
            client.status(JobName { name: "x".repeat(64 << 20) }).await.unwrap_err().code(),
            Code::OutOfRange
        );
        assert!(client.get_store_info(Empty {}).await.is_ok());
    });
}

#[test]
fn neither_plain_text_nor_another_certificate_connects() {
    with_coordinator(async |access| {
        let plain =
            tonic::transport::Endpoint::from_shared(format!("http://{}", access.address)).unwrap();
        let stranger =
            Access::generate(access.address.clone(), access.listen).unwrap().endpoint().unwrap();
        for endpoint in [plain, stranger] {
            assert!(
                CoordinatorClient::with_interceptor(endpoint.connect_lazy(), access.credentials())
                    .get_store_info(Empty {})
                    .await
                    .is_err()
            );
        }
    });
}
