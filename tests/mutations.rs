//! Seeded damage to good input: no parser panics, and whatever it stores can be shown and is freed.

use archive::state::Blocks;
use ingest::bgp::{Config, Speaker};
use ingest::bmp::Station;
use query::{Families, Format, Request, Style, Subject, Views};
use rib::{Rib, Sink};
use ribstream::Restorer;

use crate::support::bgp::*;
use crate::support::driver::Driver;
use crate::support::fixture;
use crate::support::labeled::{self, Codes, EVPN, OTHERS};
use crate::support::wire::*;

pub fn damaged(rng: &mut fastrand::Rng, good: &[u8]) -> Vec<u8> {
    let mut bytes = good.to_vec();
    for _ in 0..rng.usize(1..4) {
        let at = rng.usize(..bytes.len());
        bytes[at] = [
            0,
            0xff,
            bytes[at].wrapping_add(1),
            bytes[at].wrapping_sub(1),
            rng.u8(..),
        ][rng.usize(..5)];
    }
    bytes
}

/// The number of paths.
fn show_everything(rib: &Rib) -> u64 {
    for format in Format::ALL {
        let request = Request::new(Families::Every, Subject::Routes(None, Style::Detail))
            .in_views(Views::Vrfs)
            .in_format(format);
        let bytes = query::to_vec(
            render::respond(&request, request.snapshots(rib).unwrap(), TIME).unwrap(),
        )
        .unwrap();
        assert!(
            format != Format::Json || serde_json::from_slice::<serde_json::Value>(&bytes).is_ok()
        );
    }
    rib.catalog().views().map(|(_, view)| view.paths()).sum()
}

fn updates() -> [Vec<u8>; 4] {
    let rare = [
        attr(0xc0, 7, &words(&[7, 1])),
        attr(0xc0, 8, &words(&[9, 3])),
        attr(0xc0, 16, &[2; 8]),
        attr(0xc0, 32, &[1; 12]),
        attr(0xc0, 99, b"?"),
    ];
    let both = [
        basic(&[1, 2]),
        mp_reach(2, 1, &[0x20; 32], &nlri("2001:db8::/32")),
        mp_unreach(2, &nlri("2001:db9::/32")),
    ];
    [
        update(
            &[],
            &[basic(&[1]), rare.concat()].concat(),
            &nlri("20.0.0.0/8 21.1.0.0/16"),
        ),
        update(&[], &both.concat(), &[]),
        withdraw("20.0.0.0/8"),
        end_of_rib(),
    ]
}

#[test]
fn damaged_bgp() {
    let offers = [
        capability(64, &[0, 9, 0, 1, 1, 0x80]),
        capability(69, &[0, 1, 1, 1]),
        capability(70, &[]),
    ]
    .concat();
    let good = [
        open(1, "10.0.0.1", &offers),
        keepalive(),
        updates().concat(),
        message(5, &[0, 1, 1, 1]),
    ]
    .concat();
    let (mut rng, mut paths) = (fastrand::Rng::with_seed(7), 0);
    for _ in 0..5000 {
        let (mut driver, config) = (
            Driver::<Speaker>::default(),
            Config {
                local_as: 2,
                allow: vec!["0.0.0.0/0".parse().unwrap()],
                ..Config::default()
            },
        );
        driver
            .event(|speaker, context| speaker.configure(context, config))
            .unwrap();
        driver.connect(1, "192.0.2.1", false);
        driver.send(1, &[damaged(&mut rng, &good)]);
        paths += show_everything(&driver.rib);
        driver.disconnect(1);
        driver.wait(if driver.rib.memory().parts > 0 {
            4096
        } else {
            0
        });
        assert_eq!(driver.rib.memory().parts, 0);
    }
    assert!(paths > 1000, "{paths}");
}

#[test]
fn damaged_bmp() {
    let table = |table: Monitored| {
        [
            table.up(),
            updates().map(|update| table.routes(update)).concat(),
        ]
        .concat()
    };
    let statistics = PRE_POLICY.message(1, &[words(&[1]), halves(&[7]), counted(&[0; 8])].concat());
    let good = [
        initiation("r1"),
        table(POST_POLICY),
        table(LOC_RIB),
        table(PRE_POLICY),
        statistics,
        SENT.down(),
    ]
    .concat();
    let (mut rng, mut paths) = (fastrand::Rng::with_seed(8), 0);
    for _ in 0..3000 {
        let mut driver = Driver::<Station>::default();
        driver.connect(1, "127.0.0.1", false);
        driver.send(1, &[damaged(&mut rng, &good)]);
        paths += show_everything(&driver.rib);
        driver.disconnect(1);
        driver.wait(601);
        assert_eq!(driver.rib.memory().parts, 0);
    }
    assert!(paths > 1000, "{paths}");
}

/// The UPDATEs from which FRR's replies about the other families were recorded. They have every field and attribute.
fn family_updates() -> Vec<Vec<u8>> {
    let (file, mut updates) = (
        std::fs::read(fixture("frr-families/table.mrt")).unwrap(),
        Vec::new(),
    );
    let mut rest = &file[..];
    while let Some(&[.., a, b, c, d]) = rest.first_chunk::<12>() {
        let message = &rest
            .split_off(..12 + u32::from_be_bytes([a, b, c, d]) as usize)
            .unwrap()[32..];
        updates.extend((message[18] == 2).then(|| message.to_vec()));
    }
    updates
}

