//! The recipes of the docs, and outside judges of /metrics and /openapi.json.

use std::process::{Command, Stdio};

use crate::support::bgp::*;
use crate::support::daemon::{Daemon, agent};
use crate::support::{
    Process, assert_contains, eventually, file_with, finish, fixture, free_port, program,
};

fn example(name: &str) -> String {
    fixture(&format!("../../docs/examples/{name}"))
}

/// Runs the block of shell commands under a heading of the docs, and returns what it prints.
fn recipe(daemon: &Daemon, heading: &str) -> String {
    let pages = [
        include_str!("../docs/http.md"),
        include_str!("../docs/families.md"),
    ]
    .concat();
    let docs = pages.split_once(&format!("## {heading}\n")).unwrap().1;
    let script = docs
        .split_once("```sh\n")
        .unwrap()
        .1
        .split_once("```")
        .unwrap()
        .0
        .replace("localhost:8179", &daemon.address);
    let ended = finish(
        Command::new("bash")
            .args(["-euo", "pipefail", "-c", &script])
            .current_dir(daemon.directory.path())
            .env("no_proxy", "*"),
    );
    assert_eq!(ended.code, 0, "{ended:?}");
    ended.stdout
}

#[test]
fn jq_finds_prefixes_with_several_origins() {
    let Some(_) = program("jq") else { return };
    let (daemon, address) = Daemon::speaker(&[]);
    let mut sessions = [2, 3].map(|n| Link::session(&address, &format!("127.0.0.{n}"), n));
    sessions[0].send(&[announce("8.8.8.0/24 8.8.9.0/24", &[2, 15_169])]);
    sessions[1].send(&[
        announce("8.8.8.0/24", &[3, 666]),
        announce("8.8.9.0/24", &[3, 15_169]),
    ]);
    daemon.wait_for_paths(4);
    assert_eq!(
        recipe(&daemon, "jq"),
        "{\"prefix\":\"8.8.8.0/24\",\"origins\":[666,15169]}\n"
    );
}

#[test]
fn the_questions_about_vpns_and_evpn_find_their_answers() {
    let Some(_) = program("curl") else { return };
    let answers = recipe(&Daemon::families(&[]), "Questions");
    for part in [
        "4200000000:7,10.1.2.0/24,192.0.2.22,1048575",
        "\n10.9.0.0/16,",
        "192.0.2.22:2",
        "10.1.0.2",
        "ip\r\n192.0.2.21\r\n192.0.2.22\r\n",
    ] {
        assert_contains(&answers, part);
    }
}

#[test]
fn duckdb_ranks_origins() {
    let Some(python) = program("python3") else {
        return;
    };
    if finish(Command::new(python).args(["-c", "import duckdb"])).code != 0 {
        return crate::support::skip("Python's duckdb").unwrap_or(());
    }
    let daemon = Daemon::edge();
    let most = daemon.json("/bgp/ipv4?best=true&origin-as=100&count=true")["prefixes"].take();
    assert_contains(&recipe(&daemon, "DuckDB"), &format!("(100, {most})"));
}

#[test]
fn the_mirror_follows_the_feed() {
    let Some(python) = program("python3") else {
        return;
    };
    let (daemon, address) = Daemon::speaker(&[]);
    let mut session = Link::session(&address, "127.0.0.2", 1);
    session.send(&[announce("20.0.0.0/8 21.0.0.0/8", &[1])]);
    daemon.wait_for_paths(2);
    let (output, path) = file_with(b"");
    let mut command = Command::new(python);
    let _mirror = Process(
        command
            .args([example("mirror.py"), daemon.url("/bgp/ipv4")])
            .env("no_proxy", "*")
            .stdout(output.reopen().unwrap())
            .spawn()
            .unwrap(),
    );
    let has = |count: u32| {
        eventually("the mirror", || {
            std::fs::read_to_string(&path)
                .unwrap()
                .ends_with(&format!("{count} paths\n"))
                .then_some(())
        })
    };
    has(2);
    session.send(&[
        announce("21.0.0.0/8 22.0.0.0/8 23.0.0.0/8", &[1, 2]),
        withdraw("20.0.0.0/8"),
    ]);
    has(3);
}

