//! What is known of an instance's Loc-RIB, and of the entries that it has lately announced.

use rib::{Family, PerFamily};

use super::message::{PeerDown, PeerUp};
use super::names;

/// One Peer Up of a Loc-RIB. Junos and Huawei send one for each family.
struct Announced {
    distinguisher: u64,
    name: Option<String>,
    families: PerFamily<bool>,
}

#[derive(Default)]
pub(super) struct LocRib {
    announced: Vec<Announced>,
    /// The families that a Peer Down has ended, and that have not come again.
    pub is_closed: PerFamily<bool>,
    /// Whether the router says that it sends only a part.
    pub is_filtered: bool,
    /// Whether the router may have kept changes to itself, as FRR does while a peer restarts.
    pub has_missed_changes: PerFamily<bool>,
    /// Whether entries of a peer that went down may be left, with no table to check them against.
    pub has_doubtful_entries: PerFamily<bool>,
    /// Whether an entry of the unknown peer may be of any.
    pub has_unexplained: PerFamily<bool>,
    /// The AS of each peer that went down while the router had paused its dump.
    pub lost_in_dump: Vec<u32>,
    /// Whether the rest of that dump had entries that may be of such a peer.
    pub has_late_entries: PerFamily<bool>,
}

impl LocRib {
    /// Whether it may lack a prefix that the router has a best path for.
    pub fn is_partial(&self) -> bool {
        self.is_filtered || self.has_missed_changes.0.contains(&true)
    }

    pub fn open(&mut self, distinguisher: u64, up: &PeerUp) {
        const MOST_TABLES: usize = 64;
        let families = up
            .table_name
            .as_deref()
            .and_then(names::family)
            .unwrap_or(up.negotiation.sent.families);
        families
            .chosen()
            .for_each(|family| self.is_closed[family] = false);
        let table = Announced {
            distinguisher,
            name: up.table_name.clone(),
            families,
        };
        let is_same = |one: &Announced| {
            (one.distinguisher, &one.name, one.families) == (distinguisher, &table.name, families)
        };
        if self.announced.len() < MOST_TABLES && !self.announced.iter().any(is_same) {
            self.announced.push(table);
        }
    }

    /// The families that a Peer Down ends.
    pub fn close(&mut self, down: &PeerDown) -> PerFamily<bool> {
        let is_named = |table: &Announced| table.name.is_some() && table.name == down.table_name;
        let has_name = self.announced.iter().any(is_named);
        if let Some(families) = down
            .table_name
            .as_deref()
            .and_then(names::family)
            .filter(|_| !has_name)
        {
            return families;
        }
        self.announced.retain(|table| {
            table.distinguisher != down.distinguisher || has_name && !is_named(table)
        });
        PerFamily::from_fn(|family| !self.announced.iter().any(|table| table.families[family]))
    }

    pub fn forget_tables(&mut self) {
        self.announced.clear();
        self.lost_in_dump.clear();
        Family::ALL
            .into_iter()
            .for_each(|family| self.begin(family));
    }

    /// The router sends the table of a family anew.
    pub fn begin(&mut self, family: Family) {
        self.is_closed[family] = false;
        self.has_missed_changes[family] = false;
        self.has_doubtful_entries[family] = false;
        self.has_unexplained[family] = false;
        self.has_late_entries[family] = false;
    }
}
