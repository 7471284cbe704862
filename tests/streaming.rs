//! The promise: a reply takes constant memory, shows one instant, and holds up nobody.

use std::io::Read;

use crate::support::daemon::Daemon;
use crate::support::eventually;
use crate::support::wire::*;

/// Its dump is 50 MB, far more than sockets hold.
const PREFIXES: u32 = 100_000;

/// Updates that withdraw every other prefix and give the rest new attributes.
fn churn() -> Vec<u8> {
    let change = |n| update(&nlri(&nth_prefix(n)), &basic(&[64_501, 7, n]), &nlri(&nth_prefix(n + 1)));
    (0..PREFIXES).step_by(2).flat_map(|n| bgp4mp(4, 0, &change(n))).collect()
}

fn assert_is_the_original(dump: &str) {
    let lines: Vec<&str> = dump.lines().collect();
    assert_eq!(lines.len(), PREFIXES as usize + 2);
    for (n, line) in (0..PREFIXES).zip(&lines[1..]) {
        assert!(
            line.contains(&format!(r#""{}":[{{"aspath":{{"string":"64501 {}","#, nth_prefix(n), 100_000 + n)),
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
    assert_eq!(daemon.json("/bgp/ipv4/route/20.0.1.1")["paths"][0]["aspath"]["string"], "64501 7 0");

    assert_is_the_original(&over_http.body_mut().with_config().read_to_string().unwrap());
    assert_is_the_original(&over_vty.receive().1);
}

#[test]
fn stalled_clients_cost_their_buffers_and_hanging_up_frees_their_snapshot() {
    let mut daemon = Daemon::fed(&dump(PREFIXES), PREFIXES.into());
    let before = daemon.allocated();
    let (mut over_http, mut over_vty) = (daemon.request("/bgp/ipv4/detail"), daemon.vty());
    over_vty.send(b"show bgp ipv4 detail json\0");
    over_http.body_mut().as_reader().read_exact(&mut vec![0; 5 << 20]).unwrap();
    over_vty.0.read_exact(&mut vec![0; 5 << 20]).unwrap();
    assert!(daemon.allocated() < before + (3 << 20), "{before} to {}", daemon.allocated());

    daemon.feed(&bgp4mp(5, 0, &halves(&[6, 1])));
    daemon.wait_for_paths(0);
    assert!(daemon.metric("snapshot_pinned_bytes") > 2e6);
    drop((over_http, over_vty));
    eventually("the old table to be freed", || (daemon.metric("snapshot_pinned_bytes") == 0.0).then_some(()));
}
