//! A table under random churn, and random filters with what they mean.

use fastrand::Rng;
use rib::Prefix;
use serde_json::Value;

use super::bgp::*;
use super::daemon::{Daemon, header, lines};
use super::eventually;
use super::wire::*;

/// A router with three peers and perhaps a Loc-RIB, which sends whatever comes to mind.
pub struct World {
    pub rng: Rng,
    pub daemon: Daemon,
    link: Link,
    messages: usize,
    has_loc_rib: bool,
}

pub fn prefix(rng: &mut Rng) -> Prefix {
    format!("20.{}.0.0/{}", rng.u8(..), rng.u8(8..=14))
        .parse()
        .unwrap()
}

impl World {
    pub fn new(seed: u64, has_loc_rib: bool) -> World {
        World::with_flags(seed, has_loc_rib, &[])
    }

    pub fn with_flags(seed: u64, has_loc_rib: bool, flags: &[&str]) -> World {
        let mut daemon = Daemon::start(&[&["--bmp-listen", "127.0.0.1:0"], flags].concat());
        let link = Link::connect(&daemon.listener("BMP"), "127.0.0.1");
        let mut world = World {
            rng: Rng::with_seed(seed),
            daemon,
            link,
            messages: 0,
            has_loc_rib,
        };
        let ups = (1..4).map(|number| {
            Monitored {
                number,
                ..POST_POLICY
            }
            .up_with(
                &capability(69, &[0, 1, 1, 1]),
                &capability(69, &[0, 1, 1, 2]),
                &[],
            )
        });
        world.send(
            ups.chain(has_loc_rib.then(|| LOC_RIB.routes(announce("99.0.0.0/8", &[]))))
                .collect(),
        );
        world.churn(300);
        world
    }

    pub fn send(&mut self, messages: Vec<Vec<u8>>) {
        self.messages += messages.len();
        self.link.send(&messages);
        let has_all = || self.daemon.try_metric("bmp_messages_total") == Some(self.messages as f64);
        eventually("the messages", || has_all().then_some(()));
    }

    fn attributes(&mut self) -> Vec<u8> {
        let rng = &mut self.rng;
        let path: Vec<u32> = (0..rng.usize(1..4))
            .map(|_| [1, 2, 11, 65_546][rng.usize(..4)])
            .collect();
        let communities: Vec<u32> = (0..rng.usize(..3))
            .map(|_| [0x1_0001, 0x1_0002, 0x2_0001, 0xffff_ff01][rng.usize(..4)])
            .collect();
        let start = [
            attr(0x40, 1, &[0]),
            attr(0x40, 2, &segment(SEQUENCE, &path)),
            attr(0x40, 3, &[192, 0, 2, rng.u8(1..3)]),
        ];
        let optional = [
            (rng.bool(), attr(0x80, 4, &words(&[rng.u32(..3) * 10]))),
            (rng.bool(), attr(0x40, 5, &words(&[rng.u32(1..3) * 100]))),
            (!communities.is_empty(), attr(0xc0, 8, &words(&communities))),
            (
                rng.bool(),
                attr(0xc0, 16, &[0, rng.u8(2..4), 0, 1, 0, 0, 0, rng.u8(1..3)]),
            ),
            (
                true,
                attr(0xc0, 32, &words(&[1, rng.u32(..2), rng.u32(..2)])),
            ),
        ];
        start
            .into_iter()
            .chain(
                optional
                    .into_iter()
                    .filter_map(|(is_there, one)| is_there.then_some(one)),
            )
            .flatten()
            .collect()
    }

    pub fn churn(&mut self, changes: usize) {
        let mut messages = Vec::new();
        for _ in 0..changes {
            let number = self.rng.u8(u8::from(!self.has_loc_rib)..4);
            let (table, id) = if number == 0 {
                (LOC_RIB, String::new())
            } else {
                (
                    Monitored {
                        number,
                        ..POST_POLICY
                    },
                    format!("#{}", self.rng.u8(1..3)),
                )
            };
            let route = nlri(&format!("{}{id}", prefix(&mut self.rng)));
            match self.rng.u8(..100) {
                0 if number > 0 => messages.extend([
                    table.down(),
                    table.up_with(
                        &capability(69, &[0, 1, 1, 1]),
                        &capability(69, &[0, 1, 1, 2]),
                        &[],
                    ),
                ]),
                ..35 => messages.push(table.routes(update(&route, &[], &[]))),
                _ => messages.push(table.routes(update(&[], &self.attributes(), &route))),
            }
        }
        self.send(messages);
        // Until the sweep is over, the table moves between two requests.
        let swept = || {
            let counted = |peers: &Value| {
                peers
                    .as_object()
                    .unwrap()
                    .values()
                    .map(|peer| peer["pfxRcd"].as_u64().unwrap())
                    .sum::<u64>()
            };
            self.daemon.json("/bgp/views")["views"][0]["paths"]["ipv4"]
                == counted(&self.daemon.json("/bgp/summary")["ipv4Unicast"]["peers"])
        };
        eventually("the sweep", || swept().then_some(()));
    }

    /// What `ask` finds while the table stands still. A timer of the daemon's may move best paths between two requests.
    pub fn at_one_version<T>(&self, ask: impl Fn(&World) -> T) -> T {
        let version = || header(&self.daemon.request("/bgp/ipv4?limit=1"), "etag");
        let attempt = |_| {
            let (before, found) = (version(), ask(self));
            (version() == before).then_some(found)
        };
        (0..3).find_map(attempt).expect("a table that stands still")
    }

    pub fn dump(&self, query: &str) -> Vec<Value> {
        lines(
            &mut self
                .daemon
                .request(&format!("/bgp/ipv4?format=ndjson{query}")),
        )
    }
}

