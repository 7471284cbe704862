//! `ribstream import`, against an independent replay of real updates and with files in any order.

use std::collections::BTreeMap;

use bgpkit_parser::models::{Bgp4MpEnum, BgpState, ElemType, MrtMessage};
use bgpkit_parser::{BgpkitParser, Elementor};
use rib::Time;
use tempfile::NamedTempFile;

use super::{Folder, brief, rows_in, table_at};
use crate::support::bgp::{announce, withdraw};
use crate::support::daemon::{Daemon, lines, next_page};
use crate::support::wire::*;
use crate::support::{assert_contains, file_with, real_data};

/// By peer and prefix, the AS path and how many communities there are.
type Paths = BTreeMap<(String, String), (String, usize)>;

fn ours(daemon: &Daemon, time: f64) -> Paths {
    let of_family = |family| {
        lines(&mut daemon.request(&format!(
            "/bgp/{family}?at={time:.6}&format=ndjson&fields=peer,prefix,asPath,communities"
        )))
    };
    let text = |line: &serde_json::Value, key: &str| line[key].as_str().unwrap().to_owned();
    let read = |line| {
        (
            (text(&line, "peer"), text(&line, "prefix")),
            (
                text(&line, "asPath"),
                line["communities"].as_array().unwrap().len(),
            ),
        )
    };
    ["ipv4", "ipv6"]
        .into_iter()
        .flat_map(of_family)
        .map(read)
        .collect()
}

#[test]
fn real_updates_give_at_each_time_what_another_parser_replays() {
    for name in ["ris-updates-2024.mrt.gz", "routeviews-updates-2026.mrt.bz2"] {
        let (Some(path), folder) = (real_data(&format!("mrt/{name}")), Folder::new()) else {
            return;
        };
        let said = folder.ask("import", &[path.to_str().unwrap()]);
        let changes: u64 = said.split(' ').nth(1).unwrap().parse().unwrap();
        assert!(
            folder.files("changes")[0].metadata().unwrap().len() < 10 * changes,
            "{said}"
        );
        let daemon = Daemon::start(&["--archive", folder.path()]);
        let plain = ingest::mrt::decompress(std::fs::File::open(path).unwrap()).unwrap();
        let (mut paths, mut elementor, mut last, mut due, mut checks) =
            (Paths::new(), Elementor::new(), 0.0, 2000, 0);
        for (number, record) in BgpkitParser::from_reader(plain)
            .into_record_iter()
            .enumerate()
        {
            let header = &record.common_header;
            let time = f64::from(header.timestamp)
                + f64::from(header.microsecond_timestamp.unwrap_or(0)) / 1e6;
            if time > last && number >= due {
                assert!(ours(&daemon, last) == paths, "{name} at {last}");
                (due, checks) = (2 * number, checks + 1);
            }
            last = f64::max(last, time);
            if let MrtMessage::Bgp4Mp(Bgp4MpEnum::StateChange(change)) = &record.message
                && change.old_state == BgpState::Established
            {
                paths.retain(|(peer, _), _| *peer != change.peer_ip.to_string());
            }
            for elem in elementor.record_to_elems(record) {
                let key = (elem.peer_ip.to_string(), elem.prefix.prefix.to_string());
                let plain =
                    elem.communities.iter().flatten().filter(|one| {
                        matches!(one, bgpkit_parser::models::MetaCommunity::Plain(_))
                    });
                let communities: std::collections::BTreeSet<String> =
                    plain.map(ToString::to_string).collect();
                match elem.elem_type {
                    ElemType::ANNOUNCE => {
                        paths.insert(key, (elem.as_path.unwrap().to_string(), communities.len()))
                    }
                    ElemType::WITHDRAW => paths.remove(&key),
                };
            }
        }
        assert!(
            ours(&daemon, last) == paths && checks >= 4,
            "{name}: {checks}"
        );
        let counted = ["ipv4", "ipv6"].map(|family| {
            daemon.json(&format!("/bgp/{family}/history?count=true"))["changes"]
                .as_u64()
                .unwrap()
        });
        assert_eq!(counted[0] + counted[1], changes);
    }
}

fn time(seconds: u32) -> Time {
    Time::of_seconds(TIME + seconds)
}

fn dump_at(seconds: u32, prefix: &str, last_as: u32) -> (NamedTempFile, String) {
    file_with(
        &[
            stamped(seconds, peer_index(&[64_501])),
            stamped(seconds, rib(prefix, &[(0, basic(&[last_as]))])),
        ]
        .concat(),
    )
}

