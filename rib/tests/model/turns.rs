//! What readers see during a turn, during a long batch, and while a table is packed anew.

use rib::*;

use crate::table::check;
use crate::world::*;

/// Enough for the loss of a peer to count as long, and for a table to be worth packing.
const PREFIXES: u32 = 40_000;

fn key(world: &World, network: u32, peer: usize) -> PathKey {
    let prefix = Prefix::new(Afi::Ipv4, u128::from(network) << 104, 24).unwrap();
    PathKey {
        prefix: prefix.into(),
        peer: world.peers[peer],
        path_id: 0,
    }
}

/// Two peers have the same prefixes.
fn large_world() -> World {
    let mut world = World::new(5, 2, 24);
    for network in 0..PREFIXES {
        for peer in 0..2 {
            world.announce(key(&world, network, peer));
        }
    }
    world.settle();
    world
}

/// The thread that has the turn waits for this one, so a reader that had to wait for the turn would never end.
fn snapshot_of_another_thread(rib: &Rib) -> Snapshot {
    std::thread::scope(|scope| scope.spawn(|| rib.snapshot(VIEW)).join().unwrap())
}

#[test]
fn readers_see_all_of_a_turn_or_none_and_do_not_wait_for_it() {
    for has_long_batch in [false, true] {
        let mut world = large_world();
        let rib = world.rib.clone();
        let before = world.model.clone();
        let earlier = rib.snapshot(VIEW);
        let during = rib.turn(|| {
            world.change(500, 50);
            let first = snapshot_of_another_thread(&rib);
            if has_long_batch {
                world.strike(world.peers[0], Family::Ipv4, Fate::DropAll);
            }
            world.change(500, 50);
            let second = snapshot_of_another_thread(&rib);
            let read = second.clone();
            let expected = &before;
            std::thread::scope(|scope| _ = scope.spawn(move || check(&read, expected)));
            [first, second]
        });
        check(&rib.snapshot(VIEW), &world.model);

        world.change(500, 50);
        world.settle();
        for snapshot in during.iter().chain([&earlier]) {
            check(snapshot, &before);
        }
    }
}

#[test]
fn a_table_that_has_lost_most_paths_shrinks_and_no_reader_can_tell() {
    let mut world = large_world();
    let before = world.model.clone();
    let earlier = world.rib.snapshot(VIEW);
    for network in (0..PREFIXES).filter(|network| network % 64 != 0) {
        for peer in 0..2 {
            let key = key(&world, network, peer);
            world.batch.withdraw(VIEW, key);
            world.model.remove(&key);
        }
        if network % 1000 == 1 {
            world.stir();
        }
    }
    world.settle();

    let later = world.rib.snapshot(VIEW);
    check(&later, &world.model);
    check(&earlier, &before);
    let bytes = |snapshot: &Snapshot| snapshot.table(Family::Ipv4).bytes();
    assert!(
        bytes(&later) < bytes(&earlier) / 20,
        "{} of {}",
        bytes(&later),
        bytes(&earlier)
    );
}
