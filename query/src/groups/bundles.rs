//! Finds the values of paths that come in bundles, without writing a cell for each.
//!
//! Each bundle gets a *mark* on each axis: a number that is quick to find, and that two share only if they have the same
//! value. Those of one step that have the same marks are added up. Only then is a value looked for, and seldom is it
//! one that was not seen a moment ago.

use rib::{Attrs, Bundle, Bundles, Part};

use super::Dimension;
use super::table::Axis;
use crate::Column;
use crate::paths::Context;

/// What the value of a column depends on.
#[derive(Clone, Copy)]
enum Basis {
    Prefix,
    Peer,
    /// One number that many sets share, given the attributes and the local AS.
    Number(fn(Attrs<'_>, u32) -> Option<u32>),
    /// The same, where the tail alone tells it unless that gives 0 or none.
    NumberOfTail(fn(Attrs<'_>, u32) -> Option<u32>),
    Attrs,
    Head,
    PeerAndHead,
    Aspa,
    /// What a bundle has besides.
    Rest,
}

impl Basis {
    /// `None` if it takes a row, as a label or a rank does.
    fn of(dimension: Dimension) -> Option<Basis> {
        use Column::*;
        Some(match dimension.column()? {
            Prefix | Rd | RouteType | EthernetTag | Mac | Ip | Length => Basis::Prefix,
            Peer | PeerAs | PeerDescription | PeerRouterId | View | Router | Family => Basis::Peer,
            OriginAs => Basis::NumberOfTail(|attrs, local_as| attrs.as_path().origin(local_as)),
            UpstreamAs => Basis::NumberOfTail(|attrs, _| attrs.as_path().upstream()),
            NeighborAs => Basis::Number(|attrs, _| attrs.as_path().neighbor()),
            AsPathLength => Basis::NumberOfTail(|attrs, _| Some(attrs.hops().into())),
            AsPath => Basis::Attrs,
            NextHop | Med | Origin | Communities | LargeCommunities | ExtendedCommunities => {
                Basis::Head
            }
            LocalPref => Basis::PeerAndHead,
            Aspa => Basis::Aspa,
            Rpki | LastUpdate | Stale => Basis::Rest,
            _ => return None,
        })
    }
}

/// In place of a value that another pass counts.
const NO_VALUE: u32 = u32::MAX;

/// A place among `1 << bits`.
#[inline(always)]
fn place_of(mark: u64, bits: u32) -> usize {
    (mark.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - bits)) as usize
}

/// The places of the bits that are set, the lowest first.
pub(super) fn bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        lowest
    })
}

/// A mark that was seen a moment ago.
#[derive(Clone, Copy)]
struct Recent {
    mark: u64,
    /// How many values it has.
    values: u32,
    /// The only one, or else where they are among the lists.
    first: u32,
}

impl Recent {
    const NONE: Recent = Recent {
        mark: u64::MAX,
        values: 0,
        first: 0,
    };
}

/// The marks of one axis in one table.
struct Marker {
    basis: Basis,
    recent: Box<[Recent]>,
    /// The values of those that have none or several.
    lists: Vec<u32>,
    /// For each prefix of the step, its value and all prefixes that have that.
    by_prefix: [(u32, u64); 64],
}

impl Marker {
    /// So many values may be listed for each recent mark.
    const LISTED: usize = 16;

    fn new(dimension: Dimension, recent_bits: u32) -> Option<Marker> {
        Some(Marker {
            basis: Basis::of(dimension)?,
            recent: vec![Recent::NONE; 1 << recent_bits].into(),
            lists: Vec::new(),
            by_prefix: [(0, 0); 64],
        })
    }

    fn read_prefixes(&mut self, axis: &mut Axis, context: &Context, bundles: Bundles<'_>) {
        let mut known = 0;
        for bundle in bundles.list {
            for at in bits(bundle.prefixes() & !known) {
                axis.read(context, &bundles.row(bundle, 1 << at));
                self.by_prefix[at].0 = axis.present.first().copied().unwrap_or(NO_VALUE);
            }
            known |= bundle.prefixes();
        }
        let mut unmatched = known;
        while let Some(first) = bits(unmatched).next() {
            let is_alike = |&at: &usize| self.by_prefix[at].0 == self.by_prefix[first].0;
            let alike = bits(unmatched)
                .filter(is_alike)
                .fold(0, |alike, at| alike | 1 << at);
            bits(alike).for_each(|at| self.by_prefix[at].1 = alike);
            unmatched &= !alike;
        }
    }

    /// That of a bundle at the lowest of `prefixes`, which keeps only those that have the same.
    #[inline(always)]
    fn mark(&self, (table, context): (u64, &Context), bundle: &Bundle, prefixes: &mut u64) -> u64 {
        // Each table numbers its own peers, but parts are the same for all.
        let peer = table << 16 | bundle.peer.index() as u64;
        let head = u64::from(bundle.attrs().number_of(Part::Head));
        let of_set = |read: fn(Attrs<'_>, u32) -> Option<u32>| {
            let number = read(
                context.snapshot.attrs(bundle.attrs()),
                context.snapshot.info().local_as,
            );
            number.map_or(1 << 32, u64::from)
        };
        match self.basis {
            Basis::Prefix => {
                let (value, alike) = self.by_prefix[prefixes.trailing_zeros() as usize % 64];
                *prefixes &= alike;
                value.into()
            }
            Basis::Peer => peer,
            Basis::Number(read) => of_set(read),
            Basis::NumberOfTail(read) => match read(context.snapshot.tail(bundle.attrs()), 0) {
                None | Some(0) => of_set(read),
                Some(number) => number.into(),
            },
            Basis::Attrs => bundle.attrs().number(),
            Basis::Head => head,
            Basis::PeerAndHead => peer << 30 | head,
            Basis::Aspa => {
                let snapshot = &context.snapshot;
                let aspa = snapshot.aspa_of(context.family, bundle.peer, bundle.attrs());
                aspa.state().map_or(0, |state| 1 + state as u64)
            }
            Basis::Rest => {
                u64::from(bundle.updated()) << 3
                    | (bundle.validity() as u64) << 1
                    | u64::from(bundle.is_stale)
            }
        }
    }

