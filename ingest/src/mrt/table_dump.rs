//! The records of a table dump: TABLE_DUMP and TABLE_DUMP_V2.

use std::net::{IpAddr, Ipv4Addr};

use rib::{Afi, AttrId, NoRoom, PathKey, PeerId, PeerState, Prefix, Rib};

use super::Loader;
use super::framing::Header;
use crate::attrs::Encoding;
use crate::nlri::read_prefix;
use crate::reader::Reader;
use crate::{DecodeError, Family};

/// A path that is checked and waits for the rest of its record. It holds a reference to `attrs`.
pub(super) struct RibEntry {
    peer: PeerId,
    path_id: u32,
    time: u32,
    attrs: AttrId,
}

/// A record with 2-byte AS numbers cannot name a 4-byte AS that is known from another.
pub(super) fn known_asn(peer: &rib::Peer, recorded: u32) -> u32 {
    if recorded == crate::as_path::AS_TRANS && peer.asn() != 0 { peer.asn() } else { recorded }
}

impl Loader {
    /// A peer that has routes in the file, and so is up.
    pub(super) fn established_peer(&self, rib: &mut Rib, address: IpAddr, asn: u32) -> Result<PeerId, NoRoom> {
        let id = rib.add_peer(self.view, address).inspect_err(|_| rib.note_loss(self.view))?;
        let peer = rib.view(self.view).peer(id);
        rib.identify_peer(self.view, id, known_asn(peer, asn), peer.router_id());
        rib.peer_mut(self.view, id).session.enter_untimed(PeerState::Established);
        Ok(id)
    }

    pub(super) fn table_dump(&mut self, rib: &mut Rib, header: Header, body: &[u8]) -> Result<(), DecodeError> {
        let Some(afi) = Family(header.subtype, 1).unicast() else { return self.skip_type() };
        let mut reader = Reader::new(body, "the record");
        let _view_and_sequence = reader.u32()?;
        let (address, length, _status) = (reader.address(afi)?, reader.u8()?, reader.u8()?);
        let prefix = Prefix::new(afi, Prefix::host(address).bits(), length).ok_or(DecodeError::PrefixLength(length))?;
        let (time, peer_address, asn, bytes) =
            (reader.u32()?, reader.address(afi)?, reader.asn(false)?, reader.counted()?);
        reader.finish()?;
        let encoding = Encoding { wide_asns: false, lenient: true };
        let attrs = self.decoder.attrs.intern(&mut rib.attrs, bytes, encoding, &mut self.report.notes)?;
        let peer = self.established_peer(rib, peer_address, asn).inspect_err(|_| rib.attrs.release(attrs))?;
        self.entries.push(RibEntry { peer, path_id: 0, time, attrs });
        self.announce_entries(rib, prefix, header);
        Ok(())
    }

    pub(super) fn table_dump_v2(&mut self, rib: &mut Rib, header: Header, body: &[u8]) -> Result<(), DecodeError> {
        let mut reader = Reader::new(body, "the record");
        // RFC 8050 numbers each subtype with path ids six above its plain twin.
        let (subtype, path_ids) = match header.subtype {
            1 => return self.peer_index_table(rib, reader),
            subtype @ 2..=6 => (subtype, false),
            subtype @ 8..=12 => (subtype - 6, true),
            _ => return self.skip_type(),
        };
        let _sequence = reader.u32()?;
        let family = match subtype {
            6 => Family(reader.u16()?, reader.u8()?),
            _ => Family(subtype / 2, subtype as u8 % 2 + 1),
        };
        let Some(afi) = family.unicast() else {
            self.report.notes.skip(family);
            return Ok(());
        };
        let (prefix, _) = read_prefix(&mut reader, afi)?;
        if let Err(error) = self.read_entries(rib, reader, path_ids) {
            self.read_entries(rib, reader, !path_ids).map_err(|_| error)?;
            self.report.notes.guessed_path_ids += 1;
        }
        self.announce_entries(rib, prefix, header);
        Ok(())
    }

    /// Fills `entries` with all entries of the record, or with none.
    #[inline]
    fn read_entries(&mut self, rib: &mut Rib, mut reader: Reader<'_>, path_ids: bool) -> Result<(), DecodeError> {
        let mut read = || {
            for _ in 0..reader.u16()? {
                let (index, time) = (reader.u16()?, reader.u32()?);
                let &peer = self.peer_index.get(usize::from(index)).ok_or(DecodeError::UnknownPeer(index))?;
                let path_id = if path_ids { reader.u32()? } else { 0 };
                let encoding = Encoding { wide_asns: true, lenient: true };
                let (bytes, Some(peer)) = (reader.counted()?, peer) else { continue };
                let attrs = self.decoder.attrs.intern(&mut rib.attrs, bytes, encoding, &mut self.report.notes)?;
                self.entries.push(RibEntry { peer, path_id, time, attrs });
            }
            reader.finish()
        };
        read().inspect_err(|_| self.entries.drain(..).for_each(|entry| rib.attrs.release(entry.attrs)))
    }

    #[inline]
    fn announce_entries(&mut self, rib: &mut Rib, prefix: Prefix, header: Header) {
        for RibEntry { peer, path_id, time, attrs } in self.entries.drain(..) {
            rib.announce(
                self.view,
                PathKey { prefix, peer, path_id },
                attrs,
                if time == 0 { header.time } else { time },
            );
            rib.attrs.release(attrs);
        }
    }

    fn peer_index_table(&mut self, rib: &mut Rib, mut reader: Reader<'_>) -> Result<(), DecodeError> {
        // If this index is malformed, its entries must not go to the peers of the one before.
        self.peer_index.clear();
        let (collector, _view_name) = (Ipv4Addr::from(reader.u32()?), reader.counted()?);
        let mut peers = Vec::new();
        for _ in 0..reader.u16()? {
            let (kind, router_id) = (reader.u8()?, Ipv4Addr::from(reader.u32()?));
            peers.push((router_id, reader.address(Afi::ALL[usize::from(kind & 1)])?, reader.asn(kind & 2 != 0)?));
        }
        reader.finish()?;
        for (router_id, address, asn) in peers {
            let id = self.established_peer(rib, address, asn).ok();
            id.into_iter()
                .for_each(|id| rib.identify_peer(self.view, id, rib.view(self.view).peer(id).asn(), router_id));
            self.peer_index.push(id);
        }
        if rib.view(self.view).info().router_id.is_unspecified() {
            rib.describe(self.view, |info| info.router_id = collector);
        }
        Ok(())
    }
}
