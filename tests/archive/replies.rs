//! What is answered of the past, and in Parquet, is what is answered live.

use serde_json::Value;

use super::{Folder, brief, now, parquet_rows};
use crate::support::compare::Case;
use crate::support::daemon::{Daemon, agent, header, lines, next_page};
use crate::support::{assert_contains, eventually, file_with, fixture, wire};

const FAMILIES: [&str; 7] = [
    "ipv4",
    "ipv6",
    "ipv4-vpn",
    "ipv6-vpn",
    "ipv4-labeled",
    "ipv6-labeled",
    "evpn",
];

fn recorded(table: &str, folder: &Folder, flags: &[&str]) -> Daemon {
    let router = ["--local-as", "65000", "--router-id", "192.0.2.1"];
    Daemon::start(
        &[
            &["--mrt", &fixture(table), "--archive", folder.path()],
            &router[..],
            flags,
        ]
        .concat(),
    )
}

fn bytes(daemon: &Daemon, path: &str) -> Vec<u8> {
    daemon
        .request(path)
        .body_mut()
        .with_config()
        .limit(u64::MAX)
        .read_to_vec()
        .unwrap()
}

/// Parquet has every column in every row, where NDJSON leaves some out.
fn without_empty(mut line: Value) -> Value {
    line.as_object_mut().unwrap().retain(|_, value| {
        !value.is_null() && value.as_array().is_none_or(|list| !list.is_empty())
    });
    line
}

#[test]
fn every_command_that_lists_paths_is_answered_as_frr_does_from_changes_and_from_a_whole_table() {
    for (table, cases) in [
        ("frr/edge.mrt", Case::all()),
        ("frr-families/table.mrt", Case::of_families()),
    ] {
        let (changes, whole) = (Folder::new(), Folder::new());
        let often = [
            "--archive-file-interval",
            "100ms",
            "--archive-table-interval",
            "1s",
        ];
        let daemons = [
            recorded(table, &changes, &[]),
            recorded(table, &whole, &often),
        ];
        let earlier = whole.files("tables").len();
        eventually("a whole table of the loaded paths", || {
            (whole.files("tables").len() > earlier + 1).then_some(())
        });
        let time = now();
        // Counts of messages are not kept.
        let is_kept = |case: &&Case| {
            case.status == 0
                && case.command.contains("bgp")
                && !case.command.contains("memory")
                && !case.command.contains("summ")
                && !case
                    .command
                    .trim_end_matches(" json")
                    .ends_with("neighbors")
        };
        for daemon in &daemons {
            for case in cases
                .iter()
                .filter(is_kept)
                .filter(|case| !case.text.contains("messageStats"))
            {
                let command: String =
                    form_urlencoded::byte_serialize(case.command.as_bytes()).collect();
                let (status, body) = daemon.get(&format!("/show?cmd={command}&at={time}"));
                assert_eq!(
                    (status, case.judge(0, &body)),
                    (200, vec![]),
                    "{}",
                    case.command
                );
            }
        }
    }
}

#[test]
fn a_dump_that_is_long_enough_to_be_read_ahead_equals_the_live_one() {
    let ((_file, large), folder) = (file_with(&wire::dump(60_000)), Folder::new());
    let daemon = Daemon::start(&["--mrt", &large, "--archive", folder.path()]);
    let [live, past] =
        ["", "&at=now"].map(|at| bytes(&daemon, &format!("/bgp/ipv4?format=ndjson{at}")));
    assert!(live.len() > 1_000_000 && live == past);
}

#[test]
fn parquet_has_the_columns_of_ndjson_for_any_list() {
    let (_file, large) = file_with(&wire::dump(60_000));
    for daemon in [
        Daemon::edge(),
        Daemon::families(&[]),
        Daemon::start(&["--mrt", &large]),
    ] {
        let others = [
            "/show?cmd=show+bgp+all&",
            "/bgp/ipv4?view=all&",
            "/bgp/ipv4?origin-as=9&fields=med,best&",
        ]
        .map(String::from);
        for path in FAMILIES
            .map(|family| format!("/bgp/{family}?"))
            .into_iter()
            .chain(others)
        {
            let expected: Vec<Value> = lines(&mut daemon.request(&format!("{path}format=ndjson")))
                .into_iter()
                .map(without_empty)
                .collect();
            let found: Vec<Value> = parquet_rows(bytes(&daemon, &format!("{path}format=parquet")))
                .into_iter()
                .map(without_empty)
                .collect();
            assert!(found == expected, "{path}");
        }
        let mut answers = agent()
            .post(daemon.url("/bgp/ipv4/lookup?format=parquet&fields=prefix"))
            .send("x,y\n20.0.0.1\n")
            .unwrap();
        let rows = parquet_rows(answers.body_mut().read_to_vec().unwrap());
        assert!(
            rows[0]["query"] == "x,y" && rows[0]["error"].is_string() && rows[1]["line"] == 2,
            "{rows:?}"
        );
    }
}

