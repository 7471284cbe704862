//! The routing table: prefixes, attributes, peers, best path, snapshots and queries. It does no I/O.
//!
//! One [`Rib`] holds every view and is changed by one writer at a time. A reader takes a [`Snapshot`]
//! in constant time, lets go of the `Rib`, and walks the snapshot with a [`Cursor`] at its own pace.
//! The two share every page that the writer has not changed since.

pub mod attrs;
mod best;
mod cow_vec;
mod entry;
mod peer;
mod prefix;
mod query;
mod sweep;
mod table;
pub mod text;
mod tree;
mod view;
mod writer;

pub use attrs::{AsPath, AttrId, AttrStore, Attrs, NextHop, Origin, Segment, SegmentKind, StoreError};
pub use best::{DEFAULT_LOCAL_PREF, Reason};
pub use entry::{Path, PathKey};
pub use peer::{Peer, PeerId, PeerState, Session};
pub use prefix::{Afi, PerAfi, Prefix, PrefixError};
pub use query::*;
pub use table::Table;
pub use view::{Completeness, DEFAULT_VIEW, Snapshot, View, ViewInfo};
pub use writer::{Rib, TooManyPeers, ViewId};
