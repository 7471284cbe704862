//! The ledger against a made-up kernel that refuses routes, while wishes change and others meddle.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use ingest::netlink::request::{Operation, Target};
use rib::{Afi, Prefix};

use super::counts::Counts;
use super::ledger::{Ledger, Step, Urgency, Wish};

const DELAY: Duration = Duration::from_millis(500);

fn gateway(number: u8) -> Target {
    Target::Gateway([192, 0, 2, number].into())
}

fn prefix(number: u8) -> Prefix {
    Prefix::host([20, 0, 0, number].into())
}

struct World {
    ledger: Ledger,
    kernel: BTreeMap<Prefix, Target>,
    wanted: BTreeMap<Prefix, Target>,
    unreachable: Target,
    now: Instant,
    changes: usize,
}

impl World {
    fn new() -> World {
        let (ledger, kernel, wanted) = Default::default();
        World {
            ledger,
            kernel,
            wanted,
            unreachable: gateway(0),
            now: Instant::now(),
            changes: 0,
        }
    }

    fn want(&mut self, prefix: Prefix, target: Option<Target>) {
        self.wanted.remove(&prefix);
        self.wanted.extend(target.map(|target| (prefix, target)));
        let urgency = Urgency {
            now: self.now,
            delay: DELAY,
            adds_at_once: false,
        };
        self.ledger.want(
            prefix,
            Wish {
                target,
                ..Wish::default()
            },
            urgency,
        );
    }

    fn carry_out(&mut self, steps: Vec<Step>) {
        for step in steps {
            self.changes += 1;
            match step.operation {
                Operation::Delete => {
                    assert_eq!(self.kernel.remove(&step.prefix), Some(step.target))
                }
                _ if step.target == self.unreachable => {
                    self.ledger.refuse(step, self.now);
                    continue;
                }
                operation => {
                    let was_there = self.kernel.insert(step.prefix, step.target).is_some();
                    assert_eq!(was_there, operation == Operation::Replace);
                }
            }
            self.ledger.settle(step, self.now);
        }
    }

    fn wait(&mut self, milliseconds: u32) {
        for _ in 0..milliseconds / 10 {
            self.now += Duration::from_millis(10);
            let steps = self.ledger.take_steps(4, self.now);
            self.carry_out(steps);
        }
    }

    fn read(&mut self, is_first: bool) {
        self.ledger.begin_reading();
        self.kernel
            .iter()
            .for_each(|(&prefix, &target)| self.ledger.found(prefix, &[target], true, is_first));
        self.ledger.end_reading();
    }
}

#[test]
fn the_kernel_ends_up_with_all_that_it_takes_and_the_counts_say_so() {
    for seed in 0..300 {
        let (mut rng, mut world) = (fastrand::Rng::with_seed(seed), World::new());
        world
            .kernel
            .extend((0..4).map(|number| (prefix(number), gateway(1))));
        world.read(true);
        for _ in 0..100 {
            world.now += Duration::from_millis(rng.u64(..400));
            // Wishes change while a batch is under way.
            let steps = world.ledger.take_steps(rng.usize(..4), world.now);
            for _ in 0..rng.u8(..3) {
                world.want(
                    prefix(rng.u8(..8)),
                    rng.choice([None, Some(0), Some(1), Some(2)])
                        .unwrap()
                        .map(gateway),
                );
            }
            world.carry_out(steps);
            let victim = prefix(rng.u8(..8));
            match rng.u8(..20) {
                0 => world.unreachable = gateway(rng.u8(..3)),
                1 if world.kernel.remove(&victim).is_some() => world.ledger.lose(victim),
                2 if world.kernel.remove(&victim).is_some() => world.read(false),
                _ => {}
            }
        }
        world.ledger.release_kept(Afi::Ipv4, true);
        world.wait(12_000);
        // What was installed before its gateway became unreachable stays.
        let is_refused = |prefix: &Prefix, target: &mut Target| {
            *target == world.unreachable && !world.kernel.contains_key(prefix)
        };
        let refused = world.wanted.extract_if(.., is_refused).count() as u64;
        assert_eq!(world.kernel, world.wanted, "seed {seed}");
        assert_eq!(
            world.ledger.counts(),
            Counts {
                installed: world.kernel.len() as u64,
                refused,
                ..Counts::default()
            }
        );
    }
}

#[test]
fn a_second_short_flap_is_as_free_as_the_first() {
    let mut world = World::new();
    for (number, milliseconds) in [(1, 1000), (2, 50), (1, 430), (2, 50), (1, 2000)] {
        world.want(prefix(0), Some(gateway(number)));
        world.wait(milliseconds);
    }
    assert_eq!(world.changes, 1);
}
