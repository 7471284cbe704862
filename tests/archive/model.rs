//! Random changes, restarts, merges and retention. The past must be what a plain list of the changes makes it.

use archive::past::{Filer, Logger, Tidier, Workers};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread::JoinHandle;
use std::time::Duration;

use archive::past::{Archive, ArchiveError, Clock, Identity, Location, Recording, Rules};
use fastrand::Rng;
use query::history::{self, Frame};
use query::{Column, Families, Request, Selection, Subject, Views};
use rib::{
    Admission, Batch, Destination, Family, Fate, Label, PathKey, PeerEvent, PeerId, PeerState,
    Place, Reach, Rib, Sink, Snapshots, Time, ViewEvent, ViewId, ViewInfo,
};
use serde_json::{Value, json};

use super::{Folder, now};
use crate::support::wire::*;

const FAMILIES: [Family; 4] = [Family::Ipv4, Family::Ipv6, Family::Ipv4Vpn, Family::Evpn];
const VIEWS: [&str; 3] = ["default", "one", "two"];
/// The last two are twins.
const PEERS: [&str; 4] = ["192.0.2.1", "2001:db8::1", "192.0.2.3", "192.0.2.3"];

/// A view, a prefix, a peer and a path id.
type Key = (usize, Destination, usize, u32);
/// The set of each, and whether it is stale.
type Paths = BTreeMap<Key, (u32, bool)>;

/// A change as the model has it: the times that it lies between, its path, and its last AS before and after.
type Change = ([Time; 2], Key, [Option<u32>; 2]);

fn destination(rng: &mut Rng) -> Destination {
    let (family, number) = (FAMILIES[rng.usize(..FAMILIES.len())], rng.u8(..12));
    let text = match family {
        Family::Ipv4 => format!("10.{number}.0.0/{}", [8, 16, 24][rng.usize(..3)]),
        Family::Ipv6 => format!("2001:db8::{number}/{}", [32, 128][rng.usize(..2)]),
        Family::Ipv4Vpn => format!("1:{}:10.{number}.0.0/16", rng.u8(..3)),
        _ => format!("1:1:[2]:[0]:[48]:[02:00:00:00:00:{number:02x}]"),
    };
    Destination::parse(family, &text).unwrap()
}

fn attributes(family: Family, last_as: u32) -> Vec<u8> {
    let path = [
        segment(SEQUENCE, &[64_500; 3][..last_as as usize % 3]),
        segment(SET, &[1, 2]),
        segment(SEQUENCE, &[last_as]),
    ];
    let path = path
        .iter()
        .filter(|segment| segment[1] > 0 && (segment[0] != SET || last_as.is_multiple_of(4)))
        .flatten()
        .copied();
    let next_hop = if family == Family::Ipv4 {
        attr(0x40, 3, &ip("192.0.2.9"))
    } else {
        attr(0x80, 14, &[&[16], &ip("2001:db8::9")[..]].concat())
    };
    let rare = [
        attr(0xc0, 8, &words(&[last_as, 0xffff_ff01])),
        attr(0xc0, 7, &words(&[last_as, 1])),
        attr(0xc0, 99, &[7; 300]),
    ];
    [
        attr(0x40, 1, &[0]),
        attr(0x40, 2, &path.collect::<Vec<u8>>()),
        next_hop,
        rare[..last_as as usize % 4].concat(),
    ]
    .concat()
}

/// One run of a daemon, with the thread that writes its log.
struct Run {
    rib: Rib,
    archive: Arc<Archive>,
    recording: Arc<Recording>,
    logger: (Arc<AtomicBool>, JoinHandle<Logger>),
    filer: Filer,
    tidier: Tidier,
    /// Each view that it has, with its peers.
    views: BTreeMap<usize, (ViewId, Vec<PeerId>)>,
}

