//! A table and its model, which are changed together.

use std::collections::BTreeMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rib::*;

pub const VIEW: ViewId = ViewId::DEFAULT;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Value {
    pub wire: Arc<[u8]>,
    pub label: Label,
    pub updated: u32,
    pub is_stale: bool,
}

impl Value {
    pub fn of(snapshot: &Snapshot, path: &Path) -> Value {
        Value {
            wire: snapshot.attrs(path.attrs).to_wire().into(),
            label: path.label,
            updated: path.updated,
            is_stale: path.is_stale,
        }
    }
}

pub type Model = BTreeMap<PathKey, Value>;

/// A spill in memory, which counts what it holds.
#[derive(Default)]
pub struct TestSpill {
    pub held: Arc<AtomicUsize>,
    pub reads: Arc<AtomicUsize>,
    pub most: Option<usize>,
}

struct Block(Vec<u8>, Arc<AtomicUsize>, Arc<AtomicUsize>);

impl Spill for TestSpill {
    fn put(&self, bytes: &[u8]) -> io::Result<Box<dyn Spilled>> {
        if self
            .most
            .is_some_and(|most| self.held.load(Relaxed) + bytes.len() > most)
        {
            return Err(io::ErrorKind::StorageFull.into());
        }
        self.held.fetch_add(bytes.len(), Relaxed);
        Ok(Box::new(Block(
            bytes.into(),
            self.held.clone(),
            self.reads.clone(),
        )))
    }
}

impl Spilled for Block {
    fn read(&self, bytes: &mut Vec<u8>) -> io::Result<()> {
        self.2.fetch_add(1, Relaxed);
        bytes.clone_from(&self.0);
        Ok(())
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        self.1.fetch_sub(self.0.len(), Relaxed);
    }
}

pub struct World {
    pub rng: fastrand::Rng,
    pub rib: Rib,
    pub model: Model,
    pub peers: Vec<PeerId>,
    pub spill: TestSpill,
    pub batch: Batch,
    /// Those that it changes. The first gets three changes in four.
    pub families: [Family; 2],
    /// How many address bits vary: few make deep nesting and many paths a prefix, many make many tiles.
    spread: u32,
    clock: u32,
}

/// Peers, address bits, and changes in a round.
const SHAPES: [(u32, u32, usize); 6] = [
    (1, 24, 9000),
    (4, 12, 9000),
    (150, 3, 4000),
    (2, 2, 40),
    (70, 9, 3000),
    (3000, 1, 3000),
];

/// Each shape in unicast, and the smaller ones in the other families too.
pub fn worlds() -> impl Iterator<Item = (World, usize)> {
    use Family::*;
    let others = [
        (1, [Evpn, Ipv6Vpn]),
        (2, [Ipv4Vpn, Evpn]),
        (3, [Ipv6Labeled, Ipv4]),
        (4, [Ipv4Labeled, Ipv4Vpn]),
    ];
    let all = (0..SHAPES.len())
        .map(|shape| (shape, Family::UNICAST))
        .chain(others);
    all.map(|(shape, families)| {
        let (peers, spread, changes) = SHAPES[shape];
        (
            World {
                families,
                ..World::new(shape as u64, peers, spread)
            },
            changes,
        )
    })
}

impl World {
    pub fn new(seed: u64, peers: u32, spread: u32) -> World {
        let rib = Rib::default();
        let add = |n| {
            rib.add_peer(VIEW, IpAddr::V4(Ipv4Addr::from_bits(n)), Admission::New)
                .unwrap()
        };
        let (peers, rng) = (
            (1..=peers).map(add).collect(),
            fastrand::Rng::with_seed(seed),
        );
        World {
            rng,
            rib,
            model: Model::new(),
            peers,
            spill: TestSpill::default(),
            batch: Batch::default(),
            families: Family::UNICAST,
            spread,
            clock: 0,
        }
    }

    /// So small that readers soon live on the spill.
    pub fn with_small_budgets(self) -> World {
        self.rib.set_limits(Limits {
            history_bytes: 60_000,
            reader_bytes: 100_000,
            ..Limits::default()
        });
        self
    }

