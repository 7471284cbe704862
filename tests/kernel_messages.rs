//! Netlink and FPM messages that no kernel here sends: those of VRFs, and damaged ones.

use ingest::host::{Host, as_zebra_has_it};
use ingest::netlink::{self, Event};
use query::{Dialect, Format, Sink};
use render::kernel::{self, Listing, Mirror, Question, Request, TableChoice, VrfChoice};
use rib::fib::{Change, Writer};
use rib::{Afi, Completeness, Status};
use serde_json::Value;

use crate::mutations::damaged;
use crate::support::netlink::*;
use crate::support::wire::ip;
use crate::support::{assert_contains, fixture};

fn written(mut writer: Writer, changes: Vec<Change>) -> Mirror {
    changes
        .into_iter()
        .for_each(|change| _ = writer.apply(change, 0));
    let status = Status::new(Completeness::Synced, 0, rib::Reason::default());
    Mirror {
        fib: writer.fib().clone(),
        status,
        is_read: true,
        misses_deletions: false,
    }
}

fn mirrored(dump: &[u8]) -> Mirror {
    let (mut host, mut changes) = (Host::default(), Vec::new());
    for event in netlink::messages(dump).flat_map(|message| message?.decode()) {
        match event {
            Event::Change(change) => changes.extend(as_zebra_has_it(change)),
            other => host.learn(other),
        }
    }
    written(
        Writer::new(Some(host.names()), None, u64::MAX),
        [host.address_routes(), changes].concat(),
    )
}

fn ask(mirror: &Mirror, request: Request) -> String {
    let reply = match &request.question {
        Question::Routes(listing) => kernel::routes(&request, listing, mirror.clone(), 0),
        Question::Summary(dialect) => kernel::summary(&request, *dialect, mirror.clone()),
        _ => kernel::vrfs(mirror.clone()),
    };
    let reply = reply.map(|reply| query::to_vec(reply).unwrap());
    reply.map_or_else(
        |refusal| refusal.to_string(),
        |bytes| String::from_utf8(bytes).unwrap(),
    )
}

const AS_JSON: Question = Question::Routes(Listing::Document(Dialect::Json));
const AS_TEXT: Question = Question::Routes(Listing::Document(Dialect::Text));

fn host_with_a_vrf() -> Vec<u8> {
    let vrf = attribute(
        18,
        &[attribute(1, b"vrf\0"), attribute(2, &number(1, 1001))].concat(),
    );
    let hop = |gateway| {
        [
            &16_u16.to_ne_bytes()[..],
            &[0, 0],
            &2_u32.to_ne_bytes(),
            &attribute(5, &ip(gateway)),
        ]
        .concat()
    };
    let hops = attribute(9, &[hop("10.0.0.2"), hop("10.0.0.3")].concat());
    [
        link(2, "eth0", &[number(10, 7)]),
        link(7, "red", &[vrf]),
        address(2, "10.0.0.1"),
        route(24, "20.0.0.0/8", 186, &[number(15, 1001), hops]),
        bgp_route("21.0.0.0/8", "10.0.0.4"),
    ]
    .concat()
}

#[test]
fn a_vrf_has_its_table_and_the_addresses_of_its_interfaces() {
    let mirror = mirrored(&host_with_a_vrf());
    let request = |question, vrf| Request {
        vrf,
        ..Request::new(Afi::Ipv4, question)
    };
    let red = || VrfChoice::Named("red".into());
    assert_eq!(
        ask(&mirror, request(Question::Vrfs, VrfChoice::Default)),
        "vrf red id 7 table 1001\n"
    );
    let expected = "
IPv4 unicast VRF default:
B>* 21.0.0.0/8 [0/0] via 10.0.0.4, eth0, weight 1, 00:00:00

IPv4 unicast VRF red:
L>* 10.0.0.1/32 is directly connected, eth0, weight 1, 00:00:00
B>* 20.0.0.0/8 [0/0] via 10.0.0.2, eth0, weight 1, 00:00:00
  *                  via 10.0.0.3, eth0, weight 1, 00:00:00
";
    assert_contains(&ask(&mirror, request(AS_TEXT, VrfChoice::All)), expected);
    let json = |question, vrf| {
        serde_json::from_str::<Value>(&ask(&mirror, request(question, vrf))).unwrap()
    };
    assert_eq!(json(AS_JSON, red())["20.0.0.0/8"][0]["vrfId"], 7);
    assert_eq!(json(AS_JSON, VrfChoice::All)["red"], json(AS_JSON, red()));
    let summaries = json(Question::Summary(Dialect::Json), VrfChoice::All);
    assert_eq!(
        [
            &summaries["default"]["routesTotal"],
            &summaries["red"]["routesTotal"]
        ],
        [1, 2]
    );
    let other_table = Request {
        table: TableChoice::Number(5),
        ..request(AS_JSON, red())
    };
    assert_contains(&ask(&mirror, other_table), "the VRF red has table 1001");
}

/// The number of routes.
fn show_everything(mirror: &Mirror) -> u64 {
    for afi in Afi::ALL {
        let summaries = [Dialect::Json, Dialect::Text].map(Question::Summary);
        for question in [
            AS_JSON,
            AS_TEXT,
            Question::Routes(Listing::Lines(None, Sink::Csv)),
        ]
        .into_iter()
        .chain(summaries)
        {
            let format = question.format();
            let text = ask(
                mirror,
                Request {
                    table: TableChoice::All,
                    ..Request::new(afi, question)
                },
            );
            assert!(
                format != Format::Json || serde_json::from_str::<Value>(&text).is_ok(),
                "{text}"
            );
        }
    }
    Afi::ALL.into_iter().map(|afi| mirror.fib.routes(afi)).sum()
}

#[test]
fn damaged_netlink() {
    let (mut rng, good) = (fastrand::Rng::with_seed(11), host_with_a_vrf());
    let routes: u64 = (0..5000)
        .map(|_| show_everything(&mirrored(&damaged(&mut rng, &good))))
        .sum();
    assert!(routes > 5000, "{routes}");
}

#[test]
fn damaged_fpm() {
    let (mut rng, good) = (
        fastrand::Rng::with_seed(12),
        std::fs::read(fixture("cases/zebra.fpm")).unwrap(),
    );
    let mut routes = 0;
    for _ in 0..5000 {
        let (bytes, mut stream, mut changes) = (
            damaged(&mut rng, &good),
            ingest::fpm::Stream::default(),
            Vec::new(),
        );
        let mut rest = &bytes[..];
        while let Ok(Some(length)) = stream.read(rest, &mut changes) {
            rest = &rest[length..];
        }
        routes += show_everything(&written(Writer::new(None, None, u64::MAX), changes));
    }
    assert!(routes > 5000, "{routes}");
}
