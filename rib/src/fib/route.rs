//! A route of a forwarding table, without its prefix.

use std::net::IpAddr;

use crate::Prefix;

/// Who made a route, in the order that summaries list them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs, reason = "the others are routing daemons")]
pub enum Protocol {
    /// Anyone who is none of the others.
    #[default]
    Kernel,
    /// The subnet of an interface.
    Connected,
    /// An address of the host.
    Local,
    Static,
    Rip,
    Ripng,
    Ospf,
    Ospf6,
    Isis,
    Bgp,
    Eigrp,
    Nhrp,
    Babel,
    Sharp,
    Pbr,
    Openfabric,
}

/// What becomes of a route's packets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Kind {
    /// They are sent on.
    #[default]
    Unicast,
    /// They are dropped in silence.
    Blackhole,
    /// They are dropped, and their sender is told that there is no route.
    Unreachable,
    /// They are dropped, and their sender is told that this is a policy.
    Prohibit,
    /// They are looked up in the next table.
    Throw,
    /// They are for this host.
    Local,
    /// They are for all on a link.
    Broadcast,
    /// They are for this host among others.
    Anycast,
    /// They are for a group.
    Multicast,
}

impl Kind {
    /// Whether the hops of such a route mean anything.
    pub fn has_hops(self) -> bool {
        !matches!(
            self,
            Kind::Blackhole | Kind::Unreachable | Kind::Prohibit | Kind::Throw
        )
    }
}

/// Whether a hop can be used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum HopState {
    /// It can.
    #[default]
    Up,
    /// Its interface has no carrier, and packets are sent to it all the same.
    NoCarrier,
    /// It gets no packets.
    Dead,
}

/// Where a packet is sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Hop {
    /// `None` if the destination is on the link. Its family may differ from the route's.
    pub gateway: Option<IpAddr>,
    /// The index of the interface, or 0 if that is not known.
    pub interface: u32,
    /// Its share of the traffic, from 1.
    pub weight: u32,
    /// Whether the gateway is taken to be on the link, whatever its address.
    pub is_onlink: bool,
    /// Whether it can be used.
    pub state: HopState,
}

impl Hop {
    /// One to a gateway, or straight to the link.
    pub fn new(gateway: Option<IpAddr>, interface: u32) -> Hop {
        Hop {
            gateway,
            interface,
            weight: 1,
            ..Hop::default()
        }
    }
}

/// One object in a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Member {
    /// Its number.
    pub id: u32,
    /// Its share of the traffic, from 1.
    pub weight: u32,
}

/// A next-hop object, which routes name by its number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Object {
    /// One hop.
    Hop(Hop),
    /// Packets are dropped.
    Blackhole,
    /// Other objects, none of them a group.
    Group(Vec<Member>),
}

/// How a route gives its hops.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Via {
    /// It has its own.
    Hops(Vec<Hop>),
    /// It has those of an object.
    Object(u32),
}

impl Default for Via {
    fn default() -> Via {
        Via::Hops(Vec::new())
    }
}

/// All that routes to different prefixes can have in common.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Route {
    /// Who made it.
    pub protocol: Protocol,
    /// The number that the kernel has for that.
    pub protocol_number: u8,
    /// What becomes of its packets.
    pub kind: Kind,
    /// The lowest is preferred.
    pub metric: u32,
    /// It is only for packets with this type of service, unless that is 0.
    pub tos: u8,
    /// It is only for packets from here.
    pub from: Option<Prefix>,
    /// The address that the host's own packets get.
    pub source: Option<IpAddr>,
    /// `None` is that of the interface.
    pub mtu: Option<u32>,
    /// Its hops.
    pub via: Via,
    /// Whether it becomes one route with another of the same metric that does, as IPv6 routes with gateways do.
    pub shares_load: bool,
    /// Whether hardware forwards by it.
    pub is_offloaded: bool,
    /// Whether hardware hands its packets to the kernel.
    pub is_trapped: bool,
    /// A hash of what else tells it from another route, and is not kept.
    pub rest: u64,
}

impl Route {
    /// Whether the two are for the same packets, so that only the first of them is used.
    pub fn competes_with(&self, other: &Route) -> bool {
        (self.from, self.tos) == (other.from, other.tos)
    }

    /// Its own hops. It has none if it names an object.
    pub fn own_hops(&self) -> &[Hop] {
        match &self.via {
            Via::Hops(hops) => hops,
            Via::Object(_) => &[],
        }
    }

    /// The object that it names.
    pub fn object(&self) -> Option<u32> {
        match self.via {
            Via::Hops(_) => None,
            Via::Object(id) => Some(id),
        }
    }
}
