//! The quick ways to rank usual paths, against the full decision process.

use rib::*;

use crate::world::*;

/// The same paths for one seed. With a LOCAL_PREF that they all share none is usual, and their order is the same.
fn collector(seed: u64, peers: u32, is_usual: bool) -> Snapshot {
    let mut world = World::new(seed, peers, 9);
    world.batch.view(
        VIEW,
        ViewEvent::Identify {
            local_as: Some(3),
            router_id: None,
        },
    );
    let ases: Vec<u8> = (0..peers)
        .map(|_| world.rng.u8(1..=peers.min(200) as u8 + 3))
        .collect();
    for (&peer, &asn) in world.peers.iter().zip(&ases) {
        let router_id = world.rng.u32(1..=2 * peers).into();
        world.batch.peer(
            VIEW,
            peer,
            PeerEvent::Identify {
                asn: asn.into(),
                router_id,
            },
        );
    }
    for _ in 0..20_000 {
        let PathKey { prefix, peer, .. } = world.key();
        let (rng, path_id) = (&mut world.rng, 0);
        let first = if rng.u16(..300) == 0 {
            1
        } else {
            ases[peer.index()]
        };
        let (hops, origin, med) = (rng.u8(2..5), rng.u8(..8).min(2) % 2 * 2, rng.u8(..3));
        let mut wire = vec![
            0x40,
            1,
            1,
            origin,
            0x80,
            4,
            4,
            0,
            0,
            0,
            med,
            0x40,
            2,
            2 + 4 * hops,
            2,
            hops,
            0,
            0,
            0,
            first,
        ];
        wire.resize(wire.len() + 4 * usize::from(hops - 1), 9);
        wire.extend([0x40, 5, 4, 0, 0, 0, if is_usual { 100 } else { 200 }]);
        world.announce_with(
            PathKey {
                prefix,
                peer,
                path_id,
            },
            &wire,
        );
    }
    world.send();
    world.rib.snapshot(VIEW)
}

/// One peer's paths, for a reader that does not show which is best.
fn unranked_keys(snapshot: &Snapshot, peer: &Peer) -> Vec<PathKey> {
    let (mut snapshot, mut keys) = (snapshot.clone(), Vec::new());
    let filter = Filter::of_peer_at(peer.address());
    let mut cursor = Cursor::new(&snapshot, Scope::all(Family::Ipv4), filter);
    cursor.ignore_best();
    while !cursor.is_finished() {
        cursor.step(&mut snapshot).unwrap();
        keys.extend(cursor.rows().iter().map(|row| row.path.key()));
    }
    keys
}

#[test]
fn usual_paths_rank_as_the_decision_process_ranks_them() {
    let mut reasons = std::collections::BTreeSet::new();
    for (seed, peers) in [2, 3, 5, 8, 12, 30, 300]
        .into_iter()
        .cycle()
        .take(21)
        .enumerate()
    {
        let [usual, full] = [true, false].map(|is_usual| collector(seed as u64, peers, is_usual));
        let standing = |(row, _): &(Row, Value)| {
            (
                row.path.key(),
                row.best,
                row.best_of_neighbor,
                row.path_count,
            )
        };
        let rows = |snapshot, filter| {
            walk(snapshot, Scope::all(Family::Ipv4), filter)
                .iter()
                .map(standing)
                .collect::<Vec<_>>()
        };
        let all = rows(&full, Filter::default());
        reasons.extend(
            all.iter()
                .filter_map(|row| row.1)
                .map(|reason| reason as u8),
        );
        assert!(rows(&usual, Filter::default()) == all);
        assert!(
            rows(&usual, Filter::best())
                .iter()
                .eq(all.iter().filter(|row| row.1.is_some()))
        );
        for (id, peer) in usual.peers().take(8) {
            let own = rows(&usual, Filter::of_peer_at(peer.address()));
            assert!(own.iter().eq(all.iter().filter(|row| row.0.peer == id)));
            assert!(
                unranked_keys(&usual, peer)
                    .iter()
                    .eq(own.iter().map(|row| &row.0))
            );
        }
    }
    use SelectionReason::*;
    assert!(
        reasons.into_iter().eq([
            OnlyPath, AsPath, Origin, Med, PeerType, RouterId, NeighborIp
        ]
        .map(|reason| reason as u8))
    );
}
