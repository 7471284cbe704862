//! The paths of one family in one view, with their counters and version.

use std::ops::ControlFlow;

use crate::entry::{Address, Entry, Path, PathKey};
use crate::peer::Holding;
use crate::tree::{Place, Tree};
use crate::{Afi, AttrId, Prefix, Validity};

#[derive(Clone)]
enum AnyTree {
    Ipv4(Tree<u32>),
    Ipv6(Tree<[u8; 16]>),
}

/// Runs one piece of code, compiled for each family, on the tree.
macro_rules! with_tree {
    ($any:expr, $tree:ident => $code:expr) => {
        match $any {
            AnyTree::Ipv4($tree) => $code,
            AnyTree::Ipv6($tree) => $code,
        }
    };
}

/// What storing a path did.
pub(crate) enum Stored {
    Added,
    Replaced(Path),
    Unchanged,
}

/// The paths of one family.
#[derive(Clone)]
pub struct Table {
    tree: AnyTree,
    version: u64,
    paths: u64,
    by_validity: [u64; 4],
    prefixes: u64,
    /// The shortest prefix that it has ever had, the default route aside.
    shortest: u8,
}

impl Table {
    pub(crate) fn new(afi: Afi) -> Table {
        let tree = match afi {
            Afi::Ipv4 => AnyTree::Ipv4(Tree::default()),
            Afi::Ipv6 => AnyTree::Ipv6(Tree::default()),
        };
        Table { tree, version: 0, paths: 0, by_validity: [0; 4], prefixes: 0, shortest: u8::MAX }
    }

    /// The version of its last change. All tables draw their versions from one counter.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// How many paths it holds.
    pub fn paths(&self) -> u64 {
        self.paths
    }

    /// How many of its paths are in this state.
    pub fn paths_that_are(&self, validity: Validity) -> u64 {
        self.by_validity[validity as usize]
    }

    /// How many prefixes have a path.
    pub fn prefixes(&self) -> u64 {
        self.prefixes
    }

    /// The size of its tree.
    pub fn bytes(&self) -> usize {
        with_tree!(&self.tree, tree => tree.bytes)
    }

    /// Stores `path`, whose version is a new one. One with the same attributes is left as it is if it is
    /// fresh, and keeps its time if it is stale.
    #[inline]
    pub(crate) fn store(&mut self, path: &Path, holding: &Holding) -> Stored {
        let has_siblings = with_tree!(&mut self.tree, tree => match tree.insert(Entry::pack(path)) {
                    Place::Added { has_siblings } => has_siblings,
                    Place::Occupied(entry) => {
                        let old = entry.unpack(self.version);
                        if old.attrs == path.attrs && old.version > holding.stale_through {
                            return Stored::Unchanged;
                        }
                        let updated = if old.attrs == path.attrs && old.version > holding.doomed_through { old.updated } else { path.updated };
                        *entry = Entry::pack(&Path { updated, ..*path });
                        self.version = path.version;
                        self.by_validity[old.validity as usize] -= 1;
        self.by_validity[path.validity as usize] += 1;
        return Stored::Replaced(old);
                    }
                });
        self.version = path.version;
        self.paths += 1;
        if path.prefix.length() > 0 {
            self.shortest = self.shortest.min(path.prefix.length());
        }
        self.by_validity[path.validity as usize] += 1;
        self.prefixes += u64::from(!has_siblings.unwrap_or_else(|| self.has_paths(path.prefix, 2)));
        Stored::Added
    }

    /// Changes the validity of a path that is there. The path keeps its version, by which it is stale or not.
    pub(crate) fn set_validity(&mut self, old: &Path, validity: Validity) {
        fn replace<A: Address>(tree: &mut Tree<A>, path: &Path) {
            tree.get_mut(path.key().packed::<A>()).into_iter().for_each(|entry| *entry = Entry::pack(path));
        }
        with_tree!(&mut self.tree, tree => replace(tree, &Path { validity, ..*old }));
        self.by_validity[old.validity as usize] -= 1;
        self.by_validity[validity as usize] += 1;
    }

    pub(crate) fn contains(&self, key: PathKey) -> bool {
        let mut found = false;
        let _ = self.visit(key, u64::MAX, |path| {
            found = path.key() == key;
            ControlFlow::Break(())
        });
        found
    }

    /// Gives it a new version, for a change that is not to one path.
    pub(crate) fn touch(&mut self, version: u64) {
        self.version = version;
    }

    pub(crate) fn remove(&mut self, key: PathKey, version: u64) -> Option<Path> {
        fn remove<A: Address>(tree: &mut Tree<A>, key: PathKey, now: u64) -> Option<Path> {
            tree.remove(key.packed::<A>()).map(|entry| entry.unpack(now))
        }
        let removed = with_tree!(&mut self.tree, tree => remove(tree, key, self.version))?;
        self.version = version;
        self.paths -= 1;
        self.by_validity[removed.validity as usize] -= 1;
        self.prefixes -= u64::from(!self.has_paths(key.prefix, 1));
        Some(removed)
    }

