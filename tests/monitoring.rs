//! The coordinator's health check, its metrics, and the log's formats.

use lacuna_proto::coordinator_client::CoordinatorClient;
use lacuna_proto::{Access, Empty};
use serde_json::Value;
use tonic::Code;
use tonic::transport::Endpoint;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;

use crate::cluster::{assert_same_as_run, coordinator, submit, worker};
use crate::harness::{TestEnvironment, wait_until};

/// The call of a kubelet's probe: no token, and the empty service name.
pub fn is_serving(endpoint: &Endpoint) -> bool {
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let reply =
            HealthClient::new(endpoint.connect_lazy()).check(HealthCheckRequest::default()).await;
        reply.is_ok_and(|reply| reply.get_ref().status() == ServingStatus::Serving)
    })
}

/// Requests `/metrics` over TLS, with the settings that the manual gives Prometheus.
fn scrape(environment: &TestEnvironment, token: Option<&str>) -> (u16, String) {
    let access: Value = serde_json::from_str(&environment.read("access.json")).unwrap();
    let address: std::net::SocketAddr = access["address"].as_str().unwrap().parse().unwrap();
    let certificate =
        reqwest::Certificate::from_pem(access["certificate"].as_str().unwrap().as_bytes());
    let client = reqwest::blocking::Client::builder()
        .no_proxy()
        .tls_certs_only([certificate.unwrap()])
        .resolve("coordinator.lacuna.invalid", address);
    let url = format!("https://coordinator.lacuna.invalid:{}/metrics", address.port());
    let mut request = client.build().unwrap().get(url);
    if let Some(token) = token {
        request = request.bearer_auth(token);
    }
    let response = request.send().unwrap();
    (response.status().as_u16(), response.text().unwrap())
}

fn read_token(environment: &TestEnvironment) -> String {
    let access: Value = serde_json::from_str(&environment.read("access.json")).unwrap();
    access["token"].as_str().unwrap().to_owned()
}

#[test]
fn the_plaintext_port_serves_only_the_health_check() {
    let environment = TestEnvironment::new();
    let _coordinator =
        coordinator(&environment, "store", &["--health-listen", "127.0.0.1:0", "--metrics"]);
    let address = wait_until("the health check's address is logged", || {
        Some(
            environment
                .read("log")
                .split_once("health check at ")?
                .1
                .split_once('\n')?
                .0
                .to_owned(),
        )
    });
    let access = Access::read(&environment.path("access.json")).unwrap();
    let plaintext = Endpoint::from_shared(format!("http://{address}")).unwrap();
    assert!(is_serving(&plaintext));
    assert!(is_serving(&access.endpoint().unwrap()));

    let reply = tokio::runtime::Runtime::new().unwrap().block_on(async {
        CoordinatorClient::with_interceptor(plaintext.connect_lazy(), access.credentials())
            .get_store_info(Empty {})
            .await
    });
    assert_eq!(reply.unwrap_err().code(), Code::Unimplemented);
    let client =
        reqwest::blocking::Client::builder().no_proxy().http2_prior_knowledge().build().unwrap();
    let request =
        client.get(format!("http://{address}/metrics")).bearer_auth(read_token(&environment));
    assert_eq!(request.send().unwrap().text().unwrap(), "");
}

#[test]
fn metrics_need_the_flag_and_the_token_and_follow_a_job() {
    let environment = TestEnvironment::from_case("slurm-submit-limit");
    environment.run();
    let without_metrics = coordinator(&environment, "store", &[]);
    let token = read_token(&environment);
    assert_eq!(scrape(&environment, Some(&token)).1, "");
    drop(without_metrics);

    let _coordinator = coordinator(&environment, "store", &["--metrics"]);
    for invalid_token in [None, Some("wrong")] {
        assert_eq!(scrape(&environment, invalid_token), (401, String::new()));
    }
    let get_metric = |name: &str| -> u64 {
        let (_, text) = scrape(&environment, Some(&token));
        text.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok()).expect(&text)
    };
    let job = submit(&environment);
    wait_until("tasks are queued", || {
        (get_metric(r#"lacuna_tasks{state="remaining"}"#) > 0).then_some(())
    });
    assert_eq!(get_metric(r#"lacuna_jobs{state="running"}"#), 1);
    assert_eq!(get_metric(r#"lacuna_workers{device="cpu"}"#), 0);

    let _worker = worker(&environment);
    assert_same_as_run(&environment, &job);
    for (name, expected) in [
        (r#"lacuna_jobs{state="running"}"#, 0),
        (r#"lacuna_jobs{state="finished"}"#, 1),
        (r#"lacuna_tasks{state="remaining"}"#, 0),
        (r#"lacuna_workers{device="cpu"}"#, 1),
        ("lacuna_worker_cores", 1),
    ] {
        assert_eq!(get_metric(name), expected, "{name}");
    }
}

#[test]
fn logs_can_be_json_and_filtered_by_level() {
    let mut environment = TestEnvironment::from_case("slurm-submit-limit");
    environment.variables.push(("LACUNA_LOG_FORMAT", "json".to_owned()));
    let parse_events = |text: String| {
        Vec::<Value>::from_iter(text.lines().map(|line| serde_json::from_str(line).unwrap()))
    };
    let events = parse_events(environment.run().stderr);
    assert!(
        events.iter().any(|event| event["level"] == "INFO" && event["heading"] == "alignment"),
        "{events:?}"
    );

    environment.variables.push(("LACUNA_LOG", "error".to_owned()));
    assert_eq!(environment.lacuna(&["run", "sweep.toml", "--store", "other"]).stderr, "");
    let [event] = parse_events(environment.failing(&["run", "absent.toml"])).try_into().unwrap();
    assert!(
        event["level"] == "ERROR" && event["message"].as_str().unwrap().contains("absent.toml")
    );
}
