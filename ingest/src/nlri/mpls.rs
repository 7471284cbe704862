//! Labelled and VPN routes: a length in bits, labels, in a VPN a distinguisher, and a prefix (RFC 8277 and 4364).

use rib::attrs::Details;
use rib::{Afi, Destination, Distinguisher, Family, Label, Prefix};

use super::{PREFIX, Purpose, Route};
use crate::DecodeError;
use crate::reader::Reader;

/// What a withdrawal has in place of its labels (RFC 8277, 2.4). Others repeat the labels, as RFC 3107 allowed.
const NO_LABEL: [[u8; 3]; 2] = [[0x80, 0, 0], [0; 3]];

/// The route, if its first `labels` fields are labels.
#[inline]
fn split(bytes: &[u8], bits: u8, labels: usize, (family, afi): (Family, Afi)) -> Option<Route<'_>> {
    let (stack, mut rest) = bytes.split_at_checked(3 * labels)?;
    let (&first, more_labels) = stack.as_chunks().0.split_first()?;
    let mut distinguisher = Distinguisher::NONE;
    if family.has_distinguishers() {
        distinguisher = Distinguisher(u64::from_be_bytes(rest.split_off(..8)?.try_into().ok()?));
    }
    let length = usize::from(bits).checked_sub(8 * (bytes.len() - rest.len()))?;
    let mut address = [0; 16];
    address.get_mut(..rest.len())?.copy_from_slice(rest);
    let prefix = Destination::new(family, distinguisher, Prefix::new(afi, u128::from_be_bytes(address), length as u8)?);
    let details = Details { more_labels, ..Details::default() };
    Some(Route { prefix, label: Label::from_bytes(first), details, is_spoiled: false })
}

#[inline]
pub(super) fn read<'a>(reader: &mut Reader<'a>, of: (Family, Afi), purpose: Purpose) -> Result<Route<'a>, DecodeError> {
    let bits = reader.u8()?;
    let bytes = reader.take(bits.div_ceil(8).into())?;
    let fields = bytes.as_chunks().0;
    let has_stack = purpose == Purpose::Announce || fields.first().is_some_and(|first| !NO_LABEL.contains(first));
    let bottom = fields.iter().position(|&field| Label::from_bytes(field).is_bottom()).filter(|_| has_stack);
    // A sender of one label need not mark it as the last (RFC 8277, 2.2).
    let route = bottom.and_then(|last| split(bytes, bits, last + 1, of)).or_else(|| split(bytes, bits, 1, of));
    route.ok_or(if fields.is_empty() { DecodeError::Cut(PREFIX) } else { DecodeError::PrefixLength(bits) })
}
