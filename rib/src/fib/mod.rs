//! A host's forwarding tables: the routes that its kernel has, as opposed to the paths that BGP knows.
//!
//! A prefix has about one route, and a million routes share a few dozen next hops. So a table is a sorted list of
//! prefixes, each with the number of an interned [`Route`] and a time: 13 bytes for IPv4. A route names its next-hop
//! object and does not copy it, so replacing an object is one change.
//!
//! Every part is copy-on-write. A [`Fib`] is a clone that takes constant time and needs no lock. At worst a slow
//! reader holds one copy of the table, which is less than the undo records of a full BGP feed.

mod merge;
mod route;
mod walk;
mod writer;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use route::{Hop, HopState, Kind, Member, Object, Protocol, Route, Via};
pub use walk::Walk;
pub use writer::{Change, Outcome, Placing, Writer};

use crate::cow_vec::CowVec;
use crate::sorted::Sorted;
use crate::{Afi, PerAfi, Prefix, PrefixMap};

/// The table that routes go to unless they name another.
pub const MAIN_TABLE: u32 = 254;
/// The table of the host's own and broadcast addresses.
pub const LOCAL_TABLE: u32 = 255;

/// One route of a prefix, as a table stores it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    route: u32,
    /// When it was first seen as it is, in seconds since 1970.
    pub since: u32,
}

/// How many routes there are of some kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Count {
    /// All of them.
    pub routes: u64,
    /// Those that hardware forwards by.
    pub offloaded: u64,
    /// Those for which it hands packets to the kernel.
    pub trapped: u64,
}

/// One routing table, with both families.
#[derive(Clone, Default)]
pub struct Table {
    /// The routes of each prefix, the preferred first.
    pub routes: PrefixMap<Entry>,
    counts: PerAfi<BTreeMap<Protocol, Count>>,
}

impl Table {
    /// The protocols that have routes in a family.
    pub fn counts(&self, afi: Afi) -> impl Iterator<Item = (Protocol, Count)> {
        self.counts[afi]
            .iter()
            .map(|(&protocol, &count)| (protocol, count))
    }

    fn count(&mut self, afi: Afi, route: &Route, step: i64) {
        let count = self.counts[afi].entry(route.protocol).or_default();
        count.routes = count.routes.saturating_add_signed(step);
        count.offloaded = count
            .offloaded
            .saturating_add_signed(step * i64::from(route.is_offloaded));
        count.trapped = count
            .trapped
            .saturating_add_signed(step * i64::from(route.is_trapped));
        if count.routes == 0 {
            self.counts[afi].remove(&route.protocol);
        }
    }

    fn is_empty(&self) -> bool {
        self.counts.0.iter().all(BTreeMap::is_empty)
    }
}

/// A routing instance with a table of its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Vrf {
    /// The name of its device.
    pub name: String,
    /// The index of that.
    pub id: u32,
    /// Its table.
    pub table: u32,
}

/// What a host calls its interfaces and VRFs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Names {
    /// By index.
    pub interfaces: BTreeMap<u32, String>,
    /// By name, without the default one.
    pub vrfs: Vec<Vrf>,
}

/// All tables of one host, at one instant.
#[derive(Clone, Default)]
pub struct Fib {
    /// None is empty.
    tables: Arc<BTreeMap<u32, Table>>,
    routes: CowVec<Arc<Route>>,
    objects: Sorted<u32, Arc<Object>>,
    /// `None` if its source does not tell them.
    names: Option<Arc<Names>>,
}

impl Fib {
    /// `None` if it has no route.
    pub fn table(&self, id: u32) -> Option<&Table> {
        self.tables.get(&id)
    }

    /// The tables that have routes, by number.
    pub fn tables(&self) -> impl Iterator<Item = (u32, &Table)> {
        self.tables.iter().map(|(&id, table)| (id, table))
    }

    /// How many routes all tables have in a family.
    pub fn routes(&self, afi: Afi) -> u64 {
        self.tables
            .values()
            .flat_map(|table| table.counts(afi))
            .map(|(_, count)| count.routes)
            .sum()
    }

    /// The entries of a prefix, the preferred first.
    pub fn entries(&self, table: u32, prefix: Prefix) -> &[Entry] {
        self.table(table)
            .map_or(&[], |table| table.routes.get(prefix))
    }

    /// The route of one of its entries.
    pub fn route(&self, entry: Entry) -> &Route {
        &self.routes[entry.route as usize]
    }

    /// `None` if its source does not tell them.
    pub fn names(&self) -> Option<&Names> {
        self.names.as_deref()
    }

    fn object(&self, id: u32) -> Option<&Object> {
        self.objects.get(id).first().map(Arc::as_ref)
    }

    /// Replaces `hops` with those of a route, and returns what becomes of its packets.
    pub fn resolve(&self, route: &Route, hops: &mut Vec<Hop>) -> Kind {
        hops.clear();
        let mut kind = route.kind;
        let mut add = |object: Option<&Object>, weight| match object {
            Some(&Object::Hop(hop)) => hops.push(Hop { weight, ..hop }),
            Some(Object::Blackhole) if kind == Kind::Unicast => kind = Kind::Blackhole,
            _ => {}
        };
        match &route.via {
            Via::Hops(own) => hops.extend_from_slice(own),
            Via::Object(id) => match self.object(*id) {
                Some(Object::Group(members)) => {
                    members
                        .iter()
                        .for_each(|member| add(self.object(member.id), member.weight));
                    // A group is in the order of its numbers, which mean nothing.
                    hops.sort_unstable_by_key(|hop| (hop.gateway, hop.interface));
                }
                single => add(single, 1),
            },
        }
        if !kind.has_hops() {
            hops.clear();
        }
        kind
    }

    /// The size of its tables and objects in memory.
    pub fn bytes(&self) -> usize {
        self.objects.bytes()
            + self
                .tables
                .values()
                .map(|table| table.routes.bytes())
                .sum::<usize>()
    }
}
