//! Counts the paths of a table in groups.

use std::collections::HashSet;

use rib::{Bundles, Destination, Facet, Row, Snapshots};

use super::Grouping;
use super::bundles::Divider;
use super::output::{Counter, Grouped};
use super::passes::InPasses;
use super::rounds::Round;
use super::share::Share;
use super::table::{Groups, Totals};
use crate::cells::{Fragment, Lines};
use crate::paths::{Context, Each, Merged, Next, Source};
use crate::reply::{Progress, ReplyError, TimeSlice};
use crate::{Column, Dimension, Refusal, Routes, Selection};

#[derive(Clone, Default)]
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

/// How the tables at hand are walked.
#[derive(Clone, Copy)]
enum Gait {
    /// It is one.
    Alone,
    /// Prefix by prefix, in rows.
    InStep,
    /// Each in turn, up to the last prefix of a round. `None` is between two rounds.
    InRounds(Option<Turn>),
}

/// Where a round stands.
#[derive(Clone, Copy)]
struct Turn {
    /// Its last prefix.
    last: Destination,
    /// The place of the table that is being walked.
    table: usize,
}

struct Counting {
    groups: Groups<PathTotals>,
    /// That of the present tables. `None` if they are counted row by row.
    divider: Option<Divider>,
    round: Round,
}

impl Counting {
    fn add_row(&mut self, context: &Context, row: &Row) -> Result<(), ReplyError> {
        self.groups
            .axes
            .iter_mut()
            .for_each(|axis| axis.read(context, row));
        let paths = context.snapshot.paths_in(&row.path);
        self.round.count(&mut self.groups, 1, paths)
    }

    fn add_bundles(
        &mut self,
        table: usize,
        context: &Context,
        bundles: Bundles<'_>,
    ) -> Result<(), ReplyError> {
        let Some(divider) = &mut self.divider else {
            return Ok(());
        };
        divider.divide(&mut self.groups.axes, table as u64, context, bundles);
        for at in 0..divider.lots.len() {
            let lot = divider.lots[at];
            divider.present(&mut self.groups.axes, context, bundles, lot);
            self.round
                .count(&mut self.groups, lot.prefixes, lot.paths)?;
        }
        Ok(())
    }

    /// Counts the rows of a table's last step, or else takes another. A table that is alone has a round for each.
    fn advance(&mut self, tables: &mut Merged, table: usize) -> Result<(), ReplyError> {
        let is_alone = tables.sources.len() == 1;
        let Source {
            context, cursor, ..
        } = &mut tables.sources[table];
        if cursor.rows().is_empty() {
            if self.divider.is_none() {
                cursor.step(&mut context.snapshot)?;
            } else if let Some(bundled) = cursor.step_in_bundles(&mut context.snapshot)? {
                let bundles = cursor.bundles(&context.snapshot, bundled)?;
                if is_alone {
                    self.round.number += 1;
                } else {
                    self.round.enter(bundles);
                }
                self.add_bundles(table, context, bundles)?;
            }
        }
        for row in cursor.rows() {
            if is_alone {
                self.round.number += u64::from(row.opens);
            } else {
                self.round.enter_prefix(row.path.prefix);
            }
            self.add_row(context, row)?;
        }
        cursor.consume(cursor.rows().len());
        Ok(())
    }

    /// Counts the prefixes that several views have at hand, or else takes a step.
    fn advance_in_step(&mut self, tables: &mut Merged) -> Result<(), ReplyError> {
        tables.step()?;
        while let Next::At(prefix) = tables.next() {
            self.round.number += 1;
            for (context, rows) in tables.rows_at(prefix) {
                rows.iter().try_for_each(|row| self.add_row(context, row))?;
            }
            tables.consume(prefix);
        }
        Ok(())
    }

    /// Begins a round, takes a step in the table whose turn it is, or ends the round. Returns how it goes on.
    fn advance_in_round(
        &mut self,
        tables: &mut Merged,
        round: Option<Turn>,
    ) -> Result<Option<Turn>, ReplyError> {
        /// Fewer than a round has bits for, since views differ a little.
        const PREFIXES: usize = 56;
        let Some(Turn { last, table }) = round else {
            return Ok(tables
                .horizon(PREFIXES)?
                .map(|last| Turn { last, table: 0 }));
        };
        let Some(source) = tables.sources.get_mut(table) else {
            self.round.finish(&mut self.groups)?;
            return Ok(None);
        };
        if !source.cursor.stop_at(last) {
            return Ok(Some(Turn {
                last,
                table: table + 1,
            }));
        }
        self.advance(tables, table)?;
        Ok(round)
    }
}

