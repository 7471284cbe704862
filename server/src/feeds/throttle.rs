//! Keeps one router from flooding the log.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::{Duration, Instant};

const WINDOW: Duration = Duration::from_secs(10);
const LINES_PER_SOURCE: u64 = 20;
/// Further sources share one allowance.
const MOST_SOURCES: usize = 200;

/// The lines of each source in the present window. `None` is all that found no room.
#[derive(Default)]
pub struct Throttle {
    lines: HashMap<Option<IpAddr>, u64>,
    began: Option<Instant>,
}

impl Throttle {
    pub fn allows(&mut self, source: IpAddr) -> bool {
        self.began.get_or_insert_with(Instant::now);
        let key = Some(source)
            .filter(|_| self.lines.len() < MOST_SOURCES || self.lines.contains_key(&Some(source)));
        let lines = self.lines.entry(key).or_default();
        *lines += 1;
        *lines <= LINES_PER_SOURCE
    }

    /// Ends a window that is over, and says what was left out.
    pub fn tick(&mut self) {
        if self
            .began
            .take_if(|began| began.elapsed() >= WINDOW)
            .is_some()
        {
            for (source, lines) in self
                .lines
                .drain()
                .filter(|&(_, lines)| lines > LINES_PER_SOURCE)
            {
                let source = source.map_or("other routers".into(), |address| address.to_string());
                tracing::warn!(
                    "left out {} more lines about {source}",
                    lines - LINES_PER_SOURCE
                );
            }
        }
    }
}
