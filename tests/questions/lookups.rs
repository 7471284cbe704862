//! Bulk lookups of lists as people have them.

use std::process::Command;

use serde_json::{Value, json};

use super::rows;
use crate::support::daemon::{Daemon, agent, lines};
use crate::support::{BINARY, assert_contains, file_with, finish, fixture};

fn post(daemon: &Daemon, query: &str, body: &[u8]) -> ureq::http::Response<ureq::Body> {
    agent()
        .post(daemon.url(&format!("/bgp/lookup?best&fields=prefix&{query}")))
        .send(body)
        .unwrap()
}

#[test]
fn both_families_in_one_list_get_what_each_address_gets_alone() {
    for (daemon, families) in [
        (Daemon::edge(), ["ipv4", "ipv6"]),
        (Daemon::families(&[]), ["ipv4-vpn", "ipv6-vpn"]),
    ] {
        let dumps = families.map(|family| rows(&daemon, &format!("/bgp/{family}?format=ndjson")));
        let mut asked = Vec::from_iter(
            dumps
                .iter()
                .flatten()
                .map(|row| row["prefix"].as_str().unwrap().split('/').next().unwrap()),
        );
        fastrand::Rng::with_seed(1).shuffle(&mut asked);
        let mut expected = Vec::new();
        for (address, line) in asked.iter().zip(1..) {
            for mut row in rows(
                &daemon,
                &format!(
                    "/bgp/{}/route/{address}?format=ndjson",
                    families[usize::from(address.contains(':'))]
                ),
            ) {
                row["line"] = line.into();
                row["query"] = (*address).into();
                expected.push(row);
            }
        }
        assert!(dumps.iter().all(|dump| !dump.is_empty()));
        for (family, end) in families.into_iter().zip(["\n", "\r"]) {
            let mut reply = agent()
                .post(daemon.url(&format!("/bgp/{family}/lookup/")))
                .send(asked.join(end))
                .unwrap();
            assert_eq!(lines(&mut reply), expected, "{family}");
        }
    }
}

#[test]
fn the_other_columns_of_any_dialect_come_back_beside_the_answer() {
    let daemon = Daemon::edge();
    let sheet = [
        ["Kunde", "Client IP", "note"],
        ["Müller, \"M\"", "20.1.7.7", "two\nlines"],
        ["a;b", " 9.9.9.9 ", ""],
        ["#7", "x", "é"],
    ];
    for (delimiter, end, start) in [
        (",", "\n", ""),
        (";", "\r\n", "\u{feff}"),
        ("\t", "\r", "# note\n\n"),
        (";", "\r", "sep=;\r"),
    ] {
        let quoted = |cell: &str| {
            if cell.contains([',', ';', '"', '\n']) {
                format!("\"{}\"", cell.replace('"', "\"\""))
            } else {
                cell.into()
            }
        };
        let body = start.to_owned() + &sheet.map(|row| row.map(quoted).join(delimiter)).join(end);
        let (found, first) = (
            lines(&mut post(&daemon, "", body.as_bytes())),
            2 + start.matches(['\n', '\r']).count(),
        );
        assert_eq!(
            found[..2],
            [
                json!({"line": first, "query": "20.1.7.7", "Kunde": "Müller, \"M\"", "note": "two\nlines", "prefix": "20.1.0.0/16"}),
                json!({"line": first + 2, "query": "9.9.9.9", "Kunde": "a;b", "note": "", "prefix": "0.0.0.0/0"}),
            ],
            "{body:?}"
        );
        assert!(
            found.len() == 3 && found[2]["error"].is_string() && found[2]["Kunde"] == "#7",
            "{found:?}"
        );
    }
}

