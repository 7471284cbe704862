//! Origin validation, from files and from the real StayRTR.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use rib::{Afi, AsPath, Prefix, Roas, Validity, Vrp};
use serde_json::{Value, json};

use crate::support::daemon::{Daemon, lines};
use crate::support::wire::*;
use crate::support::{
    Process, assert_contains, eventually, file_with, free_port, program, real_data, ribstream,
};

/// RFC 6811, word for word.
fn naive(vrps: &[(Prefix, u8, u32)], prefix: Prefix, origin: Option<u32>) -> Validity {
    let covering = || vrps.iter().filter(|(outer, ..)| outer.contains(prefix));
    match covering().next() {
        None => Validity::NotFound,
        _ if covering().any(|&(_, longest, asn)| {
            prefix.length() <= longest && asn != 0 && Some(asn) == origin
        }) =>
        {
            Validity::Valid
        }
        _ => Validity::Invalid,
    }
}

#[test]
fn validation_equals_a_naive_one() {
    let (mut rng, mut seen) = (fastrand::Rng::with_seed(6), [0; 4]);
    for round in 0..300 {
        let spread = [3, 8, 20][round % 3];
        let prefix = |rng: &mut fastrand::Rng| {
            Prefix::new(
                Afi::ALL[rng.usize(..2)],
                rng.u128(..) << (128 - spread) & rng.u128(..),
                rng.u8(..spread + 3),
            )
            .unwrap()
        };
        let entry = |rng: &mut fastrand::Rng, prefix: Prefix| {
            (prefix, prefix.length() + rng.u8(..6), rng.u32(..4))
        };
        let vrps: Vec<_> = (0..rng.usize(..40))
            .map(|_| {
                let prefix = prefix(&mut rng);
                entry(&mut rng, prefix)
            })
            .collect();
        let roas = Roas::new(
            vrps.iter()
                .map(|&(prefix, longest, asn)| Vrp::new(prefix, longest, asn, None).unwrap())
                .collect(),
        );
        for _ in 0..200 {
            let (prefix, last) = (prefix(&mut rng), rng.u32(..4));
            let (path, origin) = match rng.u8(..6) {
                0 => (
                    [segment(SEQUENCE, &[last]), segment(SET, &[last])].concat(),
                    None,
                ),
                1 => (vec![], Some(3)),
                _ => (segment(SEQUENCE, &[1, last]), Some(last)),
            };
            let found = roas.validate(prefix, AsPath::new(&path), 3);
            assert_eq!(
                found,
                naive(&vrps, prefix, origin),
                "{prefix} {origin:?} {vrps:?}"
            );
            seen[found as usize] += 1;
        }
    }
    assert!(seen[1..].iter().all(|&count| count > 2000), "{seen:?}");
}

#[test]
fn a_route_of_an_unknown_local_as_has_no_state_where_a_roa_covers_it() {
    let prefix = |text: &str| text.parse::<Prefix>().unwrap();
    let roas = Roas::new(vec![Vrp::new(prefix("20.0.0.0/8"), 8, 7, None).unwrap()]);
    let state = |route, local_as| roas.validate(prefix(route), AsPath::new(&[]), local_as);
    assert_eq!(state("20.0.0.0/8", 0), Validity::Unchecked);
    assert_eq!(state("20.0.0.0/8", 7), Validity::Valid);
    assert_eq!(state("21.0.0.0/8", 0), Validity::NotFound);
}

fn document(roas: &[Value]) -> String {
    json!({"metadata": {"vrps": roas.len()}, "roas": roas}).to_string()
}

/// For the routes of `dump`, the first of which is valid and the second invalid.
fn two_roas() -> Vec<Value> {
    vec![
        json!({"asn": "AS100000", "prefix": "20.0.0.0/23", "maxLength": 24}),
        json!({"asn": 7, "prefix": "2001:db8::/32", "maxLength": 32}),
    ]
}

fn replace(path: &str, text: &str) {
    std::fs::write(format!("{path}.new"), text).unwrap();
    std::fs::rename(format!("{path}.new"), path).unwrap();
}

#[track_caller]
fn wait_for_states(daemon: &Daemon, expected: Value) {
    let states = || {
        lines(&mut daemon.request("/bgp/ipv4?format=ndjson"))
            .iter()
            .map(|row| row["rpki"].clone())
            .collect::<Value>()
    };
    eventually(&expected.to_string(), || {
        (states() == expected).then_some(())
    });
}

