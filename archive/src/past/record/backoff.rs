//! When something that has failed is tried again.

use std::time::{Duration, Instant};

use tracing::{error, info};

use crate::past::ArchiveError;

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
const LOG_INTERVAL: Duration = Duration::from_secs(60);

struct Failing {
    pause: Duration,
    retry: Instant,
    logged: Instant,
}

#[derive(Default)]
pub struct Backoff(Option<Failing>);

impl Backoff {
    pub fn may_retry(&self) -> bool {
        self.0
            .as_ref()
            .is_none_or(|failing| Instant::now() >= failing.retry)
    }

    pub fn note(&mut self, cause: &ArchiveError) {
        let pause = self
            .0
            .as_ref()
            .map_or(FIRST_PAUSE, |failing| LONGEST_PAUSE.min(2 * failing.pause));
        let logged = self
            .0
            .as_ref()
            .map(|failing| failing.logged)
            .filter(|logged| logged.elapsed() < LOG_INTERVAL);
        if logged.is_none() {
            error!("the archive: {cause}; it is tried again every few seconds");
        }
        self.0 = Some(Failing {
            pause,
            retry: Instant::now() + pause,
            logged: logged.unwrap_or_else(Instant::now),
        });
    }

    pub fn clear(&mut self) {
        if self.0.take().is_some() {
            info!("the archive: what had failed works again");
        }
    }
}
