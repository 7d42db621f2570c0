//! The commands that make up a cluster.

use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZero;
use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, bail};
use humantime::parse_duration;
use lacuna_coordinator::Coordinator;
use lacuna_coordinator::records::Record;
use lacuna_coordinator::scheduler::Policy;
use lacuna_embed::{DeviceName, Gpu};
use lacuna_proto::{Access, CoordinatorClient, Empty};
use lacuna_store::Store;
use lacuna_study::TaskExecutor;
use lacuna_worker::Worker;

use super::plan::PlanJob;
use crate::client;
use crate::logging::log_warning;
use crate::output::say;
use crate::progress::log;
use crate::runtime::block_on;
use crate::server::{self, Listening, MonitoringArguments};
use crate::studies::STUDIES;

/// A worker hands its tasks back this long before its time is up, or a tenth of its time if that is less.
const TIME_LIMIT_MARGIN: Duration = Duration::from_secs(30);

#[derive(clap::Subcommand)]
pub enum Command {
    Coordinator(Coordinate),
    Worker(Task),
    /// Make an access file beforehand, for a coordinator that will be reached by a fixed name
    #[command(
        after_help = "Example:\n  lacuna access --address lacuna-coordinator:7070 --out access.json"
    )]
    Access {
        /// The name and port that workers and clients will dial
        #[arg(long, value_name = "HOST:PORT")]
        address: String,
        /// The file to write
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
    },
    /// Succeed if the coordinator answers
    #[command(after_help = "Example:\n  lacuna health --access ~/lacuna.json")]
    Health {
        #[command(flatten)]
        access: AccessFile,
        /// Dial the coordinator's port on this machine, and not its address
        #[arg(long)]
        local: bool,
    },
}

#[derive(clap::Args)]
pub struct AccessFile {
    /// The file with the coordinator's address, certificate and token
    #[arg(long = "access", env = "LACUNA_ACCESS", value_name = "FILE")]
    pub path: PathBuf,
}

/// Serve jobs to workers, and resume those that the store has on record
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  lacuna coordinator --store /scratch/me/lacuna --access ~/lacuna.json --listen 0.0.0.0"
)]
pub struct Coordinate {
    /// A folder that every machine mounts, or an s3://, gs:// or az:// URL
    #[arg(long, value_name = "PATH_OR_URL")]
    store: String,
    #[command(flatten)]
    access: AccessFile,
    /// Where to listen [default: as the access file records, or else loopback on a free port]
    #[arg(long, value_name = "ADDRESS", value_parser = server::parse_listen)]
    listen: Option<SocketAddr>,
    /// How long a silent worker keeps its tasks [default: 20s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    lease: Option<Duration>,
    /// How long a task may show no progress before it also goes to another worker [default: 15m]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    stall: Option<Duration>,
    #[command(flatten)]
    monitoring: MonitoringArguments,
}

/// Run a coordinator's tasks
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lacuna worker --access ~/lacuna.json --device cuda:0")]
pub struct Task {
    #[command(flatten)]
    access: AccessFile,
    /// cpu, cuda or cuda:N [default: a GPU if there is one]
    #[arg(long)]
    device: Option<DeviceName>,
    /// How many cores to use [default: all that this process may]
    #[arg(long, value_name = "N", env = "SLURM_CPUS_PER_TASK")]
    cores: Option<NonZero<usize>>,
    /// How long to try to reach the coordinator before giving up
    #[arg(long = "patience", value_name = "TIME", default_value = "5m", value_parser = parse_duration)]
    connect_timeout: Duration,
    /// Hand all tasks back and stop shortly before this much time has passed [default: Slurm's limit]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    time_limit: Option<Duration>,
}

