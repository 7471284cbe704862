//! Decodes the columns of a row group, each when it is asked for.

use crate::hybrid::{self, Numbers};
use crate::page::{Content, PLAIN, Page};
use crate::{Cell, Kind, Malformed};

/// The columns of a row group, still encoded.
pub struct Chunks {
    bytes: Vec<u8>,
    rows: usize,
    /// The dictionary of each, and its data.
    pages: Vec<(Option<Page>, Page)>,
}

impl Chunks {
    /// Finds them in the bytes of a row group with this many rows.
    pub fn find(bytes: Vec<u8>, rows: usize) -> Result<Chunks, Malformed> {
        let (mut pages, mut dictionary, mut offset) = (Vec::new(), None, 0);
        while offset < bytes.len() {
            let page = Page::at(&bytes, offset).ok_or(Malformed("the header of a page"))?;
            offset = page.place.end;
            match page.content {
                Content::Dictionary => dictionary = Some(page),
                Content::Data(_) => pages.push((dictionary.take(), page)),
            }
        }
        Ok(Chunks { bytes, rows, pages })
    }

    /// Decodes the column at a place in the schema.
    pub fn read(&self, at: usize, kind: Kind) -> Result<Values, Malformed> {
        self.try_read(at, kind).ok_or(Malformed("a column"))
    }

    /// The distinct values of a column, without its rows. `None` if it has no dictionary.
    pub fn dictionary(&self, at: usize, kind: Kind) -> Option<Values> {
        let page = self.pages.get(at)?.0.as_ref()?;
        let entries = Entries::find(page.decompress(&self.bytes)?, 0, page.values, kind)?;
        Some(Values {
            entries,
            rows: Rows::Cells(Numbers::Alike(Cell::NULL.0)),
            has_repeats: false,
        })
    }

    fn try_read(&self, at: usize, kind: Kind) -> Option<Values> {
        let (dictionary, page) = self.pages.get(at)?;
        let data = page.decompress(&self.bytes)?;
        let mut rest = &data[..];
        let mut levels = |width| {
            let length = u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?);
            hybrid::read(rest.split_off(..length as usize)?, page.values, width)
        };
        let repeated = if kind.is_list() {
            Some(levels(1)?)
        } else {
            None
        };
        let defined = levels(1 + usize::from(kind.is_list()))?;
        let count = defined.count_of(1 + u32::from(kind.is_list()), page.values);
        let (entries, numbers) = match dictionary {
            None if kind == Kind::Flag => (Entries::default(), hybrid::unpack(rest, count, 1)?),
            None if page.content == Content::Data(PLAIN) => {
                let start = data.len() - rest.len();
                (
                    Entries::find(data, start, count, kind)?,
                    Numbers::Each((0..count as u32).collect()),
                )
            }
            None => return None,
            Some(dictionary) => {
                let (&width, packed) = rest.split_first()?;
                let numbers = hybrid::read(packed, count, width.into())?;
                let entries = Entries::find(
                    dictionary.decompress(&self.bytes)?,
                    0,
                    dictionary.values,
                    kind,
                )?;
                (
                    entries,
                    Some(numbers).filter(|numbers| numbers.are_below(dictionary.values))?,
                )
            }
        };
        let rows = match repeated {
            Some(repeated) => Rows::of_lists(
                [repeated, defined],
                page.values,
                (numbers, count),
                self.rows,
            )?,
            None if page.values != self.rows => return None,
            None => Rows::of_values(&defined, (numbers, count), self.rows),
        };
        Some(Values {
            entries,
            rows,
            has_repeats: dictionary.is_none(),
        })
    }
}

/// Values in the plain encoding.
#[derive(Default)]
struct Entries {
    bytes: Vec<u8>,
    /// Where each is, without its length.
    places: Vec<[u32; 2]>,
}

impl Entries {
    fn find(bytes: Vec<u8>, mut at: usize, count: usize, kind: Kind) -> Option<Entries> {
        let mut places = Vec::with_capacity(count);
        for _ in 0..count {
            let mut length = 8;
            if kind.has_lengths() {
                length = u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize;
                at += 4;
            }
            bytes.get(at..at + length)?;
            places.push([at as u32, (at + length) as u32]);
            at += length;
        }
        Some(Entries { bytes, places })
    }
}

enum Rows {
    Cells(Numbers),
    /// Where the items of each row begin, and where the last end. A null has none.
    Lists(Vec<u32>, Vec<u32>),
}

impl Rows {
    /// `numbers` are those of the values that are there, with their count.
    fn of_values(defined: &Numbers, (numbers, count): (Numbers, usize), rows: usize) -> Rows {
        if count == 0 || count == rows {
            return Rows::Cells(if count == 0 {
                Numbers::Alike(Cell::NULL.0)
            } else {
                numbers
            });
        }
        let mut taken = 0;
        let cell = |row| {
            let is_there = defined.get(row) == 1;
            let number = numbers.get(taken.min(count - 1));
            taken += usize::from(is_there);
            if is_there { number } else { Cell::NULL.0 }
        };
        Rows::Cells(Numbers::Each((0..rows).map(cell).collect()))
    }

