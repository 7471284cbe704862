//! `group-by`, held against a count of the dump.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{assert_refused, rows};
use crate::support::bgp::*;
use crate::support::daemon::Daemon;
use crate::support::wire::dump;
use crate::support::world::{World, filter, hops, prefix_of, scan};
use crate::support::{assert_contains, file_with, ribstream};

const NAMES: [&str; 14] = [
    "originAs",
    "upstreamAs",
    "length",
    "community",
    "extendedCommunity",
    "asPathLength",
    "asPath",
    "prefix",
    "peer",
    "peerAs",
    "med",
    "localPref",
    "best",
    "pathId",
];

/// The values that a row counts under. They are worked out from the usual columns alone.
fn values(row: &Value, name: &str) -> Vec<Value> {
    let items = |column: &str| {
        let mut items = row[column]
            .as_array()
            .cloned()
            .filter(|items| !items.is_empty())
            .unwrap_or(vec![Value::Null]);
        items.sort_by_key(Value::to_string);
        items.dedup();
        items
    };
    match name {
        "community" => items("communities"),
        "extendedCommunity" => items("extendedCommunities"),
        "length" => vec![prefix_of(row).length().into()],
        "asPathLength" => vec![hops(row).len().into()],
        "upstreamAs" => {
            let mut path = hops(row);
            path.dedup();
            vec![
                path.iter()
                    .nth_back(1)
                    .map(|asn| asn.parse::<u32>().unwrap())
                    .into(),
            ]
        }
        column => vec![row[column].clone()],
    }
}

/// The rows of each group.
fn divide<'a>(rows: &'a [Value], names: &[&str]) -> BTreeMap<String, Vec<&'a Value>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for row in rows {
        let seconds = names
            .get(1)
            .map_or(vec![Value::Null], |name| values(row, name));
        for first in values(row, names[0]) {
            seconds.iter().for_each(|second| {
                groups
                    .entry(format!("{first} {second}"))
                    .or_default()
                    .push(row)
            });
        }
    }
    groups
}

fn keyed(lines: &[Value], names: &[&str], counts: [&str; 2]) -> BTreeMap<String, Value> {
    let key = |line: &Value| {
        format!(
            "{} {}",
            line[names[0]],
            names.get(1).map_or(&Value::Null, |&name| &line[name])
        )
    };
    let keyed: BTreeMap<_, _> = lines
        .iter()
        .map(|line| (key(line), json!(counts.map(|count| &line[count]))))
        .collect();
    assert_eq!(keyed.len(), lines.len());
    keyed
}

fn counted(rows: &[Value], names: &[&str]) -> BTreeMap<String, Value> {
    let prefixes = |rows: &[&Value]| {
        BTreeSet::from_iter(
            rows.iter()
                .map(|row| (row["rd"].to_string(), row["prefix"].to_string())),
        )
        .len()
    };
    divide(rows, names)
        .into_iter()
        .map(|(key, rows)| (key, json!([prefixes(&rows), rows.len()])))
        .collect()
}

fn some_names(world: &mut World) -> Vec<&'static str> {
    let mut names = NAMES.to_vec();
    world.rng.shuffle(&mut names);
    names.truncate(world.rng.usize(1..3));
    names
}

#[test]
fn groups_equal_a_count_of_the_dump() {
    for seed in 0..2 {
        let (mut world, mut found) = (World::new(seed, seed == 1), 0);
        for _ in 0..250 {
            world.churn(5);
            let ((query, tests), names) = (filter(&mut world.rng), some_names(&mut world));
            let path = format!("/bgp/ipv4?group-by={}{query}", names.join(","));
            let (all, groups, top) = world.at_one_version(|world| {
                (
                    world.dump(""),
                    rows(&world.daemon, &path),
                    rows(&world.daemon, &format!("{path}&limit=3")),
                )
            });
            assert_eq!(
                keyed(&groups, &names, ["prefixes", "paths"]),
                counted(&scan(&all, &tests), &names),
                "{path}"
            );
            assert!(
                groups.is_sorted_by_key(|line| std::cmp::Reverse(line["paths"].as_u64())),
                "{path}"
            );
            assert_eq!(top, groups[..groups.len().min(3)], "{path}");
            found += groups.len();
        }
        assert!(found > 2000, "{found}");
    }
}

