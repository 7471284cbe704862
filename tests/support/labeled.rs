//! Builds labelled, VPN and EVPN routes, with no code in common with the parsers.

use super::bgp::capability;
use super::wire::*;

/// An AFI and a SAFI.
#[derive(Clone, Copy, PartialEq)]
pub struct Codes(pub u16, pub u8);

pub const VPN4: Codes = Codes(1, 128);
pub const VPN6: Codes = Codes(2, 128);
pub const LABELED4: Codes = Codes(1, 4);
pub const LABELED6: Codes = Codes(2, 4);
pub const EVPN: Codes = Codes(25, 70);
pub const OTHERS: [Codes; 5] = [VPN4, VPN6, LABELED4, LABELED6, EVPN];
pub const VXLAN: [u8; 8] = [3, 12, 0, 0, 0, 0, 0, 8];

impl Codes {
    fn bytes(self) -> Vec<u8> {
        [halves(&[self.0]), vec![self.1]].concat()
    }

    pub fn offer(self) -> Vec<u8> {
        capability(1, &[halves(&[self.0]), vec![0, self.1]].concat())
    }

    /// ADD-PATH, to send and receive.
    pub fn offer_path_ids(self) -> Vec<u8> {
        capability(69, &[self.bytes(), vec![3]].concat())
    }

    pub fn reach(self, routes: &[u8]) -> Vec<u8> {
        let distinguisher = if self.1 == 128 { vec![0; 8] } else { vec![] };
        let next_hop = ip(if self.0 == 2 {
            "2001:db8::10"
        } else {
            "192.0.2.10"
        });
        mp_reach(self.0, self.1, &[distinguisher, next_hop].concat(), routes)
    }

    /// From AS 64501, with `more` attributes.
    pub fn announce_with(self, routes: &[u8], more: &[u8]) -> Vec<u8> {
        let usual = [
            attr(0x40, 1, &[0]),
            attr(0x40, 2, &segment(SEQUENCE, &[64_501])),
            self.reach(routes),
        ];
        update(&[], &[&usual.concat(), more].concat(), &[])
    }

    pub fn announce(self, routes: &[u8]) -> Vec<u8> {
        self.announce_with(routes, &[])
    }

    /// With no routes, it is the End-of-RIB.
    pub fn withdraw(self, routes: &[u8]) -> Vec<u8> {
        update(&[], &attr(0x80, 15, &[&self.bytes(), routes].concat()), &[])
    }
}

/// `65000:NUMBER`.
pub fn rd(number: u32) -> Vec<u8> {
    [halves(&[0, 65_000]), words(&[number])].concat()
}

fn field(value: u32) -> Vec<u8> {
    value.to_be_bytes()[1..].into()
}

pub fn stack(labels: &[u32]) -> Vec<u8> {
    labels
        .iter()
        .enumerate()
        .flat_map(|(at, label)| field(label << 4 | u32::from(at + 1 == labels.len())))
        .collect()
}

/// A labelled route, or with a distinguisher a VPN one.
pub fn route(labels: &[u8], distinguisher: &[u8], prefix: &str) -> Vec<u8> {
    let plain = nlri(prefix);
    [
        &[plain[0] + 8 * (labels.len() + distinguisher.len()) as u8],
        labels,
        distinguisher,
        &plain[1..],
    ]
    .concat()
}

pub fn vpn(number: u32, prefix: &str, label: u32) -> Vec<u8> {
    route(&stack(&[label]), &rd(number), prefix)
}

pub fn evpn(route_type: u8, fields: &[Vec<u8>]) -> Vec<u8> {
    [
        vec![route_type, fields.concat().len() as u8],
        fields.concat(),
    ]
    .concat()
}

/// The route of the MAC 02:00:00:00:00:HOST. Each byte of its ESI is `esi`.
pub fn mac(number: u32, host: u8, esi: u8, vni: u32) -> Vec<u8> {
    evpn(
        2,
        &[
            rd(number),
            vec![esi; 10],
            words(&[0]),
            vec![48, 2, 0, 0, 0, 0, host, 0],
            field(vni),
        ],
    )
}

/// 10.0.0.0/8 as type 5.
pub fn subnet(esi: u8, gateway: &str, vni: u32) -> Vec<u8> {
    evpn(
        5,
        &[
            rd(1),
            vec![esi; 10],
            words(&[0]),
            vec![8, 10, 0, 0, 0],
            ip(gateway),
            field(vni),
        ],
    )
}

/// The extended communities of a MAC in VXLAN that has moved so often.
pub fn moved(times: u8) -> Vec<u8> {
    attr(0xc0, 16, &[VXLAN, [6, 0, 0, 0, 0, 0, 0, times]].concat())
}