    pub fn send(&mut self) {
        Outlet::new(&self.rib, &mut self.batch, 0).send();
    }

    /// Does a little of the upkeep, or none.
    pub fn stir(&mut self) {
        self.send();
        for _ in 0..self.rng.usize(..4) {
            self.rib.sweep();
            self.rib.spill(&self.spill).unwrap();
        }
    }

    pub fn settle(&mut self) {
        self.send();
        while self.rib.sweep() | self.rib.spill(&self.spill).unwrap() {}
    }

    pub fn ip(&mut self, afi: Afi) -> Prefix {
        let length = if self.rng.u8(..20) == 0 {
            afi.bits()
        } else {
            self.rng.u8(..=self.spread as u8 + 2)
        };
        Prefix::new(afi, self.rng.u128(..) << (128 - self.spread), length).unwrap()
    }

    pub fn distinguisher(&mut self) -> Distinguisher {
        Distinguisher([0, 1, 2, 65_000 << 32, 1 << 48 | 7, u64::MAX][self.rng.usize(..6)])
    }

    pub fn mac(&mut self) -> Mac {
        Mac([
            2,
            0,
            0,
            0,
            self.rng.u8(..2),
            self.rng.u8(..self.spread as u8 * 4),
        ])
    }

    fn evpn_route(&mut self) -> EvpnRoute {
        let (afi, tag) = (
            Afi::ALL[self.rng.usize(..2)],
            [0, 0, 0, u32::MAX][self.rng.usize(..4)],
        );
        let (prefix, esi) = (self.ip(afi), Esi([self.rng.u8(..2) * 255; 10]));
        match self.rng.u8(..10) {
            0 => EvpnRoute::AutoDiscovery { esi, tag },
            1 => EvpnRoute::Multicast {
                tag,
                router: prefix.address(),
            },
            2 => EvpnRoute::Segment {
                esi,
                router: prefix.address(),
            },
            3..=5 => EvpnRoute::IpPrefix { tag, prefix },
            _ => EvpnRoute::MacIp {
                tag,
                mac: self.mac(),
                ip: self.rng.bool().then(|| prefix.address()),
            },
        }
    }

    pub fn prefix(&mut self) -> Destination {
        let family = self.families[usize::from(self.rng.u8(..4) == 0)];
        let distinguisher = if family.has_distinguishers() {
            self.distinguisher()
        } else {
            Distinguisher::NONE
        };
        match family.afi() {
            Some(afi) => Destination::new(family, distinguisher, self.ip(afi)),
            None => Destination::of_evpn(distinguisher, self.evpn_route()),
        }
    }

    /// Mostly the one that the other peers have for the prefix.
    fn label(&mut self, prefix: Destination) -> Label {
        if prefix.family().is_unicast() {
            return Label::NONE;
        }
        Label::from_bytes([
            0,
            prefix.ip().length(),
            if self.rng.u8(..4) == 0 {
                self.rng.u8(..3)
            } else {
                0
            },
        ])
    }

    pub fn key(&mut self) -> PathKey {
        let path_id = [0, 0, 0, 0, 0, 0, 1, u32::MAX][self.rng.usize(..8)];
        PathKey {
            prefix: self.prefix(),
            peer: self.peer(),
            path_id,
        }
    }

    fn peer(&mut self) -> PeerId {
        self.peers[self.rng.usize(..self.peers.len())]
    }

    pub fn announce_with(&mut self, key: PathKey, wire: &[u8]) {
        let (set, label) = (self.batch.add_set(wire).unwrap(), self.label(key.prefix));
        self.batch
            .announce_labeled(VIEW, key, (set, label), self.clock);
        let same = self
            .model
            .get(&key)
            .filter(|old| *old.wire == *wire && old.label == label);
        let updated = same.map_or(self.clock, |old| old.updated);
        self.model.insert(
            key,
            Value {
                wire: wire.into(),
                label,
                updated,
                is_stale: false,
            },
        );
    }

