//! Up to 64 neighbouring prefixes, each stored once, and their paths.
//!
//! A prefix whose last path has gone keeps its slot until room is needed, so a peer that returns moves nothing.

use super::Stored;
use super::annex::Annex;
use super::buffer::Buffer;
use super::columns::{Columns, Place};
use super::key::Key;
use super::labels::Labels;
use super::run::Owner;
use super::slots::{Slots, WIDTH};
use crate::cache::{warm_all, warm_at, warm_ends};
use crate::{Destination, Path, Prefix, Span};

/// A tile with more loose paths than this takes no further prefix, so that searching them stays quick.
const MOST_LOOSE: usize = 1024;

#[derive(Clone, Copy, Default)]
#[repr(C, packed)]
struct Slot<K: Copy> {
    key: K,
    version: u32,
}

/// The keys of a tile, in order.
#[derive(Clone)]
pub(super) struct Keys<K: Key> {
    slots: Buffer<Slot<K>>,
    len: u8,
    /// The table gives a new one with each change to their tile. It is here, where it takes no room.
    pub edition: u32,
    /// It is here, so that a displaced run has the labels as they were.
    pub annex: K::Annex,
}

impl<K: Key> Keys<K> {
    #[inline(always)]
    fn used(&self) -> &[Slot<K>] {
        &self.slots.items()[..self.len.into()]
    }

    #[inline(always)]
    pub fn key(&self, slot: usize) -> K {
        self.used()[slot].key
    }

    #[inline(always)]
    pub fn warm(&self) {
        warm_all(self.used());
    }

    /// The slot of a key, or where it belongs.
    #[inline(always)]
    pub fn find(&self, key: K) -> Result<usize, usize> {
        // Tables often arrive in order.
        match self.used().last().map(|last| key.cmp(&{ last.key })) {
            Some(std::cmp::Ordering::Less) => {
                self.used().binary_search_by_key(&key, |slot| slot.key)
            }
            Some(std::cmp::Ordering::Equal) => Ok(self.used().len() - 1),
            Some(std::cmp::Ordering::Greater) | None => Err(self.used().len()),
        }
    }

    /// The same, and quicker if that is `guess`.
    #[inline(always)]
    pub fn find_near(&self, guess: usize, key: K) -> Result<usize, usize> {
        let used = self.used();
        match used.get(guess).map(|slot| key.cmp(&{ slot.key })) {
            Some(std::cmp::Ordering::Equal) => Ok(guess),
            Some(std::cmp::Ordering::Less) if guess > 0 && key > { used[guess - 1].key } => {
                Err(guess)
            }
            _ => self.find(key),
        }
    }

    /// The slots of the keys up to and including `key`.
    #[inline(always)]
    pub fn through(&self, key: K) -> Slots {
        self.find(key).map_or_else(Slots::before, Slots::through)
    }

    pub fn within(&self, span: Span) -> Slots {
        let (first, last) = (K::pack(span.first), K::pack(span.last));
        if first == last {
            return self.find(first).map_or(Slots::NONE, Slots::only);
        }
        // A walk comes to most tiles from before their start.
        let (Ok(start) | Err(start)) = if first <= self.key(0) {
            Ok(0)
        } else {
            self.find(first)
        };
        self.through(last) & !Slots::before(start)
    }

    #[inline(always)]
    fn digest(&mut self, key: K) {
        if let Some(digest) = self.annex.digest_mut() {
            digest.add(key.unpack());
        }
    }

    #[inline(always)]
    pub fn version(&self, slot: usize) -> u32 {
        self.used()[slot].version
    }

    #[inline(always)]
    pub fn set_version(&mut self, slot: usize, version: u32) {
        self.slots.make_mut(self.len.into(), self.len.into())[slot].version = version;
    }

    #[inline(always)]
    pub fn bytes(&self) -> usize {
        self.slots.bytes() + self.annex.labels().map_or(0, Labels::bytes)
    }
}

/// The keys of a tile of any family.
pub(crate) trait Places {
    fn place(&self, slot: usize) -> Place<'_>;
    /// The slots of the prefixes before this one.
    fn before(&self, prefix: Destination) -> Slots;
}

impl<K: Key> Places for Keys<K> {
    #[inline(always)]
    fn place(&self, slot: usize) -> Place<'_> {
        let Slot { key, version } = self.used()[slot];
        Place {
            slot,
            prefix: key.unpack(),
            version,
            labels: self.annex.labels(),
        }
    }

    fn before(&self, prefix: Destination) -> Slots {
        let (Ok(slot) | Err(slot)) = self.find(K::pack(prefix));
        Slots::before(slot)
    }
}

#[derive(Clone)]
pub(super) struct Tile<K: Key> {
    pub keys: Keys<K>,
    pub columns: Columns,
}

impl<K: Key> Default for Tile<K> {
    fn default() -> Self {
        Tile {
            keys: Keys {
                slots: Buffer::new(&[], 1),
                len: 0,
                edition: 0,
                annex: K::Annex::default(),
            },
            columns: Columns::default(),
        }
    }
}

