//! The table, and snapshots that are read long after they were taken.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;

use rib::*;

use crate::world::*;

pub fn check(snapshot: &Snapshot, model: &Model) {
    let rows = Family::ALL
        .map(|family| walk(snapshot, Scope::all(family), Filter::default()))
        .concat();
    assert!(rows.is_sorted_by_key(|(row, _)| row.path.prefix));
    for siblings in rows.chunk_by(|a, b| a.0.path.prefix == b.0.path.prefix) {
        for (at, (row, _)) in siblings.iter().enumerate() {
            let expected = (at == 0, at == 0, at + 1 == siblings.len(), siblings.len());
            assert_eq!(
                (
                    row.best.is_some(),
                    row.opens,
                    row.closes,
                    row.path_count as usize
                ),
                expected
            );
        }
    }
    assert_eq!(rows.len(), model.len());
    assert!(
        rows.into_iter()
            .map(|(row, value)| (row.path.key(), value))
            .collect::<Model>()
            == *model
    );
    for family in Family::ALL {
        let paths = || {
            model
                .iter()
                .filter(|(key, _)| key.prefix.family() == family)
        };
        let prefixes = paths()
            .map(|(key, _)| key.prefix)
            .collect::<BTreeSet<_>>()
            .len() as u64;
        let expected = Count {
            prefixes,
            paths: paths().count() as u64,
        };
        assert_eq!(
            Count {
                prefixes: snapshot.table(family).prefixes(),
                paths: snapshot.table(family).paths()
            },
            expected
        );
        assert_eq!(
            count(snapshot, Scope::all(family), Filter::default()),
            expected
        );
        let mut counts = vec![(0, 0); snapshot.peer_count()];
        for (key, value) in paths() {
            counts[key.peer.index()].0 += 1;
            counts[key.peer.index()].1 += u64::from(value.is_stale);
        }
        assert!(
            snapshot
                .peers()
                .map(|(_, peer)| (peer.paths(family), peer.stale_paths(family)))
                .eq(counts)
        );
    }
}

fn count(snapshot: &Snapshot, scope: Scope, filter: Filter) -> Count {
    let mut snapshot = snapshot.clone();
    let (mut cursor, mut count) = (Cursor::new(&snapshot, scope, filter), Count::default());
    while !cursor.is_finished() {
        cursor.tally(&mut snapshot, &mut count).unwrap();
    }
    count
}

fn check_scan(mut snapshot: Snapshot, family: Family, model: &Model) {
    let (mut scanned, mut scan) = (Model::new(), Scan::new(family));
    while scan
        .step(&mut snapshot, |snapshot, path| {
            _ = scanned.insert(path.key(), Value::of(snapshot, path))
        })
        .unwrap()
    {}
    assert!(
        scanned.iter().eq(model
            .iter()
            .filter(|(key, _)| key.prefix.family() == family))
    );
}

#[test]
fn the_table_and_its_snapshots_equal_the_model() {
    for spills in [false, true] {
        for (world, changes) in worlds() {
            let (mut world, mut snapshots) = (
                if spills {
                    world.with_small_budgets()
                } else {
                    world
                },
                Vec::new(),
            );
            for growth in [100, 90, 50, 10, 90, 0] {
                world.change(changes, growth);
                world.flap();
                check(&world.rib.snapshot(VIEW), &world.model);
                snapshots.push((world.rib.snapshot(VIEW), world.model.clone()));
            }
            for peer in world.peers.clone() {
                Family::ALL
                    .into_iter()
                    .for_each(|family| world.strike(peer, family, Fate::DropAll));
            }
            check(&world.rib.snapshot(VIEW), &Model::new());
            for (snapshot, model) in snapshots {
                check(&snapshot, &model);
                crate::scopes::check_lookups(&mut world, &snapshot, &model);
                check_scan(snapshot, world.families[0], &model);
                world.stir();
            }
            assert_eq!(
                world.spill.reads.load(Relaxed) > 0,
                spills && changes > 1000
            );

            world.settle();
            let (memory, table) = (
                world.rib.memory(),
                *world.rib.snapshot(VIEW).table(world.families[0]),
            );
            let left = [
                memory.parts,
                memory.set_bytes,
                memory.history_bytes,
                table.bytes(),
                world.spill.held.load(Relaxed),
            ];
            assert_eq!((left, world.rib.pinned_change_bytes()), ([0; 5], 0));
        }
    }
}

