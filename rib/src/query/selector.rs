//! Turns the paths of one prefix into rows: which match, in what order, and which is best.

use super::filter::{BoundFilter, Filter, Rank};
use super::pattern::PatternError;
use super::rows::Found;
use crate::best::{Ranking, SelectionReason};
use crate::path::widen_version;
use crate::snapshot::{Companion, Purpose};
use crate::table::{Run, Stretch};
use crate::writer::likeness;
use crate::{Destination, Family, Path, RibKind, Snapshot};

/// A path that matched, with its standing among all paths of its prefix.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    /// The path.
    pub path: Path,
    /// The version at which a path of the prefix was last announced or withdrawn by itself.
    pub prefix_version: u64,
    /// How many paths the prefix has, matching or not.
    pub path_count: u32,
    /// Why it is the best path, if it is.
    pub best: Option<SelectionReason>,
    /// Whether any path of the prefix is. A router may have chosen none.
    pub has_best: bool,
    /// Whether it is the best from its neighbouring AS.
    pub best_of_neighbor: bool,
    /// Whether it is not the best, and shares the traffic with that one. It is not worked out in unicast.
    pub is_multipath: bool,
    /// How many paths of the prefix share it, the best included.
    pub equal_paths: u16,
    /// Whether a policy refused it.
    pub refused: bool,
    /// Whether it is the first row of its prefix.
    pub opens: bool,
    /// Whether it is the last row of its prefix.
    pub closes: bool,
}

impl Row {
    #[inline(always)]
    pub(super) fn alone(path: Path, prefix_version: u64) -> Row {
        Row {
            path,
            prefix_version,
            path_count: 1,
            best: Some(SelectionReason::OnlyPath),
            has_best: true,
            best_of_neighbor: true,
            is_multipath: false,
            equal_paths: 1,
            refused: false,
            opens: true,
            closes: true,
        }
    }

    /// The only row of a prefix whose paths have not been ranked.
    #[inline(always)]
    pub(super) fn unranked(snapshot: &Snapshot, path: Path) -> Row {
        Row {
            best: None,
            ..Row::alone(path, version_of(snapshot, &path))
        }
    }
}

impl Found for Row {
    fn prefix(&self) -> Destination {
        self.path.prefix
    }
}

pub(super) struct Selector {
    pub filter: BoundFilter,
    /// Whether rows must say which are the best from their neighbouring AS.
    pub needs_groups: bool,
    /// Whether they must say which is the best of all.
    pub needs_best: bool,
    /// How many of the router's own routes it has seen, matching or not.
    pub own_paths: u64,
    /// The last prefix of those. A walk may come by one twice.
    pub last_own: Option<Destination>,
    scratch: Scratch,
}

/// It is kept so that steps do not allocate.
#[derive(Default)]
struct Scratch {
    matches: Vec<bool>,
    ranking: Ranking,
    joined: Vec<Path>,
    standings: Vec<Row>,
}

#[inline(always)]
fn version_of(snapshot: &Snapshot, path: &Path) -> u64 {
    widen_version(path.prefix_version, snapshot.taken_at)
}

fn mark_ends(rows: &mut [Row]) {
    let count = rows.len();
    for (at, row) in rows.iter_mut().enumerate() {
        row.opens = at == 0;
        row.closes = at + 1 == count;
    }
}

/// The row of each path that was ranked, the best first, with its index.
#[inline(always)]
fn rows_of<'a>(
    snapshot: &Snapshot,
    paths: &'a [Path],
    ranking: &'a Ranking,
    reason: SelectionReason,
) -> impl Iterator<Item = (usize, Row)> + use<'a> {
    // Entries of a Loc-RIB may stand before the view's own paths.
    let ends = [paths.first(), paths.last()].into_iter().flatten();
    let version = ends
        .map(|path| version_of(snapshot, path))
        .max()
        .unwrap_or(0);
    ranking
        .standings
        .iter()
        .enumerate()
        .map(move |(place, standing)| {
            let index = standing.index as usize;
            let row = Row {
                path_count: paths.len() as u32,
                best: (place == 0).then_some(reason),
                best_of_neighbor: standing.leads_group,
                is_multipath: standing.is_multipath,
                equal_paths: ranking.equal_paths,
                opens: place == 0,
                closes: place + 1 == paths.len(),
                ..Row::alone(paths[index], version)
            };
            (index, row)
        })
}

#[inline(always)]
fn ranked<'a>(
    snapshot: &Snapshot,
    paths: &'a [Path],
    ranking: &'a mut Ranking,
) -> impl Iterator<Item = (usize, Row)> + use<'a> {
    let reason = ranking.rank(snapshot, paths);
    rows_of(snapshot, paths, ranking, reason)
}

