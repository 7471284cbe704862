//! Changes on their way to the table. This is all that a feed makes, and all that the table takes.
//!
//! A batch is plain data with its own copy of each attribute set. Making one needs no lock.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use crate::attrs::{Details, record};
use crate::digest::Digest;
use crate::{
    AttrId, Attrs, Completeness, Counts, DefaultRouter, Destination, Family, Fate, Label, Limit,
    Monitored, Negotiation, PathKey, PeerId, PeerState, PerFamily, Prefix, Reason, RouterViews,
    Session, Time, ViewId,
};

/// An attribute set of one batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SetId(pub(crate) u32);

/// An attribute set that the table keeps for a caller, who can then name it in any batch.
#[derive(Clone, Copy, Debug)]
pub struct HeldSet(pub(crate) AttrId);

impl HeldSet {
    /// That with its head, and the tail of another. It lasts while both are held.
    pub fn with_tail_of(self, other: HeldSet) -> HeldSet {
        HeldSet(AttrId {
            tail: other.0.tail,
            ..self.0
        })
    }
}

/// No message could carry a set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the attributes take more than 65535 bytes")]
pub struct TooLong;

#[derive(Clone)]
pub(crate) enum Set {
    /// Where its record begins.
    Record(usize),
    Held(HeldSet),
}

impl Set {
    /// Appends its record.
    #[inline(always)]
    fn of(wire: &[u8], records: &mut Vec<u8>) -> Set {
        let start = records.len();
        record::write(wire, records);
        Set::Record(start)
    }
}

/// Under which peer an entry of a Loc-RIB is filed. The entry is a copy of some peer's path, and does not say whose.
#[derive(Clone, Copy, Debug)]
pub struct Filing {
    /// The view whose paths tell, if there is one.
    pub originals: Option<ViewId>,
    /// The peer if several there have such a path. If none has, it is that of the entry's key.
    pub if_several: PeerId,
}

/// Which entries of a prefix another one replaces, whichever peer they are filed under.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Replacing {
    /// That with its path id.
    SameId,
    /// All.
    All,
}

/// One change.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "the fields are named for what they are")]
pub enum Event {
    /// Adds or replaces a path. A repeat changes nothing.
    Announce {
        view: ViewId,
        key: PathKey,
        set: SetId,
        label: Label,
        time: u32,
    },
    /// Removes a path, if it is there.
    Withdraw {
        view: ViewId,
        key: PathKey,
    },
    /// Adds an entry to a Loc-RIB.
    Choose {
        view: ViewId,
        key: PathKey,
        set: SetId,
        label: Label,
        time: u32,
        filing: Filing,
        replacing: Replacing,
    },
    /// Removes entries from a Loc-RIB.
    Unchoose {
        view: ViewId,
        prefix: Destination,
        path_id: u32,
        replacing: Replacing,
    },
    /// Files the fresh entries of a stand-in under the peer in `originals` that alone has such a path.
    Claim {
        view: ViewId,
        prefix: Destination,
        stand_in: PeerId,
        originals: ViewId,
    },
    Peer(ViewId, PeerId, PeerEvent),
    View(ViewId, ViewEvent),
    /// Replaces what is known of a router, or forgets it.
    Router(Arc<str>, Option<Box<RouterViews>>),
    /// Says which router `default` stands for.
    DefaultRouter(DefaultRouter),
    /// Uses up the versions of so many announcements that were left out, so that later ones get theirs.
    LeftOut(u64),
    /// Dates what follows, for a [`Tap`](crate::Tap), if that is replayed from a file.
    Clock(Time),
}

impl Event {
    /// The view in which it may change all paths of a peer.
    pub(crate) fn struck_view(&self) -> Option<ViewId> {
        match *self {
            Event::Peer(
                view,
                _,
                PeerEvent::Paths(..) | PeerEvent::Remove | PeerEvent::Replace(_),
            )
            | Event::View(view, ViewEvent::Remove) => Some(view),
            _ => None,
        }
    }
}