impl<K: Key> Tile<K> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.keys.len.into()
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.len() == WIDTH || self.is_crowded()
    }

    /// Whether it should be split although no prefix is added.
    #[inline(always)]
    pub fn is_crowded(&self) -> bool {
        self.columns.loose.len() > MOST_LOOSE && self.len() > 1
    }

    /// Fetches the struct itself.
    #[inline(always)]
    pub fn warm_self(&self) {
        warm_ends(self);
        warm_ends(&self.columns);
    }

    /// Fetches its keys and the heads of its runs.
    #[inline(always)]
    pub fn warm(&self) {
        self.keys.warm();
        warm_all(&self.columns.runs);
        warm_at(&self.columns.loose, self.columns.loose.len() / 2);
    }

    /// Gives a key the slot `at`.
    pub fn insert_key(&mut self, at: usize, key: K) {
        if at < self.len() {
            self.columns.open_gap(at);
            self.keys
                .annex
                .labels_mut()
                .into_iter()
                .for_each(|labels| labels.open_gap(at));
        }
        self.keys.digest(key);
        self.keys
            .slots
            .insert(self.keys.len.into(), at, Slot { key, version: 0 });
        self.keys.len += 1;
    }

    /// The slot of a key, which is likely to be `guess`, and is made if need be. `None` if the tile must be split first.
    #[inline(always)]
    pub fn slot_for(&mut self, key: K, guess: usize) -> Option<usize> {
        match self.keys.find_near(guess, key) {
            Ok(slot) if !self.is_crowded() => Some(slot),
            Err(slot) if !self.is_full() => {
                self.insert_key(slot, key);
                Some(slot)
            }
            _ => None,
        }
    }

    /// Adds or replaces a path, and appends the outcome. Says whether anything changed.
    ///
    /// `guess` is where its run may be, and is corrected.
    #[inline(always)]
    pub fn announce(
        &mut self,
        slot: usize,
        path: &Path,
        guess: &mut u8,
        outcomes: &mut Vec<Stored>,
    ) -> bool {
        if self.columns.join_run(slot, path, guess) {
            // Made in place: copying it from the stack would stall the processor.
            let version = self.keys.version(slot);
            outcomes.extend(std::iter::once_with(|| Stored::Added(version)));
        } else {
            outcomes.push(self.columns.announce(self.keys.place(slot), path));
            if let Some(Stored::Unchanged) = outcomes.last() {
                return false;
            }
        }
        self.set_label(slot, path);
        true
    }

    /// Stores the label of a path that has just been put there.
    #[inline(always)]
    pub fn set_label(&mut self, slot: usize, path: &Path) {
        if let Some(labels) = self.keys.annex.labels_mut() {
            labels.set(
                slot,
                (path.peer, path.path_id),
                path.label,
                self.columns.count(slot),
            );
        }
    }

    /// Removes a path that is there.
    pub fn remove(&mut self, slot: usize, owner: Owner) {
        self.columns.remove(slot, owner);
        self.keys
            .annex
            .labels_mut()
            .into_iter()
            .for_each(|labels| labels.remove(slot, owner));
    }

    /// Forgets the labels of paths that have gone all at once.
    pub fn tidy_labels(&mut self) {
        if self.keys.annex.labels().is_some_and(Labels::has_exceptions)
            && let Some(labels) = self.keys.annex.labels_mut()
        {
            labels.retain(|slot, owner| self.columns.has(slot, owner));
        }
    }

    /// Gives the next slot to the paths of a prefix that comes after all of its own.
    pub fn push_prefix(&mut self, paths: &[Path]) {
        let slot = self.len();
        self.insert_key(slot, K::pack(paths[0].prefix));
        self.keys.set_version(slot, paths[0].prefix_version);
        for path in paths {
            self.columns.put(slot, path);
            self.set_label(slot, path);
        }
    }

    /// A tile of these slots alone.
    pub fn subset(&self, slots: Slots) -> Tile<K> {
        let kept: arrayvec::ArrayVec<Slot<K>, WIDTH> =
            slots.map(|slot| self.keys.used()[slot]).collect();
        let mut keys = Keys {
            slots: Buffer::new(&kept, kept.len()),
            len: kept.len() as u8,
            edition: 0,
            annex: K::Annex::default(),
        };
        kept.iter().for_each(|slot| keys.digest(slot.key));
        if let Some((labels, all)) = keys.annex.labels_mut().zip(self.keys.annex.labels()) {
            *labels = all.subset(slots);
        }
        Tile {
            keys,
            columns: self.columns.subset(slots),
        }
    }

    #[inline(always)]
    pub fn bytes(&self) -> usize {
        super::tiles::entry_bytes::<K>()
            + size_of::<usize>()
            + size_of::<Self>()
            + self.keys.bytes()
            + self.columns.bytes()
    }
}

/// Some prefixes of one tile, each of which has a path.
#[derive(Clone, Copy)]
pub(crate) struct Stretch<'a> {
    pub keys: &'a dyn Places,
    pub columns: &'a Columns,
    /// Never empty.
    pub slots: Slots,
}

/// One prefix of a table, which has a path.
pub(crate) struct Spot<'a> {
    pub prefix: Prefix,
    pub slot: usize,
    /// That of this slot alone.
    pub stretch: Stretch<'a>,
    /// A small number that no other tile has at present.
    pub tile_number: usize,
    pub edition: u32,
}

impl Stretch<'_> {
    /// The same, cut down to about this many paths.
    pub fn limited(self, paths: usize) -> Self {
        Stretch {
            slots: self
                .slots
                .first(paths.div_ceil(self.columns.depth()).max(1)),
            ..self
        }
    }

    /// From its first prefix through its last.
    pub fn span(&self) -> Span {
        let prefix = |slot: Option<usize>| self.keys.place(slot.unwrap_or(0)).prefix;
        Span {
            first: prefix(self.slots.lowest()),
            last: prefix(self.slots.highest()),
        }
    }

    /// Appends the paths of one slot.
    #[inline(always)]
    pub fn read(&self, slot: usize, paths: &mut Vec<Path>) {
        self.columns.read(self.keys.place(slot), paths);
    }
}
