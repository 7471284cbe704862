//! Which time a record is believed to have. A wrong stamp must move its own record, and no other.

use std::time::Duration;

use rib::Time;

use super::framing::{BGP4MP_ET, Header};

/// Collectors write the records of different peers this far out of order.
const JITTER: Duration = Duration::from_secs(5);
/// So many of the next records have a say on a stamp that jumps ahead.
const WITNESSES: usize = 16;
/// A longer jump is believed only if a later record confirms it.
const LONGEST_QUIET: Duration = Duration::from_secs(86_400);

pub(super) fn stamp_of(header: Header, body: &[u8]) -> Time {
    let fraction = body
        .first_chunk()
        .filter(|_| header.kind == BGP4MP_ET)
        .map_or(0, |&bytes| u32::from_be_bytes(bytes));
    Time::of_seconds(header.time) + Duration::from_micros(fraction.min(999_999).into())
}

/// The time of a record. `last` is that of the one before it, unless it is the first, and `following` has the next ones.
pub(super) fn believed(
    header: Header,
    body: &[u8],
    last: Option<Time>,
    following: impl Iterator<Item = Header>,
) -> Time {
    let stamp = stamp_of(header, body);
    if let Some(last) = last.filter(|&last| stamp <= last + JITTER) {
        return stamp.max(last);
    }
    if header.is_of_dump() {
        return stamp;
    }
    // One that is before the last record is wrong itself.
    let witnesses = following
        .take(WITNESSES)
        .filter(|other| !other.is_of_dump() || other.is_peer_index());
    let witnesses = witnesses
        .map(|other| Time::of_seconds(other.time))
        .filter(|&time| Some(time + JITTER) >= last);
    let (earlier, later): (Vec<Time>, Vec<Time>) =
        witnesses.partition(|&time| time + JITTER < stamp);
    match last {
        Some(last)
            if earlier.len() > later.len()
                || later.is_empty() && stamp.since(last) > LONGEST_QUIET =>
        {
            last
        }
        None if earlier.len() > later.len().max(1) => earlier[0],
        _ => stamp,
    }
}
