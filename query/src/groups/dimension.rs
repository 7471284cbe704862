//! What lines can be grouped by.

use crate::Column;
use crate::cells::{Fragment, Kind};

/// One thing that the lines of a group have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dimension {
    /// The value of a column. Of a list, a line counts under each item.
    Column(Column),
    /// The same for a list, under the name of one item.
    Item(Column),
    /// Whether a change is an announcement or a withdrawal.
    Op,
    /// The span of so many seconds that a change is in.
    Time(u32),
    /// A column of another source than BGP, by its name, its key and its type.
    Cell(&'static str, Fragment, Kind),
}

const ITEMS: [(&str, Fragment, Column); 3] = [
    ("community", key!("community"), Column::Communities),
    (
        "largeCommunity",
        key!("largeCommunity"),
        Column::LargeCommunities,
    ),
    (
        "extendedCommunity",
        key!("extendedCommunity"),
        Column::ExtendedCommunities,
    ),
];

impl Dimension {
    /// Each that a path has.
    pub fn of_paths() -> impl Iterator<Item = Dimension> {
        Column::ALL
            .iter()
            .copied()
            .map(Dimension::Column)
            .chain(ITEMS.map(|(.., column)| Dimension::Item(column)))
    }

    /// The column that it reads.
    pub fn column(self) -> Option<Column> {
        match self {
            Dimension::Column(column) | Dimension::Item(column) => Some(column),
            Dimension::Op | Dimension::Time(_) | Dimension::Cell(..) => None,
        }
    }

    pub(super) fn name_and_key(self) -> (&'static str, Fragment) {
        match self {
            Dimension::Item(list)
                if let Some(&(name, key, _)) = ITEMS.iter().find(|item| item.2 == list) =>
            {
                (name, key)
            }
            Dimension::Column(column) | Dimension::Item(column) => (column.name(), column.key()),
            Dimension::Cell(name, key, _) => (name, key),
            Dimension::Op => ("op", key!("op")),
            Dimension::Time(_) => ("time", key!("time")),
        }
    }

    /// Its key in NDJSON, and its heading in CSV.
    pub fn name(self) -> &'static str {
        self.name_and_key().0
    }

    fn kind_of_cell(self) -> Kind {
        match self {
            Dimension::Op => Kind::Text,
            Dimension::Time(_) => Kind::Time,
            Dimension::Column(column) | Dimension::Item(column) => column.kind(),
            Dimension::Cell(_, _, kind) => kind,
        }
    }

    pub(super) fn is_list(self) -> bool {
        self.kind() != self.kind_of_cell()
    }

    /// The type of its values.
    pub fn kind(self) -> Kind {
        match self.kind_of_cell() {
            Kind::Texts => Kind::Text,
            Kind::Numbers => Kind::Number,
            single => single,
        }
    }
}
