//! Lists in a body and in files.

use serde_json::{Value, json};

use crate::support::daemon::{Daemon, agent, lines, next_page};
use crate::support::wire::dump;
use crate::support::{assert_contains, file_with, ribstream};

/// A table of 9,000 prefixes, and a list of every third as a spreadsheet might save it.
fn table_and_list() -> (tempfile::NamedTempFile, String, String) {
    let (file, path) = file_with(&dump(9000));
    let listed = (0..9000)
        .step_by(3)
        .map(|n| format!("20.{}.{}.0/24 # note, with a comma\r\n", n >> 8, n & 255));
    (
        file,
        path,
        format!("\u{feff}{}\r\n", String::from_iter(listed)),
    )
}

fn post(daemon: &Daemon, target: &str, body: &str) -> ureq::http::Response<ureq::Body> {
    agent().post(daemon.url(target)).send(body).unwrap()
}

fn form(name: &str, list: &str) -> String {
    form_urlencoded::Serializer::new(String::new())
        .append_pair(name, list)
        .finish()
}

#[test]
fn a_long_list_is_a_body_or_a_file_and_gives_the_same_either_way() {
    let (_table, path, list) = table_and_list();
    let (daemon, (_list, list_path)) =
        (Daemon::start(&["--mrt", &path]), file_with(list.as_bytes()));
    let count = |query: &str, body: &str| {
        lines(&mut post(
            &daemon,
            &format!("/bgp/ipv4?count&{query}"),
            body,
        ))[0]["paths"]
            .take()
    };
    assert_eq!(count("prefix=@-", &list), 3000);
    assert_eq!(count("prefix=!@-", &list), 6000);
    for reach in ["exact", "longest", "longer", "shorter"] {
        assert_eq!(
            count("", &format!("match={reach}&{}", form("prefix", &list))),
            3000,
            "{reach}"
        );
    }
    let asns = Vec::from_iter((100_000..200_000).map(|asn| format!("AS{asn}"))).join("\n");
    assert_eq!(
        [count("origin-as=@-", &asns), count("origin-as=!@-", &asns)],
        [9000, 0]
    );
    for source in [["--mrt", &path], ["--http", &daemon.address]] {
        for (sign, paths) in [("", 3000), ("!", 6000)] {
            let shown = ribstream(
                &[
                    &[
                        "show",
                        "bgp",
                        "ipv4",
                        "--count",
                        "--prefix",
                        &format!("{sign}@{list_path}"),
                    ],
                    &source[..],
                ]
                .concat(),
            );
            assert_eq!(
                serde_json::from_str::<Value>(&shown.stdout).unwrap(),
                json!({"prefixes": paths, "paths": paths})
            );
        }
    }
}

#[test]
fn the_link_to_the_next_page_takes_the_same_body_and_fails_without_it() {
    let (_table, path, list) = table_and_list();
    let daemon = Daemon::start(&["--mrt", &path]);
    for (query, body) in [
        ("prefix=@-&limit=1100", list.clone()),
        ("", format!("limit=1100&{}", form("prefix", &list))),
    ] {
        let (mut next, mut sizes) = (Some(format!("/bgp/ipv4?format=ndjson&{query}")), Vec::new());
        while let Some(target) = next {
            let mut page = post(&daemon, &target, &body);
            next = next_page(&target, &page);
            sizes.push(lines(&mut page).len());
            next.iter()
                .for_each(|next| assert_contains(&daemon.get(next).1, "the body of a POST"));
        }
        assert_eq!(sizes, [1100, 1100, 800]);
    }
}

#[test]
fn a_bad_list_is_refused_and_the_daemon_reads_no_file_for_a_client() {
    let (daemon, (_list, path)) = (Daemon::edge(), file_with(b"20.1.0.0/16\n"));
    let named = format!("prefix=@{path}");
    for (query, body, cause) in [
        ("prefix=@-", "# nothing\n", "lists nothing"),
        ("prefix=@-", "20.1.0.0/16\nnonsense", "nonsense"),
        ("origin-as=@-", "!1,2", "write !2"),
        ("", "20.1.0.0/16", "the one filter"),
        ("", "", "the one filter"),
        ("", "prefix=", "lists nothing"),
        ("", "prefix=20.1.0.0/16&colour=red", "unknown parameter"),
        ("", "prefix=20.1.0.0/16&at=-1h", "in the URL"),
        ("origin-as=@-", "prefix=20.1.0.0/16", "origin-as: @-"),
        ("community=@-", &"1:1\n".repeat(5000), "more than 4096"),
        ("", &"med=1&".repeat(5000), "more than 4096"),
        ("", &named, "is not accepted"),
        (&format!("{named}&origin-as=@-"), "1", "reads no file"),
    ] {
        let mut response = post(&daemon, &format!("/bgp/ipv4?{query}"), body);
        assert_eq!(response.status(), 400, "{query} {body}");
        assert_contains(&response.body_mut().read_to_string().unwrap(), cause);
    }
    assert_contains(
        &daemon.get(&format!("/bgp/ipv4?{named}")).1,
        "is not accepted",
    );
    assert_contains(
        &ribstream(&["show", "--http", &daemon.address, "--prefix", "@absent"]).stderr,
        "prefix: @absent: No such file",
    );
}

#[test]
fn a_trailing_slash_is_no_error() {
    let daemon = Daemon::edge();
    for (route, query) in [
        ("/bgp/ipv4", "?count"),
        ("/bgp/ipv4/route/20.1.0.0/16", "?format=csv"),
        ("/healthz", ""),
    ] {
        let plain = daemon.get(&format!("{route}{query}"));
        assert_eq!(
            (plain.0, daemon.get(&format!("{route}/{query}"))),
            (200, plain)
        );
    }
}
