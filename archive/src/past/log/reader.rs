//! Reads a log of any size, in memory that does not grow with it.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use rib::Time;

use super::digest::RoughKeys;
use super::sorter::Sorter;
use super::{MAGIC, kind};
use crate::past::name::FileName;
use crate::past::store::{Files, read_exactly};
use crate::past::{ArchiveError, VERSION};

const HEADER_BYTES: u64 = 12;
/// More is taken for damage, and not allocated.
const MOST_FRAME_BYTES: u64 = 64 << 20;
/// Blocks count only once their mark is found. Beyond this size, they are read again then.
const MOST_HELD_BYTES: usize = 4 << 20;

/// Why a log is not read to its end.
enum Stop {
    /// What follows is not all there, as after a kill.
    Cut,
    Damage(&'static str),
    Failure(io::Error),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Stop {
        if error.kind() == io::ErrorKind::UnexpectedEof {
            Stop::Cut
        } else {
            Stop::Failure(error)
        }
    }
}

/// A block that waits for its mark.
enum Unmarked {
    Held(Vec<u8>),
    At(u64),
}

/// How far a log was read.
#[derive(Default)]
pub struct Reach {
    /// The last mark. `None` if there was none.
    pub end: Option<Time>,
    /// What is wrong with what follows, unless that is only cut short.
    pub damage: Option<&'static str>,
}

pub struct LogReader {
    pub name: FileName,
    /// How errors name it.
    shown: String,
    file: BufReader<File>,
    offset: u64,
    bytes: u64,
}

fn mark_of(frame: &[u8]) -> Option<Time> {
    let time = frame.strip_prefix(&[kind::MARK])?.try_into().ok()?;
    Some(Time(u64::from_be_bytes(time)).min(Time::LAST))
}

fn unpack(frame: Vec<u8>) -> Option<Vec<u8>> {
    let Some(compressed) = frame.strip_prefix(&[kind::COMPRESSED]) else {
        return Some(frame);
    };
    let bytes = zstd::zstd_safe::get_frame_content_size(compressed).ok()??;
    zstd::bulk::decompress(compressed, bytes.min(MOST_FRAME_BYTES) as usize).ok()
}

impl LogReader {
    /// It can be read on after it has been filed and removed.
    pub fn open(files: &Files, name: FileName) -> Result<LogReader, ArchiveError> {
        let shown = files.relative(name.folder(), &name);
        let file = File::open(files.path(&name)).map_err(ArchiveError::of("read", &shown))?;
        let bytes = file
            .metadata()
            .map_err(ArchiveError::of("read", &shown))?
            .len();
        Ok(LogReader {
            name,
            shown,
            file: BufReader::with_capacity(4096, file),
            offset: 0,
            bytes,
        })
    }

    fn go_to(&mut self, offset: u64) -> io::Result<()> {
        self.file
            .seek(SeekFrom::Start(offset))
            .map(|offset| self.offset = offset)
    }

    /// Goes to the first frame, and returns the version.
    fn begin(&mut self) -> Result<u32, Stop> {
        let mut header = [0; HEADER_BYTES as usize];
        self.go_to(0)?;
        self.file.read_exact(&mut header)?;
        self.offset = HEADER_BYTES;
        let [magic @ .., a, b, c, d] = header;
        if magic == MAGIC {
            Ok(u32::from_be_bytes([a, b, c, d]))
        } else {
            Err(Stop::Damage("it does not begin as a log does"))
        }
    }

    /// The length and the checksum of the next frame. The caller must take its bytes.
    fn head(&mut self) -> Result<(u32, u32), Stop> {
        let mut head = [[0; 4]; 2];
        self.file.read_exact(head.as_flattened_mut())?;
        let [length, checksum] = head.map(u32::from_be_bytes);
        self.offset += 8 + u64::from(length);
        match u64::from(length) {
            _ if self.offset > self.bytes => Err(Stop::Cut),
            0..=MOST_FRAME_BYTES => Ok((length, checksum)),
            _ => Err(Stop::Damage("a length is wrong")),
        }
    }

    fn body(&mut self, (length, checksum): (u32, u32)) -> Result<Vec<u8>, Stop> {
        let frame = read_exactly(&mut self.file, length.into())?;
        if crc32fast::hash(&frame) == checksum {
            Ok(frame)
        } else {
            Err(Stop::Damage("a checksum is wrong"))
        }
    }

