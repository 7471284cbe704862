//! The groups of one reply, while they are counted.

use std::cmp::Ordering;
use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use rib::Row;

use super::room::Room;
use super::share::{Choice, Share};
use super::{Dimension, Grouping};
use crate::ReplyError;
use crate::cells::{Fragment, Line, Packed, Syntax, Value};
use crate::paths::{Columns, Context};

/// Long values count against the limit by their bytes: so many take about as much as a group.
const BYTES_PER_GROUP: usize = 64;

/// What is counted for each group.
pub trait Totals: Clone + Default + Send + 'static {
    /// The name and the key of each count.
    const NAMES: &[(&str, Fragment)];

    /// The count that groups are ordered by.
    fn size(&self) -> u64;
    /// That at a place of [`NAMES`](Self::NAMES).
    fn count(&self, at: usize) -> u64;

    /// Adds a cell for each.
    fn write<S: Syntax>(&self, line: &mut Line<'_, S>) {
        for (at, &(_, key)) in Self::NAMES.iter().enumerate() {
            line.number(key, Some(self.count(at)));
        }
    }
}

/// The distinct values of one dimension, as [`Packed`] cells. They are numbered as they come.
#[derive(Default)]
pub(super) struct Values {
    cells: Vec<u8>,
    /// Where each ends.
    ends: Vec<usize>,
    index: HashTable<u32>,
    hasher: RandomState,
}

fn cell_of<'a>(cells: &'a [u8], ends: &[usize], number: u32) -> &'a [u8] {
    let start = number
        .checked_sub(1)
        .map_or(0, |before| ends[before as usize]);
    &cells[start..ends[number as usize]]
}

impl Values {
    pub fn get(&self, number: u32) -> &[u8] {
        cell_of(&self.cells, &self.ends, number)
    }

    fn number_of(&mut self, cell: &[u8]) -> u32 {
        let Values {
            cells,
            ends,
            index,
            hasher,
        } = self;
        let hash = hasher.hash_one(cell);
        if let Some(&number) = index.find(hash, |&number| cell_of(cells, ends, number) == cell) {
            return number;
        }
        let number = ends.len() as u32;
        cells.extend_from_slice(cell);
        ends.push(cells.len());
        index.insert_unique(hash, number, |&number| {
            hasher.hash_one(cell_of(cells, ends, number))
        });
        number
    }
}

/// One dimension, with the values that the present line has in it.
pub(super) struct Axis {
    pub dimension: Dimension,
    is_list: bool,
    /// Which values are counted, and as what.
    choice: Choice,
    /// That which it reads, if any.
    column: Columns,
    pub values: Values,
    /// Their numbers, once each.
    pub present: Vec<u32>,
    cell: Vec<u8>,
}

impl Axis {
    fn new(dimension: Dimension) -> Axis {
        let column = Columns::listed(Vec::from_iter(dimension.column()));
        let is_list = dimension.is_list();
        Axis {
            dimension,
            is_list,
            choice: Choice::All,
            column,
            values: Values::default(),
            present: Vec::new(),
            cell: Vec::new(),
        }
    }

    /// Takes the present values from the one cell that `write` adds.
    pub fn take(&mut self, write: impl FnOnce(&Columns, &mut Line<'_, Packed>)) {
        self.cell.clear();
        write(&self.column, &mut Line::begin(&mut self.cell));
        self.number_values();
    }

    /// The same from a cell that is written already.
    pub fn take_cell(&mut self, cell: &[u8]) {
        cell.clone_into(&mut self.cell);
        self.number_values();
    }

    #[inline(always)]
    fn number_values(&mut self) {
        self.present.clear();
        let mut add = |cell: &[u8]| {
            let count = |cell: &[u8]| self.present.push(self.values.number_of(cell));
            self.choice.pass_on(cell, count);
        };
        match self.is_list.then(|| Value::of(&self.cell)) {
            None => return add(&self.cell),
            Some(Value::List(items)) if !items.is_empty() => <Packed>::split(items).for_each(add),
            Some(_) => add(<Packed>::NULL.as_bytes()),
        }
        self.present.sort_unstable();
        self.present.dedup();
    }

    /// The same from a row.
    pub fn read(&mut self, context: &Context, row: &Row) {
        self.take(|column, line| column.write(line, context, row));
    }
}

/// The groups of one reply.
pub struct Groups<T> {
    pub(super) axes: Vec<Axis>,
    /// With one axis, each has the number of its value.
    pub(super) totals: Vec<T>,
    /// With two, the numbers of each one's values.
    pairs: Vec<[u32; 2]>,
    index: HashTable<u32>,
    hasher: RandomState,
    pub(super) room: Room,
}

impl<T: Totals> Groups<T> {
    pub(crate) fn new(grouping: &Grouping) -> Groups<T> {
        Groups {
            axes: grouping.dimensions.iter().copied().map(Axis::new).collect(),
            totals: Vec::new(),
            pairs: Vec::new(),
            index: HashTable::new(),
            hasher: RandomState::default(),
            room: Room::new(grouping.most_groups),
        }
    }

