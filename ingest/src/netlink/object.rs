//! Messages about next-hop objects.

use rib::Afi;
use rib::fib::{Change, Hop, Member, Object};

use super::frame::{self, Message, attributes, number};
use super::{kind, route};
use crate::DecodeError;
use crate::reader::Reader;

const ID: u16 = 1;
const GROUP: u16 = 2;
const BLACKHOLE: u16 = 4;
const INTERFACE: u16 = 5;
const GATEWAY: u16 = 6;

fn members(value: &[u8]) -> Result<Vec<Member>, DecodeError> {
    let (members, []) = value.as_chunks::<8>() else {
        return Err(DecodeError::Cut("a next-hop group"));
    };
    let member = |&[a, b, c, d, low, high, ..]: &[u8; 8]| Member {
        id: u32::from_ne_bytes([a, b, c, d]),
        weight: 1 + u32::from(u16::from_le_bytes([low, high])),
    };
    Ok(members.iter().map(member).collect())
}

pub(super) fn decode(message: &Message<'_>) -> Result<Change, DecodeError> {
    let mut body = Reader::new(message.body, "a next-hop object");
    let [_family, _scope, _protocol, _] = body.array()?;
    let mut hop = route::flagged(Hop::new(None, 0), u32::from_ne_bytes(body.array()?));
    let (mut id, mut other) = (None, None);
    for found in attributes(body.rest) {
        match found? {
            (ID, value) => id = Some(number(value)?),
            (GROUP, value) => other = Some(Object::Group(members(value)?)),
            (BLACKHOLE, _) => other = Some(Object::Blackhole),
            (INTERFACE, value) => hop.interface = number(value)?,
            // zebra gives no family for a hop that it cannot resolve.
            (GATEWAY, value) if value.len() == 4 => {
                hop.gateway = Some(frame::address(value, Afi::Ipv4)?)
            }
            (GATEWAY, value) => hop.gateway = Some(frame::address(value, Afi::Ipv6)?),
            _ => {}
        }
    }
    let id = id.ok_or(DecodeError::Invalid("a next-hop object without a number"))?;
    Ok(match message.kind {
        kind::DEL_NEXT_HOP => Change::RemoveObject(id),
        _ => Change::SetObject(id, other.unwrap_or(Object::Hop(hop))),
    })
}
