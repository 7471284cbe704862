//! The RTR client, against a cache that the test plays.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::{Value, json};

use crate::support::daemon::Daemon;
use crate::support::wire::*;
use crate::support::{PATIENCE, eventually};

const SERIAL_QUERY: u8 = 1;
const RESET_QUERY: u8 = 2;
const ERROR_REPORT: u8 = 10;

fn pdu(version: u8, kind: u8, field: u16, body: &[u8]) -> Vec<u8> {
    [
        &[version, kind][..],
        &halves(&[field]),
        &words(&[8 + body.len() as u32]),
        body,
    ]
    .concat()
}

fn notify(version: u8, session: u16, serial: u32) -> Vec<u8> {
    pdu(version, 0, session, &words(&[serial]))
}

/// The PDUs of a reply that announces 20.0.0.0/16 for each of these ASes.
fn reply(version: u8, session: u16, serial: u32, asns: &[u32]) -> Vec<Vec<u8>> {
    let payload = |&asn| {
        pdu(
            version,
            4,
            0,
            &[vec![1, 16, 24, 0], ip("20.0.0.0"), words(&[asn])].concat(),
        )
    };
    let end = if version == 0 {
        words(&[serial])
    } else {
        words(&[serial, 3600, 1, 7200])
    };
    let payloads = asns.iter().map(payload);
    [pdu(version, 3, session, &[])]
        .into_iter()
        .chain(payloads)
        .chain([pdu(version, 7, session, &end)])
        .collect()
}

struct Cache {
    listener: TcpListener,
    daemon: Daemon,
}

impl Cache {
    fn new() -> Cache {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let daemon = Daemon::start(&[
            "--rpki",
            &format!("rtr://{}", listener.local_addr().unwrap()),
        ]);
        Cache { listener, daemon }
    }

    fn accept(&self) -> Connection {
        let (stream, _) = eventually("a connection", || self.listener.accept().ok());
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Connection(stream)
    }

    fn origins(&self) -> Value {
        let roas = self.daemon.json("/rpki?prefix=20.0.0.0/24")["roas"].take();
        roas.as_array()
            .unwrap()
            .iter()
            .rev()
            .map(|roa| roa["asn"].clone())
            .collect()
    }

    #[track_caller]
    fn wait_for(&self, origins: Value) {
        eventually(&origins.to_string(), || {
            (self.origins() == origins).then_some(())
        });
    }
}

struct Connection(TcpStream);

impl Connection {
    /// The version and type of the router's next PDU.
    fn receive(&mut self) -> (u8, u8) {
        let mut header = [0; 8];
        self.0.read_exact(&mut header).unwrap();
        self.0
            .read_exact(&mut vec![0; usize::from(header[7]) - 8])
            .unwrap();
        (header[0], header[1])
    }

    fn send(&mut self, pdus: &[Vec<u8>]) {
        self.0.write_all(&pdus.concat()).unwrap();
    }
}

#[test]
fn a_serial_notify_is_harmless_at_any_moment() {
    for place in 0..=4 {
        let cache = Cache::new();
        let mut connection = cache.accept();
        assert_eq!(connection.receive(), (2, RESET_QUERY));
        let mut pdus = reply(1, 7, 1, &[1, 2]);
        pdus.insert(place, notify(if place == 0 { 0 } else { 1 }, 7, 2));
        connection.send(&pdus);
        cache.wait_for(json!([1, 2]));
        assert_eq!(connection.receive(), (1, SERIAL_QUERY));
        connection.send(&reply(1, 7, 2, &[3]));
        cache.wait_for(json!([1, 2, 3]));
        assert_eq!(cache.daemon.metric("rpki_failures_total"), 0.0);
    }
}

#[test]
fn a_reply_under_another_session_id_is_never_merged() {
    let only_at_its_end = [
        reply(1, 7, 2, &[2])[..2].to_vec(),
        reply(1, 8, 2, &[])[1..].to_vec(),
    ]
    .concat();
    for foreign in [reply(1, 8, 2, &[2]), only_at_its_end] {
        let cache = Cache::new();
        let mut connection = cache.accept();
        connection.receive();
        connection.send(&[reply(1, 7, 1, &[1]).concat(), notify(1, 8, 2)]);
        assert_eq!(connection.receive(), (1, SERIAL_QUERY));
        connection.send(&foreign);
        assert_eq!(connection.receive(), (1, ERROR_REPORT));
        let mut connection = cache.accept();
        assert_eq!(
            (connection.receive(), cache.origins()),
            ((2, RESET_QUERY), json!([]))
        );
        connection.send(&reply(1, 8, 2, &[2, 3]));
        cache.wait_for(json!([2, 3]));
    }
}

