//! The records of a table dump: TABLE_DUMP and TABLE_DUMP_V2.

use std::collections::HashSet;
use std::net::Ipv4Addr;
use std::ops::Range;

use rib::{Afi, PathKey, PeerId, Prefix, Rib};

use super::Loader;
use super::framing::Header;
use super::peers::Sender;
use crate::attrs::{AttrDecoder, Encoding};
use crate::nlri::read_prefix;
use crate::reader::Reader;
use crate::reading::Reading;
use crate::update::Target;
use crate::{DecodeError, Family, Fault, Notes};

const PEER_INDEX_TABLE: u16 = 1;
const RIB_GENERIC: u16 = 6;
/// RFC 8050 numbers each subtype with path ids this much above its plain twin.
const ADD_PATH: u16 = 6;

pub(super) struct IndexedPeer {
    id: PeerId,
    reading: Reading,
}

/// A path that waits for the rest of its record to be found whole.
pub(super) struct RibEntry {
    /// Its place in the peer index.
    index: usize,
    path_id: u32,
    time: u32,
    /// Its attributes, within the record.
    attributes: Range<usize>,
}

/// Where a RIB record has its path ids.
#[derive(Clone, Copy, PartialEq, Eq)]
enum PathIds {
    Absent,
    InEntries,
    /// As RIB_GENERIC_ADDPATH has its one (RFC 8050, 4.2).
    BeforePrefix,
}

/// Stores one entry, or withdraws its path if its attributes are malformed.
#[inline]
fn store(
    rib: &mut Rib,
    (decoder, notes): (&mut AttrDecoder, &mut Notes),
    (target, prefix, path_id): (Target, Prefix, u32),
    attributes: &[u8],
    wide_asns: bool,
) -> Result<(), Fault> {
    let key = PathKey { prefix, peer: target.peer, path_id };
    match decoder.intern(&mut rib.attrs, attributes, Encoding { wide_asns, lenient: true }, notes) {
        Ok(attrs) => {
            rib.announce(target.view, key, attrs, target.time);
            rib.attrs.release(attrs);
            Ok(())
        }
        Err(error) => {
            rib.withdraw(target.view, key);
            Err(Fault::of_attributes(error))
        }
    }
}

fn entry_time(own: u32, header: Header) -> u32 {
    if own == 0 { header.time } else { own }
}

impl Loader {
    pub(super) fn table_dump(&mut self, rib: &mut Rib, header: Header, body: &[u8]) -> Result<(), Fault> {
        let Some(afi) = Family(header.subtype, 1).unicast() else { return self.skip_type() };
        let mut reader = Reader::new(body, "the record");
        let _view_and_sequence = reader.u32()?;
        let (address, length, _status) = (reader.address(afi)?, reader.u8()?, reader.u8()?);
        let prefix = Prefix::new(afi, Prefix::host(address).bits(), length).ok_or(DecodeError::PrefixLength(length))?;
        let time = entry_time(reader.u32()?, header);
        let sender = Sender { address: reader.address(afi)?, asn: reader.asn(false)? };
        let attributes = reader.counted()?;
        reader.finish()?;
        let target = Target { view: self.view, peer: self.established_peer(rib, sender)?, time };
        let notes = &mut self.report.notes;
        let wide_asns = self.readings.entry(target.peer).or_default().has_wide_asns(attributes, false, notes);
        store(rib, (&mut self.decoder.attrs, notes), (target, prefix, 0), attributes, wide_asns)
    }

    pub(super) fn table_dump_v2(&mut self, rib: &mut Rib, header: Header, body: &[u8]) -> Result<(), Fault> {
        let mut reader = Reader::new(body, "the record");
        let (subtype, has_path_ids) = match header.subtype {
            PEER_INDEX_TABLE => return self.peer_index_table(rib, reader),
            subtype @ 2..=6 => (subtype, false),
            subtype @ 8..=12 => (subtype - ADD_PATH, true),
            _ => return self.skip_type(),
        };
        let _sequence = reader.u32()?;
        let family = match subtype {
            RIB_GENERIC => Family(reader.u16()?, reader.u8()?),
            _ => Family(subtype / 2, subtype as u8 % 2 + 1),
        };
        let Some(afi) = family.unicast() else {
            self.report.notes.skip(Some(family));
            return Ok(());
        };
        let prefix = if subtype == RIB_GENERIC && has_path_ids {
            // Some writers put the path ids into the entries, as in the other subtypes.
            let as_specified = self.read_entries(reader, afi, PathIds::BeforePrefix);
            as_specified.or_else(|error| self.read_entries(reader, afi, PathIds::InEntries).map_err(|_| error))?
        } else {
            self.read_entries_as_proven(reader, afi, has_path_ids)?
        };
        self.store_entries(rib, prefix, header, reader.rest)
    }

