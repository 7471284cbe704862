//! A row group that is read. Each part of it is decoded when it is first asked for.

use std::cell::OnceCell;
use std::net::{IpAddr, Ipv4Addr};
use std::ops::Range;
use std::sync::Arc;

use columnar::{Chunks, Malformed, Values};
use rib::{Destination, Label, Time};

use super::attributes::{Parsed, SetColumns, address};
use super::keys::Keys;
use super::schema::{Name, WITHDRAW};
use super::stored::StoredFile;
use super::{Row, Source};
use crate::past::ArchiveError;
use crate::past::journal::PeerName;

pub fn column(chunks: &Chunks, name: Name) -> Result<Values, Malformed> {
    chunks.read(name as usize, name.kind())
}

pub struct Group {
    file: Arc<StoredFile>,
    /// Its place in the file.
    pub number: usize,
    pub row_count: usize,
    pub chunks: Chunks,
    keys: OnceCell<Keys>,
    owners: OnceCell<Owners>,
    details: OnceCell<Box<Details>>,
}

impl Group {
    pub fn read(file: &Arc<StoredFile>, number: usize) -> Result<Group, ArchiveError> {
        let entry = &file.index()?.groups[number];
        let row_count = entry.rows as usize;
        let chunks = Chunks::find(file.read_part(entry.part)?, row_count)
            .map_err(|cause| file.damaged(cause))?;
        Ok(Group {
            file: file.clone(),
            number,
            row_count,
            chunks,
            keys: OnceCell::new(),
            owners: OnceCell::new(),
            details: OnceCell::new(),
        })
    }

    /// Notes that its file is damaged.
    #[cold]
    pub fn damaged(&self, cause: Malformed) -> ArchiveError {
        self.file.damaged(cause)
    }

    #[inline]
    /// What a cell has, or else what `decode` gives for it.
    pub fn decoded<'a, T>(
        &self,
        cell: &'a OnceCell<T>,
        decode: impl FnOnce() -> Result<T, Malformed>,
    ) -> Result<&'a T, ArchiveError> {
        match cell.get() {
            Some(known) => Ok(known),
            None => decode()
                .map(|new| cell.get_or_init(|| new))
                .map_err(|cause| self.damaged(cause)),
        }
    }

    #[inline]
    pub fn keys(&self) -> Result<&Keys, ArchiveError> {
        self.decoded(&self.keys, || Keys::decode(&self.chunks, self.row_count))
    }

    #[inline]
    pub fn owners(&self) -> Result<&Owners, ArchiveError> {
        self.decoded(&self.owners, || Owners::decode(&self.chunks))
    }

    #[inline]
    pub fn rows(&self) -> Result<Rows<'_>, ArchiveError> {
        let details = self.decoded(&self.details, || {
            Details::decode(&self.chunks).map(Box::new)
        })?;
        Ok(Rows {
            owners: self.owners()?,
            details,
            sets: &details.sets,
        })
    }
}

/// Whose each row is, and whether it is the last word on its path.
pub struct Owners {
    time: Values,
    is_withdrawal: Parsed<bool>,
    peer: Parsed<IpAddr>,
    peer_number: Values,
    peer_as: Values,
    path_id: Values,
}

/// The rest of each row.
struct Details {
    seq: Values,
    view: Values,
    last_update: Values,
    stale: Values,
    label: Values,
    sets: SetColumns,
}

/// All that is read of the rows of a group besides their keys.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub owners: &'a Owners,
    details: &'a Details,
    pub sets: &'a SetColumns,
}

impl Details {
    fn decode(chunks: &Chunks) -> Result<Details, Malformed> {
        Ok(Details {
            seq: column(chunks, Name::Seq)?,
            view: column(chunks, Name::View)?,

            last_update: column(chunks, Name::LastUpdate)?,
            stale: column(chunks, Name::Stale)?,
            label: column(chunks, Name::RawLabel)?,
            sets: SetColumns::read(chunks)?,
        })
    }
}

