//! The gRPC service: it turns calls into the scheduler's events, and its decisions into replies.

use std::time::Duration;

use lacuna_proto::coordinator_server::{self, CoordinatorServer};
use lacuna_proto::{self as proto, Credentials, Empty};
use lacuna_store::{FORMAT_VERSION, Stored};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_stream::wrappers::ReceiverStream;
use tonic::service::Routes;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::Server;
use tonic::transport::server::Router;
use tonic::{Request, Response, Status};

use crate::driver::State;
use crate::records::Record;
use crate::scheduler::{JobId, Time, WorkerId};
use crate::{Coordinator, health, metrics, wire};

/// No request carries more than keys and short messages.
const LARGEST_REQUEST: usize = 256 << 10;
/// How long a request for tasks is held open when there are none.
const LEASE_WAIT: Duration = Duration::from_secs(2);
/// How often a watcher hears of a running job.
const WATCH_INTERVAL: Duration = Duration::from_millis(100);

impl Coordinator {
    /// The service on a server, behind the check of every call's token and version, and the health
    /// check, which needs neither.
    pub fn router(self, mut server: Server, credentials: Credentials) -> Router {
        server.add_routes(self.add_services(Routes::default(), credentials))
    }

    /// As `router`, and `/metrics` for requests that carry the token.
    pub fn router_with_metrics(self, mut server: Server, credentials: Credentials) -> Router {
        let routes = metrics::build_routes(self.clone(), credentials.clone());
        server.add_routes(self.add_services(routes, credentials))
    }

    fn add_services(self, routes: Routes, credentials: Credentials) -> Routes {
        let service = CoordinatorServer::new(self).max_decoding_message_size(LARGEST_REQUEST);
        routes
            .add_service(InterceptedService::new(service, move |request| {
                credentials.admit(request)
            }))
            .add_service(health::build_service())
    }

    fn named(&self, request: &Request<proto::JobName>) -> Result<JobId, Status> {
        let find = |state: &mut State, _| {
            Record::find(state.records.values(), &request.get_ref().name)
                .map(|record| JobId(record.job))
        };
        self.with(find).map_err(|error| Status::not_found(error.to_string()))
    }

    /// Answers only once the change is in the store, so that no restart can undo it.
    async fn change(
        &self,
        job: JobId,
        change: impl FnOnce(&mut State, Time),
    ) -> Reply<proto::JobStatus> {
        self.handle(change);
        self.save().await.map_err(|error| {
            Status::aborted(format!(
                "the change is made, but a restart would undo it, since {error}"
            ))
        })?;
        Ok(Response::new(self.with(|state, now| wire::job_status(state, job, now))))
    }
}

type Reply<T> = Result<Response<T>, Status>;

#[tonic::async_trait]
impl coordinator_server::Coordinator for Coordinator {
    type WatchStream = ReceiverStream<Result<proto::JobStatus, Status>>;

    async fn get_store_info(&self, _: Request<Empty>) -> Reply<proto::StoreInfo> {
        Ok(Response::new(self.0.store_info.clone()))
    }

    async fn submit(&self, request: Request<proto::SubmitRequest>) -> Reply<proto::JobStatus> {
        let request = request.into_inner();
        let (job, inputs) =
            (JobId(wire::key(&request.job)?), Stored::at(wire::key(&request.inputs)?));
        let submit = |state: &mut State, now| {
            let record = state
                .records
                .entry(job)
                .or_insert_with(|| Record::new(&request.sweep, job.0, inputs, now));
            record.inputs = inputs;
            record.job_format = FORMAT_VERSION;
            state.scheduler.submit(job, now);
        };
        self.change(job, submit).await
    }

    async fn retry(&self, request: Request<proto::JobName>) -> Reply<proto::JobStatus> {
        let job = self.named(&request)?;
        self.change(job, |state, now| state.scheduler.submit(job, now)).await
    }

    async fn cancel(&self, request: Request<proto::JobName>) -> Reply<proto::JobStatus> {
        let job = self.named(&request)?;
        self.change(job, |state, now| state.scheduler.cancel(job, now)).await
    }

