//! How the version of a table is spelled. Clients treat it as opaque.

use rib::{Family, Snapshot, Token};

use crate::daemon::Daemon;

fn number(family: Family) -> u16 {
    family as u16 + 1
}

pub fn spell(
    daemon: &Daemon,
    Token {
        view,
        family,
        version,
    }: Token,
) -> String {
    format!("{:08x}-{view}-{}-{version}", daemon.run_id, number(family))
}

/// The ETag of a reply that shows this family of the snapshot. The past has none, since the feed cannot go on from there.
pub fn etag(daemon: &Daemon, snapshot: &Snapshot, family: Family) -> Option<String> {
    snapshot
        .time()
        .is_none()
        .then(|| format!("W/\"{}\"", spell(daemon, snapshot.token(family))))
}

/// The run and the token. It may still be inside the quotes of an ETag.
pub fn parse(text: &str) -> Option<(u32, Token)> {
    let mut parts = text
        .trim()
        .trim_start_matches("W/")
        .trim_matches('"')
        .split('-');
    let (run, view) = (
        u32::from_str_radix(parts.next()?, 16).ok()?,
        parts.next()?.parse().ok()?,
    );
    let (code, version): (u16, _) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
    let family = Family::ALL
        .into_iter()
        .find(|&family| number(family) == code)?;
    parts.next().is_none().then_some((
        run,
        Token {
            view,
            family,
            version,
        },
    ))
}
