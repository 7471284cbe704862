//! Bounds on the table's size.

/// How much the table takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// In all views together. A view that loses one to this says that it is incomplete.
    pub paths: u64,
    /// The same for the bytes of their tiles and attributes.
    pub memory: usize,
    /// By [`Limit`], what a reason then calls it.
    pub names: [&'static str; 2],
    /// In each view.
    pub peers: u16,
    /// Besides the default one.
    pub views: usize,
    /// For the changes that tokens can ask about.
    pub history_bytes: usize,
    /// For the older changes that readers still need. Past it they are spilled.
    pub reader_bytes: usize,
}

/// What paths can be lost to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Limit {
    /// Their number.
    #[default]
    Paths,
    /// Their memory.
    Memory,
}

impl Limits {
    /// A part counts its references in 32 bits, those of the history included.
    pub const MOST_PATHS: u64 = 4_000_000_000;
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            paths: Limits::MOST_PATHS,
            memory: usize::MAX,
            names: ["the limit on their number", "the limit on memory"],
            peers: u16::MAX,
            views: 10_000,
            history_bytes: 32 << 20,
            reader_bytes: 64 << 20,
        }
    }
}

/// The table has no room for something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoRoom {
    /// For a peer.
    #[error("the view has {0} peers, which is the limit")]
    Peers(u16),
    /// For a view.
    #[error("there are {0} views, which is the limit")]
    Views(usize),
}
