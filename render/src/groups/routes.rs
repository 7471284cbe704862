//! Counts the paths of a table in groups.
//!
//! The table gives them in bundles that differ only in their prefix. So a value is worked out once for a bundle, or
//! once for a prefix, and seldom again for a set of attributes that it has just seen.

use rib::{Bundle, Bundles, Row};

use super::output::{Counter, reply};
use super::table::{Axis, Groups, Totals};
use super::{Dimension, Grouping};
use crate::json::Fragment;
use crate::layout::Context;
use crate::reply::{Progress, Reply, ReplyError, TimeSlice};
use crate::source::Source;
use crate::{Column, Format};

#[derive(Default)]
struct PathTotals {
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
    /// Counts a path to each of some prefixes of a round.
    #[inline(always)]
    fn add(&mut self, round: u64, prefixes: u64) {
        let counted = if self.round == round { self.counted } else { 0 };
        self.prefixes += u64::from((prefixes & !counted).count_ones());
        self.paths += u64::from(prefixes.count_ones());
        self.counted = counted | prefixes;
        self.round = round;
    }
}

/// What the value of a column depends on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Basis {
    Prefix,
    Peer,
    Attrs,
    PeerAndAttrs,
    /// What a bundle has besides.
    Rest,
    /// A label or a rank, which only a row has.
    Row,
}

impl Basis {
    fn of(dimension: Dimension) -> Basis {
        use Column::*;
        match dimension.column() {
            Some(Prefix | Rd | RouteType | EthernetTag | Mac | Ip | Length) => Basis::Prefix,
            Some(Peer | PeerAs | PeerDescription | PeerRouterId | View) => Basis::Peer,
            Some(NextHop | AsPath | OriginAs | UpstreamAs | AsPathLength | Origin | Med) => Basis::Attrs,
            Some(Communities | LargeCommunities | ExtendedCommunities) => Basis::Attrs,
            Some(LocalPref) => Basis::PeerAndAttrs,
            Some(Rpki | LastUpdate | Stale) => Basis::Rest,
            _ => Basis::Row,
        }
    }

    /// A number that two bundles share only if they have the same value.
    #[inline(always)]
    fn mark(self, bundle: &Bundle) -> u64 {
        let (peer, attrs) = (bundle.peer.index() as u64, u64::from(bundle.attrs().number()));
        match self {
            Basis::Peer => peer,
            Basis::PeerAndAttrs => peer << 32 | attrs,
            Basis::Rest => {
                u64::from(bundle.updated()) << 3 | (bundle.validity() as u64) << 1 | u64::from(bundle.is_stale)
            }
            Basis::Attrs | Basis::Prefix | Basis::Row => attrs,
        }
    }
}

/// What is remembered of the values of one axis in one table.
struct Recall {
    basis: Basis,
    /// The values of recent marks, each at a place that its mark gives.
    recent: Box<[(u64, u32)]>,
    /// For each prefix of the round, its value and all prefixes that have that.
    by_prefix: [(u32, u64); 64],
}

impl Recall {
    const PLACES: usize = 1 << 12;

    fn new(dimension: Dimension) -> Recall {
        Recall {
            basis: Basis::of(dimension),
            recent: vec![(u64::MAX, 0); Recall::PLACES].into(),
            by_prefix: [(0, 0); 64],
        }
    }

    /// Gets ready for a round.
    fn begin(&mut self, axis: &mut Axis, context: &Context, bundles: Bundles<'_>) {
        match self.basis {
            Basis::Prefix => self.read_prefixes(axis, context, bundles),
            Basis::Attrs | Basis::PeerAndAttrs => bundles.warm(),
            _ => {}
        }
    }

    fn read_prefixes(&mut self, axis: &mut Axis, context: &Context, bundles: Bundles<'_>) {
        let mut known = 0;
        for bundle in bundles.list {
            for at in bits(bundle.prefixes() & !known) {
                axis.read(context, &bundles.row(bundle, 1 << at));
                self.by_prefix[at].0 = axis.present[0];
            }
            known |= bundle.prefixes();
        }
        let mut unmatched = known;
        while let Some(first) = bits(unmatched).next() {
            let is_alike = |&at: &usize| self.by_prefix[at].0 == self.by_prefix[first].0;
            let alike = bits(unmatched).filter(is_alike).fold(0, |alike, at| alike | 1 << at);
            bits(alike).for_each(|at| self.by_prefix[at].1 = alike);
            unmatched &= !alike;
        }
    }

