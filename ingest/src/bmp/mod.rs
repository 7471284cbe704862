//! A BMP station (RFC 7854, 8671 and 9069).
//!
//! A router is its address and sysName, so a new connection takes over the views of an old one. It
//! has routing instances, told apart by distinguisher, and each instance has a view for every kind
//! of table that the router sends.
//!
//! One peer's routes of one family in one view are a *table*. It belongs to the connections that
//! have sent for it: when the last of them closes it goes stale, and its next end sweeps it.
//!
//! No sender reports all that it has. What each leaves out is in `sender`, and `status` turns that,
//! and whatever was lost on the way, into the state of each view.

mod backlog;
mod checks;
mod filing;
mod holding_back;
mod instance;
mod lifecycle;
mod loc_rib;
mod message;
mod monitoring;
mod names;
mod peer;
mod reselection;
mod restore;
mod rewrites;
mod router;
mod routes;
mod sender;
mod sessions;
mod station;
mod statistics;
mod status;
mod subject;
mod table;
mod tick;
mod timers;

use std::time::Duration;

pub use router::RouterCounts;
pub use station::Station;

/// How long the routes of a router that is gone stay, unless the settings say otherwise.
pub const DEFAULT_STALE_TIME: Duration = Duration::from_secs(600);
/// The longest message, unless the settings say otherwise.
pub const DEFAULT_MESSAGE_BYTES: usize = 1 << 20;

/// The station's settings.
#[derive(Clone, Debug)]
pub struct Config {
    /// How long the routes of a router that is gone stay.
    pub stale_time: Duration,
    /// How long after its first route a table without End-of-RIB counts as whole, even if it still grows.
    pub load_time: Option<Duration>,
    /// The router or view that `default` stands for.
    pub default_view: Option<String>,
    /// Whether files or BGP peers fill the view `default`, so that no router stands in for it unless it is chosen.
    pub has_own_view: bool,
    /// Where routers may connect from, besides loopback.
    pub allow: Vec<rib::Prefix>,
    /// A longer message is taken for broken framing.
    pub most_message_bytes: usize,
}

impl Default for Config {
    fn default() -> Config {
        Config {
            stale_time: DEFAULT_STALE_TIME,
            load_time: None,
            default_view: None,
            has_own_view: false,
            allow: Vec::new(),
            most_message_bytes: DEFAULT_MESSAGE_BYTES,
        }
    }
}
