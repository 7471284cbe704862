//! Counts of findings, by the peer that has them.
//!
//! A count may be negative in a [`Delta`]. What happens to all of a peer's paths at once is linear in the counts, so it
//! can be done to a census and to the changes since apart.

use std::collections::HashMap;
use std::sync::Arc;

use foldhash::fast::RandomState;
use rib::{AspaState, Destination, Family, Fate, PeerId, PerAfi, Prefix};

use super::Ground;
use crate::evidence::MOST_LISTED;
use crate::site::SessionName;

/// What a path is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Finding {
    /// One to an own prefix. It has the origin that the ROAs must allow, unless it is foreign or not known.
    Route(Prefix, Option<u32>),
    ForeignOrigin(u32),
    /// With the own prefix that it is inside, and the AS before its origin. A hijacker that forges the origin is there.
    MoreSpecific(Prefix, Option<u32>),
    Leak {
        by: u32,
        ground: Ground,
        /// Whether it is our business: we could have filtered it, or its prefix is ours.
        is_near: bool,
    },
    Watch(Arc<str>),
}

/// The peer of a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Source {
    /// `None` in the past, where numbers do not last.
    pub id: Option<PeerId>,
    pub name: SessionName,
    pub asn: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Count {
    pub fresh: i64,
    pub stale: i64,
}

impl Count {
    #[inline(always)]
    pub fn of(paths: i64, is_stale: bool) -> Count {
        let stale = if is_stale { paths } else { 0 };
        let fresh = paths - stale;
        Count { fresh, stale }
    }

    #[inline(always)]
    fn add(&mut self, other: Count) {
        self.fresh += other.fresh;
        self.stale += other.stale;
    }

    pub fn all(self) -> i64 {
        self.fresh + self.stale
    }

    fn undergo(&mut self, fate: Fate) {
        *self = match fate {
            Fate::MarkStale => Count::of(self.all(), true),
            Fate::ReviveStale => Count::of(self.all(), false),
            Fate::DropStale => Count::of(self.fresh, false),
            Fate::DropAll => Count::default(),
        }
    }
}

/// One path as it was announced.
#[derive(Clone, Debug)]
pub(crate) struct Sample {
    pub prefix: Destination,
    pub as_path: String,
    pub text: String,
}

/// The paths of one peer that have a finding.
#[derive(Clone, Debug)]
pub(crate) struct Holder {
    pub source: Source,
    pub family: Family,
    pub count: Count,
    /// The first of them.
    pub sample: Option<Box<Sample>>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Entry {
    pub holders: Vec<Holder>,
    /// Some of its prefixes with their origins, the latest first.
    pub prefixes: Vec<(Destination, Option<u32>)>,
    /// Whether it has had others.
    pub has_more: bool,
    /// Whether a fresh path has come since the rules last looked. It may have gone again.
    pub is_new: bool,
}

impl Entry {
    #[inline]
    pub fn holder(&mut self, source: Source, family: Family) -> &mut Holder {
        let is_it = |holder: &Holder| holder.source == source && holder.family == family;
        let at = self.holders.iter().position(is_it).unwrap_or_else(|| {
            self.holders.push(Holder {
                source,
                family,
                count: Count::default(),
                sample: None,
            });
            self.holders.len() - 1
        });
        &mut self.holders[at]
    }

    pub fn list(&mut self, prefix: Destination, origin: Option<u32>) {
        if self.has_more || self.prefixes.contains(&(prefix, origin)) {
            return;
        }
        self.has_more = self.prefixes.len() == MOST_LISTED;
        if !self.has_more {
            self.prefixes.push((prefix, origin));
        }
    }

    pub fn count(&self) -> Count {
        let mut count = Count::default();
        self.holders
            .iter()
            .for_each(|holder| count.add(holder.count));
        count
    }

    fn add(&mut self, later: &Entry) {
        for holder in &later.holders {
            let own = self.holder(holder.source, holder.family);
            own.count.add(holder.count);
            own.sample = own.sample.take().or_else(|| holder.sample.clone());
        }
        self.is_new |= later.is_new;
        if later.prefixes.is_empty() {
            return;
        }
        let earlier = std::mem::replace(&mut self.prefixes, later.prefixes.clone());
        let had_more = std::mem::replace(&mut self.has_more, later.has_more);
        for (prefix, origin) in earlier {
            self.list(prefix, origin);
        }
        self.has_more |= had_more;
    }
}

/// Something that has happened to all of a peer's paths in a family.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Strike {
    pub peer: PeerId,
    pub family: Family,
    pub fate: Fate,
}

type Entries = HashMap<Finding, Entry, RandomState>;