/// A change to a peer.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "the fields are named for what they are")]
pub enum PeerEvent {
    Identify {
        asn: u32,
        router_id: Ipv4Addr,
    },
    /// What its operator says of it.
    Configure {
        description: Option<Arc<str>>,
        expected_routes: Option<u64>,
    },
    /// Its session moves to a state, at a time if that is known.
    Enter(PeerState, Option<u32>),
    Count(Counts),
    Negotiate(Option<Arc<Negotiation>>),
    /// Why its session last ended, or did not come about.
    Reset(Arc<str>),
    Progress {
        state: Completeness,
        is_unreported: PerFamily<bool>,
    },
    /// What a router says of its session. Counts and progress stay as they are.
    Report {
        session: Box<Session>,
        is_deleted: bool,
    },
    /// Changes all its paths of one family at once.
    Paths(Family, Fate),
    /// Its table lacks paths because of a limit. So many of them are not counted as lost yet.
    Lost {
        family: Family,
        paths: u64,
        limit: Limit,
    },
    /// Has its stale entries in a Loc-RIB held against `originals`, step by step. Those that no peer has go.
    Recheck {
        family: Family,
        originals: ViewId,
        if_several: PeerId,
    },
    /// Removes it with its paths. Its number may be given to another.
    Remove,
    /// Gives its number to a peer with this address.
    Replace(IpAddr),
}

/// A change to a view.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "the fields are named for what they are")]
pub enum ViewEvent {
    /// `None` leaves one as it is.
    Identify {
        local_as: Option<u32>,
        router_id: Option<Ipv4Addr>,
    },
    /// Gives it a name and a router.
    Monitor(Box<(String, Monitored)>),
    Synthetic(bool),
    /// A state and its reason. The time stays if the state does.
    Status(Completeness, Reason),
    Mismatches(usize),
    /// Whether its router has a BMP connection.
    Connected(bool),
    /// Why it may lack routes of one family. `None` if it has no such reason any more.
    Gap(Family, Option<Arc<str>>),
    /// Marks it as incomplete for good. The first reason stays.
    Loss(Reason),
    /// The same for one family.
    LossIn(Family, Arc<str>),
    /// Removes it with all that it has. Its number may be given to another.
    Remove,
}

#[derive(Clone)]
struct Round(u64);