struct Tables {
    counting: Counting,
    reads_best: bool,
    /// All that its groups depend on besides prefixes. `None` if that is more than facets.
    facets: Option<Vec<Facet>>,
    current: Option<(Merged, Gait)>,
    /// A prefix counts once in each.
    later: Each<Merged>,
}

impl Tables {
    fn begin(&mut self, mut tables: Merged) {
        tables.ignore_ranks(self.reads_best);
        if let (Some(facets), [only]) = (&self.facets, &mut tables.sources[..]) {
            only.cursor
                .count_by(&mut only.context.snapshot, facets.clone());
        }
        let paths =
            |Source { context, .. }: &Source| context.snapshot.table(context.family).paths();
        // What a mark stands for may depend on the family.
        self.counting.divider = Divider::new(
            &self.counting.groups.axes,
            tables.sources.iter().map(paths).sum(),
        );
        let keeps_pace = |source: &Source| {
            source.cursor.keeps_pace(&source.context.snapshot) && source.cursor.rows().is_empty()
        };
        let gait = match &tables.sources[..] {
            [_] => Gait::Alone,
            all if self.counting.divider.is_some() && all.iter().all(keeps_pace) => {
                Gait::InRounds(None)
            }
            _ => Gait::InStep,
        };
        self.counting.round.number += 1;
        self.current = Some((tables, gait));
    }
}

impl Counter for Tables {
    type Totals = PathTotals;

    fn count(&mut self) -> Result<Progress, ReplyError> {
        let mut slice = TimeSlice::default();
        let Some((tables, gait)) = &mut self.current else {
            let Some(next) = self.later.next() else {
                return Ok(Progress::Done);
            };
            self.begin(next);
            return Ok(Progress::More);
        };
        tables.resume()?;
        while matches!(gait, Gait::InRounds(Some(_))) || tables.next() != Next::End {
            match gait {
                Gait::Alone => self.counting.advance(tables, 0)?,
                Gait::InStep => self.counting.advance_in_step(tables)?,
                Gait::InRounds(round) => *round = self.counting.advance_in_round(tables, *round)?,
            }
            if slice.is_over() {
                tables.pause();
                return Ok(Progress::More);
            }
        }
        self.current = None;
        Ok(Progress::More)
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

fn counter(
    selection: &Selection,
    grouping: &Grouping,
    snapshots: Snapshots,
    share: Share,
) -> Result<Tables, Refusal> {
    let later: Each<Merged> =
        if parts_views(grouping, &snapshots) && selection.routes != Routes::Lookup {
            Box::new(selection.open_all(snapshots)?.map(|source| Merged {
                sources: vec![source],
            }))
        } else {
            Box::new(selection.open_merged(snapshots)?.into_iter())
        };
    Ok(Tables {
        counting: Counting {
            groups: Groups::of_share(grouping, share),
            divider: None,
            round: Round::default(),
        },
        reads_best: grouping.reads_best(),
        facets: facets(grouping),
        current: None,
        later,
    })
}

/// The groups of the paths of a selection. In each, a prefix counts once however many views have it.
pub fn of_paths(
    selection: &Selection,
    grouping: &Grouping,
    snapshots: Snapshots,
) -> Result<impl Lines + use<>, Refusal> {
    // Only a reply with a limit can take further passes, and so has to keep what it has walked.
    let kept = grouping
        .top
        .map(|_| (selection.clone(), grouping.clone(), snapshots.clone()));
    let again = move |share| {
        let (selection, grouping, snapshots) = kept.as_ref()?;
        counter(selection, grouping, snapshots.clone(), share).ok()
    };
    let first = counter(selection, grouping, snapshots, Share::ALL)?;
    Ok(Grouped {
        grouping: grouping.clone(),
        counter: InPasses::new(grouping, first, again),
    })
}
