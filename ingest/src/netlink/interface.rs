//! Messages about interfaces and their addresses.

use std::net::IpAddr;

use netlink_packet_core::{Emitable, NlasIterator, Parseable, ParseableParametrized};
use netlink_packet_route::AddressFamily;
use netlink_packet_route::address::{AddressAttribute, AddressFlags, AddressMessage};
use netlink_packet_route::link::{
    InfoData, InfoVrf, LinkAttribute, LinkFlags, LinkHeader, LinkInfo,
};
use rib::{Afi, Prefix};

use super::{frame, route};
use crate::DecodeError;

/// All of an interface that routes depend on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Link {
    /// Its number.
    pub index: u32,
    /// Its name.
    pub name: String,
    flags: LinkFlags,
    mtu: u32,
    /// The VRF, bridge or bond that it belongs to.
    pub master: Option<u32>,
    /// Its table, if it is a VRF.
    pub vrf_table: Option<u32>,
}

impl Link {
    /// Whether it is switched on.
    pub fn is_up(&self) -> bool {
        self.flags.contains(LinkFlags::Up)
    }

    /// Whether it also has a carrier.
    pub fn is_running(&self) -> bool {
        self.is_up() && self.flags.contains(LinkFlags::Running)
    }

    /// Whether it is `lo`.
    pub fn is_loopback(&self) -> bool {
        self.flags.contains(LinkFlags::Loopback)
    }
}

/// An address of an interface.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    /// The index of that.
    pub interface: u32,
    /// The host's own.
    pub local: IpAddr,
    /// The subnet, or the other end of a point-to-point link.
    pub subnet: Prefix,
    /// That of its routes.
    pub metric: u32,
    /// Whether a route to the subnet goes with it.
    pub has_route: bool,
    /// `false` until it is known that no other host has it.
    pub is_usable: bool,
}

fn vrf_table(info: &LinkInfo) -> Option<u32> {
    let LinkInfo::Data(InfoData::Vrf(settings)) = info else {
        return None;
    };
    settings.iter().find_map(|setting| match setting {
        InfoVrf::TableId(table) => Some(*table),
        _ => None,
    })
}

/// `None` for what a bridge says of its ports.
pub(super) fn link(body: &[u8]) -> Result<Option<Link>, DecodeError> {
    const NAME: u16 = 3;
    const INVALID: DecodeError = DecodeError::Invalid("an interface");
    let header = LinkHeader::parse(body).map_err(|_| INVALID)?;
    let family = header.interface_family;
    let matter = LinkFlags::Up | LinkFlags::Loopback | LinkFlags::Running | LinkFlags::LowerUp;
    let mut link = Link {
        index: header.index,
        flags: header.flags & matter,
        ..Link::default()
    };
    for attribute in NlasIterator::new(&body[header.buffer_len()..]) {
        let attribute = attribute.map_err(|_| INVALID)?;
        // One by one, so that a statistic of a kernel that is newer than the library spoils nothing.
        match LinkAttribute::parse_with_param(&attribute, family) {
            Ok(LinkAttribute::IfName(name)) => link.name = name,
            // Linux takes any bytes as a name, and the library only UTF-8.
            Err(_) if attribute.kind() == NAME => link.name = frame::text(attribute.value()),
            Ok(LinkAttribute::Mtu(mtu)) => link.mtu = mtu,
            Ok(LinkAttribute::Controller(master)) => link.master = Some(master),
            Ok(LinkAttribute::LinkInfo(infos)) => link.vrf_table = infos.iter().find_map(vrf_table),
            _ => {}
        }
    }
    // What a wireless driver announces has no MTU, and says nothing of the interface itself.
    Ok((family == AddressFamily::Unspec && link.mtu > 0).then_some(link))
}

/// `None` for one of another family.
pub(super) fn address(body: &[u8]) -> Result<Option<Address>, DecodeError> {
    let family = body.first().map(|&number| AddressFamily::from(number));
    if !matches!(family, Some(AddressFamily::Inet | AddressFamily::Inet6)) {
        return Ok(None);
    }
    let message = AddressMessage::parse(body).map_err(|_| DecodeError::Invalid("an address"))?;
    let mut other_end = None;
    let mut local = None;
    let mut flags = AddressFlags::from_bits_retain(message.header.flags.bits().into());
    let mut metric = 0;
    for attribute in message.attributes {
        match attribute {
            AddressAttribute::Address(address) => other_end = Some(address),
            AddressAttribute::Local(address) => local = Some(address),
            AddressAttribute::Flags(all) => flags = all,
            AddressAttribute::RoutePriority(priority) => metric = priority,
            _ => {}
        }
    }
    let Some(local) = local.or(other_end) else {
        return Ok(None);
    };
    let network = other_end.unwrap_or(local);
    Ok(Some(Address {
        interface: message.header.index,
        local,
        subnet: route::prefix(Afi::of(network), Some(network), message.header.prefix_len)?,
        metric,
        has_route: !flags.contains(AddressFlags::Noprefixroute),
        is_usable: !flags.intersects(AddressFlags::Dadfailed | AddressFlags::Tentative),
    }))
}