#[test]
fn groups_of_the_past_and_of_changes_equal_a_count_of_their_lines() {
    let archive = tempfile::tempdir().unwrap();
    let mut world = World::with_flags(2, false, &["--archive", archive.path().to_str().unwrap()]);
    let at = rib::Time::from(std::time::SystemTime::now());
    world.churn(200);
    let (table, changes) = (
        world.dump(&format!("&at={at}")),
        rows(&world.daemon, "/bgp/ipv4/history"),
    );
    assert!(table.len() > 50 && changes.len() > 300 && table != world.dump(""));
    for _ in 0..40 {
        let names = some_names(&mut world);
        let groups = rows(
            &world.daemon,
            &format!("/bgp/ipv4?at={at}&group-by={}", names.join(",")),
        );
        assert_eq!(
            keyed(&groups, &names, ["prefixes", "paths"]),
            counted(&table, &names),
            "{names:?}"
        );

        let names = [names[0], "op"];
        let groups = rows(
            &world.daemon,
            &format!("/bgp/ipv4/history?group-by={}", names.join(",")),
        );
        let totals = |rows: Vec<&Value>| {
            json!([
                rows.len(),
                rows.iter().filter(|row| row["op"] == "withdraw").count()
            ])
        };
        let expected = divide(&changes, &names)
            .into_iter()
            .map(|(key, rows)| (key, totals(rows)))
            .collect();
        assert_eq!(
            keyed(&groups, &names, ["changes", "withdrawals"]),
            expected,
            "{names:?}"
        );
    }
    let mut expected = BTreeMap::<u64, u64>::new();
    changes.iter().for_each(|change| {
        *expected
            .entry(change["time"].as_f64().unwrap() as u64 / 2 * 2)
            .or_default() += 1
    });
    let spans = rows(&world.daemon, "/bgp/ipv4/history?group-by=time:2s");
    assert!(
        spans
            .iter()
            .map(|span| (
                span["time"].as_f64().unwrap() as u64,
                span["changes"].as_u64().unwrap()
            ))
            .eq(expected)
    );
}

#[test]
fn every_column_of_every_family_can_be_grouped_by() {
    let daemon = Daemon::families(&[]);
    for family in ["ipv4-vpn", "ipv6-vpn", "ipv4-labeled", "evpn"] {
        let all = rows(
            &daemon,
            &format!(
                "/bgp/{family}?format=ndjson&fields={}",
                query::Column::NAMES.join(",")
            ),
        );
        for &name in query::Column::NAMES {
            let groups = rows(&daemon, &format!("/bgp/{family}?group-by={name}"));
            let mut expected = BTreeMap::<String, u64>::new();
            for row in &all {
                let items = row[name]
                    .as_array()
                    .map_or(vec![row[name].clone()], Vec::clone);
                let mut items = BTreeSet::from_iter(items.iter().map(Value::to_string));
                items.extend(items.is_empty().then(|| "null".into()));
                items
                    .into_iter()
                    .for_each(|item| *expected.entry(item).or_default() += 1);
            }
            let found = groups
                .iter()
                .map(|line| (line[name].to_string(), line["paths"].as_u64().unwrap()));
            assert_eq!(BTreeMap::from_iter(found), expected, "{family} {name}");
        }
    }
}