/// The findings of one view.
#[derive(Clone, Default)]
pub(crate) struct Tally {
    /// Those that are [`Finding::Route`]. They are many, and seldom change.
    pub routes: Entries,
    /// Whether those have changed since the rules last looked.
    pub has_route_news: bool,
    /// The peers whose paths have been marked as stale since the rules last looked. They may all be fresh again.
    pub gone_stale: Vec<PeerId>,
    /// All others.
    pub offences: Entries,
    /// By peer, the paths in each ASPA state.
    states: Vec<PerAfi<[Count; 3]>>,
}

impl Tally {
    pub fn entry(&mut self, finding: Finding) -> &mut Entry {
        let is_route = matches!(finding, Finding::Route(..));
        self.has_route_news |= is_route;
        let entries = if is_route {
            &mut self.routes
        } else {
            &mut self.offences
        };
        entries.entry(finding).or_default()
    }

    /// Counts paths under a finding.
    pub fn count(
        &mut self,
        finding: Finding,
        (source, family): (Source, Family),
        count: Count,
    ) -> &mut Entry {
        let entry = self.entry(finding);
        entry.holder(source, family).count.add(count);
        entry
    }

    #[inline(always)]
    pub fn count_state(&mut self, peer: PeerId, afi: rib::Afi, state: AspaState, count: Count) {
        if self.states.len() <= peer.index() {
            self.states.resize(peer.index() + 1, PerAfi::default());
        }
        self.states[peer.index()][afi][state as usize].add(count);
    }

    /// The paths in an ASPA state.
    pub fn paths_in(&self, afi: rib::Afi, state: AspaState) -> u64 {
        let of_peers = self
            .states
            .iter()
            .map(|states| states[afi][state as usize].all());
        of_peers.sum::<i64>().max(0).cast_unsigned()
    }

    /// How many findings it has.
    pub fn size(&self) -> usize {
        self.routes.len() + self.offences.len()
    }

    fn strike(&mut self, Strike { peer, family, fate }: Strike) {
        let entries = self.routes.values_mut().chain(self.offences.values_mut());
        for holder in entries.flat_map(|entry| &mut entry.holders) {
            if holder.source.id == Some(peer) && holder.family == family {
                holder.count.undergo(fate);
            }
        }
        self.has_route_news = true;
        if fate == Fate::MarkStale {
            self.gone_stale.push(peer);
        }
        let afi = family.afi().filter(|_| family.is_unicast());
        if let Some((afi, states)) = afi.zip(self.states.get_mut(peer.index())) {
            states[afi].iter_mut().for_each(|count| count.undergo(fate));
        }
    }

    pub fn add(&mut self, later: &Tally) {
        for (finding, entry) in later.routes.iter().chain(&later.offences) {
            self.entry(finding.clone()).add(entry);
        }
        if self.states.len() < later.states.len() {
            self.states.resize(later.states.len(), PerAfi::default());
        }
        for (own, states) in self.states.iter_mut().zip(&later.states) {
            let counts = own.0.as_flattened_mut().iter_mut();
            counts
                .zip(states.0.as_flattened())
                .for_each(|(own, &count)| own.add(count));
        }
    }

    pub fn apply(&mut self, delta: &Delta) {
        delta.strikes.iter().for_each(|&strike| self.strike(strike));
        self.add(&delta.tally);
    }

    /// Takes over from an earlier tally of the same view what came and went before the rules have looked.
    pub fn keep_news_of(&mut self, earlier: &Tally) {
        for (finding, entry) in earlier.offences.iter().filter(|(_, entry)| entry.is_new) {
            let mut sighting = entry.clone();
            sighting
                .holders
                .iter_mut()
                .for_each(|holder| holder.count = Count::default());
            self.entry(finding.clone()).add(&sighting);
        }
    }

    /// Forgets what is new, and what has no paths.
    pub fn mark_seen(&mut self) {
        self.gone_stale.clear();
        let has_route_news = std::mem::take(&mut self.has_route_news);
        let routes = has_route_news.then_some(&mut self.routes);
        for entries in routes.into_iter().chain([&mut self.offences]) {
            entries.retain(|_, entry| {
                entry.is_new = false;
                entry
                    .holders
                    .retain(|holder| holder.count != Count::default());
                !entry.holders.is_empty()
            });
        }
    }
}

/// What leads from one tally to a later one: the strikes, and then the counts.
#[derive(Default)]
pub(crate) struct Delta {
    strikes: Vec<Strike>,
    pub tally: Tally,
}

impl Delta {
    pub fn strike(&mut self, strike: Strike) {
        self.tally.strike(strike);
        self.strikes.push(strike);
    }

    pub fn append(&mut self, later: &Delta) {
        self.strikes.extend(&later.strikes);
        self.tally.apply(later);
    }
}
