//! Turns the paths of one prefix into rows: which match, in what order, and which is best.

use super::filter::{Filter, Sieve};
use super::pattern::PatternError;
use crate::attribution::likeness;
use crate::best::{self, Candidate, Reason};
use crate::snapshot::{Companion, Role};
use crate::{Path, RibKind, Snapshot};

/// A path that matched, with its standing among all paths of its prefix.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    /// The path.
    pub path: Path,
    /// The highest version among the paths of the prefix.
    pub prefix_version: u64,
    /// How many paths the prefix has, matching or not.
    pub path_count: u32,
    /// Why it is the best path, if it is.
    pub best: Option<Reason>,
    /// Whether any path of the prefix is. A router may have chosen none.
    pub has_best: bool,
    /// Whether it is the best from its neighbouring AS.
    pub best_of_neighbor: bool,
    /// Whether a policy refused it.
    pub refused: bool,
    /// Whether it is the first row of its prefix.
    pub opens: bool,
    /// Whether it is the last row of its prefix.
    pub closes: bool,
}

impl Row {
    #[inline(always)]
    fn alone(path: Path) -> Row {
        Row {
            path,
            prefix_version: path.version,
            path_count: 1,
            best: Some(Reason::OnlyPath),
            has_best: true,
            best_of_neighbor: true,
            refused: false,
            opens: true,
            closes: true,
        }
    }
}

pub(super) struct Judge {
    pub sieve: Sieve,
    /// How many of the router's own routes it has seen, matching or not.
    pub own_paths: u64,
    // Scratch space, kept so that steps do not allocate.
    matches: Vec<bool>,
    ranking: Vec<Candidate>,
    joined: Vec<Path>,
    standings: Vec<Row>,
}

fn mark_ends(rows: &mut [Row]) {
    let count = rows.len();
    for (at, row) in rows.iter_mut().enumerate() {
        (row.opens, row.closes) = (at == 0, at + 1 == count);
    }
}

/// The row of each path, the best first.
#[inline(always)]
fn ranked<'a>(
    snapshot: &Snapshot,
    paths: &'a [Path],
    ranking: &'a mut Vec<Candidate>,
) -> impl Iterator<Item = (usize, Row)> + use<'a> {
    let mut best = Some(best::rank(snapshot, paths, ranking));
    let prefix_version = paths.iter().map(|path| path.version).max().unwrap_or(0);
    ranking.iter().map(move |candidate| {
        let (index, best_of_neighbor) = (candidate.index as usize, candidate.is_best_of_group());
        let path_count = paths.len() as u32;
        (index, Row { prefix_version, path_count, best: best.take(), best_of_neighbor, ..Row::alone(paths[index]) })
    })
}

/// The place of the path that a Loc-RIB entry is a copy of. Among equals it is the first.
fn original<'a>(snapshot: &Snapshot, entry: &Path, paths: impl Iterator<Item = &'a Path>) -> Option<usize> {
    let score = |path: &Path| {
        let likeness = likeness(snapshot.attrs(entry.attrs), snapshot.attrs(path.attrs), path.prefix.afi())?;
        Some((likeness[0], path.peer == entry.peer, likeness))
    };
    let scored = paths.enumerate().filter_map(|(at, path)| Some((score(path)?, at)));
    scored.min_by_key(|&(score, _)| std::cmp::Reverse(score)).map(|(_, at)| at)
}

impl Judge {
    pub fn new(snapshot: &Snapshot, filter: Filter) -> Judge {
        let sieve = Sieve::new(filter, snapshot);
        Judge { sieve, own_paths: 0, matches: vec![], ranking: vec![], joined: vec![], standings: vec![] }
    }

    /// Appends the rows of a prefix that no companion has a say in.
    #[inline(always)]
    pub fn add_rows(&mut self, snapshot: &Snapshot, paths: &[Path], rows: &mut Vec<Row>) -> Result<(), PatternError> {
        let [path] = paths else { return self.add_ranked_rows(snapshot, paths, rows) };
        if self.sieve.passes(snapshot, path)? {
            rows.push(Row::alone(*path));
        }
        Ok(())
    }

