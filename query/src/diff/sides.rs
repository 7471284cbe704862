//! Opens the two sides of a diff.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashSet};
use std::net::IpAddr;

use rib::{Family, OfPeer, Rank, Reason, Snapshots, Status};

use super::compare::Comparer;
use super::pairs::Pairing;
use super::{Answer, Comparison, Op, Shown};
use crate::paths::Merged;
use crate::{Column, Refusal, Routes, Selection};

/// Two sides that are ready to be compared.
pub struct Diff {
    /// Both sides of each family that is left, the next last.
    pub(super) tables: Vec<[Merged; 2]>,
    pub(super) comparer: Comparer,
    pub(super) pairing: Pairing,
    pub(super) left_out: Vec<Op>,
    /// The most prefixes that are listed.
    pub(super) limit: Option<u64>,
    /// What a reply shows of a difference.
    pub shown: Shown,
}

fn named_peers(selection: &Selection) -> impl Iterator<Item = IpAddr> {
    let named = selection
        .query
        .filter
        .of_peer
        .iter()
        .flat_map(|clause| match clause.required() {
            Some(OfPeer::Address(addresses)) => &addresses[..],
            _ => &[],
        });
    named.copied()
}

/// A mistyped peer would pass for one that sends nothing. One that both sides name may be missing from one.
fn check_peers(selections: [&Selection; 2], sides: &[Snapshots; 2]) -> Result<(), Refusal> {
    let addresses = |views: &Snapshots| {
        let mut addresses = HashSet::new();
        for view in views.iter() {
            addresses.extend(view.peers().map(|(_, peer)| peer.address()));
        }
        addresses
    };
    let mut missing = BTreeSet::new();
    let mut found = HashSet::new();
    for (selection, views) in selections.into_iter().zip(sides) {
        let known = LazyCell::new(|| addresses(views));
        for address in named_peers(selection) {
            if known.contains(&address) {
                found.insert(address);
            } else {
                missing.insert(address);
            }
        }
    }
    match missing.into_iter().find(|address| !found.contains(address)) {
        Some(address) => Err(Refusal::NoSuchPeer(address)),
        None => Ok(()),
    }
}

/// The walk of one side in one family. In each view, the first row of a prefix is the most preferred.
fn open(
    selection: &Selection,
    views: &Snapshots,
    family: Family,
    pairing: Pairing,
) -> Result<Merged, Refusal> {
    let mut side = Selection {
        routes: Routes::All,
        ..selection.clone()
    };
    side.query.limit = None;
    let as_asked = side.walks(views);
    // That is the best path then, which is found much faster. Only a router may choose none.
    let filter = &mut side.query.filter;
    if pairing == Pairing::Preferred && filter.rank == Rank::Any && !filter.picks_paths() {
        filter.rank = Rank::Best;
    }
    let without_router = side.walks(views);
    let open = |snapshot: rib::Snapshot| match snapshot.views().count() {
        1 => without_router.open(snapshot, family, 0),
        _ => as_asked.open(snapshot, family, 0),
    };
    let sources: Vec<_> = views.iter().map(open).collect::<Result<_, _>>()?;
    Merged::new(sources.into_iter())
}

fn compared_families(here: &Selection, sides: &[Snapshots; 2]) -> Vec<Family> {
    here.families_in(sides.iter().flat_map(Snapshots::iter))
}

impl Diff {
    /// One between a selection and the other side, given the views of each.
    pub fn new(
        here: &Selection,
        comparison: &Comparison,
        sides: &[Snapshots; 2],
    ) -> Result<Diff, Refusal> {
        let there = &comparison.there;
        let families = compared_families(here, sides);
        let comparer = Comparer::new(&comparison.compared, &families);
        for (selection, views) in [here, there].into_iter().zip(sides) {
            selection.check_filter(views.catalog())?;
            if comparer.columns.list.contains(&Column::Rpki) {
                selection.check_validated(views.catalog())?;
            }
            if comparer.columns.list.contains(&Column::Aspa) {
                selection.check_verified(views.catalog())?;
            }
        }
        check_peers([here, there], sides)?;
        let pairing = Pairing::of(sides);
        let groups_by_rank =
            matches!(&comparison.answer, Answer::Groups(grouping, _) if grouping.reads_best());
        let mut tables = Vec::new();
        for &family in families.iter().rev() {
            let mut both = [
                open(here, &sides[0], family, pairing)?,
                open(there, &sides[1], family, pairing)?,
            ];
            both.iter_mut().for_each(|side| {
                side.ignore_ranks(comparer.columns.shows_best() || groups_by_rank)
            });
            tables.push(both);
        }
        Ok(Diff {
            tables,
            shown: Shown::new(here, comparison, &families, &comparer.columns),
            comparer,
            pairing,
            left_out: comparison.left_out.clone(),
            limit: here.query.limit,
        })
    }

    /// The worst state of all that is compared, and the reason of each side.
    pub fn status(here: &Selection, sides: &[Snapshots; 2]) -> Option<Status> {
        let mut families = compared_families(here, sides);
        if families.is_empty() {
            families.push(here.families.list()[0]);
        }
        let here = crate::trust::of_tables(&sides[0], &families)?;
        let there = crate::trust::of_tables(&sides[1], &families)?;
        let text = match [&here.reason.text, &there.reason.text] {
            [here, there] if here == there => here.to_string(),
            [here, there] => format!("here: {here}; there: {there}"),
        };
        let reason = Reason::doubt(here.reason.caveats | there.reason.caveats, text);
        Some(Status::new(
            here.state.max(there.state),
            here.since.max(there.since),
            reason,
        ))
    }
}
