//! The Prefix-SID attribute: a label index (RFC 8669), or an SRv6 service (RFC 9252).

use std::net::Ipv6Addr;

use super::Attrs;
use super::wire::code;
use crate::Label;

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
    /// The first one.
    pub service: Option<Service>,
}

/// Where an SRv6 router takes the packets of a route.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Service {
    /// It lacks the bits that are in the label.
    pub sid: Ipv6Addr,
    /// The bits of its locator block, locator node, function and argument; then the length and the offset of those in the label.
    pub structure: [u8; 6],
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
        let length = rest.first_chunk().map(|&[_, high, low]| usize::from(u16::from_be_bytes([high, low])));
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
        Some(Service { sid: sid.into(), structure })
    }

    /// The SID with the bits that were moved to this label.
    pub fn transposed(self, label: Label) -> Ipv6Addr {
        let [.., length, offset] = self.structure.map(u32::from);
        if length > 24 || length + offset > 128 || label == Label::NONE {
            return self.sid;
        }
        let (bits, mask) = (u128::from(label.vni() >> (24 - length)), (1u128 << length) - 1);
        let shift = 128 - length - offset;
        Ipv6Addr::from_bits(self.sid.to_bits() & !mask.unbounded_shl(shift) | bits.unbounded_shl(shift))
    }
}

impl PrefixSid {
    /// Reads the value of the attribute.
    pub fn read(value: &[u8]) -> Result<PrefixSid, Malformed> {
        let mut read = PrefixSid::default();
        for (kind, value) in tlvs(value) {
            match (kind, value) {
                (L3_SERVICE | L2_SERVICE, _) => {
                    read.service = read.service.or(value.and_then(Service::read).ok_or(Malformed::Service)?)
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
}

impl Attrs<'_> {
    /// It is empty if it is absent or malformed.
    #[inline]
    pub fn prefix_sid(self) -> PrefixSid {
        match self.rare(code::PREFIX_SID) {
            [] => PrefixSid::default(),
            value => PrefixSid::read(value).unwrap_or_default(),
        }
    }
}
