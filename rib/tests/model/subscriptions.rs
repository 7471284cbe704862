//! Whoever subscribes can keep a copy of the table, beside any others that do.

use std::collections::{BTreeMap, BTreeSet};
use std::pin::pin;
use std::task::{Context, Waker};

use rib::*;

use crate::world::*;

#[derive(Default)]
struct Keys(BTreeSet<PathKey>);

impl Tap for Keys {
    fn note(&mut self, _: &Catalog, _: ViewId, note: Note<'_>) {
        match note {
            Note::Announced(path, _, replaced) => {
                assert_eq!(self.0.insert(path.key()), replaced == Replaced::Nothing)
            }
            Note::Withdrawn(path) => assert!(self.0.remove(&path.key())),
            Note::Removed(_, removed) => {
                removed.for_each(|path| assert!(self.0.remove(&path.key())))
            }
            _ => {}
        }
    }

    fn end_batch(&mut self) {}
}

#[test]
fn each_tap_is_told_every_change_until_its_subscription_ends() {
    let mut world = World::new(1, 5, 9);
    let [kept, ended] = [(); 2].map(|()| world.rib.subscribe_with(Keys::default()));
    let mut subscriptions = vec![kept, ended];
    while !subscriptions.is_empty() {
        world.change(2000, 70);
        world.flap();
        world.send();
        let snapshot = world.rib.snapshot(VIEW);
        let rows = Family::ALL
            .into_iter()
            .flat_map(|family| walk(&snapshot, Scope::all(family), Filter::default()));
        let expected = BTreeSet::from_iter(rows.map(|(row, _)| row.path.key()));
        for subscription in &subscriptions {
            assert_eq!(
                subscription.with_tap(|keys, _| keys.0 == expected && !expected.is_empty()),
                Some(true)
            );
        }
        subscriptions.pop();
    }
}

#[test]
fn a_subscription_wakes_once_for_any_number_of_changes() {
    let mut world = World::new(2, 3, 7);
    let mut subscription = world.rib.subscribe();
    let mut has_changed = || {
        pin!(subscription.changed())
            .poll(&mut Context::from_waker(Waker::noop()))
            .is_ready()
    };
    assert!(!has_changed());
    world.change(100, 100);
    world.send();
    assert_eq!([has_changed(), has_changed()], [true, false]);
}

#[test]
fn a_follower_keeps_a_copy_of_the_best_paths() {
    let mut kinds = BTreeSet::new();
    for (mut world, changes) in worlds() {
        let family = world.families[0];
        let mut follower = Follower::new(family, Filter::best());
        let mut copy = BTreeMap::new();
        for round in 0..6 {
            world.change(if round % 3 == 0 { changes / 8 } else { 30 }, 80);
            world.send();
            let present = world.rib.snapshot(VIEW);
            let entry =
                |snapshot: &Snapshot, row: &Row| (row.path.key(), Value::of(snapshot, &row.path));
            let apply = |snapshot: &Snapshot, news: News<'_>| match news {
                News::Table(Stretch {
                    after,
                    rows,
                    is_last,
                }) => {
                    let last = rows.last().map(|row| row.path.prefix);
                    copy.retain(|key: &PathKey, _| {
                        Some(key.prefix) <= after || !is_last && Some(key.prefix) > last
                    });
                    copy.extend(rows.iter().map(|row| entry(snapshot, row)));
                    kinds.insert("table");
                }
                News::Changes(changes) => {
                    for change in changes {
                        match change {
                            Change::Announce(row) => copy.extend([entry(snapshot, row)]),
                            Change::Withdraw(row) => {
                                assert!(copy.remove(&row.path.key()).is_some())
                            }
                        }
                    }
                    kinds.insert("changes");
                }
            };
            follower.round(&present, apply).unwrap();
            let best = walk(&present, Scope::all(family), Filter::best());
            assert!(
                copy == BTreeMap::from_iter(
                    best.into_iter().map(|(row, value)| (row.path.key(), value))
                )
            );
        }
    }
    assert_eq!(kinds.len(), 2);
}
