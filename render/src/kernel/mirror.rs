//! A host's forwarding tables at one instant, and the parts of them that a reply has.

use rib::fib::{Fib, Vrf};
use rib::{DEFAULT_VIEW, Status};

/// A host's tables at one instant, and how far they can be trusted.
#[derive(Clone)]
pub struct Mirror {
    /// The tables.
    pub fib: Fib,
    /// Whether they are what the host has.
    pub status: Status,
    /// `false` while nothing at all is known of them.
    pub is_read: bool,
    /// Whether a kernel route may be listed although it is gone, as over FPM.
    pub misses_deletions: bool,
}

/// One table in a reply.
pub(super) struct Section {
    pub table: u32,
    /// The VRF that has it. `None` is the default one.
    pub vrf: Option<Vrf>,
}

impl Section {
    pub fn vrf_name(&self) -> &str {
        self.vrf.as_ref().map_or(DEFAULT_VIEW, |vrf| &vrf.name)
    }
}
