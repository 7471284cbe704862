//! The values of one column in a row group that is being filled.

use std::collections::HashMap;
use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::Kind;

/// A value or a list of one column, by its number there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell(pub(crate) u32);

impl Cell {
    /// No value.
    pub const NULL: Cell = Cell(u32::MAX);

    /// That of a flag.
    pub fn flag(is_set: bool) -> Cell {
        Cell(is_set.into())
    }

    /// Its place in the dictionary. `None` if it is null.
    #[inline(always)]
    pub fn index(self) -> Option<usize> {
        (self != Cell::NULL).then_some(self.0 as usize)
    }
}

/// A dictionary, and a cell for each thing that rows can have.
pub struct Column {
    pub(crate) kind: Kind,
    /// The distinct values, as a dictionary page has them.
    pub(crate) plain: Vec<u8>,
    /// Where each begins there, and where the last ends.
    starts: Vec<u32>,
    by_content: HashTable<u32>,
    by_key: HashMap<u128, u32, RandomState>,
    hasher: RandomState,
    /// The last that was asked for by its key. The next is often the same.
    last: Option<(u128, Cell)>,
    /// The items of all lists.
    items: Vec<u32>,
    /// Where each list begins there, and where the last ends.
    list_starts: Vec<u32>,
    pub(crate) cells: Vec<Cell>,
}

impl Column {
    /// An empty one.
    pub fn new(kind: Kind) -> Column {
        Column {
            kind,
            plain: Vec::new(),
            starts: vec![0],
            by_content: HashTable::new(),
            by_key: HashMap::default(),
            hasher: RandomState::default(),
            last: None,
            items: Vec::new(),
            list_starts: vec![0],
            cells: Vec::new(),
        }
    }

    pub(crate) fn clear(&mut self) {
        self.plain.clear();
        self.starts.truncate(1);
        self.by_content.clear();
        self.by_key.clear();
        self.last = None;
        self.items.clear();
        self.list_starts.truncate(1);
        self.cells.clear();
    }

    pub(crate) fn distinct(&self) -> usize {
        self.starts.len() - 1
    }

    /// A value with its length, if its kind has one.
    pub(crate) fn entry(&self, number: u32) -> &[u8] {
        &self.plain
            [self.starts[number as usize] as usize..self.starts[number as usize + 1] as usize]
    }

    pub(crate) fn list(&self, cell: Cell) -> &[u32] {
        &self.items[self.list_starts[cell.0 as usize] as usize
            ..self.list_starts[cell.0 as usize + 1] as usize]
    }

    /// About what it holds.
    pub fn bytes(&self) -> usize {
        self.plain.len() + 4 * (self.items.len() + self.cells.len())
    }

    /// Gives the next thing its cell.
    #[inline(always)]
    pub fn push(&mut self, cell: Cell) {
        self.cells.push(cell);
    }

    /// Appends a text behind its length, and returns where that begins.
    #[inline(always)]
    fn append(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> usize {
        let start = self.plain.len();
        self.plain.extend_from_slice(&[0; 4]);
        write(&mut self.plain);
        let length = (self.plain.len() - start - 4) as u32;
        self.plain[start..start + 4].copy_from_slice(&length.to_le_bytes());
        start
    }

    #[inline(always)]
    fn close_entry(&mut self) -> u32 {
        self.starts.push(self.plain.len() as u32);
        self.starts.len() as u32 - 2
    }

    /// The cell of the text or bytes that `write` appends.
    pub fn text(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> Cell {
        let start = self.append(write);
        let hash = self.hasher.hash_one(&self.plain[start..]);
        if let Some(&known) = self
            .by_content
            .find(hash, |&other| self.entry(other) == &self.plain[start..])
        {
            self.plain.truncate(start);
            return Cell(known);
        }
        let number = self.close_entry();
        let mut by_content = std::mem::take(&mut self.by_content);
        by_content.insert_unique(hash, number, |&other| {
            self.hasher.hash_one(self.entry(other))
        });
        self.by_content = by_content;
        Cell(number)
    }

    #[inline(always)]
    fn keyed(&mut self, key: u128, append: impl FnOnce(&mut Column)) -> Cell {
        if let Some((_, cell)) = self.last.filter(|&(last, _)| last == key) {
            return cell;
        }
        let next = self.distinct() as u32;
        let cell = Cell(*self.by_key.entry(key).or_insert(next));
        if cell.0 == next {
            append(self);
            self.close_entry();
        }
        self.last = Some((key, cell));
        cell
    }

    /// The cell of the text that `key` stands for. `write` is called only if that is new.
    pub fn text_of(&mut self, key: u128, write: impl FnOnce(&mut Vec<u8>)) -> Cell {
        self.keyed(key, |column| _ = column.append(write))
    }

    /// The cell of a number or a time.
    pub fn number(&mut self, number: u64) -> Cell {
        self.keyed(number.into(), |column| {
            column.plain.extend_from_slice(&number.to_le_bytes())
        })
    }

    /// The cell of a list, given how to get that of each item.
    pub fn list_of<T>(
        &mut self,
        items: impl Iterator<Item = T>,
        mut cell: impl FnMut(&mut Column, T) -> Cell,
    ) -> Cell {
        let start = self.items.len();
        for item in items {
            let number = cell(self, item).0;
            self.items.push(number);
        }
        // So a column whose lists are all empty, or all alike, is known to be.
        if let Some(last) = (self.list_starts.len() as u32).checked_sub(2).map(Cell)
            // Not as slices: `memcmp` of two empty ones is very slow on some processors.
&& self.list(last).iter().eq(&self.items[start..])
        {
            self.items.truncate(start);
            return last;
        }
        self.list_starts.push(self.items.len() as u32);
        Cell(self.list_starts.len() as u32 - 2)
    }

    /// Its least and its greatest value, without their lengths.
    pub(crate) fn bounds(&self) -> Option<[Vec<u8>; 2]> {
        let entries = (0..self.distinct() as u32).map(|number| self.entry(number));
        if self.kind.has_lengths() {
            let texts = entries.map(|entry| &entry[4..]);
            return Some([texts.clone().min()?.into(), texts.max()?.into()]);
        }
        let numbers = self
            .plain
            .as_chunks()
            .0
            .iter()
            .map(|&bytes| i64::from_le_bytes(bytes));
        Some([numbers.clone().min()?, numbers.max()?].map(|number| number.to_le_bytes().into()))
    }
}
