//! The formats that have cells agree on every column of every question.

use super::network::network;
use super::rows;
use crate::support::daemon::Daemon;
use crate::support::tables::{READERS, of_lines};

/// Returns how many lines the answer has.
fn check_formats(daemon: &Daemon, path: &str) -> usize {
    let lines = rows(daemon, &format!("{path}&format=ndjson"));
    for (format, read) in READERS {
        let mut reply = daemon.request(&format!("{path}&format={format}"));
        assert_eq!(reply.status(), 200, "{path} {format}");
        let table = read(&reply.body_mut().read_to_vec().unwrap());
        assert_eq!(table, of_lines(&lines, &table[0]), "{path} {format}");
        let is_named = |key: &String| table[0].iter().any(|name| name.starts_with(key));
        assert!(
            lines
                .iter()
                .all(|line| line.as_object().unwrap().keys().all(is_named)),
            "{path} {format}"
        );
    }
    lines.len()
}

#[test]
fn every_format_says_the_same_of_every_question() {
    let archive = tempfile::tempdir().unwrap();
    let (daemon, _links) = network(&["--archive", archive.path().to_str().unwrap()]);
    let filters = [
        "",
        "&best=true",
        "&neighbor-as=64501",
        "&origin-as=!7",
        "&prefix=20.0.0.0/7&match=longer",
        "&med=5",
    ];
    let questions = [
        "?",
        "?group-by=originAs,best",
        "/diff?against-peer=!192.0.2.1",
        "/diff?against-view=edge2&group-by=op,peer",
    ];
    let of_history = [
        "/history?",
        "/history?order=time",
        "/history?group-by=time:1h,router",
    ];
    let mut rng = fastrand::Rng::with_seed(8);
    let mut lines = 0;
    for view in [
        "core",
        "edge1/post-policy",
        "routers",
        "edge*",
        "*/loc-rib",
        "all",
    ] {
        for family in ["ipv4", "all"] {
            let of_tables = questions
                .iter()
                .flat_map(|question| ["", "&at=now"].map(|time| format!("{question}{time}")));
            for question in of_tables.chain(of_history.map(String::from)) {
                let filter = filters[rng.usize(..filters.len())];
                lines += check_formats(
                    &daemon,
                    &format!("/bgp/{family}{question}&view={view}{filter}"),
                );
            }
        }
        lines += check_formats(&daemon, &format!("/bgp/sessions?view={view}"));
    }
    assert!(lines > 200, "{lines}");
    assert_eq!(
        rows(
            &daemon,
            "/bgp/all?view=routers&at=now&fields=view,prefix,peer"
        ),
        rows(&daemon, "/bgp/all?view=routers&fields=view,prefix,peer")
    );
}
