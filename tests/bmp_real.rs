//! Streams of real routers, sent to the port in pieces.

use std::io::{Read, Write};

use crate::support::bgp::Link;
use crate::support::daemon::Daemon;
use crate::support::driver::station;
use crate::support::{eventually, real_data};

const KINDS: [&str; 5] = [
    "pre-policy",
    "post-policy",
    "loc-rib",
    "out-pre-policy",
    "out-post-policy",
];

/// IPv4 and IPv6 paths, by kind of view.
pub const STREAMS: [(&str, [[u64; 2]; 5]); 8] = [
    (
        "cisco-xr-24.4-locrib",
        [[0, 0], [110, 110], [441, 341], [0, 0], [0, 0]],
    ),
    (
        "cisco-xr-24.4-peer-down",
        [[0, 0], [2, 1], [291, 210], [0, 0], [0, 0]],
    ),
    (
        "cisco-xr-7.5-empty-next-hop",
        [[0, 0], [3, 2], [44, 20], [0, 0], [0, 0]],
    ),
    (
        "huawei-ne40e-four-views",
        [[672, 452], [671, 452], [0, 0], [18, 16], [18, 16]],
    ),
    (
        "huawei-ne40e-addpath-tlvs",
        [[1, 1], [1, 1], [2, 2], [38, 30], [37, 30]],
    ),
    (
        "huawei-ne40e-type-100-cut",
        [[0, 0], [0, 0], [3, 2], [0, 0], [0, 0]],
    ),
    (
        "junos-mx204-all-views",
        [[1, 0], [1, 0], [96, 91], [40, 0], [40, 0]],
    ),
    (
        "6wind-frr-8.0-peer-down",
        [[0, 0], [94, 0], [48, 0], [0, 0], [0, 0]],
    ),
];

fn counts(daemon: &Daemon, router: &str) -> [[u64; 2]; 5] {
    let views = daemon.json("/bgp/views")["views"].take();
    let of = |kind, family: &str| {
        let own = views
            .as_array()
            .unwrap()
            .iter()
            .filter(|view| view["routerAddress"] == router && view["kind"] == kind);
        own.map(|view| view["paths"][family].as_u64().unwrap())
            .sum()
    };
    KINDS.map(|kind| [of(kind, "ipv4"), of(kind, "ipv6")])
}

pub fn read(folder: &std::path::Path, name: &str) -> Vec<u8> {
    let (file, mut stream) = (
        std::fs::File::open(folder.join(format!("{name}.bmp.gz"))).unwrap(),
        Vec::new(),
    );
    flate2::read::GzDecoder::new(file)
        .read_to_end(&mut stream)
        .unwrap();
    stream
}

#[test]
fn every_table_that_a_router_sends_is_synced_and_agrees_with_its_statistics() {
    let Some(folder) = real_data("bmp") else {
        return;
    };
    for (name, _) in STREAMS {
        let mut driver = station(&[read(&folder, name)]);
        driver.wait(30);
        let catalog = driver.catalog();
        let gaps = catalog
            .views()
            .flat_map(|(_, view)| &view.info().gaps)
            .map(|(_, reason)| &**reason);
        let miscounts: Vec<&str> = gaps
            .filter(|reason| reason.contains("statistics"))
            .collect();
        // pmacct reads as many paths from this one as we do.
        let expected = [
            "the router's statistics count 93 VPNv4 loc-rib paths, and 105 are here",
            "the router's statistics count 47 VPNv6 loc-rib paths, and 49 are here",
        ];
        assert_eq!(
            miscounts,
            expected[..2 * usize::from(name.contains("xr-7.5"))],
            "{name}"
        );
        let sent = catalog.views().filter(|(_, view)| {
            view.info()
                .monitored
                .as_ref()
                .is_some_and(|one| one.is_sent)
        });
        let states: Vec<_> = sent
            .map(|(_, view)| (&view.info().name, view.status()))
            .collect();
        assert!(!states.is_empty(), "{name}");
        for (view, status) in states {
            assert_eq!(status.state.name(), "synced", "{view}: {}", status.reason);
        }
    }
}

#[test]
fn every_stream_ends_on_its_counts_and_survives_a_restart() {
    let Some(folder) = real_data("bmp") else {
        return;
    };
    let state = tempfile::tempdir().unwrap();
    let flags = [
        "--bmp-listen",
        "127.0.0.1:0",
        "--state-dir",
        state.path().to_str().unwrap(),
    ];
    let mut daemon = Daemon::start(&flags);
    let (address, mut rng, mut routers) = (
        daemon.listener("BMP"),
        fastrand::Rng::with_seed(4),
        Vec::new(),
    );
    for (n, (name, expected)) in STREAMS.into_iter().enumerate() {
        let stream = read(&folder, name);
        for (size, most) in [9, 700, 1 << 20].into_iter().enumerate() {
            let from = format!("127.0.{}.{}", size + 1, n + 1);
            let (mut link, mut rest) = (Link::connect(&address, &from), &stream[..]);
            while !rest.is_empty() {
                link.0
                    .write_all(
                        rest.split_off(..rng.usize(1..most).min(rest.len()))
                            .unwrap(),
                    )
                    .unwrap();
            }
            link.0.shutdown(std::net::Shutdown::Write).unwrap();
            assert_eq!(link.receive(), None);
            eventually(name, || (counts(&daemon, &from) == expected).then_some(()));
            routers.push((from, expected));
        }
    }
    assert!(
        !daemon.log().contains("skipped a message")
            && daemon.try_metric("skipped_updates_total").is_none()
    );
    let everything = |daemon: &Daemon| {
        daemon
            .get("/show?cmd=show+bgp+view+all+all&format=ndjson")
            .1
    };
    let before = everything(&daemon);
    daemon.stop();
    let daemon = Daemon::start(&flags);
    routers
        .iter()
        .for_each(|(from, expected)| assert_eq!(counts(&daemon, from), *expected, "{from}"));
    assert!(everything(&daemon) == before);
}
