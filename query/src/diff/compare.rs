//! Whether two paths are alike.

use super::Found;
use crate::Column;
use crate::cells::{Line, Packed};
use crate::paths::Columns;

pub(super) struct Comparer {
    pub columns: Columns,
    cells: [Vec<u8>; 2],
}

impl Comparer {
    pub fn new(compared: &[Column]) -> Comparer {
        Comparer {
            columns: Columns::listed(compared.into()),
            cells: Default::default(),
        }
    }

    pub fn are_alike(&mut self, both: [Found<'_>; 2]) -> bool {
        if self.columns.list == [Column::AsPath] {
            let [here, there] = both.map(|found| found.attrs().as_path());
            // Any other may be cut into segments in more than one way.
            if here.is_one_sequence() && there.is_one_sequence() {
                return here == there;
            }
        }
        for (cells, found) in self.cells.iter_mut().zip(both) {
            cells.clear();
            self.columns
                .write(&mut Line::<Packed>::begin(cells), found.context, found.row);
        }
        self.cells[0] == self.cells[1]
    }
}
