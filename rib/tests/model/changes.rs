//! A dump plus the changes equals the table.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::atomic::Ordering::Relaxed;

use rib::*;

use crate::world::*;

/// What a client has: each path, and whether it is the best.
type Copy = BTreeMap<PathKey, (Value, bool)>;

fn versioned(world: &World, family: Family) -> Snapshot {
    let default = |_: &Catalog| Ok::<_, Infallible>(vec![VIEW.into()]);
    world
        .rib
        .snapshots(Aspect::Routes, Wanted::TokenAndTwin(family), default)
        .unwrap()
        .first()
}

fn dump(snapshot: &Snapshot, scope: &Scope, filter: &Filter) -> Copy {
    let rows = walk(snapshot, scope.clone(), filter.clone());
    rows.into_iter()
        .map(|(row, value)| (row.path.key(), (value, row.best.is_some())))
        .collect()
}

/// Applies the changes between two snapshots, with pauses in which the table goes on changing.
fn follow(
    world: &mut World,
    [mut old, mut new]: [Snapshot; 2],
    (scope, filter): (&Scope, &Filter),
    copy: &mut Copy,
) {
    let mut changes = Changes::new([&old, &new], scope.clone(), filter.clone()).unwrap();
    changes.tells_stale = true;
    loop {
        match changes.found().first() {
            Some(Change::Withdraw(row)) => {
                assert_eq!(
                    copy.remove(&row.path.key()).unwrap().0,
                    Value::of(&old, &row.path)
                )
            }
            Some(Change::Announce(row)) => {
                let line = (Value::of(&new, &row.path), row.best.is_some());
                assert_ne!(
                    copy.insert(row.path.key(), line.clone()),
                    Some(line),
                    "it is no change"
                );
            }
            None if changes.is_finished() => return,
            None => {
                changes.step([&mut old, &mut new]).unwrap();
                continue;
            }
        }
        changes.consume(1);
        if world.rng.u16(..400) == 0 {
            changes.pause([&mut old, &mut new]);
            world.change(50, 60);
            changes.resume([&mut old, &mut new]).unwrap();
        }
    }
}

fn queries(world: &mut World) -> [(Scope, Filter); 3] {
    let [first, second] = world.families;
    let some = match first.afi().filter(|_| !first.has_distinguishers()) {
        Some(afi) => Scope {
            reach: Reach::Longest,
            prefixes: (0..40).map(|_| world.ip(afi)).collect(),
            ..Scope::all(first)
        },
        None => world.scope(first, Reach::Shorter),
    };
    [
        (Scope::all(first), Filter::default()),
        (Scope::all(second), Filter::best()),
        (some, Filter::default()),
    ]
}

#[test]
fn a_follower_outlasts_flaps_far_beyond_the_history() {
    let mut spill_reads = 0;
    for (world, changes) in worlds() {
        let mut world = world.with_small_budgets();
        world.change(changes / 2, 100);
        for (scope, filter) in queries(&mut world) {
            let mut told = versioned(&world, scope.family);
            let mut copy = dump(&told, &scope, &filter);
            for _ in 0..5 {
                world.flap();
                world.churn(changes);
                let present = versioned(&world, scope.family);
                let expected = dump(&present, &scope, &filter);
                follow(
                    &mut world,
                    [told, present.clone()],
                    (&scope, &filter),
                    &mut copy,
                );
                assert!(copy == expected);
                told = present;
            }
        }
        spill_reads += world.spill.reads.load(Relaxed);
    }
    assert!(spill_reads > 0);
}

#[test]
fn a_token_gives_the_changes_since_its_dump() {
    for (mut world, changes) in worlds() {
        world.change(changes / 2, 100);
        for (scope, filter) in queries(&mut world) {
            let first = versioned(&world, scope.family);
            let (token, mut copy) = (first.token(scope.family), dump(&first, &scope, &filter));
            drop(first);
            (0..3).for_each(|_| world.flap());
            world.change(changes / 2, 50);
            let present = versioned(&world, scope.family);
            let expected = dump(&present, &scope, &filter);
            follow(
                &mut world,
                [present.rewound(scope.family, token).unwrap(), present],
                (&scope, &filter),
                &mut copy,
            );
            assert!(copy == expected);
        }
    }
}

#[test]
fn churn_in_one_family_expires_only_its_own_tokens() {
    let mut world = World::new(0, 1, 24).with_small_budgets();
    let tokens = Family::UNICAST.map(|family| versioned(&world, family).token(family));
    let key = |world: &World, text: String| PathKey {
        prefix: text.parse::<Prefix>().unwrap().into(),
        peer: world.peers[0],
        path_id: 0,
    };
    world.announce(key(&world, "2001:db8::/32".into()));
    for number in 0..20_000 {
        world.announce(key(
            &world,
            format!("10.{}.{}.0/24", number / 256, number % 256),
        ));
        world.stir();
    }
    let outcomes = tokens.map(|token| {
        versioned(&world, token.family)
            .rewound(token.family, token)
            .err()
    });
    assert_eq!(outcomes, [Some(Expired::TooOld), None]);
}
