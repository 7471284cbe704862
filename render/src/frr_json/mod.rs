//! FRR's JSON documents, key for key.

mod counts;
mod distinguishers;
mod evpn;
mod labeled;
mod path;
mod peers;
mod routes;
mod session;
mod state;
mod views;

use std::net::IpAddr;

use query::paths::Context;
use query::paths::Source;
use query::reply::{Reply, chain, fixed, written};
use query::series::{self, Series};
use query::{Direction, EvpnStyle, PeerChoice, Style};
use rib::{Completeness, Family, PeerId, Reach, Snapshot, Snapshots};

use self::distinguishers::{ByDistinguisher, Frame, OneInEach};
use self::routes::PrefixValue;
use self::state::{next_after, table_state, view_state};
use crate::format::{Documents, Heading, Sections};
use crate::json::{Json, Word};
use crate::location::Location;

fn family_key(family: Family) -> Word {
    Word(query::spelling::family(family).0)
}

fn table<V: PrefixValue>(mut source: Source, named: bool) -> Box<dyn Reply> {
    let Context {
        snapshot,
        family,
        is_of_one_distinguisher,
        ..
    } = &source.context;
    if !family.has_distinguishers() {
        return source.laid_out(routes::Table {
            value: V::default(),
            named,
        });
    }
    if *is_of_one_distinguisher
        && snapshot.state(*family) == Completeness::Synced
        && source.starts_empty()
    {
        return fixed(written(|out| {
            Json::new(out).begin_object().end_object().newline()
        }));
    }
    source.pause();
    source.laid_out(ByDistinguisher::<V>::new(Frame::Vpn { named }))
}

fn exchanged<V: PrefixValue>(
    source: Source,
    direction: Direction,
    knows_refusals: bool,
) -> Box<dyn Reply> {
    if source.context.family.has_distinguishers() {
        source.laid_out(ByDistinguisher::<V>::new(Frame::Exchanged {
            direction,
            knows_refusals,
        }))
    } else {
        source.laid_out(routes::Exchanged {
            direction,
            knows_refusals,
            value: V::default(),
        })
    }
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
        let (is_evpn, evpn_routes) = (
            source.context.family == Family::Evpn,
            Frame::EvpnRoutes { named },
        );
        match style {
            Style::Detail | Style::Grouped if is_evpn => {
                source.laid_out(ByDistinguisher::<evpn::Detail>::new(evpn_routes))
            }
            _ if is_evpn && named => {
                source.laid_out(ByDistinguisher::<evpn::Plain>::new(evpn_routes))
            }
            _ if is_evpn => source.laid_out(ByDistinguisher::<evpn::Listed>::new(Frame::Evpn)),
            Style::Plain | Style::Wide => table::<routes::Plain>(source, named),
            Style::Detail => table::<routes::Detail>(source, named),
            Style::Grouped => table::<routes::Grouped>(source, named),
            Style::Brief => table::<routes::Brief>(source, named),
        }
    }

    fn route(&self, source: Source) -> Box<dyn Reply> {
        match source.context.family {
            Family::Evpn => self.evpn_routes(source, EvpnStyle::Detail),
            family if family.has_distinguishers() => source.laid_out(OneInEach::default()),
            _ => source.laid_out(routes::OnePrefix::default()),
        }
    }

    fn evpn_routes(&self, source: Source, style: EvpnStyle) -> Box<dyn Reply> {
        let frame = Frame::EvpnRoutes { named: false };
        match style {
            EvpnStyle::Plain => source.laid_out(ByDistinguisher::<evpn::Plain>::new(frame)),
            EvpnStyle::Detail | EvpnStyle::InOne | EvpnStyle::InEach => {
                source.laid_out(ByDistinguisher::<evpn::Detail>::new(frame))
            }
            EvpnStyle::OneRoute => source.laid_out(evpn::OneRoute::default()),
        }
    }

    fn location(&self, source: Source, is_of_address: bool) -> Box<dyn Reply> {
        Location::reply(source, is_of_address, evpn::location)
    }

    fn route_series(&self, source: Source, reach: Reach) -> Box<dyn Series> {
        series::of(source, reach, routes::OnePrefix::default())
    }

    fn exchanged(
        &self,
        source: Source,
        (peer, direction): (IpAddr, Direction),
        style: Style,
    ) -> Box<dyn Reply> {
        let knows_refusals =
            query::trust::knows_refusals(&source.context.snapshot, peer, source.context.family);
        match style {
            Style::Detail | Style::Grouped => {
                exchanged::<routes::Grouped>(source, direction, knows_refusals)
            }
            _ => exchanged::<routes::FirstPath>(source, direction, knows_refusals),
        }
    }

    fn prefix_counts(&self, source: Source, peer: IpAddr) -> Box<dyn Reply> {
        source.laid_out(counts::PeerCounts(peer, Default::default()))
    }

    fn statistics(&self, source: Source) -> Box<dyn Reply> {
        source.tallied(counts::statistics)
    }

    fn summary(
        &self,
        snapshot: Snapshot,
        (family, _): (Family, bool),
        choice: PeerChoice,
        now: u32,
    ) -> Box<dyn Reply> {
        peers::summary(snapshot, family, choice, now)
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
                    Heading::Family(family) => json.key_from(family_key(family)),
                };
            });
            [fixed(key), part]
        };
        let opening = fixed(written(|out| _ = Json::new(out).begin_object()));
        chain(
            [opening]
                .into_iter()
                .chain(parts.enumerate().flat_map(member))
                .chain([fixed(closing(1))]),
        )
    }
}
