//! Reads a file record by record at their own times, so that several can be merged by time.

use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use rib::{Event, Family, Glance, Next, Outlet, Playback, Reason, Time, ViewId};

use super::framing::{BGP4MP_ET, Chunk, HEADER, Header, TABLE_DUMP, TABLE_DUMP_V2};
use super::loader::Loader;
use super::{Damage, MrtReader, Report};

/// A record that is so much later than the next one has a wrong time, which must not drag all after it along.
const SPIKE: Duration = Duration::from_secs(3600);
const CHUNKS_AHEAD: usize = 32;

fn time_of(header: Header, body: &[u8]) -> Time {
    let fraction = body
        .first_chunk()
        .filter(|_| header.kind == BGP4MP_ET)
        .map_or(0, |&bytes| u32::from_be_bytes(bytes));
    Time::of_seconds(header.time) + Duration::from_micros(fraction.min(999_999).into())
}

fn family_of(header: Header) -> Option<Family> {
    match (header.kind, header.subtype) {
        (TABLE_DUMP, 1) | (TABLE_DUMP_V2, 2 | 8) => Some(Family::Ipv4),
        (TABLE_DUMP, 2) | (TABLE_DUMP_V2, 4 | 10) => Some(Family::Ipv6),
        _ => None,
    }
}

impl MrtReader<'_> {
    /// It fails if there is no whole record.
    pub fn glance(&mut self) -> Result<Glance, Damage> {
        let (header, body) = self.first_record()?;
        Ok(Glance {
            time: time_of(header, body),
            fingerprint: u64::from(header.time) << 32 | u64::from(crc32fast::hash(body)),
        })
    }
}

/// A file that is being read. Another thread decompresses it meanwhile.
pub struct Replay {
    chunks: Receiver<Result<Chunk, Damage>>,
    chunk: Option<Chunk>,
    /// That of the next record.
    offset: u64,
    /// That of the last record. No later one is earlier.
    time: Time,
    loader: Loader,
    damage: Option<Damage>,
}

impl Replay {
    /// One at the first record.
    pub fn new(mut reader: MrtReader<'static>) -> std::io::Result<Replay> {
        let (sender, chunks) = mpsc::sync_channel(CHUNKS_AHEAD);
        std::thread::Builder::new()
            .name("load".into())
            .spawn(move || {
                while reader
                    .next_chunk()
                    .is_some_and(|chunk| sender.send(Ok(chunk)).is_ok())
                {}
                reader
                    .into_damage()
                    .map(|damage| sender.send(Err(damage)).is_ok())
            })?;
        Ok(Replay {
            chunks,
            chunk: None,
            offset: 0,
            time: Time(0),
            loader: Loader::new(ViewId::DEFAULT),
            damage: None,
        })
    }

    fn believed(&self, own: Time, next: Option<Header>) -> Time {
        let next = next
            .map(|header| Time::of_seconds(header.time))
            .filter(|&next| next + SPIKE >= self.time);
        own.min(
            next.filter(|&next| own.since(next) > SPIKE && self.time > Time(0))
                .unwrap_or(own),
        )
        .max(self.time)
    }

    /// What became of its records.
    pub fn finish(self) -> (Report, Option<Damage>) {
        (self.loader.report, self.damage)
    }
}

impl Playback for Replay {
    fn peek(&mut self) -> Option<(Time, Next)> {
        while self
            .chunk
            .as_ref()
            .is_none_or(|chunk| chunk.records_from(self.offset).next().is_none())
        {
            self.chunk = self
                .chunks
                .recv()
                .ok()?
                .map_err(|damage| self.damage = Some(damage))
                .ok();
        }
        let mut records = self.chunk.as_ref()?.records_from(self.offset);
        let ((_, header, body), second) = (records.next()?, records.next());
        let family = family_of(header).or(second.and_then(|(_, header, _)| family_of(header)));
        let time = self.believed(time_of(header, body), second.map(|(_, header, _)| header));
        Some((
            time,
            if header.is_of_dump() {
                Next::Dump(family)
            } else {
                Next::Update
            },
        ))
    }

    fn updates(&mut self, until: Time, mut out: Option<&mut Outlet<'_>>) -> (u64, Time) {
        let (Some(chunk), mut count) = (self.chunk.take(), 0) else {
            return (0, self.time);
        };
        let mut records = chunk.records_from(self.offset).peekable();
        self.loader.established.clear();
        while let Some((offset, header, body)) = records.next() {
            let time = self.believed(
                time_of(header, body),
                records.peek().map(|&(_, next, _)| next),
            );
            if time >= until || header.is_of_dump() {
                break;
            }
            if let Some(out) = &mut out {
                if time != self.time || count == 0 {
                    out.batch().push(Event::Clock(time));
                }
                self.loader.read_record(offset, header, body, out);
            }
            self.offset = offset + (HEADER + body.len()) as u64;
            self.time = time;
            count += 1;
        }
        drop(records);
        self.chunk = Some(chunk);
        (count, self.time)
    }

    fn dump(&mut self, mut out: Option<&mut Outlet<'_>>) -> u64 {
        let mut count = 0;
        self.loader.readings.clear();
        while let (Some((time, Next::Dump(_))), Some(chunk)) = (self.peek(), &self.chunk) {
            self.time = if count == 0 { time } else { self.time };
            self.loader.established.clear();
            for (offset, header, body) in chunk.records_from(self.offset) {
                let begins_another = count > 0 && header.is_peer_index();
                if begins_another || !header.is_of_dump() {
                    return count;
                }
                out.iter_mut()
                    .for_each(|out| self.loader.read_record(offset, header, body, out));
                self.offset = offset + (HEADER + body.len()) as u64;
                count += 1;
            }
            out.iter_mut().for_each(|out| out.send());
        }
        count
    }

    fn forget_peers(&mut self) {
        self.loader.readings.clear();
    }

    fn loss(&self) -> Option<Reason> {
        self.damage.as_ref().map(Damage::reason)
    }
}
