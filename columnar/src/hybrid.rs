//! The hybrid of runs and bit-packing, in which levels and dictionary numbers are written.
//!
//! A sequence is written as one run or packed as a whole, in a width that divides into bytes. zstd then finds
//! the repeats, which it could not in numbers that straddle bytes.

use crate::thrift::{push_varint, take_varint};

/// The width for the numbers below `count`.
pub fn width_for(count: usize) -> usize {
    [1, 2, 4, 8, 16, 24]
        .into_iter()
        .find(|width| count <= 1 << width)
        .unwrap_or(32)
}

pub fn push_run(out: &mut Vec<u8>, number: u32, count: usize, width: usize) {
    if count > 0 {
        push_varint(out, 2 * count as u64);
        out.extend_from_slice(&number.to_le_bytes()[..width.div_ceil(8)]);
    }
}

fn pack_narrow<const WIDTH: usize>(out: &mut Vec<u8>, numbers: &[u32]) {
    let byte = |some: &[u32]| {
        some.iter()
            .enumerate()
            .fold(0, |byte, (at, &number)| byte | number << (at * WIDTH)) as u8
    };
    let whole = numbers.chunks_exact(8 / WIDTH);
    let rest = whole.remainder();
    out.extend(whole.map(byte));
    out.extend((!rest.is_empty()).then(|| byte(rest)));
}

/// Appends the numbers with no header, the first in the lowest bits.
pub fn pack(out: &mut Vec<u8>, numbers: &[u32], width: usize) {
    match width {
        1 => pack_narrow::<1>(out, numbers),
        2 => pack_narrow::<2>(out, numbers),
        4 => pack_narrow::<4>(out, numbers),
        8 => out.extend(numbers.iter().map(|&number| number as u8)),
        16 => out.extend(
            numbers
                .iter()
                .flat_map(|&number| (number as u16).to_le_bytes()),
        ),
        _ => numbers
            .iter()
            .for_each(|number| out.extend_from_slice(&number.to_le_bytes()[..width / 8])),
    }
}

pub fn push(out: &mut Vec<u8>, numbers: &[u32], width: usize) {
    let Some(&first) = numbers.first() else {
        return;
    };
    if numbers.iter().all(|&number| number == first) {
        return push_run(out, first, numbers.len(), width);
    }
    let groups = numbers.len().div_ceil(8);
    push_varint(out, 2 * groups as u64 + 1);
    let end = out.len() + groups * width;
    pack(out, numbers, width);
    out.resize(end, 0);
}

/// A sequence of numbers that was read.
pub enum Numbers {
    Alike(u32),
    Each(Vec<u32>),
}

impl Numbers {
    #[inline(always)]
    pub fn get(&self, at: usize) -> u32 {
        match self {
            Numbers::Alike(number) => *number,
            Numbers::Each(numbers) => numbers[at],
        }
    }

    /// How many of the first `count` are this one.
    pub fn count_of(&self, wanted: u32, count: usize) -> usize {
        match self {
            Numbers::Alike(number) => count * usize::from(*number == wanted),
            Numbers::Each(numbers) => numbers
                .iter()
                .map(|&number| u32::from(number == wanted))
                .sum::<u32>() as usize,
        }
    }

    pub fn are_below(&self, limit: usize) -> bool {
        match self {
            Numbers::Alike(number) => (*number as usize) < limit,
            Numbers::Each(numbers) => {
                // Without an early exit, this is done on vectors.
                numbers.iter().fold(true, |are_below, &number| {
                    are_below & (number < limit as u32)
                })
            }
        }
    }
}

fn little_endian(bytes: &[u8]) -> u32 {
    bytes
        .iter()
        .rev()
        .fold(0, |number, &byte| number << 8 | u32::from(byte))
}

fn unpack_narrow<const EACH: usize>(bytes: &[u8]) -> Vec<u32> {
    let numbers = |&byte: &u8| {
        std::array::from_fn(|at| u32::from(byte) >> (at * 8 / EACH) & ((1 << (8 / EACH)) - 1))
    };
    bytes
        .iter()
        .map(numbers)
        .collect::<Vec<[u32; EACH]>>()
        .into_flattened()
}

pub fn unpack(bytes: &[u8], count: usize, width: usize) -> Option<Numbers> {
    let bytes = bytes.get(..(count * width).div_ceil(8))?;
    let mut numbers = match width {
        1 => unpack_narrow::<8>(bytes),
        2 => unpack_narrow::<4>(bytes),
        4 => unpack_narrow::<2>(bytes),
        8 => bytes.iter().map(|&byte| byte.into()).collect(),
        16 => bytes
            .as_chunks()
            .0
            .iter()
            .map(|&pair| u16::from_le_bytes(pair).into())
            .collect(),
        24 | 32 => bytes.chunks(width / 8).map(little_endian).collect(),
        _ => return None,
    };
    numbers.truncate(count);
    Some(Numbers::Each(numbers))
}

/// Reads `count` numbers that [`push`] or [`push_run`] wrote.
pub fn read(mut bytes: &[u8], count: usize, width: usize) -> Option<Numbers> {
    match take_varint(&mut bytes)? {
        header if header == 2 * count as u64 && bytes.len() <= 4 => {
            Some(Numbers::Alike(little_endian(bytes)))
        }
        header if header == 2 * count.div_ceil(8) as u64 + 1 => unpack(bytes, count, width),
        _ => None,
    }
}
