//! Warms the table for lookups that were sent ahead, so that their cache misses overlap.

use std::convert::Infallible;

use rib::{Afi, Aspect, Catalog, Family, Prefix, WARM_BATCH, Wanted};

use crate::daemon::Daemon;

/// The word with a slash, if it is a prefix. It is only a hint, so the command is not parsed.
fn prefix_in(command: &[u8]) -> Option<Prefix> {
    let slash = memchr::memchr(b'/', command)?;
    let start = command[..slash].iter().rposition(|&byte| byte == b' ')? + 1;
    let length = command[start..]
        .iter()
        .position(|&byte| byte == b' ')
        .unwrap_or(command.len() - start);
    Prefix::from_ascii(&command[start..start + length]).ok()
}

/// Looks at the first commands of `input`, and returns their length.
pub fn warm(daemon: &Daemon, input: &[u8]) -> usize {
    let (mut prefixes, mut start) = (Vec::with_capacity(WARM_BATCH), 0);
    for end in memchr::memchr_iter(0, input).take(WARM_BATCH) {
        prefixes.extend(prefix_in(&input[start..end]));
        start = end + 1;
    }
    if prefixes.len() > 1 {
        let default = |catalog: &Catalog| Ok::<_, Infallible>(vec![catalog.default_view()]);
        let Ok(snapshots) =
            daemon
                .rib
                .snapshots(Aspect::Alone, Wanted::Paths(&Family::UNICAST), default);
        let mut snapshot = snapshots.first();
        for afi in Afi::ALL
            .into_iter()
            .filter(|&afi| prefixes.iter().any(|prefix| prefix.afi() == afi))
        {
            // It is only a hint.
            let _ = snapshot.warm(
                Family::unicast(afi),
                prefixes
                    .iter()
                    .copied()
                    .filter(|prefix| prefix.afi() == afi),
            );
        }
    }
    start
}
