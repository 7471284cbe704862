//! What the attributes of an EVPN route say (RFC 6514, 7432 and 8365).

use std::net::IpAddr;

use super::Attrs;
use super::wire::code;
use crate::{Label, Mac};

/// How firmly a route claims its MAC. The greater wins (RFC 7432, 15).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mobility {
    /// Whether the MAC is configured there, and cannot move.
    pub is_sticky: bool,
    /// How often it has moved.
    pub sequence: u32,
}

/// PMSI_TUNNEL, which says how broadcasts reach a router.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PmsiTunnel {
    /// IANA's number of its type.
    pub kind: u8,
    /// What the router expects on them.
    pub label: Label,
    /// With ingress replication, where their copies go.
    pub endpoint: Option<IpAddr>,
}

impl PmsiTunnel {
    const INGRESS_REPLICATION: u8 = 6;

    /// `None` if the value is malformed.
    pub fn read(value: &[u8]) -> Option<PmsiTunnel> {
        let (&[_flags, kind, label @ ..], identifier) = value.split_first_chunk::<5>()?;
        let endpoint = if kind == PmsiTunnel::INGRESS_REPLICATION {
            let narrow = <[u8; 4]>::try_from(identifier).map(IpAddr::from);
            Some(
                narrow
                    .or(<[u8; 16]>::try_from(identifier).map(IpAddr::from))
                    .ok()?,
            )
        } else {
            None
        };
        Some(PmsiTunnel {
            kind,
            label: Label::from_bytes(label),
            endpoint,
        })
    }
}

/// What the label fields of a route hold, by its encapsulation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LabelUse {
    /// It names VXLAN or one of its kin.
    Vni,
    /// It names only others.
    Mpls,
    /// It has an SRv6 service, so they are bits of a SID.
    Sid,
    /// It names none. The RFCs then mean MPLS, and FRR shows a VNI.
    Unnamed,
}

impl<'a> Attrs<'a> {
    /// The default if it has no such community. Of several, the highest counts.
    pub fn mobility(self) -> Mobility {
        let read = |community: &[u8; 8]| match *community {
            [6, 0, flags, _, sequence @ ..] => Some(Mobility {
                is_sticky: flags & 1 != 0,
                sequence: u32::from_be_bytes(sequence),
            }),
            _ => None,
        };
        self.extended_communities()
            .iter()
            .filter_map(read)
            .max()
            .unwrap_or_default()
    }

    /// The MAC that routed packets go to (RFC 9135, 8.1).
    pub fn router_mac(self) -> Option<Mac> {
        let read = |community: &[u8; 8]| {
            if let [6, 3, mac @ ..] = *community {
                Some(Mac(mac))
            } else {
                None
            }
        };
        self.extended_communities().iter().find_map(read)
    }

    /// That of its ESI Label community (RFC 7432, 7.5).
    pub fn esi_label(self) -> Label {
        let read = |community: &[u8; 8]| match *community {
            [6, 1, _flags, _, _, field @ ..] => Some(Label::from_bytes(field)),
            _ => None,
        };
        self.extended_communities()
            .iter()
            .find_map(read)
            .unwrap_or(Label::NONE)
    }

    /// `None` if it is absent or malformed.
    pub fn pmsi_tunnel(self) -> Option<PmsiTunnel> {
        PmsiTunnel::read(self.rare(code::PMSI_TUNNEL))
    }

    /// What its labels are.
    pub fn label_use(self) -> LabelUse {
        /// VXLAN, NVGRE, VXLAN GPE and Geneve.
        const WITH_VNI: [u16; 4] = [8, 9, 12, 19];
        let mut found = LabelUse::Unnamed;
        for community in self.extended_communities() {
            match *community {
                [3, 0x0c, .., high, low] if WITH_VNI.contains(&u16::from_be_bytes([high, low])) => {
                    return LabelUse::Vni;
                }
                [3, 0x0c, ..] => found = LabelUse::Mpls,
                _ => {}
            }
        }
        if self.prefix_sid().is_srv6() {
            LabelUse::Sid
        } else {
            found
        }
    }

    /// The labels of an EVPN path, given its first. A route of type 3 has its one in the tunnel.
    pub fn evpn_labels(self, first: Label) -> impl Iterator<Item = Label> + Clone {
        let of_tunnel = || {
            self.pmsi_tunnel()
                .map_or(Label::NONE, |tunnel| tunnel.label)
        };
        self.labels(if first == Label::NONE {
            of_tunnel()
        } else {
            first
        })
    }

    /// The same as VNIs, unless they are known to be none: that of its bridge, and then that of its VRF.
    pub fn vnis(self, first: Label) -> impl Iterator<Item = u32> + Clone {
        let may_be_vnis = matches!(self.label_use(), LabelUse::Vni | LabelUse::Unnamed);
        self.evpn_labels(first)
            .filter(move |_| may_be_vnis)
            .map(Label::vni)
    }
}
