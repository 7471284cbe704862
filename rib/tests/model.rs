//! Holds the table against a sorted map, under random changes.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr};

use rib::{Afi, Cursor, Filter, PathKey, PeerId, Prefix, Reach, Rib, Row, Scope, Snapshot, ViewId};

const VIEW: ViewId = ViewId::DEFAULT;

/// Each path's attribute bytes, time and staleness.
type Model = BTreeMap<PathKey, (Vec<u8>, u32, bool)>;

struct World {
    rng: fastrand::Rng,
    rib: Rib,
    model: Model,
    peers: Vec<PeerId>,
    /// How many address bits vary: few make deep nesting and many paths a prefix, many make a tall tree.
    spread: u32,
    clock: u32,
}

impl World {
    fn new(seed: u64, peers: u32, spread: u32) -> World {
        let mut rib = Rib::default();
        let peers = (0..peers).map(|n| rib.add_peer(VIEW, IpAddr::V4(Ipv4Addr::from_bits(n))).unwrap()).collect();
        World { rng: fastrand::Rng::with_seed(seed), rib, model: Model::new(), peers, spread, clock: 0 }
    }

    fn prefix(&mut self) -> Prefix {
        let afi = Afi::ALL[usize::from(self.rng.u8(..4) == 0)];
        let length = if self.rng.u8(..20) == 0 { afi.bits() } else { self.rng.u8(..=self.spread as u8 + 2) };
        Prefix::new(afi, self.rng.u128(..) << (128 - self.spread), length).unwrap()
    }

    fn key(&mut self) -> PathKey {
        let path_id = [0, 0, 0, 1, u32::MAX][self.rng.usize(..5)];
        PathKey { prefix: self.prefix(), peer: self.peer(), path_id }
    }

    fn peer(&mut self) -> PeerId {
        self.peers[self.rng.usize(..self.peers.len())]
    }

    fn announce(&mut self, key: PathKey) {
        // An unknown attribute, of a size that now and then needs a page of its own.
        let size = if self.rng.u16(..500) == 0 { 9000 } else { self.rng.u16(1..40) * 5 };
        let mut wire = [[0xd0, 200], size.to_be_bytes()].concat();
        wire.resize(4 + usize::from(size), self.rng.u8(..30));
        self.clock += 1;
        let attrs = self.rib.attrs.intern(&wire).unwrap();
        self.rib.announce(VIEW, key, attrs, self.clock);
        self.rib.attrs.release(attrs);
        let updated = self.model.get(&key).filter(|(old, ..)| *old == wire).map_or(self.clock, |old| old.1);
        self.model.insert(key, (wire, updated, false));
    }

    /// One random change. `growth` is the percentage of announcements.
    fn change(&mut self, growth: u32) {
        let key = self.key();
        if self.rng.u32(..100) < growth {
            return self.announce(key);
        }
        let present = self.model.range(key..).next().map(|(key, _)| *key);
        let key = present.filter(|_| self.rng.u8(..10) > 0).unwrap_or(key);
        self.rib.withdraw(VIEW, key);
        self.model.remove(&key);
    }

    /// Drops a peer's paths, or only those that it does not announce again, while the sweep is under way.
    fn restart_peer(&mut self) {
        let peer = self.peer();
        let own: Vec<PathKey> = self.model.keys().filter(|key| key.peer == peer).copied().collect();
        if self.rng.bool() {
            self.rib.drop_paths(VIEW, peer);
            self.model.retain(|key, _| key.peer != peer);
            assert_eq!(self.rib.view(VIEW).peer(peer).paths(Afi::Ipv4), 0);
            self.rib.sweep();
            own.iter().step_by(3).for_each(|&key| self.announce(key));
        } else {
            Afi::ALL.into_iter().for_each(|afi| self.rib.mark_stale(VIEW, peer, afi));
            own.iter().for_each(|key| self.model.get_mut(key).unwrap().2 = true);
            own.iter().step_by(2).for_each(|&key| self.announce(key));
            self.rib.drop_stale(VIEW, peer, Afi::Ipv4);
            self.model.retain(|key, (.., stale)| !(key.peer == peer && *stale && key.prefix.afi() == Afi::Ipv4));
        }
        while self.rib.sweep() {}
    }

