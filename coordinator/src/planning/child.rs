//! The planning process's side: it answers requests for one job until its standard input closes.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver};

use lacuna_store::{Store, Stored};
use lacuna_study::{Error, Observer, PlanInterrupt, Planner, Studies};

use super::protocol::{PlanRequest, PlannerMessage, read_message, write_message};
use crate::scheduler::{Failure, Plan};

/// A failure to open the `store` is the answer to the first request.
pub fn serve_plans(studies: Studies, store: lacuna_store::Result<Store>) {
    let requests = receive_requests();
    let Ok(first_request) = requests.recv() else { return };
    let store = match store {
        Ok(store) => store.with_tracing().with_write_queue(),
        Err(error) => return send(&describe_failure(&error.into())),
    };
    let planner =
        Planner::new(&store, &ProgressSender, first_request.stage_check, first_request.job_format);
    for request in [first_request].into_iter().chain(requests) {
        let run = || {
            let plan = match studies.plan(Stored::at(request.job), &planner) {
                Ok(results) => Plan::Finished(results.key()),
                Err(PlanInterrupt::Waiting(stage)) => Plan::Stage(stage),
                Err(PlanInterrupt::Failed(error)) => return Err(error),
            };
            let used_keys =
                store.with_tracing().with_replicas(true).add(&store.list_used_keys())?;
            store.flush()?;
            Ok(PlannerMessage::Planned { plan, used_keys: Some(used_keys) })
        };
        let result = catch_unwind(AssertUnwindSafe(run)).unwrap_or(Err(Error::Bug));
        send(&result.unwrap_or_else(|error| describe_failure(&error)));
    }
}

/// Answers the requests with `plans` in turn, for measuring a coordinator without a study.
pub fn serve_plans_with(plans: impl IntoIterator<Item = Plan>) {
    for (_, plan) in receive_requests().into_iter().zip(plans) {
        send(&PlannerMessage::Planned { plan, used_keys: None });
    }
}

/// The process exits when the coordinator does, even in the middle of a plan.
fn receive_requests() -> Receiver<PlanRequest> {
    // Where memory is limited for the whole group, Linux then kills this process and not its parent.
    #[cfg(target_os = "linux")]
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        while read_message(&mut std::io::stdin()).is_ok_and(|request| sender.send(request).is_ok())
        {
        }
        std::process::exit(0)
    });
    receiver
}

fn describe_failure(error: &Error) -> PlannerMessage {
    let plan = Plan::Failed(Failure { kind: error.kind(), message: error.to_string() });
    PlannerMessage::Planned { plan, used_keys: None }
}

fn send(message: &PlannerMessage) {
    // If the coordinator is gone, the thread that reads its requests ends the process.
    let _ = write_message(&mut std::io::stdout().lock(), message);
}

struct ProgressSender;

impl Observer for ProgressSender {
    fn report_stage(&self, stage: &str, task_count: usize, stored_count: usize) {
        send(&PlannerMessage::StageReached { stage: stage.to_owned(), task_count, stored_count });
    }

    fn report_progress(&self, stage: &str, fraction: f64) {
        send(&PlannerMessage::StageAdvanced { stage: stage.to_owned(), fraction });
    }
}
