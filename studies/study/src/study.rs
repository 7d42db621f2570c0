//! A study, and a job of one from its submission to its results.

use lacuna_formats::sweep::SweepFile;
use lacuna_store::{Key, Store, Stored};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::executor::TaskHandler;
use crate::loader::InputLoader;
use crate::planner::{PlanInterrupt, Planner};
use crate::resources::JobFootprint;
use crate::results::Results;

pub trait Study: Send + Sync {
    /// The value of `study` in a sweep file.
    fn name(&self) -> &'static str;

    /// Changes whenever the same sweep would give other tables.
    fn version(&self) -> u32;

    /// The files that `lacuna init` writes, by their paths: a commented sweep, and inputs for it.
    fn starter(&self) -> &'static [(&'static str, &'static str)];

    /// What a job may write besides its report: the name of each table, and a glob for other files.
    /// An input at such a path is refused, so outputs that are meant to be read back are omitted.
    fn get_output_names(&self) -> &'static [&'static str];

    /// Reads and checks a sweep and all that it names. Nothing later reads the user's files.
    fn prepare(&self, sweep: &SweepFile, loader: &mut InputLoader) -> Result<Prepared>;

    /// Stores, in the current format, the specification of a job that 0.1.0 or 0.2.0 stored.
    fn migrate_format_1_spec(&self, spec: Key, store: &Store) -> Result<Key>;

    /// Goes through the stages from the first, and halts at the first one with tasks left to do.
    fn plan(&self, spec: Key, planner: &Planner) -> Result<Results, PlanInterrupt>;

    fn list_task_handlers(&self) -> Vec<TaskHandler>;
}

pub struct Prepared {
    /// The study's own description of the job, in the store.
    pub spec: Key,
    /// The sweep with every default filled in.
    pub resolved: serde_json::Value,
    /// Only if the sweep is being checked.
    pub footprint: Option<JobFootprint>,
}

/// A submitted sweep, as the store keeps it.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub study: String,
    pub spec: Key,
    /// The text of `run.json`.
    pub record: String,
}

/// A job that is ready for a coordinator.
#[derive(Clone)]
pub struct Submission {
    pub job: Stored<Job>,
    /// The artifacts that were made of the user's files.
    pub inputs: Stored<Vec<Key>>,
    /// Only if the sweep is being checked.
    pub footprint: Option<JobFootprint>,
}

/// The studies that this program has.
#[derive(Clone, Copy)]
pub struct Studies(pub &'static [&'static dyn Study]);

impl Studies {
    /// Checks a sweep and stores it as a job.
    pub fn prepare(self, sweep: &SweepFile, loader: &mut InputLoader) -> Result<Submission> {
        #[derive(Deserialize)]
        struct Named {
            study: Option<String>,
        }
        let name = sweep.parse::<Named>()?.study;
        let study = name.as_deref().and_then(|name| self.find(name).ok()).ok_or_else(|| {
            let fault = name.map_or("the key `study` is missing".into(), |name| {
                format!("there is no study `{name}`")
            });
            let lines: Vec<_> =
                self.0.iter().map(|study| format!("`study = \"{}\"`", study.name())).collect();
            sweep
                .get_location()
                .error(fault, format!("Begin the file with {}.", lines.join(" or ")))
        })?;
        let Prepared { spec, resolved, footprint } = study.prepare(sweep, loader)?;
        let job = Job { study: study.name().to_owned(), spec, record: loader.record(resolved) };
        let job = loader.store.add(&job)?;
        let inputs = loader.store.add(&loader.store.list_used_keys())?;
        loader.store.flush()?;
        Ok(Submission { job, inputs, footprint })
    }

    /// The job's results, or the stage that must run before there can be any.
    pub fn plan(
        self,
        job: Stored<Job>,
        planner: &Planner,
    ) -> Result<Stored<Results>, PlanInterrupt> {
        let store = planner.store;
        let job = store.get(job)?;
        let study = self.find(&job.study)?;
        let inputs =
            ("results", env!("CARGO_PKG_VERSION"), study.name(), study.version(), job.spec);
        let target = Stored::<Results>::at(Key::derive_from_inputs(&inputs));
        if let Some(results) = store.find(target)?
            && results.is_readable(store)?
        {
            return Ok(target);
        }
        let spec = match planner.job_format {
            1 => study.migrate_format_1_spec(job.spec, store)?,
            _ => job.spec,
        };
        let results = study.plan(spec, planner)?;
        store.put_manifest(target, &Results { sources: store.list_used_keys(), ..results })?;
        Ok(target)
    }

    pub fn list_task_handlers(self) -> Vec<TaskHandler> {
        self.0.iter().flat_map(|study| study.list_task_handlers()).collect()
    }

    pub fn find(self, name: &str) -> Result<&'static dyn Study> {
        self.0
            .iter()
            .copied()
            .find(|study| study.name() == name)
            .ok_or_else(|| Error::Foreign(name.to_owned()))
    }
}
