//! A copy-on-write B+tree of paths.
//!
//! Paths lie flat in the leaves, in order of prefix, peer and path id. Cloning the tree clones the
//! pointer to its root. The writer changes a node in place unless a clone shares it, so pages are
//! copied only while a snapshot is held, and each at most once per snapshot.
//!
//! What always holds:
//! - Every key under slot `i` of a branch is at least `slots[i].low` and below `slots[i + 1].low`.
//! - The first slot of a branch has the same `low` as the slot that points to the branch.
//! - No node but the root is empty, and all leaves are at one depth.
//! - A slot's `peers` has the bit of every peer with a path below it, and maybe more.
//!
//! A full node passes entries to a neighbour before it splits. Leaves end up about 95% full when a
//! table arrives in order and 85% when it does not, where plain splitting gives 50% and 70%.

use std::ops::ControlFlow;

use arrayvec::ArrayVec;
use triomphe::Arc;

use crate::entry::{Address, Entry, PathKey};
use crate::page::Page;

/// Makes a leaf fill an allocation of 2 KiB (IPv4) or 3 KiB (IPv6).
const WIDTH: usize = 84;
/// Passing entries to a neighbour with less room than this is not worth the copying.
const USEFUL_ROOM: usize = 6;

/// How many keys one call of [`Snapshot::warm`](crate::Snapshot::warm) takes.
pub const WARM_BATCH: usize = 32;

type Items<T> = ArrayVec<T, WIDTH>;

#[derive(Clone)]
enum Node<A: Address> {
    Leaf(Arc<Page<Items<Entry<A>>>>),
    Branch(Arc<Page<Items<Slot<A>>>>),
}

#[derive(Clone)]
struct Slot<A: Address> {
    low: A::Key,
    /// One bit per peer, modulo 64: removing a small peer skips most of the tree.
    peers: u64,
    node: Node<A>,
}

/// How many of the sorted `items` pass the test.
///
/// Two linear passes beat a binary search, since their loads do not wait for each other.
#[inline(always)]
fn count_before<T>(items: &[T], is_before: impl Fn(&T) -> bool) -> usize {
    const STRIDE: usize = 8;
    if items.last().is_none_or(&is_before) {
        return items.len();
    }
    let start = STRIDE * items.as_chunks::<STRIDE>().0.iter().filter(|chunk| is_before(&chunk[STRIDE - 1])).count();
    start + items[start..].iter().take(STRIDE - 1).filter(|item| is_before(item)).count()
}

#[inline]
fn slot_for<A: Address>(slots: &[Slot<A>], key: A::Key) -> usize {
    count_before(slots, |slot| slot.low <= key).saturating_sub(1)
}

/// Moves items across the boundary until `left` holds `keep`.
fn shift<T>(left: &mut Items<T>, right: &mut Items<T>, keep: usize) {
    if keep > left.len() {
        let moved = keep - left.len();
        left.extend(right.drain(..moved));
    } else {
        let moved = left.len() - keep;
        right.extend(left.drain(keep..));
        right.rotate_right(moved);
    }
}

impl<A: Address> Node<A> {
    fn len(&self) -> usize {
        match self {
            Node::Leaf(entries) => entries.len(),
            Node::Branch(slots) => slots.len(),
        }
    }

    fn bytes(&self) -> usize {
        match self {
            Node::Leaf(_) => size_of::<Items<Entry<A>>>(),
            Node::Branch(_) => size_of::<Items<Slot<A>>>(),
        }
    }

    fn peers(&self) -> u64 {
        match self {
            Node::Leaf(entries) => entries.iter().fold(0, |peers, entry| peers | entry.peer.bit()),
            Node::Branch(slots) => slots.iter().fold(0, |peers, slot| peers | slot.peers),
        }
    }

    /// Reads a little of every other cache line. The processor fetches them in pairs.
    #[inline]
    fn touch(&self) -> u64 {
        match self {
            Node::Leaf(entries) => {
                entries.iter().step_by(128 / size_of::<Entry<A>>()).fold(0, |sum, entry| sum ^ u64::from(entry.peer.0))
            }
            Node::Branch(slots) => slots.iter().skip(7).step_by(8).fold(0, |sum, slot| sum ^ slot.peers),
        }
    }

    fn lowest(&self) -> Option<A::Key> {
        match self {
            Node::Leaf(entries) => entries.first().map(Entry::key),
            Node::Branch(slots) => slots.first().map(|slot| slot.low),
        }
    }

