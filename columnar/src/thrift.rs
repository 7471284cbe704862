//! Thrift's compact protocol, in which Parquet has its headers and its footer.

const TRUE: u8 = 1;
const I32: u8 = 5;
const I64: u8 = 6;
const BINARY: u8 = 8;
const LIST: u8 = 9;
const STRUCT: u8 = 12;

/// Appends a number in groups of 7 bits, the lowest first.
pub fn push_varint(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

/// Takes such a number off the front.
pub fn take_varint(rest: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let byte = *rest.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

/// Writes the fields of one struct. Their numbers must rise, by 15 at most.
pub struct Struct<'a> {
    out: &'a mut Vec<u8>,
    last: u8,
}

pub fn push_struct(out: &mut Vec<u8>, fields: impl FnOnce(&mut Struct<'_>)) {
    fields(&mut Struct { out, last: 0 });
    out.push(0);
}

impl Struct<'_> {
    fn header(&mut self, field: u8, kind: u8) {
        self.out.push((field - self.last) << 4 | kind);
        self.last = field;
    }

    fn list_header(&mut self, field: u8, kind: u8, count: usize) {
        self.header(field, LIST);
        self.out.push((count.min(15) as u8) << 4 | kind);
        if count >= 15 {
            push_varint(self.out, count as u64);
        }
    }

    pub fn set_true(&mut self, field: u8) {
        self.header(field, TRUE);
    }

    /// No number here is negative, so its zigzag form is twice it.
    pub fn i32(&mut self, field: u8, number: usize) {
        self.header(field, I32);
        push_varint(self.out, 2 * number as u64);
    }

    pub fn i64(&mut self, field: u8, number: u64) {
        self.header(field, I64);
        push_varint(self.out, 2 * number);
    }

    fn push_binary(&mut self, bytes: &[u8]) {
        push_varint(self.out, bytes.len() as u64);
        self.out.extend_from_slice(bytes);
    }

    pub fn binary(&mut self, field: u8, bytes: &[u8]) {
        self.header(field, BINARY);
        self.push_binary(bytes);
    }

    pub fn nested(&mut self, field: u8, fields: impl FnOnce(&mut Struct<'_>)) {
        self.header(field, STRUCT);
        push_struct(self.out, fields);
    }

    pub fn i32s(&mut self, field: u8, numbers: &[usize]) {
        self.list_header(field, I32, numbers.len());
        numbers
            .iter()
            .for_each(|&number| push_varint(self.out, 2 * number as u64));
    }

    pub fn texts(&mut self, field: u8, texts: &[&str]) {
        self.list_header(field, BINARY, texts.len());
        texts
            .iter()
            .for_each(|text| self.push_binary(text.as_bytes()));
    }

    /// A list of `count` structs, which `items` appends.
    pub fn structs(&mut self, field: u8, count: usize, items: impl FnOnce(&mut Vec<u8>)) {
        self.list_header(field, STRUCT, count);
        items(self.out);
    }
}

/// Reads a struct that has nothing but `N` numbers of 32 bits, some of them in a last struct inside it.
pub fn take_numbers<const N: usize>(rest: &mut &[u8]) -> Option<[usize; N]> {
    let (mut numbers, mut count, mut depth) = ([0; N], 0, 1);
    while depth > 0 {
        match *rest.split_off_first()? & 15 {
            0 => depth -= 1,
            STRUCT => depth += 1,
            I32 => {
                *numbers.get_mut(count)? = u32::try_from(take_varint(rest)? / 2).ok()? as usize;
                count += 1;
            }
            _ => return None,
        }
    }
    Some(numbers)
}
