//! The fields of a route that are neither its key nor its first label.
//!
//! They come in the NLRI, but many routes share them. So they are stored as the last attribute of the set.

use std::net::IpAddr;

use super::Attrs;
use super::wire::{Attribute, code, flag};
use crate::{Esi, Label};

/// The stored value is the ESI, the length and the bytes of the gateway, and the labels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Details<'a> {
    /// That of an EVPN route of type 2 or 5, unless it is 0.
    pub esi: Option<Esi>,
    /// That of one of type 5, unless it is 0.
    pub gateway: Option<IpAddr>,
    /// The rest of a stack, or the second label of a route of type 2.
    pub more_labels: &'a [[u8; 3]],
}

impl<'a> Details<'a> {
    /// Whether it says nothing, and so is not stored.
    pub fn is_empty(&self) -> bool {
        self.esi.is_none() && self.gateway.is_none() && self.more_labels.is_empty()
    }

    /// Appends it as an attribute.
    pub fn write(&self, out: &mut Vec<u8>) {
        let gateway = match self.gateway {
            None => &[][..],
            Some(IpAddr::V4(address)) => &address.octets(),
            Some(IpAddr::V6(address)) => &address.octets(),
        };
        let esi = self.esi.unwrap_or(Esi::ZERO).0;
        let value = [
            &esi[..],
            &[gateway.len() as u8],
            gateway,
            self.more_labels.as_flattened(),
        ]
        .concat();
        Attribute {
            flags: flag::OPTIONAL,
            code: code::DETAILS,
            value: &value,
        }
        .write(out);
    }

    /// Reads the value of such an attribute.
    pub fn read(value: &'a [u8]) -> Option<Details<'a>> {
        let (&[esi @ .., length], rest) = value.split_first_chunk::<11>()?;
        let (gateway, labels) = rest.split_at_checked(length.into())?;
        let narrow = <[u8; 4]>::try_from(gateway).map(IpAddr::from);
        Some(Details {
            esi: Some(Esi(esi)).filter(|&esi| esi != Esi::ZERO),
            gateway: narrow
                .or(<[u8; 16]>::try_from(gateway).map(IpAddr::from))
                .ok(),
            more_labels: labels.as_chunks().0,
        })
    }
}

impl<'a> Attrs<'a> {
    /// They are empty for most routes.
    pub fn details(self) -> Details<'a> {
        Details::read(self.rare(code::DETAILS)).unwrap_or_default()
    }

    /// All labels of a path with this set, given its first.
    pub fn labels(self, first: Label) -> impl Iterator<Item = Label> + Clone {
        let more = self
            .details()
            .more_labels
            .iter()
            .copied()
            .map(Label::from_bytes);
        Some(first)
            .filter(|&first| first != Label::NONE)
            .into_iter()
            .chain(more)
    }
}
