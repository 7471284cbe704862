//! The lists of EVPN routes, and the report of where a host is.

use query::EvpnStyle;
use query::paths::{Context, Layout};
use rib::Row;

use super::columns::{Columns, ORIGIN_CODES, Repeats, STATUS_CODES};
use super::detail::Detail;
use super::labeled::Headings;
use crate::location::Places;

/// One of FRR's legends leaves out the address of type 2.
fn key_legend(out: &mut Vec<u8>, has_address: bool) {
    line!(
        out,
        "EVPN type-1 prefix: [1]:[EthTag]:[ESI]:[IPlen]:[VTEP-IP]:[Frag-id]"
    );
    line!(
        out,
        "EVPN type-2 prefix: [2]:[EthTag]:[MAClen]:[MAC]{}",
        if has_address { ":[IPlen]:[IP]" } else { "" }
    );
    line!(out, "EVPN type-3 prefix: [3]:[EthTag]:[IPlen]:[OrigIP]");
    line!(out, "EVPN type-4 prefix: [4]:[ESI]:[IPlen]:[OrigIP]");
    line!(out, "EVPN type-5 prefix: [5]:[EthTag]:[IPlen]:[IP]\n");
}

pub(super) struct Listing {
    /// `None` for `show bgp l2vpn evpn`.
    style: Option<EvpnStyle>,
    headings: Headings,
    columns: Columns,
    detail: Detail,
}

impl Listing {
    pub fn new(style: Option<EvpnStyle>) -> Listing {
        let repeats = if style.is_some() {
            Repeats::PrefixAndDistinguisher
        } else {
            Repeats::Nothing
        };
        Listing {
            style,
            headings: Headings::default(),
            columns: Columns {
                wide: false,
                repeats,
            },
            detail: Detail::new(false),
        }
    }

    fn legend(
        &self,
        out: &mut Vec<u8>,
        Context {
            snapshot, family, ..
        }: &Context,
    ) {
        match self.style {
            None | Some(EvpnStyle::Plain) => {
                let (version, router_id) =
                    (snapshot.table(*family).version(), snapshot.info().router_id);
                line!(
                    out,
                    "BGP table version is {version}, local router ID is {router_id}\n{STATUS_CODES}\n{ORIGIN_CODES}"
                );
                key_legend(out, true);
                line!(
                    out,
                    "   Network          Next Hop            Metric LocPrf Weight Path"
                );
                self.style
                    .into_iter()
                    .for_each(|_| line!(out, "{:20}Extended Community", ""));
            }
            Some(EvpnStyle::InOne) => key_legend(out, false),
            Some(EvpnStyle::Detail | EvpnStyle::InEach | EvpnStyle::OneRoute) => {}
        }
    }
}

impl Layout for Listing {
    const SHOWS_BEST_OF_NEIGHBOR: bool = true;

    fn fork(&self) -> Option<Self> {
        Some(Listing::new(self.style))
    }

    fn follows_distinguishers(&self) -> bool {
        true
    }

    fn hand_over(&mut self, fork: &mut Self, skipped: rib::LastGroup) {
        self.headings.hand_over(&mut fork.headings, skipped);
    }

    fn begin(&mut self, out: &mut Vec<u8>, context: &Context) {
        super::table_state(out, context);
    }

    fn row(&mut self, out: &mut Vec<u8>, context: &Context, row: &Row, following: &[Row]) {
        if !context.has_rows {
            self.legend(out, context);
        }
        if !matches!(self.style, Some(EvpnStyle::InOne | EvpnStyle::OneRoute)) {
            self.headings.before(out, row);
        }
        match self.style {
            None | Some(EvpnStyle::Plain) => self.columns.row(out, context, row, following),
            Some(_) => self.detail.row(out, context, row, following),
        }
        out.extend((self.style == Some(EvpnStyle::InEach)).then_some(b'\n'));
    }

    fn end(&mut self, out: &mut Vec<u8>, context: &Context) {
        let (prefixes, paths, all) = (
            context.written.prefixes,
            context.written.paths,
            context.all_paths(),
        );
        let of_type = if context.is_of_one_type {
            " (of requested type)"
        } else {
            ""
        };
        match (self.style, paths) {
            (None, 0) => line!(out, "No prefixes displayed, {all} exist"),
            (None, _) => line!(out, "\nDisplayed {prefixes} out of {all} total prefixes"),
            (Some(EvpnStyle::Plain | EvpnStyle::Detail), 0) => {
                line!(
                    out,
                    "No EVPN prefixes {}exist",
                    if context.is_of_one_type {
                        "(of requested type) "
                    } else {
                        ""
                    }
                )
            }
            (Some(EvpnStyle::Plain | EvpnStyle::Detail), _) => {
                line!(
                    out,
                    "\nDisplayed {prefixes} prefixes ({paths} paths){of_type}"
                )
            }
            (Some(EvpnStyle::InOne), 0) => line!(out, "No prefixes exist with this RD{of_type}"),
            (Some(EvpnStyle::InOne), _) => {
                line!(
                    out,
                    "\nDisplayed {prefixes} prefixes ({paths} paths) with this RD{of_type}"
                )
            }
            (Some(EvpnStyle::InEach), 0) => line!(out, "No Matching EVPN prefixes exist"),
            (Some(EvpnStyle::InEach), _) => {
                line!(out, "Displayed {prefixes} prefixes ({paths} paths)")
            }
            (Some(EvpnStyle::OneRoute), _) => {
                return line!(out, "\nDisplayed {paths} paths for requested prefix");
            }
        }
        super::more_routes(out, context);
    }
}

/// `show bgp l2vpn evpn locate`, which FRR has no twin of.
pub(super) fn location(out: &mut Vec<u8>, context: &Context, places: &Places) {
    fn or_dash(value: Option<impl ToString>) -> String {
        value.map_or("-".into(), |value| value.to_string())
    }
    super::table_state(out, context);
    if places.list.is_empty() {
        return line!(out, "No MAC route matches");
    }
    line!(
        out,
        "{:8} {:4} {:17} {:15} {:15} {:21} {:7} ESI",
        "VNI",
        "Tag",
        "MAC",
        "IP",
        "VTEP",
        "RD",
        "Moves"
    );
    for place in &places.list {
        let (vni, ip, esi, distinguisher) = (
            or_dash(place.vni),
            or_dash(place.ip),
            or_dash(place.esi),
            place.distinguisher.to_string(),
        );
        let moves = if place.mobility.is_sticky {
            "sticky".into()
        } else {
            place.mobility.sequence.to_string()
        };
        line!(
            out,
            "{vni:8} {:<4} {} {ip:15} {:15} {distinguisher:21} {moves:7} {esi}",
            place.tag,
            place.mac,
            place.vtep
        );
    }
    if places.is_cut {
        line!(out, "% It is in more places; name a VNI");
    }
}
