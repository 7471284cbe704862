//! Counts the routes of any source that has lines in groups.

use super::output::{Counter, Grouped};
use super::routes::PathTotals;
use super::{Grouping, Groups};
use crate::cells::{Lines, Packed};
use crate::{Progress, Reply, ReplyError};

struct Counting {
    rows: Box<dyn Reply>,
    chunk: Vec<u8>,
    groups: Groups<PathTotals>,
    /// The cell of the last prefix, and a number that rises with each.
    prefix: Vec<u8>,
    round: u64,
}

impl Counter for Counting {
    type Totals = PathTotals;

    fn count(&mut self) -> Result<Progress, ReplyError> {
        self.chunk.clear();
        let progress = self.rows.fill(&mut self.chunk)?;
        let mut cells = <Packed>::split(&self.chunk);
        while let Some(prefix) = cells.next() {
            if prefix != self.prefix {
                prefix.clone_into(&mut self.prefix);
                self.round += 1;
            }
            self.groups
                .axes
                .iter_mut()
                .zip(&mut cells)
                .for_each(|(axis, cell)| axis.take_cell(cell));
            self.groups.count(|totals| totals.add(self.round, 1, 1))?;
        }
        Ok(progress)
    }

    fn groups(&self) -> &Groups<PathTotals> {
        &self.groups
    }
}

/// The groups of some lines. Each has its prefix and then a cell for each dimension, and those of a prefix are together.
pub fn of_lines<L: Lines>(grouping: &Grouping, lines: L) -> Grouped<impl Counter + use<L>> {
    let groups = Groups::new(grouping);
    let counter = Counting {
        rows: lines.spelled::<Packed>(),
        chunk: Vec::new(),
        groups,
        prefix: Vec::new(),
        round: 0,
    };
    Grouped {
        grouping: grouping.clone(),
        counter,
    }
}
