//! Where credentials come from. Every endpoint, the metadata service's too, is a mock on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use crate::harness::{Ran, TestEnvironment};

/// Answers 403 to everything, after sending each request's head to the receiver.
fn start_mock_server() -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let (sender, receiver) = channel();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let _ =
                sender.send(Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\n"));
            let _ = stream.write_all(
                b"HTTP/1.1 403 Forbidden\r\ncontent-length: 0\r\nconnection: close\r\n\r\n",
            );
        }
    });
    (address, receiver)
}

/// Opens `store` with no variables but the mock's and `variables`. Returns the error and the requests.
fn open_store(
    environment: &TestEnvironment,
    store: &str,
    variables: &[(&str, &str)],
) -> (String, Vec<String>) {
    let (address, requests) = start_mock_server();
    let mut command =
        environment.command(&["coordinator", "--store", store, "--access", "access.json"]);
    command.env_clear().env("HOME", environment.path("home")).env("PATH", environment.path("bin"));
    for name in [
        "AWS_ENDPOINT",
        "AWS_METADATA_ENDPOINT",
        "GOOGLE_BASE_URL",
        "AZURE_STORAGE_ENDPOINT",
        "AZURE_MSI_ENDPOINT",
    ] {
        command.env(name, format!("http://{address}"));
    }
    for name in ["AWS_ALLOW_HTTP", "GOOGLE_ALLOW_HTTP", "AZURE_ALLOW_HTTP"] {
        command.env(name, "true");
    }
    // Google's token endpoint cannot be redirected, so no token is requested.
    command.env("GOOGLE_SKIP_SIGNATURE", "true").env("AZURE_STORAGE_ACCOUNT_NAME", "account");
    let message =
        Ran::expecting(1, command.envs(variables.iter().copied()).output().unwrap()).stderr;
    (message, requests.try_iter().collect())
}

#[test]
fn without_credentials_nothing_is_requested_and_the_error_names_the_login_command() {
    let environment = TestEnvironment::new();
    let managed_identity =
        [("AZURE_CREDENTIAL_TYPE", "managed_identity"), ("AZURE_STORAGE_TOKEN", "dummy")];
    for (store, variables, expected) in [
        ("s3://bucket/store", &[("AWS_PROFILE", "lab")][..], "aws configure export-credentials"),
        ("gs://bucket/store", &[], "gcloud auth application-default login"),
        ("az://container/store", &[], "az login"),
        ("az://container/store", &managed_identity, "LACUNA_CLOUD_METADATA=1"),
    ] {
        let (message, requests) = open_store(&environment, store, variables);
        assert!(message.contains(expected) && requests.is_empty(), "{message} {requests:?}");
    }
}

#[test]
fn the_opt_in_allows_a_metadata_request() {
    let variables = [("LACUNA_CLOUD_METADATA", "1")];
    let (message, requests) = open_store(&TestEnvironment::new(), "s3://bucket/store", &variables);
    assert!(requests.iter().any(|request| request.contains("/latest/api/token")), "{message}");
}

#[cfg(unix)]
#[test]
fn gclouds_default_login_file_is_read() {
    for (directory, variables) in
        [("home/.config/gcloud", &[][..]), ("custom", &[("CLOUDSDK_CONFIG", "custom")])]
    {
        let environment = TestEnvironment::new();
        let path = format!("{directory}/application_default_credentials.json");
        environment.write(&path, r#"{"type": "authorized_user", "client_id": "a", "client_secret": "b", "refresh_token": "c"}"#);
        let (message, requests) = open_store(&environment, "gs://bucket/store", variables);
        assert!(requests.iter().any(|request| request.contains("/bucket/store")), "{message}");

        environment.edit(&path, "refresh_token", "other");
        let (message, _) = open_store(&environment, "gs://bucket/store", variables);
        assert!(message.contains("refresh_token"), "{message}");
    }
}

#[cfg(unix)]
#[test]
#[ignore = "needs a shell"]
fn the_azure_clis_token_authorizes_requests() {
    let environment = TestEnvironment::new();
    let reply = r#"{"accessToken": "dummy-token", "expiresOn": "2100-01-01 00:00:00.000000", "tokenType": "Bearer"}"#;
    crate::slurm::write_script(&environment, "bin/az", &format!("echo '{reply}'"));
    let (message, requests) = open_store(&environment, "az://container/store", &[]);
    assert!(!requests.is_empty(), "{message}");
    assert!(requests.iter().all(|request| request.contains("Bearer dummy-token")), "{requests:?}");
}
