//! Our OPEN.
//!
//! Some routers end a session over a family that they are not set up for. So one beyond unicast is offered only if the
//! peer's settings name it, or if its own OPEN has. For that ours waits a moment (RFC 4271, 8.1.1: DelayOpen).

use std::time::Duration;

use rib::{Afi, Family, Open, PerFamily};

use super::PeerConfig;
use super::link::Identity;
use super::message::{OPEN, encode};
use super::open::{CAPABILITIES, VERSION, capability};
use crate::AfiSafi;
use crate::as_path::AS_TRANS;

/// How long it waits for a peer that may be waiting too.
pub(super) const DELAY: Duration = Duration::from_millis(500);

/// It offers to receive all that can be stored of its families. `theirs` is the peer's, if that has come.
pub(super) fn message(us: Identity, config: &PeerConfig, theirs: Option<&Open>) -> Vec<u8> {
    let is_safe =
        |family: Family| family.is_unicast() || theirs.is_some_and(|open| open.families[family]);
    let families = config.families.unwrap_or(PerFamily::from_fn(is_safe));
    let (mut offers, mut with_ipv6_hops, mut add_path, mut stacks) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for family in families.chosen() {
        let [high, low, safi] = AfiSafi::of(family).to_bytes();
        offers.push((capability::MULTIPROTOCOL, vec![high, low, 0, safi]));
        add_path.extend([high, low, safi, 1]);
        if family.afi() == Some(Afi::Ipv4) {
            with_ipv6_hops.extend([high, low, 0, safi, 0, 2]);
        }
        if !family.is_unicast()
            && family != Family::Evpn
            && theirs.is_some_and(|open| open.multiple_labels[family])
        {
            stacks.extend([high, low, safi, u8::MAX]);
        }
    }
    offers.push((capability::ROUTE_REFRESH, vec![]));
    offers.extend(
        (!with_ipv6_hops.is_empty()).then_some((capability::EXTENDED_NEXT_HOP, with_ipv6_hops)),
    );
    offers.push((capability::EXTENDED_MESSAGE, vec![]));
    offers.extend((!stacks.is_empty()).then_some((capability::MULTIPLE_LABELS, stacks)));
    // With no family listed, it only helps.
    offers.push((capability::GRACEFUL_RESTART, vec![0, 0]));
    offers.push((capability::WIDE_ASNS, us.asn.to_be_bytes().into()));
    offers.push((capability::ADD_PATH, add_path));
    offers.push((capability::ENHANCED_REFRESH, vec![]));

    let list: Vec<u8> = offers
        .into_iter()
        .flat_map(|(code, value)| [code, value.len() as u8].into_iter().chain(value))
        .collect();
    let narrow_asn = u16::try_from(us.asn).unwrap_or(AS_TRANS as u16);
    let lengths = [list.len() as u8 + 2, CAPABILITIES, list.len() as u8];
    let fields: [&[u8]; 6] = [
        &[VERSION],
        &narrow_asn.to_be_bytes(),
        &config.hold_time.to_be_bytes(),
        &us.router_id.octets(),
        &lengths,
        &list,
    ];
    encode(OPEN, &fields.concat())
}
