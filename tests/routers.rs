//! The real BIRD, on loopback, with what protects a session. The random week has all else about real routers.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::support::daemon::Daemon;
use crate::support::{Process, eventually, file_with, free_port, program};

fn spawn(command: &mut Command) -> Process {
    Process(
        command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    )
}

/// Each path's prefix, AS path and whether it is best, from FRR's JSON or ours.
fn paths(table: &Value) -> BTreeSet<String> {
    let all = table["routes"]
        .as_object()
        .into_iter()
        .flatten()
        .flat_map(|(_, paths)| paths.as_array().unwrap());
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    all.map(|path| {
        format!(
            "{} [{}]{}",
            text(&path["network"]),
            text(&path["path"]),
            if path["bestpath"] == true {
                " best"
            } else {
                ""
            }
        )
    })
    .collect()
}

#[track_caller]
fn wait_for_table(what: &str, expected: &[&str], mut table: impl FnMut() -> Value) {
    let (expected, mut last) = (
        expected
            .iter()
            .map(|path| path.to_string())
            .collect::<BTreeSet<_>>(),
        None,
    );
    eventually(what, || {
        let found = paths(&table());
        if last.replace(found.clone()).as_ref() != Some(&found) {
            println!("{what}: {found:?}");
        }
        (found == expected).then_some(())
    });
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
            let routes: String = prefixes
                .iter()
                .map(|prefix| format!("route {prefix} blackhole; "))
                .collect();
            let config = format!(
                "router id 192.0.2.2; protocol device {{}} protocol static {{ ipv4; {routes} }} protocol static {{ ipv6; route 2001:db8::/32 blackhole; }}
                protocol bgp {{ local 127.0.0.2 port {port} as 4200000001; neighbor 127.0.0.1 port {our_port} as 65000; multihop 1; strict bind;
                password \"both\"; ttl security; passive {}; connect delay time 1; connect retry time 1;
                ipv4 {{ import none; export all; add paths tx; next hop address 192.0.2.2; }}; ipv6 {{ import none; export all; next hop address 2001:db8::2; }}; }}",
                if we_dial { "yes" } else { "no" }
            );
            std::fs::write(folder.path().join("conf"), config).unwrap();
        };
        let start = || {
            spawn(
                Command::new(&bird)
                    .current_dir(folder.path())
                    .args(["-f", "-c", "conf", "-s", "ctl"]),
            )
        };
        let table = || daemon.json("/bgp/ipv4");
        configure(&["20.0.0.0/8", "21.0.0.0/8"]);
        let running = start();
        wait_for_table(
            "announced",
            &[
                "20.0.0.0/8 [4200000001] best",
                "21.0.0.0/8 [4200000001] best",
            ],
            table,
        );
        daemon.wait_until_synced();
        assert_eq!(
            daemon.json("/bgp/ipv6/route/2001:db8::1")["paths"][0]["nexthops"][0]["ip"],
            "2001:db8::2"
        );
        configure(&["21.0.0.0/8"]);
        rustix::process::kill_process(
            rustix::process::Pid::from_child(&running.0),
            rustix::process::Signal::HUP,
        )
        .unwrap();
        wait_for_table("withdrawn", &["21.0.0.0/8 [4200000001] best"], table);
        drop(running);
        wait_for_table("down", &[], table);
        configure(&["22.0.0.0/8"]);
        let _running = start();
        wait_for_table("restarted", &["22.0.0.0/8 [4200000001] best"], table);
    }
}
