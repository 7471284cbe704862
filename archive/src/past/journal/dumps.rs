//! What an imported table says of the dumps that it is made of. The names of the fields are part of the format.

use rib::Family;
use serde::{Deserialize, Serialize};

use super::events::{ByName, PeerName};

/// The paths of one peer in one family.
pub type Portion = (PeerName, ByName<Family>);

/// One file's part in a table.
#[derive(Clone, Serialize, Deserialize)]
pub struct DumpFile {
    pub fingerprint: u64,
    /// That of its first record, in microseconds.
    pub time: u64,
    pub records: u64,
    /// Those that it had routes of.
    pub portions: Vec<Portion>,
    /// Why it may lack some.
    pub flaw: Option<String>,
}

/// What a later dump replaces as a whole: the routes of a collector, or those of one peer or one family.
#[derive(Clone, Serialize, Deserialize)]
pub struct Cohort {
    /// All that its dump has listed.
    pub peers: Vec<PeerName>,
    /// Those that it had routes of.
    pub families: Vec<ByName<Family>>,
}

impl Cohort {
    /// Whether a later one is of the same routes. An empty dump replaces every family.
    pub fn is_replaced_by(&self, later: &Cohort) -> bool {
        fn overlap<T: PartialEq>(one: &[T], other: &[T]) -> bool {
            one.is_empty() || other.is_empty() || one.iter().any(|item| other.contains(item))
        }
        overlap(&self.peers, &later.peers) && overlap(&self.families, &later.families)
    }

    pub fn has(&self, (peer, family): Portion) -> bool {
        self.peers.contains(&peer) && self.families.contains(&family)
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DumpRecord {
    pub files: Vec<DumpFile>,
    /// Its own, and those of earlier dumps whose routes it has kept.
    pub cohorts: Vec<Cohort>,
    /// The time that the dumps were written until, unless the updates of that time have told what was there before.
    pub unsettled_until: Option<u64>,
}