fn updates(messages: &[(u32, Vec<u8>)]) -> (NamedTempFile, String) {
    file_with(
        &messages
            .iter()
            .flat_map(|(seconds, message)| stamped(*seconds, bgp4mp(4, 0, message)))
            .collect::<Vec<u8>>(),
    )
}

#[test]
fn a_history_that_names_no_family_has_them_all() {
    use crate::support::labeled::{VPN4, VPN6, vpn};
    let target = attr(0xc0, 16, &[0, 2, 0xfd, 0xe8, 0, 0, 0, 1]);
    let (_dump, dump) = dump_at(0, "20.0.0.0/8", 1);
    let (_updates, updates) = updates(&[
        (1, announce("21.0.0.0/8", &[2])),
        (2, VPN6.announce_with(&vpn(1, "2001:db8::/32", 16), &target)),
        (
            3,
            VPN4.announce_with(
                &[vpn(1, "21.0.0.0/8", 16), vpn(2, "22.0.0.0/8", 16)].concat(),
                &target,
            ),
        ),
    ]);
    let folder = Folder::new();
    folder.ask("import", &[&dump, &updates]);
    let count = |args: &[&str]| {
        let totals = folder.ask("history", &[args, &["--count"]].concat());
        serde_json::from_str::<serde_json::Value>(&totals).unwrap()["changes"].take()
    };
    assert_eq!(
        [
            count(&[]),
            count(&["--family", "ipv4"]),
            count(&["21.0.0.0/8"])
        ],
        [4, 1, 1]
    );
    assert_eq!(
        [
            count(&["--route-target", "65000:1"]),
            count(&["21.0.0.0/8", "--route-target", "65000:1"])
        ],
        [3, 1]
    );
    let csv = folder.ask("history", &["--format", "csv"]);
    assert!(
        csv.lines()
            .all(|line| line.split(',').count() == csv.lines().next().unwrap().split(',').count()),
        "{csv}"
    );

    let daemon = Daemon::start(&["--archive", folder.path()]);
    let (mut next, mut paged) = (
        Some("/bgp/all/history?limit=1&fields=rd,prefix".to_owned()),
        Vec::new(),
    );
    while let Some(path) = next {
        let mut page = daemon.request(&path);
        next = next_page(&path, &page);
        paged.extend(
            lines(&mut page)
                .iter()
                .map(|line| format!("{} {}", line["rd"], line["prefix"]).replace('"', "")),
        );
    }
    assert_eq!(
        paged,
        [
            "null 21.0.0.0/8",
            "65000:1 21.0.0.0/8",
            "65000:2 22.0.0.0/8",
            "65000:1 2001:db8::/32"
        ]
    );
    assert_contains(
        &folder.run("lookup", &["--route-target", "65000:1"]).stderr,
        "needs --family",
    );
}

/// A dump, two files of updates that share a second, another dump, and an update in its second.
fn collector() -> [(NamedTempFile, String); 5] {
    [
        dump_at(0, "20.0.0.0/8", 1),
        updates(&[
            (0, announce("21.0.0.0/8", &[2])),
            (300, announce("20.0.0.0/8", &[3])),
        ]),
        updates(&[
            (300, announce("20.0.0.0/8", &[4])),
            (290, withdraw("21.0.0.0/8")),
            (590, announce("22.0.0.0/8", &[5])),
        ]),
        dump_at(600, "23.0.0.0/8", 6),
        updates(&[(600, announce("23.0.0.0/8", &[7]))]),
    ]
}

