//! The labelled and VPN paths of real routers' streams, against those that pmacct's `pmbmpd` reads from them.

use std::collections::BTreeMap;
use std::io::Write;
use std::net::{Shutdown, TcpStream};
use std::path::Path;
use std::process::{Command, Stdio};

use query::{Column, Families, Request, Subject, Views};
use rib::{Aspect, Family, Sink};
use serde_json::Value;

use crate::bmp_real::{STREAMS, read};
use crate::support::bgp::{bmp, open};
use crate::support::driver::{csv, station};
use crate::support::labeled::*;
use crate::support::{Process, eventually, free_port, program, real_data};

const FAMILIES: [(Family, Codes); 4] = [
    (Family::Ipv4Vpn, VPN4),
    (Family::Ipv6Vpn, VPN6),
    (Family::Ipv4Labeled, LABELED4),
    (Family::Ipv6Labeled, LABELED6),
];

/// A line for each route that it reads, and for each Peer Down.
fn log_of(pmbmpd: &Path, stream: &[u8]) -> Vec<Value> {
    let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
    let settings =
        format!("bmp_daemon_ip: 127.0.0.1\nbmp_daemon_port: {port}\nbmp_daemon_msglog_file: log\n");
    std::fs::write(folder.path().join("conf"), settings).unwrap();
    let mut command = Command::new(pmbmpd);
    let _running = Process(
        command
            .current_dir(folder.path())
            .args(["-f", "conf"])
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );
    let mut link = eventually("pmbmpd", || TcpStream::connect(("127.0.0.1", port)).ok());
    link.write_all(stream).unwrap();
    link.shutdown(Shutdown::Write).unwrap();
    let is_whole = |log: &String| log.contains("log_close") && log.ends_with('\n');
    let log = eventually("its log", || {
        std::fs::read_to_string(folder.path().join("log"))
            .ok()
            .filter(is_whole)
    });
    log.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// pmacct keeps only the last Peer Up of a Loc-RIB. This router sends one for each family, and none for labelled routes.
fn with_path_ids_declared(mut rest: &[u8], family: Codes) -> Vec<u8> {
    let (mut stream, offer) = (
        Vec::new(),
        open(
            65_000,
            "10.0.0.1",
            &[family.offer(), family.offer_path_ids()].concat(),
        ),
    );
    while let Some(&[_, length @ ..]) = rest.first_chunk::<5>() {
        let message = rest
            .split_off(..u32::from_be_bytes(length) as usize)
            .unwrap();
        let is_loc_rib_up = message[5..7] == [3, 3];
        stream.extend(if is_loc_rib_up {
            bmp(3, &[&message[6..68], &offer, &offer].concat())
        } else {
            message.into()
        });
    }
    stream
}

fn text(line: &Value, key: &str) -> String {
    line.get(key).map_or(String::new(), |value| {
        value.as_str().map_or_else(|| value.to_string(), Into::into)
    })
}

fn theirs(log: &[Value], Codes(afi, safi): Codes) -> Vec<String> {
    let mut table = BTreeMap::new();
    for line in log {
        let flag = |key| line[key] == 1;
        let kind = match (
            line.get("is_loc").is_some(),
            flag("is_out"),
            flag("is_post"),
        ) {
            (true, ..) => "loc-rib",
            (_, false, false) => "pre-policy",
            (_, false, true) => "post-policy",
            (_, true, false) => "out-pre-policy",
            (_, true, true) => "out-post-policy",
        };
        // It begins with its type.
        let distinguisher = text(line, "rd")
            .split_once(':')
            .map_or(String::new(), |(_, rest)| rest.into());
        let [of_instance, of_route] = ["bmp", "bgp"].map(|from| {
            if line["rd_origin"] == from {
                &distinguisher
            } else {
                ""
            }
        });
        let owner = (of_instance.to_owned(), text(line, "peer_ip"));
        if line["bmp_msg_type"] == "peer_down" {
            table.retain(|(other, _), _| *other != owner);
        } else if line["bmp_msg_type"] == "route_monitor"
            && line["afi"] == afi
            && line["safi"] == safi
        {
            let peer = if kind == "loc-rib" { "" } else { &owner.1 };
            let path_id = line["as_path_id"].as_u64().unwrap_or(0);
            let key = format!(
                "{kind},{peer},{of_route},{},{path_id}",
                text(line, "ip_prefix")
            );
            let fields =
                ["label", "bgp_nexthop", "as_path", "comms", "ecomms"].map(|key| text(line, key));
            if line["log_type"] == "update" {
                table.insert((owner, key), fields.join(","));
            } else {
                table.remove(&(owner, key));
            }
        }
    }
    table
        .into_iter()
        .map(|((_, key), fields)| format!("{key},{fields}"))
        .collect()
}

/// This FRR puts its own AS in front of what it reports. In two paths it writes AS 65000 in two bytes, which pmacct skips.
fn as_the_router_has_it(path: &str) -> String {
    path.replace(",4226809914 ", ",")
        .replace(",169.254.0.1,,", ",169.254.0.1,65000,")
}

fn ours(rib: &rib::Rib, family: Family) -> Vec<String> {
    use Column::*;
    let (catalog, mut found) = (rib.catalog(), Vec::new());
    for (id, view) in catalog
        .views()
        .filter(|(_, view)| view.table(family).paths() > 0)
    {
        let kind = catalog
            .snapshot_of(id.into(), Aspect::Alone)
            .kind()
            .unwrap()
            .name();
        let request = Request::new(Families::Bare(family), Subject::ROUTES);
        let request = request.in_views(Views::Named(view.info().name.clone()));
        for row in csv(
            rib,
            request,
            &[
                Peer,
                Rd,
                Prefix,
                PathId,
                Labels,
                NextHop,
                AsPath,
                Communities,
                ExtendedCommunities,
            ],
        ) {
            let mut cells: Vec<&str> = row.split(',').collect();
            if kind == "loc-rib" {
                cells[0] = "";
            }
            // pmacct leaves out the IPv6 next hop of a VPNv4 route.
            if family == rib::Family::Ipv4Vpn && cells[5].contains(':') {
                cells[5] = "";
            }
            found.push(format!("{kind},{}", cells.join(",")));
        }
    }
    found
}

#[test]
fn every_real_stream_gives_the_paths_that_pmacct_reads() {
    let (Some(folder), Some(pmbmpd)) = (real_data("bmp"), program("pmbmpd")) else {
        return;
    };
    let mut paths = [0; 4];
    for (name, _) in STREAMS {
        let stream = read(&folder, name);
        let (driver, log) = (
            station(std::slice::from_ref(&stream)),
            log_of(&pmbmpd, &stream),
        );
        for ((family, codes), paths) in FAMILIES.into_iter().zip(&mut paths) {
            let mut theirs = match name {
                "huawei-ne40e-addpath-tlvs" => theirs(
                    &log_of(&pmbmpd, &with_path_ids_declared(&stream, codes)),
                    codes,
                ),
                "6wind-frr-8.0-peer-down" => theirs(&log, codes)
                    .iter()
                    .map(|path| as_the_router_has_it(path))
                    .collect(),
                _ => theirs(&log, codes),
            };
            let mut ours = ours(&driver.rib, family);
            theirs.sort();
            ours.sort();
            assert_eq!(
                ours.iter()
                    .zip(&theirs)
                    .find(|(ours, theirs)| ours != theirs),
                None,
                "{name} {family}"
            );
            assert_eq!(ours.len(), theirs.len(), "{name} {family}");
            *paths += ours.len();
        }
    }
    assert_eq!(paths, [1093, 745, 548, 39]);
}
