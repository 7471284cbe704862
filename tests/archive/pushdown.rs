//! A past table reads only the columns and row groups that a question needs. Its answers must be those of the live table.

use crate::support::bgp::withdraw;
use fastrand::Rng;

use super::Folder;
use crate::support::daemon::{Daemon, agent};
use crate::support::file_with;
use crate::support::wire::{attr, basic, bgp4mp, nlri, nth_prefix, peer_index, rib, update, words};

/// Enough for a dozen row groups.
const PREFIXES: u32 = 70_000;

fn attributes(rng: &mut Rng, prefix: u32) -> Vec<u8> {
    let path = match rng.u8(..20) {
        0 => vec![],
        1 => vec![64_501, 666],
        _ => vec![64_501, rng.u32(1..4), 1000 + prefix / 500],
    };
    let med = attr(0x80, 4, &words(&[rng.u32(..3)]));
    let communities = attr(
        0xc0,
        8,
        &words(&[0x1_0000 + rng.u32(..4), 0x2_0000 + prefix / 20_000]),
    );
    [
        basic(&path),
        if rng.bool() { med } else { Vec::new() },
        if rng.bool() { communities } else { Vec::new() },
    ]
    .concat()
}

/// A dump of three peers, and updates to the first half of it.
fn files() -> [Vec<u8>; 2] {
    let rng = &mut Rng::with_seed(1);
    let mut dump = peer_index(&[64_501, 64_502, 64_503]);
    let mut updates = Vec::new();
    for number in 0..PREFIXES {
        let prefix = nth_prefix(number);
        let entries =
            Vec::from_iter((0..rng.u16(2..4)).map(|peer| (peer, attributes(rng, number))));
        dump.extend(rib(&prefix, &entries));
        if number < PREFIXES / 2 && rng.bool() {
            let message = if rng.bool() {
                withdraw(&prefix)
            } else {
                update(&[], &attributes(rng, number), &nlri(&prefix))
            };
            updates.extend(bgp4mp(4, 0, &message));
        }
    }
    [dump, updates]
}

#[test]
fn counts_groups_lists_and_lookups_are_as_in_the_live_table() {
    let [(_dump, dump), (_updates, updates)] = files().map(|bytes| file_with(&bytes));
    let folder = Folder::new();
    folder.ask("import", &[&dump, &updates, "--local-as", "64500"]);
    let past = Daemon::start(&["--archive", folder.path()]);
    let live = Daemon::start(&["--mrt", &dump, "--mrt", &updates, "--local-as", "64500"]);
    let filters = [
        "",
        "origin-as=1100",
        "origin-as=64500,666",
        "origin-as=7",
        "origin-as=!666&med=1",
        "peer-as=64503",
        "peer-as=!64501&community=1:1",
        "community=2:3",
        "community=!1:2",
        "as-path=_2_10",
        "as-path-length=2&length=24",
        "origin-as=666&best=true",
        "origin-as=666&local-pref=none",
    ];
    let questions = [
        "count=true",
        "group-by=originAs",
        "group-by=peer,upstreamAs",
        "group-by=med",
        "format=csv&fields=prefix,peer,asPath,best",
    ];
    for (filter, question) in filters
        .iter()
        .flat_map(|filter| questions.map(|question| (filter, question)))
    {
        let path = format!("/bgp/ipv4?{question}&{filter}");
        let answer = |daemon: &Daemon, at: &str| {
            let mut reply = daemon.request(&format!("{}{at}", path.trim_end_matches('&')));
            assert_eq!(reply.status(), 200, "{path}");
            let text = reply
                .body_mut()
                .with_config()
                .limit(u64::MAX)
                .read_to_string()
                .unwrap();
            serde_json::from_str::<serde_json::Value>(&text)
                .ok()
                .filter(|_| question == "count=true")
                .map_or(text, |count| {
                    format!("{} {}", count["prefixes"], count["paths"])
                })
        };
        assert!(answer(&past, "&at=now") == answer(&live, ""), "{path}");
    }

    // Counts read only keys, and a long history is decoded on a thread of its own.
    let history = |query: &str| {
        crate::support::daemon::lines(&mut past.request(&format!("/bgp/ipv4/history?{query}")))
    };
    let changes = history("format=ndjson");
    let withdrawals = changes
        .iter()
        .filter(|change| change["op"] == "withdraw")
        .count();
    assert!(changes.len() > 15_000 && history("count=true")[0]["withdrawals"] == withdrawals);
    let late = changes.last().unwrap()["prefix"].as_str().unwrap();
    assert_eq!(history(&format!("prefix={late}")).last(), changes.last());
    assert_eq!(history("group-by=peer")[0]["changes"], changes.len());

    let mut rng = Rng::with_seed(2);
    let addresses = String::from_iter(
        (0..6000).map(|_| nth_prefix(rng.u32(..2 * PREFIXES)).replace("0/24", "7\n")),
    );
    let look_up = |daemon: &Daemon, at: &str| {
        let url = daemon.url(&format!(
            "/bgp/ipv4/lookup?format=csv&fields=prefix,peer,asPath{at}"
        ));
        agent()
            .post(url)
            .send(&addresses)
            .unwrap()
            .body_mut()
            .read_to_string()
            .unwrap()
    };
    let found = look_up(&live, "");
    assert!(found.matches("/24").count() > 2000 && look_up(&past, "&at=now") == found);
}