    /// The same, of which only a share is counted.
    pub(super) fn of_share(grouping: &Grouping, share: Share) -> Groups<T> {
        let mut groups = Groups::new(grouping);
        for (axis, choice) in groups.axes.iter_mut().zip(share.0) {
            axis.choice = choice;
        }
        groups
    }

    /// The axis that has the most values.
    pub(super) fn widest_axis(&self) -> usize {
        let widths = self.axes.iter().map(|axis| axis.values.ends.len());
        widths.zip(0..).max().map_or(0, |(_, axis)| axis)
    }

    /// The largest comes first, and among equals that with the lower values. An axis of time comes before that.
    pub(super) fn compare(&self, timeline: Option<usize>, [a, b]: [u32; 2]) -> Ordering {
        let by_value = |axis: usize| {
            let [a, b] =
                [a, b].map(|group| self.axes[axis].values.get(self.values_of(group)[axis]));
            a.cmp(b)
        };
        let size = |group: u32| self.totals[group as usize].size();
        let by_values = || {
            (0..self.axes.len())
                .map(by_value)
                .find(|order| order.is_ne())
                .unwrap_or(Ordering::Equal)
        };
        timeline
            .map_or(Ordering::Equal, by_value)
            .then(size(b).cmp(&size(a)))
            .then_with(by_values)
    }

    /// Adds so many of the largest groups of another share.
    pub(super) fn add_largest(&mut self, other: &Groups<T>, top: u64) -> Result<(), ReplyError> {
        let mut groups = Vec::from_iter(0..other.totals.len() as u32);
        if top < groups.len() as u64 {
            groups.select_nth_unstable_by(top as usize, |&a, &b| other.compare(None, [a, b]));
            groups.truncate(top as usize);
        }
        for group in groups {
            for ((axis, from), value) in self
                .axes
                .iter_mut()
                .zip(&other.axes)
                .zip(other.values_of(group))
            {
                axis.present = vec![axis.values.number_of(from.values.get(value))];
            }
            self.count(|totals| *totals = other.totals[group as usize].clone())?;
        }
        Ok(())
    }

    /// The numbers of a group's values. With one axis, the second is 0.
    pub(super) fn values_of(&self, group: u32) -> [u32; 2] {
        self.pairs
            .get(group as usize)
            .copied()
            .unwrap_or([group, 0])
    }

    /// Has each dimension take the values of the present line from the one cell that `write` adds for it.
    pub fn take(&mut self, write: impl Fn(Dimension, &Columns, &mut Line<'_, Packed>)) {
        for axis in &mut self.axes {
            let dimension = axis.dimension;
            axis.take(|column, line| write(dimension, column, line));
        }
    }

    /// Counts in each group of the present line. It fails once they are too many.
    #[inline(always)]
    pub fn count(&mut self, mut add: impl FnMut(&mut T)) -> Result<(), ReplyError> {
        let Groups {
            axes,
            totals,
            pairs,
            index,
            hasher,
            ..
        } = self;
        let known = totals.len();
        match &axes[..] {
            [only] => {
                if totals.len() < only.values.ends.len() {
                    totals.resize_with(only.values.ends.len(), T::default);
                }
                only.present
                    .iter()
                    .for_each(|&value| add(&mut totals[value as usize]));
            }
            [first, second] => {
                // Two long lists would make millions of pairs before the check below.
                self.room
                    .grow_to(first.present.len() * second.present.len())?;
                for pair in first
                    .present
                    .iter()
                    .flat_map(|&one| second.present.iter().map(move |&other| [one, other]))
                {
                    let hash_of = |&group: &u32| hasher.hash_one(pairs[group as usize]);
                    let entry = index.entry(
                        hasher.hash_one(pair),
                        |&group| pairs[group as usize] == pair,
                        hash_of,
                    );
                    let group = *entry.or_insert(totals.len() as u32).get() as usize;
                    if group == totals.len() {
                        pairs.push(pair);
                        totals.push(T::default());
                    }
                    add(&mut totals[group]);
                }
            }
            _ => {}
        }
        if self.totals.len() > known {
            self.check_room()
        } else {
            Ok(())
        }
    }

    #[cold]
    fn check_room(&mut self) -> Result<(), ReplyError> {
        let bytes: usize = self.axes.iter().map(|axis| axis.values.cells.len()).sum();
        self.room
            .grow_to(self.totals.len().max(bytes / BYTES_PER_GROUP))
    }
}