/// The place of the path that a Loc-RIB entry is a copy of. Among equals it is the first.
fn original<'a>(
    snapshot: &Snapshot,
    entry: &Path,
    paths: impl Iterator<Item = &'a Path>,
) -> Option<usize> {
    let score = |path: &Path| {
        let likeness = likeness(
            snapshot.attrs(entry.attrs),
            snapshot.attrs(path.attrs),
            path.prefix.family(),
        )?;
        Some((likeness[0], path.peer == entry.peer, likeness))
    };
    let scored = paths
        .enumerate()
        .filter_map(|(at, path)| Some((score(path)?, at)));
    scored
        .min_by_key(|&(score, _)| std::cmp::Reverse(score))
        .map(|(_, at)| at)
}

impl Selector {
    pub fn new(snapshot: &Snapshot, filter: Filter) -> Selector {
        let filter = BoundFilter::new(filter, snapshot);
        Selector {
            filter,
            needs_groups: true,
            needs_best: true,
            own_paths: 0,
            last_own: None,
            scratch: Scratch::default(),
        }
    }

    pub fn fork(&self) -> Selector {
        Selector {
            filter: self.filter.clone(),
            own_paths: 0,
            last_own: None,
            scratch: Scratch::default(),
            ..*self
        }
    }

    pub fn shrink(&mut self) {
        self.scratch = Scratch::default();
    }

    /// Whether a prefix has no row but that of its best path.
    pub fn wants_best_alone(&self, snapshot: &Snapshot) -> bool {
        let Filter {
            rank, multipath, ..
        } = self.filter.conditions;
        rank == Rank::Best && !(multipath && snapshot.kind() == Some(RibKind::LocRib))
    }

