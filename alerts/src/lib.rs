//! From a table's changes to incidents. It has no sockets, files or clock.
//!
//! ```text
//! paths ──judge──▶ findings, counted in a tally ─┐
//!                                                ├─rules──▶ symptoms ──ledger──▶ incidents
//! peers and their counters ──────────────────────┘
//! ```
//!
//! - A **finding** is what one path is, such as a leak by some AS. Only counts and a few samples are kept, so a leak of
//!   any size takes the same memory.
//! - A **symptom** is one thing that is wrong, such as a session that is down. A rule raises and clears it only on
//!   evidence: what a router has not said again since a restart is *unheard*, and neither there nor gone.
//! - An **incident** is the symptoms that have one cause.
//!
//! [`Live`] follows the present table, and [`replay()`] an archive. Both feed the same [`Monitor`].

mod evidence;
mod incident;
mod ledger;
mod live;
mod monitor;
mod network;
mod paths;
mod replay;
mod rules;
mod settings;
mod site;
mod stored;
mod symptom;

pub use evidence::{Evidence, Observation};
pub use incident::{Incident, Kind, Severity};
pub use ledger::{MOST_ENDED, MOST_OPEN, Notice};
pub use live::{AspaCounts, Live, Look};
pub use monitor::Monitor;
pub use network::{Allowance, Network};
pub use replay::{Archive, ReplayError, Timeline, replay};
pub use settings::{Settings, Timing, Watch};
