//! A client of the change feed.

use std::io::{BufRead, BufReader, Lines};

use serde_json::Value;

use super::daemon::Daemon;

pub struct Follower(Lines<BufReader<ureq::BodyReader<'static>>>);

impl Follower {
    /// Follows IPv4 from the present on.
    #[track_caller]
    pub fn start(daemon: &Daemon, query: &str) -> Follower {
        Follower::of(daemon, "ipv4", query)
    }

    #[track_caller]
    pub fn of(daemon: &Daemon, family: &str, query: &str) -> Follower {
        let response = daemon.request(&format!("/bgp/{family}/changes?follow=true&{query}"));
        let mut follower = Follower(BufReader::new(response.into_body().into_reader()).lines());
        assert_eq!(follower.next_line()["op"], "sync");
        follower
    }

    fn next_line(&mut self) -> Value {
        serde_json::from_str(&self.0.next().expect("another line").unwrap()).unwrap()
    }

    /// The next line that is no `sync`.
    pub fn next_change(&mut self) -> Value {
        std::iter::repeat_with(|| self.next_line())
            .find(|line| line["op"] != "sync")
            .unwrap()
    }
}
