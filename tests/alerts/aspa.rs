//! ASPA states as a column, a filter, a group and a metric, and where ASPAs come from.

use std::process::{Command, Stdio};

use super::*;
use crate::support::daemon::{header, lines};
use crate::support::{Process, assert_contains, free_port, program, real_data};

const ASPAS: &[(u32, &[u32])] = &[(64_501, &[0]), (1, &[64_502]), (2, &[9]), (8, &[0])];

/// The state and its reason for each path that a query gives.
fn states(daemon: &Daemon, query: &str) -> Vec<String> {
    let lines = lines(&mut daemon.request(&format!(
        "/bgp/ipv4?format=ndjson&fields=aspa,aspaReason&{query}"
    )));
    let state = |line: &Value| {
        format!(
            "{}: {}",
            line["aspa"].as_str().unwrap_or("-"),
            line["aspaReason"].as_str().unwrap()
        )
    };
    lines.iter().map(state).collect()
}

fn station_with_paths() -> (Station, Link) {
    let files = [("rpki.json", rpki(65_001, ASPAS))];
    let watch = "[[watch]]\nname = 'invalid'\nfilter = 'aspa=invalid'";
    let mut station = Station::with_files("rpki = 'rpki.json'\narchive = 'past'", watch, &files);
    let stranger = Monitored {
        number: 4,
        ..POST_POLICY
    };
    let with_set = [segment(2, &[64_501, 3]), segment(1, &[4, 5])].concat();
    let paths = [
        CUSTOMER.routes(announce("40.0.1.0/24", &[64_502, 64_502, 1, 1])),
        CUSTOMER.routes(announce("40.0.2.0/24", &[64_502, 2])),
        CUSTOMER.routes(announce("40.0.3.0/24", &[64_502, 3])),
        PROVIDER.routes(announce("40.0.4.0/24", &[64_501, 7, 8])),
        PROVIDER.routes(update(&[], &with_path(&with_set), &nlri("40.0.5.0/24"))),
        PEER.routes(announce("40.0.6.0/24", &[1])),
        stranger.up(),
        stranger.routes(announce("40.0.7.0/24", &[64_504, 2])),
    ];
    let router = station.connect_with_table("east", &paths);
    (station, router)
}

#[test]
fn each_path_has_a_state_and_a_reason_now_and_in_the_past() {
    let (station, _router) = station_with_paths();
    let daemon = &station.daemon;
    let wanted = [
        "valid: the ASPAs allow every hop",
        "invalid: AS64502 is not a provider of AS2",
        "unknown: AS3 has no ASPA",
        "invalid: AS7 is not a provider of AS8, and AS7 is not a provider of AS64501",
        "invalid: the AS path has an AS set",
        "invalid: the AS path does not begin with AS64503",
        "-: the role of AS64504 is not known",
    ];
    for time in ["", "&at=now"] {
        let inside = format!("prefix=40.0.0.0/8&match=longer{time}");
        assert_eq!(states(daemon, &inside), wanted);
        assert_eq!(
            states(daemon, &format!("{inside}&aspa=unknown,none")),
            [wanted[2], wanted[6]]
        );
        assert_eq!(
            daemon.json(&format!("/bgp/ipv4?aspa=invalid&count=true{time}"))["paths"],
            4
        );
        let groups = lines(&mut daemon.request(&format!("/bgp/ipv4?group-by=aspa&{inside}")));
        assert_eq!(members(&groups[0], "aspa paths"), json!(["invalid", 4]));
    }
    let path = daemon.json("/bgp/ipv4/route/40.0.2.1")["paths"][0].take();
    assert_eq!(
        members(&path, "aspaState aspaReason"),
        json!(["invalid", "AS64502 is not a provider of AS2"])
    );
    assert_contains(
        &daemon.vty().ask("show bgp ipv4 40.0.7.1").1,
        "ASPA: not known, since the role of AS64504 is not known",
    );
    assert_contains(
        &header(
            &daemon.request("/bgp/ipv4?aspa=invalid&format=csv"),
            "ribstream-view-caveats",
        )
        .unwrap(),
        "roles-unknown",
    );
}

#[test]
fn the_metric_a_watch_and_a_follower_keep_up_with_paths_and_aspas() {
    let (mut station, mut router) = station_with_paths();
    let wait_for = |station: &Station, paths: f64| {
        let names = [
            "aspa_paths{view=\"east\",afi=\"ipv4\",state=\"invalid\"}",
            "watch_paths",
        ];
        eventually("the counts", || {
            (names.map(|name| station.daemon.try_metric(name)) == [Some(paths); 2]).then_some(())
        });
        assert_eq!(
            station.daemon.json("/bgp/ipv4?aspa=invalid&count=true")["paths"],
            paths as u64
        );
    };
    wait_for(&station, 4.0);
    router.send(&[
        CUSTOMER.routes(announce("40.0.1.0/24", &[64_502, 8])),
        PEER.down(),
    ]);
    station.barrier(&mut router);
    wait_for(&station, 4.0);
    router.send(&[PROVIDER.routes(withdraw("40.0.5.0/24"))]);
    wait_for(&station, 3.0);

    let token = header(&station.daemon.request("/bgp/ipv4"), "etag").unwrap();
    let since = token.trim_start_matches("W/").trim_matches('"');
    station.replace_file("rpki.json", &rpki(65_001, &[(2, &[9])]));
    wait_for(&station, 1.0);
    let status = |more: &str| {
        station
            .daemon
            .get(&format!("/bgp/ipv4/changes?since={since}{more}"))
            .0
    };
    assert_eq!(
        ["", "&aspa=invalid", "&fields=prefix,aspa"].map(status),
        [200, 410, 410]
    );
}