impl Default for Round {
    fn default() -> Round {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Round(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// Changes in order, which readers see all or none of.
#[derive(Clone, Default)]
pub struct Batch {
    /// When they happened, in seconds since 1970. It dates the states that they cause.
    pub time: u32,
    pub(crate) events: Vec<Event>,
    pub(crate) sets: Vec<Set>,
    pub(crate) records: Vec<u8>,
    is_rewritten: bool,
    round: Round,
    /// Any change to its sets empties it.
    digest: OnceLock<Digest>,
    /// Whether any event may change all paths of a peer.
    has_strikes: bool,
    /// The place of a [`PeerEvent::Count`] that only announcements have followed.
    open_count: Option<usize>,
}

impl Batch {
    /// Whether it changes nothing.
    pub fn is_empty(&self) -> bool {
        self.events.is_empty()
    }

    /// A number that no other batch has. It changes when this one is emptied, which voids the numbers of its sets.
    pub fn round(&self) -> u64 {
        self.round.0
    }

    /// Its changes.
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// Empties it, and keeps its memory.
    pub fn clear(&mut self) {
        self.events.clear();
        self.sets.clear();
        self.records.clear();
        self.is_rewritten = false;
        self.digest.take();
        self.has_strikes = false;
        self.round = Round::default();
    }

    /// Adds a set in its stored form, which the caller has checked.
    pub fn add_set(&mut self, wire: &[u8]) -> Result<SetId, TooLong> {
        if wire.len() > usize::from(u16::MAX) {
            return Err(TooLong);
        }
        let set = Set::of(wire, &mut self.records);
        Ok(self.push_set(set))
    }

    #[inline(always)]
    fn push_set(&mut self, set: Set) -> SetId {
        self.digest.take();
        self.sets.push(set);
        SetId(self.sets.len() as u32 - 1)
    }

    pub(crate) fn digest(&self) -> &Digest {
        self.digest.get_or_init(|| Digest::of(self))
    }

    /// Does the work on its sets that needs no table. Applying it does so otherwise.
    pub fn prepare(&self) {
        if !self.sets.is_empty() {
            self.digest();
        }
    }

    pub(crate) fn has_strikes(&self) -> bool {
        self.has_strikes
    }

    /// Adds a set of a table, or of another batch.
    pub fn add_copy(&mut self, attrs: Attrs<'_>) -> SetId {
        let start = self.records.len();
        attrs.copy_to(&mut self.records);
        self.push_set(Set::Record(start))
    }

    /// Adds a copy of a set that came from [`add_set`](Self::add_set), with the details of a route.
    pub fn add_set_with(&mut self, set: SetId, details: &Details<'_>) -> Result<SetId, TooLong> {
        let mut wire = self.attrs(set).to_wire();
        details.write(&mut wire);
        self.add_set(&wire)
    }

    /// Adds a set that the table has.
    pub fn add_held_set(&mut self, set: HeldSet) -> SetId {
        self.push_set(Set::Held(set))
    }

    /// The attributes of a set that came from [`add_set`](Self::add_set).
    pub fn attrs(&self, set: SetId) -> Attrs<'_> {
        match self.sets.get(set.0 as usize) {
            Some(&Set::Record(start)) => Attrs::read(&self.records[start..]),
            _ => Attrs::read(&[]),
        }
    }

    /// Replaces each set with what `rewrite` appends for it, unless that is too long. Its changes must all be added already.
    pub fn rewrite_sets(&mut self, mut rewrite: impl FnMut(Attrs<'_>, &mut Vec<u8>)) {
        let capacity = self.records.capacity();
        let records = std::mem::replace(&mut self.records, Vec::with_capacity(capacity));
        let mut wire = Vec::new();
        for set in &mut self.sets {
            if let Set::Record(start) = *set {
                let attrs = Attrs::read(&records[start..]);
                wire.clear();
                rewrite(attrs, &mut wire);
                if wire.len() > usize::from(u16::MAX) {
                    wire = attrs.to_wire();
                }
                *set = Set::of(&wire, &mut self.records);
            }
        }
        self.is_rewritten = true;
        self.digest.take();
    }

    /// A copy without the announcements whose prefixes do not contain `target`. It must have no entry of a Loc-RIB.
    pub fn covering(&self, target: Prefix) -> Batch {
        let mut kept = Batch {
            time: self.time,
            ..Batch::default()
        };
        for event in &self.events {
            match *event {
                Event::Announce {
                    view,
                    key,
                    set,
                    label,
                    time,
                } if key.prefix.contains(target.into()) => {
                    let set = kept.add_copy(self.attrs(set));
                    kept.announce_labeled(view, key, (set, label), time);
                }
                Event::Announce { .. } => kept.leave_out(1),
                _ => kept.push(event.clone()),
            }
        }
        kept
    }

    /// Adds an [`Event::LeftOut`].
    #[inline]
    pub fn leave_out(&mut self, announcements: u64) {
        match self.events.last_mut() {
            Some(Event::LeftOut(earlier)) => *earlier += announcements,
            _ => self.push(Event::LeftOut(announcements)),
        }
    }

    /// Whether its sets were [rewritten](Self::rewrite_sets) since it was cleared.
    pub fn is_rewritten(&self) -> bool {
        self.is_rewritten
    }

    /// Adds a change.
    pub fn push(&mut self, event: Event) {
        self.open_count = None;
        self.has_strikes |= event.struck_view().is_some();
        self.events.push(event);
    }

    /// Adds a [`PeerEvent::Count`]. Those of a peer that sends one UPDATE after another are added up.
    #[inline]
    pub fn count(&mut self, view: ViewId, peer: PeerId, counts: Counts) {
        match self.open_count.and_then(|at| self.events.get_mut(at)) {
            Some(Event::Peer(its_view, its_peer, PeerEvent::Count(sum)))
                if (*its_view, *its_peer) == (view, peer) =>
            {
                *sum += counts
            }
            _ => {
                self.peer(view, peer, PeerEvent::Count(counts));
                self.open_count = Some(self.events.len() - 1);
            }
        }
    }

    /// Adds an [`Event::Announce`].
    #[inline(always)]
    pub fn announce(&mut self, view: ViewId, key: PathKey, set: SetId, time: u32) {
        self.announce_labeled(view, key, (set, Label::NONE), time);
    }

    /// The same in any family.
    #[inline(always)]
    pub fn announce_labeled(
        &mut self,
        view: ViewId,
        key: PathKey,
        (set, label): (SetId, Label),
        time: u32,
    ) {
        // Made in place: `push` would make it on the stack, and copying that stalls the processor.
        self.events.extend(std::iter::once_with(|| Event::Announce {
            view,
            key,
            set,
            label,
            time,
        }));
    }

    /// Adds an [`Event::Withdraw`].
    pub fn withdraw(&mut self, view: ViewId, key: PathKey) {
        self.push(Event::Withdraw { view, key });
    }

    /// Adds a change to a peer.
    pub fn peer(&mut self, view: ViewId, peer: PeerId, event: PeerEvent) {
        self.push(Event::Peer(view, peer, event));
    }

    /// Adds a change to a view.
    pub fn view(&mut self, view: ViewId, event: ViewEvent) {
        self.push(Event::View(view, event));
    }

    /// Changes all of a peer's paths of one family at once.
    pub fn strike(&mut self, view: ViewId, peer: PeerId, family: Family, fate: Fate) {
        self.peer(view, peer, PeerEvent::Paths(family, fate));
    }
}
