//! The documents that list routes. Each prefix takes one line.

use query::Direction;
use query::paths::{Context, Layout};
use rib::{DEFAULT_LOCAL_PREF, Row};

use super::path::{self, DetailWriter};
use super::{next_after, table_state};
use crate::json::{Count, Json, Recent};

/// The value that a list of routes has for each prefix.
pub(super) trait PrefixValue: Default + Send + 'static {
    /// See [`Layout`].
    const SHOWS_BEST_OF_NEIGHBOR: bool = false;

    /// Writes this row's part of it. If the row opens its prefix, `json` stands after the key.
    fn write(&mut self, json: &mut Json<'_>, context: &Context, row: &Row);
}

/// Writes a row as part of an array of paths.
#[inline(always)]
fn in_array(json: &mut Json<'_>, row: &Row, write: impl FnOnce(&mut Json<'_>)) {
    if row.opens {
        json.begin_array();
    }
    write(json);
    if row.closes {
        json.end_array();
    }
}

/// An array of paths with their main attributes.
#[derive(Default)]
pub(super) struct Plain(path::LastPlainPath);

impl PrefixValue for Plain {
    #[inline(always)]
    fn write(&mut self, json: &mut Json<'_>, context: &Context, row: &Row) {
        in_array(json, row, |json| {
            path::plain(json, context, row, &mut self.0)
        });
    }
}

/// An array of paths with all their attributes.
#[derive(Default)]
pub(super) struct Detail(DetailWriter);

impl PrefixValue for Detail {
    const SHOWS_BEST_OF_NEIGHBOR: bool = true;

    #[inline(always)]
    fn write(&mut self, json: &mut Json<'_>, context: &Context, row: &Row) {
        in_array(json, row, |json| self.0.write(json, context, row));
    }
}

pub(super) fn open_prefix(json: &mut Json<'_>, row: &Row) {
    json.begin_object();
    fields!(json, "prefix": row.path.prefix, "version": row.prefix_version, "pathCount": row.path_count);
    json.key(key!("paths"));
}

pub(super) fn close_prefix(json: &mut Json<'_>, row: &Row, has_best: bool) {
    fields!(json, "multiPathCount": if has_best { row.equal_paths } else { 0 });
    json.key(key!("flags")).begin_object();
    fields!(json, "bestPathExists": has_best);
    constants!(json, "fibInstalled": false, "fibWaitForInstall": false);
    constants!(json, "fibSuppress": false, "fibInstallFailed": false);
    json.end_object().end_object();
}

/// An object about the prefix, with its paths inside.
#[derive(Default)]
pub(super) struct Grouped {
    paths: Detail,
    /// As in FRR, a best path counts only if it passed the filter. It is then the first row.
    shows_best: bool,
}

impl PrefixValue for Grouped {
    const SHOWS_BEST_OF_NEIGHBOR: bool = true;

    fn write(&mut self, json: &mut Json<'_>, context: &Context, row: &Row) {
        if row.opens {
            open_prefix(json, row);
            self.shows_best = row.best.is_some();
        }
        self.paths.write(json, context, row);
        if row.closes {
            close_prefix(json, row, self.shows_best);
        }
    }
}

/// An object about the prefix alone.
#[derive(Default)]
pub(super) struct Brief;

impl PrefixValue for Brief {
    fn write(&mut self, json: &mut Json<'_>, _: &Context, row: &Row) {
        if row.opens {
            fields!(json.begin_object(), "pathCount": row.path_count);
            close_prefix(json, row, row.best.is_some());
        }
    }
}

/// One path, since FRR's shape for a neighbour's routes has room for no more.
#[derive(Default)]
pub(super) struct FirstPath;

impl PrefixValue for FirstPath {
    fn write(&mut self, json: &mut Json<'_>, context: &Context, row: &Row) {
        if row.opens {
            path::exchanged(json, context, row);
        }
    }
}

/// Writes a row as part of an object keyed by prefix.
#[inline(always)]
fn keyed_row(out: &mut Vec<u8>, value: &mut impl PrefixValue, context: &Context, row: &Row) {
    let json = &mut Json::resume(out, context.has_rows);
    if row.opens {
        json.key_from(row.path.prefix);
    }
    value.write(json, context, row);
    if row.closes {
        json.newline();
    }
}

pub(super) fn begin_table(out: &mut Vec<u8>, context: &Context) {
    let (json, info) = (&mut Json::new(out), context.snapshot.info());
    constants!(json.begin_object(), "vrfId": 0);
    fields!(json, "vrfName": context.snapshot.name(), "tableVersion": context.snapshot.table(context.family).version());
    fields!(json, "routerId": info.router_id, "defaultLocPrf": DEFAULT_LOCAL_PREF, "localAS": info.local_as);
    table_state(json, context);
    json.key(key!("routes")).begin_object().newline();
}

