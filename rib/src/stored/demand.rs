//! What a walk will make of a stored table, so that its reader can leave out the rest.

use crate::Filter;

/// Something that paths are counted by, besides their prefix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Facet {
    /// Who announced them.
    Peer,
    /// The AS that they began in.
    Origin,
    /// Their whole AS path.
    AsPath,
}

/// Which paths a walk needs.
#[derive(Clone, Debug, Default)]
pub enum Demand {
    /// Each.
    #[default]
    All,
    /// All paths of each prefix that has one which passes. Other prefixes may be left out.
    Matching(Filter),
    /// Exactly the paths that pass, and nothing of them but these facets. See [`Excerpt::add_alike`](super::Excerpt::add_alike).
    Census(Filter, Vec<Facet>),
}