#[test]
fn the_column_of_addresses_is_found_or_named() {
    let daemon = Daemon::edge();
    let csv = |query: &str, body: &[u8]| {
        post(&daemon, &format!("format=csv&{query}"), body)
            .body_mut()
            .read_to_string()
            .unwrap()
            .replace("\r\n", "|")
    };
    for (query, body, expected) in [
        (
            "",
            &b"ip\n20.1.7.7\n"[..],
            "line,query,error,prefix|2,20.1.7.7,,20.1.0.0/16|",
        ),
        (
            "",
            b"\"20.1.7.7\"\n",
            "line,query,error,prefix|1,20.1.7.7,,20.1.0.0/16|",
        ),
        (
            "",
            b"20.1.7.7 # a, b\n",
            "line,query,error,prefix|1,20.1.7.7,,20.1.0.0/16|",
        ),
        (
            "",
            b"a;20.1.7.7\nb\xc3\xbc;9.9.9.9;",
            "line,query,error,column1,prefix|1,20.1.7.7,,a,20.1.0.0/16|2,9.9.9.9,,b\u{fc},0.0.0.0/0|",
        ),
        (
            "",
            b"address,dst\nMain St,20.1.7.7",
            "line,query,error,address,prefix|2,20.1.7.7,,Main St,20.1.0.0/16|",
        ),
        (
            "column=DST",
            b"src,dst\n9.9.9.9,20.1.7.7",
            "line,query,error,src,prefix|2,20.1.7.7,,9.9.9.9,20.1.0.0/16|",
        ),
        (
            "header=false",
            b"10:00,-\n10:01,20.1.7.7",
            "line,query,error,column1,prefix|1,'-,not an IPv4 or IPv6 address,10:00,|2,20.1.7.7,,10:01,20.1.0.0/16|",
        ),
        (
            "header=true",
            b"host\n20.1.7.7",
            "line,query,error,prefix|2,20.1.7.7,,20.1.0.0/16|",
        ),
        (
            "",
            b"x\n::ffff:20.1.7.7 # a, b",
            "line,query,error,prefix|1,x,not an IPv4 or IPv6 address,|2,::ffff:20.1.7.7,,20.1.0.0/16|",
        ),
        (
            "",
            b"ip,router\n20.1.7.7,a",
            "line,query,error,router,prefix|2,20.1.7.7,,a,20.1.0.0/16|",
        ),
        (
            "column=dst,1",
            b"src,dst,column\n9.9.9.9,20.1.7.7,a",
            "line,column,query,error,src,dst,input_column,prefix|2,dst,20.1.7.7,,9.9.9.9,20.1.7.7,a,20.1.0.0/16|2,src,9.9.9.9,,9.9.9.9,20.1.7.7,a,0.0.0.0/0|",
        ),
        (
            "column=to,ip",
            b"a;to,ip\nb;9.9.9.9",
            "line,query,error,a,prefix|2,9.9.9.9,,b,0.0.0.0/0|",
        ),
        (
            "column=2",
            b"9.9.9.9,20.1.7.7",
            "line,query,error,column1,prefix|1,20.1.7.7,,9.9.9.9,20.1.0.0/16|",
        ),
        (
            "",
            b"ip,Prefix,a,a,=b\n20.1.7.7,1,2,3,@SUM(A1)",
            "line,query,error,input_Prefix,a,a_4,'=b,prefix|2,20.1.7.7,,1,2,3,'@SUM(A1),20.1.0.0/16|",
        ),
        (
            "",
            b"ip,a\n20.1.7.7,1,2",
            "line,query,error,a,prefix|2,20.1.7.7,\"it has 3 cells, and the first row 2\",1,|",
        ),
    ] {
        assert_eq!(csv(query, body), expected);
    }
    for (query, body, cause) in [
        (
            "column=dest",
            "src,dst\n1.1.1.1,2.2.2.2".into(),
            "a number from 1 to 2",
        ),
        (
            "",
            "ip,a\n1.1.1.1,b\n2.2.2.2,\"c\n3.3.3.3,d\n".into(),
            "line 3: a quote is not closed",
        ),
        (
            "",
            format!("ip,a\n1.1.1.1,\"{}", "b\n".repeat(40_000)),
            "line 2: the row is longer",
        ),
        (
            "",
            format!("ip,a\n1.1.1.1{}", ",".repeat(300)),
            "more than 256 cells",
        ),
    ] {
        let mut response = post(&daemon, query, body.as_bytes());
        assert_eq!(response.status(), 400, "{cause}");
        assert_contains(&response.body_mut().read_to_string().unwrap(), cause);
    }
}

#[test]
fn no_body_causes_a_panic_or_a_line_that_is_no_json() {
    let (daemon, mut rng) = (Daemon::edge(), fastrand::Rng::with_seed(3));
    let parts: [&[u8]; 13] = [
        b"20.1.7.7",
        b"::1",
        b",",
        b";",
        b"\t",
        b"\"",
        b"\n",
        b"\r",
        b"#",
        b"ip",
        b"\xff",
        b"sep=",
        b"\xef\xbb\xbf",
    ];
    let mut answered = 0;
    for _ in 0..3000 {
        let body: Vec<u8> = (0..rng.usize(..14))
            .flat_map(|_| parts[rng.usize(..parts.len())])
            .copied()
            .collect();
        let mut response = post(&daemon, ["", "column=1"][rng.usize(..2)], &body);
        if response.status() != 400 {
            answered += lines(&mut response).len();
        }
    }
    assert!(answered > 1000, "{answered}");
}

