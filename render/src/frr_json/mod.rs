//! FRR's JSON documents, key for key.

mod counts;
mod path;
mod peers;
mod routes;
mod session;
mod views;

use std::net::IpAddr;

use rib::{Afi, PeerId, Reach, Snapshot, Snapshots};

use crate::format::{Documents, Heading, Sections};
use crate::json::{Json, Word};
use crate::layout::Context;
use crate::reply::{Reply, chain, fixed, written};
use crate::request::{Direction, PeerChoice, Style};
use crate::series::{self, Series};
use crate::source::Source;

fn family_key(afi: Afi) -> Word {
    Word(if afi == Afi::Ipv4 { "ipv4Unicast" } else { "ipv6Unicast" })
}

/// The members that FRR lacks, which keep a partial or made-up table from passing for the real one.
fn view_state(json: &mut Json<'_>, snapshot: &Snapshot, afi: Afi, reason: &str) {
    let (state, since, _) = snapshot.status(afi);
    fields!(json, "viewState": Word(state.name()), "viewStateSince": since, "viewStateReason": reason);
    fields!(json, "synthetic": snapshot.info().synthetic.then_some(true));
}

/// The same, and who chose the best paths.
fn table_state(json: &mut Json<'_>, Context { snapshot, afi, why_empty, .. }: &Context) {
    view_state(json, snapshot, *afi, &crate::caveats::reason(snapshot, *afi));
    fields!(json, "warning": *why_empty);
    fields!(json, "bestPathSource": Word(if snapshot.follows_loc_rib(*afi) { "loc-rib" } else { "computed" }));
}

/// What closes `depth` objects and the line.
fn closing(depth: usize) -> Vec<u8> {
    written(|out| {
        let json = &mut Json::new(out);
        (0..depth).for_each(|_| _ = json.end_object());
        json.newline();
    })
}

pub(crate) struct FrrJson;

impl Documents for FrrJson {
    fn routes(&self, source: Source, style: Style, named: bool) -> Box<dyn Reply> {
        match style {
            Style::Plain | Style::Wide => source.laid_out(routes::Table { value: routes::Plain::default(), named }),
            Style::Detail => source.laid_out(routes::Table { value: routes::Detail::default(), named }),
            Style::Grouped => source.laid_out(routes::Table { value: routes::Grouped::default(), named }),
            Style::Brief => source.laid_out(routes::Table { value: routes::Brief, named }),
        }
    }

    fn route(&self, source: Source) -> Box<dyn Reply> {
        source.laid_out(routes::OnePrefix::default())
    }

    fn route_series(&self, source: Source, reach: Reach) -> Box<dyn Series> {
        series::of(source, reach, routes::OnePrefix::default())
    }

    fn exchanged(&self, source: Source, (peer, direction): (IpAddr, Direction), style: Style) -> Box<dyn Reply> {
        let knows_refusals = crate::caveats::knows_refusals(&source.context.snapshot, peer, source.context.afi);
        match style {
            Style::Detail | Style::Grouped => {
                source.laid_out(routes::Exchanged { direction, knows_refusals, value: routes::Grouped::default() })
            }
            _ => source.laid_out(routes::Exchanged { direction, knows_refusals, value: routes::FirstPath }),
        }
    }

    fn prefix_counts(&self, source: Source, peer: IpAddr) -> Box<dyn Reply> {
        source.laid_out(counts::PeerCounts(peer, Default::default()))
    }

    fn statistics(&self, source: Source) -> Box<dyn Reply> {
        source.tallied(counts::statistics)
    }

    fn summary(&self, snapshot: Snapshot, afi: Afi, choice: PeerChoice, now: u32) -> Box<dyn Reply> {
        peers::summary(snapshot, afi, choice, now)
    }

    fn neighbors(&self, snapshot: Snapshot, peers: Vec<PeerId>, now: u32) -> Box<dyn Reply> {
        peers::neighbors(snapshot, peers, now)
    }

    fn vrfs(&self, snapshots: Snapshots) -> Box<dyn Reply> {
        views::vrfs(snapshots)
    }

    fn views(&self, snapshots: Snapshots) -> Box<dyn Reply> {
        views::views(snapshots)
    }

    fn join(&self, parts: Sections) -> Box<dyn Reply> {
        let member = |(index, (heading, part)): (usize, (Heading, Box<dyn Reply>))| {
            let key = written(|out| {
                let mut json = Json::resume(out, index > 0);
                match heading {
                    Heading::View(name) => json.key_from(name.as_str()),
                    Heading::Family(afi) => json.key_from(family_key(afi)),
                };
            });
            [fixed(key), part]
        };
        let opening = fixed(written(|out| _ = Json::new(out).begin_object()));
        chain([opening].into_iter().chain(parts.enumerate().flat_map(member)).chain([fixed(closing(1))]))
    }
}