impl Run {
    fn start(folder: &Folder, rules: Rules, steps_back: &Arc<AtomicU64>) -> Run {
        let archive = Arc::new(
            Archive::claim(
                &Location::Folder(folder.path().into()),
                &Identity::default(),
            )
            .unwrap(),
        );
        let (rib, steps_back) = (Rib::default(), steps_back.clone());
        let clock = Clock::new(move || now() - Duration::from_millis(steps_back.load(Relaxed)));
        let (recording, workers) =
            Recording::start(archive.clone(), rib.clone(), rules, clock).unwrap();
        let Workers {
            mut logger,
            mut filer,
            tidier,
            ..
        } = workers;
        filer.step();
        let is_over = Arc::new(AtomicBool::new(false));
        let ends = is_over.clone();
        let logger = std::thread::spawn(move || {
            while !ends.load(Relaxed) {
                logger.step();
                std::thread::sleep(Duration::from_micros(200));
            }
            logger
        });
        Run {
            rib,
            archive,
            recording,
            logger: (is_over, logger),
            filer,
            tidier,
            views: BTreeMap::new(),
        }
    }

    /// A time after every change so far, and before every later one.
    fn instant(&self) -> Time {
        let time = self.recording.now().unwrap();
        self.recording.catch_up(time).unwrap();
        time
    }

    fn end(self, is_orderly: bool) {
        self.instant();
        self.logger.0.store(true, Relaxed);
        let logger = self.logger.1.join().unwrap();
        if is_orderly {
            self.recording.stop();
            logger.run();
            self.filer.run();
            let tidier = std::thread::spawn(|| self.tidier.run());
            self.recording.finish(Duration::from_secs(60)).unwrap();
            tidier.join().unwrap();
        }
    }

    fn view(&mut self, view: usize) -> (ViewId, Vec<PeerId>) {
        let add = || {
            let id = if view == 0 {
                ViewId::DEFAULT
            } else {
                self.rib.add_view(ViewInfo::named(VIEWS[view])).unwrap()
            };
            let (peers, mut batch) = (
                PEERS.map(|address| {
                    self.rib
                        .add_peer(id, address.parse().unwrap(), Admission::New)
                        .unwrap()
                }),
                Batch::default(),
            );
            for (number, peer) in (0..).zip(peers) {
                batch.peer(
                    id,
                    peer,
                    PeerEvent::Identify {
                        asn: 64_500 + number,
                        router_id: (9 - number).into(),
                    },
                );
                batch.peer(id, peer, PeerEvent::Enter(PeerState::Established, Some(1)));
            }
            self.rib.apply(&batch);
            (id, peers.into())
        };
        self.views.entry(view).or_insert_with(add).clone()
    }
}

/// What replies about all views say: each path with every column, and the counts of each peer and table.
fn replies(snapshots: impl Fn(&Request) -> Snapshots) -> Vec<String> {
    let columns = Some(Column::ALL.to_vec());
    let mut paths = Request::new(Families::Every, Subject::ROUTES).in_views(Views::All);
    paths.question = query::Question::Lines(columns, query::Sink::Ndjson);
    let text = query::to_vec(render::respond(&paths, snapshots(&paths), 0).unwrap()).unwrap();
    let mut lines: Vec<String> = String::from_utf8(text)
        .unwrap()
        .lines()
        .map(Into::into)
        .collect();
    for view in snapshots(&paths).iter() {
        for family in FAMILIES {
            let peers: Vec<_> = view
                .peers()
                .map(|(_, peer)| {
                    (
                        peer.name(),
                        peer.fresh_paths(family),
                        peer.stale_paths(family),
                    )
                })
                .collect();
            lines.push(format!(
                "{} {family} {} {} {peers:?}",
                view.name(),
                view.table(family).prefixes(),
                view.table(family).paths()
            ));
        }
    }
    lines.sort();
    lines
}

struct World {
    rng: Rng,
    /// The last AS of each path, and whether it is stale.
    paths: Paths,
    changes: Vec<Change>,
    /// Times, each with the model's paths and the live replies.
    seen: Vec<(Time, Paths, Vec<String>)>,
}

