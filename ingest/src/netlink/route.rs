//! Messages about routes.

use std::hash::{BuildHasher, Hash, Hasher};
use std::net::IpAddr;

use netlink_packet_core::{NLM_F_APPEND, NLM_F_MULTIPART, NLM_F_REPLACE};
use rib::fib::{Change, Hop, HopState, Kind, Placing, Protocol, Route, Via};
use rib::{Afi, Prefix};

use super::frame::{self, Message, attributes, number};
use super::kind;
use crate::DecodeError;
use crate::reader::Reader;

/// The protocol of the routes that the kernel makes itself.
pub const KERNEL_PROTOCOL: u8 = 2;
/// That of routes from IPv6 router advertisements.
pub const ROUTER_ADVERTISEMENT_PROTOCOL: u8 = 9;
/// That of the routes that ribstream installs. Neither Linux nor FRR has given it to anyone.
pub const INSTALLER_PROTOCOL: u8 = 179;

mod attribute {
    pub const DESTINATION: u16 = 1;
    pub const FROM: u16 = 2;
    pub const INTERFACE: u16 = 4;
    pub const GATEWAY: u16 = 5;
    pub const METRIC: u16 = 6;
    pub const SOURCE: u16 = 7;
    pub const TCP_SETTINGS: u16 = 8;
    pub const MULTIPATH: u16 = 9;
    pub const REALM: u16 = 11;
    pub const TABLE: u16 = 15;
    pub const VIA: u16 = 18;
    pub const ENCAPSULATION: u16 = 22;
    pub const OBJECT: u16 = 30;
}

const DEAD: u32 = 0x1;
const ONLINK: u32 = 0x4;
const LINK_DOWN: u32 = 0x10;
/// An entry of the route cache, such as a learned path MTU.
const CLONED: u32 = 0x200;
const OFFLOADED: u32 = 0x4000;
const TRAPPED: u32 = 0x8000;

/// The kinds of routes, from the number 1 on.
const KINDS: [Kind; 9] = [
    Kind::Unicast,
    Kind::Local,
    Kind::Broadcast,
    Kind::Anycast,
    Kind::Multicast,
    Kind::Blackhole,
    Kind::Unreachable,
    Kind::Prohibit,
    Kind::Throw,
];

/// Who made a route, as zebra sees it. So `ip route add ... proto static` is a kernel route.
fn protocol_of(route: &Route) -> Protocol {
    let is_on_link =
        route.object().is_none() && route.own_hops().iter().all(|hop| hop.gateway.is_none());
    match route.protocol_number {
        KERNEL_PROTOCOL if route.kind == Kind::Local => Protocol::Local,
        KERNEL_PROTOCOL if route.kind == Kind::Unicast && is_on_link => Protocol::Connected,
        42 => Protocol::Babel,
        186 | INSTALLER_PROTOCOL => Protocol::Bgp,
        187 => Protocol::Isis,
        188 => Protocol::Ospf,
        189 => Protocol::Rip,
        190 => Protocol::Ripng,
        191 => Protocol::Nhrp,
        192 => Protocol::Eigrp,
        194 => Protocol::Sharp,
        195 => Protocol::Pbr,
        196 => Protocol::Static,
        197 => Protocol::Openfabric,
        _ => Protocol::Kernel,
    }
}

pub(super) fn flagged(hop: Hop, flags: u32) -> Hop {
    let state = match (flags & DEAD != 0, flags & LINK_DOWN != 0) {
        (true, _) => HopState::Dead,
        (false, true) => HopState::NoCarrier,
        (false, false) => HopState::Up,
    };
    Hop {
        is_onlink: flags & ONLINK != 0,
        state,
        ..hop
    }
}

/// A gateway of the other family.
fn via(value: &[u8]) -> Result<IpAddr, DecodeError> {
    let mut value = Reader::new(value, "a gateway");
    let afi = frame::family(u16::from_ne_bytes(value.array()?))
        .ok_or(DecodeError::Invalid("a gateway's family"))?;
    frame::address(value.rest, afi)
}

fn take_hop(rest: &mut &[u8], afi: Afi) -> Result<Hop, DecodeError> {
    const WHAT: &str = "a next hop";
    let mut header = Reader::new(rest, WHAT);
    let length = u16::from_ne_bytes(header.array()?);
    let [flags, extra_weight] = header.array()?;
    let mut hop = Hop::new(None, u32::from_ne_bytes(header.array()?));
    hop.weight += u32::from(extra_weight);
    for found in attributes(frame::take_record(rest, length.into(), 8, WHAT)?) {
        match found? {
            (attribute::GATEWAY, value) => hop.gateway = Some(frame::address(value, afi)?),
            (attribute::VIA, value) => hop.gateway = Some(via(value)?),
            _ => {}
        }
    }
    Ok(flagged(hop, flags.into()))
}

fn mtu(settings: &[u8]) -> Result<Option<u32>, DecodeError> {
    const MTU: u16 = 2;
    let mut mtu = None;
    for found in attributes(settings) {
        if let (MTU, value) = found? {
            mtu = Some(number(value)?);
        }
    }
    Ok(mtu)
}

pub(super) fn prefix(afi: Afi, address: Option<IpAddr>, length: u8) -> Result<Prefix, DecodeError> {
    let bits = match address {
        Some(address) => Prefix::host(address).bits(),
        None if length == 0 => 0,
        None => return Err(DecodeError::Invalid("a prefix without an address")),
    };
    Prefix::new(afi, bits, length).ok_or(DecodeError::PrefixLength(length))
}

