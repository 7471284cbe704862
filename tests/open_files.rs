//! A daemon that is started under a low limit on open files.

use std::io::{Read, Write};
use std::net::TcpStream;

use rustix::process::Signal;

use crate::support::bgp::*;
use crate::support::daemon::Daemon;
use crate::support::vty::Vty;
use crate::support::{assert_contains, eventually, file_with};

/// More clients than the daemon has files: some silent, some halfway through a request.
fn crowd(daemon: &Daemon, size: usize) -> (Vec<TcpStream>, Vec<Vty>) {
    let mut http: Vec<TcpStream> = (0..size)
        .map(|_| TcpStream::connect(&daemon.address).unwrap())
        .collect();
    for stream in http.iter_mut().step_by(2) {
        // It may have lost its place already.
        let _ = stream.write_all(b"GET /bgp/ipv4 HTTP/1.1\r\nHo");
    }
    (http, (0..size).map(|_| daemon.vty()).collect())
}

#[test]
fn a_crowd_of_clients_keeps_out_no_peer_health_check_reload_or_save() {
    for most in [64, 256] {
        let state = tempfile::tempdir().unwrap();
        let (_file, config) = file_with(
            b"local_as = 65000\nbgp_listen = 0\nbgp_allow = '127.0.0.3/32'\nbmp_listen = 0\nsave_interval = '50ms'\n\
              header_timeout = '1h'\n[[peer]]\naddress = '127.0.0.2'\nas = 1\npassive = true",
        );
        let flags = [
            "--config",
            &config,
            "--state-dir",
            state.path().to_str().unwrap(),
        ];
        let mut daemon = Daemon::start_with_open_files(most, &flags);
        let warning = daemon.wait_for_log(&format!(
            "the limit on open files is {most}, and these settings need "
        ));
        assert_contains(&warning, "so --max-connections is ");

        let _crowd = crowd(&daemon, most + 50);
        assert_eq!(daemon.get("/healthz").0, 200);
        let bgp = daemon.listener("BGP");
        let mut configured = Link::session(&bgp, "127.0.0.2", 1);
        let mut allowed = Link::session(&bgp, "127.0.0.3", 2);
        let mut router = Link::connect(&daemon.listener("BMP"), "127.0.0.1");
        configured.send(&[announce("20.0.0.0/8", &[1])]);
        allowed.send(&[announce("21.0.0.0/8", &[2])]);
        router.send(&[POST_POLICY.routes(announce("22.0.0.0/8", &[3]))]);
        daemon.wait_for_log("saved 3 paths");
        daemon.signal(Signal::HUP);
        daemon.wait_for_log("reloaded the configuration");

        let _second_crowd = crowd(&daemon, most + 50);
        assert_eq!(daemon.get("/healthz").0, 200);
        assert!(!daemon.log().contains("Too many open files"));
    }
}

#[test]
fn a_crowd_of_routers_keeps_out_no_configured_peer_or_client() {
    let (_file, config) = file_with(
        b"local_as = 65000\nbgp_listen = 0\nbmp_listen = 0\n[[peer]]\naddress = '127.0.0.2'\nas = 1\npassive = true",
    );
    let mut daemon = Daemon::start_with_open_files(64, &["--config", &config]);
    let bmp = daemon.listener("BMP");
    let _routers: Vec<Link> = (1..100)
        .map(|n| Link::connect(&bmp, &format!("127.0.1.{n}")))
        .collect();
    daemon.wait_for_log("the limit of --max-feed-connections");
    let mut peer = Link::session(&daemon.listener("BGP"), "127.0.0.2", 1);
    peer.send(&[announce("20.0.0.0/8", &[1])]);
    daemon.wait_for_paths(1);
    assert_eq!(daemon.vty().ask("show bgp summary json").0, 0);
    assert!(!daemon.log().contains("Too many open files"));
}

#[test]
fn a_crowd_takes_no_place_from_a_client_within_the_limit() {
    let daemon = Daemon::start_with_open_files(64, &["--header-timeout", "1h"]);
    let mut first = TcpStream::connect(&daemon.address).unwrap();
    let crowd = crowd(&daemon, 100);
    assert_eq!(daemon.get("/bgp/ipv4").0, 503);
    let mut reply = String::new();
    first.write_all(b"GET /bgp/ipv4 HTTP/1.0\r\n\r\n").unwrap();
    first.read_to_string(&mut reply).unwrap();
    assert_contains(&reply, "200 OK");
    drop(crowd);
    eventually("a free place", || {
        (daemon.get("/bgp/ipv4").0 == 200).then_some(())
    });
}

#[test]
fn limits_that_fit_get_no_warning() {
    let daemon = Daemon::start_with_open_files(1024, &["--max-connections", "100"]);
    assert!(!daemon.log().contains("open files"));
}
