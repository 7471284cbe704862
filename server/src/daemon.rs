//! What every task of the daemon shares.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use parking_lot::{Mutex, MutexGuard};
use render::{Refusal, Reply, Request};
use rib::Rib;
use tokio::sync::watch;

/// Seconds since 1970.
pub fn now() -> u32 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs() as u32)
}

pub struct StopSignal(watch::Receiver<bool>);

impl StopSignal {
    pub async fn raised(&mut self) {
        let _ = self.0.wait_for(|&stopping| stopping).await;
    }
}

#[derive(Default)]
pub struct Daemon {
    /// Writers hold it for a millisecond or so, and readers for as long as it takes to clone a few pointers.
    rib: Mutex<Rib>,
    ready: AtomicBool,
    /// Becomes true when the daemon is told to stop.
    stopping: watch::Sender<bool>,
}

impl Daemon {
    /// Does one short piece of work on the table, then hands it to whoever has waited longest.
    pub fn write<T>(&self, work: impl FnOnce(&mut Rib) -> T) -> T {
        let mut rib = self.rib.lock();
        let result = work(&mut rib);
        MutexGuard::unlock_fair(rib);
        result
    }

    /// Reads counters. Anything that takes longer needs a snapshot.
    pub fn read<T>(&self, look: impl FnOnce(&Rib) -> T) -> T {
        look(&self.rib.lock())
    }

    /// The reply to a request, which will show the table as it is now.
    pub fn respond(&self, request: &Request) -> Result<Box<dyn Reply>, Refusal> {
        render::respond(request, self.read(|rib| request.snapshots(rib))?, now())
    }

    /// Whether everything that was asked for at the start is loaded.
    pub fn is_ready(&self) -> bool {
        self.ready.load(Ordering::Acquire)
    }

    /// For a task that has something to say before the daemon exits. The exit waits until this is dropped.
    pub fn stop_signal(&self) -> StopSignal {
        StopSignal(self.stopping.subscribe())
    }

    /// Tells every holder of a [`StopSignal`], and gives them a moment.
    pub async fn stop(&self) {
        self.stopping.send_replace(true);
        tracing::info!("stopping");
        let _ = tokio::time::timeout(Duration::from_secs(3), self.stopping.closed()).await;
    }

    pub fn set_ready(&self) {
        self.ready.store(true, Ordering::Release);
    }
}
