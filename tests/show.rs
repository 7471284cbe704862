//! `ribstream show`, through each of its three sources.

use std::io::Read;
use std::process::{Command, Stdio};

use crate::support::daemon::Daemon;
use crate::support::{BINARY, Process, assert_contains, file_with, free_port, ribstream};
use crate::vty::{COSTLY, table_with_a_long_last_path};

fn dumping(source: [&str; 2]) -> Process {
    let mut command = Command::new(BINARY);
    command
        .arg("show")
        .args(source)
        .args(["bgp", "ipv4", "detail", "json"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut process = Process(command.spawn().unwrap());
    process
        .0
        .stdout
        .as_mut()
        .unwrap()
        .read_exact(&mut [0; 100])
        .unwrap();
    process
}

fn outcome(mut process: Process) -> (Option<i32>, String) {
    let stderr = std::io::read_to_string(process.0.stderr.take().unwrap()).unwrap();
    (
        process.0.wait().unwrap().code(),
        stderr
            .lines()
            .filter(|line| !line.contains("loaded"))
            .collect(),
    )
}

#[test]
fn the_exit_status_tells_success_from_failure_and_from_a_cut_reply() {
    let (_file, path) = file_with(&table_with_a_long_last_path());
    let daemon = Daemon::start(&["--mrt", &path]);
    for source in [
        ["--mrt", &path],
        ["--http", &daemon.address],
        ["--vty-dir", daemon.vty_dir()],
    ] {
        let show = |words: &[&str]| ribstream(&[&["show"], &source[..], words].concat());
        let found = show(&["bgp", "ipv4", "20.0.1.9"]);
        assert!(
            found.code == 0
                && found
                    .stdout
                    .starts_with("BGP routing table entry for 20.0.1.0/24"),
            "{found:?}"
        );
        assert_eq!(
            show(&["show bgp ipv4 | include 20.0.1.0/"])
                .stdout
                .lines()
                .count(),
            1
        );
        for (words, message) in [
            (["bgp", "8.8.8.8"], "% Network not in table\n"),
            (["bgp", "frob"], "Unknown command"),
        ] {
            let refused = show(&words);
            assert_eq!((refused.code, refused.stdout.as_str()), (1, ""));
            assert_contains(&refused.stderr, message);
        }
        let cut = show(&["bgp", "ipv4", "regexp", COSTLY]);
        assert!(
            cut.code == 3 && cut.stdout.len() > 1 << 20,
            "{source:?}: {}",
            cut.stderr
        );
        assert_contains(&cut.stderr, "the reply is cut short");

        let mut headed = dumping(source);
        headed.0.stdout = None;
        assert_eq!(outcome(headed), (Some(0), String::new()));
    }
}

#[test]
fn a_daemon_that_dies_or_is_not_there_is_a_failure() {
    let (_file, path) = file_with(&crate::support::wire::dump(100_000));
    let daemon = Daemon::start(&["--mrt", &path]);
    let clients = [["--http", &daemon.address], ["--vty-dir", daemon.vty_dir()]].map(dumping);
    drop(daemon);
    for mut client in clients {
        std::io::copy(client.0.stdout.as_mut().unwrap(), &mut std::io::sink()).unwrap();
        assert_eq!(outcome(client).0, Some(3));
    }
    let absent = ribstream(&[
        "show",
        "--http",
        &format!("127.0.0.1:{}", free_port()),
        "version",
    ]);
    assert_eq!(absent.code, 1);
    assert_contains(&absent.stderr, "cannot reach the daemon");
}
