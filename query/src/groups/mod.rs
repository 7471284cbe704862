//! `group-by`: a line for each value of one or two columns, with how many paths or changes have it.
//!
//! A value is told from another by its cell, as a flat line would have it. So every column can be grouped by, and a
//! group is what a script would find in a dump. Nothing is written before all is counted, so that too many groups can
//! still be refused.

mod bundles;
mod dimension;
mod lines;
mod output;
mod passes;
mod room;
mod rounds;
mod routes;
mod share;
mod table;

pub use dimension::Dimension;
pub use lines::of_lines;
pub use output::{Counter, Grouped};
pub use routes::of_paths;
pub use table::{Groups, Totals};

/// How the lines of a request are counted.
#[derive(Clone, Debug)]
pub struct Grouping {
    /// One or two.
    pub dimensions: Vec<Dimension>,
    /// How many of the largest groups are listed. `None` is all.
    pub top: Option<u64>,
    /// With more groups than this, it is refused.
    pub most_groups: usize,
}

impl Grouping {
    /// Whether it takes a ranking of each prefix's paths.
    pub(crate) fn reads_best(&self) -> bool {
        self.dimensions
            .iter()
            .any(|dimension| dimension.column().is_some_and(crate::Column::is_of_ranking))
    }
}