    /// Brings the places of up to [`WARM_BATCH`](crate::WARM_BATCH) keys into the cache.
    #[inline]
    pub(crate) fn warm(&self, keys: impl Iterator<Item = PathKey>) {
        fn warm<A: Address>(tree: &Tree<A>, keys: impl Iterator<Item = PathKey>) {
            tree.warm(keys.filter(|key| key.prefix.afi() == A::AFI).map(PathKey::packed::<A>));
        }
        with_tree!(&self.tree, tree => warm(tree, keys));
    }

    /// Appends the paths of one prefix.
    pub(crate) fn paths_of(&self, prefix: Prefix, paths: &mut Vec<Path>) {
        let _ = self.visit_through(PathKey::first(prefix), prefix, |path| {
            paths.push(path);
            ControlFlow::Continue(())
        });
    }

    /// Passes on each prefix from `from` through `last` that has a path with a wanted set, until `each` says `false`
    /// or a few thousand paths are visited. Returns the next prefix if it stopped short.
    pub(crate) fn find_prefixes(
        &self,
        from: PathKey,
        last: Prefix,
        is_wanted: impl Fn(AttrId) -> bool,
        mut each: impl FnMut(Prefix) -> bool,
    ) -> Option<Prefix> {
        const MOST_VISITED: usize = 4096;
        let (mut visited, mut found, mut has_enough, mut next) = (0, None, false, None);
        let _ = with_tree!(&self.tree, tree => tree.visit(tree.key(from), u64::MAX, |entries| {
            for entry in entries {
                visited += 1;
                let must_stop = has_enough || visited > MOST_VISITED;
                if !must_stop && !is_wanted(entry.attrs()) {
                    continue;
                }
                let prefix = entry.prefix();
                if found == Some(prefix) {
                    continue;
                }
                // Its earlier paths were not wanted, so the next step may see them again. Only the first prefix must be finished.
                if prefix > last || must_stop && prefix > from.prefix {
                    next = Some(prefix).filter(|&prefix| prefix <= last);
                    return ControlFlow::Break(());
                }
                if is_wanted(entry.attrs()) {
                    (found, has_enough) = (Some(prefix), !each(prefix));
                }
            }
            ControlFlow::Continue(())
        }));
        next
    }

    /// Whether the prefix has `count` paths or more.
    pub(crate) fn has_paths(&self, prefix: Prefix, count: usize) -> bool {
        let mut found = 0;
        let _ = self.visit(PathKey::first(prefix), u64::MAX, |path| {
            found += usize::from(path.prefix == prefix);
            if path.prefix == prefix && found < count { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        found == count
    }

    /// Passes each path from `from` on to `each`, in order. Paths of peers outside the mask may be skipped.
    #[inline]
    pub(crate) fn visit(
        &self,
        from: PathKey,
        peers: u64,
        each: impl FnMut(Path) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        #[inline]
        fn visit<A: Address>(
            tree: &Tree<A>,
            (from, peers, now): (PathKey, u64, u64),
            mut each: impl FnMut(Path) -> ControlFlow<()>,
        ) -> ControlFlow<()> {
            tree.visit(from.packed::<A>(), peers, |entries| {
                entries.iter().try_for_each(|entry| each(entry.unpack(now)))
            })
        }
        with_tree!(&self.tree, tree => visit(tree, (from, peers, self.version), each))
    }

    /// Passes each path from `from` through the prefix `last` on to `each`, in order.
    #[inline]
    pub(crate) fn visit_through(
        &self,
        from: PathKey,
        last: Prefix,
        mut each: impl FnMut(Path) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let end = (last.bits(), last.length());
        self.visit(from, u64::MAX, |path| {
            if (path.prefix.bits(), path.prefix.length()) > end { ControlFlow::Break(()) } else { each(path) }
        })
    }

    /// The longest prefix with a path that contains `target`.
    ///
    /// Any such prefix also contains the last prefix up to `target`. So if that one does not match,
    /// the search goes on from what the two have in common.
    pub fn longest_match(&self, mut target: Prefix) -> Option<Prefix> {
        fn last_up_to<A: Address>(tree: &Tree<A>, prefix: Prefix) -> Option<Prefix> {
            tree.last_up_to(PathKey::last(prefix).packed::<A>()).filter(|_| prefix.afi() == A::AFI).map(Entry::prefix)
        }
        loop {
            let candidate = with_tree!(&self.tree, tree => last_up_to(tree, target))?;
            if candidate.contains(target) {
                return Some(candidate);
            }
            target = target.common(candidate);
            if target.length() < self.shortest {
                target = target.shortened(0);
            }
        }
    }
}