impl World {
    /// Makes one batch of changes to the table and to the model.
    fn change(&mut self, run: &mut Run) {
        let (rng, mut batch, mut made) = (&mut self.rng, Batch::default(), Vec::new());
        let view = rng.usize(..VIEWS.len());
        let ((id, peers), before) = (run.view(view), run.instant());
        for _ in 0..rng.usize(1..40) {
            let key @ (_, prefix, peer, path_id) = (
                view,
                destination(rng),
                rng.usize(..PEERS.len()),
                rng.u32(..8) / 7,
            );
            let (path, family, old) = (
                PathKey {
                    prefix,
                    peer: peers[peer],
                    path_id,
                },
                prefix.family(),
                self.paths.get(&key).copied(),
            );
            let of_peer = |&(other_view, other, other_peer, _): &Key| {
                (other_view, other.family(), other_peer) == (view, family, peer)
            };
            match rng.u8(..40) {
                0..28 => {
                    let last_as = rng.u32(1..9);
                    let set = batch.add_set(&attributes(family, last_as)).unwrap();
                    let label = if family.is_unicast() {
                        Label::NONE
                    } else {
                        Label::from_bytes([0, last_as as u8, 1])
                    };
                    batch.announce_labeled(id, path, (set, label), now().seconds() - rng.u32(..2));
                    self.paths.insert(key, (last_as, false));
                    made.extend(
                        (old.map(|old| old.0) != Some(last_as))
                            .then_some((key, [old.map(|old| old.0), Some(last_as)])),
                    );
                }
                28..36 => {
                    batch.withdraw(id, path);
                    made.extend(
                        self.paths
                            .remove(&key)
                            .map(|(last_as, _)| (key, [Some(last_as), None])),
                    );
                }
                choice @ (36 | 37) => {
                    batch.strike(
                        id,
                        peers[peer],
                        family,
                        if choice == 36 {
                            Fate::MarkStale
                        } else {
                            Fate::ReviveStale
                        },
                    );
                    self.paths
                        .iter_mut()
                        .filter(|(key, _)| of_peer(key))
                        .for_each(|(_, path)| path.1 = choice == 36);
                }
                choice => {
                    batch.strike(
                        id,
                        peers[peer],
                        family,
                        if choice == 38 {
                            Fate::DropStale
                        } else {
                            Fate::DropAll
                        },
                    );
                    let gone = self
                        .paths
                        .extract_if(.., |key, path| of_peer(key) && (path.1 || choice == 39));
                    made.extend(gone.map(|(key, (last_as, _))| (key, [Some(last_as), None])));
                }
            }
        }
        if view > 0 && rng.u8(..12) == 0 {
            batch.view(id, ViewEvent::Remove);
            run.views.remove(&view);
            made.extend(
                self.paths
                    .extract_if(.., |key, _| key.0 == view)
                    .map(|(key, (last_as, _))| (key, [Some(last_as), None])),
            );
        }
        run.rib.apply(&batch);
        let after = run.instant();
        self.changes.extend(
            made.into_iter()
                .map(|(key, ases)| ([before, after], key, ases)),
        );
        self.seen.push((
            after,
            self.paths.clone(),
            replies(|request| request.snapshots(&run.rib).unwrap()),
        ));
    }