#[test]
fn a_part_is_stored_once_and_goes_with_its_last_path() {
    let mut world = World::new(1, 4, 12);
    for growth in [100, 50, 10] {
        world.change(5000, growth);
        world.flap();
        world.settle();
        let mut parts = BTreeSet::new();
        let mut scratch = Vec::new();
        for value in world.model.values() {
            let attrs = rib::Attrs::of_wire(&value.wire, &mut scratch);
            parts.extend(rib::Part::ALL.map(|part| (part as u8, attrs.part(part).to_vec())));
        }
        assert_eq!(world.rib.memory().parts, parts.len());
    }
}

#[test]
fn tiles_are_well_filled_in_any_shape_and_order_of_arrival() {
    // Peers, and how many of them have each prefix. No two routes are alike, which is the worst case.
    for (peers, depth, shuffled, most_bytes_per_path) in [
        (1, 1, false, 23),
        (1, 1, true, 27),
        (30, 30, false, 12),
        (1000, 1, true, 37),
    ] {
        let mut world = World::new(7, peers, 24);
        let mut networks: Vec<u32> = (0..60_000 / depth).collect();
        if shuffled {
            world.rng.shuffle(&mut networks);
        }
        for (network, nth) in networks
            .into_iter()
            .flat_map(|network| (0..depth).map(move |nth| (network, nth)))
        {
            let prefix = Prefix::new(Afi::Ipv4, u128::from(network) << 104, 24)
                .unwrap()
                .into();
            let key = PathKey {
                prefix,
                peer: world.peers[((network + nth) % peers) as usize],
                path_id: 0,
            };
            world.announce_with(key, &[&[0xc0, 200, 4][..], &network.to_be_bytes()].concat());
        }
        world.send();
        check(&world.rib.snapshot(VIEW), &world.model);
        let bytes = world.rib.snapshot(VIEW).table(Family::Ipv4).bytes();
        assert!(
            bytes <= 60_000 * most_bytes_per_path,
            "{peers} peers: {bytes} bytes"
        );
    }
}

#[test]
fn a_view_refuses_peers_beyond_its_limit_until_one_is_removed() {
    let mut world = World::new(0, 65_535, 1);
    let add = |world: &World| {
        world
            .rib
            .add_peer(VIEW, "::1".parse().unwrap(), Admission::New)
    };
    assert_eq!(add(&world), Err(NoRoom::Peers(65_535)));
    world.batch.peer(VIEW, world.peers[7], PeerEvent::Remove);
    world.send();
    assert_eq!(add(&world), Ok(world.peers[7]));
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
            world.announce_with(key, &wire);
        }
        world.send();
        let snapshot = world.rib.snapshot(VIEW);
        world.change(300, 50);
        let half = Scope::new(Family::Ipv4, Reach::Longer, "0.0.0.0/1".parse().unwrap());
        let half = Scope {
            after: Destination::parse(Family::Ipv4, "1.0.0.0/8"),
            ..half
        };
        for scope in [Scope::all(Family::Ipv4), Scope::all(Family::Ipv6), half] {
            let standing = |(row, _): (Row, Value)| (row.path.key(), row.best, row.path_count);
            let all = walk(&snapshot, scope.clone(), Filter::default());
            let expected: Vec<_> = all
                .into_iter()
                .filter(|(_, value)| value.wire.ends_with(&[0, 0, 0, 7]))
                .map(standing)
                .collect();
            let by_pattern = Filter {
                of_attrs: vec![OfAttrs::AsPath(vec![Pattern::new("_7$").unwrap()]).into()],
                ..Filter::default()
            };
            for filter in [
                Filter {
                    of_attrs: vec![OfAttrs::Origin(Numbers::only(7)).into()],
                    ..Filter::default()
                },
                by_pattern,
            ] {
                assert!(
                    walk(&snapshot, scope.clone(), filter.clone())
                        .into_iter()
                        .map(standing)
                        .eq(expected.clone())
                );
                assert_eq!(
                    count(&snapshot, scope.clone(), filter).paths,
                    expected.len() as u64
                );
            }
            assert!(!expected.is_empty() || peers == 6000);
        }
    }
}

#[test]
fn peers_at_one_address_have_names_of_their_own_after_the_first_has_gone() {
    let mut world = World::new(0, 1, 1);
    let add = |world: &World| {
        world
            .rib
            .add_peer(VIEW, "0.0.0.1".parse().unwrap(), Admission::New)
            .unwrap()
    };
    let second = add(&world);
    world.batch.peer(VIEW, world.peers[0], PeerEvent::Remove);
    world.send();
    let names =
        [second, add(&world)].map(|id| world.rib.snapshot(VIEW).peer(id).name().to_string());
    assert_eq!(names, ["0.0.0.1#2", "0.0.0.1#3"]);
}
