//! Finds the values of paths that come in bundles, without writing a cell for each.
//!
//! Each bundle gets a *mark* on each axis: a number that is quick to find, and that two share only if they have the same
//! value. Those of one step that have the same marks are added up. Only then is a value looked for, and seldom is it
//! one that was not seen a moment ago.

use rib::{Attrs, Bundle, Bundles};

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
    Attrs,
    PeerAndAttrs,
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
            OriginAs => Basis::Number(|attrs, local_as| attrs.as_path().origin(local_as)),
            UpstreamAs => Basis::Number(|attrs, _| attrs.as_path().upstream()),
            NeighborAs => Basis::Number(|attrs, _| attrs.as_path().neighbor()),
            AsPathLength => Basis::Number(|attrs, _| Some(attrs.hops().into())),
            Med => Basis::Number(|attrs, _| attrs.med()),
            NextHop | AsPath | Origin | Communities | LargeCommunities | ExtendedCommunities => {
                Basis::Attrs
            }
            LocalPref => Basis::PeerAndAttrs,
            Rpki | LastUpdate | Stale => Basis::Rest,
            _ => return None,
        })
    }
}

/// A place among `1 << bits`.
#[inline(always)]
fn place_of(mark: u64, bits: u32) -> usize {
    (mark.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - bits)) as usize
}

/// The places of the bits that are set, the lowest first.
fn bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        lowest
    })
}

/// The marks of one axis in one table.
struct Marker {
    basis: Basis,
    /// The values of recent marks.
    recent: Box<[(u64, u32)]>,
    /// For each prefix of the step, its value and all prefixes that have that.
    by_prefix: [(u32, u64); 64],
}

impl Marker {
    const RECENT_BITS: u32 = 12;

    fn new(dimension: Dimension) -> Option<Marker> {
        let recent = vec![(u64::MAX, 0); 1 << Marker::RECENT_BITS].into();
        Some(Marker {
            basis: Basis::of(dimension)?,
            recent,
            by_prefix: [(0, 0); 64],
        })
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
            let alike = bits(unmatched)
                .filter(is_alike)
                .fold(0, |alike, at| alike | 1 << at);
            bits(alike).for_each(|at| self.by_prefix[at].1 = alike);
            unmatched &= !alike;
        }
    }

    /// That of a bundle at the lowest of `prefixes`, which keeps only those that have the same.
    #[inline(always)]
    fn mark(&self, context: &Context, bundle: &Bundle, prefixes: &mut u64) -> u64 {
        let (peer, attrs) = (
            bundle.peer.index() as u64,
            u64::from(bundle.attrs().number()),
        );
        match self.basis {
            Basis::Prefix => {
                let (value, alike) = self.by_prefix[prefixes.trailing_zeros() as usize % 64];
                *prefixes &= alike;
                value.into()
            }
            Basis::Peer => peer,
            Basis::Number(read) => read(
                context.snapshot.attrs(bundle.attrs()),
                context.snapshot.info().local_as,
            )
            .map_or(1 << 32, u64::from),
            Basis::Attrs => attrs,
            Basis::PeerAndAttrs => peer << 32 | attrs,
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
        let recent = &mut self.recent[place_of(mark, Marker::RECENT_BITS)];
        let value = match self.basis {
            Basis::Prefix => mark as u32,
            _ if recent.0 == mark => recent.1,
            _ => {
                read(axis);
                if let [only] = axis.present[..] {
                    *recent = (mark, only);
                }
                return;
            }
        };
        axis.present.clear();
        axis.present.push(value);
    }
}

/// Paths of one step that have the same marks.
#[derive(Clone, Copy)]
pub(super) struct Share {
    marks: [u64; 2],
    /// The place of a bundle that has one of them.
    bundle: usize,
    pub prefixes: u64,
    pub paths: u64,
}

/// Divides the steps of one table into shares.
pub(super) struct Divider {
    /// One for each axis.
    markers: Vec<Marker>,
    pub shares: Vec<Share>,
    /// Where a share with some marks may be. Two that collide only make more shares.
    places: Box<[u32]>,
}

impl Divider {
    const PLACE_BITS: u32 = 10;

    /// `None` if an axis takes rows.
    pub fn new(axes: &[Axis]) -> Option<Divider> {
        let markers = axes
            .iter()
            .map(|axis| Marker::new(axis.dimension))
            .collect::<Option<_>>()?;
        Some(Divider {
            markers,
            shares: Vec::new(),
            places: vec![0; 1 << Divider::PLACE_BITS].into(),
        })
    }

    /// Replaces the shares with those of a step.
    pub fn divide(&mut self, axes: &mut [Axis], context: &Context, bundles: Bundles<'_>) {
        /// By how many bundles the fetching of attributes is ahead.
        const LEAD: usize = 16;
        let mut reads_attrs = false;
        for (marker, axis) in self.markers.iter_mut().zip(axes) {
            match marker.basis {
                Basis::Prefix => marker.read_prefixes(axis, context, bundles),
                Basis::Peer | Basis::Rest => {}
                Basis::Number(_) | Basis::Attrs | Basis::PeerAndAttrs => reads_attrs = true,
            }
        }
        let mut ahead = bundles
            .list
            .iter()
            .take(if reads_attrs { usize::MAX } else { 0 });
        ahead
            .by_ref()
            .take(LEAD)
            .for_each(|bundle| bundles.warm(bundle));
        self.shares.clear();
        for (at, bundle) in bundles.list.iter().enumerate() {
            ahead
                .next()
                .into_iter()
                .for_each(|bundle| bundles.warm(bundle));
            let mut rest = bundle.prefixes();
            while rest != 0 {
                let mut prefixes = rest;
                let first = self.markers[0].mark(context, bundle, &mut prefixes);
                let second = self
                    .markers
                    .get(1)
                    .map_or(0, |marker| marker.mark(context, bundle, &mut prefixes));
                self.add(Share {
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
    fn add(&mut self, new: Share) {
        let place = &mut self.places[place_of(
            new.marks[0] ^ new.marks[1].rotate_left(24),
            Divider::PLACE_BITS,
        )];
        match self
            .shares
            .get_mut(*place as usize)
            .filter(|share| share.marks == new.marks)
        {
            Some(share) => {
                share.prefixes |= new.prefixes;
                share.paths += new.paths;
            }
            None => {
                *place = self.shares.len() as u32;
                self.shares.push(new);
            }
        }
    }

    /// Gives each axis the values of a share.
    #[inline(always)]
    pub fn present(
        &mut self,
        axes: &mut [Axis],
        context: &Context,
        bundles: Bundles<'_>,
        share: Share,
    ) {
        let bundle = &bundles.list[share.bundle];
        for ((marker, axis), mark) in self.markers.iter_mut().zip(axes).zip(share.marks) {
            marker.recall(axis, mark, |axis| {
                axis.read(context, &bundles.row(bundle, bundle.prefixes()))
            });
        }
    }
}