#[test]
fn the_state_shows_everywhere_and_follows_the_file() {
    let ((_table, table), (_roas, roas)) = (
        file_with(&dump(3)),
        file_with(document(&two_roas()).as_bytes()),
    );
    let mut daemon = Daemon::start(&["--mrt", &table, "--rpki", &roas]);
    let mut vty = daemon.vty();
    for (n, word, code, key, state) in [
        (0, "valid", 'V', "rpkiValid", "valid"),
        (1, "invalid", 'I', "rpkiInvalid", "invalid"),
        (2, "notfound", 'N', "rpkiNotFound", "not found"),
    ] {
        let (prefix, listed) = (
            nth_prefix(n),
            vty.json(&format!("show bgp ipv4 rpki {word} json")),
        );
        assert_eq!(
            json!([listed["routes"][&prefix][0][key], listed["totalRoutes"]]),
            json!([true, 1])
        );
        assert_contains(
            &vty.ask("show bgp ipv4").1,
            &format!("\n{code}*>  {prefix}"),
        );
        assert_contains(
            &vty.ask(&format!("show bgp {prefix}")).1,
            &format!("received), rpki validation-state: {state}\n"),
        );
        assert_eq!(
            daemon.json(&format!("/bgp/ipv4/detail?rpki={word}"))["routes"][&prefix][0]["rpkiValidationState"],
            state
        );
        assert_eq!(
            daemon.metric(&format!(
                "rpki_paths{{view=\"default\",state=\"{}\"",
                state.replace(' ', "-")
            )),
            1.0
        );
    }
    assert_eq!(
        daemon.json("/rpki?prefix=20.0.1.0/24")["roas"],
        json!([{"prefix": "20.0.0.0/23", "maxLength": 24, "asn": 100_000}])
    );

    let covering =
        json!([{"prefix": "20.0.0.0", "prefixLenMin": 23, "prefixLenMax": 24, "asn": 100_000}]);
    assert_eq!(
        vty.json("show rpki prefix 20.0.1.0/24 json")["prefixes"],
        covering
    );
    assert_eq!(
        vty.json("show rpki prefix-table json")["prefixes"][1]["prefix"],
        "2001:db8::"
    );
    assert_contains(&vty.ask("show rpki cache-connection").1, "from a file");

    let feed = daemon
        .request("/bgp/ipv4/changes?follow=true&rpki=invalid&fields=prefix")
        .into_body()
        .into_reader();
    replace(&roas, "{\"roas\": [");
    assert_contains(
        &daemon.wait_for_log("cannot load ROAs"),
        "the last good set stays",
    );
    wait_for_states(&daemon, json!(["valid", "invalid", "not-found"]));
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let entry = |expires| json!({"asn": 100_001, "prefix": "20.0.1.0/24", "expires": expires});
    replace(&roas, &document(&[entry(now + 6), entry(1)]));
    wait_for_states(&daemon, json!(["not-found", "valid", "not-found"]));
    assert_eq!(
        BufReader::new(feed)
            .lines()
            .map(Result::unwrap)
            .find(|line| !line.contains("sync"))
            .unwrap(),
        r#"{"op":"withdraw","prefix":"20.0.1.0/24"}"#
    );
    assert!(
        daemon.metric("rpki_expired_vrps") >= 1.0
            && daemon.metric("rpki_failures_total") >= 1.0
            && daemon.metric("rpki_age_seconds") < 100.0
    );
    wait_for_states(&daemon, json!([null, null, null]));
}

#[test]
fn a_file_without_good_roas_ends_the_program() {
    for (text, cause) in [
        ("<html>".into(), "it is not the JSON of an RPKI validator"),
        (document(&[]), "it has no ROAs"),
        (
            document(&[json!({"asn": "x", "prefix": "10.0.0.0/8"})]),
            "\"x\" is not an AS number at line 1",
        ),
        (
            document(&[json!({"asn": 1, "prefix": "10.0.0.0/8", "maxLength": 7})]),
            "10.0.0.0/8 cannot have maxLength 7",
        ),
        (
            document(&[json!({"asn": 1, "prefix": "10.0.0.0/8", "expires": 5})]),
            "all its 1 entries have expired",
        ),
    ] {
        let (_file, path) = file_with(String::as_bytes(&text));
        let ended = ribstream(&["serve", "--http", "0", "--rpki", &path]);
        assert!(ended.code == 1 && ended.stderr.contains(cause), "{ended:?}");
    }
}

