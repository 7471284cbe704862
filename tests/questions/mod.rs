//! What is asked beyond a list of rows.

mod columns;
mod crossing;
mod diff;
mod docs;
mod filters;
mod formats;
mod groups;
mod lists;
mod lookups;
mod network;
mod own_routes;
mod watches;

use serde_json::Value;

use crate::support::assert_contains;
use crate::support::daemon::{Daemon, lines};

fn rows(daemon: &Daemon, path: &str) -> Vec<Value> {
    lines(&mut daemon.request(path))
}

/// Each query gets a 400 whose cause has that text.
#[track_caller]
fn assert_refused(daemon: &Daemon, route: &str, cases: &[(&str, &str)]) {
    for (query, cause) in cases {
        let (status, body) = daemon.get(&format!("{route}?{query}"));
        assert_eq!(status, 400, "{query}: {body}");
        assert_contains(&body, cause);
    }
}
