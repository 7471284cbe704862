//! EVPN routes: a type, a length and its fields (RFC 7432, 7 and RFC 9136, 3.1).

use std::net::IpAddr;

use rib::attrs::Details;
use rib::{Afi, Destination, Distinguisher, Esi, EvpnRoute, Label, Mac, Prefix, RouteType};

use super::{Entry, PREFIX, Purpose, Route};
use crate::DecodeError;
use crate::reader::Reader;

const MALFORMED: DecodeError = DecodeError::Invalid("an EVPN route");

/// An address after its length in bits, which may be 0.
fn address(reader: &mut Reader<'_>) -> Result<Option<IpAddr>, DecodeError> {
    match reader.u8()? {
        0 => Ok(None),
        32 => reader.address(Afi::Ipv4).map(Some),
        128 => reader.address(Afi::Ipv6).map(Some),
        _ => Err(MALFORMED),
    }
}

fn esi(reader: &mut Reader<'_>) -> Result<Esi, DecodeError> {
    reader.array().map(Esi)
}

fn mac_ip<'a>(reader: &mut Reader<'_>) -> Result<(EvpnRoute, Details<'a>), DecodeError> {
    let (esi, tag) = (esi(reader)?, reader.u32()?);
    if reader.u8()? != 48 {
        return Err(MALFORMED);
    }
    let route = EvpnRoute::MacIp {
        tag,
        mac: Mac(reader.array()?),
        ip: address(reader)?,
    };
    Ok((
        route,
        Details {
            esi: Some(esi).filter(|&esi| esi != Esi::ZERO),
            ..Details::default()
        },
    ))
}

fn ip_prefix<'a>(reader: &mut Reader<'_>) -> Result<(EvpnRoute, Details<'a>), DecodeError> {
    let (esi, tag, length) = (esi(reader)?, reader.u32()?, reader.u8()?);
    // Only the length of two addresses and a label tells the version.
    let afi = match reader.rest.len() {
        11 => Afi::Ipv4,
        35 => Afi::Ipv6,
        _ => return Err(MALFORMED),
    };
    let prefix =
        Prefix::new(afi, Prefix::host(reader.address(afi)?).bits(), length).ok_or(MALFORMED)?;
    let gateway = Some(reader.address(afi)?).filter(|gateway| !gateway.is_unspecified());
    let details = Details {
        esi: Some(esi).filter(|&esi| esi != Esi::ZERO),
        gateway,
        more_labels: &[],
    };
    Ok((EvpnRoute::IpPrefix { tag, prefix }, details))
}

/// Fails if the key is malformed.
fn read_route(
    route_type: RouteType,
    fields: &[u8],
    purpose: Purpose,
) -> Result<Route<'_>, DecodeError> {
    let reader = &mut Reader::new(fields, PREFIX);
    let distinguisher = Distinguisher(u64::from_be_bytes(reader.array()?));
    let alone = |route| (route, Details::default());
    let ((route, details), label_counts) = match route_type {
        RouteType::AutoDiscovery => (
            alone(EvpnRoute::AutoDiscovery {
                esi: esi(reader)?,
                tag: reader.u32()?,
            }),
            1..=1,
        ),
        RouteType::MacIp => (mac_ip(reader)?, 1..=2),
        RouteType::Multicast => (
            alone(EvpnRoute::Multicast {
                tag: reader.u32()?,
                router: address(reader)?.ok_or(MALFORMED)?,
            }),
            0..=0,
        ),
        RouteType::Segment => (
            alone(EvpnRoute::Segment {
                esi: esi(reader)?,
                router: address(reader)?.ok_or(MALFORMED)?,
            }),
            0..=0,
        ),
        RouteType::IpPrefix => (ip_prefix(reader)?, 1..=1),
    };
    let (labels, excess) = reader.rest.as_chunks();
    // A route cannot have both overlay indexes (RFC 9136, 3.2).
    let has_two_indexes = details.esi.is_some() && details.gateway.is_some();
    let is_malformed =
        !excess.is_empty() || !label_counts.contains(&labels.len()) || has_two_indexes;
    Ok(Route {
        prefix: Destination::of_evpn(distinguisher, route),
        label: labels
            .first()
            .map_or(Label::NONE, |&first| Label::from_bytes(first)),
        details: Details {
            more_labels: labels.get(1..).unwrap_or_default(),
            ..details
        },
        is_spoiled: is_malformed && purpose == Purpose::Announce,
    })
}

pub(super) fn read<'a>(
    reader: &mut Reader<'a>,
    purpose: Purpose,
) -> Result<Entry<'a>, DecodeError> {
    let (number, fields) = (reader.u8()?, reader.short_counted()?);
    let Some(route_type) = RouteType::numbered(number) else {
        return Ok(Entry::OtherType);
    };
    Ok(read_route(route_type, fields, purpose).map_or(Entry::Malformed, Entry::Route))
}