impl Owners {
    fn decode(chunks: &Chunks) -> Result<Owners, Malformed> {
        Ok(Owners {
            time: column(chunks, Name::Time)?,
            is_withdrawal: Parsed::read(chunks, Name::Op, |text| Some(text == WITHDRAW))?,
            peer: Parsed::read(chunks, Name::Peer, address)?,
            peer_number: column(chunks, Name::PeerNumber)?,
            peer_as: column(chunks, Name::PeerAs)?,
            path_id: column(chunks, Name::PathId)?,
        })
    }

    /// What `of` makes of the peer of each row. It is asked once for each peer, unless some share an address.
    pub fn map_peers<T: Copy>(&self, rows: usize, of: impl Fn(PeerName) -> T) -> Vec<T> {
        if self.peer_number.only_cell().is_none() {
            return (0..rows).map(|row| of(self.owner(row).0)).collect();
        }
        let number = self.owner(0).0.1;
        let addresses = self
            .peer
            .entries
            .iter()
            .copied()
            .chain([Ipv4Addr::UNSPECIFIED.into()]);
        self.peer.values.map_cells(
            rows,
            &Vec::from_iter(addresses.map(|address| of(PeerName(address, number)))),
        )
    }

    #[inline(always)]
    pub fn peer_as(&self, row: usize) -> u32 {
        self.peer_as.number(row).unwrap_or(0) as u32
    }

    #[inline(always)]
    pub fn is_withdrawal(&self, row: usize) -> bool {
        self.is_withdrawal.get(row) == Some(true)
    }

    #[inline(always)]
    pub fn time(&self, row: usize) -> Time {
        Time(self.time.number(row).unwrap_or(0))
    }

    /// What tells a path from the others of its prefix.
    #[inline(always)]
    pub fn owner(&self, row: usize) -> (PeerName, u32) {
        let address = self.peer.get(row).unwrap_or(Ipv4Addr::UNSPECIFIED.into());
        (
            PeerName(address, self.peer_number.number(row).unwrap_or(0) as u16),
            self.path_id.number(row).unwrap_or(0) as u32,
        )
    }

    /// Replaces `order` with the rows of one prefix, by time.
    pub fn in_order(&self, rows: Range<usize>, order: &mut Vec<(Time, usize)>) {
        order.clear();
        order.extend(rows.map(|row| (self.time(row), row)));
        order.sort_unstable();
    }
}

impl Rows<'_> {
    /// Whether a row has this source, but for the number of its view.
    pub fn has_source(&self, row: usize, source: &Source) -> bool {
        (self.owners.owner(row).0, self.owners.peer_as(row)) == (source.peer, source.asn)
            && self
                .sets
                .local_as(row)
                .is_none_or(|local_as| local_as == source.local_as)
            && self.details.view.bytes(row) == Some(source.view_name.as_bytes())
    }

    pub fn source(&self, row: usize, view: u32) -> Source {
        let view_name =
            String::from_utf8_lossy(self.details.view.bytes(row).unwrap_or_default()).into();
        Source {
            view,
            view_name,
            peer: self.owners.owner(row).0,
            asn: self.owners.peer_as(row),
            local_as: self.sets.local_as(row).unwrap_or(0),
        }
    }

    /// Its source is left 0.
    #[inline(always)]
    pub fn get(&self, row: usize, prefix: Destination) -> Row {
        let time = self.owners.time(row);
        let label =
            |field: u64| Label::from_bytes([field >> 16, field >> 8, field].map(|byte| byte as u8));
        Row {
            prefix,
            source: 0,
            path_id: self.owners.path_id.number(row).unwrap_or(0) as u32,
            time,
            seq: self.details.seq.number(row).unwrap_or(0) as u32,
            is_withdrawal: self.owners.is_withdrawal(row),
            is_stale: self.details.stale.is_set(row),
            label: self.details.label.number(row).map_or(Label::NONE, label),
            updated: self
                .details
                .last_update
                .number(row)
                .map_or(time.seconds(), |updated| updated as u32),
        }
    }
}
