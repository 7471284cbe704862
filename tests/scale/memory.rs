//! The limit on the table's memory, and a scrape of thousands of peers.

use crate::support::bgp::*;
use crate::support::daemon::Daemon;
use crate::support::wire::{basic, dump, ip, mp_reach, nlri, nth_prefix, peer_index, rib, update};
use crate::support::{assert_contains, eventually, file_with};

#[test]
fn a_table_that_is_out_of_memory_says_so_and_answers() {
    let (_file, path) = file_with(&dump(200_000));
    let daemon = Daemon::start(&["--mrt", &path, "--max-table-memory", "2MiB"]);
    let count = daemon.json("/bgp/ipv4?count=true");
    let kept = count["paths"].as_f64().unwrap();
    assert!((10_000.0..100_000.0).contains(&kept), "{kept}");
    assert_eq!(kept + daemon.metric("lost_paths_total"), 200_000.0);
    assert_eq!(daemon.json("/bgp/ipv4?limit=1")["viewState"], "incomplete");
    assert_contains(&daemon.log(), "--max-table-memory");
}

/// A peer's session, in which each route has an AS path of its own.
fn table(prefixes: u32) -> Vec<Vec<u8>> {
    let route = |n| POST_POLICY.routes(announce(&nth_prefix(n), &[64_501, 100_000 + n]));
    let mut messages = vec![POST_POLICY.up()];
    messages.extend((0..prefixes).map(route));
    messages.push(POST_POLICY.routes(end_of_rib()));
    messages
}

#[test]
fn a_router_is_whole_again_once_it_sends_what_fits() {
    let mut daemon = Daemon::start(&["--bmp-listen", "0", "--max-table-memory", "2MiB"]);
    let mut router = Link::connect(&daemon.listener("BMP"), "127.0.0.1");
    router.send(&[initiation("edge")]);
    router.send(&table(200_000));
    eventually("the view to say so", || {
        (daemon.json("/bgp/ipv4?limit=1")["viewState"] == "incomplete").then_some(())
    });

    router.send(&[POST_POLICY.down()]);
    daemon.wait_for_paths(0);
    daemon.wait_until_idle();
    router.send(&table(1000));
    daemon.wait_until_synced();
    assert_eq!(daemon.json("/bgp/ipv4?count=true")["paths"], 1000);
}

fn is_cut(daemon: &Daemon, view: &str) -> bool {
    let reply = daemon.json(&format!("/bgp/ipv4?view={view}&limit=1"));
    reply["viewCaveats"].to_string().contains("limit-reached")
}

/// A daemon that takes BMP, and keeps its table in a folder.
fn station(folder: &tempfile::TempDir, limits: &[&str]) -> Daemon {
    let folder = folder.path().to_str().unwrap();
    Daemon::start(&[&["--bmp-listen", "0", "--state-dir", folder], limits].concat())
}

fn connect(daemon: &mut Daemon, name: &str, prefixes: u32) -> Link {
    let mut router = Link::connect(&daemon.listener("BMP"), "127.0.0.1");
    router.send(&[initiation(name)]);
    router.send(&table(prefixes));
    router
}

#[test]
fn a_table_that_was_cut_says_so_until_it_is_sent_again_even_after_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let mut daemon = station(&folder, &["--max-paths", "10"]);
    let router = connect(&mut daemon, "edge", 30);
    daemon.wait_for_log("the table has reached --max-paths");
    drop(router);
    eventually("the routes to be stale", || {
        (daemon.json("/bgp/ipv4?stale=true&count=true")["paths"] == 10).then_some(())
    });
    assert!(is_cut(&daemon, "edge"));
    daemon.stop();

    let mut daemon = station(&folder, &[]);
    assert!(is_cut(&daemon, "edge"));
    let _router = connect(&mut daemon, "edge", 30);
    daemon.wait_until_synced();
    assert_eq!(daemon.json("/bgp/ipv4?count=true")["paths"], 30);
    assert!(!is_cut(&daemon, "edge"));
}

#[test]
fn a_bgp_peer_that_lost_every_path_of_a_family_is_cut_until_its_session_ends() {
    let (daemon, address) = Daemon::speaker(&["--max-paths", "1"]);
    let caveats = || daemon.json("/bgp/ipv6?limit=1")["viewCaveats"].to_string();
    let mut session = Link::connect(&address, "127.0.0.2");
    let reach = mp_reach(2, 1, &ip("2001:db8::1"), &nlri("2a00::/16"));
    session.send(&[
        open(64_501, "10.0.0.2", &capability(1, &[0, 2, 0, 1])),
        keepalive(),
        announce("20.0.0.0/8", &[64_501]),
        update(&[], &[basic(&[64_501]), reach].concat(), &[]),
        withdraw("20.0.0.0/8"),
    ]);
    eventually("the loss", || {
        caveats().contains("limit-reached").then_some(())
    });
    drop(session);
    eventually("the loss to be forgotten", || {
        (!caveats().contains("limit-reached")).then_some(())
    });
}

#[test]
fn a_saved_table_beyond_the_memory_keeps_every_router_and_counts_each_loss() {
    let folder = tempfile::tempdir().unwrap();
    let mut daemon = station(&folder, &[]);
    let _routers = ["east", "west"].map(|name| connect(&mut daemon, name, 100_000));
    let paths = |daemon: &Daemon| {
        let counts = daemon.json("/bgp/ipv4?view=routers&count=true");
        ["east", "west"].map(|name| counts[name]["paths"].as_f64())
    };
    eventually("both tables", || {
        (paths(&daemon) == [Some(100_000.0); 2]).then_some(())
    });
    daemon.stop();

    let daemon = station(&folder, &["--max-table-memory", "1MiB"]);
    let kept: f64 = paths(&daemon).map(Option::unwrap).iter().sum();
    assert_eq!(kept + daemon.metric("lost_paths_total"), 200_000.0);
    assert!(is_cut(&daemon, "east") && is_cut(&daemon, "west"));
}

#[test]
fn a_scrape_of_thousands_of_peers_is_brief_unless_all_is_asked_for() {
    let route = rib("20.0.0.0/8", &[(0, basic(&[64_501]))]);
    for (peers, is_brief) in [(2000, false), (2001, true)] {
        let (_file, path) = file_with(&[peer_index(&vec![64_501; peers]), route.clone()].concat());
        let daemon = Daemon::start(&["--mrt", &path]);
        let series = |query: &str, name: &str| {
            let scrape = daemon.get(&format!("/metrics{query}")).1;
            let start = format!("ribstream_{name}{{");
            let series = scrape.lines().filter(|line| line.starts_with(&start));
            series.count()
        };
        let in_full = if is_brief { 0 } else { peers };
        assert_eq!(series("", "peer_updates_total"), in_full);
        assert_eq!(series("", "peer_up"), peers);
        assert_eq!(series("?peers=all", "peer_updates_total"), peers);
        assert_eq!(series("?peers=brief", "peer_updates_total"), 0);
        assert_eq!(series("?peers=none", "peer_up"), 0);
        assert_eq!(daemon.metric("peer_series_brief"), f64::from(is_brief));
    }
}