    fn check_lookups(&mut self) {
        let snapshot = self.rib.snapshot(VIEW);
        let prefixes: BTreeSet<Prefix> = self.model.keys().map(|key| key.prefix).collect();
        for _ in 0..30 {
            let target = self.prefix();
            let found = |scope| walk(&snapshot, scope).iter().map(|row| row.path.key()).collect::<BTreeSet<_>>();
            let keys =
                |wanted: &dyn Fn(Prefix) -> bool| self.model.keys().filter(|key| wanted(key.prefix)).copied().collect();
            let longest =
                prefixes.iter().copied().filter(|prefix| prefix.contains(target)).max_by_key(|prefix| prefix.length());
            assert_eq!(found(Scope::new(Reach::Exact, target)), keys(&|prefix| prefix == target));
            assert_eq!(found(Scope::new(Reach::Longest, target)), keys(&|prefix| Some(prefix) == longest));
            assert_eq!(found(Scope::new(Reach::Longer, target)), keys(&|prefix| target.contains(prefix)));
        }
    }
}

fn walk(snapshot: &Snapshot, scope: Scope) -> Vec<Row> {
    let (mut cursor, mut rows) = (Cursor::new(snapshot, &scope, Filter::default()), Vec::new());
    while !cursor.is_finished() {
        cursor.step(snapshot).unwrap();
        rows.extend_from_slice(cursor.rows());
    }
    rows
}

fn check(snapshot: &Snapshot, model: &Model) {
    let rows = Afi::ALL.map(|afi| walk(snapshot, Scope::all(afi))).concat();
    assert!(rows.is_sorted_by_key(|row| row.path.prefix));
    for siblings in rows.chunk_by(|a, b| a.path.prefix == b.path.prefix) {
        for (at, row) in siblings.iter().enumerate() {
            let expected = (at == 0, at == 0, at + 1 == siblings.len(), siblings.len());
            assert_eq!((row.best.is_some(), row.opens, row.closes, row.path_count as usize), expected);
        }
    }
    let value = |path: rib::Path| {
        (snapshot.attrs(path.attrs).wire().to_vec(), path.updated, snapshot.peer(path.peer).is_stale(&path))
    };
    assert_eq!(rows.len(), model.len());
    assert!(rows.iter().map(|row| (row.path.key(), value(row.path))).collect::<Model>() == *model);
    for afi in Afi::ALL {
        let keys = || model.keys().filter(|key| key.prefix.afi() == afi);
        assert_eq!(snapshot.table(afi).paths(), keys().count() as u64);
        assert_eq!(snapshot.table(afi).prefixes(), keys().map(|key| key.prefix).collect::<BTreeSet<_>>().len() as u64);
        for (id, peer) in snapshot.peers() {
            assert_eq!(peer.paths(afi), keys().filter(|key| key.peer == id).count() as u64);
        }
    }
}

#[test]
fn the_table_and_its_snapshots_equal_the_model() {
    for (seed, (peers, spread, changes)) in
        [(1, 24, 12_000), (3, 14, 9000), (150, 3, 4000), (2, 2, 40), (70, 10, 3000)].into_iter().enumerate()
    {
        let mut world = World::new(seed as u64, peers, spread);
        let empty_bytes = world.rib.view(VIEW).table(Afi::Ipv4).bytes();
        let mut snapshots = Vec::new();
        for growth in [100, 90, 80, 50, 10, 90, 20, 0] {
            (0..changes).for_each(|_| world.change(growth));
            world.restart_peer();
            world.check_lookups();
            let distinct: BTreeSet<_> = world.model.values().map(|(wire, ..)| wire).collect();
            assert_eq!(world.rib.attrs.sets(), distinct.len());
            snapshots.push((world.rib.snapshot(VIEW), world.model.clone()));
        }
        world.peers.iter().for_each(|&peer| world.rib.drop_paths(VIEW, peer));
        while world.rib.sweep() {}
        check(&world.rib.snapshot(VIEW), &Model::new());
        assert_eq!((world.rib.attrs.sets(), world.rib.attrs.page_bytes()), (0, 0));
        assert_eq!(world.rib.view(VIEW).table(Afi::Ipv4).bytes(), empty_bytes);
        snapshots.iter().for_each(|(snapshot, model)| check(snapshot, model));
    }
}