#[test]
fn the_command_reads_standard_input() {
    let (daemon, (input, _)) = (Daemon::edge(), file_with(b"name;ip\ra;20.1.7.7\r"));
    for source in [
        ["--http", &daemon.address],
        ["--mrt", &fixture("frr/edge.mrt")],
    ] {
        let mut command = Command::new(BINARY);
        let ended = finish(
            command
                .args(["lookup", "--best", "--fields", "prefix"])
                .args(source)
                .stdin(input.reopen().unwrap()),
        );
        let expected =
            json!({"line": 2, "query": "20.1.7.7", "name": "a", "prefix": "20.1.0.0/16"});
        assert_eq!(
            (
                ended.code,
                serde_json::from_str::<Value>(&ended.stdout).unwrap()
            ),
            (0, expected)
        );
    }
}

#[test]
fn titles_above_a_sheet_are_skipped() {
    let daemon = Daemon::edge();
    let answers = |body: &[u8]| {
        let mut answers = lines(&mut post(&daemon, "", body));
        answers
            .iter_mut()
            .for_each(|answer| answer["line"].take().as_u64().map(drop).unwrap());
        answers
    };
    let titled = std::fs::read_to_string(crate::support::fixture("cases/title-row.csv")).unwrap();
    let (_, sheet) = titled.split_once('\n').unwrap();
    let expected = answers(sheet.as_bytes());
    assert_eq!((expected.len(), &expected[0]["bytes"]), (2, &json!("1200")));
    assert_eq!(answers(titled.as_bytes()), expected);
    for title in [
        "Flow report\n",
        "Flows, by address\n\n",
        "Flow report,,\nmade,today,\n,,\n",
    ] {
        assert_eq!(
            answers(format!("{title}{sheet}").as_bytes()),
            expected,
            "{title:?}"
        );
    }
    assert_eq!(
        answers(format!("Flow report\n{}", sheet.replace(',', ";")).as_bytes()),
        expected
    );
    // A bad row below the header is no header.
    assert!(answers(b"when,host\nnever,nowhere\nnow,20.1.7.7")[0]["error"].is_string());
}

#[test]
fn a_sheet_in_another_encoding_comes_back_as_it_was_or_is_refused() {
    let daemon = Daemon::edge();
    let body = b"ip;Stra\xdfe\n20.1.7.7;\x80 \"5\"";
    let reply = post(&daemon, "format=csv", body)
        .body_mut()
        .read_to_vec()
        .unwrap();
    assert_eq!(
        reply,
        b"line,query,error,Stra\xdfe,prefix\r\n2,20.1.7.7,,\"\x80 \"\"5\"\"\",20.1.0.0/16\r\n"
    );
    for (body, line) in [
        (&body[..], "line 1"),
        (b"ip;a\n20.1.7.7;b\n9.9.9.9;\xfc", "line 3"),
    ] {
        for format in ["ndjson", "parquet", "arrow"] {
            let mut response = post(&daemon, &format!("format={format}"), body);
            assert_eq!(response.status(), 400);
            assert_contains(
                &response.body_mut().read_to_string().unwrap(),
                &format!("{line}: a cell is not UTF-8"),
            );
        }
    }
}

#[test]
fn a_file_in_batches_gets_the_answer_that_it_would_get_whole() {
    let whole = Daemon::edge();
    let limited = Daemon::start(&[
        "--mrt",
        &fixture("frr/edge.mrt"),
        "--max-lookups",
        "150",
        "--max-body",
        "9000",
    ]);
    let list = String::from_iter(
        (0..1000).map(|n| format!("20.{}.7.7\r{}", n % 9, ["", "\n\n# why\n"][n % 2])),
    );
    let rows = (0..1000).map(|n| format!("20.{}.7.7;\"two\n{n}\";2001:db8::{n}\r\n", n % 9));
    let sheet = format!(
        "Flows\n\nsrc;\"a \"\"b\"\"\nc\";dst\r\n{}",
        String::from_iter(rows)
    );
    for (body, flags) in [(list, &[][..]), (sheet, &["--column", "src,dst"])] {
        let (_file, path) = file_with(body.as_bytes());
        let ask = |daemon: &Daemon, format: &str| {
            let mut command = Command::new(BINARY);
            let ended = command
                .args([
                    "lookup",
                    &path,
                    "--format",
                    format,
                    "--http",
                    &daemon.address,
                ])
                .args(flags);
            let ended = ended.output().unwrap();
            assert!(
                ended.status.success(),
                "{}",
                String::from_utf8_lossy(&ended.stderr)
            );
            assert_eq!(
                String::from_utf8_lossy(&ended.stderr).contains("batches"),
                daemon.address == limited.address
            );
            ended.stdout
        };
        assert!(ask(&limited, "ndjson") == ask(&whole, "ndjson"));
        for (format, read) in crate::support::tables::READERS {
            let expected = read(&ask(&whole, format));
            assert!(
                expected.len() > 1000 && read(&ask(&limited, format)) == expected,
                "{format}"
            );
        }
    }
}
