//! OPEN messages and their capabilities.
//!
//! netgauze 0.13 refuses two things that routers may send: extended parameters (RFC 9072) and an
//! identifier that looks like a multicast address (RFC 6286). Hence this reader.

use std::net::Ipv4Addr;

use rib::{Afi, PerAfi};

use super::message::{OPEN, encode};
use crate::as_path::AS_TRANS;
use crate::reader::Reader;
use crate::{DecodeError, Family};

pub(super) const VERSION: u8 = 4;
const CAPABILITIES: u8 = 2;
const EXTENDED_PARAMETERS: u8 = 255;

mod capability {
    pub const MULTIPROTOCOL: u8 = 1;
    pub const ROUTE_REFRESH: u8 = 2;
    pub const EXTENDED_NEXT_HOP: u8 = 5;
    pub const EXTENDED_MESSAGE: u8 = 6;
    pub const GRACEFUL_RESTART: u8 = 64;
    pub const WIDE_ASNS: u8 = 65;
    pub const ADD_PATH: u8 = 69;
    pub const ENHANCED_REFRESH: u8 = 70;
}

/// What a speaker offers of add-path, for one family.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct AddPath {
    pub receives: bool,
    pub sends: bool,
}

/// The Graceful Restart capability (RFC 4724).
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Restart {
    pub seconds: u16,
    /// For each family that it lists, whether the speaker kept forwarding.
    pub preserved: PerAfi<Option<bool>>,
}

/// An OPEN that is well-formed. Whether its values are acceptable is the reader's to decide.
#[derive(Clone, Debug)]
pub(crate) struct Open {
    pub asn: u32,
    pub hold_time: u16,
    pub router_id: Ipv4Addr,
    pub families: PerAfi<bool>,
    pub wide_asns: bool,
    pub add_path: PerAfi<AddPath>,
    pub restart: Option<Restart>,
    pub enhanced_refresh: bool,
    /// Whether it has a parameter other than capabilities.
    pub has_other_parameter: bool,
}

/// The unicast families in a list of AFI, SAFI and one more byte.
fn per_family(list: &[u8]) -> impl Iterator<Item = (Afi, u8)> {
    let entry =
        |&[high, low, safi, flags]: &[u8; 4]| Some((Family(u16::from_be_bytes([high, low]), safi).unicast()?, flags));
    list.as_chunks().0.iter().filter_map(entry)
}

impl Open {
    pub fn parse(body: &[u8]) -> Result<Open, DecodeError> {
        let mut reader = Reader::new(body, "the OPEN");
        let _version = reader.u8()?;
        let mut open = Open {
            asn: reader.asn(false)?,
            hold_time: reader.u16()?,
            router_id: reader.u32()?.into(),
            families: PerAfi::default(),
            wide_asns: false,
            add_path: PerAfi::default(),
            restart: None,
            enhanced_refresh: false,
            has_other_parameter: false,
        };
        let extended = matches!(reader.rest, [1..=255, EXTENDED_PARAMETERS, ..]);
        reader.take(if extended { 2 } else { 0 })?;
        let mut parameters =
            Reader::new(if extended { reader.counted()? } else { reader.short_counted()? }, "the OPEN");
        reader.finish()?;
        let mut is_multiprotocol = false;
        while !parameters.rest.is_empty() {
            let (kind, value) =
                (parameters.u8()?, if extended { parameters.counted()? } else { parameters.short_counted()? });
            open.has_other_parameter |= kind != CAPABILITIES;
            let mut capabilities = Reader::new(value, "a capability");
            while kind == CAPABILITIES && !capabilities.rest.is_empty() {
                let code = capabilities.u8()?;
                is_multiprotocol |= code == capability::MULTIPROTOCOL;
                open.add_capability(code, capabilities.short_counted()?)?;
            }
        }
        open.families[Afi::Ipv4] |= !is_multiprotocol;
        Ok(open)
    }

    fn add_capability(&mut self, code: u8, value: &[u8]) -> Result<(), DecodeError> {
        let mut reader = Reader::new(value, "a capability");
        match code {
            capability::MULTIPROTOCOL => {
                let (afi, _reserved, safi) = (reader.u16()?, reader.u8()?, reader.u8()?);
                Family(afi, safi).unicast().into_iter().for_each(|afi| self.families[afi] = true);
            }
            capability::WIDE_ASNS => (self.asn, self.wide_asns) = (reader.u32()?, true),
            capability::ADD_PATH => {
                for (afi, mode) in per_family(value).filter(|(_, mode)| *mode <= 3) {
                    self.add_path[afi] = AddPath { receives: mode & 1 != 0, sends: mode & 2 != 0 };
                }
            }
            // Old routers send it empty, to say that they only help.
            capability::GRACEFUL_RESTART => {
                let restart =
                    self.restart.insert(Restart { seconds: reader.u16().unwrap_or(0) & 0xfff, ..Restart::default() });
                per_family(reader.rest).for_each(|(afi, flags)| restart.preserved[afi] = Some(flags & 0x80 != 0));
            }
            capability::ENHANCED_REFRESH => self.enhanced_refresh = true,
            _ => {}
        }
        Ok(())
    }
}

/// Our OPEN, which offers to receive all that can be stored.
pub(super) fn ours(asn: u32, hold_time: u16, router_id: Ipv4Addr) -> Vec<u8> {
    let offers: [(u8, &[u8]); 9] = [
        (capability::MULTIPROTOCOL, &[0, 1, 0, 1]),
        (capability::MULTIPROTOCOL, &[0, 2, 0, 1]),
        (capability::ROUTE_REFRESH, &[]),
        (capability::EXTENDED_NEXT_HOP, &[0, 1, 0, 1, 0, 2]),
        (capability::EXTENDED_MESSAGE, &[]),
        // With no family listed, it only helps.
        (capability::GRACEFUL_RESTART, &[0, 0]),
        (capability::WIDE_ASNS, &asn.to_be_bytes()),
        (capability::ADD_PATH, &[0, 1, 1, 1, 0, 2, 1, 1]),
        (capability::ENHANCED_REFRESH, &[]),
    ];
    let list = offers.map(|(code, value)| [&[code, value.len() as u8], value].concat()).concat();
    let narrow_asn = u16::try_from(asn).unwrap_or(AS_TRANS as u16);
    let lengths = [list.len() as u8 + 2, CAPABILITIES, list.len() as u8];
    let fields: [&[u8]; 6] =
        [&[VERSION], &narrow_asn.to_be_bytes(), &hold_time.to_be_bytes(), &router_id.octets(), &lengths, &list];
    encode(OPEN, &fields.concat())
}
