//! Where a MAC or an address is now.
//!
//! A host that has moved has a route under the distinguisher of each router that it was behind, and each is the best of
//! its own prefix. So the claims are compared across distinguishers, as a router does when it imports them (RFC 7432, 15).

use std::collections::BTreeMap;
use std::net::IpAddr;

use rib::attrs::evpn::{LabelUse, Mobility};
use rib::{Distinguisher, Esi, EvpnRoute, Mac, RouteTarget, Row};

use crate::layout::{Context, Layout};

/// It keeps the reply's memory bounded. Only the MAC of a gateway is in so many places.
const MOST_PLACES: usize = 10_000;

/// The routes of one compete with each other. It is a VNI, or with MPLS the lowest route target, and a tag.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Network(Option<u32>, Option<RouteTarget>, u32);

/// One route that says where a host is.
pub(crate) struct Place {
    pub vni: Option<u32>,
    pub tag: u32,
    pub mac: Mac,
    pub ip: Option<IpAddr>,
    pub vtep: IpAddr,
    pub distinguisher: Distinguisher,
    pub esi: Option<Esi>,
    pub mobility: Mobility,
}

#[derive(Default)]
pub(crate) struct Places {
    /// In each, all have the same claim.
    by_network: BTreeMap<Network, Vec<Place>>,
    count: usize,
    /// Whether some found no room.
    pub is_cut: bool,
}

impl Places {
    pub fn iter(&self) -> impl Iterator<Item = &Place> {
        self.by_network.values().flatten()
    }

    fn add(&mut self, network: Network, place: Place) {
        let rivals = self.by_network.get_mut(&network).filter(|rivals| rivals[0].mobility != place.mobility);
        match rivals {
            Some(rivals) if rivals[0].mobility > place.mobility => {}
            Some(rivals) => self.count -= std::mem::replace(rivals, vec![place]).len() - 1,
            None if self.count == MOST_PLACES => self.is_cut = true,
            None => {
                self.by_network.entry(network).or_default().push(place);
                self.count += 1;
            }
        }
    }
}

/// Gathers the places, and has them written at the end.
pub(crate) struct Location(Places, fn(&mut Vec<u8>, &Context, &Places));

impl Location {
    pub fn written_by(write: fn(&mut Vec<u8>, &Context, &Places)) -> Location {
        Location(Places::default(), write)
    }
}

impl Layout for Location {
    fn row(&mut self, _: &mut Vec<u8>, context: &Context, row: &Row, _: &[Row]) {
        let Some(EvpnRoute::MacIp { tag, mac, ip }) = row.path.prefix.evpn().filter(|_| row.best.is_some()) else {
            return;
        };
        let attrs = context.snapshot.attrs(row.path.attrs);
        let vni = attrs.vnis(row.path.label).next();
        let network = match attrs.label_use() {
            LabelUse::Vni => Network(vni, None, tag),
            _ => Network(None, attrs.extended_communities().iter().find_map(|&one| RouteTarget::of(one)), tag),
        };
        let (vtep, distinguisher) = (attrs.next_hop(context.family).address, row.path.prefix.distinguisher());
        self.0.add(
            network,
            Place { vni, tag, mac, ip, vtep, distinguisher, esi: attrs.details().esi, mobility: attrs.mobility() },
        );
    }

    fn end(&mut self, out: &mut Vec<u8>, context: &Context) {
        self.1(out, context, &self.0);
    }
}