    pub fn announce(&mut self, key: PathKey) {
        // Half have one of two sets and share their time, so that stretches form, split and merge.
        if self.rng.bool() {
            let wire = [0xc0, 200, 1, self.rng.u8(..2)];
            return self.announce_with(key, &wire);
        }
        // An unknown attribute, of a size that now and then needs a page, and a block, of its own.
        let size = if self.rng.u16(..500) == 0 {
            20_000
        } else {
            self.rng.u16(1..40) * 5
        };
        let mut wire = [[0xd0, 200], size.to_be_bytes()].concat();
        wire.resize(4 + usize::from(size), self.rng.u8(..30));
        self.announce_with(key, &wire);
    }

    /// Random changes. `growth` is the percentage of announcements.
    pub fn change(&mut self, count: usize, growth: u32) {
        self.clock += 1;
        for _ in 0..count {
            let key = self.key();
            if self.rng.u32(..100) < growth {
                self.announce(key);
            } else {
                let present = self.model.range(key..).next().map(|(key, _)| *key);
                let key = present.filter(|_| self.rng.u8(..10) > 0).unwrap_or(key);
                self.batch.withdraw(VIEW, key);
                self.model.remove(&key);
            }
            if self.rng.u16(..200) == 0 {
                self.stir();
            }
        }
        self.send();
    }

    pub fn strike(&mut self, peer: PeerId, family: Family, fate: Fate) {
        self.batch.strike(VIEW, peer, family, fate);
        self.model.retain(|key, value| match fate {
            _ if key.peer != peer || key.prefix.family() != family => true,
            Fate::DropAll => false,
            Fate::DropStale => !value.is_stale,
            Fate::MarkStale | Fate::ReviveStale => {
                value.is_stale = fate == Fate::MarkStale;
                true
            }
        });
        self.send();
    }

    /// A peer leaves or restarts, and sends some of its paths again.
    pub fn flap(&mut self) {
        let (peer, family) = (self.peer(), self.prefix().family());
        let own: Vec<_> = self
            .model
            .iter()
            .filter(|(key, _)| key.peer == peer)
            .map(|(key, value)| (*key, value.wire.clone()))
            .collect();
        let (first, last) = (self.rng.usize(..3), self.rng.usize(..4));
        self.strike(
            peer,
            family,
            [Fate::DropAll, Fate::MarkStale, Fate::MarkStale][first],
        );
        self.stir();
        self.clock += 1;
        for (key, wire) in own {
            match self.rng.u8(..4) {
                0 => {}
                1 => self.announce(key),
                _ => self.announce_with(key, &wire),
            }
        }
        if let Some(&fate) = [Fate::DropStale, Fate::DropStale, Fate::ReviveStale].get(last) {
            self.strike(peer, family, fate);
        }
        self.send();
    }

    /// Some changes, or a flap.
    pub fn churn(&mut self, most: usize) {
        if self.rng.u8(..6) == 0 {
            self.flap();
        } else {
            let count = self.rng.usize(..=most);
            self.change(count, 60);
        }
    }
}

/// Every row, with what the model knows of it.
pub fn walk(snapshot: &Snapshot, scope: Scope, filter: Filter) -> Vec<(Row, Value)> {
    let mut snapshot = snapshot.clone();
    let (mut cursor, mut rows) = (Cursor::new(&snapshot, scope, filter), Vec::new());
    while !cursor.is_finished() {
        cursor.step(&mut snapshot).unwrap();
        rows.extend(
            cursor
                .rows()
                .iter()
                .map(|row| (*row, Value::of(&snapshot, &row.path))),
        );
    }
    rows
}

/// A row without the handle of its set, which differs between two readings.
pub fn summary((row, value): &(Row, Value)) -> impl PartialEq + std::fmt::Debug + use<> {
    let standing = (
        row.best,
        row.best_of_neighbor,
        row.path_count,
        row.opens,
        row.closes,
    );
    (row.path.key(), value.clone(), row.prefix_version, standing)
}
