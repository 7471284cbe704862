//! Flat formats, MRT, compression, bulk lookups and bad parameters.

use std::io::Read;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::daemon::{Daemon, agent, header, lines};
use crate::support::{
    BINARY, assert_contains, file_with, finish, fixture, program, real_data, ribstream, wire,
};

#[test]
fn a_flat_line_has_the_whole_path() {
    let daemon = Daemon::edge();
    let rows = lines(&mut daemon.request("/bgp/ipv4?format=ndjson"));
    let csv = daemon.get("/bgp/ipv4?format=csv").1;
    assert_eq!((rows.len(), csv.split_terminator("\r\n").count()), (46, 47));
    assert!(csv.starts_with(
        "prefix,peer,peerAs,pathId,best,nextHop,asPath,originAs,origin,med,localPref,communities,"
    ));
    let detail = daemon.json("/bgp/ipv4/detail");
    let paths = detail["routes"]
        .as_object()
        .unwrap()
        .iter()
        .flat_map(|(prefix, paths)| {
            paths
                .as_array()
                .unwrap()
                .iter()
                .map(move |path| (prefix, path))
        });
    for (row, (prefix, path)) in rows.iter().zip(paths) {
        let as_path = path["aspath"]["string"]
            .as_str()
            .unwrap()
            .replace("Local", "");
        let expected = json!([
            prefix,
            path["peer"]["peerId"],
            as_path,
            path["nexthops"][0]["ip"],
            path["metric"],
            path["locPrf"],
            path["bestpath"]["overall"] == true
        ]);
        assert_eq!(
            Value::from(
                [
                    "prefix",
                    "peer",
                    "asPath",
                    "nextHop",
                    "med",
                    "localPref",
                    "best"
                ]
                .map(|key| row[key].clone())
            ),
            expected
        );
        assert_eq!(
            row["largeCommunities"].as_array().unwrap(),
            path["largeCommunity"]["list"].as_array().unwrap_or(&vec![])
        );
    }
    assert!(
        csv.lines()
            .any(|line| line.contains(",\"64501 ") && line.contains("}\",")),
        "a set's commas are quoted:\n{csv}"
    );
    let typed = daemon
        .get("/bgp/ipv6?prefix=+2001:DB8:1::7/48+&best&format=CSV&fields=prefix")
        .1;
    assert_eq!(typed, "prefix\r\n2001:db8:1::/48\r\n");
}

#[test]
fn show_has_the_same_filters_with_a_file_or_a_daemon() {
    let (daemon, flags) = (
        Daemon::edge(),
        [
            "--origin-as",
            "AS200",
            "--format",
            "ndjson",
            "--fields",
            "prefix,peer",
        ],
    );
    let expected = ["ipv4", "ipv6"]
        .map(|family| {
            daemon
                .get(&format!(
                    "/bgp/{family}?origin-as=200&format=ndjson&fields=prefix,peer"
                ))
                .1
        })
        .concat();
    for source in [
        ["show", "--http", &daemon.address],
        ["show", "--mrt", &fixture("frr/edge.mrt")],
    ] {
        assert_eq!(ribstream(&[&source[..], &flags].concat()).stdout, expected);
        let refused = ribstream(&[&source[..], &["bgp", "summary", "--best"]].concat());
        assert!(
            refused.code == 1
                && refused
                    .stderr
                    .contains("best: it applies only to a list of routes"),
            "{refused:?}"
        );
    }
    assert!(expected.lines().count() > 2);
}

