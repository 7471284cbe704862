//! The real nginx in front of the daemon, with its default settings and under a path of its own.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::support::daemon::{Daemon, agent, lines, next_page};
use crate::support::{Process, assert_contains, eventually, free_port, program};

#[test]
fn pages_keep_the_proxys_path_and_a_followed_feed_is_not_held_back() {
    let Some(nginx) = program("nginx") else {
        return;
    };
    let daemon = Daemon::edge();
    let folder = daemon.directory.path();
    let address = format!("127.0.0.1:{}", free_port());
    let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|kind| format!("{kind}_temp_path .;"));
    let config = format!(
        "daemon off; master_process off; pid pid; error_log stderr; events {{}}
        http {{ access_log off; {} server {{ listen {address}; location /lg/ {{ proxy_pass http://{}/; }} }} }}",
        temporary.concat(),
        daemon.address
    );
    std::fs::write(folder.join("nginx.conf"), config).unwrap();
    let mut command = Command::new(nginx);
    command
        .arg("-p")
        .arg(folder)
        .args(["-c", "nginx.conf", "-e", "stderr"])
        .stderr(Stdio::null());
    let _nginx = Process(command.spawn().unwrap());
    let get = |path: &str| agent().get(format!("http://{address}/lg{path}")).call();
    eventually("nginx", || get("/healthz").ok());

    let mut paths = Vec::new();
    let mut next = Some("/bgp/ipv4?format=ndjson&limit=10".to_owned());
    while let Some(path) = next {
        let mut page = get(&path).unwrap();
        next = next_page(&path, &page);
        paths.extend(lines(&mut page));
    }
    assert_eq!(paths, lines(&mut daemon.request("/bgp/ipv4?format=ndjson")));

    let feed = get("/bgp/ipv4/changes?follow=true")
        .unwrap()
        .into_body()
        .into_reader();
    assert_contains(
        &BufReader::new(feed).lines().next().unwrap().unwrap(),
        r#""op":"sync""#,
    );
}
