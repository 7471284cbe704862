//! Reads a file record by record at their own times, so that several can be merged by time.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver};

use rib::{
    Batch, Dumped, Event, Family, Glance, LONGEST_DUMP, Next, Outlet, Playback, Reason, Sink, Time,
    ViewId,
};

use super::framing::{Chunk, HEADER, Header, TABLE_DUMP, TABLE_DUMP_V2};
use super::loader::Loader;
use super::stamps::{believed, stamp_of};
use super::{Damage, MrtReader, Report, pipeline};

/// About a block of bzip2. More would only push chunks out of the cache.
const CHUNKS_AHEAD: usize = 8;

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
        let chunk = self.first_records()?;
        let mut records = chunk.records();
        let (_, header, body) = records.next().ok_or(Damage {
            offset: 0,
            cause: "cut short".into(),
        })?;
        let mut checksum = crc32fast::Hasher::new();
        checksum.update(body);
        // The dumps of two families or peers may have the same index.
        if header.is_peer_index() {
            checksum.update(chunk.records().nth(1).map_or(&[], |(_, _, body)| body));
        }
        Ok(Glance {
            time: believed(header, body, None, records.map(|(_, header, _)| header)),
            fingerprint: u64::from(header.time) << 32 | u64::from(checksum.finalize()),
            is_dump: header.is_of_dump(),
        })
    }
}

/// The records of a file that are not taken yet.
struct Unread {
    receiver: Receiver<Result<Chunk, Damage>>,
    /// The first has the next record.
    chunks: VecDeque<Chunk>,
    /// That of the next record.
    offset: u64,
    damage: Option<Damage>,
}

impl Unread {
    /// Waits for one more chunk. Returns `false` at the end.
    fn fetch(&mut self) -> bool {
        match self.receiver.recv() {
            Ok(Ok(chunk)) => self.chunks.push_back(chunk),
            Ok(Err(damage)) => self.damage = Some(damage),
            Err(_) => return false,
        }
        true
    }

    /// Makes sure of the chunk with the next record, and of the one after it.
    fn fill(&mut self) {
        self.chunks.retain(|chunk| chunk.end() > self.offset);
        while self.chunks.len() < 2 && self.fetch() {}
    }

    /// Those that are at hand from an offset on.
    fn records_from(&self, offset: u64) -> impl Iterator<Item = (u64, Header, &[u8])> {
        self.chunks
            .iter()
            .flat_map(move |chunk| chunk.records_from(offset))
    }

    /// The time of the record at an offset, given that of the one before it.
    fn time_of(&self, (offset, header, body): (u64, Header, &[u8]), last: Option<Time>) -> Time {
        believed(
            header,
            body,
            last,
            self.records_from(offset)
                .skip(1)
                .map(|(_, header, _)| header),
        )
    }

    /// Takes the next records of a dump that began at `start`. `None` at its end.
    fn take_of_dump(&mut self, start: Time, dumped: &mut Dumped) -> Option<Chunk> {
        self.fill();
        let chunk = self.chunks.front_mut()?;
        let mut end = chunk.end();
        for (offset, header, _) in chunk.records_from(self.offset) {
            if !header.is_of_dump() || dumped.records > 0 && header.is_peer_index() {
                end = offset;
                break;
            }
            dumped.records += 1;
            let time = Time::of_seconds(header.time);
            if time <= start + LONGEST_DUMP {
                dumped.last = dumped.last.max(time);
            }
        }
        let first = std::mem::replace(&mut self.offset, end);
        let mut taken = chunk.split_to(end);
        if taken
            .records()
            .next()
            .is_some_and(|(offset, ..)| offset < first)
        {
            taken.split_to(first);
        }
        (end > first).then_some(taken)
    }
}

/// A file that is being read. Another thread decompresses it meanwhile.
pub struct Replay {
    unread: Unread,
    /// That of the last record. No later one is earlier.
    time: Option<Time>,
    loader: Loader,
}

impl Replay {
    /// One at the first record.
    pub fn new(mut reader: MrtReader<'static>) -> std::io::Result<Replay> {
        let (sender, receiver) = mpsc::sync_channel(CHUNKS_AHEAD);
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
        let unread = Unread {
            receiver,
            chunks: VecDeque::new(),
            offset: 0,
            damage: None,
        };
        Ok(Replay {
            unread,
            time: None,
            loader: Loader::new(ViewId::DEFAULT),
        })
    }

    /// What became of its records.
    pub fn finish(self) -> (Report, Option<Damage>) {
        (self.loader.report, self.unread.damage)
    }
}

impl Playback for Replay {
    fn peek(&mut self) -> Option<(Time, Next)> {
        self.unread.fill();
        let mut records = self.unread.records_from(self.unread.offset);
        let first @ (_, header, _) = records.next()?;
        let family =
            family_of(header).or(records.next().and_then(|(_, header, _)| family_of(header)));
        let next = if header.is_of_dump() {
            Next::Dump(family)
        } else {
            Next::Update
        };
        Some((self.unread.time_of(first, self.time), next))
    }

    fn updates(&mut self, until: Time, mut out: Option<&mut Outlet<'_>>) -> (u64, Time) {
        let mut count = 0;
        let mut next = self.unread.offset;
        self.loader.established.clear();
        for record @ (offset, header, body) in self
            .unread
            .chunks
            .iter()
            .take(1)
            .flat_map(|chunk| chunk.records_from(self.unread.offset))
        {
            let time = self.unread.time_of(record, self.time);
            if time >= until || header.is_of_dump() {
                break;
            }
            if let Some(out) = &mut out {
                if Some(time) != self.time || count == 0 {
                    out.batch().push(Event::Clock(time));
                }
                self.loader.read_record(offset, header, body, out);
            }
            next = offset + (HEADER + body.len()) as u64;
            self.time = Some(time);
            count += 1;
        }
        self.unread.offset = next;
        (count, self.time.unwrap_or_default())
    }

    fn preview(&mut self, through: Time, sink: &dyn Sink) -> Time {
        let mut loader = Loader::new(ViewId::DEFAULT);
        let mut batch = Batch::default();
        let mut out = Outlet::new(sink, &mut batch, through.seconds());
        let mut last = self.time;
        for place in 0.. {
            while self.unread.chunks.len() < place + 2 && self.unread.fetch() {}
            let Some(chunk) = self.unread.chunks.get(place) else {
                break;
            };
            for record @ (offset, header, body) in chunk.records_from(self.unread.offset) {
                if header.is_of_dump() {
                    return last.unwrap_or_default();
                }
                let time = *last.insert(self.unread.time_of(record, last));
                if time > through {
                    return time;
                }
                loader.read_record(offset, header, body, &mut out);
            }
            out.send();
        }
        last.unwrap_or_default()
    }

    fn dump(&mut self, sink: Option<&dyn Sink>) -> Dumped {
        let first = self.unread.records_from(self.unread.offset).next();
        let start = first
            .map(|(_, header, body)| stamp_of(header, body))
            .max(self.time)
            .unwrap_or_default();
        let mut dumped = Dumped {
            records: 0,
            last: start,
        };
        let mut next_chunk = || self.unread.take_of_dump(start, &mut dumped);
        self.time = Some(start);
        self.loader.readings.clear();
        match sink {
            Some(sink) => {
                pipeline::run(&mut next_chunk, &mut self.loader, sink, &|| start.seconds())
            }
            None => while next_chunk().is_some() {},
        }
        dumped
    }

    fn forget_peers(&mut self) {
        self.loader.readings.clear();
    }

    fn loss(&self) -> Option<Reason> {
        self.unread.damage.as_ref().map(Damage::reason)
    }
}
