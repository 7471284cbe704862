//! Finds a part by the hash of its content.
//!
//! It is a hash table with linear probing. Unlike a library's, it can be asked for an entry's memory ahead of time,
//! takes one cache miss and not two, and need not double to grow. An entry has half of its part's hash, so
//! growing reads no part.

use super::PartId;
use crate::cache::warm_at;

/// It grows one shard at a time, so that no change waits for millions of entries to move.
const SHARDS: usize = 256;

#[derive(Clone, Copy)]
struct Entry {
    half_hash: u32,
    id: PartId,
}

impl Entry {
    const FREE: Entry = Entry {
        half_hash: 0,
        id: PartId::NONE,
    };

    #[inline(always)]
    fn is_free(self) -> bool {
        self.id == PartId::NONE
    }
}

/// Unless it has no entries at all, one of them is free.
#[derive(Default)]
struct Shard {
    entries: Box<[Entry]>,
    used: usize,
}

impl Shard {
    /// Where the search for a hash begins.
    #[inline(always)]
    fn home(&self, half_hash: u32) -> usize {
        ((u64::from(half_hash) * self.entries.len() as u64) >> 32) as usize
    }

    #[inline(always)]
    fn after(&self, at: usize) -> usize {
        if at + 1 < self.entries.len() {
            at + 1
        } else {
            0
        }
    }

    #[inline(always)]
    fn find(&self, half_hash: u32, mut is_wanted: impl FnMut(PartId) -> bool) -> Option<usize> {
        let mut at = self.home(half_hash);
        loop {
            let entry = self.entries.get(at).filter(|entry| !entry.is_free())?;
            if entry.half_hash == half_hash && is_wanted(entry.id) {
                return Some(at);
            }
            at = self.after(at);
        }
    }

    #[inline(always)]
    fn place(&mut self, entry: Entry) {
        let mut at = self.home(entry.half_hash);
        while !self.entries[at].is_free() {
            at = self.after(at);
        }
        self.entries[at] = entry;
    }

    /// How many entries it takes before searches get long.
    fn room(&self) -> usize {
        self.entries.len() * 13 / 16
    }

    #[cold]
    fn resize(&mut self, room: usize) {
        // Allocators have sizes of a power of two and of three quarters of that, so these waste nothing.
        let needed = (room * 16).div_ceil(13);
        let power = needed.next_power_of_two();
        let length = if needed <= power * 3 / 4 {
            power * 3 / 4
        } else {
            power
        };
        let old = std::mem::replace(&mut self.entries, vec![Entry::FREE; length].into());
        old.iter()
            .filter(|entry| !entry.is_free())
            .for_each(|&entry| self.place(entry));
    }

    /// Frees an entry, and moves back those that a search would no longer reach.
    fn remove(&mut self, mut gap: usize) {
        let length = self.entries.len();
        let distance = |from: usize, to: usize| (to + length - from) % length;
        let mut at = self.after(gap);
        while !self.entries[at].is_free() {
            if distance(self.home(self.entries[at].half_hash), at) >= distance(gap, at) {
                self.entries[gap] = self.entries[at];
                gap = at;
            }
            at = self.after(at);
        }
        self.entries[gap] = Entry::FREE;
        self.used -= 1;
    }
}

pub(super) struct PartIndex(Box<[Shard; SHARDS]>);

impl Default for PartIndex {
    fn default() -> Self {
        PartIndex(Box::new(std::array::from_fn(|_| Shard::default())))
    }
}

/// A hash's shard, and the half that its entry keeps.
#[inline(always)]
fn split(hash: u64) -> (usize, u32) {
    ((hash >> 32) as usize % SHARDS, hash as u32)
}

impl PartIndex {
    #[inline(always)]
    pub fn warm(&self, hash: u64) {
        let (shard, half_hash) = split(hash);
        let shard = &self.0[shard];
        warm_at(&shard.entries, shard.home(half_hash));
        warm_at(&shard.entries, shard.home(half_hash) + 4);
    }

    /// The first part that may have this hash, and that `is_wanted`.
    #[inline(always)]
    pub fn find(&self, hash: u64, is_wanted: impl FnMut(PartId) -> bool) -> Option<PartId> {
        let (shard, half_hash) = split(hash);
        let shard = &self.0[shard];
        shard
            .find(half_hash, is_wanted)
            .map(|at| shard.entries[at].id)
    }

    pub fn insert(&mut self, hash: u64, id: PartId) {
        let (shard, half_hash) = split(hash);
        let shard = &mut self.0[shard];
        if shard.used == shard.room() {
            shard.resize(shard.used + 6);
        }
        shard.place(Entry { half_hash, id });
        shard.used += 1;
    }

    pub fn remove(&mut self, hash: u64, id: PartId) {
        let (shard, half_hash) = split(hash);
        let shard = &mut self.0[shard];
        let Some(at) = shard.find(half_hash, |other| other == id) else {
            return;
        };
        shard.remove(at);
        if shard.used <= shard.room() / 8 {
            shard.resize(shard.used * 2);
        }
    }

    pub fn bytes(&self) -> usize {
        self.0
            .iter()
            .map(|shard| size_of_val(&*shard.entries))
            .sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_equals_a_list_while_it_grows_and_shrinks() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut index, mut listed) = (PartIndex::default(), Vec::new());
        for step in 0..20_000 {
            let is_growing = step / 2500 % 2 == 0;
            if rng.u8(..10) < if is_growing { 7 } else { 1 } || listed.is_empty() {
                // Few hashes in two shards, some at the very end, so that entries collide and wrap around.
                let hash =
                    rng.u64(..2) << 32 | u64::from(u32::MAX - (rng.u32(..512) << rng.u32(20..24)));
                index.insert(hash, PartId(step));
                listed.push((hash, PartId(step)));
            } else {
                let (hash, id) = listed.swap_remove(rng.usize(..listed.len()));
                index.remove(hash, id);
                assert_eq!(index.find(hash, |other| other == id), None);
            }
            if step % 100 == 0 {
                assert!(
                    listed
                        .iter()
                        .all(|&(hash, id)| index.find(hash, |other| other == id) == Some(id))
                );
            }
        }
        listed
            .into_iter()
            .for_each(|(hash, id)| index.remove(hash, id));
        assert!(index.bytes() < 200);
    }
}
