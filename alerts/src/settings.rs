//! All that the rules are told.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use query::Views;
use rib::{Family, Filter};

use crate::Network;

/// A filter whose paths are an incident.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Watch {
    pub name: Arc<str>,
    pub views: Views,
    pub family: Family,
    pub filter: Filter,
}

/// How patient the rules are.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// For so long an incident must have been over until it ends.
    pub end_after: Duration,
    /// One that comes back within this time of its end is the same.
    pub flap_time: Duration,
    /// For so long a router may be without a connection.
    pub router_gone_after: Duration,
    /// For so long a router or a session may take to be heard of again after a restart.
    pub restart_time: Duration,
    /// For so long a session that is heard of again may go on to bring routes. A router that has just started says
    /// that it has sent all, when it has yet to learn most.
    pub settle_time: Duration,
    /// What has been down or unheard for so long is taken as retired.
    pub retire_after: Duration,
}

/// They never change. A reload makes others.
#[derive(Clone, Debug)]
pub struct Settings {
    /// What is ours.
    pub network: Network,
    /// What the operator calls some ASes.
    pub names: HashMap<u32, String>,
    /// Those that raise incidents.
    pub watches: Vec<Watch>,
    /// The share of its paths that a peer must lose for its table to have shrunk.
    pub shrink_percent: u8,
    /// See there.
    pub timing: Timing,
}

impl Settings {
    /// An AS as people know it.
    pub(crate) fn name_of(&self, asn: u32) -> String {
        match self.names.get(&asn) {
            Some(name) => format!("AS{asn} ({name})"),
            None => format!("AS{asn}"),
        }
    }
}