/// The attributes of a route that its [`Route`] does not take as they are.
#[derive(Default)]
struct Parts<'a> {
    destination: Option<IpAddr>,
    from: Option<IpAddr>,
    table: Option<u32>,
    object: Option<u32>,
    gateway: Option<IpAddr>,
    interface: Option<u32>,
    multipath: Option<&'a [u8]>,
    tcp_settings: &'a [u8],
    realm: &'a [u8],
    encapsulation: &'a [u8],
}

impl<'a> Parts<'a> {
    fn read(bytes: &'a [u8], afi: Afi, route: &mut Route) -> Result<Parts<'a>, DecodeError> {
        let mut parts = Parts::default();
        for found in attributes(bytes) {
            match found? {
                (attribute::DESTINATION, value) => {
                    parts.destination = Some(frame::address(value, afi)?)
                }
                (attribute::FROM, value) => parts.from = Some(frame::address(value, afi)?),
                (attribute::TABLE, value) => parts.table = Some(number(value)?),
                (attribute::OBJECT, value) => parts.object = Some(number(value)?),
                (attribute::GATEWAY, value) => parts.gateway = Some(frame::address(value, afi)?),
                (attribute::VIA, value) => parts.gateway = Some(via(value)?),
                (attribute::INTERFACE, value) => parts.interface = Some(number(value)?),
                (attribute::MULTIPATH, value) => parts.multipath = Some(value),
                (attribute::TCP_SETTINGS, value) => parts.tcp_settings = value,
                (attribute::REALM, value) => parts.realm = value,
                (attribute::ENCAPSULATION, value) => parts.encapsulation = value,
                (attribute::METRIC, value) => route.metric = number(value)?,
                (attribute::SOURCE, value) => route.source = Some(frame::address(value, afi)?),
                _ => {}
            }
        }
        route.mtu = mtu(parts.tcp_settings)?;
        Ok(parts)
    }

    fn via(&self, afi: Afi, flags: u32) -> Result<Via, DecodeError> {
        Ok(match (self.object, self.multipath) {
            // The kernel may repeat the object's hops, but does not always say when they change.
            (Some(id), _) => Via::Object(id),
            (None, Some(hops)) => Via::Hops(
                frame::records(hops, |rest| take_hop(rest, afi)).collect::<Result<_, _>>()?,
            ),
            (None, None) if self.gateway.is_none() && self.interface.is_none() => Via::default(),
            (None, None) => Via::Hops(vec![flagged(
                Hop::new(self.gateway, self.interface.unwrap_or(0)),
                flags,
            )]),
        })
    }

    /// IPv4 routes that differ only in these are different routes.
    fn rest(&self, scope: u8) -> u64 {
        let mut hasher = foldhash::fast::FixedState::default().build_hasher();
        self.tcp_settings.hash(&mut hasher);
        if self.object.is_none() {
            (scope, self.realm, self.encapsulation).hash(&mut hasher);
        }
        hasher.finish()
    }
}

fn placing(flags: u16, afi: Afi) -> Placing {
    if flags & NLM_F_REPLACE != 0 {
        Placing::Replace
    } else if flags & (NLM_F_APPEND | NLM_F_MULTIPART) != 0 || afi == Afi::Ipv6 {
        Placing::Last
    } else {
        Placing::First
    }
}

/// `None` for a route of another family, or of the cache.
pub(super) fn decode(message: &Message<'_>) -> Result<Option<Change>, DecodeError> {
    let mut body = Reader::new(message.body, "a route");
    let [
        family,
        length,
        from_length,
        tos,
        table,
        protocol_number,
        scope,
        kind_number,
    ] = body.array()?;
    let flags = u32::from_ne_bytes(body.array()?);
    let Some(afi) = frame::family(family.into()).filter(|_| flags & CLONED == 0) else {
        return Ok(None);
    };
    let mut route = Route {
        protocol_number,
        tos,
        ..Route::default()
    };
    let parts = Parts::read(body.rest, afi, &mut route)?;
    // zebra gives none when it deletes a route.
    let kind = KINDS.get(usize::from(kind_number).saturating_sub(1));
    route.kind = *kind.ok_or(DecodeError::Invalid("the type of a route"))?;
    route.from = (from_length > 0)
        .then(|| prefix(afi, parts.from, from_length))
        .transpose()?;
    route.via = parts.via(afi, flags)?;
    route.is_offloaded = flags & OFFLOADED != 0;
    route.is_trapped = flags & TRAPPED != 0;
    route.protocol = match (protocol_of(&route), afi) {
        (Protocol::Ospf, Afi::Ipv6) => Protocol::Ospf6,
        (protocol, _) => protocol,
    };
    match (afi, &mut route.via) {
        (Afi::Ipv4, _) => route.rest = parts.rest(scope),
        (Afi::Ipv6, Via::Hops(hops)) => {
            let has_gateways = !hops.is_empty() && hops.iter().all(|hop| hop.gateway.is_some());
            route.shares_load = has_gateways && protocol_number != ROUTER_ADVERTISEMENT_PROTOCOL;
            // A change lists its own hop first, and a dump the oldest.
            hops.sort_by_key(|hop| (hop.gateway, hop.interface));
        }
        (Afi::Ipv6, Via::Object(_)) => {}
    }
    let (table, prefix) = (
        parts.table.unwrap_or(table.into()),
        prefix(afi, parts.destination, length)?,
    );
    Ok(Some(match message.kind {
        kind::DEL_ROUTE => Change::Remove(table, prefix, route),
        _ => Change::Add(table, prefix, route, placing(message.flags, afi)),
    }))
}