/// It leaves the framing and the name of the family as they are, since a change of those may rightly touch unicast.
fn with_damaged_routes(rng: &mut fastrand::Rng, update: &[u8]) -> Vec<u8> {
    let attributes = rib::attrs::wire::Attributes {
        rest: &update[23..],
    }
    .map(|one| match one.code {
        14 => attr(
            0x80,
            14,
            &[&one.value[..3], &damaged(rng, &one.value[3..])].concat(),
        ),
        16 | 22 | 40 => attr(one.flags, one.code, &damaged(rng, one.value)),
        _ => attr(one.flags, one.code, one.value),
    });
    crate::support::wire::update(&[], &attributes.collect::<Vec<_>>().concat(), &[])
}

#[test]
fn a_damaged_route_of_another_family_neither_costs_nor_invents_a_unicast_one() {
    let (updates, offers) = (family_updates(), OTHERS.map(Codes::offer).concat());
    let (mut rng, mut paths) = (fastrand::Rng::with_seed(11), 0);
    for _ in 0..4000 {
        let good = rng.choice(&updates).unwrap();
        let messages = [
            announce("20.0.0.0/8", &[64_501]),
            good.clone(),
            with_damaged_routes(&mut rng, good),
            end_of_rib(),
        ];
        let mut speaker = crate::bgp_machine::speaker(|_| ());
        crate::bgp_machine::establish(&mut speaker, 1, &offers);
        speaker.send(1, &messages);
        let mut station = crate::support::driver::router(&[POST_POLICY.up()]);
        station.send(1, &messages.map(|message| POST_POLICY.routes(message)));

        assert_eq!(
            [speaker.prefixes("default"), station.prefixes("default")],
            ["20.0.0.0/8"; 2]
        );
        station.wait(15);
        assert_eq!(
            (speaker.is_closed(1), station.state("default")),
            (false, "synced"),
            "{}",
            station.reason("default")
        );
        paths += show_everything(&speaker.rib) + show_everything(&station.rib);
        speaker.disconnect(1);
        assert_eq!(speaker.rib.memory().parts, 0);
    }
    assert!(paths > 14_000, "{paths}");
}

/// A good message, about one of a few peers and tables.
fn any_message(rng: &mut fastrand::Rng) -> Vec<u8> {
    let table = [PRE_POLICY, POST_POLICY, LOC_RIB, SENT][rng.usize(..4)];
    let table = if table.number == 0 {
        table
    } else {
        Monitored {
            number: rng.u8(1..4),
            ..table
        }
    };
    let offers = [
        EVPN.offer(),
        capability(64, &[0, 9, 0, 1, 1, 0x80]),
        capability(69, &[0, 1, 1, 3]),
    ];
    let (offer, prefix) = (&offers[rng.usize(..3)], nth_prefix(rng.u32(..3)));
    match rng.u8(..12) {
        10 => table.routes(EVPN.announce(&labeled::mac(1, rng.u8(..3), rng.u8(..2), 100))),
        11 => table.routes(EVPN.withdraw(&labeled::mac(1, rng.u8(..3), 0, 0))),
        0 | 1 => table.up_with(offer, offer, &[]),
        2 => table.down(),
        3 => table.statistics(rng.u32(..3)),
        4 => table.routes(updates()[rng.usize(..4)].clone()),
        5 => table.routes(withdraw(&prefix)),
        _ => table.routes(announce(
            &prefix,
            &[64_500 + rng.u32(1..4)][..rng.usize(..2)],
        )),
    }
}

#[test]
fn good_bmp_in_any_order() {
    let (mut rng, mut paths) = (fastrand::Rng::with_seed(10), 0);
    for _ in 0..6000 {
        let sender = [
            "FRRouting 10.7.1",
            "FRRouting 10.3",
            "GoBGP",
            "BIRD",
            "Juniper",
        ][rng.usize(..5)];
        let (mut driver, mut links) = (Driver::<Station>::default(), Vec::new());
        for link in 0..60 {
            match rng.u8(..20) {
                _ if links.is_empty() => links.push(link),
                0 => links.push(link),
                1 => driver.disconnect(links.swap_remove(rng.usize(..links.len()))),
                2 | 3 => driver.wait(rng.u64(..15)),
                _ => driver.send(links[rng.usize(..links.len())], &[any_message(&mut rng)]),
            }
            if links.last() == Some(&link) {
                driver.connect(link, "127.0.0.1", false);
                driver.send(link, &[initiation_of(sender)]);
            }
        }
        paths += show_everything(&driver.rib);
        driver.ask(Subject::Summary(Default::default())).unwrap();
        driver.ask(Subject::Neighbors(None)).unwrap();
        links.into_iter().for_each(|link| driver.disconnect(link));
        driver.wait(601);
        assert_eq!(driver.rib.memory().parts, 0, "{sender}");
    }
    assert!(paths > 12_000, "{paths}");
}

#[test]
fn a_damaged_saved_table_with_a_good_checksum() {
    ["state/v1", "state/v2"]
        .into_iter()
        .for_each(damage_saved_table);
}

fn damage_saved_table(name: &str) {
    let (file, mut good) = (std::fs::read(fixture(name)).unwrap(), Vec::new());
    let mut blocks = Blocks::open(&file[..]).unwrap();
    while let Some(block) = blocks.next_block().unwrap() {
        good.extend_from_slice(block);
    }
    let (mut rng, mut paths) = (fastrand::Rng::with_seed(9), 0);
    for _ in 0..2000 {
        let mut driver = Driver::<Station>::default();
        let mut restorer = Restorer::new(driver.rib.clone());
        let _ = driver
            .event(|station, context| restorer.apply(context, station, &damaged(&mut rng, &good)));
        while driver.event(|station, context| restorer.finish(context, station)) {}
        paths += show_everything(&driver.rib);
    }
    assert!(paths > 10_000, "{paths}");
}
