//! zebra's words for protocols and kinds of routes.

use rib::fib::{Kind, Protocol};

/// Each protocol in its order, with its name and its code in a list.
const PROTOCOLS: [(Protocol, &str, u8); 16] = [
    (Protocol::Kernel, "kernel", b'K'),
    (Protocol::Connected, "connected", b'C'),
    (Protocol::Local, "local", b'L'),
    (Protocol::Static, "static", b'S'),
    (Protocol::Rip, "rip", b'R'),
    (Protocol::Ripng, "ripng", b'R'),
    (Protocol::Ospf, "ospf", b'O'),
    (Protocol::Ospf6, "ospf6", b'O'),
    (Protocol::Isis, "isis", b'I'),
    (Protocol::Bgp, "bgp", b'B'),
    (Protocol::Eigrp, "eigrp", b'E'),
    (Protocol::Nhrp, "nhrp", b'N'),
    (Protocol::Babel, "babel", b'A'),
    (Protocol::Sharp, "sharp", b'D'),
    (Protocol::Pbr, "pbr", b'F'),
    (Protocol::Openfabric, "openfabric", b'f'),
];

/// Every protocol, with its name.
pub fn protocols() -> impl Iterator<Item = (Protocol, &'static str)> {
    PROTOCOLS
        .into_iter()
        .map(|(protocol, name, _)| (protocol, name))
}

/// The name of a protocol.
pub fn protocol(protocol: Protocol) -> &'static str {
    PROTOCOLS[protocol as usize].1
}

pub(super) fn code(protocol: Protocol) -> u8 {
    PROTOCOLS[protocol as usize].2
}

/// The word of `ip route`.
pub(super) fn kind(kind: Kind) -> &'static str {
    match kind {
        Kind::Unicast => "unicast",
        Kind::Blackhole => "blackhole",
        Kind::Unreachable => "unreachable",
        Kind::Prohibit => "prohibit",
        Kind::Throw => "throw",
        Kind::Local => "local",
        Kind::Broadcast => "broadcast",
        Kind::Anycast => "anycast",
        Kind::Multicast => "multicast",
    }
}

#[test]
fn each_protocol_is_at_its_own_number() {
    assert!(
        protocols()
            .enumerate()
            .all(|(at, (protocol, _))| protocol as usize == at)
    );
}
