//! The routes of one run, in as few bytes as they need.
//!
//! The buffer has a time, and then a row for each route: its grade, its tail, its head with its validity, and its age
//! against that time. Each field is as wide as its largest value in the run. So a table that arrived in one go spends
//! nothing on times, and only a very large store has handles of four bytes.

use std::ops::Range;

use super::buffer::Buffer;
use crate::attrs::PartId;
use crate::best::Grade;
use crate::cache::{warm_all, warm_at};
use crate::{AttrId, Part, Path, Validity};

/// What a path has besides its key.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(C, packed)]
pub(crate) struct Route {
    tail: u32,
    head_and_validity: u32,
    updated: u32,
    pub grade: Grade,
}

const VALIDITY_BITS: u32 = u32::BITS - PartId::BITS;

impl Route {
    #[inline(always)]
    pub fn of(path: &Path) -> Route {
        Route {
            tail: path.attrs.tail.0,
            head_and_validity: path.attrs.head.0 << VALIDITY_BITS | path.validity as u32,
            updated: path.updated,
            grade: path.grade,
        }
    }

    #[inline(always)]
    pub fn attrs(self) -> AttrId {
        AttrId {
            head: PartId(self.head_and_validity >> VALIDITY_BITS),
            tail: PartId(self.tail),
        }
    }

    #[inline(always)]
    pub fn validity(self) -> Validity {
        match self.head_and_validity % (1 << VALIDITY_BITS) {
            0 => Validity::Unchecked,
            1 => Validity::Valid,
            2 => Validity::Invalid,
            _ => Validity::NotFound,
        }
    }

    #[inline(always)]
    pub fn updated(self) -> u32 {
        self.updated
    }

    /// Its tail, its head and its age, as a row has them. An age near 0 is small, whatever its sign.
    #[inline(always)]
    fn fields(self, time: u32) -> [u32; 3] {
        let age = time.wrapping_sub(self.updated).cast_signed();
        let zigzag = (age << 1 ^ age >> 31).cast_unsigned();
        [self.tail, self.head_and_validity, zigzag]
    }
}

/// A field is read and written as the word that it ends, so this much comes before the first.
const TIME_BYTES: usize = size_of::<u32>();

/// The widths of the fields of a row, two bits for each handle and three for the age.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Widths(u8);

impl Widths {
    /// The narrowest that hold these values, or any with no other bits.
    fn of(fields: [u32; 3]) -> Widths {
        let [tail, head, age] = fields.map(|value| 4 - (value.leading_zeros() / 8) as u8);
        // With three bytes of tail, writing its word spoils nothing before the row. And a table soon needs two of head.
        Widths((tail.max(3) - 1) | (head.max(2) - 1) << 2 | age << 4)
    }

    #[inline(always)]
    fn each(self) -> [usize; 3] {
        let bits = usize::from(self.0);
        [(bits & 3) + 1, (bits >> 2 & 3) + 1, bits >> 4 & 7]
    }

    /// Where each field ends in a row. The last is the size of the row.
    #[inline(always)]
    fn ends(self) -> [usize; 3] {
        let [tail, head, age] = self.each();
        [1 + tail, 1 + tail + head, 1 + tail + head + age]
    }

    #[inline(always)]
    fn row_bytes(self) -> usize {
        self.ends()[2]
    }

    #[inline(always)]
    fn hold(self, fields: [u32; 3]) -> bool {
        let [tail, head, age] = self.each();
        let excess = |value: u32, width: usize| u64::from(value) >> (8 * width);
        excess(fields[0], tail) | excess(fields[1], head) | excess(fields[2], age) == 0
    }
}

/// The field of this width that ends `bytes`.
#[inline(always)]
fn field(bytes: &[u8], width: usize) -> u32 {
    let word = bytes
        .last_chunk()
        .map_or(0, |word| u32::from_le_bytes(*word));
    (u64::from(word) << (8 * width) >> 32) as u32
}

