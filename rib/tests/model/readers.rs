//! Cursors that pause while the table changes, and what they hold meanwhile.

use std::sync::atomic::Ordering::Relaxed;

use rib::*;

use crate::world::*;

/// A cursor that is used as a reply uses it.
struct Reader {
    snapshot: Snapshot,
    cursor: Cursor,
    rows: Vec<(Row, Value)>,
    /// The same walk, made before anything changed.
    expected: Vec<(Row, Value)>,
}

impl Reader {
    fn new(world: &World, scope: Scope, filter: Filter) -> Reader {
        let mut snapshot = world.rib.snapshot(VIEW);
        snapshot.keep_only(scope.family);
        let expected = walk(&snapshot, scope.clone(), filter.clone());
        Reader {
            cursor: Cursor::new(&snapshot, scope, filter),
            snapshot,
            rows: Vec::new(),
            expected,
        }
    }

    /// Reads up to this many rows, and pauses. Says whether there are more.
    fn read(&mut self, most: usize) -> Result<bool, QueryError> {
        self.cursor.resume(&mut self.snapshot)?;
        let end = self.rows.len().saturating_add(most);
        while self.rows.len() < end {
            match self.cursor.rows().first() {
                Some(row) => {
                    self.rows.push((*row, Value::of(&self.snapshot, &row.path)));
                    self.cursor.consume(1);
                }
                None if self.cursor.is_finished() => return Ok(false),
                None => self.cursor.step(&mut self.snapshot)?,
            }
        }
        self.cursor.pause(&mut self.snapshot);
        self.cursor
            .remaining()
            .into_iter()
            .for_each(|span| self.snapshot.narrow(span));
        Ok(true)
    }

    fn finish(mut self) {
        self.read(usize::MAX).unwrap();
        assert_eq!(self.rows.len(), self.expected.len());
        for (found, expected) in self.rows.iter().zip(&self.expected) {
            assert_eq!(summary(found), summary(expected));
        }
    }
}

#[test]
fn a_cursor_that_pauses_anywhere_shows_one_instant() {
    let mut spill_reads = 0;
    for (world, changes) in worlds() {
        let (mut world, mut readers) = (world.with_small_budgets(), Vec::new());
        world.change(changes, 100);
        for round in 0..120 {
            if round % 6 == 0 {
                let one_peer = Filter::of_peer_at("0.0.0.1".parse().unwrap());
                let filter = [Filter::default(), Filter::best(), one_peer];
                let family = world.prefix().family();
                let mut scope = world.scope(family, Reach::Longer);
                scope.prefixes.iter_mut().for_each(|prefix| {
                    *prefix = prefix.shortened(prefix.length().min(world.rng.u8(..2)))
                });
                readers.push(Reader::new(&world, scope, filter[round / 6 % 3].clone()));
            }
            world.churn(changes / 10);
            let rows = world.rng.usize(1..=changes / 20);
            readers
                .extract_if(.., |reader| !reader.read(rows).unwrap())
                .for_each(Reader::finish);
        }
        readers.into_iter().for_each(Reader::finish);
        spill_reads += world.spill.reads.load(Relaxed);
    }
    assert!(spill_reads > 0);
}

fn nth_key(world: &World, family: Family, number: u32) -> PathKey {
    let prefix = Prefix::new(family.afi().unwrap(), u128::from(number) << 104, 24).unwrap();
    PathKey {
        prefix: prefix.into(),
        peer: world.peers[0],
        path_id: 0,
    }
}

/// Gives each of some prefixes a set of its own.
fn rewrite(world: &mut World, family: Family, numbers: std::ops::Range<u32>, round: u8) {
    for number in numbers {
        world.announce_with(
            nth_key(world, family, number),
            &[&[0xc0, 200, 5, round][..], &number.to_be_bytes()].concat(),
        );
        if number % 500 == 0 {
            world.settle();
        }
    }
    world.settle();
}

