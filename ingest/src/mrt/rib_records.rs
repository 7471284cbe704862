//! The RIB records of TABLE_DUMP_V2. They need only the peer index, so any core can read them.

use std::ops::Range;

use rib::{Batch, Family, Label, PathKey, PeerId, Prefix, SetId, ViewId};

use super::Report;
use super::framing::{Header, TABLE_DUMP_V2};
use crate::attrs::{AttrDecoder, Encoding};
use crate::nlri::{Entry, Form, Purpose, Route, read_entry, read_prefix};
use crate::reader::Reader;
use crate::reading::Verdict;
use crate::route_sets::{RouteSets, check_attributes};
use crate::{AfiSafi, DecodeError, Fault, Notes};

const RIB_GENERIC: u16 = 6;
/// RFC 8050 numbers each subtype with path ids this much above its plain twin.
const ADD_PATH: u16 = 6;

#[derive(Clone)]
struct IndexedPeer {
    id: PeerId,
    wide_asns: Verdict,
    /// The attributes of its last entry, which nearly half of the next ones repeat.
    last_attributes: Vec<u8>,
    /// Their set, with the round of the batch that has it.
    last_set: Option<(SetId, u64)>,
}

/// A path that waits for the rest of its record to be found whole.
struct RibEntry {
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

pub(super) struct RibRecords {
    view: ViewId,
    /// The peers of the last PEER_INDEX_TABLE, by position. `None` is one that found no room.
    peer_index: Vec<Option<IndexedPeer>>,
    /// Whether the entries have path ids.
    entry_path_ids: Verdict,
    /// Rises whenever one of those two changes.
    knowledge: u64,
    /// The entries of the record being read.
    entries: Vec<RibEntry>,
    decoder: AttrDecoder,
    /// See [`MrtReader::only_covering`](super::MrtReader::only_covering).
    pub only_covering: Option<Prefix>,
}

pub(super) fn entry_time(own: u32, header: Header) -> u32 {
    if own == 0 { header.time } else { own }
}

/// Announces one entry, or withdraws its path if its attributes are malformed.
#[inline(always)]
pub(super) fn add_entry(
    batch: &mut Batch,
    (view, key): (ViewId, PathKey),
    set: Result<(SetId, Label), DecodeError>,
    time: u32,
) -> Result<(), Fault> {
    match set {
        Ok(set) => batch.announce_labeled(view, key, set, time),
        Err(_) => batch.withdraw(view, key),
    }
    set.map(drop).map_err(Fault::of_attributes)
}

#[inline(never)]
fn own_set(
    batch: &mut Batch,
    route: &Route<'_>,
    set: SetId,
    notes: &mut Notes,
) -> Result<SetId, DecodeError> {
    check_attributes(batch.attrs(set), notes)?;
    RouteSets::default().of(batch, route, set)
}

impl RibRecords {
    pub fn new(view: ViewId) -> RibRecords {
        RibRecords {
            view,
            peer_index: Vec::new(),
            entry_path_ids: Verdict::default(),
            knowledge: 0,
            entries: Vec::new(),
            decoder: AttrDecoder::default(),
            only_covering: None,
        }
    }

    pub fn takes(header: Header) -> bool {
        header.kind == TABLE_DUMP_V2 && !header.is_peer_index()
    }

    /// Two readers of one file with the same number read a record alike.
    pub fn knowledge(&self) -> u64 {
        self.knowledge
    }

    pub fn learn_from(&mut self, other: &RibRecords) {
        self.peer_index.clone_from(&other.peer_index);
        self.entry_path_ids = other.entry_path_ids;
        self.knowledge = other.knowledge;
        self.only_covering = other.only_covering;
    }

    pub fn set_peer_index(&mut self, peers: &[Option<PeerId>]) {
        let indexed = |id| IndexedPeer {
            id,
            wide_asns: Verdict::default(),
            last_attributes: Vec::new(),
            last_set: None,
        };
        self.peer_index = peers.iter().map(|id| id.map(indexed)).collect();
        self.entry_path_ids = Verdict::default();
        self.knowledge += 1;
    }

    pub fn read(
        &mut self,
        batch: &mut Batch,
        report: &mut Report,
        header: Header,
        body: &[u8],
    ) -> Result<(), Fault> {
        let mut reader = Reader::new(body, "the record");
        let (subtype, has_path_ids) = match header.subtype {
            subtype @ 2..=6 => (subtype, false),
            subtype @ 8..=12 => (subtype - ADD_PATH, true),
            _ => return report.skip_type(),
        };
        let _sequence = reader.u32()?;
        let named = match subtype {
            RIB_GENERIC => AfiSafi(reader.u16()?, reader.u8()?),
            _ => AfiSafi(subtype / 2, subtype as u8 % 2 + 1),
        };
        let Some(family) = named.stored() else {
            report.notes.skip(Some(named));
            return Ok(());
        };
        let entry = if subtype == RIB_GENERIC && has_path_ids {
            // Some writers put the path ids into the entries, as in the other subtypes.
            let as_specified = self.read_entries(reader, family, PathIds::BeforePrefix);
            as_specified.or_else(|error| {
                self.read_entries(reader, family, PathIds::InEntries)
                    .map_err(|_| error)
            })
        } else {
            self.read_entries_as_proven(reader, family, has_path_ids, &mut report.notes)
        };
        match entry {
            Ok(Entry::Route(route)) => {
                self.add_entries(batch, &mut report.notes, (route, header), reader.rest)
            }
            Ok(Entry::OtherType) => {
                report.notes.skip(Some(named));
                Ok(())
            }
            Ok(Entry::Malformed) => Err(Fault::Withdrawn(DecodeError::Invalid("an EVPN route"))),
            Err(error) if family.is_unicast() => Err(Fault::Lost(error)),
            Err(error) => Err(Fault::LostIn(family, error)),
        }
    }