pub type Test = Box<dyn Fn(&Value, &[Value]) -> bool>;

fn has(column: &'static str, is_wanted: fn(&str) -> bool) -> Test {
    Box::new(move |row, _| {
        row[column]
            .as_array()
            .unwrap()
            .iter()
            .any(|item| is_wanted(item.as_str().unwrap()))
    })
}

pub fn prefix_of(row: &Value) -> Prefix {
    row["prefix"].as_str().unwrap().parse().unwrap()
}

fn scope(rng: &mut Rng) -> (String, Test) {
    let reach = ["exact", "longest", "longer", "shorter", "more-specific"][rng.usize(..5)];
    let mut some = |count| Vec::from_iter(std::iter::repeat_with(|| prefix(rng)).take(count));
    let shapes: &[_] = match reach {
        "longest" => &[(2, 0)],
        "more-specific" => &[(3, 0)],
        _ => &[(2, 0), (3, 2), (0, 2)],
    };
    let mut lists: Vec<_> = shapes
        .iter()
        .map(|&(wanted, excluded)| (some(wanted), some(excluded)))
        .collect();
    let (wanted, excluded) = lists.swap_remove(rng.usize(..shapes.len()));
    let selects = move |target: Prefix, row: &Value, all: &[Value]| match reach {
        "exact" => prefix_of(row) == target,
        "longer" | "more-specific" => target.contains(prefix_of(row)),
        "shorter" => prefix_of(row).contains(target),
        _ => {
            all.iter()
                .map(prefix_of)
                .filter(|one| one.contains(target))
                .max_by_key(|one| one.length())
                == Some(prefix_of(row))
        }
    };
    let values = wanted
        .iter()
        .map(|one| format!("&prefix={one}"))
        .chain(excluded.iter().map(|one| format!("&prefix=!{one}")));
    let query = format!("{}&match={reach}", values.collect::<String>());
    let test = move |row: &Value, all: &[Value]| {
        let is_among = |list: &[Prefix]| list.iter().any(|&target| selects(target, row, all));
        let is_listed = reach == "more-specific" && wanted.contains(&prefix_of(row));
        (wanted.is_empty() || is_among(&wanted)) && !is_among(&excluded) && !is_listed
    };
    (query, Box::new(test))
}

fn is(column: &'static str, values: &'static [&str]) -> Test {
    Box::new(move |row, _| values.contains(&row[column].to_string().trim_matches('"')))
}

pub fn hops(row: &Value) -> Vec<&str> {
    row["asPath"].as_str().unwrap().split_whitespace().collect()
}

/// A query string, and what it means.
pub fn filter(rng: &mut Rng) -> (String, Vec<Test>) {
    let conditions: Vec<(&str, &[&str], Test)> = vec![
        (
            "peer",
            &["192.0.2.1", "+192.0.2.3+"],
            is("peer", &["192.0.2.1", "192.0.2.3"]),
        ),
        (
            "peer-as",
            &["64502-AS64503"],
            is("peerAs", &["64502", "64503"]),
        ),
        ("next-hop", &["192.0.2.2"], is("nextHop", &["192.0.2.2"])),
        (
            "origin-as",
            &["AS1", "1.10"],
            is("originAs", &["1", "65546"]),
        ),
        ("best", &["true"], is("best", &["true"])),
        (
            "as-path",
            &["_1_", "%5E2$"],
            Box::new(|row, _| row["asPath"] == "2" || hops(row).contains(&"1")),
        ),
        (
            "as-path-length",
            &["2-"],
            Box::new(|row, _| hops(row).len() >= 2),
        ),
        (
            "length",
            &["/9", "12-13"],
            Box::new(|row, _| [9, 12, 13].contains(&prefix_of(row).length())),
        ),
        ("med", &["0-10"], is("med", &["0", "10"])),
        (
            "local-pref",
            &["200", "none"],
            is("localPref", &["200", "null"]),
        ),
        (
            "large-community",
            &["1:*:1"],
            has("largeCommunities", |one| one.ends_with(":1")),
        ),
        (
            "route-target",
            &["1:2"],
            has("extendedCommunities", |one| one == "RT:1:2"),
        ),
        (
            "extended-community",
            &["SoO:1:*", "rt:1:1"],
            has("extendedCommunities", |one| {
                one.starts_with("SoO") || one == "RT:1:1"
            }),
        ),
        match rng.bool() {
            true => (
                "community",
                &["*:2", "NO_EXPORT"],
                has("communities", |one| one == "1:2" || one == "no-export"),
            ),
            false => (
                "community",
                &["1:*"],
                has("communities", |one| one.starts_with("1:")),
            ),
        },
    ];
    let mut choices = vec![scope(rng)];
    for (name, values, test) in conditions {
        let (sign, is_list) = (["", "!"][rng.usize(..2)], rng.bool() && name != "as-path");
        let values: Vec<String> = values
            .iter()
            .map(|value| format!("{sign}{value}"))
            .collect();
        let query = format!(
            "&{name}={}",
            values.join(&if is_list {
                ",".into()
            } else {
                format!("&{name}=")
            })
        );
        choices.push((
            query,
            Box::new(move |row, all| test(row, all) == sign.is_empty()),
        ));
    }
    // The scope often stays in front, since it has the most forms.
    let first = usize::from(rng.u8(..4) == 0);
    rng.shuffle(&mut choices[first..]);
    choices.into_iter().take(rng.usize(..4)).unzip()
}

/// The rows of `all` that pass.
pub fn scan(all: &[Value], tests: &[Test]) -> Vec<Value> {
    all.iter()
        .filter(|row| tests.iter().all(|test| test(row, all)))
        .cloned()
        .collect()
}
