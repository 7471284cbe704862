//! Hijacks, leaks, invalid prefixes and watches.

use super::*;
use crate::support::assert_contains;

#[test]
fn a_hijack_on_two_routers_in_both_versions_is_one_incident_with_its_evidence() {
    let mut station = Station::with("", "");
    let mut east = station.connect_with_table("east", &[]);
    let mut west = station.connect_with_table("west", &[]);
    station.expect(&[]);
    east.send(&[PROVIDER.routes(announce(OWN, &[64_501, 7, 8, 666]))]);
    let incident = &station.assert_after(&mut east, &["foreign-origin AS666"])[0];
    let keys = "prefixes originAs routers peers best paths severity";
    assert_eq!(
        members(incident, keys),
        json!([[OWN], 666, ["east"], ["192.0.2.1"], false, 1, "critical"])
    );
    assert_eq!(incident["evidence"][0]["asPath"], "64501 7 8 666");
    assert_contains(
        incident["url"].as_str().unwrap(),
        "/#q=20.0.0.0%2F16&view=east",
    );

    west.send(&[PEER.routes(announce_ipv6("2a00:0:1::/48", &[64_503, 666]))]);
    let incident = &station.assert_after(&mut west, &["foreign-origin AS666"])[0];
    assert_eq!(
        members(incident, "prefixes routers best"),
        json!([[OWN, "2a00:0:1::/48"], ["east", "west"], true])
    );
    assert_eq!(
        station
            .daemon
            .metric("incidents{kind=\"foreign-origin\",severity=\"critical\"}"),
        1.0
    );

    east.send(&[PROVIDER.routes(withdraw(OWN))]);
    station.assert_after(&mut east, &["foreign-origin AS666"]);
    west.send(&[PEER.routes(update(&[], &mp_unreach(2, &nlri("2a00:0:1::/48")), &[]))]);
    station.expect(&["foreign-origin AS666, ended"]);
}

#[test]
fn a_hijack_that_is_gone_at_once_counts_and_one_that_comes_back_is_the_same() {
    let mut station = Station::with("", "");
    let mut router = station.connect_with_table("east", &[]);
    for recurrences in 0..3 {
        router.send(
            &[
                announce("20.0.9.0/24", &[64_501, 666]),
                withdraw("20.0.9.0/24"),
            ]
            .map(|one| PROVIDER.routes(one)),
        );
        eventually("the hijack", || {
            station
                .incidents()
                .pop()
                .filter(|last| last["recurrences"] == recurrences)
        });
        station.expect(&["foreign-origin AS666, ended"]);
    }
}

#[test]
fn a_more_specific_is_unexpected_unless_it_is_internal_or_allowed() {
    let allowed = "[[allow]]\nas = 64999\nprefixes = ['20.0.128.0/17']\nmax_length = 24";
    let mut station = Station::with("", allowed);
    let innocent = [
        LOC_RIB.up(),
        LOC_RIB.routes(update(&[], &with_path(&[]), &nlri("20.0.0.8/29"))),
        LOC_RIB.routes(end_of_rib()),
        PROVIDER.routes(announce("20.0.200.0/24", &[64_501, 64_999])),
        PROVIDER.routes(announce("20.0.0.0/8", &[64_501, 300])),
    ];
    let mut router = station.connect_with_table("east", &innocent);
    station.expect(&[]);
    router.send(&[PROVIDER.routes(announce("20.0.1.0/24", &[64_501, 666, 65_000]))]);
    station.expect(&["more-specific 20.0.0.0/16 through AS666"]);
    router.send(&[PROVIDER.routes(announce("20.0.200.0/25 20.0.2.0/24", &[64_501, 64_999]))]);
    let incidents = station.assert_after(
        &mut router,
        &[
            "more-specific 20.0.0.0/16 through AS666",
            "foreign-origin AS64999",
        ],
    );
    assert_eq!(
        incidents[1]["prefixes"],
        json!(["20.0.200.0/25", "20.0.2.0/24"])
    );

    station.reload("", "[[allow]]\nas = [64999]\nprefixes = '20.0.0.0/16'");
    station.expect(&[
        "more-specific 20.0.0.0/16 through AS666",
        "foreign-origin AS64999, ended",
    ]);
}

