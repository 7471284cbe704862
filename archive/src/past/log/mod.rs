//! Changes in order of time, as they are written down at once. A log is turned into a file of changes and then removed.
//!
//! It is a header and frames, each with a length and a checksum. A frame is a block of records that depends on no
//! other, or a *mark*: a time before which every change is above it, and none below. Only what is above the last
//! mark counts, so a log that was cut anywhere ends at a known instant.

mod block;
mod segment;

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

pub use block::BlockWriter;
use rib::Time;
pub use segment::Segment;

use super::{ArchiveError, VERSION};

const MAGIC: [u8; 8] = *b"RIBCHLOG";
pub const HEADER_BYTES: u64 = 12;
/// The first byte of a frame that is a mark. No record begins so.
const MARK: u8 = 0;

pub struct LogWriter {
    pub file: Arc<File>,
}

impl LogWriter {
    pub fn create(path: &Path) -> io::Result<LogWriter> {
        let mut file = File::create_new(path)?;
        file.write_all(&[&MAGIC[..], &VERSION.to_be_bytes()].concat())?;
        Ok(LogWriter {
            file: Arc::new(file),
        })
    }

    pub fn add_block(&mut self, block: &[u8]) -> io::Result<()> {
        let head = [block.len() as u32, crc32fast::hash(block)].map(u32::to_be_bytes);
        self.file.write_all(head.as_flattened())?;
        self.file.write_all(block)
    }

    pub fn add_mark(&mut self, time: Time) -> io::Result<()> {
        self.add_block(&[&[MARK][..], &time.0.to_be_bytes()].concat())
    }
}

/// What was read of a log.
pub struct Stretch {
    pub segment: Segment,
    /// The last mark, and the offset after it. `None` if there was none.
    pub end: Option<(Time, u64)>,
    /// What is wrong with what follows, unless that is only cut short.
    pub damage: Option<String>,
}

/// Takes a frame off the front. `Ok(None)` if it is not all there.
fn take_frame<'a>(rest: &mut &'a [u8]) -> Result<Option<&'a [u8]>, &'static str> {
    let Some((&[length @ .., a, b, c, d], after)) = rest.split_first_chunk::<8>() else {
        return Ok(None);
    };
    let Some((frame, after)) = after.split_at_checked(u32::from_be_bytes(length) as usize) else {
        return Ok(None);
    };
    *rest = after;
    if crc32fast::hash(frame) == u32::from_be_bytes([a, b, c, d]) {
        Ok(Some(frame))
    } else {
        Err("a checksum is wrong")
    }
}

fn read_frames(bytes: &[u8], offset: u64, stretch: &mut Stretch) -> Result<(), String> {
    let (mut rest, mut blocks) = (bytes, Vec::new());
    while let Some(frame) = take_frame(&mut rest)? {
        let [MARK, time @ ..] = frame else {
            blocks.push(frame);
            continue;
        };
        let time = Time(u64::from_be_bytes(
            time.try_into().map_err(|_| "a mark is malformed")?,
        ));
        if let Err(cause) = blocks
            .drain(..)
            .try_for_each(|block| stretch.segment.add_block(block))
        {
            // Some of what is after the last mark may have been added.
            stretch.end = None;
            return Err(cause.to_string());
        }
        stretch.end = Some((
            time.min(Time::LAST),
            offset + (bytes.len() - rest.len()) as u64,
        ));
    }
    Ok(())
}

/// Reads a log from an offset after its header or after a mark. `shown` names it in errors.
pub fn read(path: &Path, shown: &str, offset: u64) -> Result<Stretch, ArchiveError> {
    let read_all = || {
        let (file, mut header) = (File::open(path)?, [0; HEADER_BYTES as usize]);
        let mut bytes = vec![0; file.metadata()?.len().saturating_sub(offset) as usize];
        if !bytes.is_empty() {
            file.read_exact_at(&mut header, 0)?;
            file.read_exact_at(&mut bytes, offset)?;
        }
        Ok((header, bytes))
    };
    let ([magic @ .., a, b, c, d], bytes) = read_all().map_err(ArchiveError::of("read", shown))?;
    let mut stretch = Stretch {
        segment: Segment::default(),
        end: None,
        damage: None,
    };
    match u32::from_be_bytes([a, b, c, d]) {
        _ if bytes.is_empty() => {}
        _ if magic != MAGIC => stretch.damage = Some("it does not begin as a log does".into()),
        version if version > VERSION => {
            return Err(ArchiveError::Newer {
                file: shown.into(),
                version,
            });
        }
        _ => stretch.damage = read_frames(&bytes, offset, &mut stretch).err(),
    }
    Ok(stretch)
}
