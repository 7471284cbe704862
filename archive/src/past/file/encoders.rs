//! Encodes the row groups of one file on several threads, while the caller gathers the next rows.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::{Arc, mpsc};
use std::{mem, thread};

use rib::Attrs;

use super::group_writer::{BYTES, EncodedGroup, GroupWriter, ROWS};
use super::writer::FileWriter;
use super::{Row, Source};

/// Rows for about one group, each with the end of its set.
#[derive(Default)]
struct Load {
    rows: Vec<(Row, usize)>,
    wires: Vec<u8>,
}

type Encoded = io::Result<Vec<EncodedGroup>>;

fn encode(load: &Load, writer: &mut GroupWriter, sources: &[Source]) -> Encoded {
    let mut groups = Vec::new();
    let mut start = 0;
    for &(row, end) in &load.rows {
        groups.extend(writer.push(row, &load.wires[start..end], sources)?);
        start = end;
    }
    groups.extend(writer.finish(sources)?);
    Ok(groups)
}

struct Thread {
    loads: mpsc::Sender<Load>,
    results: mpsc::Receiver<(Load, Encoded)>,
}

pub struct Encoders {
    /// They get the loads in turn, and give each back with its groups.
    threads: Vec<Thread>,
    sent: usize,
    received: usize,
    load: Load,
    full: VecDeque<Load>,
    /// Their memory serves again.
    spare: Vec<Load>,
}

impl Encoders {
    pub fn start(daemon: &str, sources: Vec<Source>) -> io::Result<Encoders> {
        let sources = Arc::new(sources);
        let mut threads = Vec::new();
        for _ in 0..crate::past::threads() {
            let (to_thread, loads) = mpsc::channel::<Load>();
            let (results, from_thread) = mpsc::channel();
            let sources = sources.clone();
            let mut writer = GroupWriter::new(daemon);
            thread::Builder::new()
                .name("archive-encode".into())
                .spawn(move || {
                    for load in loads {
                        let groups = encode(&load, &mut writer, &sources);
                        let _ = results.send((load, groups));
                    }
                })?;
            threads.push(Thread {
                loads: to_thread,
                results: from_thread,
            });
        }
        Ok(Encoders {
            threads,
            sent: 0,
            received: 0,
            load: Load::default(),
            full: VecDeque::new(),
            spare: Vec::new(),
        })
    }

    fn close_load(&mut self) {
        self.full.push_back(mem::replace(
            &mut self.load,
            self.spare.pop().unwrap_or_default(),
        ));
    }

    /// Adds a row. It never waits.
    #[inline]
    pub fn push(&mut self, row: Row, attrs: Attrs<'_>) {
        let is_full = self.load.rows.len() >= ROWS || self.load.wires.len() >= BYTES;
        if is_full
            && self
                .load
                .rows
                .last()
                .is_some_and(|(last, _)| last.prefix != row.prefix)
        {
            self.close_load();
        }
        attrs.push_wire(&mut self.load.wires);
        self.load.rows.push((row, self.load.wires.len()));
    }

    fn receive(&mut self, file: &mut FileWriter<impl Write>) -> io::Result<()> {
        let (mut load, groups) = self.threads[self.received % self.threads.len()]
            .results
            .recv()
            .map_err(io::Error::other)?;
        self.received += 1;
        load.rows.clear();
        load.wires.clear();
        self.spare.push(load);
        file.add(groups?)
    }

    /// Hands on the loads that are full, and writes the groups that it has to wait for meanwhile.
    pub fn work(&mut self, file: &mut FileWriter<impl Write>) -> io::Result<()> {
        while let Some(load) = self.full.pop_front() {
            if self.sent - self.received >= 2 * self.threads.len() {
                self.receive(file)?;
            }
            self.threads[self.sent % self.threads.len()]
                .loads
                .send(load)
                .map_err(|_| io::Error::other("an encoder has ended"))?;
            self.sent += 1;
        }
        Ok(())
    }

    /// Writes all that is left.
    pub fn finish(mut self, file: &mut FileWriter<impl Write>) -> io::Result<()> {
        self.close_load();
        self.work(file)?;
        (self.received..self.sent).try_for_each(|_| self.receive(file))
    }
}
