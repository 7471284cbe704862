//! What EVPN's documents have for each prefix, and the one that says where a host is.

use query::paths::{Context, Layout};
use rib::Row;

use super::labeled::evpn_key;
use super::path::{self, DetailWriter, LastPlainPath};
use super::routes::PrefixValue;
use super::table_state;
use crate::json::Json;
use crate::location::Places;

fn open_prefix(json: &mut Json<'_>, row: &Row) {
    fields!(json.begin_object(), "prefix": row.path.prefix);
    // It is the size of FRR's own key.
    constants!(json, "prefixLen": 352);
}

/// That of `show bgp l2vpn evpn json`.
#[derive(Default)]
pub(super) struct Listed(LastPlainPath);

impl PrefixValue for Listed {
    fn write(&mut self, json: &mut Json<'_>, context: &Context, row: &Row) {
        if row.opens {
            open_prefix(json, row);
            json.key(key!("paths")).begin_array();
        }
        path::plain(json, context, row, &mut self.0);
        if row.closes {
            json.end_array().end_object();
        }
    }
}

/// In `... route json`, each path is in an array of its own. The object stays open.
#[inline(always)]
fn in_arrays(json: &mut Json<'_>, row: &Row, write: impl FnOnce(&mut Json<'_>)) {
    if row.opens {
        fields!(json, "pathCount": row.path_count, "multiPathCount": if row.has_best { row.equal_paths } else { 0 });
        json.key(key!("paths")).begin_array();
    }
    write(json.begin_array());
    json.end_array();
    if row.closes {
        fields!(json.end_array().key(key!("flags")).begin_object(), "bestPathExists": row.has_best);
        json.end_object();
    }
}

/// That of `... route json`.
#[derive(Default)]
pub(super) struct Plain(LastPlainPath);

impl PrefixValue for Plain {
    fn write(&mut self, json: &mut Json<'_>, context: &Context, row: &Row) {
        if row.opens {
            open_prefix(json, row);
        }
        in_arrays(json, row, |json| {
            path::plain(json, context, row, &mut self.0)
        });
        if row.closes {
            json.end_object();
        }
    }
}

/// That of `... route detail json`.
#[derive(Default)]
pub(super) struct Detail(DetailWriter);

impl Detail {
    /// The object stays open.
    fn write_members(&mut self, json: &mut Json<'_>, context: &Context, row: &Row) {
        if let Some(route) = row.path.prefix.evpn().filter(|_| row.opens) {
            open_prefix(json, row);
            fields!(json, "rd": row.path.prefix.distinguisher());
            evpn_key(json, route);
        }
        in_arrays(json, row, |json| self.0.write(json, context, row));
    }
}

impl PrefixValue for Detail {
    const SHOWS_BEST_OF_NEIGHBOR: bool = true;

    fn write(&mut self, json: &mut Json<'_>, context: &Context, row: &Row) {
        self.write_members(json, context, row);
        if row.closes {
            json.end_object();
        }
    }
}

/// `... route rd RD mac MAC json`, which has one prefix.
#[derive(Default)]
pub(super) struct OneRoute(Detail);

impl Layout for OneRoute {
    const SHOWS_BEST_OF_NEIGHBOR: bool = true;

    fn row(&mut self, out: &mut Vec<u8>, context: &Context, row: &Row, _: &[Row]) {
        self.0
            .write_members(&mut Json::resume(out, !row.opens), context, row);
    }

    fn end(&mut self, out: &mut Vec<u8>, context: &Context) {
        let json = &mut Json::resume(out, context.has_rows);
        if !context.has_rows {
            json.begin_object();
        }
        fields!(json, "numPaths": context.written.paths);
        table_state(json, context);
        json.end_object().newline();
    }
}

/// `show bgp l2vpn evpn locate json`, which FRR has no twin of.
pub(super) fn location(out: &mut Vec<u8>, context: &Context, places: &Places) {
    let json = &mut Json::new(out);
    table_state(json.begin_object(), context);
    json.key(key!("locations")).begin_array();
    for place in &places.list {
        json.begin_object();
        fields!(json, "vni": place.vni, "ethernetTag": place.tag, "mac": place.mac, "ip": place.ip, "vtep": place.vtep);
        fields!(json, "rd": place.distinguisher, "esi": place.esi);
        fields!(json, "macSequence": place.mobility.sequence, "stickyMac": place.mobility.is_sticky);
        json.end_object();
    }
    fields!(json.end_array(), "hasMore": places.is_cut);
    json.end_object();
}
