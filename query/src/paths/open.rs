//! From a selection and its snapshots to the walks of its tables.

use std::net::IpAddr;

use rib::{
    Afi, Cursor, Family, OfPeer, PeerId, PerFamily, Prefix, Rank, Snapshot, Snapshots, Verdicts,
};

use super::{Context, Merged, Source};
use crate::{Direction, Refusal, Routes, Selection, Views, trust};

/// Things that are each made when their turn comes.
pub type Each<T> = Box<dyn Iterator<Item = T> + Send>;

/// The neighbours with an address.
pub fn find_peers(snapshot: &Snapshot, address: IpAddr) -> Result<Vec<PeerId>, Refusal> {
    let found: Vec<PeerId> = snapshot
        .neighbors()
        .filter(|(_, peer)| peer.address() == address)
        .map(|(id, _)| id)
        .collect();
    if found.is_empty() {
        Err(Refusal::NoSuchPeer(address))
    } else {
        Ok(found)
    }
}

/// The answer of each view. Of several, one that lacks the peer or the route is left out, unless all do.
pub fn each_view<T: Send + 'static>(
    views: &Views,
    snapshots: Snapshots,
    answer: impl Fn(Snapshot) -> Result<T, Refusal> + Send + 'static,
) -> Result<Each<T>, Refusal> {
    if !views.are_several() {
        return Ok(Box::new(std::iter::once(answer(snapshots.first())?)));
    }
    let mut has_answer = false;
    let mut refusal = None;
    for snapshot in snapshots.iter() {
        match answer(snapshot) {
            Ok(_) => has_answer = true,
            // What is not known must not pass for nothing.
            Err(unknown @ (Refusal::UnknownRoutes { .. } | Refusal::UnknownOwnRoutes(_))) => {
                return Err(unknown);
            }
            Err(reason) => refusal = Some(reason),
        }
    }
    match refusal {
        Some(refusal) if !has_answer => Err(refusal),
        _ => Ok(Box::new(
            snapshots
                .into_each()
                .filter_map(move |snapshot| answer(snapshot).ok()),
        )),
    }
}

/// A selection at one instant. The walks of its tables judge attributes together.
#[derive(Clone)]
pub struct Walks {
    selection: Selection,
    verdicts: PerFamily<Option<Verdicts>>,
}

impl std::ops::Deref for Walks {
    type Target = Selection;

    fn deref(&self) -> &Selection {
        &self.selection
    }
}

impl Walks {
    /// The walk over its paths in one table of its snapshots. `now` is in seconds since 1970.
    pub fn open(&self, snapshot: Snapshot, family: Family, now: u32) -> Result<Source, Refusal> {
        let mut filter = self.query.filter.clone();
        if let Routes::OfNeighbor(peer) | Routes::Exchanged(peer, _) = self.routes {
            let found = find_peers(&snapshot, peer)?;
            if let Routes::Exchanged(_, direction) = self.routes {
                found
                    .into_iter()
                    .try_for_each(|id| trust::check_exchanged(&snapshot, id, family, direction))?;
            }
            filter.of_peer.push(OfPeer::Address(vec![peer]).into());
        }
        if filter.is_of_own_routes() && !trust::knows_own_routes(&snapshot, family) {
            return Err(trust::unknown_own_routes(&snapshot, family));
        }
        if matches!(self.routes, Routes::Exchanged(_, Direction::Best)) {
            filter.rank = Rank::Best;
        }
        filter.refused_only = matches!(self.routes, Routes::Exchanged(_, Direction::Filtered));
        let context = Context::new(snapshot, family, now);
        let scope = self.query.scope(family);
        let cursor = match &self.verdicts[family] {
            Some(verdicts) => Cursor::sharing(&context.snapshot, scope, filter, verdicts),
            None => Cursor::new(&context.snapshot, scope, filter),
        };
        let mut source = Source::of(cursor, context, self.query.limit);
        if self.routes != Routes::Lookup {
            source.cursor.push_down(&mut source.context.snapshot);
            return Ok(source);
        }
        if source.starts_empty() {
            let target = self
                .query
                .prefixes
                .iter()
                .flat_map(|(_, prefixes)| prefixes)
                .next();
            return Err(source
                .context
                .no_route(target.copied().unwrap_or(Prefix::default_route(Afi::Ipv4))));
        }
        // It has taken a step, and may have to wait for the replies of other views.
        if self.views.are_several() {
            source.pause();
        }
        Ok(source)
    }
}

impl Selection {
    /// What opens its tables in these snapshots.
    pub fn walks(&self, snapshots: &Snapshots) -> Walks {
        let is_worth_sharing = snapshots.len() > 1 && !self.query.filter.of_attrs.is_empty();
        let shared = |family| {
            let is_asked = is_worth_sharing && self.families.list().contains(&family);
            is_asked.then(|| {
                Verdicts::new(
                    snapshots
                        .iter()
                        .map(|view| view.table(family).paths())
                        .sum(),
                )
            })
        };
        Walks {
            selection: self.clone(),
            verdicts: PerFamily::from_fn(shared),
        }
    }

    /// The walk of each of its tables, by view and then by family.
    pub fn open_all(&self, snapshots: Snapshots) -> Result<Each<Source>, Refusal> {
        let selection = self.walks(&snapshots);
        let of_view = move |snapshot: Snapshot| {
            let families = selection.families.in_view(&snapshot).into_iter();
            families
                .map(|family| selection.open(snapshot.clone(), family, 0))
                .collect::<Result<Vec<_>, _>>()
        };
        Ok(Box::new(
            each_view(&self.views, snapshots, of_view)?.flatten(),
        ))
    }

    /// The walk of each of its families, in all views at once. Each is paused.
    pub(crate) fn open_merged(&self, snapshots: Snapshots) -> Result<Vec<Merged>, Refusal> {
        let mut by_family = PerFamily::<Vec<Source>>::default();
        for mut source in self.open_all(snapshots)? {
            source.pause();
            by_family[source.context.family].push(source);
        }
        let sources = self
            .families
            .list()
            .iter()
            .map(|&family| std::mem::take(&mut by_family[family]));
        sources
            .map(|sources| Merged::new(sources.into_iter()))
            .collect()
    }

    /// The worst status of its tables, by what `status_of` says of each.
    pub fn status(
        &self,
        views: &Snapshots,
        status_of: fn(&Snapshot, Family) -> rib::Status,
    ) -> Option<rib::Status> {
        let of_view = |view: Snapshot| {
            self.families
                .in_view(&view)
                .into_iter()
                .map(move |family| status_of(&view, family))
        };
        trust::worst(views.iter().flat_map(of_view))
    }

    /// Those of its families that any of some views has, in FRR's order.
    pub fn families_in(&self, views: impl Iterator<Item = Snapshot>) -> Vec<Family> {
        let mut is_there = PerFamily::<bool>::default();
        for family in views.flat_map(|view| self.families.in_view(&view)) {
            is_there[family] = true;
        }
        self.families
            .list()
            .iter()
            .copied()
            .filter(|&family| is_there[family])
            .collect()
    }
}
