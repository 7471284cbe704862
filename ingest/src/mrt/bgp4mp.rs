//! The records of an update file: BGP4MP messages and state changes.

use std::net::{IpAddr, Ipv4Addr};

use rib::{PeerState, PerAfi, Rib};

use super::Loader;
use super::framing::Header;
use super::table_dump::known_asn;
use crate::attrs::Encoding;
use crate::bgp::message::{OPEN, UPDATE, read_message};
use crate::reader::Reader;
use crate::update::{Dialect, Target, Update};
use crate::{DecodeError, Family};

/// States above Established are Quagga's own, on the way to Idle.
fn state(code: u16) -> PeerState {
    use PeerState::*;
    [Idle, Idle, Connect, Active, OpenSent, OpenConfirm, Established].get(usize::from(code)).copied().unwrap_or(Idle)
}

impl Loader {
    pub(super) fn bgp4mp(&mut self, rib: &mut Rib, header: Header, body: &[u8]) -> Result<(), DecodeError> {
        let (is_message, wide_asns, path_ids) = match header.subtype {
            0 | 5 => (false, header.subtype == 5, false),
            1 | 4 => (true, header.subtype == 4, false),
            8 | 9 => (true, header.subtype == 9, true),
            6 | 7 | 10 | 11 => {
                self.report.outgoing += 1;
                return Ok(());
            }
            _ => return self.skip_type(),
        };
        let mut reader = Reader::new(body, "the record");
        let (asn, _local_as, _interface) = (reader.asn(wide_asns)?, reader.asn(wide_asns)?, reader.u16()?);
        let afi = Family(reader.u16()?, 1).unicast().ok_or(DecodeError::Invalid("the family of the peer's address"))?;
        let (address, _local_address) = (reader.address(afi)?, reader.address(afi)?);
        if !is_message {
            let (old, new) = (state(reader.u16()?), state(reader.u16()?));
            reader.finish()?;
            return self.state_change(rib, address, asn, old, new);
        }
        let (kind, message) = read_message(&mut reader)?;
        reader.finish()?;
        let id = match kind {
            UPDATE => {
                let dialect = Dialect {
                    encoding: Encoding { wide_asns, lenient: true },
                    path_ids: PerAfi([path_ids; 2]),
                    external: false,
                };
                let update = Update::parse(message, dialect, &mut self.report.notes)?;
                let sets = self.decoder.sets(&mut rib.attrs, &update, dialect, &mut self.report.notes)?;
                let peer = self.established_peer(rib, address, asn).inspect_err(|_| sets.release(&mut rib.attrs))?;
                update.apply(rib, Target { view: self.view, peer, time: header.time }, &sets);
                sets.release(&mut rib.attrs);
                peer
            }
            OPEN => {
                let mut open = Reader::new(message, "the OPEN");
                let (_version_as_and_hold_time, router_id) = (open.take(5)?, Ipv4Addr::from(open.u32()?));
                let id = rib.add_peer(self.view, address)?;
                let asn = known_asn(rib.view(self.view).peer(id), asn);
                rib.identify_peer(self.view, id, asn, router_id);
                id
            }
            _ => match rib.find_peer(self.view, address) {
                Some(id) => id,
                None => self.established_peer(rib, address, asn)?,
            },
        };
        let session = &mut rib.peer_mut(self.view, id).session;
        (session.received, session.updates) = (session.received + 1, session.updates + u64::from(kind == UPDATE));
        Ok(())
    }

    fn state_change(
        &mut self,
        rib: &mut Rib,
        address: IpAddr,
        asn: u32,
        old: PeerState,
        new: PeerState,
    ) -> Result<(), DecodeError> {
        if new == PeerState::Established {
            self.established_peer(rib, address, asn)?;
        } else if old == PeerState::Established {
            // Other changes are those of a second connection, or of a peer that is down already.
            let id = self.established_peer(rib, address, asn)?;
            rib.peer_mut(self.view, id).session.enter_untimed(new);
            rib.drop_paths(self.view, id);
        }
        Ok(())
    }
}
