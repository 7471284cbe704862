//! Where messages for the operator go.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::settings::LogFormat;

static IS_JSON: AtomicBool = AtomicBool::new(false);

/// Sends them to standard error.
pub fn start(format: LogFormat, with_time: bool) {
    let logs = tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_target(false)
        .log_internal_errors(false);
    IS_JSON.store(format == LogFormat::Json, Ordering::Relaxed);
    match format {
        LogFormat::Json => logs.json().flatten_event(true).init(),
        LogFormat::Text if with_time => logs.init(),
        LogFormat::Text => logs.without_time().init(),
    }
}

/// Says why the program ends.
pub fn fatal(error: &anyhow::Error) {
    if IS_JSON.load(Ordering::Relaxed) {
        tracing::error!("{error:#}");
    } else {
        let _ = writeln!(std::io::stderr(), "ribstream: {error:#}");
    }
}
