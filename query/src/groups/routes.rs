//! Counts the paths of a table in groups.

use rib::Facet;
use std::collections::HashSet;

use rib::{Bundles, Row, Snapshots};

use super::Grouping;
use super::bundles::Divider;
use super::output::{Counter, Grouped};
use super::table::{Groups, Totals};
use crate::cells::{Fragment, Lines};
use crate::paths::{Context, Each, Merged, Next, Source};
use crate::reply::{Progress, ReplyError, TimeSlice};
use crate::{Column, Dimension, Refusal, Routes, Selection};

#[derive(Default)]
pub(super) struct PathTotals {
    prefixes: u64,
    paths: u64,
    /// The last round that had a path of the group, and the prefixes of that round that are counted.
    round: u64,
    counted: u64,
}

impl Totals for PathTotals {
    const NAMES: &[(&str, Fragment)] = &[("prefixes", key!("prefixes")), ("paths", key!("paths"))];

    fn size(&self) -> u64 {
        self.paths
    }

    fn count(&self, at: usize) -> u64 {
        [self.prefixes, self.paths][at]
    }
}

impl PathTotals {
    /// Counts paths to some prefixes of a round.
    #[inline(always)]
    pub fn add(&mut self, round: u64, prefixes: u64, paths: u64) {
        let counted = if self.round == round { self.counted } else { 0 };
        self.prefixes += u64::from((prefixes & !counted).count_ones());
        self.paths += paths;
        self.counted = counted | prefixes;
        self.round = round;
    }
}

struct Counting {
    groups: Groups<PathTotals>,
    /// That of the present table. `None` if it is counted row by row.
    divider: Option<Divider>,
    /// It rises with each step of bundles, and with each prefix of rows.
    round: u64,
}

impl Counting {
    fn add_row(&mut self, context: &Context, row: &Row) -> Result<(), ReplyError> {
        self.groups
            .axes
            .iter_mut()
            .for_each(|axis| axis.read(context, row));
        let paths = context.snapshot.paths_in(&row.path);
        self.groups.count(|totals| totals.add(self.round, 1, paths))
    }

    fn add_bundles(&mut self, context: &Context, bundles: Bundles<'_>) -> Result<(), ReplyError> {
        let Some(divider) = &mut self.divider else {
            return Ok(());
        };
        self.round += 1;
        divider.divide(&mut self.groups.axes, context, bundles);
        for at in 0..divider.shares.len() {
            let share = divider.shares[at];
            divider.present(&mut self.groups.axes, context, bundles, share);
            self.groups
                .count(|totals| totals.add(self.round, share.prefixes, share.paths))?;
        }
        Ok(())
    }

    /// Counts the rows of the last step, or else takes another. Returns `false` at the end of the table.
    fn advance(
        &mut self,
        Source {
            context, cursor, ..
        }: &mut Source,
    ) -> Result<bool, ReplyError> {
        if cursor.rows().is_empty() {
            if cursor.is_finished() {
                return Ok(false);
            }
            if self.divider.is_none() {
                cursor.step(&mut context.snapshot)?;
            } else if let Some(bundles) = cursor.step_in_bundles(&mut context.snapshot)? {
                self.add_bundles(context, cursor.bundles(&context.snapshot, bundles)?)?;
            }
        }
        for row in cursor.rows() {
            self.round += u64::from(row.opens);
            self.add_row(context, row)?;
        }
        cursor.consume(cursor.rows().len());
        Ok(true)
    }

    /// Counts the prefixes that several views have at hand, or else takes a step. Returns `false` at their end.
    fn advance_in_step(&mut self, tables: &mut Merged) -> Result<bool, ReplyError> {
        tables.step()?;
        while let Next::At(prefix) = tables.next() {
            self.round += 1;
            for (context, rows) in tables.rows_at(prefix) {
                rows.iter().try_for_each(|row| self.add_row(context, row))?;
            }
            tables.consume(prefix);
        }
        Ok(tables.next() != Next::End)
    }
}

struct Tables {
    counting: Counting,
    reads_best: bool,
    /// All that its groups depend on besides prefixes. `None` if that is more than facets.
    facets: Option<Vec<Facet>>,
    current: Option<Merged>,
    /// A prefix counts once in each.
    later: Each<Merged>,
}

impl Counter for Tables {
    type Totals = PathTotals;

    fn count(&mut self) -> Result<Progress, ReplyError> {
        let mut slice = TimeSlice::default();
        let Some(tables) = &mut self.current else {
            let Some(mut next) = self.later.next() else {
                return Ok(Progress::Done);
            };
            next.ignore_ranks(self.reads_best);
            if let (Some(facets), [only]) = (&self.facets, &mut next.sources[..]) {
                only.cursor
                    .count_by(&mut only.context.snapshot, facets.clone());
            }
            // Peers and sets are numbered anew.
            self.counting.divider = Divider::new(&self.counting.groups.axes);
            self.current = Some(next);
            return Ok(Progress::More);
        };
        tables.resume()?;
        loop {
            let has_more = match &mut tables.sources[..] {
                [only] => self.counting.advance(only)?,
                _ => self.counting.advance_in_step(tables)?,
            };
            if !has_more {
                self.current = None;
                return Ok(Progress::More);
            }
            if slice.is_over() {
                tables.pause();
                return Ok(Progress::More);
            }
        }
    }

    fn groups(&self) -> &Groups<PathTotals> {
        &self.counting.groups
    }
}

fn facets(grouping: &Grouping) -> Option<Vec<Facet>> {
    use Column::*;
    let mut facets = Vec::new();
    for dimension in &grouping.dimensions {
        match dimension.column()? {
            Prefix | Length | View | Router | Family => {}
            Peer | PeerAs | PeerDescription | PeerRouterId => facets.push(Facet::Peer),
            OriginAs => facets.push(Facet::Origin),
            AsPath | UpstreamAs | NeighborAs | AsPathLength => facets.push(Facet::AsPath),
            _ => return None,
        }
    }
    Some(facets)
}

/// Whether no group can have paths of two views. Each is then counted alone, which is several times as fast.
fn parts_views(grouping: &Grouping, snapshots: &Snapshots) -> bool {
    let has = |column| grouping.dimensions.contains(&Dimension::Column(column));
    let mut routers = HashSet::new();
    snapshots.len() == 1
        || has(Column::View)
        || has(Column::Router)
            && snapshots
                .iter()
                .all(|view| routers.insert(view.router().map(String::from)))
}

/// The groups of the paths of a selection. In each, a prefix counts once however many views have it.
pub fn of_paths(
    selection: &Selection,
    grouping: &Grouping,
    snapshots: Snapshots,
) -> Result<impl Lines + use<>, Refusal> {
    let later: Each<Merged> =
        if parts_views(grouping, &snapshots) && selection.routes != Routes::Lookup {
            Box::new(selection.open_all(snapshots)?.map(|source| Merged {
                sources: vec![source],
            }))
        } else {
            Box::new(selection.open_merged(snapshots)?.into_iter())
        };
    let counting = Counting {
        groups: Groups::new(grouping),
        divider: None,
        round: 0,
    };
    let counter = Tables {
        counting,
        reads_best: grouping.reads_best(),
        facets: facets(grouping),
        current: None,
        later,
    };
    Ok(Grouped {
        grouping: grouping.clone(),
        counter,
    })
}