/// Fills a row, from its end. Each field's word also covers bytes before it, which the next one then gets.
#[inline(always)]
fn write_row(row: &mut [u8], widths: Widths, fields: [u32; 3], grade: Grade) {
    for at in (0..3).rev() {
        let word = (u64::from(fields[at]) << 32 >> (8 * widths.each()[at])) as u32;
        if let Some(bytes) = row[..widths.ends()[at]].last_chunk_mut() {
            *bytes = word.to_le_bytes();
        }
    }
    row[0] = grade.0;
}

/// The routes of a run, to read.
#[derive(Clone, Copy)]
pub(crate) struct Routes<'a> {
    time: u32,
    rows: &'a [u8],
    widths: Widths,
}

impl<'a> Routes<'a> {
    /// The first `count` in a buffer.
    #[inline(always)]
    pub(super) fn of(buffer: &'a Buffer<u8>, widths: Widths, count: u8) -> Routes<'a> {
        let (time, rows) = buffer.items().split_at(TIME_BYTES);
        Routes {
            time: field(time, TIME_BYTES),
            rows: &rows[..usize::from(count) * widths.row_bytes()],
            widths,
        }
    }

    #[inline(always)]
    fn decode(self, row: &[u8]) -> Route {
        let [tail, head, age] = self.widths.each();
        let ends = self.widths.ends();
        let zigzag = field(row, age);
        let age = zigzag >> 1 ^ (zigzag & 1).wrapping_neg();
        Route {
            tail: field(&row[..ends[0]], tail),
            head_and_validity: field(&row[..ends[1]], head),
            updated: self.time.wrapping_sub(age),
            grade: Grade(row[0]),
        }
    }

    #[inline(always)]
    fn rows(self) -> impl Iterator<Item = &'a [u8]> + Clone {
        // Not `chunks_exact`, which begins with a division.
        let mut rest = self.rows;
        std::iter::from_fn(move || rest.split_off(..self.widths.row_bytes()))
    }

    #[inline(always)]
    pub fn get(self, at: usize) -> Route {
        let size = self.widths.row_bytes();
        self.decode(&self.rows[at * size..][..size])
    }

    #[inline(always)]
    pub fn iter(self) -> impl Iterator<Item = Route> + Clone {
        self.rows().map(move |row| self.decode(row))
    }

    #[inline(always)]
    pub fn grades(self) -> impl Iterator<Item = Grade> {
        self.rows().map(|row| Grade(row[0]))
    }

    /// One handle of each.
    #[inline(always)]
    pub fn parts(self, part: Part) -> impl Iterator<Item = PartId> + Clone {
        let (at, low_bits) = match part {
            Part::Tail => (0, 0),
            Part::Head => (1, VALIDITY_BITS as usize),
        };
        let end = self.widths.ends()[at];
        let shift = 32 - 8 * self.widths.each()[at] + low_bits;
        self.rows()
            .map(move |row| PartId(field(&row[..end], 4) >> shift))
    }
}

/// Where some rows are in a buffer.
#[inline(always)]
fn place(widths: Widths, rows: Range<usize>) -> Range<usize> {
    TIME_BYTES + rows.start * widths.row_bytes()..TIME_BYTES + rows.end * widths.row_bytes()
}

/// A buffer with these routes.
pub(super) fn encode(routes: &[Route]) -> (Buffer<u8>, Widths) {
    let time = routes.first().map_or(0, |first| first.updated);
    let mut all_bits = [0; 3];
    for route in routes {
        let fields = route.fields(time);
        all_bits = std::array::from_fn(|at| all_bits[at] | fields[at]);
    }
    let widths = Widths::of(all_bits);
    let mut buffer = Buffer::new(&time.to_le_bytes(), place(widths, 0..routes.len()).end);
    let bytes = buffer.make_mut(TIME_BYTES, TIME_BYTES);
    for (at, route) in routes.iter().enumerate() {
        let row = &mut bytes[place(widths, at..at + 1)];
        write_row(row, widths, route.fields(time), route.grade);
    }
    (buffer, widths)
}

