//! Writes a large file without filling the page cache. Gigabytes that go to disk in one burst hold up every thread.

use std::fs::File;
use std::io::{self, Write};

use rustix::fs::{Advice, fadvise};

const STRIDE_BYTES: usize = 4 << 20;

pub struct Uncached<'a> {
    file: &'a File,
    /// The bytes since the kernel was last advised.
    fresh: usize,
}

impl Uncached<'_> {
    pub fn new(file: &File) -> Uncached<'_> {
        Uncached { file, fresh: 0 }
    }
}

impl Write for Uncached<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.file.write(bytes)?;
        self.fresh += written;
        if self.fresh >= STRIDE_BYTES {
            self.fresh = 0;
            // The kernel begins to write what is new, and drops what it has written. Without that the file is as good.
            let _ = fadvise(self.file, 0, None, Advice::DontNeed);
        }
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