#[test]
fn any_order_any_repeat_and_one_file_at_a_time_give_the_same_archive() {
    let files = collector();
    for turns in [
        vec![vec![4, 2, 0, 3, 1, 2]],
        vec![vec![0, 1], vec![0, 1, 2, 3, 4], vec![3, 1]],
        (0..5).map(|one| vec![one]).collect(),
    ] {
        let folder = Folder::new();
        for turn in &turns {
            folder.ask(
                "import",
                &turn
                    .iter()
                    .map(|&one: &usize| files[one].1.as_str())
                    .collect::<Vec<_>>(),
            );
        }
        let daemon = Daemon::start(&["--archive", folder.path()]);
        for (seconds, paths) in [
            (1, &["20.0.0.0/8 1", "21.0.0.0/8 2"][..]),
            (301, &["20.0.0.0/8 4"]),
            (599, &["20.0.0.0/8 4", "22.0.0.0/8 5"]),
        ] {
            let (found, status) = table_at(&daemon, time(seconds));
            assert!(
                found == paths && status.starts_with("synced"),
                "{turns:?} at {seconds}: {found:?} {status}"
            );
        }
        let history = brief(
            &daemon,
            "/bgp/ipv4/history",
            &["op", "asPath", "replaced/asPath"],
        );
        assert_eq!(
            history,
            [
                "announce 3 1",
                "announce 4 3",
                "withdraw 4 -",
                "announce 2 -",
                "withdraw 2 -",
                "announce 5 -",
                "withdraw 5 -",
                "announce 6 -",
                "announce 7 6"
            ],
            "{turns:?}"
        );
        assert_eq!(
            daemon.json("/bgp/ipv4/history?format=json")["gaps"],
            serde_json::json!([]),
            "{turns:?}"
        );
        assert_eq!(
            [
                rows_in(&folder, "changes").len(),
                rows_in(&folder, "tables").len()
            ],
            [9, 2]
        );
        assert_eq!(
            brief(&daemon, "/bgp/ipv4?format=ndjson", &["prefix", "asPath"]),
            ["23.0.0.0/8 7"]
        );
        assert_contains(
            &daemon.vty().ask("show bgp ipv4").1,
            "there is no feed; this is the last table of the archive",
        );
    }
}

#[test]
fn a_missing_file_a_missing_dump_and_a_cut_are_told() {
    let ([dump, first, second, ..], folder) = (collector(), Folder::new());
    let late = updates(&[
        (2000, announce("24.0.0.0/8", &[8])),
        (2001, announce("25.0.0.0/8", &[9])),
    ]);
    folder.ask("import", &[&late.1, &dump.1, &first.1]);
    let daemon = Daemon::start(&["--archive", folder.path()]);
    assert_contains(
        &table_at(&daemon, time(1000)).1,
        "stale: there is a gap until",
    );
    let (paths, status) = table_at(&daemon, time(2000));
    assert!(
        paths.len() == 3 && status.starts_with("incomplete: the updates from"),
        "{status}"
    );
    // The hole can be filled later, while a daemon reads.
    folder.ask("import", &[&second.1]);
    assert_eq!(
        table_at(&daemon, time(590)).0,
        ["20.0.0.0/8 4", "22.0.0.0/8 5"]
    );
    let rival = folder.run(
        "import",
        &[&updates(&[(100, announce("26.0.0.0/8", &[1]))]).1],
    );
    assert!(
        rival.code == 1 && rival.stderr.contains("left out 1 records"),
        "{rival:?}"
    );

    let (folder, whole) = (Folder::new(), std::fs::read(&second.1).unwrap());
    folder.ask("import", &[&late.1]);
    assert_contains(&folder.ask("show", &["bgp ipv4"]), "no dump was imported");
    let cut = folder.run(
        "import",
        &[&dump.1, &first.1, &file_with(&whole[..whole.len() - 3]).1],
    );
    assert_contains(&cut.stderr, "cut short at offset");
    assert_contains(
        &folder.ask("show", &["bgp ipv4", "--at", &time(300).to_string()]),
        "an MRT file is cut short",
    );
}

#[test]
fn the_dumps_of_two_families_make_one_table_and_a_wrong_time_drags_nothing_along() {
    let (folder, dumps) = (
        Folder::new(),
        [dump_at(0, "20.0.0.0/8", 1), dump_at(3, "2001:db8::/32", 2)],
    );
    let spiked = updates(&[
        (10, withdraw("9.0.0.0/8")),
        (900_000, announce("21.0.0.0/8", &[3])),
        (12, announce("22.0.0.0/8", &[4])),
    ]);
    folder.ask("import", &[&spiked.1, &dumps[1].1, &dumps[0].1]);
    assert_eq!(
        folder.ask(
            "show",
            &[
                "--format",
                "csv",
                "--fields",
                "asPath",
                "--at",
                &time(12).to_string()
            ]
        ),
        "asPath\r\n1\r\n3\r\n4\r\n2\r\n"
    );
}

#[test]
fn a_file_that_is_no_mrt_is_named_before_anything_is_written() {
    let (folder, [dump, ..]) = (Folder::new(), collector());
    let page = file_with(b"<html>");
    for (bad, cause) in [
        (&page.1[..], "HTML"),
        ("/nowhere", "No such file"),
        ("/tmp", "it is a directory"),
        ("-", "standard input"),
    ] {
        let ended = folder.run("import", &[&dump.1, bad]);
        assert!(
            ended.code == 1 && ended.stderr.contains(bad) && ended.stderr.contains(cause),
            "{ended:?}"
        );
    }
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);
}
