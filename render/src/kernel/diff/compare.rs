//! Whether the kernel forwards a prefix as its best path says.

use std::net::IpAddr;

use rib::fib::{Entry, Fib, Hop, HopState, Kind, MAIN_TABLE, Protocol, Route};
use rib::{Prefix, Row, Snapshot, attrs};

use crate::kernel::{ProtocolChoice, Request};

/// How the two disagree about a prefix.
#[derive(Clone, Copy)]
pub(super) enum Op {
    OnlyBgp,
    OnlyKernel,
    Different,
}

/// What a best path says of forwarding.
#[derive(Clone, Copy)]
pub(super) struct Best {
    pub prefix: Prefix,
    /// The global one and the link-local one. A feed may leave out both.
    pub next_hops: [Option<IpAddr>; 2],
    /// Whether it is the router's own, which bgpd does not install.
    is_own: bool,
    asks_for_blackhole: bool,
}

impl Best {
    pub fn of(snapshot: &Snapshot, row: &Row) -> Best {
        let (prefix, attrs) = (row.path.prefix.ip(), snapshot.attrs(row.path.attrs));
        let next_hop = attrs.next_hop(row.path.prefix.family());
        let next_hops = [
            Some(next_hop.address.to_canonical()),
            next_hop.link_local.map(IpAddr::from),
        ];
        Best {
            prefix,
            next_hops: next_hops.map(|address| address.filter(|address| !address.is_unspecified())),
            is_own: snapshot.peer(row.path.peer).is_router(),
            asks_for_blackhole: attrs
                .communities()
                .any(|community| community == attrs::community::BLACKHOLE),
        }
    }
}

pub(super) struct Difference<'a> {
    pub op: Op,
    pub prefix: Prefix,
    pub best: Option<Best>,
    /// The kernel's route, with what becomes of its packets and its hops that are not dead.
    pub route: Option<(&'a Route, Kind, &'a [Hop])>,
}

pub(super) struct Comparer {
    table: u32,
    /// It takes the routes that BGP should have.
    request: Request,
    hops: Vec<Hop>,
    recursive_hops: Vec<Hop>,
}

fn resolve(fib: &Fib, route: &Route, hops: &mut Vec<Hop>) -> Kind {
    let kind = fib.resolve(route, hops);
    hops.retain(|hop| hop.state != HopState::Dead);
    kind
}

/// The route that a prefix's packets take, if they have no special source or type of service.
fn preferred<'a>(fib: &'a Fib, entries: &[Entry]) -> Option<&'a Route> {
    entries
        .first()
        .map(|&entry| fib.route(entry))
        .filter(|route| route.from.is_none() && route.tos == 0)
}

impl Comparer {
    pub fn new(table: u32, request: &Request) -> Comparer {
        let mut request = request.clone();
        if request.protocols.is_empty() && request.excluded_protocols.is_empty() {
            request.protocols = vec![ProtocolChoice::Named(Protocol::Bgp)];
        }
        Comparer {
            table,
            request,
            hops: Vec::new(),
            recursive_hops: Vec::new(),
        }
    }

    /// Whether the route to a next hop that is not on a link goes where `self.hops` do, as after zebra has resolved it.
    fn leads_there(&mut self, fib: &Fib, prefix: Prefix, kind: Kind, next_hop: IpAddr) -> bool {
        let longest_in = |table| {
            let covering = fib.table(table)?.routes.covering(Prefix::host(next_hop));
            let mut others = covering.filter(|&(other, _)| other != prefix);
            others.find_map(|(other, entries)| Some((other.length(), preferred(fib, entries)?)))
        };
        // Connected routes are in the main table, and a default route beside the prefix must not hide them.
        let found = [MAIN_TABLE, self.table]
            .into_iter()
            .filter_map(longest_in)
            .max_by_key(|&(length, _)| length);
        let Some((_, route)) = found else {
            return false;
        };
        if resolve(fib, route, &mut self.recursive_hops) != kind {
            return false;
        }
        let is_shared = |hop: &Hop| {
            hop.gateway.is_some() && self.hops.iter().any(|own| own.gateway == hop.gateway)
        };
        !kind.has_hops() || self.recursive_hops.iter().any(is_shared)
    }

    fn agrees(&mut self, fib: &Fib, best: &Best, kind: Kind) -> bool {
        let is_named = |hop: &Hop| hop.gateway.is_some() && best.next_hops.contains(&hop.gateway);
        if self.hops.iter().any(is_named) || kind == Kind::Blackhole && best.asks_for_blackhole {
            return true;
        }
        match best.next_hops {
            [None, None] => true,
            [Some(global), _] => self.leads_there(fib, best.prefix, kind, global),
            [None, Some(_)] => false,
        }
    }

    /// Compares a best path with the entries of its prefix.
    pub fn check_path<'a>(
        &'a mut self,
        fib: &'a Fib,
        best: Best,
        entries: &[Entry],
    ) -> Option<Difference<'a>> {
        if best.is_own {
            return None;
        }
        let Some(route) = preferred(fib, entries) else {
            return Some(Difference {
                op: Op::OnlyBgp,
                prefix: best.prefix,
                best: Some(best),
                route: None,
            });
        };
        let kind = resolve(fib, route, &mut self.hops);
        let is_different = !self.agrees(fib, &best, kind);
        let route = Some((route, kind, self.hops.as_slice()));
        is_different.then_some(Difference {
            op: Op::Different,
            prefix: best.prefix,
            best: Some(best),
            route,
        })
    }

    /// Looks at the entries of a prefix that has no best path.
    pub fn check_routes<'a>(
        &'a mut self,
        fib: &'a Fib,
        prefix: Prefix,
        entries: &[Entry],
    ) -> Option<Difference<'a>> {
        let is_of_bgp = |route: &&Route| self.request.takes(prefix, route);
        let route = entries
            .iter()
            .map(|&entry| fib.route(entry))
            .find(is_of_bgp)?;
        let kind = resolve(fib, route, &mut self.hops);
        Some(Difference {
            op: Op::OnlyKernel,
            prefix,
            best: None,
            route: Some((route, kind, &self.hops)),
        })
    }
}
