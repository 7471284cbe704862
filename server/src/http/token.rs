//! How the version of some tables is spelled. Clients treat it as opaque.

use query::Families;
use query::feed::Token;
use rib::{Family, Snapshots};

use crate::daemon::Daemon;

fn number(family: Option<Family>) -> u16 {
    family.map_or(0, |family| family as u16 + 1)
}

pub fn spell(
    daemon: &Daemon,
    Token {
        views,
        family,
        version,
    }: Token,
) -> String {
    format!("{:08x}-{views}-{}-{version}", daemon.run_id, number(family))
}

/// The ETag of a reply that shows these tables. The past has none, since the feed cannot go on from there.
pub fn etag(daemon: &Daemon, views: &Snapshots, families: Families) -> Option<String> {
    views
        .catalog()
        .time()
        .is_none()
        .then(|| format!("W/\"{}\"", spell(daemon, Token::of(views, families))))
}

/// The run and the token. It may still be inside the quotes of an ETag.
pub fn parse(text: &str) -> Option<(u32, Token)> {
    let mut parts = text
        .trim()
        .trim_start_matches("W/")
        .trim_matches('"')
        .split('-');
    let run = u32::from_str_radix(parts.next()?, 16).ok()?;
    let views = parts.next()?.parse().ok()?;
    let code: u16 = parts.next()?.parse().ok()?;
    let version = parts.next()?.parse().ok()?;
    let family = Family::ALL
        .map(Some)
        .into_iter()
        .chain([None])
        .find(|&family| number(family) == code)?;
    parts.next().is_none().then_some((
        run,
        Token {
            views,
            family,
            version,
        },
    ))
}