    /// The lengths in a record add up only one way, so the first that parses settles it for the dump.
    fn read_entries_as_proven<'a>(
        &mut self,
        reader: Reader<'a>,
        family: Family,
        declared: bool,
        notes: &mut Notes,
    ) -> Result<Entry<'a>, DecodeError> {
        let place = |has_path_ids| {
            if has_path_ids {
                PathIds::InEntries
            } else {
                PathIds::Absent
            }
        };
        let proven = self.entry_path_ids.proven(declared);
        let mut actual = proven.unwrap_or(declared);
        let prefix = match self.read_entries(reader, family, place(actual)) {
            Err(error) if proven.is_none() => {
                actual = !declared;
                self.read_entries(reader, family, place(actual))
                    .map_err(|_| error)?
            }
            other => other?,
        };
        if !self.entries.is_empty() && proven.is_none() {
            self.knowledge += 1;
            self.entry_path_ids.prove(declared, actual);
        }
        notes.guessed_path_ids += u64::from(actual != declared);
        Ok(prefix)
    }

    /// Fills `entries`, and returns their prefix.
    fn read_entries<'a>(
        &mut self,
        mut reader: Reader<'a>,
        family: Family,
        path_ids: PathIds,
    ) -> Result<Entry<'a>, DecodeError> {
        self.entries.clear();
        let length = reader.rest.len();
        let shared_id = if path_ids == PathIds::BeforePrefix {
            reader.u32()?
        } else {
            0
        };
        let prefix = match family.afi().filter(|_| family.is_unicast()) {
            Some(afi) => Entry::Route(Route::plain(read_prefix(&mut reader, afi)?.0.into())),
            None => {
                let form = Form {
                    family,
                    purpose: Purpose::Announce,
                    path_ids: false,
                    has_label_stacks: false,
                };
                read_entry(&mut reader, form)?
            }
        };
        for _ in 0..reader.u16()? {
            let (index, time) = (reader.u16()?, reader.u32()?);
            if usize::from(index) >= self.peer_index.len() {
                return Err(DecodeError::UnknownPeer(index));
            }
            let path_id = if path_ids == PathIds::InEntries {
                reader.u32()?
            } else {
                shared_id
            };
            let size = reader.counted()?.len();
            let end = length - reader.rest.len();
            self.entries.push(RibEntry {
                index: index.into(),
                path_id,
                time,
                attributes: end - size..end,
            });
        }
        reader.finish().map(|()| prefix)
    }

    fn add_entries(
        &mut self,
        batch: &mut Batch,
        notes: &mut Notes,
        (route, header): (Route<'_>, Header),
        record: &[u8],
    ) -> Result<(), Fault> {
        let (mut outcome, prefix, family) = (Ok(()), route.prefix, route.prefix.family());
        let is_wanted = self
            .only_covering
            .is_none_or(|target| prefix.contains(target.into()));
        for entry in self.entries.drain(..) {
            let Some(peer) = &mut self.peer_index[entry.index] else {
                continue;
            };
            // Until the width of a peer's AS numbers is proven, any of its entries may tell.
            if !is_wanted && peer.wide_asns.proven(true).is_some() {
                batch.leave_out(1);
                continue;
            }
            let (attributes, known) = (&record[entry.attributes], peer.wide_asns);
            let wide_asns = peer.wide_asns.has_wide_asns(attributes, true, notes);
            self.knowledge += u64::from(peer.wide_asns != known);
            let is_repeat = |&(_, round): &(SetId, u64)| {
                round == batch.round() && wide_asns && peer.last_attributes == attributes
            };
            let set = match peer.last_set.filter(is_repeat) {
                Some((set, _)) => Ok(set),
                None => {
                    let encoding = Encoding::recorded(wide_asns).of(family);
                    let dropped = notes.dropped_attributes;
                    let set = self.decoder.add_set(batch, attributes, encoding, notes);
                    // A repeat is not decoded, so it must not differ by family, nor have anything to count.
                    let can_repeat =
                        wide_asns && !encoding.is_vpn && dropped == notes.dropped_attributes;
                    attributes.clone_into(&mut peer.last_attributes);
                    peer.last_set = set.ok().filter(|_| can_repeat).zip(Some(batch.round()));
                    set
                }
            };
            let set = if family.is_unicast() {
                set
            } else {
                set.and_then(|set| own_set(batch, &route, set, notes))
            };
            let set = set.map(|set| (set, route.label));
            let key = PathKey {
                prefix,
                peer: peer.id,
                path_id: entry.path_id,
            };
            if let Err(fault) =
                add_entry(batch, (self.view, key), set, entry_time(entry.time, header))
            {
                outcome = outcome.and(Err(fault));
            }
        }
        outcome
    }
}
