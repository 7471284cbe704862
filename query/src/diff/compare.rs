//! Whether two paths are alike.

use rib::Family;

use super::{Compared, Found};
use crate::Column;
use crate::cells::{Line, Packed, Value};
use crate::paths::Columns;

/// Some sources leave these out, so a path without one may well have it.
const OFTEN_UNKNOWN: [Column; 2] = [Column::LocalPref, Column::LinkLocalNextHop];

pub(super) struct Comparer {
    pub columns: Columns,
    is_of_attributes: bool,
    cells: [Vec<u8>; 2],
}

impl Comparer {
    pub fn new(compared: &Compared, families: &[Family]) -> Comparer {
        let is_attribute = |column: &Column| {
            column.is_attribute() && families.iter().any(|&family| column.is_in(family))
        };
        let list = match compared {
            Compared::Columns(list) => list.clone(),
            Compared::Origin => vec![Column::OriginAs],
            Compared::Attributes => Column::ALL.iter().copied().filter(is_attribute).collect(),
        };
        Comparer {
            columns: Columns::listed(list),
            is_of_attributes: *compared == Compared::Attributes,
            cells: Default::default(),
        }
    }

    /// The verdict, if it takes no cells to find.
    #[inline(always)]
    fn at_a_glance(&self, [here, there]: [Found<'_>; 2]) -> Option<bool> {
        let paths = [here, there].map(|found| found.attrs().as_path());
        // Any other may be cut into segments in more than one way.
        let are_plain = paths.iter().all(|path| path.is_one_sequence());
        match self.columns.list[..] {
            [Column::AsPath] if are_plain => Some(paths[0] == paths[1]),
            [Column::OriginAs] if are_plain => Some(paths[0].origin(0) == paths[1].origin(0)),
            _ if !self.is_of_attributes => None,
            _ if are_plain && paths[0] != paths[1] => Some(false),
            _ => (here.attrs() == there.attrs() && here.row.path.label == there.row.path.label)
                .then_some(true),
        }
    }

    pub fn are_alike(&mut self, both: [Found<'_>; 2]) -> bool {
        if let Some(verdict) = self.at_a_glance(both) {
            return verdict;
        }
        for (cells, found) in self.cells.iter_mut().zip(both) {
            cells.clear();
            self.columns
                .write(&mut Line::<Packed>::begin(cells), found.context, found.row);
        }
        if !self.is_of_attributes {
            return self.cells[0] == self.cells[1];
        }
        let mut values = Value::each(&self.cells[0])
            .zip(Value::each(&self.cells[1]))
            .zip(&self.columns.list);
        values.all(|((here, there), column)| {
            here == there || OFTEN_UNKNOWN.contains(column) && [here, there].contains(&Value::Null)
        })
    }
}
