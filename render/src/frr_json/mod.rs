//! FRR's JSON documents, key for key.

mod counts;
mod path;
mod peers;
mod routes;
mod session;
mod views;

use std::net::IpAddr;

use rib::{Afi, PeerId, Snapshot};

use crate::format::{Documents, Heading};
use crate::json::{Json, Word};
use crate::reply::{Chain, Reply, fixed, written};
use crate::request::{Direction, PeerChoice, Style};
use crate::walk::{Context, Source};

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
            Style::Plain | Style::Wide => source.laid_out(routes::Table { value: routes::Plain, named }),
            Style::Detail => source.laid_out(routes::Table { value: routes::Detail::default(), named }),
            Style::Grouped => source.laid_out(routes::Table { value: routes::Grouped::default(), named }),
            Style::Brief => source.laid_out(routes::Table { value: routes::Brief, named }),
        }
    }

    fn route(&self, source: Source) -> Box<dyn Reply> {
        source.laid_out(routes::OnePrefix::default())
    }

    fn exchanged(&self, source: Source, direction: Direction, style: Style) -> Box<dyn Reply> {
        match style {
            Style::Detail | Style::Grouped => {
                source.laid_out(routes::Exchanged::new(direction, routes::Grouped::default()))
            }
            _ => source.laid_out(routes::Exchanged::new(direction, routes::FirstPath)),
        }
    }

    fn prefix_counts(&self, source: Source, peer: IpAddr) -> Box<dyn Reply> {
        source.laid_out(counts::PeerCounts(peer, Default::default()))
    }

    fn statistics(&self, source: Source) -> Box<dyn Reply> {
        source.laid_out(counts::TableCounts::default())
    }

    fn summary(&self, snapshot: Snapshot, afi: Afi, choice: PeerChoice, now: u32) -> Box<dyn Reply> {
        peers::summary(snapshot, afi, choice, now)
    }

    fn neighbors(&self, snapshot: Snapshot, peers: Vec<PeerId>, now: u32) -> Box<dyn Reply> {
        peers::neighbors(snapshot, peers, now)
    }

    fn vrfs(&self, snapshots: Vec<Snapshot>) -> Box<dyn Reply> {
        views::vrfs(snapshots)
    }

    fn views(&self, snapshots: Vec<Snapshot>) -> Box<dyn Reply> {
        views::views(snapshots)
    }

    fn join(&self, parts: Vec<(Heading<'_>, Box<dyn Reply>)>) -> Box<dyn Reply> {
        let mut chain = Chain::default();
        chain.0.push_back(fixed(written(|out| _ = Json::new(out).begin_object())));
        for (index, (heading, part)) in parts.into_iter().enumerate() {
            let key = written(|out| {
                let mut json = Json::resume(out, index > 0);
                match heading {
                    Heading::View(name) => json.key_from(name),
                    Heading::Family(afi) => json.key_from(family_key(afi)),
                };
            });
            chain.0.extend([fixed(key), part]);
        }
        chain.0.push_back(fixed(closing(1)));
        Box::new(chain)
    }
}
