//! Makes whole paths of rows.

use std::collections::HashMap;

use foldhash::fast::RandomState;
use rib::{AttrId, Excerpt, Family, PathKey, StoredPath, Time, View};

use super::Plan;
use super::merge::{Prepared, Standing};
use crate::past::ArchiveError;
use crate::past::file::{FileCursor, Group, Key, REFRESHES};
use crate::past::journal::PeerName;
use crate::past::read::logs::narrowed;

/// Which paths of one peer are stale.
#[derive(Clone, Copy)]
pub enum Staleness {
    None,
    All,
    /// With when they were last marked all at once, and whether as stale.
    Some(Option<(Time, bool)>),
}

impl Staleness {
    /// That of each peer of a view, by its number.
    pub fn of_peers(
        view: &View,
        family: Family,
        mark: impl Fn(PeerName) -> Option<(Time, bool)>,
    ) -> Vec<Staleness> {
        let mut all = Vec::new();
        for (id, peer) in view.peers() {
            all.resize(all.len().max(id.index() + 1), Staleness::None);
            all[id.index()] = match (peer.fresh_paths(family), peer.stale_paths(family)) {
                (_, 0) => Staleness::None,
                (0, _) => Staleness::All,
                _ => Staleness::Some(mark(PeerName::of(peer))),
            };
        }
        all
    }
}

/// When the stale paths of one prefix were last announced again.
#[derive(Default)]
struct Refreshes {
    cursors: Vec<FileCursor>,
    key: Option<Key>,
    times: HashMap<(PeerName, u32), Time, RandomState>,
}

impl Refreshes {
    fn last(
        &mut self,
        (view, prefix): Key,
        owner: (PeerName, u32),
        until: Time,
    ) -> Result<Option<Time>, ArchiveError> {
        let key = (view | REFRESHES, prefix);
        if self.key.replace(key) != Some(key) {
            self.times.clear();
            for cursor in &mut self.cursors {
                for number in cursor.groups_of(key)? {
                    let Some((group, range)) = cursor.rows_of(key, number)? else {
                        continue;
                    };
                    let owners = group.owners()?;
                    self.times.extend(
                        range
                            .map(|at| (owners.owner(at), owners.time(at)))
                            .filter(|&(_, time)| time <= until),
                    );
                }
            }
        }
        Ok(self.times.get(&owner).copied())
    }
}

pub struct Paths {
    refreshes: Refreshes,
    /// By peer, the set of its last path in the present excerpt. Over half of its next paths have the same.
    last_sets: Vec<Option<LastSet>>,
    wire: Vec<u8>,
}

#[derive(Clone, Copy)]
struct LastSet {
    /// The place of its file among the layers.
    layer: usize,
    group: usize,
    row: usize,
    handle: AttrId,
}

impl Paths {
    pub fn new(plan: &Plan) -> Result<Paths, ArchiveError> {
        let mut refreshes = Refreshes::default();
        if plan
            .staleness
            .iter()
            .any(|peer| matches!(peer, Staleness::Some(_)))
        {
            refreshes.cursors.extend(
                narrowed(&plan.files, plan.view | REFRESHES, &plan.extent)?
                    .into_iter()
                    .map(FileCursor::new),
            );
        }
        Ok(Paths {
            refreshes,
            last_sets: vec![None; plan.staleness.len()],
            wire: Vec::new(),
        })
    }

    pub fn begin_excerpt(&mut self) {
        self.last_sets.fill(None);
    }

    pub fn add(
        &mut self,
        plan: &Plan,
        key: Key,
        (group, prepared): (&Group, &Prepared),
        standing: Standing<'_>,
        excerpt: &mut Excerpt,
    ) -> Result<(), ArchiveError> {
        let (_, prefix) = key;
        let peers = prepared.peers(group, plan)?;
        let rows = group.rows()?;
        let mut add = |at: usize| {
            let Some(peer) = peers[at] else {
                return Ok(());
            };
            let row = rows.get(at, prefix);
            let is_stale = match plan.staleness[peer.index()] {
                Staleness::None => false,
                Staleness::All => true,
                Staleness::Some(mark) => {
                    let refresh = self
                        .refreshes
                        .last(key, rows.owners.owner(at), plan.time)?
                        .map(|time| (time, false));
                    mark.max(refresh)
                        .filter(|&(time, _)| time >= row.time)
                        .map_or(row.is_stale, |(_, is_stale)| is_stale)
                }
            };
            let last = &mut self.last_sets[peer.index()];
            let is_same = |last: &LastSet| {
                last.layer == prepared.layer
                    && last.group == group.number
                    && rows.sets.are_alike(last.row, at)
            };
            let attrs = last
                .filter(is_same)
                .map(|last| last.handle)
                .unwrap_or_else(|| {
                    rows.sets.wire(at, prefix.family(), &mut self.wire);
                    excerpt.add_set(&self.wire)
                });
            *last = Some(LastSet {
                layer: prepared.layer,
                group: group.number,
                row: at,
                handle: attrs,
            });
            let key = PathKey {
                prefix,
                peer,
                path_id: row.path_id,
            };
            excerpt.add_path(StoredPath {
                key,
                attrs,
                label: row.label,
                updated: row.updated,
                is_stale,
            });
            Ok(())
        };
        match standing {
            Standing::All(range) => range.rev().try_for_each(add),
            Standing::Some(rows) => rows.iter().try_for_each(|&at| add(at)),
        }
    }
}