#[test]
fn a_bad_parameter_is_refused_by_name() {
    let daemon = Daemon::edge();
    for (query, cause) in [
        (
            "format=xml",
            "format: \"xml\" is not accepted; expected one of json, text, ndjson, csv, mrt",
        ),
        (
            "format=csv&fields=prefix,nope",
            "fields: \"nope\" is not accepted; expected one of prefix, rd,",
        ),
        ("format=csv&fields=peer,peer", "fields: peer is named twice"),
        ("fields=prefix", "fields: it needs format=ndjson"),
        ("prefix=10.0.0.0/33", "prefix: "),
        ("prefix=", "prefix: "),
        ("prefix=::/0", "prefix: ::/0 is IPv6"),
        ("after=::/0", "after: ::/0 is IPv6"),
        ("match=longer", "match: it needs a prefix"),
        (
            "community=70000:1",
            "community: \"70000:1\" is not accepted; expected AA:NN",
        ),
        ("large-community=1:2", "large-community: "),
        ("origin-as=ASX", "origin-as: "),
        ("peer=router1", "peer: "),
        ("as-path=(", "as-path: \"(\": not a regular expression"),
        ("as-path=", "as-path: "),
        ("limit=0", "limit: "),
        ("best=maybe", "best: "),
        (
            "count=true&limit=1",
            "limit: it cannot be combined with count",
        ),
        (
            "count=true&format=mrt",
            "format: it cannot be combined with count",
        ),
        ("rpki=valid", "rpki: no ROAs are loaded"),
    ] {
        let (status, body) = daemon.get(&format!("/bgp/ipv4?{query}"));
        assert!(
            status == 400
                && serde_json::from_str::<Value>(&body).unwrap()["error"]
                    .as_str()
                    .unwrap()
                    .starts_with(cause),
            "{query}: {body}"
        );
    }
}

#[test]
fn compressed_replies_hold_the_same_bytes() {
    let daemon = Daemon::fed(&wire::dump(20_000), 20_000);
    for path in ["/bgp/ipv4", "/bgp/ipv4?limit=50"] {
        for (accepted, expected) in [
            ("gzip", Some("gzip")),
            ("gzip, br, zstd", Some("zstd")),
            ("zstd;q=0.1, GZIP", Some("gzip")),
            ("gzip;q=0, br", None),
        ] {
            let response = agent()
                .get(daemon.url(path))
                .header("Accept-Encoding", accepted)
                .call()
                .unwrap();
            assert_eq!(header(&response, "content-encoding").as_deref(), expected);
            let mut text = String::new();
            ingest::mrt::decompress(response.into_body().into_reader())
                .unwrap()
                .read_to_string(&mut text)
                .unwrap();
            assert!(text == daemon.get(path).1, "{path} {accepted}");
        }
    }
}

#[test]
fn a_bulk_lookup_answers_good_lines_and_numbers_bad_ones() {
    let daemon = Daemon::edge();
    let ask = |query: &str, body: &[u8]| {
        agent()
            .post(daemon.url(&format!("/bgp/ipv4/lookup?{query}")))
            .send(body)
            .unwrap()
    };
    let body =
        b"\xef\xbb\xbf20.1.7.7\r\n\r\n# note\n 20.1.0.0/17 # why\n=nonsense\xff\n::1\n40.0.4.0/24";
    let rows = lines(&mut ask("fields=prefix&best=true", body));
    let seen: Vec<Value> = rows
        .iter()
        .map(|row| json!([row["line"], row["prefix"], row["error"].is_string()]))
        .collect();
    assert_eq!(
        Value::from(seen),
        json!([
            [1, "20.1.0.0/16", false],
            [4, null, false],
            [5, null, true],
            [6, "::/0", false],
            [7, "40.0.4.0/24", false]
        ])
    );
    let csv = ask("format=csv&fields=prefix,peer&match=longest", body)
        .body_mut()
        .read_to_string()
        .unwrap();
    assert_contains(
        &csv,
        "\r\n4,20.1.0.0/17,,20.1.0.0/16,127.1.0.1\r\n5,'=nonsense",
    );
    assert_eq!(
        lines(&mut ask(
            "fields=prefix",
            "20.1.7.7\n".repeat(100_000).as_bytes()
        ))
        .len(),
        100_000
    );
    assert_eq!(lines(&mut ask("", b"")).len(), 0);
}