#[test]
fn prometheus_scrapes_and_alerts() {
    let (Some(prometheus), Some(promtool)) = (program("prometheus"), program("promtool")) else {
        return;
    };
    let archive = tempfile::tempdir().unwrap();
    let flags = [
        "--bmp-listen",
        "127.0.0.1:0",
        "--fpm-listen",
        "0",
        "--archive",
        archive.path().to_str().unwrap(),
    ];
    let blocks = "[network]\nas = 1\nprefixes = '20.0.0.0/8'\n[alerts]\nwebhook = 'http://127.0.0.1:1/'\n\
                  [[watch]]\nname = 'all'\nfilter = 'length=8'";
    let (_config, config) = file_with(blocks.as_bytes());
    let (mut daemon, address) = Daemon::speaker(&[&flags[..], &["--config", &config]].concat());
    let mut router = Link::connect(&daemon.listener("BMP"), "127.0.0.1");
    router.send(&[
        initiation("a\"b\\\n<c>"),
        POST_POLICY.routes(announce("20.0.0.0/8", &[666])),
    ]);
    drop(Link::session(&address, "127.0.0.2", 1));
    eventually("the router", || {
        daemon
            .try_metric("bmp_messages_total")
            .filter(|&count| count == 2.0)
    });
    let (metrics, _) = file_with(daemon.get("/metrics").1.as_bytes());
    let checked = finish(
        Command::new(promtool)
            .args(["check", "metrics"])
            .stdin(metrics.reopen().unwrap()),
    );
    assert_eq!(checked.code, 0, "{checked:?}");

    let (folder, listen) = (
        daemon.directory.path(),
        format!("127.0.0.1:{}", free_port()),
    );
    let config = std::fs::read_to_string(example("prometheus.yml"))
        .unwrap()
        .replace("localhost:8179", &daemon.address)
        .replace("15s", "1s");
    std::fs::write(folder.join("prometheus.yml"), config).unwrap();
    let rules = std::fs::read_to_string(example("alerts.yml")).unwrap();
    for name in regex::Regex::new("ribstream_([a-z_]+)")
        .unwrap()
        .captures_iter(&rules)
        .filter(|name| {
            !["rpki_age_seconds", "upstream_up", "kernel_refused_routes"].contains(&&name[1])
        })
    {
        daemon.metric(&name[1]);
    }
    std::fs::write(folder.join("alerts.yml"), rules).unwrap();
    let mut command = Command::new(prometheus);
    command.args([
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
        "--web.listen-address",
        &listen,
    ]);
    let _prometheus = Process(
        command
            .current_dir(folder)
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );
    let alerts = || {
        agent()
            .get(format!("http://{listen}/api/v1/alerts"))
            .call()
            .ok()?
            .body_mut()
            .read_to_string()
            .ok()
    };
    eventually("two alerts", || {
        alerts().filter(|alerts| {
            alerts.contains("PagesNotDelivered") && alerts.contains("ViewNotSynced")
        })
    });
}

#[test]
fn the_alerts_about_a_dead_daemon_and_a_short_archive_fire() {
    let Some(promtool) = program("promtool") else {
        return;
    };
    let tested =
        finish(Command::new(promtool).args(["test", "rules", &fixture("alerts-test.yml")]));
    assert_eq!(tested.code, 0, "{tested:?}");
}

#[test]
fn schemathesis_finds_no_fault() {
    let Some(schemathesis) = program("schemathesis") else {
        return;
    };
    let daemon = Daemon::edge();
    // A feed that is followed never ends.
    let mut document = daemon.json("/openapi.json");
    for operation in document["paths"]["/bgp/{afi}/changes"]
        .as_object_mut()
        .unwrap()
        .values_mut()
    {
        operation["parameters"]
            .as_array_mut()
            .unwrap()
            .retain(|param| param["name"] != "follow");
    }
    let path = daemon.directory.path().join("openapi.json");
    std::fs::write(&path, document.to_string()).unwrap();
    let mut command = Command::new(schemathesis);
    command.arg("run").arg(path).args([
        "--url",
        &daemon.url(""),
        "--seed",
        "1",
        "--max-examples",
        "20",
        "--phases",
        "examples,fuzzing",
    ]);
    // A schema cannot say which parameters contradict each other, nor that "1" is as good as true.
    command.args([
        "--exclude-checks",
        "positive_data_acceptance,negative_data_rejection",
    ]);
    let ended = finish(
        command
            .current_dir(daemon.directory.path())
            .env("no_proxy", "*"),
    );
    assert_eq!(ended.code, 0, "{}", ended.stdout);
}
