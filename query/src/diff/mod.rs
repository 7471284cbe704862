//! The differences between two selections, prefix by prefix.
//!
//! Both sides are walked in the table's order and merged, so it takes no more memory than two dumps. Of each prefix,
//! the most preferred path that matches is compared, by the cells that a flat line would have for it. Several views
//! on a side are one table. The tables before and after a policy are compared path by path.

mod compare;
mod groups;
mod lines;
mod pairs;
mod shown;
mod sides;
mod walk;

pub use groups::{count, grouped};
pub use lines::Listed;
pub use pairs::Found;
pub use shown::Shown;
pub use sides::Diff;
pub use walk::{Difference, Layout, PageSearch, Walk};

use crate::{Column, Format, Grouping, Selection, Sink};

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
    /// The same for each group.
    Groups(Grouping, Sink),
}

impl Answer {
    /// That of its reply.
    pub fn format(&self) -> Format {
        match self {
            Answer::Lines(sink) | Answer::Groups(_, sink) => (*sink).into(),
            Answer::Text => Format::Text,
            Answer::Count => Format::Json,
        }
    }
}

/// What two paths must share to be alike.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Compared {
    /// These columns.
    Columns(Vec<Column>),
    /// The AS that they began in. All else differs between two peers anyway.
    Origin,
    /// Each attribute that both sides know, and the labels.
    Attributes,
}

/// What a selection is compared with, and how.
#[derive(Clone, Debug)]
pub struct Comparison {
    /// The other side. It has the same families.
    pub there: Selection,
    /// What two paths are compared by.
    pub compared: Compared,
    /// Which differences are not listed.
    pub left_out: Vec<Op>,
    /// What the reply gives.
    pub answer: Answer,
}
