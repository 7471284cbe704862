//! Pages: a header, and bytes that are compressed.

use std::cell::RefCell;
use std::io;

use zstd::bulk::{Compressor, Decompressor};

use crate::thrift::{push_struct, take_numbers};

/// Parquet's numbers for encodings.
pub const PLAIN: usize = 0;
pub const RLE: usize = 3;
pub const RLE_DICTIONARY: usize = 8;

const DATA_PAGE: usize = 0;
const DICTIONARY_PAGE: usize = 2;
/// More is taken for damage, and not allocated.
const MOST_BYTES: usize = 64 << 20;
const MOST_VALUES: usize = 4 << 20;

thread_local! {
    static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::default();
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

/// What a page holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    Dictionary,
    /// Levels, and values in this encoding.
    Data(usize),
}

/// Appends a page, and returns the size that it would have uncompressed.
pub fn push(out: &mut Vec<u8>, content: Content, values: usize, plain: &[u8]) -> io::Result<usize> {
    let compressed = COMPRESSOR.with_borrow_mut(|compressor| {
        compressor.set_compression_level(1)?;
        compressor.compress(plain)
    })?;
    let start = out.len();
    push_struct(out, |header| {
        header.i32(
            1,
            if content == Content::Dictionary {
                DICTIONARY_PAGE
            } else {
                DATA_PAGE
            },
        );
        header.i32(2, plain.len());
        header.i32(3, compressed.len());
        match content {
            Content::Data(encoding) => header.nested(5, |data| {
                data.i32(1, values);
                data.i32(2, encoding);
                data.i32(3, RLE);
                data.i32(4, RLE);
            }),
            Content::Dictionary => header.nested(7, |dictionary| {
                dictionary.i32(1, values);
                dictionary.i32(2, PLAIN);
            }),
        }
    });
    let size = out.len() - start + plain.len();
    out.extend_from_slice(&compressed);
    Ok(size)
}

/// A page of a row group that is read.
#[derive(Clone)]
pub struct Page {
    pub content: Content,
    pub values: usize,
    plain_bytes: usize,
    /// Its compressed bytes, within the row group.
    pub place: std::ops::Range<usize>,
}

impl Page {
    /// That which begins at an offset.
    pub fn at(group: &[u8], offset: usize) -> Option<Page> {
        let mut rest = group.get(offset..)?;
        let [kind, plain_bytes, bytes, values, encoding, _, _] = take_numbers(&mut rest)?;
        let start = group.len() - rest.len();
        let content = if kind == DICTIONARY_PAGE {
            Content::Dictionary
        } else {
            Content::Data(encoding)
        };
        let is_possible = bytes <= rest.len() && plain_bytes <= MOST_BYTES && values <= MOST_VALUES;
        is_possible.then_some(Page {
            content,
            values,
            plain_bytes,
            place: start..start + bytes,
        })
    }

    pub fn decompress(&self, group: &[u8]) -> Option<Vec<u8>> {
        let mut plain = Vec::with_capacity(self.plain_bytes);
        let compressed = &group[self.place.clone()];
        DECOMPRESSOR
            .with_borrow_mut(|decompressor| {
                decompressor.decompress_to_buffer(compressed, &mut plain)
            })
            .ok()?;
        Some(plain)
    }
}