#[test]
fn a_hijack_that_the_policy_refuses_is_an_incident_and_such_a_leak_is_none() {
    let mut station = Station::with("", "");
    let before_policy = Monitored {
        flags: 0,
        ..CUSTOMER
    };
    let refused = [
        before_policy.routes(announce("20.0.1.0/24", &[64_502, 666])),
        before_policy.routes(announce("40.0.0.0/8", &[64_502, 64_501, 400])),
    ];
    let mut router = station.connect_with_table("east", &refused);
    let incidents = station.assert_after(&mut router, &["foreign-origin AS666"]);
    assert_eq!(incidents[0]["best"], false);
}

#[test]
fn a_large_leak_is_one_incident_and_its_end_no_shrinking() {
    const LEAKED: u32 = 20_000;
    let mut station = Station::with("", "");
    let mut router = station.connect_with_table("east", &[]);
    let prefix = |n: u32| format!("40.{}.{}.0/24", n >> 8, n & 255);
    let leak = |n| CUSTOMER.routes(announce(&prefix(n), &[64_502, 64_501, 1000 + n % 500]));
    router.send(&Vec::from_iter((0..LEAKED).map(leak)));
    let incident = &station.assert_after(&mut router, &["leak AS64502"])[0];
    assert_eq!(
        members(incident, "paths hasMore best originAs"),
        json!([LEAKED, true, true, null])
    );
    assert_eq!(incident["prefixes"].as_array().unwrap().len(), 100);
    assert_contains(incident["summary"].as_str().unwrap(), "AS64502 (Acme)");
    assert_contains(
        incident["evidence"][0]["text"].as_str().unwrap(),
        "runs through our provider AS64501",
    );

    router.send(&Vec::from_iter(
        (1..LEAKED).map(|n| CUSTOMER.routes(withdraw(&prefix(n)))),
    ));
    station.assert_after(&mut router, &["leak AS64502"]);
    router.send(&[CUSTOMER.routes(announce(&prefix(0), &[64_502]))]);
    station.assert_after(&mut router, &["leak AS64502, ended"]);
}

#[test]
fn only_to_customer_condemns_by_the_role_that_a_session_has_negotiated() {
    let mut station = Station::with("", "");
    let marked = |asns: &[u32], by: u32| {
        let attributes = [basic(asns), attr(0xc0, 35, &words(&[by]))].concat();
        update(&[], &attributes, &nlri("40.0.0.0/8"))
    };
    let [silent, by_router, by_itself] = [4, 5, 6].map(|number| Monitored {
        number,
        ..POST_POLICY
    });
    let innocent = [
        PROVIDER.routes(marked(&[64_501, 400], 400)),
        PEER.routes(marked(&[64_503, 400], 64_503)),
        silent.up(),
        silent.routes(marked(&[64_504, 400], 400)),
    ];
    let mut router = station.connect_with_table("east", &innocent);
    station.expect(&[]);
    router.send(&[PEER.routes(marked(&[64_503, 400], 400))]);
    station.expect(&["leak AS64503"]);
    let [provider, customer] = [0, 3].map(|role| capability(9, &[role]));
    router.send(&[
        by_router.up_with(&provider, &[], &[]),
        by_router.routes(marked(&[64_505, 400], 400)),
    ]);
    station.expect(&["leak AS64503", "leak AS64505"]);
    router.send(&[
        by_itself.up_with(&[], &customer, &[]),
        by_itself.routes(marked(&[64_506, 400], 400)),
    ]);
    station.expect(&["leak AS64503", "leak AS64505", "leak AS64506"]);
}