    fn frame(&mut self) -> Result<Vec<u8>, Stop> {
        let head = self.head()?;
        self.body(head)
    }

    /// The blocks before the next mark, and its time.
    fn next_mark(&mut self, wanted: Option<&RoughKeys>) -> Result<(Vec<Unmarked>, Time), Stop> {
        let mut blocks = Vec::new();
        let mut bytes = 0;
        loop {
            let offset = self.offset;
            let frame = self.frame()?;
            match frame.split_first() {
                Some((&kind::MARK, _)) => {
                    return Ok((
                        blocks,
                        mark_of(&frame).ok_or(Stop::Damage("a mark is malformed"))?,
                    ));
                }
                Some((&kind::DIGEST, digest)) => {
                    if let Some(block) = wanted.and_then(|keys| keys.stand_in(digest)) {
                        let (length, _) = self.head()?;
                        self.file.seek_relative(length.into())?;
                        blocks.push(Unmarked::Held(block.into()));
                    }
                }
                _ => {
                    bytes += frame.len();
                    blocks.push(if bytes <= MOST_HELD_BYTES {
                        Unmarked::Held(frame)
                    } else {
                        Unmarked::At(offset)
                    });
                }
            }
        }
    }

    fn read_again(&mut self, offset: u64) -> Result<Vec<u8>, Stop> {
        let later = self.offset;
        self.go_to(offset)?;
        let frame = self.frame()?;
        self.go_to(later)?;
        Ok(frame)
    }

    fn damaged(&self, cause: impl ToString) -> ArchiveError {
        ArchiveError::Damaged {
            file: self.shown.clone(),
            cause: cause.to_string(),
        }
    }

    fn sort(&mut self, block: Unmarked, sorter: &mut Sorter<'_>) -> Result<(), ArchiveError> {
        let frame = match block {
            Unmarked::Held(frame) => frame,
            Unmarked::At(offset) => self.read_again(offset).map_err(|stop| match stop {
                Stop::Failure(cause) => ArchiveError::of("read", &self.shown)(cause),
                Stop::Cut | Stop::Damage(_) => self.damaged("it has changed"),
            })?,
        };
        let block = unpack(frame).ok_or_else(|| self.damaged("a block cannot be decompressed"))?;
        sorter
            .add_block(&block)?
            .map_err(|cause| self.damaged(cause))
    }

    /// Gives a sorter all before the first mark that is after a time. It fails only if the sorter may have got more.
    pub fn read_into(
        &mut self,
        sorter: &mut Sorter<'_>,
        until: Time,
    ) -> Result<Reach, ArchiveError> {
        let mut end = None;
        let stop = match self.begin() {
            Ok(version) if version > VERSION => {
                return Err(ArchiveError::Newer {
                    file: self.shown.clone(),
                    version,
                });
            }
            Ok(_) => loop {
                let (blocks, mark) = match self.next_mark(sorter.rough_keys()) {
                    Ok(found) => found,
                    Err(stop) => break stop,
                };
                blocks
                    .into_iter()
                    .try_for_each(|block| self.sort(block, sorter))?;
                end = Some(mark);
                if mark > until {
                    break Stop::Cut;
                }
            },
            Err(stop) => stop,
        };
        match stop {
            Stop::Cut => Ok(Reach { end, damage: None }),
            Stop::Damage(cause) => Ok(Reach {
                end,
                damage: Some(cause),
            }),
            Stop::Failure(cause) => Err(ArchiveError::of("read", &self.shown)(cause)),
        }
    }

    /// The time that it reaches, as far as it can be read. It skips the blocks.
    pub fn end(&mut self) -> Time {
        const MARK_BYTES: u32 = 9;
        let mut end = self.name.start;
        let mut skim = || -> Result<(), Stop> {
            self.begin()?;
            loop {
                match self.head()? {
                    head @ (MARK_BYTES, _) => end = mark_of(&self.body(head)?).unwrap_or(end),
                    (length, _) => self.file.seek_relative(length.into())?,
                }
            }
        };
        let _ = skim();
        end
    }
}
