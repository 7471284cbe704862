//! A row group that is read. Its keys are decoded first, and the rest only if a prefix is wanted.

use std::net::{IpAddr, Ipv4Addr};
use std::ops::Range;

use columnar::{Chunks, Malformed, Values};
use rib::{Destination, Distinguisher, Family, Label, Prefix, Time};

use super::attributes::{Parsed, SetColumns, address};
use super::schema::{Name, WITHDRAW};
use super::{Key, Row, Source};
use crate::past::journal::PeerName;

fn read(chunks: &Chunks, name: Name) -> Result<Values, Malformed> {
    chunks.read(name as usize, name.kind())
}

pub struct Group {
    chunks: Chunks,
    /// Each key, with its first row.
    keys: Vec<(Key, usize)>,
    row_count: usize,
    rows: Option<Box<Rows>>,
}

fn destination(family: Family, prefix: &[u8], raw_key: Option<&[u8]>) -> Option<Destination> {
    if family.has_distinguishers() {
        return Destination::read(family, &mut raw_key?);
    }
    let prefix = Prefix::from_ascii(prefix)
        .ok()
        .filter(|prefix| family.holds(prefix.afi()))?;
    Some(Destination::new(family, Distinguisher::NONE, prefix))
}

impl Group {
    pub fn decode(bytes: Vec<u8>, row_count: usize) -> Result<Group, Malformed> {
        let chunks = Chunks::find(bytes, row_count)?;
        let families = Parsed::read(&chunks, Name::Family, |text| {
            Family::named(str::from_utf8(text).ok()?)
        })?;
        let [views, prefixes, raw_keys] =
            [Name::ViewNumber, Name::Prefix, Name::RawKey].map(|name| read(&chunks, name));
        let (views, prefixes, raw_keys) = (views?, prefixes?, raw_keys?);
        let (mut keys, mut last_cells) = (Vec::<(Key, usize)>::new(), None);
        for row in 0..row_count {
            let cells = Some([
                views.cell(row),
                families.values.cell(row),
                prefixes.cell(row),
                raw_keys.cell(row),
            ]);
            if std::mem::replace(&mut last_cells, cells) == cells {
                continue;
            }
            let read_key = || {
                let prefix = destination(
                    families.get(row)?,
                    prefixes.bytes(row)?,
                    raw_keys.bytes(row),
                )?;
                Some((views.number(row)? as u32, prefix))
            };
            let key = read_key().ok_or(Malformed("a prefix"))?;
            match keys.last() {
                Some((last, _)) if *last == key => {}
                Some((last, _)) if *last > key => return Err(Malformed("the order of the rows")),
                _ => keys.push((key, row)),
            }
        }
        Ok(Group {
            chunks,
            keys,
            row_count,
            rows: None,
        })
    }

    pub fn keys(&self) -> &[(Key, usize)] {
        &self.keys
    }

    /// The rows of the key at a place.
    pub fn range(&self, place: usize) -> Range<usize> {
        let start = |place: usize| self.keys.get(place).map_or(self.row_count, |&(_, row)| row);
        start(place)..start(place + 1)
    }

    pub fn rows(&mut self) -> Result<&Rows, Malformed> {
        match &mut self.rows {
            Some(rows) => Ok(rows),
            missing => Ok(missing.insert(Box::new(Rows::decode(&self.chunks)?))),
        }
    }
}

/// All that is read of the rows of a group besides their keys.
pub struct Rows {
    time: Values,
    seq: Values,
    is_withdrawal: Parsed<bool>,
    view: Values,
    peer: Parsed<IpAddr>,
    peer_number: Values,
    peer_as: Values,
    path_id: Values,
    last_update: Values,
    stale: Values,
    label: Values,
    pub sets: SetColumns,
}

impl Rows {
    fn decode(chunks: &Chunks) -> Result<Rows, Malformed> {
        Ok(Rows {
            time: read(chunks, Name::Time)?,
            seq: read(chunks, Name::Seq)?,
            is_withdrawal: Parsed::read(chunks, Name::Op, |text| Some(text == WITHDRAW))?,
            view: read(chunks, Name::View)?,
            peer: Parsed::read(chunks, Name::Peer, address)?,
            peer_number: read(chunks, Name::PeerNumber)?,
            peer_as: read(chunks, Name::PeerAs)?,
            path_id: read(chunks, Name::PathId)?,
            last_update: read(chunks, Name::LastUpdate)?,
            stale: read(chunks, Name::Stale)?,
            label: read(chunks, Name::RawLabel)?,
            sets: SetColumns::read(chunks)?,
        })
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

    #[inline(always)]
    pub fn peer_as(&self, row: usize) -> u32 {
        self.peer_as.number(row).unwrap_or(0) as u32
    }

    /// Whether a row has this source, but for the number of its view.
    pub fn has_source(&self, row: usize, source: &Source) -> bool {
        (self.owner(row).0, self.peer_as(row)) == (source.peer, source.asn)
            && self
                .sets
                .local_as(row)
                .is_none_or(|local_as| local_as == source.local_as)
            && self.view.bytes(row) == Some(source.view_name.as_bytes())
    }

    pub fn source(&self, row: usize, view: u32) -> Source {
        let view_name = String::from_utf8_lossy(self.view.bytes(row).unwrap_or_default()).into();
        Source {
            view,
            view_name,
            peer: self.owner(row).0,
            asn: self.peer_as(row),
            local_as: self.sets.local_as(row).unwrap_or(0),
        }
    }

    /// Its source is left 0.
    #[inline(always)]
    pub fn get(&self, row: usize, prefix: Destination) -> Row {
        let time = self.time(row);
        let label =
            |field: u64| Label::from_bytes([field >> 16, field >> 8, field].map(|byte| byte as u8));
        Row {
            prefix,
            source: 0,
            path_id: self.path_id.number(row).unwrap_or(0) as u32,
            time,
            seq: self.seq.number(row).unwrap_or(0) as u32,
            is_withdrawal: self.is_withdrawal.get(row) == Some(true),
            is_stale: self.stale.is_set(row),
            label: self.label.number(row).map_or(Label::NONE, label),
            updated: self
                .last_update
                .number(row)
                .map_or(time.seconds(), |updated| updated as u32),
        }
    }

    /// Replaces `order` with the rows of one prefix, by time.
    pub fn in_order(&self, rows: Range<usize>, order: &mut Vec<(Time, usize)>) {
        order.clear();
        order.extend(rows.map(|row| (self.time(row), row)));
        order.sort_unstable();
    }
}
