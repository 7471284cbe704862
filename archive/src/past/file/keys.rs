//! The keys of a row group. Each is parsed when it is looked at, so a lookup costs a few and not thousands.

use std::ops::Range;

use columnar::{Chunks, Malformed, Values};
use rib::{Destination, Distinguisher, Family, Prefix};

use super::Key;
use super::attributes::Parsed;
use super::group_reader::column;
use super::schema::Name;

pub struct Keys {
    views: Values,
    families: Parsed<Family>,
    prefixes: Values,
    raw_keys: Values,
    rows: usize,
}

/// The rows of one key.
#[derive(Clone)]
pub struct KeyRows {
    pub key: Key,
    pub rows: Range<usize>,
}

const DISORDER: Malformed = Malformed("the order of the rows");

impl Keys {
    pub fn decode(chunks: &Chunks, rows: usize) -> Result<Keys, Malformed> {
        Ok(Keys {
            views: column(chunks, Name::ViewNumber)?,
            families: Parsed::read(chunks, Name::Family, |text| {
                Family::named(str::from_utf8(text).ok()?)
            })?,
            prefixes: column(chunks, Name::Prefix)?,
            raw_keys: column(chunks, Name::RawKey)?,
            rows,
        })
    }

    #[inline]
    fn destination(&self, row: usize) -> Option<Destination> {
        let family = self.families.get(row)?;
        if family.has_distinguishers() {
            return Destination::read(family, &mut self.raw_keys.bytes(row)?);
        }
        let prefix = Prefix::from_ascii(self.prefixes.bytes(row)?)
            .ok()
            .filter(|prefix| family.holds(prefix.afi()))?;
        Some(Destination::new(family, Distinguisher::NONE, prefix))
    }

    #[inline]
    pub fn key(&self, row: usize) -> Result<Key, Malformed> {
        let view = self.views.number(row).map(|view| view as u32);
        view.zip(self.destination(row)).ok_or(Malformed("a prefix"))
    }

    /// The rows that have the key of a row, as far as they are not before `first`.
    #[inline]
    pub fn around(&self, row: usize, mut first: usize) -> Result<KeyRows, Malformed> {
        let mut end = self.rows;
        for column in [
            &self.prefixes,
            &self.views,
            &self.families.values,
            &self.raw_keys,
        ] {
            first = row - column.alike_before(row, first);
            end = row + 1 + column.alike_after(row, end);
        }
        Ok(KeyRows {
            key: self.key(row)?,
            rows: first..end,
        })
    }

    /// The first key from one on, which the group must have. `earlier` is a key before that, if one is at hand.
    #[inline]
    pub fn first_from(&self, key: Key, earlier: Option<&KeyRows>) -> Result<KeyRows, Malformed> {
        let mut low = earlier.map_or(0, |earlier| earlier.rows.end);
        let mut high = self.rows;
        // Most walks want the next.
        let mut probe = low;
        while low < high {
            let found = self.around(probe, low)?;
            match found.key.cmp(&key) {
                std::cmp::Ordering::Less => low = found.rows.end,
                std::cmp::Ordering::Greater if found.rows.start > low => high = found.rows.start,
                _ => return Ok(found),
            }
            probe = low + (high - low) / 2;
        }
        let found = (high < self.rows)
            .then(|| self.around(high, high))
            .transpose()?;
        found.filter(|found| found.key >= key).ok_or(DISORDER)
    }
}