    fn of_lists(
        [repeated, defined]: [Numbers; 2],
        levels: usize,
        (numbers, count): (Numbers, usize),
        rows: usize,
    ) -> Option<Rows> {
        if repeated.count_of(0, levels) != rows {
            return None;
        }
        if count == 0 {
            return Some(Rows::Cells(Numbers::Alike(Cell::NULL.0)));
        }
        // Not zeros, for which the allocator asks the kernel.
        let mut starts = vec![1; rows + 1];
        starts[0] = 0;
        let mut row = 0;
        let mut items = 0;
        // Each level writes the start of the next row, which spares a branch that could not be predicted.
        for at in 0..levels {
            row += usize::from(repeated.get(at) == 0);
            items += u32::from(defined.get(at) == 2);
            starts[row] = items;
        }
        Some(match numbers {
            Numbers::Alike(number) => Rows::Lists(starts, vec![number; count]),
            Numbers::Each(numbers) => Rows::Lists(starts, numbers),
        })
    }
}

/// One decoded column: a dictionary, which may have repeats, and for each row places in it.
pub struct Values {
    entries: Entries,
    rows: Rows,
    has_repeats: bool,
}

impl Values {
    /// The size of the dictionary.
    pub fn distinct(&self) -> usize {
        self.entries.places.len()
    }

    /// The bytes at a place in the dictionary.
    #[inline(always)]
    pub fn entry(&self, index: usize) -> &[u8] {
        self.entries.places.get(index).map_or(&[], |&[start, end]| {
            &self.entries.bytes[start as usize..end as usize]
        })
    }

    /// That of a row.
    #[inline(always)]
    pub fn cell(&self, row: usize) -> Cell {
        match &self.rows {
            Rows::Cells(cells) => Cell(cells.get(row)),
            Rows::Lists(..) => Cell::NULL,
        }
    }

    /// The cell of every row, if they all have the same.
    pub fn only_cell(&self) -> Option<Cell> {
        match self.rows {
            Rows::Cells(Numbers::Alike(cell)) => Some(Cell(cell)),
            _ => None,
        }
    }

    /// What a table has for the cell of each row. Its last item is for a null.
    pub fn map_cells<T: Copy>(&self, rows: usize, table: &[T]) -> Vec<T> {
        let item = |cell: u32| table[(cell as usize).min(table.len() - 1)];
        match &self.rows {
            Rows::Cells(Numbers::Each(cells)) => cells.iter().map(|&cell| item(cell)).collect(),
            _ => vec![item(self.cell(0).0); rows],
        }
    }

    /// For each row, whether its list has an item that is chosen. `is_chosen` has an item for each of the dictionary.
    pub fn any_item(&self, rows: usize, is_chosen: &[bool]) -> Vec<bool> {
        let Rows::Lists(starts, items) = &self.rows else {
            return vec![false; rows];
        };
        // How many are chosen before each item, which spares a loop for each row.
        let mut chosen = 0;
        let counts = items.iter().map(|&item| {
            chosen += u32::from(is_chosen[item as usize]);
            chosen
        });
        let counts = Vec::from_iter([0].into_iter().chain(counts));
        starts
            .windows(2)
            .map(|list| counts[list[1] as usize] > counts[list[0] as usize])
            .collect()
    }

    /// Whether two rows are known to have the same value or list.
    #[inline(always)]
    pub fn are_alike(&self, row: usize, other: usize) -> bool {
        match &self.rows {
            Rows::Cells(Numbers::Alike(_)) => true,
            Rows::Cells(Numbers::Each(cells)) => {
                cells[row] == cells[other]
                    || self.has_repeats && self.bytes(row) == self.bytes(other)
            }
            Rows::Lists(..) => self.items(row).iter().eq(self.items(other)),
        }
    }

    /// How many of the rows right after one have its value. It looks only before `limit`.
    #[inline(always)]
    pub fn alike_after(&self, row: usize, limit: usize) -> usize {
        match &self.rows {
            Rows::Cells(Numbers::Each(_)) if self.has_repeats => (row + 1..limit)
                .take_while(|&other| self.bytes(other) == self.bytes(row))
                .count(),
            Rows::Cells(Numbers::Each(cells)) => cells[row + 1..limit]
                .iter()
                .take_while(|&&cell| cell == cells[row])
                .count(),
            _ => limit - row - 1,
        }
    }

    /// The same for the rows right before it, from `limit` on.
    #[inline(always)]
    pub fn alike_before(&self, row: usize, limit: usize) -> usize {
        match &self.rows {
            Rows::Cells(Numbers::Each(_)) if self.has_repeats => (limit..row)
                .rev()
                .take_while(|&other| self.bytes(other) == self.bytes(row))
                .count(),
            Rows::Cells(Numbers::Each(cells)) => cells[limit..row]
                .iter()
                .rev()
                .take_while(|&&cell| cell == cells[row])
                .count(),
            _ => row - limit,
        }
    }

    /// The text or bytes of a row.
    #[inline(always)]
    pub fn bytes(&self, row: usize) -> Option<&[u8]> {
        Some(self.entry(self.cell(row).index()?))
    }

    /// The number or time of a row.
    #[inline(always)]
    pub fn number(&self, row: usize) -> Option<u64> {
        Some(u64::from_le_bytes(*self.bytes(row)?.first_chunk()?))
    }

    /// Whether the flag of a row is set.
    #[inline(always)]
    pub fn is_set(&self, row: usize) -> bool {
        self.cell(row) == Cell::flag(true)
    }

    /// The places in the dictionary of the items of a row's list.
    #[inline(always)]
    pub fn items(&self, row: usize) -> &[u32] {
        match &self.rows {
            Rows::Cells(_) => &[],
            Rows::Lists(starts, items) => &items[starts[row] as usize..starts[row + 1] as usize],
        }
    }
}