    /// Gives the axis the values of a mark, which `read` finds if they are not known.
    #[inline(always)]
    fn recall(&mut self, axis: &mut Axis, mark: u64, read: impl FnOnce(&mut Axis)) {
        axis.present.clear();
        if let Basis::Prefix = self.basis {
            return axis
                .present
                .extend(u32::try_from(mark).ok().filter(|&value| value != NO_VALUE));
        }
        let place = place_of(mark, self.recent.len().ilog2());
        match self.recent[place] {
            recent if recent.mark != mark => {
                read(axis);
                self.remember(place, mark, &axis.present);
            }
            Recent {
                values: 1, first, ..
            } => axis.present.push(first),
            Recent { values, first, .. } => axis
                .present
                .extend_from_slice(&self.lists[first as usize..][..values as usize]),
        }
    }

    fn remember(&mut self, place: usize, mark: u64, values: &[u32]) {
        if self.lists.len() > Marker::LISTED * self.recent.len() {
            self.lists.clear();
            self.recent.fill(Recent::NONE);
        }
        let mut first = self.lists.len() as u32;
        match *values {
            [only] => first = only,
            _ => self.lists.extend_from_slice(values),
        }
        self.recent[place] = Recent {
            mark,
            values: values.len() as u32,
            first,
        };
    }
}

/// Paths of one step that have the same marks.
#[derive(Clone, Copy)]
pub(super) struct Lot {
    marks: [u64; 2],
    /// The place of a bundle that has one of them.
    bundle: usize,
    pub prefixes: u64,
    pub paths: u64,
}

/// Divides the steps of the tables of one family into lots.
pub(super) struct Divider {
    /// One for each axis.
    markers: Vec<Marker>,
    pub lots: Vec<Lot>,
    /// Where a lot with some marks may be. Two that collide only make more lots.
    places: Box<[u32]>,
}

impl Divider {
    const PLACE_BITS: u32 = 10;

    /// One for tables that have so many paths. `None` if an axis takes rows.
    pub fn new(axes: &[Axis], paths: u64) -> Option<Divider> {
        let recent_bits = (paths / 256).clamp(1 << 6, 1 << 16).ilog2();
        let markers = axes
            .iter()
            .map(|axis| Marker::new(axis.dimension, recent_bits))
            .collect::<Option<_>>()?;
        Some(Divider {
            markers,
            lots: Vec::new(),
            places: vec![0; 1 << Divider::PLACE_BITS].into(),
        })
    }

    /// Replaces the lots with those of a step. `table` tells its table from the others.
    pub fn divide(
        &mut self,
        axes: &mut [Axis],
        table: u64,
        context: &Context,
        bundles: Bundles<'_>,
    ) {
        for (marker, axis) in self.markers.iter_mut().zip(axes) {
            match marker.basis {
                Basis::Prefix => marker.read_prefixes(axis, context, bundles),
                // Heads are few, and seldom read.
                Basis::Peer | Basis::Rest | Basis::Head | Basis::PeerAndHead => {}
                Basis::NumberOfTail(_) => bundles.warm(Part::Tail),
                Basis::Number(_) | Basis::Attrs | Basis::Aspa => {
                    Part::ALL.into_iter().for_each(|part| bundles.warm(part))
                }
            }
        }
        self.lots.clear();
        for (at, bundle) in bundles.list.iter().enumerate() {
            let mut rest = bundle.prefixes();
            while rest != 0 {
                let mut prefixes = rest;
                let first = self.markers[0].mark((table, context), bundle, &mut prefixes);
                let second = self.markers.get(1).map_or(0, |marker| {
                    marker.mark((table, context), bundle, &mut prefixes)
                });
                self.add(Lot {
                    marks: [first, second],
                    bundle: at,
                    prefixes,
                    paths: prefixes.count_ones().into(),
                });
                rest &= !prefixes;
            }
        }
    }

    #[inline(always)]
    fn add(&mut self, new: Lot) {
        let place = &mut self.places[place_of(
            new.marks[0] ^ new.marks[1].rotate_left(24),
            Divider::PLACE_BITS,
        )];
        match self
            .lots
            .get_mut(*place as usize)
            .filter(|lot| lot.marks == new.marks)
        {
            Some(lot) => {
                lot.prefixes |= new.prefixes;
                lot.paths += new.paths;
            }
            None => {
                *place = self.lots.len() as u32;
                self.lots.push(new);
            }
        }
    }

    /// Gives each axis the values of a lot.
    #[inline(always)]
    pub fn present(
        &mut self,
        axes: &mut [Axis],
        context: &Context,
        bundles: Bundles<'_>,
        lot: Lot,
    ) {
        let bundle = &bundles.list[lot.bundle];
        for ((marker, axis), mark) in self.markers.iter_mut().zip(axes).zip(lot.marks) {
            marker.recall(axis, mark, |axis| {
                axis.read(context, &bundles.row(bundle, bundle.prefixes()))
            });
        }
    }
}
