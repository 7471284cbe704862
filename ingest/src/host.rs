//! A host's interfaces and addresses, and what zebra makes of them.
//!
//! zebra takes its connected and local routes from addresses, and has them only while their interface has a carrier.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use rib::fib::{
    Change, Hop, HopState, Kind, LOCAL_TABLE, MAIN_TABLE, Names, Placing, Protocol, Route, Via, Vrf,
};
use rib::{Afi, Prefix};

use crate::netlink::{Address, Event, KERNEL_PROTOCOL, Link, ROUTER_ADVERTISEMENT_PROTOCOL};

/// The interfaces and addresses that a dump has listed.
#[derive(Default)]
pub struct Host {
    links: BTreeMap<u32, Link>,
    addresses: BTreeSet<Address>,
}

impl Host {
    /// Takes in one message of a dump.
    pub fn learn(&mut self, event: Event) {
        match event {
            Event::Link(link) => _ = self.links.insert(link.index, link),
            Event::Address(address) => _ = self.addresses.insert(address),
            _ => {}
        }
    }

    /// Why routes may have changed without a word from the kernel, if this notification gives a reason.
    pub fn doubt(&self, event: &Event) -> Option<String> {
        match event {
            Event::Link(link) => {
                let known = self.links.get(&link.index);
                let matters =
                    link.is_up() || link.vrf_table.is_some() || known.is_some_and(Link::is_up);
                (matters && known != Some(link))
                    .then(|| format!("the interface {} has changed", link.name))
            }
            Event::LinkGone(link) => self
                .links
                .contains_key(&link.index)
                .then(|| format!("the interface {} is gone", link.name)),
            Event::Address(address) if self.addresses.contains(address) => None,
            Event::Address(_) | Event::AddressGone => Some("an address has changed".into()),
            // The kernel's own routes of this protocol never share their load, and those of a network manager do.
            Event::Change(Change::Add(_, _, route, _))
                if route.protocol_number == ROUTER_ADVERTISEMENT_PROTOCOL
                    && route.own_hops().len() > 1 =>
            {
                Some("a route from router advertisements has changed".into())
            }
            _ => None,
        }
    }

    /// The names of its interfaces and VRFs.
    pub fn names(&self) -> Names {
        let vrf = |link: &Link| {
            Some(Vrf {
                name: link.name.clone(),
                id: link.index,
                table: link.vrf_table?,
            })
        };
        let mut vrfs: Vec<Vrf> = self.links.values().filter_map(vrf).collect();
        vrfs.sort_by(|one, other| one.name.cmp(&other.name));
        Names {
            interfaces: self
                .links
                .values()
                .map(|link| (link.index, link.name.clone()))
                .collect(),
            vrfs,
        }
    }

    fn table_of(&self, link: &Link) -> u32 {
        link.vrf_table
            .or_else(|| self.links.get(&link.master?)?.vrf_table)
            .unwrap_or(MAIN_TABLE)
    }

    /// The routes of its addresses that zebra shows in a table where the kernel has none.
    pub fn address_routes(&self) -> Vec<Change> {
        let mut changes = Vec::new();
        for address in self
            .addresses
            .iter()
            .filter(|address| address.is_usable && is_routable(address.local))
        {
            let Some(link) = self
                .links
                .get(&address.interface)
                .filter(|link| link.is_running())
            else {
                continue;
            };
            let mut add = |prefix, protocol, kind, metric| {
                let via = Via::Hops(vec![Hop::new(None, link.index)]);

                let route = Route {
                    protocol,
                    protocol_number: KERNEL_PROTOCOL,
                    kind,
                    metric,
                    via,
                    ..Route::default()
                };
                changes.push(Change::Add(
                    self.table_of(link),
                    prefix,
                    route,
                    Placing::Last,
                ));
            };
            let host = Prefix::host(address.local);
            add(host, Protocol::Local, Kind::Local, 0);
            if address.has_route
                && host.afi() == Afi::Ipv4
                && (address.subnet == host || link.is_loopback())
            {
                add(
                    address.subnet,
                    Protocol::Connected,
                    Kind::Unicast,
                    address.metric,
                );
            }
        }
        changes
    }
}

fn is_routable(address: IpAddr) -> bool {
    !address.is_loopback()
        && !matches!(address, IpAddr::V6(address) if address.is_unicast_link_local())
}

/// A change of the kernel's as zebra would have it. `None` if it is about a route that zebra does not show.
pub fn as_zebra_has_it(mut change: Change) -> Option<Change> {
    /// What the kernel gives the subnet of an IPv6 address that has no metric.
    const USUAL_IPV6_METRIC: u32 = 256;
    let (Change::Add(table, prefix, route, _) | Change::Remove(table, prefix, route)) = &mut change
    else {
        return Some(change);
    };
    // A VRF has them among its other routes.
    let is_for_host = route.protocol_number == KERNEL_PROTOCOL
        && route.kind.has_hops()
        && route.kind != Kind::Unicast;
    if is_for_host && *table != LOCAL_TABLE {
        return None;
    }
    if route.protocol == Protocol::Connected {
        if route.own_hops().iter().any(|hop| hop.state != HopState::Up) {
            return None;
        }
        route.source = None;
        if prefix.afi() == Afi::Ipv6 && route.metric == USUAL_IPV6_METRIC {
            route.metric = 0;
        }
    }
    Some(change)
}
