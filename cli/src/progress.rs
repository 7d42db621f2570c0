//! Progress on standard error: bars in a terminal, and a line now and then in a log.

use std::time::{Duration, Instant};

use indicatif::{HumanBytes, HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};
use lacuna_embed::Downloads;
use lacuna_proto::JobStatus;
use parking_lot::Mutex;

use crate::output::printable;

const STEPS: u64 = 1000;
const LOG_INTERVAL: Duration = Duration::from_secs(30);

/// Shows a job's stages one after another.
#[derive(Default)]
pub struct JobProgress {
    /// The stages that have had their closing line.
    closed: usize,
    bar: Option<StageBar>,
}

impl JobProgress {
    pub fn show(&mut self, status: &JobStatus) {
        for stage in status.stages.iter().skip(self.closed) {
            let bar = self.bar.take().unwrap_or_else(|| StageBar::new(&stage.name));
            if stage.share < 1.0 {
                bar.advance(stage.share, status.waiting.as_deref());
                self.bar = Some(bar);
                break;
            }
            bar.finish(&format!(
                "{} computed, {} reused, {:.1} s",
                stage.tasks - stage.reused,
                stage.reused,
                stage.seconds
            ));
            self.closed += 1;
        }
    }
}

pub struct StageBar {
    bar: ProgressBar,
    logged: Mutex<Instant>,
}

impl StageBar {
    pub fn new(name: &str) -> Self {
        let bar = bar(STEPS, "{prefix:<12} {bar:30} {percent:>3}%  {wide_msg}")
            .with_prefix(name.to_owned());
        Self { bar, logged: Mutex::new(Instant::now()) }
    }

    pub fn advance(&self, share: f64, waiting: Option<&str>) {
        let left = seconds_left(share, self.bar.elapsed().as_secs_f64());
        let left =
            left.map(|left| format!("about {} left", HumanDuration(Duration::from_secs_f64(left))));
        let waiting = waiting
            .and_then(|reason| reason.lines().next())
            .map(|reason| format!("waiting: {}", printable(reason)));
        let remark = waiting.or(left).unwrap_or_default();
        let mut logged = self.logged.lock();
        if self.bar.is_hidden() && logged.elapsed() > LOG_INTERVAL {
            *logged = Instant::now();
            log(&self.bar.prefix(), &format!("{:.0}%  {remark}", 100.0 * share));
        }
        self.bar.set_position((share * STEPS as f64) as u64);
        self.bar.set_message(remark);
    }

    pub fn finish(self, outcome: &str) {
        self.bar.finish_and_clear();
        log(&self.bar.prefix(), outcome);
    }
}

/// By the stage's mean rate, which is steadier than its recent one, since tasks end in bursts.
pub fn seconds_left(share: f64, seconds: f64) -> Option<f64> {
    (share > 0.01).then(|| seconds * (1.0 - share).max(0.0) / share)
}

/// Shows each download that is large enough to be waited for.
#[derive(Default)]
pub struct DownloadBar(Mutex<Option<ProgressBar>>);

impl Downloads for DownloadBar {
    fn started(&self, verb: &str, what: &str, bytes: u64) {
        if bytes > 1 << 20 {
            log(verb, &format!("{what} ({})", HumanBytes(bytes)));
            *self.0.lock() = Some(bar(
                bytes,
                "{prefix:<12} {bar:30} {percent:>3}%  {bytes_per_sec}, about {eta} left",
            ));
        }
    }

    fn reached(&self, bytes: u64) {
        self.0.lock().iter().for_each(|bar| bar.set_position(bytes.max(bar.position())));
    }

    fn finished(&self) {
        self.0.lock().take();
    }

    fn report_retry(&self, cause: &str, delay: Duration) {
        log("retrying", &format!("in {:.0} s; {cause}", delay.as_secs_f64().ceil()));
    }
}

fn bar(length: u64, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates here are valid");
    ProgressBar::new(length).with_style(style).with_finish(ProgressFinish::AndClear)
}

/// Logs `text` at the info level. `heading` names the stage or the component.
pub fn log(heading: &str, text: &str) {
    tracing::info!(heading, "{text}");
}
