//! Watches, held against a walk of the table.

use std::net::Ipv4Addr;
use std::sync::Arc;

use rib::*;

use crate::world::*;

/// A set with an AS path, and with a community, a large one and a route target that end in the same number.
fn wire(rng: &mut fastrand::Rng) -> Vec<u8> {
    let [first, origin, mark] = [(); 3].map(|()| rng.u8(1..4));
    let as_path = [0x40, 2, 10, 2, 2, 0, 0, 0, first, 0, 0, 0, origin];
    let large = [0xc0, 32, 12, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, mark];
    [
        &as_path[..],
        &[0xc0, 8, 4, 0, first, 0, mark],
        &[0xc0, 16, 8, 0, 2, 0, 1, 0, 0, 0, mark],
        &large,
    ]
    .concat()
}

fn watch(world: &mut World, name: usize) -> Watch {
    let (family, mut filter) = (world.families[world.rng.usize(..2)], Filter::default());
    for _ in 0..world.rng.usize(..3) {
        let (number, is_negated) = (world.rng.u32(1..4), world.rng.u8(..4) == 0);
        let mut of_attrs = |condition| {
            filter.of_attrs.push(Clause {
                condition,
                is_negated,
            })
        };
        match world.rng.u8(..13) {
            0 => of_attrs(OfAttrs::Origin(Numbers::only(number))),
            1 => of_attrs(OfAttrs::AsPath(vec![
                Pattern::new(&format!("^{number}_")).unwrap(),
            ])),
            2 => of_attrs(OfAttrs::Communities(CommunityMatch::Any(vec![
                [Some(number), None],
                [Some(1), Some(2)],
            ]))),
            3 => of_attrs(OfAttrs::LargeCommunities(CommunityMatch::Any(vec![
                [1, 1, number].map(Some),
            ]))),
            4 => of_attrs(OfAttrs::ExtendedCommunities(vec![
                RouteTarget([0, 2, 0, 1, 0, 0, 0, number as u8]).into(),
            ])),
            5 => filter.of_peer.push(Clause {
                condition: OfPeer::Address(vec![Ipv4Addr::from_bits(number).into()]),
                is_negated,
            }),
            6 => filter.of_peer.push(Clause {
                condition: OfPeer::Asn(Numbers::only(number - 1)),
                is_negated,
            }),
            7 => filter.of_path.push(Clause {
                condition: OfPath::Stale,
                is_negated,
            }),
            8 => filter.of_path.push(Clause {
                condition: OfPath::Validity(vec![Validity::NotFound]),
                is_negated,
            }),
            _ => {
                let reach = [Reach::Exact, Reach::Longer, Reach::Shorter][number as usize - 1];
                let prefixes = (0..3)
                    .map(|_| world.ip(family.afi().unwrap_or(Afi::Ipv4)))
                    .collect();
                filter.of_prefix.push(Clause {
                    condition: OfPrefix::Selected(PrefixSet::new(reach, prefixes)),
                    is_negated,
                });
            }
        }
    }
    Watch {
        identity: name.to_string().into(),
        family,
        filter,
    }
}

/// Holds each watch that says it is counted against a walk. Returns how many paths those have, and how many others there are.
fn check(world: &World, watches: &[Watch]) -> (u64, usize) {
    let ((counts, _), snapshot) = (world.rib.take_watch_counts(), world.rib.snapshot(VIEW));
    let mut all = 0;
    for (watch, counts) in watches
        .iter()
        .zip(&counts)
        .filter(|(_, counts)| !counts.is_counting)
    {
        let rows = walk(&snapshot, Scope::all(watch.family), watch.filter.clone());
        let watched = counts.in_view(VIEW);
        let prefixes = rows.iter().filter(|(row, _)| row.opens).count();
        assert_eq!(
            (watched.paths, watched.prefixes),
            (rows.len() as u64, prefixes as u64),
            "{watch:?}"
        );
        all += watched.paths;
    }
    (
        all,
        counts.iter().filter(|counts| counts.is_counting).count(),
    )
}

fn announce_some(world: &mut World, count: usize) {
    for _ in 0..count {
        let (key, wire) = (world.key(), wire(&mut world.rng));
        world.announce_with(key, &wire);
    }
    world.send();
}

#[test]
fn counts_equal_a_walk_under_churn_flaps_and_reloads() {
    let mut unfinished = 0;
    for (mut world, changes) in worlds() {
        let (mut watches, mut matched): (Vec<Watch>, _) = (Vec::new(), 0);
        for round in 0..24 {
            if round % 4 == 0 {
                watches.retain(|_| world.rng.bool());
                watches.extend((0..8).map(|number| watch(&mut world, 8 * round + number)));
                world.rib.set_watches(WatchList::new(watches.clone()));
            }
            announce_some(&mut world, changes / 6);
            world.churn(changes / 10);
            match round % 8 {
                1 => world.flap(),
                2 => {
                    let (peer, asn) = (world.peers[0], world.rng.u32(..3));
                    world.batch.peer(
                        VIEW,
                        peer,
                        PeerEvent::Identify {
                            asn,
                            router_id: Ipv4Addr::LOCALHOST,
                        },
                    );
                }
                5 => {
                    let roas = world
                        .rib
                        .roas()
                        .is_none()
                        .then(|| Arc::new(Roas::new(Vec::new())));
                    world
                        .rib
                        .set_roas(RoaUpdate::new(world.rib.roas().as_deref(), roas));
                }
                _ => {}
            }
            world.stir();
            let (paths, counting) = check(&world, &watches);
            matched += paths;
            unfinished += counting;
        }
        world.settle();
        assert!(check(&world, &watches).1 == 0 && matched > 100, "{matched}");
    }
    assert!(unfinished > 0);
}

