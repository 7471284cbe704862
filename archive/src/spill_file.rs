//! A bounded temporary file of blocks. It has no name, so it goes with the process however that ends.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use rib::{SPILL_BLOCK_BYTES, Spill, Spilled};

/// Which pages of the file are in use. A page holds one usual block.
#[derive(Default)]
struct Pages {
    /// The length of the file.
    count: u64,
    free: Vec<u64>,
    most: u64,
}

struct Shared {
    file: File,
    pages: Mutex<Pages>,
}

/// A clone is another handle of the same.
#[derive(Clone)]
pub struct SpillFile(Arc<Shared>);

fn offset(page: u64) -> u64 {
    page * SPILL_BLOCK_BYTES as u64
}

impl SpillFile {
    /// An empty one in `directory`, which takes nothing until it has a limit.
    pub fn create(directory: &Path) -> io::Result<SpillFile> {
        Ok(SpillFile(Arc::new(Shared {
            file: tempfile::tempfile_in(directory)?,
            pages: Mutex::default(),
        })))
    }

    /// Sets the most bytes that it may hold. What is there already stays.
    pub fn set_limit(&self, bytes: u64) {
        self.0.pages.lock().most = bytes / SPILL_BLOCK_BYTES as u64;
    }

    /// The bytes that it holds.
    pub fn bytes(&self) -> u64 {
        let pages = self.0.pages.lock();
        offset(pages.count - pages.free.len() as u64)
    }

    fn take_page(&self) -> io::Result<u64> {
        let mut pages = self.0.pages.lock();
        if pages.count - pages.free.len() as u64 >= pages.most {
            return Err(io::ErrorKind::QuotaExceeded.into());
        }
        Ok(pages.free.pop().unwrap_or_else(|| {
            pages.count += 1;
            pages.count - 1
        }))
    }

    /// Gives the disk back, if it holds nothing.
    pub fn shrink(&self) -> io::Result<()> {
        let mut pages = self.0.pages.lock();
        if pages.count > 0 && pages.free.len() as u64 == pages.count {
            *pages = Pages {
                most: pages.most,
                ..Pages::default()
            };
            self.0.file.set_len(0)?;
        }
        Ok(())
    }
}

struct Block {
    shared: Arc<Shared>,
    pages: Vec<u64>,
    length: usize,
}

impl Spill for SpillFile {
    fn put(&self, bytes: &[u8]) -> io::Result<Box<dyn Spilled>> {
        let mut block = Block {
            shared: self.0.clone(),
            pages: Vec::with_capacity(1),
            length: bytes.len(),
        };
        for piece in bytes.chunks(SPILL_BLOCK_BYTES) {
            let page = self.take_page()?;
            block.pages.push(page);
            self.0.file.write_all_at(piece, offset(page))?;
        }
        Ok(Box::new(block))
    }
}

impl Spilled for Block {
    fn read(&self, bytes: &mut Vec<u8>) -> io::Result<()> {
        bytes.resize(self.length, 0);
        let mut pieces = bytes.chunks_mut(SPILL_BLOCK_BYTES).zip(&self.pages);
        pieces.try_for_each(|(piece, &page)| self.shared.file.read_exact_at(piece, offset(page)))
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        self.shared.pages.lock().free.append(&mut self.pages);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_read_back_and_give_their_room_back() {
        let spill = SpillFile::create(&std::env::temp_dir()).unwrap();
        spill.set_limit(offset(4));
        let long: Vec<u8> = (0..2 * SPILL_BLOCK_BYTES + 5)
            .map(|at| (at % 251) as u8)
            .collect();
        let (short_block, long_block) = (spill.put(b"short").unwrap(), spill.put(&long).unwrap());
        assert_eq!(
            spill.put(b"more").err().map(|error| error.kind()),
            Some(io::ErrorKind::QuotaExceeded)
        );

        drop(short_block);
        let (next_block, mut bytes) = (spill.put(b"next").unwrap(), Vec::new());
        spill.shrink().unwrap();
        for (block, expected) in [(long_block, &long[..]), (next_block, b"next")] {
            block.read(&mut bytes).unwrap();
            assert_eq!(bytes, expected);
        }
        spill.shrink().unwrap();
        assert_eq!(
            (spill.bytes(), spill.0.file.metadata().unwrap().len()),
            (0, 0)
        );
    }
}