#[test]
fn real_roas_on_a_real_table_equal_the_naive_validation() {
    let Some(data) = real_data("") else { return };
    let [small, large, table] = [
        "rpki/rpki-client-small.json",
        "rpki/rpki-client-424k.json.gz",
        "mrt/ris-updates-2024.mrt.gz",
    ]
    .map(|name| data.join(name).to_str().unwrap().to_owned());
    assert_eq!(
        Daemon::start(&["--rpki", &small, "--rpki-keep-expired"]).json("/rpki")["vrps"],
        json!({"ipv4": 5, "ipv6": 14})
    );
    assert_contains(
        &ribstream(&["serve", "--http", "0", "--rpki", &large]).stderr,
        "all its 424223 entries have expired",
    );
    let daemon = Daemon::start(&["--mrt", &table, "--rpki", &large, "--rpki-keep-expired"]);
    assert_eq!(
        daemon.json("/rpki")["vrps"],
        json!({"ipv4": 323_603, "ipv6": 100_620})
    );

    let file: Value = serde_json::from_reader(BufReader::new(flate2::read::GzDecoder::new(
        std::fs::File::open(large).unwrap(),
    )))
    .unwrap();
    let (prefix, number) = (
        |item: &Value| item["prefix"].as_str().unwrap().parse::<Prefix>().unwrap(),
        |value: &Value| value.as_u64().map(|number| number as u32),
    );
    let mut by_prefix = std::collections::HashMap::<Prefix, Vec<_>>::new();
    for roa in file["roas"].as_array().unwrap() {
        by_prefix.entry(prefix(roa)).or_default().push((
            prefix(roa),
            number(&roa["maxLength"]).unwrap() as u8,
            number(&roa["asn"]).unwrap(),
        ));
    }
    let mut seen = [0; 4];
    for row in ["ipv4", "ipv6"].iter().flat_map(|afi| {
        lines(&mut daemon.request(&format!(
            "/bgp/{afi}?format=ndjson&fields=prefix,originAs,rpki"
        )))
    }) {
        let route = prefix(&row);
        let near: Vec<_> = (0..=route.length())
            .filter_map(|length| by_prefix.get(&route.shortened(length)))
            .flatten()
            .copied()
            .collect();
        let expected = naive(&near, route, number(&row["originAs"]));
        assert_eq!(
            row["rpki"].as_str(),
            query::spelling::validity(expected),
            "{row}"
        );
        seen[expected as usize] += 1;
    }
    assert!(seen[1..].iter().all(|&count| count > 0), "{seen:?}");
}

#[test]
fn stayrtr_is_followed_through_an_update_a_loss_and_a_restart() {
    let Some(stayrtr) = program("stayrtr") else {
        return;
    };
    let ((_table, table), (_roas, roas)) = (
        file_with(&dump(3)),
        file_with(document(&two_roas()).as_bytes()),
    );
    let address = format!("127.0.0.1:{}", free_port());
    let start = || {
        let mut command = Command::new(&stayrtr);
        command.args([
            "-bind",
            &address,
            "-cache",
            &roas,
            "-metrics.addr",
            "",
            "-checktime=false",
            "-refresh",
            "1",
        ]);
        Process(
            command
                .args(["-rtr.refresh", "1", "-rtr.retry", "1", "-rtr.expire", "6"])
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        )
    };
    let mut daemon = Daemon::start(&["--mrt", &table, "--rpki", &format!("rtr://{address}")]);
    daemon.wait_for_log("cannot follow rtr://");
    let cache = start();
    wait_for_states(&daemon, json!(["valid", "invalid", "not-found"]));
    replace(
        &roas,
        &document(&[json!({"asn": 100_002, "prefix": "20.0.2.0/24", "maxLength": 24})]),
    );
    wait_for_states(&daemon, json!(["not-found", "not-found", "valid"]));
    daemon.wait_for_log("by a serial update");

    drop(cache);
    replace(&roas, &document(&two_roas()));
    let cache = start();
    wait_for_states(&daemon, json!(["valid", "invalid", "not-found"]));
    assert!(!daemon.log().contains("have expired"));
    drop(cache);
    wait_for_states(&daemon, json!([null, null, null]));
}

#[test]
fn a_file_is_as_old_as_its_metadata_says() {
    let file = |metadata: Value| {
        let roas = json!([{"asn": 1, "prefix": "20.0.0.0/8"}]);
        file_with(
            json!({"roas": roas, "metadata": metadata})
                .to_string()
                .as_bytes(),
        )
    };
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let (_file, of_last_night) = file(json!({"generated": now - 36_000}));
    assert!(
        (36_000.0..37_000.0)
            .contains(&Daemon::start(&["--rpki", &of_last_night]).metric("rpki_age_seconds"))
    );

    let (_file, of_2099) = file(json!({"buildtime": "2099-01-01T00:00:00Z"}));
    assert!(
        Daemon::start(&["--rpki", &of_2099]).json("/rpki")["updated"]
            .as_u64()
            .unwrap()
            < now + 1000
    );

    let (_file, nearly_over) = file(json!({"generated": now - 2 * 24 * 3600 + 10}));
    Daemon::start(&["--rpki", &nearly_over])
        .wait_for_log("have expired, so paths have no RPKI state");

    let table = crate::support::fixture("frr/edge.mrt");
    for key in ["buildtime", "generatedTime"] {
        let (_file, old) = file(json!({key: "2023-05-01T12:00:00Z"}));
        let show = [
            "show", "--mrt", &table, "--roas", &old, "--rpki", "invalid", "--count",
        ];
        assert_contains(
            &ribstream(&show).stderr,
            "it was made at 2023-05-01T12:00:00Z, and all its 1 entries have expired",
        );
        assert_eq!(
            ribstream(&[&show[..], &["--rpki-keep-expired"]].concat()).code,
            0
        );
        assert_eq!(
            Daemon::start(&["--rpki", &old, "--rpki-keep-expired"]).json("/rpki")["updated"],
            1_682_942_400
        );
    }
}
