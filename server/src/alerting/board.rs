//! What the watcher last found, for replies and metrics.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use alerts::{AspaCounts, Incident, Monitor};
use parking_lot::Mutex;
use rib::Prefix;

use super::delivery::Outbox;

/// The incidents of a monitor, and what they may lack.
#[derive(Clone, Default)]
pub struct Findings {
    /// The oldest first.
    pub incidents: Arc<[Arc<Incident>]>,
    /// The own prefixes that no router has had.
    pub unseen: Arc<[Prefix]>,
    /// See [`Monitor::waiting`].
    pub waiting: usize,
    pub has_forgotten: bool,
    /// Whether some paths have yet to be judged by the present settings, roles or ASPAs.
    pub is_counting: bool,
}

impl Findings {
    pub(super) fn of(monitor: &Monitor, settings: &alerts::Settings) -> Findings {
        let own = settings.network.prefixes().iter().copied();
        Findings {
            incidents: monitor.incidents().cloned().collect(),
            unseen: own.filter(|&prefix| !monitor.has_seen(prefix)).collect(),
            waiting: monitor.waiting(),
            has_forgotten: monitor.has_forgotten(),
            is_counting: false,
        }
    }
}

#[derive(Default)]
pub struct Board {
    /// `None` unless the watcher looks for incidents.
    pub findings: Mutex<Option<Findings>>,
    pub aspa_counts: Mutex<Vec<AspaCounts>>,
    /// One for each receiver.
    pub outboxes: Mutex<Vec<Arc<Outbox>>>,
    pub has_save_failed: AtomicBool,
    /// The address of the page, for settings that name none.
    pub base_url: OnceLock<String>,
}
