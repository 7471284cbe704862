//! Appends frames to a log.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use rib::Time;

use super::{MAGIC, digest, kind};
use crate::past::VERSION;

/// How a block is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Packing {
    Plain,
    WithDigest,
    CompressedWithDigest,
}

pub struct LogWriter {
    pub file: Arc<File>,
    compressor: zstd::bulk::Compressor<'static>,
}

impl LogWriter {
    pub fn create(path: &Path) -> io::Result<LogWriter> {
        let mut file = File::create_new(path)?;
        file.write_all(&[&MAGIC[..], &VERSION.to_be_bytes()].concat())?;
        Ok(LogWriter {
            file: Arc::new(file),
            compressor: zstd::bulk::Compressor::new(-1)?,
        })
    }

    fn add_frame(&mut self, frame: &[u8]) -> io::Result<u64> {
        let head = [frame.len() as u32, crc32fast::hash(frame)].map(u32::to_be_bytes);
        self.file.write_all(head.as_flattened())?;
        self.file.write_all(frame)?;
        Ok((size_of_val(&head) + frame.len()) as u64)
    }

    /// Returns by how many bytes the log has grown.
    pub fn add_block(&mut self, block: &[u8], packing: Packing) -> io::Result<u64> {
        let mut bytes = 0;
        if packing != Packing::Plain {
            let mut frame = vec![kind::DIGEST];
            digest::write(block, &mut frame).map_err(io::Error::other)?;
            bytes = self.add_frame(&frame)?;
        }
        if packing != Packing::CompressedWithDigest {
            return Ok(bytes + self.add_frame(block)?);
        }
        let compressed = self.compressor.compress(block)?;
        Ok(bytes + self.add_frame(&[&[kind::COMPRESSED][..], &compressed].concat())?)
    }

    /// It fails if the log was removed, since nobody could read it then.
    pub fn add_mark(&mut self, time: Time) -> io::Result<()> {
        if self.file.metadata()?.nlink() == 0 {
            return Err(io::Error::other("its log was removed"));
        }
        self.add_frame(&[&[kind::MARK][..], &time.0.to_be_bytes()].concat())
            .map(drop)
    }
}