#[test]
fn leaves_are_well_filled_in_any_order_of_arrival() {
    for (shuffled, most_bytes_per_path) in [(false, 26), (true, 31)] {
        let mut world = World::new(7, 1, 24);
        let mut networks: Vec<u128> = (0..50_000).collect();
        if shuffled {
            world.rng.shuffle(&mut networks);
        }
        for network in networks {
            let prefix = Prefix::new(Afi::Ipv4, network << 104, 24).unwrap();
            world.announce(PathKey { prefix, peer: world.peers[0], path_id: 0 });
        }
        check(&world.rib.snapshot(VIEW), &world.model);
        let bytes = world.rib.view(VIEW).table(Afi::Ipv4).bytes();
        assert!(bytes <= 50_000 * most_bytes_per_path, "{bytes} bytes");
    }
}

#[test]
fn a_view_refuses_peers_beyond_its_limit() {
    let mut world = World::new(0, 65_535, 1);
    assert_eq!(world.rib.add_peer(VIEW, "::1".parse().unwrap()), Err(rib::NoRoom::Peers(65_535)));
}

#[test]
fn a_long_search_that_finds_little_equals_a_scan() {
    for (peers, spread) in [(1, 24), (200, 8), (6000, 1)] {
        let mut world = World::new(3, peers, spread);
        for _ in 0..40_000 {
            // Sets of several sizes, one in fifty of which ends in AS 7.
            let (key, hops, origin) = (world.key(), world.rng.u8(1..9), world.rng.u8(..50));
            let mut wire = vec![0x40, 2, 2 + 4 * hops, 2, hops];
            wire.resize(4 + 4 * usize::from(hops), world.rng.u8(..4));
            wire.splice(wire.len() - 3.., [0, 0, 0, origin]);
            let attrs = world.rib.attrs.intern(&wire).unwrap();
            world.rib.announce(VIEW, key, attrs, 0);
            world.rib.attrs.release(attrs);
        }
        let snapshot = world.rib.snapshot(VIEW);
        let half = Scope { after: "1.0.0.0/8".parse().ok(), ..Scope::new(Reach::Longer, "0.0.0.0/1".parse().unwrap()) };
        for scope in [Scope::all(Afi::Ipv4), Scope::all(Afi::Ipv6), half] {
            let matching = walk(&snapshot, scope.clone())
                .into_iter()
                .filter(|row| snapshot.attrs(row.path.attrs).as_path().origin() == Some(7));
            let expected: Vec<_> = matching.map(|row| (row.path, row.best, row.path_count)).collect();
            for filter in [
                Filter { origins: vec![7], ..Filter::default() },
                Filter { as_paths: vec![rib::Pattern::new("_7$").unwrap()], ..Filter::default() },
            ] {
                let [mut listing, mut counting] = [(); 2].map(|()| Cursor::new(&snapshot, &scope, filter.clone()));
                let (mut found, mut counted) = (Vec::new(), 0);
                while !listing.is_finished() {
                    listing.step(&snapshot).unwrap();
                    found.extend(listing.rows().iter().map(|row| (row.path, row.best, row.path_count)));
                }
                while !counting.is_finished() {
                    counted += counting.count(&snapshot).unwrap()[1];
                }
                assert!(
                    found == expected && counted == expected.len() as u64 && (counted > 0 || peers == 6000),
                    "{peers} {scope:?}"
                );
            }
        }
    }
}
