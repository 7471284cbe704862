//! What the router is known to have, and so what a mirror of it may lack.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use ingest::summary::Summary;
use query::{Families, Request, Views};
use rib::{Family, PerFamily, Snapshot, Snapshots};

/// What is kept of the router's last summary.
#[derive(Default)]
pub struct Outline {
    /// Whether it answered when it was last asked. `None` until then.
    pub is_up: Option<bool>,
    /// The BGP identifier of each VRF, by name.
    vrfs: BTreeMap<String, Option<Ipv4Addr>>,
    families: PerFamily<bool>,
    has_other_families: bool,
}

impl Outline {
    pub fn update(&mut self, summaries: &[Summary]) {
        self.vrfs = summaries
            .iter()
            .map(|summary| (summary.vrf.clone(), summary.router_id))
            .collect();
        self.families =
            PerFamily::from_fn(|family| summaries.iter().any(|summary| summary.families[family]));
        self.has_other_families = summaries.iter().any(|summary| summary.has_other_families);
    }

    /// Whether these views are of this router, and are all that it would show for a request.
    pub fn is_matched_by(&self, request: &Request, snapshots: &Snapshots) -> bool {
        let is_of_another = |snapshot: Snapshot| {
            let theirs = self.vrfs.get(snapshot.name()).copied().flatten();
            snapshot.kind().is_some() && theirs.is_some_and(|id| id != snapshot.info().router_id)
        };
        let is_mirrored = |vrf: &String| snapshots.iter().any(|snapshot| snapshot.name() == vrf);
        let lacks_vrf =
            request.selection.views == Views::Vrfs && !self.vrfs.keys().all(is_mirrored);
        let is_lacking = |&family: &Family| {
            self.families[family] && !snapshots.iter().any(|view| view.has_family(family))
        };
        let lacks_family = request.selection.families == Families::Every && self.has_other_families
            || request.selection.families.list().iter().any(is_lacking);
        !lacks_vrf && !lacks_family && !snapshots.iter().any(is_of_another)
    }
}