#[test]
fn real_tables_come_back_whole_from_our_mrt() {
    let (Some(folder), Some(bgpdump)) = (real_data("mrt"), program("bgpdump")) else {
        return;
    };
    let mut files = 0;
    for source in std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path().to_str().unwrap().to_owned())
    {
        let mrt = Command::new(BINARY)
            .args(["show", "--mrt", &source, "--format", "mrt"])
            .output()
            .unwrap();
        let (_file, copy) = file_with(&mrt.stdout);
        let table = |path: &str| ribstream(&["show", "--mrt", path, "--format", "csv"]).stdout;
        let original = table(&source);
        assert!(table(&copy) == original, "{source}");

        // bgpdump prints only unicast.
        let of_family = |family| {
            let listed = ribstream(&[
                "show",
                "bgp",
                family,
                "--mrt",
                &source,
                "--format",
                "csv",
                "--fields",
                "peer,prefix,asPath",
            ]);
            listed
                .stdout
                .replace('"', "")
                .split_once('\n')
                .unwrap()
                .1
                .to_owned()
        };
        let ours = ["ipv4", "ipv6"].map(of_family).concat();
        let dumped = finish(Command::new(&bgpdump).args(["-m", &copy])).stdout;
        let theirs = dumped.lines().map(|line| {
            let cells: Vec<&str> = line.split('|').collect();
            (
                cells[3].parse().unwrap(),
                cells[5].parse().unwrap(),
                cells[if cells[0].ends_with("_AP") { 7 } else { 6 }],
            )
        });
        fn cells(line: &str) -> (std::net::IpAddr, rib::Prefix, &str) {
            let cells: Vec<&str> = line.splitn(3, ',').collect();
            (
                cells[0].parse().unwrap(),
                cells[1].parse().unwrap(),
                cells[2],
            )
        }
        assert_eq!(ours.lines().count(), dumped.lines().count(), "{source}");
        ours.lines()
            .map(cells)
            .zip(theirs)
            .for_each(|(ours, theirs)| assert_eq!(ours, theirs, "{source}"));
        files += 1;
    }
    assert!(files >= 13);
}

#[test]
fn every_format_says_when_its_table_is_not_whole() {
    let (loading, (_file, cut)) = (
        Daemon::fed(&wire::dump(3), 3),
        file_with(&wire::dump(9)[..200]),
    );
    for (daemon, state) in [
        (loading, "loading"),
        (Daemon::start(&["--mrt", &cut]), "incomplete"),
        (Daemon::edge(), "synced"),
    ] {
        let lookup = agent()
            .post(daemon.url("/bgp/ipv4/lookup"))
            .send("20.0.0.1")
            .unwrap();
        for response in [
            daemon.request("/bgp/ipv4?format=csv"),
            daemon.request("/bgp/ipv4?count"),
            lookup,
        ] {
            assert_eq!(header(&response, "ribstream-view-state").unwrap(), state);
        }
        let warning = ribstream(&["show", "--http", &daemon.address, "--count"]).stderr;
        assert!(
            warning.contains(&format!("the view is {state}"))
                && warning.contains("best-paths-guessed]"),
            "{warning}"
        );
        assert_eq!(
            warning.contains("WARN") || warning.contains("warning"),
            state != "synced",
            "{warning}"
        );
        assert_eq!(daemon.get("/bgp/ipv4/changes?follow&rpki=invalid").0, 400);
    }
}

#[test]
fn json_detail_counts_only_a_best_path_that_passes_the_filter() {
    let paths = [(0, wire::basic(&[64_501])), (1, wire::basic(&[64_502, 7]))];
    let (_file, path) = file_with(
        &[
            wire::peer_index(&[64_501, 64_502]),
            wire::rib("20.0.0.0/8", &paths),
        ]
        .concat(),
    );
    let daemon = Daemon::start(&["--mrt", &path]);
    for (peer, has_best) in [("192.0.2.1", true), ("192.0.2.2", false)] {
        let reply = daemon.vty().json(&format!(
            "show bgp ipv4 neighbors {peer} routes json detail"
        ));
        let prefix = &reply["routes"]["20.0.0.0/8"];
        assert_eq!(prefix["pathCount"], 2);
        assert_eq!(prefix["multiPathCount"], u8::from(has_best));
        assert_eq!(prefix["flags"]["bestPathExists"], has_best);
    }
}
