//! Seeded faults against real processes and a real S3 server. The tables must not change.
//!
//! `LACUNA_CHAOS_ROUNDS` sets the number of rounds, each of which is a job in a new store, and
//! `LACUNA_CHAOS_SEED` the seed of the first.

use std::sync::atomic::Ordering;
use std::thread::sleep;
use std::time::Duration;

use futures_util::TryStreamExt;
use lacuna_learn::random::Random;
use object_store::aws::AmazonS3Builder;
use object_store::{ObjectStore, ObjectStoreExt};

use crate::cluster::{assert_same_as_run, both_studies, coordinator, submit, worker};
use crate::harness::{Process, TestEnvironment};
use crate::proxy::StoreProxy;
use crate::servers::{S3_KEYS, test_server, use_s3};

const FAULTS_PER_ROUND: usize = 4;

fn damage_an_artifact(store: &str, random: &mut Random) {
    let bucket = AmazonS3Builder::new()
        .with_url(store)
        .with_endpoint(format!("http://{}", test_server("S3")))
        .with_allow_http(true);
    let bucket =
        bucket.with_access_key_id(S3_KEYS[0]).with_secret_access_key(S3_KEYS[1]).build().unwrap();
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let folder = format!("{}/artifacts", store.trim_start_matches("s3://lacuna/"));
        let artifacts: Vec<_> = bucket.list(Some(&folder.into())).try_collect().await.unwrap();
        bucket
            .put(&artifacts[random.up_to(artifacts.len() - 1)].location, "damaged".into())
            .await
            .unwrap();
    });
}

fn round(seed: u32, environment: &TestEnvironment, store: &str, proxy: &StoreProxy) {
    let mut random = Random::new(seed);
    let start = || coordinator(environment, store, &[]);
    let (mut coordinator, mut workers, mut frozen) =
        (Some(start()), [worker(environment), worker(environment)], Vec::<Process>::new());
    let job = submit(environment);
    for _ in 0..FAULTS_PER_ROUND {
        sleep(Duration::from_millis(random.up_to(500) as u64));
        let (fault, victim) = (random.up_to(5), &mut workers[random.up_to(1)]);
        println!(
            "round {seed}: fault {fault} while {}",
            environment.json(&["status", &job])["jobs"][0]["state"]
        );
        match fault {
            0 => *victim = worker(environment),
            1 => {
                // It wakes at the next freeze, and reports on a task that has gone to another.
                frozen.iter().for_each(|earlier| earlier.signal("CONT"));
                victim.signal("STOP");
                frozen.push(std::mem::replace(victim, worker(environment)));
            }
            2 => {
                coordinator.take();
                coordinator = Some(start());
            }
            3 | 4 => {
                let outage = if fault == 3 { &proxy.is_down } else { &proxy.is_full };
                outage.store(true, Ordering::Relaxed);
                sleep(Duration::from_millis(1500));
                outage.store(false, Ordering::Relaxed);
            }
            _ => damage_an_artifact(store, &mut random),
        }
        // As Slurm or Kubernetes would, for one that started while the store was down.
        for process in &mut workers {
            if process.0.try_wait().unwrap().is_some() {
                *process = worker(environment);
            }
        }
    }
    let _last = worker(environment);
    assert_same_as_run(environment, &job);
}

#[test]
#[ignore = "needs an S3 server"]
fn no_history_of_failures_changes_the_tables() {
    let get_setting =
        |name, default: u32| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let first_seed = get_setting("LACUNA_CHAOS_SEED", 0);
    let ((proxy, address), mut environments) =
        (StoreProxy::start(test_server("S3")), both_studies());
    environments[0].edit("sweep.toml", "seeds = 40", "seeds = 500");
    environments[1].edit("sweep.toml", "folds = 3", "folds = 20");
    let stores = environments.each_mut().map(|environment| {
        environment.run();
        use_s3(environment, &address)
    });
    for seed in first_seed..first_seed + get_setting("LACUNA_CHAOS_ROUNDS", 4) {
        let study = seed as usize % 2;
        round(seed, &environments[study], &format!("{}-{seed}", stores[study]), &proxy);
    }
}