/// A buffer with some of the routes of another.
pub(super) fn excerpt(buffer: &Buffer<u8>, widths: Widths, rows: Range<usize>) -> Buffer<u8> {
    let own = place(widths, 0..rows.len());
    let mut excerpt = Buffer::new(&buffer.items()[..TIME_BYTES], own.end);
    excerpt.make_mut(TIME_BYTES, TIME_BYTES)[own]
        .copy_from_slice(&buffer.items()[place(widths, rows)]);
    excerpt
}

/// Puts a route at a place among the `count` of a buffer.
#[inline(always)]
pub(super) fn insert(
    buffer: &mut Buffer<u8>,
    widths: &mut Widths,
    count: u8,
    at: usize,
    route: Route,
) {
    let routes = Routes::of(buffer, *widths, count);
    let fields = route.fields(routes.time);
    if !widths.hold(fields) {
        (*buffer, *widths) = encode_with(routes, at, route);
        return;
    }
    let later = place(*widths, at..count.into());
    let size = widths.row_bytes();
    let bytes = buffer.make_mut(later.end, later.end + size);
    if !later.is_empty() {
        bytes.copy_within(later.clone(), later.start + size);
    }
    write_row(
        &mut bytes[later.start..][..size],
        *widths,
        fields,
        route.grade,
    );
}

#[cold]
fn encode_with(routes: Routes<'_>, at: usize, route: Route) -> (Buffer<u8>, Widths) {
    let mut all: arrayvec::ArrayVec<Route, { super::WIDTH }> = routes.iter().collect();
    all.insert(at, route);
    encode(&all)
}

/// Takes away the route at a place among the `count` of a buffer.
pub(super) fn remove(buffer: &mut Buffer<u8>, widths: Widths, count: u8, at: usize) {
    let later = place(widths, at + 1..count.into());
    let start = later.start - widths.row_bytes();
    buffer
        .make_mut(later.end, later.end)
        .copy_within(later, start);
}

/// Fetches the first `count` routes of a buffer. It reads none of that, so it does not wait for it.
#[inline(always)]
pub(super) fn warm(buffer: &Buffer<u8>, widths: Widths, count: u8) {
    warm_all(&buffer.items()[..place(widths, 0..count.into()).end]);
}

/// The same for one route.
#[inline(always)]
pub(super) fn warm_one(buffer: &Buffer<u8>, widths: Widths, at: usize) {
    let row = place(widths, at..at + 1);
    warm_at(buffer.items(), 0);
    warm_at(buffer.items(), row.start);
    warm_at(buffer.items(), row.end - 1);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn routes_of_any_width_read_back_among_others() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let time = rng.u32(..);
            let least_shift = rng.u32(..32);
            let mut route = || {
                let mut number = || rng.u32(..) >> rng.u32(least_shift..32);
                Route {
                    tail: number(),
                    head_and_validity: number(),
                    updated: time.wrapping_add(number()).wrapping_sub(number()),
                    grade: Grade(number() as u8),
                }
            };
            let mut listed = vec![route(), route()];
            let (mut buffer, mut widths) = encode(&listed);
            for step in 0..60 {
                let new = route();
                let at = new.tail as usize % listed.len();
                if step % 4 == 3 {
                    remove(&mut buffer, widths, listed.len() as u8, at);
                    listed.remove(at);
                } else {
                    insert(
                        &mut buffer,
                        &mut widths,
                        listed.len() as u8,
                        at + step % 2,
                        new,
                    );
                    listed.insert(at + step % 2, new);
                }
                let routes = Routes::of(&buffer, widths, listed.len() as u8);
                assert!(routes.iter().eq(listed.iter().copied()));
                for part in Part::ALL {
                    assert!(
                        routes
                            .parts(part)
                            .eq(listed.iter().map(|one| one.attrs().part(part)))
                    );
                }
            }
        }
    }
}
