//! Encodes the columns of a row group.

use std::io;

use crate::page::{self, Content, PLAIN, RLE_DICTIONARY};
use crate::{Cell, Column, Field, Kind, hybrid};

/// What the footer says of one column of a row group.
pub(crate) struct Chunk {
    /// Within the row group.
    pub start: usize,
    /// The same if it has no dictionary.
    pub data_start: usize,
    pub bytes: usize,
    pub plain_bytes: usize,
    /// With the nulls, and in a list each item.
    pub values: usize,
    pub nulls: usize,
    pub bounds: Option<[Vec<u8>; 2]>,
}

/// A row group that is being encoded. It does not depend on its place in a file.
pub struct RowGroup {
    pub(crate) rows: usize,
    pub(crate) chunks: Vec<Chunk>,
    bytes: Vec<u8>,
}

/// A column as Parquet lays it out.
#[derive(Default)]
struct Shredded {
    /// The encoded levels.
    levels: Vec<u8>,
    level_count: usize,
    /// The values that are not null, by their number.
    numbers: Vec<u32>,
    /// Whether `numbers` has only one, which every row has.
    is_constant: bool,
}

impl Shredded {
    fn push_levels(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        let start = self.levels.len() + 4;
        self.levels.resize(start, 0);
        write(&mut self.levels);
        let length = (self.levels.len() - start) as u32;
        self.levels[start - 4..start].copy_from_slice(&length.to_le_bytes());
    }

    /// Rows that have no value, all for the same reason. Most columns of most row groups are so.
    fn without_values(kind: Kind, cell: Cell, rows: usize) -> Shredded {
        let mut shredded = Shredded {
            level_count: rows,
            ..Shredded::default()
        };
        if kind.is_list() {
            shredded.push_levels(|out| hybrid::push_run(out, 0, rows, 1));
        }
        shredded.push_levels(|out| hybrid::push_run(out, (cell != Cell::NULL).into(), rows, 1));
        shredded
    }

    fn of_values(mut numbers: Vec<u32>) -> Shredded {
        let mut shredded = Shredded {
            level_count: numbers.len(),
            ..Shredded::default()
        };
        if numbers.contains(&Cell::NULL.0) {
            let defined: Vec<u32> = numbers
                .iter()
                .map(|&number| (number != Cell::NULL.0).into())
                .collect();
            shredded.push_levels(|out| hybrid::push(out, &defined, 1));
            numbers.retain(|&number| number != Cell::NULL.0);
        } else {
            shredded.push_levels(|out| hybrid::push_run(out, 1, numbers.len(), 1));
        }
        Shredded {
            numbers,
            ..shredded
        }
    }

    /// A level of definition is 0 for a null, 1 for an empty list and 2 for an item.
    fn of_lists(column: &Column, lists: &[u32]) -> Shredded {
        let size = |&list: &u32| {
            if Cell(list) == Cell::NULL {
                1
            } else {
                column.list(Cell(list)).len().max(1)
            }
        };
        let level_count = lists.iter().map(size).sum();
        let (mut repeated, mut defined) = (vec![1; level_count], vec![2; level_count]);
        let (mut numbers, mut at) = (Vec::with_capacity(level_count), 0);
        for list in lists {
            repeated[at] = 0;
            match Cell(*list).index().map(|_| column.list(Cell(*list))) {
                None => defined[at] = 0,
                Some([]) => defined[at] = 1,
                Some(items) => numbers.extend_from_slice(items),
            }
            at += size(list);
        }
        let mut shredded = Shredded {
            levels: Vec::new(),
            level_count,
            numbers,
            is_constant: false,
        };
        shredded.push_levels(|out| hybrid::push(out, &repeated, 1));
        shredded.push_levels(|out| hybrid::push(out, &defined, 2));
        shredded
    }

    fn of(column: &Column, things: Option<&[u32]>, rows: usize) -> Shredded {
        let only = column
            .cells
            .first()
            .filter(|&first| column.cells.iter().all(|cell| cell == first));
        let is_empty = |cell: Cell| {
            cell == Cell::NULL || column.kind.is_list() && column.list(cell).is_empty()
        };
        let cells: Vec<u32> = match (only, things) {
            (Some(&cell), _) if is_empty(cell) => {
                return Shredded::without_values(column.kind, cell, rows);
            }
            (Some(cell), _) if !column.kind.is_list() => {
                let mut shredded = Shredded {
                    levels: Vec::new(),
                    level_count: rows,
                    numbers: vec![cell.0],
                    is_constant: true,
                };
                shredded.push_levels(|out| hybrid::push_run(out, 1, rows, 1));
                return shredded;
            }
            (Some(cell), _) => vec![cell.0; rows],
            (None, Some(things)) => things
                .iter()
                .map(|&thing| column.cells[thing as usize].0)
                .collect(),
            (None, None) => column.cells.iter().map(|cell| cell.0).collect(),
        };
        if column.kind.is_list() {
            Shredded::of_lists(column, &cells)
        } else {
            Shredded::of_values(cells)
        }
    }
}

/// Where most values are new, their numbers would cost more than zstd's own references to the few repeats.
fn pays_for_dictionary(column: &Column, values: usize) -> bool {
    const LEAST_USES: usize = 4;
    column.kind != Kind::Flag && values > 0 && column.distinct() * LEAST_USES <= values
}

impl RowGroup {
    /// One of this many rows, which must be some, and no columns yet.
    pub fn new(rows: usize) -> RowGroup {
        RowGroup {
            rows,
            chunks: Vec::new(),
            bytes: Vec::new(),
        }
    }

    /// What goes into the file.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Adds the next column, and empties it. `things` says which cell each row has; without it, each has its own.
    pub fn add(
        &mut self,
        field: &Field,
        column: &mut Column,
        things: Option<&[u32]>,
    ) -> io::Result<()> {
        let Shredded {
            levels: mut data,
            level_count,
            numbers,
            is_constant,
        } = Shredded::of(column, things, self.rows);
        let repeats = if is_constant { self.rows } else { 1 };
        let values = repeats * numbers.len();
        let (start, mut plain_bytes, mut encoding) = (self.bytes.len(), 0, PLAIN);
        if pays_for_dictionary(column, values) {
            plain_bytes = page::push(
                &mut self.bytes,
                Content::Dictionary,
                column.distinct(),
                &column.plain,
            )?;
            encoding = RLE_DICTIONARY;
            let width = hybrid::width_for(column.distinct());
            data.push(width as u8);
            match numbers[..] {
                [only] => hybrid::push_run(&mut data, only, values, width),
                _ => hybrid::push(&mut data, &numbers, width),
            }
        } else if column.kind == Kind::Flag && is_constant {
            data.resize(
                data.len() + values.div_ceil(8),
                if numbers[0] == 0 { 0 } else { u8::MAX },
            );
        } else if column.kind == Kind::Flag {
            hybrid::pack(&mut data, &numbers, 1);
        } else {
            numbers
                .iter()
                .cycle()
                .take(values)
                .for_each(|&number| data.extend_from_slice(column.entry(number)));
        }
        let data_start = self.bytes.len();
        plain_bytes += page::push(&mut self.bytes, Content::Data(encoding), level_count, &data)?;
        self.chunks.push(Chunk {
            start,
            data_start,
            bytes: self.bytes.len() - start,
            plain_bytes,
            values: level_count,
            nulls: level_count - values,
            bounds: field.has_bounds.then(|| column.bounds()).flatten(),
        });
        column.clear();
        Ok(())
    }
}
