//! OPEN messages and their capabilities.
//!
//! netgauze 0.13 refuses two things that routers may send: extended parameters (RFC 9072) and an
//! identifier that looks like a multicast address (RFC 6286). Hence this reader.

use rib::text::printable;
use rib::{AddPath, Family, Open, PerFamily, Restart, Role};

use crate::reader::Reader;
use crate::{AfiSafi, DecodeError};

pub(super) const VERSION: u8 = 4;
pub(super) const CAPABILITIES: u8 = 2;
const EXTENDED_PARAMETERS: u8 = 255;

pub(super) mod capability {
    pub const MULTIPROTOCOL: u8 = 1;
    pub const ROUTE_REFRESH: u8 = 2;
    pub const EXTENDED_NEXT_HOP: u8 = 5;
    pub const EXTENDED_MESSAGE: u8 = 6;
    pub const MULTIPLE_LABELS: u8 = 8;
    pub const ROLE: u8 = 9;
    pub const GRACEFUL_RESTART: u8 = 64;
    pub const WIDE_ASNS: u8 = 65;
    pub const ADD_PATH: u8 = 69;
    pub const ENHANCED_REFRESH: u8 = 70;
    pub const LONG_LIVED_RESTART: u8 = 71;
    pub const HOST_NAME: u8 = 73;
    pub const SOFTWARE_VERSION: u8 = 75;
}

/// A text after its length. It is only shown, so a malformed one is no error.
fn text(reader: &mut Reader<'_>) -> Option<String> {
    reader
        .short_counted()
        .ok()
        .map(printable)
        .filter(|text| !text.is_empty())
}

/// The stored families in a list of AFI, SAFI and one more byte.
fn per_family(list: &[u8]) -> impl Iterator<Item = (Family, u8)> {
    let entry = |&[high, low, safi, flags]: &[u8; 4]| {
        Some((
            AfiSafi(u16::from_be_bytes([high, low]), safi).stored()?,
            flags,
        ))
    };
    list.as_chunks().0.iter().filter_map(entry)
}

/// An OPEN that is well-formed. Whether its values are acceptable is the caller's to decide.
pub(crate) fn parse(body: &[u8]) -> Result<Open, DecodeError> {
    let mut reader = Reader::new(body, "the OPEN");
    let _version = reader.u8()?;
    let mut open = Open {
        asn: reader.asn(false)?,
        hold_time: reader.u16()?,
        router_id: reader.u32()?.into(),
        families: PerFamily::default(),
        wide_asns: false,
        add_path: PerFamily::default(),
        restart: None,
        has_other_families: false,
        long_lived_restart: false,
        route_refresh: false,
        enhanced_refresh: false,
        extended_messages: false,
        multiple_labels: PerFamily::default(),
        extended_next_hop: false,
        role: None,
        host_name: None,
        domain_name: None,
        software_version: None,
        has_other_parameter: false,
    };
    let extended = matches!(reader.rest, [1..=255, EXTENDED_PARAMETERS, ..]);
    reader.take(if extended { 2 } else { 0 })?;
    let mut parameters = Reader::new(
        if extended {
            reader.counted()?
        } else {
            reader.short_counted()?
        },
        "the OPEN",
    );
    reader.finish()?;
    let mut is_multiprotocol = false;
    while !parameters.rest.is_empty() {
        let (kind, value) = (
            parameters.u8()?,
            if extended {
                parameters.counted()?
            } else {
                parameters.short_counted()?
            },
        );
        open.has_other_parameter |= kind != CAPABILITIES;
        let mut capabilities = Reader::new(value, "a capability");
        while kind == CAPABILITIES && !capabilities.rest.is_empty() {
            let code = capabilities.u8()?;
            is_multiprotocol |= code == capability::MULTIPROTOCOL;
            add_capability(&mut open, code, capabilities.short_counted()?)?;
        }
    }
    open.families[Family::Ipv4] |= !is_multiprotocol;
    Ok(open)
}

fn add_capability(open: &mut Open, code: u8, value: &[u8]) -> Result<(), DecodeError> {
    let mut reader = Reader::new(value, "a capability");
    match code {
        capability::MULTIPROTOCOL => {
            let (afi, _reserved, safi) = (reader.u16()?, reader.u8()?, reader.u8()?);
            match AfiSafi(afi, safi).stored() {
                Some(family) => open.families[family] = true,
                None => open.has_other_families = true,
            }
        }
        capability::WIDE_ASNS => (open.asn, open.wide_asns) = (reader.u32()?, true),
        capability::ROLE => {
            let code = value.first().copied().map(usize::from);
            open.role = code.and_then(|code| Role::ALL.get(code)).copied();
        }
        capability::ADD_PATH => {
            for (family, mode) in per_family(value).filter(|(_, mode)| *mode <= 3) {
                open.add_path[family] = AddPath {
                    receives: mode & 1 != 0,
                    sends: mode & 2 != 0,
                };
            }
        }
        // Old routers send it empty, to say that they only help.
        capability::GRACEFUL_RESTART => {
            let restart = open.restart.insert(Restart {
                seconds: reader.u16().unwrap_or(0) & 0xfff,
                ..Restart::default()
            });
            per_family(reader.rest)
                .for_each(|(family, flags)| restart.preserved[family] = Some(flags & 0x80 != 0));
        }
        capability::ENHANCED_REFRESH => open.enhanced_refresh = true,
        capability::ROUTE_REFRESH => open.route_refresh = true,
        capability::EXTENDED_MESSAGE => open.extended_messages = true,
        capability::EXTENDED_NEXT_HOP => {
            open.extended_next_hop |= value.as_chunks().0.contains(&[0, 1, 0, 1, 0, 2])
        }
        capability::MULTIPLE_LABELS => {
            per_family(value).for_each(|(family, most)| open.multiple_labels[family] = most > 1)
        }
        capability::LONG_LIVED_RESTART => open.long_lived_restart = true,
        capability::HOST_NAME => {
            open.host_name = text(&mut reader);
            open.domain_name = text(&mut reader);
        }
        capability::SOFTWARE_VERSION => open.software_version = text(&mut reader),
        _ => {}
    }
    Ok(())
}
