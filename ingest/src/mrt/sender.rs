//! Whom an MRT record says that it is from.

use std::net::IpAddr;

use rib::Peer;

use crate::as_path::AS_TRANS;

/// A peer as a record names it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Sender {
    pub address: IpAddr,
    pub asn: u32,
}

impl Sender {
    /// Whether its AS may be that of a peer, although it is not the same number.
    pub fn may_be(self, peer: &Peer) -> bool {
        let is_cut_short = |narrow: u32, wide: u32| narrow == AS_TRANS && wide > u16::MAX.into();
        self.asn == 0
            || peer.asn() == 0
            || is_cut_short(self.asn, peer.asn())
            || is_cut_short(peer.asn(), self.asn)
    }
}