#[test]
fn a_history_has_the_same_changes_in_each_format_and_in_pages() {
    for table in ["frr/edge.mrt", "frr-families/table.mrt"] {
        let folder = Folder::new();
        let (daemon, mut updates) = (recorded(table, &folder, &[]), Vec::new());
        for family in FAMILIES {
            let path = format!("/bgp/{family}/history");
            let all = lines(&mut daemon.request(&path));
            assert_eq!(
                Some(all.len() as u64),
                daemon.json(&format!("/bgp/{family}?count=true"))["paths"].as_u64()
            );
            assert_eq!(
                daemon.json(&format!("{path}?format=json"))["changes"],
                Value::from(all.clone())
            );
            assert_eq!(
                daemon.get(&format!("{path}?format=csv")).1.lines().count(),
                all.len() + 1
            );
            let in_seconds = |mut row: Value| {
                row["time"] = (row["time"].as_f64().unwrap() / 1e6).into();
                without_empty(row)
            };
            let typed: Vec<Value> = parquet_rows(bytes(&daemon, &format!("{path}?format=parquet")))
                .into_iter()
                .map(in_seconds)
                .collect();
            assert_eq!(
                typed,
                all.iter().cloned().map(without_empty).collect::<Vec<_>>()
            );
            let (mut paged, mut next) = (Vec::new(), Some(format!("{path}?limit=5")));
            while let Some(mut page) = next.map(|asked| daemon.request(&asked)) {
                next = next_page(&path, &page);
                paged.extend(lines(&mut page));
            }
            assert_eq!(paged, all);
            updates.extend(bytes(&daemon, &format!("{path}?format=mrt")));
        }
        let (_file, path) = file_with(&updates);
        let paths = |daemon: &Daemon| {
            let fields = [
                "rd",
                "prefix",
                "peer",
                "pathId",
                "labels",
                "esi",
                "asPath",
                "nextHop",
                "communities",
                "extendedCommunities",
            ];
            let mut paths = brief(daemon, "/show?cmd=show+bgp+all&format=ndjson", &fields);
            paths.sort();
            paths
        };
        assert_eq!(
            paths(&Daemon::start(&["--mrt", &path, "--local-as", "65000"])),
            paths(&daemon)
        );
    }
}

#[test]
fn pages_and_bulk_lookups_keep_their_time_and_rpki_is_of_now() {
    let (folder, (_file, roas)) = (
        Folder::new(),
        file_with(br#"{"roas":[{"prefix":"20.0.0.0/8","maxLength":24,"asn":100001}]}"#),
    );
    folder.ask("import", &[&file_with(&wire::dump(3)).1]);
    let daemon = Daemon::start(&["--archive", folder.path(), "--rpki", &roas]);
    let page = daemon.request("/bgp/ipv4?at=-1s&limit=2");
    assert!(header(&page, "link").unwrap().contains("at=20") && header(&page, "etag").is_none());
    let at = wire::TIME;
    let mut answers = agent()
        .post(daemon.url(&format!("/bgp/ipv4/lookup?at={at}")))
        .send("20.0.2.1\n20.0.1.1\n9.9.9.9\n")
        .unwrap();
    let found: Vec<Value> = lines(&mut answers)
        .iter()
        .map(|line| line["rpki"].clone())
        .collect();
    assert_eq!(found, ["invalid".into(), "valid".into(), Value::Null]);
    assert_eq!(
        daemon.json(&format!("/bgp/ipv4?at={at}&rpki=invalid&count=true"))["paths"],
        2
    );
    assert_contains(
        &super::table_at(&daemon, rib::Time::of_seconds(at)).1,
        "RPKI states are by the ROAs of now",
    );
}

#[test]
fn an_archive_of_format_1_opens_whole_with_its_log() {
    let archive = fixture("archive/v1");
    // The lines are those that its release printed, which had no such column.
    let without_family = |lines: String| {
        regex::Regex::new(r#","family":"[^"]+""#)
            .unwrap()
            .replace_all(&lines, "")
            .into_owned()
    };
    let ask = |args: &[&str]| {
        crate::support::ribstream(&[args, &["--archive", &archive, "--format", "ndjson"]].concat())
            .stdout
    };
    assert_eq!(
        [
            without_family(ask(&["show", "bgp all"])),
            ask(&["history", "--family", "ipv4"]),
            ask(&["history", "--family", "evpn"])
        ]
        .concat(),
        std::fs::read_to_string(fixture("archive/v1.ndjson")).unwrap()
    );
}
