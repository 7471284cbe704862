//! The places of peers and views come back.

use std::io::Read;

use crate::support::bgp::*;
use crate::support::daemon::Daemon;
use crate::support::eventually;

#[test]
fn bare_connections_use_up_no_place_of_a_peer() {
    let (daemon, address) = Daemon::speaker(&["--max-peers", "8"]);
    let bare = |number| {
        let mut link = Link::connect(&address, &format!("127.0.1.{number}"));
        link.0.read_exact(&mut [0]).unwrap();
        link
    };
    (1..=8).map(bare).for_each(drop);
    eventually("them to be forgotten", || {
        (daemon.json("/bgp/views")["views"][0]["peers"] == 0).then_some(())
    });

    let _still_open: Vec<Link> = (11..=18).map(bare).collect();
    let mut sessions: Vec<Link> = (1..=8)
        .map(|number| Link::session(&address, &format!("127.0.2.{number}"), 1))
        .collect();
    sessions
        .iter_mut()
        .for_each(|session| session.send(&[announce("20.0.0.0/8", &[1])]));
    daemon.wait_for_paths(8);
}

#[test]
fn an_expired_router_gives_its_views_to_the_next() {
    let mut daemon = Daemon::start(&[
        "--bmp-listen",
        "127.0.0.1:0",
        "--max-views",
        "1",
        "--stale-time",
        "1s",
    ]);
    let address = daemon.listener("BMP");
    for (number, name) in [(1, "r1"), (2, "r2")] {
        let mut router = Link::connect(&address, &format!("127.0.1.{number}"));
        router.send(&[
            initiation(name),
            POST_POLICY.routes(announce(&format!("{number}.0.0.0/8"), &[1])),
        ]);
        let rows = || {
            daemon.get(&format!(
                "/bgp/ipv4?view={name}/post-policy&format=csv&fields=prefix"
            ))
        };
        eventually("its route", || {
            (rows().1 == format!("prefix\r\n{number}.0.0.0/8\r\n")).then_some(())
        });
        drop(router);
        eventually("it to expire", || (rows().0 == 404).then_some(()));
    }
}
