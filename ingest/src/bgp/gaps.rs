//! Why the speaker's view may lack routes of a family that is not unicast.

use rib::{Catalog, Family, PeerState, ViewId};

use super::Speaker;
use super::link::Link;
use super::neighbor::Neighbor;

impl Neighbor {
    pub(super) fn session(&self) -> Option<&Link> {
        self.links
            .iter()
            .find(|link| link.state == PeerState::Established)
    }

    fn gap(&self, catalog: &Catalog, family: Family) -> Option<String> {
        let (link, address) = (self.session()?, self.config.address);
        if let Some(reason) = link.why_disabled(family) {
            return Some(format!("{address}: {reason}"));
        }
        let is_unanswered = link.open.as_ref()?.families[family] && !link.families()[family];
        let has_paths = catalog
            .view(ViewId::DEFAULT)
            .peer(self.routes.peer)
            .paths(family)
            > 0;
        (is_unanswered && self.config.families.is_none() && !has_paths).then(|| {
            let keyword = family.keyword();
            format!("{address} offered {family} only after our OPEN; add \"{keyword}\" to its `families`")
        })
    }
}

impl Speaker {
    pub(super) fn gap(&mut self, catalog: &Catalog, family: Family) -> Option<String> {
        if let Some(gap) = self
            .each_neighbor()
            .find_map(|neighbor| neighbor.gap(catalog, family))
        {
            return Some(gap);
        }
        let has_source = catalog.view(ViewId::DEFAULT).table(family).paths() > 0
            || self.each_neighbor().any(|neighbor| {
                neighbor
                    .session()
                    .is_some_and(|link| link.families()[family])
            });
        let has_session = self
            .each_neighbor()
            .any(|neighbor| neighbor.session().is_some());
        (has_session && !has_source).then(|| format!("no session has the family {family}"))
    }
}
