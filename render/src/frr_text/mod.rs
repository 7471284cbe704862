//! FRR's text output, column for column.

mod columns;
mod counts;
mod detail;
mod evpn;
mod labeled;
mod peers;
mod session;

use std::net::IpAddr;

use query::paths::Source;
use query::paths::{Context, Layout};
use query::reply::{Reply, chain, fixed, list, written};
use query::series::{self, Series};
use query::{Direction, EvpnStyle, PeerChoice, Style};
use rib::{
    Caveat, Caveats, DEFAULT_LOCAL_PREF, DEFAULT_VIEW, Family, PeerId, Reach, Reason, Row,
    Snapshot, Snapshots,
};

use self::columns::{Columns, Repeats};
use self::labeled::Headings;
use crate::format::{Documents, Heading, Sections, established_peers};
use crate::location::Location;

/// The lines that FRR lacks, which keep a partial or made-up table from passing for the real one.
fn view_state(out: &mut Vec<u8>, snapshot: &Snapshot, family: Family) {
    crate::notes::write_status(out, "view", &snapshot.status(family));
    if snapshot.info().synthetic {
        line!(out, "% These routes are synthetic");
    }
}

/// The same, and for a router's view who chose the best paths.
fn table_state(
    out: &mut Vec<u8>,
    Context {
        snapshot, family, ..
    }: &Context,
) {
    view_state(out, snapshot, *family);
    if snapshot.follows_loc_rib(*family) {
        line!(out, "% Best paths are from the router's Loc-RIB");
    } else if snapshot.kind().is_some() {
        line!(
            out,
            "% Best paths are computed here, and may not be the router's"
        );
    }
    // Of files and BGP these are always so, or were asked for, and without them the text is FRR's byte for byte.
    let goes_without_saying = |doubt: &Reason| {
        snapshot.kind().is_none()
            && [Caveat::BestPathsGuessed, Caveat::FromArchive]
                .map(Caveats::from)
                .contains(&doubt.caveats)
    };
    for doubt in query::trust::of_routes(snapshot, *family)
        .iter()
        .filter(|doubt| !goes_without_saying(doubt))
    {
        crate::notes::write_note(out, doubt);
    }
}

fn more_routes(out: &mut Vec<u8>, context: &Context) {
    if let Some(last) = context.next_after {
        line!(out, "% More routes follow after {last}");
    }
}

/// FRR's name of a family.
fn family_name(family: Family) -> &'static str {
    query::spelling::family(family).1
}

/// A list of routes. As in FRR, it has a heading and a total only if it has a row.
struct Table<L> {
    rows: L,
    /// Whether it lists a neighbour's routes, whose total is worded differently.
    exchanged: bool,
    /// `None` in a family without distinguishers.
    headings: Option<Headings>,
}

impl<L: Layout> Layout for Table<L> {
    const SHOWS_BEST_OF_NEIGHBOR: bool = L::SHOWS_BEST_OF_NEIGHBOR;

    fn fork(&self) -> Option<Self> {
        let headings = self.headings.is_some().then(Headings::default);
        Some(Table {
            rows: self.rows.fork()?,
            exchanged: self.exchanged,
            headings,
        })
    }

    fn follows_distinguishers(&self) -> bool {
        self.headings.is_some()
    }

    fn hand_over(&mut self, fork: &mut Self, skipped: rib::LastGroup) {
        if let (Some(own), Some(of_fork)) = (&mut self.headings, &mut fork.headings) {
            own.hand_over(of_fork, skipped);
        }
    }

    fn begin(&mut self, out: &mut Vec<u8>, context: &Context) {
        table_state(out, context);
    }

    #[inline(always)]
    fn row(&mut self, out: &mut Vec<u8>, context: &Context, row: &Row, following: &[Row]) {
        if !context.has_rows {
            let (info, version) = (
                context.snapshot.info(),
                context.snapshot.table(context.family).version(),
            );
            line!(
                out,
                "BGP table version is {version}, local router ID is {}, vrf id 0",
                info.router_id
            );
            line!(
                out,
                "Default local pref {DEFAULT_LOCAL_PREF}, local AS {}",
                info.local_as
            );
            self.rows.begin(out, context);
        }

        if let Some(headings) = &mut self.headings {
            headings.before(out, row);
        }
        self.rows.row(out, context, row, following);
    }