    /// The one run of a stretch that rows can come from, if all paths of one peer are asked for.
    pub fn only_run<'a>(&self, stretch: Stretch<'a>) -> Option<&'a Run> {
        let is_of_any_rank = self.filter.conditions.rank == Rank::Any;
        let &[peer] = self.filter.peers.as_deref().filter(|_| is_of_any_rank)? else {
            return None;
        };
        let mut own = stretch.columns.runs.iter().filter(|run| run.peer == peer);
        own.next().filter(|_| own.next().is_none())
    }

    /// Appends the only row that its prefix can have, if it matches.
    #[inline(always)]
    pub fn add_settled_row(
        &mut self,
        snapshot: &Snapshot,
        row: Row,
        rows: &mut Vec<Row>,
    ) -> Result<(), PatternError> {
        if self.filter.conditions.rank != Rank::NotBest
            && self.filter.passes(snapshot, &row.path)?
        {
            rows.push(row);
        }
        Ok(())
    }

    /// Appends the rows of a prefix, given the view's paths for it and the companion's. Either list may be empty.
    #[inline(always)]
    pub fn add_any_rows(
        &mut self,
        snapshot: &Snapshot,
        family: Family,
        both: [&[Path]; 2],
        rows: &mut Vec<Row>,
    ) -> Result<(), PatternError> {
        match snapshot.beside(family) {
            Some(companion) => self.add_joint_rows(snapshot, companion, both, rows),
            None => self.add_rows(snapshot, both[0], rows),
        }
    }

    /// Appends the rows of a prefix that no companion has a say in.
    #[inline(always)]
    pub fn add_rows(
        &mut self,
        snapshot: &Snapshot,
        paths: &[Path],
        rows: &mut Vec<Row>,
    ) -> Result<(), PatternError> {
        match paths {
            [path] => self.add_settled_row(
                snapshot,
                Row::alone(*path, version_of(snapshot, path)),
                rows,
            ),
            _ => self.add_ranked_rows(snapshot, paths, rows),
        }
    }

    fn add_ranked_rows(
        &mut self,
        snapshot: &Snapshot,
        paths: &[Path],
        rows: &mut Vec<Row>,
    ) -> Result<(), PatternError> {
        let most = if self.wants_best_alone(snapshot) {
            1
        } else {
            usize::MAX
        };
        let skipped = usize::from(self.filter.conditions.rank == Rank::NotBest);
        let Scratch {
            matches, ranking, ..
        } = &mut self.scratch;
        if !self.filter.is_selective && most > 1 && skipped == 0 {
            rows.extend(ranked(snapshot, paths, ranking).map(|(_, row)| row));
            return Ok(());
        }
        matches.clear();
        for path in paths {
            matches.push(self.filter.passes(snapshot, path)?);
        }
        if matches.contains(&true) {
            let (first, standings) = (
                rows.len(),
                ranked(snapshot, paths, ranking).take(most).skip(skipped),
            );
            rows.extend(
                standings
                    .filter(|&(index, _)| matches[index])
                    .map(|(_, row)| row),
            );
            mark_ends(&mut rows[first..]);
        }
        Ok(())
    }

    fn add_joint_rows(
        &mut self,
        snapshot: &Snapshot,
        companion: &Companion,
        [paths, beside]: [&[Path]; 2],
        rows: &mut Vec<Row>,
    ) -> Result<(), PatternError> {
        self.scratch.standings.clear();
        if let Purpose::LocRib { own_routes } = companion.role {
            let is_partial = companion
                .view
                .info
                .monitored
                .as_ref()
                .is_some_and(|source| source.is_partial);
            self.follow_router(snapshot, [paths, beside], own_routes, is_partial);
        } else {
            self.mark_refused(snapshot, companion.role, [paths, beside]);
        }
        let (first, standings) = (rows.len(), &self.scratch.standings);
        let Filter {
            rank,
            refused_only,
            multipath,
            ..
        } = self.filter.conditions;
        for (at, row) in standings.iter().enumerate() {
            let is_copy = |entry| {
                original(snapshot, entry, standings.iter().map(|row| &row.path)) == Some(at)
            };
            let is_chosen =
                rank.admits(row.best.is_some()) || multipath && beside.iter().any(is_copy);
            if is_chosen
                && (row.refused || !refused_only)
                && self.filter.passes(snapshot, &row.path)?
            {
                rows.push(*row);
            }
        }
        mark_ends(&mut rows[first..]);
        Ok(())
    }

    /// Fills `standings`, given the paths that a policy refused or those that it accepted.
    fn mark_refused(&mut self, snapshot: &Snapshot, role: Purpose, [paths, beside]: [&[Path]; 2]) {
        let Scratch {
            ranking, standings, ..
        } = &mut self.scratch;
        standings.extend(ranked(snapshot, paths, ranking).map(|(_, row)| row));
        let refuse = |row: Row| Row {
            refused: true,
            is_multipath: false,
            best: None,
            best_of_neighbor: false,
            ..row
        };
        if role == Purpose::Refused {
            let alone = |path: &Path| Row {
                has_best: !paths.is_empty(),
                ..Row::alone(*path, version_of(snapshot, path))
            };
            standings.extend(beside.iter().map(alone).map(refuse));
            standings[paths.len()..].sort_unstable_by_key(|row| row.path.key());
            let path_count = standings.len() as u32;
            standings
                .iter_mut()
                .for_each(|row| row.path_count = path_count);
        } else {
            // By peer alone, since a router may number paths differently after its policy.
            let was_refused =
                |row: &&mut Row| !beside.iter().any(|accepted| accepted.peer == row.path.peer);
            standings
                .iter_mut()
                .filter(was_refused)
                .for_each(|row| *row = refuse(*row));
        }
    }

    /// Fills `standings` with the path that the router chose in front.
    fn follow_router(
        &mut self,
        snapshot: &Snapshot,
        [paths, loc_rib]: [&[Path]; 2],
        own_routes: bool,
        is_partial: bool,
    ) {
        let Scratch {
            ranking,
            joined,
            standings,
            ..
        } = &mut self.scratch;
        // A Loc-RIB with add-path lists several, and does not say which is first.
        let chosen = match loc_rib {
            [only] => Some(*only),
            _ => ranked(snapshot, loc_rib, ranking)
                .next()
                .map(|(_, row)| row.path),
        };
        joined.clear();
        joined.extend(
            loc_rib
                .iter()
                .filter(|entry| own_routes && original(snapshot, entry, paths.iter()).is_none()),
        );
        if let Some(own) = joined
            .first()
            .filter(|own| Some(own.prefix) > self.last_own)
        {
            self.last_own = Some(own.prefix);
            self.own_paths += joined.len() as u64;
        }
        let has_own = !joined.is_empty();
        joined.extend_from_slice(paths);
        let reason = if has_own {
            ranking.rank_any(snapshot, joined)
        } else {
            ranking.rank(snapshot, joined)
        };
        standings.extend(rows_of(snapshot, joined, ranking, reason).map(|(_, row)| row));
        let ranked = || standings.iter().map(|row| &row.path);
        let place_of = |chosen: Path| {
            ranked()
                .position(|path| *path == chosen)
                .or_else(|| original(snapshot, &chosen, ranked()))
        };
        match chosen.and_then(place_of) {
            Some(0) => {}
            None if chosen.is_none() && is_partial => {}
            None => standings.iter_mut().for_each(|row| {
                *row = Row {
                    best: None,
                    has_best: false,
                    is_multipath: false,
                    equal_paths: 1,
                    ..*row
                }
            }),
            Some(place) => {
                standings[..=place].rotate_right(1);
                standings[0].best = Some(SelectionReason::LocRib);
                standings[1].best = None;
                if std::mem::take(&mut standings[0].is_multipath) {
                    standings[1].is_multipath = true;
                } else {
                    standings.iter_mut().for_each(|row| {
                        *row = Row {
                            is_multipath: false,
                            equal_paths: 1,
                            ..*row
                        }
                    });
                }
            }
        }
    }
}
