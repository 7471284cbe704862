//! The Prefix-SID attribute: a label index (RFC 8669), or an SRv6 service (RFC 9252).

use std::net::Ipv6Addr;

use super::Attrs;
use super::wire::code;
use crate::{Destination, EvpnRoute, Label};

const LABEL_INDEX: u8 = 1;
const L3_SERVICE: u8 = 5;
const L2_SERVICE: u8 = 6;
/// Inside a service, and inside that.
const SID_INFORMATION: u8 = 1;
const SID_STRUCTURE: u8 = 1;

/// What is read of the attribute.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PrefixSid {
    /// The place of the prefix in a block of labels.
    pub label_index: Option<u32>,
    /// The first service for routed packets.
    pub l3_service: Option<Service>,
    /// The first for bridged ones.
    pub l2_service: Option<Service>,
}

/// Where an SRv6 router takes the packets of a route.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Service {
    /// It lacks the bits that are in the label.
    pub sid: Ipv6Addr,
    /// The bits of its locator block, locator node, function and argument; then the length and the offset of those in the label.
    pub structure: [u8; 6],
}

/// A service of one route, with the label field that has the rest of its SID.
#[derive(Clone, Copy, Debug)]
pub struct RouteService {
    /// As the attribute has it.
    pub service: Service,
    label: Label,
}

/// Why the attribute cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Malformed {
    /// The route can do without it.
    Attribute,
    /// The route is of no use.
    Service,
}

/// Each type with its value, which is `None` if it is cut short.
fn tlvs(mut rest: &[u8]) -> impl Iterator<Item = (u8, Option<&[u8]>)> {
    std::iter::from_fn(move || {
        let &kind = rest.first()?;
        let length = rest
            .first_chunk()
            .map(|&[_, high, low]| usize::from(u16::from_be_bytes([high, low])));
        let value = length.and_then(|length| rest.get(3..3 + length));
        rest = value.map_or(&[], |value| &rest[3 + value.len()..]);
        Some((kind, value))
    })
}

impl Service {
    /// `None` if it is malformed, and `Some(None)` if it has no SID.
    fn read(value: &[u8]) -> Option<Option<Service>> {
        let mut first = None;
        for (kind, value) in tlvs(value.get(1..)?) {
            let value = value?;
            if kind == SID_INFORMATION {
                first = first.or(Some(Service::read_information(value)?));
            }
        }
        Some(first)
    }

    fn read_information(value: &[u8]) -> Option<Service> {
        let (&[_, sid @ .., _flags, _, _behavior, _], rest) = value.split_first_chunk::<21>()?;
        let mut structure = [0; 6];
        for (kind, value) in tlvs(rest) {
            let value = value?;
            if kind == SID_STRUCTURE {
                structure = *value.first_chunk()?;
            }
        }
        Some(Service {
            sid: sid.into(),
            structure,
        })
    }
}

impl RouteService {
    /// The whole SID. `None` if the route lacks the label that bits of it were moved to, or they cannot fit.
    pub fn sid(self) -> Option<Ipv6Addr> {
        let [.., length, offset] = self.service.structure.map(u32::from);
        if length == 0 {
            return Some(self.service.sid);
        }
        if length > 24 || length + offset > 128 || self.label == Label::NONE {
            return None;
        }
        let shift = 128 - length - offset;
        let moved = u128::from(self.label.vni() >> (24 - length)) << shift;
        let mask = ((1u128 << length) - 1) << shift;
        Some(Ipv6Addr::from_bits(
            self.service.sid.to_bits() & !mask | moved,
        ))
    }
}

impl PrefixSid {
    /// Reads the value of the attribute.
    pub fn read(value: &[u8]) -> Result<PrefixSid, Malformed> {
        let mut read = PrefixSid::default();
        for (kind, value) in tlvs(value) {
            match (kind, value) {
                (L3_SERVICE | L2_SERVICE, _) => {
                    let service = value.and_then(Service::read).ok_or(Malformed::Service)?;
                    let first = if kind == L3_SERVICE {
                        &mut read.l3_service
                    } else {
                        &mut read.l2_service
                    };
                    *first = first.or(service);
                }
                (LABEL_INDEX, Some(&[_, _, _, a, b, c, d])) => {
                    read.label_index = read.label_index.or(Some(u32::from_be_bytes([a, b, c, d])))
                }
                (LABEL_INDEX, _) | (_, None) => return Err(Malformed::Attribute),
                _ => {}
            }
        }
        Ok(read)
    }

    /// Whether it has an SRv6 service.
    pub fn is_srv6(self) -> bool {
        self.l3_service.is_some() || self.l2_service.is_some()
    }
}

impl Attrs<'_> {
    /// It is empty if it is absent or malformed.
    pub fn prefix_sid(self) -> PrefixSid {
        match self.rare(code::PREFIX_SID) {
            [] => PrefixSid::default(),
            value => PrefixSid::read(value).unwrap_or_default(),
        }
    }

    /// The service that a route is about, given its first label (RFC 9252, 5 and 6).
    pub fn srv6_service(self, destination: Destination, first: Label) -> Option<RouteService> {
        /// The Ethernet tag of a route that is about a whole segment (RFC 7432, 8.2.1).
        const WHOLE_SEGMENT: u32 = u32::MAX;
        let sid = self.prefix_sid();
        let bridged = |label| {
            sid.l2_service
                .map(|service| RouteService { service, label })
        };
        match destination.evpn() {
            _ if !sid.is_srv6() => None,
            None | Some(EvpnRoute::IpPrefix { .. }) => sid.l3_service.map(|service| RouteService {
                service,
                label: first,
            }),
            Some(EvpnRoute::MacIp { .. }) => {
                bridged(first).or_else(|| self.srv6_host_service(destination))
            }
            Some(EvpnRoute::AutoDiscovery {
                tag: WHOLE_SEGMENT, ..
            }) => bridged(self.esi_label()),
            Some(EvpnRoute::AutoDiscovery { .. }) => bridged(first),
            Some(EvpnRoute::Multicast { .. }) => bridged(
                self.pmsi_tunnel()
                    .map_or(Label::NONE, |tunnel| tunnel.label),
            ),
            Some(EvpnRoute::Segment { .. }) => None,
        }
    }

    /// The service by which the host of a MAC route is routed to. The second label has the rest of its SID.
    pub fn srv6_host_service(self, destination: Destination) -> Option<RouteService> {
        destination.evpn()?.mac()?;
        let service = self.prefix_sid().l3_service?;
        let label = self
            .details()
            .more_labels
            .first()
            .map_or(Label::NONE, |&field| Label::from_bytes(field));
        Some(RouteService { service, label })
    }
}
