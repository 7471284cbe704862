//! The SQL of docs/networks.md in the real engines, which ask three live daemons.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::bgp::*;
use crate::support::daemon::Daemon;
use crate::support::{Ended, finish, program, skip};

const NAMES: [&str; 3] = ["east", "west", "south"];

fn host(number: usize) -> String {
    format!("127.81.79.{}", number + 1)
}

fn port_of(daemon: &Daemon) -> &str {
    daemon.address.rsplit_once(':').unwrap().1
}

/// Each has one router, with a prefix that all have, one of its own, and one from another origin. The last is still loading.
fn daemons() -> Vec<(Daemon, Link)> {
    // As on three machines, they have one port, which is that of the first.
    let mut port = String::from("0");
    let start = |(number, name): (usize, &str)| {
        let address = format!("{}:{port}", host(number));
        let mut daemon = Daemon::start(&["--http", &address, "--bmp-listen", "0"]);
        port = port_of(&daemon).into();
        let mut router = Link::connect(&daemon.listener("BMP"), "127.0.0.1");
        let prefixes = format!("20.0.0.0/8 3{number}.0.0.0/8");
        router.send(&[
            initiation(&format!("{name}1")),
            POST_POLICY.up(),
            POST_POLICY.routes(announce(&prefixes, &[64_501, 64_500])),
            POST_POLICY.routes(announce("40.0.0.0/8", &[64_501, 7])),
        ]);
        daemon.wait_for_paths(3);
        if number < 2 {
            router.send(&[POST_POLICY.routes(end_of_rib())]);
            daemon.wait_until_synced();
        }
        (daemon, router)
    };
    NAMES.into_iter().enumerate().map(start).collect()
}

/// The statements of an engine's block in the docs, with the daemons' addresses.
fn statements(engine: &str, daemons: &[(Daemon, Link)]) -> Vec<String> {
    let docs = include_str!("../../docs/networks.md");
    let block = docs.split_once(&format!("```sql\n-- {engine}\n")).unwrap();
    let mut sql = block.1.split_once(";\n```").unwrap().0.to_owned();
    sql = sql.replace("8179", port_of(&daemons[0].0));
    for (number, name) in NAMES.into_iter().enumerate() {
        sql = sql.replace(name, &host(number));
    }
    sql.split(";\n").map(String::from).collect()
}

fn check(engine: &str, run: impl Fn(&str) -> Ended) {
    let mut daemons = daemons();
    let statements = statements(engine, &daemons);
    let rows = |sql: &str| {
        let ended = run(sql);
        assert_eq!(ended.code, 0, "{}", ended.stderr);
        let rows = serde_json::Deserializer::from_str(&ended.stdout).into_iter::<Value>();
        Value::from_iter(rows.map(Result::unwrap))
    };
    let row = |prefix, routers| json!({"prefix": prefix, "routers": routers});
    assert_eq!(
        rows(&statements[0]),
        json!([
            row("20.0.0.0/8", 3),
            row("30.0.0.0/8", 1),
            row("31.0.0.0/8", 1),
            row("32.0.0.0/8", 1)
        ])
    );
    assert_eq!(
        rows(&statements[1]),
        json!([{"name": "south1/post-policy", "state": "loading"}])
    );

    daemons[1].0.stop();
    assert_ne!(run(&statements[0]).code, 0, "a part passed for the whole");
}

#[test]
fn duckdb_asks_three_daemons() {
    let Some(duckdb) = program("duckdb") else {
        return;
    };
    check("DuckDB", |sql| {
        // conda-forge builds the HTTP extension itself, so it lacks DuckDB's signature.
        let flags = [
            "-unsigned",
            "-jsonlines",
            "-c",
            "LOAD httpfs; SET http_retries = 0",
        ];
        finish(Command::new(&duckdb).args(flags).args(["-c", sql]))
    });
}

fn python_with_clickhouse() -> Option<PathBuf> {
    let python = program("python3")?;
    match finish(Command::new(&python).args(["-c", "import chdb"])).code {
        0 => Some(python),
        _ => skip("the Python package chdb"),
    }
}

#[test]
fn clickhouse_asks_three_daemons() {
    let Some(python) = python_with_clickhouse() else {
        return;
    };
    check("ClickHouse", |sql| {
        let script = "import chdb, sys; print(chdb.query(sys.argv[1], 'JSONEachRow'))";
        let settings = "output_format_json_quote_64bit_integers = 0, http_max_tries = 1";
        let sql = format!("{sql} SETTINGS {settings}");
        finish(Command::new(&python).args(["-c", script, &sql]))
    });
}
