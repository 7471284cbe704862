//! What can be asked about a host's forwarding tables.

use query::{Dialect, Format, Grouping, Sink};

use super::Column;

/// What is told of some routes.
#[derive(Clone, Debug)]
pub enum Listing {
    /// What zebra prints.
    Document(Dialect),
    /// A line for each, with these columns or with all.
    Lines(Option<Vec<Column>>, Sink),
    /// How many there are.
    Count,
    /// How many there are in each group.
    Groups(Grouping, Sink),
}

/// What is told of some differences.
#[derive(Clone, Copy, Debug)]
pub enum Differences {
    /// Each, and then the totals.
    Document(Dialect),
    /// A line for each.
    Lines(Sink),
    /// The totals.
    Count,
}

/// What a request asks for.
#[derive(Clone, Debug)]
pub enum Question {
    /// The routes of the query.
    Routes(Listing),
    /// Those of its one prefix, in full. It is refused if there are none.
    Route(Listing),
    /// How many routes each protocol has.
    Summary(Dialect),
    /// The list of VRFs.
    Vrfs,
    /// Where the routes of the query differ from the best paths of a view, which is the usual one unless it is named.
    Diff(Option<String>, Differences),
}

impl Question {
    /// That of its reply.
    pub fn format(&self) -> Format {
        match self {
            Question::Routes(listing) | Question::Route(listing) => match *listing {
                Listing::Document(dialect) => dialect.into(),
                Listing::Lines(_, sink) | Listing::Groups(_, sink) => sink.into(),
                Listing::Count => Format::Json,
            },
            &Question::Summary(dialect) | &Question::Diff(_, Differences::Document(dialect)) => {
                dialect.into()
            }
            &Question::Diff(_, Differences::Lines(sink)) => sink.into(),
            Question::Diff(_, Differences::Count) => Format::Json,
            Question::Vrfs => Format::Text,
        }
    }
}