#[test]
fn new_aspas_and_roas_raise_incidents_and_their_loss_ends_none() {
    let mut station = Station::with_files(
        "rpki = 'rpki.json'",
        "",
        &[("rpki.json", rpki(65_001, &[]))],
    );
    let valleys = [
        PROVIDER.routes(announce("40.0.0.0/8", &[64_501, 7, 8, 400])),
        PROVIDER.routes(announce("41.0.0.0/8", &[64_501, 7, 9, 10, 410])),
    ];
    let mut router = station.connect_with_table("east", &valleys);
    station.expect(&[]);
    let aspas: &[(u32, &[u32])] = &[(64_501, &[0]), (8, &[0]), (10, &[0])];
    station.replace_file("rpki.json", &rpki(65_001, aspas));
    let incident = &station.expect(&["leak AS7"])[0];
    assert_eq!(members(incident, "paths severity"), json!([2, "warning"]));
    station.replace_file("rpki.json", &rpki(666, aspas));
    let both = ["leak AS7", "rpki-invalid 20.0.0.0/16"];
    assert_contains(
        &station.expect(&both)[1].to_string(),
        "its ROAs allow AS666 up to /16",
    );

    let soon = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() + 3;
    let expiring = rpki(666, aspas).replace("\"asn\"", &format!("\"expires\":{soon},\"asn\""));
    station.replace_file(
        "rpki.json",
        &expiring.replace(
            "\"providers\"",
            &format!("\"expires\":{soon},\"providers\""),
        ),
    );
    eventually("all to expire", || {
        (station.daemon.json("/rpki")["loaded"] == false).then_some(())
    });
    assert_eq!(station.daemon.json("/rpki")["aspas"], Value::Null);
    station.assert_after(&mut router, &both);
    station.replace_file("rpki.json", &rpki(666, &[]));
    eventually("the ROAs", || {
        (station.daemon.json("/rpki")["loaded"] == true).then_some(())
    });
    let incidents = station.assert_after(&mut router, &both);
    assert!(
        incidents
            .iter()
            .all(|incident| incident["recurrences"] == 0)
    );
    station.replace_file("rpki.json", &rpki(65_001, &aspas[..1]));
    station.expect(&["leak AS7, ended", "rpki-invalid 20.0.0.0/16, ended"]);
}

#[test]
fn a_leak_of_an_own_prefix_pages_although_its_leaker_has_a_warning() {
    let aspas = rpki(65_001, &[(64_501, &[0]), (8, &[0])]);
    let mut station = Station::with_files("rpki = 'rpki.json'", "", &[("rpki.json", aspas)]);
    let distant = PROVIDER.routes(announce("40.0.0.0/8", &[64_501, 7, 8, 400]));
    let mut router = station.connect_with_table("east", &[distant]);
    router.send(&[PROVIDER.routes(announce(OWN, &[64_501, 7, 8, 65_001]))]);
    let incidents = station.assert_after(&mut router, &["leak AS7", "leak AS7"]);
    assert_eq!(members(&incidents[0], "severity"), json!(["warning"]));
    assert_eq!(
        members(&incidents[1], "severity prefixes"),
        json!(["critical", [OWN]])
    );
}

#[test]
fn a_watch_raises_an_incident_only_if_it_is_told_to() {
    let watches = |more: &str| {
        format!("[[watch]]\nname = 'long'\nfilter = 'view=routers&length=25-'\n{more}")
    };
    let mut station = Station::with("", &watches(""));
    let mut router =
        station.connect_with_table("east", &[PEER.routes(announce("40.0.0.0/25", &[64_503]))]);
    station.expect(&[]);
    station.reload("", &watches("alert = true"));
    assert_eq!(
        station.expect(&["watch long"])[0]["prefixes"],
        json!(["40.0.0.0/25"])
    );
    router.send(&[PEER.routes(withdraw("40.0.0.0/25"))]);
    station.expect(&["watch long, ended"]);
}
