//! Messages about interfaces and their addresses.

use std::net::IpAddr;

use rib::Prefix;

use super::frame::{self, attributes, number};
use super::route;
use crate::DecodeError;
use crate::reader::Reader;

const UP: u32 = 0x1;
const LOOPBACK: u32 = 0x8;
const RUNNING: u32 = 0x40;
const LOWER_UP: u32 = 0x1_0000;

/// All of an interface that routes depend on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Link {
    /// Its number.
    pub index: u32,
    /// Its name.
    pub name: String,
    flags: u32,
    mtu: u32,
    /// The VRF, bridge or bond that it belongs to.
    pub master: Option<u32>,
    /// Its table, if it is a VRF.
    pub vrf_table: Option<u32>,
}

impl Link {
    /// Whether it is switched on.
    pub fn is_up(&self) -> bool {
        self.flags & UP != 0
    }

    /// Whether it also has a carrier.
    pub fn is_running(&self) -> bool {
        self.is_up() && self.flags & RUNNING != 0
    }

    /// Whether it is `lo`.
    pub fn is_loopback(&self) -> bool {
        self.flags & LOOPBACK != 0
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

fn find(bytes: &[u8], wanted: u16) -> Option<&[u8]> {
    attributes(bytes)
        .flatten()
        .find(|&(kind, _)| kind == wanted)
        .map(|(_, value)| value)
}

fn vrf_table(info: &[u8]) -> Option<u32> {
    const KIND: u16 = 1;
    const DATA: u16 = 2;
    const TABLE: u16 = 1;
    find(info, KIND).filter(|&kind| frame::text(kind) == "vrf")?;
    number(find(find(info, DATA)?, TABLE)?).ok()
}

/// `None` for what a bridge says of its ports.
pub(super) fn link(body: &[u8]) -> Result<Option<Link>, DecodeError> {
    const NAME: u16 = 3;
    const MTU: u16 = 4;
    const MASTER: u16 = 10;
    const INFO: u16 = 18;
    let mut body = Reader::new(body, "an interface");
    let [family, ..] = body.array::<4>()?;
    let index = u32::from_ne_bytes(body.array()?);
    let flags = u32::from_ne_bytes(body.array()?) & (UP | LOOPBACK | RUNNING | LOWER_UP);
    let _changed_flags = body.take(4)?;
    let mut link = Link {
        index,
        flags,
        ..Link::default()
    };
    for found in attributes(body.rest) {
        match found? {
            (NAME, value) => link.name = frame::text(value),
            (MTU, value) => link.mtu = number(value)?,
            (MASTER, value) => link.master = Some(number(value)?),
            (INFO, value) => link.vrf_table = vrf_table(value),
            _ => {}
        }
    }
    // What a wireless driver announces has no MTU, and says nothing of the interface itself.
    Ok((family == 0 && link.mtu > 0).then_some(link))
}

/// `None` for one of another family.
pub(super) fn address(body: &[u8]) -> Result<Option<Address>, DecodeError> {
    const ADDRESS: u16 = 1;
    const LOCAL: u16 = 2;
    const FLAGS: u16 = 8;
    const METRIC: u16 = 9;
    const DUPLICATE: u32 = 0x8;
    const TENTATIVE: u32 = 0x40;
    const NO_PREFIX_ROUTE: u32 = 0x200;
    let mut body = Reader::new(body, "an address");
    let [family, length, flags, _scope] = body.array()?;
    let interface = u32::from_ne_bytes(body.array()?);
    let Some(afi) = frame::family(family.into()) else {
        return Ok(None);
    };
    let (mut other_end, mut local, mut flags, mut metric) = (None, None, u32::from(flags), 0);
    for found in attributes(body.rest) {
        match found? {
            (ADDRESS, value) => other_end = Some(frame::address(value, afi)?),
            (LOCAL, value) => local = Some(frame::address(value, afi)?),
            (FLAGS, value) => flags = number(value)?,
            (METRIC, value) => metric = number(value)?,
            _ => {}
        }
    }
    let Some(local) = local.or(other_end) else {
        return Ok(None);
    };
    Ok(Some(Address {
        interface,
        local,
        subnet: route::prefix(afi, other_end.or(Some(local)), length)?,
        metric,
        has_route: flags & NO_PREFIX_ROUTE == 0,
        is_usable: flags & (DUPLICATE | TENTATIVE) == 0,
    }))
}
