//! The promise: a reply takes constant memory, shows one instant, and holds up nobody.

use std::io::Read;

use crate::support::bgp::{Link, Monitored, POST_POLICY, announce};
use crate::support::daemon::{Daemon, agent, lines};
use crate::support::eventually;
use crate::support::wire::*;

/// Its dump is 50 MB, far more than sockets hold.
const PREFIXES: u32 = 100_000;

/// Updates that withdraw every other prefix and give the rest new attributes.
fn churn() -> Vec<u8> {
    let change = |n| {
        update(
            &nlri(&nth_prefix(n)),
            &basic(&[64_501, 7, n]),
            &nlri(&nth_prefix(n + 1)),
        )
    };
    (0..PREFIXES)
        .step_by(2)
        .flat_map(|n| bgp4mp(4, 0, &change(n)))
        .collect()
}

fn assert_is_the_original(dump: &str) {
    let lines: Vec<&str> = dump.lines().collect();
    assert_eq!(lines.len(), PREFIXES as usize + 2);
    for (n, line) in (0..PREFIXES).zip(&lines[1..]) {
        assert!(
            line.contains(&format!(
                r#""{}":[{{"aspath":{{"string":"64501 {}","#,
                nth_prefix(n),
                100_000 + n
            )),
            "{line}"
        );
    }
    assert!(dump.ends_with("\"totalPaths\":100000,\"numRoutes\":100000}\n"));
}

#[test]
fn a_dump_shows_the_table_as_it_was_and_delays_no_change() {
    let mut daemon = Daemon::fed(&dump(PREFIXES), PREFIXES.into());
    let (mut over_http, mut over_vty) = (daemon.request("/bgp/ipv4/detail"), daemon.vty());
    over_vty.send(b"show bgp ipv4 detail json\0");
    std::io::BufRead::fill_buf(&mut over_vty.0).unwrap();

    daemon.feed(&churn());
    daemon.wait_for_paths(u64::from(PREFIXES) / 2);
    assert_eq!(
        daemon.json("/bgp/ipv4/route/20.0.1.1")["paths"][0]["aspath"]["string"],
        "64501 7 0"
    );

    assert_is_the_original(&over_http.body_mut().with_config().read_to_string().unwrap());
    assert_is_the_original(&over_vty.receive().1);
}

#[test]
fn stalled_clients_cost_their_buffers_and_hanging_up_frees_their_snapshot() {
    let mut daemon = Daemon::fed(&dump(PREFIXES), PREFIXES.into());
    let before = daemon.allocated();
    let (mut over_http, mut over_vty) = (daemon.request("/bgp/ipv4/detail"), daemon.vty());
    over_vty.send(b"show bgp ipv4 detail json\0");
    over_http
        .body_mut()
        .as_reader()
        .read_exact(&mut vec![0; 5 << 20])
        .unwrap();
    over_vty.0.read_exact(&mut vec![0; 5 << 20]).unwrap();
    assert!(
        daemon.allocated() < before + (3 << 20),
        "{before} to {}",
        daemon.allocated()
    );

    daemon.feed(&bgp4mp(5, 0, &halves(&[6, 1])));
    daemon.wait_for_paths(0);
    assert!(daemon.metric("snapshot_pinned_bytes") > 1e6);
    drop((over_http, over_vty));
    eventually("the old table to be freed", || {
        (daemon.metric("snapshot_pinned_bytes") == 0.0).then_some(())
    });
}

/// Its one prefix has 20,000 paths, whose origins are the numbers of their peers.
fn with_a_crowded_prefix() -> Daemon {
    let entries: Vec<_> = (0..20_000)
        .map(|peer| (peer, basic(&[64_501, peer.into()])))
        .collect();
    Daemon::fed(
        &[peer_index(&[64_501; 20_000]), rib("20.0.0.0/8", &entries)].concat(),
        20_000,
    )
}

#[test]
fn a_stalled_dump_holds_only_its_buffers_at_a_prefix_with_very_many_paths() {
    let daemon = with_a_crowded_prefix();
    let before = daemon.allocated();
    let mut stalled: Vec<_> = (0..20).map(|_| daemon.vty()).collect();
    for vty in &mut stalled {
        vty.send(b"show bgp ipv4 detail json\0");
        vty.0.read_exact(&mut vec![0; 1 << 20]).unwrap();
    }
    eventually("each to hold under 1 MB", || {
        (daemon.allocated() < before + 20_000_000).then_some(())
    });
    assert!(
        stalled[0]
            .receive()
            .1
            .ends_with("\"totalPaths\":20000,\"numRoutes\":1}\n")
    );
}

#[test]
fn stalled_lists_of_very_many_views_hold_only_their_buffers() {
    let mut daemon = Daemon::start(&["--bmp-listen", "127.0.0.1:0"]);
    let mut router = Link::connect(&daemon.listener("BMP"), "127.0.0.1");
    let vrf = |distinguisher| Monitored {
        peer_type: 1,
        distinguisher,
        ..POST_POLICY
    };
    router.send(
        &(1..=5000)
            .map(|number| vrf(number).routes(announce("20.0.0.0/8", &[1])))
            .collect::<Vec<_>>(),
    );
    eventually("the views", || {
        (daemon.json("/bgp/views")["views"].as_array()?.len() > 5000).then_some(())
    });
    let before = daemon.allocated();
    let stall = |path: &str| {
        let small_window = |socket: &socket2::Socket| socket.set_recv_buffer_size(4096).unwrap();
        let mut link = Link::try_connect(&daemon.address, "127.0.0.1", small_window).unwrap();
        link.send(&[format!("GET {path} HTTP/1.1\r\n\r\n").repeat(8).into()]);
        link.0.read_exact(&mut [0]).unwrap();
        link
    };
    let _stalled: Vec<Link> = ["/bgp/views", "/metrics"]
        .repeat(10)
        .into_iter()
        .map(stall)
        .collect();
    eventually("each to hold under 0.6 MB", || {
        (daemon.allocated() < before + 12_000_000).then_some(())
    });
}

#[test]
fn a_bulk_lookup_gives_every_path_of_a_prefix_with_very_many() {
    let daemon = with_a_crowded_prefix();
    let mut reply = agent()
        .post(daemon.url("/bgp/ipv4/lookup?fields=originAs"))
        .send("20.0.0.1\n20.0.0.0/8")
        .unwrap();
    let origins = lines(&mut reply)
        .into_iter()
        .map(|line| line["originAs"].as_u64().unwrap());
    assert!(origins.eq((0..20_000).chain(0..20_000)));
}

#[test]
fn a_reply_goes_on_when_a_part_that_it_could_not_give_is_not_asked_for_again() {
    let entries: Vec<_> = (0..3000).map(|peer| (peer, basic(&[64_501]))).collect();
    let prefixes =
        (0..200).flat_map(|n| rib(&nth_prefix(n), &entries[..if n == 0 { 3000 } else { 1 }]));
    let table = crate::support::table::Table::load(
        &[peer_index(&[64_501; 3000]), prefixes.collect()].concat(),
    );
    let subject = query::Subject::Routes(None, query::Style::Plain);
    let request = query::Request::new(query::Families::Bare(rib::Family::Ipv4), subject)
        .in_format(query::Format::Ndjson);
    let mut reply = render::respond(&request, request.snapshots(&table.rib).unwrap(), 0).unwrap();
    let mut chunk = Vec::new();
    while chunk.is_empty() {
        reply.fill(&mut chunk).unwrap();
    }
    assert!(reply.split(1000).is_none());
    assert!((0..10_000).any(|_| reply.fill(&mut Vec::new()).unwrap() == query::Progress::Done));
}
