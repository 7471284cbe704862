//! Reads the blocks of a saved table, and checks them.

use std::io::Read;

use super::{MAGIC, StateError, VERSION};

/// The longest block is that of a view with 65535 peers.
const MOST_BLOCK_BYTES: usize = 4 << 20;

/// The blocks of a file.
pub struct Blocks<R> {
    source: R,
    block: Vec<u8>,
    checksum: crc32fast::Hasher,
}

impl<R: Read> Blocks<R> {
    /// Reads the header.
    pub fn open(source: R) -> Result<Self, StateError> {
        let mut blocks = Blocks {
            source,
            block: Vec::new(),
            checksum: crc32fast::Hasher::new(),
        };
        if blocks.array()? != MAGIC {
            return Err(StateError::Damaged(
                "it does not begin as a saved table does",
            ));
        }
        match u32::from_be_bytes(blocks.array()?) {
            1..=VERSION => Ok(blocks),
            0 => Err(StateError::Damaged("its format version is 0")),
            newer => Err(StateError::Newer(newer)),
        }
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], StateError> {
        let mut bytes = [0; N];
        self.source.read_exact(&mut bytes)?;
        self.checksum.update(&bytes);
        Ok(bytes)
    }

    /// The next block. `None` after the last, if the checksum is right.
    pub fn next_block(&mut self) -> Result<Option<&[u8]>, StateError> {
        let length = u32::from_be_bytes(self.array()?) as usize;
        if length > MOST_BLOCK_BYTES {
            return Err(StateError::Damaged("a block has an impossible length"));
        }
        if length == 0 {
            let expected = self.checksum.clone().finalize();
            let is_whole =
                u32::from_be_bytes(self.array()?) == expected && self.source.read(&mut [0])? == 0;
            return if is_whole {
                Ok(None)
            } else {
                Err(StateError::Damaged("its checksum is wrong"))
            };
        }
        self.block.resize(length, 0);
        self.source.read_exact(&mut self.block)?;
        self.checksum.update(&self.block);
        Ok(Some(&self.block))
    }
}

/// Reads a whole file, to tell whether it is as it was written.
pub fn verify(source: impl Read) -> Result<(), StateError> {
    let mut blocks = Blocks::open(source)?;
    while blocks.next_block()?.is_some() {}
    Ok(())
}
