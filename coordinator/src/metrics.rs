//! Prometheus metrics, computed from the `Status` RPC's reply at each scrape.

use std::fmt;

use axum::http::header::{AUTHORIZATION, CONTENT_TYPE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use lacuna_proto::coordinator_server::Coordinator;
use lacuna_proto::job_status::Ending;
use lacuna_proto::{ClusterStatus, Credentials, JobName, JobStatus, StageStatus, WorkerStatus};
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;
use tonic::Request;
use tonic::metadata::MetadataMap;
use tonic::service::{Interceptor, Routes};

const OPENMETRICS_CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub fn build_routes(coordinator: impl Coordinator + Clone, credentials: Credentials) -> Routes {
    let handler =
        move |headers: HeaderMap| handle_scrape(coordinator.clone(), credentials.clone(), headers);
    Routes::default().into_axum_router().route("/metrics", get(handler)).into()
}

async fn handle_scrape(
    coordinator: impl Coordinator,
    credentials: Credentials,
    headers: HeaderMap,
) -> Response {
    if !has_token(credentials, &headers) {
        return StatusCode::UNAUTHORIZED.into_response();
    }
    let status = coordinator.status(Request::new(JobName::default())).await;
    match status.map(|status| encode_metrics(status.get_ref())) {
        Ok(Ok(text)) => ([(CONTENT_TYPE, OPENMETRICS_CONTENT_TYPE)], text).into_response(),
        _ => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

/// Prometheus sends no Lacuna version, so its token is checked together with our own version.
fn has_token(mut credentials: Credentials, headers: &HeaderMap) -> bool {
    let (Some(token), Ok(mut request)) =
        (headers.get(AUTHORIZATION), credentials.call(Request::new(())))
    else {
        return false;
    };
    let mut signed_headers = std::mem::take(request.metadata_mut()).into_headers();
    signed_headers.insert(AUTHORIZATION, token.clone());
    *request.metadata_mut() = MetadataMap::from_headers(signed_headers);
    credentials.admit(request).is_ok()
}

/// No label holds a job's or a worker's name, so the number of series is fixed.
fn encode_metrics(status: &ClusterStatus) -> Result<String, fmt::Error> {
    let count_jobs = |is_counted: fn(&JobStatus) -> bool| {
        status.jobs.iter().filter(|job| is_counted(job)).count() as u64
    };
    let sum_workers =
        |get_value: fn(&WorkerStatus) -> u64| status.workers.iter().map(get_value).sum();
    let running_jobs = || status.jobs.iter().filter(|job| job.ending.is_none());
    let sum_stages = |get_value: fn(&StageStatus) -> u64| {
        running_jobs().flat_map(|job| &job.stages).map(get_value).sum()
    };

    let mut registry = Registry::with_prefix("lacuna");
    let jobs = [
        ("running", count_jobs(|job| job.ending.is_none())),
        ("finished", count_jobs(|job| matches!(job.ending, Some(Ending::Results(_))))),
        ("failed", count_jobs(|job| matches!(job.ending, Some(Ending::Failure(_))))),
        ("cancelled", count_jobs(|job| matches!(job.ending, Some(Ending::Cancelled(_))))),
    ];
    registry.register("jobs", "Jobs on record", build_gauges("state", &jobs));
    let tasks = [
        ("reused", sum_stages(|stage| stage.reused)),
        ("computed", sum_stages(|stage| stage.computed)),
        (
            "remaining",
            sum_stages(|stage| stage.tasks.saturating_sub(stage.reused + stage.computed)),
        ),
    ];
    registry.register(
        "tasks",
        "Tasks in the stages that running jobs have reached",
        build_gauges("state", &tasks),
    );
    let leases = [
        ("running", sum_workers(|worker| worker.running)),
        ("stuck", sum_workers(|worker| worker.stuck)),
    ];
    registry.register("worker_tasks", "Tasks on workers", build_gauges("state", &leases));
    let workers = [
        ("cpu", sum_workers(|worker| (!has_gpu(worker)).into())),
        ("gpu", sum_workers(|worker| has_gpu(worker).into())),
    ];
    registry.register("workers", "Connected workers", build_gauges("device", &workers));
    let totals: [(&str, &str, u64); 3] = [
        (
            "worker_cores",
            "Cores of the connected workers",
            sum_workers(|worker| {
                worker.resources.as_ref().map_or(0, |resources| resources.cores.into())
            }),
        ),
        (
            "unschedulable_jobs",
            "Jobs whose next task fits no connected worker",
            count_jobs(|job| job.fits_no_worker),
        ),
        (
            "failures",
            "Failed or lost tasks and plans of running jobs",
            running_jobs().map(|job| job.failures).sum(),
        ),
    ];
    for (name, help, value) in totals {
        registry.register(name, help, ConstGauge::new(value as i64));
    }
    let mut text = String::new();
    encode(&mut text, &registry)?;
    Ok(text)
}

fn has_gpu(worker: &WorkerStatus) -> bool {
    worker.resources.as_ref().is_some_and(|resources| resources.gpu.is_some())
}

fn build_gauges(
    label: &'static str,
    values: &[(&'static str, u64)],
) -> Family<Vec<(&'static str, &'static str)>, Gauge> {
    let family = Family::<_, Gauge>::default();
    for &(label_value, value) in values {
        family.get_or_create(&vec![(label, label_value)]).set(value as i64);
    }
    family
}