#[test]
fn the_loss_of_a_large_peer_leaves_a_narrow_watch_exact_and_a_wide_one_to_be_counted() {
    let mut world = World::new(1, 2, 24);
    let first = Prefix::new(Afi::Ipv4, 0, 6).unwrap();
    let narrow = Filter {
        of_prefix: vec![OfPrefix::Selected(PrefixSet::new(Reach::Longer, vec![first])).into()],
        ..Filter::default()
    };
    let watches = [("narrow", narrow), ("wide", Filter::default())].map(|(name, filter)| Watch {
        identity: name.into(),
        family: Family::Ipv4,
        filter,
    });
    world.rib.set_watches(WatchList::new(watches.to_vec()));
    announce_some(&mut world, 120_000);
    let entered = |world: &World| world.rib.take_watch_counts().0[1].in_view(VIEW).entered;
    assert_eq!(
        [entered(&world), entered(&world)],
        [world.rib.snapshot(VIEW).table(Family::Ipv4).paths(), 0]
    );
    world.strike(world.peers[0], Family::Ipv4, Fate::DropAll);
    assert!(matches!(check(&world, &watches), (1.., 1)));
    while world.rib.take_watch_counts().0[1].is_counting {
        world.rib.sweep();
        announce_some(&mut world, 300);
    }
    assert_eq!(check(&world, &watches).1, 0);
}

/// A post-policy view and a Loc-RIB, whose first peer is the router, and the events that make them a pair.
fn router_views(rib: &Rib, loc_rib_first: bool) -> ([ViewId; 2], Vec<Event>) {
    let mut views = [(); 2].map(|()| rib.add_view(ViewInfo::named("")).unwrap());
    views.rotate_left(loc_rib_first.into());
    let describe = |(view, kind): (ViewId, RibKind)| {
        (0..3).for_each(|peer| {
            _ = rib
                .add_peer(view, Ipv4Addr::from_bits(peer).into(), Admission::Next)
                .unwrap()
        });
        let source = Monitored {
            router: "r1".into(),
            address: Ipv4Addr::LOCALHOST.into(),
            sys_name: None,
            instance_name: None,
            vrf: DEFAULT_VIEW.into(),
            distinguisher: 0,
            numbering: None,
            kind,
            siblings: [None, Some(views[0]), Some(views[1]), None, None],
            is_sent: true,
            is_partial: false,
            advice: &[""; 5],
        };
        Event::View(
            view,
            ViewEvent::Monitor(Box::new((kind.name().into(), source))),
        )
    };
    (
        views,
        views
            .into_iter()
            .zip([RibKind::PostPolicy, RibKind::LocRib])
            .map(describe)
            .collect(),
    )
}

#[test]
fn a_router_has_its_own_routes_too_and_each_prefix_once() {
    let (mut checked, mut unfinished) = (0, 0);
    for seed in 0..6 {
        let mut world = World::new(seed, 1, 14);
        let ([post_policy, loc_rib], mut pairing) = router_views(&world.rib, seed % 2 == 0);
        let mut watches = Vec::new();
        for round in 0..30 {
            if round % 6 == 0 {
                watches = (0..6)
                    .map(|number| watch(&mut world, 6 * round + number))
                    .collect();
                world.rib.set_watches(WatchList::new(watches.clone()));
            }
            for _ in 0..if round == 0 { 30_000 } else { 2000 } {
                let view = [post_policy, loc_rib][world.rng.usize(..2)];
                let peer =
                    PeerId::at(world.rng.usize(usize::from(view == post_policy)..3)).unwrap();
                let key = PathKey {
                    peer,
                    ..world.key()
                };
                let set = world.batch.add_set(&wire(&mut world.rng)).unwrap();
                match world.rng.u16(..4000) {
                    0 => world
                        .batch
                        .strike(view, peer, key.prefix.family(), Fate::DropAll),
                    1 => world
                        .batch
                        .strike(view, peer, key.prefix.family(), Fate::MarkStale),
                    2..1000 => world.batch.withdraw(view, key),
                    _ => world.batch.announce(view, key, set, 0),
                }
            }
            pairing.drain(..).for_each(|event| world.batch.push(event));
            world.stir();
            let (counts, catalog) = world.rib.take_watch_counts();
            unfinished += counts.iter().filter(|counts| counts.is_counting).count();
            for (watch, counts) in watches
                .iter()
                .zip(&counts)
                .filter(|(_, counts)| !counts.is_counting)
            {
                let rows = |view| {
                    walk(
                        &world.rib.snapshot(view),
                        Scope::all(watch.family),
                        watch.filter.clone(),
                    )
                };
                let own = rows(loc_rib)
                    .into_iter()
                    .filter(|(row, _)| row.path.peer.index() == 0);
                let of_paths: Vec<_> = rows(post_policy)
                    .into_iter()
                    .chain(own)
                    .map(|(row, _)| row.path.prefix)
                    .collect();
                let prefixes = std::collections::BTreeSet::from_iter(&of_paths).len();
                let watched = counts.with_own_routes(&catalog, post_policy, watch.family);
                assert_eq!(
                    (watched.paths, watched.prefixes),
                    (of_paths.len() as u64, prefixes as u64),
                    "{watch:?}"
                );
                checked += prefixes;
            }
        }
    }
    assert!(checked > 10_000 && unfinished > 0, "{checked} {unfinished}");
}
