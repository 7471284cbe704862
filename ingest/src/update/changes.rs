//! The changes that an UPDATE makes to a table.

use rib::{Batch, Destination, Label, PathKey, PeerId, SetId, ViewId};

use super::{Sets, Update};
use crate::nlri::Nlri;

/// Whose paths an UPDATE changes, and when.
#[derive(Clone, Copy)]
pub(crate) struct Target {
    pub view: ViewId,
    pub peer: PeerId,
    pub time: u32,
}

impl Target {
    #[inline(always)]
    fn key(self, prefix: Destination, path_id: u32) -> PathKey {
        PathKey {
            prefix,
            peer: self.peer,
            path_id,
        }
    }
}

/// A path, with its set and its label. Those are `None` if it is taken as withdrawn.
pub(crate) type Announced = (PathKey, Option<(SetId, Label)>);

fn announced_in(
    nlri: Nlri<'_>,
    target: Target,
    sets: &Sets,
    list: usize,
) -> impl Iterator<Item = Announced> {
    nlri.routes()
        .enumerate()
        .map(move |(at, (route, path_id))| {
            (
                target.key(route.prefix, path_id),
                sets.of_route(list, at).map(|set| (set, route.label)),
            )
        })
}

impl Update<'_> {
    /// The paths that it withdraws.
    pub fn withdrawals(&self, target: Target) -> impl Iterator<Item = PathKey> {
        let routes = self
            .withdrawn
            .iter()
            .flatten()
            .flat_map(|nlri| nlri.routes());
        routes.map(move |(route, path_id)| target.key(route.prefix, path_id))
    }

    /// Those that it announces.
    pub fn announcements(&self, target: Target, sets: &Sets) -> impl Iterator<Item = Announced> {
        let lists = self
            .announced
            .iter()
            .enumerate()
            .filter_map(|(list, nlri)| Some((list, (*nlri)?)));
        lists.flat_map(move |(list, nlri)| announced_in(nlri, target, sets, list))
    }

    /// Makes the changes.
    pub fn apply(&self, batch: &mut Batch, target: Target, sets: &Sets) {
        let Target { view, time, .. } = target;
        self.withdrawals(target)
            .for_each(|key| batch.withdraw(view, key));
        for (list, nlri) in self.announced.iter().enumerate() {
            let Some(nlri) = *nlri else { continue };
            // The loop that a full table goes through is kept free of labels.
            if let Some((afi, set)) = nlri.unicast().zip(sets.of_route(list, 0)) {
                for (prefix, path_id, _) in nlri.prefixes(afi) {
                    batch.announce(view, target.key(prefix.into(), path_id), set, time);
                }
                continue;
            }
            for (key, route) in announced_in(nlri, target, sets, list) {
                match route {
                    Some(route) => batch.announce_labeled(view, key, route, time),
                    None => batch.withdraw(view, key),
                }
            }
        }
    }
}
