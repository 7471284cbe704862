//! Three routers and a zebra that send seeded routes, and the answers that follow from what they sent.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::{SystemTime, UNIX_EPOCH};

use rib::Prefix;
use serde_json::{Value, json};

use super::{Cell, Question, Source};
use crate::support::bgp::*;
use crate::support::daemon::{Daemon, header};
use crate::support::eventually;
use crate::support::netlink::{bgp_route, fpm};
use crate::support::wire::{basic, ip, mp_reach, mp_unreach, nlri, update};

const ROUTERS: [&str; 3] = ["core", "edge1", "edge2"];
/// `core` sends no Loc-RIB, and so has no routes of its own.
pub const VIEWS: [&str; 8] = [
    "core",
    "edge1",
    "core/post-policy",
    "routers",
    "edge*",
    "edge2,core",
    "*/loc-rib",
    "all",
];
pub const ADDRESSES: [&str; 5] = [
    "20.1.1.1",
    "20.2.0.9",
    "20.5.77.1",
    "2001:db8:3::1",
    "99.0.0.1",
];

/// A filter as the daemon is asked for it, and as a scan decides it.
#[derive(Clone, Copy, Debug)]
pub struct Filter {
    pub query: &'static str,
    matches: fn(&Value) -> bool,
}

pub const FILTERS: [Filter; 5] = [
    Filter {
        query: "",
        matches: |_| true,
    },
    Filter {
        query: "&neighbor-as=64501",
        matches: |path| path["neighborAs"] == 64_501,
    },
    Filter {
        query: "&origin-as=!7",
        matches: |path| path["originAs"] != 7,
    },
    Filter {
        query: "&peer=!192.0.2.2",
        matches: |path| path["peer"] != "192.0.2.2",
    },
    Filter {
        query: "&length=20-48",
        matches: |path| prefix_of(path).length() >= 20,
    },
];

