//! Where a MAC or an address is now.
//!
//! A host that has moved has a route under the distinguisher of each router that it was behind, and each is the best of
//! its own prefix. So the claims are compared across distinguishers, as a router does when it imports them (RFC 7432, 15).

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use query::paths::Source;
use query::paths::{Context, Layout};
use query::reply::{Progress, Reply, ReplyError};
use rib::attrs::evpn::{LabelUse, Mobility};
use rib::{
    Distinguisher, Esi, EvpnRoute, Family, Filter, KeyFilter, Mac, RouteTarget, Row, Scope,
    Snapshot,
};

/// It keeps the reply's memory bounded. Only the MAC of a gateway is in so many places.
const MOST_PLACES: usize = 10_000;

/// The routes of one compete with each other. It has an Ethernet tag.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Network {
    Vni(Option<u32>, u32),
    /// With MPLS, a route is in one for each of its targets.
    Target(RouteTarget, u32),
}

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
    networks: Vec<Network>,
}

impl Place {
    fn is_of_the_host_at(&self, other: &Place) -> bool {
        self.mac == other.mac
            && self
                .networks
                .iter()
                .any(|network| other.networks.contains(network))
    }
}

#[derive(Default)]
pub(crate) struct Places {
    pub list: Vec<Place>,
    /// Whether some found no room.
    pub is_cut: bool,
}

impl Places {
    /// Keeps those that no other beats. `host` tells whose claims are compared.
    fn keep_current<H: Ord>(&mut self, host: impl Fn(&Place) -> H) {
        let mut highest = BTreeMap::<(H, Network), Mobility>::new();
        for place in &self.list {
            for &network in &place.networks {
                let claim = highest.entry((host(place), network)).or_default();
                *claim = place.mobility.max(*claim);
            }
        }
        let is_highest =
            |place: &Place, network| highest[&(host(place), network)] == place.mobility;
        // The routers of one segment all reach the host, although their sequences may differ (RFC 7432, 15).
        let segment = |place: &Place, network| Some((place.mac, place.esi?, network));
        let mut current_segments = BTreeSet::new();
        for place in &self.list {
            let won = place
                .networks
                .iter()
                .filter(|&&network| is_highest(place, network));
            current_segments.extend(won.filter_map(|&network| segment(place, network)));
        }
        let is_current = |place: &Place, network| {
            is_highest(place, network)
                || segment(place, network).is_some_and(|one| current_segments.contains(&one))
        };
        self.list.retain(|place| {
            place
                .networks
                .iter()
                .all(|&network| is_current(place, network))
        });
    }

    /// Turns the routes of some MACs into those of the address that `bindings` gives them.
    fn bind(&mut self, bindings: &Places) {
        self.is_cut |= bindings.is_cut;
        let mut by_mac = BTreeMap::<Mac, Vec<&Place>>::new();
        bindings
            .list
            .iter()
            .for_each(|binding| by_mac.entry(binding.mac).or_default().push(binding));
        self.list.retain_mut(|place| {
            let mut of_mac = by_mac.get(&place.mac).into_iter().flatten();
            place.ip = of_mac
                .find(|binding| place.is_of_the_host_at(binding))
                .and_then(|binding| binding.ip);
            place.ip.is_some()
        });
        self.list
            .dedup_by_key(|place| (place.distinguisher, place.tag, place.mac, place.vtep));
    }
}

impl Layout for Places {
    fn row(&mut self, _: &mut Vec<u8>, context: &Context, row: &Row, _: &[Row]) {
        let Some(EvpnRoute::MacIp { tag, mac, ip }) =
            row.path.prefix.evpn().filter(|_| row.best.is_some())
        else {
            return;
        };
        if self.list.len() == MOST_PLACES {
            self.is_cut = true;
            return;
        }
        let attrs = context.snapshot.attrs(row.path.attrs);
        let vni = attrs.vnis(row.path.label).next();
        let targets = attrs
            .extended_communities()
            .iter()
            .filter_map(|&one| RouteTarget::of(one));
        let mut networks: Vec<Network> =
            targets.map(|target| Network::Target(target, tag)).collect();
        if attrs.label_use() == LabelUse::Vni || networks.is_empty() {
            networks = vec![Network::Vni(vni, tag)];
        }
        let (vtep, distinguisher) = (
            attrs.next_hop(context.family).address,
            row.path.prefix.distinguisher(),
        );
        let (esi, mobility) = (attrs.details().esi, attrs.mobility());
        self.list.push(Place {
            vni,
            tag,
            mac,
            ip,
            vtep,
            distinguisher,
            esi,
            mobility,
            networks,
        });
    }
}

enum Stage {
    /// Finding the MACs that have the address. The snapshot is for the next stage.
    Address(Box<Snapshot>),
    /// Finding where the MACs are, with the routes that led to them.
    Macs(Option<Places>),
}

/// The reply. An address is where its MAC is, whose own route is the first to move.
pub(crate) struct Location {
    source: Source,
    stage: Stage,
    places: Places,
    write: fn(&mut Vec<u8>, &Context, &Places),
}

impl Location {
    pub fn reply(
        source: Source,
        is_of_address: bool,
        write: fn(&mut Vec<u8>, &Context, &Places),
    ) -> Box<dyn Reply> {
        let stage = if is_of_address {
            Stage::Address(source.context.snapshot.clone().into())
        } else {
            Stage::Macs(None)
        };
        Box::new(Location {
            source,
            stage,
            places: Places::default(),
            write,
        })
    }

    fn seek_macs(&mut self, snapshot: Snapshot) {
        let mut bindings = std::mem::take(&mut self.places);
        bindings.keep_current(|place| place.ip);
        let mut macs: Vec<Mac> = bindings.list.iter().map(|place| place.mac).collect();
        macs.sort_unstable();
        macs.dedup();
        let scope = Scope {
            keys: KeyFilter {
                macs,
                ..KeyFilter::default()
            },
            ..Scope::all(Family::Evpn)
        };
        self.source = Source::new(
            snapshot,
            scope,
            Filter::default(),
            None,
            self.source.context.now,
        );
        self.stage = Stage::Macs(Some(bindings));
    }
}

impl Reply for Location {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        while self.source.write_rows(out, &mut self.places, false)? == Progress::Done {
            match &self.stage {
                Stage::Address(snapshot) if !self.places.list.is_empty() => {
                    self.seek_macs(Snapshot::clone(snapshot))
                }
                stage => {
                    self.places.keep_current(|place| place.mac);
                    if let Stage::Macs(Some(bindings)) = stage {
                        self.places.bind(bindings);
                    }
                    (self.write)(out, &self.source.context, &self.places);
                    return Ok(Progress::Done);
                }
            }
        }
        self.source.pause();
        Ok(Progress::More)
    }
}