    /// The lengths in a record add up only one way, so the first that parses settles it for the dump.
    #[inline]
    fn read_entries_as_proven(&mut self, reader: Reader<'_>, afi: Afi, declared: bool) -> Result<Prefix, DecodeError> {
        let place = |has_path_ids| if has_path_ids { PathIds::InEntries } else { PathIds::Absent };
        let proven = self.entry_path_ids.proven(declared);
        let mut actual = proven.unwrap_or(declared);
        let prefix = match self.read_entries(reader, afi, place(actual)) {
            Err(error) if proven.is_none() => {
                actual = !declared;
                self.read_entries(reader, afi, place(actual)).map_err(|_| error)?
            }
            other => other?,
        };
        if !self.entries.is_empty() {
            self.entry_path_ids.prove(declared, actual);
        }
        self.report.notes.guessed_path_ids += u64::from(actual != declared);
        Ok(prefix)
    }

    /// Fills `entries`, and returns their prefix.
    #[inline]
    fn read_entries(&mut self, mut reader: Reader<'_>, afi: Afi, path_ids: PathIds) -> Result<Prefix, DecodeError> {
        self.entries.clear();
        let length = reader.rest.len();
        let shared_id = if path_ids == PathIds::BeforePrefix { reader.u32()? } else { 0 };
        let (prefix, _) = read_prefix(&mut reader, afi)?;
        for _ in 0..reader.u16()? {
            let (index, time) = (reader.u16()?, reader.u32()?);
            if usize::from(index) >= self.peer_index.len() {
                return Err(DecodeError::UnknownPeer(index));
            }
            let path_id = if path_ids == PathIds::InEntries { reader.u32()? } else { shared_id };
            let size = reader.counted()?.len();
            let end = length - reader.rest.len();
            self.entries.push(RibEntry { index: index.into(), path_id, time, attributes: end - size..end });
        }
        reader.finish().map(|()| prefix)
    }

    #[inline]
    fn store_entries(&mut self, rib: &mut Rib, prefix: Prefix, header: Header, record: &[u8]) -> Result<(), Fault> {
        let (mut outcome, notes) = (Ok(()), &mut self.report.notes);
        for entry in self.entries.drain(..) {
            let Some(peer) = &mut self.peer_index[entry.index] else { continue };
            let target = Target { view: self.view, peer: peer.id, time: entry_time(entry.time, header) };
            let attributes = &record[entry.attributes];
            let wide_asns = peer.reading.has_wide_asns(attributes, true, notes);
            let path = (target, prefix, entry.path_id);
            outcome = outcome.and(store(rib, (&mut self.decoder.attrs, notes), path, attributes, wide_asns));
        }
        outcome
    }

    fn peer_index_table(&mut self, rib: &mut Rib, mut reader: Reader<'_>) -> Result<(), Fault> {
        // If this index is malformed, its entries must not go to the peers of the one before.
        self.peer_index.clear();
        self.entry_path_ids = Default::default();
        let (collector, _view_name) = (Ipv4Addr::from(reader.u32()?), reader.counted()?);
        let mut peers = Vec::new();
        for _ in 0..reader.u16()? {
            let (kind, router_id) = (reader.u8()?, Ipv4Addr::from(reader.u32()?));
            let address = reader.address(Afi::ALL[usize::from(kind & 1)])?;
            peers.push((Sender { address, asn: reader.asn(kind & 2 != 0)? }, router_id));
        }
        reader.finish()?;
        let mut taken = HashSet::new();
        for (sender, router_id) in peers {
            let added = self.indexed_peer(rib, sender, router_id, |id| taken.contains(&id));
            let id = added.inspect_err(|full| rib.note_loss(self.view, &full.to_string())).ok();
            taken.extend(id);
            self.peer_index.push(id.map(|id| IndexedPeer { id, reading: Reading::default() }));
        }
        if rib.view(self.view).info().router_id.is_unspecified() {
            rib.describe(self.view, |info| info.router_id = collector);
        }
        Ok(())
    }
}
