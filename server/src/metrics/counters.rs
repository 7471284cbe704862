//! What is counted only for `/metrics`.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use render::ReplyError;

use super::Text;

/// The upper bounds of the histogram of durations, in seconds.
const BUCKETS: [f64; 8] = [0.001, 0.01, 0.1, 0.5, 1.0, 5.0, 30.0, 300.0];

#[derive(Clone, Default)]
struct Route {
    by_status: BTreeMap<u16, u64>,
    bytes: u64,
    seconds: f64,
    buckets: [u64; BUCKETS.len()],
}

#[derive(Default)]
pub struct Counters {
    routes: Mutex<BTreeMap<&'static str, Route>>,
    evicted: AtomicU64,
    stalled: AtomicU64,
    failed_saves: AtomicU64,
    last_save: AtomicU64,
}

impl Counters {
    /// A reply has ended. The route of the vty socket is `vty`, and its status FRR's.
    pub fn note_request(&self, route: &'static str, status: u16, bytes: u64, took: Duration) {
        let (mut routes, seconds) = (self.routes.lock(), took.as_secs_f64());
        let route = routes.entry(route).or_default();
        *route.by_status.entry(status).or_default() += 1;
        (route.bytes, route.seconds) = (route.bytes + bytes, route.seconds + seconds);
        route.buckets.iter_mut().zip(BUCKETS).for_each(|(count, bound)| *count += u64::from(seconds <= bound));
    }

    pub fn note_abort(&self, cause: &ReplyError) {
        if *cause == ReplyError::Evicted { &self.evicted } else { &self.stalled }.fetch_add(1, Relaxed);
    }

    pub fn note_save(&self, succeeded: bool) {
        if succeeded {
            self.last_save.store(crate::daemon::now().into(), Relaxed);
        } else {
            self.failed_saves.fetch_add(1, Relaxed);
        }
    }

    pub(super) fn write(&self, text: &mut Text) {
        text.metric("replies_aborted_total", "Replies that were taken away from their client.");
        text.sample(&[("reason", "snapshot-budget")], self.evicted.load(Relaxed))
            .sample(&[("reason", "stalled")], self.stalled.load(Relaxed));
        text.metric("state_save_failures_total", "Saves of the table that failed.")
            .sample(&[], self.failed_saves.load(Relaxed));
        text.metric("state_saved_timestamp_seconds", "When the table was last saved, or 0.")
            .sample(&[], self.last_save.load(Relaxed));

        let routes = self.routes.lock().clone();
        text.metric("requests_total", "Requests that have ended. The route vty has FRR's statuses.");
        for (name, route) in &routes {
            route.by_status.iter().for_each(|(status, count)| {
                _ = text.sample(&[("route", name), ("status", &status.to_string())], count)
            });
        }
        text.metric("response_bytes_total", "Bytes of their replies.");
        routes.iter().for_each(|(name, route)| _ = text.sample(&[("route", name)], route.bytes));
        text.typed("request_duration_seconds", "histogram", "From a request to the end of its reply.");
        for (name, route) in &routes {
            let all: u64 = route.by_status.values().sum();
            for (bound, count) in BUCKETS.iter().map(f64::to_string).zip(route.buckets).chain([("+Inf".into(), all)]) {
                text.part("_bucket", &[("route", name), ("le", &bound)], count);
            }
            text.part("_sum", &[("route", name)], route.seconds).part("_count", &[("route", name)], all);
        }
    }
}
