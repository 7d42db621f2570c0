//! The real coordinator with 100,000 empty tasks, and 500 simulated workers over TLS.
//! `bench/cluster.py` runs the two halves as two processes.

use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use lacuna_coordinator::Coordinator;
use lacuna_coordinator::planning::{PlannerCommand, serve_plans_with};
use lacuna_coordinator::scheduler::{Plan, Policy};
use lacuna_proto::{
    Access, CoordinatorClient, HeartbeatRequest, JobName, ReportRequest, StoreInfo, SubmitRequest,
    WorkerResources,
};
use lacuna_store::{Key, Store};
use lacuna_study::{Context, Stage, Task, TaskEnvelope};
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;

const TASKS: usize = 100_000;
const WORKERS: u64 = 500;

#[derive(serde::Serialize, serde::Deserialize)]
struct Nothing(usize);

impl Task for Nothing {
    const NAME: &'static str = "nothing";
    const VERSION: u32 = 1;
    type Output = ();

    fn run(&self, _: &Context) -> lacuna_study::Result<()> {
        Ok(())
    }
}

fn serve_empty_tasks() {
    let tasks = (0..TASKS).map(|index| TaskEnvelope::of(&Nothing(index))).collect();
    serve_plans_with([
        Plan::Stage(Stage { name: "nothing".to_owned(), tasks }),
        Plan::Finished(Key::of_content(&[])),
    ]);
}

async fn coordinate(access_file: &Path, store: Store) -> Result<()> {
    let listener = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let access = Access::generate(listener.local_addr()?.to_string(), listener.local_addr()?)?;
    access.write(access_file)?;
    let coordinator = Coordinator::start(
        store,
        StoreInfo::default(),
        PlannerCommand(vec!["planner".to_owned(), String::new()]),
        Policy::CLUSTER,
        Vec::new(),
    );
    let router = coordinator
        .router(Server::builder().tls_config(access.server_tls())?, access.credentials());
    Ok(router.serve_with_incoming(TcpIncoming::from(listener).with_nodelay(Some(true))).await?)
}

/// Makes the calls that a real one-core worker makes, on a connection of its own.
async fn simulate(link: CoordinatorClient, worker: u64) -> Result<()> {
    let beating = link.clone();
    tokio::spawn(async move {
        while beating
            .call(|mut client| async move {
                client.heartbeat(HeartbeatRequest { worker, running: Vec::new() }).await
            })
            .await
            .is_ok()
        {
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
    });
    loop {
        let mut tasks = link
            .call(|mut client| async move {
                client
                    .lease(WorkerResources { worker, cores: 1, ..WorkerResources::default() })
                    .await
            })
            .await?
            .tasks;
        while let Some(task) = tasks.pop() {
            let report = &ReportRequest { worker, key: task.key, failure: None };
            tasks.extend(
                link.call(|mut client| async move { client.report(report.clone()).await })
                    .await?
                    .tasks,
            );
        }
    }
}

async fn load(access_file: &Path, job: Key) -> Result<()> {
    let connect = || CoordinatorClient::by_file(access_file.to_owned(), Duration::from_secs(20));
    (0..WORKERS).for_each(|worker| drop(tokio::spawn(simulate(connect(), worker))));
    let link = connect();
    let status = || link.call(|mut client| async move { client.status(JobName::default()).await });
    while status().await?.workers.len() < WORKERS as usize {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    let (started, request) = (
        Instant::now(),
        &SubmitRequest { sweep: "idle".into(), job: job.to_vec(), inputs: job.to_vec() },
    );
    link.call(|mut client| async move { client.submit(request.clone()).await }).await?;
    while status().await?.jobs[0].ending.is_none() {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    let (seconds, finished) = (
        started.elapsed().as_secs_f64(),
        status().await?.workers.iter().map(|worker| worker.finished).sum::<u64>(),
    );
    println!("{}", serde_json::json!({"tasks": finished, "seconds": seconds}));
    Ok(())
}

fn main() -> Result<()> {
    let [_, half, access_file] = &Vec::from_iter(std::env::args())[..] else {
        bail!("usage: scale coordinator|workers ACCESS")
    };
    if half == "planner" {
        serve_empty_tasks();
        return Ok(());
    }
    let access_file = PathBuf::from(access_file);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        if half == "coordinator" {
            coordinate(&access_file, Store::in_memory()).await
        } else {
            load(&access_file, Key::of_content(&[])).await
        }
    })
}
