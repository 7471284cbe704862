//! The differences between two selections, prefix by prefix.
//!
//! Both sides are walked in the table's order and merged, so it takes no more memory than two dumps. Of each prefix,
//! the most preferred path that matches is compared, by the cells that a flat line would have for it.

mod compare;
mod lines;
mod sides;
mod walk;

pub use lines::{Listed, Shown, count};
pub use sides::Diff;
pub use walk::{Difference, Found, Layout, PageSearch, Walk};

use crate::{Column, Format, Selection, Sink};

/// How a prefix differs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// Only the request's own side has a matching path.
    OnlyHere,
    /// Only the other has.
    OnlyThere,
    /// Both have, and they differ.
    Different,
}

impl Op {
    /// Each, in the order of [`NAMES`](Self::NAMES).
    pub const ALL: [Op; 3] = [Op::OnlyHere, Op::OnlyThere, Op::Different];
    /// How replies and requests name them.
    pub const NAMES: [&str; 3] = ["only-here", "only-there", "different"];
}

/// What a reply gives of the differences.
#[derive(Clone, Debug)]
pub enum Answer {
    /// A line for each.
    Lines(Sink),
    /// The same for people.
    Text,
    /// How many there are of each kind.
    Count,
}

impl Answer {
    /// That of its reply.
    pub fn format(&self) -> Format {
        match self {
            Answer::Lines(sink) => (*sink).into(),
            Answer::Text => Format::Text,
            Answer::Count => Format::Json,
        }
    }
}

/// What a selection is compared with, and how.
#[derive(Clone, Debug)]
pub struct Comparison {
    /// The other side. It has the same families.
    pub there: Selection,
    /// The columns that are compared.
    pub compared: Vec<Column>,
    /// Which differences are not listed.
    pub left_out: Vec<Op>,
    /// What the reply gives.
    pub answer: Answer,
}
