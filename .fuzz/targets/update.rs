//! The body of an UPDATE on a BGP session. The first byte picks what the session has agreed on.
#![no_main]

use ingest::bgp::{Config, Speaker};

fn message(kind: u8, body: &[u8]) -> Vec<u8> {
    [
        &[0xff; 16][..],
        &((19 + body.len()) as u16).to_be_bytes(),
        &[kind],
        body,
    ]
    .concat()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&agreed, update)) = input.split_first() else {
        return;
    };
    let wide_asns: &[u8] = if agreed & 1 == 0 {
        &[65, 4, 0, 0, 0, 1]
    } else {
        &[]
    };
    let add_path: &[u8] = if agreed & 2 == 0 {
        &[]
    } else {
        &[69, 8, 0, 1, 1, 2, 0, 2, 1, 2]
    };
    let offer = |(afi, safi): (u16, u8)| [1, 4, 0, afi as u8, 0, safi];
    let families = rib::Family::ALL
        .map(|family| offer(family.codes()))
        .concat();
    let more_ids: &[u8] = if agreed & 8 == 0 {
        &[]
    } else {
        &[69, 12, 0, 1, 128, 2, 0, 2, 4, 2, 0, 25, 70, 2]
    };
    let capabilities = [wide_asns, add_path, &families, more_ids].concat();
    let length = capabilities.len() as u8;
    let open = [
        &[4, 0, 1, 0, 90, 10, 0, 0, 1, length + 2, 2, length],
        &capabilities[..],
    ]
    .concat();
    let config = Config {
        local_as: if agreed & 4 == 0 { 1 } else { 2 },
        allow: vec!["0.0.0.0/0".parse().unwrap()],
        ..Config::default()
    };
    let (mut speaker, rib, mut batch) = (
        Speaker::default(),
        rib::Rib::default(),
        rib::Batch::default(),
    );
    let out = rib::Outlet::new(&rib, &mut batch, 0);
    speaker
        .configure(
            &mut ingest::Context {
                out,
                now: Default::default(),
                actions: &mut Vec::new(),
            },
            config,
        )
        .unwrap();
    fuzzing::converse(
        &mut speaker,
        rib,
        &[message(1, &open), message(4, &[]), message(2, update)].concat(),
    );
});
