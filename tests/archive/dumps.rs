//! Imports of dumps as collectors really write them: slowly, in parts, cut short and with wrong stamps.

use rib::Time;

use super::{Folder, brief, is_sure, table_at};
use crate::support::daemon::Daemon;
use crate::support::{assert_contains, fixture};

const T: u32 = 1_700_006_400;
const P1: &str = "198.51.100.0/24";
const P2: &str = "203.0.113.0/24";
const P3: &str = "192.0.2.128/25";

fn at(seconds: u32) -> Time {
    Time::of_seconds(T + seconds)
}

/// Imports the files of a case, in turns.
fn imported(case: &str, turns: &[&[&str]]) -> (Folder, Daemon) {
    let folder = Folder::new();
    for turn in turns {
        let files = Vec::from_iter(
            turn.iter()
                .map(|part| fixture(&format!("cases/{case}.{part}"))),
        );
        folder.ask("import", &Vec::from_iter(files.iter().map(String::as_str)));
    }
    let daemon = Daemon::start(&["--archive", folder.path()]);
    (folder, daemon)
}

/// The prefixes at a time, which must be without a doubt.
#[track_caller]
fn prefixes(daemon: &Daemon, time: Time, filter: &str) -> Vec<String> {
    assert!(is_sure(daemon, time), "{}", table_at(daemon, time).1);
    brief(
        daemon,
        &format!("/bgp/ipv4?at={time}&format=ndjson{filter}"),
        &["prefix"],
    )
}

#[test]
fn a_peer_that_is_in_one_dump_and_not_in_the_next_is_withdrawn() {
    let [first, updates, second] = ["dump1.mrt", "updates.mrt", "dump2.mrt"];
    let at_once: &[&[&str]] = &[&[first, updates, second]];
    for turns in [
        at_once,
        &[&[first], &[updates], &[second]],
        &[&[second], &[first], &[updates]],
    ] {
        let (_folder, daemon) = imported("peer-vanishes-between-dumps", turns);
        let path = format!("/bgp/ipv4/history?from={}&until={}", at(0), at(900));
        assert_eq!(
            brief(&daemon, &path, &["op", "peer", "prefix"]),
            [format!("withdraw 192.0.2.12 {P2}")],
            "{turns:?}"
        );
        assert_eq!(
            daemon.json(&format!("{path}&format=json"))["gaps"],
            serde_json::json!([]),
            "{turns:?}"
        );
    }
}

#[test]
fn what_a_slow_dump_has_from_later_is_dated_by_its_update() {
    let (_folder, daemon) = imported(
        "dump-takes-minutes",
        &[&["dump1.mrt", "updates1.mrt", "dump2.mrt", "updates2.mrt"]],
    );
    assert_eq!(prefixes(&daemon, at(330), "&origin-as=64700"), [P1, P2]);
    assert_eq!(
        brief(&daemon, "/bgp/ipv4/history", &["time", "originAs"]),
        [format!("{}.0 64666", T + 360)]
    );

    // Without those updates at hand, nothing tells what was there before.
    let (_folder, daemon) = imported(
        "dump-takes-minutes",
        &[
            &["dump1.mrt", "updates1.mrt", "dump2.mrt"],
            &["updates2.mrt"],
        ],
    );
    assert_contains(
        &table_at(&daemon, at(330)).1,
        "the dump was being written until",
    );
    assert_eq!(prefixes(&daemon, at(420), "&origin-as=64666"), [P2]);
}

#[test]
fn a_stamp_eight_minutes_ahead_moves_only_its_record() {
    let (_folder, daemon) = imported(
        "future-stamp-eight-minutes",
        &[&["dump.mrt", "updates1.mrt", "updates2.mrt"]],
    );
    assert_eq!(prefixes(&daemon, at(60), "&peer=192.0.2.11"), [P2]);
    assert_eq!(prefixes(&daemon, at(590), "&peer=192.0.2.11"), [P1]);
}

#[test]
fn a_whole_dump_replaces_its_cut_copy() {
    for turns in [
        ["cut.mrt", "whole.mrt", "cut.mrt"],
        ["whole.mrt", "cut.mrt", "whole.mrt"],
    ] {
        let (folder, daemon) = imported(
            "cut-dump-then-whole",
            &turns.each_ref().map(std::slice::from_ref),
        );
        assert_eq!(prefixes(&daemon, at(0), ""), [P3, P1, P2]);
        assert_eq!(folder.files("tables").len(), 1);
    }
}

#[test]
fn the_dumps_of_two_peers_add_up() {
    let one_by_one: &[&[&str]] = &[&["a.mrt"], &["b.mrt"], &["a.mrt"]];
    for turns in [one_by_one, &[&["a.mrt", "b.mrt"]]] {
        let (_folder, daemon) = imported("per-peer-dumps-one-by-one", turns);
        assert_eq!(prefixes(&daemon, at(0), ""), [P1, P2]);
    }
}

#[test]
fn an_empty_file_is_no_fault() {
    let (_folder, daemon) = imported(
        "empty-update-file",
        &[&["dump.mrt", "updates1.mrt", "updates2.bz2", "updates3.mrt"]],
    );
    assert_eq!(prefixes(&daemon, at(200), ""), [P3, P1, P2]);
}

#[test]
fn the_last_table_of_a_real_gobgp_withdraws_what_it_lacks() {
    let files = [
        "table.mrt",
        "updates.132550.mrt",
        "updates.132650.mrt",
        "updates.132750.mrt",
        "updates.132850.mrt",
    ];
    let (_folder, daemon) = imported("gobgp-3.10", &[&files]);
    assert_eq!(
        brief(&daemon, &format!("/bgp/ipv4/history?prefix={P1}"), &["op"]),
        ["announce", "withdraw"]
    );
}

#[test]
fn an_import_of_format_1_tells_that_it_lacks_what_differs_between_its_dumps() {
    let daemon = Daemon::start(&["--archive", &fixture("archive/v1-import")]);
    let history = daemon.json(&format!(
        "/bgp/ipv4/history?from={}&until={}&format=json",
        at(0),
        at(900)
    ));
    assert_contains(
        &history["gaps"].to_string(),
        "what differs between a dump and the table before it",
    );
}

#[test]
fn a_table_that_an_interrupted_import_has_left_hides_no_updates() {
    let (folder, daemon) = imported(
        "empty-update-file",
        &[&["dump.mrt", "updates1.mrt", "updates3.mrt"]],
    );
    let table = &folder.files("tables")[0];
    let (start, _) = table.to_str().unwrap().rsplit_once("import-").unwrap();
    std::fs::copy(table, format!("{start}import-ffffffff.parquet")).unwrap();
    assert_eq!(prefixes(&daemon, at(200), ""), [P3, P1, P2]);
}