impl Command {
    pub fn execute(self) -> Result<()> {
        match self {
            Self::Coordinator(command) => command.execute(),
            Self::Worker(command) => block_on(command.execute()),
            Self::Access { address, out } => {
                let port = address
                    .rsplit_once(':')
                    .and_then(|(_, port)| port.parse::<NonZero<u16>>().ok());
                let port = port
                    .context("the address has no port\nWrite it like lacuna-coordinator:7070.")?;
                if out.exists() {
                    bail!(
                        "{} is there already, and a cluster may depend on it\nRemove it first, or name another file.",
                        out.display()
                    );
                }
                let mut access =
                    Access::generate(address, (Ipv4Addr::UNSPECIFIED, port.get()).into())?;
                access.is_fixed = true;
                access.endpoint()?;
                access.write(&out)?;
                say(format_args!(
                    "Wrote {}. Anyone who can read it can use the cluster.",
                    out.display()
                ));
                Ok(())
            }
            Self::Health { access, local } => block_on(async {
                let mut access = Access::read(&access.path)?;
                if local {
                    access.address = format!("127.0.0.1:{}", access.listen.port());
                }
                let link = CoordinatorClient::by_access(access)?;
                link.call(|mut client| async move { client.get_store_info(Empty {}).await })
                    .await?;
                say(format_args!("The coordinator answers."));
                Ok(())
            }),
        }
    }
}

impl Coordinate {
    fn execute(self) -> Result<()> {
        let usual = Policy::CLUSTER;
        let policy = Policy {
            lease: self.lease.unwrap_or(usual.lease),
            stall: self.stall.unwrap_or(usual.stall),
            ..usual
        };
        if policy.lease.min(policy.stall) < Duration::from_secs(2) {
            bail!("--lease and --stall must be 2s or more, since workers report twice a second");
        }
        let location = self.store.parse()?;
        let store = Store::create(&location)?;
        let (store_info, (records, unreadable)) =
            (server::get_store_info(&location, &store), Record::read_all(&store)?);
        unreadable.iter().for_each(|error| log_warning(&error.to_string()));
        block_on(async {
            let (stop, listening) =
                (server::stop_signal()?, Listening::open(&self.access.path, self.listen).await?);
            log(
                "coordinator",
                &format!(
                    "serving {location} at {}; jobs on record: {}",
                    listening.access.address,
                    records.len()
                ),
            );
            let planner_command = PlanJob::create_command(&store_info);
            let coordinator =
                Coordinator::start(store, store_info, planner_command, policy, records);
            tokio::select! {
                served = listening.serve(coordinator.clone(), &self.monitoring) => served,
                () = stop => Ok(coordinator.save().await?),
            }
        })
    }
}

impl Task {
    async fn execute(self) -> Result<()> {
        let slurm_end =
            std::env::var("SLURM_JOB_END_TIME").ok().and_then(|seconds| seconds.parse().ok());
        let slurm_limit = slurm_end.and_then(|end| {
            UNIX_EPOCH.checked_add(Duration::from_secs(end))?.duration_since(SystemTime::now()).ok()
        });
        let limit = self
            .time_limit
            .or(slurm_limit)
            .map_or(Duration::MAX, |limit| limit - TIME_LIMIT_MARGIN.min(limit / 10));
        let (signal, time_is_up) = (server::stop_signal()?, tokio::time::sleep(limit));
        let mut stop = std::pin::pin!(async {
            tokio::select! {
                () = signal => log("worker", "told to stop; handing its tasks back"),
                () = time_is_up => log("worker", "its time is nearly up; handing its tasks back"),
            }
        });

        rayon::ThreadPoolBuilder::new()
            .num_threads(self.cores.map_or(0, NonZero::get))
            .build_global()?;
        let (gpu, cores) = (Gpu::open(self.device)?, rayon::current_num_threads());
        let link = client::link(self.access.path, self.connect_timeout);
        let (store, identity) = tokio::select! {
            joined = client::join_store(&link) => joined?,
            () = &mut stop => return Ok(()),
        };
        let device = gpu.as_ref().map_or("no GPU".to_owned(), |gpu| {
            format!("{} ({} GB)", gpu.name, gpu.memory_bytes >> 30)
        });
        log("worker", &format!("connected, with {device}; cores: {cores}"));
        Ok(Worker::new(
            link,
            TaskExecutor::new(
                store,
                STUDIES.list_task_handlers(),
                gpu,
                lacuna_study::get_cache_directory(),
            ),
            cores,
            identity,
        )
        .run(stop)
        .await?)
    }
}
