//! Which path of one side is held against which of the other.

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeSet;
use std::net::IpAddr;

use rib::{Attrs, Row};
use rib::{DEFAULT_LOCAL_PREF, Destination, RibKind, Snapshots};

use crate::paths::{Context, Merged};

pub(super) type Pair<'a> = [Option<Found<'a>>; 2];

/// How the paths of a prefix are paired.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pairing {
    /// The most preferred of each side, and no other.
    Preferred,
    /// Each with that of the same router, peer and path identifier.
    ByPath,
}

/// The routing instances of some views, if each has a table of this kind.
fn instances_of(views: &Snapshots, kind: RibKind) -> Option<BTreeSet<(String, u64)>> {
    let instance = |view: rib::Snapshot| {
        let source = view
            .info()
            .monitored
            .as_ref()
            .filter(|source| source.kind == kind)?;
        Some((source.router.clone(), source.distinguisher))
    };
    views.iter().map(instance).collect()
}

impl Pairing {
    /// A policy may refuse or rewrite any path, so the tables on its two sides are compared by path.
    pub fn of([here, there]: &[Snapshots; 2]) -> Pairing {
        use RibKind::*;
        let around_a_policy = [
            (PrePolicy, PostPolicy),
            (PostPolicy, PrePolicy),
            (OutPrePolicy, OutPostPolicy),
            (OutPostPolicy, OutPrePolicy),
        ];
        let are_such = |(own, other)| {
            instances_of(here, own).is_some_and(|own| Some(own) == instances_of(there, other))
        };
        if around_a_policy.into_iter().any(are_such) {
            Pairing::ByPath
        } else {
            Pairing::Preferred
        }
    }
}

/// What all routers of a network rank a path by. The lowest is preferred.
fn standing(found: Found<'_>) -> impl Ord {
    let snapshot = &found.context.snapshot;
    let is_internal = snapshot.is_internal(snapshot.peer(found.row.path.peer));
    let attrs = found.attrs();
    (
        Reverse(attrs.local_pref(is_internal).unwrap_or(DEFAULT_LOCAL_PREF)),
        attrs.hops(),
        attrs.origin() as u8,
        is_internal,
    )
}

/// The most preferred path of a prefix. Among views whose own choices are as good, it is that of the first.
#[inline(always)]
pub(super) fn preferred(side: &Merged, prefix: Destination) -> Option<Found<'_>> {
    let choices = side.rows_at(prefix).map(|(context, rows)| Found {
        context,
        row: &rows[0],
    });
    choices.reduce(|first, other| {
        if standing(other) < standing(first) {
            other
        } else {
            first
        }
    })
}

/// The router, its instance, the peer and the path identifier.
fn identity(found: Found<'_>) -> (Option<(&str, u64)>, IpAddr, u32, u32) {
    let snapshot = &found.context.snapshot;
    let instance = snapshot
        .info()
        .monitored
        .as_ref()
        .map(|source| (source.router.as_str(), source.distinguisher));
    let peer = snapshot.peer(found.row.path.peer);
    (instance, peer.address(), peer.asn(), found.row.path.path_id)
}

/// Each path of a prefix, with its twin on the other side.
pub(super) fn by_path(sides: [&Merged; 2], prefix: Destination) -> impl Iterator<Item = Pair<'_>> {
    let [mut here, mut there] = sides.map(|side| {
        let tables = side.rows_at(prefix);
        let mut paths: Vec<Found<'_>> = tables
            .flat_map(|(context, rows)| rows.iter().map(move |row| Found { context, row }))
            .collect();
        paths.sort_by_key(|&found| identity(found));
        paths.into_iter().peekable()
    });
    std::iter::from_fn(move || {
        let order = match (here.peek(), there.peek()) {
            (Some(&here), Some(&there)) => identity(here).cmp(&identity(there)),
            (Some(_), None) => Ordering::Less,
            (None, Some(_)) => Ordering::Greater,
            (None, None) => return None,
        };
        Some([
            here.next_if(|_| order.is_le()),
            there.next_if(|_| order.is_ge()),
        ])
    })
}

/// The path of one side.
#[derive(Clone, Copy)]
pub struct Found<'a> {
    /// Its table.
    pub context: &'a Context,
    /// The path.
    pub row: &'a Row,
}

impl<'a> Found<'a> {
    /// Its attributes.
    pub fn attrs(self) -> Attrs<'a> {
        self.context.snapshot.attrs(self.row.path.attrs)
    }
}