#[test]
fn an_internal_copy_is_verified_by_its_first_as() {
    let top = "rpki = 'rpki.json'\nlocal_as = 65000\nbgp_listen = 0\nbgp_allow = '127.0.0.0/8'";
    let mut station = Station::with_files(top, "", &[("rpki.json", rpki(65_001, ASPAS))]);
    let _router = station.connect_with_table("east", &[]);
    let address = station.daemon.listener("BGP");
    let mut internal = Link::session(&address, "127.0.0.2", 65_000);
    internal.send(&[
        announce("40.0.1.0/24", &[64_501, 2]),
        announce("40.0.2.0/24", &[64_502, 2]),
        // Only its address has a role, and the router tells its AS.
        announce("40.0.3.0/24", &[64_503, 2]),
        announce("40.0.4.0/24", &[64_504, 2]),
        update(&[], &with_path(&[]), &nlri("40.0.5.0/24")),
    ]);
    let mut sibling = Link::session(&address, "127.0.0.3", 65_001);
    sibling.send(&[announce("40.0.6.0/24", &[65_001, 64_502, 1])]);
    station.daemon.wait_for_paths(6);
    let wanted = [
        "valid: the ASPAs allow every hop",
        "invalid: AS64502 is not a provider of AS2",
        "invalid: AS64503 is not a provider of AS2",
        "-: the role of AS64504 is not known",
        "-: the route began in this network",
        "valid: the ASPAs allow every hop",
    ];
    assert_eq!(states(&station.daemon, ""), wanted);
}

#[test]
fn a_filter_is_refused_where_no_path_has_a_state() {
    let (_file, path) = crate::support::file_with(rpki(1, ASPAS).as_bytes());
    for (args, cause) in [
        (vec![], "no ASPAs are loaded"),
        (vec!["--rpki", &path], "the role of no neighbor is known"),
    ] {
        let (status, body) = Daemon::start(&args).get("/bgp/ipv4?aspa=invalid");
        assert_eq!(status, 400);
        assert_contains(&body, cause);
    }
}

#[test]
fn the_aspas_of_rpki_client_are_read() {
    let Some(file) = real_data("rpki/rpki-client-424k.json.gz") else {
        return;
    };
    let daemon = Daemon::start(&["--rpki", file.to_str().unwrap(), "--rpki-keep-expired"]);
    assert_eq!(daemon.json("/rpki")["aspas"], 6647);
}

/// As Routinator spells them.
fn routinator_json(serial: u32, aspas: &[(u32, &[u32])]) -> String {
    let named = |asn: &u32| format!("AS{asn}");
    let aspa = |(customer, providers): &(u32, &[u32])| json!({"customer": named(customer), "providers": Vec::from_iter(providers.iter().map(named)), "ta": "test"});
    let roa = json!({"asn": named(&serial), "prefix": "50.0.0.0/8", "maxLength": 8, "ta": "test"});
    json!({"roas": [roa], "aspas": Value::from_iter(aspas.iter().map(aspa))}).to_string()
}

#[test]
fn routinators_file_and_a_real_cache_give_the_same_states() {
    let Some(rtrtr) = program("rtrtr") else {
        return;
    };
    let first: &[(u32, &[u32])] = &[(1, &[64_502]), (2, &[9, 10])];
    let mut of_file = Station::with_files(
        "rpki = 'rpki.json'",
        "",
        &[("rpki.json", routinator_json(1, first))],
    );
    let port = free_port();
    let folder = of_file.folder.path().display();
    let config = format!(
        "http-listen = []\n[units.file]\ntype = 'json'\nuri = 'file:{folder}/rpki.json'\nrefresh = 1\n\
         [targets.rtr]\ntype = 'rtr'\nlisten = ['127.0.0.1:{port}']\nunit = 'file'\n"
    );
    of_file.replace_file("rtrtr.toml", &config);
    let mut cache = Command::new(rtrtr);
    cache
        .arg("-c")
        .arg(of_file.folder.path().join("rtrtr.toml"))
        .stderr(Stdio::null());
    let _cache = Process(cache.spawn().unwrap());
    let mut of_cache = Station::with(&format!("rpki = 'rtr://127.0.0.1:{port}'"), "");
    let paths = [1, 2, 3]
        .map(|origin| CUSTOMER.routes(announce(&format!("40.0.{origin}.0/24"), &[64_502, origin])));
    let _routers =
        [&mut of_file, &mut of_cache].map(|station| station.connect_with_table("east", &paths));

    let second: &[(u32, &[u32])] = &[(2, &[9, 64_502]), (3, &[9])];
    for (serial, aspas, wanted) in [
        (1, first, ["valid", "invalid", "unknown"]),
        (2, second, ["unknown", "valid", "invalid"]),
    ] {
        of_file.replace_file("rpki.json", &routinator_json(serial, aspas));
        for Station { daemon, .. } in [&of_file, &of_cache] {
            eventually("the ROA", || {
                (daemon.json("/rpki?prefix=50.0.0.0/8")["roas"][0]["asn"] == serial).then_some(())
            });
            let found = states(daemon, "prefix=40.0.0.0/8&match=longer");
            assert_eq!(
                Vec::from_iter(found.iter().map(|one| one.split(':').next().unwrap())),
                wanted
            );
        }
    }
}
