//! Bounds on the table's size.

/// How much the table takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// In all views together. A view that loses one to this says that it is incomplete.
    pub paths: u64,
    /// The reason that it then gives.
    pub overflow_reason: &'static str,
    /// In each view.
    pub peers: u16,
    /// Besides the default one.
    pub views: usize,
    /// For the changes that tokens can ask about.
    pub history_bytes: usize,
    /// For the older changes that readers still need. Past it they are spilled.
    pub reader_bytes: usize,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            paths: 100_000_000,
            overflow_reason: "paths were lost to the limit on their number",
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
