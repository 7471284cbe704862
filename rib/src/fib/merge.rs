//! How a change combines with the routes that its prefix has.
//!
//! A prefix may have several routes even at one metric, and a change names only its own. Applying a change twice is
//! the same as once, since a dump and the changes during it overlap.

use std::sync::Arc;

use super::{Hop, Placing, Protocol, Route, Via};
use crate::Prefix;

/// The routes of one prefix, the preferred first.
pub(super) type Routes = Vec<Arc<Route>>;

/// What the routes of a prefix are sorted by. An address comes after its own subnet.
fn rank(route: &Route) -> (Option<Prefix>, u8, u32, bool) {
    (
        route.from,
        route.tos,
        route.metric,
        route.protocol == Protocol::Local,
    )
}

fn is_same_hop(one: &Hop, other: &Hop) -> bool {
    (one.gateway, one.interface) == (other.gateway, other.interface)
}

/// Whether both are one route, of which the state or the hops that share its load may have changed.
fn is_same_route(one: &Route, other: &Route) -> bool {
    if rank(one) != rank(other) || one.shares_load != other.shares_load {
        return false;
    }
    let identity = |route: &Route| {
        (
            route.protocol_number,
            route.kind,
            route.source,
            route.object(),
            route.rest,
        )
    };
    let shape = |hop: &Hop| (hop.gateway, hop.interface, hop.weight, hop.is_onlink);
    let has_same_hops = one
        .own_hops()
        .iter()
        .map(shape)
        .eq(other.own_hops().iter().map(shape));
    one.shares_load || identity(one) == identity(other) && has_same_hops
}

/// Says whether it is sure which route a replacement has hit.
pub(super) fn add(routes: &mut Routes, route: Arc<Route>, placing: Placing) -> bool {
    if placing == Placing::Only {
        routes.retain(|other| !other.competes_with(&route));
    }
    let first = routes.partition_point(|other| rank(other) < rank(&route));
    let end = routes.partition_point(|other| rank(other) <= rank(&route));
    match (
        placing,
        (first..end).find(|&at| is_same_route(&routes[at], &route)),
    ) {
        (_, Some(same)) => routes[same] = route,
        (Placing::Replace, None) if first < end => routes[first] = route,
        (Placing::First, None) => routes.insert(first, route),
        (_, None) => routes.insert(end, route),
    }
    placing != Placing::Replace || end - first < 2
}

/// Says whether the route was there.
pub(super) fn remove(routes: &mut Routes, route: &Route) -> bool {
    let Some(at) = routes.iter().position(|other| is_same_route(other, route)) else {
        return false;
    };
    let is_named = |hop: &&Hop| route.own_hops().iter().any(|named| is_same_hop(named, hop));
    let had = routes[at].own_hops();
    let left: Vec<Hop> = had
        .iter()
        .filter(|hop| route.shares_load && !is_named(hop))
        .copied()
        .collect();
    let was_there = !route.shares_load || had.len() - left.len() == route.own_hops().len();
    if left.is_empty() {
        routes.remove(at);
    } else {
        routes[at] = Arc::new(Route {
            via: Via::Hops(left),
            ..Route::clone(&routes[at])
        });
    }
    was_there
}