    fn check_time(&self, archive: &Archive, place: usize, begins: Time) {
        let (time, paths, live) = &self.seen[place];
        if *time < begins {
            return assert!(matches!(
                archive.snapshots(
                    &Request::new(Families::Every, Subject::ROUTES),
                    *time,
                    Default::default()
                ),
                Err(ArchiveError::Before { .. })
            ));
        }
        let past = replies(|request| {
            let snapshots = archive
                .snapshots(request, *time, Default::default())
                .unwrap();
            assert!(
                snapshots
                    .iter()
                    .all(|view| view.state(Family::Ipv4) == rib::Completeness::Synced)
            );
            snapshots
        });
        assert_eq!(past, *live);
        let read = past
            .iter()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let mut read: Vec<String> = read
            .map(|line| json!([name_of(&line), line["originAs"], line["stale"]]).to_string())
            .collect();
        let mut expected: Vec<String> = paths
            .iter()
            .map(|(&key, path)| json!([name(key), path.0, path.1]).to_string())
            .collect();
        read.sort();
        expected.sort();
        assert_eq!(read, expected);
    }

    fn check_history(&mut self, archive: &Archive, begins: Time) {
        let mut times = [(); 2].map(|()| self.seen[self.rng.usize(..self.seen.len())].0);
        times.sort();
        let (view, example, is_narrow) = (
            self.rng.usize(..VIEWS.len()),
            destination(&mut self.rng),
            self.rng.bool(),
        );
        let mut selection = Selection::new(Families::Bare(example.family()));
        selection.views = Views::Named(VIEWS[view].into());
        let only = Some(example).filter(|_| is_narrow && example.family().is_unicast());
        selection.query.prefixes = only.map(|prefix| (Reach::Exact, vec![prefix.ip()]));
        let is_wanted = |([before, after], key, _): &&Change| {
            (key.0, key.1.family()) == (view, example.family())
                && only.is_none_or(|only| only == key.1)
                && times[0] <= *before
                && *after <= times[1]
        };
        let mut expected: Vec<&Change> = self.changes.iter().filter(is_wanted).collect();
        if times[0] < begins || expected.is_empty() {
            return;
        }
        times[0] = times[0] + Time::TICK;
        let mut found = pages(archive, &selection, times);
        selection.query.limit = Some(self.rng.u64(1..30));
        assert_eq!(pages(archive, &selection, times), found);
        expected.sort_by_key(|(_, key, _)| name(*key));
        found.sort_by_key(name_of);
        assert_eq!(found.len(), expected.len());
        for (line, &([before, after], key, [old, new])) in found.iter().zip(expected) {
            let shown = json!([
                name_of(line),
                line["op"],
                line["originAs"],
                line["replaced"]["originAs"]
            ]);
            assert_eq!(
                shown,
                json!([
                    name(key),
                    if new.is_some() {
                        "announce"
                    } else {
                        "withdraw"
                    },
                    new.or(old),
                    new.and(old)
                ])
            );
            assert!(
                (before.0 + 1..=after.0)
                    .contains(&((line["time"].as_f64().unwrap() * 1e6).round() as u64))
            );
        }
    }
}

fn name((view, prefix, peer, path_id): Key) -> String {
    let rd = prefix
        .family()
        .has_distinguishers()
        .then(|| prefix.distinguisher().to_string());
    let prefix = prefix
        .evpn()
        .map_or(prefix.ip().to_string(), |route| route.to_string());
    json!([VIEWS[view], rd, prefix, 64_500 + peer, path_id]).to_string()
}

fn name_of(line: &Value) -> String {
    Value::from(["view", "rd", "prefix", "peerAs", "pathId"].map(|key| line[key].clone()))
        .to_string()
}