/// A router, one of its peers or 0 for itself, and a prefix.
type Key = (&'static str, u8, String);
/// The AS path of each.
type Paths = BTreeMap<Key, Vec<u32>>;

pub struct Model {
    pub daemon: Daemon,
    pub past_time: String,
    /// Those of the past time, by family and views.
    tokens: BTreeMap<(&'static str, &'static str), String>,
    past: Paths,
    present: Paths,
    history: Vec<(&'static str, Key, Vec<u32>)>,
    /// The gateway of each route.
    kernel: BTreeMap<String, String>,
    links: Vec<Link>,
    _archive: tempfile::TempDir,
}

fn prefix_of(line: &Value) -> Prefix {
    line["prefix"].as_str().unwrap().parse().unwrap()
}

fn random_prefix(rng: &mut fastrand::Rng) -> String {
    match rng.u8(..3) {
        0 => format!("20.{}.0.0/16", rng.u8(..6)),
        1 => format!("20.{}.{}.0/24", rng.u8(..6), rng.u8(..2)),
        _ => format!("2001:db8:{}::/48", rng.u8(1..9)),
    }
}

fn message((_, number, prefix): &Key, as_path: Option<&[u32]>) -> Vec<u8> {
    let table = if *number == 0 {
        LOC_RIB
    } else {
        Monitored {
            number: *number,
            ..POST_POLICY
        }
    };
    table.routes(match (as_path, prefix.contains(':')) {
        (Some(as_path), false) => announce(prefix, as_path),
        (None, false) => withdraw(prefix),
        (Some(as_path), true) => update(
            &[],
            &[
                basic(as_path),
                mp_reach(2, 1, &ip("2001:db8::1"), &nlri(prefix)),
            ]
            .concat(),
            &[],
        ),
        (None, true) => update(&[], &mp_unreach(2, &nlri(prefix)), &[]),
    })
}

fn views_of(choice: &str) -> Vec<String> {
    let loc_ribs = ["edge1/loc-rib", "edge2/loc-rib"].map(String::from);
    match choice {
        "routers" => ROUTERS.map(String::from).into(),
        "edge*" => vec!["edge1".into(), "edge2".into()],
        "*/loc-rib" => loc_ribs.into(),
        "all" => [
            &loc_ribs[..],
            &ROUTERS.map(|router| format!("{router}/post-policy")),
        ]
        .concat(),
        list => list.split(',').map(String::from).collect(),
    }
}

/// The line of a path in each of the cell's views that has it. The filter is not applied.
fn lines(cell: Cell, (router, number, prefix): &Key, as_path: &[u32]) -> Vec<Value> {
    let is_ipv6 = prefix.contains(':');
    let kind = if *number == 0 {
        "loc-rib"
    } else {
        "post-policy"
    };
    let peer = if *number == 0 {
        "0.0.0.0".into()
    } else {
        format!("192.0.2.{number}")
    };
    let shows = |view: &String| {
        (view == router || *view == format!("{router}/{kind}"))
            && (cell.family == "all" || !is_ipv6)
    };
    let line = |view| {
        json!({
            "view": view, "router": router, "prefix": prefix, "peer": peer,
            "asPath": Vec::from_iter(as_path.iter().map(u32::to_string)).join(" "),
            "asPathLength": as_path.len(), "neighborAs": as_path.first(), "originAs": as_path.last().unwrap_or(&65_000),
        })
    };
    views_of(cell.views)
        .into_iter()
        .filter(shows)
        .map(line)
        .collect()
}

fn table(cell: Cell, paths: &Paths) -> Vec<Value> {
    paths
        .iter()
        .flat_map(|(key, as_path)| lines(cell, key, as_path))
        .collect()
}

fn matching(cell: Cell, paths: &Paths) -> Vec<Value> {
    table(cell, paths)
        .into_iter()
        .filter(cell.filter.matches)
        .collect()
}

fn with(mut line: Value, key: &str, value: &str) -> Value {
    line[key] = value.into();
    line
}

fn groups(lines: Vec<Value>, column: &str) -> Vec<Value> {
    let values = HashSet::<&Value>::from_iter(lines.iter().map(|line| &line[column]));
    let group = |value: &Value| {
        let members = Vec::from_iter(lines.iter().filter(|line| line[column] == *value));
        json!({
            column: members[0][column], "paths": members.len(), "changes": members.len(),
            "prefixes": BTreeSet::from_iter(members.iter().copied().map(prefix_of)).len(),
            "withdrawals": members.iter().filter(|line| line["op"] == "withdraw").count(),
        })
    };
    values.into_iter().map(group).collect()
}

fn prefixes(lines: impl IntoIterator<Item = Value>) -> BTreeSet<String> {
    lines
        .into_iter()
        .map(|line| prefix_of(&line).to_string())
        .collect()
}

fn only_in(one: &BTreeSet<String>, other: &BTreeSet<String>, op: &str) -> Vec<Value> {
    one.difference(other)
        .map(|prefix| json!({"op": op, "prefix": prefix}))
        .collect()
}

fn lookups(cell: Cell, paths: &Paths) -> Vec<Value> {
    let all = table(cell, paths);
    let mut answers = Vec::new();
    for address in ADDRESSES {
        for view in views_of(cell.views) {
            let holds = |line: &&Value| {
                line["view"] == view
                    && prefix_of(line).contains(Prefix::host(address.parse().unwrap()))
            };
            let longest = all
                .iter()
                .filter(holds)
                .map(prefix_of)
                .max_by_key(|prefix| prefix.length());
            let is_answer =
                |line: &&Value| Some(prefix_of(line)) == longest && (cell.filter.matches)(line);
            let before = answers.len();
            answers.extend(
                all.iter()
                    .filter(holds)
                    .filter(is_answer)
                    .map(|line| with(line.clone(), "query", address)),
            );
            if answers.len() == before {
                answers.push(json!({"query": address, "view": view}));
            }
        }
    }
    answers
}

impl Model {
    /// Each router gets changes, and last a marker to wait for.
    fn change(&mut self, rng: &mut fastrand::Rng, count: usize, marker: &str) {
        for (place, router) in ROUTERS.into_iter().enumerate() {
            let mut keys = Vec::from_iter((0..count).map(|_| {
                (
                    router,
                    rng.u8(u8::from(router == "core")..4),
                    random_prefix(rng),
                )
            }));
            keys.push((router, 1, marker.into()));
            for key in keys {
                let mut as_path = vec![64_500 + u32::from(key.1), rng.u32(7..10), rng.u32(7..10)];
                as_path.truncate(if key.1 == 0 { 0 } else { rng.usize(2..4) });
                match self.present.remove(&key) {
                    Some(old) if old == as_path || rng.bool() => {
                        self.links[place].send(&[message(&key, None)]);
                        self.history.push(("withdraw", key, old));
                    }
                    _ => {
                        self.links[place].send(&[message(&key, Some(&as_path))]);
                        self.history
                            .push(("announce", key.clone(), as_path.clone()));
                        self.present.insert(key, as_path);
                    }
                }
            }
        }
        let marked = format!("/bgp/ipv4?view=routers&prefix={marker}&format=ndjson");
        eventually("the markers", || {
            (self.daemon.get(&marked).1.lines().count() == ROUTERS.len()).then_some(())
        });
    }

    fn connect_zebra(&mut self, rng: &mut fastrand::Rng) {
        let mut zebra = Link::connect(&self.daemon.listener("FPM"), "127.0.0.1");
        let prefixes = (0..20)
            .map(|_| random_prefix(rng))
            .filter(|prefix| !prefix.contains(':'));
        for prefix in prefixes
            .collect::<Vec<_>>()
            .into_iter()
            .chain(["42.0.0.0/24".into()])
        {
            let gateway = format!("192.0.2.{}", rng.u8(10..12));
            zebra.send(&[fpm(bgp_route(&prefix, &gateway))]);
            self.kernel.insert(prefix, gateway);
        }
        self.links.push(zebra);
        eventually("the marker", || {
            self.daemon
                .get("/kernel/ipv4?format=csv")
                .1
                .contains("42.0.0.0/24")
                .then_some(())
        });
    }

    pub fn play(rng: &mut fastrand::Rng) -> Model {
        let archive = tempfile::tempdir().unwrap();
        let mut daemon = Daemon::start(&[
            "--bmp-listen",
            "127.0.0.1:0",
            "--fpm-listen",
            "0",
            "--archive",
            archive.path().to_str().unwrap(),
        ]);
        let mut links = Vec::new();
        for (place, router) in ROUTERS.into_iter().enumerate() {
            let mut link =
                Link::connect(&daemon.listener("BMP"), &format!("127.0.0.{}", place + 1));
            link.send(&[initiation(router)]);
            link.send(&Vec::from_iter((router != "core").then(|| LOC_RIB.up())));
            link.send(&[1, 2, 3].map(|number| {
                Monitored {
                    number,
                    ..POST_POLICY
                }
                .up()
            }));
            links.push(link);
        }
        let mut model = Model {
            daemon,
            past_time: String::new(),
            tokens: BTreeMap::new(),
            past: Paths::new(),
            present: Paths::new(),
            history: Vec::new(),
            kernel: BTreeMap::new(),
            links,
            _archive: archive,
        };
        model.change(rng, 40, "40.0.0.0/24");
        model.past = model.present.clone();
        model.past_time = format!(
            "{:.6}",
            SystemTime::now()
                .duration_since(UNIX_EPOCH)
                .unwrap()
                .as_secs_f64()
        );
        for (family, views) in VIEWS
            .iter()
            .flat_map(|&views| [("ipv4", views), ("all", views)])
        {
            let dump = model
                .daemon
                .request(&format!("/bgp/{family}?view={views}&format=ndjson"));
            model.tokens.insert(
                (family, views),
                header(&dump, "etag")
                    .unwrap()
                    .replace("W/", "")
                    .replace('"', ""),
            );
        }
        model.change(rng, 30, "41.0.0.0/24");
        model.connect_zebra(rng);
        model
    }

    pub fn token(&self, family: &'static str, views: &'static str) -> &str {
        &self.tokens[&(family, views)]
    }

    /// What a client has that took a dump at the past time, and then these lines of the feed.
    pub fn after_feed(&self, cell: Cell, feed: &[u8]) -> Vec<u8> {
        let key = |line: &Value| json!([line["view"], line["prefix"], line["peer"]]).to_string();
        let mut copy = BTreeMap::from_iter(
            matching(cell, &self.past)
                .into_iter()
                .map(|line| (key(&line), line)),
        );
        for line in serde_json::Deserializer::from_slice(feed)
            .into_iter::<Value>()
            .map(Result::unwrap)
        {
            match line["op"].as_str().unwrap() {
                "announce" => _ = copy.insert(key(&line), line),
                "withdraw" => assert!(copy.remove(&key(&line)).is_some(), "{line}"),
                other => assert_eq!(other, "sync"),
            }
        }
        copy.values()
            .flat_map(|line| line.to_string().into_bytes())
            .collect()
    }

    /// All paths of peers have the next hop 192.0.2.10. A Loc-RIB names only the router's own as best, which need no route.
    fn against_kernel(&self, cell: Cell) -> Vec<Value> {
        let paths = table(cell, &self.present);
        let own = prefixes(
            paths
                .iter()
                .filter(|line| line["asPathLength"] == 0)
                .cloned(),
        );
        let best = prefixes(paths.into_iter().filter(|line| line["router"] == "core"));
        let routes = BTreeSet::from_iter(self.kernel.keys().cloned());
        let elsewhere = best
            .intersection(&routes)
            .filter(|&prefix| self.kernel[prefix] != "192.0.2.10");
        let different = elsewhere
            .map(|prefix| json!({"op": "different", "prefix": prefix}))
            .collect();
        [
            only_in(&best, &routes, "only-bgp"),
            only_in(&routes, &(&best | &own), "only-kernel"),
            different,
        ]
        .concat()
    }

    /// The lines that a cell must have. For a count, those that it counts.
    pub fn scan(&self, cell: Cell) -> Vec<Value> {
        let paths = if cell.source == Source::Past {
            &self.past
        } else {
            &self.present
        };
        let rows: Vec<Value> = match cell.source {
            Source::Present | Source::Past | Source::Feed => matching(cell, paths),
            Source::History => {
                let changes = self.history.iter().flat_map(|(op, key, as_path)| {
                    lines(cell, key, as_path)
                        .into_iter()
                        .map(|line| with(line, "op", op))
                });
                changes.filter(cell.filter.matches).collect()
            }
            Source::Kernel => self
                .kernel
                .iter()
                .map(|(prefix, gateway)| json!({"prefix": prefix, "nextHop": gateway}))
                .collect(),
        };
        match cell.question {
            Question::List | Question::Pages | Question::Count => rows,
            Question::Groups => groups(rows, cell.columns()[0]),
            Question::Lookup => lookups(cell, paths),
            Question::Diff if cell.source == Source::Kernel => self.against_kernel(cell),
            Question::Diff => {
                let short = rows
                    .iter()
                    .filter(|line| line["asPathLength"].as_u64() <= Some(2))
                    .cloned();
                only_in(&prefixes(rows.clone()), &prefixes(short), "only-here")
            }
        }
    }
}
