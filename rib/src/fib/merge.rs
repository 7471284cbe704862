//! How a change combines with the routes that its prefix has.
//!
//! A prefix may have several routes even at one metric, and a change names only its own. Applying a change twice is
//! the same as once, since a dump and the changes during it overlap.

use std::sync::Arc;

use super::{Hop, Placing, Protocol, Route, Timing, Via};
use crate::Prefix;

/// The routes of one prefix, the preferred first.
pub(super) type Routes = Vec<Arc<Route>>;

/// What the routes of a prefix are sorted by. An address comes after its own subnet.
fn rank(route: &Route) -> (Option<Prefix>, u8, u32, bool) {
    (route.from, route.tos, route.metric, route.protocol == Protocol::Local)
}

fn is_same_hop(one: &Hop, other: &Hop) -> bool {
    (one.gateway, one.interface) == (other.gateway, other.interface)
}

/// Whether both are one route, of which the state or the hops that share its load may have changed.
fn is_same_route(one: &Route, other: &Route) -> bool {
    if rank(one) != rank(other) || one.shares_load != other.shares_load {
        return false;
    }
    let identity = |route: &Route| (route.protocol_number, route.kind, route.source, route.object(), route.rest);
    let shape = |hop: &Hop| (hop.gateway, hop.interface, hop.weight, hop.is_onlink);
    let has_same_hops = one.own_hops().iter().map(shape).eq(other.own_hops().iter().map(shape));
    one.shares_load || identity(one) == identity(other) && has_same_hops
}

pub(super) fn add(routes: &mut Routes, route: Arc<Route>, placing: Placing, timing: Timing) {
    let equals = routes.partition_point(|other| rank(other) < rank(&route))
        ..routes.partition_point(|other| rank(other) <= rank(&route));
    let same = equals.clone().find(|&at| is_same_route(&routes[at], &route));
    let alike = equals.clone().find(|&at| routes[at].shares_load == route.shares_load);
    let replaced = alike.or(equals.clone().next());
    match (placing, same, replaced) {
        (Placing::Only, ..) => {
            routes.retain(|other| !other.competes_with(&route));
            routes.insert(routes.partition_point(|other| rank(other) < rank(&route)), route);
        }
        // The dump has shown the new route already, and an earlier change has brought the old one.
        (Placing::Replace, Some(same), Some(replaced)) if same != replaced && timing == Timing::DuringDump => {
            routes[replaced] = route;
            routes.remove(same);
        }
        (_, Some(at), _) | (Placing::Replace, None, Some(at)) => routes[at] = route,
        (Placing::First, None, _) => routes.insert(equals.start, route),
        (Placing::Last | Placing::Replace, None, _) => routes.insert(equals.end, route),
    }
}

/// Says whether the route was there.
pub(super) fn remove(routes: &mut Routes, route: &Route) -> bool {
    let Some(at) = routes.iter().position(|other| is_same_route(other, route)) else { return false };
    let is_named = |hop: &&Hop| route.own_hops().iter().any(|named| is_same_hop(named, hop));
    let had = routes[at].own_hops();
    let left: Vec<Hop> = had.iter().filter(|hop| route.shares_load && !is_named(hop)).copied().collect();
    let was_there = !route.shares_load || had.len() - left.len() == route.own_hops().len();
    if left.is_empty() {
        routes.remove(at);
    } else {
        routes[at] = Arc::new(Route { via: Via::Hops(left), ..Route::clone(&routes[at]) });
    }
    was_there
}
