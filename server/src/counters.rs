//! What is counted only for `/metrics`.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use query::ReplyError;

/// The upper bounds of the histogram of durations, in seconds.
pub const BUCKETS: [f64; 8] = [0.001, 0.01, 0.1, 0.5, 1.0, 5.0, 30.0, 300.0];

#[derive(Clone, Default)]
pub struct Route {
    pub by_status: BTreeMap<u16, u64>,
    pub bytes: u64,
    pub seconds: f64,
    pub buckets: [u64; BUCKETS.len()],
}

#[derive(Default)]
pub struct Counters {
    pub routes: Mutex<BTreeMap<&'static str, Route>>,
    pub evicted: AtomicU64,
    pub stalled: AtomicU64,
    pub failed_saves: AtomicU64,
    pub last_save: AtomicU64,
    pub has_reload_failed: AtomicBool,
}

impl Counters {
    /// A reply has ended. The route of the vty socket is `vty`, and its status FRR's.
    pub fn note_request(&self, route: &'static str, status: u16, bytes: u64, took: Duration) {
        self.note_requests(route, [status].into_iter(), bytes, took);
    }

    /// The same for replies that were made together. Each counts with an equal share of the time.
    pub fn note_requests(
        &self,
        route: &'static str,
        statuses: impl ExactSizeIterator<Item = u16>,
        bytes: u64,
        took: Duration,
    ) {
        let (replies, mut routes) = (statuses.len(), self.routes.lock());
        let route = routes.entry(route).or_default();
        statuses.for_each(|status| *route.by_status.entry(status).or_default() += 1);
        route.bytes += bytes;
        route.seconds += took.as_secs_f64();
        let each = took.as_secs_f64() / replies as f64;
        for (count, _) in route
            .buckets
            .iter_mut()
            .zip(BUCKETS)
            .filter(|&(_, bound)| each <= bound)
        {
            *count += replies as u64;
        }
    }

    pub fn note_abort(&self, cause: &ReplyError) {
        if *cause == ReplyError::Evicted {
            &self.evicted
        } else {
            &self.stalled
        }
        .fetch_add(1, Relaxed);
    }

    pub fn note_lost_readers(&self, readers: usize) {
        self.evicted.fetch_add(readers as u64, Relaxed);
    }

    pub fn note_save(&self, succeeded: bool) {
        if succeeded {
            self.last_save.store(crate::clock::now().into(), Relaxed);
        } else {
            self.failed_saves.fetch_add(1, Relaxed);
        }
    }
}