/// The lines of a history, page after page.
fn pages(archive: &Archive, selection: &Selection, times: [Time; 2]) -> Vec<Value> {
    let (mut lines, mut after) = (Vec::new(), None::<Place>);
    loop {
        let changes = Arc::new(
            archive
                .changes(
                    selection,
                    (Some(times[0]), times[1]),
                    after,
                    Default::default(),
                )
                .unwrap(),
        );
        let frame = Frame {
            times,
            gaps: Vec::new(),
        };
        let cells = history::Cells {
            columns: Some(Column::ALL.to_vec()),
            shows_replaced: true,
        };
        let question = history::Question::Lines(cells, query::Sink::Ndjson);
        let (all, asked) = (changes.clone(), selection.clone());
        let open = Box::new(move || Box::new(all.walks(&asked)) as history::ViewHistories);
        let source = history::Source {
            selection,
            order: history::Order::Prefix,
            open,
        };
        let reply = render::history::respond(source, &question, frame);
        let text = query::to_vec(reply).unwrap();
        lines.extend(
            String::from_utf8(text)
                .unwrap()
                .lines()
                .map(|line| serde_json::from_str::<Value>(line).unwrap()),
        );
        let mut search = history::PageSearch::new(selection, Box::new(changes.walks(selection)));
        while search.step().unwrap() == query::Progress::More {}
        let Some(end) = search.next_after() else {
            return lines;
        };
        after = Some(history::parse_place(&history::spell_place(end)).unwrap());
    }
}

/// Returns whether anything has expired, and how many files were merged away.
fn play(seed: u64) -> (bool, usize) {
    let (folder, steps_back) = (Folder::new(), Arc::new(AtomicU64::new(0)));
    let mut world = World {
        rng: Rng::with_seed(seed),
        paths: BTreeMap::new(),
        changes: Vec::new(),
        seen: Vec::new(),
    };
    let (hour, mut merged) = (Duration::from_secs(3600), 0);
    let max_bytes = if seed.is_multiple_of(2) {
        150_000
    } else {
        u64::MAX
    };
    let usual = Rules {
        max_age: hour,
        max_bytes,
        max_backlog: u64::MAX,
        file_interval: hour,
        table_interval: hour,
        grace_time: hour,
    };
    let mut run = Run::start(&folder, usual, &steps_back);
    for _ in 0..60 {
        let mut soon = |one_in| {
            if world.rng.u8(..one_in) == 0 {
                Duration::ZERO
            } else {
                hour
            }
        };
        run.recording.set_rules(Rules {
            file_interval: soon(2),
            ..usual
        });
        let table_interval = soon(8);
        world.change(&mut run);
        run.recording.set_rules(Rules {
            table_interval,
            ..usual
        });
        match world.rng.u8(..20) {
            0 => {
                run.end(world.rng.bool());
                world.paths.clear();
                run = Run::start(&folder, usual, &steps_back);
            }
            1 => _ = steps_back.fetch_add(world.rng.u64(..50), Relaxed),
            2..12 => run.filer.step(),
            12..16 => {
                let had = run.archive.coverage().files;
                while run.tidier.step() {}
                merged += had - run.archive.coverage().files;
            }
            _ => {}
        }
        let (begins, place) = (
            run.archive.coverage().times.unwrap()[0],
            world.rng.usize(..world.seen.len()),
        );
        world.check_time(&run.archive, place, begins);
        world.check_history(&run.archive, begins);
    }
    run.end(true);
    let archive = Archive::open(
        &Location::Folder(folder.path().into()),
        &Identity::default(),
    )
    .unwrap();
    archive.last_time().unwrap();
    let begins = archive.coverage().times.unwrap()[0];
    (0..world.seen.len())
        .step_by(3)
        .for_each(|place| world.check_time(&archive, place, begins));
    let kept = world
        .changes
        .iter()
        .filter(|([before, _], ..)| *before >= begins)
        .count();
    assert_eq!(
        super::rows_in(&folder, "changes").len(),
        kept,
        "each change is in one file"
    );
    (begins > world.seen[0].0, merged)
}

#[test]
fn every_time_and_every_history_is_as_the_model_has_it() {
    let seeds = std::env::var("RIBSTREAM_TEST_SEEDS").map_or(6, |count| count.parse().unwrap());
    let outcomes: Vec<(bool, usize)> = (0..seeds).map(play).collect();
    assert!(
        outcomes.iter().any(|&(has_expired, _)| has_expired),
        "retention was not reached"
    );
    assert!(
        outcomes
            .iter()
            .any(|&(has_expired, merged)| !has_expired && merged > 0),
        "no files were merged"
    );
}
