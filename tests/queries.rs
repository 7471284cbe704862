//! Filters, pages and the change feed, held against plain scans of a table under random churn.

use std::collections::BTreeMap;
use std::net::IpAddr;

use fastrand::Rng;
use rib::Prefix;
use serde_json::Value;

use crate::support::bgp::*;
use crate::support::daemon::{Daemon, header, lines};
use crate::support::wire::*;

/// A router with three peers and perhaps a Loc-RIB, which sends whatever comes to mind.
struct World {
    rng: Rng,
    daemon: Daemon,
    link: Link,
    messages: usize,
    has_loc_rib: bool,
}

fn prefix(rng: &mut Rng) -> Prefix {
    format!("20.{}.0.0/{}", rng.u8(..), rng.u8(8..=14)).parse().unwrap()
}

impl World {
    fn new(seed: u64, has_loc_rib: bool) -> World {
        let mut daemon = Daemon::start(&["--bmp-listen", "127.0.0.1:0"]);
        let link = Link::connect(&daemon.listener("BMP"), "127.0.0.1");
        let mut world = World { rng: Rng::with_seed(seed), daemon, link, messages: 0, has_loc_rib };
        let ups = (1..4).map(|number| {
            Monitored { number, ..POST_POLICY }.up_with(
                &capability(69, &[0, 1, 1, 1]),
                &capability(69, &[0, 1, 1, 2]),
                &[],
            )
        });
        world.send(ups.chain(has_loc_rib.then(|| LOC_RIB.routes(announce("99.0.0.0/8", &[])))).collect());
        world.churn(300);
        world
    }

    fn send(&mut self, messages: Vec<Vec<u8>>) {
        self.messages += messages.len();
        self.link.send(&messages);
        let has_all = || self.daemon.try_metric("bmp_messages_total") == Some(self.messages as f64);
        crate::support::eventually("the messages", || has_all().then_some(()));
    }

    fn attributes(&mut self) -> Vec<u8> {
        let rng = &mut self.rng;
        let path: Vec<u32> = (0..rng.usize(1..3)).map(|_| [1, 2, 11, 65_546][rng.usize(..4)]).collect();
        let communities: Vec<u32> =
            (0..rng.usize(1..3)).map(|_| [0x1_0001, 0x1_0002, 0x2_0001, 0xffff_ff01][rng.usize(..4)]).collect();
        let start =
            [attr(0x40, 1, &[0]), attr(0x40, 2, &segment(SEQUENCE, &path)), attr(0x40, 3, &[192, 0, 2, rng.u8(1..3)])];
        [start.concat(), attr(0xc0, 8, &words(&communities)), attr(0xc0, 32, &words(&[1, rng.u32(..2), rng.u32(..2)]))]
            .concat()
    }

    fn churn(&mut self, changes: usize) {
        let mut messages = Vec::new();
        for _ in 0..changes {
            let number = self.rng.u8(u8::from(!self.has_loc_rib)..4);
            let (table, id) = if number == 0 {
                (LOC_RIB, String::new())
            } else {
                (Monitored { number, ..POST_POLICY }, format!("#{}", self.rng.u8(1..3)))
            };
            let route = nlri(&format!("{}{id}", prefix(&mut self.rng)));
            match self.rng.u8(..100) {
                0 if number > 0 => messages.extend([
                    table.down(),
                    table.up_with(&capability(69, &[0, 1, 1, 1]), &capability(69, &[0, 1, 1, 2]), &[]),
                ]),
                ..35 => messages.push(table.routes(update(&route, &[], &[]))),
                _ => messages.push(table.routes(update(&[], &self.attributes(), &route))),
            }
        }
        self.send(messages);
        // Until the sweep is over, the table moves between two requests.
        let swept = || {
            let counted = |peers: &Value| {
                peers.as_object().unwrap().values().map(|peer| peer["pfxRcd"].as_u64().unwrap()).sum::<u64>()
            };
            self.daemon.json("/bgp/views")["views"][0]["paths"]["ipv4"]
                == counted(&self.daemon.json("/bgp/summary")["ipv4Unicast"]["peers"])
        };
        crate::support::eventually("the sweep", || swept().then_some(()));
    }

    fn dump(&self, query: &str) -> Vec<Value> {
        lines(&mut self.daemon.request(&format!("/bgp/ipv4?format=ndjson{query}")))
    }
}

type Test = Box<dyn Fn(&Value, &[Value]) -> bool>;

fn has(column: &'static str, is_wanted: fn(&str) -> bool) -> Test {
    Box::new(move |row, _| row[column].as_array().unwrap().iter().any(|item| is_wanted(item.as_str().unwrap())))
}

fn scope(rng: &mut Rng) -> (String, Test) {
    let (targets, reach) = ([prefix(rng), prefix(rng)], ["exact", "longest", "longer", "shorter"][rng.usize(..4)]);
    let of = |row: &Value| row["prefix"].as_str().unwrap().parse::<Prefix>().unwrap();
    let selects = move |target: Prefix, row: &Value, all: &[Value]| match reach {
        "exact" => of(row) == target,
        "longer" => target.contains(of(row)),
        "shorter" => of(row).contains(target),
        _ => all.iter().map(of).filter(|one| one.contains(target)).max_by_key(|one| one.length()) == Some(of(row)),
    };
    (
        format!("&prefix={}&prefix={}&match={reach}", targets[0], targets[1]),
        Box::new(move |row, all| targets.iter().any(|&target| selects(target, row, all))),
    )
}

