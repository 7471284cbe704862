//! The keys of EVPN's route types (RFC 7432, 7 and RFC 9136, 3.1).

use std::net::{IpAddr, Ipv4Addr};

use super::{Destination, Distinguisher};
use crate::{Afi, Family, Prefix};

/// An Ethernet address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mac(pub [u8; 6]);

/// An Ethernet Segment Identifier, which names the links of a host that has several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Esi(pub [u8; 10]);

impl Esi {
    /// That of a host with one link.
    pub const ZERO: Esi = Esi([0; 10]);
}

/// The types that are stored, with their numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs, reason = "they are those of `EvpnRoute`")]
pub enum RouteType {
    AutoDiscovery = 1,
    MacIp,
    Multicast,
    Segment,
    IpPrefix,
}

impl RouteType {
    /// Each, in order.
    pub const ALL: [RouteType; 5] = [
        Self::AutoDiscovery,
        Self::MacIp,
        Self::Multicast,
        Self::Segment,
        Self::IpPrefix,
    ];

    /// The one with this number.
    pub fn numbered(number: u8) -> Option<RouteType> {
        RouteType::ALL
            .get(usize::from(number).wrapping_sub(1))
            .copied()
    }
}

/// The fields of a route that are its key, besides its distinguisher. `tag` is the Ethernet tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the fields are named as in the RFCs")]
pub enum EvpnRoute {
    /// A router has a link in a segment.
    AutoDiscovery { esi: Esi, tag: u32 },
    /// A host is behind a router.
    MacIp {
        tag: u32,
        mac: Mac,
        ip: Option<IpAddr>,
    },
    /// A router wants the broadcasts of a network.
    Multicast { tag: u32, router: IpAddr },
    /// A router stands for election in a segment.
    Segment { esi: Esi, router: IpAddr },
    /// A subnet is behind a router.
    IpPrefix { tag: u32, prefix: Prefix },
}

#[allow(
    missing_docs,
    reason = "each gives the field that it is named for, if the type has it"
)]
impl EvpnRoute {
    pub fn route_type(self) -> RouteType {
        match self {
            EvpnRoute::AutoDiscovery { .. } => RouteType::AutoDiscovery,
            EvpnRoute::MacIp { .. } => RouteType::MacIp,
            EvpnRoute::Multicast { .. } => RouteType::Multicast,
            EvpnRoute::Segment { .. } => RouteType::Segment,
            EvpnRoute::IpPrefix { .. } => RouteType::IpPrefix,
        }
    }

    pub fn tag(self) -> Option<u32> {
        match self {
            EvpnRoute::AutoDiscovery { tag, .. }
            | EvpnRoute::MacIp { tag, .. }
            | EvpnRoute::Multicast { tag, .. }
            | EvpnRoute::IpPrefix { tag, .. } => Some(tag),
            EvpnRoute::Segment { .. } => None,
        }
    }

    pub fn mac(self) -> Option<Mac> {
        if let EvpnRoute::MacIp { mac, .. } = self {
            Some(mac)
        } else {
            None
        }
    }

    pub fn esi(self) -> Option<Esi> {
        if let EvpnRoute::AutoDiscovery { esi, .. } | EvpnRoute::Segment { esi, .. } = self {
            Some(esi)
        } else {
            None
        }
    }

    /// The host, the subnet or the router.
    pub fn ip(self) -> Option<Prefix> {
        match self {
            EvpnRoute::AutoDiscovery { .. } => None,
            EvpnRoute::MacIp { ip, .. } => ip.map(Prefix::host),
            EvpnRoute::Multicast { router, .. } | EvpnRoute::Segment { router, .. } => {
                Some(Prefix::host(router))
            }
            EvpnRoute::IpPrefix { prefix, .. } => Some(prefix),
        }
    }

    /// The host or the subnet.
    pub fn reached(self) -> Option<Prefix> {
        self.ip()
            .filter(|_| matches!(self, EvpnRoute::MacIp { .. } | EvpnRoute::IpPrefix { .. }))
    }
}

impl Destination {
    /// That of an EVPN route. Its ten bytes are an ESI, or else a tag and a MAC. Type 1 has its tag in place of an address.
    pub fn of_evpn(distinguisher: Distinguisher, route: EvpnRoute) -> Destination {
        let mut fields = [0; 16];
        fields[5] = route.route_type() as u8;
        if let Some(Esi(esi)) = route.esi() {
            fields[6..].copy_from_slice(&esi);
        } else {
            fields[6..10].copy_from_slice(&route.tag().unwrap_or(0).to_be_bytes());
            fields[10..].copy_from_slice(&route.mac().map_or([0; 6], |Mac(mac)| mac));
        }
        let ip = match route {
            EvpnRoute::AutoDiscovery { tag, .. } => Prefix::host(Ipv4Addr::from_bits(tag).into()),
            _ => route.ip().unwrap_or(Prefix::default_route(Afi::Ipv4)),
        };
        Destination::from_parts(Family::Evpn, distinguisher, u128::from_be_bytes(fields), ip)
    }

    /// `None` in any other family.
    pub fn evpn(self) -> Option<EvpnRoute> {
        let [_, _, _, _, _, route_type, esi @ ..] = self.evpn_fields().to_be_bytes();
        let [a, b, c, d, mac @ ..] = esi;
        let (esi, tag, mac, ip) = (
            Esi(esi),
            u32::from_be_bytes([a, b, c, d]),
            Mac(mac),
            self.ip(),
        );
        Some(match RouteType::numbered(route_type)? {
            RouteType::AutoDiscovery => EvpnRoute::AutoDiscovery {
                esi,
                tag: (ip.bits() >> 96) as u32,
            },
            RouteType::MacIp => EvpnRoute::MacIp {
                tag,
                mac,
                ip: (ip.length() > 0).then(|| ip.address()),
            },
            RouteType::Multicast => EvpnRoute::Multicast {
                tag,
                router: ip.address(),
            },
            RouteType::Segment => EvpnRoute::Segment {
                esi,
                router: ip.address(),
            },
            RouteType::IpPrefix => EvpnRoute::IpPrefix { tag, prefix: ip },
        })
    }
}
