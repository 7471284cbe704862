//! Builds netlink and FPM messages, with no code in common with the parsers.

use super::wire::ip;

pub fn attribute(kind: u16, value: &[u8]) -> Vec<u8> {
    let mut bytes = [
        &(4 + value.len() as u16).to_ne_bytes(),
        &kind.to_ne_bytes(),
        value,
    ]
    .concat();
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes
}

pub fn number(kind: u16, value: u32) -> Vec<u8> {
    attribute(kind, &value.to_ne_bytes())
}

pub fn message(kind: u16, parts: &[Vec<u8>]) -> Vec<u8> {
    let body = parts.concat();
    [
        &(16 + body.len() as u32).to_ne_bytes()[..],
        &kind.to_ne_bytes(),
        &[0; 10],
        &body,
    ]
    .concat()
}

/// An IPv4 route. `kind` is 24 to add it and 25 to delete it.
pub fn route(kind: u16, prefix: &str, protocol: u8, attributes: &[Vec<u8>]) -> Vec<u8> {
    let (address, length) = prefix.split_once('/').unwrap();
    let header = vec![
        2,
        length.parse().unwrap(),
        0,
        0,
        254,
        protocol,
        0,
        1,
        0,
        0,
        0,
        0,
    ];
    message(
        kind,
        &[header, attribute(1, &ip(address)), attributes.concat()],
    )
}

/// A BGP route through a gateway on interface 2.
pub fn bgp_route(prefix: &str, gateway: &str) -> Vec<u8> {
    route(24, prefix, 186, &[attribute(5, &ip(gateway)), number(4, 2)])
}

/// An interface that is up.
pub fn link(index: u32, name: &str, attributes: &[Vec<u8>]) -> Vec<u8> {
    let header = [0, index, 0x1_0041, 0].map(u32::to_ne_bytes).concat();
    message(
        16,
        &[
            header,
            attribute(3, name.as_bytes()),
            number(4, 1500),
            attributes.concat(),
        ],
    )
}

/// An IPv4 address in a /24.
pub fn address(index: u32, local: &str) -> Vec<u8> {
    message(
        20,
        &[
            vec![2, 24, 0, 0],
            index.to_ne_bytes().into(),
            attribute(1, &ip(local)),
            attribute(2, &ip(local)),
        ],
    )
}

pub fn fpm(message: Vec<u8>) -> Vec<u8> {
    [
        &[1, 1],
        &(4 + message.len() as u16).to_be_bytes(),
        &message[..],
    ]
    .concat()
}
