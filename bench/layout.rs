//! One tree for all peers, against one tree for each peer merged on read: `cargo bench --bench layout`.
//!
//! The second layout is made of views with one peer each, so both run the same code. Its walk merges
//! the peers in order but ranks no paths, which flatters it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::net::Ipv4Addr;
use std::time::Instant;

use rib::{Afi, Cursor, Filter, PathKey, PeerId, Prefix, Rib, Scope, Snapshot, ViewId, ViewInfo};

/// The prefixes that a feed delivers before the next has its turn.
const TURN: usize = 2000;

fn seconds(work: impl FnOnce()) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64()
}

/// The rows of one view, one at a time.
struct Rows(Snapshot, Cursor, usize);

impl Rows {
    fn next(&mut self) -> Option<Prefix> {
        while self.2 == self.1.rows().len() && !self.1.is_finished() {
            self.1.step(&self.0).unwrap();
            self.2 = 0;
        }
        self.2 += 1;
        self.1.rows().get(self.2 - 1).map(|row| row.path.prefix)
    }
}

fn walk(snapshots: &[Snapshot]) -> usize {
    let rows = |snapshot: &Snapshot| {
        Rows(snapshot.clone(), Cursor::new(snapshot, &Scope::all(Afi::Ipv4), Filter::default()), 0)
    };
    let mut sources: Vec<Rows> = snapshots.iter().map(rows).collect();
    let mut heads: BinaryHeap<_> = sources.iter_mut().map(Rows::next).zip(0..).map(Reverse).collect();
    let mut count = 0;
    while let Some(mut head) = heads.peek_mut() {
        count += 1;
        match sources[head.0.1].next() {
            Some(prefix) => head.0.0 = Some(prefix),
            None => drop(std::collections::binary_heap::PeekMut::pop(head)),
        }
    }
    count
}

fn measure(feeds: u32, prefixes: usize, shared: bool) {
    let (mut rng, mut rib) = (fastrand::Rng::with_seed(1), Rib::default());
    let networks: Vec<Prefix> =
        (0..prefixes as u128).map(|n| Prefix::new(Afi::Ipv4, (n * 13) << 104, 24).unwrap()).collect();
    let mut feed = |n: u32| {
        let view =
            if shared || n == 0 { ViewId::DEFAULT } else { rib.add_view(ViewInfo::named(&n.to_string())).unwrap() };
        let mut order = networks.clone();
        rng.shuffle(&mut order);
        (view, rib.add_peer(view, Ipv4Addr::from_bits(n).into()).unwrap(), order)
    };
    let feeds: Vec<(ViewId, PeerId, Vec<Prefix>)> = (0..feeds).map(&mut feed).collect();
    let (attrs, paths) = (rib.attrs.intern(&[]).unwrap(), feeds.len() * prefixes);

    let load = seconds(|| {
        for (start, &(view, peer, ref order)) in
            (0..prefixes).step_by(TURN).flat_map(|start| feeds.iter().map(move |feed| (start, feed)))
        {
            order[start..start + TURN]
                .iter()
                .for_each(|&prefix| rib.announce(view, PathKey { prefix, peer, path_id: 0 }, attrs, 0));
        }
    });
    let snapshots: Vec<Snapshot> = rib.views().map(|(view, _)| rib.snapshot(view)).collect();
    let dump = seconds(|| assert_eq!(walk(&snapshots), paths));
    let targets = &feeds[0].2[..20_000];
    let lookup = seconds(|| {
        for (&target, snapshot) in
            targets.iter().flat_map(|target| snapshots.iter().map(move |snapshot| (target, snapshot)))
        {
            Cursor::new(snapshot, &Scope::new(rib::Reach::Longest, target), Filter::default()).step(snapshot).unwrap();
        }
    });
    drop(snapshots);
    let removal = seconds(|| {
        rib.drop_paths(feeds[0].0, feeds[0].1);
        while rib.sweep() {}
    });
    let nanos = |seconds: f64| seconds * 1e9 / paths as f64;
    let (layout, lookup) = (if shared { "one tree" } else { "one per peer" }, lookup * 1e6 / targets.len() as f64);
    println!(
        "| {} × {prefixes} | {layout} | {:.0} | {:.0} | {lookup:.1} | {:.0} |",
        feeds.len(),
        nanos(load),
        nanos(dump),
        removal * 1e3
    );
}

fn main() {
    println!(
        "| Feeds × prefixes | Layout | Insert, ns | Walk, ns | Lookup, µs | Remove a peer, ms |\n|---|---|---|---|---|---|"
    );
    for (feeds, prefixes) in [(1, 1_000_000), (4, 1_000_000), (50, 200_000)] {
        measure(feeds, prefixes, true);
        if feeds > 1 {
            measure(feeds, prefixes, false);
        }
    }
}