    fn end(&mut self, out: &mut Vec<u8>, context: &Context) {
        match (context.written.paths, context.all_paths(), self.exchanged) {
            (0, 0, false) => line!(out, "No BGP prefixes displayed, 0 exist"),
            (0, ..) => {}
            (paths, _, true) if context.written.refused > 0 => {
                line!(
                    out,
                    "\nTotal number of prefixes {paths} ({} filtered)",
                    context.written.refused
                )
            }
            (paths, _, true) => line!(
                out,
                "\nTotal number of prefixes {paths}, total number of paths 0"
            ),
            (_, all, false) => line!(
                out,
                "\nDisplayed {} routes and {all} total paths",
                context.written.prefixes
            ),
        }
        more_routes(out, context);
    }
}

fn table(source: Source, style: Style, exchanged: bool) -> Box<dyn Reply> {
    let headings = source
        .context
        .family
        .has_distinguishers()
        .then(Headings::default);
    let columns = Columns {
        wide: style == Style::Wide,
        repeats: if exchanged {
            Repeats::Prefix
        } else {
            Repeats::Nothing
        },
    };
    match style {
        Style::Detail | Style::Grouped => source.laid_out(Table {
            rows: detail::Detail::new(true),
            exchanged,
            headings,
        }),
        _ => source.laid_out(Table {
            rows: columns,
            exchanged,
            headings,
        }),
    }
}

pub(crate) struct FrrText;

impl Documents for FrrText {
    fn routes(&self, source: Source, style: Style, named: bool) -> Box<dyn Reply> {
        match (source.context.family, style) {
            (Family::Evpn, Style::Detail | Style::Grouped) => {
                self.evpn_routes(source, EvpnStyle::Detail)
            }
            (Family::Evpn, _) => {
                source.laid_out(evpn::Listing::new(named.then_some(EvpnStyle::Plain)))
            }
            _ => table(source, style, false),
        }
    }

    fn evpn_routes(&self, source: Source, style: EvpnStyle) -> Box<dyn Reply> {
        source.laid_out(evpn::Listing::new(Some(style)))
    }

    fn location(&self, source: Source, is_of_address: bool) -> Box<dyn Reply> {
        Location::reply(source, is_of_address, evpn::location)
    }

    fn route(&self, source: Source) -> Box<dyn Reply> {
        source.laid_out(detail::Detail::new(false))
    }

    fn route_series(&self, source: Source, reach: Reach) -> Box<dyn Series> {
        series::of(source, reach, detail::Detail::new(false))
    }

    fn exchanged(&self, source: Source, _: (IpAddr, Direction), style: Style) -> Box<dyn Reply> {
        table(source, style, true)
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
        of: (Family, bool),
        choice: PeerChoice,
        now: u32,
    ) -> Box<dyn Reply> {
        peers::summary(snapshot, of, choice, now)
    }

    fn neighbors(&self, snapshot: Snapshot, peers: Vec<PeerId>, now: u32) -> Box<dyn Reply> {
        peers::neighbors(snapshot, peers, now)
    }

    fn vrfs(&self, snapshots: Snapshots) -> Box<dyn Reply> {
        let head = b"Type  Id     routerId          #PeersCfg  #PeersEstb  Name\n".to_vec();
        let tail = written(|out| {
            line!(
                out,
                "\nTotal number of VRFs (including default): {}",
                snapshots.len()
            )
        });
        let piece = |out: &mut Vec<u8>, snapshot: Snapshot, _| {
            let (name, router_id) = (snapshot.name(), snapshot.info().router_id);
            let kind = if name == DEFAULT_VIEW { "DFLT" } else { "VRF" };
            line!(
                out,
                "{kind:5} 0      {router_id:17} {:<10} {:<11} {name}",
                snapshot.neighbors().count(),
                established_peers(&snapshot)
            );
        };
        list(head, snapshots.into_each(), piece, tail)
    }

    fn views(&self, snapshots: Snapshots) -> Box<dyn Reply> {
        let piece = |out: &mut Vec<u8>, snapshot: Snapshot, _| {
            line!(
                out,
                "\t{} (AS{})",
                snapshot.name(),
                snapshot.info().local_as
            )
        };
        list(
            b"Defined BGP views:\n".to_vec(),
            snapshots.into_each(),
            piece,
            Vec::new(),
        )
    }

    fn join(&self, parts: Sections) -> Box<dyn Reply> {
        let heading = |heading| match heading {
            Heading::View(name) => fixed(format!("\nInstance {name}:\n")),
            Heading::Family(family) => {
                fixed(format!("\nFor address family: {}\n", family_name(family)))
            }
        };
        chain(parts.flat_map(move |(about, part)| [heading(about), part]))
    }
}
