//! The same rules over an archive.

use super::*;
use crate::support::{assert_contains, ribstream};

#[test]
fn the_rules_find_in_the_archive_what_they_found_live() {
    let mut station = Station::with("archive = 'past'", "");
    let mut east = station.connect_with_table("east", &[]);
    let mut west = station.connect_with_table("west", &[]);
    let hijack = PEER.routes(announce_ipv6("2a00:0:1::/48", &[64_503, 666]));
    east.send(std::slice::from_ref(&hijack));
    station.expect(&["foreign-origin AS666"]);
    west.send(&[CUSTOMER.routes(announce("40.0.0.0/8 41.0.0.0/8", &[64_502, 64_501, 400]))]);
    station.expect(&["foreign-origin AS666", "leak AS64502"]);
    west.send(&[CUSTOMER.down()]);
    let mut wanted = vec![
        "foreign-origin AS666",
        "leak AS64502, ended",
        "session-down 192.0.2.2 at west",
    ];
    station.assert_after(&mut west, &wanted);

    station.restart();
    let mut east = station.connect_with_table("east", &[hijack]);
    east.send(&[CUSTOMER.routes(withdraw(OWN))]);
    wanted.push("vanished 20.0.0.0/16");
    let live = station.assert_after(&mut east, &wanted);
    let past = station.incidents_at("?from=-1h");
    assert_eq!(briefly(&past), wanted, "{past:#?}");
    for (past, live) in past.iter().zip(&live) {
        let keys = "prefixes originAs routers peers best paths recurrences";
        assert_eq!(members(past, keys), members(live, keys));
        // Changes of one tenth of a second are looked at together.
        assert!(past["start"].as_f64().unwrap() <= live["start"].as_f64().unwrap() + 0.1);
    }

    station.daemon.stop();
    let [archive, config] =
        ["past", "config.toml"].map(|name| station.folder.path().join(name).display().to_string());
    let ended = ribstream(&[
        "incidents",
        "--archive",
        &archive,
        "--config",
        &config,
        "--kind",
        "leak",
    ]);
    assert_contains(&ended.stdout, "AS64502 (Acme) leaks routes");
    assert!(!ended.stdout.contains("foreign-origin"));
}

#[test]
fn a_hijack_is_found_in_imported_updates_that_have_no_dump() {
    let folder = tempfile::tempdir().unwrap();
    let [updates, archive, config] = ["updates", "past", "config.toml"]
        .map(|name| folder.path().join(name).display().to_string());
    let at = |second: u32, update: Vec<u8>| stamped(second, bgp4mp(4, 0, &update));
    let records = [
        at(0, announce(OWN, &[64_501, 65_001])),
        at(10, announce("20.0.1.0/24", &[64_501, 666])),
        at(20, withdraw("20.0.1.0/24")),
        // Other peers may have it from before.
        at(30, withdraw(OWN)),
        at(60, announce("30.0.0.0/8", &[64_501])),
    ];
    std::fs::write(&updates, records.concat()).unwrap();
    std::fs::write(&config, NETWORK).unwrap();
    ribstream(&["import", "--archive", &archive, &updates]);
    let command = ["incidents", "--archive", &archive, "--config", &config];
    let found = ribstream(&[&command[..], &["--format", "json"]].concat());
    let found: Value = serde_json::from_str(&found.stdout).unwrap();
    let incidents = found["incidents"].as_array().unwrap();
    assert_eq!(briefly(incidents), ["foreign-origin AS666, ended"]);
    assert_eq!(
        members(&incidents[0], "start end"),
        json!([1_790_000_010.0, 1_790_000_020.0])
    );
    let refused = ribstream(&[&command[..], &["--kind", "rpki-invalid"]].concat());
    assert_contains(&refused.stderr, "no ROAs are loaded");
}

#[test]
fn saved_incidents_of_format_1_open_and_a_damaged_file_is_set_aside() {
    let mut station = Station::with("state_dir = 'state'", "");
    station.daemon.stop();
    let file = station.folder.path().join("state/incidents.json");
    let saved = include_str!("../fixtures/state/incidents-1.json");
    std::fs::write(&file, saved).unwrap();
    station.daemon = Station::start(&station.folder);
    assert_eq!(station.incidents()[0]["originAs"], 666);

    station.daemon.stop();
    std::fs::write(&file, &saved[..saved.len() / 2]).unwrap();
    station.daemon = Station::start(&station.folder);
    assert_contains(&station.daemon.log(), "it is set aside as");
}

#[test]
fn the_demo_has_three_routers_and_the_incidents_of_its_last_hour() {
    let daemon = Daemon::start(&["--demo"]);
    let routers = daemon.json("/bgp/ipv4?view=routers&prefix=11.255.247.0/24&count=true");
    assert_eq!(
        ["core", "edge1", "edge2"].map(|name| routers[name]["paths"].clone()),
        [1, 1, 1]
    );
    let incidents = daemon.json("/incidents")["incidents"].take();
    let incidents = incidents.as_array().unwrap();
    let wanted = [
        "foreign-origin AS64511, ended",
        "leak AS64499, ended",
        "session-down 198.18.0.2 at edge1, ended",
    ];
    assert_eq!(briefly(incidents), wanted);
    assert_eq!(
        members(&incidents[0], "recurrences best routers"),
        json!([2, true, ["core", "edge1"]])
    );
    let listed = ribstream(&["incidents", "--http", &daemon.address, "--limit", "1"]);
    assert_contains(
        &listed.stdout,
        "AS64511 announces our address space: 11.255.247.0/24",
    );
}