    async fn status(&self, request: Request<proto::JobName>) -> Reply<proto::ClusterStatus> {
        let only =
            (!request.get_ref().name.is_empty()).then(|| self.named(&request)).transpose()?;
        Ok(Response::new(self.with(|state, now| {
            let jobs = state.records.keys().filter(|&&job| only.is_none_or(|only| only == job));
            proto::ClusterStatus {
                jobs: jobs.map(|&job| wire::job_status(state, job, now)).collect(),
                workers: state
                    .scheduler
                    .workers()
                    .map(|worker| wire::worker_status(worker, now))
                    .collect(),
            }
        })))
    }

    async fn watch(&self, request: Request<proto::JobName>) -> Reply<Self::WatchStream> {
        let (job, coordinator) = (self.named(&request)?, self.clone());
        let (sender, receiver) = mpsc::channel(1);
        tokio::spawn(async move {
            loop {
                let planned = coordinator.0.planned.notified();
                let status = coordinator.with(|state, now| wire::job_status(state, job, now));
                let has_ended = status.ending.is_some();
                if sender.send(Ok(status)).await.is_err() || has_ended {
                    break;
                }
                let _ = timeout(WATCH_INTERVAL, planned).await;
            }
        });
        Ok(Response::new(receiver.into()))
    }

    async fn logs(&self, request: Request<proto::JobName>) -> Reply<proto::Log> {
        let job = self.named(&request)?;
        let entry = |(time, message): &(Time, String)| proto::LogEntry {
            time: time.as_secs(),
            message: message.clone(),
        };
        Ok(Response::new(proto::Log {
            entries: self
                .with(|state, _| state.scheduler.history(job).log.iter().map(entry).collect()),
        }))
    }

    async fn lease(&self, request: Request<proto::WorkerResources>) -> Reply<proto::Tasks> {
        let resources = request.into_inner();
        if resources.store_identity != self.0.store_info.store_identity {
            return Err(Status::failed_precondition(
                "the coordinator now has another store\nStart this worker again.",
            ));
        }
        let worker = WorkerId(resources.worker);
        self.with(|state, now| {
            state.scheduler.register_worker(worker, wire::resources(resources), now)
        });
        let wait_for_tasks = async {
            loop {
                // Made before looking, so that a change in between is not missed.
                let new_tasks = self.0.new_tasks.notified();
                let tasks = self.with(|state, now| state.scheduler.assign(worker, now));
                if !tasks.is_empty() {
                    return tasks;
                }
                new_tasks.await;
            }
        };
        Ok(Response::new(wire::tasks(
            timeout(LEASE_WAIT, wait_for_tasks).await.unwrap_or_default(),
        )))
    }

    async fn heartbeat(&self, request: Request<proto::HeartbeatRequest>) -> Reply<Empty> {
        let proto::HeartbeatRequest { worker, running } = request.into_inner();
        let running = running
            .iter()
            .map(|task| Ok((wire::key(&task.key)?, task.share, task.steps)))
            .collect::<Result<Vec<_>, Status>>()?;
        self.with(|state, now| state.scheduler.heartbeat(WorkerId(worker), &running, now));
        Ok(Response::new(Empty {}))
    }

    async fn report(&self, request: Request<proto::ReportRequest>) -> Reply<proto::Tasks> {
        let report = request.into_inner();
        let (worker, key) = (WorkerId(report.worker), wire::key(&report.key)?);
        let next = self.handle(|State { scheduler, .. }, now| {
            match report.failure {
                None => scheduler.task_succeeded(worker, key, now),
                Some(failure) => scheduler.task_failed(worker, key, &wire::failure(failure), now),
            }
            scheduler.assign(worker, now)
        });
        Ok(Response::new(wire::tasks(next)))
    }

    async fn leave(&self, request: Request<proto::WorkerId>) -> Reply<Empty> {
        self.handle(|state, now| state.scheduler.worker_left(WorkerId(request.get_ref().id), now));
        Ok(Response::new(Empty {}))
    }
}
