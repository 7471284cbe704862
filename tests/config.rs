//! The configuration file, as people save it and as they get it wrong.

use serde_json::json;

use crate::support::daemon::Daemon;
use crate::support::{assert_contains, file_with, fixture, ribstream};

const PLAIN: &str = "local_as = 65546\nbgp_listen = \"127.0.0.1:0\"\nbgp_allow = [\"127.0.0.0/8\"]\n\n\
    [[peer]]\naddress = \"127.0.0.2\"\nas = 64501\npassive = true\nexpected_routes = 1000\n";

#[test]
fn every_way_to_save_it_gives_the_same_daemon() {
    for text in [
        PLAIN.into(),
        format!("\u{feff}{}", PLAIN.replace('\n', "\r\n")),
        PLAIN.replace(" = ", "\t=\t").replace('\n', " # why\n\t"),
        PLAIN
            .replace("65546", "\"AS65546\"")
            .replace("64501", "'as64501'")
            .replace("1000", "\" 1000 \"")
            .replace("true", "\"True\""),
        PLAIN
            .replace("65546", "1.10")
            .replace("1000", "1_000")
            .replace('_', "-")
            .replace("1-000", "1_000")
            .replace("\nas", "\nremote-as"),
        PLAIN
            .replace("[\"127.0.0.0/8\"]", "\"127.0.0.1/8\"")
            .trim_end()
            .into(),
    ] {
        let (_file, path) = file_with(text.as_bytes());
        let peer = Daemon::start(&["--config", &path]).json("/bgp/neighbors")["127.0.0.2"].take();
        assert_eq!(
            json!([
                peer["localAs"],
                peer["remoteAs"],
                peer["expectedRoutes"],
                peer["bgpState"]
            ]),
            json!([65_546, 64_501, 1000, "Active"]),
            "{text}"
        );
    }
}

#[test]
fn a_mistake_is_named_with_its_line_and_no_password() {
    let with = |line: &str| format!("{PLAIN}{line}\n").into_bytes();
    for (bytes, cause) in [
        (
            PLAIN.replace("local_as", "locl_as").into(),
            "line 1: unknown key \"locl_as\"; the keys here are",
        ),
        (
            PLAIN.replace("65546", "AS65546").into(),
            "line 1: string values must be quoted",
        ),
        (
            PLAIN.replace("\"127.0.0.2\"", "127.0.0.2").into(),
            "line 6: ",
        ),
        (
            PLAIN.replace("64501", "0").into(),
            "line 7: as: an AS number is from 1",
        ),
        (
            PLAIN.replace("as = 64501\n", "").into(),
            "line 5: missing key `as`",
        ),
        (with("remote-as = 1"), "line 10: as is given twice"),
        (
            with("families = []"),
            "line 10: families: a session needs at least one",
        ),
        ("config = 'a'".into(), "line 1: unknown key"),
        (
            "public = 'hunter2'".into(),
            "line 1: public: expected true or false",
        ),
        (
            with("Expected-Routes = 1"),
            "line 10: expected_routes is given twice",
        ),
        (
            with("port = 'hunter2'"),
            "line 10: port: expected a whole number",
        ),
        (
            with("password = ['hunter2']"),
            "line 10: password: expected one value",
        ),
        (
            with("password.x = 'hunter2'"),
            "line 10: password: expected one value",
        ),
        ("peer = ['hunter2']".into(), "line 1: each peer is a block"),
        (
            "mrt = [\n'a',\n'',\n]".into(),
            "line 3: mrt: it cannot be empty",
        ),
        (
            "mrt = 'a'\ndemo = true".into(),
            "line 1: mrt and demo cannot be used together",
        ),
        (
            format!("\nmax_dumps = 0\n{PLAIN}").into(),
            "line 2: max_dumps: expected a whole number",
        ),
        (
            PLAIN.replace("[[peer]]", "[peer]").into(),
            "line 5: each peer is a block that begins with [[peer]]",
        ),
        (
            PLAIN.replace("/8", "/33").into(),
            "line 3: bgp_allow: an IPv4 prefix length",
        ),
        (
            format!("log_format = 'xml'\n{PLAIN}").into(),
            "line 1: log_format: expected text or json",
        ),
        (with("description =\u{a0}\"x\""), "no-break space"),
        (
            with("max_prefixes = 999"),
            "line 5: expected_routes is above max_prefixes",
        ),
        (
            format!("rpki = 'none.json'\n{PLAIN}").into(),
            "cannot load ROAs from",
        ),
        (
            with("http = 1"),
            "line 10: unknown key \"http\"; it belongs above the first block",
        ),
        (
            with("import = 'some'"),
            "line 10: import: expected \"all\" or \"internet\"",
        ),
        (with("password = \"hunter2"), "line 10: "),
        (
            with(&format!("password = '{}'", "hunter2".repeat(20))),
            "line 10: password: TCP MD5 takes from 1 to 80 bytes",
        ),
        (
            with("[[peer]]\naddress = '127.0.0.2'\nas = 1"),
            "line 10: peer 127.0.0.2 is given twice",
        ),
        (
            [PLAIN.as_bytes(), b"# caf\xe9"].concat(),
            "line 10: the file is not UTF-8",
        ),
        (b"\xff\xfel\0".to_vec(), "UTF-16"),
        (
            PLAIN.replace("local_as = 65546", "").into(),
            "BGP needs our own AS",
        ),
    ] {
        let (_file, path) = file_with(&bytes);
        let ended = ribstream(&["check-config", &path]);
        assert_contains(&ended.stderr, cause);
        assert!(
            ended.code == 1 && !ended.stderr.contains("hunter2"),
            "{ended:?}"
        );
    }
}

#[test]
fn flags_override_the_file_and_paths_are_relative_to_it() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::copy(fixture("frr/edge.mrt"), folder.path().join("table.mrt")).unwrap();
    let path = folder.path().join("ribstream.toml");
    std::fs::write(
        &path,
        "mrt = 'table.mrt'\nlocal_as = 1\nrouter_id = '10.0.0.1'\n",
    )
    .unwrap();
    let table =
        Daemon::start(&["--config", path.to_str().unwrap(), "--local-as", "2"]).json("/bgp/ipv4");
    assert_eq!(
        json!([table["totalPaths"], table["localAS"], table["routerId"]]),
        json!([46, 2, "10.0.0.1"])
    );
    assert_contains(
        &ribstream(&["check-config", &fixture("../../packaging/ribstream.toml")]).stdout,
        "is valid",
    );
}
