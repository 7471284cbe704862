//! The kernel's messages.
#![no_main]

use ingest::host::{Host, as_zebra_has_it};
use ingest::netlink::{self, Event};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (mut host, mut changes) = (Host::default(), Vec::new());
    for event in netlink::messages(bytes).flat_map(|message| message?.decode()) {
        host.doubt(&event);
        match event {
            Event::Change(change) => changes.extend(as_zebra_has_it(change)),
            other => host.learn(other),
        }
    }
    fuzzing::show_routes(
        Some(host.names()),
        [host.address_routes(), changes].concat(),
    );
});
