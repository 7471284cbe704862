//! The real FRR and BIRD, on loopback.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::support::bgp::*;
use crate::support::daemon::Daemon;
use crate::support::vty::Vty;
use crate::support::{Process, eventually, file_with, finish, free_port, program, skip};

fn spawn(command: &mut Command) -> Process {
    Process(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
}

/// Each path's prefix, AS path and whether it is best, from FRR's JSON or ours.
fn paths(table: &Value) -> BTreeSet<String> {
    let all = table["routes"].as_object().into_iter().flatten().flat_map(|(_, paths)| paths.as_array().unwrap());
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    all.map(|path| {
        format!(
            "{} [{}]{}",
            text(&path["network"]),
            text(&path["path"]),
            if path["bestpath"] == true { " best" } else { "" }
        )
    })
    .collect()
}

#[track_caller]
fn wait_for_table(what: &str, expected: &[&str], mut table: impl FnMut() -> Value) {
    let (expected, mut last) = (expected.iter().map(|path| path.to_string()).collect::<BTreeSet<_>>(), None);
    eventually(what, || {
        let found = paths(&table());
        if last.replace(found.clone()).as_ref() != Some(&found) {
            println!("{what}: {found:?}");
        }
        (found == expected).then_some(())
    });
}

/// A bgpd that can send its Loc-RIB.
fn recent_bgpd() -> Option<PathBuf> {
    let bgpd = std::env::var_os("RIBSTREAM_TEST_BGPD").map(PathBuf::from).or_else(|| program("bgpd"))?;
    let version = finish(Command::new(&bgpd).arg("--version")).stdout;
    let major: u32 = version.split_once("version ").unwrap().1.split('.').next().unwrap().parse().unwrap();
    Some(bgpd).filter(|_| major >= 10).or_else(|| skip("FRR 10 ($RIBSTREAM_TEST_BGPD)"))
}

fn start_frr(bgpd: &Path, folder: &Path, port: u16) -> (Process, Vty) {
    let mut command = Command::new(bgpd);
    command.args(["--no_zebra", "--skip_runas", "-l", "127.0.0.1", "-P", "0", "-M", "bmp", "-p", &port.to_string()]);
    let process = spawn(
        command.arg("-f").arg(folder.join("conf")).arg("-i").arg(folder.join("pid")).arg("--vty_socket").arg(folder),
    );
    let socket = folder.join("bgpd.vty");
    eventually("FRR's socket", || std::os::unix::net::UnixStream::connect(&socket).ok());
    (process, Vty::connect(&socket))
}

#[test]
fn frr_is_mirrored_over_bmp_and_bgp() {
    let Some(bgpd) = recent_bgpd() else { return };
    let (folder, port, mut station) = (
        tempfile::tempdir().unwrap(),
        free_port(),
        Daemon::start(&["--bmp-listen", "127.0.0.1:0", "--bmp-load-time", "5s"]),
    );
    let bmp_port = station.listener("BMP").replace("127.0.0.1:", "");
    let dials = format!(
        "local_as = 65000\n[[peer]]\naddress = '127.0.0.1'\nas = 65000\nport = {port}\nlocal_address = '127.0.0.9'"
    );
    let (_file, path) = file_with(dials.as_bytes());
    let neighbors = [(2, 64_501), (3, 64_502), (9, 65_000)].map(|(n, asn)| {

        format!("neighbor 127.0.0.{n} remote-as {asn}\nneighbor 127.0.0.{n} passive\nneighbor 127.0.0.{n} disable-connected-check\n")
    });
    let config = format!(
        "hostname edge1\nbgp route-map delay-timer 1\nip prefix-list LIKED permit 20.0.0.0/8
        route-map PREFER permit 1\nmatch ip address prefix-list LIKED\nset local-preference 200\nroute-map PREFER permit 2
        router bgp 65000\nbgp router-id 192.0.2.1\nno bgp ebgp-requires-policy\nno bgp network import-check\nbgp allow-martian-nexthop\n{}
        address-family ipv4 unicast\nnetwork 30.0.0.0/8\nneighbor 127.0.0.3 route-map PREFER in\nneighbor 127.0.0.9 addpath-tx-all-paths
        neighbor 127.0.0.2 soft-reconfiguration inbound\nneighbor 127.0.0.3 soft-reconfiguration inbound\nexit-address-family
        bmp targets ribstream\nbmp monitor ipv4 unicast pre-policy\nbmp monitor ipv4 unicast post-policy\nbmp monitor ipv4 unicast loc-rib
        bmp connect 127.0.0.1 port {bmp_port} min-retry 500 max-retry 1000\n",
        neighbors.concat()
    );
    std::fs::write(folder.path().join("conf"), config).unwrap();

    let join = |n: u8| {
        eventually("a session", || {
            Link::try_session(&format!("127.0.0.1:{port}"), &format!("127.0.0.{n}"), 64_499 + u32::from(n))
        })
    };
    let (frr, mut vty) = start_frr(&bgpd, folder.path(), port);
    let speaker = Daemon::start(&["--config", &path]);
    let agree = |vty: &mut Vty, expected: &[&str]| {
        wait_for_table("FRR", expected, || vty.json("show bgp ipv4 json"));
        // FRR 10.3 puts its own AS in front of the paths that it sends over BMP.
        wait_for_table("BMP", expected, || {
            serde_json::from_str(&station.get("/bgp/ipv4").1.replace("\"path\":\"65000 ", "\"path\":\"")).unwrap()
        });
        wait_for_table("BGP", expected, || speaker.json("/bgp/ipv4"));
    };

    let [mut near, mut far] = [2, 3].map(join);
    near.send(&[announce("20.0.0.0/8 21.0.0.0/8 22.0.0.0/8", &[64_501]), end_of_rib()]);
    far.send(&[announce("20.0.0.0/8 21.0.0.0/8", &[64_502, 7]), end_of_rib()]);
    let (own, preferred) = ("30.0.0.0/8 [] best", ["20.0.0.0/8 [64501]", "20.0.0.0/8 [64502 7] best"]);
    agree(
        &mut vty,
        &[
            own,
            preferred[0],
            preferred[1],
            "21.0.0.0/8 [64501] best",
            "21.0.0.0/8 [64502 7]",
            "22.0.0.0/8 [64501] best",
        ],
    );
    assert_eq!(station.json("/bgp/ipv4")["bestPathSource"], "loc-rib");
    let summary = station.vty().json("show bgp ipv4 unicast summary json");
    assert_eq!(
        serde_json::json!([summary["as"], summary["routerId"], summary["peers"]["127.0.0.2"]["pfxRcd"]]),
        serde_json::json!([65_000, "192.0.2.1", 3])
    );
    near.send(&[withdraw("21.0.0.0/8 22.0.0.0/8")]);
    agree(&mut vty, &[own, preferred[0], preferred[1], "21.0.0.0/8 [64502 7] best"]);

    drop(frr);
    eventually("stale routes", || (station.json("/bgp/ipv4")["viewState"] == "stale").then_some(()));
    assert_eq!(paths(&station.json("/bgp/ipv4")).len(), 4);
    let (_frr, mut vty) = start_frr(&bgpd, folder.path(), port);
    let mut near = join(2);
    near.send(&[announce("20.0.0.0/8 23.0.0.0/8", &[64_501]), end_of_rib()]);
    agree(&mut vty, &[own, "20.0.0.0/8 [64501] best", "23.0.0.0/8 [64501] best"]);
    station.wait_until_synced();
}

#[test]
fn bird_is_mirrored_with_a_password_and_ttl_security_whoever_connects() {
    let Some(bird) = program("bird") else { return };
    for we_dial in [true, false] {
        let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
        let ours = format!(
            "local_as = 65000\nbgp_listen = '127.0.0.1:0'\n[[peer]]\naddress = '127.0.0.2'\nas = 4200000001\nport = {port}
            password = 'both'\nttl_security = 1\npassive = {}",
            !we_dial
        );
        let (_file, path) = file_with(ours.as_bytes());
        let mut daemon = Daemon::start(&["--config", &path]);
        let our_port = daemon.listener("BGP").replace("127.0.0.1:", "");
        let configure = |prefixes: &[&str]| {
            let routes: String = prefixes.iter().map(|prefix| format!("route {prefix} blackhole; ")).collect();
            let config = format!(
                "router id 192.0.2.2; protocol device {{}} protocol static {{ ipv4; {routes} }} protocol static {{ ipv6; route 2001:db8::/32 blackhole; }}
                protocol bgp {{ local 127.0.0.2 port {port} as 4200000001; neighbor 127.0.0.1 port {our_port} as 65000; multihop 1; strict bind;
                password \"both\"; ttl security; passive {}; connect delay time 1; connect retry time 1;
                ipv4 {{ import none; export all; add paths tx; next hop address 192.0.2.2; }}; ipv6 {{ import none; export all; next hop address 2001:db8::2; }}; }}",
                if we_dial { "yes" } else { "no" }
            );
            std::fs::write(folder.path().join("conf"), config).unwrap();
        };
        let start = || spawn(Command::new(&bird).current_dir(folder.path()).args(["-f", "-c", "conf", "-s", "ctl"]));
        let table = || daemon.json("/bgp/ipv4");
        configure(&["20.0.0.0/8", "21.0.0.0/8"]);
        let running = start();
        wait_for_table("announced", &["20.0.0.0/8 [4200000001] best", "21.0.0.0/8 [4200000001] best"], table);
        daemon.wait_until_synced();
        assert_eq!(daemon.json("/bgp/ipv6/route/2001:db8::1")["paths"][0]["nexthops"][0]["ip"], "2001:db8::2");
        configure(&["21.0.0.0/8"]);
        rustix::process::kill_process(rustix::process::Pid::from_child(&running.0), rustix::process::Signal::HUP)
            .unwrap();
        wait_for_table("withdrawn", &["21.0.0.0/8 [4200000001] best"], table);
        drop(running);
        wait_for_table("down", &[], table);
        configure(&["22.0.0.0/8"]);
        let _running = start();
        wait_for_table("restarted", &["22.0.0.0/8 [4200000001] best"], table);
    }
}