    fn add_ranked_rows(
        &mut self,
        snapshot: &Snapshot,
        paths: &[Path],
        rows: &mut Vec<Row>,
    ) -> Result<(), PatternError> {
        self.matches.clear();
        for path in paths {
            self.matches.push(self.sieve.passes(snapshot, path)?);
        }
        if self.matches.contains(&true) {
            let Filter { best_only, multipath, .. } = self.sieve.filter;
            let shows_all = !best_only || multipath && snapshot.kind() == Some(RibKind::LocRib);
            let (first, most) = (rows.len(), if shows_all { usize::MAX } else { 1 });
            let standings = ranked(snapshot, paths, &mut self.ranking).take(most);
            rows.extend(standings.filter(|&(index, _)| self.matches[index]).map(|(_, row)| row));
            mark_ends(&mut rows[first..]);
        }
        Ok(())
    }

    /// Appends the rows of a prefix, given the companion's paths for it. Either list may be empty.
    pub fn add_joint_rows(
        &mut self,
        snapshot: &Snapshot,
        companion: &Companion,
        [paths, beside]: [&[Path]; 2],
        rows: &mut Vec<Row>,
    ) -> Result<(), PatternError> {
        self.standings.clear();
        if let Role::LocRib { own_routes } = companion.role {
            let is_partial = companion.view.info.monitored.as_ref().is_some_and(|source| source.is_partial);
            self.follow_router(snapshot, [paths, beside], own_routes, is_partial);
        } else {
            self.standings.extend(ranked(snapshot, paths, &mut self.ranking).map(|(_, row)| row));
            let refuse = |row: Row| Row { refused: true, best: None, best_of_neighbor: false, ..row };
            if companion.role == Role::Refused {
                let has_best = !paths.is_empty();
                self.standings.extend(beside.iter().map(|&path| refuse(Row { has_best, ..Row::alone(path) })));
                let path_count = self.standings.len() as u32;
                self.standings.iter_mut().for_each(|row| row.path_count = path_count);
            } else {
                // By peer alone, since a router may number paths differently after its policy.
                let was_refused = |row: &&mut Row| !beside.iter().any(|accepted| accepted.peer == row.path.peer);
                self.standings.iter_mut().filter(was_refused).for_each(|row| *row = refuse(*row));
            }
        }
        let first = rows.len();
        for (at, row) in self.standings.iter().enumerate() {
            let Filter { best_only, refused_only, multipath, .. } = self.sieve.filter;
            let is_copy = |entry| original(snapshot, entry, self.standings.iter().map(|row| &row.path)) == Some(at);
            if (row.best.is_some() || !best_only || multipath && beside.iter().any(is_copy))
                && (row.refused || !refused_only)
                && self.sieve.passes(snapshot, &row.path)?
            {
                rows.push(*row);
            }
        }
        mark_ends(&mut rows[first..]);
        Ok(())
    }

    /// Fills `standings` with the path that the router chose in front.
    fn follow_router(
        &mut self,
        snapshot: &Snapshot,
        [paths, loc_rib]: [&[Path]; 2],
        own_routes: bool,
        is_partial: bool,
    ) {
        // A Loc-RIB with add-path lists several, and does not say which is first.
        let chosen = ranked(snapshot, loc_rib, &mut self.ranking).next().map(|(_, row)| row.path);
        self.joined.clear();
        self.joined
            .extend(loc_rib.iter().filter(|entry| own_routes && original(snapshot, entry, paths.iter()).is_none()));
        self.own_paths += self.joined.len() as u64;
        self.joined.extend_from_slice(paths);
        self.standings.extend(ranked(snapshot, &self.joined, &mut self.ranking).map(|(_, row)| row));
        let standings = || self.standings.iter().map(|row| &row.path);
        let place = chosen.and_then(|chosen| {
            standings().position(|path| *path == chosen).or_else(|| original(snapshot, &chosen, standings()))
        });
        match place {
            Some(0) => {}
            None if chosen.is_none() && is_partial => {}
            None => self.standings.iter_mut().for_each(|row| (row.best, row.has_best) = (None, false)),
            Some(place) => {
                self.standings[..=place].rotate_right(1);
                (self.standings[0].best, self.standings[1].best) = (Some(Reason::LocRib), None);
            }
        }
    }
}
