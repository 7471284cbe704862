//! The records of a log. Sources and sets are numbered as they come, anew in each block.

use std::net::IpAddr;

use bytes::Buf;
use rib::{Destination, Family, Label, Path, Replaced, Time};

use crate::fields::{self, BadRecord};
use crate::past::file::Source;
use crate::past::journal::{Event, PeerName};

/// The first byte of each record.
mod tag {
    pub const TIME: u8 = 1;
    pub const SOURCE: u8 = 2;
    pub const SET: u8 = 3;
    pub const ANNOUNCED: u8 = 4;
    pub const WITHDRAWN: u8 = 5;
    pub const MARKED: u8 = 6;
    pub const PREFIXES: u8 = 7;
    pub const EVENT: u8 = 8;
    /// A source, and then the local AS of its view.
    pub const SOURCE_IN_AS: u8 = 9;
    /// Only in a digest.
    pub const COUNTED: u8 = 10;
}

/// A block that is being written.
#[derive(Default)]
pub struct BlockWriter {
    bytes: Vec<u8>,
    /// That of the records so far.
    time: Option<Time>,
    sources: u32,
    sets: u32,
    /// How many changes it has.
    pub changes: usize,
    /// How many of those only make a stale path fresh.
    pub refreshes: usize,
}

impl BlockWriter {
    pub fn with_capacity(bytes: usize) -> BlockWriter {
        BlockWriter {
            bytes: Vec::with_capacity(bytes),
            ..BlockWriter::default()
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    #[inline(always)]
    fn put_counted(&mut self, bytes: &[u8]) {
        let bytes = &bytes[..bytes.len().min(u16::MAX.into())];
        self.put(&(bytes.len() as u16).to_be_bytes());
        self.put(bytes);
    }

    /// Dates the records that follow.
    #[inline(always)]
    pub fn set_time(&mut self, time: Time) {
        if self.time.replace(time) != Some(time) {
            self.put(&[tag::TIME]);
            self.put(&time.0.to_be_bytes());
        }
    }

    /// Returns its number.
    pub fn add_source(&mut self, source: &Source) -> u32 {
        self.put(&[tag::SOURCE_IN_AS]);
        self.put(
            [source.view, source.asn]
                .map(u32::to_be_bytes)
                .as_flattened(),
        );
        self.put(&source.peer.1.to_be_bytes());
        match source.peer.0 {
            IpAddr::V4(address) => self.put_counted(&address.octets()),
            IpAddr::V6(address) => self.put_counted(&address.octets()),
        }
        self.put_counted(source.view_name.as_bytes());
        self.put(&source.local_as.to_be_bytes());
        self.sources += 1;
        self.sources - 1
    }

    /// Returns its number.
    pub fn add_set(&mut self, attrs: rib::Attrs<'_>) -> u32 {
        self.put(&[tag::SET]);
        self.put(&(attrs.wire_length() as u16).to_be_bytes());
        attrs.push_wire(&mut self.bytes);
        self.sets += 1;
        self.sets - 1
    }

    #[inline(always)]
    fn put_change(&mut self, kind: u8, before: Replaced, source: u32, path: &Path) {
        self.put(&[kind, before as u8, path.prefix.family() as u8]);
        self.put([source, path.path_id].map(u32::to_be_bytes).as_flattened());
        path.prefix.write(&mut self.bytes);
        self.changes += 1;
    }

    pub fn announced(&mut self, source: u32, path: &Path, set: u32, before: Replaced) {
        self.put_change(tag::ANNOUNCED, before, source, path);
        self.put([set, path.updated].map(u32::to_be_bytes).as_flattened());
        if !path.prefix.family().is_unicast() {
            self.put(&[(path.label != Label::NONE).into()]);
            self.put(&path.label.to_bytes());
        }
    }

    pub fn withdrawn(&mut self, source: u32, path: &Path) {
        self.put_change(
            tag::WITHDRAWN,
            if path.is_stale {
                Replaced::Stale
            } else {
                Replaced::Fresh
            },
            source,
            path,
        );
    }

    /// A stale path was announced again as it was. It is written as a withdrawal is, which spares its set.
    pub fn refreshed(&mut self, source: u32, path: &Path) {
        self.put_change(tag::WITHDRAWN, Replaced::StaleTwin, source, path);
        self.refreshes += 1;
    }

    pub fn marked(&mut self, source: u32, family: Family, is_stale: bool, paths: u64) {
        self.put(&[tag::MARKED, is_stale.into(), family as u8]);
        self.put([source, paths as u32].map(u32::to_be_bytes).as_flattened());
    }

    pub fn prefixes(&mut self, view: u32, family: Family, more: i64) {
        self.put(&[tag::PREFIXES, family as u8]);
        self.put([view, more as u32].map(u32::to_be_bytes).as_flattened());
    }

    /// By how much the fresh and the stale paths of a source have grown.
    pub fn counted(&mut self, source: u32, family: Family, [fresh, stale]: [i32; 2]) {
        self.put(&[tag::COUNTED, family as u8]);
        self.put(
            [source, fresh.cast_unsigned(), stale.cast_unsigned()]
                .map(u32::to_be_bytes)
                .as_flattened(),
        );
    }

    /// Adds a record as another block has it.
    pub fn copy(&mut self, record: &[u8]) {
        self.put(record);
    }

    pub fn event(&mut self, event: &Event) {
        // Nothing in an event can fail to be JSON.
        let json = serde_json::to_vec(event).unwrap_or_default();
        self.put(&[tag::EVENT]);
        self.put(&(json.len() as u32).to_be_bytes());
        self.put(&json);
    }
}

/// An announcement, besides its key.
pub struct Announcement {
    pub set: u32,
    pub updated: u32,
    pub label: Label,
}

/// A record that was read.
pub enum Record<'a> {
    Time(Time),
    Source(Source),
    Set(&'a [u8]),
    /// Without an announcement, it is a withdrawal or the refresh of a stale twin.
    Change {
        source: u32,
        prefix: Destination,
        path_id: u32,
        before: Replaced,
        announcement: Option<Announcement>,
    },
    Marked {
        source: u32,
        family: Family,
        is_stale: bool,
        paths: u32,
    },
    Prefixes {
        view: u32,
        family: Family,
        more: i32,
    },
    Counted {
        source: u32,
        family: Family,
        more: [i32; 2],
    },
    Event(Event),
}

/// By how much a change makes the fresh and the stale paths of its source grow.
#[inline(always)]
pub fn growth(before: Replaced, is_withdrawal: bool) -> [i32; 2] {
    if before == Replaced::StaleTwin {
        return [1, -1];
    }
    let fresh = i32::from(!is_withdrawal) - i32::from(before == Replaced::Fresh);
    [fresh, -i32::from(before == Replaced::Stale)]
}

#[inline(always)]
fn read_family(reader: &mut &[u8]) -> Result<Family, BadRecord> {
    Family::ALL
        .get(usize::from(reader.try_get_u8()?))
        .copied()
        .ok_or(BadRecord::Invalid("a family"))
}

fn read_source(reader: &mut &[u8]) -> Result<Source, BadRecord> {
    let view = reader.try_get_u32()?;
    let asn = reader.try_get_u32()?;
    let twin_number = reader.try_get_u16()?;
    let address = fields::address(reader)?;
    Ok(Source {
        view,
        view_name: String::from_utf8_lossy(fields::counted(reader)?).into(),
        peer: PeerName(address, twin_number),
        asn,
        local_as: 0,
    })
}

#[inline(always)]
fn read_announcement(reader: &mut &[u8], family: Family) -> Result<Announcement, BadRecord> {
    Ok(Announcement {
        set: reader.try_get_u32()?,
        updated: reader.try_get_u32()?,
        label: if family.is_unicast() {
            Label::NONE
        } else {
            fields::label(reader)?
        },
    })
}

impl<'a> Record<'a> {
    #[inline(always)]
    pub fn read(reader: &mut &'a [u8]) -> Result<Record<'a>, BadRecord> {
        Ok(match reader.try_get_u8()? {
            tag::TIME => Record::Time(Time(reader.try_get_u64()?)),
            tag::SOURCE => Record::Source(read_source(reader)?),
            tag::SOURCE_IN_AS => {
                let source = read_source(reader)?;
                Record::Source(Source {
                    local_as: reader.try_get_u32()?,
                    ..source
                })
            }
            tag::SET => Record::Set(fields::counted(reader)?),
            kind @ (tag::ANNOUNCED | tag::WITHDRAWN) => {
                let before = [
                    Replaced::Nothing,
                    Replaced::Fresh,
                    Replaced::Stale,
                    Replaced::StaleTwin,
                ][usize::from(reader.try_get_u8()?.min(3))];
                let family = read_family(reader)?;
                let source = reader.try_get_u32()?;
                let path_id = reader.try_get_u32()?;
                let prefix =
                    Destination::read(family, reader).ok_or(BadRecord::Invalid("a prefix"))?;
                let announcement = (kind == tag::ANNOUNCED)
                    .then(|| read_announcement(reader, family))
                    .transpose()?;
                Record::Change {
                    source,
                    prefix,
                    path_id,
                    before,
                    announcement,
                }
            }
            tag::MARKED => Record::Marked {
                is_stale: reader.try_get_u8()? != 0,
                family: read_family(reader)?,
                source: reader.try_get_u32()?,
                paths: reader.try_get_u32()?,
            },
            tag::PREFIXES => Record::Prefixes {
                family: read_family(reader)?,
                view: reader.try_get_u32()?,
                more: reader.try_get_u32()?.cast_signed(),
            },
            tag::COUNTED => Record::Counted {
                family: read_family(reader)?,
                source: reader.try_get_u32()?,
                more: [reader.try_get_i32()?, reader.try_get_i32()?],
            },
            tag::EVENT => {
                let length = reader.try_get_u32()? as usize;
                Record::Event(
                    serde_json::from_slice(fields::take(reader, length)?)
                        .map_err(|_| BadRecord::Invalid("an event"))?,
                )
            }
            _ => return Err(BadRecord::Invalid("the type of a record")),
        })
    }
}
