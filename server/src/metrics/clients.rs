//! The metrics of requests, aborted replies and saves.

use std::sync::atomic::Ordering::Relaxed;

use super::Text;
use crate::counters::{BUCKETS, Counters};

pub fn write(text: &mut Text, counters: &Counters) {
    text.metric(
        "replies_aborted_total",
        "Replies that were taken away from their client.",
    );
    text.sample(
        &[("reason", "snapshot-budget")],
        counters.evicted.load(Relaxed),
    )
    .sample(&[("reason", "stalled")], counters.stalled.load(Relaxed));
    text.metric(
        "state_save_failures_total",
        "Saves of the table that failed.",
    )
    .sample(&[], counters.failed_saves.load(Relaxed));
    text.metric(
        "state_saved_timestamp_seconds",
        "When the table was last saved, or 0.",
    )
    .sample(&[], counters.last_save.load(Relaxed));

    let routes = counters.routes.lock().clone();
    text.metric(
        "requests_total",
        "Requests that have ended. The route vty has FRR's statuses.",
    );
    for (name, route) in &routes {
        route.by_status.iter().for_each(|(status, count)| {
            _ = text.sample(&[("route", name), ("status", &status.to_string())], count)
        });
    }
    text.metric("response_bytes_total", "Bytes of their replies.");
    routes
        .iter()
        .for_each(|(name, route)| _ = text.sample(&[("route", name)], route.bytes));
    text.typed(
        "request_duration_seconds",
        "histogram",
        "From a request to the end of its reply.",
    );
    for (name, route) in &routes {
        let all: u64 = route.by_status.values().sum();
        for (bound, count) in BUCKETS
            .iter()
            .map(f64::to_string)
            .zip(route.buckets)
            .chain([("+Inf".into(), all)])
        {
            text.part("_bucket", &[("route", name), ("le", &bound)], count);
        }
        text.part("_sum", &[("route", name)], route.seconds).part(
            "_count",
            &[("route", name)],
            all,
        );
    }
}
