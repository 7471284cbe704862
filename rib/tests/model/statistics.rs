//! Statistics, which take most of their figures from grades, against the sets themselves.

use rib::*;

use crate::world::*;

/// Mostly one sequence that begins with AS 1.
fn attributes(rng: &mut fastrand::Rng, origin: u32) -> Vec<u8> {
    let segment = |kind: u8, asns: &[u32]| {
        [kind, asns.len() as u8]
            .into_iter()
            .chain(asns.iter().flat_map(|asn| asn.to_be_bytes()))
            .collect::<Vec<u8>>()
    };
    let mut asns = vec![1 + u32::from(rng.u8(..50) == 0)];
    asns.resize(rng.usize(1..9), [7, 65_000, 4_200_000_001][rng.usize(..3)]);
    asns.push(origin);
    let mut path = segment(2, &asns);
    if rng.u8(..40) == 0 {
        path.extend(segment(rng.u8(1..=2), &[8, 9]));
    }
    let aggregate: &[u8] = if rng.u8(..20) == 0 {
        &[0x40, 6, 0]
    } else {
        &[]
    };
    [
        &[0x40, 1, 1, 0, 0x40, 2, path.len() as u8],
        &path[..],
        aggregate,
    ]
    .concat()
}

fn figures(statistics: &Statistics) -> [u64; 8] {
    let Statistics {
        paths,
        aggregates,
        longest_as_path,
        total_hops,
        largest_as_path,
        total_as_path_bytes,
        ..
    } = *statistics;
    let highest = statistics.highest_public_asn.into();
    [
        statistics.prefixes(),
        paths,
        aggregates,
        longest_as_path,
        total_hops,
        largest_as_path,
        total_as_path_bytes,
        highest,
    ]
}

#[test]
fn statistics_that_pause_while_the_table_changes_equal_those_of_each_set() {
    for seed in 0..4 {
        let mut world = World::new(seed, 8, 12);
        for &peer in &world.peers {
            world.batch.peer(
                VIEW,
                peer,
                PeerEvent::Identify {
                    asn: 1,
                    router_id: [10, 0, 0, 1].into(),
                },
            );
        }
        for _ in 0..100_000 {
            // The other family has higher AS numbers, which must not count.
            let key = PathKey {
                path_id: 0,
                ..world.key()
            };
            let origin = world.rng.u32(1..1000) * 100 + 1_000_000 * key.prefix.family() as u32;
            let wire = attributes(&mut world.rng, origin);
            world.announce_with(key, &wire);
        }
        world.send();
        let mut snapshot = world.rib.snapshot(VIEW);

        let (mut each_set, mut reader) = (Statistics::default(), snapshot.clone());
        let mut rows = Cursor::new(&reader, Scope::all(Family::Ipv4), Filter::default());
        while !rows.is_finished() {
            rows.step(&mut reader).unwrap();
            for row in rows.rows() {
                if row.opens {
                    each_set.add_prefix(row.path.prefix);
                }
                each_set.add_paths(&reader, row.path.attrs, 1);
            }
        }

        let mut found = Statistics::default();
        let mut cursor = Cursor::new(&snapshot, Scope::all(Family::Ipv4), Filter::default());
        while !cursor.is_finished() {
            cursor.tally(&mut snapshot, &mut found).unwrap();
            cursor.pause(&mut snapshot);
            world.change(seed as usize, 50);
        }
        assert_eq!(figures(&found), figures(&each_set));
    }
}