#[test]
fn many_groups_come_in_order_and_too_many_are_refused() {
    let (_file, path) = file_with(&dump(30_000));
    let daemon = Daemon::start(&["--mrt", &path, "--max-groups", "30000"]);
    let url = daemon.url("/bgp/ipv4?group-by=prefix&limit=1");
    std::thread::scope(|scope| {
        let asking = [(); 8].map(|()| {
            scope.spawn(|| {
                crate::support::daemon::agent()
                    .get(&url)
                    .call()
                    .unwrap()
                    .status()
            })
        });
        assert_eq!(asking.map(|thread| thread.join().unwrap()), [200; 8]);
    });
    let groups = rows(&daemon, "/bgp/ipv4?group-by=prefix");
    let order = |line: &Value| {
        line["prefix"]
            .as_str()
            .map(|text| (text.len(), text.to_owned()))
    };
    assert!(
        groups.len() == 30_000
            && groups
                .windows(2)
                .all(|pair| order(&pair[0]) < order(&pair[1]))
    );

    let daemon = Daemon::start(&["--mrt", &path, "--max-groups", "29999"]);
    let cases = ["", "&limit=30000", "&format=csv", "&format=parquet"]
        .map(|more| format!("group-by=prefix{more}"));
    assert_refused(
        &daemon,
        "/bgp/ipv4",
        &cases
            .each_ref()
            .map(|query| (query.as_str(), "29999 groups of --max-groups")),
    );
    let shown = ribstream(&["show", "--http", &daemon.address, "--group-by", "prefix"]);
    assert_eq!((shown.code, shown.stdout.as_str()), (1, ""));
    assert_contains(&shown.stderr, "--max-groups");
    let shown = ribstream(&[
        "show",
        "--mrt",
        &path,
        "--group-by",
        "length",
        "--format",
        "csv",
    ]);
    assert_eq!(shown.stdout, "length,prefixes,paths\r\n24,30000,30000\r\n");
}

#[test]
fn a_name_from_a_router_stays_text_and_views_are_counted_apart() {
    let mut daemon = Daemon::start(&["--bmp-listen", "0"]);
    let mut router = Link::connect(&daemon.listener("BMP"), "127.0.0.1");
    router.send(&[
        initiation("-1+2"),
        POST_POLICY.up(),
        POST_POLICY.routes(announce("20.0.0.0/8", &[1])),
    ]);
    daemon.wait_for_paths(1);
    let views = rows(&daemon, "/bgp/ipv4?view=all&group-by=view,originAs&limit=5");
    let name = views[0]["view"].as_str().unwrap();
    assert!(views.len() == 1 && name.starts_with('-'), "{views:?}");
    assert_eq!(
        daemon.get("/bgp/ipv4?view=all&group-by=view&format=csv").1,
        format!("view,prefixes,paths\r\n'{name},1,1\r\n")
    );
}

#[test]
fn a_grouping_without_meaning_is_refused() {
    let daemon = Daemon::edge();
    assert_refused(
        &daemon,
        "/bgp/ipv4",
        &[
            ("group-by=colour", "one or two columns"),
            ("group-by=", "is not accepted"),
            ("group-by=peer,med,length", "one or two"),
            ("group-by=community,communities", "twice"),
            ("group-by=time:5m", "ask the history"),
            (
                "group-by=peer&fields=prefix",
                "fields: it does not go with group-by",
            ),
            ("group-by=peer&count=true", "count: it does not go"),
            ("group-by=peer&after=1.0.0.0/8", "no pages"),
            ("group-by=peer&format=mrt", "ndjson, csv, parquet or arrow"),
        ],
    );
    assert_refused(
        &daemon,
        "/bgp/ipv4/history",
        &[
            ("group-by=time", "time:5m"),
            ("group-by=time:1M", "time:5m"),
        ],
    );
    assert_refused(
        &daemon,
        "/show",
        &[(
            "cmd=show+bgp+summary&group-by=peer",
            "only to a list of routes",
        )],
    );
}

#[test]
fn clients_that_stall_in_large_groups_give_up_their_turns() {
    let (_file, path) = file_with(&dump(200_000));
    let daemon = Daemon::start(&["--mrt", &path, "--max-groups", "400000"]);
    let stalled = [(); 2].map(|()| daemon.request("/bgp/ipv4?group-by=prefix,asPath"));
    assert_eq!(rows(&daemon, "/bgp/ipv4?group-by=prefix&limit=1").len(), 1);
    let is_cut = |mut reply: ureq::http::Response<ureq::Body>| {
        std::io::copy(&mut reply.body_mut().as_reader(), &mut std::io::sink()).is_err()
    };
    assert!(stalled.into_iter().any(is_cut));
}
