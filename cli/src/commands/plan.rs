//! The process in which a coordinator plans one job and builds its tables.

use anyhow::Result;
use lacuna_coordinator::planning::{PlannerCommand, serve_plans};
use lacuna_proto::StoreInfo;
use lacuna_store::Store;
use lacuna_study::Studies;

#[derive(clap::Args)]
pub struct PlanJob {
    store: String,
    store_identity: String,
}

impl PlanJob {
    pub fn create_command(store: &StoreInfo) -> PlannerCommand {
        PlannerCommand(vec![
            "plan-job".to_owned(),
            store.store.clone(),
            store.store_identity.clone(),
        ])
    }

    pub fn execute(self, studies: Studies) -> Result<()> {
        serve_plans(studies, Store::join(&self.store.parse()?, Some(&self.store_identity)));
        Ok(())
    }
}