pub(super) fn totals(json: &mut Json<'_>, context: &Context) {
    fields!(json, "totalRoutes": context.written.prefixes, "totalPaths": context.all_paths(), "numRoutes": context.written.prefixes);
}

pub(super) fn end_table(json: &mut Json<'_>, context: &Context, named: bool) {
    fields!(json, "numRoutes": named.then_some(context.written.prefixes));
    totals(json.end_object(), context);
    fields!(json, "nextAfter": next_after(context));
    json.end_object().newline();
}

/// `show bgp ... json`.
pub(super) struct Table<V> {
    pub value: V,
    /// Whether it is part of `show bgp all json`, where FRR counts the routes among them.
    pub named: bool,
}

impl<V: PrefixValue> Layout for Table<V> {
    const SHOWS_BEST_OF_NEIGHBOR: bool = V::SHOWS_BEST_OF_NEIGHBOR;

    fn fork(&self) -> Option<Self> {
        Some(Table {
            value: V::default(),
            named: self.named,
        })
    }

    fn begin(&mut self, out: &mut Vec<u8>, context: &Context) {
        begin_table(out, context);
    }

    #[inline(always)]
    fn row(&mut self, out: &mut Vec<u8>, context: &Context, row: &Row, _: &[Row]) {
        keyed_row(out, &mut self.value, context, row);
    }

    fn end(&mut self, out: &mut Vec<u8>, context: &Context) {
        end_table(
            &mut Json::resume(out, context.has_rows),
            context,
            self.named,
        );
    }
}

/// `show bgp PREFIX json`.
#[derive(Default)]
pub(super) struct OnePrefix {
    paths: Detail,
    /// It is the same for each lookup of a series.
    state: Recent,
}

impl Layout for OnePrefix {
    const SHOWS_BEST_OF_NEIGHBOR: bool = true;

    fn row(&mut self, out: &mut Vec<u8>, context: &Context, row: &Row, _: &[Row]) {
        let json = &mut Json::resume(out, !row.opens);
        if row.opens {
            open_prefix(json, row);
        }
        self.paths.write(json, context, row);
        if row.closes {
            json.repeat(&mut self.state, context.chunk, [0; 2], |json| {
                table_state(json, context)
            });
            close_prefix(json, row, row.has_best);
        }
    }

    fn end(&mut self, out: &mut Vec<u8>, _: &Context) {
        Json::new(out).newline();
    }
}

pub(super) fn begin_exchanged(out: &mut Vec<u8>, context: &Context, direction: Direction) {
    let (json, info) = (&mut Json::new(out), context.snapshot.info());
    json.begin_object();
    fields!(json, "bgpTableVersion": context.snapshot.table(context.family).version(), "bgpLocalRouterId": info.router_id);
    fields!(json, "defaultLocPrf": DEFAULT_LOCAL_PREF, "localAS": info.local_as);
    table_state(json, context);
    let key = if direction == Direction::Advertised {
        key!("advertisedRoutes")
    } else {
        key!("receivedRoutes")
    };
    json.key(key).begin_object().newline();
}

pub(super) fn end_exchanged(
    out: &mut Vec<u8>,
    context: &Context,
    direction: Direction,
    knows_refusals: bool,
) {
    let json = &mut Json::new(out);
    json.end_object();
    // FRR counts paths under the first name, and leaves the last at 0.
    let is_known = direction != Direction::Received || knows_refusals;
    fields!(json, "totalPrefixCounter": context.written.paths, "filteredPrefixCounter": Count(is_known.then_some(context.written.refused)));
    fields!(json, "totalPathsCount": 0u8, "nextAfter": next_after(context));
    json.end_object().newline();
}

/// `show bgp neighbors X received-routes json` and its kin.
pub(super) struct Exchanged<V> {
    pub direction: Direction,
    /// Whether it is known which of the neighbour's routes a policy refused.
    pub knows_refusals: bool,
    pub value: V,
}

impl<V: PrefixValue> Layout for Exchanged<V> {
    const SHOWS_BEST_OF_NEIGHBOR: bool = V::SHOWS_BEST_OF_NEIGHBOR;

    fn fork(&self) -> Option<Self> {
        Some(Exchanged {
            value: V::default(),
            ..*self
        })
    }

    fn begin(&mut self, out: &mut Vec<u8>, context: &Context) {
        begin_exchanged(out, context, self.direction);
    }

    fn row(&mut self, out: &mut Vec<u8>, context: &Context, row: &Row, _: &[Row]) {
        keyed_row(out, &mut self.value, context, row);
    }

    fn end(&mut self, out: &mut Vec<u8>, context: &Context) {
        end_exchanged(out, context, self.direction, self.knows_refusals);
    }
}