/// A query string, and what it means.
fn filter(rng: &mut Rng) -> (String, Vec<Test>) {
    let is = |column: &'static str, values: &'static [&str]| -> Test {
        Box::new(move |row, _| values.contains(&row[column].to_string().trim_matches('"')))
    };
    let mut choices: Vec<(String, Test)> = vec![
        ("&peer=192.0.2.1&peer=+192.0.2.3+".into(), is("peer", &["192.0.2.1", "192.0.2.3"])),
        ("&next-hop=192.0.2.2".into(), is("nextHop", &["192.0.2.2"])),
        ("&origin-as=AS1,1.10".into(), is("originAs", &["1", "65546"])),
        ("&best=true".into(), is("best", &["true"])),
        (
            "&as-path=_1_&as-path=%5E2$".into(),
            Box::new(|row, _| row["asPath"] == "2" || row["asPath"].as_str().unwrap().split(' ').any(|asn| asn == "1")),
        ),
        ("&large-community=1:*:1".into(), has("largeCommunities", |one| one.ends_with(":1"))),
        scope(rng),
    ];
    choices.push(match rng.bool() {
        true => {
            ("&community=*:2&community=NO_EXPORT".into(), has("communities", |one| one == "1:2" || one == "no-export"))
        }
        false => ("&community=1:*".into(), has("communities", |one| one.starts_with("1:"))),
    });
    rng.shuffle(&mut choices);
    choices.into_iter().take(rng.usize(..4)).unzip()
}

#[test]
fn filters_counts_and_pages_equal_a_scan() {
    for seed in 0..2 {
        let (mut world, mut found) = (World::new(seed, seed == 1), 0);
        for _ in 0..150 {
            world.churn(5);
            let (all, (query, tests)) = (world.dump(""), filter(&mut world.rng));
            let expected: Vec<Value> =
                all.iter().filter(|row| tests.iter().all(|test| test(row, &all))).cloned().collect();
            assert_eq!(world.dump(&query), expected, "{query}");
            let prefixes = expected.chunk_by(|a, b| a["prefix"] == b["prefix"]).count();
            assert_eq!(
                world.daemon.json(&format!("/bgp/ipv4?count=true{query}")),
                serde_json::json!({"prefixes": prefixes, "paths": expected.len()})
            );

            let limit = world.rng.usize(1..40);
            let (mut next, mut joined, mut pages) =
                (Some(format!("/bgp/ipv4?format=ndjson&limit={limit}{query}")), Vec::new(), 0);
            while let Some(path) = next {
                let mut page = world.daemon.request(&path);
                next = header(&page, "link").map(|link| link.strip_suffix(">; rel=\"next\"").unwrap()[1..].to_owned());
                joined.extend(lines(&mut page));
                pages += 1;
            }
            assert_eq!((&joined, pages), (&expected, prefixes.div_ceil(limit).max(1)), "{query} {limit}");
            found += expected.len();
        }
        assert!(found > 3000, "{found}");
    }
}

type Mirror = BTreeMap<(String, IpAddr, u64), Value>;

fn keyed(row: Value) -> ((String, IpAddr, u64), Value) {
    ((row["prefix"].to_string(), row["peer"].as_str().unwrap().parse().unwrap(), row["pathId"].as_u64().unwrap()), row)
}

/// Applies the changes since a token, and moves that on.
fn follow(daemon: &Daemon, query: &str, token: &mut String, mirror: &mut Mirror) {
    let mut feed = lines(&mut daemon.request(&format!("/bgp/ipv4/changes?since={token}{query}")));
    *token = feed.pop().unwrap()["token"].as_str().unwrap().into();
    for mut line in feed {
        let op = line.as_object_mut().unwrap().shift_remove("op").unwrap();
        let (key, row) = keyed(line);
        let is_news =
            if op == "withdraw" { mirror.remove(&key).is_some() } else { mirror.insert(key, row.clone()) != Some(row) };
        assert!(is_news, "{query}");
    }
}

#[test]
fn a_dump_plus_its_changes_equals_the_table() {
    for seed in 2..4 {
        // Mirrors sit out some rounds, so that changes are merged.
        let (mut world, mut lazy) = (World::new(seed, seed == 3), Rng::with_seed(seed));
        let mut mirrors: Vec<(String, String, Mirror)> = Vec::new();
        for query in [String::new()].into_iter().chain((0..25).map(|_| filter(&mut world.rng).0)) {
            let mut dump = world.daemon.request(&format!("/bgp/ipv4?format=ndjson{query}"));
            mirrors.push((
                query,
                header(&dump, "etag").unwrap()[2..].replace('"', ""),
                lines(&mut dump).into_iter().map(keyed).collect(),
            ));
        }
        for _ in 0..30 {
            let size = world.rng.usize(1..60);
            world.churn(size);
            for (query, token, mirror) in mirrors.iter_mut().filter(|_| lazy.u8(..3) > 0) {
                // A timer may move best paths between two requests. The promise is about the table at the token.
                let dump = (0..3).find_map(|_| {
                    follow(&world.daemon, query, token, mirror);
                    let mut dump = world.daemon.request(&format!("/bgp/ipv4?format=ndjson{query}"));
                    (header(&dump, "etag") == Some(format!("W/\"{token}\""))).then(|| lines(&mut dump))
                });
                assert_eq!(*mirror, dump.expect("a dump at the token").into_iter().map(keyed).collect(), "{query}");
            }
        }
    }
}
