//! The real vtysh and frr_exporter, pointed at our socket.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::support::compare::Case;
use crate::support::daemon::{Daemon, agent};
use crate::support::{
    BINARY, Ended, Process, assert_contains, eventually, file_with, finish, free_port, program,
    repository, skip,
};
use crate::vty::{COSTLY, table_with_a_long_last_path};

fn ask(vtysh: &Path, daemon: &Daemon, command: &str) -> Ended {
    std::fs::write(daemon.directory.path().join("vtysh.conf"), "").unwrap();
    finish(Command::new(vtysh).args([
        "--vty_socket",
        daemon.vty_dir(),
        "--config_dir",
        daemon.vty_dir(),
        "-c",
        command,
    ]))
}

#[test]
fn vtysh_prints_what_frr_would() {
    let Some(vtysh) = program("vtysh") else {
        return;
    };
    let daemon = Daemon::edge();
    let run = |command: &str| ask(&vtysh, &daemon, command);
    // vtysh checks a line against its own grammar first, and these are in that of every release since 8.
    let wanted = [
        "show bgp ipv4 json",
        "show bgp ipv4 json detail",
        "show bgp ipv6 wide",
        "show bgp summary json",
        "sh ip b 40.0.2.0/24 j",
    ];
    let wanted = [
        &wanted[..],
        &[
            "show bgp ipv4 unicast | include 40.0.1",
            "show bgp ipv4 unicast regexp _200_ json",
        ],
    ]
    .concat();
    let cases: Vec<Case> = Case::all()
        .into_iter()
        .filter(|case| wanted.contains(&case.command.as_str()))
        .collect();
    assert_eq!(cases.len(), wanted.len());
    for case in cases {
        let ended = run(&case.command);
        assert_eq!(
            case.judge(ended.code as u8, &ended.stdout),
            [""; 0],
            "{}",
            ended.stderr
        );
    }
    assert_eq!(
        run("show bgp vrf nowhere ipv4 unicast").stdout,
        "View/Vrf nowhere is unknown\n"
    );
}

#[test]
fn vtysh_fails_when_a_dump_is_cut() {
    let Some(vtysh) = program("vtysh") else {
        return;
    };
    let (_file, path) = file_with(&table_with_a_long_last_path());
    let ended = ask(
        &vtysh,
        &Daemon::start(&["--mrt", &path]),
        &format!("show bgp ipv4 regexp {COSTLY}"),
    );
    assert!(
        ended.code != 0
            && ended
                .stdout
                .ends_with("the pattern is too costly to match\n"),
        "{}",
        ended.stderr
    );
}

/// What frr_exporter makes of the daemon's sockets.
fn scrape(exporter: &Path, daemon: &Daemon, flags: &[&str]) -> String {
    let (mut command, address) = (Command::new(exporter), format!("127.0.0.1:{}", free_port()));
    command.args([
        "--frr.socket.dir-path",
        daemon.vty_dir(),
        "--web.listen-address",
        &address,
    ]);
    command
        .args(["--no-collector.ospf", "--no-collector.bfd"])
        .args(flags);
    let _exporter = Process(command.stderr(Stdio::null()).spawn().unwrap());
    let mut response = eventually("the exporter", || {
        agent().get(format!("http://{address}/metrics")).call().ok()
    });
    response.body_mut().read_to_string().unwrap()
}

fn sample<'a>(metrics: &'a str, name: &str, labels: &[&str]) -> &'a str {
    let line = metrics
        .lines()
        .find(|line| line.starts_with(name) && labels.iter().all(|label| line.contains(label)));
    line.unwrap_or_else(|| panic!("no {name} {labels:?} in\n{metrics}"))
        .rsplit(' ')
        .next()
        .unwrap()
}

#[test]
fn frr_exporter_scrapes_peers_and_prefixes() {
    let Some(exporter) = program("prometheus-frr-exporter") else {
        return;
    };
    let flags = [
        "--collector.bgp6",
        "--collector.bgp.peer-descriptions",
        "--collector.bgp.advertised-prefixes",
    ];
    let metrics = scrape(&exporter, &Daemon::edge(), &flags);
    let value = |name, labels| sample(&metrics, name, labels);
    assert_contains(
        &metrics,
        "frr_collector_up{collector=\"bgp\"} 1\nfrr_collector_up{collector=\"bgp6\"} 1\n",
    );
    assert_eq!(
        value(
            "frr_bgp_peer_prefixes_received_count_total",
            &["ipv4", "127.1.0.1"]
        ),
        "24"
    );
    assert_eq!(
        value(
            "frr_bgp_peer_prefixes_advertised_count_total",
            &["ipv4", "127.1.0.1"]
        ),
        "0"
    );
    assert_eq!(value("frr_bgp_peer_state", &["ipv6", "4200000005"]), "1");
    assert_eq!(value("frr_bgp_rib_count_total", &["ipv6"]), "5");
}

#[test]
fn frr_exporter_scrapes_the_peers_of_evpn() {
    let Some(exporter) = program("prometheus-frr-exporter") else {
        return;
    };
    let metrics = scrape(&exporter, &Daemon::families(&[]), &["--collector.bgpl2vpn"]);
    let value = |name, peer| sample(&metrics, name, &["l2vpn", "evpn", peer]);
    assert_eq!(
        value("frr_bgp_peer_prefixes_received_count_total", "192.0.2.12"),
        "5"
    );
    assert_eq!(value("frr_bgp_peer_state", "192.0.2.13"), "1");
    assert!(
        !metrics.contains("evpn_mac_count"),
        "only zebra knows the VNIs"
    );
}

/// The start of a week: both mirrors and zebra's commands against the real zebra, and the newest frr_exporter.
#[test]
fn the_kernels_table_is_as_the_real_zebra_has_it() {
    let trees =
        std::env::var("RIBSTREAM_TEST_ROUTERS").unwrap_or("/var/tmp/ribstream-routers".into());
    if !rustix::process::geteuid().is_root() {
        return skip("root").unwrap_or(());
    }
    if !Path::new(&trees)
        .join("sid/usr/bin/prometheus-frr-exporter")
        .exists()
    {
        return skip("the tree of .ci/routers").unwrap_or(());
    }
    let mut week = Command::new("timeout");
    week.args(["-s", "KILL", "10m"])
        .arg(repository().join("tests/week/kernel.py"));
    let ended = week
        .args(["--rounds", "0", "--binary", BINARY])
        .output()
        .unwrap();
    assert!(
        ended.status.success(),
        "{}",
        String::from_utf8_lossy(&ended.stderr)
    );
}
