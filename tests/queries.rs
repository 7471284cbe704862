//! Filters, pages and the change feed, held against plain scans of a table under random churn.

use std::collections::BTreeMap;
use std::net::IpAddr;

use fastrand::Rng;
use serde_json::Value;

use crate::support::daemon::{Daemon, header, lines, next_page};
use crate::support::world::{World, filter, scan};

#[test]
fn filters_counts_and_pages_equal_a_scan() {
    for seed in 0..2 {
        let (mut world, mut found) = (World::new(seed, seed == 1), 0);
        for _ in 0..250 {
            world.churn(5);
            let (all, (query, tests)) = (world.dump(""), filter(&mut world.rng));
            let expected = scan(&all, &tests);
            assert_eq!(world.dump(&query), expected, "{query}");
            let prefixes = expected.chunk_by(|a, b| a["prefix"] == b["prefix"]).count();
            assert_eq!(
                world.daemon.json(&format!("/bgp/ipv4?count=true{query}")),
                serde_json::json!({"prefixes": prefixes, "paths": expected.len()})
            );

            let limit = world.rng.usize(1..40);
            let (mut next, mut joined, mut pages) = (
                Some(format!("/bgp/ipv4?format=ndjson&limit={limit}{query}")),
                Vec::new(),
                0,
            );
            while let Some(path) = next {
                let mut page = world.daemon.request(&path);
                next = next_page(&path, &page);
                joined.extend(lines(&mut page));
                pages += 1;
            }
            assert_eq!(
                (&joined, pages),
                (&expected, prefixes.div_ceil(limit).max(1)),
                "{query} {limit}"
            );
            found += expected.len();
        }
        assert!(found > 5000, "{found}");
    }
}

type Mirror = BTreeMap<(String, IpAddr, u64), Value>;

fn keyed(row: Value) -> ((String, IpAddr, u64), Value) {
    (
        (
            row["prefix"].to_string(),
            row["peer"].as_str().unwrap().parse().unwrap(),
            row["pathId"].as_u64().unwrap(),
        ),
        row,
    )
}

/// Applies the changes since a token, and moves that on.
fn follow(daemon: &Daemon, query: &str, token: &mut String, mirror: &mut Mirror) {
    let mut feed = lines(&mut daemon.request(&format!("/bgp/ipv4/changes?since={token}{query}")));
    *token = feed.pop().unwrap()["token"].as_str().unwrap().into();
    for mut line in feed {
        let op = line.as_object_mut().unwrap().shift_remove("op").unwrap();
        let (key, row) = keyed(line);
        let is_news = if op == "withdraw" {
            mirror.remove(&key).is_some()
        } else {
            mirror.insert(key, row.clone()) != Some(row)
        };
        assert!(is_news, "{query}");
    }
}

#[test]
fn a_dump_plus_its_changes_equals_the_table() {
    for seed in 2..4 {
        // Mirrors sit out some rounds, so that changes are merged.
        let (mut world, mut lazy) = (World::new(seed, seed == 3), Rng::with_seed(seed));
        let mut mirrors: Vec<(String, String, Mirror)> = Vec::new();
        for query in [String::new()]
            .into_iter()
            .chain((0..25).map(|_| filter(&mut world.rng).0))
        {
            let mut dump = world
                .daemon
                .request(&format!("/bgp/ipv4?format=ndjson{query}"));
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
                    let mut dump = world
                        .daemon
                        .request(&format!("/bgp/ipv4?format=ndjson{query}"));
                    (header(&dump, "etag") == Some(format!("W/\"{token}\"")))
                        .then(|| lines(&mut dump))
                });
                assert_eq!(
                    *mirror,
                    dump.expect("a dump at the token")
                        .into_iter()
                        .map(keyed)
                        .collect(),
                    "{query}"
                );
            }
        }
    }
}
