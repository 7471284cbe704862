//! Labelled and VPN routes: a length in bits, labels, in a VPN a distinguisher, and a prefix (RFC 8277 and 4364).
//!
//! Nothing says how many labels a route has but the bottom bit of the last. RFC 8277 has that bit ignored, and only one
//! label read, unless the session has the Multiple Labels capability. Yet routers send stacks without it, as RFC 3107
//! allowed. So a route has one label wherever that makes it a route that could exist, and else it has a stack.

use std::net::IpAddr;

use rib::attrs::Details;
use rib::{Afi, Destination, Distinguisher, Family, Label, Prefix};

use super::{Form, PREFIX, Purpose, Route};
use crate::DecodeError;
use crate::reader::Reader;

/// What a withdrawal should have in place of its labels (RFC 8277, 2.4).
const NO_LABEL: [[u8; 3]; 2] = [[0x80, 0, 0], [0; 3]];

/// The route, if its first `labels` fields are labels.
fn split(bytes: &[u8], bits: u8, labels: usize, family: Family, afi: Afi) -> Option<Route<'_>> {
    let (stack, mut rest) = bytes.split_at_checked(3 * labels)?;
    let (&first, more_labels) = stack.as_chunks().0.split_first()?;
    let mut distinguisher = Distinguisher::NONE;
    if family.has_distinguishers() {
        distinguisher = Distinguisher(u64::from_be_bytes(rest.split_off(..8)?.try_into().ok()?));
    }
    let length = usize::from(bits).checked_sub(8 * (bytes.len() - rest.len()))?;
    let mut address = [0; 16];
    address.get_mut(..rest.len())?.copy_from_slice(rest);
    let prefix = Destination::new(
        family,
        distinguisher,
        Prefix::new(afi, u128::from_be_bytes(address), length as u8)?,
    );
    let details = Details {
        more_labels,
        ..Details::default()
    };
    Some(Route {
        prefix,
        label: Label::from_bytes(first),
        details,
        is_spoiled: false,
    })
}

/// Whether its distinguisher is of a known type, and its prefix is a default route or has addresses that can be routed.
fn could_exist(route: &Route<'_>) -> bool {
    let prefix = route.prefix.ip();
    let is_routable = match prefix.address() {
        IpAddr::V4(address) => {
            address.octets()[0] != 0 && !address.is_loopback() && !address.is_multicast()
        }
        IpAddr::V6(address) => {
            matches!(address.segments(), [0x2000..=0x3fff | 0xfc00..=0xfdff, ..] | [0x64, 0xff9b, ..])
        }
    };
    route.prefix.distinguisher().has_known_type() && (prefix.length() == 0 || is_routable)
}

pub(super) fn read<'a>(
    reader: &mut Reader<'a>,
    form: Form,
    afi: Afi,
) -> Result<Route<'a>, DecodeError> {
    let bits = reader.u8()?;
    let bytes = reader.take(bits.div_ceil(8).into())?;
    let fields = bytes.as_chunks().0;
    let first = fields.first().ok_or(DecodeError::Cut(PREFIX))?;
    let single = split(bytes, bits, 1, form.family, afi);
    let stack = || {
        let last = fields
            .iter()
            .position(|&field| Label::from_bytes(field).is_bottom())?;
        split(bytes, bits, last + 1, form.family, afi)
    };
    let route = match form.purpose {
        _ if Label::from_bytes(*first).is_bottom() => single,
        Purpose::Announce if form.has_label_stacks => stack().or(single),
        Purpose::Withdraw if NO_LABEL.contains(first) => single.or_else(stack),
        _ => single
            .filter(could_exist)
            .or_else(|| stack().filter(could_exist))
            .or(single)
            .or_else(stack),
    };
    route.ok_or(DecodeError::PrefixLength(bits))
}