    /// Gives the axis the values of a bundle at the lowest of some prefixes. Returns those that have the same.
    #[inline(always)]
    fn read(
        &mut self,
        axis: &mut Axis,
        context: &Context,
        (bundles, bundle): (Bundles<'_>, &Bundle),
        prefixes: u64,
    ) -> u64 {
        if self.basis == Basis::Prefix {
            let (value, alike) = self.by_prefix[prefixes.trailing_zeros() as usize % 64];
            axis.present.clear();
            axis.present.push(value);
            return prefixes & alike;
        }
        let mark = self.basis.mark(bundle);
        let recent = &mut self.recent[(mark.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize % Recall::PLACES];
        if recent.0 == mark {
            axis.present.clear();
            axis.present.push(recent.1);
        } else {
            axis.read(context, &bundles.row(bundle, prefixes));
            if let [only] = axis.present[..] {
                *recent = (mark, only);
            }
        }
        prefixes
    }
}

/// The places of the bits that are set, the lowest first.
fn bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        lowest
    })
}

struct Counting {
    groups: Groups<PathTotals>,
    /// One for each axis.
    recalls: Vec<Recall>,
    /// It rises with each step of bundles, and with each prefix of rows.
    round: u64,
}

impl Counting {
    fn add_row(&mut self, context: &Context, row: &Row) -> Result<(), ReplyError> {
        self.round += u64::from(row.opens);
        self.groups.axes.iter_mut().for_each(|axis| axis.read(context, row));
        self.groups.count(|totals| totals.add(self.round, 1))
    }

    fn add_bundles(&mut self, context: &Context, bundles: Bundles<'_>) -> Result<(), ReplyError> {
        self.round += 1;
        for (recall, axis) in self.recalls.iter_mut().zip(&mut self.groups.axes) {
            recall.begin(axis, context, bundles);
        }
        for bundle in bundles.list {
            let mut rest = bundle.prefixes();
            while rest != 0 {
                let mut alike = rest;
                for (recall, axis) in self.recalls.iter_mut().zip(&mut self.groups.axes) {
                    alike = recall.read(axis, context, (bundles, bundle), alike);
                }
                self.groups.count(|totals| totals.add(self.round, alike))?;
                rest &= !alike;
            }
        }
        Ok(())
    }

    /// Counts the rows of the last step, or else takes another. Returns `false` at the end of the table.
    fn advance(&mut self, Source { context, cursor, .. }: &mut Source) -> Result<bool, ReplyError> {
        if cursor.rows().is_empty() {
            if cursor.is_finished() {
                return Ok(false);
            }
            if self.recalls.iter().any(|recall| recall.basis == Basis::Row) {
                cursor.step(&mut context.snapshot)?;
            } else if let Some(bundles) = cursor.step_in_bundles(&mut context.snapshot)? {
                self.add_bundles(context, cursor.bundles(&context.snapshot, bundles)?)?;
            }
        }
        cursor.rows().iter().try_for_each(|row| self.add_row(context, row))?;
        cursor.consume(cursor.rows().len());
        Ok(true)
    }
}

struct Tables<I> {
    counting: Counting,
    reads_best: bool,
    current: Option<Source>,
    later: I,
}

impl<I: Iterator<Item = Source> + Send + 'static> Counter for Tables<I> {
    type Totals = PathTotals;

    fn count(&mut self) -> Result<Progress, ReplyError> {
        let mut slice = TimeSlice::default();
        let Some(source) = &mut self.current else {
            let Some(mut next) = self.later.next() else { return Ok(Progress::Done) };
            next.cursor.ignore_best_of_neighbor();
            if !self.reads_best {
                next.cursor.ignore_best();
            }
            // Peers and sets are numbered anew.
            self.counting.recalls = self.counting.groups.axes.iter().map(|axis| Recall::new(axis.dimension)).collect();
            self.current = Some(next);
            return Ok(Progress::More);
        };
        source.resume()?;
        while self.counting.advance(source)? {
            if slice.is_over() {
                source.pause();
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

/// The groups of the paths of some tables together.
pub(crate) fn of_routes(
    grouping: &Grouping,
    format: Format,
    sources: impl Iterator<Item = Source> + Send + 'static,
) -> Box<dyn Reply> {
    let counting = Counting { groups: Groups::new(grouping), recalls: Vec::new(), round: 0 };
    reply(grouping, format, Tables { counting, reads_best: grouping.reads_best(), current: None, later: sources })
}