    fn visit(
        &self,
        from: A::Key,
        peers: u64,
        leaf: &mut impl FnMut(&[Entry<A>]) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        match self {
            Node::Leaf(entries) if entries.first().is_some_and(|first| first.key() >= from) => leaf(entries),
            Node::Leaf(entries) => leaf(&entries[count_before(entries, |entry| entry.key() < from)..]),
            Node::Branch(slots) => slots[slot_for(slots, from)..]
                .iter()
                .filter(|slot| slot.peers & peers != 0)
                .try_for_each(|slot| slot.node.visit(from, peers, leaf)),
        }
    }

    fn last_up_to(&self, key: A::Key) -> Option<&Entry<A>> {
        match self {
            Node::Leaf(entries) => entries[..count_before(entries, |entry| entry.key() <= key)].last(),
            Node::Branch(slots) => {
                slots[..=slot_for(slots, key)].iter().rev().find_map(|slot| slot.node.last_up_to(key))
            }
        }
    }

    fn remove(&mut self, key: A::Key, bytes: &mut usize) -> Option<Entry<A>> {
        match self {
            Node::Leaf(entries) => {
                let at = count_before(entries, |entry| entry.key() < key);
                (entries.get(at)?.key() == key).then(|| Arc::make_mut(entries).remove(at))
            }
            Node::Branch(slots) => {
                let slots = Arc::make_mut(slots);
                let at = slot_for(slots, key);
                let removed = slots[at].node.remove(key, bytes)?;
                if slots[at].node.len() < WIDTH / 3 && slots.len() > 1 {
                    let left = at.min(slots.len() - 2);
                    refill(slots, left, bytes);
                }
                Some(removed)
            }
        }
    }
}

/// Shares the items of the children at `left` and `left + 1` so that the first holds `keep`.
fn rebalance<A: Address>(slots: &mut [Slot<A>], left: usize, keep: usize) {
    let [left, right, ..] = &mut slots[left..] else { return };
    match (&mut left.node, &mut right.node) {
        (Node::Leaf(left), Node::Leaf(right)) => shift(&mut **Arc::make_mut(left), &mut **Arc::make_mut(right), keep),
        (Node::Branch(left), Node::Branch(right)) => {
            shift(&mut **Arc::make_mut(left), &mut **Arc::make_mut(right), keep)
        }
        _ => unreachable!("all leaves are at one depth"),
    }
    right.low = right.node.lowest().unwrap_or(right.low);
    (left.peers, right.peers) = (left.node.peers(), right.node.peers());
}

/// Frees a place in the full child at `at`. The branch itself is not full.
#[inline(never)]
fn make_room<A: Address>(slots: &mut Items<Slot<A>>, at: usize, bytes: &mut usize) {
    let has_room = |at: usize| slots.get(at).is_some_and(|slot| slot.node.len() + USEFUL_ROOM <= WIDTH);
    let left = if has_room(at.wrapping_sub(1)) {
        at - 1
    } else {
        if !has_room(at + 1) {
            let node = match slots[at].node {
                Node::Leaf(_) => Node::Leaf(Arc::default()),
                Node::Branch(_) => Node::Branch(Arc::default()),
            };
            *bytes += node.bytes();
            slots.insert(at + 1, Slot { low: slots[at].low, peers: 0, node });
        }
        at
    };
    let together = slots[left].node.len() + slots[left + 1].node.len();
    // A table that arrives in order never comes back to the left node, so that one is filled up.
    let growing_at_end = left < at && at + 1 == slots.len();
    rebalance(slots, left, if growing_at_end { WIDTH - 2 } else { together / 2 });
}

/// Merges the children at `left` and `left + 1`, or evens them out if they hold too much.
fn refill<A: Address>(slots: &mut Items<Slot<A>>, left: usize, bytes: &mut usize) {
    let together = slots[left].node.len() + slots[left + 1].node.len();
    if together < WIDTH {
        rebalance(slots, left, together);
        *bytes -= slots.remove(left + 1).node.bytes();
    } else {
        rebalance(slots, left, together / 2);
    }
}

/// What [`Tree::insert`] found.
pub(crate) enum Place<'a, A> {
    /// The key was there, and its entry is left for the caller to change.
    Occupied(&'a mut Entry<A>),
    /// The entry was added. Says whether its prefix has other paths, unless only another leaf can tell.
    Added { has_siblings: Option<bool> },
}

/// The paths of one family.
#[derive(Clone)]
pub(crate) struct Tree<A: Address> {
    root: Node<A>,
    /// The size of all nodes.
    pub bytes: usize,
}