#[test]
fn a_reader_holds_only_the_changes_to_what_it_has_yet_to_read() {
    let mut world = World::new(0, 1, 24).with_small_budgets();
    Family::UNICAST
        .into_iter()
        .for_each(|family| rewrite(&mut world, family, 0..20_000, 0));
    let mut reader = Reader::new(&world, Scope::all(Family::Ipv6), Filter::default());
    reader.read(10_000).unwrap();
    let held = |world: &World| world.rib.pinned_change_bytes() + world.spill.held.load(Relaxed);

    rewrite(&mut world, Family::Ipv4, 0..20_000, 1);
    rewrite(&mut world, Family::Ipv6, 0..10_000, 1);
    rewrite(&mut world, Family::Ipv6, 10_000..20_000, 0);
    assert_eq!(
        held(&world),
        0,
        "another family, what it has read, and routes that are only sent again"
    );

    rewrite(&mut world, Family::Ipv6, 10_000..20_000, 1);
    assert!(held(&world) > 400_000 && world.rib.pinned_change_bytes() <= 160_000);
    reader.finish();
    world.settle();
    assert_eq!(held(&world), 0);
}

#[test]
fn when_the_spill_is_full_the_oldest_reader_of_the_busy_table_pays() {
    let mut world = World::new(0, 1, 24).with_small_budgets();
    world.spill.most = Some(1_000_000);
    Family::UNICAST
        .into_iter()
        .for_each(|family| rewrite(&mut world, family, 0..20_000, 0));
    let reader = |world: &World, family| Reader::new(world, Scope::all(family), Filter::default());
    let (innocent, mut old) = (reader(&world, Family::Ipv6), reader(&world, Family::Ipv4));
    rewrite(&mut world, Family::Ipv4, 0..15_000, 1);
    let (young, mut lost) = (reader(&world, Family::Ipv4), 0);
    for number in 0..12_000 {
        world
            .batch
            .withdraw(VIEW, nth_key(&world, Family::Ipv4, number));
        world.send();
        // The second try must find the room that the first has made, although no sweep comes between.
        for _ in 0..2 {
            lost += world
                .rib
                .spill(&world.spill)
                .err()
                .map_or(0, |error| error.readers);
        }
        while world.rib.sweep() {}
    }
    assert_eq!((lost, old.read(1).err()), (1, Some(Lost::NoRoom.into())));
    innocent.finish();
    young.finish();
}

#[test]
fn a_reader_of_several_views_lets_go_of_those_that_it_is_done_with() {
    let mut world = World::new(0, 1, 24).with_small_budgets();
    rewrite(&mut world, Family::Ipv4, 0..20_000, 0);
    let other = world.rib.add_view(ViewInfo::named("other")).unwrap();
    let both = |_: &Catalog| Ok::<_, ()>(vec![VIEW.into(), other.into()]);
    let mut snapshots = world
        .rib
        .snapshots(Aspect::Alone, Wanted::ALL_PATHS, both)
        .unwrap()
        .into_each();
    let first = snapshots.next().unwrap();
    let held = |world: &World| world.rib.pinned_change_bytes() + world.spill.held.load(Relaxed);

    let expected = walk(&first, Scope::all(Family::Ipv4), Filter::default());
    rewrite(&mut world, Family::Ipv4, 0..20_000, 1);
    assert!(
        walk(&first, Scope::all(Family::Ipv4), Filter::default())
            .iter()
            .map(summary)
            .eq(expected.iter().map(summary))
    );
    assert!(held(&world) > 0);
    drop(first);
    world.settle();
    assert_eq!((held(&world), snapshots.next().unwrap().id()), (0, other));
}

#[test]
fn parts_are_short_although_most_paths_have_left_the_present_table() {
    let mut world = World::new(0, 1, 24);
    rewrite(&mut world, Family::Ipv4, 0..20_000, 0);
    let mut snapshot = world.rib.snapshot(VIEW);
    world.strike(world.peers[0], Family::Ipv4, Fate::DropAll);
    let (mut cursor, mut sizes) = (
        Cursor::new(&snapshot, Scope::all(Family::Ipv4), Filter::default()),
        Vec::new(),
    );
    while let Some(span) = cursor.divide(&mut snapshot, 500).unwrap() {
        let (mut lane, mut reader, mut rows) = (cursor.fork(), snapshot.clone(), 0);
        lane.restart_in(span);
        while !lane.is_finished() {
            lane.step(&mut reader).unwrap();
            rows += lane.rows().len();
        }
        sizes.push(rows);
    }
    assert!(
        sizes.iter().sum::<usize>() == 20_000 && sizes.iter().all(|&size| size <= 2048),
        "{sizes:?}"
    );
}