#[test]
fn a_cache_that_refuses_a_version_is_asked_in_the_one_below() {
    for refusal in [
        pdu(0, ERROR_REPORT, 4, &[0; 8]),
        pdu(1, ERROR_REPORT, 4, &[0; 8]),
        vec![],
    ] {
        let cache = Cache::new();
        for version in [2, 1] {
            let mut connection = cache.accept();
            assert_eq!(connection.receive(), (version, RESET_QUERY));
            connection.send(std::slice::from_ref(&refusal));
        }
        let mut connection = cache.accept();
        assert_eq!(connection.receive(), (0, RESET_QUERY));
        connection.send(&reply(0, 7, 1, &[1]));
        cache.wait_for(json!([1]));
        assert_eq!(cache.daemon.json("/rpki")["aspas"], Value::Null);
    }
}

/// A reply in version 2 with a ROA for `asn`, and an ASPA PDU for each of some flags and bodies.
fn with_aspas(serial: u32, asn: u32, aspas: &[(u8, &[u32])]) -> Vec<Vec<u8>> {
    let mut pdus = reply(2, 7, serial, &[asn]);
    for &(flags, body) in aspas {
        pdus.insert(1, pdu(2, 11, u16::from(flags) << 8, &words(body)));
    }
    pdus
}

#[test]
fn version_2_announces_and_withdraws_aspas() {
    let cache = Cache::new();
    let mut connection = cache.accept();
    connection.receive();
    connection.send(&with_aspas(1, 1, &[(1, &[10, 20, 30]), (1, &[11, 0])]));
    cache.wait_for(json!([1]));
    assert_eq!(cache.daemon.json("/rpki")["aspas"], 2);
    connection.send(&[notify(2, 7, 2)]);
    assert_eq!(connection.receive(), (2, SERIAL_QUERY));
    connection.send(&with_aspas(2, 2, &[(0, &[10]), (1, &[11, 40])]));
    cache.wait_for(json!([1, 2]));
    assert_eq!(cache.daemon.metric("rpki_aspas"), 1.0);
}

#[test]
fn a_cache_with_the_aspas_of_an_early_draft_still_gives_its_roas() {
    let cache = Cache::new();
    let mut connection = cache.accept();
    connection.receive();
    connection.send(&with_aspas(1, 1, &[(0, &[0x0100_0001, 10, 20])]));
    let mut connection = cache.accept();
    assert_eq!(connection.receive(), (1, RESET_QUERY));
    connection.send(&reply(1, 7, 1, &[1]));
    cache.wait_for(json!([1]));
}

#[test]
fn a_cache_may_answer_in_version_0_at_once_and_may_start_over() {
    let cache = Cache::new();
    let mut connection = cache.accept();
    connection.receive();
    connection.send(&[reply(0, 7, 1, &[1]).concat(), notify(0, 7, 2)]);
    assert_eq!(connection.receive(), (0, SERIAL_QUERY));
    connection.send(&[pdu(0, 8, 0, &[])]);
    assert_eq!(
        (connection.receive(), cache.origins()),
        ((0, RESET_QUERY), json!([1]))
    );
    connection.send(&reply(0, 9, 1, &[2]));
    cache.wait_for(json!([2]));
}

#[test]
fn a_reply_that_is_cut_short_or_malformed_changes_nothing() {
    let mut cache = Cache::new();
    let mut connection = cache.accept();
    connection.receive();
    connection.send(&[reply(1, 7, 1, &[1]).concat(), notify(1, 7, 2)]);
    connection.receive();
    connection.send(&reply(1, 7, 2, &[2])[..2]);
    drop(connection);
    let mut connection = cache.accept();
    assert_eq!(connection.receive(), (1, SERIAL_QUERY));
    connection.send(&[
        pdu(1, 3, 7, &[]),
        pdu(1, 4, 0, &[1, 33, 33, 0, 20, 0, 0, 0, 0, 0, 0, 2]),
    ]);
    cache.daemon.wait_for_log("a prefix has length 33");
    assert_eq!(cache.origins(), json!([1]));
}