impl<A: Address> Default for Tree<A> {
    fn default() -> Self {
        let root = Node::Leaf(Arc::default());
        Tree { bytes: root.bytes(), root }
    }
}

impl<A: Address> Tree<A> {
    /// Adds the entry unless its key is there.
    #[inline]
    pub fn insert(&mut self, entry: Entry<A>) -> Place<'_, A> {
        if self.root.len() == WIDTH {
            self.grow();
        }
        let (key, prefix) = (entry.key(), entry.prefix());
        let (mut low, mut high) = (A::Key::default(), None);
        let mut node = &mut self.root;
        let entries = loop {
            let slots = match node {
                Node::Leaf(entries) => break Arc::make_mut(entries),
                Node::Branch(slots) => Arc::make_mut(slots),
            };
            let mut at = slot_for(slots, key);
            if slots[at].node.len() == WIDTH {
                make_room(slots, at, &mut self.bytes);
                at = slot_for(slots, key);
            }
            high = slots.get(at + 1).map(|next| next.low).or(high);
            let slot = &mut slots[at];
            low = slot.low;
            slot.peers |= entry.peer.bit();
            node = &mut slot.node;
        };
        let at = count_before(entries, |other| other.key() < key);
        if entries.get(at).is_some_and(|other| other.key() == key) {
            return Place::Occupied(&mut entries[at]);
        }
        let (before, after) = (entries[..at].last(), entries.get(at));
        let has_siblings = if before.into_iter().chain(after).any(|other| other.prefix() == prefix) {
            Some(true)
        } else {
            let may_continue_left = before.is_none() && low > PathKey::first(prefix).packed::<A>();
            let may_continue_right =
                after.is_none() && high.is_some_and(|high| high <= PathKey::last(prefix).packed::<A>());
            (!may_continue_left && !may_continue_right).then_some(false)
        };
        entries.insert(at, entry);
        Place::Added { has_siblings }
    }

    /// Puts a branch above the full root, which the next descent then splits.
    #[cold]
    fn grow(&mut self) {
        let slot = Slot { low: A::Key::default(), peers: self.root.peers(), node: self.root.clone() };
        self.root = Node::Branch(Arc::new(Page::new([slot].into_iter().collect())));
        self.bytes += self.root.bytes();
    }

    /// The entry of a key, to change.
    pub fn get_mut(&mut self, key: A::Key) -> Option<&mut Entry<A>> {
        let mut node = &mut self.root;
        loop {
            match node {
                Node::Leaf(entries) => {
                    let at = count_before(entries, |entry| entry.key() < key);
                    return Arc::make_mut(entries).get_mut(at).filter(|entry| entry.key() == key);
                }
                Node::Branch(slots) => {
                    let at = slot_for(slots, key);
                    node = &mut Arc::make_mut(slots)[at].node;
                }
            }
        }
    }

    pub fn remove(&mut self, key: A::Key) -> Option<Entry<A>> {
        let removed = self.root.remove(key, &mut self.bytes)?;
        while let Node::Branch(slots) = &self.root
            && let [only] = slots.as_slice()
        {
            self.bytes -= self.root.bytes();
            self.root = only.node.clone();
        }
        Some(removed)
    }

    /// Passes the entries from `from` on to `leaf`, in order. Leaves without any of `peers` may be skipped.
    #[inline]
    pub fn visit(
        &self,
        from: A::Key,
        peers: u64,
        mut leaf: impl FnMut(&[Entry<A>]) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        self.root.visit(from, peers, &mut leaf)
    }

    /// Reads what a search for each key will read, one level at a time, so that the cache misses overlap.
    #[inline]
    pub fn warm(&self, keys: impl Iterator<Item = A::Key>) {
        let mut places: ArrayVec<_, WARM_BATCH> = keys.take(WARM_BATCH).map(|key| (key, &self.root)).collect();
        while let Some((_, Node::Branch(_))) = places.first() {
            for (key, node) in &mut places {
                if let Node::Branch(slots) = node {
                    *node = &slots[slot_for(slots, *key)].node;
                }
            }
            std::hint::black_box(places.iter().fold(0, |sum, (_, node)| sum ^ node.len()));
            std::hint::black_box(places.iter().fold(0, |sum, (_, node)| sum ^ node.touch()));
        }
    }

    pub fn key(&self, key: PathKey) -> A::Key {
        key.packed::<A>()
    }

    /// The last entry at or before `key`.
    pub fn last_up_to(&self, key: A::Key) -> Option<&Entry<A>> {
        self.root.last_up_to(key)
    }
}
