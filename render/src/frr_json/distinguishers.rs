//! The documents of VPN and EVPN routes, which have an object for each distinguisher.

use query::Direction;
use query::paths::{Context, Layout};
use rib::{DEFAULT_LOCAL_PREF, Distinguisher, LastGroup, Row};

use super::routes::{self, Detail, PrefixValue};
use super::{next_after, table_state};
use crate::json::{Json, Recent};

/// What stands around those objects.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Frame {
    /// `show bgp ipv4 vpn json`. See [`routes::Table`].
    Vpn { named: bool },
    /// See [`routes::Exchanged`].
    Exchanged {
        direction: Direction,
        knows_refusals: bool,
    },
    /// `show bgp l2vpn evpn json`.
    Evpn,
    /// `show bgp l2vpn evpn route json`.
    EvpnRoutes { named: bool },
}

pub(super) struct ByDistinguisher<V> {
    value: V,
    frame: Frame,
    /// The object that is open.
    open: Option<LastGroup>,
}

impl<V: PrefixValue> ByDistinguisher<V> {
    pub fn new(frame: Frame) -> Self {
        ByDistinguisher {
            value: V::default(),
            frame,
            open: None,
        }
    }

    /// Returns a writer that stands after it.
    fn close<'a>(&mut self, out: &'a mut Vec<u8>) -> Json<'a> {
        let follows_members =
            matches!(self.frame, Frame::Evpn | Frame::EvpnRoutes { named: false });
        let Some(LastGroup { prefixes, .. }) = self.open.take() else {
            return Json::resume(out, follows_members);
        };
        let mut json = Json::resume(out, true);
        if prefixes > 0 && matches!(self.frame, Frame::EvpnRoutes { .. }) {
            fields!(&mut json, "numRoutes": prefixes);
        }
        json.end_object();
        json
    }
}

impl<V: PrefixValue> Layout for ByDistinguisher<V> {
    const SHOWS_BEST_OF_NEIGHBOR: bool = V::SHOWS_BEST_OF_NEIGHBOR;

    fn fork(&self) -> Option<Self> {
        Some(ByDistinguisher::new(self.frame))
    }

    fn follows_distinguishers(&self) -> bool {
        true
    }

    fn hand_over(&mut self, fork: &mut Self, skipped: LastGroup) {
        fork.open = self.open.replace(skipped.after(self.open));
    }

    fn names_every_distinguisher(&self) -> bool {
        matches!(self.frame, Frame::Vpn { .. } | Frame::EvpnRoutes { .. })
    }

    fn enter(&mut self, out: &mut Vec<u8>, distinguisher: Distinguisher) {
        if self
            .open
            .is_none_or(|open| open.distinguisher != distinguisher)
        {
            self.close(out).key_from(distinguisher).begin_object();
            self.open = Some(LastGroup {
                distinguisher,
                prefixes: 0,
            });
        }
    }

    fn begin(&mut self, out: &mut Vec<u8>, context: &Context) {
        match self.frame {
            Frame::Vpn { .. } => {
                routes::begin_table(out, context);
                Json::new(out)
                    .key(key!("routeDistinguishers"))
                    .begin_object();
            }
            Frame::Exchanged { direction, .. } => routes::begin_exchanged(out, context, direction),
            Frame::Evpn => {
                let (json, info) = (&mut Json::new(out), context.snapshot.info());
                fields!(json.begin_object(), "bgpTableVersion": context.snapshot.table(context.family).version());
                fields!(json, "bgpLocalRouterId": info.router_id, "defaultLocPrf": DEFAULT_LOCAL_PREF, "localAS": info.local_as);
                table_state(json, context);
            }
            Frame::EvpnRoutes { named } => {
                let json = &mut Json::new(out);
                table_state(json.begin_object(), context);
                if named {
                    json.key(key!("routes")).begin_object();
                }
            }
        }
    }

    #[inline(always)]
    fn row(&mut self, out: &mut Vec<u8>, context: &Context, row: &Row, _: &[Row]) {
        let distinguisher = row.path.prefix.distinguisher();
        self.enter(out, distinguisher);
        let Some(LastGroup { prefixes, .. }) = &mut self.open else {
            return;
        };
        let json = &mut Json::resume(out, *prefixes > 0);
        if row.opens {
            if *prefixes == 0 && !matches!(self.frame, Frame::Vpn { .. }) {
                fields!(json, "rd": distinguisher);
            }
            *prefixes += 1;
            json.key_from(row.path.prefix);
        }
        self.value.write(json, context, row);
        if row.closes {
            json.newline();
        }
    }

    fn end(&mut self, out: &mut Vec<u8>, context: &Context) {
        let json = &mut self.close(out);
        match self.frame {
            Frame::Vpn { named: false } => {
                return routes::end_table(json.end_object(), context, false);
            }
            // Among all families, FRR has the totals inside `routes`.
            Frame::Vpn { named: true } => routes::totals(json.end_object(), context),
            Frame::Exchanged {
                direction,
                knows_refusals,
            } => {
                return routes::end_exchanged(out, context, direction, knows_refusals);
            }
            Frame::Evpn => {
                fields!(json, "numPrefix": context.written.prefixes, "totalPrefix": context.all_paths())
            }
            Frame::EvpnRoutes { .. } => {
                fields!(json, "numPrefix": context.written.prefixes, "numPaths": context.written.paths)
            }
        }
        fields!(json, "nextAfter": next_after(context));
        if matches!(
            self.frame,
            Frame::Vpn { named: true } | Frame::EvpnRoutes { named: true }
        ) {
            json.end_object();
        }
        json.end_object().newline();
    }
}

/// `show bgp ipv4 vpn PREFIX json`. Clients take each key at the top for a distinguisher, so the state is inside.
#[derive(Default)]
pub(super) struct OneInEach {
    paths: Detail,
    state: Recent,
}

impl Layout for OneInEach {
    const SHOWS_BEST_OF_NEIGHBOR: bool = true;

    fn begin(&mut self, out: &mut Vec<u8>, _: &Context) {
        Json::new(out).begin_object();
    }

    fn row(&mut self, out: &mut Vec<u8>, context: &Context, row: &Row, _: &[Row]) {
        let json = &mut Json::resume(out, context.has_rows);
        if row.opens {
            routes::open_prefix(json.key_from(row.path.prefix.distinguisher()), row);
        }
        self.paths.write(json, context, row);
        if row.closes {
            json.repeat(&mut self.state, context.chunk, [0; 2], |json| {
                table_state(json, context)
            });
            routes::close_prefix(json, row, row.has_best);
            json.newline();
        }
    }

    fn end(&mut self, out: &mut Vec<u8>, context: &Context) {
        let json = &mut Json::new(out);
        if !context.has_rows && context.snapshot.state(context.family) != rib::Completeness::Synced
        {
            table_state(json, context);
        }
        json.end_object().newline();
    }
}
