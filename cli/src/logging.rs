//! The `tracing` subscriber: aligned lines on standard error, or JSON for a log collector.

use std::fmt;
use std::time::SystemTime;

use serde_json::json;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;

use crate::output::printable;

const LEVEL_VARIABLE: &str = "LACUNA_LOG";
const FORMAT_VARIABLE: &str = "LACUNA_LOG_FORMAT";

pub fn install_subscriber() {
    let get_setting = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let level = get_setting(LEVEL_VARIABLE).map_or(Ok(Level::INFO), |name| name.parse());
    let format = get_setting(FORMAT_VARIABLE).unwrap_or_else(|| "text".to_owned());
    let layer = tracing_subscriber::fmt::layer()
        .event_format(if format == "json" { LogFormat::Json } else { LogFormat::Text })
        .with_writer(std::io::stderr)
        // A closed standard error is no reason to stop a run.
        .log_internal_errors(false);
    // Libraries' events are left out, since they can quote signed URLs and headers.
    let filter = Targets::new().with_target("lacuna", *level.as_ref().unwrap_or(&Level::INFO));
    tracing_subscriber::registry().with(layer).with(filter).init();
    if level.is_err() {
        log_warning(&format!("{LEVEL_VARIABLE} must be error, warn, info or debug; using info"));
    }
    if !["text", "json"].contains(&format.as_str()) {
        log_warning(&format!("{FORMAT_VARIABLE} must be text or json; using text"));
    }
}

pub fn log_warning(text: &str) {
    tracing::warn!(heading = "warning", "{text}");
}

enum LogFormat {
    /// An event's `heading` field in a column, then its message and its other fields.
    Text,
    Json,
}

impl<S, N> FormatEvent<S, N> for LogFormat
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        _: &FmtContext<'_, S, N>,
        mut writer: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let mut heading = String::new();
        let mut text = String::new();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| match field.name() {
            "heading" => heading = format!("{value:?}").trim_matches('"').to_owned(),
            "message" => text.insert_str(0, &format!("{value:?}")),
            name => text.push_str(&format!(" {name}={value:?}")),
        });
        let level = *event.metadata().level();
        match self {
            Self::Text if level == Level::ERROR => writeln!(writer, "error: {}", printable(&text)),
            Self::Text => writeln!(writer, "{heading:<12} {}", printable(&text)),
            Self::Json => {
                let timestamp = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
                let line = json!({
                    "timestamp": timestamp, "level": level.as_str(), "heading": heading, "message": text
                });
                writeln!(writer, "{line}")
            }
        }
    }
}
